//! Errors in any measure, and whether a result is within a tolerance, in each lane.

use halfway_float::Rounding::{Down, Up};
use halfway_float::{Format, Operation, Type};
use halfway_program::{Builder, Id, Predicate};

use super::Fast;
use super::bounds::Bounds;
use super::lane::{Lane, Lanes, two_to};
use super::number::Number;
use crate::tolerance::{extremes, is_rounded};
use crate::{Measure, Oracle, Tolerance};

/// Where a statement surely holds, and where it surely does not.
#[derive(Clone, Copy)]
struct Known<'a> {
    holds: Lane<'a>,
    fails: Lane<'a>,
}

impl<'a> Known<'a> {
    fn exactly(holds: Lane<'a>) -> Self {
        Self { holds, fails: !holds }
    }

    fn or(self, other: Self) -> Self {
        Self { holds: self.holds | other.holds, fails: self.fails & other.fails }
    }

    fn and(self, other: Self) -> Self {
        Self { holds: self.holds & other.holds, fails: self.fails | other.fails }
    }

    /// This in the lanes of `condition`, and nothing elsewhere.
    fn only_where(self, condition: Lane<'a>) -> Self {
        Self { holds: self.holds & condition, fails: self.fails & condition }
    }
}

/// A result less the exact value, as `head + rest`.
#[derive(Clone, Copy)]
struct Difference<'a> {
    head: Lane<'a>,
    rest: Bounds<'a>,
}

impl<'a> Number<'a> {
    fn difference_from(self, got: Self) -> Difference<'a> {
        let (head, lost) = got.head.two_sum(-self.head);
        Difference { head, rest: Bounds::point(lost) + got.tail + -self.tail }
    }

    /// Bounds on the unit of a measure, and the lanes in which they hold. Either may be attained.
    fn unit(self, measure: Measure, ty: Type) -> (Bounds<'a>, Lane<'a>) {
        let lanes = self.lanes();
        match (measure, ty) {
            (Measure::Absolute, _) | (Measure::Ulp, Type::Int(_)) => {
                (Bounds::point(lanes.float(1.0)), lanes.truth(true))
            }
            (Measure::Relative, _) => {
                let magnitude = self.abs().bounds();
                (magnitude, magnitude.low.at_most(magnitude.high))
            }
            (Measure::Ulp, Type::Float(format)) => {
                let (ends, beyond) = self.cut_ends();
                let inner = self.negative.select(-ends.high, ends.low);
                let outer = self.negative.select(-ends.low, ends.high);
                // Binary64 holds the format, so this power of two is exact.
                let ulp = |magnitude: Lane<'a>| {
                    magnitude.max(two_to(format.min_exponent())).binade()
                        * two_to(-(format.fraction_bits() as i32))
                };
                (Bounds { low: ulp(inner), high: ulp(outer) }, !beyond)
            }
        }
    }

    /// Whether `got` is at most `bound` units from this finite number.
    fn is_within(self, got: Self, ty: Type, measure: Measure, bound: f64) -> Known<'a> {
        let (unit, has_unit) = self.unit(measure, ty);
        let least = unit.low.times(bound, Down);
        let most = unit.high.times(if is_rounded(bound) { bound.next_up() } else { bound }, Up);
        // Each test takes the allowance from the head, rounding against itself. The last sum keeps its sign
        // however it is rounded. A NaN makes every test false.
        let Difference { head, rest } = self.difference_from(got);
        let is_not_over = (head.minus(least, Up) + rest.high).at_most(0.0);
        let is_not_under = (head.plus(least, Down) + rest.low).at_least(0.0);
        let is_over = (head.minus(most, Down) + rest.low).above(0.0);
        let is_under = (head.plus(most, Up) + rest.high).below(0.0);
        let known =
            Known { holds: is_not_over & is_not_under, fails: is_over | is_under }.only_where(has_unit);
        if measure != Measure::Relative {
            return known;
        }
        // The relative error of a zero is 1, even beside a number of which we know only that it is tiny.
        let vanishes = got.head.equals(0.0) & !self.head.equals(0.0);
        let passes = Known::exactly(self.lanes().truth(bound >= 1.0));
        Known {
            holds: vanishes.select(passes.holds, known.holds),
            fails: vanishes.select(passes.fails, known.fails),
        }
    }

    /// Whether this finite number is at or beyond an end of the type's finite values.
    fn is_out_of_range(self, ty: Type) -> Known<'a> {
        let [least, greatest] = extremes(ty);
        let reaches = |number: Self, end: halfway_float::Float| {
            let [below, above] = [Down, Up]
                .map(|way| Operation::Convert.apply(&[end], Format::F64, way.into()).value.to_f64());
            Known {
                holds: (number.head.minus(above, Down) + number.tail.low).at_least(0.0),
                fails: (number.head.minus(below, Up) + number.tail.high).below(0.0),
            }
        };
        reaches(self, greatest).or(reaches(-self, least.to_format(Format::F128).negate()))
    }
}

impl Oracle {
    /// Adds nodes that compute [`Oracle::tolerates`], as a truth value, where both results are finite.
    pub fn fast_tolerates(
        &self,
        builder: &mut Builder,
        tolerance: Tolerance,
        arguments: &[Id],
        (got, want): (Id, Id),
    ) -> Fast {
        let ty = self.signature().result;
        Lanes::with(builder, ty, self.rounding(), |lanes| {
            let is_right = Known::exactly(lanes.lane(got).compare(Predicate::Equal, lanes.lane(want)));
            let mut passes = Known { holds: lanes.truth(false), fails: lanes.truth(false) };
            if self.has_numbers() {
                let (exact, _) = self.number(lanes, arguments);
                let got = Number::read(lanes.lane(got));
                passes = if self.admits_right_results(tolerance) {
                    Known::exactly(lanes.truth(false))
                } else {
                    is_right.and(exact.is_out_of_range(ty))
                };
                for (measure, bound) in tolerance.bounds() {
                    passes = passes.or(exact.is_within(got, ty, measure, bound));
                }
                // Where the value is not finite, only a right result passes.
                let is_finite = exact.head.is_finite();
                passes = Known {
                    holds: is_finite.select(passes.holds, is_right.holds),
                    fails: is_finite.select(passes.fails, is_right.fails),
                };
                passes = passes.only_where(!exact.undecided);
            }
            if self.admits_right_results(tolerance) {
                passes = passes.or(is_right);
            }
            Fast { value: passes.holds.id, undecided: (!(passes.holds | passes.fails)).id }
        })
    }

    /// Adds nodes for the error of `got` as a share of what a tolerance allows, in binary64.
    ///
    /// The first is about the least that it can be, with its sign; it only guides a search. The second bounds its
    /// magnitude from above. They are 0 and infinity where nothing is known.
    pub fn fast_share(
        &self,
        builder: &mut Builder,
        tolerance: Tolerance,
        arguments: &[Id],
        got: Id,
    ) -> (Id, Id) {
        if !self.has_numbers() {
            return (builder.float(0f64), builder.float(f64::INFINITY));
        }
        let ty = self.signature().result;
        Lanes::with(builder, ty, self.rounding(), |lanes| {
            let (exact, _) = self.number(lanes, arguments);
            let Difference { head, rest } = exact.difference_from(Number::read(lanes.lane(got)));
            let (low, high) = (head.plus(rest.low, Down), head.plus(rest.high, Up));
            let mut is_known = !exact.undecided & low.at_most(high);
            let mut allowed = Bounds::zero(lanes);
            for (measure, bound) in tolerance.bounds() {
                let (unit, has_unit) = exact.unit(measure, ty);
                // Any error is beyond a bound of 0, but the larger still guides.
                let bound = if bound > 0.0 { bound } else { 1.0 };
                allowed.low = unit.low.times(bound, Down).max(allowed.low);
                allowed.high = unit.high.times(bound, Up).max(allowed.high);
                is_known = is_known & has_unit;
            }
            let least = (low.max(0.0) + high.min(0.0)) / allowed.high;
            let most = high.max(-low).over(allowed.low, Up);
            is_known = is_known & least.is_finite() & !most.is_nan();
            (is_known.select(least, 0.0).id, is_known.select(most, f64::INFINITY).id)
        })
    }
}
