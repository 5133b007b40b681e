//! `halfway hunt`

use std::time::Duration;

use halfway_commands::Observer;
use halfway_commands::hunt::{Cause, FirstFailure, Outcome, Request};
use halfway_commands::words::{Text, count, counted};

use crate::error::Result;
use crate::options::{self, ExceptionOptions, KernelOptions, RangeOptions, SearchOptions, ToleranceOptions};
use crate::output;
use crate::slurm::Submission;
use crate::text::{self, Reach};

/// How many causes the text shows. JSON has them all.
const SHOWN_CAUSES: usize = 8;

/// Search a domain too large to sweep, with inputs constructed to be hard
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway hunt fmaf_via_double --budget 1s")]
pub struct Args {
    #[command(flatten)]
    kernel: KernelOptions,

    #[command(flatten)]
    range: RangeOptions,

    #[command(flatten)]
    tolerance: ToleranceOptions,

    #[command(flatten)]
    exceptions: ExceptionOptions,

    /// Stop after this long: 500ms, 10s, 5m, 2h [default: 10s, or none with --candidates]
    #[arg(long, value_name = "TIME", value_parser = options::duration)]
    budget: Option<Duration>,

    /// Stop after this many candidates. With --seed, that repeats a run exactly
    #[arg(long, value_name = "N", value_parser = candidates)]
    candidates: Option<u64>,

    /// Spend the budget on the largest error, and report only the inputs that break its record
    #[arg(long)]
    maximize: bool,

    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Use only these generators, such as `uniform` for a baseline
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    generators: Vec<String>,

    #[command(flatten)]
    search: SearchOptions,
}

fn candidates(text: &str) -> std::result::Result<u64, &'static str> {
    let digits = text.replace(['_', ','], "");
    let (digits, power) = digits.split_once(['e', 'E']).unwrap_or((&digits, "0"));
    let number = || digits.parse::<u64>().ok()?.checked_mul(10u64.checked_pow(power.parse().ok()?)?);
    number().filter(|&number| number > 0).ok_or("write a positive whole number, such as 1000 or 1e9")
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(args.kernel.subject.read()?);
    request.reference = args.kernel.reference.read()?;
    request.tolerance = args.tolerance.read();
    request.exceptions = args.exceptions.read();
    request.ranges.clone_from(&args.range.ranges);
    request.budget = args.budget;
    request.candidates = args.candidates;
    request.maximize = args.maximize;
    request.seed = args.seed;
    request.generators.clone_from(&args.generators);
    request.search = args.search.read();
    if let Some(submission) = Submission::of(&args.search) {
        return submission.submit(request.header_without_gpu(observer)?);
    }
    let outcome = halfway_commands::hunt(&request, observer)?;
    output::result(&outcome, args.search.json, |outcome| {
        describe(outcome, &request.search, Some(&args.kernel.explain_line()))
    })?;
    Ok(args.search.status_of(&outcome.run, &outcome.findings, request.tolerance))
}

/// The outcome in words. `explain` is the command line that explains an input, without its values.
pub fn describe(outcome: &Outcome, search: &halfway_commands::SearchOptions, explain: Option<&str>) -> Text {
    let Outcome { findings, run, seed, candidates, .. } = outcome;
    let mut text = text::compared(&outcome.compared);
    text.row("domain", &outcome.domain);
    text::findings(&mut text, findings, &Reach::of(run));
    text::run(text.gap(), run, search, findings.inputs, findings.disagreements);
    if let Some(FirstFailure { candidate, generator, .. }) = &outcome.first_failure {
        text.row("first failure", format_args!("candidate {}, from {generator}", count(candidate)));
    }
    if !outcome.is_reproducible {
        text.row(
            "to repeat",
            "the device or the spec was too slow to end within the budget; use --candidates for a repeatable run",
        );
    } else if run.shard.is_none() && *candidates > 0 {
        text.row("to repeat", format_args!("--seed {seed} --candidates {candidates}"));
    }
    text::suggest_explain(&mut text, findings, explain);
    describe_causes(&mut text, &outcome.causes);
    let used = outcome.generators.iter().filter(|one| one.candidates > 0);
    let rows = used.map(|one| vec![one.name.to_owned(), count(one.candidates), count(one.findings)]);
    text.table(&["generator", "candidates", "findings"], rows);
    text
}

fn describe_causes(text: &mut Text, causes: &[Cause]) {
    if causes.is_empty() {
        return;
    }
    let traced = counted(causes.iter().map(|cause| cause.findings).sum(), "failing candidate");
    text.gap().line(format_args!("Causes of {traced}, with the simplest example of each:"));
    for cause in causes.iter().take(SHOWN_CAUSES) {
        text.line(format_args!("{:>12}  {}", count(cause.findings), cause.cause));
        if let Some(case) = &cause.example {
            text.line(format_args!("{:>12}  {case}", ""));
        }
    }
    if causes.len() > SHOWN_CAUSES {
        text.line(format_args!("and {} more, which --json lists", causes.len() - SHOWN_CAUSES));
    }
}
