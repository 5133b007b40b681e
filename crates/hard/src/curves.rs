//! The curves of a sheet, for the Farey walk, as polynomials in the number `s` of the curve.
//!
//! The value and the slope matter only modulo 1 and to many bits, so their polynomials are in 192-bit fractions,
//! where Horner's rule is exact. The bend needs only a small relative error, so binary64 serves. A GPU thread
//! makes its own curve from this table, to the bit as the CPU does.

use halfway_lattice::farey::{Bends, Curve};
use halfway_oracle::taylor::DEGREE;
use rug::Integer;
use rug::integer::Order;

use crate::expansion::{SLACK, scaled};

/// A fraction, from its lowest 64 bits up.
type Fraction = [u64; 3];

const FRACTION_BITS: u32 = 192;

/// The terms of the polynomial for `c2`. Those of `c3` and `c4` are fewer.
const BEND_TERMS: usize = DEGREE - 1;

/// A bound on the error of a value and of a slope times the reach, for `s < 2^16` and a reach up to `2^30`.
/// Cutting the terms costs `2^-63` and `2^-49`, and binary64 a further `2^-54`.
const LINEAR_ERROR: f64 = 1.0 / (1u64 << 48) as f64;

/// The relative error of a bend, in terms of the sum of its terms' magnitudes: each is cut to binary64, which
/// is two roundings' worth, and Horner's rule takes twelve more.
const BEND_ERROR: f64 = 1.0 / (1u64 << 49) as f64;

/// The polynomials in `s`, each from its constant term up.
#[derive(Clone, Debug)]
pub(crate) struct Curves {
    value: [Fraction; DEGREE + 1],
    slope: [Fraction; DEGREE],
    bend: [[f64; BEND_TERMS]; 3],
    pub count: u32,
}

/// `sum s + term`, modulo 1.
fn horner_step(sum: Fraction, s: u32, term: &Fraction) -> Fraction {
    let mut carry = 0;
    std::array::from_fn(|word| {
        let exact = u128::from(sum[word]) * u128::from(s) + u128::from(term[word]) + carry;
        carry = exact >> u64::BITS;
        exact as u64
    })
}

impl Curves {
    /// The length of [`Curves::words`].
    pub const WORDS: usize = 3 * (2 * DEGREE + 1) + 3 * BEND_TERMS;

    /// From the coefficients `[d][m]` of `t^d s^m`, in units of `2^-fraction_bits`. If the first curve is concave
    /// all are negated, which changes no distance from an integer.
    pub fn new(table: &[Vec<Integer>], fraction_bits: u32, count: u32) -> Self {
        let term =
            |d: usize, m: usize| table.get(d).and_then(|terms| terms.get(m)).cloned().unwrap_or_default();
        let sign: i32 = if term(2, 0).is_negative() { -1 } else { 1 };
        let fraction = |d, m| {
            let mut words = [0; 3];
            let whole = (term(d, m) * sign) << FRACTION_BITS >> fraction_bits;
            whole.keep_bits(FRACTION_BITS).write_digits(&mut words, Order::Lsf);
            words
        };
        Self {
            value: std::array::from_fn(|m| fraction(0, m)),
            slope: std::array::from_fn(|m| fraction(1, m)),
            bend: [2, 3, 4]
                .map(|d| std::array::from_fn(|m| scaled(&(term(d, m) * sign), -i64::from(fraction_bits)))),
            count,
        }
    }

    /// The curve with a number.
    pub fn curve(&self, s: u32) -> Curve {
        const UNIT: f64 = 1.0 / (1u128 << 64) as f64;
        let at = |terms: &[Fraction]| terms.iter().rev().fold([0; 3], |sum, term| horner_step(sum, s, term));
        let (value, slope) = (at(&self.value), at(&self.slope));
        let bend =
            |which: usize| self.bend[which].iter().rev().fold(0.0, |sum, term| sum * f64::from(s) + term);
        // The first part of the slope takes its upper 52 bits, and the second the next 63.
        let rest = (slope[2] << 52 | slope[1] >> 12) >> 1;
        Curve {
            value: value[2] as i64 as f64 * UNIT,
            slope: [
                (slope[2] as i64 >> 12) as f64 * (4096.0 * UNIT),
                rest as i64 as f64 * (8192.0 * UNIT * UNIT),
            ],
            bend: [bend(0), bend(1), bend(2)],
        }
    }

    /// A bound on the sum of the magnitudes of a bend's terms, from one of them on.
    fn size(&self, bend: usize, from: usize) -> f64 {
        let last = f64::from(self.count - 1);
        let sum = self.bend[bend][from..].iter().rev().fold(0.0, |sum, term| sum * last + term.abs());
        sum * last.powi(from as i32) * SLACK
    }

    /// Bounds on the bends as they are computed.
    pub fn bends(&self) -> Bends {
        let first = self.bend[0][0];
        let last = first + self.bend[0][1] * f64::from(self.count - 1);
        // The slack of a size is far more than the roundings, here and in a curve.
        let rest = self.size(0, 2) + self.size(0, 0) * (SLACK - 1.0);
        Bends {
            least: first.min(last) - rest,
            most: first.max(last) + rest,
            cubic: self.size(1, 0),
            quartic: self.size(2, 0),
        }
    }

    /// A bound on the distance of each curve from the first five terms of the table, up to `reach` from its centre.
    pub fn error(&self, reach: u32) -> f64 {
        let bent: f64 = (0..3).map(|bend| self.size(bend, 0) * f64::from(reach).powi(bend as i32 + 2)).sum();
        LINEAR_ERROR + BEND_ERROR * bent * SLACK
    }

    /// The table as a GPU reads it.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let fractions = self.value.iter().chain(&self.slope).flatten().copied();
        fractions.chain(self.bend.iter().flatten().map(|term| term.to_bits()))
    }
}
