//! Tests of the corpus format.

mod damage;
mod merging;
mod round_trip;
mod support;
