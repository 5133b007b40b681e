//! The mathematical functions on exact and inexact values.

use std::cmp::Ordering;

use halfway_float::{Flags, Rounding};
use halfway_program::Function::{self, *};
use rug::float::Round;
use rug::ops::Pow as _;
use rug::{Float, Integer, Rational};

use super::Value;
use super::arithmetic::Context;
use super::interval::Interval;
use super::shape::Shape;

/// An angle beyond two to this power is not reduced: that would take as many bits of pi.
const LARGEST_ANGLE_EXPONENT: i32 = 1 << 20;

impl Context {
    pub fn function(&mut self, function: Function, operands: &[&Value]) -> Value {
        if operands.iter().any(|operand| matches!(operand, Value::Unknown)) {
            return Value::Unknown;
        }
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        let finite = |value: &Value| !matches!(value, Value::Nan { .. } | Value::Infinite { .. });
        match function {
            Recip => self.div(&Value::rational(1), x),
            Hypot if finite(x) && finite(y) => {
                let squares = [x, y].map(|side| self.mul(side, side));
                let sum = self.add(&squares[0], &squares[1]);
                self.function(Sqrt, &[&sum])
            }
            Fmod | Remainder if !x.is_special() && matches!(y, Value::Infinite { .. }) => x.clone(),
            _ if operands.iter().any(|operand| operand.is_special()) => self.at_special(function, operands),
            Fmod | Remainder => self.remainder(function, x, y),
            Pow => self.power(x, y),
            Atan2 => self.angle(x, y),
            _ => self.exact_case(function, x).unwrap_or_else(|| self.unary(function, x)),
        }
    }

    /// Beside a special operand, the other matters only by its sign, or for `pow` by its place among the
    /// integers. Any number in its interval can then stand for it.
    fn at_special(&mut self, function: Function, operands: &[&Value]) -> Value {
        let intervals: Vec<_> = operands.iter().map(|operand| operand.interval(self.precision)).collect();
        let placed = |x: &Interval| match function {
            _ if x.is_point() => true,
            Pow => x.excludes_integers(),
            _ => x.is_negative().is_some(),
        };
        if !intervals.iter().all(placed) {
            return Value::Unknown;
        }
        let points: Vec<_> = intervals.iter().map(Interval::inside).collect();
        let interval = Interval::of(function, &points, self.precision);
        let is_angle = matches!(function, Acos | Atan | Atan2) && !interval.is_point();
        let shape = if is_angle { twelfths_of_pi(&interval) } else { Shape::Opaque };
        let value = self.enclosed(interval, shape);
        self.raise_for(&value, operands);
        value
    }

    fn raise_for(&mut self, result: &Value, operands: &[&Value]) {
        let nan = operands.iter().any(|operand| operand.is_nan());
        let infinite = operands.iter().any(|operand| matches!(operand, Value::Infinite { .. }));
        self.flags |= Flags::INVALID.when(result.is_nan() && !nan)
            | Flags::DIVIDE_BY_ZERO.when(matches!(result, Value::Infinite { .. }) && !nan && !infinite);
    }

    fn remainder(&mut self, function: Function, x: &Value, y: &Value) -> Value {
        let direction = if function == Fmod { Rounding::TowardZero } else { Rounding::NearestEven };
        let quotient = self.div(x, y);
        let multiple = self.mul(&self.round_to_integral(&quotient, direction), y);
        match self.sub(x, &multiple) {
            Value::Zero { .. } => x.is_negative().map_or(Value::Unknown, |negative| Value::Zero { negative }),
            rest => rest,
        }
    }

    /// Within one quadrant the angle is monotone in each coordinate.
    fn angle(&mut self, y: &Value, x: &Value) -> Value {
        if y.is_negative().is_none() || x.is_negative().is_none() {
            return Value::Unknown;
        }
        let at = |y: &Float, x: &Float| Interval::of(Atan2, &[y.clone(), x.clone()], self.precision);
        let interval = y.interval(self.precision).corners(&x.interval(self.precision), at);
        let diagonal = matches!((y, x), (Value::Exact(y), Value::Exact(x)) if y.cmp_abs(x).is_eq());
        let shape = if diagonal { twelfths_of_pi(&interval) } else { Shape::Opaque };
        self.enclosed(interval, shape)
    }

    /// The cases in which the argument's form gives more than its interval does.
    fn exact_case(&mut self, function: Function, x: &Value) -> Option<Value> {
        match (function, x) {
            (Sqrt | Rsqrt, _) if x.is_negative() == Some(false) => {
                let root = self.root(x, 2);
                Some(if function == Sqrt { root } else { self.div(&Value::rational(1), &root) })
            }
            (Cbrt, _) => Some(self.root(x, 3)),
            (Exp10, Value::Exact(power)) if power.is_integer() && *power.as_abs() < self.size_limit() / 4 => {
                Some(Value::Exact(Rational::from(10).pow(power.numer().to_i32()?)))
            }
            (Log10, Value::Exact(number)) if *number.numer() == 1 => {
                let (rest, tens) = number.denom().clone().remove_factor(&Integer::from(10));
                (rest == 1).then(|| Value::rational(-i64::from(tens)))
            }
            (Exp | Exp2 | Exp10, Value::Inexact(_, Shape::Logarithm { logarithm, of, factor }))
                if matches!((function, logarithm), (Exp, Log) | (Exp2, Log2) | (Exp10, Log10)) =>
            {
                Some(self.power(&Value::Exact(of.clone()), &Value::Exact(factor.clone())))
            }
            (Log | Log1p, Value::Inexact(interval, Shape::Exponential { factor, power }))
                if factor.is_negative() == Some(false) && interval.is_negative() == Some(false) =>
            {
                let direct = interval.map(function, self.precision);
                let indirect = if function == Log {
                    let rest = self.function(Log, &[factor]);
                    self.add(&Value::Exact(power.clone()), &rest)
                } else {
                    let successor = self.add(x, &Value::rational(1));
                    self.function(Log, &[&successor])
                };
                Some(self.refined(direct, indirect))
            }
            (Sin | Cos | Tan, Value::Inexact(_, Shape::PiTimes(half_turns))) => {
                let quarter = Rational::from(half_turns << 2u32);
                let half_turns = Value::Exact(half_turns.clone());
                let [sine, cosine] = [SinPi, CosPi].map(|part| self.function(part, &[&half_turns]));
                match function {
                    Sin => Some(sine),
                    Cos => Some(cosine),
                    _ if quarter.is_integer() && quarter.numer().is_odd() => {
                        Some(Value::rational(if quarter.numer().mod_u(4) == 1 { 1 } else { -1 }))
                    }
                    _ => Some(self.div(&sine, &cosine)),
                }
            }
            // By Niven's theorem, 1/2 is the only rational value besides those that MPFR finds.
            (SinPi | CosPi, Value::Exact(half_turns)) => {
                let sixths = Some(Rational::from(half_turns * 6)).filter(Rational::is_integer)?;
                match (sixths.numer().mod_u(12) + if function == CosPi { 3 } else { 0 }) % 12 {
                    1 | 5 => Some(Value::rational((1, 2))),
                    7 | 11 => Some(Value::rational((-1, 2))),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn unary(&mut self, function: Function, x: &Value) -> Value {
        let interval = x.interval(self.precision);
        let periodic = matches!(function, Sin | Cos | Tan | SinPi | CosPi);
        let too_large = interval.ends().any(|end| end.get_exp() > Some(LARGEST_ANGLE_EXPONENT));
        if periodic && too_large {
            return Value::Unknown;
        }
        if !interval.is_point() {
            match is_defined(function, &interval) {
                Some(true) if is_monotone(function, &interval) => {}
                Some(true) => return self.near_extremum(function, &interval),
                Some(false) => return self.invalid(),
                None => return Value::Unknown,
            }
        }
        let image = interval.map(function, self.precision);
        let shape = match (function, x) {
            (Exp, Value::Exact(power)) => {
                Shape::Exponential { factor: Box::new(Value::rational(1)), power: power.clone() }
            }
            (Log | Log2 | Log10, Value::Exact(of)) => {
                Shape::Logarithm { logarithm: function, of: of.clone(), factor: 1.into() }
            }
            (Asin | Acos | Atan, Value::Exact(x))
                if *x.as_abs() == 1 || function != Atan && *x.as_abs() == Rational::from((1, 2)) =>
            {
                twelfths_of_pi(&image)
            }
            _ => Shape::Opaque,
        };
        let value = self.enclosed(image, shape);
        self.raise_for(&value, &[x]);
        value
    }

    /// The slope of each of these is below 4, that of `cosh` within 1 of zero.
    fn near_extremum(&self, function: Function, x: &Interval) -> Value {
        if !matches!(function, Sin | Cos | SinPi | CosPi | Cosh) || x.width() >= 1 {
            return Value::Unknown;
        }
        let reach = x.width() << 2u32;
        let image =
            x.map(function, self.precision).add(&Interval::new(-reach.clone(), reach), self.precision);
        Value::Inexact(image.widened(), Shape::Opaque)
    }
}

/// The shape of an angle that is known to be a multiple of `pi / 12`.
fn twelfths_of_pi(angle: &Interval) -> Shape {
    if angle.low.prec() < 16 {
        return Shape::Opaque;
    }
    let twelfths = (angle.low.to_f64() * 12.0 / std::f64::consts::PI).round() as i32;
    Shape::PiTimes((twelfths, 12).into())
}

/// Whether a function is finite on all of an open interval, or NaN on all of it; `None` if neither.
fn is_defined(function: Function, x: &Interval) -> Option<bool> {
    let above = |bound: i32| x.compare(&bound).map(Ordering::is_gt);
    match function {
        Sqrt | Rsqrt | Log | Log2 | Log10 => above(0),
        Log1p => above(-1),
        Acosh => above(1),
        Asin | Acos | Atanh => Some(above(-1)? && !above(1)?),
        Gamma | LogGamma => (above(0) == Some(true) || x.excludes_integers()).then_some(true),
        _ => Some(true),
    }
}

/// Whether a function is strictly monotone on an open interval where it is defined.
fn is_monotone(function: Function, x: &Interval) -> bool {
    // An interval shorter than 1/2 holds at most one zero of a sine or a cosine.
    let keeps_sign = |slope: Function| {
        let at = |end: &Float| slope.mpfr(std::slice::from_ref(end), 2, Round::Zero).0.cmp0();
        x.width() < 0.5 && at(&x.low).map(Ordering::reverse) != at(&x.high)
    };
    match function {
        Sin | Tan => keeps_sign(Cos),
        Cos => keeps_sign(Sin),
        SinPi => keeps_sign(CosPi),
        CosPi => keeps_sign(SinPi),
        Cosh => x.is_negative().is_some(),
        // Between poles, the logarithmic derivative increases.
        Gamma | LogGamma => {
            let slope = |end: &Float| Float::with_val(8, end.digamma_ref());
            slope(&x.low) > 0 && !x.high.is_integer()
                || slope(&x.high) < 0 && !x.low.is_integer()
                || x.low >= 2
                || x.low >= 0 && x.high <= 1.25
        }
        _ => true,
    }
}
