//! A formula's terms as numbers.

use halfway_functions::{Family, Unit};
use halfway_program::formula::{Formula, Term, TermId};
use halfway_program::{Function, Id, Predicate};

use super::functions;
use super::lane::Lanes;
use super::number::Number;
use super::table::Table;
use super::trigonometric::Angle;

/// How deep inside an operand a factor is looked for. Shared terms could make a full search exponential.
const SEARCH_DEPTH: u32 = 4;

/// From this power on, an exponential is divided out of a quotient or a logarithm: well before it hides
/// the terms that are added to it.
const LARGE_POWER: f64 = 20.0;

/// How the value of a term is got.
pub(super) enum Use {
    /// It is only a part of a table.
    None,
    Computed,
    Table(Table),
}

/// That of each term.
pub(super) fn uses(formula: &Formula) -> Vec<Use> {
    let terms = formula.terms();
    let (mut uses, mut is_used) = (Vec::new(), vec![false; terms.len()]);
    is_used[formula.root()] = true;
    for (id, term) in terms.iter().enumerate().rev() {
        uses.push(if !is_used[id] {
            Use::None
        } else if let Some(table) = Table::of(terms, id) {
            is_used[table.index] = true;
            Use::Table(table)
        } else {
            term.operands().into_iter().for_each(|operand| is_used[operand] = true);
            Use::Computed
        });
    }
    uses.reverse();
    uses
}

/// The value of `formula` for these argument nodes, with its dividend and its divisor if it ends in a division, or in
/// a product with a constant such as 0.3.
pub(super) fn evaluate<'a>(
    lanes: &'a Lanes,
    formula: &Formula,
    arguments: &[Id],
) -> (Number<'a>, Option<[Number<'a>; 2]>) {
    let mut walk = Walk { lanes, terms: formula.terms(), numbers: Vec::new() };
    for (term, used) in formula.terms().iter().zip(uses(formula)) {
        let number = match (term, used) {
            (_, Use::None) => Number::float(lanes, f64::NAN),
            (_, Use::Table(table)) => table.look_up(walk.numbers[table.index]),
            (&Term::Argument(position), Use::Computed) => Number::read(lanes.lane(arguments[position])),
            (_, Use::Computed) => walk.apply(term),
        };
        walk.numbers.push(number);
    }
    (walk.numbers[formula.root()], walk.ratio(formula.root()))
}

struct Walk<'a, 'f> {
    lanes: &'a Lanes,
    terms: &'f [Term],
    numbers: Vec<Number<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn apply(&self, term: &Term) -> Number<'a> {
        let (lanes, at) = (self.lanes, &self.numbers);
        match *term {
            Term::Argument(_) => unreachable!("arguments are read, not computed"),
            Term::Constant(ref value) => Number::rational(lanes, value),
            Term::Pi => Number::pi(lanes, 1.0),
            Term::Infinity => Number::float(lanes, f64::INFINITY),
            Term::Nan => Number::float(lanes, f64::NAN),
            Term::Negate(a) => -at[a],
            Term::Abs(a) => at[a].abs(),
            Term::Add(a, b) => at[a] + at[b],
            Term::Sub(a, b) if a == b => {
                (Number::exact(at[a].head) - Number::exact(at[a].head)).unless(at[a].undecided)
            }
            Term::Sub(a, b) => at[a] - at[b],
            Term::Mul(a, b) => match (self.fraction(a), self.fraction(b)) {
                (_, Some([above, below])) => at[a] * above / below,
                (Some([above, below]), _) => at[b] * above / below,
                _ => at[a] * at[b],
            },
            Term::Div(a, b) => self.quotient(a, b),
            Term::Function(function, ref operands) => self.function(function, operands),
            Term::ToIntegral(direction, a) => at[a].to_integral(direction),
            Term::LogB(a) => at[a].binade(),
            // The sign of a NaN that arithmetic made is the exact path's to say.
            Term::CopySign(a, b) => {
                at[a].abs().negated_when(at[b].negative).unless(at[b].undecided | at[b].head.is_nan())
            }
            Term::Min(a, b) => choose(Predicate::Less, at[a], at[b]),
            Term::Max(a, b) => choose(Predicate::Greater, at[a], at[b]),
            Term::Compare(predicate, a, b) => {
                let (holds, undecided) = match a == b {
                    true => (at[a].head.compare(predicate, at[a].head), at[a].undecided),
                    false => at[a].compare(predicate, at[b]),
                };
                Number::truth(holds).unless(undecided)
            }
            Term::Select(condition, a, b) => {
                at[b].when(at[condition].head.equals(0.0), at[a]).unless(at[condition].undecided)
            }
        }
    }

    /// The two parts of a constant such as 0.3. Multiplying by one and dividing by the other keeps the
    /// exact cases exact.
    fn fraction(&self, id: TermId) -> Option<[Number<'a>; 2]> {
        let Term::Constant(value) = &self.terms[id] else { return None };
        let parts = [value.numer(), value.denom()];
        let short = parts.iter().all(|part| part.significant_bits() <= 53);
        (short && !value.denom().is_power_of_two())
            .then(|| parts.map(|part| Number::float(self.lanes, part.to_f64())))
    }

    /// A term as a dividend and a divisor.
    fn ratio(&self, id: TermId) -> Option<[Number<'a>; 2]> {
        let at = &self.numbers;
        match self.terms[id] {
            Term::Div(a, b) => {
                Some(self.fraction(b).map_or([at[a], at[b]], |[above, below]| [at[a] * below, above]))
            }
            Term::Mul(a, b) => [(a, b), (b, a)]
                .into_iter()
                .find_map(|(a, b)| self.fraction(b).map(|[above, below]| [at[a] * above, below])),
            _ => None,
        }
    }

    fn quotient(&self, a: TermId, b: TermId) -> Number<'a> {
        let plain = match self.fraction(b) {
            Some([above, below]) => self.numbers[a] * below / above,
            None => self.numbers[a] / self.numbers[b],
        };
        self.with_large_powers(plain, b, |power| {
            Some(self.deflated(a, power, 0)? / self.deflated(b, power, 0)?)
        })
    }

    fn function(&self, function: Function, operands: &[TermId]) -> Number<'a> {
        let x = operands[0];
        if let Some(Family::Circular(ratio, Unit::Radians)) = function.unary().map(|unary| unary.family)
            && let Some(half_turns) = self.over_pi(x, 0)
        {
            return Angle::from_half_turns(half_turns).ratio(ratio);
        }
        let plain =
            functions::apply(function, &operands.iter().map(|&id| self.numbers[id]).collect::<Vec<_>>());
        self.with_large_powers(plain, x, |power| {
            let rest = match function {
                Function::Log => self.deflated(x, power, 0)?,
                Function::Log1p => self.deflated(x, power, 0)? + (-self.numbers[power]).exp(),
                _ => return None,
            };
            Some(self.numbers[power] + rest.ln())
        })
    }

    /// A term divided by pi, if pi is one of its factors.
    fn over_pi(&self, id: TermId, depth: u32) -> Option<Number<'a>> {
        let inner = |id| if depth < SEARCH_DEPTH { self.over_pi(id, depth + 1) } else { None };
        match self.terms[id] {
            Term::Pi => Some(Number::float(self.lanes, 1.0)),
            Term::Negate(a) => Some(-inner(a)?),
            Term::Mul(a, b) => {
                [(a, b), (b, a)].into_iter().find_map(|(a, b)| Some(inner(a)? * self.numbers[b]))
            }
            Term::Div(a, b) => Some(inner(a)? / self.numbers[b]),
            _ => None,
        }
    }

    /// `plain`, but `instead(power)` in the lanes where `exp(power)`, a part of `operand`, is very large.
    fn with_large_powers(
        &self,
        plain: Number<'a>,
        operand: TermId,
        instead: impl Fn(TermId) -> Option<Number<'a>>,
    ) -> Number<'a> {
        let powers = self.terms[..=operand].iter().filter_map(|term| match term {
            Term::Function(Function::Exp, operands) => Some(operands[0]),
            _ => None,
        });
        powers.fold(plain, |result, power| {
            let head = self.numbers[power].head;
            let large = head.above(LARGE_POWER) & head.is_finite() & !self.numbers[power].undecided;
            instead(power).map_or(result, |other| other.when(large, result))
        })
    }

    /// A term divided by `exp(power)`, if that is one of its parts.
    fn deflated(&self, id: TermId, power: TermId, depth: u32) -> Option<Number<'a>> {
        let inner = |id| if depth < SEARCH_DEPTH { self.deflated(id, power, depth + 1) } else { None };
        let shrunk = |id: TermId| self.numbers[id] * (-self.numbers[power]).exp();
        match self.terms[id] {
            Term::Function(Function::Exp, ref operands) if operands[0] == power => {
                Some(Number::float(self.lanes, 1.0))
            }
            Term::Negate(a) => Some(-inner(a)?),
            Term::Add(a, b) | Term::Sub(a, b) => {
                let (x, y) = match (inner(a), inner(b)) {
                    (None, None) => return None,
                    (x, y) => (x.unwrap_or_else(|| shrunk(a)), y.unwrap_or_else(|| shrunk(b))),
                };
                Some(if matches!(self.terms[id], Term::Add(..)) { x + y } else { x - y })
            }
            Term::Mul(a, b) => {
                [(a, b), (b, a)].into_iter().find_map(|(a, b)| Some(inner(a)? * self.numbers[b]))
            }
            Term::Div(a, b) => Some(inner(a)? / self.numbers[b]),
            _ => None,
        }
    }
}

/// The operand that is `predicate` to the other, or the one that is not a NaN. -0 is below +0.
fn choose<'a>(predicate: Predicate, a: Number<'a>, b: Number<'a>) -> Number<'a> {
    let (first, undecided) = a.compare(predicate, b);
    let by_sign = if predicate == Predicate::Less { a.negative } else { !a.negative };
    let zeros = a.head.equals(0.0) & b.head.equals(0.0);
    a.when(first | b.head.is_nan() | (zeros & by_sign), b).unless(undecided)
}
