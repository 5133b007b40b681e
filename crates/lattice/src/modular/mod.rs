//! Solvers for congruences: the arithmetic behind hard cases of products, quotients and square roots.
//!
//! The product of two binary128 significands has 226 bits, so the solvers work in [`Wide`].

mod factor;
mod power_of_two;
mod residues;

pub use factor::{divisors_between, factor};
pub use power_of_two::{inverse, low_bits, square_root};
pub use residues::Residues;

/// The signed 256-bit integers in which congruences are stated.
pub type Wide = ethnum::I256;
