//! The integration tests of `halfway-vectors`.

mod read;
mod write;
