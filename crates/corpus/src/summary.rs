//! The counts of a search. Merging is commutative and associative, so they do not depend on threads,
//! shards or interruptions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Case, Extras, Hardness, Header, Profile};

/// A count of inputs, with the first of them in bit-pattern order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How many.
    pub count: u128,
    /// The least.
    pub first: Option<Vec<u128>>,
}

impl Tally {
    /// Counts `count` inputs, the least of which is `first`.
    pub fn add(&mut self, first: &[u128], count: u128) {
        self.count = self.count.saturating_add(count);
        if self.first.as_deref().is_none_or(|least| first < least) {
            self.first = Some(first.to_vec());
        }
    }

    fn merge(&mut self, other: &Self) {
        match &other.first {
            Some(first) => self.add(first, other.count),
            None => self.count = self.count.saturating_add(other.count),
        }
    }
}

/// The largest error that was met, whether or not its input is a disagreement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The error in ulps, which is finite.
    #[serde(with = "finite_number")]
    pub ulp_error: f64,
    /// The input that has it.
    pub case: Case,
}

impl Record {
    /// The one with the larger error; of two with one error, the first in bit-pattern order.
    pub fn larger(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let order =
            |a: &Self, b: &Self| a.ulp_error.total_cmp(&b.ulp_error).then_with(|| b.case.cmp(&a.case));
        one.into_iter().chain(other).max_by(order)
    }
}

/// Successive bit patterns whose hard cases are counted and not listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Flood {
    /// The least pattern.
    pub first: u128,
    /// The greatest.
    pub last: u128,
    /// The hard cases among them.
    pub count: u128,
}

/// The first of the hardest cases of a binade that lie near one kind of boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peak {
    /// The least bit pattern with the input's sign and exponent field.
    pub binade: u128,
    /// Whether the boundary is a midpoint.
    pub midpoint: bool,
    /// The hard bits.
    pub bits: u32,
    /// The case.
    pub input: u128,
}

/// What a search, or any part of one, found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The inputs covered.
    pub inputs: u128,
    /// The inputs on which the kernel was run.
    pub evaluated: u128,
    /// The inputs on which the two sides differ.
    pub disagreements: u128,
    /// Those of the disagreements that have an infinite or NaN side.
    pub nonfinite: u128,
    /// The inputs that the reference could not settle.
    pub undecided: Tally,
    /// The inputs on which C gives the kernel no value.
    pub undefined: Tally,
    /// The largest ULP error among the finite disagreements.
    #[serde(with = "exact_number")]
    pub max_ulp: Option<f64>,
    /// The first case with that error.
    pub worst: Option<Case>,
    /// The extras of the worst case, for when it is not among the first that are kept.
    #[serde(with = "extras")]
    pub worst_extras: Extras,
    /// Further counts, by name. They add up.
    pub counters: BTreeMap<String, u128>,
    /// Inclusive runs of the first argument's bit patterns that the search could not settle.
    pub undecided_ranges: Vec<(u128, u128)>,
    /// The first inputs whose value is on a rounding boundary, at most [`Summary::MOST_EXACT`], each with
    /// whether that is a midpoint. Only a search for hard cases lists them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exact: Vec<(u128, bool)>,
    /// The same for two arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exact_pairs: Vec<([u128; 2], bool)>,
    /// With [`Summary::undecided_ranges`], in a search for hard cases: a run that holds the second argument.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undecided_seconds: Option<(u128, u128)>,
    /// The floods that a search for hard cases skipped, in order. No two touch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub floods: Vec<Flood>,
    /// The hardest cases that such a search found outside them, by binade and then by kind of boundary.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peaks: Vec<Peak>,
    /// Only a search for the largest error keeps one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<Record>,
    /// The errors along the domain, if the search has kept them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

impl Summary {
    /// The greatest length of [`Summary::exact`]: every checkpoint holds that list.
    pub const MOST_EXACT: usize = 4096;

    /// In a search for hard cases, which has no errors: makes `case` the worst if it has more hard bits, or
    /// as many and comes first.
    pub fn offer_hardest(&mut self, hardness: Hardness, case: &Case) {
        let own = self.worst_extras.hardness.zip(self.worst.as_ref());
        if own.is_none_or(|(own, worst)| (hardness.bits, worst) > (own.bits, case)) {
            self.worst = Some(case.clone());
            self.worst_extras = Extras { hardness: Some(hardness), ..Extras::default() };
        }
    }

    /// Keeps a case if it has more hard bits than the peak of its binade and kind, or as many and comes first.
    pub fn offer_peak(&mut self, peak: Peak) {
        match self.peaks.binary_search_by_key(&(peak.binade, peak.midpoint), |own| (own.binade, own.midpoint))
        {
            Ok(at) if (peak.bits, self.peaks[at].input) > (self.peaks[at].bits, peak.input) => {
                self.peaks[at] = peak
            }
            Ok(_) => {}
            Err(at) => self.peaks.insert(at, peak),
        }
    }

    /// Adds the floods of other inputs, and joins those that touch.
    pub fn add_floods(&mut self, floods: impl IntoIterator<Item = Flood>) {
        self.floods.extend(floods);
        self.floods.sort();
        self.floods.dedup_by(|next, flood| {
            let touches = flood.last.checked_add(1) == Some(next.first);
            if touches {
                (flood.last, flood.count) = (next.last, flood.count.saturating_add(next.count));
            }
            touches
        });
    }

    /// Makes `case` the worst if its error is larger, or as large and it comes first. Says if it did.
    pub fn offer_worst(&mut self, ulp_error: f64, case: &Case) -> bool {
        let is_worse = match (self.max_ulp, &self.worst) {
            (Some(max), Some(worst)) if max == ulp_error => case < worst,
            (max, _) => max.is_none_or(|max| ulp_error > max),
        };
        if is_worse {
            (self.max_ulp, self.worst) = (Some(ulp_error), Some(case.clone()));
            self.worst_extras = Extras { ulp_error: Some(ulp_error), ..Extras::default() };
        }
        is_worse
    }

    /// The record or the worst disagreement, whichever has the larger error.
    pub fn largest_error(&self) -> Option<Record> {
        let worst = self.max_ulp.zip(self.worst.clone()).map(|(ulp_error, case)| Record { ulp_error, case });
        Record::larger(worst, self.record.clone())
    }

    /// Says that the profile, if there is one, covers all of the inputs.
    pub fn close_profile(&mut self) {
        self.profile.iter_mut().for_each(|profile| profile.inputs = self.inputs);
    }

    /// Adds to a named counter.
    pub fn count(&mut self, name: &str, amount: u128) {
        match self.counters.get_mut(name) {
            Some(count) => *count = count.saturating_add(amount),
            None => drop(self.counters.insert(name.to_owned(), amount)),
        }
    }

    /// Whether every input that was covered was also settled.
    pub fn is_decided(&self) -> bool {
        self.undecided.count == 0 && self.undecided_ranges.is_empty()
    }

    /// Adds the summary of other inputs.
    pub fn merge(&mut self, other: &Self) {
        self.inputs = self.inputs.saturating_add(other.inputs);
        self.evaluated = self.evaluated.saturating_add(other.evaluated);
        self.disagreements = self.disagreements.saturating_add(other.disagreements);
        self.nonfinite = self.nonfinite.saturating_add(other.nonfinite);
        self.undecided.merge(&other.undecided);
        self.undefined.merge(&other.undefined);
        if let (Some(error), Some(case)) = (other.max_ulp, &other.worst)
            && self.offer_worst(error, case)
        {
            self.worst_extras = other.worst_extras.clone();
        }
        if let (None, Some(case), Some(hardness)) = (other.max_ulp, &other.worst, other.worst_extras.hardness)
        {
            self.offer_hardest(hardness, case);
        }
        self.record = Record::larger(self.record.take(), other.record.clone());
        match (&mut self.profile, &other.profile) {
            (Some(own), Some(other)) => own.merge(other),
            (None, other) => self.profile.clone_from(other),
            (Some(_), None) => {}
        }
        keep_first(&mut self.exact, &other.exact);
        keep_first(&mut self.exact_pairs, &other.exact_pairs);
        let seconds = self.undecided_seconds.into_iter().chain(other.undecided_seconds);
        self.undecided_seconds = seconds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        if !other.floods.is_empty() {
            self.add_floods(other.floods.iter().copied());
        }
        other.peaks.iter().for_each(|&peak| self.offer_peak(peak));
        other.counters.iter().for_each(|(name, &amount)| self.count(name, amount));
        if !other.undecided_ranges.is_empty() {
            self.undecided_ranges.extend(&other.undecided_ranges);
            self.undecided_ranges.sort();
            self.undecided_ranges.dedup_by(|next, run| {
                let touches = next.0 <= run.1.saturating_add(1);
                run.1 = if touches { run.1.max(next.1) } else { run.1 };
                touches
            });
        }
    }

    /// Whether every value has the type that `header` gives it.
    pub(crate) fn fits(&self, header: &Header) -> bool {
        let (types, result) = (header.signature.types(), header.signature.result);
        let fit = |inputs: &Vec<u128>| {
            inputs.len() == types.len() && inputs.iter().zip(&types).all(|(&bits, ty)| bits <= ty.mask())
        };
        let is_run =
            |(low, high), at: usize| low <= high && types.get(at).is_some_and(|ty| high <= ty.mask());
        let mut cases = self.worst.iter().chain(self.record.as_ref().map(|record| &record.case));
        cases.all(|case| fit(&case.inputs) && case.got.max(case.want) <= result.mask())
            && self.undecided.first.iter().chain(&self.undefined.first).all(fit)
            && self.profile.iter().all(|profile| profile.fits(header))
            && self.exact.iter().all(|&(input, _)| input <= types[0].mask())
            && self.exact_pairs.iter().all(|(inputs, _)| fit(&inputs.to_vec()))
            && self.undecided_ranges.iter().all(|&run| is_run(run, 0))
            && self.undecided_seconds.is_none_or(|run| is_run(run, 1))
            && self.floods.iter().all(|flood| is_run((flood.first, flood.last), 0))
            && self.peaks.iter().all(|peak| is_run((peak.binade, peak.input), 0))
    }
}

/// Adds exact inputs to a list of the first ones.
fn keep_first<T: Copy + Ord>(own: &mut Vec<T>, others: &[T]) {
    if !others.is_empty() {
        own.extend(others);
        own.sort();
        own.truncate(Summary::MOST_EXACT);
    }
}

/// An `f64` as a string, which reads back exactly and can be `inf`.
mod exact_number {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(number: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
        number.map(|number| format!("{number:?}")).serialize(to)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<f64>, D::Error> {
        Option::<String>::deserialize(from)?.map(|text| text.parse().map_err(D::Error::custom)).transpose()
    }
}

/// The same, for a number that is there and is finite.
mod finite_number {
    use serde::de::Error;
    use serde::{Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(number: &f64, to: S) -> Result<S::Ok, S::Error> {
        super::exact_number::serialize(&Some(*number), to)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<f64, D::Error> {
        let number = super::exact_number::deserialize(from)?.filter(|number| number.is_finite());
        number.ok_or_else(|| D::Error::custom("an error is not a finite number"))
    }
}

/// Extras as the cause's text, and the cells of the other columns.
mod extras {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::{Column, Extras};

    const COLUMNS: [Column; 3] = [Column::Flags, Column::Hardness, Column::UlpError];

    pub(super) fn serialize<S: Serializer>(extras: &Extras, to: S) -> Result<S::Ok, S::Error> {
        (extras.cause.as_deref(), COLUMNS.map(|column| column.cell(0, 0, extras))).serialize(to)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Extras, D::Error> {
        let (cause, cells) = <(Option<String>, [u64; 3])>::deserialize(from)?;
        let mut extras = Extras { cause: cause.map(Into::into), ..Extras::default() };
        for (column, cell) in COLUMNS.into_iter().zip(cells) {
            extras.set(column, cell.into(), &Default::default());
        }
        Ok(extras)
    }
}
