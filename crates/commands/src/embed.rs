//! What a language that embeds the commands needs besides them: its own functions as devices, and raw values.

use std::fmt;
use std::sync::Arc;

use halfway_engine::RealDevice;
use halfway_float::{Parsed, Type};

pub use crate::vectors::arrays as vectors;
use crate::{Bits, Device, Error, ErrorKind, Observer, Result, Signature};

/// A function of the embedding program.
pub trait Callable: fmt::Debug + Send + Sync {
    /// The device that calls it with these types.
    fn open(&self, signature: &halfway_float::Signature) -> Arc<dyn RealDevice>;
}

/// The device that runs `callable`. Its name is `python:MODULE:NAME`, perhaps with options after `python`.
/// That name is also the kernel that is no more than this function.
pub fn device(name: &str, callable: Arc<dyn Callable>) -> Result<Device> {
    Ok(name.parse::<Device>()?.calling(callable))
}

/// A value of a type.
pub fn bits(ty: Type, bits: u128) -> Bits {
    Bits::new(ty, bits & ty.mask())
}

/// A value as another type holds it. It is rounded as a number that is written out would be.
pub fn convert(value: Bits, to: Type) -> Result<Parsed> {
    value.read_as(to)
}

/// The types in a signature.
pub fn types(signature: &Signature) -> &halfway_float::Signature {
    &signature.0
}

/// A refusal of the request.
pub fn refusal(cause: impl fmt::Display, remedy: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Request, cause, remedy)
}

/// Fails if the command is to stop.
pub fn go_on(observer: &dyn Observer) -> Result<()> {
    observer.go_on()
}
