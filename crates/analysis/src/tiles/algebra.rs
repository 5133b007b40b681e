//! Exact operations on values of the form `±2^k T`, with IEEE 754's zeros, infinities and NaN.
//!
//! Every rule here is an identity on all inputs of the tile, signs of zeros included. Which NaN a NaN is
//! is not tracked: what could see that gets a [`Algebra::fresh`] term, which equals no other.

use std::cmp::Ordering;
use std::collections::HashMap;

use halfway_float::Exact;
use halfway_program::Predicate;

use super::facts::Facts;
use super::rounding::RoundingRule;

pub(super) type TermId = u32;

/// `±2^scale` times a term. A zero, an infinity and a NaN have scale 0, and a NaN is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub term: TermId,
    pub negative: bool,
    pub scale: i32,
}

/// Scales are held within this; only a runaway chain of products gets there.
const SCALE_LIMIT: i32 = 1 << 22;

impl Value {
    pub const ZERO: Self = Self::of(0);
    pub const INFINITY: Self = Self::of(1);
    pub const NAN: Self = Self::of(2);
    pub const ONE: Self = Self::of(3);

    pub const fn of(term: TermId) -> Self {
        Self { term, negative: false, scale: 0 }
    }

    pub fn is_zero(self) -> bool {
        self.term == Self::ZERO.term
    }

    pub fn is_infinite(self) -> bool {
        self.term == Self::INFINITY.term
    }

    pub fn is_nan(self) -> bool {
        self.term == Self::NAN.term
    }

    pub fn is_special(self) -> bool {
        self.term <= Self::NAN.term
    }

    pub fn is_in_range(self) -> bool {
        self.scale.abs() < SCALE_LIMIT
    }

    pub fn times_power(self, negative: bool, scale: i32) -> Self {
        let scale = if self.is_special() { 0 } else { self.scale + scale };
        Self { term: self.term, negative: !self.is_nan() && self.negative != negative, scale }
    }

    /// The value whose sign and scale are taken out of these: the first that has a scale.
    pub fn frame(values: &[Self]) -> Self {
        values.iter().copied().find(|x| !x.is_special()).unwrap_or(values[0])
    }

    /// This, with the sign and the scale of `frame` taken out.
    pub fn within(self, frame: Self) -> Self {
        self.times_power(frame.negative, -frame.scale)
    }

    /// The inverse of [`Value::within`].
    pub fn out_of(self, frame: Self) -> Self {
        self.times_power(frame.negative, frame.scale)
    }
}

/// How a term is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    /// The number in `[1, 2)` with these bits.
    Number(u128),
    /// The significands of an argument, by its position and shape.
    Significands(usize, u32),
    /// With whether an exact cancellation gives -0, where one can occur.
    Sum(TermId, Value, Option<bool>),
    Product(TermId, TermId),
    Quotient(TermId, TermId),
    Abs(TermId),
    Root(Value),
    Compare(Predicate, Value, Value),
    Select(TermId, Value, Value),
    Round(TermId, RoundingRule),
    /// A numbered operation of which only this is known: equal operands give equal results.
    Other(usize, [Value; 3]),
}

#[derive(Debug)]
pub(super) struct Algebra {
    terms: Vec<(Facts, Option<Recipe>)>,
    known: HashMap<Recipe, Value>,
}

impl Default for Algebra {
    fn default() -> Self {
        let one = Facts::of_number(Exact::from_integer(1));
        let first = [Facts::special(0.0), Facts::special(f64::INFINITY), Facts::ANYTHING, one];
        Self {
            terms: first.map(|facts| (facts, None)).into(),
            known: HashMap::from([(Recipe::Number(1), Value::ONE)]),
        }
    }
}

impl Algebra {
    pub fn term_count(&self) -> usize {
        self.terms.len().max(self.known.len())
    }

    /// The facts of a value's term, without its sign and scale.
    pub fn facts(&self, value: Value) -> &Facts {
        &self.terms[value.term as usize].0
    }

    /// The facts of the value itself.
    pub fn whole_facts(&self, value: Value) -> Facts {
        self.facts(value).times_power(value.negative, value.scale)
    }

    pub fn recipe(&self, value: Value) -> Option<Recipe> {
        self.terms[value.term as usize].1
    }

    pub fn fresh(&mut self, facts: Facts) -> Value {
        self.terms.push((facts, None));
        Value::of(self.terms.len() as TermId - 1)
    }

    /// The value of a recipe. The first time, `derive` gives its facts, or a simpler value that it equals.
    pub fn cook(&mut self, recipe: Recipe, derive: impl FnOnce(&mut Self) -> Result<Facts, Value>) -> Value {
        if let Some(&value) = self.known.get(&recipe) {
            return value;
        }
        let value = derive(self).map_or_else(
            |simpler| simpler,
            |facts| {
                self.terms.push((facts, Some(recipe)));
                Value::of(self.terms.len() as TermId - 1)
            },
        );
        self.known.insert(recipe, value);
        value
    }

    /// A number that is not sticky.
    pub fn number(&mut self, x: Exact) -> Value {
        if x.is_zero() {
            return Value::ZERO.times_power(x.negative, 0);
        }
        let (bits, binade) = (x.reduced().significand, x.binade());
        let facts =
            |_: &mut Self| Ok(Facts::of_number(Exact { negative: false, ..x.reduced().scaled(-binade) }));
        self.cook(Recipe::Number(bits), facts).times_power(x.negative, binade)
    }

    /// Whether a value is negative, if that is known and it is not a NaN.
    pub fn sign(&self, x: Value) -> Option<bool> {
        if x.is_zero() {
            Some(x.negative)
        } else {
            self.facts(x).sign().map(|negative| negative != x.negative)
        }
    }

    /// `downward` says whether an exact cancellation gives -0.
    pub fn add(&mut self, x: Value, y: Value, downward: bool) -> Value {
        let rank = |v: Value| (!v.is_special(), v.scale, v.term);
        let (x, y) = if rank(x) >= rank(y) { (x, y) } else { (y, x) };
        let facts = *self.facts(x);
        match () {
            () if x.is_nan() || y.is_nan() => return Value::NAN,
            () if x.is_zero() => return Value { negative: if x == y { x.negative } else { downward }, ..x },
            () if x.is_infinite() => return if y.is_zero() || x == y { x } else { Value::NAN },
            () if y.is_zero() && !facts.may_be_zero() => return x,
            () if y.is_infinite() && !facts.may_be_infinite() && !facts.nan => return y,
            () => {}
        }
        let small = y.within(x);
        let derive = |this: &mut Self| {
            let small = this.whole_facts(small);
            Ok(Facts { near: Some((x.term, small.most())), ..facts.plus(small) })
        };
        let sum = self.cook(Recipe::Sum(x.term, small, None), derive);
        if !self.facts(sum).may_be_zero() {
            return sum.out_of(x);
        }
        self.cook(Recipe::Sum(x.term, small, Some(downward != x.negative)), derive).out_of(x)
    }

    pub fn multiply(&mut self, x: Value, y: Value) -> Value {
        let (x, y) = if x.term <= y.term { (x, y) } else { (y, x) };
        let (first, second) = (*self.facts(x), *self.facts(y));
        let clashes = if x.is_zero() { second.may_be_infinite() } else { second.may_be_zero() };
        match self.sign(y) {
            _ if x.is_nan() || y.is_nan() || x.is_zero() && y.is_infinite() => Value::NAN,
            _ if x.term == Value::ONE.term => y.out_of(x),
            Some(negative) if x.is_special() && !clashes => x.times_power(negative, 0),
            _ => self.cook(Recipe::Product(x.term, y.term), |_| Ok(first.times(second))).out_of(x).out_of(y),
        }
    }

    pub fn divide(&mut self, x: Value, y: Value) -> Value {
        let reciprocal = Value { scale: -y.scale, ..y };
        match () {
            () if y.is_zero() => self.multiply(x, Value::INFINITY.out_of(y)),
            () if y.is_infinite() => self.multiply(x, Value::ZERO.out_of(y)),
            () if y.is_nan() || y.term == Value::ONE.term => self.multiply(x, reciprocal),
            () if x.is_special() && self.sign(y).is_some() && !self.facts(y).may_be_infinite() => {
                self.multiply(x, y)
            }
            () => {
                let derive = |this: &mut Self| Ok(this.facts(x).over(*this.facts(y)));
                self.cook(Recipe::Quotient(x.term, y.term), derive).out_of(x).out_of(reciprocal)
            }
        }
    }

    /// The square root. An even power of two moves out, halved.
    pub fn root(&mut self, x: Value) -> Value {
        match self.sign(x) {
            _ if x.is_zero() || x.is_nan() || x == Value::INFINITY => x,
            Some(true) => Value::NAN,
            _ => {
                let reduced = Value { scale: x.scale & 1, ..x };
                let derive = |this: &mut Self| Ok(this.whole_facts(reduced).root());
                self.cook(Recipe::Root(reduced), derive).times_power(false, x.scale >> 1)
            }
        }
    }

    pub fn abs(&mut self, x: Value) -> Value {
        if let Some(negative) = self.sign(x) {
            return x.times_power(negative, 0);
        } else if x.is_nan() {
            return x;
        }
        let facts = *self.facts(x);
        let derive = |_: &mut Self| Ok(Facts { low: facts.least(), high: facts.most(), near: None, ..facts });
        self.cook(Recipe::Abs(x.term), derive).times_power(false, x.scale)
    }

    pub fn compare(&mut self, predicate: Predicate, x: Value, y: Value) -> Value {
        let frame = Value::frame(&[x, y]);
        // Negating both sides swaps them.
        let (x, y) = if frame.negative {
            (y.within(frame), x.within(frame))
        } else {
            (x.within(frame), y.within(frame))
        };
        self.cook(Recipe::Compare(predicate, x, y), |this| {
            let (a, b, numbers) = (this.whole_facts(x), this.whole_facts(y), !x.is_nan() && !y.is_nan());
            let possible = [
                (None, a.nan || b.nan),
                (Some(Ordering::Less), numbers && x != y && a.low < b.high),
                (Some(Ordering::Equal), numbers && a.low <= b.high && b.low <= a.high),
                (Some(Ordering::Greater), numbers && x != y && a.high > b.low),
            ];
            let can_be =
                |truth| possible.iter().any(|&(order, possible)| possible && predicate.holds(order) == truth);
            match (can_be(true), can_be(false)) {
                (true, false) => Err(Value::ONE),
                (false, true) => Err(Value::ZERO),
                _ => Ok(Facts::TRUTH),
            }
        })
    }

    /// `condition != 0 ? x : y`
    pub fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        if condition.is_zero() {
            return y;
        } else if x == y || !self.facts(condition).may_be_zero() {
            return x;
        }
        let frame = Value::frame(&[x, y]);
        let (x, y) = (x.within(frame), y.within(frame));
        let derive = |this: &mut Self| Ok(this.whole_facts(x).union(this.whole_facts(y)));
        self.cook(Recipe::Select(condition.term, x, y), derive).out_of(frame)
    }
}
