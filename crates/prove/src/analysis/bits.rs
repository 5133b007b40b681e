//! Integer operations and bit casts. Within one binade a float's bit pattern is linear in its value, and
//! a shift or a mask is a rounding down, so tricks with bits stay polynomials.

use halfway_float::{Encoding, Format, IntType, Rounding, Type};
use halfway_program::IntOp;

use super::number::{Number, Value, ulp_exponent};
use super::{Analysis, Obstacle, Step};
use crate::cell::{Cut, Quantity};
use crate::numbers::{Interval, Real, Toward};

fn constant(value: i128) -> Number {
    Number::constant(Interval::integer(value))
}

/// The least and the greatest value of an integer.
pub(super) fn ends(x: &Number) -> Step<(i128, i128)> {
    x.range.low.to_integer().zip(x.range.high.to_integer()).ok_or(Obstacle::Bits)
}

impl Analysis<'_> {
    /// Any value of the type.
    pub(super) fn any_integer(&mut self, int: IntType) -> Step<Number> {
        self.opaque(Interval::integers(int.min_value(), int.max_value())).on_grid(0)
    }

    /// An integer modulo the width of a type.
    pub(super) fn wrap(&mut self, x: &Number, int: IntType) -> Step<Number> {
        let turns = (x.range - Interval::integer(int.min_value())).scaled(-i64::from(int.bits));
        let [first, last] = [turns.low, turns.high].map(|end| end.to_grid(0, Toward::Down));
        if first != last {
            return self.any_integer(int);
        }
        let wrapped = self.sum(x, &Number::constant(Interval::point(-first.scaled(int.bits.into()))))?;
        Ok(if wrapped.range.single().is_some() { Number::constant(wrapped.range) } else { wrapped })
    }

    pub(super) fn integer(
        &mut self,
        at: usize,
        op: IntOp,
        a: &Number,
        b: &Number,
        int: IntType,
    ) -> Step<Number> {
        let known = |x: &Number| x.range.single().and_then(Real::to_integer);
        let count = known(b).filter(|count| (0..int.bits.into()).contains(count));
        let exact = match (op, known(a), known(b), count) {
            (IntOp::Add, ..) => self.sum(a, b)?,
            (IntOp::Sub, ..) => self.sum(a, &b.negated())?,
            (IntOp::Mul, ..) => self.product(a, b)?,
            (IntOp::Shl, _, _, Some(count)) => a.scaled(count as i64),
            (IntOp::Shr, _, _, Some(count)) => self.shifted_down(at, a, count as i64)?,
            (IntOp::And | IntOp::Or | IntOp::Xor, Some(mask), ..) => self.logic(at, op, b, mask, int)?,
            (IntOp::And | IntOp::Or | IntOp::Xor, _, Some(mask), _) => self.logic(at, op, a, mask, int)?,
            _ => self.any_integer(int)?,
        };
        self.wrap(&exact, int)
    }

    /// `floor(x / 2^count)`.
    fn shifted_down(&mut self, at: usize, x: &Number, count: i64) -> Step<Number> {
        self.integral(&x.scaled(-count), Rounding::Down, Quantity::Unrounded(at))
    }

    /// `x | m = x + m - (x & m)` and `x ^ m = x + m - 2 (x & m)`, in two's complement too.
    fn logic(&mut self, at: usize, op: IntOp, x: &Number, mask: i128, int: IntType) -> Step<Number> {
        let Some(common) = self.and(at, x, mask)? else { return self.any_integer(int) };
        let total = self.sum(x, &constant(mask))?;
        match op {
            IntOp::And => Ok(common),
            IntOp::Or => self.sum(&total, &common.negated()),
            _ => self.sum(&total, &common.scaled(1).negated()),
        }
    }

    fn and(&mut self, at: usize, x: &Number, mask: i128) -> Step<Option<Number>> {
        let (low, high) = ends(x)?;
        if mask == -1 {
            return Ok(Some(x.clone()));
        } else if (low < 0) != (high < 0) {
            return (mask >= 0).then(|| self.opaque(Interval::integers(0, mask)).on_grid(0)).transpose();
        }
        // Above these bits every value of `x` is alike.
        let varying = (1 << (i128::BITS - (low ^ high).leading_zeros())) - 1;
        let (fixed, chosen) = (low & mask & !varying, mask & varying);
        let cleared = chosen.trailing_zeros();
        let part = if chosen == 0 {
            constant(0)
        } else if chosen == varying >> cleared << cleared {
            let tail = self.sum(x, &constant(-(low & !varying)))?;
            // The quotient is taken of `x` itself, so that it is the same quantity in every cell.
            let floor = self.shifted_down(at, x, cleared.into())?.scaled(cleared.into());
            if cleared == 0 { tail } else { self.sum(&floor, &constant(-(low & !varying)))? }
        } else {
            self.opaque(Interval::integers(0, chosen)).on_grid(0)?
        };
        self.sum(&part, &constant(fixed)).map(Some)
    }

    pub(super) fn bitcast(&mut self, at: usize, x: &Value, from: Type, to: Type) -> Step<Number> {
        let plain = |format: Format| format.encoding() == Encoding::Ieee;
        match (from, to, x) {
            (Type::Int(_), Type::Int(int), _) => self.wrap(x.finite()?, int),
            (Type::Float(format), Type::Int(int), Value::Finite(x))
                if plain(format) && !x.range.has_zero() =>
            {
                let pattern = self.pattern_of(x, format)?;
                self.wrap(&pattern, int)
            }
            (Type::Float(_), Type::Int(int), _) => self.any_integer(int),
            (Type::Int(int), Type::Float(format), _) if plain(format) => {
                let pattern = self.wrap(x.finite()?, IntType::unsigned(int.bits.into()))?;
                let pattern = self.restrict(Quantity::Unrounded(at), pattern)?;
                self.float_of(at, &pattern, format)
            }
            _ => Err(Obstacle::Bits),
        }
    }

    /// The bit pattern of a float other than zero.
    fn pattern_of(&mut self, x: &Number, format: Format) -> Step<Number> {
        let negative = x.range.low.is_negative();
        let ulp = ulp_exponent(format, x.range.least().binade());
        if ulp != ulp_exponent(format, x.range.most().binade()) {
            let [first, last] = [x.range.low, x.range.high]
                .map(|end| Interval::integer(end.to_float(format, Toward::Down).bits() as i128));
            return self.opaque(first.hull(last)).on_grid(0);
        }
        let start = i128::from(ulp - i64::from(format.min_ulp_exponent())) << format.fraction_bits();
        let sign = if negative { format.sign_mask() as i128 } else { 0 };
        self.sum(&if negative { x.negated() } else { x.clone() }.scaled(-ulp), &constant(start + sign))
    }

    fn float_of(&mut self, at: usize, pattern: &Number, format: Format) -> Step<Number> {
        let ((low, high), sign) = (ends(pattern)?, format.sign_mask() as i128);
        let end =
            |bits: i128| Real::of(format.into(), bits as u128).map(Interval::point).ok_or(Obstacle::Bits);
        let range = end(low)?.hull(end(high)?);
        let ulp = ulp_exponent(format, range.least().binade());
        if low & sign != high & sign {
            return Err(Obstacle::Bits);
        } else if ulp != ulp_exponent(format, range.most().binade()) {
            let edge = high >> format.fraction_bits() << format.fraction_bits();
            self.ask(Cut::less(Quantity::Unrounded(at), Real::integer(edge)));
            return self.opaque(range).of_type(format.into());
        }
        let start = i128::from(ulp - i64::from(format.min_ulp_exponent())) << format.fraction_bits();
        let magnitude = self.sum(pattern, &constant(-start - (low & sign)))?.scaled(ulp);
        if low & sign == 0 { magnitude } else { magnitude.negated() }.of_type(format.into())
    }
}
