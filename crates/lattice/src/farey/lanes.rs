//! The loop: one curve in each lane. A step finds the vertex in binary64, and clears [`LINES`] lines in
//! binary32. Each pass over the lanes is short and has no branch, so it becomes vector code that overlaps well.

use super::doubts::{Doubt, Doubts};
use super::narrow::Narrow;
use super::{Column, Curve, Hit, LANES, LINES, Walk, greater, lesser};
use crate::simd::Loop;

/// Adding and subtracting this rounds a number of at most 1 in magnitude to a multiple of `2^-51`.
const QUANTIZER: f64 = 3.0;

/// The slopes at the ends of a curve are below 1, so this covers their roundings and the quantizer's.
const SLOPE_MARGIN: f64 = 1.0 / (1u64 << 48) as f64;

/// As the next line: the fraction has no more lines.
const FINISHED: f64 = f64::NEG_INFINITY;

/// As the next line: the fraction has not been started.
const FRESH: f64 = f64::MIN;

#[inline(always)]
fn fraction(x: f64) -> f64 {
    x - x.round_ties_even()
}

/// `p / q`
#[derive(Clone, Copy)]
struct Fraction {
    p: f64,
    q: f64,
}

impl Fraction {
    /// `times` this, added to `other` in numerator and denominator.
    #[inline(always)]
    fn onto(self, times: f64, other: Self) -> Self {
        Self { p: times.mul_add(self.p, other.p), q: times.mul_add(self.q, other.q) }
    }

    /// The neighbour on the side away from the neighbour `other`. `inverse` is `1 / q`.
    #[inline(always)]
    fn next(self, other: Self, inverse: f64, walk: &Walk) -> Self {
        // The half keeps the roundings from changing the floor.
        let times = ((other.q + (walk.order + 0.5)) * inverse).floor();
        self.onto(times, Self { p: -other.p, q: -other.q })
    }
}

#[repr(align(64))]
struct Lanes {
    value: Column,
    slope: [Column; 2],
    bend: [Column; 3],
    /// `1 / 2 c2`, `3 c3 / 2 c2` and `2 c4 / c2`.
    to_vertex: [Column; 3],
    /// `F(±T)` is `mean ± (tilt - s T)`.
    mean: Column,
    tilt: Column,
    /// [`Walk::depth`] over `c2`.
    depth: Column,
    /// No slope of the curve is above this.
    last_slope: Column,
    /// The fraction before the present one, and that one.
    p: [Column; 2],
    q: [Column; 2],
    /// `1 / q`
    inverse: Column,
    next_line: Column,

    /// `s` and `t*`
    tangent: Column,
    vertex: Column,
    /// `k` and `q D`, for the first line of this step.
    line: Column,
    level: Column,
    narrow: Narrow,
}

impl Lanes {
    /// Spare lanes repeat the last curve.
    #[inline(always)]
    fn new(walk: &Walk, curves: &[Curve]) -> Self {
        let zero = [0.0; LANES];
        let mut this = Self {
            value: zero,
            slope: [zero; 2],
            bend: [zero; 3],
            to_vertex: [zero; 3],
            mean: zero,
            tilt: zero,
            depth: zero,
            last_slope: zero,
            p: [zero; 2],
            q: [zero; 2],
            inverse: zero,
            next_line: [FRESH; LANES],
            line: zero,
            level: zero,
            tangent: zero,
            vertex: zero,
            narrow: Narrow::new(),
        };
        for lane in 0..LANES {
            let curve = &curves[lane.min(curves.len() - 1)];
            this.value[lane] = curve.value;
            this.slope.iter_mut().zip(curve.slope).for_each(|(column, term)| column[lane] = term);
            this.bend.iter_mut().zip(curve.bend).for_each(|(column, term)| column[lane] = term);
        }
        let mut first_slope = zero;
        for (lane, first_slope) in first_slope.iter_mut().enumerate() {
            *first_slope = this.prepare(walk, lane);
        }
        this.start(walk, &first_slope);
        this
    }

    /// Sets what a lane keeps of its curve. Returns a multiple of `2^-51` that no slope of the curve is below.
    #[inline(always)]
    fn prepare(&mut self, walk: &Walk, lane: usize) -> f64 {
        let (c2, c3, c4) = (self.bend[0][lane], self.bend[1][lane], self.bend[2][lane]);
        let half_inverse = 0.5 / c2;
        self.to_vertex[0][lane] = half_inverse;
        self.to_vertex[1][lane] = 3.0 * c3 * half_inverse;
        self.to_vertex[2][lane] = 4.0 * c4 * half_inverse;
        self.narrow.bend[0][lane] = c2 as f32;
        self.narrow.bend[1][lane] = (6.0 * c3 * half_inverse) as f32;
        // If this underflows it errs by `2^-149`, and `t^2` is below `2^100`.
        self.narrow.bend[2][lane] = (12.0 * c4 * half_inverse) as f32;
        self.narrow.skew[lane] = (-c3 * half_inverse) as f32;
        let square = walk.reach * walk.reach;
        self.mean[lane] = c4.mul_add(square, c2).mul_add(square, self.value[lane]);
        self.tilt[lane] = c3 * square * walk.reach;
        self.depth[lane] = 2.0 * walk.depth * half_inverse;
        let middle = (3.0 * c3).mul_add(square, self.slope[0][lane]);
        let spread = (4.0 * c4).mul_add(square, 2.0 * c2).mul_add(walk.reach, SLOPE_MARGIN);
        self.last_slope[lane] = middle + spread;
        (middle - spread + QUANTIZER) - QUANTIZER
    }

    #[inline(always)]
    fn fraction(&self, which: usize, lane: usize) -> Fraction {
        Fraction { p: self.p[which][lane], q: self.q[which][lane] }
    }

    #[inline(always)]
    fn set_fraction(&mut self, which: usize, lane: usize, fraction: Fraction) {
        (self.p[which][lane], self.q[which][lane]) = (fraction.p, fraction.q);
    }

    /// Closes in on each first slope from both sides, by its continued fraction, and starts at the lower one.
    ///
    /// Each `p - q slope` is a multiple of `2^-51` of at most 1, so it is exact, and so is a quotient's floor.
    #[inline(always)]
    fn start(&mut self, walk: &Walk, slopes: &Column) {
        for (lane, slope) in slopes.iter().enumerate() {
            self.set_fraction(1, lane, Fraction { p: slope.floor(), q: 1.0 });
            self.set_fraction(0, lane, Fraction { p: slope.floor() + 1.0, q: 1.0 });
        }
        let mut has_room = true;
        while has_room {
            self.close_in(walk, slopes, 0);
            self.close_in(walk, slopes, 1);
            has_room =
                (0..LANES).fold(false, |any, lane| any | (self.q[0][lane] + self.q[1][lane] <= walk.order));
        }
        for lane in 0..LANES {
            let (above, below) = (self.fraction(0, lane), self.fraction(1, lane));
            self.inverse[lane] = below.q.recip();
            self.set_fraction(0, lane, below.next(above, self.inverse[lane], walk));
        }
    }

    #[inline(always)]
    fn close_in(&mut self, walk: &Walk, slopes: &Column, which: usize) {
        for (lane, &slope) in slopes.iter().enumerate() {
            let (moved, other) = (self.fraction(which, lane), self.fraction(1 - which, lane));
            let excess = |fraction: Fraction| (-fraction.q).mul_add(slope, fraction.p).abs();
            let times = lesser(excess(moved) / excess(other), (walk.order - moved.q) / other.q).floor();
            self.set_fraction(which, lane, other.onto(times, moved));
        }
    }

    /// `F(t)`
    #[inline(always)]
    fn height(&self, lane: usize, t: f64) -> f64 {
        let bend = self.bend[2][lane].mul_add(t, self.bend[1][lane]).mul_add(t, self.bend[0][lane]);
        bend.mul_add(t, -self.tangent[lane]).mul_add(t, self.value[lane])
    }

    /// Moves on to the next fraction where the present one has no more lines.
    #[inline(always)]
    fn advance(&mut self, walk: &Walk) {
        for lane in 0..LANES {
            let (before, present) = (self.fraction(0, lane), self.fraction(1, lane));
            let after = present.next(before, self.inverse[lane], walk);
            let moves = self.next_line[lane] == FINISHED;
            let either = |new: Fraction, old: Fraction| Fraction {
                p: if moves { new.p } else { old.p },
                q: if moves { new.q } else { old.q },
            };
            let (before, present) = (either(present, before), either(after, present));
            self.set_fraction(0, lane, before);
            self.set_fraction(1, lane, present);
            self.inverse[lane] = present.q.recip();
            self.narrow.rest[lane] = before.q.mul_add(self.last_slope[lane], -before.p) as f32;
        }
    }

    #[inline(always)]
    fn find_vertex(&mut self) {
        for lane in 0..LANES {
            let (q, inverse) = (self.q[1][lane], self.inverse[lane]);
            let excess = (-q).mul_add(self.slope[0][lane], self.p[1][lane]);
            self.tangent[lane] = excess.mul_add(inverse, -self.slope[1][lane]);
            let first = self.tangent[lane] * self.to_vertex[0][lane];
            let better = |t: f64| {
                (-(t * t)).mul_add(self.to_vertex[2][lane].mul_add(t, self.to_vertex[1][lane]), first)
            };
            self.vertex[lane] = better(better(better(first)));
            self.narrow.q[lane] = q as f32;
            self.narrow.shift[lane] = fraction(self.q[0][lane] * inverse) as f32;
        }
    }

    /// Chooses the next lines of the present fraction.
    #[inline(always)]
    fn aim(&mut self, walk: &Walk) {
        for lane in 0..LANES {
            let (q, inverse, vertex) = (self.q[1][lane], self.inverse[lane], self.vertex[lane]);
            let bottom = self.height(lane, vertex);
            // `F` is convex: it is greatest at an end, and least at an end unless the vertex lies between them.
            let tilt = (-self.tangent[lane]).mul_add(walk.reach, self.tilt[lane]).abs();
            let low = if vertex.abs() > walk.reach + walk.drift { self.mean[lane] - tilt } else { bottom };
            let high = lesser(self.mean[lane] + tilt, (inverse * inverse).mul_add(self.depth[lane], bottom));
            let slack = (vertex * vertex).mul_add(walk.slack_growth, walk.slack);
            let line = greater((q * (low - slack)).ceil(), self.next_line[lane]);
            let next = line + LINES as f64;
            self.next_line[lane] = if next > q * (high + slack) { FINISHED } else { next };
            self.line[lane] = line;
            self.level[lane] = (-q).mul_add(bottom, line);
        }
        for lane in 0..LANES {
            let place = self.line[lane].mul_add(self.q[0][lane], self.vertex[lane]) * self.inverse[lane];
            self.narrow.place[lane] = fraction(place) as f32;
            self.narrow.level[lane] = self.level[lane] as f32;
            self.narrow.vertex[lane] = self.vertex[lane] as f32;
        }
    }

    #[inline(always)]
    fn doubt(&self, lane: usize, curve: u32) -> Doubt {
        Doubt {
            curve,
            value: self.value[lane],
            bend: [self.bend[0][lane], self.bend[1][lane], self.bend[2][lane]],
            q: [self.q[0][lane], self.q[1][lane]],
            tangent: self.tangent[lane],
            vertex: self.vertex[lane],
            line: self.line[lane],
            level: self.level[lane],
        }
    }
}

/// The search of up to [`LANES`] curves.
pub(super) struct Batch<'a> {
    pub walk: &'a Walk,
    pub curves: &'a [Curve],
    pub first_curve: u32,
    pub hits: &'a mut Vec<Hit>,
}

impl Loop for Batch<'_> {
    #[inline(always)]
    fn run(self) {
        let walk = &{ *self.walk };
        let mut lanes = Lanes::new(walk, self.curves);
        let mut doubts = Doubts::new();
        loop {
            lanes.advance(walk);
            lanes.find_vertex();
            lanes.aim(walk);
            let (any_doubtful, any_busy) = lanes.narrow.clear(walk);
            if !any_busy {
                return doubts.settle(walk, self.hits);
            }
            if !any_doubtful {
                continue;
            }
            for (group, marks) in lanes.narrow.is_doubtful.as_chunks::<32>().0.iter().enumerate() {
                let mut mask = (0..).zip(marks).fold(0, |mask, (bit, mark)| mask | mark << bit);
                while mask != 0 {
                    let lane = 32 * group + mask.trailing_zeros() as usize % 32;
                    mask &= mask - 1;
                    if lane < self.curves.len() {
                        doubts.push(lanes.doubt(lane, self.first_curve + lane as u32), walk, self.hits);
                    }
                }
            }
        }
    }
}
