//! Modular solvers, Lefevre's test, the Farey walk, LLL and SLZ.

mod closest;
pub mod farey;
pub mod lefevre;
mod line;
mod lll;
mod simd;
mod slz;

pub use closest::Lattice;
pub use line::{Line, floor_sum};
pub use lll::{NotABasis, lll};
pub use slz::slz;

pub mod modular;
