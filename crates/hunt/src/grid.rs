//! The numbers that a rounding can give: a format's, or the integers.

use halfway_float::{Format, Type};

/// A set of numbers with at most `precision` significant bits. The integers are the case in which every
/// number is "subnormal", so one set of constructions serves both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Grid {
    pub precision: i32,
    /// The exponent of the finest spacing.
    pub min_unit: i32,
    /// The highest binade.
    pub max_binade: i32,
}

impl Grid {
    /// The integers of up to `bits` bits.
    pub fn integers(bits: i32) -> Self {
        Self { precision: bits.max(1), min_unit: 0, max_binade: bits.max(1) - 1 }
    }

    /// The numbers of this precision, with no limit on the exponent that any format would notice.
    pub fn unbounded(precision: i32) -> Self {
        Self { precision, min_unit: -(1 << 22), max_binade: 1 << 22 }
    }

    pub fn is_integers(self) -> bool {
        self.min_unit == 0
    }

    /// The exponent of the spacing in a binade.
    #[inline]
    pub fn unit(self, binade: i32) -> i32 {
        (binade - self.precision + 1).max(self.min_unit)
    }

    /// The lowest binade with full precision.
    pub fn min_normal(self) -> i32 {
        self.min_unit + self.precision - 1
    }

    /// Whether every number of `other` is one of these.
    pub fn contains(self, other: Self) -> bool {
        self.precision >= other.precision
            && self.min_unit <= other.min_unit
            && self.max_binade >= other.max_binade
    }
}

impl From<Format> for Grid {
    fn from(format: Format) -> Self {
        Self {
            precision: format.precision() as i32,
            min_unit: format.min_ulp_exponent(),
            max_binade: format.max_exponent(),
        }
    }
}

impl From<Type> for Grid {
    fn from(ty: Type) -> Self {
        match ty {
            Type::Float(format) => format.into(),
            Type::Int(int) => Self::integers(i32::from(int.bits) - i32::from(int.signed)),
        }
    }
}
