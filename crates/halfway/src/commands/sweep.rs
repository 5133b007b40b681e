//! `halfway sweep`

use halfway_search::{Engine, Reduction, Sweep, SweepOptions};

use crate::error::Result;
use crate::options::{KernelOptions, RangeOptions, SearchOptions};
use crate::output::Report;
use crate::setup::{self, Purpose, Setup};
use crate::{findings, search};

/// Compare a kernel with its reference on every input of a domain
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway sweep reference --range a=0xF8A6 -o found.hwc")]
pub struct Args {
    #[command(flatten)]
    kernel: KernelOptions,

    #[command(flatten)]
    range: RangeOptions,

    /// Only count the disagreements: measure no error, and keep no case
    #[arg(long)]
    count_only: bool,

    /// Evaluate every input, even those whose verdict follows from another's
    #[arg(long)]
    no_reduce: bool,

    /// What evaluates the inputs
    #[arg(long, value_enum, default_value_t)]
    engine: EngineName,

    #[command(flatten)]
    search: SearchOptions,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum EngineName {
    /// The one that is likely to finish first
    #[default]
    Auto,
    /// The scalar evaluator and MPFR, on every input
    Scalar,
    /// This processor's vector instructions
    Cpu,
    /// An NVIDIA GPU, on every input
    Gpu,
}

pub fn run(args: &Args) -> Result {
    let setup = Setup::new(&args.kernel, Purpose::Search)?;
    let domain = setup.domain(&args.range)?;
    let engine = match args.engine {
        EngineName::Auto => Engine::Auto,
        EngineName::Scalar => Engine::Scalar,
        EngineName::Cpu => Engine::Cpu,
        EngineName::Gpu => Engine::Gpu,
    };
    let options =
        SweepOptions { engine, reduce: !args.no_reduce, count_only: args.count_only, ..Default::default() };
    let sweep = Sweep::new(&setup.comparison, &domain, options)?;
    let mut header = setup.header("sweep", &domain);
    sweep.describe(&mut header);
    let hints = search::Hints { seconds: sweep.seconds(), count_only: args.count_only, ..Default::default() };
    let ended = search::run(header, &args.search, hints, |run| Ok(sweep.search(run)?))?;

    let mut report = Report::default();
    setup.describe(&mut report);
    setup::describe_domain(&domain, &mut report);
    describe_method(&sweep, &mut report);
    ended.describe(&mut report);
    let outcome = &ended.outcome;
    findings::suggest_explain(&mut report, &setup, &outcome.summary, outcome.examples.iter().next());
    report.print(args.search.json)?;
    Ok(ended.status())
}

fn describe_method(sweep: &Sweep, report: &mut Report) {
    let reductions = sweep.reductions();
    report.set("engine", sweep.engine()).row("engine", sweep.engine());
    report.set("reductions", reductions.iter().map(Reduction::name).collect::<Vec<_>>());
    if !reductions.is_empty() {
        report.row("reductions", reductions.iter().map(Reduction::to_string).collect::<Vec<_>>().join("; "));
    }
}
