//! The NVIDIA models against an H100, and against the manuals.

mod chips;
mod hardware;
#[path = "../../../model-cpu/tests/models/probe/mod.rs"]
mod probe;
mod sfu;
