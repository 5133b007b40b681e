//! Domains, chunks and checkpoints; the sweep and its reductions.

mod domain;

pub use domain::{Domain, DomainError, Values};
