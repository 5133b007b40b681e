//! Every way to run a program against the scalar evaluator.

mod random;
mod simd;
