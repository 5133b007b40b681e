//! Sweeps and batches against the scalar verdict.

mod local;
mod plans;
mod random;
mod soundness;
mod support;
mod unsettled;
