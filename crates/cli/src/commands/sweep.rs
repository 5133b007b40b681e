//! `halfway sweep`

use halfway_commands::sweep::{Outcome, Request};
use halfway_commands::words::Text;
use halfway_commands::{Engine, Observer};

use crate::error::Result;
use crate::options::{ExceptionOptions, KernelOptions, RangeOptions, SearchOptions, ToleranceOptions};
use crate::output;
use crate::slurm::Submission;
use crate::text::{self, Reach};

/// Compare a kernel with its reference on every input of a domain
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway sweep reference --range a=0xF8A6 -o found.hwc")]
pub struct Args {
    #[command(flatten)]
    kernel: KernelOptions,

    #[command(flatten)]
    range: RangeOptions,

    #[command(flatten)]
    tolerance: ToleranceOptions,

    #[command(flatten)]
    exceptions: ExceptionOptions,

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

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(args.kernel.subject.read()?);
    request.reference = args.kernel.reference.read()?;
    request.tolerance = args.tolerance.read();
    request.exceptions = args.exceptions.read();
    request.ranges.clone_from(&args.range.ranges);
    request.count_only = args.count_only;
    request.no_reduce = args.no_reduce;
    request.engine = match args.engine {
        EngineName::Auto => Engine::Auto,
        EngineName::Scalar => Engine::Scalar,
        EngineName::Cpu => Engine::Cpu,
        EngineName::Gpu => Engine::Gpu,
    };
    request.search = args.search.read();
    if let Some(submission) = Submission::of(&args.search) {
        return submission.submit(request.header_without_gpu(observer)?);
    }
    let outcome = halfway_commands::sweep(&request, observer)?;
    output::result(&outcome, args.search.json, |outcome| {
        describe(outcome, &request.search, Some(&args.kernel.explain_line()))
    })?;
    Ok(args.search.status_of(&outcome.run, &outcome.findings, request.tolerance))
}

/// The outcome in words. `explain` is the command line that explains an input, without its values.
pub fn describe(outcome: &Outcome, search: &halfway_commands::SearchOptions, explain: Option<&str>) -> Text {
    let Outcome { findings, run, reductions, .. } = outcome;
    let mut text = text::compared(&outcome.compared);
    text.row("domain", &outcome.domain).row("engine", &outcome.engine);
    if !reductions.is_empty() {
        let descriptions: Vec<_> =
            reductions.iter().map(|reduction| reduction.description.as_str()).collect();
        text.row("reductions", descriptions.join("; "));
    }
    text::findings(&mut text, findings, &Reach::of(run));
    text::run(text.gap(), run, search, findings.inputs, findings.disagreements);
    text::suggest_explain(&mut text, findings, explain);
    text
}
