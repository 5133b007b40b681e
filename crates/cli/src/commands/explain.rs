//! `halfway explain`

use halfway_commands::Observer;
use halfway_commands::explain::{Outcome, Request};
use halfway_commands::words::Text;

use crate::error::{Result, Status};
use crate::options::KernelOptions;
use crate::{output, text};

const EXAMPLES: &str = "\
Example:
  halfway explain reference.cu 0xF8A6 0x3B09 0xB944
  halfway explain mad 0x1.000002p0 0x1.000002p0 -0x1.000004p0 --on sm_90 --against ieee";

/// Show each step of a kernel on one input, and the step at which it parts from its reference
///
/// Every rounding is shown with its exact value, the two numbers around it, their midpoint and the bits.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    kernel: KernelOptions,

    /// One value for each argument: a bit pattern (0x3C00) or a number (1.5, -2, 0x1.8p3, inf, nan)
    #[arg(value_name = "VALUE", required = true)]
    values: Vec<String>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(args.kernel.subject.read()?, args.values.iter().map(String::as_str));
    request.reference = args.kernel.reference.read()?;
    let outcome = halfway_commands::explain(&request, observer)?;
    output::result(&outcome, args.json, describe)?;
    Ok(if outcome.explanation.want.is_some() { Status::Finished } else { Status::Undecided })
}

/// The outcome in words.
pub fn describe(outcome: &Outcome) -> Text {
    let mut text = text::compared(&outcome.compared);
    text.line(outcome.explanation.to_string().trim_end());
    text
}
