//! Lefèvre's test, in a regular form for vector units: where does a slowly bending curve meet the integers?
//!
//! On an interval `-H <= u < H` the curve `b + a u + c u^2` stays within `w = |c| H^2 / 2` of a line. The
//! pairs `(u, a u mod 1)` form a lattice, and the continued fraction of `a` gives it a short basis
//! `(q_0, d_0)`, `(q_1, d_1)`, where `d_i = q_i a mod 1` and `q_1 d_0 - q_0 d_1 = 1`. If the line's value at `u`
//! is `r` modulo 1, with `|r| <= w`, then
//!
//! ```text
//! g_i = q_i r - d_i u    equals q_i b modulo 1,    |g_i| <= |q_i| w + |d_i| H,    u = q_0 g_1 - q_1 g_0.
//! ```
//!
//! So two products modulo 1 either clear the interval or name the one point that can be near an integer,
//! and the curve itself is evaluated there. As in the regular variant of Lefèvre's algorithm, whole
//! quotients are taken and no branch depends on `b`.
//!
//! From one interval to the next the slope moves by `4 c H`, which shears the lattice by at most 8 in the
//! norm that the test uses. So a lane keeps its basis along a [`Strip`] of intervals, and a fixed number of
//! Euclid's steps repairs it. The test is valid for any basis: a poor one only costs time.
//!
//! **Exactness.** The slope is rounded to a multiple of `2^-51`. Every `d_i` is then such a multiple below
//! 2 in magnitude and every `q_i` an integer below `2^49`, so fused multiply-adds update them without error.

mod lanes;

pub use crate::simd::Simd;

/// How many strips one pass takes.
pub const LANES: usize = 64;

/// The greatest reach. Beyond it, binary64 knows the curve too poorly: see [`Sieve::new`].
pub const MAX_REACH: u32 = 1 << 20;

/// A curve modulo 1, cut into intervals. At offset `u` of interval `j` it is
/// `value(j) + slope(j) u + curve u^2`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Strip {
    /// A polynomial in `j`, from the constant up.
    pub value: [f64; 5],
    /// Likewise.
    pub slope: [f64; 4],
    /// Half the second derivative.
    pub curve: f64,
}

/// A point near an integer, or an interval with too many of them to list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The position of the strip.
    pub strip: u32,
    /// The interval `j`.
    pub interval: i32,
    /// The offset `u` and the curve's distance from an integer there; `None` if the interval is crowded.
    pub point: Option<(i32, f64)>,
}

/// The constants of one search. The fields are public for ports of the loop to other processors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
#[non_exhaustive]
pub struct Sieve {
    /// The first `j`.
    pub first: f64,
    /// The number of intervals in a strip.
    pub intervals: f64,
    /// `H`; 0 if each interval is the one point `u = 0`, which makes the search exhaustive.
    pub reach: f64,
    /// The greatest computed distance that is a hit.
    pub tolerance: f64,
    /// A bound on the error of a computed distance.
    pub error: f64,
    /// `w`, with the tolerance.
    pub width: f64,
    /// The power of two near `w / H` by which each `q` is stored, so that short means short for the test.
    pub weight: f64,
    /// Adding and subtracting this rounds a slope to a multiple of `2^-51`, or of a greater power of two.
    pub quantizer: f64,
}

impl Sieve {
    /// A search for the points of `strips` within `distance` of an integer, for `intervals` values of `j`
    /// from `-(intervals / 2)` up. Each coefficient may be three roundings away from the true one.
    ///
    /// `None` if the reach is too long or the coefficients too large for binary64 to tell anything.
    pub fn new(strips: &[Strip], intervals: u32, reach: u32, distance: f64) -> Option<Self> {
        let (half, h) = (f64::from(intervals / 2), f64::from(reach));
        let size = |polynomial: &[f64]| polynomial.iter().rev().fold(0.0, |sum, c| sum * half + c.abs());
        let greatest = |of: &dyn Fn(&Strip) -> f64| strips.iter().map(of).fold(0.0, f64::max);
        let (value, slope) = (greatest(&|strip| size(&strip.value)), greatest(&|strip| size(&strip.slope)));
        let bend = greatest(&|strip| strip.curve.abs()) * h * h;
        let slope = f64::exp2((slope * 1.001).max(1.0).log2().ceil());
        // In units of 2^-53. The value: 4 roundings in Horner's rule, 1 in the last sum, and 3 allowed in each
        // coefficient as given. The slope: 3 and 3 likewise, 2 from the quantizer and 2 in the last two sums.
        // The bend: 3 as given and 2 in those sums. One more of each covers the terms of second order.
        let error = (9.0 * value + 11.0 * slope * h + 6.0 * bend + 4.0) * (f64::EPSILON / 2.0);
        let tolerance = distance + error;
        // With at most 32 candidates `|q_0 g_1| < 2^5 / w`, so this floor keeps its rounding far below 1/2.
        let width = (bend / 2.0 + tolerance).max(f64::exp2(-40.0));
        let weight = f64::exp2((width / h).log2().round().clamp(-48.0, -1.0));
        let usable = reach <= MAX_REACH && error < 1.0 / 64.0 && bend <= 1.0;
        usable.then_some(Self {
            first: -half,
            intervals: intervals.into(),
            reach: h,
            tolerance,
            error,
            width,
            weight,
            quantizer: 3.0 * slope,
        })
    }

    /// Appends, in no order, every point of `strips` that is within the distance of an integer, and some that
    /// are within twice [`Sieve::error`] more. `strips` are among those that the sieve was made for.
    pub fn run(&self, strips: &[Strip], simd: Simd, hits: &mut Vec<Hit>) {
        for (batch, strips) in strips.chunks(LANES).enumerate() {
            simd.run(lanes::Batch { sieve: self, strips, first_strip: (batch * LANES) as u32, hits });
        }
    }
}

#[cfg(test)]
mod tests;
