//! The corpus file format.
