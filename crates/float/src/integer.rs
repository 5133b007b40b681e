//! Integer types, and conversion from floats to them.

use std::fmt;

use crate::{Flags, Float, Rounding};

/// A two's complement integer type of 1 to 64 bits. Its values are held zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IntType {
    /// The width.
    pub bits: u8,
    /// Whether the top bit weighs negatively.
    pub signed: bool,
}

impl IntType {
    /// A truth value.
    pub const BOOL: Self = Self::unsigned(1);
    /// C's `int`.
    pub const I32: Self = Self::signed(32);
    /// C's `unsigned`.
    pub const U32: Self = Self::unsigned(32);
    /// C's `long`.
    pub const I64: Self = Self::signed(64);
    /// C's `unsigned long`.
    pub const U64: Self = Self::unsigned(64);

    /// The signed type of this width.
    pub const fn signed(bits: u32) -> Self {
        Self { bits: bits as u8, signed: true }
    }

    /// The unsigned type of this width.
    pub const fn unsigned(bits: u32) -> Self {
        Self { bits: bits as u8, signed: false }
    }

    /// The least value.
    pub const fn min_value(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    /// The greatest value.
    pub const fn max_value(self) -> i128 {
        (1 << (self.bits - self.signed as u8)) - 1
    }

    /// Whether `value` is in range.
    pub const fn holds(self, value: i128) -> bool {
        self.min_value() <= value && value <= self.max_value()
    }

    /// The integer that a bit pattern stands for.
    pub const fn value(self, bits: u128) -> i128 {
        let unused = u128::BITS - self.bits as u32;
        if self.signed { (bits << unused) as i128 >> unused } else { (bits << unused >> unused) as i128 }
    }

    /// The bit pattern of `value` modulo `2^bits`.
    pub const fn wrap(self, value: i128) -> u128 {
        value as u128 & ((1 << self.bits) - 1)
    }
}

impl fmt::Display for IntType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::BOOL => f.pad("bool"),
            _ => f.pad(&format!("{}{}", if self.signed { 'i' } else { 'u' }, self.bits)),
        }
    }
}

impl Float {
    /// This value rounded to an integer of type `to`.
    ///
    /// A result out of range saturates and a NaN gives 0; both raise only the invalid flag.
    pub fn to_integer(self, to: IntType, rounding: Rounding) -> (i128, Flags) {
        let limit = if self.is_negative() { to.min_value() } else { to.max_value() };
        match self.exact() {
            None if self.is_nan() => (0, Flags::INVALID),
            Some(x) if x.is_zero() => (0, Flags::NONE),
            Some(x) if x.binade() < 64 => {
                let (magnitude, inexact) = x.round_to_unit(0, rounding);
                let value = if x.negative { -(magnitude as i128) } else { magnitude as i128 };
                if to.holds(value) { (value, Flags::INEXACT.when(inexact)) } else { (limit, Flags::INVALID) }
            }
            _ => (limit, Flags::INVALID),
        }
    }
}
