//! From a number to the result that it rounds to, and to the error of another result.
//!
//! Rounding is monotone, so a lane is decided when the two ends round alike. An end that is itself a
//! boundary is not part of the interval, and is first moved inward by less than the way to the next one.

use halfway_float::Rounding::{self, Down, Odd, TowardZero, Up};
use halfway_float::{Env, Exact, Format, IntType, Operation, Type};
use halfway_program::{IntOp, Op};

use super::Fast;
use super::bounds::Bounds;
use super::lane::{Lane, two_to};
use super::number::{MAGNIFICATION, Number};

/// From here on, binary64 has too few bits after the point to be rounded twice to an integer.
const COARSE: f64 = two_to(51);

impl<'a> Number<'a> {
    /// The tail, closed: added to the head, each end rounds as the numbers just inside it do, or further out.
    ///
    /// Boundaries are multiples of a quarter of the head's ulp, which for a head above 2^-900 is far more
    /// than the least normal number. An end below 1/16 of the head is a boundary only if its last bit is even.
    fn closed_tail(self) -> Bounds<'a> {
        if self.tail.is_point() {
            return self.tail;
        }
        let open = self.tail.low.below(self.tail.high) & self.head.abs().above(two_to(-900));
        let raise = |end: Lane<'a>| {
            let mut raised = end;
            if self.lanes().wide {
                let bits = end.sign_bit().select(end.bits().int_with(IntOp::Sub, 1), end.bits());
                let small = end.abs().below(self.head.abs() * two_to(-4));
                raised = (open & small).select(bits.int_with(IntOp::Or, 1).as_float(), end);
            }
            (open & end.equals(0.0)).select(f64::MIN_POSITIVE, raised)
        };
        Bounds { low: raise(self.tail.low), high: -raise(-self.tail.high) }
    }

    /// The two ends, each rounded once to `format`. A special head is added to itself, which keeps it.
    fn rounded_ends(self, format: Format, env: Env) -> Bounds<'a> {
        if self.tail.is_zero() {
            return Bounds::point(self.head.convert(format, env));
        }
        let mut tail = Bounds::point(self.head).when(self.head.is_special(), self.closed_tail());
        if self.loose && !env.rounding.is_nearest() {
            // A huge number's outer end is infinite, but the number is not: it overflows as any large one does.
            let finite =
                |end: Lane<'a>| (end.equals(f64::INFINITY) & self.head.is_finite()).select(f64::MAX, end);
            tail = Bounds { low: -finite(-tail.low), high: finite(tail.high) };
        }
        let round = |end| self.lanes().arith(Operation::Add, &[self.head, end], format, env);
        let mut ends = Bounds { low: round(tail.low), high: round(tail.high) };
        if self.loose && !env.rounding.is_nearest() {
            // A tiny number's inner end is zero, but the number is not.
            let least =
                |negative| Exact::new(negative, 1, 0).scaled(i32::MIN).round(format, env).value.bits();
            let least = |negative| self.lanes().constant(format.into(), least(negative));
            let reaches_zero = |end: Lane<'a>| end.equals(-self.head) & !self.head.is_special();
            ends.low = reaches_zero(tail.low).select(least(false), ends.low);
            ends.high = reaches_zero(tail.high).select(least(true), ends.high);
        }
        ends
    }

    /// Whether two results for the ends differ, where the head does not settle the matter.
    fn ends_differ(self, ends: Bounds<'a>) -> Lane<'a> {
        if self.tail.is_zero() {
            return self.undecided;
        }
        self.undecided | !(ends.low.equals(ends.high) | self.head.is_special())
    }

    fn is_coarse_and_inexact(self) -> Lane<'a> {
        let exact = self.tail.low.equals(0.0) & self.tail.high.equals(0.0);
        self.head.abs().at_least(COARSE) & self.head.is_finite() & !exact
    }

    pub fn round(self, ty: Type, env: Env) -> Fast {
        let format = match ty {
            Type::Float(format) => format,
            Type::Int(int) => return self.round_to_integer(int, env.rounding),
        };
        let mut ends = self.rounded_ends(format, env);
        if let Some(magnified) = self.magnified {
            // Below 2^-1024 at most 51 bits are kept, so that stand-ins rounded to odd round rightly.
            let small = self.head.abs().below(f64::MIN_POSITIVE / 8.0) & !self.head.equals(0.0);
            let lower = self.lanes().float(two_to(-MAGNIFICATION));
            let round = |end| self.lanes().arith(Operation::Mul, &[end, lower], format, env);
            ends = Bounds { low: round(magnified.low), high: round(magnified.high) }.when(small, ends);
        }
        // Two zeros are equal whatever their signs, and the outer end has the number's.
        Fast { value: self.negative.select(ends.low, ends.high).id, undecided: self.ends_differ(ends).id }
    }

    fn round_to_integer(self, int: IntType, rounding: Rounding) -> Fast {
        let ends = self.rounded_ends(Format::F64, Odd.into());
        let convert = |end| self.lanes().push(Op::ToInt(rounding), &[end], int.into());
        let results = Bounds { low: convert(ends.low), high: convert(ends.high) };
        let unknown = !ends.low.at_most(ends.high) & !self.head.is_special();
        let mut undecided = self.ends_differ(results) | unknown;
        if int.bits > 50 {
            let saturated = ends.low.above(two_to(65)) | ends.high.below(-two_to(65));
            undecided = undecided | (self.is_coarse_and_inexact() & !saturated);
        }
        Fast { value: results.low.id, undecided: undecided.id }
    }

    pub fn to_integral(self, direction: Rounding) -> Self {
        let ends = self.rounded_ends(Format::F64, Odd.into());
        let whole = Bounds { low: ends.low.integral(direction), high: ends.high.integral(direction) };
        let head = self.negative.select(whole.low, whole.high);
        let fine = Self::exact(head).unless(self.ends_differ(whole));
        if self.tail.is_zero() {
            return fine.below_two_to(self.grid.top.max(0) + 1);
        }
        self.coarse_to_integral(direction).when(self.is_coarse_and_inexact(), fine)
    }

    /// An integer within 1 of this. Where the head is an integer, `floor` and `ceil` act on the tail alone.
    fn coarse_to_integral(self, direction: Rounding) -> Self {
        let mut tail = self.tail + Bounds::constant(self.lanes(), -1.0, 1.0);
        if matches!(direction, Down | Up) {
            let whole =
                Bounds { low: self.tail.low.integral(direction), high: self.tail.high.integral(direction) };
            tail = whole.when(whole.low.equals(whole.high) & self.head.abs().at_least(2.0 * COARSE), tail);
        }
        Self { tail, magnified: None, ..self }
    }

    /// The ends cut toward zero, which keeps their binades, and where that overflows.
    pub fn cut_ends(self) -> (Bounds<'a>, Lane<'a>) {
        let ends = self.rounded_ends(Format::F64, TowardZero.into());
        (ends, !(ends.low.abs().below(f64::MAX) & ends.high.abs().below(f64::MAX)))
    }

    /// `floor(log2 |self|)`, or 0 for a special value.
    pub fn binade(self) -> Self {
        let (ends, beyond) = self.cut_ends();
        let exponent = |end| self.lanes().push(Op::LogB, &[end], IntType::I32.into());
        let exponents = Bounds { low: exponent(ends.low), high: exponent(ends.high) };
        let lost = (beyond | !(ends.low * ends.high.sign_bit().select(-1.0, 1.0)).above(0.0))
            | ends.high.equals(0.0);
        Self::read(exponents.low).unless(self.ends_differ(exponents) | (lost & !self.head.is_special()))
    }

    /// Bounds on the error of `got` in ulps of this number, rounded to nearest as the exact path's is.
    /// `ratio` is a dividend and a divisor whose quotient it is.
    pub fn ulp_error(self, got: Self, ratio: Option<[Self; 2]>, ty: Type) -> Bounds<'a> {
        let lanes = self.lanes();
        let (head, lost) = got.head.two_sum(-self.head);
        let rest = Bounds::point(lost) + got.tail + -self.tail;
        let (low, high) = (head + rest.low, head + rest.high);
        let mut error = Bounds { low: low.max((-high).max(0.0)), high: high.abs().max(low.abs()) };
        if let Some([dividend, divisor]) = ratio {
            // Quotients have errors that repeat, such as 1/3 and 2/3, which no bounds could tell from the largest. The
            // error is `(got * divisor - dividend) / divisor`. Where one word holds each of those, one division rounds it.
            let residue = got * divisor - dividend;
            let quotient = (residue.head / divisor.head).abs();
            let is_word = |x: Self| !x.undecided & x.tail.low.equals(0.0) & x.tail.high.equals(0.0);
            let is_normal = quotient.above(f64::MIN_POSITIVE) & quotient.is_finite();
            error = Bounds::point(quotient).when(is_word(residue) & is_word(divisor) & is_normal, error);
        }
        let mut known = !self.undecided & low.at_most(high) & got.head.is_finite() & self.head.is_finite();
        if let Type::Float(format) = ty {
            let (ends, beyond) = self.cut_ends();
            let (inner, outer) =
                (self.negative.select(-ends.high, ends.low), self.negative.select(-ends.low, ends.high));
            let per_ulp =
                |magnitude: Lane<'a>| magnitude.max(two_to(format.min_exponent())).binade().twice_inverse();
            let half_ulps = two_to(format.fraction_bits() as i32 - 1);
            error.low = error.low.times(per_ulp(outer), Down).times(half_ulps, Down);
            error.high = error.high.times(per_ulp(inner), Up).times(half_ulps, Up);
            known = known & !beyond;
        }
        Bounds { low: error.low.min(f64::MAX), ..error }
            .when(known, Bounds::constant(lanes, 0.0, f64::INFINITY))
    }
}
