//! Modular solvers, Lefevre's test, LLL and SLZ.

mod closest;
pub mod lefevre;
mod line;
mod lll;
mod slz;

pub use closest::Lattice;
pub use line::Line;
pub use lll::{NotABasis, lll};
pub use slz::slz;

pub mod modular;
