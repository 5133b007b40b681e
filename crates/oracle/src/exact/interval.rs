//! Open intervals with MPFR ends.

use std::cmp::Ordering;

use halfway_program::Function;
use rug::float::{Constant, Round};
use rug::ops::AssignRound;
use rug::{Float, Rational};

/// One number if the ends are equal; else a finite number strictly between them.
///
/// A function that is strictly monotone in each argument maps such intervals to such an interval, so
/// no end needs to say whether it is attained.
#[derive(Clone, Debug)]
pub(crate) struct Interval {
    pub low: Float,
    pub high: Float,
}

impl Interval {
    /// An end that is zero gets the sign of the inside, so that functions give their one-sided limits.
    pub fn new(mut low: Float, mut high: Float) -> Self {
        if low != high {
            if low.is_zero() {
                low.abs_mut();
            }
            if high.is_zero() {
                high = -high.abs();
            }
        }
        Self { low, high }
    }

    pub fn point(value: Float) -> Self {
        Self { low: value.clone(), high: value }
    }

    /// The interval around a value that MPFR rounded down.
    pub fn from_rounded_down((low, order): (Float, Ordering)) -> Self {
        if order.is_eq() {
            return Self::point(low);
        }
        let mut high = low.clone();
        high.next_up();
        Self::new(low, high)
    }

    /// The interval around anything that MPFR can round.
    pub fn around<T>(precision: u32, value: T) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        Self::from_rounded_down(Float::with_val_round(precision, value, Round::Down))
    }

    /// A dyadic number is kept whole, however long.
    pub fn from_rational(value: &Rational, precision: u32) -> Self {
        let numerator = value.numer();
        let length = numerator.significant_bits() - numerator.find_one(0).unwrap_or(0);
        Self::around(if value.denom().is_power_of_two() { precision.max(length) } else { precision }, value)
    }

    pub fn pi(precision: u32) -> Self {
        Self::around(precision, Constant::Pi)
    }

    pub fn is_point(&self) -> bool {
        self.low == self.high || self.low.is_nan()
    }

    /// The ends: one for a point.
    pub fn ends(&self) -> impl Iterator<Item = &Float> {
        [&self.low, &self.high].into_iter().take(if self.is_point() { 1 } else { 2 })
    }

    /// How the number compares with `bound`, if the interval tells.
    pub fn compare<T>(&self, bound: &T) -> Option<Ordering>
    where
        Float: PartialOrd<T>,
    {
        match () {
            _ if self.is_point() => self.low.partial_cmp(bound),
            _ if self.low >= *bound => Some(Ordering::Greater),
            _ if self.high <= *bound => Some(Ordering::Less),
            _ => None,
        }
    }

    /// Whether the number is negative, if the interval tells.
    pub fn is_negative(&self) -> Option<bool> {
        self.compare(&0).map(Ordering::is_lt)
    }

    /// An upper bound on the distance between the ends.
    pub fn width(&self) -> Float {
        Float::with_val_round(32, &self.high - &self.low, Round::Up).0
    }

    /// Whether the number is certainly no integer.
    pub fn excludes_integers(&self) -> bool {
        if self.is_point() {
            return !self.low.is_integer();
        }
        let span = Float::with_val_round(32, &self.high - &self.low.clone().floor(), Round::Up).0;
        span <= 1
    }

    /// A finite number inside, with the sign of the whole interval if it has one.
    pub fn inside(&self) -> Float {
        let precision = self.low.prec().max(self.high.prec()) + 2;
        let mut ends = [&self.low, &self.high].map(|end| Float::with_val(precision, end));
        if !self.is_point() {
            ends[0].next_up();
            ends[1].next_down();
        }
        let [low, high] = ends;
        if self.is_negative() == Some(true) { high } else { low }
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    /// This with each end moved out one step: for bounds that may be attained.
    pub fn widened(mut self) -> Self {
        self.low.next_down();
        self.high.next_up();
        Self::new(self.low, self.high)
    }

    /// The part common to two enclosures of one number.
    pub fn intersection(self, other: Self) -> Self {
        Self::new(greater(self.low, other.low), lesser(self.high, other.high))
    }

    /// The least interval around all of `parts`, leaving out NaNs unless there is nothing else.
    pub fn hull(parts: impl Iterator<Item = Self>) -> Self {
        let join = |a: Self, b: Self| Self::new(lesser(a.low, b.low), greater(a.high, b.high));
        parts.reduce(join).expect("an interval has an end")
    }

    /// The hull of `f` on the corners of a box.
    pub fn corners(&self, other: &Self, f: impl Fn(&Float, &Float) -> Self) -> Self {
        Self::hull(self.ends().flat_map(|a| other.ends().map(|b| f(a, b))))
    }

    pub fn add(&self, other: &Self, precision: u32) -> Self {
        Self::new(
            Float::with_val_round(precision, &self.low + &other.low, Round::Down).0,
            Float::with_val_round(precision, &self.high + &other.high, Round::Up).0,
        )
    }

    /// A corner at zero times infinity is left out: the limits there lie between those of its neighbours.
    pub fn mul(&self, other: &Self, precision: u32) -> Self {
        self.corners(other, |a, b| Self::around(precision, a * b))
    }

    /// The quotient by an interval that has one sign.
    pub fn div(&self, other: &Self, precision: u32) -> Self {
        self.corners(other, |a, b| Self::around(precision, a / b))
    }

    /// The image under a function that is strictly monotone here.
    pub fn map(&self, function: Function, precision: u32) -> Self {
        Self::hull(self.ends().map(|end| Self::of(function, std::slice::from_ref(end), precision)))
    }

    /// The value of a function at a point.
    pub fn of(function: Function, arguments: &[Float], precision: u32) -> Self {
        Self::from_rounded_down(function.mpfr(arguments, precision, Round::Down))
    }
}

// `Float::min` and `Float::max` would round to the precision of their first operand.
fn lesser(a: Float, b: Float) -> Float {
    if a.is_nan() || b < a { b } else { a }
}

fn greater(a: Float, b: Float) -> Float {
    if a.is_nan() || b > a { b } else { a }
}
