//! For the interpreter: the operations for which AVX2 and F16C have instructions that plain Rust cannot ask for.

#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::{__m256, _mm256_cvtph_ps, _mm256_cvtps_ph, _mm256_movemask_ps};
use std::mem::transmute;

use halfway_float::{Operation, Rounding};

use super::{Column, GROUP};
use crate::lanes::{Inst, Kind, LaneOp};

/// The 32-bit words in a vector.
type Vector = [u32; 8];

/// Applies `inst` to `count` lanes, a multiple of 8, and says whether it is such an operation.
#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn execute(inst: &Inst, operands: [&Column; 3], out: &mut Column, count: usize) -> bool {
    let words = if inst.kind == Kind::W64 { 2 * count } else { count };
    let out: &mut [Vector] = out.words_mut().as_chunks_mut().0;
    let vectors = || operands.map(|column| column.words::<u32>()[..words].as_chunks::<8>().0);
    match inst.op {
        LaneOp::RoundHalf(rounding) => {
            for (out, &x) in out.iter_mut().zip(vectors()[0]) {
                *out = round_half(x, rounding);
            }
        }
        LaneOp::HalvesDiffer(first, second) => {
            let [a, b, _] = vectors();
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                let (a, b) = (round_half(a, first), round_half(b, second));
                *out = std::array::from_fn(|lane| u32::from(a[lane] != b[lane]).wrapping_neg());
            }
        }
        LaneOp::Float(operation, rounding @ (Rounding::Down | Rounding::Up | Rounding::TowardZero)) => {
            directed(operation, rounding, inst.kind, vectors(), &mut out[..words / 8]);
        }
        _ => return false,
    }
    true
}

/// One bit for each lane, whose 32 bits are all alike.
#[target_feature(enable = "avx2")]
pub(super) fn pack_masks(groups: &[[u32; GROUP]], words: &mut [u64]) {
    for (word, group) in words.iter_mut().zip(groups) {
        // SAFETY: both types are 256 plain bits.
        let signs = |lanes| _mm256_movemask_ps(unsafe { transmute::<Vector, __m256>(lanes) }) as u64;
        *word = group.as_chunks().0.iter().rev().fold(0, |bits, &lanes| bits << 8 | signs(lanes));
    }
}

#[target_feature(enable = "avx2,f16c")]
#[inline]
fn round_half(lanes: Vector, rounding: Rounding) -> Vector {
    // SAFETY: both types are 256 plain bits.
    let x = unsafe { transmute::<Vector, __m256>(lanes) };
    let rounded = _mm256_cvtph_ps(match rounding {
        Rounding::Down => _mm256_cvtps_ph::<1>(x),
        Rounding::Up => _mm256_cvtps_ph::<2>(x),
        Rounding::TowardZero => _mm256_cvtps_ph::<3>(x),
        _ => _mm256_cvtps_ph::<0>(x),
    });
    // SAFETY: as above.
    unsafe { transmute::<__m256, Vector>(rounded) }
}

/// The whole loop is assembly, because Rust code must never run under another rounding mode.
#[target_feature(enable = "avx2,fma")]
fn directed(
    operation: Operation,
    rounding: Rounding,
    kind: Kind,
    [a, b, c]: [&[Vector]; 3],
    out: &mut [Vector],
) {
    /// MXCSR with every exception masked, and the position of its rounding field.
    const MASKED: u32 = 0x1F80;
    const MODE_SHIFT: u32 = 13;
    assert!(!out.is_empty() && [a, b, c].iter().all(|operand| operand.len() == out.len()));
    let mode = [Rounding::Down, Rounding::Up]
        .iter()
        .position(|&known| known == rounding)
        .map_or(3, |at| at as u32 + 1);
    let mut control = [MASKED | mode << MODE_SHIFT, 0];
    macro_rules! run {
        ($name:literal, $operands:literal) => {
            if kind == Kind::W64 { run!($name, "pd ", $operands) } else { run!($name, "ps ", $operands) }
        };
        ($name:literal, $suffix:literal, $operands:literal) => {
            // SAFETY: the four slices have one length, which is not zero, and the mode is restored.
            unsafe {
                asm!(
                    "stmxcsr [{control} + 4]",
                    "ldmxcsr [{control}]",
                    "2:",
                    "vmovups {x}, [{a} + {at}]",
                    "vmovups {y}, [{b} + {at}]",
                    "vmovups {z}, [{c} + {at}]",
                    concat!($name, $suffix, $operands),
                    "vmovups [{out} + {at}], {x}",
                    "add {at}, 32",
                    "cmp {at}, {end}",
                    "jb 2b",
                    "ldmxcsr [{control} + 4]",
                    control = in(reg) control.as_mut_ptr(),
                    a = in(reg) a.as_ptr(),
                    b = in(reg) b.as_ptr(),
                    c = in(reg) c.as_ptr(),
                    out = in(reg) out.as_mut_ptr(),
                    end = in(reg) size_of_val(out),
                    at = inout(reg) 0usize => _,
                    x = out(ymm_reg) _,
                    y = out(ymm_reg) _,
                    z = out(ymm_reg) _,
                    options(nostack),
                )
            }
        };
    }
    match operation {
        Operation::Add => run!("vadd", "{x}, {x}, {y}"),
        Operation::Sub => run!("vsub", "{x}, {x}, {y}"),
        Operation::Mul => run!("vmul", "{x}, {x}, {y}"),
        Operation::Div => run!("vdiv", "{x}, {x}, {y}"),
        Operation::Sqrt => run!("vsqrt", "{x}, {x}"),
        _ => run!("vfmadd213", "{x}, {y}, {z}"),
    }
}
