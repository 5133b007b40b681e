//! Runs programs on batches: SIMD and the GPU.

mod cpu;
pub mod cuda;
mod environment;
pub mod gpu;
mod lanes;
pub mod real;

pub use cpu::{Batch, Column, Isa, Marks, Scan};
pub use environment::reset_environment;
pub use real::{RealDevice, RealError};
