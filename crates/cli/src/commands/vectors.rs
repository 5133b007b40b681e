//! `halfway vectors`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use halfway_commands::vectors::{OutputFormat, Request};
use halfway_commands::{Observer, Overflow, Rounding};

use crate::error::{Result, Status};
use crate::{options, output};

const EXAMPLES: &str = "\
Example:
  halfway vectors fma --format f64 -o fma.testfloat
  halfway vectors convert --format f64 --to f16 --round ru --count 500
  halfway vectors 'exp(x)' --format f32 --count 1000 --as c -o test.c";

/// Make test vectors for an operation or a function, with no kernel
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A formula in x, y, z or a, b, c; a function's name; or add, sub, mul, div or convert
    #[arg(allow_hyphen_values = true)]
    formula: String,

    /// The type of the arguments: a format such as f32, or an integer such as i64
    #[arg(long, value_name = "FORMAT")]
    format: String,

    /// The type of the result [default: that of the arguments]
    #[arg(long, value_name = "FORMAT")]
    to: Option<String>,

    /// How the results are rounded
    #[arg(long, value_name = "MODE", value_parser = options::rounding(), default_value = "rn")]
    round: Rounding,

    /// What becomes of a result that is too large [default: what a cast to its type does]
    #[arg(long, value_name = "RULE", value_parser = options::overflow())]
    overflow: Option<Overflow>,

    /// The number of vectors. The most telling come first
    #[arg(long, value_name = "N", default_value = "10000")]
    count: NonZeroUsize,

    /// Their form, as for `halfway export`
    #[arg(long = "as", value_name = "FORM", value_parser = super::export::format(), default_value = "testfloat")]
    form: (OutputFormat, bool),

    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Leave out the results
    #[arg(long)]
    inputs_only: bool,

    /// The function that a test calls [default: the one of C's library, or f]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let (form, is_named_inputs) = args.form;
    let mut request = Request::new(&args.formula, &args.format);
    request.to.clone_from(&args.to);
    request.round = args.round;
    request.overflow = args.overflow;
    request.count = args.count.get();
    request.form = form;
    request.inputs_only = is_named_inputs || args.inputs_only;
    request.function.clone_from(&args.function);
    output::document(&args.output, |to| halfway_commands::vectors(&request, to, observer))?;
    Ok(Status::Finished)
}
