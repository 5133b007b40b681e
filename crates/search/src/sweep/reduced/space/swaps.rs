//! Classes that are mirror images of one another, because two arguments can be exchanged.

use halfway_analysis::{Swap, Variable};

use super::Space;
use crate::{Comparison, Domain, Reference, Side};

impl Space {
    /// Two arguments that have the same values, and whose order matters to neither side.
    pub(super) fn find_swap(&self, domain: &Domain) -> Option<Swap> {
        let values = |variable: usize| match self.variables[variable] {
            Variable::Argument(at) => Some(&domain.arguments()[at]).filter(|values| values.len() > 1),
            Variable::Product(..) => None,
        };
        let Comparison { subject, reference, nan_bits, .. } = &self.comparison;
        let keeps =
            |swap: Swap, side: &Side| side.program().is_some_and(|own| swap.keeps_program(own, *nan_bits));
        let count = if self.product.is_none() { self.variables.len() } else { 0 };
        let swaps = (0..count).flat_map(|second| (0..second).map(move |first| Swap(first, second)));
        swaps.filter(|swap| values(swap.0).is_some() && values(swap.0) == values(swap.1)).find(|&swap| {
            keeps(swap, subject)
                && match reference {
                    Reference::Exact(oracle) => !nan_bits && swap.keeps_formula(oracle.formula()),
                    Reference::Side(side) => keeps(swap, side),
                }
        })
    }

    /// Puts each class into an earlier one, if that has the mirror image of its first tile.
    pub(super) fn merge_swapped(&mut self, swap: Swap) {
        // For each old class: the new one, and whether its tiles are swapped and negated on the way there.
        let (mut moves, mut lines) = (Vec::<(u32, bool, bool)>::new(), Vec::new());
        for tile in 0..self.tiles() {
            let Some(class) = self.class_of(tile) else { continue };
            if class == moves.len() {
                let add_band = |mirror, variable: usize| {
                    mirror * self.bands[variable].len() + self.band_index(tile, swap.of(variable))
                };
                let mirror = (0..self.bands.len()).fold(0, add_band);
                // A tile that comes earlier has its new class already, and a later one its old.
                let image = self.class_of(mirror).map(|class| (class as u32, false, false));
                let image = if mirror < tile {
                    image
                } else {
                    image.and_then(|image| moves.get(image.0 as usize).copied())
                };
                moves.push(match image {
                    Some((new, swapped, negated)) => {
                        (new, swapped == self.swapped[mirror], negated != self.negated[mirror])
                    }
                    None => {
                        lines.push(self.lines[class]);
                        (lines.len() as u32 - 1, false, false)
                    }
                });
            }
            let (new, swapped, negated) = moves[class];
            let negated = negated != self.negated[tile];
            self.class_of[tile] = new;
            self.swapped.set(tile, swapped);
            self.negated.set(tile, negated);
        }
        (self.swap, self.lines) = (self.swapped.any().then_some(swap), lines);
    }
}
