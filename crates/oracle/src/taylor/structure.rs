//! What the shape of a formula tells: whether it is a line, whether it is periodic, how often it uses `x`.

use halfway_functions::{Function, Period, Unit};
use halfway_program::formula::{Term, TermId};
use rug::Rational;

/// A rational number of more bits than this is not followed: a chain of squarings would never end.
const LARGEST_RATIONAL: u32 = 1 << 16;

/// How a term depends on the first variable, if on no other.
#[derive(Clone, Debug, PartialEq)]
enum Dependence {
    /// `slope x + offset`; the offset is `None` if it is not known to be rational.
    Affine {
        slope: Rational,
        offset: Option<Rational>,
    },
    /// It has the period `2 pi / frequency`.
    Periodic {
        frequency: Rational,
    },
    Other,
}

impl Dependence {
    fn constant(offset: Option<Rational>) -> Self {
        Self::Affine { slope: Rational::new(), offset }
    }

    fn rational(&self) -> Option<&Rational> {
        match self {
            Self::Affine { slope, offset } if slope.is_zero() => offset.as_ref(),
            _ => None,
        }
    }

    /// Zero for a constant.
    fn frequency(&self) -> Option<Rational> {
        match self {
            Self::Affine { slope, .. } if slope.is_zero() => Some(Rational::new()),
            Self::Periodic { frequency } => Some(frequency.clone()),
            _ => None,
        }
    }

    fn times(&self, factor: &Rational) -> Option<Self> {
        let Self::Affine { slope, offset } = self.clone() else { return None };
        let size = factor.numer().significant_bits().max(factor.denom().significant_bits());
        (size <= LARGEST_RATIONAL)
            .then(|| Self::Affine { slope: slope * factor, offset: offset.map(|o| o * factor) })
    }

    fn plus(&self, other: &Self) -> Option<Self> {
        let (Self::Affine { slope, offset }, Self::Affine { slope: more, offset: further }) =
            (self.clone(), other)
        else {
            return None;
        };
        Some(Self::Affine { slope: slope + more, offset: offset.zip(further.as_ref()).map(|(a, b)| a + b) })
    }

    fn of(term: &Term, known: &[Self]) -> Self {
        let negated = |a: TermId| known[a].times(&Rational::from(-1));
        let scaled = |a: TermId, b: TermId| known[a].times(known[b].rational()?);
        let special = match *term {
            Term::Argument(0) => Some(Self::Affine { slope: 1.into(), offset: Some(Rational::new()) }),
            Term::Constant(ref number) => Some(Self::constant(Some(number.clone()))),
            Term::Argument(1..) | Term::Infinity | Term::Nan => Some(Self::Other),
            Term::Negate(a) => negated(a),
            Term::Add(a, b) => known[a].plus(&known[b]),
            Term::Sub(a, b) => negated(b).and_then(|b| known[a].plus(&b)),
            Term::Mul(a, b) => scaled(a, b).or_else(|| scaled(b, a)),
            Term::Div(a, b) => match known[b].rational() {
                Some(divisor) if !divisor.is_zero() => known[a].times(&divisor.clone().recip()),
                _ => None,
            },
            Term::Function(function, ref operands) if repeats_after_two_pi(function) => {
                match &known[operands[0]] {
                    Self::Affine { slope, .. } if !slope.is_zero() => {
                        Some(Self::Periodic { frequency: slope.clone().abs() })
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        special.unwrap_or_else(|| {
            let common = |all: Rational, id: &TermId| Some(gcd(all, known[*id].frequency()?));
            match term.operands().iter().try_fold(Rational::new(), common) {
                Some(frequency) if frequency.is_zero() => Self::constant(None),
                Some(frequency) => Self::Periodic { frequency },
                None => Self::Other,
            }
        })
    }
}

fn repeats_after_two_pi(function: Function) -> bool {
    function.unary().is_some_and(|unary| unary.period == Period::Turn(Unit::Radians))
}

fn gcd(a: Rational, b: Rational) -> Rational {
    let ((a, c), (b, d)) = (a.into_numer_denom(), b.into_numer_denom());
    (a.gcd(&b), c.lcm(&d)).into()
}

/// Facts about a formula.
#[derive(Clone, Debug)]
pub struct Structure {
    terms: Vec<Dependence>,
    /// Whether one path leads from each variable to the value, so that interval arithmetic is tight.
    pub uses_variable_once: bool,
    /// Whether every function in it has a series.
    pub has_models: bool,
    /// Whether every function in it has a fast form.
    pub has_fast_form: bool,
    /// The function, if the formula is just `f(x)`.
    pub lone_function: Option<Function>,
}

impl Structure {
    /// The facts about these terms, of which the last is the root.
    pub fn of(terms: &[Term]) -> Self {
        let (mut known, mut paths) = (Vec::new(), Vec::<u32>::new());
        for term in terms {
            known.push(Dependence::of(term, &known));
            let through = term.operands().iter().fold(0, |sum: u32, &id| sum.saturating_add(paths[id]));
            paths.push(through.max(matches!(term, Term::Argument(_)).into()));
        }
        let mut functions = terms.iter().filter_map(|term| match term {
            Term::Function(function, _) => Some(*function),
            _ => None,
        });
        let lone_function = match terms {
            [Term::Argument(_), Term::Function(function, _)] if function.arity() == 1 => Some(*function),
            _ => None,
        };
        let variables = terms.iter().filter(|term| matches!(term, Term::Argument(_))).count() as u32;
        Self {
            terms: known,
            lone_function,
            uses_variable_once: paths.last() == Some(&variables),
            has_fast_form: functions.clone().all(Function::has_fast_form),
            // A function of two arguments is modelled through those of one.
            has_models: functions.all(|function| function.arity() == 2 || function.has_series()),
        }
    }

    /// The value of a term that is built of rational constants.
    pub fn rational(&self, id: TermId) -> Option<&Rational> {
        self.terms[id].rational()
    }

    /// The slope and the offset, if the formula is a line with rational coefficients.
    pub fn line(&self) -> Option<(&Rational, &Rational)> {
        match self.terms.last()? {
            Dependence::Affine { slope, offset } => Some((slope, offset.as_ref()?)),
            _ => None,
        }
    }

    /// A number `g` such that the formula has the period `2 pi / g`.
    pub fn frequency(&self) -> Option<&Rational> {
        match self.terms.last()? {
            Dependence::Periodic { frequency } => Some(frequency),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn structure(text: &str) -> Structure {
        Structure::of(halfway_kernel::parse_formula(text, &["x"]).unwrap().terms())
    }

    #[test]
    fn a_period_is_found_only_where_there_is_one() {
        let frequency = |text| structure(text).frequency().map(Rational::to_string);
        assert_eq!(frequency("exp(sin(x + pi / 5))").as_deref(), Some("1"));
        assert_eq!(frequency("sin(x / 2) * cos(-2 * x / 3)").as_deref(), Some("1/6"));
        for text in ["sin(x) / x", "sin(x * x)", "sin(pi * x)", "sin(fabs(x))", "sin(x) + x", "exp(x)"] {
            assert_eq!(frequency(text), None, "{text}");
        }
    }

    #[test]
    fn a_line_needs_rational_coefficients() {
        assert_eq!(structure("(x - 1) / 3").line(), Some((&(1, 3).into(), &(-1, 3).into())));
        assert!(["x + pi", "x * x", "1 / x", "x / 0"].iter().all(|text| structure(text).line().is_none()));
    }
}
