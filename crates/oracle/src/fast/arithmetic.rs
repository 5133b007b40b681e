//! Arithmetic on numbers. Each operation rounds the heads' result, and moves what that loses, bounded
//! from both sides, into the tail. So a result that two words can hold stays exact.

use std::ops::{Add, Div, Mul, Sub};

use halfway_float::Rounding::{self, Down, NearestEven, Odd, TowardZero, Up};
use halfway_program::Predicate;

use super::bounds::Bounds;
use super::lane::{Lane, two_to};
use super::number::{Grid, Number};

/// The nearest sum, where a cancellation has the sign that the spec's mode gives it.
fn signed_sum<'a>(a: Lane<'a>, b: Lane<'a>) -> Lane<'a> {
    if a.lanes.rounding == Rounding::Down { -(-a - b) } else { a + b }
}

impl<'a> Add for Number<'a> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let both = self.grid.union(other.grid);
        let grid = Grid { top: both.top + 1, bits: 53, ..both };
        let head = signed_sum(self.head, other.head);
        let mut sum = Self {
            undecided: self.undecided | other.undecided,
            grid: grid.clamped(),
            loose: self.loose || other.loose,
            ..Self::exact(head)
        };
        if grid.top - grid.bottom > 53 || grid.top > 1023 {
            let (_, error) = self.head.two_sum(other.head);
            sum.tail = Bounds::point(error);
            if grid.top > 1023 {
                sum = sum.unless(error.is_nan() & self.head.plus(other.head, TowardZero).is_finite());
            }
        }
        sum.plus_tail(self.tail + other.tail)
    }
}

impl Sub for Number<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<'a> Mul for Number<'a> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let product = self.tight_product(other);
        if !product.loose {
            return product;
        }
        let rough = self.bounds().times(other.bounds(), other.negative);
        product.or_roughly(self.is_vague() | other.is_vague(), rough, [self, other])
    }
}

impl<'a> Div for Number<'a> {
    type Output = Self;

    /// With `q` the heads' quotient, `x / y = q + (x - q y) / y`.
    fn div(self, other: Self) -> Self {
        let lanes = self.lanes();
        if let Some(divisor) = other.head.constant().filter(|_| other.tail.is_zero() && other.grid.bits == 1)
            && divisor.is_normal()
        {
            return (self * self.constant(divisor.recip())).unless(other.undecided);
        }
        let grid = Grid {
            top: self.grid.top - other.grid.bottom + 1,
            bottom: self.grid.bottom - other.grid.top - 53,
            bits: 53,
        };
        let mut head = self.head / other.head;
        if grid.top > 1023 || grid.bottom < -1074 {
            // Rounding to odd neither overflows nor underflows to zero. Those lanes need no accuracy.
            let lost = head.is_special() & !self.head.is_special() & !other.head.is_special();
            let extreme = head.equals(0.0).select(f64::from_bits(1), f64::MAX);
            head = lost.select(head.sign_bit().select(-extreme, extreme), head);
        }
        let negative = head.sign_bit();
        let remainder = Bounds::of_fused(-head, other.head, self.head) + self.tail;
        let remainder = other.tail.fused(Bounds::point(-head), !negative, remainder);
        let (inverse, too_rough) = other.inverse();
        let tail = Bounds::zero(lanes).when(head.equals(0.0), remainder.times(inverse, other.negative));
        let quotient =
            Self { grid: grid.clamped(), loose: self.loose || other.loose, ..Self::new(head, tail) }
                .unless(self.undecided | other.undecided | (too_rough & !head.is_special()));
        if !quotient.loose {
            return quotient;
        }
        let Bounds { low, high } = other.abs().bounds();
        let one = lanes.float(1.0);
        let inverse = Bounds { low: one.over(high, Down), high: one.over(low.max(0.0), Up) };
        let rough = self.bounds().times((-inverse).when(other.negative, inverse), other.negative);
        quotient.or_roughly(self.is_vague() | other.is_vague(), rough, [self, other])
    }
}

impl<'a> Number<'a> {
    /// This plus `extra`, with the head moved next to the new value. The lane is undecided if the sign is.
    pub fn plus_tail(self, extra: Bounds<'a>) -> Self {
        if extra.is_zero() {
            return self;
        }
        let (old, tail) = (self.head, self.tail + extra);
        let Bounds { low, high } = Bounds::point(old) + tail;
        // A loose number's lower end may be zero or infinite, and the head may be neither.
        let pivot = if self.loose { low.is_special().select(tail.high, tail.low) } else { tail.low };
        let moved = signed_sum(old, pivot);
        let head = (pivot.equals(0.0) | !moved.is_finite()).select(old, moved);
        let signed = (head.above(0.0) & low.at_least(0.0)) | (head.below(0.0) & high.at_most(0.0));
        let known = signed | low.equals(high) | !old.is_finite();
        let tail = Bounds::of_difference(old, head) + tail;
        Self { loose: self.loose, undecided: self.undecided | !known, ..Self::new(head, tail) }
    }

    /// The product, for lanes in which neither factor is vague.
    pub fn tight_product(self, other: Self) -> Self {
        let (a, b) = (self.grid, other.grid);
        let grid = Grid { top: a.top + b.top + 1, bottom: a.bottom + b.bottom, bits: a.bits + b.bits };
        let in_range = grid.top <= 1023 && grid.bottom >= -1074;
        // Rounding to odd neither overflows nor underflows to zero.
        let head = self.head.times(other.head, if in_range { NearestEven } else { Odd });
        let error = match in_range {
            true if grid.bits <= 53 || a.bits == 1 || b.bits == 1 => Bounds::zero(self.lanes()),
            true => Bounds::point(self.head.fma(other.head, -head)),
            false => Bounds::of_fused(self.head, other.head, -head),
        };
        let error = other.tail.fused(Bounds::point(self.head), self.negative, error);
        Self {
            undecided: self.undecided | other.undecided,
            grid: grid.clamped(),
            loose: self.loose || other.loose,
            ..Self::new(head, self.tail.fused(other.bounds(), other.negative, error))
        }
    }

    /// This product or quotient, but only its `rough` bounds where an operand is `vague`.
    fn or_roughly(self, vague: Lane<'a>, rough: Bounds<'a>, operands: [Self; 2]) -> Self {
        let exact = Self::exact(self.head).when(self.head.is_special(), Self::between(rough, self.negative));
        exact.unless(operands[0].undecided | operands[1].undecided).when(vague, self)
    }

    /// Bounds on `1 / self` from one division, and where they do not hold.
    ///
    /// With `t = |tail / head| <= 1/4`, the inverse is within `4t/3` of the head's, relatively. That is
    /// rounded with an error below `2^-51`, even where it is subnormal.
    fn inverse(self) -> (Bounds<'a>, Lane<'a>) {
        let inverse = self.lanes().float(1.0) / self.head;
        let slack = self.tail.magnitude().times(inverse.abs(), Up).fused(2.0, two_to(-50), Up);
        let radius = slack.times(inverse.abs(), Up);
        (Bounds::point(inverse) + Bounds::within(radius), !slack.at_most(0.5))
    }

    pub fn square(self) -> Self {
        (self * self).positive()
    }

    /// With `s` the head's root and `u = (x - s^2) / 2s`, the root lies between `s + u - 2u^2/s` and
    /// `s + u`, since `1 + t/2 - t^2/2 <= sqrt(1 + t) <= 1 + t/2`.
    pub fn sqrt(self) -> Self {
        let head = self.head.sqrt();
        let clear = self.lanes().truth(false);
        let (inverse, _) = Self::exact(head * 2.0).inverse();
        let step = (Bounds::of_fused(-head, head, self.head) + self.tail).times(inverse, clear);
        let curvature = step.low.abs().times(inverse.high * 4.0, Up);
        let tail = Bounds { low: (-step.low.abs()).fused(curvature, step.low, Down), ..step };
        let grid = Grid { top: self.grid.top / 2 + 2, bottom: self.grid.bottom / 2 - 54, bits: 53 };
        let root = Self::new(head, Bounds::zero(self.lanes()).when(head.equals(0.0), tail));
        Self { undecided: self.undecided, grid, loose: self.loose, ..root }
    }

    /// This plus the product of `factors`, which is a correction smaller than this. A narrow result needs
    /// no more of it than its bounds.
    pub fn corrected(self, factors: &[Self]) -> Self {
        if !self.lanes().wide {
            return self.corrected_roughly(factors);
        }
        let product = factors.iter().copied().reduce(Self::tight_product).expect("a factor");
        // Rounding down, the sum of two zeros may have either sign.
        Self { undecided: product.undecided, ..self }.when(product.head.equals(0.0), self + product)
    }

    /// [`Number::corrected`], with the product known to binary64's precision. Its sign survives underflow.
    pub fn corrected_roughly(self, factors: &[Self]) -> Self {
        let times = |product: Bounds<'a>, factor: &Self| product.times(factor.bounds(), factor.negative);
        let product = factors[1..].iter().fold(factors[0].bounds(), times);
        factors.iter().fold(self, |sum, factor| sum.unless(factor.undecided)).plus_tail(product)
    }

    /// Whether a comparison holds, and where that is undecided.
    pub fn compare(self, predicate: Predicate, other: Self) -> (Lane<'a>, Lane<'a>) {
        let by_heads = self.head.compare(predicate, other.head);
        let undecided = self.undecided | other.undecided;
        let same =
            self.head.id == other.head.id && self.tail.is_point() && self.tail.low.id == other.tail.low.id;
        let with_zero = [self, other].iter().any(|side| side.head.constant() == Some(0.0));
        if same || with_zero || self.tail.is_zero() && other.tail.is_zero() {
            return (by_heads, undecided);
        }
        let difference = self - other;
        let finite = self.head.is_finite() & other.head.is_finite();
        (finite.select(difference.head.compare(predicate, 0.0), by_heads), undecided | difference.undecided)
    }
}
