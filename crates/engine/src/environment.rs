//! The floating-point environment of a thread.

use std::ffi::{c_int, c_void};

/// Has this thread round to nearest, keep subnormals and trap nothing, as all our arithmetic assumes.
///
/// A new thread inherits its parent's modes. A program that embeds us may have changed them, if only by loading a
/// library that was built with `-ffast-math`.
#[allow(unsafe_code)]
pub fn reset_environment() {
    unsafe extern "C" {
        fn fesetenv(environment: *const c_void) -> c_int;
    }
    /// `FE_DFL_ENV`, in glibc and in musl.
    const DEFAULT: *const c_void = std::ptr::without_provenance(usize::MAX);
    // SAFETY: this is the environment that Rust's own arithmetic assumes, and the C library does not read the pointer.
    unsafe { fesetenv(DEFAULT) };
}
