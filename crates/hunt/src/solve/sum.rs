//! Sums and conversions: the last term is what the others lack of the target.

use super::Draft;
use crate::aim::{Distance, SHARE_BITS, Target};
use crate::dyadic::Dyadic;
use crate::random::Draw;

impl Draft<'_, '_> {
    /// `x + y` at the target.
    pub(super) fn sum(&mut self, target: &Target, cancel: bool) -> Option<()> {
        let (free, held) = self.free_and_held();
        // A small term has its last bit far below the sum's, and so comes nearest to a boundary.
        let binade = match self.rng.u32(..4) {
            _ if cancel => target.binade + self.rng.i32(0..=self.grid_of(free).precision + 1),
            0 | 1 => target.unit - 2,
            _ => self.rng.i32(target.unit - 1..=target.binade.max(target.unit)),
        };
        let own = self.binades(free);
        let binade = if *own.start() > target.unit { binade.max(*own.start()) } else { binade };
        let term = self.get(free)?.in_binade(binade.min(*own.end()));
        match self.set(held, target.boundary - term) {
            Some(partial) => self.complete_sum(partial, free, target),
            None => self.complete_sum(self.get(held)?, free, target),
        }
    }

    /// Adds the input in which an operand brings the sum from `partial` to the target.
    pub(super) fn complete_sum(&mut self, partial: Dyadic, operand: usize, target: &Target) -> Option<()> {
        let (gap, grid) = (target.boundary - partial, self.grid_of(operand));
        let finest = if !gap.is_zero() {
            // Just below a power of two, the spacing is half as wide.
            let shrinks = gap.reduced().length() == 1 && gap.is_negative() != target.aim.below;
            grid.unit(gap.binade() - i32::from(shrinks))
        } else if let Distance::Within(finer, _) = target.aim.distance {
            (finer.unit(target.binade) - 1 - SHARE_BITS).max(grid.min_unit)
        } else {
            // Beyond three significands, no adder has any more places in which to lose the term. One that
            // works in a wider format has, so the term is sometimes anywhere at all.
            let deepest = *self.rng.pick(&[3 * grid.precision + 8, 128, target.unit - grid.min_unit]);
            (target.unit - self.rng.i32(2..=deepest.max(2))).max(grid.min_unit)
        };
        self.emit_with(operand, gap + target.offset(finest))?;
        if self.burst > 1 && !target.aim.is_exact() {
            let mut variant = *target;
            for _ in 0..self.burst.min(grid.precision as usize) / 4 {
                variant.aim.below = self.rng.bool();
                variant.aim.distance = match variant.aim.distance {
                    Distance::LoneBit(depth) => Distance::LoneBit(depth.wrapping_add(1)),
                    Distance::Steps(steps) => Distance::Steps(steps + 1),
                    _ => break,
                };
                self.emit_with(operand, gap + variant.offset(finest));
            }
        }
        Some(())
    }
}
