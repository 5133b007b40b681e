//! Directed rounding in plain Rust, which has only rounding to nearest.
//!
//! Each operation finds its result to nearest and the sign of what that lost, and then steps to a
//! neighbour if the mode asks for it. Binary32 borrows binary64's spare bits for the sign.

use halfway_float::{Env, Float, Format, Operation, Rounding};

use super::column::Word;

/// A carrier.
pub(super) trait Real: Copy + PartialOrd {
    type Bits: Word;
    fn of(bits: Self::Bits) -> Self;
    fn bits(self) -> Self::Bits;
    fn nearest(operation: Operation, a: Self, b: Self, c: Self) -> Self;
    fn directed(operation: Operation, a: Self, b: Self, c: Self, rounding: Rounding) -> Self;
    fn integral(self, rounding: Rounding) -> Self;
    fn of_signed(bits: Self::Bits) -> Self;
    fn to_signed(self) -> Self::Bits;
}

trait Correct: Sized {
    /// `self`, a result rounded to nearest, in another mode. The true result is greater if `lost` is
    /// positive and less if it is negative; a zero or a NaN says that nothing was lost.
    fn corrected(self, lost: Self, rounding: Rounding) -> Self;
    fn sum(self, other: Self, rounding: Rounding) -> Self;
}

macro_rules! carrier {
    ($real:ty, $bits:ty, $signed:ty, $directed:ident) => {
        impl Real for $real {
            type Bits = $bits;

            #[inline(always)]
            fn of(bits: $bits) -> Self {
                Self::from_bits(bits)
            }

            #[inline(always)]
            fn bits(self) -> $bits {
                self.to_bits()
            }

            #[inline(always)]
            fn nearest(operation: Operation, a: Self, b: Self, c: Self) -> Self {
                match operation {
                    Operation::Add => a + b,
                    Operation::Sub => a - b,
                    Operation::Mul => a * b,
                    Operation::Div => a / b,
                    Operation::Sqrt => a.sqrt(),
                    _ => a.mul_add(b, c),
                }
            }

            #[inline(always)]
            fn directed(operation: Operation, a: Self, b: Self, c: Self, rounding: Rounding) -> Self {
                match operation {
                    Operation::Add => a.sum(b, rounding),
                    Operation::Sub => a.sum(-b, rounding),
                    _ => $directed(operation, a, b, c, rounding),
                }
            }

            #[inline(always)]
            fn integral(self, rounding: Rounding) -> Self {
                match rounding {
                    Rounding::Up => self.ceil(),
                    Rounding::Down => self.floor(),
                    Rounding::TowardZero => self.trunc(),
                    _ => self.round_ties_even(),
                }
            }

            #[inline(always)]
            fn of_signed(bits: $bits) -> Self {
                bits as $signed as Self
            }

            #[inline(always)]
            fn to_signed(self) -> $bits {
                self as $signed as $bits
            }
        }

        impl Correct for $real {
            #[inline(always)]
            fn corrected(self, lost: Self, rounding: Rounding) -> Self {
                let (negative, inexact) = (self.is_sign_negative(), lost.abs() > 0.0);
                let cut = self
                    .to_bits()
                    .wrapping_sub(<$bits>::from(inexact & (lost.is_sign_negative() != negative)));
                Self::from_bits(match rounding {
                    Rounding::Odd => cut | <$bits>::from(inexact),
                    Rounding::Up => cut.wrapping_add(<$bits>::from(inexact & !negative)),
                    Rounding::Down => cut.wrapping_add(<$bits>::from(inexact & negative)),
                    _ => cut,
                })
            }

            /// Dekker's exact error of a sum. If the sum overflows, it is an infinity of the right sign.
            #[inline(always)]
            fn sum(self, other: Self, rounding: Rounding) -> Self {
                let (large, small) = if self.abs() >= other.abs() { (self, other) } else { (other, self) };
                // Subtracting from the negation gives an exact zero the sign that rounding down asks for.
                let sum = if rounding == Rounding::Down { -(-large - small) } else { large + small };
                sum.corrected(small - (sum - large), rounding)
            }
        }
    };
}

carrier!(f32, u32, i32, directed_single);
carrier!(f64, u64, i64, directed_double);

/// A binary64 rounded to binary32.
#[inline(always)]
pub(super) fn narrow(x: f64, rounding: Rounding) -> f32 {
    let nearest = x as f32;
    let lost = f32::from(x > f64::from(nearest)) - f32::from(x < f64::from(nearest));
    if rounding == Rounding::NearestEven { nearest } else { nearest.corrected(lost, rounding) }
}

/// A product is exact in binary64. An inexact quotient or root is at least 2^-49 of itself from any
/// binary32, so binary64's rounding does not reach one.
#[inline(always)]
fn directed_single(operation: Operation, a: f32, b: f32, c: f32, rounding: Rounding) -> f32 {
    let (a, b, c) = (f64::from(a), f64::from(b), f64::from(c));
    let wide = match operation {
        Operation::Fma => (a * b).sum(c, rounding),
        _ => f64::nearest(operation, a, b, c),
    };
    narrow(wide, rounding)
}

/// An fma gives the residual exactly unless it underflows, which takes operands or a result below
/// 2^-1022 times 2^106. Those, and fma itself, go to the scalar arithmetic.
#[inline(always)]
fn directed_double(operation: Operation, a: f64, b: f64, c: f64, rounding: Rounding) -> f64 {
    const SAFE: f64 = f64::from_bits((1023 - 900) << 52);
    let nearest = f64::nearest(operation, a, b, c);
    let lost = match operation {
        Operation::Mul => a.mul_add(b, -nearest),
        Operation::Div => (-nearest).mul_add(b, a) * b.signum(),
        _ => (-nearest).mul_add(nearest, a),
    };
    let is_special = |x: f64| x == 0.0 || !x.is_finite();
    if operation != Operation::Fma && (is_special(a) || is_special(b)) {
        return nearest;
    }
    if operation != Operation::Fma && nearest.is_finite() && nearest.abs() >= SAFE && a.abs() >= SAFE {
        return nearest.corrected(lost, rounding);
    }
    in_software(operation, [a, b, c].map(Float::from), rounding)
}

#[inline(never)]
fn in_software(operation: Operation, operands: [Float; 3], rounding: Rounding) -> f64 {
    let result = operation.apply(&operands[..operation.arity()], Format::F64, Env::from(rounding));
    f64::from_bits(result.value.bits() as u64)
}
