//! The part of a step that binary32 serves. Lengths are in units of `q`, so the lattice points are the integers.

use super::{Column, LANES, LINES, Walk, greater, lesser};

/// The error of a place among a line's lattice points, in binary32: its six parts each take a
/// rounding of `2^-26`, and their sum, which is below 4, two of `2^-23`.
const PLACE_ERROR: f32 = 1.0 / (1 << 20) as f32;

/// Widens a bound by far more than the few roundings in binary32 that made it.
const SLACK: f32 = 1.0 + 1.0 / (1 << 16) as f32;

/// The distance to the nearest integer.
#[inline(always)]
fn gap(x: f32) -> f32 {
    (x - x.round_ties_even()).abs()
}

#[repr(align(64))]
pub(super) struct Narrow {
    /// `c2`, and the terms of `h'' / 2 c2` in `t` and `t^2`.
    pub bend: [Column<f32>; 3],
    /// `-γ`
    pub skew: Column<f32>,
    /// Positive while the curve has slopes that no fraction has served.
    pub rest: Column<f32>,
    pub q: Column<f32>,
    pub vertex: Column<f32>,
    pub level: Column<f32>,
    /// The vertex among the lattice points of the first line, and what each further line adds to that.
    pub place: Column<f32>,
    pub shift: Column<f32>,
    /// What each line adds to `u^2`.
    square_per_line: Column<f32>,
    pub is_doubtful: Column<u32>,
}

impl Narrow {
    #[inline(always)]
    pub fn new() -> Self {
        let zero = [0.0; LANES];
        Self {
            bend: [zero; 3],
            skew: zero,
            rest: zero,
            q: zero,
            vertex: zero,
            level: zero,
            place: zero,
            shift: zero,
            square_per_line: zero,
            is_doubtful: [0; LANES],
        }
    }

    /// Marks the lanes in which a lattice point may lie on a cut. Says if any lane is marked, and if any is
    /// still at work.
    #[inline(always)]
    pub fn clear(&mut self, walk: &Walk) -> (bool, bool) {
        for lane in 0..LANES {
            let (q, vertex) = (self.q[lane], self.vertex[lane]);
            let variation = self.bend[2][lane].mul_add(vertex, self.bend[1][lane]) * vertex;
            let bend = variation.mul_add(self.bend[0][lane], self.bend[0][lane]);
            self.square_per_line[lane] = (q * q * q * bend).recip();
        }
        let widened = |bound: f64| bound as f32 * SLACK;
        let (drift, warp, blur) = (widened(walk.drift), widened(walk.warp), widened(walk.blur));
        let slack = widened(walk.slack * walk.flatness);
        let slack_growth = widened(walk.slack_growth * walk.flatness);
        let (mut any_doubtful, mut any_busy) = (0, 0);
        for lane in 0..LANES {
            let (q, vertex) = (self.q[lane], self.vertex[lane]);
            let first_square = self.level[lane] * self.square_per_line[lane];
            let skew = self.skew[lane] * q;
            let (mut nearest, mut cuts) = (1.0, [0.0; LINES]);
            for (line, cut) in cuts.iter_mut().enumerate() {
                let (square, middle) = match line {
                    0 => (greater(first_square, 0.0), self.place[lane]),
                    _ => (
                        (line as f32).mul_add(self.square_per_line[lane], first_square),
                        (line as f32).mul_add(self.shift[lane], self.place[lane]),
                    ),
                };
                *cut = square.sqrt();
                // The lesser of the gaps of `middle + cut` and `middle - cut`.
                nearest = lesser(nearest, (gap(skew.mul_add(square, middle)) - gap(*cut)).abs());
            }
            let farthest = cuts[LINES - 1];
            let error = (warp * q).mul_add(farthest, blur).mul_add(farthest, PLACE_ERROR);
            // From `|w^2 - u^2| <= a` follows `|w - u| u <= a`. These two are in units of 1.
            let excess = (nearest - error).mul_add(q, -drift) * (cuts[0] * q);
            let square_error = (vertex * vertex).mul_add(slack_growth, slack);
            let is_busy = u32::from(self.rest[lane] > 0.0);
            self.is_doubtful[lane] = is_busy & u32::from(excess <= square_error);
            any_doubtful |= self.is_doubtful[lane];
            any_busy |= is_busy;
        }
        (any_doubtful != 0, any_busy != 0)
    }
}
