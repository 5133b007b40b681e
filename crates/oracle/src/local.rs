//! The spec on a short run of consecutive floats, as a constant or a polynomial with a proved bound.
//!
//! Either takes a few instructions a lane, where the fast form takes hundreds. Both come from a Taylor model in MPFR,
//! so they are also right where the fast form would cancel.

use halfway_float::{Exact, Float, Format, Type};
use halfway_functions::Interval;
use rug::float::Round;

use crate::Oracle;
use crate::fallback::error_between;
use crate::fast::two_to;
use crate::taylor::{self, DEGREE, Image, Model, Real, Structure};

/// The binary64 values that describe a polynomial: see [`LocalForm::polynomial`].
pub const LOCAL_VALUES: usize = 3 + DEGREE + 1;

/// A polynomial is within 2 to the minus this ulps of the spec. So about one input in 10^5 is left to MPFR.
const SPARE_BITS: i32 = 18;

/// The longest result that binary64 can bound so closely, with 7 bits left for its own roundings.
const MOST_PRECISION: u32 = 28;

/// The precision of the model of a lone function, and of any other formula. That may cancel as `x^2` does at the
/// least binary32, which takes 298 bits.
const PRECISIONS: [u32; 2] = [96, 448];

/// The model of a longer formula, as of one with a table, takes longer than it saves.
const MOST_TERMS: usize = 1000;

/// A polynomial's values lie between 2 to the minus and the plus this, far from binary64's own limits.
const REACH: i32 = 900;

/// What holds for each input of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LocalForm {
    /// The correctly rounded result, if all have the same one. A NaN stands for any NaN.
    pub constant: Option<u128>,
    /// `scale`, `shift`, `error` and the coefficients from the constant up. Let `v = x * scale + shift`, which is exact.
    /// Horner's rule in binary64 with fused steps then gives an `r` such that the spec lies strictly between `r - error`
    /// and `r + error`, even after those are rounded.
    pub polynomial: Option<[f64; LOCAL_VALUES]>,
    /// If there is a model but it is too coarse: about how often the run must be halved.
    pub halvings: Option<u32>,
}

impl Oracle {
    /// Whether the spec can have local forms that are much cheaper than its fast form.
    pub fn has_local_forms(&self) -> bool {
        let is_narrow = |ty: Type, precision| {
            ty.format().is_some_and(|own| {
                own.precision() <= precision && own.is_regular() && Format::F64.contains(own)
            })
        };
        let signature = self.signature();
        self.single().is_none()
            && self.plain().terms().len() <= MOST_TERMS
            && matches!(signature.types()[..], [argument] if is_narrow(argument, Format::F64.precision()))
            && is_narrow(signature.result, MOST_PRECISION)
            && signature
                .result
                .format()
                .is_some_and(|format| format.exponent_bits() <= Format::F32.exponent_bits())
    }

    /// The local form on `2^bits` consecutive patterns from `first`, which lie in one binade. It needs
    /// [`Oracle::has_local_forms`].
    pub fn local_form(&self, first: u128, bits: u32) -> LocalForm {
        let signature = self.signature();
        let format = signature.result.format().expect("a float result");
        let Some(start) = signature.parameters[0].ty.to_float(first).exact().filter(|start| !start.is_zero())
        else {
            return LocalForm::default();
        };
        // The run lies within `radius` of `centre`, which is `steps` times the radius.
        let radius_exponent = start.exponent + bits as i32 - 1;
        let steps = (start.significand as f64 * two_to(1 - bits as i32) + 1.0)
            * if start.negative { -1.0 } else { 1.0 };
        let [centre, radius] = [steps, 1.0].map(|value| self.interval(value).scaled(radius_exponent));
        let spec = match self.image(centre, radius) {
            Image::Real(spec) => spec,
            Image::Nan => {
                return LocalForm { constant: Some(Float::nan(format).bits()), ..LocalForm::default() };
            }
            Image::Unknown => return LocalForm::default(),
        };
        let mut form = LocalForm { constant: self.constant_on(&spec.range, format), ..LocalForm::default() };
        let binade = spec.range.magnitude().get_exp().filter(|binade| binade.abs() < REACH);
        if let (Some(model), Some(binade), true) = (&spec.model, binade, radius_exponent.abs() < REACH) {
            let (coefficients, error) = in_binary64(model);
            // The result's own spacing would allow more among the subnormal numbers, but a relative error would not.
            let excess = error / two_to(binade - format.precision() as i32 - SPARE_BITS);
            if excess <= 1.0 {
                let values = [&[two_to(-radius_exponent), -steps, error][..], &coefficients].concat();
                form.polynomial = values.try_into().ok();
            } else {
                form.halvings = Some((excess.log2() / (DEGREE + 1) as f64).ceil() as u32);
            }
        }
        form
    }

    /// A bound on [`Oracle::ulp_error`] of `got` at every input from one finite pattern to another. It is far closer than the
    /// fast form's. It needs [`Oracle::has_local_forms`].
    pub fn error_bound_between(&self, ends: [u128; 2], got: u128) -> Option<f64> {
        let ends = ends.map(|bits| self.signature().parameters[0].ty.to_float(bits).to_f64());
        // A model knows nothing of the sign of a zero.
        ends.iter()
            .all(|end| end.is_finite() && *end != 0.0 && end.signum() == ends[0].signum())
            .then_some(())?;
        let [low, high] =
            [ends[0].min(ends[1]), ends[0].max(ends[1])].map(|end| self.interval(end).scaled(-1));
        let Image::Real(Real { range, .. }) = self.image(high.add(&low), high.sub(&low)) else { return None };
        Some(error_between(&range.low.value, &range.high.value, self.signature().result, got)?.1)
    }

    fn interval(&self, value: f64) -> Interval {
        Interval::around(PRECISIONS[usize::from(self.plain().terms().len() > 2)], value)
    }

    /// The spec on the arguments within `radius` of `centre`.
    fn image(&self, centre: Interval, radius: Interval) -> Image {
        let model = Model::line(centre, radius);
        let argument = Real { range: model.range(), model: Some(model) };
        taylor::enclose(self.plain(), &Structure::of(self.plain().terms()), &argument)
    }

    /// The result to which every number of a range rounds. Rounding is monotone, so its ends tell.
    fn constant_on(&self, range: &Interval, format: Format) -> Option<u128> {
        /// Two to this is beyond every format, and so stands for an end that has left MPFR's range.
        const FAR: i32 = 1 << 20;
        let negative = range.sign().filter(|sign| sign.is_ne())?.is_lt();
        let [low, high] = [&range.low.value, &range.high.value].map(|end| {
            let number = match end.get_exp() {
                Some(exponent) if exponent.abs() < FAR => Exact::from_mpfr(end).expect("it is finite"),
                _ => Exact::new(negative, 1, if *end.as_abs() > 1 { FAR } else { -FAR }),
            };
            number.round(format, self.env()).value.bits()
        });
        (low == high).then_some(low)
    }
}

/// A model's coefficients in binary64, and the `error` of [`LocalForm::polynomial`].
///
/// With `|v| <= 1`, no partial sum of Horner's rule exceeds the sum `S` of the coefficients' magnitudes by more than a
/// few roundings. So its 8 steps and the last sum or difference lose less than `10 S / 2^53`, which is below `S / 2^49`.
fn in_binary64(model: &Model) -> ([f64; DEGREE + 1], f64) {
    /// A coefficient below this share of the constant is dropped, so that no step meets a subnormal number.
    const NEGLIGIBLE: f64 = two_to(-70);
    /// Covers the roundings of the sums below, and makes the bound strict.
    const SLACK: f64 = 1.0 + two_to(-40);
    let (mut coefficients, mut error) = ([0.0f64; DEGREE + 1], 0.0);
    for (at, term) in model.terms().iter().enumerate() {
        let middle = term.middle().low.value.to_f64();
        if middle.is_finite() && middle.abs() > NEGLIGIBLE * coefficients[0].abs() {
            coefficients[at] = middle;
        }
        let distance = term.sub(&Interval::around(term.precision(), coefficients[at])).magnitude();
        error += distance.to_f64_round(Round::Up) + coefficients[at].abs() * two_to(-49);
    }
    (coefficients, error * SLACK)
}

#[cfg(test)]
mod tests {
    use halfway_float::{Rounding, Signature};

    use super::*;
    use crate::Enclosure;

    #[test]
    fn a_local_form_holds_for_every_input_of_its_run() {
        let mut rng = fastrand::Rng::with_seed(5);
        let formulas = [
            "exp(x)",
            "log(x)",
            "sin(x)",
            "tanh(x)",
            "tgamma(x)",
            "(cos(x) - 1) / (x * x)",
            "x < 3 ? 1 / x : x / 7",
        ];
        for text in formulas {
            let (mut constants, mut polynomials) = (0, 0);
            for rounding in Rounding::IEEE.into_iter().cycle().take(60) {
                let formula = halfway_kernel::parse_formula(text, &["x"]).unwrap();
                let oracle = Oracle::new(formula, Signature::of(&[Type::F32], Type::F32), rounding);
                let (bits, anywhere) = (rng.u32(13..=23), rng.bool());
                let magnitude =
                    if anywhere { rng.u128(..0x7F80_0000) } else { rng.u128(0x3C00_0000..0x4300_0000) };
                let first = (u128::from(rng.bool()) << 31 | magnitude) >> bits << bits;
                let form = oracle.local_form(first, bits);
                for input in [0, rng.u128(..1 << bits), (1 << bits) - 1].map(|step| first + step) {
                    let context = format!("{text} {rounding} at {input:X}");
                    if let Some(constant) = form.constant {
                        assert!(
                            Type::F32.agree(constant, oracle.value(&[input]).unwrap(), false),
                            "{context}"
                        );
                        constants += 1;
                    }
                    let Some([scale, shift, error, ref coefficients @ ..]) = form.polynomial else {
                        continue;
                    };
                    let v = f64::from(f32::from_bits(input as u32)).mul_add(scale, shift);
                    let value = coefficients.iter().rev().fold(0.0f64, |sum, &next| sum.mul_add(v, next));
                    let is_inside = match oracle.enclose(&[input], 1000).unwrap() {
                        Enclosure::Between(low, high) => low > value - error && high < value + error,
                        Enclosure::Exact(exact) => exact > value - error && exact < value + error,
                        Enclosure::Zero { .. } => value.abs() < error,
                        Enclosure::Nan | Enclosure::Infinite { .. } => false,
                    };
                    assert!(is_inside && v.abs() <= 1.0, "{context}");
                    polynomials += 1;
                }
            }
            assert!(
                polynomials > 20 && (constants > 0 || text.contains('?') || text == "sin(x)"),
                "{text}: {constants}, {polynomials}"
            );
        }
    }
}
