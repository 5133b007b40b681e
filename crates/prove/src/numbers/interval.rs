//! Closed, bounded intervals. Every operation rounds outward.

use std::ops::{Add, Mul, Neg, Sub};

use halfway_float::Exact;
use rug::Rational;

use super::Real;
use super::Toward::{Down, Up};

/// The numbers from `low` to `high`, which is no less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: Real,
    pub high: Real,
}

impl Interval {
    pub const ZERO: Self = Self::point(Real::ZERO);
    pub const ONE: Self = Self::point(Real::ONE);

    pub const fn point(value: Real) -> Self {
        Self { low: value, high: value }
    }

    /// `None` if it would be empty.
    pub fn between(low: Real, high: Real) -> Option<Self> {
        (low <= high).then_some(Self { low, high })
    }

    pub fn within(radius: Real) -> Self {
        Self { low: -radius.abs(), high: radius.abs() }
    }

    pub fn integer(value: i128) -> Self {
        Self::point(Real::integer(value))
    }

    pub fn integers(low: i128, high: i128) -> Self {
        Self { low: Real::integer(low), high: Real::integer(high) }
    }

    pub fn rational(value: &Rational) -> Self {
        let exact = Exact::from_rational(value);
        Self { low: Real::from_exact(exact, Down), high: Real::from_exact(exact, Up) }
    }

    pub fn pi() -> Self {
        let end = |toward: super::Toward| {
            let pi = rug::Float::with_val_round(128, rug::float::Constant::Pi, toward.mpfr()).0;
            Real::from_mpfr(&pi, toward).expect("pi is finite")
        };
        Self { low: end(Down), high: end(Up) }
    }

    /// The one number in it, if there is only one.
    pub fn single(self) -> Option<Real> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_zero(self) -> bool {
        self.low.is_zero() && self.high.is_zero()
    }

    pub fn has_zero(self) -> bool {
        !self.low.is_positive() && !self.high.is_negative()
    }

    /// The greatest magnitude.
    pub fn most(self) -> Real {
        self.low.abs().max(self.high.abs())
    }

    /// The least magnitude.
    pub fn least(self) -> Real {
        if self.has_zero() { Real::ZERO } else { self.low.abs().min(self.high.abs()) }
    }

    pub fn width(self) -> Real {
        self.high.sub(self.low, Up)
    }

    /// A number in it, near the middle.
    pub fn middle(self) -> Real {
        self.low.add(self.high, Down).scaled(-1).max(self.low)
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn meet(self, other: Self) -> Option<Self> {
        Self::between(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn holds(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The hull of the multiples of `2^grain` in it.
    pub fn on_grid(self, grain: i64) -> Option<Self> {
        Self::between(self.low.to_grid(grain, Up), self.high.to_grid(grain, Down))
    }

    pub fn scaled(self, exponent: i64) -> Self {
        Self { low: self.low.scaled(exponent), high: self.high.scaled(exponent) }
    }

    pub fn abs(self) -> Self {
        Self { low: self.least(), high: self.most() }
    }

    /// `None` if it holds zero.
    pub fn recip(self) -> Option<Self> {
        (!self.has_zero()).then(|| Self { low: self.high.recip(Down), high: self.low.recip(Up) })
    }

    pub fn power(self, exponent: u32) -> Self {
        match exponent {
            0 => Self::ONE,
            1 => self,
            _ if exponent.is_multiple_of(2) => (self.abs() * self.abs()).power(exponent / 2),
            _ => self * self.power(exponent - 1),
        }
    }
}

impl Neg for Interval {
    type Output = Self;
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Interval {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { low: self.low.add(other.low, Down), high: self.high.add(other.high, Up) }
    }
}

impl Sub for Interval {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        if !self.low.is_negative() {
            let low = if other.low.is_negative() { self.high } else { self.low };
            let high = if other.high.is_negative() { self.low } else { self.high };
            Self { low: low.mul(other.low, Down), high: high.mul(other.high, Up) }
        } else if !self.high.is_positive() {
            -(-self * other)
        } else if !other.low.is_negative() || !other.high.is_positive() {
            other * self
        } else {
            Self {
                low: self.low.mul(other.high, Down).min(self.high.mul(other.low, Down)),
                high: self.low.mul(other.low, Up).max(self.high.mul(other.high, Up)),
            }
        }
    }
}
