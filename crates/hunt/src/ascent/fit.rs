//! The spec around one input, as a cubic.
//!
//! A family's children lie so close together that this gives their errors to a thousandth of an ulp, at a small part of
//! the fast form's cost. It is not proved, and only steers: an error that would break the record goes to MPFR.

use halfway_float::{Float, Format};
use halfway_oracle::{Enclosure, Oracle};
use halfway_search::Estimate;

use crate::axis::Axis;

/// The bits at which MPFR gives the spec.
const PRECISION: u32 = 192;

/// The cubic is used if the spec's fourth difference is below this many ulps. It is then off by less than a hundredth of that
/// between the inner samples.
const FOURTH_DIFFERENCE: f64 = 0.1;

/// A spacing of the samples has this many bits more than half the argument's. A family wanders about that far, and
/// a spec that bends sharply needs one of the shorter ones.
const SPACINGS: [i32; 3] = [5, 1, -3];

pub(super) struct Fit {
    /// The pattern of a float next to the spec at the centre.
    base: u128,
    /// Where the patterns of its binade differ.
    fraction_mask: u128,
    /// The spec's magnitude in ulps above that float's, from the constant up, in the places from the centre.
    coefficients: [f64; 4],
    /// The most places for which it holds.
    reach: i64,
    /// What turns ulps of magnitude into a signed share of the scale.
    factor: f64,
}

impl Fit {
    /// `None` where the spec is not smooth, or it or its one argument leaves a binade. `scale` is in ulps.
    pub fn new(oracle: &Oracle, axis: &Axis, centre: u128, scale: f64) -> Option<Self> {
        let format = oracle
            .signature()
            .result
            .format()
            .filter(|&format| format.is_regular() && Format::F64.contains(format))?;
        let value =
            |places: i64| match oracle.enclose(&[axis.moved(centre, places.into())], PRECISION).ok()? {
                Enclosure::Between(low, _) => Some(low),
                Enclosure::Exact(value) => Some(rug::Float::with_val(PRECISION, value)),
                Enclosure::Nan | Enclosure::Infinite { .. } | Enclosure::Zero { .. } => None,
            };
        let middle = value(0)?;
        let base = Float::from_mpfr(&middle, format, Default::default()).value;
        let unit = base.exact().filter(|base| !base.is_zero())?.exponent;
        let in_ulps = |value: rug::Float| ((value.abs() - base.abs().to_f64()) >> unit).to_f64();
        let at_centre = in_ulps(middle);
        SPACINGS.into_iter().find_map(|extra| {
            let spacing = 1i64 << (axis.grid.precision / 2 + extra).clamp(0, 40);
            let at = |steps: i64| value(steps * spacing).map(in_ulps);
            let (far_below, below, above, far_above) = (at(-2)?, at(-1)?, at(1)?, at(2)?);
            let fourth = far_below + far_above - 4.0 * (below + above) + 6.0 * at_centre;
            let cubic = (far_above - far_below - 2.0 * (above - below)) / 12.0;
            let terms = [at_centre, (above - below) / 2.0 - cubic, (above + below) / 2.0 - at_centre, cubic];
            // Beyond 2^40 ulps, binary64 would lose the fractions of one.
            (fourth.abs() < FOURTH_DIFFERENCE && far_above.abs() < 40f64.exp2()).then(|| Self {
                base: base.bits(),
                fraction_mask: format.fraction_mask(),
                coefficients: std::array::from_fn(|power| terms[power] / (spacing as f64).powi(power as i32)),
                reach: spacing,
                factor: if base.is_negative() { -scale.recip() } else { scale.recip() },
            })
        })
    }

    /// The error of the result `got`, so many places from the centre. A child that has strayed too far is given none.
    #[inline]
    pub fn estimate(&self, places: i64, got: u128) -> Estimate {
        if places.abs() > self.reach {
            return Estimate { signed: 0.0, most: 0.0 };
        } else if (got ^ self.base) > self.fraction_mask {
            return Estimate { signed: 0.0, most: f64::INFINITY };
        }
        let spec = self.coefficients.iter().rev().fold(0.0, |sum, term| sum * places as f64 + term);
        let signed = ((got as i64 - self.base as i64) as f64 - spec) * self.factor;
        Estimate { signed, most: signed.abs() }
    }
}
