//! Every claim of the analyses, against evaluating all inputs of small formats.

mod extents;
mod random;
mod substitution;
mod swaps;
mod tiles;
