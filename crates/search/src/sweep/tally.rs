//! Counting the disagreements of one chunk, and finding its worst.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use halfway_corpus::{Case, Profile, Summary};
use halfway_engine::Marks;

use super::profiling;
use super::walker::{Examine, Places, Visitor};
use crate::batch::{Category, Examined};
use crate::run::Sink;
use crate::{Comparison, Reference, Verdict};

/// How many inputs of the domain an evaluated one stands for: with the same results up to scale, and
/// with those results negated.
pub(super) type Weight = [u64; 2];

/// What the inputs of a grid stand for.
pub(super) trait Meaning {
    /// Whether each stands for itself alone.
    const IS_PLAIN: bool;

    /// The weight of every input of a row.
    fn weight(&mut self, row: u128) -> Weight;

    /// The first of the inputs that one stands for. In a row, it grows with the lane.
    fn first(&mut self, row: u128, lane: u128) -> Vec<u128>;

    /// Visits every input that one stands for.
    fn for_each(&self, row: u128, lane: u128, visit: impl FnMut(&[u128]));

    /// Notes that a row has a disagreement, in some of these lanes.
    fn mark(&mut self, row: u128, lanes: impl Iterator<Item = u128>);
}

/// The highest upper bound on an error that the oracle could not settle.
#[derive(Clone, Debug, Default)]
pub(super) struct UnsettledError(Arc<AtomicU64>);

impl UnsettledError {
    fn raise(&self, bound: f64) {
        // Doubles that are not negative are ordered as their bits are.
        self.0.fetch_max(bound.to_bits(), Ordering::Relaxed);
    }

    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Ordering::Relaxed))
    }
}

/// What the chunks of a stage know together of its errors.
#[derive(Debug)]
pub(super) struct Record {
    /// The largest error that a finished chunk has found, and that chunk. Later chunks need not look at less.
    largest: Mutex<(f64, u64)>,
    unsettled: UnsettledError,
    /// The empty profile that each chunk fills, if one is wanted.
    profile: Option<Profile>,
}

impl Record {
    pub fn new(unsettled: &UnsettledError, profile: Option<Profile>) -> Self {
        Self { largest: Mutex::default(), unsettled: unsettled.clone(), profile }
    }
}

/// The counts of one chunk.
pub(super) struct Tally<'a> {
    pub summary: Summary,
    categories: Vec<u128>,
    with_errors: bool,
    /// No smaller error matters.
    bar: f64,
    record: &'a Record,
    chunk: u64,
}

impl<'a> Tally<'a> {
    /// Without `with_errors`, only the disagreements and those that are not finite are counted.
    pub fn new(with_errors: bool, record: &'a Record, chunk: u64) -> Self {
        // Chunks are saved in order, so an earlier chunk's record is in every summary that has this one.
        let bar = record.largest.lock().map_or(0.0, |record| if record.1 < chunk { record.0 } else { 0.0 });
        Self {
            summary: Summary { profile: record.profile.clone(), ..Summary::default() },
            categories: vec![0; Category::COUNT],
            with_errors,
            bar,
            record,
            chunk,
        }
    }

    pub fn with_errors(&self) -> bool {
        self.with_errors
    }

    #[inline]
    pub fn count(&mut self, category: Category, [same, negated]: [u128; 2]) {
        self.categories[category.0] += same;
        if negated > 0 {
            self.categories[category.mirrored().0] += negated;
        }
    }

    /// Whether an error of at most `high` could be the worst. `is_later` says that its input comes after
    /// every one so far, so that it must exceed the worst.
    #[inline]
    pub fn may_be_worst(&self, high: f64, is_later: bool) -> bool {
        high >= self.bar && !(is_later && self.summary.max_ulp.is_some_and(|worst| high <= worst))
    }

    /// The least error with which an input that comes after every one so far could be the worst.
    pub fn least_to_be_worst(&self) -> f64 {
        self.summary.max_ulp.map_or(self.bar, |worst| self.bar.max(worst.next_up()))
    }

    /// Offers a disagreement as the worst. `error` is its error, if known. Returns that; `None` if a
    /// side is not finite.
    ///
    /// An error that cannot be settled counts as its lower bound. That is at least the vector code's, which
    /// may have raised the bar, so every engine arrives at the same worst case.
    pub fn offer(
        &mut self,
        comparison: &Comparison,
        evaluated: &Case,
        error: Option<f64>,
        first: Vec<u128>,
    ) -> Option<f64> {
        let Case { inputs, got, want } = evaluated;
        let bounds = error.map(|error| (error, error));
        let (least, most) = bounds.or_else(|| comparison.error_bounds(inputs, *got, *want))?;
        if least < most {
            self.record.unsettled.raise(most);
        }
        if least >= self.bar {
            self.bar = least;
            self.summary.offer_worst(least, &Case { inputs: first, got: *got, want: *want });
        }
        Some(least)
    }

    /// Counts an input by its scalar verdict. Returns its results if they disagree.
    pub fn settle(
        &mut self,
        verdict: Verdict,
        weight: u128,
        first: impl FnOnce() -> Vec<u128>,
    ) -> Option<(u128, u128)> {
        match verdict {
            Verdict::Agree(_) => {}
            Verdict::Disagree { got, want } => return Some((got, want)),
            Verdict::Undecided(_) => self.summary.undecided.add(&first(), weight),
            Verdict::Undefined(_) => self.summary.undefined.add(&first(), weight),
        }
        None
    }

    pub fn finish(mut self) -> Summary {
        for (category, &count) in self.categories.iter().enumerate().filter(|(_, count)| **count > 0) {
            let category = Category(category);
            self.summary.disagreements += count;
            self.summary.nonfinite += if category.is_finite() { 0 } else { count };
            category
                .counters()
                .filter(|_| self.with_errors)
                .for_each(|name| self.summary.count(&name, count));
        }
        if let (Some(error), Ok(mut record)) = (self.summary.max_ulp, self.record.largest.lock())
            && error > record.0
        {
            *record = (error, self.chunk);
        }
        self.summary.close_profile();
        self.summary
    }
}

/// Adds the marked inputs of a walk to a tally and, if they stand for themselves, to a sink.
pub(super) struct Counter<'a, 'tally, 'sink, M> {
    pub tally: &'a mut Tally<'tally>,
    pub meaning: M,
    pub sink: &'a mut Sink<'sink>,
}

impl<M: Meaning> Counter<'_, '_, '_, M> {
    fn count_row(&mut self, examined: &Examined, places: &Places, row: u128, span: std::ops::Range<usize>) {
        let weight = self.meaning.weight(row).map(u128::from);
        let mut inputs =
            vec![
                0;
                if M::IS_PLAIN && !self.sink.is_full() { examined.comparison.signature().arity() } else { 0 }
            ];
        let (mut disagrees, mut first_undefined, mut undefined) = (false, None, 0);
        for at in span.clone() {
            let (got, want) = if examined.is_settled(at) {
                self.tally.count(examined.category(at), weight);
                disagrees = true;
                if inputs.is_empty() {
                    continue;
                }
                examined.results(at)
            } else if examined.is_undefined(at) {
                (first_undefined, undefined) =
                    (first_undefined.or(Some(at)), undefined + weight[0] + weight[1]);
                continue;
            } else if let Some(results) = self.settle(examined, at, (row, places.lane(at)), weight) {
                disagrees = true;
                results
            } else {
                continue;
            };
            if !inputs.is_empty() {
                examined.read_inputs(at, &mut inputs);
                self.sink.push(&inputs, got, want);
            }
        }
        if let Some(at) = first_undefined {
            self.tally.summary.undefined.add(&self.meaning.first(row, places.lane(at)), undefined);
        }
        if disagrees {
            self.meaning.mark(row, span.map(|at| places.lane(at)));
        }
    }

    #[cold]
    fn settle(
        &mut self,
        examined: &Examined,
        at: usize,
        (row, lane): (u128, u128),
        weight: [u128; 2],
    ) -> Option<(u128, u128)> {
        if self.sink.is_stopped() {
            return None;
        }
        let (got, want) =
            self.tally.settle(examined.judge(at), weight[0] + weight[1], || self.meaning.first(row, lane))?;
        self.tally.count(examined.category_of(got, want), weight);
        if self.tally.with_errors {
            let case = Case { inputs: examined.inputs(at), got, want };
            let error = self.tally.offer(examined.comparison, &case, None, self.meaning.first(row, lane));
            if let Some(profile) = &mut self.tally.summary.profile {
                self.meaning.for_each(row, lane, |inputs| profile.offer(inputs, error));
            }
        }
        Some((got, want))
    }

    /// Measures exactly the few settled errors that their bounds do not rule out.
    fn find_worst(&mut self, examined: &Examined, places: &Places) {
        let bar = self.tally.bar;
        let contends = |&at: &usize| examined.error(at).1 >= bar && examined.has_error(at);
        let contenders: Vec<_> = (0..examined.len()).filter(contends).collect();
        self.tally.bar = contenders.iter().map(|&at| examined.error(at).0).fold(bar, f64::max);
        // The scalar path has seen the unsettled inputs out of turn, so order is judged by comparing inputs.
        let mut beaten_row = None;
        // The contenders before the first of these are known to lose, and those before the second are taken one by one.
        let (mut cleared, mut untried) = (0, 0);
        for (number, &at) in contenders.iter().enumerate() {
            let ((low, high), row) = (examined.error(at), places.row(at));
            if number < cleared
                || !self
                    .tally
                    .may_be_worst(high, beaten_row.is_some_and(|beaten| M::IS_PLAIN || beaten == row))
                || self.sink.is_stopped()
            {
                continue;
            }
            let first = self.meaning.first(row, places.lane(at));
            let is_later = self.tally.summary.worst.as_ref().is_some_and(|worst| worst.inputs < first);
            if is_later && low < high && number >= untried && self.tally.may_be_worst(high, is_later) {
                let (count, bound) = bound_of_alike(examined, places, &contenders[number..]);
                untried = number + count / 2;
                if bound.is_some_and(|bound| !self.tally.may_be_worst(bound, is_later)) {
                    cleared = number + count;
                }
            }
            if number >= cleared && self.tally.may_be_worst(high, is_later) {
                let (got, want) = examined.results(at);
                let case = Case { inputs: examined.inputs(at), got, want };
                self.tally.offer(examined.comparison, &case, (low == high).then_some(low), first);
            }
            // From here on in the row, an input comes after the worst, whichever that now is.
            beaten_row = is_later.then_some(row);
        }
    }
}

/// How many of these inputs share the first one's row and result; and, where one model in MPFR takes less time than measuring
/// each, a bound on all their errors. After a deep cancellation, millions in a row may be within a rounding of the worst.
fn bound_of_alike(examined: &Examined, places: &Places, inputs: &[usize]) -> (usize, Option<f64>) {
    const LEAST: usize = 64;
    let likeness = |at: usize| (places.row(at), examined.results(at).0);
    let count = inputs.iter().take_while(|&&at| likeness(at) == likeness(inputs[0])).count();
    let bound = match &examined.comparison.reference {
        Reference::Exact(oracle) if count >= LEAST && oracle.has_local_forms() => {
            let ends = [inputs[0], inputs[count - 1]].map(|at| examined.inputs(at)[0]);
            oracle.error_bound_between(ends, likeness(inputs[0]).1)
        }
        Reference::Exact(_) | Reference::Side(_) => None,
    };
    (count, bound)
}

impl<M: Meaning> Visitor for Counter<'_, '_, '_, M> {
    #[inline]
    fn marked(&mut self, row: u128, _: u128, marks: &Marks) -> Examine {
        let weight = self.meaning.weight(row);
        let weight = u128::from(weight[0] + weight[1]);
        if weight == 0 || self.tally.with_errors {
            return if weight == 0 { Examine::None } else { Examine::All };
        }
        let (disagreements, nonfinite) = marks.counts();
        self.tally.summary.disagreements += u128::from(disagreements) * weight;
        self.tally.summary.nonfinite += u128::from(nonfinite) * weight;
        if marks.any_unsettled() { Examine::Unsettled } else { Examine::None }
    }

    fn examined(&mut self, examined: &Examined, places: &Places) {
        places.by_row().for_each(|(row, span)| self.count_row(examined, places, row, span));
        if self.tally.with_errors {
            self.find_worst(examined, places);
        }
        if let Some(profile) = &mut self.tally.summary.profile {
            profiling::add_settled(profile, examined, places, &mut self.meaning);
        }
    }

    fn is_done(&self) -> bool {
        self.sink.is_stopped()
    }
}
