//! `halfway check`: replays vectors on a device.

mod plan;
mod replay;
mod tally;

use std::path::PathBuf;
use std::time::Instant;

use halfway_vectors::{ReadOptions, Results, SingleOperation, Vector};

use self::plan::Plan;
use self::replay::Replay;
use crate::error::{Error, Result};
use crate::options::KernelOptions;
use crate::output::{self, Report};
use crate::vector_file::{self, FileOptions};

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

pub fn run(args: &Args) -> Result {
    let started = Instant::now();
    let file = args.file.open()?;
    let plan = Plan::new(args, &file)?;
    let single = plan.oracle().and_then(|oracle| {
        SingleOperation::of(oracle.formula(), oracle.signature().arity(), oracle.rounding())
    });
    // Rounding to an integer has a mode of its own, and that is the one on an FPgen line.
    let own_mode = single.map(|single| single.rounding).filter(|&mode| mode != Default::default());
    let options = ReadOptions {
        results: if plan.subject.is_none() { Results::Observed } else { Results::Expected },
        operation: single.map(|single| single.operation),
        rounding: own_mode.or(args.kernel.reference.round).or(plan.device_rounding),
        ..ReadOptions::default()
    };
    let (name, is_corpus) = (file.name.clone(), file.header().is_some());
    let mut replay = Replay::new(&plan, if is_corpus { "case" } else { "line" });
    let skipped = file.for_each(&plan.signature, options, |vector| {
        replay.push(Vector { flags: vector.flags.filter(|_| args.flags != FlagPolicy::Ignore), ..vector })
    })?;
    let tally = replay.finish()?;
    if tally.inputs == 0 {
        let cause = format_args!("{name} holds no cases, so nothing was checked");
        return Err(Error::new(cause, "give a corpus in which the search found some"));
    }
    if args.kernel.reference.spec.is_some() && !tally.used_reference {
        output::notice("the expected results are the file's; for the spec's, add --against exact");
    }
    let seconds = started.elapsed().as_secs_f64();
    if let Some(path) = &args.junit {
        let suite = tally.suite(&plan, &name, seconds);
        vector_file::write_to(Some(path), |out| Ok(write!(out, "{suite}")?))?;
    }
    let mut report = Report::default();
    plan.describe(&mut report, (!tally.used_reference).then_some(&name));
    report.set("file", &name).set("skipped", skipped).set("seconds", seconds);
    tally.describe(&plan, skipped, &mut report);
    report.print(args.json)?;
    Ok(tally.status())
}
