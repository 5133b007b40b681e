//! Polynomials whose exponents may be negative or halves, and whose coefficients are intervals.
//!
//! A polynomial describes a value if, at every input, some choice of coefficients makes the two equal.
//! Exponents add, so `b * b^-1` and `x^(1/2) * x^(1/2) / x` are exactly 1: that is how a Newton step cancels.

use super::Interval;

/// The number of a variable.
pub(crate) type Atom = u16;

/// The most atoms in a monomial: eight arguments and two errors.
const MOST_FACTORS: usize = 10;
/// The greatest exponent, in halves. Twice that fits the exponent's type.
const MOST_HALVES: i16 = 400;

/// A product of powers of atoms, in the atoms' order. Exponents count halves, and none is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Monomial {
    length: u8,
    factors: [(Atom, i16); MOST_FACTORS],
}

impl Monomial {
    pub const ONE: Self = Self { length: 0, factors: [(0, 0); MOST_FACTORS] };

    pub fn of(atom: Atom) -> Self {
        Self::power(atom, 2)
    }

    pub fn power(atom: Atom, halves: i16) -> Self {
        let mut monomial = Self { length: 1, ..Self::ONE };
        monomial.factors[0] = (atom, halves);
        monomial
    }

    pub fn factors(&self) -> &[(Atom, i16)] {
        &self.factors[..self.length.into()]
    }

    /// `None` if the product is too long or of too high a degree.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let (mut left, mut right, mut product) = (self.factors(), other.factors(), Self::ONE);
        while let Some(atom) = left.first().into_iter().chain(right.first()).map(|factor| factor.0).min() {
            let take = |side: &mut &[(Atom, i16)]| match **side {
                [(first, halves), ..] if first == atom => {
                    *side = &side[1..];
                    halves
                }
                _ => 0,
            };
            let halves = take(&mut left) + take(&mut right);
            if halves.abs() > MOST_HALVES {
                return None;
            }
            if halves != 0 {
                *product.factors.get_mut(usize::from(product.length))? = (atom, halves);
                product.length += 1;
            }
        }
        Some(product)
    }

    /// This to the power `halves / 2`, for `halves` from -2 to 2; `None` if that needs quarters.
    pub fn raised(mut self, halves: i16) -> Option<Self> {
        for (_, own) in &mut self.factors[..self.length.into()] {
            *own = (*own * halves % 2 == 0).then_some(*own * halves / 2)?;
        }
        Some(self)
    }
}

/// Terms in the order of their monomials, which are distinct. No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Polynomial {
    terms: Vec<(Monomial, Interval)>,
}

impl Polynomial {
    pub fn term(monomial: Monomial, coefficient: Interval) -> Self {
        Self { terms: if coefficient.is_zero() { Vec::new() } else { vec![(monomial, coefficient)] } }
    }

    pub fn constant(value: Interval) -> Self {
        Self::term(Monomial::ONE, value)
    }

    pub fn atom(atom: Atom) -> Self {
        Self::term(Monomial::of(atom), Interval::ONE)
    }

    /// The sum of terms in any order.
    pub fn sum(mut terms: Vec<(Monomial, Interval)>) -> Self {
        if !terms.is_sorted_by_key(|term| term.0) {
            terms.sort_by_cached_key(|term| term.0);
        }
        terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 = kept.1 + next.1;
            }
            same
        });
        terms.retain(|term| !term.1.is_zero());
        Self { terms }
    }

    pub fn terms(&self) -> &[(Monomial, Interval)] {
        &self.terms
    }

    pub fn coefficient(&self, monomial: &Monomial) -> Option<Interval> {
        self.terms.binary_search_by(|term| term.0.cmp(monomial)).ok().map(|at| self.terms[at].1)
    }

    pub fn is_constant(&self) -> bool {
        self.terms.iter().all(|term| term.0 == Monomial::ONE)
    }

    /// Whether each coefficient is one number, so that equal polynomials have equal values.
    pub fn is_exact(&self) -> bool {
        self.terms.iter().all(|term| term.1.single().is_some())
    }

    /// The terms that `wanted` accepts, and the others.
    pub fn partition(&self, wanted: impl Fn(&Monomial) -> bool) -> (Self, Self) {
        let (yes, no) = self.terms.iter().partition(|term| wanted(&term.0));
        (Self { terms: yes }, Self { terms: no })
    }

    pub fn plus(&self, other: &Self) -> Self {
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let mut rest = other.terms.iter().peekable();
        for &(monomial, coefficient) in &self.terms {
            terms.extend(std::iter::from_fn(|| rest.next_if(|term| term.0 < monomial)));
            let sum =
                rest.next_if(|term| term.0 == monomial).map_or(coefficient, |term| coefficient + term.1);
            terms.extend((!sum.is_zero()).then_some((monomial, sum)));
        }
        terms.extend(rest);
        Self { terms }
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    pub fn negated(&self) -> Self {
        Self { terms: self.terms.iter().map(|&(monomial, coefficient)| (monomial, -coefficient)).collect() }
    }

    pub fn times(&self, factor: Interval) -> Self {
        Self::sum(
            self.terms.iter().map(|&(monomial, coefficient)| (monomial, coefficient * factor)).collect(),
        )
    }
}
