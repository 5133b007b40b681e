//! How near a value, or a whole range of values, is to a rounding boundary.

use halfway_corpus::Hardness;
use halfway_float::Format;
use halfway_functions::{End, Interval};
use halfway_oracle::{Enclosure, at_precision};
use rug::float::Round;
use rug::{Float, Rational};

use crate::problem::{GUARD_BITS, Problem};

/// A hard or an exact input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardCase {
    /// Its bit pattern; see [`Problem::inputs`] for two variables.
    pub input: u128,
    /// Its hard bits, and the kind of boundary.
    pub hardness: Hardness,
}

/// How a range of values of one sign maps to `z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scale {
    pub negative: bool,
    /// `z = |y| 2^power` in the lowest binade of the range.
    pub power: i32,
    /// How many times the ulp doubles in the range.
    pub spread: u32,
}

impl Scale {
    /// `None` if the values have both signs, or may overflow.
    pub fn of(values: &Interval, format: Format) -> Option<Self> {
        let negative = values.low.value < 0;
        if negative && values.high.value > 0 || !values.is_finite() {
            return None;
        }
        let (near, far) = if negative { (&values.high, &values.low) } else { (&values.low, &values.high) };
        let binade = |end: &End| end.value.get_exp().map_or(i32::MIN / 2, |exponent| exponent - 1);
        let highest = binade(far) - i32::from(far.open && is_power_of_two(&far.value));
        let [low, high] = [binade(near), highest].map(|binade| format.ulp_exponent(binade));
        (highest <= format.max_exponent()).then(|| Self {
            negative,
            power: 1 - low,
            spread: high.abs_diff(low),
        })
    }
}

fn is_power_of_two(value: &Float) -> bool {
    let Some(exponent) = value.get_exp() else { return false };
    *value.as_abs() == Float::with_val(1, 1) << (exponent - 1)
}

/// What all the values in an interval have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Each is beyond the last binade, where there is no boundary.
    Overflow,
    /// Each has fewer hard bits than were asked for.
    Easy,
    /// There is one value, and it is a boundary.
    Exact { midpoint: bool },
    /// Each is a case. `most` is `u32::MAX` if the interval reaches the boundary.
    Hard { least: u32, most: u32, midpoint: bool },
    /// Nothing.
    Mixed,
}

impl Standing {
    pub fn of(values: &Interval, format: Format, bits: u32) -> Self {
        let size = values.abs();
        if size.low.value.get_exp().is_some_and(|exponent| exponent - 1 > format.max_exponent()) {
            return Self::Overflow;
        }
        // Both signs do no harm here: the magnitudes then start at a zero that may be attained.
        let Some(Scale { power, spread: 0, .. }) = Scale::of(&size, format) else { return Self::Mixed };
        let z = size.scaled(power);
        let below = Interval::point(z.low.value.clone().floor());
        let above = below.add(&z.constant(1));
        let is_odd = |boundary: &Interval| !(boundary.low.value.clone() >> 1u32).is_integer();
        let (rise, fall) = (z.sub(&below), above.sub(&z));
        if rise.is_zero() {
            return Self::Exact { midpoint: is_odd(&below) };
        }
        if !rise.is_above(0) || !fall.is_above(0) {
            return Self::Mixed;
        }
        let sides = [(leading_run(&rise, false), &below), (leading_run(&fall, true), &above)];
        match sides.iter().find(|((least, _), _)| *least >= bits) {
            Some(&((least, most), boundary)) => Self::Hard { least, most, midpoint: is_odd(boundary) },
            None if sides.iter().all(|((_, most), _)| *most < bits) => Self::Easy,
            None => Self::Mixed,
        }
    }
}

/// The fewest and the most leading zeros of a fraction `d`, or leading ones of `1 - d`, for `d` in
/// `distance`. `k` zeros mean `d < 2^-k`, and `k` ones mean `d <= 2^-k`.
fn leading_run(distance: &Interval, ones: bool) -> (u32, u32) {
    let run = |end: &End, power_counts: bool| match end.value.get_exp() {
        Some(exponent) => (i32::from(power_counts && is_power_of_two(&end.value)) - exponent).max(0) as u32,
        None => u32::MAX,
    };
    (run(&distance.high, ones || distance.high.open), run(&distance.low, ones && !distance.low.open))
}

/// What MPFR says of one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grade {
    /// The value is infinite or not a number.
    NotFinite,
    Overflow,
    Easy,
    /// A hard or an exact input.
    Case(Hardness),
    Undecided,
}

/// Grades inputs one at a time.
pub(crate) struct Grader<'a> {
    problem: &'a Problem,
    /// The precision that the last input needed. Its neighbours tend to need the same; no grade depends on it.
    precision: u32,
}

impl<'a> Grader<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Self { problem, precision: 0 }
    }

    /// The value on one input, or the grade if it has no finite one.
    fn enclose(&self, input: u128, precision: u32) -> Result<Interval, Grade> {
        // One call to MPFR is several times quicker than the oracle, which keeps track of exact forms.
        if let Some((function, arguments)) = self.problem.lone_call(input) {
            let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_mpfr()).collect();
            let call = move |(): &()| function.mpfr(&arguments, precision, Round::Down);
            let (value, order) = at_precision(precision, &(), call).map_err(|_| Grade::Undecided)?;
            let is_finite = value.is_finite() || value.is_infinite() && order.is_ne();
            return if is_finite { Ok(Interval::above((value, order))) } else { Err(Grade::NotFinite) };
        }
        match self.problem.oracle.enclose(&self.problem.inputs(input), precision) {
            Err(_) => Err(Grade::Undecided),
            Ok(Enclosure::Nan | Enclosure::Infinite { .. }) => Err(Grade::NotFinite),
            Ok(Enclosure::Zero { .. }) => Ok(Interval::around(precision, 0)),
            Ok(Enclosure::Exact(value)) => Ok(Interval::around(precision, &value)),
            Ok(Enclosure::Between(low, high)) if low == high => Ok(Interval::point(low)),
            Ok(Enclosure::Between(low, high)) => Ok(Interval::open(low, high)),
        }
    }

    /// Whether an input is a hard case. That takes less precision than its hard bits do.
    pub fn is_hard(&self, input: u128) -> bool {
        self.boundary(input).is_some()
    }

    /// The boundary that a hard case lies beside; `None` for any other input.
    pub fn boundary(&self, input: u128) -> Option<Rational> {
        let Problem { result, bits, .. } = *self.problem;
        let mut precision = self.problem.precision_for(bits);
        loop {
            let values = self.enclose(input, precision).ok()?;
            match Standing::of(&values, result, bits) {
                Standing::Hard { .. } => {
                    let Scale { power, .. } = Scale::of(&values, result)?;
                    return Some((values.low.value << power).round().to_rational()? >> power);
                }
                Standing::Mixed if precision < self.problem.precision_limit() => precision *= 2,
                Standing::Mixed | Standing::Overflow | Standing::Easy | Standing::Exact { .. } => {
                    return None;
                }
            }
        }
    }

    pub fn grade(&mut self, input: u128) -> Grade {
        let Problem { result, bits, .. } = self.problem;
        let (least, limit) = (self.problem.precision_for(0), self.problem.precision_limit());
        let mut precision = std::mem::take(&mut self.precision).clamp(least, limit);
        loop {
            let values = match self.enclose(input, precision) {
                Ok(values) => values,
                Err(grade) => return grade,
            };
            match Standing::of(&values, *result, *bits) {
                Standing::Overflow => return Grade::Overflow,
                Standing::Easy => return Grade::Easy,
                Standing::Exact { midpoint } => return Grade::Case(Hardness { bits: None, midpoint }),
                Standing::Hard { least, most, midpoint }
                    if least == most || precision == limit && least >= self.problem.bits_cap() =>
                {
                    self.precision =
                        precision.min(self.problem.precision_for(least.saturating_sub(GUARD_BITS / 2)));
                    return Grade::Case(Hardness { bits: Some(least), midpoint });
                }
                _ if precision == limit => return Grade::Undecided,
                _ => precision = (2 * precision).min(limit),
            }
        }
    }
}
