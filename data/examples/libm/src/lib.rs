//! Exports one function of the `libm` crate to C.

/// `a * b + c`, as the crate computes it without a fused instruction.
#[unsafe(no_mangle)]
pub extern "C" fn soft_fmaf(a: f32, b: f32, c: f32) -> f32 {
    libm::fmaf(a, b, c)
}
