//! Taylor models: polynomials with interval coefficients that enclose a function of one or two variables in `[-1, 1]`.

use halfway_functions::Interval;
use rug::Float;
use rug::float::Round;

/// The total degree at which products and compositions are cut.
pub const DEGREE: usize = 8;

/// The precision of a bound on a magnitude.
const BOUND_PRECISION: u32 = 53;

/// For every `v` and `w` in `[-1, 1]`, the function's value lies in `sum layers[j][i] v^i w^j`. The remainder is
/// part of the constant term. A function of one variable has one layer, and no layer is empty.
#[derive(Clone, Debug)]
pub struct Model {
    layers: Vec<Vec<Interval>>,
}

impl Model {
    /// The same value everywhere.
    pub fn constant(value: Interval) -> Self {
        Self { layers: vec![vec![value]] }
    }

    /// `centre + radius v`
    pub fn line(centre: Interval, radius: Interval) -> Self {
        Self { layers: vec![vec![centre, radius]] }
    }

    /// `centre + radius w`
    pub fn line_across(centre: Interval, radius: Interval) -> Self {
        Self { layers: vec![vec![centre], vec![radius]] }
    }

    /// The terms in `v` alone, from the constant up.
    pub fn terms(&self) -> &[Interval] {
        &self.layers[0]
    }

    /// The terms in `v` of each power of `w`.
    pub fn layers(&self) -> &[Vec<Interval>] {
        &self.layers
    }

    fn all_terms(&self) -> impl Iterator<Item = &Interval> {
        self.layers.iter().flatten()
    }

    fn map(&self, each: impl Fn(&Interval) -> Interval) -> Self {
        Self { layers: self.layers.iter().map(|layer| layer.iter().map(&each).collect()).collect() }
    }

    fn is_constant(&self) -> bool {
        self.all_terms().nth(1).is_none()
    }

    /// Whether every term has finite ends.
    pub fn is_finite(&self) -> bool {
        self.all_terms().all(Interval::is_finite)
    }

    /// A bound on the width of the enclosure at any one point.
    pub fn width(&self) -> Float {
        total(self.all_terms().map(Interval::width))
    }

    /// Its values.
    pub fn range(&self) -> Interval {
        let constant = &self.layers[0][0];
        if self.is_constant() {
            return constant.clone();
        }
        let (mut range, mut curved) = (constant.clone(), Vec::new());
        for (j, layer) in self.layers.iter().enumerate() {
            for (i, term) in layer.iter().enumerate() {
                match i + j {
                    0 => {}
                    // At full precision, so that a range that ends at a boundary does not cross it.
                    1 => range = range.add(&term.negated().hull(term.clone())),
                    _ => curved.push(term.magnitude()),
                }
            }
        }
        range.add(&Interval::symmetric(total(curved)))
    }

    /// The same enclosure with `error` added.
    fn widened(mut self, error: &Interval) -> Self {
        self.layers[0][0] = self.layers[0][0].add(error);
        self
    }

    /// One polynomial among those that the model stands for.
    fn middle(&self) -> Self {
        self.map(Interval::middle)
    }

    pub(super) fn negated(&self) -> Self {
        self.map(Interval::negated)
    }

    pub(super) fn add(&self, other: &Self) -> Self {
        Self { layers: termwise(&self.layers, &other.layers, |a, b| termwise(a, b, Interval::add)) }
    }

    pub(super) fn sub(&self, other: &Self) -> Self {
        self.add(&other.negated())
    }

    pub(super) fn mul(&self, other: &Self) -> Self {
        let mut layers = vec![Vec::new(); (self.layers.len() + other.layers.len() - 1).min(DEGREE + 1)];
        // The magnitudes of the terms of `other` of each degree.
        let mut sizes = vec![Vec::new(); DEGREE + 1];
        for (j, layer) in other.layers.iter().enumerate() {
            layer.iter().zip(&mut sizes[j..]).for_each(|(term, sizes)| sizes.push(term.magnitude()));
        }
        let mut from_degree = vec![Float::new(BOUND_PRECISION); DEGREE + 2];
        for degree in (1..=DEGREE).rev() {
            from_degree[degree] = total(sizes[degree].drain(..).chain([from_degree[degree + 1].clone()]));
        }
        let mut beyond = Float::new(1);
        for (j, layer) in self.layers.iter().enumerate() {
            for (i, a) in layer.iter().enumerate() {
                let room = DEGREE + 1 - i - j;
                for (n, factors) in other.layers.iter().enumerate().take(room) {
                    add_products(&mut layers[j + n], i, a, &factors[..factors.len().min(room - n)]);
                }
                beyond = add_product(&beyond, &a.magnitude(), &from_degree[room]);
            }
        }
        let zero = self.layers[0][0].constant(0);
        let filled = |layer: Vec<Option<_>>| {
            layer.into_iter().map(|term| term.unwrap_or_else(|| zero.clone())).collect()
        };
        Self { layers: layers.into_iter().map(filled).collect() }.widened(&Interval::symmetric(beyond))
    }

    /// The quotient by a function whose values lie in `range`, which does not hold zero.
    ///
    /// For any polynomial `Q`, `A / B = Q + (A - Q B) / B`. Unlike a product with the model of `1 / B`, this
    /// loses nothing where the quotient is smoother than its parts, as `sin(x) / x` is near zero.
    pub(super) fn div(&self, other: &Self, range: &Interval) -> Option<Self> {
        let divisor = other.middle();
        if !self.is_finite() || !other.is_finite() || divisor.layers[0][0].is_zero() {
            return None;
        }
        // The quotient has every power of a variable that the divisor has.
        let longest = |model: &Self| model.layers.iter().map(Vec::len).max().unwrap_or(1);
        let width = if longest(other) == 1 { longest(self) } else { DEGREE + 1 };
        let depth = if other.layers.len() == 1 { self.layers.len() } else { DEGREE + 1 };
        let mut layers: Vec<Vec<Interval>> = vec![Vec::new(); depth];
        for j in 0..depth {
            for i in 0..width.min(DEGREE + 1 - j) {
                let start = self.layers.get(j).and_then(|layer| layer.get(i));
                let mut rest = start.cloned().unwrap_or_else(|| range.constant(0));
                for (n, factors) in divisor.layers.iter().enumerate().take(j + 1) {
                    let known = factors.iter().enumerate().take(i + 1).filter(|&(m, _)| (m, n) != (0, 0));
                    rest = known.fold(rest, |rest, (m, b)| rest.sub(&layers[j - n][i - m].mul(b)));
                }
                layers[j].push(rest.div(&divisor.layers[0][0]).middle());
            }
        }
        let quotient = Some(Self { layers }).filter(Self::is_finite)?;
        let error = self.sub(&quotient.mul(other)).range().div(range);
        Some(quotient.widened(&error))
    }

    /// A point near the function's value at the origin, inside `range`.
    fn centre(&self, range: &Interval) -> Option<Interval> {
        let centre = self.layers[0][0].middle();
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
        let Some(centre) = self.centre(range).filter(|_| !self.is_constant()) else {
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
        if error.width() < self.layers[0][0].width() { root.widened(&error) } else { self }
    }
}

/// An upper bound on `sum + a b`, for magnitudes.
fn add_product(sum: &Float, a: &Float, b: &Float) -> Float {
    if a.is_zero() || b.is_zero() {
        return sum.clone();
    }
    Float::with_val_round(BOUND_PRECISION, a.mul_add_ref(b, sum), Round::Up).0
}

/// An upper bound on a sum of magnitudes.
fn total(magnitudes: impl IntoIterator<Item = Float>) -> Float {
    let add = |sum: Float, term: Float| Float::with_val_round(BOUND_PRECISION, &sum + &term, Round::Up).0;
    magnitudes.into_iter().fold(Float::new(BOUND_PRECISION), add)
}

/// The sums of the items that both lists have, and then the rest of the longer.
fn termwise<T: Clone>(a: &[T], b: &[T], add: impl Fn(&T, &T) -> T) -> Vec<T> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    long.iter().enumerate().map(|(i, a)| short.get(i).map_or_else(|| a.clone(), |b| add(a, b))).collect()
}

/// Adds `a` times each factor to the sums from `first` on. A sum is `None` until it has a term.
fn add_products(sums: &mut Vec<Option<Interval>>, first: usize, a: &Interval, factors: &[Interval]) {
    sums.resize(sums.len().max(first + factors.len()), None);
    for (sum, b) in sums[first..].iter_mut().zip(factors).filter(|(_, b)| !b.is_zero()) {
        let product = a.mul(b);
        *sum = Some(match sum {
            Some(sum) => product.add(sum),
            None => product,
        });
    }
}
