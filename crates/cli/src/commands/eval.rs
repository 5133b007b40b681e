//! `halfway eval`

use std::io::{self, IsTerminal, Write};

use halfway_commands::eval::{Evaluator, Request};
use halfway_commands::{Against, Observer, Overflow, Rounding};

use crate::error::{Result, Status};
use crate::options::{self, SubjectOptions};
use crate::{json, output};

const EXAMPLES: &str = "\
Example:
  halfway eval reference.cu 0xF8A6 0x3B09 0xB944
  halfway eval reference.cu --on exact 1.5 -2 0x1p-24
  halfway eval reference.cu --on sm_90 < rows.txt";

/// Run a kernel on given inputs, and print the bits of each result
///
/// Without values, each line of standard input is one input, and is answered as it arrives.
/// `--on exact` prints the correctly rounded spec.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    subject: SubjectOptions,

    /// One value for each argument: a bit pattern (0x3C00) or a number (1.5, -2, 0x1.8p3, inf, nan)
    #[arg(value_name = "VALUE")]
    values: Vec<String>,

    /// The spec for `--on exact`
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    spec: Option<String>,

    /// How `--on exact` rounds the spec [default: rn]
    #[arg(long, value_name = "MODE", value_parser = options::rounding())]
    round: Option<Rounding>,

    /// What `--on exact` makes of a result that is too large [default: what a cast to its type does]
    #[arg(long, value_name = "RULE", value_parser = options::overflow())]
    overflow: Option<Overflow>,

    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let exact = args.subject.on.as_deref().map(str::parse).transpose()? == Some(Against::Exact);
    let on = args.subject.on.clone().filter(|_| !exact);
    let mut request = Request::new(SubjectOptions { on, ..args.subject.clone() }.read()?);
    request.exact = exact;
    request.spec.clone_from(&args.spec);
    request.round = args.round;
    request.overflow = args.overflow;
    if args.values.is_empty() {
        return answer_standard_input(&Evaluator::new(&request, observer)?, args.json, observer);
    }
    request.inputs = vec![args.values.iter().map(|value| value.as_str().into()).collect()];
    let outcome = halfway_commands::eval(&request, observer)?;
    if args.json {
        json::print(&outcome)?;
    } else {
        output::print(format_args!("{}\n", outcome.results[0]))?;
    }
    Ok(Status::Finished)
}

fn answer_standard_input(evaluator: &Evaluator, as_json: bool, observer: &dyn Observer) -> Result {
    if io::stdin().is_terminal() {
        output::notice(format_args!("type one input a line for {}; Ctrl-D ends", evaluator.signature()));
    }
    if as_json {
        let mut all = Vec::new();
        evaluator.answer_rows(io::stdin().lock(), observer, |results| {
            all.extend_from_slice(results);
            Ok(())
        })?;
        json::print(&evaluator.outcome(all))?;
    } else {
        let mut out = output::stdout();
        evaluator.answer_rows(io::stdin().lock(), observer, |results| {
            results.iter().try_for_each(|result| writeln!(out, "{result}"))?;
            out.flush()
        })?;
    }
    Ok(Status::Finished)
}
