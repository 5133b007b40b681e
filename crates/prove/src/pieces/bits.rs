//! Between floats and their bit patterns.

use std::rc::Rc;

use halfway_float::{Encoding, Float, Format, IntType, Rounding, Type};
use halfway_program::Id;

use super::analysis::Analysis;
use super::floats::{axis_of, rounding_error};
use super::integers::integer;
use super::number::{Number, Pattern, Steps, Value};
use super::piece::{Aspect, Fact, Fork, Halt, Question, Step};
use crate::analysis::ulp_exponent;
use crate::numbers::Toward::{Down, Up};
use crate::numbers::{Interval, Real};

/// In one binade, a float's magnitude is its pattern less `offset`, times `2^unit`.
struct Binade {
    offset: i128,
    unit: i64,
}

impl Binade {
    /// That of a pattern. The subnormal numbers share the least normal binade's spacing.
    fn of(format: Format, bits: u128) -> Self {
        let float = Float::from_bits(format, bits);
        let field = float.exponent_field().max(1) - 1;
        let offset = bits & format.sign_mask() | u128::from(field) << format.fraction_bits();
        Self { offset: offset as i128, unit: i64::from(format.min_ulp_exponent()) + i64::from(field) }
    }

    /// Whether the pattern `last` is in this binade, or is the first of the next.
    fn reaches(&self, format: Format, last: u128) -> bool {
        last as i128 - self.offset <= 2 << format.fraction_bits()
    }
}

/// A pattern of which only the range is known.
fn blurred(halt: Halt, low: u128, high: u128) -> Number {
    Number { grain: 0, ..Number::new(Err(halt), Interval::integers(low as i128, high as i128)) }
}

impl Analysis<'_> {
    pub(super) fn bitcast(&mut self, id: Id, operand: &Value) -> Step<Value> {
        let source = self.problem.program.node(id).operands[0];
        let is_plain = |format: Format| format.width() <= u64::BITS && format.encoding() == Encoding::Ieee;
        match (self.ty(source), self.ty(id)) {
            (Type::Int(_), Type::Int(_)) => self.resized(id),
            (Type::Float(format), Type::Int(int)) if is_plain(format) => {
                let pattern = self.pattern_of(source, operand, format)?;
                self.wrapped(id, pattern, int)
            }
            (Type::Int(_), Type::Float(format)) if is_plain(format) => {
                let bits = self.unsigned(source)?;
                self.float_of(id, &bits, format, 0)
            }
            _ => Err(Halt::NoRule(Some(id.index()))),
        }
    }

    pub(super) fn ask_binade(&self, id: Id, number: &Number, format: Format) -> Halt {
        match &number.shape {
            Err(earlier @ Halt::Residue(..)) => return earlier.clone(),
            Err(earlier @ Halt::Shrink(..)) if self.piece.repeat.is_some() => return earlier.clone(),
            _ => {}
        }
        let (least, most) = (number.range.least(), number.range.most());
        let is_narrow = !number.range.has_zero() && most.binade() == least.binade() + 1;
        let fork = is_narrow.then(|| {
            let edge = Real::power_of_two(most.binade());
            let below = edge.sub(Real::power_of_two(ulp_exponent(format, least.binade())), Up);
            let (below, above) = if number.range.low.is_negative() { (-edge, -below) } else { (below, edge) };
            Fork {
                fact: Fact { node: id.index(), drift: number.power.into(), range: number.range },
                below,
                above,
            }
        });
        Question { fork, ..Question::new(id, Aspect::Binade, axis_of(number)) }.into()
    }

    /// A float's pattern, as an unsigned integer.
    fn pattern_of(&mut self, id: Id, value: &Value, format: Format) -> Step<Number> {
        let (own, number) = match value {
            Value::Finite(own) => (own, self.flattened(own)),
            Value::Nan(patterns) => {
                let (low, high) = patterns.unwrap_or((0, Type::from(format).mask()));
                return Ok(blurred(Halt::Shrink(Some(id.index()), "the bits of a NaN are read"), low, high));
            }
            Value::Known(_) => unreachable!("constants are folded"),
        };
        let pattern = Some(Pattern { float: number.clone(), format, cleared: 0, shift: 0 });
        let bits = match self.sign_of(id, value) {
            Some(is_negative) => self.pattern_with_sign(id, &number, is_negative, format)?,
            None => blurred(self.ask_class(id, own), 0, Type::from(format).mask()),
        };
        Ok(Number { pattern, ..bits })
    }

    /// The pattern of a number, without its power.
    pub(super) fn pattern_with_sign(
        &self,
        id: Id,
        number: &Number,
        is_negative: bool,
        format: Format,
    ) -> Step<Number> {
        let sign = if is_negative { format.sign_mask() } else { 0 };
        let low = number.range.least().to_float(format, Up).bits() | sign;
        let high = number.range.most().to_float(format, Down).bits() | sign;
        if low > high {
            return Err(Halt::Empty);
        }
        let binade = Binade::of(format, low);
        if !binade.reaches(format, high) {
            return Ok(blurred(self.ask_binade(id, number, format), low, high));
        }
        let magnitude = if is_negative { number.negated() } else { number.clone() };
        let magnitude = Number { power: 0, ..magnitude.scaled(-binade.unit) };
        let steps = magnitude.steps.and_then(Steps::whole);
        let bits = Number { steps, grain: magnitude.grain.max(0), ..magnitude }.plus(&integer(binade.offset));
        Ok(Number {
            range: Interval::integers(low as i128, high as i128),
            pattern: None,
            before: None,
            ..bits
        })
    }

    /// The float with a pattern. In a repeat, that is the node's operand less `drift * M`.
    pub(super) fn float_of(&mut self, id: Id, bits: &Number, format: Format, drift: i128) -> Step<Value> {
        if let Some(Pattern { float, cleared, .. }) =
            bits.pattern.as_ref().filter(|own| own.format == format && own.shift == 0)
            && *cleared <= format.fraction_bits()
        {
            return self.truncated(id, (float, bits), *cleared, format);
        }
        let [low, high] =
            [bits.range.low, bits.range.high].map(|end| end.to_integer().expect("an integer") as u128);
        let ends = [low, high].map(|bits| Float::from_bits(format, bits));
        let question = |fork| Question { fork, ..Question::new(id, Aspect::Binade, axis_of(bits)) };
        if ends[0].is_negative() == ends[1].is_negative() && ends[0].is_nan() {
            return Ok(Value::Nan(Some((low, high))));
        } else if ends[0].is_negative() != ends[1].is_negative() || !ends[1].is_finite() {
            return Err(match &bits.shape {
                Err(earlier @ Halt::Ask(_)) => earlier.clone(),
                _ => question(None).into(),
            });
        }
        let signed = |magnitude: Number| {
            Value::Finite(Rc::new(if ends[0].is_negative() { magnitude.negated() } else { magnitude }))
        };
        let binade = Binade::of(format, low);
        // A stride of whole binades leaves the fraction as it is, and moves the exponent.
        if let Some(steps @ Steps { stride, .. }) =
            bits.steps.filter(|_| self.is_plainly(bits) && ends[0].exponent_field() > 0)
            && stride.trailing_zeros() >= format.fraction_bits()
            // The least pattern must be that of an end of the range of `M`.
            && self.of_steps(steps).is_some_and(|own| own.range.low == bits.range.low)
        {
            let power = (stride >> format.fraction_bits()) as i64;
            let least = Number::constant(Interval::integer(low as i128 - binade.offset).scaled(binade.unit));
            let (least_power, _) = self.powers(&Number { power, ..least.clone() });
            return Ok(signed(Number { power, ..least.scaled(-least_power) }));
        }
        let [least, most] = ends.map(|end| Real::of(format.into(), end.abs().bits()).expect("it is finite"));
        let range = Interval { low: least, high: most };
        // Two powers of two lie on one line too, but nothing that is computed from them does.
        let magnitude = if binade.reaches(format, high) && bits.grain < i64::from(format.fraction_bits()) {
            let magnitude = bits.plus(&integer(-binade.offset)).scaled(binade.unit);
            Number { range, steps: None, before: None, ..magnitude }
        } else {
            let edge = binade.offset + (2 << format.fraction_bits());
            let source = self.problem.program.node(id).operands[0];
            let is_narrow = high as i128 - edge < 1 << format.fraction_bits()
                && self.ty(source).int().is_some_and(|int| !int.signed);
            let fact = Fact { node: source.index(), drift, range: bits.range };
            let fork = Fork { fact, below: Real::integer(edge - 1), above: Real::integer(edge) };
            let halt = match &bits.shape {
                Err(halt @ Halt::Residue(..)) => halt.clone(),
                _ if bits.steps.is_some() => self.ask_bits(source, bits, format.fraction_bits()),
                _ if bits.grain >= i64::from(format.fraction_bits()) => self.ask_value(id, bits),
                Err(earlier @ Halt::Ask(_)) => earlier.clone(),
                _ => question(is_narrow.then_some(fork)).into(),
            };
            Number { grain: binade.unit, source: bits.source, ..Number::new(Err(halt), range) }
        };
        Ok(signed(Number { digits: format.precision(), ..magnitude }))
    }

    /// A float without its last bits. That is a rounding toward zero, whatever the binade is. `bits` is the result's pattern.
    fn truncated(
        &mut self,
        id: Id,
        (float, bits): (&Rc<Number>, &Number),
        cleared: u32,
        format: Format,
    ) -> Step<Value> {
        let unit = |magnitude: Real| ulp_exponent(format, magnitude.binade()) + i64::from(cleared);
        if cleared == 0 || float.grain >= unit(float.range.most()) {
            return Ok(Value::Finite(float.clone()));
        }
        let cut = |end: Real| end.rounded_to(unit(end), Rounding::TowardZero);
        let [low, high] =
            [bits.range.low, bits.range.high].map(|end| end.to_integer().expect("an integer") as u128);
        let binade = Binade::of(format, low);
        let shape = if bits.shape.is_ok() && binade.reaches(format, high) {
            // The pattern has this error already. So it still cancels against another float that is made from that.
            let magnitude = bits.plus(&integer(-binade.offset)).scaled(binade.unit);
            if Float::from_bits(format, low).is_negative() { magnitude.negated() } else { magnitude }.shape
        } else {
            let error = rounding_error(Rounding::TowardZero, float.range, unit(float.range.most()));
            let symbol = self.new_error()?;
            float.shape.clone().map(|form| Rc::new(form.plus_constant(error).sealed(symbol, None)))
        };
        Ok(Value::Finite(Rc::new(Number {
            grain: float.grain.max(unit(float.range.least())),
            digits: format.precision() - cleared,
            source: Some(id.index()),
            ..Number::new(shape, Interval { low: cut(float.range.low), high: cut(float.range.high) })
        })))
    }

    pub(super) fn conversion_to_int(&mut self, id: Id, rounding: Rounding, operand: &Value) -> Step<Value> {
        let (source, int) =
            (self.problem.program.node(id).operands[0], self.ty(id).int().expect("an integer"));
        let Value::Finite(number) = operand else { return Ok(Value::Known(0)) };
        let whole = self.on_grid(id, number, 0, rounding)?;
        let [least, most] = [int.min_value(), int.max_value()].map(Real::integer);
        let range =
            Interval { low: whole.range.low.clamp(least, most), high: whole.range.high.clamp(least, most) };
        Ok(Value::Finite(Rc::new(if range == whole.range {
            Number { steps: whole.steps.and_then(Steps::whole), before: None, ..whole }
        } else {
            let halt =
                self.ask_binade(source, &self.flattened(number), self.ty(source).format().expect("a float"));
            Number { grain: 0, ..Number::new(Err(halt), range) }
        })))
    }

    pub(super) fn exponent(&mut self, id: Id, operand: &Value) -> Step<Value> {
        let source = self.problem.program.node(id).operands[0];
        let Value::Finite(number) = operand else { return Ok(Value::Known(0)) };
        let number = self.flattened(number);
        let (least, most) = (number.range.least(), number.range.most());
        match least.binade() == most.binade() {
            true if most.is_zero() => Ok(Value::Known(0)),
            true => Ok(Value::Known(IntType::I32.wrap(most.binade().into()))),
            false => Err(self.ask_binade(source, &number, self.ty(source).format().expect("a float"))),
        }
    }
}
