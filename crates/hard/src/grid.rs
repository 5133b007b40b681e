//! The inputs of one binade as rows and columns, along which the argument is linear.
//!
//! Ordinarily there is one row, and the columns are successive inputs. For a periodic formula each row is a
//! [progression](crate::progression), and the argument is taken modulo the period.

use std::ops::Range;

use halfway_float::{Exact, Float, Format};
use halfway_functions::Interval;
use halfway_oracle::taylor::{Model, Real};
use rug::{Integer, Rational};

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

/// The layout of a segment, or of some of its progressions.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub segment: Segment,
    /// The place of a point in the segment. Its step along a row is positive.
    pub index: Plane<i128>,
    /// The argument of a point, in units.
    pub position: Plane<Integer>,
    pub unit: Unit,
}

impl Grid {
    /// One row of successive inputs. An infinity is alone in its segment, so its position is never asked for.
    pub fn plain(format: Format, segment: Segment) -> Self {
        let first = Float::from_bits(format, segment.first).exact().unwrap_or(Exact::from_integer(0));
        Self {
            segment,
            index: Plane { origin: 0, row: 0, column: 1 },
            position: Plane { origin: first.significand.into(), row: 0.into(), column: 1.into() },
            unit: Unit::Ulp { negative: first.negative, exponent: first.exponent },
        }
    }

    /// The bit pattern at a point, if that is in the segment.
    pub fn input(&self, row: i128, column: i128) -> Option<u128> {
        let index = self.index.origin + row * self.index.row + column * self.index.column;
        u128::try_from(index)
            .ok()
            .filter(|&index| index < self.segment.length)
            .map(|index| self.segment.first + index)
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
        self.rows(region).map(|(_, columns)| length(&columns) as u128).sum()
    }

    /// The least and the greatest input in a region.
    pub fn bounds(&self, region: &Region) -> Option<(u128, u128)> {
        let ends = |(row, columns): (i128, Range<i128>)| {
            self.input(row, columns.start).zip(self.input(row, columns.end - 1))
        };
        self.rows(region).filter_map(ends).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Two parts, cut across the direction in which the argument moves farthest.
    pub fn halves(&self, region: &Region) -> [Region; 2] {
        let extent = |step: &Integer, range| Integer::from(step * (length(range) - 1)).abs();
        let by_rows =
            extent(&self.position.row, &region.rows) > extent(&self.position.column, &region.columns);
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
        }
    }

    /// The arguments of a span, with or without their model.
    pub fn argument(&self, span: &Span, precision: u32, with_model: bool) -> Real {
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
        let model = || Model::line(between(&span.centre, &span.centre), unit.scaled(span.radius_bits as i32));
        Real { range: between(&span.low, &span.high), model: with_model.then(model) }
    }
}

/// The positions from `low` to `high`, which are `centre + 2^radius_bits v` for some `v` in `[-1, 1]`.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    low: Integer,
    high: Integer,
    pub centre: Integer,
    pub radius_bits: u32,
}
