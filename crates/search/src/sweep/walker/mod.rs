//! Walking a grid on the SIMD engine: a scan marks the inputs that need attention, and those are
//! gathered into full vectors for a second look.

mod local;

use std::ops::Range;

use halfway_engine::{Column, Isa, Marks, RealError, Scan};

use self::local::Local;
use super::grid::{Grid, fill};
use crate::Comparison;
use crate::batch::{Detail, Examined, Examiner, Form, RealSides, columns_for};

/// The rows whose hoisted values are computed together.
const ROWS: usize = 1024;
/// The marked inputs that are examined together; their columns fit the first-level cache.
const MARKED: usize = 1024;

/// What is done with the marked inputs of a walk. They come in order.
pub(super) trait Visitor {
    /// Sees marks in a row, and says which of them to examine. Their lanes count from `first_lane`.
    fn marked(&mut self, row: u128, first_lane: u128, marks: &Marks) -> Examine;

    fn examined(&mut self, examined: &Examined, places: &Places);

    /// Whether the walk should end.
    fn is_done(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Examine {
    None,
    Unsettled,
    All,
}

/// Where in the grid the marked inputs lie.
#[derive(Clone, Debug, Default)]
pub(super) struct Places {
    first_row: u128,
    first_lane: u128,
    rows: Vec<u32>,
    lanes: Vec<u32>,
}

impl Places {
    pub fn row(&self, at: usize) -> u128 {
        self.first_row + u128::from(self.rows[at])
    }

    pub fn lane(&self, at: usize) -> u128 {
        self.first_lane + u128::from(self.lanes[at])
    }

    /// Each row, with the inputs that lie in it.
    pub fn by_row(&self) -> impl Iterator<Item = (u128, Range<usize>)> {
        self.rows.chunk_by(|a, b| a == b).scan(0, |start, run| {
            *start += run.len();
            Some((self.first_row + u128::from(run[0]), *start - run.len()..*start))
        })
    }
}

/// The part of the grid that is loaded, and its marked inputs that await examination.
#[derive(Clone, Debug)]
struct Loaded {
    /// The values of the rows for the first arguments, and of the lanes for the others.
    columns: Vec<Column>,
    first_column: usize,
    row_count: usize,
    lane_count: usize,
    places: Places,
    marked: Vec<Column>,
    examiner: Examiner,
}

impl Loaded {
    fn flush(&mut self, visitor: &mut impl Visitor) {
        if !self.places.rows.is_empty() && !visitor.is_done() {
            for (at, (marked, column)) in self.marked.iter_mut().zip(&self.columns).enumerate() {
                marked.resize(0);
                marked.extend_picking(
                    column,
                    if at < self.first_column { &self.places.rows } else { &self.places.lanes },
                );
            }
            visitor.examined(&self.examiner.examine(&self.marked), &self.places);
        }
        self.places.rows.clear();
        self.places.lanes.clear();
    }

    fn take(&mut self, marks: &Marks, visitor: &mut impl Visitor) {
        let examine =
            visitor.marked(self.places.first_row + marks.row as u128, self.places.first_lane, marks);
        if examine == Examine::None {
            return;
        }
        for piece in marks.pieces(MARKED) {
            piece.for_each(examine == Examine::All, |lane| self.places.lanes.push(lane as u32));
            self.places.rows.resize(self.places.lanes.len(), marks.row as u32);
            if self.places.rows.len() >= MARKED {
                self.flush(visitor);
            }
        }
    }
}

/// One thread's compiled comparison.
#[derive(Clone, Debug)]
pub(super) struct Walker {
    scan: Scan,
    /// Whether it has the columns that are loaded. Where local forms serve, it never needs them.
    has_columns: bool,
    /// What takes the place of `scan` on long runs of one argument, where it can.
    local: Option<Local>,
    real_sides: RealSides,
    loaded: Loaded,
    grid: Grid,
    rows: u128,
    width: u128,
    /// The inputs between two looks at whether to stop.
    stride: usize,
}

impl Walker {
    /// A walker of grids whose rows are spanned by the arguments from `first_column` on, which must be 0
    /// if a side is real.
    pub fn new(comparison: &Comparison, first_column: usize, detail: Detail, isa: Isa) -> Self {
        let program = comparison.joint_to_scan(Form::General);
        let scan = Scan::new(&program, first_column, comparison.nan_bits, isa);
        let loaded = Loaded {
            columns: columns_for(&program),
            first_column,
            row_count: 0,
            lane_count: 0,
            places: Places::default(),
            marked: columns_for(&program),
            examiner: Examiner::new(comparison, detail, Form::General, isa),
        };
        // 2^28 lane instructions take about 10 ms.
        let stride = ((1 << 28) / scan.work().max(16)).max(64);
        Self {
            scan,
            has_columns: false,
            local: Local::new(comparison, detail, isa),
            real_sides: RealSides::new(comparison),
            loaded,
            grid: Grid::default(),
            rows: 0,
            width: 0,
            stride,
        }
    }

    pub fn set_grid(&mut self, grid: Grid) {
        (self.rows, self.width, self.grid) = (grid.rows(), grid.width(), grid);
        (self.loaded.row_count, self.loaded.lane_count) = (0, 0);
    }

    /// Visits the inputs with these numbers, and examines all that are marked.
    pub fn walk(&mut self, range: Range<u128>, visitor: &mut impl Visitor) -> Result<(), RealError> {
        // What a walk finds is then the same on whichever thread it runs.
        self.local.iter_mut().for_each(Local::forget);
        self.advance(range, visitor)?;
        self.flush(visitor);
        Ok(())
    }

    /// Like [`Walker::walk`], but the last marked inputs wait for more, or for [`Walker::flush`].
    pub fn advance(&mut self, mut range: Range<u128>, visitor: &mut impl Visitor) -> Result<(), RealError> {
        while !range.is_empty() && !visitor.is_done() {
            let row = divide(range.start, self.width);
            let left = (range.end - range.start).min(self.stride as u128) as usize;
            let (row, lane) = self.load(row, range.start - row * self.width, left, visitor)?;
            let Loaded { row_count, lane_count, .. } = self.loaded;
            let whole_rows =
                if lane == 0 && lane_count as u128 == self.width { left / lane_count } else { 0 };
            let (rows, mut lanes) =
                (row..row_count.min(row + whole_rows.max(1)), lane..lane_count.min(lane + left));
            if let Some(local) = &mut self.local {
                let is_done;
                (lanes, is_done) = local.visit(&mut self.loaded, lanes, range.end - range.start, visitor);
                if is_done {
                    range.start += lanes.len() as u128;
                    continue;
                }
            }
            range.start += (rows.len() * lanes.len()) as u128;
            if !std::mem::replace(&mut self.has_columns, true) {
                self.scan.set_columns(&self.loaded.columns[self.grid.first_column..]);
            }
            self.scan.run(rows, lanes, |marks| self.loaded.take(&marks, visitor));
        }
        Ok(())
    }

    pub fn flush(&mut self, visitor: &mut impl Visitor) {
        self.loaded.flush(visitor);
    }

    /// Makes sure that an input is loaded, and returns its row and lane among those that are.
    fn load(
        &mut self,
        row: u128,
        lane: u128,
        wanted: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(usize, usize), RealError> {
        /// Rows up to this width are loaded whole, and then never again.
        const WHOLE: u128 = 1 << 16;
        /// Wider ones are loaded in segments, whose columns fit the second-level cache.
        const SEGMENT: usize = 1 << 13;
        let (loaded, first_column) = (&mut self.loaded, self.grid.first_column);
        if row.wrapping_sub(loaded.places.first_row) >= loaded.row_count as u128 {
            loaded.flush(visitor);
            (loaded.places.first_row, loaded.row_count) = (row, (self.rows - row).min(ROWS as u128) as usize);
            self.grid.fill_rows(row, loaded.row_count, &mut loaded.columns[..first_column]);
            self.scan.set_rows(&loaded.columns[..first_column]);
        }
        if lane.wrapping_sub(loaded.places.first_lane) >= loaded.lane_count as u128 {
            loaded.flush(visitor);
            let (first, count) = match () {
                () if self.width <= WHOLE && first_column > 0 => (0, self.width as usize),
                () => (
                    lane,
                    (self.width - lane).min(wanted.min(self.real_sides.batch().unwrap_or(SEGMENT)) as u128)
                        as usize,
                ),
            };
            (loaded.places.first_lane, loaded.lane_count) = (first, 0);
            fill(self.grid.lane_axes(), first, count, &mut loaded.columns[first_column..]);
            self.real_sides.run(&mut loaded.columns)?;
            self.has_columns = false;
            self.local.iter_mut().for_each(Local::unload);
            loaded.lane_count = count;
        }
        Ok(((row - loaded.places.first_row) as usize, (lane - loaded.places.first_lane) as usize))
    }
}

/// A quotient, by the much faster 64-bit division where that is enough.
#[inline]
pub(super) fn divide(a: u128, b: u128) -> u128 {
    if (a | b) >> 64 == 0 { (a as u64 / b as u64).into() } else { a / b }
}
