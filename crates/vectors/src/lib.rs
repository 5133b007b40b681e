//! Test vectors in other people's formats: reading them, writing them, and choosing few of them.

mod fptest;
mod read;

pub use read::{
    InputFormat, MAX_LINE_BYTES, Notation, ReadError, ReadOptions, Results, Vector, VectorReader,
};
