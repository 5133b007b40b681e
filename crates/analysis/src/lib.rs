//! Facts about a program: ranges, exactness and symmetry.
