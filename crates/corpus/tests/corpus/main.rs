//! Tests of the corpus format.

mod round_trip;
mod support;
