//! Progress in words: the share that is done, the rate and the time left.

use std::time::{Duration, Instant};

use halfway_commands::Progress;
use halfway_commands::prove::Measure;
use halfway_commands::words::{count, duration};

/// How long a rate is measured, in seconds, before a warning rests on it.
const SETTLING_TIME: f64 = 2.0;
/// A search longer than this, in seconds, gets a warning.
const DAY: f64 = 86_400.0;

/// What a [`Meter`] has to show.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The share of the work that is done, and a line that says so.
    pub progress: Option<(f64, String)>,
    /// That the work will take days. It is given once.
    pub warning: Option<String>,
}

/// The progress of one command.
pub struct Meter {
    budget: Option<Duration>,
    started: Instant,
    /// Where the current stage stood when it was first seen: a resumed one does not start at zero.
    baseline: Option<Baseline>,
    warned: bool,
}

#[derive(Clone, Copy)]
struct Baseline {
    stage: u64,
    time: Instant,
    chunks: u64,
    inputs: u128,
}

impl Meter {
    /// Starts the clock, for work that ends after `budget` at the latest.
    pub fn new(budget: Option<Duration>) -> Self {
        Self { budget, started: Instant::now(), baseline: None, warned: false }
    }

    /// The time since the work started.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Says where the work stands.
    pub fn update(&mut self, now: Progress) -> Reading {
        match now {
            Progress::Estimate { seconds, .. } => {
                Reading { progress: None, warning: self.warn_if_long(seconds) }
            }
            Progress::Searching { stage, done, total, inputs, found, .. } => {
                self.of_search(stage, (done, total), inputs, found)
            }
            Progress::Proving { method, measure, lower, upper, .. } => {
                let spent = self.budget.map_or(0.0, |budget| self.started.elapsed().div_duration_f64(budget));
                Reading::of(spent, &format!("{method}: {}", bounds(measure, lower, upper)))
            }
            Progress::Tracing { done, total, .. } => {
                Reading::of(done as f64 / total as f64, "tracing the cases to their causes")
            }
            _ => Reading::default(),
        }
    }

    /// Warns, once, if `seconds` of work lie ahead and that is more than a day.
    fn warn_if_long(&mut self, seconds: f64) -> Option<String> {
        if seconds < DAY || self.budget.is_some() || std::mem::replace(&mut self.warned, true) {
            return None;
        }
        Some(format!(
            "this search will take days or longer: about {} on this machine.\n  Narrow it with \
             --range, try chosen inputs with `halfway hunt`, or spread it over machines with --shard I/N.\n  \
             Ctrl-C stops it; with -o FILE, --resume takes it up again.",
            duration(seconds)
        ))
    }

    /// Where a search stands, with its rate and the time left in its stage.
    fn of_search(&mut self, stage: u64, (done, total): (u64, u64), inputs: u128, found: u128) -> Reading {
        self.baseline.take_if(|baseline| baseline.stage != stage);
        let here = Baseline { stage, time: Instant::now(), chunks: done, inputs };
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
        let is_settled = left.is_finite() && seconds >= SETTLING_TIME;
        let warning = if is_settled { self.warn_if_long(left) } else { None };
        let rate = inputs.saturating_sub(baseline.inputs) as f64 / seconds;
        let parts = [
            (rate > 0.0).then(|| format!("{rate:.2e} inputs/s")),
            Some(if left.is_finite() { format!("{} left", duration(left)) } else { "starting".to_owned() }),
            (found > 0).then(|| format!("{} found", count(found))),
        ];
        Reading {
            warning,
            ..Reading::of(fraction, &parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
        }
    }
}

impl Reading {
    /// The fraction of the work that is done, and `details` after it.
    fn of(fraction: f64, details: &str) -> Self {
        // Rounded down, so that 100% means all.
        let percent = (fraction.clamp(0.0, 1.0) * 1000.0).floor() / 10.0;
        Self { progress: Some((percent / 100.0, format!("{percent:.1}%, {details}"))), warning: None }
    }
}

/// What a running proof has shown. Each bound is rounded outward, so that it still holds.
fn bounds(measure: Measure, lower: f64, upper: Option<f64>) -> String {
    let short = |bound: f64, round: fn(f64) -> f64| {
        if measure == Measure::Ulp && bound < 1e9 {
            format!("{:.4}", round(bound * 1e4) / 1e4)
        } else {
            format!("{bound:e}")
        }
    };
    match upper {
        Some(upper) => {
            format!("between {} and {} {measure}", short(lower, f64::floor), short(upper, f64::ceil))
        }
        None if lower.is_finite() => {
            format!("at least {} {measure}, and no upper bound yet", short(lower, f64::floor))
        }
        None => "an error is infinite".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_shows_only_the_bounds_that_it_has() {
        assert_eq!(bounds(Measure::Ulp, 0.49999, Some(0.50001)), "between 0.4999 and 0.5001 ulp");
        assert_eq!(bounds(Measure::Ulp, 0.5, Some(2.5e16)), "between 0.5000 and 2.5e16 ulp");
        assert_eq!(bounds(Measure::Ulp, 0.5, None), "at least 0.5000 ulp, and no upper bound yet");
        assert_eq!(bounds(Measure::Ulp, f64::INFINITY, None), "an error is infinite");
    }
}
