//! What a path has learnt of its values from the branches that it took.
//!
//! This prunes branches that cannot be taken, ends loops, and says how much of a table an index reaches.

use std::cell::RefCell;
use std::rc::Rc;

use halfway_float::{Float, Format, IntType, Type};
use halfway_program::{Id, IntOp, Op, Predicate};
use rustc_hash::FxHashMap;

use super::estimate::{Estimate, Horizon, is_tracked};
use super::range::{Numbers, Range, Span};
use crate::terms::{Terms, View, low_bits};

/// Every branch copies what its path has learnt, so a long loop must forget. It keeps the oldest ranges, which are
/// those of the arguments, and the newest.
const MOST_LEARNT: usize = 512;

/// Ranges that hold on one path.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bounds {
    pub learnt: Rc<FxHashMap<Id, Range>>,
    /// The ranges of look-ups, which are the same on every path, and slow to work out.
    pub tables: Rc<RefCell<FxHashMap<Id, Range>>>,
}

/// The path cannot be taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Impossible;

type Learnt = Result<(), Impossible>;

impl Bounds {
    pub fn range(&self, terms: &Terms, id: Id) -> Range {
        Estimate::new(terms, self, Horizon::NEAR).range(id)
    }

    /// What holds on both of two paths.
    pub fn merged(&self, other: &Self, terms: &Terms) -> Self {
        if Rc::ptr_eq(&self.learnt, &other.learnt) {
            return self.clone();
        }
        let both = self.learnt.iter().filter_map(|(&id, own)| {
            let hull = own.hull(*other.learnt.get(&id)?, terms.ty(id));
            (hull != Range::any(terms.ty(id))).then_some((id, hull))
        });
        Self { learnt: Rc::new(both.collect()), tables: self.tables.clone() }
    }

    /// Learns that a truth value is `holds`.
    pub fn assume(&mut self, terms: &Terms, condition: Id, holds: bool) -> Learnt {
        self.narrow_span(terms, condition, Span::point(holds.into()))?;
        match (terms.view(condition), &terms.node(condition).op) {
            (View::With(IntOp::Xor, opposite, 1), _) => self.assume(terms, opposite, !holds),
            (View::Int(op @ (IntOp::And | IntOp::Or), a, b), _) if holds == (op == IntOp::And) => {
                self.assume(terms, a, holds)?;
                self.assume(terms, b, holds)
            }
            (View::Compare(predicate, a, b), _) => match terms.ty(a) {
                Type::Int(int) => self.assume_of_ints(terms, (predicate, holds), [a, b], int),
                Type::Float(_) => self.assume_of_floats(terms, (predicate, holds), [a, b]),
            },
            (_, Op::SignBit) => {
                let positive = Numbers { low: 0.0, ..Numbers::ANY };
                let numbers = if holds { positive.negated() } else { positive };
                self.narrow_numbers(terms, terms.node(condition).operands[0], numbers)
            }
            _ => Ok(()),
        }
    }

    fn assume_of_ints(
        &mut self,
        terms: &Terms,
        test: (Predicate, bool),
        ids: [Id; 2],
        int: IntType,
    ) -> Learnt {
        let [a, b] = ids.map(|id| self.range(terms, id).span());
        let (x, y) = (a.values(int), b.values(int));
        let spans = match test {
            (Predicate::Less, true) => [Span { high: y.high - 1, ..x }, Span { low: x.low + 1, ..y }],
            (Predicate::Less, false) => [Span { low: y.low, ..x }, Span { high: x.high, ..y }],
            (Predicate::Equal, true) => [b, a],
            (Predicate::Equal, false) if b.length() == 0 => {
                [Span { low: b.low + 1, high: b.low + (1 << int.bits) - 1 }, b]
            }
            _ => return Ok(()),
        };
        let is_ordered = test.0 == Predicate::Less;
        ids.into_iter().zip(spans).try_for_each(|(id, span)| {
            let within = Span { low: span.low.max(int.min_value()), high: span.high.min(int.max_value()) };
            self.narrow_span(terms, id, if is_ordered { within } else { span })
        })
    }

    fn assume_of_floats(&mut self, terms: &Terms, test: (Predicate, bool), ids: [Id; 2]) -> Learnt {
        if !ids.iter().all(|&id| is_tracked(terms.ty(id))) {
            return Ok(());
        }
        let [a, b] = ids.map(|id| self.range(terms, id).numbers());
        let at_most = |high: f64, nan: bool| Numbers { high, nan, ..Numbers::ANY };
        let at_least = |low: f64, nan: bool| Numbers { low, nan, ..Numbers::ANY };
        // A comparison also fails for a NaN, so its failure says nothing of one side if the other may be one.
        let unless_nan = |other: Numbers, numbers: Numbers| if other.nan { Numbers::ANY } else { numbers };
        let narrowed = match test {
            (Predicate::NotEqual, true) if ids[0] == ids[1] => [Numbers::NAN; 2],
            (Predicate::NotEqual, false) if ids[0] == ids[1] => [Numbers::NOT_NAN; 2],
            (Predicate::Equal, true) => [Numbers { nan: false, ..b }, Numbers { nan: false, ..a }],
            (Predicate::Less, true) => [at_most(b.high.next_down(), false), at_least(a.low.next_up(), false)],
            (Predicate::LessEqual, true) => [at_most(b.high, false), at_least(a.low, false)],
            (Predicate::Less, false) => {
                [unless_nan(b, at_least(b.low, true)), unless_nan(a, at_most(a.high, true))]
            }
            (Predicate::LessEqual, false) => [
                unless_nan(b, at_least(b.low.next_up(), true)),
                unless_nan(a, at_most(a.high.next_down(), true)),
            ],
            _ => return Ok(()),
        };
        ids.into_iter().zip(narrowed).try_for_each(|(id, numbers)| self.narrow_numbers(terms, id, numbers))
    }

    /// Records that a node lies in `range`, and returns all that is then known of it.
    fn learn(&mut self, terms: &Terms, id: Id, range: Range) -> Result<Range, Impossible> {
        let narrowed = self.range(terms, id).meet(range, terms.ty(id)).ok_or(Impossible)?;
        if terms.bits(id).is_none() {
            let learnt = Rc::make_mut(&mut self.learnt);
            learnt.insert(id, narrowed);
            if learnt.len() > MOST_LEARNT {
                let mut ids: Vec<_> = learnt.keys().copied().collect();
                ids.sort_unstable();
                ids[MOST_LEARNT / 4..ids.len() - MOST_LEARNT / 4].iter().for_each(|id| _ = learnt.remove(id));
            }
        }
        Ok(narrowed)
    }

    fn narrow_numbers(&mut self, terms: &Terms, id: Id, numbers: Numbers) -> Learnt {
        if !is_tracked(terms.ty(id)) {
            return Ok(());
        }
        let numbers = self.learn(terms, id, Range::Float(numbers))?.numbers();
        match terms.view(id) {
            View::Negate(x) => self.narrow_numbers(terms, x, numbers.negated()),
            View::Abs(x) => self.narrow_numbers(terms, x, numbers.hull(numbers.negated())),
            _ => Ok(()),
        }
    }

    fn narrow_span(&mut self, terms: &Terms, id: Id, span: Span) -> Learnt {
        if span.low > span.high {
            return Err(Impossible);
        }
        let span = self.learn(terms, id, Range::Int(span))?.span();
        let int = terms.ty(id).int().expect("an integer");
        let values = span.values(int);
        match terms.view(id) {
            View::With(IntOp::Add, x, addend) => self.narrow_span(terms, x, span.plus(-i128::from(addend))),
            View::With(IntOp::Shr, x, count) => {
                let high = (values.high << count) + i128::from(low_bits(count as u32));
                self.narrow_span(terms, x, Span { low: values.low << count, high })
            }
            View::With(IntOp::Shl, x, count) if terms.known(x).may <= low_bits(terms.width(x)) >> count => {
                let low = (values.low + i128::from(low_bits(count as u32))) >> count;
                self.narrow_span(terms, x, Span { low, high: values.high >> count })
            }
            // A mask that only clears the last bits lowers a number by less than its lowest set bit.
            View::With(IntOp::And, x, mask)
                if terms.known(x).may & !mask <= low_bits(mask.trailing_zeros()) =>
            {
                let high = values.high + i128::from(low_bits(mask.trailing_zeros()));
                self.narrow_span(terms, x, Span { high: high.min(int.max_value()), ..values })
            }
            View::Resize(x) => {
                let from = terms.ty(x).int().expect("an integer");
                let own = self.range(terms, x).span().values(from);
                // Where the operand's values have distinct patterns here, they can be told from those.
                if own.length() >> int.bits > 0 {
                    return Ok(());
                }
                let common = own.meet(span, int).ok_or(Impossible)?;
                let start = own.low + (common.low - own.low).rem_euclid(1 << int.bits);
                let common = common.plus(start - common.low);
                let is_whole = from.bits == int.bits || common.high <= own.high;
                if is_whole { self.narrow_span(terms, x, common) } else { Ok(()) }
            }
            View::Bitcast(x) => match terms.ty(x).format() {
                Some(format) => self.narrow_numbers(terms, x, numbers_of(values, format)),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }
}

/// The floats whose patterns, as unsigned integers, lie in `patterns`.
pub(super) fn numbers_of(patterns: Span, format: Format) -> Numbers {
    if !is_tracked(format.into()) {
        return Numbers::ANY;
    }
    let (sign, infinity) = (format.sign_mask() as i128, Float::infinity(format, false).bits() as i128);
    let value = |bits: i128| Float::from_bits(format, bits as u128).to_f64();
    let positive = |patterns: Span| {
        let (low, high) = (patterns.low.max(0), patterns.high.min(sign - 1));
        match (low <= high, low <= infinity) {
            (false, _) => Numbers::NONE,
            (true, false) => Numbers::NAN,
            (true, true) => {
                Numbers { low: value(low), high: value(high.min(infinity)), nan: high > infinity }
            }
        }
    };
    positive(patterns).hull(positive(patterns.plus(-sign)).negated())
}
