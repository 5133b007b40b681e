//! Sweeps and batches against the scalar verdict.

mod random;
mod soundness;
mod support;
