//! Progress on standard error: a bar on a terminal, and an occasional plain line elsewhere.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{self, duration};

/// A search that ends sooner than this shows nothing, not even on a terminal.
const FIRST_DRAWING: Duration = Duration::from_millis(300);
/// When the first plain line is due. The wait then doubles, up to [`LONGEST_SILENCE`].
const FIRST_LINE: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
/// How long a rate is measured before a warning rests on it.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// A search longer than this, in seconds, gets a warning.
const DAY: f64 = 86_400.0;
/// The bar's resolution.
const STEPS: f64 = 1000.0;

/// The progress of one search. Dropping it clears the bar.
pub struct Progress {
    unit: &'static str,
    bar: Option<ProgressBar>,
    state: Mutex<State>,
}

struct State {
    started: Instant,
    /// The first amount reported, which a resumed search had done before it started.
    baseline: Option<f64>,
    next_line: Duration,
    warned: bool,
}

impl Progress {
    /// Starts the clock for work counted in `unit`, such as `inputs`.
    pub fn new(unit: &'static str) -> Self {
        let bar = io::stderr().is_terminal().then(|| ProgressBar::new(STEPS as u64));
        // A dumb terminal hides the bar, and gets plain lines.
        let bar = bar.filter(|bar| !bar.is_hidden()).map(|bar| {
            let style = ProgressStyle::with_template("[{bar:24}] {wide_msg}").expect("a valid template");
            bar.with_style(style.progress_chars("=> "))
        });
        let state = State { started: Instant::now(), baseline: None, next_line: FIRST_LINE, warned: false };
        Self { unit, bar, state: Mutex::new(state) }
    }

    /// Warns, once, if `seconds` of work lie ahead and that is more than a day.
    pub fn warn_if_long(&self, seconds: f64) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if seconds < DAY || std::mem::replace(&mut state.warned, true) {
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

    /// Reports that `done` of `total` units are done. Call it once before any new work.
    pub fn update(&self, done: f64, total: f64) {
        let (elapsed, new) = {
            let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
            (state.started.elapsed(), done - *state.baseline.get_or_insert(done))
        };
        let rate = new / elapsed.as_secs_f64();
        let left = (rate > 0.0).then(|| (total - done).max(0.0) / rate);
        if let Some(left) = left.filter(|_| elapsed >= SETTLING_TIME) {
            self.warn_if_long(left);
        }
        self.show(done / total, || match left {
            Some(left) => format!("{rate:.2e} {}/s, {} left", self.unit, duration(left)),
            None => "starting".to_owned(),
        });
    }

    /// Shows the fraction of the work that is done, and `details` after it.
    pub fn show(&self, fraction: f64, details: impl FnOnce() -> String) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let elapsed = state.started.elapsed();
        // Rounded down, so that 100% means all.
        let steps = (fraction.clamp(0.0, 1.0) * STEPS).floor();
        let text = || format!("{:.1}%, {}", steps * 100.0 / STEPS, details());
        match &self.bar {
            Some(bar) if elapsed >= FIRST_DRAWING => {
                bar.set_position(steps as u64);
                bar.set_message(text());
            }
            None if elapsed >= state.next_line => {
                state.next_line = elapsed + elapsed.min(LONGEST_SILENCE);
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
