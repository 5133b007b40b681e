//! Skipping the lines of a tile on which nothing changes.
//!
//! A *line* is the inputs of a tile that differ only in one variable. If that is far smaller than what it is added to,
//! the result is the same along most lines. Where both sides are monotone in it, the two ends of a line show that. So
//! the ends of every line are evaluated first, and then only the lines that they leave open.

use std::ops::Range;

use halfway_analysis::{Monotone, Substitution, Variable};
use halfway_engine::{Isa, Marks, RealError};
use halfway_float::Type;
use halfway_oracle::Tolerance;
use halfway_program::{Builder, IntOp, Op, Predicate};

use super::space::substitute;
use crate::batch::{Detail, Examined};
use crate::run::Sink;
use crate::sweep::grid::{Axis, Grid};
use crate::sweep::tally::{Counter, Meaning, Tally, Weight};
use crate::sweep::walker::{Examine, Places, Visitor, Walker};
use crate::{Comparison, Reference, Side};

/// The lines of a tile are all looked at in one chunk, which must take seconds at worst, and list them in some megabytes.
const MOST_INPUTS: u128 = 1 << 32;
const MOST_LINES: u128 = 1 << 22;

/// The fewest lanes that fill the vectors.
const LEAST_WIDTH: u128 = 64;

/// Looking at the two ends of a segment takes as long as evaluating this many inputs, and starting on it as that many.
const ENDS_COST: f64 = 5.0;
const START_COST: f64 = 64.0;

/// About this share of the segments is evaluated though nothing changes there, as both sides disagree all along.
const DISAGREEING: f64 = 0.01;

/// How the lines of a tile are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Lines {
    /// The variable that runs along them.
    pub variable: usize,
    /// Each is cut into this many *segments*, whose ends are looked at.
    pub segments: u32,
    /// The whole tile takes about as long as evaluating this many inputs.
    pub cost: u128,
}

impl Lines {
    /// The cheapest way for a tile whose variables have so many values, if one is clearly cheaper than evaluating it all.
    pub fn plan(monotone: impl Iterator<Item = Monotone>, lengths: &[u128]) -> Option<Self> {
        let size = lengths.iter().try_fold(1u128, |size, &length| size.checked_mul(length));
        let size = size.filter(|&size| size <= MOST_INPUTS)?;
        let ways = monotone.flat_map(|Monotone { argument, ulps }| {
            let (length, count) = (lengths[argument], size / lengths[argument]);
            let width =
                (0..lengths.len()).rfind(|&other| other != argument).map_or(0, |other| lengths[other]);
            let most_segments =
                if width >= LEAST_WIDTH && count <= MOST_LINES { length / LEAST_WIDTH } else { 0 };
            (0..u32::BITS)
                .map(|bits| 1 << bits)
                .take_while(move |&segments| u128::from(segments) <= most_segments)
                .map(move |segments: u32| {
                    // The two sides change at nearly the same place, once for each ulp that the result moves.
                    let open = (ulps / f64::from(segments) + DISAGREEING).min(1.0);
                    let of_line =
                        f64::from(segments) * (ENDS_COST + open * START_COST) + open * length as f64;
                    Self { variable: argument, segments, cost: count * of_line.ceil() as u128 }
                })
        });
        ways.min_by_key(|way| way.cost).filter(|way| way.cost <= size / 2)
    }
}

/// One thread's code for the lines along one variable.
pub(super) struct LineWalker {
    variable: usize,
    /// Its arguments are the first and the last value of a segment, and then the other variables.
    ends: Walker,
    /// Its arguments are the other variables, and then this one.
    lines: Walker,
}

impl LineWalker {
    pub fn new(comparison: &Comparison, variable: usize, detail: Detail, isa: Isa) -> Self {
        let count = comparison.signature().arity();
        let order = (0..count).filter(|&at| at != variable).chain([variable]).map(Variable::Argument);
        let reordered = substitute(comparison, &Substitution::new(comparison.signature(), order.collect()));
        let reordered = reordered.expect("models can take their arguments in any order");
        Self {
            variable,
            ends: Walker::new(&comparison_of_ends(&reordered), count, Detail::Results, isa),
            lines: Walker::new(&reordered, count - 1, detail, isa),
        }
    }

    /// Adds a whole tile to a tally. `meaning` is that of its grid.
    pub fn count(
        &mut self,
        grid: &Grid,
        segments: u32,
        meaning: &mut impl Meaning,
        tally: &mut Tally,
        sink: &mut Sink,
    ) -> Result<(), RealError> {
        let mut others = grid.axes.clone();
        let axis = others.remove(self.variable);
        let (length, stride) = (axis.len(), others[self.variable..].iter().map(Axis::len).product());
        for segment in 0..u128::from(segments) {
            let positions =
                length * segment / u128::from(segments)..length * (segment + 1) / u128::from(segments);
            let ends = [positions.start, positions.end - 1].map(|at| axis.part(at..at + 1));
            let of_ends = Grid {
                axes: [&ends[..], &others].concat(),
                first_column: others.len() + 1,
                chosen_rows: None,
            };
            let mut open = OpenLines { width: of_ends.width() as u32, numbers: Vec::new(), sink };
            let count = of_ends.size();
            self.ends.set_grid(of_ends);
            self.ends.walk(0..count, &mut open)?;
            let numbers = open.numbers;

            let axes = others.iter().cloned().chain([axis.part(positions.clone())]).collect();
            let of_lines = Grid { axes, first_column: others.len(), chosen_rows: Some(numbers[..].into()) };
            let inputs = of_lines.size();
            tally.summary.evaluated += 2 * (count - numbers.len() as u128) + inputs;
            self.lines.set_grid(of_lines);
            let meaning =
                Segments { tile: meaning, numbers: &numbers, positions, length, stride, width: grid.width() };
            self.lines.walk(0..inputs, &mut Counter { tally, meaning, sink })?;
        }
        Ok(())
    }
}

/// A comparison that disagrees unless both sides of `comparison` give one and the same number at two values of its
/// last argument. Those two are its first arguments.
fn comparison_of_ends(comparison: &Comparison) -> Comparison {
    let joint = Comparison { tolerance: Tolerance::default(), ..comparison.clone() }.joint(Detail::Results);
    let mut types = comparison.signature().types();
    types.rotate_right(1);
    types.insert(0, types[0]);
    let mut builder = Builder::with_types(&types);
    let arguments = builder.arguments();
    let (mut results, mut is_open) = (Vec::new(), builder.truth(false));
    for &end in &arguments[..2] {
        let new = builder
            .inline_with(&joint, &[&arguments[2..], &[end]].concat(), |builder, _, node| builder.add(node));
        let [got, want, unsettled] = [0, 1, 2].map(|at| new[joint.outputs()[at].index()]);
        results.extend([got, want]);
        is_open = builder.int(IntOp::Or, is_open, unsettled);
    }
    for &other in &results[1..] {
        // A NaN is unequal to anything, and the signs tell the two zeros apart.
        let differs = builder.compare(Predicate::NotEqual, results[0], other);
        let [sign, other_sign] = [results[0], other].map(|x| builder.push(Op::SignBit, &[x], Type::BOOL));
        let signs_differ = builder.int(IntOp::Xor, sign, other_sign);
        let differs = builder.int(IntOp::Or, differs, signs_differ);
        is_open = builder.int(IntOp::Or, is_open, differs);
    }
    let mut never = Builder::with_types(&types);
    let no = never.truth(false);
    Comparison::new(Side::Model(builder.finish(is_open)), Reference::Side(Side::Model(never.finish(no))))
}

/// Collects the lines whose ends leave them open.
struct OpenLines<'a, 'sink> {
    width: u32,
    numbers: Vec<u32>,
    sink: &'a Sink<'sink>,
}

impl Visitor for OpenLines<'_, '_> {
    fn marked(&mut self, row: u128, first_lane: u128, marks: &Marks) -> Examine {
        let first = row as u32 * self.width + first_lane as u32;
        marks.for_each(true, |lane| self.numbers.push(first + lane as u32));
        Examine::None
    }

    fn examined(&mut self, _: &Examined, _: &Places) {}

    fn is_done(&self) -> bool {
        self.sink.is_stopped()
    }
}

/// One segment of each open line, as the rows of a grid.
struct Segments<'a, M> {
    tile: &'a mut M,
    numbers: &'a [u32],
    positions: Range<u128>,
    /// The values of the variable, and the inputs of the tile from one of them to the next.
    length: u128,
    stride: u128,
    /// That of the tile's grid.
    width: u128,
}

impl<M> Segments<'_, M> {
    /// The row and the lane of an input in the tile's grid. That has at most 2^32 inputs.
    #[inline]
    fn place(&self, row: u128, lane: u128) -> (u128, u128) {
        let (line, stride, width) =
            (u64::from(self.numbers[row as usize]), self.stride as u64, self.width as u64);
        let number = (line / stride * self.length as u64 + (self.positions.start + lane) as u64) * stride
            + line % stride;
        ((number / width).into(), (number % width).into())
    }
}

impl<M: Meaning> Meaning for Segments<'_, M> {
    const IS_PLAIN: bool = false;

    /// Only a product has weights that differ, and no line runs along that.
    fn weight(&mut self, row: u128) -> Weight {
        self.tile.weight(self.place(row, 0).0)
    }

    fn first(&mut self, row: u128, lane: u128) -> Vec<u128> {
        let (row, lane) = self.place(row, lane);
        self.tile.first(row, lane)
    }

    fn for_each(&self, row: u128, lane: u128, visit: impl FnMut(&[u128])) {
        let (row, lane) = self.place(row, lane);
        self.tile.for_each(row, lane, visit);
    }

    fn mark(&mut self, row: u128, lanes: impl Iterator<Item = u128>) {
        // A line along the last variable lies in one row of the tile.
        for lane in lanes.take(if self.stride == 1 { 1 } else { usize::MAX }) {
            let (row, lane) = self.place(row, lane);
            self.tile.mark(row, [lane].into_iter());
        }
    }
}
