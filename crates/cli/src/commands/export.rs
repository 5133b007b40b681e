//! `halfway export`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use halfway_commands::Observer;
use halfway_commands::export::{OutputFormat, Request};

use crate::error::{Result, Status};
use crate::output;

const EXAMPLES: &str = "\
Example:
  halfway export found.hwc --as testfloat
  halfway export few.hwc --as c -o test.c
  halfway export found.hwc --as csv --inputs-only

Data: rows, testfloat, fptest, wc, csv, jsonl, npy, and inputs (rows of the inputs alone).
Tests that are ready to run: c, cuda, rust, pytest, wast.";

/// The name of [`OutputFormat::Rows`] with `--inputs-only`.
const INPUTS: &str = "inputs";

/// Write a corpus as vectors for other tools, or as a test that is ready to run
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The corpus
    corpus: PathBuf,

    /// The format
    #[arg(long = "as", value_name = "FORMAT", value_parser = format())]
    format: (OutputFormat, bool),

    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Leave out the results, to run the inputs elsewhere; `halfway check --observed` tests what comes back
    #[arg(long)]
    inputs_only: bool,

    /// Write only the first N cases
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// The function that a test calls, such as fmaf, f32::mul_add or math.exp [default: the kernel's name]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

/// A format, and whether its name asks for the inputs alone.
pub(super) fn format() -> impl TypedValueParser<Value = (OutputFormat, bool)> {
    PossibleValuesParser::new(OutputFormat::ALL.map(OutputFormat::name).into_iter().chain([INPUTS])).map(
        |name| OutputFormat::from_name(&name).map_or((OutputFormat::Rows, true), |format| (format, false)),
    )
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let (format, is_named_inputs) = args.format;
    let mut request = Request::new(&args.corpus, format);
    request.inputs_only = is_named_inputs || args.inputs_only;
    request.limit = args.limit;
    request.function.clone_from(&args.function);
    output::document(&args.output, |to| halfway_commands::export(&request, to, observer))?;
    Ok(Status::Finished)
}
