//! The shapes in which a vector loop takes a region. A *sheet* is a run of strips, each of intervals, each of
//! points. A lane or a thread searches one strip.

use std::ops::Range;

use crate::grid::{Grid, Region, length};

/// The sizes within a strip.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub reach: u32,
    pub intervals: i128,
    /// A bound on the terms that a strip leaves out.
    pub truncation: f64,
}

impl Shape {
    /// The points in an interval.
    pub fn interval(&self) -> i128 {
        (2 * self.reach).max(1).into()
    }

    /// The points in a strip.
    pub fn points(&self) -> i128 {
        self.intervals * self.interval()
    }

    /// How far into a strip its centre lies.
    pub fn centre(&self) -> i128 {
        self.intervals / 2 * self.interval() + i128::from(self.reach)
    }
}

/// Strips that lie end to end along one row, or side by side, one in each row.
pub(super) struct Sheet {
    pub region: Region,
    pub shape: Shape,
}

impl Sheet {
    /// Sheets of at most `most` strips that cover a region. `shape` gives strips of about a length, or shorter.
    pub fn cover<'a>(
        grid: &'a Grid,
        region: &'a Region,
        shape: impl Fn(i128) -> Shape,
        lanes: usize,
        most: i128,
    ) -> Box<dyn Iterator<Item = Self> + 'a> {
        let (rows, columns) = (length(&region.rows), length(&region.columns));
        let side_by_side = shape(columns);
        if rows > 1 && rows * side_by_side.points() >= columns {
            return Box::new(parts(&region.rows, most).flat_map(move |rows| {
                let sheet = move |columns| Self {
                    region: Region { rows: rows.clone(), columns },
                    shape: side_by_side,
                };
                parts(&region.columns, side_by_side.points()).map(sheet)
            }));
        }
        // Short enough to fill the lanes.
        let shape = shape(columns / lanes as i128 + 1);
        Box::new(grid.rows(region).flat_map(move |(row, columns)| {
            parts(&columns, most * shape.points())
                .map(move |columns| Self { region: Region::row(row, columns), shape })
        }))
    }

    /// How far the row and the column move from one strip to the next.
    pub fn stride(&self) -> (i128, i128) {
        if length(&self.region.rows) == 1 { (0, self.shape.points()) } else { (1, 0) }
    }

    pub fn strips(&self) -> i128 {
        length(&self.region.rows) * ((length(&self.region.columns) - 1) / self.shape.points() + 1)
    }

    /// The row and the column of a strip's centre.
    pub fn centre(&self, strip: i128) -> (i128, i128) {
        let (down, along) = self.stride();
        (
            self.region.rows.start + strip * down,
            self.region.columns.start + strip * along + self.shape.centre(),
        )
    }

    /// The points of some of the strips.
    pub fn part(&self, strips: Range<i128>) -> Region {
        let ((top, left), (bottom, right)) = (self.centre(strips.start), self.centre(strips.end - 1));
        let end = self.region.columns.end.min(right - self.shape.centre() + self.shape.points());
        Region { rows: top..bottom + 1, columns: left - self.shape.centre()..end }
    }
}

/// Successive parts of a range, each `size` long but the last.
pub(super) fn parts(range: &Range<i128>, size: i128) -> impl Iterator<Item = Range<i128>> + use<> {
    let end = range.end;
    std::iter::successors(Some(range.start), move |start| Some(start + size))
        .take_while(move |&start| start < end)
        .map(move |start| start..end.min(start + size))
}
