//! Every way to run a program against the scalar evaluator.

mod gpu;
mod random;
mod simd;
