//! Taylor models: polynomials with interval coefficients that enclose a function on `[-1, 1]`.

use halfway_functions::Interval;
use rug::Float;
use rug::float::Round;

/// The degree at which products and compositions are cut.
pub const DEGREE: usize = 8;

/// The precision of a bound on a magnitude.
const BOUND_PRECISION: u32 = 53;

/// For every `v` in `[-1, 1]`, the function's value lies in `sum terms[i] v^i`. The remainder is part of
/// the constant term.
#[derive(Clone, Debug)]
pub struct Model {
    terms: Vec<Interval>,
}

impl Model {
    /// The same value everywhere.
    pub fn constant(value: Interval) -> Self {
        Self { terms: vec![value] }
    }

    /// `centre + radius v`
    pub fn line(centre: Interval, radius: Interval) -> Self {
        Self { terms: vec![centre, radius] }
    }

    /// From the constant up.
    pub fn terms(&self) -> &[Interval] {
        &self.terms
    }

    /// Whether every term has finite ends.
    pub fn is_finite(&self) -> bool {
        self.terms.iter().all(Interval::is_finite)
    }

    /// A bound on the width of the enclosure at any one `v`.
    pub fn width(&self) -> Float {
        total_magnitude(&self.terms.iter().map(|term| Interval::point(term.width())).collect::<Vec<_>>())
    }

    /// Its values on `[-1, 1]`.
    pub fn range(&self) -> Interval {
        let (constant, rest) = (&self.terms[0], &self.terms[1..]);
        let Some((linear, rest)) = rest.split_first() else { return constant.clone() };
        let linear = linear.negated().hull(linear.clone());
        constant.add(&linear).add(&Interval::symmetric(total_magnitude(rest)))
    }

    /// The same enclosure with `error` added.
    fn widened(mut self, error: &Interval) -> Self {
        self.terms[0] = self.terms[0].add(error);
        self
    }

    /// One polynomial among those that the model stands for.
    fn middle(&self) -> Self {
        Self { terms: self.terms.iter().map(Interval::middle).collect() }
    }

    pub(super) fn negated(&self) -> Self {
        Self { terms: self.terms.iter().map(Interval::negated).collect() }
    }

    pub(super) fn add(&self, other: &Self) -> Self {
        let (long, short) = if self.terms.len() >= other.terms.len() { (self, other) } else { (other, self) };
        let term = |(i, a): (usize, &Interval)| short.terms.get(i).map_or_else(|| a.clone(), |b| a.add(b));
        Self { terms: long.terms.iter().enumerate().map(term).collect() }
    }

    pub(super) fn sub(&self, other: &Self) -> Self {
        self.add(&other.negated())
    }

    pub(super) fn mul(&self, other: &Self) -> Self {
        let mut terms = vec![None; (self.terms.len() + other.terms.len() - 1).min(DEGREE + 1)];
        let mut beyond = Float::new(1);
        for (i, a) in self.terms.iter().enumerate() {
            let (kept, cut) = other.terms.split_at(other.terms.len().min(terms.len() - i));
            for (sum, b) in terms[i..].iter_mut().zip(kept).filter(|(_, b)| !b.is_zero()) {
                let product = a.mul(b);
                *sum = Some(sum.as_ref().map_or_else(|| product.clone(), |sum| product.add(sum)));
            }
            if !cut.is_empty() {
                beyond = add_product(&beyond, &a.magnitude(), &total_magnitude(cut));
            }
        }
        let terms = terms.into_iter().map(|term| term.unwrap_or_else(|| self.terms[0].constant(0)));
        Self { terms: terms.collect() }.widened(&Interval::symmetric(beyond))
    }

    /// The quotient by a function whose values lie in `range`, which does not hold zero.
    ///
    /// For any polynomial `Q`, `A / B = Q + (A - Q B) / B`. Unlike a product with the model of `1 / B`, this
    /// loses nothing where the quotient is smoother than its parts, as `sin(x) / x` is near zero.
    pub(super) fn div(&self, other: &Self, range: &Interval) -> Option<Self> {
        let divisor = other.middle();
        if !self.is_finite() || !other.is_finite() || divisor.terms[0].is_zero() {
            return None;
        }
        let length = if other.terms.len() == 1 { self.terms.len() } else { DEGREE + 1 };
        let mut terms: Vec<Interval> = Vec::with_capacity(length);
        for i in 0..length {
            let start = self.terms.get(i).cloned().unwrap_or_else(|| range.constant(0));
            let known = terms.iter().rev().zip(&divisor.terms[1..]);
            let rest = known.fold(start, |rest, (q, b)| rest.sub(&q.mul(b)));
            terms.push(rest.div(&divisor.terms[0]).middle());
        }
        let quotient = Some(Self { terms }).filter(Self::is_finite)?;
        let error = self.sub(&quotient.mul(other)).range().div(range);
        Some(quotient.widened(&error))
    }

    /// A point near the function's value at `v = 0`, inside `range`.
    fn centre(&self, range: &Interval) -> Option<Interval> {
        let centre = self.terms[0].middle();
        let inside = range.low.value < centre.low.value && centre.low.value < range.high.value;
        inside.then_some(centre)
    }

    /// `f` of this function, whose values lie in `range`. `series` gives the first coefficients of `f`
    /// about any part of that range.
    pub(super) fn compose(
        &self,
        range: &Interval,
        series: impl Fn(&Interval, usize) -> Option<Vec<Interval>>,
    ) -> Option<Self> {
        let Some(centre) = self.centre(range).filter(|_| self.terms.len() > 1) else {
            return Some(Self::constant(series(range, 1)?.swap_remove(0)));
        };
        let offset = self.sub(&Self::constant(centre.clone()));
        let mut coefficients = series(&centre, DEGREE + 1)?.into_iter().rev();
        let highest = Self::constant(coefficients.next()?);
        let polynomial = coefficients.fold(highest, |sum, term| sum.mul(&offset).widened(&term));
        // Lagrange: the next coefficient at some point of the range, times the next power of the offset.
        let reach = Interval::symmetric(range.sub(&centre).magnitude());
        let remainder = (0..=DEGREE).fold(series(range, DEGREE + 2)?.pop()?, |bound, _| bound.mul(&reach));
        Some(polynomial.widened(&remainder))
    }

    /// A model of the square root of `square` that may be tighter than this one, which is positive.
    ///
    /// For any positive polynomial `S`, `|sqrt(A) - S| <= |A - S^2| / S`. This loses nothing where the root
    /// is nearly a polynomial, as `sqrt(x^2 + 1)` is far from zero.
    pub(super) fn refined_root(self, square: &Self) -> Self {
        let root = self.middle();
        let size = root.range();
        if !self.is_finite() || !size.is_above(0) {
            return self;
        }
        let error = Interval::symmetric(square.sub(&root.mul(&root)).range().div(&size).magnitude());
        if error.width() < self.terms[0].width() { root.widened(&error) } else { self }
    }
}

/// An upper bound on `sum + a b`, for magnitudes.
fn add_product(sum: &Float, a: &Float, b: &Float) -> Float {
    if a.is_zero() || b.is_zero() {
        return sum.clone();
    }
    Float::with_val_round(BOUND_PRECISION, a.mul_add_ref(b, sum), Round::Up).0
}

/// An upper bound on the sum of the magnitudes.
fn total_magnitude(intervals: &[Interval]) -> Float {
    let add = |sum: Float, term: &Interval| {
        Float::with_val_round(BOUND_PRECISION, &sum + &term.magnitude(), Round::Up).0
    };
    intervals.iter().fold(Float::new(BOUND_PRECISION), add)
}
