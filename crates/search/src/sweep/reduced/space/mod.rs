//! The reduced space: its variables, their tiles, and the classes into which those fall.

mod swaps;

use std::collections::HashMap;

use bitvec::vec::BitVec;
use halfway_analysis::{Classifier, Likeness, Monotone, Substitution, Swap, Variable, Wanted};
use halfway_oracle::Oracle;

use super::bands::{Band, bands};
use super::lines::Lines;
use super::product::Product;
use crate::run::Fingerprint;
use crate::sweep::grid::Grid;
use crate::{Comparison, Domain, Reference, Side};

const MOST_TILES: usize = 1 << 20;
/// The symbolic operations that planning may take: about two seconds.
const MOST_OPERATIONS: usize = 1 << 25;
/// In place of a class: the sides agree on the whole tile.
const AGREES: u32 = u32::MAX;

/// Classes whose rows are alike, because their tiles have the same shapes in all but the last variable.
#[derive(Debug)]
pub(super) struct Group {
    /// First those that are evaluated whole, and then those that go by lines, the cheapest first.
    pub classes: Vec<usize>,
    pub rows: u128,
}

/// The variables are the product, if there is one, and then the other arguments. The last variable spans
/// the lanes of a tile, and the others its rows.
#[derive(Debug)]
pub(super) struct Space {
    /// The comparison over the variables.
    pub comparison: Comparison,
    pub variables: Vec<Variable>,
    pub product: Option<Product>,
    /// By variable. Tiles are numbered with the first variable's band changing slowest.
    pub bands: Vec<Vec<Band>>,
    class_of: Vec<u32>,
    /// For each tile, whether its results are those of its class's first tile negated.
    pub negated: BitVec,
    /// Two variables that can be exchanged, if that spares some class.
    pub swap: Option<Swap>,
    /// For each tile, whether it is like its class's first tile only with those two exchanged.
    pub swapped: BitVec,
    /// The tiles in order of class, and where each class's begin.
    members: Vec<u32>,
    starts: Vec<u32>,
    pub groups: Vec<Group>,
    /// For each class, its group and its position there.
    pub place_of: Vec<(u32, u32)>,
    /// For each class, how its lines are taken, unless it is evaluated whole.
    pub lines: Vec<Option<Lines>>,
}

impl Space {
    /// `None` if a side is real or sees a factor alone, or if there are too many tiles.
    pub fn new(
        original: &Comparison,
        domain: &Domain,
        variables: Vec<Variable>,
        with_errors: bool,
    ) -> Option<Self> {
        let comparison = substitute(original, &Substitution::new(original.signature(), variables.clone()))?;
        let (mut product, mut all_bands) = (None, Vec::new());
        for &variable in &variables {
            all_bands.push(match variable {
                Variable::Argument(at) => bands(&domain.arguments()[at])?,
                Variable::Product(first, second, format) => product
                    .insert(Product::new(&domain.arguments()[first], &domain.arguments()[second], format)?)
                    .bands
                    .clone(),
            });
        }
        // Classifying a tile takes far longer than evaluating 64 inputs, but a few thousand take no time.
        let worthwhile = (domain.size()? / 64).max(1 << 14);
        let tiles = all_bands
            .iter()
            .try_fold(1usize, |tiles, bands| tiles.checked_mul(bands.len()))
            .filter(|&tiles| tiles <= MOST_TILES && tiles as u128 <= worthwhile)?;
        let (class_of, negated, members, starts, groups, place_of) = Default::default();
        let mut space = Self {
            comparison,
            variables,
            product,
            bands: all_bands,
            class_of,
            negated,
            swap: None,
            swapped: BitVec::repeat(false, tiles),
            members,
            starts,
            groups,
            place_of,
            lines: Vec::new(),
        };
        space.classify(tiles, with_errors)?;
        if let Some(swap) = space.find_swap(domain) {
            space.merge_swapped(swap);
        }
        space.sort_members();
        space.group();
        Some(space)
    }

    fn classify(&mut self, tiles: usize, with_errors: bool) -> Option<()> {
        let Side::Model(subject) = &self.comparison.subject else { return None };
        let wanted = match &self.comparison.reference {
            Reference::Exact(oracle) => Wanted::Formula(oracle.formula(), oracle.env()),
            Reference::Side(Side::Model(program)) => Wanted::Program(program),
            Reference::Side(Side::Real(_)) => return None,
        };
        let Comparison { nan_bits, tolerance, .. } = self.comparison;
        // Tiles that share their errors in ulps share their relative errors too.
        let mut classifier = Classifier::new(subject, wanted, nan_bits, with_errors || !tolerance.is_none());
        if tolerance.max_abs.is_some() {
            classifier = classifier.with_absolute_errors();
        }
        if !self.comparison.admits_right_results() {
            classifier = classifier.with_rounding_errors();
        }
        // Beyond the budget each tile is its own class, which leaves the product's saving.
        let affordable = tiles * classifier.cost() <= MOST_OPERATIONS;
        let (mut signs, mut strata) = (Vec::new(), Vec::new());
        for tile in 0..tiles {
            strata.clear();
            strata.extend(self.bands_of(tile).map(|band| (band.stratum, band.shape)));
            let likeness = if affordable {
                classifier.classify(&strata)
            } else {
                Likeness::Class { class: tile, negative: false }
            };
            let (class, negated) = match likeness {
                Likeness::Agrees => (AGREES, false),
                Likeness::Class { class, negative } => {
                    if class == signs.len() {
                        signs.push(negative);
                        let monotone =
                            if affordable { classifier.monotone_arguments(&strata) } else { Vec::new() };
                        self.lines.push(self.lines_of(tile, monotone));
                    }
                    (class as u32, negative != signs[class])
                }
            };
            self.class_of.push(class);
            self.negated.push(negated);
        }
        Some(())
    }

    fn sort_members(&mut self) {
        self.members =
            (0..self.tiles() as u32).filter(|&tile| self.class_of[tile as usize] != AGREES).collect();
        self.members.sort_by_key(|&tile| self.class_of[tile as usize]);
        let start = |class: usize| {
            self.members.partition_point(|&tile| (self.class_of[tile as usize] as usize) < class) as u32
        };
        self.starts = (0..=self.lines.len()).map(start).collect();
    }

    fn lines_of(&self, tile: usize, monotone: Vec<Monotone>) -> Option<Lines> {
        let lengths: Vec<_> = self.bands_of(tile).map(|band| band.axis.len()).collect();
        let is_argument = |one: &Monotone| matches!(self.variables[one.argument], Variable::Argument(_));
        Lines::plan(monotone.into_iter().filter(is_argument), &lengths)
    }

    fn group(&mut self) {
        let (mut known, mut classes) = (HashMap::new(), Vec::from_iter(0..self.lines.len()));
        classes.sort_by_key(|&class| self.lines[class].map(|lines| lines.cost));
        self.place_of = vec![(0, 0); classes.len()];
        for class in classes {
            let tile = self.first_tile(class);
            let (mut shapes, (rows, _)): (Vec<_>, _) =
                (self.bands_of(tile).map(|band| band.shape).collect(), self.extent(tile));
            shapes.pop();
            let at = *known.entry(shapes).or_insert(self.groups.len());
            if at == self.groups.len() {
                self.groups.push(Group { classes: Vec::new(), rows });
            }
            let group = &mut self.groups[at];
            self.place_of[class] = (at as u32, group.classes.len() as u32);
            group.classes.push(class);
        }
    }

    /// Adds the variables, their bands and the class of each tile to a plan. The groups follow from those.
    pub fn add_to(&self, plan: &mut Fingerprint) {
        plan.comparison(&self.comparison).list(&self.variables, |plan, variable| {
            match *variable {
                Variable::Argument(at) => plan.text("argument").index(at),
                Variable::Product(first, second, format) => plan.text(format).index(first).index(second),
            };
        });
        plan.list(&self.bands, |plan, bands| {
            plan.list(bands, |plan, band| band.axis.add_to(plan.number(band.shape)));
        });
        plan.list(self.class_of.iter().zip(&self.negated), |plan, (&class, negated)| {
            plan.number(u64::from(class) << 1 | u64::from(*negated));
        });
        if let Some(Swap(first, second)) = self.swap {
            plan.index(first).index(second).list(self.swapped.iter_ones(), |plan, tile| {
                plan.index(tile);
            });
        }
        for (class, lines) in self.lines.iter().enumerate() {
            if let Some(Lines { variable, segments, cost }) = *lines {
                plan.index(class).index(variable).number(segments).number(cost);
            }
        }
    }

    pub fn tiles(&self) -> usize {
        self.class_of.len()
    }

    /// The band of a tile in one variable, by position.
    pub fn band_index(&self, tile: usize, variable: usize) -> usize {
        tile / self.bands[variable + 1..].iter().map(Vec::len).product::<usize>() % self.bands[variable].len()
    }

    pub fn bands_of(&self, tile: usize) -> impl Iterator<Item = &Band> {
        self.bands.iter().enumerate().map(move |(variable, bands)| &bands[self.band_index(tile, variable)])
    }

    /// The rows of a tile, and the lanes in each.
    pub fn extent(&self, tile: usize) -> (u128, u128) {
        self.bands_of(tile).fold((1, 1), |(rows, width), band| (rows * width, band.axis.len()))
    }

    /// The inputs that a class evaluates, or their like in time if it goes by lines.
    pub fn cost(&self, class: usize) -> u128 {
        let (rows, width) = self.extent(self.first_tile(class));
        self.lines[class].map_or(rows * width, |lines| lines.cost)
    }

    pub fn grid(&self, tile: usize) -> Grid {
        Grid {
            axes: self.bands_of(tile).map(|band| band.axis.clone()).collect(),
            first_column: self.bands.len() - 1,
            chosen_rows: None,
        }
    }

    /// `None` if the sides agree on the whole tile.
    pub fn class_of(&self, tile: usize) -> Option<usize> {
        Some(self.class_of[tile]).filter(|&class| class != AGREES).map(|class| class as usize)
    }

    /// The tiles of a class, in order.
    pub fn members(&self, class: usize) -> impl Iterator<Item = usize> + Clone {
        self.members[self.starts[class] as usize..self.starts[class + 1] as usize]
            .iter()
            .map(|&tile| tile as usize)
    }

    /// The tile that is evaluated for a class.
    pub fn first_tile(&self, class: usize) -> usize {
        self.members[self.starts[class] as usize] as usize
    }

    /// The variable of a class's first tile that stands for this one of a tile that is, or is not, swapped.
    #[inline]
    pub fn counterpart(&self, variable: usize, is_swapped: bool) -> usize {
        self.swap.filter(|_| is_swapped).map_or(variable, |swap| swap.of(variable))
    }

    /// The input of a tile for which these positions in its class's first tile stand, with these factors of the product.
    pub fn input(&self, tile: usize, positions: &[u128], factors: [u128; 2]) -> Vec<u128> {
        let mut input = vec![0; self.variables.len() + usize::from(self.product.is_some())];
        for (own, (variable, band)) in self.variables.iter().zip(self.bands_of(tile)).enumerate() {
            let position = positions[self.counterpart(own, self.swapped[tile])];
            match *variable {
                Variable::Argument(at) => input[at] = band.axis.nth(position),
                Variable::Product(first, second, _) => [input[first], input[second]] = factors,
            }
        }
        input
    }
}

pub(super) fn substitute(original: &Comparison, substitution: &Substitution) -> Option<Comparison> {
    let side = |side: &Side| match side {
        Side::Model(program) => substitution.program(program, original.nan_bits).map(Side::Model),
        Side::Real(_) => None,
    };
    let reference = match &original.reference {
        Reference::Exact(oracle) => {
            let formula = substitution.formula(oracle.formula())?;
            Reference::Exact(Oracle::new(formula, substitution.signature().clone(), oracle.rounding()))
        }
        Reference::Side(reference) => Reference::Side(side(reference)?),
    };
    Some(Comparison { subject: side(&original.subject)?, reference, ..original.clone() })
}
