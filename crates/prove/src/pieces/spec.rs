//! The spec on one piece, and Taylor polynomials of functions.

use std::rc::Rc;

use halfway_functions::Place;
use halfway_program::Function;
use halfway_program::formula::{Term, TermId};

use super::analysis::Analysis;
use super::form::Form;
use super::number::Number;
use super::piece::{Halt, Step};
use super::signs::{decided, orders};
use crate::numbers::Toward::{Down, Up};
use crate::numbers::series::coefficients;
use crate::numbers::{Interval, Real};

/// The numbers of Taylor coefficients that are tried in turn.
const COUNTS: [usize; 2] = [10, 25];
/// An exact value beyond 2 to this is beyond every format, and is taken as that.
const FAR: i64 = 1 << 20;

/// The value of a term.
#[derive(Clone, Debug)]
pub(super) enum Wanted {
    Nan,
    Finite(Rc<Number>),
}

fn in_mpfr(range: Interval) -> Option<halfway_functions::Interval> {
    Some(halfway_functions::Interval::closed(range.low.to_mpfr()?, range.high.to_mpfr()?))
}

impl<'a> Analysis<'a> {
    /// A term of the spec or of a condition.
    fn term(&self, term: TermId) -> &'a Term {
        let of_spec = self.problem.oracle.formula().terms();
        of_spec.get(term).unwrap_or_else(|| &self.problem.conditions.terms[term - of_spec.len()])
    }

    /// Whether a condition holds, if that is the same throughout the piece.
    pub(super) fn holds(&mut self, term: TermId) -> Option<bool> {
        match *self.term(term) {
            Term::Constant(ref value) => Some(*value != 0),
            Term::Select(test, a, b) => match self.holds(test) {
                Some(answer) => self.holds(if answer { a } else { b }),
                None => self.holds(a).filter(|&answer| self.holds(b) == Some(answer)),
            },
            Term::Compare(predicate, a, b) => match (self.wanted(a).ok()?, self.wanted(b).ok()?) {
                (Wanted::Finite(a), Wanted::Finite(b))
                    if a.range.most().max(b.range.most()).binade() < FAR =>
                {
                    decided(predicate, &orders(self.reach(&a) - self.reach(&b)))
                }
                (Wanted::Finite(_), Wanted::Finite(_)) => None,
                (Wanted::Nan, _) | (_, Wanted::Nan) => Some(predicate.holds(None)),
            },
            _ => None,
        }
    }

    pub(super) fn wanted(&mut self, term: TermId) -> Step<Wanted> {
        if let Some(known) = &self.terms[term] {
            return known.clone();
        }
        let wanted = self.compute_term(term);
        self.terms[term] = Some(wanted.clone());
        wanted
    }

    fn compute_term(&mut self, term: TermId) -> Step<Wanted> {
        let formula = self.problem.oracle.formula();
        if let Some(reduced) = self.reduced.clone().filter(|_| term == formula.root()) {
            return Ok(Wanted::Finite(Rc::new(self.reduced_spec(&reduced)?)));
        }
        let own = self.term(term);
        if let Some(logarithm) = self.logarithm_of_scaled(own)? {
            return Ok(Wanted::Finite(Rc::new(logarithm.tightened()?)));
        }
        let mut operands = Vec::new();
        for operand in own.operands() {
            match self.wanted(operand)? {
                Wanted::Finite(number) => operands.push(number),
                // Some functions of two arguments, and some other terms, make a number of a NaN.
                Wanted::Nan if own.operands().len() == 1 && !matches!(own, Term::LogB(_)) => {
                    return Ok(Wanted::Nan);
                }
                Wanted::Nan
                    if matches!(own, Term::Add(..) | Term::Sub(..) | Term::Mul(..) | Term::Div(..)) =>
                {
                    return Ok(Wanted::Nan);
                }
                Wanted::Nan => return Err(Halt::NoRule(None)),
            }
        }
        // A far value stands for larger ones too, so nothing may be computed from it.
        if operands.iter().any(|operand| operand.range.most().binade() >= FAR) {
            return Err(Halt::Shrink(None, "a term of the spec is too large"));
        }
        let number = match (own, operands.as_slice()) {
            (Term::Argument(at), _) => {
                let (value, ty) = (self.argument(*at), self.piece.spans[*at].ty);
                return if value.is_nan(ty) {
                    Ok(Wanted::Nan)
                } else {
                    value.number(ty).map(Wanted::Finite).ok_or(Halt::NoRule(None))
                };
            }
            (Term::Nan, _) => return Ok(Wanted::Nan),
            (Term::Constant(value), _) => Number::constant(Interval::rational(value)),
            (Term::Pi, _) => Number::constant(Interval::pi()),
            (Term::Negate(_), [a]) => a.negated(),
            (Term::Abs(_), [a]) if !a.range.low.is_negative() => Number::clone(a),
            (Term::Abs(_), [a]) if !a.range.high.is_positive() => a.negated(),
            (Term::Abs(_), [a]) => Number::new(
                Err(Halt::Shrink(None, "a term of the spec changes its sign")),
                self.reach(a).abs(),
            ),
            (Term::Add(..), [a, b]) => self.sum(a, b),
            (Term::Sub(..), [a, b]) => self.sum(a, &b.negated()),
            (Term::Mul(..), [a, b]) => a.times(b, self.digits),
            (Term::Div(..), [_, b]) if b.range.has_zero() => {
                return Err(Halt::Shrink(None, "a divisor in the spec may be zero"));
            }
            (Term::Div(..), [a, b]) => self.quotient(a, b)?,
            (Term::Function(function, _), [a]) => {
                let is_outside =
                    in_mpfr(self.reach(a)).is_some_and(|range| function.place(&range) == Place::Outside);
                if is_outside {
                    return Ok(Wanted::Nan);
                }
                self.function(*function, a)?
            }
            (Term::Function(Function::Pow, ids), _) => {
                let exponent = self.exponent_of_power(ids[0], ids[1])?;
                self.function(Function::Exp, &exponent)?
            }
            _ => return Err(Halt::NoRule(None)),
        };
        Ok(Wanted::Finite(Rc::new(number.tightened()?)))
    }

    /// `log x + e log c`, if a term is a logarithm of `x * c^e` with a positive `x` and a positive constant `c`. So
    /// `log(ldexp(x, e))` is linear in `e`, and one piece covers every exponent.
    fn logarithm_of_scaled(&mut self, term: &Term) -> Step<Option<Number>> {
        let Term::Function(log @ (Function::Log | Function::Log2 | Function::Log10), operands) = term else {
            return Ok(None);
        };
        let &Term::Mul(a, b) = self.term(operands[0]) else { return Ok(None) };
        let as_power = |factor: TermId| match self.term(factor) {
            Term::Function(Function::Exp2, operands) => Some((Interval::rational(&2.into()), operands[0])),
            Term::Function(Function::Pow, operands) => match self.term(operands[0]) {
                Term::Constant(base) if *base > 0 => Some((Interval::rational(base), operands[1])),
                _ => None,
            },
            _ => None,
        };
        let Some((x, (base, e))) =
            [(a, b), (b, a)].into_iter().find_map(|(x, power)| Some((x, as_power(power)?)))
        else {
            return Ok(None);
        };
        let (Wanted::Finite(x), Wanted::Finite(e)) = (self.wanted(x)?, self.wanted(e)?) else {
            return Ok(None);
        };
        if !x.range.low.is_positive() || [&x, &e].iter().any(|number| number.range.most().binade() >= FAR) {
            return Ok(None);
        }
        let of_power = self.function(*log, &Number::constant(base))?.times(&e, self.digits);
        let of_factor = self.function(*log, &x)?;
        Ok(Some(self.sum(&of_factor, &of_power)))
    }

    /// `y log x`, for a positive `x`.
    pub(super) fn exponent_of_power(&mut self, base: TermId, exponent: TermId) -> Step<Number> {
        match (self.wanted(base)?, self.wanted(exponent)?) {
            (Wanted::Finite(x), Wanted::Finite(y)) if x.range.low.is_positive() => {
                // The product may be large, and its absolute error is the power's relative one.
                let digits = self.digits;
                self.digits += y.range.most().binade().clamp(0, 16) as u32;
                let product =
                    self.function(Function::Log, &x).map(|logarithm| logarithm.times(&y, self.digits));
                self.digits = digits;
                product
            }
            _ => Err(Halt::NoRule(None)),
        }
    }

    /// A function of a number, exactly.
    pub(super) fn function(&mut self, function: Function, x: &Number) -> Step<Number> {
        if x.power != 0
            && let Some(value) = self.function_of_scaled(function, x)?
        {
            return Ok(value);
        }
        let x = self.flattened(&Rc::new(x.clone()));
        let across =
            Halt::Shrink(None, "a function's argument may be at a pole, or at the edge of its domain");
        let range = match function {
            Function::Recip => x.range.recip().ok_or(across.clone())?,
            _ => {
                let values =
                    in_mpfr(x.range).and_then(|range| function.range(&range)).ok_or(across.clone())?;
                let far = Real::power_of_two(FAR);
                let end = |value: &rug::Float, toward| match Real::from_mpfr(value, toward) {
                    Some(end) => end.clamp(-far, far),
                    None if value.is_sign_negative() => -far,
                    None => far,
                };
                Interval { low: end(&values.low.value, Down), high: end(&values.high.value, Up) }
            }
        };
        let shape = match &x.shape {
            _ if range.most().binade() >= FAR => Err(Halt::Shrink(None, "a function's value is too large")),
            _ if x.single().is_some() => Ok(Form::within(range)),
            _ if !function.has_series() => Err(Halt::NoRule(None)),
            Ok(form) => self.taylor(function, form, x.range, range).ok_or(across),
            Err(halt) => Err(halt.clone()),
        };
        Ok(Number { source: x.source, ..Number::new(shape.map(Rc::new), range) })
    }

    /// The Taylor polynomial about the middle of `reach`, in which the form's values lie, with Lagrange's remainder.
    /// `values` are the function's there.
    fn taylor(&self, function: Function, form: &Form, reach: Interval, values: Interval) -> Option<Form> {
        let centre = Interval::point(form.split().0.clamp(reach.low, reach.high));
        let (offset, radius) = (form.plus_constant(-centre), Interval::point((reach - centre).most()));
        let negligible = values.most().scaled(-i64::from(self.digits) + 8);
        // With a wide range, even the best remainder may be large. The bound then shows that, and the piece is split.
        let mut best = (0, values);
        for count in COUNTS {
            let Some(remainders) = coefficients(function, reach, count + 1) else { break };
            let mut power = Interval::ONE;
            for (count, coefficient) in remainders.iter().enumerate().skip(1) {
                power = power * radius;
                let remainder = Interval::within((*coefficient * power).most());
                if best.1.width() > negligible && remainder.width() < best.1.width() {
                    best = (count, remainder);
                }
            }
            // More terms are of no use to a series that does not yet converge.
            if best.1.width() <= negligible || best.0 < count {
                break;
            }
        }
        let (count, remainder) = best;
        let series = if count == 0 { Vec::new() } else { coefficients(function, centre, count)? };
        // In Horner's rule each further factor of the offset makes a partial sum matter less.
        let mut sum = Form::default();
        for (at, &coefficient) in series.iter().enumerate().rev() {
            let share = (sum.range() * radius.power(at as u32 + 1)).most().binade() - values.most().binade();
            let digits = (i64::from(self.digits) + share.min(0)).max(4) as u32;
            sum = sum.times(&offset, digits).plus_constant(coefficient);
        }
        Some(sum.plus_constant(remainder))
    }
}
