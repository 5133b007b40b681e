//! Closed-form constructions: operands whose exact result lies at a chosen place beside a boundary.
//!
//! Each starts from a sampled input, moves its exponents to put the result in the wanted region, then
//! holds all operands but one and solves for that one's digits within its range.

mod congruence;
mod factoring;
mod fma;
mod product;
mod quotient;
mod root;
mod sum;

use std::ops::RangeInclusive;

use fastrand::Rng;
use halfway_lattice::modular::Wide;

use crate::aim::{Aim, Region};
use crate::axis::Window;
use crate::dyadic::Dyadic;
use crate::grid::Grid;
use crate::random::Draw;
use crate::site::{Operand, Shape, Site};
use crate::space::{Candidates, Row, Space};

pub(crate) use factoring::Factorings;

/// The bits to which a result is estimated, beyond the precision of its grid.
const GUARD_BITS: i32 = 4;

/// An input under construction for one site.
pub(crate) struct Draft<'a, 'b> {
    space: &'a Space,
    site: &'a Site,
    /// The grid whose boundaries are aimed at.
    pub grid: Grid,
    row: Row,
    pub rng: &'a mut Rng,
    out: &'a mut Candidates<'b>,
    /// How many candidates to make from one set-up, where further ones are cheap.
    burst: usize,
    /// What the lattice reductions and factorings have cost, in nanoseconds on a typical core.
    pub effort: u64,
}

impl<'a, 'b> Draft<'a, 'b> {
    pub fn new(
        space: &'a Space,
        site: &'a Site,
        burst: usize,
        rng: &'a mut Rng,
        out: &'a mut Candidates<'b>,
    ) -> Self {
        let (row, grid) = (space.sample(rng), *rng.pick(&site.grids));
        Self { space, site, grid, row, rng, out, burst, effort: 0 }
    }

    /// Makes candidates whose results lie in `region`. `None` if the ranges or the formats allow none
    /// from this starting point.
    pub fn construct(&mut self, region: Region, aim: Aim) -> Option<()> {
        let natural = self.result()?;
        let place = region.place(self.rng, self.grid, natural);
        let target = aim.near(place.value, self.grid);
        let cancel = region == Region::Cancellation;
        match self.site.shape {
            Shape::Conversion => self.complete_sum(Dyadic::ZERO, 0, &target),
            Shape::Sum => self.sum(&target, cancel),
            Shape::Product => self.product(&target, place.pinned),
            Shape::Square => self.square(&target, place.pinned),
            Shape::Fma => self.fma(&target, place.pinned, cancel),
            Shape::Quotient => self.quotient(&target, place.pinned),
            Shape::Root => self.root(&target, place.pinned),
        }
    }

    /// The site's result on the current operands, roughly; `None` unless it is finite and nonzero.
    fn result(&self) -> Option<Dyadic> {
        let (x, bits) = (self.get(0)?, self.estimate_bits());
        let result = match self.site.shape {
            Shape::Conversion => x,
            Shape::Sum => x + self.get(1)?,
            Shape::Product => x * self.get(1)?,
            Shape::Square => x * x,
            Shape::Fma => x * self.get(1)? + self.get(2)?,
            Shape::Quotient => x.divided(self.get(1)?, bits)?,
            Shape::Root => x.root(bits),
        };
        (!result.is_zero()).then_some(result)
    }

    /// The precision of estimates: a little more than the result's.
    fn estimate_bits(&self) -> i32 {
        self.grid.precision + GUARD_BITS
    }

    /// The value of an operand, if it is finite.
    #[inline]
    fn get(&self, operand: usize) -> Option<Dyadic> {
        match self.site.operands[operand] {
            Operand::Constant(value) => Some(value),
            Operand::Argument { at, negative, shift } => {
                Some(self.space.axes[at].number(self.row[at])?.negated_if(negative).scaled(shift))
            }
        }
    }

    /// Sets an operand to its type's nearest to `value`. `None` for a constant, or if that is out of range.
    #[inline]
    fn put(&mut self, operand: usize, value: Dyadic) -> Option<()> {
        let Operand::Argument { at, negative, shift } = self.site.operands[operand] else { return None };
        let axis = &self.space.axes[at];
        self.row[at] =
            axis.nearest(value.negated_if(negative).scaled(-shift)).filter(|&bits| axis.contains(bits))?;
        Some(())
    }

    /// [`Draft::put`] for the value `digits * 2^window.exponent`, which must be in the operand's `window`.
    /// That needs no rounding and no search of the range, so the inner loops use it.
    #[inline(always)]
    fn put_digits(&mut self, operand: usize, window: &Window, digits: Wide) -> Option<()> {
        let Operand::Argument { at, negative, shift } = self.site.operands[operand] else { return None };
        (window.low <= digits && digits <= window.high).then_some(())?;
        let (digits, unit) = (digits.as_i128(), window.exponent - shift);
        self.row[at] = self.space.axes[at].compose((digits < 0) != negative, digits.unsigned_abs(), unit)?;
        Some(())
    }

    /// [`Draft::put`], and the value that the operand then has.
    fn set(&mut self, operand: usize, value: Dyadic) -> Option<Dyadic> {
        self.put(operand, value)?;
        self.get(operand)
    }

    /// [`Draft::set`] if the range allows; otherwise the operand stays as it is.
    fn suggest(&mut self, operand: usize, value: Dyadic) -> Option<Dyadic> {
        self.set(operand, value).or_else(|| self.get(operand))
    }

    /// Cuts an operand to a random length, if its range allows. Exact results need short operands.
    fn shorten(&mut self, operand: usize) -> Option<Dyadic> {
        let (value, bits) = (self.get(operand)?, self.rng.i32(1..=self.grid.precision));
        self.suggest(operand, value.shortened(bits))
    }

    /// Sets an operand and adds the input to the batch.
    #[inline]
    fn emit_with(&mut self, operand: usize, value: Dyadic) -> Option<()> {
        self.put(operand, value)?;
        self.out.push(&self.row).then_some(())
    }

    /// Adds the inputs with an operand at `value` and at its nearest neighbours.
    fn emit_around(&mut self, operand: usize, value: Dyadic) -> Option<()> {
        let step = Dyadic::power(self.grid_of(operand).unit(value.binade()));
        self.emit_with(operand, value - step);
        self.emit_with(operand, value + step);
        self.emit_with(operand, value)
    }

    /// The values that an operand can take without leaving its binade or its range.
    fn window(&self, operand: usize) -> Option<Window> {
        let Operand::Argument { at, negative, shift } = self.site.operands[operand] else { return None };
        let window = self.space.axes[at].window(self.row[at])?.negated_if(negative);
        Some(Window { exponent: window.exponent + shift, ..window })
    }

    /// The numbers that an operand's type holds.
    fn grid_of(&self, operand: usize) -> Grid {
        match self.site.operands[operand] {
            Operand::Constant(value) => Grid::unbounded(value.length().max(1)),
            Operand::Argument { at, shift, .. } => {
                let grid = self.space.axes[at].grid;
                Grid { min_unit: grid.min_unit + shift, max_binade: grid.max_binade + shift, ..grid }
            }
        }
    }

    /// The binades that an operand's range spans.
    fn binades(&self, operand: usize) -> RangeInclusive<i32> {
        match self.site.operands[operand] {
            Operand::Constant(value) => value.binade()..=value.binade(),
            Operand::Argument { at, shift, .. } => {
                let binades = &self.space.axes[at].binades;
                binades.start() + shift..=binades.end() + shift
            }
        }
    }

    /// Moves an operand's digits to a binade from `low` to `high` that its range has: mostly the nearest
    /// to `preferred`, sometimes an extreme one or any.
    fn rescale(&mut self, operand: usize, low: i32, high: i32, preferred: i32) -> Option<Dyadic> {
        let own = self.binades(operand);
        let (low, high) = (low.max(*own.start()), high.min(*own.end()));
        if low > high {
            return None;
        }
        let binade = match self.rng.u32(..16) {
            0 => (low + self.rng.i32(0..=self.grid.precision)).min(high),
            1 => (high - self.rng.i32(0..=self.grid.precision)).max(low),
            2 | 3 => self.rng.i32(low..=high),
            _ => preferred.clamp(low, high),
        };
        let value = self.get(operand)?;
        let value =
            if binade == value.binade() { value } else { self.suggest(operand, value.in_binade(binade))? };
        (!value.is_zero()).then_some(value)
    }

    /// Which of the first two operands to solve for and which to hold, where they commute.
    fn free_and_held(&mut self) -> (usize, usize) {
        let room = |operand| self.window(operand).map_or(0, |window| crate::dyadic::length(window.count()));
        let lead = room(0) - room(1);
        if lead > 2 || lead >= -2 && self.rng.bool() { (0, 1) } else { (1, 0) }
    }
}
