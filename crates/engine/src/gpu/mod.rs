//! The GPU engine: a comparison as CUDA source, which enumerates, compares, counts and compacts.
//!
//! The inputs form a grid. The leading arguments number its rows and the others its columns, and what
//! depends on only one of the two is hoisted, as on the CPU. Each thread keeps the values of a few columns
//! in registers, and runs down the rows, whose values its block has put in shared memory. For each row it
//! runs a *screen*, the least code that can rule out a disagreement; only a thread whose screen fails works
//! out which of its lanes disagree.
//!
//! Nothing travels to the GPU but a rectangle's bounds, and nothing back but counts and the positions of
//! the lanes that the caller wants to see.

mod code;
mod native;
mod quotient;
mod scan;
mod soft;
mod source;

pub use scan::{Found, GpuScan, Listed, Listing, Overflow};
pub use source::{COUNTERS, Grid, GridSource, Neighbours, Unsupported};
