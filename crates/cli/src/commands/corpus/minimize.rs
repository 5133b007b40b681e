//! `halfway corpus minimize`

use std::path::PathBuf;

use halfway_commands::corpus::minimize::{Outcome, Request};
use halfway_commands::words::{Text, count, counted, spaced};
use halfway_commands::{Observer, corpus};

use crate::error::{Result, Status};
use crate::{command_line, output, text};

const EXAMPLES: &str = "\
Example:
  halfway corpus minimize found.hwc -o few.hwc
  halfway corpus minimize through-float.hwc unfused.hwc -o fma.hwc

Each vector is run on the model of every corpus, so one may catch several. A real device is never run: a
vector catches it only if its corpus has that vector.";

/// Pick the fewest vectors that expose every cause and every faulty model in the corpora
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The corpora, all of one signature and with the same right results
    #[arg(required = true)]
    corpora: Vec<PathBuf>,

    /// Write the vectors to this corpus
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// With several models, the function that an exported test calls [default: the first kernel]
    #[arg(long, value_name = "NAME", requires = "output")]
    function: Option<String>,

    /// Overwrite an existing corpus
    #[arg(long)]
    force: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(&args.corpora);
    request.output.clone_from(&args.output);
    request.force = args.force;
    request.function.clone_from(&args.function);
    request.command = command_line::recorded(&[]);
    output::result(&corpus::minimize(&request, observer)?, args.json, describe)?;
    Ok(Status::Finished)
}

/// The outcome in words.
pub fn describe(outcome: &Outcome) -> Text {
    let mut text = Text::default();
    text.row("cases", count(outcome.cases));
    let causes = counted(outcome.faults.len() as u128, "cause");
    text.row("faults", format_args!("{causes} in {}", counted(outcome.models as u128, "model")));
    let proof = if outcome.smallest { "no fewer of the cases would do" } else { "the fewest found" };
    text.row("vectors", format_args!("{} ({proof})", outcome.stored));
    text::basis(&mut text, &outcome.basis);
    let labels = |letter, numbers: &[usize]| {
        numbers.iter().map(|at| format!("{letter}{}", at + 1)).collect::<Vec<_>>().join(" ")
    };
    let vectors = outcome.vectors.iter().enumerate().map(|(at, vector)| {
        vec![
            labels('V', &[at]),
            spaced(&vector.inputs),
            vector.want.to_string(),
            labels('F', &vector.catches),
        ]
    });
    text.table(&["vector", "inputs", "want", "catches"], vectors);
    let faults = outcome.faults.iter().enumerate().map(|(at, fault)| {
        vec![labels('F', &[at]), fault.model.clone(), count(fault.cases), fault.cause.clone()]
    });
    text.table(&["fault", "model", "cases", "cause"], faults);
    text
}
