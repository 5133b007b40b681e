//! `halfway check`

use std::path::PathBuf;

use halfway_commands::Observer;
use halfway_commands::check::{self, Expected, Outcome, Request};
use halfway_commands::words::{Text, count, counted, spec_text, ulps};

use crate::error::{Result, Status};
use crate::options::{FileOptions, KernelOptions, ToleranceOptions};
use crate::{output, text};

/// The failures that the text shows.
const SHOWN: usize = 10;

const EXAMPLES: &str = "\
Example:
  halfway check reference.cu found.hwc
  halfway check fmaf.c vectors.txt --on host --junit results.xml
  halfway check prototype.c results.csv --observed

The expected results are the file's. They are the spec's if it has none, and the reference's if --against
or --against-kernel names one.";

/// Replay a corpus or a file of vectors, and exit with status 1 if a result is wrong
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    kernel: KernelOptions,

    #[command(flatten)]
    file: FileOptions,

    #[command(flatten)]
    tolerance: ToleranceOptions,

    /// Test the file's own results, computed elsewhere, against the spec; the kernel is not run
    #[arg(long, conflicts_with = "on")]
    observed: bool,

    /// Whether to compare the file's exception flags
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    flags: FlagPolicy,

    /// Also write the outcome as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum FlagPolicy {
    /// On a CPU's model, unless the kernel works on bit patterns
    Auto,
    /// On any model
    Compare,
    /// Never
    Ignore,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(args.kernel.subject.read()?, &args.file.file);
    request.reference = args.kernel.reference.read()?;
    request.tolerance = args.tolerance.read();
    request.vectors = args.file.read();
    request.observed = args.observed;
    request.flags = match args.flags {
        FlagPolicy::Auto => check::FlagPolicy::Auto,
        FlagPolicy::Compare => check::FlagPolicy::Compare,
        FlagPolicy::Ignore => check::FlagPolicy::Ignore,
    };
    request.junit = output::file(&args.junit);
    let outcome = halfway_commands::check(&request, observer)?;
    output::print_if_named(&args.junit, || outcome.junit())?;
    output::result(&outcome, args.json, describe)?;
    Ok(match outcome.disagreements {
        0 if outcome.complete => Status::Finished,
        0 => Status::Undecided,
        _ => Status::ClaimFailed,
    })
}

/// The outcome in words.
pub fn describe(outcome: &Outcome) -> Text {
    let mut text = Text::default();
    let place =
        outcome.on.as_ref().map_or(", as the file records it".to_owned(), |device| format!(" on {device}"));
    text.row("kernel", format_args!("{}{}{place}", outcome.kernel, outcome.signature));
    match (&outcome.against, outcome.spec.as_ref().zip(outcome.round)) {
        (Expected::File, _) => text.row("against", format_args!("the results in {}", outcome.file)),
        (_, Some((spec, round))) => text.row("spec", spec_text(spec, round)),
        (reference, None) => text.row("against", reference),
    };
    text::tolerance(&mut text, outcome.tolerance);
    text::basis(&mut text, &outcome.basis);
    describe_counts(&mut text, outcome);
    text.gap();
    for example in outcome.examples.iter().take(SHOWN) {
        text.line(example);
    }
    let all = counted(outcome.inputs.into(), "vector");
    match (outcome.disagreements, &outcome.first_open) {
        (0, None) => text.line(format_args!("passed: {all}")),
        (0, Some(first)) => {
            text.line(format_args!("incomplete: none failed, but some have no verdict, the first at {first}"))
        }
        (failed, _) => text.gap().line(format_args!("failed: {} of {all}", count(failed))),
    };
    text
}

fn describe_counts(text: &mut Text, outcome: &Outcome) {
    let flags = if outcome.flags_compared > 0 { ", with their exception flags" } else { "" };
    let skipped =
        if outcome.skipped > 0 { format!("; {} skipped", count(outcome.skipped)) } else { String::new() };
    text.row("vectors", format_args!("{}{flags}{skipped}", count(outcome.inputs)));
    text.row("disagreements", count(outcome.disagreements));
    let others = [
        ("flags alone", outcome.flag_disagreements),
        ("nonfinite", outcome.nonfinite),
        ("undecided", outcome.undecided),
        ("undefined", outcome.undefined),
    ];
    for (label, amount) in others.into_iter().filter(|(_, amount)| *amount > 0) {
        text.row(label, count(amount));
    }
    if let Some((error, case)) = outcome.max_ulp.zip(outcome.worst.as_ref()) {
        text.row("worst", format_args!("{}: {case}", ulps(error)));
    }
}
