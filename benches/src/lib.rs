//! Benchmarks of halfway's crates.
