//! `halfway hunt`

use std::time::Duration;

use halfway_hunt::{Findings, Hunt, Settings};
use halfway_program::Program;
use halfway_search::Side;
use serde_json::{Value, json};

use crate::error::Result;
use crate::findings;
use crate::options::{self, KernelOptions, RangeOptions, SearchOptions};
use crate::output::{self, Report, count};
use crate::search::{self, Ended, Hints};
use crate::setup::{self, Purpose, Setup, Target};

/// The budget when neither a time nor a number of candidates is given.
const DEFAULT_BUDGET: Duration = Duration::from_secs(10);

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

    /// Stop after this long: 500ms, 10s, 5m, 2h [default: 10s, or none with --candidates]
    #[arg(long, value_name = "TIME", value_parser = options::duration)]
    budget: Option<Duration>,

    /// Stop after this many candidates. With --seed, that repeats a run exactly
    #[arg(long, value_name = "N", value_parser = candidates)]
    candidates: Option<u64>,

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

pub fn run(args: &Args) -> Result {
    let setup = Setup::new(&args.kernel, Purpose::Search)?;
    let domain = setup.domain(&args.range)?;
    let budget = args.budget.or(args.candidates.is_none().then_some(DEFAULT_BUDGET));
    let settings = Settings {
        seed: args.seed,
        candidates: args.candidates,
        budget,
        generators: args.generators.clone(),
        likeness: likeness(&setup),
    };
    let hunt = Hunt::new(&setup.comparison, &domain, settings)?;
    let mut header = setup.header("hunt", &domain);
    hunt.describe(&mut header);
    let hints = Hints { budget: budget.filter(|_| !hunt.is_exhaustive()), ..Hints::default() };
    let ended = search::run(header, &args.search, hints, |run| Ok(hunt.search(run)?))?;
    let found = hunt.findings(&ended.outcome)?;

    let mut report = Report::default();
    setup.describe(&mut report);
    setup::describe_domain(&domain, &mut report);
    ended.describe(&mut report);
    describe_run(&mut report, args, &ended, &found);
    findings::suggest_explain(
        &mut report,
        &setup,
        &ended.outcome.summary,
        ended.outcome.examples.iter().next(),
    );
    describe_causes(&mut report, &setup, &found);
    describe_yields(&mut report, &found);
    report.print(args.search.json)?;
    Ok(ended.status())
}

/// The kernel as written, where a real compiler is given that source or no spec says what to aim at.
fn likeness(setup: &Setup) -> Option<Program> {
    let is_compiled = setup.on.starts_with("host") || setup.on.starts_with("cuda");
    let is_wanted =
        matches!(setup.comparison.subject, Side::Real(_)) && (is_compiled || setup.oracle().is_none());
    match is_wanted.then(|| Target::model(&setup.kernel, "ieee"))?.ok()?.side {
        Side::Model(program) => Some(program),
        Side::Real(_) => None,
    }
}

fn describe_run(report: &mut Report, args: &Args, ended: &Ended, found: &Findings) {
    let candidates = ended.outcome.summary.inputs;
    report.set("seed", args.seed).set("candidates", candidates);
    report.set(
        "first_failure",
        found.first.as_ref().map(|(at, by)| json!({ "candidate": at, "generator": by })),
    );
    if let Some((at, generator)) = &found.first {
        report.row("first failure", format_args!("candidate {}, from {generator}", count(at)));
    }
    if !found.is_reproducible {
        report.row(
            "to repeat",
            "the device was too slow to end within the budget; use --candidates for a repeatable run",
        );
    } else if args.search.shard.is_none() && candidates > 0 {
        report.row("to repeat", format_args!("--seed {} --candidates {candidates}", args.seed));
    }
}

fn describe_causes(report: &mut Report, setup: &Setup, found: &Findings) {
    let signature = setup.signature();
    let causes = found.causes.iter().map(|cause| {
        let example = cause
            .simplest
            .as_ref()
            .map(|case| output::case_json(signature, &case.inputs, case.got, case.want));
        json!({ "cause": cause.text, "findings": cause.findings, "example": example })
    });
    report.set("causes", causes.collect::<Value>());
    if found.causes.is_empty() {
        return;
    }
    let traced: u128 = found.causes.iter().map(|cause| cause.findings).sum();
    let traced = output::counted(traced, "failing candidate");
    report.gap().line(format_args!("Causes of {traced}, with the simplest example of each:"));
    for cause in found.causes.iter().take(SHOWN_CAUSES) {
        report.line(format_args!("{:>12}  {}", count(cause.findings), cause.text));
        if let Some(case) = &cause.simplest {
            report.line(format_args!(
                "{:>12}  {}",
                "",
                output::case_text(signature, &case.inputs, case.got, case.want)
            ));
        }
    }
    if found.causes.len() > SHOWN_CAUSES {
        report.line(format_args!("and {} more, which --json lists", found.causes.len() - SHOWN_CAUSES));
    }
}

fn describe_yields(report: &mut Report, found: &Findings) {
    let json = |one: &halfway_hunt::Yield| json!({ "name": one.generator, "candidates": one.candidates, "findings": one.findings });
    report.set("generators", found.yields.iter().map(json).collect::<Value>());
    let used = found.yields.iter().filter(|one| one.candidates > 0);
    let rows = used.map(|one| vec![one.generator.to_owned(), count(one.candidates), count(one.findings)]);
    report.table(&["generator", "candidates", "findings"], rows);
}
