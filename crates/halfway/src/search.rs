//! Runs a search for a command: the corpus, shards, signals, progress and the exit status.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use halfway_corpus::{Header, Shard};
use halfway_search::run::{Options, Outcome, Run};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, Result, Status};
use crate::findings::Findings;
use crate::options::{Keep, SearchOptions, thread_count};
use crate::output::{self, Report};
use crate::progress::Progress;
use crate::slurm::Submission;

/// How long code under test that hangs may delay an interruption. A sound chunk stops within a second.
const PATIENCE: Duration = Duration::from_millis(1700);

/// What a command knows of its search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    /// A low estimate of the time that all shards need on one thread, for the warning before a search of
    /// days. Without one, the warning waits until a rate has been measured.
    pub seconds: f64,
    /// The time after which the search ends, whatever is left.
    pub budget: Option<Duration>,
    /// Whether only counts are wanted: no case is kept, and no error is reported.
    pub count_only: bool,
    /// Whether the outcome should hold every kept case, and not only the first twenty.
    pub all_examples: bool,
}

/// A search that has ended, at its end or by an interruption.
#[derive(Debug)]
pub struct Ended<'a> {
    /// What was searched.
    pub header: Header,
    /// What was found.
    pub outcome: Outcome,
    options: &'a SearchOptions,
    count_only: bool,
}

/// Opens the run that `options` ask for, lets `stages` run its jobs, and closes it.
pub fn run<'a>(
    mut header: Header,
    options: &'a SearchOptions,
    hints: Hints,
    stages: impl FnOnce(&mut Run) -> Result<()>,
) -> Result<Ended<'a>> {
    header.keep = match options.keep {
        _ if hints.count_only => Some(0),
        Keep::First(count) => Some(count),
        Keep::All => None,
    };
    if let Some(submission) = Submission::of(options, Some(&header)) {
        return submission.submit().and(Err(Error::handed_on()));
    }
    let (stop, threads) = (stop_on_signals()?, thread_count(options.threads));
    let shard = options.shard.unwrap_or(Shard::WHOLE);
    let defaults = Options::default();
    let run_options = Options {
        threads,
        output: options.output.clone(),
        force: options.force,
        resume: options.resume,
        shard,
        examples: if hints.all_examples { usize::MAX } else { defaults.examples },
        checkpoint_interval: options.checkpoint_every,
        stop: stop.clone(),
    };
    let mut run = Run::open(header.clone(), run_options)?;
    if run.summary().inputs > 0 {
        output::notice(format_args!("resuming after {}", output::counted(run.summary().inputs, "input")));
    }
    let mut progress = Progress::new(hints.budget);
    progress.warn_if_long(hints.seconds / threads as f64 / f64::from(shard.count()));
    run.on_progress(move |now| progress.update(now));
    let staged = unless_stuck(&stop, || stages(&mut run));
    // The corpus is closed after a failure too: it holds what was found until then.
    let closed = run.finish();
    if let (Err(_), Ok(outcome), Some(path)) = (&staged, &closed, &options.output) {
        let cases = output::counted(outcome.stored.into(), "case");
        output::notice(format_args!("{} holds the {cases} found until now", path.display()));
    }
    Ok(Ended { header, outcome: staged.and(Ok(closed))??, options, count_only: hints.count_only })
}

/// The flag of [`stop_on_signals`], for a device that is opened before the search starts.
pub fn stop_flag() -> Arc<AtomicBool> {
    static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    STOP.clone()
}

/// A flag that Ctrl-C and SIGTERM set, in place of ending the process.
pub fn stop_on_signals() -> Result<Arc<AtomicBool>> {
    let stop = stop_flag();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    Ok(stop)
}

/// Runs `work`, and ends the process if it is still running long after `stop` was set.
fn unless_stuck<T>(stop: &AtomicBool, work: impl FnOnce() -> T) -> T {
    let (working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut unstopped = Instant::now();
            while ended.recv_timeout(PATIENCE / 20) == Err(RecvTimeoutError::Timeout) {
                if !stop.load(Ordering::Relaxed) {
                    unstopped = Instant::now();
                } else if unstopped.elapsed() > PATIENCE {
                    output::diagnostic(
                        "interrupted: the search does not stop, so it ends at its last checkpoint",
                    );
                    std::process::exit(Status::Undecided as i32);
                }
            }
        });
        let _working = working;
        work()
    })
}

impl Ended<'_> {
    /// Adds the answer, the counts and the cases of a search for disagreements.
    pub fn describe(&self, report: &mut Report) {
        let Outcome { summary, finished, complete, stored, examples, .. } = &self.outcome;
        let findings = Findings {
            signature: &self.header.signature,
            summary,
            exhaustive: self.header.exhaustive,
            finished: *finished,
            complete: *complete,
            shards: self.options.shard.into_iter().filter(|&shard| shard != Shard::WHOLE).collect(),
            examples: (!self.count_only).then(|| examples.iter().collect()),
        };
        findings.describe(report);
        if !self.count_only {
            report.set("stored", stored);
        }
        self.describe_run(report.gap());
    }

    /// Adds the time taken, the corpus, and what to do after an interruption.
    pub fn describe_run(&self, report: &mut Report) {
        let Outcome { summary, finished, stored, seconds, .. } = &self.outcome;
        report.set("seconds", seconds).set("interrupted", !finished);
        report.set("shard", self.options.shard.map(|shard| shard.to_string()));
        let rate = summary.inputs as f64 / seconds;
        report.row("time", format_args!("{}, {rate:.2e} inputs/s", output::duration(*seconds)));
        if let Some(path) = &self.options.output {
            let cut = self.header.keep.is_some_and(|keep| {
                keep > 0 && *stored >= keep && summary.disagreements > u128::from(*stored)
            });
            let more = if cut { "; --keep all stores every one" } else { "" };
            report.row(
                "stored",
                format_args!("{} in {}{more}", output::counted((*stored).into(), "case"), path.display()),
            );
        }
        match (finished, &self.options.output) {
            (true, _) => report,
            (false, Some(_)) => report.row("to go on", "repeat the command with --resume"),
            (false, None) => {
                report.row("to go on", "nothing was saved; with -o FILE, a search can be resumed")
            }
        };
    }

    /// The exit status. `found` says whether there is anything for `--deny` to deny.
    pub fn status_given(&self, found: bool) -> Status {
        let summary = &self.outcome.summary;
        let undecided = summary.undecided.count > 0 || !summary.undecided_ranges.is_empty();
        if !self.outcome.finished {
            Status::Undecided
        } else if found && self.options.deny {
            Status::ClaimFailed
        } else if undecided && self.header.exhaustive {
            Status::Undecided
        } else {
            Status::Finished
        }
    }

    /// The exit status of a search for disagreements. An input with no defined result is a finding too.
    pub fn status(&self) -> Status {
        let summary = &self.outcome.summary;
        self.status_given(summary.disagreements > 0 || summary.undefined.count > 0)
    }
}
