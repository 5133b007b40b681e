//! The inputs of one binade as rows and columns, along which the argument is linear.
//!
//! Ordinarily there is one row, and the columns are successive inputs. For a periodic formula each row is a
//! [progression](crate::progression), and the argument is taken modulo the period. With two variables,
//! each row is one input of the [`Other`].

use std::ops::Range;

use halfway_float::{Exact, Float, Format};
use halfway_functions::Interval;
use halfway_lattice::floor_sum;
use halfway_oracle::taylor::{Model, Real};
use rug::ops::DivRounding;
use rug::{Integer, Rational};

use crate::problem::pack;

/// The inputs of more rows than this are counted by Euclid's algorithm, and not row by row.
const FEW_ROWS: i128 = 256;

/// Successive bit patterns with one sign and one exponent field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Segment {
    pub first: u128,
    pub length: u128,
}

impl Segment {
    /// Cuts an inclusive run at each binade. A pattern with no fraction is a segment of its own: it is a
    /// zero, an infinity or a power of two, whose value often lies in another binade than its neighbours'.
    pub fn cut(format: Format, (first, last): (u128, u128)) -> impl Iterator<Item = Self> {
        let mask = format.fraction_mask();
        let from = move |first: u128| {
            // A format with no infinity ends its last binade with a NaN.
            let end = (first | mask) - u128::from(!format.has_infinity() && first & mask != mask);
            let end = if first & mask == 0 { first } else { last.min(end) };
            Self { first, length: end - first + 1 }
        };
        let next = move |this: &Self| (this.last() < last).then(|| from(this.last() + 1));
        std::iter::successors(Some(from(first)), next)
    }

    pub fn last(&self) -> u128 {
        self.first + (self.length - 1)
    }
}

/// The argument for the position `w = 1`.
#[derive(Clone, Debug)]
pub(crate) enum Unit {
    /// Plus or minus two to a power: the ulp.
    Ulp { negative: bool, exponent: i32 },
    /// This multiple of pi. Positions are then known to within `slop`.
    Angle { half_turns: Rational, slop: u128 },
}

/// A linear function of the row and the column.
#[derive(Clone, Debug)]
pub(crate) struct Plane<T> {
    pub origin: T,
    pub row: T,
    pub column: T,
}

/// Some rows and columns. Points whose index is outside the segment are no part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub rows: Range<i128>,
    pub columns: Range<i128>,
}

pub(crate) fn length(range: &Range<i128>) -> i128 {
    (range.end - range.start).max(0)
}

pub(crate) fn middle(range: &Range<i128>) -> i128 {
    range.start + length(range) / 2
}

/// Two parts, the first a power of two long.
pub(crate) fn halves(range: &Range<i128>) -> [Range<i128>; 2] {
    let cut = range.start + (1 << (length(range) - 1).max(1).ilog2());
    [range.start..cut, cut..range.end]
}

impl Region {
    pub fn row(row: i128, columns: Range<i128>) -> Self {
        Self { rows: row..row + 1, columns }
    }

    /// The number of points, inside the segment or not.
    pub fn area(&self) -> i128 {
        length(&self.rows).saturating_mul(length(&self.columns))
    }
}

/// The variable that changes from row to row, when the formula has two.
#[derive(Clone, Debug)]
pub(crate) struct Other {
    /// Its values, as the columns of a plain grid.
    pub values: Grid,
    /// Whether it is the formula's first.
    pub is_first: bool,
    /// How many columns change the function as much as one row does.
    pub weight: f64,
}

/// The layout of a segment, of some of its progressions, or of its pairs with the inputs of another.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub segment: Segment,
    /// The place of a point in the segment. Its step along a row is positive.
    pub index: Plane<i128>,
    /// The argument of a point, in units.
    pub position: Plane<Integer>,
    pub unit: Unit,
    pub other: Option<Box<Other>>,
}

impl Grid {
    /// One row of successive inputs. An infinity has no position: see [`Grid::is_finite`].
    pub fn plain(format: Format, segment: Segment) -> Self {
        let first = Float::from_bits(format, segment.first).exact().unwrap_or(Exact::from_integer(0));
        Self {
            segment,
            index: Plane { origin: 0, row: 0, column: 1 },
            position: Plane { origin: first.significand.into(), row: 0.into(), column: 1.into() },
            unit: Unit::Ulp { negative: first.negative, exponent: first.exponent },
            other: None,
        }
    }

    /// Whether each variable is a number, and so has a position.
    pub fn is_finite(&self, format: Format) -> bool {
        let other = self.other.as_ref();
        Float::from_bits(format, self.segment.first).exact().is_some()
            && other.is_none_or(|other| other.values.is_finite(format))
    }

    /// Whether a variable is a NaN throughout.
    pub fn has_nans(&self, format: Format) -> bool {
        let other = self.other.as_ref();
        Float::from_bits(format, self.segment.first).is_nan()
            || other.is_some_and(|other| other.values.has_nans(format))
    }

    /// The bit pattern at a point, if that is in the segment.
    pub fn input(&self, row: i128, column: i128) -> Option<u128> {
        let index = self.index.origin + row * self.index.row + column * self.index.column;
        let own =
            self.segment.first + u128::try_from(index).ok().filter(|&index| index < self.segment.length)?;
        let Some(other) = &self.other else { return Some(own) };
        let second = other.values.input(0, row)?;
        Some(pack(if other.is_first { [second, own] } else { [own, second] }))
    }

    pub fn position(&self, row: i128, column: i128) -> Integer {
        Integer::from(&self.position.row * row) + &self.position.column * column + &self.position.origin
    }

    /// The columns at which a row is in the segment.
    pub fn columns(&self, row: i128) -> Range<i128> {
        let (start, stride) = (self.index.origin + row * self.index.row, self.index.column);
        -start.div_euclid(stride)..(self.segment.length as i128 - 1 - start).div_euclid(stride) + 1
    }

    /// A region without the columns that are outside the segment in all of its rows.
    pub fn trimmed(&self, region: &Region) -> Region {
        let (top, bottom) = (self.columns(region.rows.start), self.columns(region.rows.end - 1));
        let start = region.columns.start.max(top.start.min(bottom.start));
        Region { rows: region.rows.clone(), columns: start..region.columns.end.min(top.end.max(bottom.end)) }
    }

    /// Each row of a region, with those of its columns that are in the segment.
    pub fn rows(&self, region: &Region) -> impl Iterator<Item = (i128, Range<i128>)> {
        let trim = |row| (row, self.trimmed(&Region::row(row, region.columns.clone())).columns);
        region.rows.clone().map(trim).filter(|(_, columns)| !columns.is_empty())
    }

    /// The inputs in one row, in order.
    pub fn inputs(&self, row: i128, columns: Range<i128>) -> impl Iterator<Item = u128> {
        columns.filter_map(move |column| self.input(row, column))
    }

    /// The number of inputs in a region.
    pub fn count(&self, region: &Region) -> u128 {
        if self.index.row == 0 {
            return self.trimmed(region).area() as u128;
        }
        if length(&region.rows) <= FEW_ROWS {
            return self.rows(region).map(|(_, columns)| length(&columns) as u128).sum();
        }
        let region = self.trimmed(region);
        if region.area() == 0 {
            return 0;
        }
        let below = |index| {
            self.count_below(index, &region.rows, region.columns.start)
                - self.count_below(index, &region.rows, region.columns.end)
        };
        (below(self.segment.length) - below(0)).to_u128().expect("no more than the segment holds")
    }

    /// The number of points in `rows`, from `column` on, whose index is below `limit`.
    fn count_below(&self, limit: u128, rows: &Range<i128>, column: i128) -> Integer {
        // From the row with the least index on, each has `room / stride` such points, rounded up, while positive.
        let (step, stride) = (Integer::from(self.index.row.abs()), Integer::from(self.index.column));
        let lowest = if self.index.row > 0 { rows.start } else { rows.end - 1 };
        let room = Integer::from(limit) - self.index.origin - lowest * self.index.row - &stride * column;
        let rows = room.clone().div_ceil(&step).clamp(&0, &length(rows));
        floor_sum(-step, room + &stride - 1u32, stride, rows)
    }

    /// The least and the greatest input in a region.
    pub fn bounds(&self, region: &Region) -> Option<(u128, u128)> {
        if self.index.row == 0 {
            let Region { rows, columns } = Some(self.trimmed(region)).filter(|region| region.area() > 0)?;
            return self.input(rows.start, columns.start).zip(self.input(rows.end - 1, columns.end - 1));
        }
        let ends = |(row, columns): (i128, Range<i128>)| {
            self.input(row, columns.start).zip(self.input(row, columns.end - 1))
        };
        self.rows(region).filter_map(ends).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Two parts, cut across the direction in which the argument moves farthest.
    pub fn halves(&self, region: &Region) -> [Region; 2] {
        let extent = |step: &Integer, range| Integer::from(step * (length(range) - 1)).abs();
        let by_rows = match &self.other {
            Some(other) => {
                (length(&region.rows) - 1) as f64 * other.weight >= (length(&region.columns) - 1) as f64
            }
            None => extent(&self.position.row, &region.rows) > extent(&self.position.column, &region.columns),
        };
        if by_rows || length(&region.columns) == 1 {
            halves(&region.rows).map(|rows| Region { rows, columns: region.columns.clone() })
        } else {
            halves(&region.columns).map(|columns| Region { rows: region.rows.clone(), columns })
        }
    }

    /// The positions that a region spans.
    pub fn span(&self, region: &Region) -> Span {
        let Region { rows, columns } = region;
        let corners = [rows.start, rows.end - 1]
            .map(|row| [columns.start, columns.end - 1].map(|c| self.position(row, c)));
        let corners = corners.as_flattened();
        let (low, high) = (corners.iter().min().expect("a corner"), corners.iter().max().expect("a corner"));
        let centre = self.position(middle(rows), middle(columns));
        let farthest = Integer::from(high - &centre).max(Integer::from(&centre - low)).max(1.into());
        Span {
            low: low.clone(),
            high: high.clone(),
            centre,
            radius_bits: (farthest - 1u32).significant_bits(),
            other: self
                .other
                .as_ref()
                .map(|other| Box::new(other.values.span(&Region::row(0, rows.clone())))),
        }
    }

    /// The values of each variable on a span, with or without their models.
    pub fn arguments(&self, span: &Span, precision: u32, with_model: bool) -> Vec<Real> {
        let own = self.argument(span, precision, with_model.then_some(Model::line));
        let Some((other, span)) = self.other.as_ref().zip(span.other.as_ref()) else { return vec![own] };
        let second = other.values.argument(span, precision, with_model.then_some(Model::line_across));
        if other.is_first { vec![second, own] } else { vec![own, second] }
    }

    fn argument(&self, span: &Span, precision: u32, line: Option<fn(Interval, Interval) -> Model>) -> Real {
        let (unit, slop) = match &self.unit {
            &Unit::Ulp { negative, exponent } => {
                (Interval::around(precision, if negative { -1 } else { 1 }).scaled(exponent), 0)
            }
            Unit::Angle { half_turns, slop } => {
                (Interval::pi(precision).mul(&Interval::around(precision, half_turns)), *slop)
            }
        };
        let between = |low: &Integer, high: &Integer| {
            let ends = [Integer::from(low - slop), Integer::from(high + slop)];
            let [low, high] = ends.map(|end| Interval::around(precision, end));
            low.hull(high).mul(&unit)
        };
        let range = between(&span.low, &span.high);
        let model = |line: fn(_, _) -> _| match range.is_point() {
            true => Model::constant(range.clone()),
            false => line(between(&span.centre, &span.centre), unit.scaled(span.radius_bits as i32)),
        };
        Real { model: line.map(model), range }
    }
}

/// The positions from `low` to `high`, which are `centre + 2^radius_bits v` for some `v` in `[-1, 1]`.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    low: Integer,
    high: Integer,
    pub centre: Integer,
    pub radius_bits: u32,
    /// The positions of the other variable.
    pub other: Option<Box<Span>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_rows_are_counted_as_they_are_one_by_one() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let stride = random.i128(2..5000);
            let mut grid = Grid::plain(Format::F32, Segment { first: 1, length: random.u128(1..1 << 20) });
            grid.index =
                Plane { origin: random.i128(0..stride), row: random.i128(-stride..stride), column: stride };
            let (row, column) = (random.i128(0..50), random.i128(-300..300));
            let region = Region {
                rows: row..row + random.i128(1..900),
                columns: column..column + random.i128(0..900),
            };
            let each: u128 =
                grid.rows(&region).map(|(row, columns)| grid.inputs(row, columns).count() as u128).sum();
            assert_eq!(grid.count(&region), each, "{grid:?} {region:?}");
        }
    }
}
