//! Facts about a program: ranges, exactness and symmetry.

mod extent;

pub use extent::{Extent, extents};
