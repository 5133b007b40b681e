//! `x * y + z`. Either term can supply the digits that decide the rounding, so there are four ways.

use super::Draft;
use crate::aim::{Aim, Distance, Target};
use crate::dyadic::Dyadic;
use crate::random::Draw;

/// The position of `z` among the operands.
const ADDEND: usize = 2;

impl Draft<'_, '_> {
    /// `x * y + z` at the target.
    pub(super) fn fma(&mut self, target: &Target, pinned: bool, cancel: bool) -> Option<()> {
        // Among the subnormal numbers, the addend has no digits below the result's.
        let coarse_addend = self.grid_of(ADDEND).min_unit >= target.unit;
        match self.rng.u32(..8) {
            way if cancel || way == 0 => self.cancelling_terms(target),
            1..=5 if coarse_addend => self.small_product(target),
            1..=3 => self.small_addend(target, pinned),
            4 => self.small_product(target),
            5 | 6 if pinned => self.small_product(target),
            _ => self.overlapping_terms(target, pinned),
        }
    }

    /// The product is about the result, and the addend replaces its low half. If the product is itself
    /// on a boundary, the addend may be any distance below it.
    fn small_addend(&mut self, target: &Target, pinned: bool) -> Option<()> {
        let on_boundary = self.rng.bool();
        let (free, held) = self.place_product(target.boundary, on_boundary)?;
        let complete = |draft: &mut Self, x: Dyadic, product: Dyadic| {
            draft.put(free, x)?;
            let nearest = if pinned { *target } else { target.aim.near(product, target.grid) };
            draft.complete_sum(product, ADDEND, &nearest)
        };
        if on_boundary && !pinned {
            let exact = Target { aim: Aim { distance: Distance::Zero, ..target.aim }, ..*target };
            self.steer_product((free, held), Dyadic::ZERO, &exact, complete)
        } else {
            let x = self.get(free)?;
            complete(self, x, x * self.get(held)?)
        }
    }

    /// The addend is about the result, and the product is a few half units, or almost. Nearly all of
    /// the product's digits then lie below the result's.
    fn small_product(&mut self, target: &Target) -> Option<()> {
        let halves = if self.rng.bool() { 1 } else { self.rng.any_scale(self.grid.precision / 4) };
        let halves = if target.aim.midpoint { halves | 1 } else { 2 * halves };
        let product = Dyadic::new(halves, target.unit - 1).negated_if(self.rng.bool());
        let addend = self.set(ADDEND, target.boundary - product)?;
        self.pinned_product(target, addend)
    }

    /// The terms are up to a significand's length apart, either way, and a factor is solved for.
    fn overlapping_terms(&mut self, target: &Target, pinned: bool) -> Option<()> {
        let binade = target.binade - self.rng.i32(0..=target.binade.max(target.unit) - target.unit + 2);
        let lesser = self.get(ADDEND)?.in_binade(binade);
        let addend = if self.rng.bool() { lesser } else { target.boundary - lesser };
        let addend = self.suggest(ADDEND, addend)?;
        if pinned {
            return self.pinned_product(target, addend);
        }
        let (free, held) = self.place_product(target.boundary - addend, target.aim.is_exact())?;
        self.steer_product((free, held), addend, target, |draft, x, product| {
            (target.grid.unit((product + addend).binade()) == target.unit)
                .then(|| draft.emit_with(free, x))?
        })
    }

    /// The addend cancels the product's leading digits, and those that are left decide the rounding.
    fn cancelling_terms(&mut self, target: &Target) -> Option<()> {
        let precision = self.grid_of(ADDEND).precision;
        let most = *self.rng.pick(&[2, precision, precision, 2 * precision]);
        let product = (self.get(0)? * self.get(1)?).in_binade(target.binade + self.rng.i32(1..=most));
        let short = target.aim.is_exact() && self.rng.bool();
        let (free, held) = self.place_product(product, short).or_else(|| Some(self.free_and_held()))?;
        // When more than the addend's digits cancel, the product must be next to a value of the addend.
        let addend_unit = self.grid_of(ADDEND).unit((self.get(0)? * self.get(1)?).binade());
        let deep = Target { unit: addend_unit, aim: Aim { midpoint: false, ..target.aim }, ..*target };
        let steered = if addend_unit > target.binade { &deep } else { target };
        self.steer_product((free, held), Dyadic::ZERO, steered, |draft, x, product| {
            draft.put(free, x)?;
            let unit = draft.grid_of(ADDEND).unit(product.binade()).max(target.unit);
            draft.emit_with(ADDEND, Dyadic::new((target.boundary - product).round(unit), unit))
        })
    }
}
