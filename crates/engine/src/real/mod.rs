//! Real devices: code that we run, and do not model.

mod cuda;
mod exec;
mod foreign;
mod host;
mod library;

use std::fmt;

pub use cuda::{Cuda, CudaFunction, CudaSource};
use halfway_float::Signature;
pub use host::{Host, HostSource};

pub use self::exec::{Exec, LineFormat};
pub use self::foreign::Patience;
pub use self::library::{Halves, Library};

/// Why a real device gave no results.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RealError {
    /// The cause and a remedy.
    pub message: String,
    /// The input at fault, where it is known.
    pub input: Option<Vec<u128>>,
}

impl RealError {
    /// An error that no one input is to blame for.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), input: None }
    }
}

/// Roughly what a real device takes, in nanoseconds. A search sizes its batches by it, so it must not
/// depend on a measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// For each call of [`RealDevice::run`].
    pub per_call: u64,
    /// For each row.
    pub per_row: u64,
}

/// A function that really runs: on this processor, on the GPU, or in another process.
pub trait RealDevice: fmt::Debug + Send + Sync {
    /// Its arguments and result.
    fn signature(&self) -> &Signature;

    /// Replaces `results` by one bit pattern for each row of `inputs`, which holds one column of bit
    /// patterns for each argument. Several threads may call this at once.
    fn run(&self, inputs: &[&[u128]], results: &mut Vec<u128>) -> Result<(), RealError>;

    /// Its source, if it runs on the GPU, for an engine that would rather compile that into its own loop.
    fn cuda_source(&self) -> Option<&CudaSource> {
        None
    }

    /// Roughly what it takes. The default suits compiled code that another process or a GPU runs.
    fn cost(&self) -> Cost {
        Cost { per_call: 30_000, per_row: 30 }
    }
}
