//! Which way of searching is expected to be cheapest, and in how long a step.
//!
//! The costs are rough nanoseconds on one core with AVX-512. They steer the search and size its chunks; no
//! answer depends on them.

use halfway_lattice::farey::{ORDERS, Walk};
use halfway_lattice::lefevre::MAX_REACH;

use crate::filter::Filter;
use crate::problem::{Method, Problem};

/// The work in a chunk.
pub(crate) const CHUNK: f64 = 5e7;
/// Grading one input with MPFR.
pub(crate) const POINT: f64 = 3_000.0;
/// One input of the filter that needs no model.
pub(crate) const FILTER: f64 = 10.0;
/// One Taylor model, and the tables that a sheet makes of it.
pub(crate) const MODEL: f64 = 150_000.0;
/// The same in two variables.
pub(crate) const PAIR_MODEL: f64 = 2_000_000.0;
/// Advancing the tables by one strip.
pub(crate) const STRIP: f64 = 60.0;
/// One interval of Lefèvre's test.
const INTERVAL: f64 = 2.5;
/// One step of the Farey walk.
pub(crate) const STEP: f64 = 3.0;
/// One input of the exhaustive walk.
const WALK: f64 = 0.15;
/// Counting a case that a sieve reported.
const HIT: f64 = 40.0;
/// Counting along one line, in big integers.
pub(crate) const LINE: f64 = 15_000.0;
/// One SLZ lattice, for each bit of precision.
const LATTICE_PER_BIT: f64 = 10_000.0;

/// The expected number of points in the band around an interval's line. Longer intervals cost less for
/// each input, until too many of them have several candidates.
const CANDIDATES: f64 = 0.15;

/// The Farey walk needs rows of this many steps, or its first and last fractions are most of the work.
pub(crate) const FEWEST_STEPS: f64 = 4.0;

/// And an order of at least this: below it the vertex of a simple fraction is too far off to be found.
const LEAST_ORDER: f64 = 16.0;

/// And a window that leaves about a tenth of its steps in doubt, or fewer: at most this over the order.
const WIDEST_WINDOW: f64 = 1.0 / 8192.0;

/// A function is flat if it bends this many bits less than is usual in its format. Only there can cases come
/// in floods, so only there does a chosen method give way to counting.
const FLAT_BITS: u32 = 16;

/// A way to find the points of a polynomial that are near an integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tactic {
    /// Lefèvre's test on intervals of twice the reach; with a reach of 0, the exhaustive walk.
    Sieve {
        reach: u32,
    },
    /// The Farey walk; where the function is not convex enough, the sieve with this reach.
    Farey {
        reach: u32,
    },
    Lines,
    Slz {
        reach: u128,
    },
}

/// A tactic and what it needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub tactic: Tactic,
    /// The inputs in one step.
    pub step: f64,
    /// The cost of each input.
    pub cost: f64,
}

impl Choice {
    /// The error in `z` that adds no noticeable work.
    ///
    /// An error `e` gives each step `2 e step` false candidates. For a sieve `2^-17` of them, each graded by
    /// MPFR, add a fiftieth. SLZ needs a window of about `step^-3`, if that is wider than was asked for.
    pub fn tolerance(&self, bits: u32) -> f64 {
        match self.tactic {
            Tactic::Slz { .. } => self.step.powi(-3).max(f64::exp2(-f64::from(bits))) / 4.0,
            _ => f64::exp2(-18.0) / self.step,
        }
    }
}

/// The choice for rows of `length` inputs, along which half the second derivative of `z` is up to `curve`.
pub(crate) fn choose(problem: &Problem, method: Method, curve: f64, length: f64) -> Choice {
    let window = f64::exp2(-f64::from(problem.bits));
    let choice = |tactic, step: f64, each: f64| {
        let hits = if tactic == Tactic::Lines { 0.0 } else { 2.0 * window * HIT };
        let step = step.min(length).max(1.0);
        Choice { tactic, step, cost: each / step + hits }
    };
    // The band of an interval of reach `H` holds `2 H (curve H^2 + 2 window)` points.
    let straight = (CANDIDATES / (2.0 * curve)).cbrt();
    let reach = straight.min(CANDIDATES / window).min(length / 2.0).min(f64::from(MAX_REACH / 2));
    let walk = choice(Tactic::Sieve { reach: 0 }, 1.0, WALK);
    let sieve = if reach >= 1.0 {
        choice(Tactic::Sieve { reach: reach as u32 }, 2.0 * reach, INTERVAL)
    } else {
        walk
    };
    let order = Walk::best_order(curve);
    let can_walk = (LEAST_ORDER..=*ORDERS.end()).contains(&order)
        && window * order <= WIDEST_WINDOW
        && length >= FEWEST_STEPS * Walk::step(curve);
    let farey =
        if can_walk { choice(Tactic::Farey { reach: reach as u32 }, Walk::step(curve), STEP) } else { sieve };
    let lines = choice(Tactic::Lines, 2.0 * straight, LINE);
    // The lattice's determinant allows `reach^13 < window^-5`, and more where the curve is slight. The
    // terms of degree 3 leave no window narrower than about the curve.
    let reach = window
        .max(curve)
        .powf(-5.0 / 13.0)
        .max(straight * 4.0)
        .min(0.125 / window)
        .min(length / 2.0)
        .max(1.0);
    let slz = choice(Tactic::Slz { reach: reach as u128 }, 2.0 * reach, lattice(problem));

    let is_flat = curve < f64::exp2(-f64::from(problem.input.precision() + FLAT_BITS));
    let cheapest =
        |choices: &[Choice]| *choices.iter().min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("a choice");
    match method {
        Method::Auto if is_flat => cheapest(&[sieve, lines]),
        Method::Auto => cheapest(&[walk, sieve, farey, lines]),
        Method::Lefevre => cheapest(&[sieve, lines]),
        Method::Exhaustive | Method::Slz if is_flat => lines,
        Method::Exhaustive => walk,
        Method::Slz => slz,
    }
}

/// The cost of an input on which no polynomial holds.
pub(crate) fn unmodelled(problem: &Problem) -> f64 {
    if Filter::covers(problem) && problem.has_models() { 2.0 * FILTER } else { POINT }
}

/// The cost of one model.
pub(crate) fn model(problem: &Problem) -> f64 {
    if problem.is_pair() { PAIR_MODEL } else { MODEL }
}

/// The cost of one SLZ lattice.
pub(crate) fn lattice(problem: &Problem) -> f64 {
    LATTICE_PER_BIT * f64::from(problem.input.precision())
}
