//! Finding the edges of the stretches in which errors are large.
//!
//! Where code changes from one method to another, the method's own error and its correction terms are mostly at their
//! largest. So the largest error often lies just inside such an edge, though ordinary samples there are no worse than
//! elsewhere. An edge shows as a step in the size of the errors, and bisection finds it.

use fastrand::Rng;

use super::moves::Moves;
use super::pool::Point;
use crate::space::{Candidates, Row, Space};

/// The halvings, which place an edge to within 2^-16 of the argument.
const HALVINGS: i32 = 14;

/// The share to which the size of the errors must fall. A probe measures that to about a tenth.
const STEP: f64 = 0.75;

/// The search for one edge, along one argument.
pub(super) struct Edge {
    /// An input on the side of the large errors, and an error with the sign that most of them have there.
    inside: Point,
    pub argument: usize,
    /// The places from there to a value on the other side.
    span: i128,
    /// The mean fourth power of the errors at the two ends, once they have been probed.
    sizes: Vec<f64>,
    halvings: i32,
}

impl Edge {
    pub fn new(start: Point, moves: &[Moves], rng: &mut Rng) -> Self {
        let argument = rng.usize(..moves.len());
        let span = 1i128 << moves[argument].reach_keeping(rng.i32(2..=3), start.row[argument]);
        let span = if rng.bool() { span } else { -span };
        Self { inside: start, argument, span, sizes: Vec::new(), halvings: 0 }
    }

    pub fn is_found(&self) -> bool {
        self.halvings == HALVINGS
    }

    /// Whether the errors drop there, and do not just slope.
    pub fn is_step(&self) -> bool {
        matches!(self.sizes[..], [inside, outside] if outside < STEP * inside)
    }

    /// Whether two searches have ended at one place, with errors of one sign.
    pub fn is_like(&self, other: &Self) -> bool {
        let mut distances =
            self.inside.row.iter().zip(other.inside.row).map(|(own, other)| own.abs_diff(other));
        (self.inside.error < 0.0) == (other.inside.error < 0.0)
            && distances.all(|distance| distance <= 8 * self.span.unsigned_abs())
    }

    /// The place that is looked at next: the two ends, and then each middle.
    fn probed(&self, space: &Space) -> Row {
        self.moved(space, [0, self.span, self.span / 2][self.sizes.len()])
    }

    fn moved(&self, space: &Space, places: i128) -> Row {
        let mut row = self.inside.row;
        row[self.argument] = space.axes[self.argument].moved(row[self.argument], places);
        row
    }

    /// Adds exactly `count` candidates from that place.
    pub fn probe(&self, space: &Space, moves: &[Moves], count: usize, rng: &mut Rng, batch: &mut Candidates) {
        let centre = self.probed(space);
        let reaches = space.row(|at, _| moves[at].reach_keeping(HALVINGS + 3, centre[at]) as u128);
        for _ in 0..count {
            batch.push_each(|at, _| moves[at].step(rng, centre[at], reaches[at] as i32));
        }
    }

    /// Learns from the errors of a probe.
    pub fn narrow(&mut self, space: &Space, errors: &[f64]) {
        let mean = |power| errors.iter().map(|error| error.powi(power)).sum::<f64>() / errors.len() as f64;
        let size = mean(4);
        let &[inside, outside] = &self.sizes[..] else { return self.sizes.push(size) };
        let is_inside = size * size > inside * outside;
        if is_inside {
            self.inside = Point { row: self.probed(space), error: mean(5) };
        }
        self.sizes[usize::from(!is_inside)] = size;
        self.span /= 2;
        self.halvings += 1;
    }

    /// A place a little inside the edge, at up to 2^7 times the distance that is left open.
    pub fn nearby(&self, space: &Space, rng: &mut Rng) -> Point {
        let most = self.span.abs().max(1) << rng.u32(4..=7);
        Point { row: self.moved(space, -self.span.signum() * rng.i128(0..=most)), ..self.inside }
    }
}
