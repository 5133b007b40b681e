//! The Farey walk: where does a convex curve meet the integers?
//!
//! Lefèvre's test must keep an interval so short that the curve stays near one line. This one solves for the
//! bend, and so takes steps about eight times as long.
//!
//! Let `z(t) = value + slope t + h(t)`, where `h(t) = c2 t^2 + c3 t^3 + c4 t^4` is convex. Every slope of the
//! curve is within `1 / qQ` of one of its two neighbours `p / q` among the fractions with denominators up to
//! the *order* `Q` (Dirichlet). The walk visits these fractions in ascending order. For each, every point
//! `(n, y)` of the integer lattice lies on one of the *lines* `q y - p n = k`, and there
//!
//! ```text
//! z(n) - y = F(n) - k / q,    where    F(t) = value - s t + h(t)    and    s = p / q - slope.
//! ```
//!
//! `F` is least at the *vertex* `t*`, where the curve has the slope `p / q`. As far as the fraction has to
//! serve, `F` rises by at most `1 / (4 c2 (qQ)^2)`, so only a few lines cut the curve there. A line at the
//! *depth* `D = k / q - F(t*)` does so near
//!
//! ```text
//! t* ± u - γ u^2,    where    u^2 = 2 D / h''(t*)    and    γ = c3 / 2 c2.
//! ```
//!
//! Its lattice points are `q` apart: `n = -k q'` modulo `q`, where `q'` is the denominator before `q`. So a
//! square root and two fractions clear a line, unless a lattice point lies almost on a cut. Then the curve
//! itself is evaluated there. [`Walk::new`] derives how near "almost" is.

mod doubts;
mod lanes;
mod narrow;

use crate::simd::Simd;

/// How many curves one pass takes.
pub const LANES: usize = 128;

/// How many lines one step clears.
pub const LINES: usize = 6;

/// The least and the greatest order. Up to this, binary32 holds a denominator, and the cube of one.
pub const ORDERS: std::ops::RangeInclusive<f64> = 4.0..=1_048_576.0;

/// The points that an average step covers, over the order: `pi^2 sqrt(8) LINES / 9`. See [`Walk::best_order`].
const STEP_PER_ORDER: f64 = 3.1 * LINES as f64;

/// How far the second derivative may stray from `2 c2`, relatively. The constants in [`Walk::new`] rest on it.
const MOST_VARIATION: f64 = 1.0 / 16.0;

/// The polynomial `value + (slope[0] + slope[1]) t + bend[0] t^2 + bend[1] t^3 + bend[2] t^4`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Curve {
    /// At most 1/2 in magnitude.
    pub value: f64,
    /// A part of at most 1/2 in magnitude, and one of at most `2^-52`.
    pub slope: [f64; 2],
    /// `c2`, which is positive, `c3` and `c4`.
    pub bend: [f64; 3],
}

/// Bounds on the bends of some curves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bends {
    /// No `c2` is below this.
    pub least: f64,
    /// Nor above this.
    pub most: f64,
    /// No `|c3|` is above this.
    pub cubic: f64,
    /// No `|c4|` is above this.
    pub quartic: f64,
}

/// A point near an integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The position of the curve.
    pub curve: u32,
    /// The integer `t`.
    pub offset: i64,
    /// The curve's distance from an integer there, to within [`Walk::error`].
    pub distance: f64,
}

/// The constants of one search. The fields are public for ports of the loop to other processors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Walk {
    /// `T`: the points are the integers from `-T` up to, but without, `T`.
    pub reach: f64,
    /// `Q`
    pub order: f64,
    /// The greatest computed distance that is a hit.
    pub tolerance: f64,
    /// A bound on the error of a computed distance.
    pub error: f64,
    /// The depth that a fraction must serve is at most this over `c2 q^2`.
    pub depth: f64,
    /// At a hit, `F(n) - F(t*)` is within `slack + slack_growth t*^2` of the computed depth.
    pub slack: f64,
    /// See `slack`.
    pub slack_growth: f64,
    /// No `h'' / 2` is below the inverse of this.
    pub flatness: f64,
    /// A computed vertex, and the lattice points of a line, are within this of their true places.
    pub drift: f64,
    /// The term `γ u^2` is within `warp u^2` of its true value.
    pub warp: f64,
    /// The relative error of `u` in binary32.
    pub blur: f64,
    /// And in binary64.
    pub fine_blur: f64,
}

/// A number for each lane.
type Column<T = f64> = [T; LANES];

/// One instruction, which `f64::min` is not.
#[inline(always)]
fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

fn two_to(power: i32) -> f64 {
    f64::exp2(power.into())
}

impl Walk {
    /// The order that makes a walk shortest, for a given `c2`.
    ///
    /// With `x = 1 / (4 c2 Q^3 LINES)`, a fraction takes `1 + x^2` steps on average, and there is one in every
    /// `pi^2 / (6 c2 Q^2)` points. The points of a step are most for `x^2 = 1/2`.
    pub fn best_order(bend: f64) -> f64 {
        (f64::sqrt(8.0) * LINES as f64 * bend).recip().cbrt().floor()
    }

    /// The points that an average step covers at that order.
    pub fn step(bend: f64) -> f64 {
        STEP_PER_ORDER * Self::best_order(bend)
    }

    /// A search for the points within `distance` of an integer, on curves with these bends.
    ///
    /// `None` if the curves are too far from parabolas, or too long for binary64.
    pub fn new(bends: Bends, reach: u64, distance: f64) -> Option<Self> {
        let Bends { least, most, cubic, quartic } = bends;
        let order = Self::best_order((least * most).sqrt());
        let reach = reach as f64;

        // The outermost fractions are within `1 / Q` of a slope of the curve, so a vertex lies at most about
        // `beyond` past an end. With the variation below 1/16, every vertex and every estimate of one is
        // within 1.2 times the sum. All that follows holds for `|t|` up to `radius`.
        let beyond = (2.0 * least * order).recip();
        let radius = 1.25 * (reach + beyond);
        let variation = (3.0 * cubic * radius + 6.0 * quartic * radius * radius) / least;
        let flatness = (least * (1.0 - variation)).recip();

        // The vertex is the fixed point of `t -> (s - 3 c3 t^2 - 4 c4 t^3) / 2 c2`, which contracts by the
        // variation. Four rounds from 0 find it, with eight roundings.
        let vertex_error = (variation.powi(4) + two_to(-49)) * radius;

        // `F(t)` takes four roundings and `s` two, of terms that sum to at most `1/2 + 2.2 c2 (t^2 + t*^2)`; its
        // product with `q` takes two more. And `F` at the computed vertex exceeds the least `F`.
        let slack_growth = two_to(-48) * most;
        let slack =
            distance + two_to(-50) + slack_growth * reach * reach + 2.0 * most * vertex_error * vertex_error;
        let greatest_slack = slack + slack_growth * radius * radius;

        // `|k|` is at most `q (1 + 4 c2 (T + beyond / q)^2)`, with the lines of one more step. Its product with
        // `q'` must be exact, and placing a lattice point takes three roundings of that size.
        let lines = order * (1.0 + 8.0 * most * reach * reach) + 8.0 * most * beyond * beyond + LINES as f64;
        let residue = order * lines;

        // At `v` from the vertex, `F` has risen by `v^2 (1 + η) h''(t*) / 2`, where
        // `η h''(t*) / 2 = v (c3 + c4 (4 t* + v))` and `|η|` is at most 2.2 times the variation. With
        // `w = v sqrt(1 + η)`, `v = w - w η / 2` to within `0.54 η^2 |w|`. Taking `γ w^2` for the second term leaves
        // out `c4`, and misjudges `v / w` and `h''` by about the variation each. With the third term, that is
        // below `(2.5 variation cubic + 2.7 quartic radius) w^2 / least`. The last part covers binary32.
        let warp = (3.0 * (variation * cubic + quartic * radius) + two_to(-20) * cubic) / least;
        // `w^2` is within `slack flatness` of `u^2`, and a depth just below zero is taken for zero. Each moves
        // the term in `γ`, and `|γ| + warp` is below `variation / radius`.
        let moved = 2.0 * variation / radius * greatest_slack * flatness;
        let drift = vertex_error + two_to(-51) * residue + moved;

        // `h''` is taken at the computed vertex. `u^2` takes ten roundings, and the root and its use five.
        let fine_blur = 3.0 * variation * vertex_error / radius + two_to(-49);
        // In binary32 it takes nine and the root one: under six of `2^-24` in all. A GPU, whose quotients and roots
        // are good to two ulps, makes that ten.
        let blur = fine_blur + 10.0 * two_to(-24);

        // A hit is within the reach, so its terms sum to at most `1/2 + 3.2 c2 radius T`. They take nine roundings.
        let error = two_to(-50) * (1.0 + 4.0 * most * radius * reach);
        let usable = least > 0.0
            && ORDERS.contains(&order)
            && variation <= MOST_VARIATION
            && residue <= two_to(50)
            && greatest_slack * order <= 0.25
            // The slopes then stay below 1 in magnitude.
            && most * reach <= 0.125;
        usable.then_some(Self {
            reach,
            order,
            tolerance: distance + error,
            error,
            depth: (1.0 + two_to(-40)) / (4.0 * (1.0 - variation) * order * order),
            slack,
            slack_growth,
            flatness,
            drift,
            warp,
            blur,
            fine_blur,
        })
    }

    /// About how many steps a curve takes.
    pub fn steps(&self) -> f64 {
        2.0 * self.reach / (STEP_PER_ORDER * self.order)
    }

    /// About what share of the steps cannot clear their lines in vector lanes.
    pub fn doubt(&self) -> f64 {
        // A usual fraction has `q = Q / 2`, its vertex within the reach, and its cuts `3 q` from there.
        let q = self.order / 2.0;
        let slack = self.slack + self.slack_growth * self.reach * self.reach;
        4.0 * LINES as f64 * (self.drift / q + 9.0 * self.warp * q + slack * self.flatness / (q * q))
    }

    /// Appends every point of `curves` that is within the distance of an integer, and some that are within
    /// twice [`Walk::error`] more. They come in no order, and some more than once.
    pub fn run(&self, curves: &[Curve], simd: Simd, hits: &mut Vec<Hit>) {
        for (batch, curves) in curves.chunks(LANES).enumerate() {
            simd.run(lanes::Batch { walk: self, curves, first_curve: (batch * LANES) as u32, hits });
        }
    }
}

#[cfg(test)]
mod tests;
