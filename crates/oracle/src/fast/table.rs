//! Tables in a spec. A formula has one as a binary search, with a term for each entry, and a lane can look it up at once.

use halfway_float::Rounding;
use halfway_program::formula::{Term, TermId};
use halfway_program::{IntOp, Predicate};
use rug::Rational;

use super::number::Number;

/// Fewer entries are chosen as quickly one by one.
const LEAST_ENTRIES: usize = 8;

/// A term whose value is the entry at the floor of its index: the first for less, and the last for more or for a NaN.
pub(super) struct Table {
    pub index: TermId,
    entries: Vec<f64>,
}

impl Table {
    /// The table that a term is, if binary64 holds its entries.
    pub fn of(terms: &[Term], id: TermId) -> Option<Self> {
        let (index, ..) = split(terms, id)?;
        let mut table = Self { index, entries: Vec::new() };
        table.append(terms, id)?;
        (table.entries.len() >= LEAST_ENTRIES).then_some(table)
    }

    /// Appends the entries of a term, whose positions must follow those so far.
    fn append(&mut self, terms: &[Term], id: TermId) -> Option<()> {
        let Some((index, middle, [low, high])) = split(terms, id) else {
            self.entries.push(double(terms, id)?);
            return Some(());
        };
        // Each position is passed once, so shared terms cannot make this long.
        (index == self.index && *middle > self.entries.len()).then_some(())?;
        self.append(terms, low)?;
        (*middle == self.entries.len()).then_some(())?;
        self.append(terms, high)
    }

    pub fn look_up<'a>(&self, index: Number<'a>) -> Number<'a> {
        let floor = index.head.integral(Rounding::Down);
        let position = floor.min((self.entries.len() - 1) as f64).max(0.0);
        let position = position.low_bits().int_with(IntOp::And, u32::MAX.into());
        Number::exact(position.look_up(&self.entries)).unless(index.undecided | !index.is_its_head())
    }
}

/// The parts of `index < middle ? low : high`.
fn split(terms: &[Term], id: TermId) -> Option<(TermId, &Rational, [TermId; 2])> {
    let Term::Select(condition, low, high) = terms[id] else { return None };
    let Term::Compare(Predicate::Less, index, middle) = terms[condition] else { return None };
    let Term::Constant(middle) = &terms[middle] else { return None };
    Some((index, middle, [low, high]))
}

fn double(terms: &[Term], id: TermId) -> Option<f64> {
    match &terms[id] {
        Term::Constant(value) => {
            Some(value.to_f64()).filter(|&near| Rational::from_f64(near).as_ref() == Some(value))
        }
        Term::Infinity => Some(f64::INFINITY),
        &Term::Negate(magnitude) => Some(-double(terms, magnitude)?),
        _ => None,
    }
}
