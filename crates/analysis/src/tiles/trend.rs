//! Whether a value is monotone in one argument of a tile, while the others are held.
//!
//! The order is that of the numbers, with -0 below +0. Every rounding keeps it. A term that moves must never be a NaN.

use std::collections::HashMap;

use super::algebra::{Algebra, Recipe, TermId, Value};
use super::facts::Facts;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trend {
    /// It does not depend on the argument.
    Fixed,
    Monotone {
        /// `None` if that depends on the other arguments.
        rises: Option<bool>,
        /// About how far it moves over the argument's values. This only guides a choice.
        change: f64,
    },
    Unknown,
}

impl Trend {
    /// The trend of the value times a number that has this sign, if it has only one, and about this size.
    fn times(self, negative: Option<bool>, size: f64) -> Self {
        match self {
            Self::Monotone { rises, change } => Self::Monotone {
                rises: rises.zip(negative).map(|(rises, negative)| rises != negative),
                change: change * size,
            },
            Self::Fixed | Self::Unknown => self,
        }
    }

    /// The trend of a value that is monotone in two others, which move it in these ways.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Fixed, only) | (only, Self::Fixed) => only,
            (
                Self::Monotone { rises: Some(first), change },
                Self::Monotone { rises: Some(second), change: more },
            ) if first == second => Self::Monotone { rises: Some(first), change: change + more },
            _ => Self::Unknown,
        }
    }
}

/// The trends of the terms in one argument, whose stratum must be [`super::Stratum::Scaled`].
pub(super) struct Trends<'a> {
    algebra: &'a Algebra,
    argument: usize,
    known: HashMap<TermId, Trend>,
}

impl<'a> Trends<'a> {
    pub fn new(algebra: &'a Algebra, argument: usize) -> Self {
        Self { algebra, argument, known: HashMap::new() }
    }

    pub fn of(&mut self, value: Value) -> Trend {
        self.of_term(value.term).times(Some(value.negative), f64::from(value.scale).exp2())
    }

    fn facts(&self, term: TermId) -> Facts {
        *self.algebra.facts(Value::of(term))
    }

    fn of_term(&mut self, term: TermId) -> Trend {
        if let Some(&known) = self.known.get(&term) {
            return known;
        }
        let trend = match self.derive(term) {
            Trend::Monotone { .. } if self.facts(term).nan => Trend::Unknown,
            trend => trend,
        };
        self.known.insert(term, trend);
        trend
    }

    fn derive(&mut self, term: TermId) -> Trend {
        let (value, own) = (Value::of(term), self.facts(term));
        let Some(recipe) = self.algebra.recipe(value) else {
            return if value.is_special() || value == Value::ONE { Trend::Fixed } else { Trend::Unknown };
        };
        match recipe {
            Recipe::Significands(at, _) if at == self.argument => {
                Trend::Monotone { rises: Some(true), change: own.high - own.low }
            }
            Recipe::Significands(..) | Recipe::Number(_) => Trend::Fixed,
            Recipe::Round(x, _) => self.of_term(x),
            Recipe::Root(x) => self.of(x).times(Some(false), 0.5 / own.most()),
            Recipe::Sum(x, y, _) => self.of_term(x).and(self.of(y)),
            // Each factor moves the product as the other's sign says. If both move, both signs must be known.
            Recipe::Product(x, y) => {
                let (first, second) = (self.facts(x), self.facts(y));
                let by_first = self.of_term(x).times(second.sign(), second.most());
                by_first.and(self.of_term(y).times(first.sign(), first.most()))
            }
            // A quotient that is never a NaN has a divisor of one sign, and falls as that rises if the dividend is positive.
            Recipe::Quotient(x, y) => {
                let (dividend, divisor) = (self.facts(x), self.facts(y));
                let by_dividend = self.of_term(x).times(divisor.sign(), divisor.least().recip());
                let is_positive = dividend.sign().map(|negative| !negative);
                by_dividend.and(self.of_term(y).times(is_positive, own.most() / divisor.least()))
            }
            Recipe::Abs(x) => self.fixed_if(&[Value::of(x)]),
            Recipe::Compare(_, x, y) => self.fixed_if(&[x, y]),
            Recipe::Select(condition, x, y) => self.fixed_if(&[Value::of(condition), x, y]),
            Recipe::Other(_, operands) => self.fixed_if(&operands),
        }
    }

    /// The trend of any function of these values.
    fn fixed_if(&mut self, operands: &[Value]) -> Trend {
        if operands.iter().all(|&operand| self.of(operand) == Trend::Fixed) {
            Trend::Fixed
        } else {
            Trend::Unknown
        }
    }
}
