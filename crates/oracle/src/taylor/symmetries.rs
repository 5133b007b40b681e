//! The exact symmetries that the shape of a formula in one variable proves.

use halfway_functions::{Function, Interval, Pairing, Parity, Scaling};
use halfway_program::formula::{Term, TermId};
use rug::{Float, Rational};

use super::Structure;

/// The longest period that is looked for. It covers a square root of a cube root, twice over.
const LONGEST_PERIOD: i32 = 12;

/// What holds for the formula at every argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symmetries {
    /// Whether `|f(-x)| = |f(x)|`.
    pub is_odd_or_even: bool,
    /// The least `a` for which `f(2^a x)` is `f(x)` times a fixed power of two.
    pub period: Option<i32>,
}

impl Symmetries {
    /// The symmetries of these terms, of which the last is the root.
    pub fn of(terms: &[Term], structure: &Structure) -> Self {
        let scales =
            |&period: &i32| of_root(terms, |term, known| doublings(term, known, period, structure)).is_some();
        Self {
            is_odd_or_even: of_root(terms, |term, known| mirror(term, known, structure)).is_some(),
            period: (1..=LONGEST_PERIOD).find(scales),
        }
    }
}

/// What a rule gives for the last term, if it gives something for each.
fn of_root<T>(terms: &[Term], rule: impl Fn(&Term, &[T]) -> Option<T>) -> Option<T> {
    let mut known = Vec::new();
    for term in terms {
        known.push(rule(term, &known)?);
    }
    known.pop()
}

/// What negating the argument does to a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Mirror {
    is_odd: bool,
    /// Whether that holds for the sign of a zero too. It does not for `x - x`, which is `+0` on both sides, and a
    /// quotient would turn that into a wrong infinity.
    is_strict: bool,
}

const EVEN: Mirror = Mirror { is_odd: false, is_strict: true };

fn mirror(term: &Term, known: &[Mirror], structure: &Structure) -> Option<Mirror> {
    if matches!(term, Term::Argument(_)) {
        return Some(Mirror { is_odd: true, is_strict: true });
    }
    if term.operands().iter().all(|&id| known[id] == EVEN) {
        return Some(EVEN);
    }
    let product = |a: TermId, b: TermId| Mirror {
        is_odd: known[a].is_odd != known[b].is_odd,
        is_strict: known[a].is_strict && known[b].is_strict,
    };
    match *term {
        Term::Negate(a) => Some(known[a]),
        Term::Abs(_) => Some(EVEN),
        Term::Add(a, b) | Term::Sub(a, b) if known[a].is_odd == known[b].is_odd => {
            Some(Mirror { is_strict: false, ..known[a] })
        }
        Term::Mul(a, b) if a == b => Some(EVEN),
        Term::Mul(a, b) => Some(product(a, b)),
        Term::Div(a, b) if known[b].is_strict => Some(product(a, b)),
        Term::Function(function, ref operands) => match operands[..] {
            [a] if known[a].is_strict || is_finite_at_zero(function) => {
                match (known[a].is_odd, function.parities()[0]) {
                    (false, _) | (true, Parity::Odd) => Some(known[a]),
                    (true, Parity::Even) => Some(Mirror { is_odd: false, ..known[a] }),
                    (true, Parity::Neither) => None,
                }
            }
            [a, b] if is_power(function) => {
                let exponent =
                    structure.rational(b).filter(|exponent| exponent.is_integer() && **exponent > 0)?;
                Some(if exponent.numer().is_odd() { known[a] } else { EVEN })
            }
            _ => None,
        },
        _ => None,
    }
}

fn is_finite_at_zero(function: Function) -> bool {
    Interval::of(function, &[Float::new(1)], 2).is_finite()
}

fn is_power(function: Function) -> bool {
    function.binary().is_some_and(|binary| matches!(binary.pairing, Pairing::Power | Pairing::WholePower))
}

/// How often a term doubles when the argument does so `period` times.
fn doublings(term: &Term, known: &[i32], period: i32, structure: &Structure) -> Option<i32> {
    if matches!(term, Term::Argument(_)) {
        return Some(period);
    }
    if term.operands().iter().all(|&id| known[id] == 0) {
        return Some(0);
    }
    let whole = |count: Rational| count.is_integer().then(|| count.numer().to_i32())?;
    match *term {
        Term::Negate(a) | Term::Abs(a) => Some(known[a]),
        Term::Add(a, b) | Term::Sub(a, b) if known[a] == known[b] => Some(known[a]),
        Term::Mul(a, b) => known[a].checked_add(known[b]),
        Term::Div(a, b) => known[a].checked_sub(known[b]),
        Term::Function(function, ref operands) if is_power(function) => {
            whole(structure.rational(operands[1])?.clone() * known[operands[0]])
        }
        Term::Function(function, ref operands) => {
            let Scaling::Doubles { argument, result } = function.scaling() else { return None };
            let count = known[operands[0]];
            let is_even = operands.iter().all(|&id| known[id] == count) && count % argument == 0;
            is_even.then(|| (count / argument).checked_mul(result))?
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symmetries(text: &str) -> Symmetries {
        let formula = halfway_kernel::parse_formula(text, &["x"]).unwrap();
        Symmetries::of(formula.terms(), &Structure::of(formula.terms()))
    }

    #[test]
    fn a_formula_is_mirrored_only_if_it_is_so_at_its_zeros_and_poles() {
        for text in [
            "sin(x)",
            "cos(x)",
            "sin(x) / x",
            "exp(-x * x)",
            "tanh(x + pow(x, 3) / 3)",
            "1 / x",
            "log(fabs(x))",
        ] {
            assert!(symmetries(text).is_odd_or_even, "{text}");
        }
        for text in ["exp(x)", "x + 1", "sqrt(x)", "pow(x, 0.5)", "floor(x)", "x + atan(1 / (x * x * x - x))"]
        {
            assert!(!symmetries(text).is_odd_or_even, "{text}");
        }
    }

    #[test]
    fn the_period_of_a_scaling_is_the_least() {
        let cases = [
            ("1 / x", 1),
            ("sqrt(x)", 2),
            ("cbrt(x)", 3),
            ("pow(x, 0.3)", 10),
            ("pi * x", 1),
            ("sqrt(x) * cbrt(x)", 6),
        ];
        cases
            .into_iter()
            .for_each(|(text, period)| assert_eq!(symmetries(text).period, Some(period), "{text}"));
        for text in ["sqrt(x + 1)", "log2(x)", "x + x * x", "pow(2, x)", "pow(x, pi)", "hypot(x, 1)"] {
            assert_eq!(symmetries(text).period, None, "{text}");
        }
    }
}
