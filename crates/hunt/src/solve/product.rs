//! Products: near any boundary by a congruence, and near a given one by Fermat's method.

use halfway_lattice::modular::Wide;

use super::Draft;
use super::congruence::Congruence;
use crate::aim::Target;
use crate::dyadic::{Dyadic, integer_root};
use crate::random::Draw;

/// The values of `s` among which Fermat's method takes the best, which gains about two bits.
const FERMAT_TRIES: u128 = 4;

impl Draft<'_, '_> {
    /// `x * y` at the target.
    pub(super) fn product(&mut self, target: &Target, pinned: bool) -> Option<()> {
        if pinned {
            return self.pinned_product(target, Dyadic::ZERO);
        }
        let (free, held) = self.place_product(target.boundary, target.aim.is_exact())?;
        self.steer_product((free, held), Dyadic::ZERO, target, |draft, x, product| {
            (target.grid.unit(product.binade()) == target.unit).then(|| draft.emit_with(free, x))?
        })
    }

    /// Makes `x * y` about `value`, and returns the operand to solve for and the one to hold.
    pub(super) fn place_product(&mut self, value: Dyadic, short: bool) -> Option<(usize, usize)> {
        let (free, held) = self.free_and_held();
        let (other, total) = (self.binades(free), value.binade());
        let preferred = match self.get(held)?.binade() {
            own if (total - own).abs() <= self.grid.precision || self.rng.bool() => own,
            own => total / 2 + own % 8,
        };
        self.rescale(held, total - other.end() - 1, total - other.start(), preferred)?;
        let factor = if short { self.shorten(held)? } else { self.get(held)? };
        // Where a range forbids the exact quotient, the sampled operand is often in the same binade.
        self.suggest(free, value.divided(factor, self.grid_of(free).precision + 2)?)?;
        Some((free, held))
    }

    /// Offers `accept` values of the free factor, and their products, for which the product plus
    /// `addend` is at the target's distance from some boundary.
    pub(super) fn steer_product(
        &mut self,
        (free, held): (usize, usize),
        addend: Dyadic,
        target: &Target,
        mut accept: impl FnMut(&mut Self, Dyadic, Dyadic) -> Option<()>,
    ) -> Option<()> {
        let (factor, near) = (self.get(held)?, self.get(free)?);
        let half = Dyadic::new(u8::from(target.aim.midpoint), target.unit - 1);
        let congruence =
            Congruence { window: self.window(free)?, factor, addend: addend - half, unit: target.unit, near };
        let offset = target.offset(congruence.finest());
        self.solve(&congruence, offset, |draft, x| accept(draft, x, x * factor))
    }

    /// `x * y + addend` as near to the target's own boundary as both factors together can bring it.
    pub(super) fn pinned_product(&mut self, target: &Target, addend: Dyadic) -> Option<()> {
        let gap = Some(target.boundary - addend).filter(|gap| !gap.is_zero())?;
        let (free, held) = self.place_product(gap, target.aim.is_exact())?;
        let precision = self.grid_of(0).precision.min(self.grid_of(1).precision);
        let offset = target.offset(gap.binade() - 2 * precision + 2);
        let (placed, factor) = (self.row, self.get(held)?);
        if !target.aim.is_exact() && !self.rng.one_in(8) {
            // Whichever way a tie goes, it is the wrong way for one side of it.
            let sides = [false, true].map(|upward| {
                let wanted = gap.abs() + offset.abs().negated_if(!upward);
                let [x, y] = self.fermat_factors(wanted, precision, upward);
                let shift = factor.binade() - y.binade();
                self.put(held, y.scaled(shift).negated_if(factor.is_negative()))?;
                self.emit_with(free, x.scaled(-shift).negated_if(factor.is_negative() != gap.is_negative()))
            });
            if sides.contains(&Some(())) {
                return Some(());
            }
            self.row = placed;
        }
        self.emit_around(free, (gap + offset).divided(factor, self.grid_of(free).precision + 2)?)
    }

    /// Two numbers of `precision` bits whose product is just above `value`, or just below.
    ///
    /// With `value` scaled to an integer `N` of `2p` bits, `s` just above its root, and `t` the root of
    /// `s^2 - N` rounded, `(s + t)(s - t)` is within `2t` of `N`. As `t` has about `p / 2` bits, the two
    /// agree to `3p / 2` bits, where a single free factor gives only `p`.
    fn fermat_factors(&mut self, value: Dyadic, precision: i32, upward: bool) -> [Dyadic; 2] {
        let unit = value.binade() - 2 * precision + 2 - self.rng.i32(0..=1);
        let number = value.floor(unit);
        let root = integer_root(number) + 1;
        let first = if self.rng.bool() { 0 } else { self.rng.any_scale(precision / 4) };
        let splits = (first..first + FERMAT_TRIES).map(|step| {
            let middle = root + Wide::from(step);
            let excess = middle.wrapping_mul(middle) - number;
            let spread = if upward { integer_root(excess) } else { integer_root(excess - 1) + 1 };
            ((excess - spread.wrapping_mul(spread)).abs(), middle, spread)
        });
        let (_, middle, spread) = splits.min().unwrap_or_default();
        [Dyadic::new(middle + spread, unit), Dyadic::new(middle - spread, 0)]
    }
}
