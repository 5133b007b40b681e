//! Modular solvers, Lefevre's test, LLL and SLZ.

mod closest;
mod lll;

pub use closest::Lattice;
pub use lll::{NotABasis, lll};

pub mod modular;
