//! Large arguments of a periodic formula, taken along arithmetic progressions.
//!
//! Where one ulp is many periods, neighbouring inputs have unrelated values. But if `p / q` is a convergent
//! of `ulp / period`, then `q` ulps are almost exactly `p` periods, and along every `q`-th input the formula is
//! smooth again (Hanrot, Lefèvre, Stehlé and Zimmermann). The convergent before it, `q'`, moves the argument by
//! about `1 / q` of a period and is prime to `q`. So the progressions that start at `0, q', 2 q', ...` modulo
//! `q` are all `q` of them, in the order of their angles, and thousands of neighbours share one Taylor model.

use std::f64::consts::{PI, TAU};

use rug::float::Constant;
use rug::{Float, Integer, Rational};

use crate::cost::{self, Tactic};
use crate::grid::{Grid, Plane, Segment, Unit};
use crate::problem::{GUARD_BITS, Method, Problem};
use crate::search::{MOST_CURVES, MOST_INTERVALS, MOST_STRIPS};

/// The models that it takes to close in on a zero of the formula from both sides, along one row.
const MODELS_AT_A_ZERO: f64 = 40.0;

/// The widest angle that one model serves, in radians: beyond it the values span too many binades.
const WIDEST_ANGLE: f64 = 0.125;

/// A step in the index, and what it adds to the angle.
#[derive(Clone, Debug)]
struct Stride {
    index: i128,
    angle: Integer,
}

/// A segment as progressions. Angles are in units of `2^-turn_bits` periods.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    segment: Segment,
    turn_bits: u32,
    half_turns: Rational,
    first_angle: Integer,
    /// The angle from one input to the next.
    ulp: Integer,
    along: Stride,
    across: Stride,
    /// How many progressions make one grid.
    pub rows: i128,
    /// The expected cost of an input.
    pub cost: f64,
}

impl Layout {
    /// The cheapest layout of a plain grid's segment; `None` if that is the plain grid.
    pub fn new(problem: &Problem, method: Method, plain: &Grid) -> Option<Self> {
        let frequency = problem.structure.frequency()?;
        let Unit::Ulp { negative, exponent } = plain.unit else { return None };
        let ulp: Rational = Rational::from(frequency << exponent) * if negative { -1 } else { 1 };
        if ulp.to_f64().abs() * (plain.segment.length as f64) < 2.0 * TAU {
            return None;
        }
        // An index multiplies the error of the ulp's angle by up to `2^p`. What is left is `2^-(p + 64)` in `z`.
        let turn_bits = 2 * problem.input.precision() + problem.result.precision() + GUARD_BITS;
        let ulp_angle = angle(&ulp, turn_bits);
        let first_angle = angle(&(ulp * &plain.position.origin), turn_bits);
        let half_turns = frequency.clone().recip() >> (turn_bits - 1);

        let mut layouts = Vec::new();
        let mut across = Stride { index: 0, angle: Integer::from(1) << turn_bits };
        let mut along = Stride { index: 1, angle: ulp_angle.clone() };
        while along.index <= plain.segment.length as i128 && !along.angle.is_zero() {
            let mut layout = Self {
                segment: plain.segment,
                turn_bits,
                half_turns: half_turns.clone(),
                first_angle: first_angle.clone(),
                ulp: ulp_angle.clone(),
                along: along.clone(),
                across: across.nearest_to_zero(&along),
                rows: 1,
                cost: 0.0,
            };
            layout.estimate(problem, method);
            layouts.push(layout);
            let (quotient, angle) = across.angle.div_rem(along.angle.clone());
            let index = quotient
                .to_i128()
                .and_then(|times| times.abs().checked_mul(along.index)?.checked_add(across.index));
            let Some(index) = index else { break };
            // The angles of successive convergents alternate in sign, as they do from `(0, -1)` and `(1, ulp)`.
            let angle = if along.angle.is_negative() { angle.abs() } else { -angle.abs() };
            (across, along) = (along, Stride { index, angle });
        }
        let best = layouts.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost))?;
        let best = Some(best).filter(|best| best.cost < cost::POINT)?;
        // With a stride of 1, reducing the argument gains nothing unless an ulp is more than half a period.
        (best.along.index > 1 || Rational::from(frequency << exponent) > 3).then_some(best)
    }

    /// The distance in bit patterns from the start of one progression to that of the next.
    pub fn step_across(&self) -> i128 {
        self.across.index
    }

    /// Sets the number of rows in a grid, and the cost.
    fn estimate(&mut self, problem: &Problem, method: Method) {
        let radians =
            |stride: &Stride| TAU * crate::expansion::upper(&stride.angle, -i64::from(self.turn_bits));
        let (step, stride) = (radians(&self.along), self.along.index as f64);
        let (amplitude, length) =
            (f64::exp2(f64::from(problem.result.precision() + 1)), self.segment.length as f64 / stride);
        let choice = cost::choose(problem, method, amplitude * step * step / 2.0, length);
        // The angles over which polynomials of degree 4 and 8 are accurate enough: their next term is
        // `amplitude (angle / 2)^(d + 1) / (d + 1)!`.
        let span = |terms: f64, factorial: f64| {
            2.0 * (factorial * choice.tolerance(problem.bits) / amplitude).powf(1.0 / terms)
        };
        let strip = (span(5.0, 120.0) / step).min(MOST_INTERVALS as f64 * choice.step).clamp(1.0, length);
        let widest = span(9.0, 362_880.0).min(WIDEST_ANGLE);
        let columns = (widest / step).clamp(1.0, length);
        let each = choice.cost + cost::STRIP / strip;
        // Each further row shares the model, but slants the grid by `drift` columns, which are searched in vain.
        let drift = (self.across.index as f64 / stride).abs();
        let rows = (cost::MODEL / (each * drift)).sqrt().min(widest / radians(&self.across));
        let most = if matches!(choice.tactic, Tactic::Farey { .. }) { MOST_CURVES } else { MOST_STRIPS };
        let rows = rows.min(most as f64).clamp(1.0, stride).floor();
        // Near a zero of the formula, small regions go to the filter or to MPFR.
        let zeros = step / PI * MODELS_AT_A_ZERO * cost::MODEL;
        self.cost = (each + cost::MODEL / (rows * columns)) * (1.0 + rows * drift / length) + zeros;
        self.rows = rows as i128;
    }

    /// The distance between successive inputs of a progression, which is also the number of progressions.
    pub fn stride(&self) -> i128 {
        self.along.index
    }

    /// The number of the progression that holds an input.
    pub fn progression_of(&self, input: u128) -> i128 {
        let stride = Integer::from(self.stride());
        let inverse = Integer::from(self.across.index).invert(&stride).unwrap_or_default();
        (inverse * (input - self.segment.first)).modulo(&stride).to_i128_wrapping()
    }

    /// The grid whose row 0 is the progression with this number.
    pub fn grid(&self, progression: i128) -> Grid {
        let origin = (Integer::from(progression) * self.across.index).modulo(&self.stride().into());
        let angle = (Integer::from(&origin * &self.ulp) + &self.first_angle).keep_signed_bits(self.turn_bits);
        Grid {
            segment: self.segment,
            index: Plane {
                origin: origin.to_i128_wrapping(),
                row: self.across.index,
                column: self.along.index,
            },
            position: Plane {
                origin: angle,
                row: self.across.angle.clone(),
                column: self.along.angle.clone(),
            },
            // The first angle and the ulp's are each within one unit, and the index is below the length.
            unit: Unit::Angle { half_turns: self.half_turns.clone(), slop: self.segment.length },
            other: None,
        }
    }
}

impl Stride {
    /// This stride, less one of `other` if that makes the index smaller.
    fn nearest_to_zero(&self, other: &Self) -> Self {
        match 2 * self.index > other.index {
            true => {
                Self { index: self.index - other.index, angle: Integer::from(&self.angle - &other.angle) }
            }
            false => self.clone(),
        }
    }
}

/// `radians / (2 pi)` modulo 1, to within one unit of `2^-bits`, between -1/2 and 1/2.
fn angle(radians: &Rational, bits: u32) -> Integer {
    // Three roundings at this precision move the result by far less than the half unit that is left.
    let whole_bits = radians.numer().significant_bits().saturating_sub(radians.denom().significant_bits());
    let precision = whole_bits + bits + GUARD_BITS;
    let turns = Float::with_val(precision, radians) / Float::with_val(precision, Constant::Pi);
    (turns << (bits - 1)).to_integer().expect("a finite angle").keep_signed_bits(bits)
}
