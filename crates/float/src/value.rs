//! A value of some format: its fields, its class and its place among its neighbours.

use std::cmp::Ordering;

use crate::{Encoding, Env, Exact, Format, Operation};

/// The kinds of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Either zero.
    Zero,
    /// Nonzero, and below the smallest normal number in magnitude.
    Subnormal,
    /// Finite, with full precision.
    Normal,
    /// Either infinity.
    Infinite,
    /// Not a number. So are the x87 patterns whose leading bit is wrongly clear.
    Nan,
}

/// A bit pattern and the format that gives it meaning. `==` compares bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Float {
    format: Format,
    bits: u128,
}

impl Float {
    /// The value with this bit pattern; bits beyond the format's width are dropped.
    pub const fn from_bits(format: Format, bits: u128) -> Self {
        Self { format, bits: bits & (u128::MAX >> (u128::BITS - format.width())) }
    }

    /// The value with these fields. An explicit leading bit is derived from the exponent field.
    pub fn from_fields(format: Format, negative: bool, exponent_field: u32, fraction: u128) -> Self {
        let leading = format.encoding() == Encoding::ExplicitLeadingBit && exponent_field != 0;
        let bits = u128::from(negative && format.has_sign()) << (format.width() - 1)
            | u128::from(exponent_field) << format.exponent_shift()
            | u128::from(leading) << format.fraction_bits()
            | fraction;
        Self { format, bits }
    }

    /// A zero, or the least number of a format that has none.
    pub fn zero(format: Format, negative: bool) -> Self {
        Self::from_fields(format, negative && format.has_negative_zero(), 0, 0)
    }

    /// The number one.
    pub fn one(format: Format) -> Self {
        Self::from_fields(format, false, format.bias() as u32, 0)
    }

    /// An infinity. In a format that has none it is a NaN, or failing that the largest number.
    pub fn infinity(format: Format, negative: bool) -> Self {
        Self::from_rank(format, negative && format.has_sign(), format.largest_rank() + 1)
    }

    /// The greatest finite number, or the least if `negative`.
    pub fn largest(format: Format, negative: bool) -> Self {
        Self::from_rank(format, negative, format.largest_rank())
    }

    /// The positive quiet NaN with no payload, or the largest number of a format that has none.
    pub fn nan(format: Format) -> Self {
        Self::nan_with(format, false, 1 << format.fraction_bits() >> 1)
    }

    pub(crate) fn nan_with(format: Format, negative: bool, fraction: u128) -> Self {
        if format.has_infinity() {
            Self::from_fields(format, negative, format.top_exponent_field(), fraction)
        } else {
            Self::infinity(format, negative && format.is_regular())
        }
    }

    /// The format.
    pub const fn format(self) -> Format {
        self.format
    }

    /// The bit pattern.
    pub const fn bits(self) -> u128 {
        self.bits
    }

    /// Whether the sign bit is set. The NaN that stands in the place of -0 has no sign.
    pub fn is_negative(self) -> bool {
        self.bits & self.format.sign_mask() != 0 && !self.is_nan_for_zero()
    }

    fn is_nan_for_zero(self) -> bool {
        self.format.encoding() == Encoding::UnsignedZero && self.bits == self.format.sign_mask()
    }

    /// The biased exponent, as stored.
    pub fn exponent_field(self) -> u32 {
        (self.bits >> self.format.exponent_shift()) as u32 & self.format.top_exponent_field()
    }

    /// The bits after the binary point.
    pub fn fraction(self) -> u128 {
        self.bits & self.format.fraction_mask()
    }

    #[inline]
    fn leading_bit(self) -> bool {
        match self.format.encoding() {
            Encoding::ExplicitLeadingBit => self.bits >> self.format.fraction_bits() & 1 == 1,
            _ => self.exponent_field() != 0 || !self.format.has_zero(),
        }
    }

    /// The kind of value.
    #[inline]
    pub fn class(self) -> Class {
        if !self.format.has_infinity() && self.rank() > self.format.largest_rank() {
            return Class::Nan;
        }
        let at_top = self.exponent_field() == self.format.top_exponent_field();
        match (self.leading_bit(), self.fraction()) {
            (false, _) if self.exponent_field() != 0 => Class::Nan,
            (false, 0) => Class::Zero,
            (false, _) => Class::Subnormal,
            (true, 0) if at_top && self.format.has_infinity() => Class::Infinite,
            (true, _) if at_top && self.format.has_infinity() => Class::Nan,
            (true, _) => Class::Normal,
        }
    }

    /// Whether this is a NaN.
    pub fn is_nan(self) -> bool {
        self.class() == Class::Nan
    }

    /// Whether this is a NaN that raises the invalid flag when used.
    pub fn is_signalling(self) -> bool {
        self.format.has_infinity()
            && self.is_nan()
            && (self.fraction() >> (self.format.fraction_bits() - 1) == 0 || !self.leading_bit())
    }

    /// Whether this is an infinity.
    pub fn is_infinite(self) -> bool {
        self.class() == Class::Infinite
    }

    /// Whether this is neither an infinity nor a NaN.
    #[inline]
    pub fn is_finite(self) -> bool {
        !matches!(self.class(), Class::Infinite | Class::Nan)
    }

    /// Whether this is a zero.
    pub fn is_zero(self) -> bool {
        self.bits & !self.format.sign_mask() == 0 && self.format.has_zero() && !self.is_nan_for_zero()
    }

    /// This with the sign bit flipped, if the format has such a value.
    pub fn negate(self) -> Self {
        if self.format.encoding() == Encoding::UnsignedZero && self.bits & !self.format.sign_mask() == 0 {
            return self;
        }
        Self { bits: self.bits ^ self.format.sign_mask(), ..self }
    }

    /// This with the given sign.
    pub fn with_sign(self, negative: bool) -> Self {
        if self.is_negative() == negative { self } else { self.negate() }
    }

    /// This with the sign bit clear.
    pub fn abs(self) -> Self {
        self.with_sign(false)
    }

    /// A zero of the same sign if this is subnormal, else this.
    pub fn flushed(self) -> Self {
        if self.class() == Class::Subnormal { Self::zero(self.format, self.is_negative()) } else { self }
    }

    /// The number, if finite. Its significand is the format's own, and its exponent is that of its ulp.
    #[inline]
    pub fn exact(self) -> Option<Exact> {
        // With the encoding known, the compiler drops the tests that only the others need.
        if self.format.encoding() == Encoding::Ieee { self.decoded() } else { self.decoded_rarely() }
    }

    #[inline(never)]
    fn decoded_rarely(self) -> Option<Exact> {
        self.decoded()
    }

    #[inline(always)]
    fn decoded(self) -> Option<Exact> {
        self.is_finite().then(|| {
            let significand = u128::from(self.leading_bit()) << self.format.fraction_bits() | self.fraction();
            let exponent = self.format.ulp_exponent(self.exponent_field() as i32 - self.format.bias());
            Exact::new(self.is_negative(), significand, exponent)
        })
    }

    /// How many non-negative values lie below this one's magnitude. Zero counts even if the format lacks it.
    pub fn rank(self) -> u128 {
        if self.is_nan_for_zero() {
            return self.format.largest_rank() + 1;
        } else if !self.format.has_zero() {
            return self.bits + 1;
        }
        let field = self.exponent_field().max(u32::from(self.leading_bit()));
        u128::from(field) << self.format.fraction_bits() | self.fraction()
    }

    /// The inverse of [`Float::rank`]. Below a format's least value, it gives that one.
    pub fn from_rank(format: Format, negative: bool, rank: u128) -> Self {
        let largest = format.largest_rank();
        let (negative, rank) = match format.encoding() {
            Encoding::Ieee | Encoding::NoInfinity | Encoding::ExplicitLeadingBit => (negative, rank),
            Encoding::OnlyNumbers => (negative, rank.min(largest)),
            Encoding::UnsignedZero if rank > largest => (true, 0),
            Encoding::UnsignedZero => (negative && rank > 0, rank),
            Encoding::Unsigned | Encoding::PowersOfTwo if negative => (false, 0),
            Encoding::Unsigned => (false, rank.min(largest + 1)),
            Encoding::PowersOfTwo => (false, rank.clamp(1, largest + 1) - 1),
        };
        Self::from_fields(
            format,
            negative,
            (rank >> format.fraction_bits()) as u32,
            rank & format.fraction_mask(),
        )
    }

    /// The rank with the sign: neighbours differ by one, and both zeros are 0.
    pub fn ordinal(self) -> i128 {
        if self.is_negative() { -(self.rank() as i128) } else { self.rank() as i128 }
    }

    /// The inverse of [`Float::ordinal`]; 0 gives +0.
    pub fn from_ordinal(format: Format, ordinal: i128) -> Self {
        Self::from_rank(format, ordinal < 0, ordinal.unsigned_abs())
    }

    /// The least value above this one. A NaN and +inf stay as they are.
    pub fn next_up(self) -> Self {
        match (self.class(), self.is_negative()) {
            (Class::Nan, _) | (Class::Infinite, false) => self,
            (Class::Zero, _) | (_, false) => Self::from_rank(self.format, false, self.rank() + 1),
            (_, true) => Self::from_rank(self.format, true, self.rank() - 1),
        }
    }

    /// The greatest value below this one. A NaN and -inf stay as they are.
    pub fn next_down(self) -> Self {
        if self.format.is_regular() || self.is_nan() {
            return self.negate().next_up().negate();
        }
        let ordinal = self.ordinal() - 1;
        Self::from_rank(self.format, ordinal < 0, ordinal.unsigned_abs())
    }

    /// The numeric order of two values of any formats; `None` if either is a NaN.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        if self.is_nan() || other.is_nan() {
            return None;
        }
        let infinite_side = |x: Self| i8::from(x.is_infinite()) * if x.is_negative() { -1 } else { 1 };
        Some(match (self.exact(), other.exact()) {
            (Some(x), Some(y)) => x.compare(y),
            _ => infinite_side(self).cmp(&infinite_side(other)),
        })
    }

    /// This value rounded to nearest in `format`.
    pub fn to_format(self, format: Format) -> Self {
        Operation::Convert.apply(&[self], format, Env::default()).value
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.to_format(Format::F64).bits as u64)
    }
}

macro_rules! from_native {
    ($($native:ty => $format:ident),*) => {$(
        impl From<$native> for Float {
            fn from(value: $native) -> Self {
                Self::from_bits(Format::$format, value.to_bits().into())
            }
        }
    )*};
}

from_native!(half::f16 => F16, half::bf16 => BF16, f32 => F32, f64 => F64);
