//! Test vectors in other people's formats: making them, reading them, writing them, and choosing few of them.

mod cover;
mod dtype;
mod escape;
mod fptest;
mod generate;
pub mod junit;
pub mod minimize;
mod operation;
mod read;
pub mod report;
mod write;

pub use dtype::DTYPES;
pub use generate::{Generated, generate};
pub use operation::{OtherOperation, SingleOperation};
pub use read::{
    InputFormat, InputReader, MAX_LINE_BYTES, Notation, ReadError, ReadOptions, Results, Vector, VectorReader,
};
pub use write::{Export, OutputFormat, Row, Unsupported, VectorWriter};
