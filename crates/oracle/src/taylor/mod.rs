//! Rigorous enclosures of a formula in one or two variables over a whole range of arguments.
//!
//! Each term gets its range, by interval arithmetic, and a Taylor [`Model`]. Each tightens the other: the
//! model's range survives cancellation, and the plain range knows which ends are never attained. A branch,
//! an absolute value or a `floor` is followed only where the range settles it, so a model exists only where
//! the formula is one analytic function.

mod model;
mod structure;
mod symmetries;

use std::cmp::Ordering;

use halfway_float::Rounding;
use halfway_functions::{Absorbing, Binary, Function, Interval, Pairing, Place, Unit, power_series};
use halfway_program::formula::{Formula, Term, TermId};
use rug::ops::Pow;
use rug::{Float, Integer, Rational};

pub use self::model::{DEGREE, Model};
pub use self::structure::Structure;
pub use self::symmetries::Symmetries;

/// Whole exponents up to this are taken by products, which allows a base of either sign and stays exact.
const SMALL_EXPONENT: u32 = 64;

/// An integer operand of more bits than this is not followed. No format's numbers have as many.
const LARGEST_INTEGER_BITS: i32 = 1 << 16;

/// What a term is on all of the arguments.
#[derive(Clone, Debug)]
pub enum Image {
    /// A finite number.
    Real(Real),
    /// Not a number.
    Nan,
    /// Neither is known; a narrower range may tell.
    Unknown,
}

/// A function with finite values.
#[derive(Clone, Debug)]
pub struct Real {
    /// Its values.
    pub range: Interval,
    /// `None` where it is not one analytic function.
    pub model: Option<Model>,
}

impl Real {
    fn new(range: Interval, model: Option<Model>) -> Self {
        match model.filter(Model::is_finite) {
            Some(model) => Self { range: range.intersection(model.range()), model: Some(model) },
            None => Self { range, model: None },
        }
    }

    fn constant(value: Interval) -> Self {
        Self { model: Some(Model::constant(value.clone())), range: value }
    }

    fn models<'a>(&'a self, other: &'a Self) -> Option<(&'a Model, &'a Model)> {
        self.model.as_ref().zip(other.model.as_ref())
    }

    fn negated(&self) -> Self {
        Self { range: self.range.negated(), model: self.model.as_ref().map(Model::negated) }
    }

    fn abs(&self) -> Self {
        if self.range.low.value >= 0 {
            self.clone()
        } else if self.range.high.value <= 0 {
            self.negated()
        } else {
            Self { range: self.range.abs(), model: None }
        }
    }

    fn add(&self, other: &Self) -> Self {
        Self::new(self.range.add(&other.range), self.models(other).map(|(a, b)| a.add(b)))
    }

    fn sub(&self, other: &Self) -> Self {
        self.add(&other.negated())
    }

    fn mul(&self, other: &Self) -> Self {
        Self::new(self.range.mul(&other.range), self.models(other).map(|(a, b)| a.mul(b)))
    }

    fn square(&self) -> Self {
        Self::new(self.range.square(), self.model.as_ref().map(|a| a.mul(a)))
    }

    fn div(&self, other: &Self) -> Option<Self> {
        other.range.sign().filter(|sign| sign.is_ne())?;
        let model = self.models(other).and_then(|(a, b)| a.div(b, &other.range));
        Some(Self::new(self.range.div(&other.range), model))
    }

    fn function(&self, function: Function) -> Option<Image> {
        let Some(range) = function.range(&self.range) else {
            return (function.place(&self.range) == Place::Outside).then_some(Image::Nan);
        };
        let model = self.model.as_ref().and_then(|inner| {
            let model = inner.compose(&self.range, |u, count| function.series(u, count))?;
            Some(if function == Function::Sqrt { model.refined_root(inner) } else { model })
        });
        Some(Image::Real(Self::new(range, model)))
    }

    fn real(&self, function: Function) -> Option<Self> {
        self.function(function)?.into_real()
    }

    fn whole_power(&self, exponent: u32) -> Self {
        match exponent {
            0 => Self::constant(self.range.constant(1)),
            1 => self.clone(),
            _ if exponent.is_multiple_of(2) => self.whole_power(exponent / 2).square(),
            _ => self.whole_power(exponent - 1).mul(self),
        }
    }

    fn rational_power(&self, exponent: &Rational) -> Option<Image> {
        let whole = exponent.is_integer().then(|| exponent.numer());
        if let Some(small) = whole.and_then(|n| n.as_abs().to_u32()).filter(|&n| n <= SMALL_EXPONENT) {
            let power = self.whole_power(small);
            return if *exponent < 0 { power.function(Function::Recip) } else { Some(Image::Real(power)) };
        }
        if self.range.is_below(0) {
            let Some(whole) = whole else { return Some(Image::Nan) };
            let power = self.negated().rational_power(exponent)?.into_real()?;
            return Some(Image::Real(if whole.is_odd() { power.negated() } else { power }));
        }
        if !self.range.is_above(0) {
            return None;
        }
        // A power is monotone in its exponent, so the two ends of that bound it.
        let exponent = Interval::around(self.range.precision(), exponent);
        let value = |u: &Interval| {
            let with = |y: &Float| u.image(|x| Interval::around(u.precision(), x.pow(y)));
            let first = with(&exponent.low.value);
            if exponent.is_point() { first } else { first.hull(with(&exponent.high.value)) }
        };
        let series = |u: &Interval, count| power_series(value(u), u, &exponent, count);
        let model = self.model.as_ref().and_then(|inner| inner.compose(&self.range, series));
        Some(Image::Real(Self::new(value(&self.range), model)))
    }

    fn power(&self, exponent: &Self) -> Option<Image> {
        if self.range.is_below(0) {
            // A negative base gives a NaN if the exponent stays strictly between two integers.
            let whole = exponent.to_integral(Rounding::Down)?;
            return exponent.sub(&whole).range.is_above(0).then_some(Image::Nan);
        }
        self.real(Function::Log)?.mul(exponent).function(Function::Exp)
    }

    /// `(1 + self)^count`
    fn compound(&self, count: Integer) -> Option<Image> {
        let base = self.add(&Self::constant(self.range.constant(1)));
        match base.range.sign()? {
            Ordering::Greater => base.rational_power(&count.into()),
            Ordering::Less => Some(Image::Nan),
            Ordering::Equal => None,
        }
    }

    /// The real root with this index.
    fn root(&self, index: Integer) -> Option<Image> {
        let negative = self.range.is_below(0);
        if index.is_zero() || negative && index.is_even() {
            return Some(Image::Nan);
        }
        let exponent = Rational::from(index).recip();
        if !negative {
            return self.rational_power(&exponent);
        }
        let magnitude = self.negated().rational_power(&exponent)?.into_real()?;
        Some(Image::Real(magnitude.negated()))
    }

    /// The integer that this is on all of the arguments, if it is one.
    fn integer(&self) -> Option<Integer> {
        let value = &self.range.low.value;
        let is_moderate = self.range.exponent() <= Some(LARGEST_INTEGER_BITS);
        (self.range.is_point() && value.is_integer() && is_moderate).then(|| value.to_integer())?
    }

    /// The angle of the point `(x, self)`.
    fn angle(&self, x: &Self, unit: Unit) -> Option<Self> {
        let precision = self.range.precision().max(x.range.precision());
        let (arctangent, half_turn) = match unit {
            Unit::Radians => (Function::Atan, Interval::pi(precision)),
            Unit::HalfTurns => (Function::AtanPi, Interval::around(precision, 1)),
        };
        if x.range.is_above(0) {
            return self.div(x)?.real(arctangent);
        }
        // The quotient exists only if `self` has one sign, and the angle is measured from that half axis.
        let from_axis = x.div(self)?.real(arctangent)?;
        let axis = if self.range.is_above(0) { half_turn } else { half_turn.negated() }.scaled(-1);
        Some(Self::constant(axis).sub(&from_axis))
    }

    fn to_integral(&self, direction: Rounding) -> Option<Self> {
        let whole = |end: &Float| match direction {
            Rounding::NearestEven => Some(end.clone().round_even()),
            Rounding::NearestAway => Some(end.clone().round()),
            Rounding::TowardZero => Some(end.clone().trunc()),
            Rounding::Up => Some(end.clone().ceil()),
            Rounding::Down => Some(end.clone().floor()),
            Rounding::Odd => None,
        };
        let low = whole(&self.range.low.value)?;
        (whole(&self.range.high.value)? == low).then(|| Self::constant(Interval::point(low)))
    }

    fn binade(&self) -> Option<Self> {
        let size = self.range.abs();
        let exponent = size.low.value.get_exp().filter(|&low| Some(low) == size.high.value.get_exp())?;
        Some(Self::constant(size.constant(exponent - 1)))
    }
}

impl Image {
    fn into_real(self) -> Option<Real> {
        if let Self::Real(real) = self { Some(real) } else { None }
    }
}

/// The image of `formula` on the arguments in `argument`, at the precision of its range.
pub fn enclose(formula: &Formula, structure: &Structure, argument: &Real) -> Image {
    enclose_all(formula, structure, std::slice::from_ref(argument))
}

/// The same for a formula with several variables, at the precision of the first.
pub fn enclose_all(formula: &Formula, structure: &Structure, arguments: &[Real]) -> Image {
    let mut pass = Pass { structure, arguments, images: Vec::with_capacity(formula.terms().len()) };
    for term in formula.terms() {
        let image = pass.choice(term).or_else(|| pass.arithmetic(term));
        pass.images.push(image.unwrap_or(Image::Unknown));
    }
    pass.images.pop().unwrap_or(Image::Unknown)
}

struct Pass<'a> {
    structure: &'a Structure,
    arguments: &'a [Real],
    images: Vec<Image>,
}

impl Pass<'_> {
    fn real(&self, id: TermId) -> Option<&Real> {
        if let Image::Real(real) = &self.images[id] { Some(real) } else { None }
    }

    fn is_nan(&self, id: TermId) -> bool {
        matches!(self.images[id], Image::Nan)
    }

    /// How two terms compare on all of the arguments; `Some(None)` if one is a NaN.
    fn order(&self, a: TermId, b: TermId) -> Option<Option<Ordering>> {
        if self.is_nan(a) || self.is_nan(b) {
            return Some(None);
        }
        let (left, right) = (self.real(a)?, self.real(b)?);
        if a == b { Some(Some(Ordering::Equal)) } else { left.sub(right).range.sign().map(Some) }
    }

    /// The terms that need not pass a NaN on.
    fn choice(&self, term: &Term) -> Option<Image> {
        let precision = self.arguments[0].range.precision();
        let chosen = match *term {
            Term::Min(a, b) | Term::Max(a, b) => {
                let takes_first = match self.order(a, b)? {
                    Some(order) => order.is_lt() == matches!(term, Term::Min(..)),
                    // Of a NaN and a number, the number is taken.
                    None => self.is_nan(b),
                };
                if takes_first { a } else { b }
            }
            Term::Select(condition, a, _) if self.is_nan(condition) => a,
            Term::Select(condition, a, b) => {
                if self.real(condition)?.range.sign()?.is_ne() {
                    a
                } else {
                    b
                }
            }
            Term::Compare(predicate, a, b) => {
                let holds = predicate.holds(self.order(a, b)?);
                return Some(Image::Real(Real::constant(Interval::around(precision, u8::from(holds)))));
            }
            _ => return None,
        };
        Some(self.images[chosen].clone())
    }

    fn arithmetic(&self, term: &Term) -> Option<Image> {
        let precision = self.arguments[0].range.precision();
        Some(Image::Real(match *term {
            Term::Argument(which) => self.arguments.get(which)?.clone(),
            Term::Constant(ref number) => Real::constant(Interval::around(precision, number)),
            Term::Pi => Real::constant(Interval::pi(precision)),
            Term::Nan => return Some(Image::Nan),
            Term::Negate(a) | Term::Abs(a) | Term::ToIntegral(_, a) | Term::CopySign(a, _)
                if self.is_nan(a) =>
            {
                return Some(Image::Nan);
            }
            Term::Add(a, b) | Term::Sub(a, b) | Term::Mul(a, b) | Term::Div(a, b)
                if self.is_nan(a) || self.is_nan(b) =>
            {
                return Some(Image::Nan);
            }
            Term::Negate(a) => self.real(a)?.negated(),
            Term::Abs(a) => self.real(a)?.abs(),
            Term::Add(a, b) => self.real(a)?.add(self.real(b)?),
            Term::Sub(a, b) => self.real(a)?.sub(self.real(b)?),
            Term::Mul(a, b) if a == b => self.real(a)?.square(),
            Term::Mul(a, b) => self.real(a)?.mul(self.real(b)?),
            Term::Div(a, b) => self.real(a)?.div(self.real(b)?)?,
            Term::Function(function, ref operands) => return self.function(function, operands),
            Term::ToIntegral(direction, a) => self.real(a)?.to_integral(direction)?,
            Term::LogB(a) => self.real(a)?.binade()?,
            Term::CopySign(a, b) => match self.real(b)?.range.sign()? {
                Ordering::Greater => self.real(a)?.abs(),
                Ordering::Less => self.real(a)?.abs().negated(),
                Ordering::Equal => return None,
            },
            Term::Infinity | Term::Min(..) | Term::Max(..) | Term::Compare(..) | Term::Select(..) => {
                return None;
            }
        }))
    }

    fn function(&self, function: Function, operands: &[TermId]) -> Option<Image> {
        match function.binary() {
            Some(binary) => self.binary(binary, operands[0], operands[1]),
            None if self.is_nan(operands[0]) => Some(Image::Nan),
            None => self.real(operands[0])?.function(function),
        }
    }

    fn binary(&self, binary: &Binary, first: TermId, second: TermId) -> Option<Image> {
        if self.is_nan(first) || self.is_nan(second) {
            let passes =
                self.passes_nan(first, binary.absorbing[0]) && self.passes_nan(second, binary.absorbing[1]);
            return passes.then_some(Image::Nan);
        }
        let (a, b) = (self.real(first)?, self.real(second)?);
        if binary.pairing.takes_integer() && b.range.excludes_integers() {
            return Some(Image::Nan);
        }
        match binary.pairing {
            Pairing::Power => match self.structure.rational(second) {
                Some(exponent) => a.rational_power(exponent),
                None => a.power(b),
            },
            Pairing::WholePower => a.rational_power(&b.integer()?.into()),
            Pairing::Compound => a.compound(b.integer()?),
            Pairing::Root => a.root(b.integer()?),
            Pairing::Angle(unit) => a.angle(b, unit).map(Image::Real),
            Pairing::Length => a.square().add(&b.square()).function(Function::Sqrt),
            Pairing::Remainder(direction) => {
                let multiple = a.div(b)?.to_integral(direction)?.mul(b);
                Some(Image::Real(a.sub(&multiple)))
            }
        }
    }

    /// Whether an operand surely lacks the value at which it would absorb a NaN in the other.
    fn passes_nan(&self, id: TermId, absorbing: Absorbing) -> bool {
        let avoids = |real: &Real, value| real.range.is_above(value) || real.range.is_below(value);
        match (&self.images[id], absorbing) {
            (Image::Nan, _) | (_, Absorbing::Never) | (Image::Real(_), Absorbing::Infinity) => true,
            (Image::Real(real), Absorbing::Zero) => avoids(real, 0),
            (Image::Real(real), Absorbing::One) => avoids(real, 1),
            (Image::Unknown, _) => false,
        }
    }
}

#[cfg(test)]
mod tests;
