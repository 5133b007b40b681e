//! Roots and powers.

use halfway_program::Function;
use rug::{Integer, Rational};

use super::Value;
use super::arithmetic::Context;
use super::interval::Interval;
use super::shape::Shape;

/// Exponents `n / d` with both parts up to this are expanded into a root and products, which keeps the
/// result algebraic. MPFR finds the exact cases of other powers of dyadic numbers.
const SMALL_EXPONENT: u32 = 64;

impl Context {
    /// The real root of a number that is neither special nor, for an even index, negative.
    pub fn root(&mut self, x: &Value, index: u32) -> Value {
        if let Value::Exact(number) = x {
            let exact_root = |whole: &Integer| {
                let (root, rest) = whole.clone().root_rem(Integer::new(), index);
                rest.is_zero().then_some(root)
            };
            if let Some(parts) = exact_root(number.denom()).zip(exact_root(number.numer())) {
                return Value::Exact((parts.1, parts.0).into());
            }
        }
        let interval = x.interval(self.precision);
        let root =
            Interval::hull(interval.ends().map(|end| Interval::around(self.precision, end.root_ref(index))));
        let shape = match x {
            Value::Inexact(_, Shape::Exponential { factor, power })
                if factor.is_negative() == Some(false) =>
            {
                let factor = Box::new(self.root(factor, index));
                Shape::Exponential { factor, power: power.clone() / index }
            }
            _ => x.height().map_or(Shape::Opaque, |height| {
                self.degree = self.degree.saturating_mul(index.into());
                Shape::Algebraic(height.root(index))
            }),
        };
        self.enclosed(root, shape)
    }

    /// `base^exponent`, where neither is special.
    pub fn power(&mut self, base: &Value, exponent: &Value) -> Value {
        let y = exponent.interval(self.precision);
        let integer = y.is_point() && y.low.is_integer();
        let small = match exponent {
            Value::Exact(y) if *y.numer().as_abs() <= SMALL_EXPONENT && *y.denom() <= SMALL_EXPONENT => {
                Some(y)
            }
            _ => None,
        };
        match (base.is_negative(), small) {
            (_, Some(y)) if integer => self.small_power(base, y),
            (Some(false), Some(y)) => {
                let root = self.root(base, y.denom().to_u32_wrapping());
                self.small_power(&root, y)
            }
            (Some(false), None) if matches!(base, Value::Exact(one) if *one == 1) => base.clone(),
            (Some(false), None) => {
                let at = |x: &rug::Float, y: &rug::Float| {
                    Interval::of(Function::Pow, &[x.clone(), y.clone()], self.precision)
                };
                self.enclosed(base.interval(self.precision).corners(&y, at), Shape::Opaque)
            }
            (Some(true), _) if integer => {
                let odd = !(y.low >> 1u32).is_integer();
                self.power(&base.negated(), exponent).with_sign(odd)
            }
            (Some(true), _) if y.excludes_integers() => self.invalid(),
            _ => Value::Unknown,
        }
    }

    /// `base` to the power of the numerator of `exponent`, by repeated squaring.
    fn small_power(&mut self, base: &Value, exponent: &Rational) -> Value {
        let count = exponent.numer().as_abs().to_u32_wrapping();
        let mut result = base.clone();
        for bit in (0..count.ilog2()).rev() {
            result = self.mul(&result, &result);
            if count >> bit & 1 == 1 {
                result = self.mul(&result, base);
            }
        }
        if exponent.is_negative() { self.div(&Value::rational(1), &result) } else { result }
    }
}
