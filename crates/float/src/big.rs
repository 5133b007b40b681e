//! Exact passage to and from GMP's and MPFR's numbers, and errors in ulps.

use rug::float::Special;
use rug::{Integer, Rational};

use crate::{Env, Exact, Float, Format, Operation, Rounded, Type};

impl Exact {
    /// The leading 128 bits of `value * 2^exponent`.
    pub fn from_big_integer(value: &Integer, exponent: i32) -> Self {
        let excess = value.significant_bits().saturating_sub(u128::BITS);
        let significand = Integer::from(&*value.as_abs() >> excess).to_u128_wrapping();
        let sticky = value.find_one(0).is_some_and(|lowest| lowest < excess);
        Self { negative: value.is_negative(), significand, exponent: excess as i32, sticky }.scaled(exponent)
    }

    /// The leading bits of `value`: enough to round it to any format.
    pub fn from_rational(value: &Rational) -> Self {
        let shift = 127 + value.denom().significant_bits() as i32 - value.numer().significant_bits() as i32;
        let (numerator, denominator) = Rational::from(value << shift).into_numer_denom();
        let (whole, rest) = numerator.div_rem(denominator);
        let leading = Self::from_big_integer(&whole, -shift);
        Self { sticky: leading.sticky || !rest.is_zero(), ..leading }
    }

    /// The leading 128 bits of `value`, if it is finite.
    pub fn from_mpfr(value: &rug::Float) -> Option<Self> {
        let (significand, exponent) = value.to_integer_exp()?;
        let exponent = if value.is_zero() { 0 } else { exponent };
        Some(Self { negative: value.is_sign_negative(), ..Self::from_big_integer(&significand, exponent) })
    }

    /// The number, without its sticky bit.
    pub fn to_rational(self) -> Rational {
        let magnitude = Rational::from(self.significand) << self.exponent;
        if self.negative { -magnitude } else { magnitude }
    }
}

impl Float {
    /// The number, if finite.
    pub fn to_rational(self) -> Option<Rational> {
        self.exact().map(Exact::to_rational)
    }

    /// The same value in MPFR, at the format's precision.
    pub fn to_mpfr(self) -> rug::Float {
        let precision = self.format().precision();
        let magnitude = match self.exact() {
            Some(x) => rug::Float::with_val(precision, x.significand) << x.exponent,
            None => {
                rug::Float::with_val(precision, if self.is_nan() { Special::Nan } else { Special::Infinity })
            }
        };
        if self.is_negative() { -magnitude } else { magnitude }
    }

    /// `value`, taken as exact, rounded to `format`. A NaN becomes the default NaN and raises nothing.
    pub fn from_mpfr(value: &rug::Float, format: Format, env: Env) -> Rounded {
        match Exact::from_mpfr(value) {
            Some(exact) => exact.round(format, env),
            None if value.is_nan() => env.nan.default_nan(format).into(),
            None => Operation::Convert.apply(
                &[Self::infinity(Format::F64, value.is_sign_negative())],
                format,
                env,
            ),
        }
    }
}

impl Type {
    /// The exponent of the ulp of `exact`: that of its binade, never below the subnormal spacing. An
    /// integer's ulp is 1.
    pub fn ulp_exponent_of(self, exact: &Rational) -> i32 {
        match self {
            Self::Int(_) => 0,
            Self::Float(format) if exact.is_zero() => format.min_ulp_exponent(),
            Self::Float(format) => format.ulp_exponent(Exact::from_rational(exact).binade()),
        }
    }

    /// `|result - exact| / ulp(exact)`, rounded to the nearest finite `f64`; `None` if `result` is not
    /// finite. Searches compare errors as this number.
    pub fn ulp_error(self, result: u128, exact: &Rational) -> Option<f64> {
        let error = (self.to_float(result).to_rational()? - exact).abs() >> self.ulp_exponent_of(exact);
        let saturating = Env { saturate: true, ..Env::default() };
        Some(Exact::from_rational(&error).round(Format::F64, saturating).value.to_f64())
    }
}
