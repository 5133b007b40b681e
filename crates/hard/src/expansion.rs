//! `z` as a polynomial with integer coefficients and a proved error. All arithmetic on it is exact.

use std::borrow::Cow;

use halfway_corpus::Hardness;
use halfway_oracle::taylor::{DEGREE, Model};
use rug::float::Round;
use rug::{Float, Integer};

use crate::grid::{Grid, Region, Span, middle};
use crate::hardness::Scale;

/// Widens a bound that was summed in binary64, by far more than a few hundred roundings can take from it.
pub(crate) const SLACK: f64 = 1.0 + 1.0 / (1u64 << 40) as f64;

/// The roundings of the coefficients stay this many bits below the model's own error.
const SPARE_BITS: i64 = 8;

/// At each point of a region, with the position `w`, `z 2^fraction_bits` is within `error` of
/// `sum layers[j][i] (w - centre)^i (row - middle_row)^j`. Only a second variable makes a second layer.
#[derive(Clone, Debug)]
pub(crate) struct Expansion<'a> {
    grid: &'a Grid,
    layers: Vec<Vec<Integer>>,
    pub fraction_bits: u32,
    pub error: Integer,
    centre: Integer,
    middle_row: i128,
    /// `|w - centre|` and `|row - middle_row|` are at most two to these powers.
    radius_bits: [u32; 2],
    pub scale: Scale,
}

/// `value 2^power`, toward zero; or with a magnitude of about `2^-1000`, if that is more.
pub(crate) fn scaled(value: &Integer, power: i64) -> f64 {
    let (fraction, exponent) = value.to_f64_exp();
    fraction * f64::exp2((i64::from(exponent) + power).max(-1000) as f64)
}

/// An upper bound on `|value| 2^power`.
pub(crate) fn upper(value: &Integer, power: i64) -> f64 {
    if value.is_zero() { 0.0 } else { scaled(value, power).abs().next_up() }
}

pub(crate) fn binomial(n: usize, k: usize) -> u32 {
    (0..k).fold(1, |product, i| product * (n - i) / (i + 1)) as u32
}

/// The coefficients of the same polynomial about `offset`.
fn shifted(terms: &[Integer], offset: &Integer) -> Vec<Integer> {
    let mut terms = terms.to_vec();
    for done in 0..terms.len() {
        for i in (done + 1..terms.len()).rev() {
            let (lower, higher) = terms.split_at_mut(i);
            lower[i - 1] += &higher[0] * offset;
        }
    }
    terms
}

/// The coefficients of the same polynomial in units of `step`.
fn stretched(mut terms: Vec<Integer>, step: &Integer) -> Vec<Integer> {
    let mut power = Integer::from(1);
    for term in &mut terms[1..] {
        power *= step;
        *term *= &power;
    }
    terms
}

/// `sum |terms[i]| reach^i` from `i = from` on.
pub(crate) fn tail(terms: &[Integer], from: usize, reach: i128) -> Integer {
    let sum = terms.iter().skip(from).rev().fold(Integer::new(), |sum, term| sum * reach + &*term.as_abs());
    (0..from).fold(sum, |sum, _| sum * reach)
}

impl<'a> Expansion<'a> {
    /// The polynomial of a region's model, whose values have this scale. It can express `2^-bits`.
    pub fn new(
        model: &Model,
        grid: &'a Grid,
        (region, span): (&Region, &Span),
        scale: Scale,
        bits: u32,
    ) -> Self {
        let precision = model.terms()[0].precision();
        let known =
            |width: Float| width.get_exp().map_or(i64::MAX / 2, |e| -i64::from(e) - i64::from(scale.power));
        let accuracy = (known(model.width()) + SPARE_BITS).min(precision.into()).max(bits.into()) as u32;
        let radius_bits = [span.radius_bits, span.other.as_ref().map_or(0, |other| other.radius_bits)];
        let weight = |i: usize, j: usize| radius_bits[0] * i as u32 + radius_bits[1] * j as u32;
        let heaviest = model.layers().iter().enumerate().map(|(j, layer)| weight(layer.len() - 1, j)).max();
        let fraction_bits = accuracy + heaviest.unwrap_or(0);
        let (mut layers, mut error) = (Vec::new(), Integer::new());
        for (j, layer) in model.layers().iter().enumerate() {
            let mut terms = Vec::new();
            for (i, term) in layer.iter().enumerate() {
                let term = if scale.negative { term.negated() } else { term.clone() };
                let term = term.scaled(scale.power).scaled((fraction_bits - weight(i, j)) as i32);
                let whole = |end: &Float, round| end.to_integer_round(round).expect("a finite model").0;
                let (low, high) = (whole(&term.low.value, Round::Down), whole(&term.high.value, Round::Up));
                // Toward zero, so that a term too small to matter is dropped.
                let chosen = (low.clone() + &high) / 2u32;
                error += (high - &chosen).max(&chosen - low) << weight(i, j);
                terms.push(chosen);
            }
            terms.truncate(terms.iter().rposition(|term| !term.is_zero()).map_or(1, |last| last + 1));
            layers.push(terms);
        }
        let (centre, middle_row) = (span.centre.clone(), middle(&region.rows));
        Self { grid, layers, fraction_bits, error, centre, middle_row, radius_bits, scale }
    }

    /// A bound on the error in `z`.
    pub fn error_bound(&self) -> f64 {
        upper(&self.error, -i64::from(self.fraction_bits))
    }

    /// The polynomial in `w - centre` on one row.
    fn on_row(&self, row: i128) -> Cow<'_, [Integer]> {
        if let [terms] = &self.layers[..] {
            return Cow::Borrowed(terms);
        }
        let mut sums = vec![Integer::new(); self.layers.iter().map(Vec::len).max().unwrap_or(1)];
        for layer in self.layers.iter().rev() {
            sums.iter_mut().for_each(|sum| *sum *= row - self.middle_row);
            sums.iter_mut().zip(layer).for_each(|(sum, term)| *sum += term);
        }
        Cow::Owned(sums)
    }

    fn offset(&self, row: i128, column: i128) -> Integer {
        self.grid.position(row, column) - &self.centre
    }

    /// The polynomial in `t` for the columns `column + t` of a row.
    pub fn along(&self, row: i128, column: i128) -> Vec<Integer> {
        stretched(shifted(&self.on_row(row), &self.offset(row, column)), &self.grid.position.column)
    }

    /// The coefficient `[d][m]` of `t^d s^m`, for the point `s` strides from `(row, column + t)`. A stride is one
    /// row down, or some columns along.
    pub fn table(&self, (row, column): (i128, i128), (down, along): (i128, i128)) -> Vec<Vec<Integer>> {
        let (offset, position) = (self.offset(row, column), &self.grid.position);
        if down == 1 && self.layers.len() > 1 {
            // The position does not depend on the row, and moves by one in each column.
            let layers: Vec<_> = self.layers.iter().map(|layer| shifted(layer, &offset)).collect();
            let of_degree = |d: usize| {
                let depth = layers.iter().rposition(|layer| d < layer.len())? + 1;
                let terms: Vec<_> =
                    layers[..depth].iter().map(|layer| layer.get(d).cloned().unwrap_or_default()).collect();
                Some(shifted(&terms, &(row - self.middle_row).into()))
            };
            return (0..).map_while(of_degree).collect();
        }
        let terms = shifted(&self.on_row(row), &offset);
        let stride = Integer::from(&position.row * down) + &position.column * along;
        let mut power = Integer::from(1);
        let of_degree = |d: usize| {
            let scaled = |(m, term): (usize, &Integer)| Integer::from(term * &power) * binomial(d + m, m);
            let table = stretched(terms[d..].iter().enumerate().map(scaled).collect(), &stride);
            power *= &position.column;
            table
        };
        (0..terms.len()).map(of_degree).collect()
    }

    fn value(&self, row: i128, column: i128) -> Integer {
        let offset = self.offset(row, column);
        // Room for the whole sum: growing it step by step would be most of the work.
        let zero = Integer::with_capacity((self.fraction_bits + 2 * u128::BITS) as usize);
        self.on_row(row).iter().rev().fold(zero, |sum, term| sum * &offset + term)
    }

    /// The hardness at a point, if the error leaves the distance strictly between two powers of two. The
    /// values must lie in one binade.
    pub fn hardness(&self, row: i128, column: i128) -> Option<Hardness> {
        let value = self.value(row, column);
        let rest = Integer::from(value.keep_signed_bits_ref(self.fraction_bits));
        let midpoint = (value - &rest).get_bit(self.fraction_bits);
        let distance = rest.abs();
        let (least, most) = (Integer::from(&distance - &self.error) - 1u32, distance + &self.error);
        let length = most.significant_bits();
        let is_known =
            least.is_positive() && least.significant_bits() == length && length < self.fraction_bits;
        is_known.then(|| Hardness { bits: Some(self.fraction_bits - length), midpoint })
    }

    /// The distance of the polynomial from an integer at a point, with a relative error below `2^-51`.
    pub fn distance(&self, row: i128, column: i128) -> f64 {
        let value = self.value(row, column);
        upper(&value.keep_signed_bits(self.fraction_bits), -i64::from(self.fraction_bits))
    }

    /// For each `d`, a bound on the coefficient of `t^d` in [`Expansion::along`], about any point within
    /// `margin` columns of the region.
    pub fn derivative_bounds(&self, margin: f64) -> [f64; DEGREE + 1] {
        let [radius_bits, row_bits] = self.radius_bits.map(i64::from);
        let step = upper(&self.grid.position.column, -radius_bits);
        let mut bounds = [0.0; DEGREE + 1];
        for (j, layer) in (0..).zip(&self.layers) {
            for ((i, term), bound) in (0..).zip(layer).zip(&mut bounds) {
                *bound += upper(term, radius_bits * i + row_bits * j - i64::from(self.fraction_bits));
            }
        }
        for done in 0..DEGREE {
            (done..DEGREE).rev().for_each(|i| bounds[i] += bounds[i + 1] * (1.0 + margin * step));
        }
        // The floor covers a product that underflows; no interval is long enough for it to matter.
        std::array::from_fn(|d| bounds[d] * step.powi(d as i32) * SLACK + f64::MIN_POSITIVE)
    }
}
