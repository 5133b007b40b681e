//! Intervals with MPFR ends, rounded outward.
//!
//! Each end knows whether it can be attained. That is what proves `tanh(x) < 1` on a whole range, where no
//! precision could tell the two apart.

use std::cmp::Ordering;

use halfway_program::Function;
use rug::Float;
use rug::float::{Constant, Round};
use rug::ops::AssignRound;

/// The precision of a bound on a magnitude.
const BOUND_PRECISION: u32 = 53;

/// One end of an interval. An infinite end is open: it stands for numbers beyond MPFR's range.
#[derive(Clone, Debug)]
pub(crate) struct End {
    pub value: Float,
    pub open: bool,
}

impl End {
    fn rounded<T>(precision: u32, value: T, round: Round, open: bool) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        let (value, order) = Float::with_val_round(precision, value, round);
        Self { value, open: open || order.is_ne() }
    }

    fn times(&self, other: &Self, precision: u32, round: Round) -> Self {
        if self.value.is_zero() || other.value.is_zero() {
            let attained = [self, other].iter().any(|end| end.value.is_zero() && !end.open);
            return Self { value: Float::new(precision), open: !attained };
        }
        Self::rounded(precision, &self.value * &other.value, round, self.open || other.open)
    }

    /// The end that lies farther in `direction`; of equal ends, the one that is attained.
    fn outer(self, other: Self, direction: Ordering) -> Self {
        let beyond = other.value.partial_cmp(&self.value) == Some(direction);
        if beyond || other.value == self.value && !other.open { other } else { self }
    }

    fn inner(self, other: Self, direction: Ordering) -> Self {
        let within = other.value.partial_cmp(&self.value) == Some(direction.reverse());
        if within || other.value == self.value && other.open { other } else { self }
    }
}

/// A set of real numbers. Results have the greater precision of the operands.
#[derive(Clone, Debug)]
pub(crate) struct Interval {
    pub low: End,
    pub high: End,
}

impl Interval {
    pub fn closed(low: Float, high: Float) -> Self {
        Self { low: End { value: low, open: false }, high: End { value: high, open: false } }
    }

    pub fn open(low: Float, high: Float) -> Self {
        Self { low: End { value: low, open: true }, high: End { value: high, open: true } }
    }

    pub fn point(value: Float) -> Self {
        Self::closed(value.clone(), value)
    }

    /// `[-radius, radius]`
    pub fn symmetric(radius: Float) -> Self {
        Self::closed(-radius.clone(), radius)
    }

    /// The interval around anything that MPFR can round.
    pub fn around<T>(precision: u32, value: T) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        Self::above(Float::with_val_round(precision, value, Round::Down))
    }

    /// The interval around a value that MPFR rounded down.
    pub fn above((low, order): (Float, Ordering)) -> Self {
        if order.is_eq() {
            return Self::point(low);
        }
        let mut high = low.clone();
        high.next_up();
        Self::open(low, high)
    }

    pub fn pi(precision: u32) -> Self {
        Self::around(precision, Constant::Pi)
    }

    /// A small integer, at this interval's precision.
    pub fn constant(&self, value: i32) -> Self {
        Self::around(self.precision(), value)
    }

    pub fn precision(&self) -> u32 {
        self.low.value.prec().max(self.high.value.prec())
    }

    pub fn is_point(&self) -> bool {
        self.low.value == self.high.value
    }

    pub fn is_zero(&self) -> bool {
        self.low.value.is_zero() && self.high.value.is_zero()
    }

    pub fn is_finite(&self) -> bool {
        self.low.value.is_finite() && self.high.value.is_finite()
    }

    /// Whether every member is greater than `bound`.
    pub fn is_above(&self, bound: i32) -> bool {
        self.low.value > bound || self.low.value == bound && self.low.open
    }

    /// Whether every member is less than `bound`.
    pub fn is_below(&self, bound: i32) -> bool {
        self.high.value < bound || self.high.value == bound && self.high.open
    }

    /// How every member compares with zero, if they all compare alike.
    pub fn sign(&self) -> Option<Ordering> {
        match () {
            _ if self.is_above(0) => Some(Ordering::Greater),
            _ if self.is_below(0) => Some(Ordering::Less),
            _ => self.is_zero().then_some(Ordering::Equal),
        }
    }

    /// An upper bound on `|x|`.
    pub fn magnitude(&self) -> Float {
        let far = if self.low.value.cmp_abs(&self.high.value) == Some(Ordering::Greater) {
            &self.low
        } else {
            &self.high
        };
        Float::with_val_round(BOUND_PRECISION, &*far.value.as_abs(), Round::Up).0
    }

    /// An upper bound on the distance between the ends.
    pub fn width(&self) -> Float {
        Float::with_val_round(BOUND_PRECISION, &self.high.value - &self.low.value, Round::Up).0
    }

    /// A point near the middle.
    pub fn middle(&self) -> Self {
        Self::point(Float::with_val(self.precision(), &self.low.value + &self.high.value) >> 1u32)
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            low: self.low.outer(other.low, Ordering::Less),
            high: self.high.outer(other.high, Ordering::Greater),
        }
    }

    /// The part common to two enclosures of one set.
    pub fn intersection(self, other: Self) -> Self {
        Self {
            low: self.low.inner(other.low, Ordering::Less),
            high: self.high.inner(other.high, Ordering::Greater),
        }
    }

    pub fn negated(&self) -> Self {
        let negate = |end: &End| End { value: -end.value.clone(), open: end.open };
        Self { low: negate(&self.high), high: negate(&self.low) }
    }

    pub fn abs(&self) -> Self {
        match () {
            _ if self.low.value >= 0 => self.clone(),
            _ if self.high.value <= 0 => self.negated(),
            _ => Self { low: self.constant(0).low, ..self.negated().hull(self.clone()) },
        }
    }

    /// This times `2^power`.
    pub fn scaled(&self, power: i32) -> Self {
        let scale = |end: &End, round| End::rounded(end.value.prec(), &end.value << power, round, end.open);
        Self { low: scale(&self.low, Round::Down), high: scale(&self.high, Round::Up) }
    }

    pub fn add(&self, other: &Self) -> Self {
        let precision = self.precision().max(other.precision());
        let sum =
            |a: &End, b: &End, round| End::rounded(precision, &a.value + &b.value, round, a.open || b.open);
        Self { low: sum(&self.low, &other.low, Round::Down), high: sum(&self.high, &other.high, Round::Up) }
    }

    pub fn sub(&self, other: &Self) -> Self {
        let precision = self.precision().max(other.precision());
        let less =
            |a: &End, b: &End, round| End::rounded(precision, &a.value - &b.value, round, a.open || b.open);
        Self { low: less(&self.low, &other.high, Round::Down), high: less(&self.high, &other.low, Round::Up) }
    }

    pub fn mul(&self, other: &Self) -> Self {
        let precision = self.precision().max(other.precision());
        let product = |low: (&End, &End), high: (&End, &End)| Self {
            low: low.0.times(low.1, precision, Round::Down),
            high: high.0.times(high.1, precision, Round::Up),
        };
        let (a, b, c, d) = (&self.low, &self.high, &other.low, &other.high);
        // The end of `self` that takes an end of `other` farthest out depends on that end's sign.
        if a.value >= 0 {
            product((if c.value >= 0 { a } else { b }, c), (if d.value > 0 { b } else { a }, d))
        } else if b.value <= 0 {
            product((if d.value > 0 { a } else { b }, d), (if c.value >= 0 { b } else { a }, c))
        } else {
            product((a, d), (a, c)).hull(product((b, c), (b, d)))
        }
    }

    pub fn square(&self) -> Self {
        let magnitude = self.abs();
        magnitude.mul(&magnitude)
    }

    /// The quotient by an interval that does not hold zero.
    pub fn div(&self, other: &Self) -> Self {
        if other.is_below(0) {
            return self.negated().div(&other.negated());
        }
        let precision = self.precision().max(other.precision());
        let quotient = |a: &End, b: &End, round| match a.value.is_zero() {
            true => a.clone(),
            false => End::rounded(precision, &a.value / &*b.value.as_abs(), round, a.open || b.open),
        };
        Self {
            low: quotient(&self.low, if self.low.value >= 0 { &other.high } else { &other.low }, Round::Down),
            high: quotient(&self.high, if self.high.value > 0 { &other.low } else { &other.high }, Round::Up),
        }
    }

    /// This times `numerator / denominator`.
    pub fn times(&self, numerator: i32, denominator: usize) -> Self {
        self.mul(&self.constant(numerator)).div(&self.constant(denominator as i32))
    }

    /// The image under a function that is strictly monotone here.
    pub fn map(&self, function: Function) -> Self {
        self.image(|x| function.mpfr(std::slice::from_ref(x), self.precision(), Round::Down))
    }

    /// The image under a strictly monotone map, given its values rounded down. An end at zero has the
    /// sign of the inside, so that the map gives its limit from that side.
    pub fn image(&self, rounded_down: impl Fn(&Float) -> (Float, Ordering)) -> Self {
        let at = |end: &End, zero: f32| {
            let value = match end.value.is_zero() {
                true => rounded_down(&Float::with_val(end.value.prec(), zero)),
                false => rounded_down(&end.value),
            };
            let mut image = Self::above(value);
            image.low.open |= end.open;
            image.high.open |= end.open;
            image
        };
        if self.is_point() { at(&self.low, 0.0) } else { at(&self.low, 0.0).hull(at(&self.high, -0.0)) }
    }
}

/// An upper bound on `sum + a b`, for magnitudes.
pub(crate) fn add_product(sum: &Float, a: &Float, b: &Float) -> Float {
    if a.is_zero() || b.is_zero() {
        return sum.clone();
    }
    Float::with_val_round(BOUND_PRECISION, a.mul_add_ref(b, sum), Round::Up).0
}

/// An upper bound on the sum of the magnitudes.
pub(crate) fn total_magnitude(intervals: &[Interval]) -> Float {
    let add = |sum: Float, term: &Interval| {
        Float::with_val_round(BOUND_PRECISION, &sum + &term.magnitude(), Round::Up).0
    };
    intervals.iter().fold(Float::new(BOUND_PRECISION), add)
}
