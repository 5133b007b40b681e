//! What an engine knows of a real device: code that we run, and do not model.

use std::fmt;
use std::sync::Arc;

use halfway_float::{Flags, Signature};
use halfway_program::Program;

use crate::Column;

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

/// What a call leaves in `errno`, which was 0 before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errno {
    /// 0.
    Unchanged,
    /// `EDOM`
    Domain,
    /// `ERANGE`
    Range,
    /// Anything else.
    Other,
}

impl Errno {
    /// Its name in a result.
    pub fn name(self) -> &'static str {
        ["unchanged", "EDOM", "ERANGE", "other"][self as usize]
    }
}

/// The exceptions of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raised {
    /// Those of IEEE 754.
    pub flags: Flags,
    /// That of C.
    pub errno: Errno,
}

impl Raised {
    /// Reads TestFloat's five bits, and above them the position of an [`Errno`].
    pub fn from_code(code: u128) -> Self {
        let errno = [Errno::Unchanged, Errno::Domain, Errno::Range, Errno::Other][(code >> 5 & 3) as usize];
        Self { flags: Flags::from_bits(code as u8 & 0x1F).expect("five bits are flags"), errno }
    }
}

impl From<Flags> for Raised {
    fn from(flags: Flags) -> Self {
        Self { flags, errno: Errno::Unchanged }
    }
}

/// A kernel that is ready to be compiled into any `__global__` function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CudaSource {
    text: String,
    flags: Vec<String>,
    empty_headers: Vec<String>,
    signature: Signature,
}

impl CudaSource {
    /// Each argument is what the method of its name returns.
    pub fn new(text: String, flags: Vec<String>, empty_headers: Vec<String>, signature: Signature) -> Self {
        Self { text, flags, empty_headers, signature }
    }

    /// Source that defines the device function `halfway_kernel`. Its arguments and its result are bit
    /// patterns, each zero-extended to an `unsigned long long`. Append a `__global__` function to it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The flags to compile it with. They apply to appended code too.
    pub fn flags(&self) -> Vec<&str> {
        self.flags.iter().map(String::as_str).collect()
    }

    /// The headers that it includes and that are to be taken as empty.
    pub fn empty_headers(&self) -> &[String] {
        &self.empty_headers
    }

    /// The function's arguments and result on a GPU.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }
}

/// A function that really runs: on this processor, on the GPU, or in another process.
pub trait RealDevice: fmt::Debug + Send + Sync {
    /// Its arguments and result.
    fn signature(&self) -> &Signature;

    /// Replaces `results` by one bit pattern for each row of `inputs`, which holds one column of bit
    /// patterns for each argument. Several threads may call this at once.
    fn run(&self, inputs: &[&[u128]], results: &mut Vec<u128>) -> Result<(), RealError>;

    /// As [`RealDevice::run`], on the engines' own columns, if the device is faster so. `None` if it is not.
    fn run_packed(&self, _inputs: &[Column], _results: &mut Column) -> Option<Result<(), RealError>> {
        None
    }

    /// Its source, if it runs on the GPU, for an engine that would rather compile that into its own loop.
    fn cuda_source(&self) -> Option<&CudaSource> {
        None
    }

    /// If it is lifted code: the program that gives its result on every input that meets no guard, and how
    /// many inputs have met one so far, and so were run natively.
    fn lifted(&self) -> Option<(&Program, u64)> {
        None
    }

    /// A device that runs the same code, and whose result is what each call raises, as [`Raised::from_code`] reads
    /// it. `None` if it cannot tell.
    fn exceptions(&self) -> Result<Option<Arc<dyn RealDevice>>, RealError> {
        Ok(None)
    }

    /// The fewest rows, a power of two, that a sweep should send at once, even if that leaves threads idle.
    fn least_batch(&self) -> usize {
        1
    }

    /// Roughly what it takes. The default suits compiled code that another process or a GPU runs.
    fn cost(&self) -> Cost {
        Cost { per_call: 30_000, per_row: 30 }
    }
}
