//! Rigorous enclosures of a formula in one variable over a whole range of arguments.
//!
//! Each term gets its range, by interval arithmetic, and a Taylor [`Model`]. Each tightens the other: the
//! model's range survives cancellation, and the plain range knows which ends are never attained. A branch,
//! an absolute value or a `floor` is followed only where the range settles it, so a model exists only where
//! the formula is one analytic function.

mod functions;
mod interval;
mod model;

use std::cmp::Ordering;

use halfway_float::Rounding;
use halfway_program::Function;
use halfway_program::formula::{Formula, Term, TermId};
use rug::{Float, Rational};

use self::functions::Place;
pub(crate) use self::interval::{End, Interval};
pub(crate) use self::model::{DEGREE, Model};
use crate::structure::Structure;

/// Whole exponents up to this are taken by products, which allows a base of either sign and stays exact.
const SMALL_EXPONENT: u32 = 64;

/// What a term is on all of the arguments.
#[derive(Clone, Debug)]
pub(crate) enum Image {
    /// A finite number.
    Real(Real),
    /// Not a number.
    Nan,
    /// Neither is known; a narrower range may tell.
    Unknown,
}

/// A function with finite values.
#[derive(Clone, Debug)]
pub(crate) struct Real {
    pub range: Interval,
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
        match () {
            _ if self.range.low.value >= 0 => self.clone(),
            _ if self.range.high.value <= 0 => self.negated(),
            _ => Self { range: self.range.abs(), model: None },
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
        match functions::place(function, &self.range) {
            Place::Inside => {}
            Place::Outside => return Some(Image::Nan),
            Place::Across => return None,
        }
        let model = self.model.as_ref().and_then(|inner| {
            let model = inner.compose(&self.range, |u, count| functions::series(function, u, count))?;
            Some(if function == Function::Sqrt { model.refined_root(inner) } else { model })
        });
        Some(Image::Real(Self::new(functions::range(function, &self.range), model)))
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
        self.range.is_above(0).then_some(())?;
        let value = |u: &Interval| functions::power_range(u, exponent);
        let series = |u: &Interval, count| functions::power_series(value(u), u, exponent, count);
        let model = self.model.as_ref().and_then(|inner| inner.compose(&self.range, series));
        Some(Image::Real(Self::new(value(&self.range), model)))
    }

    fn power(&self, exponent: &Self) -> Option<Image> {
        if self.range.is_below(0) {
            let whole = exponent.to_integral(Rounding::Down)?;
            return exponent.sub(&whole).range.is_above(0).then_some(Image::Nan);
        }
        self.real(Function::Log)?.mul(exponent).function(Function::Exp)
    }

    /// `atan2(self, x)`
    fn angle(&self, x: &Self) -> Option<Self> {
        let pi = Interval::pi(self.range.precision().max(x.range.precision()));
        if x.range.is_above(0) {
            return self.div(x)?.real(Function::Atan);
        }
        let right = if self.range.is_above(0) { pi } else { pi.negated() }.scaled(-1);
        Some(Self::constant(right).sub(&x.div(self)?.real(Function::Atan)?))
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
pub(crate) fn enclose(formula: &Formula, structure: &Structure, argument: &Real) -> Image {
    let mut pass = Pass { structure, argument, images: Vec::with_capacity(formula.terms().len()) };
    for term in formula.terms() {
        let image = pass.choice(term).or_else(|| pass.arithmetic(term));
        pass.images.push(image.unwrap_or(Image::Unknown));
    }
    pass.images.pop().unwrap_or(Image::Unknown)
}

struct Pass<'a> {
    structure: &'a Structure,
    argument: &'a Real,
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
        let precision = self.argument.range.precision();
        let chosen = match *term {
            Term::Min(a, b) | Term::Max(a, b) => {
                let first = self
                    .order(a, b)?
                    .map_or(self.is_nan(b), |order| order.is_lt() == matches!(term, Term::Min(..)));
                if first { a } else { b }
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
        let precision = self.argument.range.precision();
        Some(Image::Real(match *term {
            Term::Argument(_) => self.argument.clone(),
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
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        if self.is_nan(first) || self.is_nan(last) {
            // `pow(1, NaN)` and `pow(NaN, 0)` are 1, and `hypot(inf, NaN)` is infinite.
            let harmless = |id: TermId, value: i32| {
                let differs = |real: &Real| real.range.is_above(value) || real.range.is_below(value);
                self.is_nan(id)
                    || self.real(id).is_some_and(|real| function != Function::Pow || differs(real))
            };
            return (harmless(first, 1) && harmless(last, 0)).then_some(Image::Nan);
        }
        let (a, b) = (self.real(first)?, self.real(last)?);
        let rest = |direction| Some(Image::Real(a.sub(&a.div(b)?.to_integral(direction)?.mul(b))));
        match function {
            Function::Pow => self
                .structure
                .rational(last)
                .map_or_else(|| a.power(b), |exponent| a.rational_power(exponent)),
            Function::Atan2 => a.angle(b).map(Image::Real),
            Function::Hypot => a.square().add(&b.square()).function(Function::Sqrt),
            Function::Fmod => rest(Rounding::TowardZero),
            Function::Remainder => rest(Rounding::NearestEven),
            _ => a.function(function),
        }
    }
}

#[cfg(test)]
mod tests;
