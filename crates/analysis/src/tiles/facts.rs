//! What is known of the values that a term takes. All bounds are rounded outward.

use halfway_float::{Env, Exact, Float, Format, Operation, Rounding};

use super::algebra::TermId;

/// Stands for "no bound" in a grain or a precision, with room to add a few together.
pub(super) const ENDLESS: i32 = 1 << 26;

#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    /// Every value but a NaN lies in `low..=high`. An infinite bound allows the infinity, and a range
    /// that holds 0 allows both zeros.
    pub low: f64,
    pub high: f64,
    pub nan: bool,
    /// Every finite value is a multiple of `2^grain`.
    pub grain: i32,
    /// No finite value has more significant bits.
    pub precision: i32,
    /// Another term, and how far at most this one lies from it.
    pub near: Option<(TermId, f64)>,
}

/// A binary64 operation, rounded in a direction.
pub(super) fn directed(operation: Operation, operands: &[f64], rounding: Rounding) -> f64 {
    let operands: Vec<_> = operands.iter().map(|&x| Float::from(x)).collect();
    operation.apply(&operands, Format::F64, rounding.into()).value.to_f64()
}

/// `x * 2^power` as a binary64, rounded in a direction.
pub(super) fn scaled(x: Float, power: i32, rounding: Rounding) -> f64 {
    x.exact().map_or(x, |x| x.scaled(power).round(Format::F64, Env::from(rounding)).value).to_f64()
}

/// `floor(log2 |x|)`, with `±ENDLESS` for a zero and an infinity.
pub(super) fn binade(x: f64) -> i32 {
    Float::from(x).exact().map_or(ENDLESS, |x| if x.is_zero() { -ENDLESS } else { x.binade() })
}

impl Facts {
    pub const ANYTHING: Self = Self::between(f64::NEG_INFINITY, f64::INFINITY).or_nan(true);
    pub const TRUTH: Self = Self { grain: 0, precision: 1, ..Self::between(0.0, 1.0) };

    pub const fn between(low: f64, high: f64) -> Self {
        Self { low, high, nan: false, grain: -ENDLESS, precision: ENDLESS, near: None }
    }

    /// A zero or an infinity.
    pub const fn special(value: f64) -> Self {
        Self { grain: ENDLESS, precision: 0, ..Self::between(value, value) }
    }

    pub const fn or_nan(self, nan: bool) -> Self {
        Self { nan: self.nan || nan, ..self }
    }

    pub fn of_number(x: Exact) -> Self {
        let [low, high] =
            [Rounding::Down, Rounding::Up].map(|mode| x.round(Format::F64, mode.into()).value.to_f64());
        let bounds = Self::between(low, high);
        if x.sticky { bounds } else { Self { grain: x.exponent, precision: x.length() as i32, ..bounds } }
    }

    /// Every value of a format.
    pub fn of_format(format: Format) -> Self {
        Self { grain: format.min_ulp_exponent(), precision: format.precision() as i32, ..Self::ANYTHING }
    }

    pub fn may_be_zero(&self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    pub fn may_be_infinite(&self) -> bool {
        self.most().is_infinite()
    }

    /// Whether every value is negative, if they all have one sign and none is a zero or a NaN.
    pub fn sign(&self) -> Option<bool> {
        (!self.nan && !self.may_be_zero()).then_some(self.high < 0.0)
    }

    /// The least magnitude.
    pub fn least(&self) -> f64 {
        if self.may_be_zero() { 0.0 } else { self.low.abs().min(self.high.abs()) }
    }

    /// The greatest magnitude.
    pub fn most(&self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// The most significant bits that a value can have.
    pub fn bits(&self) -> i32 {
        if self.may_be_infinite() {
            self.precision
        } else {
            self.precision.min(binade(self.most()) + 1 - self.grain)
        }
    }

    /// These values times `±2^power`.
    pub fn times_power(self, negative: bool, power: i32) -> Self {
        let (low, high) = if negative { (-self.high, -self.low) } else { (self.low, self.high) };
        let (low, high) = match power {
            0 => (low, high),
            _ => (scaled(low.into(), power, Rounding::Down), scaled(high.into(), power, Rounding::Up)),
        };
        Self { low, high, grain: grain_sum(self.grain, power), near: None, ..self }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            grain: self.grain.min(other.grain),
            precision: self.precision.max(other.precision),
            ..Self::between(self.low.min(other.low), self.high.max(other.high)).or_nan(self.nan || other.nan)
        }
    }

    /// The hull of an operation that is monotonic in each operand, from its four corners.
    fn corners(self, operation: Operation, other: Self) -> Self {
        let corners =
            [[self.low, other.low], [self.low, other.high], [self.high, other.low], [self.high, other.high]];
        let [lows, highs] =
            [Rounding::Down, Rounding::Up].map(|mode| corners.map(|pair| directed(operation, &pair, mode)));
        if lows.iter().any(|x| x.is_nan()) {
            return Self::ANYTHING;
        }
        let (low, high) = (
            lows.into_iter().fold(f64::INFINITY, f64::min),
            highs.into_iter().fold(f64::NEG_INFINITY, f64::max),
        );
        Self::between(low, high).or_nan(self.nan || other.nan)
    }

    pub fn plus(self, other: Self) -> Self {
        Self { grain: self.grain.min(other.grain), ..self.corners(Operation::Add, other) }
    }

    pub fn times(self, other: Self) -> Self {
        let invalid =
            self.may_be_zero() && other.may_be_infinite() || self.may_be_infinite() && other.may_be_zero();
        Self {
            grain: grain_sum(self.grain, other.grain),
            precision: (self.bits().max(0) + other.bits().max(0)).min(ENDLESS),
            ..self.corners(Operation::Mul, other).or_nan(invalid)
        }
    }

    pub fn over(self, other: Self) -> Self {
        if other.may_be_zero() { Self::ANYTHING } else { self.corners(Operation::Div, other) }
    }

    pub fn root(self) -> Self {
        let [low, high] = [(self.low, Rounding::Down), (self.high, Rounding::Up)]
            .map(|(bound, mode)| directed(Operation::Sqrt, &[bound.max(0.0)], mode));
        Self::between(low, high).or_nan(self.nan || self.low < 0.0)
    }
}

/// An unknown grain stays unknown.
fn grain_sum(a: i32, b: i32) -> i32 {
    if a.min(b) <= -ENDLESS { -ENDLESS } else { (a + b).clamp(-ENDLESS, ENDLESS) }
}
