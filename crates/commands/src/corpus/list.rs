//! Reads the cases of a corpus.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use halfway_corpus::{Batches, Column, Extras, Reader};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::serialize_stream;
use crate::setup::Setup;
use crate::{Basis, Bits, Boundary, Domain, Error, ErrorKind, Observer, Result, Signature, stored};

/// The most cases that are looked at together.
const LARGEST_GROUP: usize = 1024;

/// Which cases to read. Errors and causes that are not stored come from the oracle and the device models.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The corpus.
    pub corpus: PathBuf,
    /// Limits on the arguments: `a=1..2`.
    pub ranges: Vec<String>,
    /// The least error in ulps. A case with an infinite or NaN side has an infinite error.
    pub min_ulp: Option<f64>,
    /// The greatest error in ulps.
    pub max_ulp: Option<f64>,
    /// Text that a case's cause must contain, in either letter case.
    pub cause: Option<String>,
    /// Whether to give each case's error.
    pub show_ulp: bool,
    /// Whether to give each case's cause.
    pub show_cause: bool,
    /// The most cases to give.
    pub limit: Option<u64>,
    /// Whether an error that the oracle cannot settle is a NaN, and no failure.
    #[doc(hidden)]
    pub unsettled_is_nan: bool,
}

impl Request {
    /// Every case of a corpus, as it is stored.
    pub fn new(corpus: impl Into<PathBuf>) -> Self {
        Self {
            corpus: corpus.into(),
            ranges: Vec::new(),
            min_ulp: None,
            max_ulp: None,
            cause: None,
            show_ulp: false,
            show_cause: false,
            limit: None,
            unsettled_is_nan: false,
        }
    }

    fn needs_ulp(&self) -> bool {
        self.show_ulp || self.min_ulp.is_some() || self.max_ulp.is_some()
    }

    fn needs_cause(&self) -> bool {
        self.show_cause || self.cause.is_some()
    }
}

/// An open corpus. Its cases are read as they are needed, also when it is serialised.
pub struct Outcome {
    /// What is known of all its cases.
    pub totals: Totals,
    /// With its `cause` in lower case.
    request: Request,
    corpus: Reader,
    /// The bit patterns of each argument that are wanted; empty for all.
    runs: Vec<Vec<(u128, u128)>>,
    /// What gives errors and causes, if they are needed.
    setup: Option<Setup>,
}

/// What is known of all the cases of a corpus.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// How many are stored besides the worst; `None` for all.
    pub keep: Option<u64>,
    /// How many the search found.
    pub disagreements: u128,
    /// Whether that is the count of the whole domain.
    pub complete: bool,
    /// What they rest on.
    #[serde(flatten)]
    pub basis: Basis,
    /// Their arguments and result.
    #[serde(skip)]
    pub signature: Signature,
    /// Whether they have wrong results. Hard cases have none, nor do vectors chosen for several models.
    #[serde(skip)]
    pub has_wrong_results: bool,
}

/// A case of a corpus.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StoredCase {
    /// The arguments.
    pub inputs: Vec<Bits>,
    /// The kernel's result, if the corpus has that column.
    pub got: Option<Bits>,
    /// The right result.
    pub want: Bits,
    /// The error in ulps, if it is stored or was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ulp: Option<f64>,
    /// The first step at which the two sides part, if it is stored or was asked for.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "shared_text")]
    pub cause: Option<Arc<str>>,
    /// The exception flags of the right result, as TestFloat writes them, if they are stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flags: Option<u8>,
    /// How hard it is to round, for a hard case.
    #[serde(flatten)]
    pub hardness: Option<Hardness>,
}

fn shared_text<S: Serializer>(text: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    text.as_deref().serialize(serializer)
}

/// How hard an input is to round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hardness {
    /// Its hard bits; `None` if its value lies on the boundary.
    pub bits: Option<u32>,
    /// The boundary that its value lies near.
    pub near: Boundary,
}

/// Opens a corpus to read its cases.
pub fn list(request: &Request, observer: &dyn Observer) -> Result<Outcome> {
    let corpus = Reader::open(&request.corpus)?;
    let header = corpus.header();
    let domain = Domain::parse(&header.signature, &request.ranges, observer)?;
    if request.min_ulp.unwrap_or(0.0) > request.max_ulp.unwrap_or(f64::INFINITY) {
        return Err(Error::new(ErrorKind::Request, "--min-ulp is above --max-ulp", "swap them"));
    }
    let needs_setup = request.needs_ulp() || request.needs_cause();
    if needs_setup && header.kernel.is_none() {
        let cause = "the corpus has no kernel, so its cases have no error or cause";
        return Err(Error::new(ErrorKind::Corpus, cause, "filter by --range"));
    }
    Ok(Outcome {
        totals: Totals {
            keep: header.keep,
            disagreements: corpus.summary().disagreements,
            complete: corpus.is_complete(),
            basis: Basis::recorded(header),
            signature: Signature(header.signature.clone()),
            has_wrong_results: stored::has_got(header),
        },
        request: Request { cause: request.cause.as_deref().map(str::to_lowercase), ..request.clone() },
        runs: if request.ranges.is_empty() { Vec::new() } else { domain.runs() },
        setup: needs_setup.then(|| Setup::from_header(header)).transpose()?,
        corpus,
    })
}

impl Outcome {
    /// The cases that were asked for, in bit-pattern order.
    pub fn cases(&self) -> impl Iterator<Item = Result<StoredCase>> {
        let mut rows =
            Rows { batches: self.corpus.select(&self.runs), batch: self.corpus.header().cases(), row: 0 };
        // Errors and causes are worked out on every thread, in groups that start small for the sake of `limit`.
        let mut size = 8;
        let groups = std::iter::from_fn(move || {
            size = LARGEST_GROUP.min(2 * size);
            let group: Vec<_> = std::iter::from_fn(|| rows.next().transpose()).take(size).collect();
            let wanted = |row: Result<(halfway_corpus::Case, Extras)>| {
                let (case, mut extras) = row?;
                Ok(self.admits(&case, &mut extras)?.then(|| self.typed(&case, extras)))
            };
            let least_share = if self.setup.is_some() { 1 } else { size };
            (!group.is_empty())
                .then(|| group.into_par_iter().with_min_len(least_share).map(wanted).collect::<Vec<_>>())
        });
        let limit = self.request.limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        groups.flatten().filter_map(Result::transpose).take(limit)
    }

    /// Whether a case is wanted. This also fills in the extras that are needed.
    fn admits(&self, case: &halfway_corpus::Case, extras: &mut Extras) -> Result<bool> {
        let Some(Setup { comparison, .. }) = &self.setup else { return Ok(true) };
        let request = &self.request;
        if request.needs_ulp() {
            let ty = comparison.signature().result;
            let error = match extras.ulp_error.filter(|_| ty.is_finite(case.got) && ty.is_finite(case.want)) {
                Some(stored) => stored,
                None => match comparison.ulp_error(&case.inputs, case.got, case.want) {
                    Err(_) if request.unsettled_is_nan => f64::NAN,
                    error => error?.unwrap_or(f64::INFINITY),
                },
            };
            extras.ulp_error = Some(error);
            if request.min_ulp.is_some_and(|min| error < min)
                || request.max_ulp.is_some_and(|max| error > max)
            {
                return Ok(false);
            }
        }
        if request.needs_cause() && extras.cause.is_none() {
            extras.cause = Some(stored::cause(comparison, case).into());
        }
        let has = |wanted: &String| {
            extras.cause.as_ref().is_some_and(|cause| cause.to_lowercase().contains(wanted))
        };
        Ok(request.cause.as_ref().is_none_or(has))
    }

    fn typed(&self, case: &halfway_corpus::Case, extras: Extras) -> StoredCase {
        let header = self.corpus.header();
        let result = |bits| Bits::new(header.signature.result, bits);
        let has_ulp = self.request.show_ulp || header.has(Column::UlpError);
        let has_cause = self.request.show_cause || header.has(Column::Cause);
        StoredCase {
            inputs: Bits::of_input(&header.signature, &case.inputs),
            got: header.has(Column::Got).then(|| result(case.got)),
            want: result(case.want),
            // A column of errors has none for a case that is not finite.
            ulp: has_ulp.then(|| extras.ulp_error.unwrap_or(f64::INFINITY)),
            cause: has_cause.then(|| extras.cause.unwrap_or_default()),
            flags: extras.flags.map(|flags| flags.bits()),
            hardness: extras.hardness.map(|own| Hardness { bits: own.bits, near: Boundary::of(own) }),
        }
    }
}

/// The rows of a corpus, one at a time.
struct Rows<'a> {
    batches: Batches<'a>,
    batch: halfway_corpus::Cases,
    row: usize,
}

impl Rows<'_> {
    fn next(&mut self) -> Result<Option<(halfway_corpus::Case, Extras)>> {
        while self.row == self.batch.len() {
            let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
            (self.batch, self.row) = (batch, 0);
        }
        let row = self.row;
        self.row += 1;
        Ok(Some((self.batch.case(row), self.batch.extras(row))))
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome").field("totals", &self.totals).finish_non_exhaustive()
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        /// The fields are written in order, so `listed` has been counted by the time that it is written.
        #[derive(Serialize)]
        struct Keys<'a> {
            #[serde(serialize_with = "counting")]
            cases: (&'a Outcome, &'a Cell<u64>),
            listed: &'a Cell<u64>,
            #[serde(flatten)]
            totals: &'a Totals,
        }
        fn counting<S: Serializer>(
            (outcome, listed): &(&Outcome, &Cell<u64>),
            to: S,
        ) -> Result<S::Ok, S::Error> {
            serialize_stream(outcome.cases().inspect(|_| listed.set(listed.get() + 1)), to)
        }
        let listed = Cell::new(0);
        Keys { cases: (self, &listed), listed: &listed, totals: &self.totals }.serialize(serializer)
    }
}
