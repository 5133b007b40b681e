//! Tests that run the binary as a user would. [`support`] starts it.

#![allow(dead_code)]

mod docs;
mod eval;
mod explain;
mod frame;
mod kernels;
mod support;
