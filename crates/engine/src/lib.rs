//! Runs programs on batches: SIMD, the GPU and real devices.

pub mod cuda;
pub mod real;

pub use real::{RealDevice, RealError};
