//! Progress on standard error: a bar on a terminal, and an occasional plain line elsewhere.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use halfway_search::run;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{self, duration};

/// Work that ends sooner than this shows nothing, not even on a terminal.
const FIRST_DRAWING: Duration = Duration::from_millis(300);
/// When the first plain line is due. The wait then doubles, up to [`LONGEST_SILENCE`].
const FIRST_LINE: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
/// How long a rate is measured, in seconds, before a warning rests on it.
const SETTLING_TIME: f64 = 2.0;
/// A search longer than this, in seconds, gets a warning.
const DAY: f64 = 86_400.0;
/// The bar's resolution.
const STEPS: f64 = 1000.0;

/// The progress of one command. Dropping it clears the bar.
pub struct Progress {
    bar: Option<ProgressBar>,
    budget: Option<Duration>,
    started: Instant,
    /// Where the current stage stood when it was first seen: a resumed one does not start at zero.
    baseline: Option<Baseline>,
    next_line: Duration,
    warned: bool,
}

#[derive(Clone, Copy)]
struct Baseline {
    stage: u64,
    time: Instant,
    chunks: u64,
    inputs: u128,
}

impl Progress {
    /// Starts the clock, for work that ends after `budget` at the latest.
    pub fn new(budget: Option<Duration>) -> Self {
        let bar = io::stderr().is_terminal().then(|| ProgressBar::new(STEPS as u64));
        // A dumb terminal hides the bar, and gets plain lines.
        let bar = bar.filter(|bar| !bar.is_hidden()).map(|bar| {
            let style = ProgressStyle::with_template("[{bar:20}] {wide_msg}").expect("a valid template");
            bar.with_style(style.progress_chars("=> "))
        });
        Self { bar, budget, started: Instant::now(), baseline: None, next_line: FIRST_LINE, warned: false }
    }

    /// Warns, once, if `seconds` of work lie ahead and that is more than a day.
    pub fn warn_if_long(&mut self, seconds: f64) {
        if seconds < DAY || self.budget.is_some() || std::mem::replace(&mut self.warned, true) {
            return;
        }
        let warn = || {
            output::diagnostic(format_args!(
                "warning: this search will take days or longer: about {} on this machine.\n  Narrow it with \
                 --range, try chosen inputs with `halfway hunt`, or spread it over machines with --shard I/N.\n  \
                 Ctrl-C stops it; with -o FILE, --resume takes it up again.",
                duration(seconds)
            ));
        };
        self.bar.as_ref().map_or_else(warn, |bar| bar.suspend(warn));
    }

    /// Shows where a search stands, with its rate and the time left in its stage.
    pub fn update(&mut self, now: &run::Progress) {
        let &run::Progress { stage, done, total, summary } = now;
        self.baseline.take_if(|baseline| baseline.stage != stage);
        let here = Baseline { stage, time: Instant::now(), chunks: done, inputs: summary.inputs };
        let baseline = *self.baseline.get_or_insert(here);
        let seconds = baseline.time.elapsed().as_secs_f64();
        let mut fraction = done as f64 / total.max(1) as f64;
        // Infinite until a chunk is done.
        let mut left =
            total.saturating_sub(done) as f64 * seconds / done.saturating_sub(baseline.chunks) as f64;
        if let Some(budget) = self.budget {
            fraction = fraction.max(self.started.elapsed().div_duration_f64(budget));
            left = left.min(budget.saturating_sub(self.started.elapsed()).as_secs_f64());
        }
        if left.is_finite() && seconds >= SETTLING_TIME {
            self.warn_if_long(left);
        }
        let rate = summary.inputs.saturating_sub(baseline.inputs) as f64 / seconds;
        self.show(fraction, || {
            let parts = [
                (rate > 0.0).then(|| format!("{rate:.2e} inputs/s")),
                Some(if left.is_finite() {
                    format!("{} left", duration(left))
                } else {
                    "starting".to_owned()
                }),
                (summary.disagreements > 0)
                    .then(|| format!("{} found", output::count(summary.disagreements))),
            ];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        });
    }

    /// Shows the fraction of the work that is done, and `details` after it.
    pub fn show(&mut self, fraction: f64, details: impl FnOnce() -> String) {
        let elapsed = self.started.elapsed();
        // Rounded down, so that 100% means all.
        let steps = (fraction.clamp(0.0, 1.0) * STEPS).floor();
        let text = || format!("{:.1}%, {}", steps * 100.0 / STEPS, details());
        match &self.bar {
            Some(bar) if elapsed >= FIRST_DRAWING => {
                bar.set_position(steps as u64);
                bar.set_message(text());
            }
            None if elapsed >= self.next_line => {
                self.next_line = elapsed + elapsed.min(LONGEST_SILENCE);
                output::diagnostic(format_args!("progress: {}", text()));
            }
            _ => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
