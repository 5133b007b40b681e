//! When to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A budget of time, and a flag that ends it early.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    start: Instant,
    budget: Duration,
    stop: Arc<AtomicBool>,
}

impl Clock {
    pub fn start(budget: Duration, stop: Arc<AtomicBool>) -> Self {
        Self { start: Instant::now(), budget, stop }
    }

    pub fn left(&self) -> Duration {
        self.budget.saturating_sub(self.start.elapsed())
    }

    /// A clock for a fraction of the time that is left.
    pub fn share(&self, fraction: f64) -> Self {
        Self::start(self.left().mul_f64(fraction), Arc::clone(&self.stop))
    }

    pub fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn is_over(&self) -> bool {
        self.is_interrupted() || self.left().is_zero()
    }
}
