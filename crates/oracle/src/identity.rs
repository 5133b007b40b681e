//! Finding the terms of a spec that are constant through an identity of exponentials, such as `sin(x)^2 + cos(x)^2`.
//!
//! No enclosure shows that a value is exactly 1, nor which ulp applies there. So each term is expanded into a sum of
//! products `c m e^p`: a complex rational, a monomial, and the exponential of a polynomial. Their variables are the terms
//! that cannot be expanded, its *atoms*. The expansion holds wherever those are finite.

use std::collections::{BTreeMap, BTreeSet};

use halfway_program::formula::{Formula, FormulaBuilder, Term, TermId};
use halfway_program::{Function, Predicate};
use rug::Rational;

/// Longer formulas are left alone, and a term with more products, or with longer numbers, becomes an atom.
const MOST_TERMS: usize = 256;
const MOST_PRODUCTS: usize = 32;
const MOST_BITS: u32 = 1024;
const MOST_DEGREE: usize = 16;

/// The atoms that stand for the logarithms of 2 and of 10.
const LN_2: TermId = TermId::MAX;
const LN_10: TermId = TermId::MAX - 1;

/// `monomial * e^exponent`, times i if it is imaginary.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Product {
    is_imaginary: bool,
    /// Its atoms, in order.
    monomial: Vec<TermId>,
    /// It has no exponential itself.
    exponent: Sum,
}

/// Products with their coefficients, none of which is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Sum(BTreeMap<Product, Rational>);

impl Sum {
    fn of(product: Product, coefficient: impl Into<Rational>) -> Self {
        Self::default().plus([(product, coefficient.into())])
    }

    fn number(value: impl Into<Rational>) -> Self {
        Self::of(Product::default(), value)
    }

    fn atom(id: TermId) -> Self {
        Self::of(Product { monomial: vec![id], ..Product::default() }, 1)
    }

    fn plus(mut self, products: impl IntoIterator<Item = (Product, Rational)>) -> Self {
        for (product, coefficient) in products {
            *self.0.entry(product).or_default() += coefficient;
        }
        self.0.retain(|_, coefficient| !coefficient.is_zero());
        self
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|first| other.0.iter().map(move |second| (first, second)));
        Self::default().plus(pairs.map(|((a, x), (b, y))| {
            let mut monomial = [&a.monomial[..], &b.monomial].concat();
            monomial.sort_unstable();
            let exponent = a.exponent.clone().plus(b.exponent.0.clone());
            let sign = if a.is_imaginary && b.is_imaginary { -1 } else { 1 };
            (
                Product { is_imaginary: a.is_imaginary != b.is_imaginary, monomial, exponent },
                x.clone() * y * sign,
            )
        }))
    }

    fn negated(&self) -> Self {
        self.times(&Self::number(-1))
    }

    fn exp(self) -> Option<Self> {
        let is_polynomial = !self.has_exponential();
        is_polynomial.then(|| Self::of(Product { exponent: self, ..Product::default() }, 1))
    }

    fn has_exponential(&self) -> bool {
        self.0.keys().any(|product| !product.exponent.0.is_empty())
    }

    /// Its one product, if that is a real multiple of an exponential.
    fn lone(&self) -> Option<(&Sum, &Rational)> {
        let (product, coefficient) = self.0.first_key_value().filter(|_| self.0.len() == 1)?;
        (!product.is_imaginary && product.monomial.is_empty()).then_some((&product.exponent, coefficient))
    }

    /// Its value, if that is a rational other than zero, whose sign would be in doubt.
    fn constant(&self) -> Option<&Rational> {
        self.lone().filter(|(exponent, _)| exponent.0.is_empty()).map(|(_, value)| value)
    }

    fn is_small(&self) -> bool {
        let is_short =
            |x: &Rational| x.numer().significant_bits().max(x.denom().significant_bits()) <= MOST_BITS;
        self.0.len() <= MOST_PRODUCTS
            && self
                .0
                .iter()
                .all(|(own, x)| is_short(x) && own.monomial.len() <= MOST_DEGREE && own.exponent.is_small())
    }

    fn function(&self, function: Function) -> Option<Self> {
        let i = |factor: i32| Self::of(Product { is_imaginary: true, ..Product::default() }, factor);
        let half_sum = |power: Self, sign: i32| {
            let second = power.negated().exp()?.times(&Self::number(sign));
            Some(power.exp()?.plus(second.0).times(&Self::number((1, 2))))
        };
        match function {
            Function::Exp => self.clone().exp(),
            Function::Exp2 => self.times(&Self::atom(LN_2)).exp(),
            Function::Exp10 => self.times(&Self::atom(LN_10)).exp(),
            Function::Expm1 => Some(self.clone().exp()?.plus(Self::number(-1).0)),
            Function::Cosh => half_sum(self.clone(), 1),
            Function::Sinh => half_sum(self.clone(), -1),
            Function::Cos => half_sum(self.times(&i(1)), 1),
            Function::Sin => Some(half_sum(self.times(&i(1)), -1)?.times(&i(-1))),
            _ => None,
        }
    }
}

/// A term as a sum, from the sums of the earlier ones; `None` for an atom.
fn expand(term: &Term, sums: &[Sum]) -> Option<Sum> {
    Some(match *term {
        Term::Constant(ref value) => Sum::number(value),
        Term::Negate(a) => sums[a].negated(),
        Term::Add(a, b) => sums[a].clone().plus(sums[b].0.clone()),
        Term::Sub(a, b) => sums[a].clone().plus(sums[b].negated().0),
        Term::Mul(a, b) => sums[a].times(&sums[b]),
        Term::Div(a, b) => {
            let (exponent, coefficient) = sums[b].lone()?;
            sums[a].times(&exponent.negated().exp()?).times(&Sum::number(coefficient.recip_ref()))
        }
        Term::Function(Function::Pow, ref operands) => {
            let count =
                sums[operands[1]].constant().filter(|power| power.is_integer())?.numer().to_usize()?;
            let times_base = |power: Sum, _| Some(power.times(&sums[operands[0]])).filter(Sum::is_small);
            (0..Some(count).filter(|&count| count <= MOST_DEGREE)?).try_fold(Sum::number(1), times_base)?
        }
        Term::Function(function, ref operands) => sums[operands[0]].function(function)?,
        _ => return None,
    })
}

/// A formula with the same value, in which each such term is a constant wherever its atoms are finite doubles. It need not
/// raise the same exceptions. `None` if there is no such term.
pub(crate) fn simplify(formula: &Formula) -> Option<Formula> {
    let terms = formula.terms();
    if terms.len() > MOST_TERMS || !terms.iter().any(|term| matches!(term, Term::Function(..))) {
        return None;
    }
    let (mut sums, mut atoms, mut new) = (Vec::<Sum>::new(), Vec::<BTreeSet<TermId>>::new(), Vec::new());
    let (mut builder, mut is_simpler) = (FormulaBuilder::default(), false);
    // Whether a term is still computed through exponentials, which may have cancelled in its sum.
    let mut inexact = Vec::new();
    for (id, term) in terms.iter().enumerate() {
        let operands = term.operands();
        let (sum, own) = match expand(term, &sums).filter(Sum::is_small) {
            Some(sum) => (sum, operands.iter().flat_map(|&operand| atoms[operand].clone()).collect()),
            None => (Sum::atom(id), BTreeSet::from([id])),
        };
        let mut made = builder.push(term.map(|operand| new[operand]));
        let is_inexact = operands.iter().any(|&operand| inexact[operand]);
        inexact.push(sum.has_exponential() || is_inexact && sum.constant().is_none() && !own.contains(&id));
        if let Some(value) = sum.constant().filter(|_| is_inexact) {
            let (original, largest) = (made, builder.push(Term::Constant(Rational::from_f64(f64::MAX)?)));
            made = builder.push(Term::Constant(value.clone()));
            for &atom in &own {
                let size = builder.push(Term::Abs(new[atom]));
                let is_finite = builder.push(Term::Compare(Predicate::LessEqual, size, largest));
                made = builder.push(Term::Select(is_finite, made, original));
            }
            is_simpler = true;
        }
        sums.push(sum);
        atoms.push(own);
        new.push(made);
    }
    is_simpler.then(|| builder.finish(new[formula.root()], formula.text()))
}
