//! Numbers of the form `significand * 2^exponent`, in which candidates are constructed.
//!
//! Nothing here decides a verdict. A result that does not fit is cut short, which at worst makes a
//! candidate less hard than it was meant to be.

use std::ops::{Add, Mul, Neg, Sub};

use halfway_float::Exact;
use halfway_lattice::modular::Wide;
use rug::Integer;

/// The most bits that a significand keeps: a sum of two such still fits a [`Wide`].
pub(crate) const MAX_LENGTH: i32 = 250;

/// The number `significand * 2^exponent`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dyadic {
    pub significand: Wide,
    pub exponent: i32,
}

/// The number of bits in the magnitude of `value`.
#[inline]
pub(crate) fn length(value: Wide) -> i32 {
    (Wide::BITS - value.unsigned_abs().leading_zeros()) as i32
}

/// The same integer in GMP.
pub(crate) fn to_big(value: Wide) -> Integer {
    let (high, low) = value.into_words();
    (Integer::from(high) << 128) + low as u128
}

/// A GMP integer modulo `2^256`.
pub(crate) fn from_big(value: &Integer) -> Wide {
    Wide::from_words(Integer::from(value >> 128).to_i128_wrapping(), value.to_i128_wrapping())
}

/// The floor of the square root of `|value|`.
pub(crate) fn integer_root(value: Wide) -> Wide {
    match value.unsigned_abs().into_words() {
        (0, low) => low.isqrt().into(),
        _ => from_big(&to_big(value).abs().sqrt()),
    }
}

impl Dyadic {
    pub const ZERO: Self = Self { significand: Wide::ZERO, exponent: 0 };

    #[inline]
    pub fn new(significand: impl Into<Wide>, exponent: i32) -> Self {
        Self { significand: significand.into(), exponent }
    }

    /// `2^exponent`
    #[inline]
    pub fn power(exponent: i32) -> Self {
        Self::new(1, exponent)
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.significand == 0
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.significand.is_negative()
    }

    #[inline]
    pub fn length(self) -> i32 {
        length(self.significand)
    }

    /// The `e` for which a nonzero magnitude lies in `[2^e, 2^(e + 1))`.
    #[inline]
    pub fn binade(self) -> i32 {
        self.exponent + self.length() - 1
    }

    /// This times `2^power`.
    #[inline]
    pub fn scaled(self, power: i32) -> Self {
        Self { exponent: self.exponent + power, ..self }
    }

    /// The same digits in another binade.
    #[inline]
    pub fn in_binade(self, binade: i32) -> Self {
        self.scaled(binade - self.binade())
    }

    #[inline]
    pub fn negated_if(self, condition: bool) -> Self {
        if condition { -self } else { self }
    }

    #[inline]
    pub fn abs(self) -> Self {
        self.negated_if(self.is_negative())
    }

    /// The same number with an odd significand, unless it is zero.
    #[inline]
    pub fn reduced(self) -> Self {
        let zeros = self.significand.trailing_zeros() % Wide::BITS;
        Self::new(self.significand >> zeros, self.exponent + zeros as i32)
    }

    /// `floor(self / 2^unit)`, modulo `2^256`.
    #[inline]
    pub fn floor(self, unit: i32) -> Wide {
        match self.exponent - unit {
            256.. => Wide::ZERO,
            shift @ 0.. => self.significand << shift as u32,
            shift => self.significand >> shift.unsigned_abs().min(255),
        }
    }

    /// `self / 2^unit` rounded to nearest, modulo `2^256`.
    #[inline]
    pub fn round(self, unit: i32) -> Wide {
        if unit <= self.exponent { self.floor(unit) } else { (self.floor(unit - 1) + 1) >> 1u32 }
    }

    /// `self * other / 2^unit` rounded to nearest, modulo `2^256`.
    #[inline]
    pub fn rounded_product(self, other: Self, unit: i32) -> Wide {
        let exponent = self.exponent + other.exponent;
        match (i64::try_from(self.significand), i64::try_from(other.significand), unit - exponent) {
            // Up to binary64, one machine multiplication does it.
            (Ok(x), Ok(y), cut @ 1..128) => {
                Wide::new((((i128::from(x) * i128::from(y)) >> (cut - 1)) + 1) >> 1)
            }
            _ => Self::new(self.significand.wrapping_mul(other.significand), exponent).round(unit),
        }
    }

    /// The leading `bits` bits.
    #[inline]
    pub fn shortened(self, bits: i32) -> Self {
        let cut = (self.length() - bits).max(0);
        Self::new(self.abs().significand >> cut as u32, self.exponent + cut).negated_if(self.is_negative())
    }

    /// At least the leading `bits` bits of `self / divisor`, for up to 120 bits; `None` for a zero divisor.
    pub fn divided(self, divisor: Self, bits: i32) -> Option<Self> {
        let divisor = divisor.shortened(MAX_LENGTH / 2);
        let unit = self.binade() - bits - divisor.length();
        (!divisor.is_zero())
            .then(|| Self::new(self.floor(unit) / divisor.significand, unit - divisor.exponent))
    }

    /// At least the leading `bits` bits of the square root of the magnitude, for up to 120 bits.
    pub fn root(self, bits: i32) -> Self {
        let unit = (self.binade() >> 1) - bits;
        Self::new(integer_root(self.floor(2 * unit)), unit)
    }

    /// The leading bits of an MPFR number; `None` unless it is finite and of a size that a format could hold.
    pub fn from_mpfr(value: &rug::Float) -> Option<Self> {
        Exact::from_mpfr(value).filter(|exact| exact.exponent.abs() < 1 << 22).map(Self::from)
    }

    /// The same number in MPFR.
    pub fn to_mpfr(self, precision: u32) -> rug::Float {
        rug::Float::with_val(precision, to_big(self.significand)) << self.exponent
    }
}

impl From<Exact> for Dyadic {
    #[inline]
    fn from(exact: Exact) -> Self {
        Self::new(exact.significand, exact.exponent).negated_if(exact.negative)
    }
}

impl Neg for Dyadic {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self { significand: self.significand.wrapping_neg(), ..self }
    }
}

impl Add for Dyadic {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        if self.is_zero() || other.is_zero() {
            return if self.is_zero() { other } else { self };
        }
        let unit = self.exponent.min(other.exponent).max(self.binade().max(other.binade()) - MAX_LENGTH + 2);
        Self::new(self.floor(unit).wrapping_add(other.floor(unit)), unit)
    }
}

impl Sub for Dyadic {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Dyadic {
    type Output = Self;
    #[inline]
    fn mul(self, other: Self) -> Self {
        let fits = self.length() + other.length() <= MAX_LENGTH;
        let [x, y] = if fits { [self, other] } else { [self, other].map(|x| x.shortened(MAX_LENGTH / 2)) };
        Self::new(x.significand.wrapping_mul(y.significand), x.exponent + y.exponent)
    }
}
