//! The congruence behind products, fused sums and quotients: `x * y + z = offset` modulo a unit.
//!
//! With `x = X * 2^a` and `y = Y * 2^b` for an odd `Y`, and a unit of `2^(a + b + j)`, this is
//! `X * Y = r` modulo `2^j`, so `X = r / Y`. That serves while `X` may take about `2^j` values. When a
//! range or a subnormal result confines it to far fewer, few `r` have a solution, and a two-dimensional
//! lattice reduction lists those that do.

use halfway_lattice::modular::{Residues, Wide, inverse, low_bits};

use super::Draft;
use crate::axis::Window;
use crate::dyadic::{Dyadic, MAX_LENGTH, length};

/// Residues are tried one by one if at least one in `2^DENSE_BITS` has a solution in the window: 32
/// additions cost less than a reduction.
const DENSE_BITS: i32 = 4;

/// The cost of a reduction for each bit of the window, in nanoseconds: Euclid's algorithm takes 0.58
/// steps a bit, each with about four long divisions.
const REDUCTION_EFFORT: u64 = 60;

/// The solutions `x` in a window of `x * factor + addend = offset` modulo `2^unit`.
pub(super) struct Congruence {
    pub window: Window,
    pub factor: Dyadic,
    pub addend: Dyadic,
    pub unit: i32,
    /// A solution near this is preferred, where the congruence leaves the leading bits free.
    pub near: Dyadic,
}

impl Congruence {
    /// The exponent of the least change in the product.
    pub fn finest(&self) -> i32 {
        self.window.exponent + self.factor.reduced().exponent
    }
}

impl Draft<'_, '_> {
    /// Offers `accept` the solutions for `offset`, then for those just beyond it, until a burst is taken.
    pub(super) fn solve(
        &mut self,
        congruence: &Congruence,
        offset: Dyadic,
        mut accept: impl FnMut(&mut Self, Dyadic) -> Option<()>,
    ) -> Option<()> {
        let Congruence { window, factor, addend, unit, near } = *congruence;
        let (odd, finest) = (factor.reduced().significand, congruence.finest());
        let (bits, count) = (unit - finest, window.count());
        if count <= 0 || bits > MAX_LENGTH {
            return None;
        } else if bits <= 0 {
            return accept(self, near);
        }
        // With the signs turned so that the offset is positive, the residues to try go upward.
        let flip = offset.is_negative();
        let odd = if flip { -odd } else { odd };
        let wanted = offset.abs().floor(finest).wrapping_add(addend.negated_if(!flip).floor(finest));
        let mut left = self.burst;
        let mut offer = |draft: &mut Self, x: Wide| {
            left -= usize::from(accept(draft, Dyadic::new(x, window.exponent)).is_some());
            left == 0
        };
        let (modulus, tries) = (Wide::ONE << bits as u32, 4 * self.burst + (2 << DENSE_BITS));
        if offset.is_zero() && length(count) > bits {
            // The solutions are one residue class, and the digits above it are free.
            let low = wanted.wrapping_mul(inverse(odd, bits as u32)?).wrapping_sub(window.low);
            let (least, classes) =
                (window.low + low_bits(low, bits as u32), (count >> bits as u32).as_u128());
            let mut class = ((near.floor(window.exponent) - window.low) >> bits as u32).as_u128() % classes;
            for _ in 0..classes.min(self.burst as u128) {
                offer(self, least + (Wide::from(class) << bits as u32));
                class = self.rng.u128(..classes);
            }
        } else if length(count) + DENSE_BITS > bits {
            let step = inverse(odd, bits as u32)?;
            let centred = near.floor(window.exponent) - (modulus >> 1u32);
            let start = centred.min(window.high + 1 - modulus).max(window.low);
            let mut x = wanted.wrapping_mul(step).wrapping_sub(start);
            for _ in 0..tries.min(1 << (bits - 1).min(16)) {
                let solution = start + low_bits(x, bits as u32);
                if solution <= window.high && offer(self, solution) {
                    break;
                }
                x = x.wrapping_add(step);
            }
        } else {
            self.effort += REDUCTION_EFFORT * length(count) as u64;
            let first = low_bits(window.low.wrapping_mul(odd).wrapping_sub(wanted), bits as u32);
            Residues::new(odd, first, modulus, count).take(tries).any(|(x, _)| offer(self, window.low + x));
        }
        Some(())
    }
}
