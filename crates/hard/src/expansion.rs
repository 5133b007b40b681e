//! `z` as a polynomial with integer coefficients and a proved error. All arithmetic on it is exact.

use halfway_corpus::Hardness;
use halfway_oracle::taylor::{DEGREE, Model};
use rug::float::Round;
use rug::{Float, Integer};

use crate::grid::Span;
use crate::hardness::Scale;

/// Widens a bound that was summed in binary64, by far more than a few hundred roundings can take from it.
pub(crate) const SLACK: f64 = 1.0 + 1.0 / (1u64 << 40) as f64;

/// The roundings of the coefficients stay this many bits below the model's own error.
const SPARE_BITS: i64 = 8;

/// At each position `w` of a span, `z 2^fraction_bits` is within `error` of `sum terms[i] (w - centre)^i`.
#[derive(Clone, Debug)]
pub(crate) struct Expansion {
    pub terms: Vec<Integer>,
    pub fraction_bits: u32,
    pub error: Integer,
    pub centre: Integer,
    /// `|w - centre|` is at most two to this power.
    pub radius_bits: u32,
    pub scale: Scale,
}

/// An upper bound on `|value| 2^power`.
pub(crate) fn upper(value: &Integer, power: i64) -> f64 {
    if value.is_zero() {
        return 0.0;
    }
    let (fraction, exponent) = value.to_f64_exp();
    fraction.abs().next_up() * f64::exp2((i64::from(exponent) + power).max(-1000) as f64)
}

/// The coefficients of the same polynomial about `offset`.
pub(crate) fn shifted(terms: &[Integer], offset: &Integer) -> Vec<Integer> {
    let mut terms = terms.to_vec();
    for done in 0..terms.len() {
        for i in (done + 1..terms.len()).rev() {
            let (lower, higher) = terms.split_at_mut(i);
            lower[i - 1] += &higher[0] * offset;
        }
    }
    terms
}

/// `sum |terms[i]| reach^i` from `i = from` on.
pub(crate) fn tail(terms: &[Integer], from: usize, reach: i128) -> Integer {
    let sum = terms.iter().skip(from).rev().fold(Integer::new(), |sum, term| sum * reach + &*term.as_abs());
    (0..from).fold(sum, |sum, _| sum * reach)
}

impl Expansion {
    /// The polynomial of a model whose values have this scale. It can express `2^-bits`.
    pub fn new(model: &Model, span: &Span, scale: Scale, bits: u32) -> Self {
        let precision = model.terms()[0].precision();
        let known =
            |width: Float| width.get_exp().map_or(i64::MAX / 2, |e| -i64::from(e) - i64::from(scale.power));
        let accuracy = (known(model.width()) + SPARE_BITS).min(precision.into()).max(bits.into()) as u32;
        let fraction_bits = accuracy + span.radius_bits * (model.terms().len() as u32 - 1);
        let (mut terms, mut error) = (Vec::new(), Integer::new());
        for (i, term) in (0..).zip(model.terms()) {
            let weight = span.radius_bits * i;
            let term = if scale.negative { term.negated() } else { term.clone() };
            let term = term.scaled(scale.power).scaled((fraction_bits - weight) as i32);
            let whole = |end: &Float, round| end.to_integer_round(round).expect("a finite model").0;
            let (low, high) = (whole(&term.low.value, Round::Down), whole(&term.high.value, Round::Up));
            // Toward zero, so that a term too small to matter is dropped.
            let chosen = (low.clone() + &high) / 2u32;
            error += (high - &chosen).max(&chosen - low) << weight;
            terms.push(chosen);
        }
        terms.truncate(terms.iter().rposition(|term| !term.is_zero()).map_or(1, |last| last + 1));
        Self {
            terms,
            fraction_bits,
            error,
            centre: span.centre.clone(),
            radius_bits: span.radius_bits,
            scale,
        }
    }

    /// A bound on the error in `z`.
    pub fn error_bound(&self) -> f64 {
        upper(&self.error, -i64::from(self.fraction_bits))
    }

    /// The polynomial in `t` for the positions `position + step t`.
    pub fn along(&self, position: &Integer, step: &Integer) -> Vec<Integer> {
        let mut terms = shifted(&self.terms, &Integer::from(position - &self.centre));
        let mut power = Integer::from(1);
        for term in &mut terms[1..] {
            power *= step;
            *term *= &power;
        }
        terms
    }

    fn value(&self, position: &Integer) -> Integer {
        let offset = Integer::from(position - &self.centre);
        self.terms.iter().rev().fold(Integer::new(), |sum, term| sum * &offset + term)
    }

    /// The hardness at a position, if the error leaves the distance strictly between two powers of two. The
    /// values must lie in one binade.
    pub fn hardness(&self, position: &Integer) -> Option<Hardness> {
        let value = self.value(position);
        let rest = Integer::from(value.keep_signed_bits_ref(self.fraction_bits));
        let midpoint = (value - &rest).get_bit(self.fraction_bits);
        let distance = rest.abs();
        let (least, most) = (Integer::from(&distance - &self.error) - 1u32, distance + &self.error);
        let length = most.significant_bits();
        let is_known =
            least.is_positive() && least.significant_bits() == length && length < self.fraction_bits;
        is_known.then(|| Hardness { bits: Some(self.fraction_bits - length), midpoint })
    }

    /// The distance of the polynomial from an integer at a position, with a relative error below `2^-51`.
    pub fn distance(&self, position: &Integer) -> f64 {
        let value = self.value(position);
        upper(&value.keep_signed_bits(self.fraction_bits), -i64::from(self.fraction_bits))
    }

    /// For each `d`, a bound on the coefficient of `t^d` in [`Expansion::along`] with this step, about any
    /// position within `margin` steps of the span.
    pub fn derivative_bounds(&self, step: &Integer, margin: f64) -> [f64; DEGREE + 1] {
        let (radius_bits, fraction_bits) = (i64::from(self.radius_bits), i64::from(self.fraction_bits));
        let step = upper(step, -radius_bits);
        let mut bounds = [0.0; DEGREE + 1];
        for (i, term) in self.terms.iter().enumerate() {
            bounds[i] = upper(term, radius_bits * i as i64 - fraction_bits);
        }
        for done in 0..DEGREE {
            (done..DEGREE).rev().for_each(|i| bounds[i] += bounds[i + 1] * (1.0 + margin * step));
        }
        // The floor covers a product that underflows; no interval is long enough for it to matter.
        std::array::from_fn(|d| bounds[d] * step.powi(d as i32) * SLACK + f64::MIN_POSITIVE)
    }
}
