//! Intervals with binary64 ends, in each lane.

use std::ops::{Add, Neg};

use halfway_float::Rounding::{Down, Up};

use super::lane::{Lane, Lanes};

/// One number if the ends are equal; else a finite number strictly between them. An end that is a NaN
/// says nothing, and makes a NaN of every bound that is computed from it.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    pub low: Lane<'a>,
    pub high: Lane<'a>,
}

impl<'a> Bounds<'a> {
    pub fn point(value: Lane<'a>) -> Self {
        Self { low: value, high: value }
    }

    pub fn constant(lanes: &'a Lanes, low: f64, high: f64) -> Self {
        Self { low: lanes.float(low), high: lanes.float(high) }
    }

    pub fn zero(lanes: &'a Lanes) -> Self {
        Self::constant(lanes, 0.0, 0.0)
    }

    /// The numbers below `radius` in magnitude.
    pub fn within(radius: Lane<'a>) -> Self {
        Self { low: -radius, high: radius }
    }

    /// Whether this is one number in every lane.
    pub fn is_point(self) -> bool {
        self.low.id == self.high.id
    }

    /// Whether this is zero in every lane.
    pub fn is_zero(self) -> bool {
        self.low.constant() == Some(0.0) && self.high.constant() == Some(0.0)
    }

    pub fn width(self) -> Lane<'a> {
        self.high.minus(self.low, Up)
    }

    /// An upper bound on the magnitude.
    pub fn magnitude(self) -> Lane<'a> {
        if self.is_point() { self.low.abs() } else { self.low.abs().plus(self.high.abs(), Up) }
    }

    /// `self` where `condition` holds, else `other`.
    pub fn when(self, condition: Lane<'a>, other: Self) -> Self {
        Self { low: condition.select(self.low, other.low), high: condition.select(self.high, other.high) }
    }

    fn swapped_when(self, condition: Lane<'a>) -> Self {
        Self { low: self.high, high: self.low }.when(condition, self)
    }

    /// `self * factor + addend`, for a factor that has the sign `negative`.
    pub fn fused(self, factor: Self, negative: Lane<'a>, addend: Self) -> Self {
        if self.is_zero() || factor.is_zero() {
            return addend;
        }
        // The factor's sign picks our end, and that end's sign picks the factor's.
        let Self { low, high } = self.swapped_when(negative);
        let for_low = low.below(0.0).select(factor.high, factor.low);
        let for_high = high.above(0.0).select(factor.high, factor.low);
        if addend.is_zero() {
            return Self { low: low.times(for_low, Down), high: high.times(for_high, Up) };
        }
        Self { low: low.fused(for_low, addend.low, Down), high: high.fused(for_high, addend.high, Up) }
    }

    /// `self * factor`, for a factor that has the sign `negative`.
    pub fn times(self, factor: Self, negative: Lane<'a>) -> Self {
        self.fused(factor, negative, Self::zero(negative.lanes))
    }

    /// `self * factor`, for a positive factor.
    pub fn scaled(self, factor: Lane<'a>) -> Self {
        self.times(Self::point(factor), factor.lanes.truth(false))
    }

    /// `a * b + c`
    pub fn of_fused(a: Lane<'a>, b: Lane<'a>, c: Lane<'a>) -> Self {
        Self { low: a.fused(b, c, Down), high: a.fused(b, c, Up) }
    }

    /// `a - b`
    pub fn of_difference(a: Lane<'a>, b: Lane<'a>) -> Self {
        Self { low: a.minus(b, Down), high: a.minus(b, Up) }
    }
}

impl Add for Bounds<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        match (self.is_zero(), other.is_zero()) {
            (_, true) => self,
            (true, _) => other,
            _ => Self { low: self.low.plus(other.low, Down), high: self.high.plus(other.high, Up) },
        }
    }
}

impl Neg for Bounds<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.is_zero() { self } else { Self { low: -self.high, high: -self.low } }
    }
}
