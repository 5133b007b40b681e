//! Domains, chunks and checkpoints; the sweep and its reductions.

mod batch;
mod comparison;
mod domain;
mod flags;
pub mod run;
mod sweep;

pub use self::flags::{FlagCheck, FlagSource};
pub use batch::{Checked, Checker, Estimate, Finding, Gauge, Settled};
pub use comparison::{Comparison, Reference, Side, Verdict};
pub use domain::{Domain, DomainError, Values};
pub use halfway_oracle::Tolerance;
pub use sweep::{Engine, Reduction, SlowPath, Sweep, SweepError, SweepOptions};
