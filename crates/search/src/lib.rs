//! Domains, chunks and checkpoints; the sweep and its reductions.

mod checker;
mod comparison;
mod domain;
pub mod run;

pub use checker::{Checked, Checker, Finding};
pub use comparison::{Comparison, Reference, Side, Verdict};
pub use domain::{Domain, DomainError, Values};
