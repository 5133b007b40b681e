//! Tests of the corpus format.

mod damage;
mod fixture;
mod merging;
mod round_trip;
mod support;
