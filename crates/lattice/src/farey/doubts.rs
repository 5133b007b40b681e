//! The steps that binary32 could not clear. They wait until they fill the lanes. Then the same test is made in
//! binary64, and the curve itself is evaluated at each lattice point that is left.

use super::{Hit, LINES, Walk, greater, lesser};

/// How many steps wait.
const WAITING: usize = 32;

/// Widens a bound by far more than the few roundings that made it.
const SLACK: f64 = 1.0 + 1.0 / (1u64 << 40) as f64;

type Column<T = f64> = [T; WAITING];

/// One step of one lane, with the names that [`super::lanes`] gives its parts.
pub(super) struct Doubt {
    pub curve: u32,
    pub value: f64,
    pub bend: [f64; 3],
    pub q: [f64; 2],
    pub tangent: f64,
    pub vertex: f64,
    pub line: f64,
    pub level: f64,
}

/// The lanes from `count` on hold earlier steps or zeros, and have no points.
#[repr(align(64))]
pub(super) struct Doubts {
    value: Column,
    bend: [Column; 3],
    q: [Column; 2],
    inverse: Column,
    tangent: Column,
    vertex: Column,
    line: Column,
    level: Column,
    curve: Column<u32>,
    count: usize,
}

impl Doubts {
    #[inline(always)]
    pub fn new() -> Self {
        let zero = [0.0; WAITING];
        Self {
            value: zero,
            bend: [zero; 3],
            q: [zero; 2],
            inverse: zero,
            tangent: zero,
            vertex: zero,
            line: zero,
            level: zero,
            curve: [0; WAITING],
            count: 0,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, doubt: Doubt, walk: &Walk, hits: &mut Vec<Hit>) {
        let lane = self.count % WAITING;
        self.curve[lane] = doubt.curve;
        self.value[lane] = doubt.value;
        self.bend.iter_mut().zip(doubt.bend).for_each(|(column, term)| column[lane] = term);
        self.q.iter_mut().zip(doubt.q).for_each(|(column, q)| column[lane] = q);
        self.tangent[lane] = doubt.tangent;
        self.vertex[lane] = doubt.vertex;
        self.line[lane] = doubt.line;
        self.level[lane] = doubt.level;
        self.count += 1;
        if self.count == WAITING {
            self.settle(walk, hits);
        }
    }

    /// Appends the hits of the steps that wait.
    #[inline(always)]
    pub fn settle(&mut self, walk: &Walk, hits: &mut Vec<Hit>) {
        if self.count == 0 {
            return;
        }
        let [mut square_per_line, mut skew, mut drift, mut end] = [[0.0; WAITING]; 4];
        for lane in 0..WAITING {
            let (c2, c3, c4) = (self.bend[0][lane], self.bend[1][lane], self.bend[2][lane]);
            let vertex = self.vertex[lane];
            self.inverse[lane] = self.q[1][lane].recip();
            square_per_line[lane] =
                self.inverse[lane] / (6.0 * c4).mul_add(vertex, 3.0 * c3).mul_add(vertex, c2);
            skew[lane] = -0.5 * c3 / c2;
            // From `|w^2 - u^2| <= a` follow `|w - u| <= a / u` and `|w - u| <= sqrt(a)`. The first `u` is least.
            let square_error = (vertex * vertex).mul_add(walk.slack_growth, walk.slack) * walk.flatness;
            let divisor = greater(self.level[lane] * square_per_line[lane], square_error).sqrt();
            drift[lane] = (square_error / divisor).mul_add(SLACK, walk.drift);
            end[lane] = if lane < self.count { walk.reach - 1.0 } else { f64::NEG_INFINITY };
        }
        for step in (0..LINES).map(|step| step as f64) {
            let (mut first, mut last) = ([[0.0; WAITING]; 2], [[0.0; WAITING]; 2]);
            let mut has_points = false;
            for lane in 0..WAITING {
                let square = greater(self.level[lane] + step, 0.0) * square_per_line[lane];
                let cut = square.sqrt();
                let middle = skew[lane].mul_add(square, self.vertex[lane]);
                let error = walk.warp.mul_add(square, walk.fine_blur.mul_add(cut, drift[lane]));
                let residue = (self.line[lane] + step) * self.q[0][lane];
                for (side, root) in [middle - cut, middle + cut].into_iter().enumerate() {
                    // The half keeps the roundings from losing the first point of the curve.
                    let start = greater(root - error, -walk.reach - 0.5);
                    let steps = ((start + residue) * self.inverse[lane]).ceil();
                    first[side][lane] = steps.mul_add(self.q[1][lane], -residue);
                    last[side][lane] = lesser(root + error, end[lane]);
                    has_points |= first[side][lane] <= last[side][lane];
                }
            }
            if has_points {
                for side in 0..2 {
                    self.evaluate(walk, step, &mut first[side], &last[side], hits);
                }
            }
        }
        self.count = 0;
    }

    /// Tries every lattice point of a line from `point` to `last`.
    #[inline(always)]
    fn evaluate(&self, walk: &Walk, step: f64, point: &mut Column, last: &Column, hits: &mut Vec<Hit>) {
        let mut has_points = true;
        while has_points {
            has_points = false;
            let (mut distance, mut has_hits) = ([0.0; WAITING], false);
            for lane in 0..WAITING {
                let t = point[lane];
                let bend = self.bend[2][lane].mul_add(t, self.bend[1][lane]).mul_add(t, self.bend[0][lane]);
                let height = bend.mul_add(t, -self.tangent[lane]).mul_add(t, self.value[lane]);
                let excess = (self.line[lane] + step).mul_add(self.inverse[lane], -height);
                distance[lane] = if t <= last[lane] { excess.abs() } else { f64::INFINITY };
                has_hits |= distance[lane] <= walk.tolerance;
                point[lane] = t + self.q[1][lane];
                has_points |= point[lane] <= last[lane];
            }
            if !has_hits {
                continue;
            }
            for lane in (0..self.count).filter(|&lane| distance[lane] <= walk.tolerance) {
                let offset = point[lane] - self.q[1][lane];
                if offset >= -walk.reach {
                    hits.push(Hit {
                        curve: self.curve[lane],
                        offset: offset as i64,
                        distance: distance[lane],
                    });
                }
            }
        }
    }
}
