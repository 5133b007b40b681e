//! Inputs laid out in rows and lanes, and numbered row by row.

use std::sync::Arc;

use halfway_engine::Column;

use crate::Values;
use crate::run::Fingerprint;

/// The values of one argument, in order.
#[derive(Clone, Debug)]
pub(super) enum Axis {
    Values(Values),
    /// `base + offset`, for each offset.
    Listed {
        base: u128,
        offsets: Arc<[u64]>,
    },
}

impl Axis {
    pub fn len(&self) -> u128 {
        match self {
            Self::Values(values) => values.len(),
            Self::Listed { offsets, .. } => offsets.len() as u128,
        }
    }

    pub fn nth(&self, index: u128) -> u128 {
        match self {
            Self::Values(values) => values.nth(index),
            Self::Listed { base, offsets } => base + u128::from(offsets[index as usize]),
        }
    }

    /// The values at these positions.
    pub fn part(&self, positions: impl Iterator<Item = u128>) -> Self {
        let base = self.nth(0);
        Self::Listed { base, offsets: positions.map(|at| (self.nth(at) - base) as u64).collect() }
    }

    /// Adds the values to a plan. A list holds products, which follow from their factors, so its ends suffice.
    pub fn add_to(&self, plan: &mut Fingerprint) {
        match self {
            Self::Values(values) => plan.values(values),
            Self::Listed { .. } => {
                plan.number(self.len()).number(self.nth(0)).number(self.nth(self.len() - 1))
            }
        };
    }

    /// Appends at least one value and at most `most`, from `index` on. Returns how many.
    fn append(&self, index: u128, most: usize, column: &mut Column) -> usize {
        match self {
            Self::Values(values) => {
                let first = values.nth(index);
                let run = &values.runs()[values.runs().partition_point(|run| *run.end() < first)];
                let count = (run.end() - first).min(most as u128 - 1) as usize + 1;
                column.extend_counting(first, count);
                count
            }
            Self::Listed { base, offsets } => {
                let offsets = &offsets[index as usize..offsets.len().min(index as usize + most)];
                column.extend(offsets.iter().map(|&offset| base + u128::from(offset)));
                offsets.len()
            }
        }
    }
}

/// The product of some axes, which has fewer than 2^128 members. The first axis changes slowest.
#[derive(Clone, Debug, Default)]
pub(super) struct Grid {
    pub axes: Vec<Axis>,
    /// The axes from this one on span a row; the earlier ones choose it.
    pub first_column: usize,
    /// If present, only these members of the earlier axes' product are rows.
    pub chosen_rows: Option<Arc<[u32]>>,
}

/// The position on each axis of member `index` of their product.
pub(super) fn positions(axes: &[Axis], mut index: u128) -> Vec<u128> {
    let mut positions = vec![0; axes.len()];
    for (position, axis) in positions.iter_mut().zip(axes).rev() {
        (*position, index) = (index % axis.len(), index / axis.len());
    }
    positions
}

/// Replaces each axis's column by its values in `count` members of the product, from `start` on.
pub(super) fn fill(axes: &[Axis], start: u128, count: usize, columns: &mut [Column]) {
    let mut stride = 1;
    for (axis, column) in axes.iter().zip(columns).rev() {
        column.resize(0);
        // Each value stands `stride` times, and the whole pattern repeats after one period.
        let period = (stride * axis.len()).min(count as u128) as usize;
        let (mut index, mut used) = (start / stride % axis.len(), start % stride);
        while column.len() < period {
            let room = period - column.len();
            if stride == 1 {
                index += axis.append(index, room, column) as u128;
            } else {
                column
                    .extend(std::iter::repeat_n(axis.nth(index), (stride - used).min(room as u128) as usize));
                (index, used) = (index + 1, 0);
            }
            index = if index == axis.len() { 0 } else { index };
        }
        while column.len() < count {
            column.extend_from_within(0..column.len().min(count - column.len()));
        }
        stride *= axis.len();
    }
}

impl Grid {
    /// A grid whose rows are long enough to fill vectors, if there are so many inputs.
    pub fn of(arguments: &[Values]) -> Self {
        const LEAST_WIDTH: u128 = 1024;
        let mut grid = Self {
            axes: arguments.iter().cloned().map(Axis::Values).collect(),
            first_column: arguments.len() - 1,
            chosen_rows: None,
        };
        while grid.first_column > 0 && grid.width() < LEAST_WIDTH {
            grid.first_column -= 1;
        }
        grid
    }

    pub fn row_axes(&self) -> &[Axis] {
        &self.axes[..self.first_column]
    }

    pub fn lane_axes(&self) -> &[Axis] {
        &self.axes[self.first_column..]
    }

    pub fn rows(&self) -> u128 {
        let all = || self.row_axes().iter().map(Axis::len).product();
        self.chosen_rows.as_ref().map_or_else(all, |chosen| chosen.len() as u128)
    }

    /// Replaces each row axis's column by its values in `count` rows, from `start` on.
    pub fn fill_rows(&self, start: u128, count: usize, columns: &mut [Column]) {
        let Some(chosen) = &self.chosen_rows else { return fill(self.row_axes(), start, count, columns) };
        let mut stride = 1;
        for (axis, column) in self.row_axes().iter().zip(columns).rev() {
            let (rows, length) = (chosen[start as usize..][..count].iter(), axis.len() as u32);
            column.resize(0);
            column.extend(rows.map(|row| axis.nth((row / stride % length).into())));
            stride *= length;
        }
    }

    pub fn width(&self) -> u128 {
        self.lane_axes().iter().map(Axis::len).product()
    }

    pub fn size(&self) -> u128 {
        self.rows() * self.width()
    }

    /// The input with this number, in a grid that has all its rows.
    pub fn nth(&self, index: u128) -> Vec<u128> {
        self.axes
            .iter()
            .zip(positions(&self.axes, index))
            .map(|(axis, position)| axis.nth(position))
            .collect()
    }
}
