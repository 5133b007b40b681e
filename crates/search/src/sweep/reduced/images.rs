//! The inputs of the domain that the rows of a class's first tile stand for.

use std::ops::Range;

use super::product::{Pair, Product};
use super::space::Space;
use crate::sweep::grid::{Grid, positions};
use crate::sweep::tally::Weight;
use crate::sweep::walker::divide;

pub(super) struct Images<'a> {
    space: &'a Space,
    class: usize,
    pub grid: Grid,
    /// The weight of a pair of families of each kind; with no product, of every row.
    weights: Vec<Weight>,
    /// For each kind, once known, the tile that holds the first input.
    first_tiles: Vec<Option<Option<usize>>>,
    first_swapped: Option<usize>,
    first_element: usize,
    rows_an_element: u128,
}

impl<'a> Images<'a> {
    pub fn new(space: &'a Space, class: usize) -> Self {
        let (first, kinds) =
            (space.first_tile(class), space.product.as_ref().map_or(1, |product| product.kinds));
        let (grid, mut weights) = (space.grid(first), vec![[0; 2]; kinds]);
        for tile in space.members(class) {
            let side = usize::from(space.negated[tile]);
            match &space.product {
                Some(product) => {
                    weights
                        .iter_mut()
                        .zip(product.counts(space.band_index(tile, 0)))
                        .for_each(|(weight, count)| weight[side] += count);
                }
                None => weights[0][side] += 1,
            }
        }
        let first_element = space.bands[0][space.band_index(first, 0)].start as usize;
        let rows_an_element = grid.row_axes().iter().skip(1).map(|axis| axis.len()).product();
        let first_swapped = space.swap.and_then(|_| space.members(class).find(|&tile| space.swapped[tile]));
        Self {
            space,
            class,
            grid,
            weights,
            first_tiles: vec![None; kinds],
            first_swapped,
            first_element,
            rows_an_element,
        }
    }

    fn element(&self, row: u128) -> usize {
        self.first_element + divide(row, self.rows_an_element) as usize
    }

    fn weight_of(&self, pairs: &[Pair]) -> Weight {
        pairs
            .iter()
            .map(|pair| self.weights[pair.kind as usize])
            .fold([0; 2], |sum, weight| [sum[0] + weight[0], sum[1] + weight[1]])
    }

    #[inline]
    pub fn weight(&self, row: u128) -> Weight {
        let Some(product) = &self.space.product else { return self.weights[0] };
        let element = self.element(row);
        self.weight_of(product.pairs(element..element + 1))
    }

    /// The number of inputs that these rows stand for.
    pub fn covered(&self, rows: Range<u128>) -> u128 {
        let total = |weight: Weight| u128::from(weight[0]) + u128::from(weight[1]);
        let Some(product) = &self.space.product else {
            return total(self.weights[0]) * (rows.end - rows.start) * self.grid.width();
        };
        // Whole elements from the first row's to the end's, less the rows before the first, plus the rest.
        let whole = total(self.weight_of(product.pairs(self.element(rows.start)..self.element(rows.end))));
        let part = |row: u128| match row % self.rows_an_element {
            0 => 0,
            before => before * total(self.weight(row)),
        };
        (whole * self.rows_an_element + part(rows.end) - part(rows.start)) * self.grid.width()
    }

    fn positions(&self, row: u128, lane: u128) -> Vec<u128> {
        positions(&self.grid.axes, row * self.grid.width() + lane)
    }

    /// The first input that one stands for; its row's weight must not be zero.
    pub fn first(&mut self, row: u128, lane: u128) -> Vec<u128> {
        let (space, positions) = (self.space, self.positions(row, lane));
        let Some(product) = &space.product else {
            let input = |tile| space.input(tile, &positions, [0; 2]);
            return self
                .first_swapped
                .map(input)
                .into_iter()
                .fold(input(space.first_tile(self.class)), Vec::min);
        };
        let input = |product: &Product, pair, tile| {
            Some(space.input(tile, &positions, product.first_factors(pair, space.band_index(tile, 0))?))
        };
        let element = self.element(row);
        // Members of a family are ordered by sign and binade, so the tile depends on the kind alone.
        let first_of = |&pair: &Pair| {
            let search = || {
                space.members(self.class).filter_map(|tile| Some((input(product, pair, tile)?, tile))).min()
            };
            input(
                product,
                pair,
                (*self.first_tiles[pair.kind as usize]
                    .get_or_insert_with(|| search().map(|(_, tile)| tile)))?,
            )
        };
        product
            .pairs(element..element + 1)
            .iter()
            .filter_map(first_of)
            .min()
            .expect("a row with a weight has an input")
    }

    /// Visits every input that one stands for, in no order.
    pub fn for_each(&self, row: u128, lane: u128, mut visit: impl FnMut(Vec<u128>)) {
        let (space, positions, members) =
            (self.space, self.positions(row, lane), self.space.members(self.class));
        let Some(product) = &space.product else {
            return members.for_each(|tile| visit(space.input(tile, &positions, [0; 2])));
        };
        let members: Vec<_> = members.map(|tile| (space.band_index(tile, 0), tile)).collect();
        for (band, factors) in product.all_factors(self.element(row)) {
            let in_band = members[members.partition_point(|&(own, _)| own < band)..]
                .iter()
                .take_while(|&&(own, _)| own == band);
            in_band.for_each(|&(_, tile)| visit(space.input(tile, &positions, factors)));
        }
    }
}
