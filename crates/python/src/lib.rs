//! `halfway._native`, on which the package in python/halfway is built.
//!
//! A command is a [`Job`]: it runs on threads of its own, and Python fetches its events one by one. Nothing here
//! calls into Python. So the function under test runs on the thread that asked for the search, with that thread's
//! state, and the interpreter sees Ctrl-C as it does in any loop.

#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod arrays;
mod commands;
mod device;
mod fields;
mod job;
mod matmul;
mod options;
mod question;

use std::ffi::OsString;

use pyo3::prelude::*;

use crate::job::Job;
use crate::question::Question;

/// Runs the command line, and gives its exit status. `program` is the words that start it again.
#[pyfunction]
fn main(py: Python, program: Vec<OsString>, words: Vec<OsString>) -> u8 {
    py.detach(|| {
        halfway_engine::reset_environment();
        halfway_cli::main(Some(program), words)
    })
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("DTYPES", halfway_vectors::DTYPES.to_vec())?;
    module.add_class::<Job>()?;
    module.add_class::<Question>()?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
