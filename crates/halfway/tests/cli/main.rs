//! Tests that run the binary as a user would. [`support`] starts it.

#![allow(dead_code)]

mod contract;
mod docs;
mod eval;
mod explain;
mod frame;
mod kernels;
mod library;
mod support;
