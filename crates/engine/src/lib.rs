//! Runs programs on batches: SIMD, the GPU and real devices.

mod cpu;
pub mod cuda;
pub mod gpu;
mod lanes;
pub mod real;

pub use cpu::{Batch, Column, Isa, Marks, Scan};
pub use real::{RealDevice, RealError};
