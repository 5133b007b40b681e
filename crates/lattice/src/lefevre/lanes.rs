//! The loop: one strip in each lane. Each pass over the lanes is short and has no branch, so the compiler
//! turns it into vector code and the processor overlaps its iterations.

use super::{Hit, LANES, Sieve, Strip};
use crate::simd::Loop;

/// Adding this rounds a number below `2^51` to an integer.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// Widens a computed bound by far more than the three roundings that made it.
const SLACK: f64 = 1.0 + 1.0 / (1u64 << 40) as f64;

/// A basis whose squared lengths sum to more may have lost exactness, and is made anew. Below it every
/// entry is under 2, and Euclid's steps never lengthen a vector.
const LARGEST_BASIS: f64 = 3.0;

/// Each step divides a length by at least `1 + sqrt 2`, and lengths start within `2^24` of their goal.
const MOST_ROUNDS: usize = 12;

/// An interval with more candidates than this is reported as crowded. It also keeps each `|g_i|` small
/// enough that `q_0 g_1 - q_1 g_0` rounds to the right integer.
const MOST_CANDIDATES: f64 = 32.0;

type Column = [f64; LANES];

/// `(q * weight, d)`
#[derive(Clone, Copy)]
struct Vector {
    q: f64,
    d: f64,
}

impl Vector {
    #[inline(always)]
    fn dot(self, other: Self) -> f64 {
        self.q.mul_add(other.q, self.d * other.d)
    }

    /// One step of Euclid's algorithm, with the quotient that leaves the shortest vector.
    #[inline(always)]
    fn reduced(self, by: Self) -> Self {
        let quotient = (self.dot(by) / by.dot(by)).round_ties_even();
        Self { q: (-quotient).mul_add(by.q, self.q), d: (-quotient).mul_add(by.d, self.d) }
    }

    /// `q b` modulo 1, given `b / weight`; and the bound on `|g|`.
    #[inline(always)]
    fn coordinate(self, sieve: &Sieve, scaled_value: f64) -> (f64, f64) {
        let whole = self.q.mul_add(scaled_value, ROUNDER) - ROUNDER;
        let bound =
            self.q.abs().mul_add(sieve.width / sieve.weight * SLACK, self.d.abs() * (sieve.reach * SLACK));
        (self.q.mul_add(scaled_value, -whole), bound)
    }
}

#[inline(always)]
fn fraction(x: f64) -> f64 {
    x - x.round_ties_even()
}

/// The curve on one interval.
#[derive(Clone, Copy)]
struct Arc {
    value: f64,
    slope: f64,
    curve: f64,
}

impl Arc {
    /// The value of the nearest line at the centre, divided by the weight.
    #[inline(always)]
    fn scaled_line(self, sieve: &Sieve) -> f64 {
        self.curve.mul_add(sieve.reach * sieve.reach / 2.0, self.value) * sieve.weight.recip()
    }

    /// The offset that has the coordinates `g`, and the curve's distance from an integer there.
    #[inline(always)]
    fn at(self, sieve: &Sieve, basis: [Vector; 2], g: [f64; 2]) -> (f64, f64) {
        let u = (basis[0].q.mul_add(g[1], -(basis[1].q * g[0])) * sieve.weight.recip()).round_ties_even();
        (u, fraction(self.curve.mul_add(u, self.slope).mul_add(u, self.value)).abs())
    }
}

#[repr(align(64))]
struct Lanes {
    value_terms: [Column; 5],
    slope_terms: [Column; 4],
    curve: Column,
    value: Column,
    slope: Column,
    q: [Column; 2],
    d: [Column; 2],
    /// The sum of the squared lengths of the basis, before it was reduced.
    size: Column,
}

#[inline(always)]
fn horner<const N: usize>(terms: &[Column; N], lane: usize, j: f64) -> f64 {
    let mut sum = terms[N - 1][lane];
    for i in (0..N - 1).rev() {
        sum = sum.mul_add(j, terms[i][lane]);
    }
    sum
}

impl Lanes {
    /// Spare lanes repeat the last strip.
    #[inline(always)]
    fn new(strips: &[Strip]) -> Self {
        let zero = [0.0; LANES];
        let mut this = Self {
            value_terms: [zero; 5],
            slope_terms: [zero; 4],
            curve: zero,
            value: zero,
            slope: zero,
            q: [zero; 2],
            d: [zero; 2],
            size: zero,
        };
        for lane in 0..LANES {
            let strip = &strips[lane.min(strips.len() - 1)];
            this.value_terms.iter_mut().zip(strip.value).for_each(|(column, term)| column[lane] = term);
            this.slope_terms.iter_mut().zip(strip.slope).for_each(|(column, term)| column[lane] = term);
            this.curve[lane] = strip.curve;
        }
        this
    }

    #[inline(always)]
    fn vector(&self, which: usize, lane: usize) -> Vector {
        Vector { q: self.q[which][lane], d: self.d[which][lane] }
    }

    #[inline(always)]
    fn set_vector(&mut self, which: usize, lane: usize, vector: Vector) {
        (self.q[which][lane], self.d[which][lane]) = (vector.q, vector.d);
    }

    #[inline(always)]
    fn arc(&self, lane: usize) -> Arc {
        Arc { value: self.value[lane], slope: self.slope[lane], curve: self.curve[lane] }
    }

    #[inline(always)]
    fn slope_at(&self, sieve: &Sieve, lane: usize, j: f64) -> f64 {
        (horner(&self.slope_terms, lane, j) + sieve.quantizer) - sieve.quantizer
    }

    #[inline(always)]
    fn reset(&mut self, sieve: &Sieve, lane: usize) {
        self.set_vector(0, lane, Vector { q: 0.0, d: 1.0 });
        self.set_vector(1, lane, Vector { q: sieve.weight, d: fraction(self.slope[lane]) });
    }

    #[inline(always)]
    fn reduce(&mut self, which: usize) {
        for lane in 0..LANES {
            self.set_vector(which, lane, self.vector(which, lane).reduced(self.vector(1 - which, lane)));
        }
    }

    /// Expands the continued fraction of each first slope.
    #[inline(always)]
    fn start(&mut self, sieve: &Sieve) {
        for lane in 0..LANES {
            self.slope[lane] = self.slope_at(sieve, lane, sieve.first);
            self.reset(sieve, lane);
        }
        for _ in 0..MOST_ROUNDS {
            let before = self.q[1];
            self.reduce(0);
            self.reduce(1);
            if before == self.q[1] {
                break;
            }
        }
    }

    /// Moves to interval `j`, and carries the basis along.
    #[inline(always)]
    fn advance(&mut self, sieve: &Sieve, j: f64) {
        for lane in 0..LANES {
            self.value[lane] = fraction(horner(&self.value_terms, lane, j));
            let slope = self.slope_at(sieve, lane, j);
            let shear = (slope - self.slope[lane]) * sieve.weight.recip();
            self.slope[lane] = slope;
            self.d[0][lane] = self.q[0][lane].mul_add(shear, self.d[0][lane]);
            self.d[1][lane] = self.q[1][lane].mul_add(shear, self.d[1][lane]);
            let (first, second) = (self.vector(0, lane), self.vector(1, lane));
            self.size[lane] = first.dot(first) + second.dot(second);
        }
        // Three steps gain a factor of at least `(1 + sqrt 2)^3`, which outruns a shear of 8.
        self.reduce(0);
        self.reduce(1);
        self.reduce(0);
    }

    /// The lanes whose interval has a hit, or more than one candidate, or a spoilt basis.
    #[inline(always)]
    fn suspects(&self, sieve: &Sieve) -> u64 {
        let mut mask = 0;
        for lane in 0..LANES {
            let (arc, basis) = (self.arc(lane), [self.vector(0, lane), self.vector(1, lane)]);
            let line = arc.scaled_line(sieve);
            let ((g0, bound0), (g1, bound1)) =
                (basis[0].coordinate(sieve, line), basis[1].coordinate(sieve, line));
            let reached = (g0.abs() <= bound0) & (g1.abs() <= bound1);
            let several = (g0.abs() + bound0 >= 1.0) | (g1.abs() + bound1 >= 1.0);
            let near = arc.at(sieve, basis, [g0, g1]).1 <= sieve.tolerance;
            let sound = self.size[lane] <= LARGEST_BASIS;
            mask |= u64::from(reached & (several | near) | !sound) << lane;
        }
        mask
    }

    /// Tries every candidate of one lane.
    #[inline(always)]
    fn examine(&mut self, sieve: &Sieve, lane: usize, mut report: impl FnMut(Option<(i32, f64)>)) {
        let sound = self.size[lane] <= LARGEST_BASIS;
        if !sound {
            self.reset(sieve, lane);
            for which in (0..2 * MOST_ROUNDS).map(|step| step % 2) {
                self.set_vector(which, lane, self.vector(which, lane).reduced(self.vector(1 - which, lane)));
            }
        }
        let (arc, basis) = (self.arc(lane), [self.vector(0, lane), self.vector(1, lane)]);
        let line = arc.scaled_line(sieve);
        let ((g0, bound0), (g1, bound1)) =
            (basis[0].coordinate(sieve, line), basis[1].coordinate(sieve, line));
        let (low0, low1) = ((-bound0 - g0).ceil(), (-bound1 - g1).ceil());
        let (count0, count1) = ((bound0 - g0).floor() - low0 + 1.0, (bound1 - g1).floor() - low1 + 1.0);
        if count0 * count1 > MOST_CANDIDATES {
            return report(None);
        }
        let (mut i0, mut i1) = (0.0, 0.0);
        for _ in 0..(count0 * count1) as u32 {
            let (u, distance) = arc.at(sieve, basis, [g0 + (low0 + i0), g1 + (low1 + i1)]);
            if distance <= sieve.tolerance && -sieve.reach <= u && u < sieve.reach {
                report(Some((u as i32, distance)));
            }
            (i0, i1) = if i0 + 1.0 < count0 { (i0 + 1.0, i1) } else { (0.0, i1 + 1.0) };
        }
    }

    /// The exhaustive search: the lanes whose one point is a hit.
    #[inline(always)]
    fn scan(&self, sieve: &Sieve, j: f64) -> u64 {
        let mut mask = 0;
        for lane in 0..LANES {
            mask |= u64::from(self.distance(lane, j) <= sieve.tolerance) << lane;
        }
        mask
    }

    #[inline(always)]
    fn distance(&self, lane: usize, j: f64) -> f64 {
        fraction(horner(&self.value_terms, lane, j)).abs()
    }
}

/// The search of up to [`LANES`] strips.
pub(super) struct Batch<'a> {
    pub sieve: &'a Sieve,
    pub strips: &'a [Strip],
    pub first_strip: u32,
    pub hits: &'a mut Vec<Hit>,
}

impl Loop for Batch<'_> {
    #[inline(always)]
    fn run(self) {
        run(self.sieve, self.strips, self.first_strip, self.hits);
    }
}

#[inline(always)]
fn run(sieve: &Sieve, strips: &[Strip], first_strip: u32, hits: &mut Vec<Hit>) {
    let sieve = &{ *sieve };
    let mut lanes = Lanes::new(strips);
    let exhaustive = sieve.reach == 0.0;
    if !exhaustive {
        lanes.start(sieve);
    }
    for step in 0..sieve.intervals as u32 {
        let j = sieve.first + f64::from(step);
        let mut mask = if exhaustive {
            lanes.scan(sieve, j)
        } else {
            lanes.advance(sieve, j);
            lanes.suspects(sieve)
        };
        mask &= u64::MAX >> (LANES - strips.len());
        while mask != 0 {
            let lane = mask.trailing_zeros() as usize % LANES;
            mask &= mask - 1;
            let mut report =
                |point| hits.push(Hit { strip: first_strip + lane as u32, interval: j as i32, point });
            if exhaustive {
                report(Some((0, lanes.distance(lane, j))));
            } else {
                lanes.examine(sieve, lane, report);
            }
        }
    }
}
