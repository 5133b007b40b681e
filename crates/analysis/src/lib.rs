//! Facts about a program: ranges, exactness and symmetry.

mod extent;
mod substitute;
mod swap;
mod tiles;

pub use extent::{Extent, extents};
pub use substitute::{Substitution, Variable, nan_bits_observed};
pub use swap::Swap;
pub use tiles::{Classifier, Likeness, Monotone, Stratum, Wanted};
