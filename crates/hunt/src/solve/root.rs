//! Square roots and squares, by lifting `Z^2 = r` modulo `2^j`. It has solutions when `r` is 1 modulo 8.

use halfway_lattice::modular::{Wide, low_bits, square_root};

use super::Draft;
use crate::aim::{Distance, Target};
use crate::dyadic::{Dyadic, length};

/// The cost of one lifting in nanoseconds: about twenty long multiplications.
const LIFTING_EFFORT: u64 = 120;

/// At most about `2^MOST_RARITY` residues are lifted for one root in a narrow range: about a millisecond.
const MOST_RARITY: i32 = 10;

impl Draft<'_, '_> {
    /// `sqrt(x)` at the target: the square of a boundary `Z` is `r` away from a value of `x`.
    pub(super) fn root(&mut self, target: &Target, pinned: bool) -> Option<()> {
        let (root, grid) = (target.boundary.abs(), self.grid_of(0));
        if target.aim.is_exact() {
            let short = root.shortened(self.rng.i32(1..=grid.precision.max(2) / 2 + 1));
            return self.emit_with(0, short * short);
        }
        let (unit, square_unit) =
            (target.unit - i32::from(target.aim.midpoint), grid.unit((root * root).binade()));
        let bits = square_unit - 2 * unit;
        let offset = target.offset(2 * unit - root.binade() - 1);
        if pinned || bits < 3 {
            let offset = target.offset(square_unit - root.binade() - 1);
            return self.emit_around(0, root * root + (root * offset).scaled(1));
        }
        let residue = match target.aim.distance {
            Distance::Within(..) => -(root * offset).scaled(1),
            _ => -offset.scaled(root.binade() + 1),
        };
        self.lift(residue.floor(2 * unit), bits, root.floor(unit), |draft, root| {
            let root = Dyadic::new(root, unit);
            let fits = root.binade() == target.binade && grid.unit((root * root).binade()) <= square_unit;
            fits.then(|| draft.emit_with(0, root * root))?
        })
    }

    /// `x * x` at the target.
    pub(super) fn square(&mut self, target: &Target, pinned: bool) -> Option<()> {
        let precision = self.grid_of(0).precision;
        let root = target.boundary.root(precision + 2).negated_if(self.get(0)?.is_negative());
        if target.aim.is_exact() {
            let length = self.grid.precision / 2 + self.rng.i32(0..=1);
            return self.emit_with(0, root.shortened(length));
        }
        let unit = self.grid_of(0).unit(root.binade());
        let bits = target.unit - 2 * unit;
        if pinned || !(3..=precision + 4).contains(&bits) {
            return self.emit_around(0, root);
        }
        let half = Wide::from(target.aim.midpoint) << (bits - 1) as u32;
        let residue = half + target.offset(2 * unit).floor(2 * unit);
        self.lift(residue, bits, root.floor(unit), |draft, x| {
            let x = Dyadic::new(x, unit);
            (x.binade() == root.binade() && (x * x).binade() == target.binade)
                .then(|| draft.emit_with(0, x))?
        })
    }

    /// Offers `accept` the square roots modulo `2^bits` around `near`, of `residue` and of the residues
    /// that follow it away from zero, until a burst is taken.
    fn lift(
        &mut self,
        residue: Wide,
        bits: i32,
        near: Wide,
        mut accept: impl FnMut(&mut Self, Wide) -> Option<()>,
    ) -> Option<()> {
        let bits = u32::try_from(bits).ok().filter(|&bits| bits <= 240)?;
        // A range that is a small part of its binade holds a root for only that part of the residues.
        let rarity = (self.grid_of(0).precision - length(self.window(0)?.count())).clamp(0, MOST_RARITY);
        let residue =
            if length(residue) + rarity < bits as i32 / 2 { residue << rarity as u32 } else { residue };
        let (step, period) = (if residue.is_negative() { -8 } else { 8 }, Wide::ONE << (bits - 1));
        let (mut residue, mut taken) = ((residue & !Wide::new(7)) + 1, 0);
        for _ in 0..self.burst + (4 << rarity) {
            self.effort += LIFTING_EFFORT;
            let least = square_root(residue, bits)?;
            for root in [least, -least] {
                let above = near + low_bits(root - near, bits - 1);
                taken += [above, above - period].into_iter().filter_map(|root| accept(self, root)).count();
            }
            if taken >= self.burst {
                break;
            }
            residue += step;
        }
        Some(())
    }
}
