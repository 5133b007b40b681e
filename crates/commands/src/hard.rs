//! Finds every input at which a function is hard to round.
//!
//! An input has K *hard bits* if the K bits after the round bit of its exact value are all zeros or all ones.

use std::fmt;
use std::num::NonZeroU128;

use halfway_corpus::{Cases, Hardness, Header, Reader};
use halfway_float::{Parameter, Signature, Type};
pub use halfway_hard::Method;
use halfway_hard::{Counts, Pick, Problem, Search, Settings, Simd};
use halfway_kernel::parse_formula;
use halfway_oracle::Oracle;
use halfway_program::Function;
use serde::{Serialize, Serializer};

use crate::corpus::serialize_stream;
use crate::search::{self, Hints};
use crate::{
    Basis, Bits, Boundary, Domain, Engine, Error, ErrorKind, Format, Observer, Result, Rounding, Run,
    SearchOptions,
};

/// What to search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// A formula in `x`, such as `pow(x, 0.3)`, or the name of a function: `exp` means `exp(x)`.
    pub formula: String,
    /// The least number of hard bits.
    pub bits: u32,
    /// The format of the argument and the result; `f64` by default.
    pub format: Format,
    /// Limits on the argument: `x=0.5..1`. The name in the first is the formula's variable.
    pub ranges: Vec<String>,
    /// How to search. Every method gives the same cases.
    pub method: Method,
    /// What runs the inner loop.
    pub engine: Engine,
    /// How the results stored with the cases are rounded. The cases are the same for every mode.
    pub round: Rounding,
    /// Whether to store the inputs whose value is a number of the format or a midpoint, in place of the hard ones.
    pub exact: bool,
    /// For large arguments of `sin`, `cos` and `tan`: search only the progression that holds this input.
    pub progression: Option<String>,
    /// The number of progressions to search: that one, and those that follow it.
    pub progressions: NonZeroU128,
    /// The corpus, the shard and the threads.
    pub search: SearchOptions,
}

impl Request {
    /// Every `f64` at which `formula` has at least `bits` hard bits.
    pub fn new(formula: impl Into<String>, bits: u32) -> Self {
        Self {
            formula: formula.into(),
            bits,
            format: Format(halfway_float::Format::F64),
            ranges: Vec::new(),
            method: Method::Auto,
            engine: Engine::Auto,
            round: Rounding::NearestEven,
            exact: false,
            progression: None,
            progressions: NonZeroU128::MIN,
            search: SearchOptions::default(),
        }
    }

    /// The header of the corpus that this search would write, for a scheduler that runs its shards.
    /// It is `None` if the search needs a GPU, which the scheduler's own machine may lack.
    #[doc(hidden)]
    pub fn header_without_gpu(&self, observer: &dyn Observer) -> Result<Option<Header>> {
        let problem = self.problem()?;
        let domain = Domain::parse(problem.signature(), &self.ranges, observer)?;
        (self.engine != Engine::Gpu).then(|| Ok(self.plan(problem, &domain, observer)?.1)).transpose()
    }

    /// The variable is the one that a range names, and else `x`.
    fn problem(&self) -> Result<Problem> {
        let named = self.ranges.first().and_then(|range| range.split_once('=')).map(|(name, _)| name.trim());
        let is_name = |name: &&str| {
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let variable = named.filter(is_name).unwrap_or("x");
        let text =
            match Function::from_name(self.formula.trim()).filter(|function| function.name() != variable) {
                Some(function) if function.arity() == 1 => format!("{}({variable})", function.name()),
                Some(function) => {
                    let cause = format!("{} takes two arguments", function.name());
                    return Err(Error::new(ErrorKind::Request, cause, "fix one, as in 'pow(x, 0.3)'"));
                }
                None => self.formula.clone(),
            };
        let ty = Type::from(self.format.0);
        let signature =
            Signature { parameters: vec![Parameter { name: variable.to_owned(), ty }], result: ty };
        let oracle = Oracle::new(parse_formula(&text, &[variable])?, signature, self.round);
        Ok(Problem::from_oracle(oracle, self.bits)?)
    }

    fn plan(&self, problem: Problem, domain: &Domain, observer: &dyn Observer) -> Result<(Search, Header)> {
        let parse = |text: &String| {
            Type::from(self.format.0).parse(text).map_err(|error| Error::from(error).at("--progression"))
        };
        let through = self.progression.as_ref().map(parse).transpose()?;
        let settings = Settings {
            method: self.method,
            engine: match self.engine {
                Engine::Auto => halfway_hard::Engine::Auto,
                Engine::Scalar => halfway_hard::Engine::Cpu(Simd::PORTABLE),
                Engine::Cpu => halfway_hard::Engine::Cpu(Simd::best()),
                Engine::Gpu => halfway_hard::Engine::Gpu,
            },
            pick: through.map(|through| Pick { through: through.bits, count: self.progressions.get() }),
            store_exact: self.exact,
        };
        let planned =
            Search::unless_stopped(problem, &domain.0, settings, &observer.stop_flag().unwrap_or_default());
        if matches!(planned, Err(halfway_hard::Error::Interrupted)) {
            observer.go_on()?;
        }
        let job = planned?.keeping(self.search.keep.limit());
        let header = self.search.complete(job.header(), &[])?;
        Ok((job, header))
    }
}

/// What a search for hard cases found.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The formula.
    pub spec: String,
    /// The format of its argument and result.
    pub format: Format,
    /// The least number of hard bits.
    pub bits: u32,
    /// The inputs that were asked for.
    pub domain: Domain,
    /// The method that was asked for.
    pub method: &'static str,
    /// What ran the inner loop.
    pub engine: String,
    /// What the result rests on.
    #[serde(flatten)]
    pub basis: Basis,
    /// The inputs covered.
    pub inputs: u128,
    /// Whether they are the whole domain, and each was decided.
    pub complete: bool,
    /// The number of hard cases.
    pub count: u128,
    /// The case with the most hard bits.
    pub hardest: Option<HardCase>,
    /// The number of inputs whose value is a number of the format or a midpoint.
    pub exact_count: u128,
    /// The first of them.
    pub exact: Vec<HardCase>,
    /// The number of inputs whose value overflows.
    pub overflow: u128,
    /// The number of inputs that are not finite, or whose value is not.
    pub not_finite: u128,
    /// The number of inputs that could not be decided.
    pub undecided_count: u128,
    /// Where they lie.
    pub undecided: Vec<Stretch>,
    /// How the search ran.
    #[serde(flatten)]
    pub run: Run,
    /// The progressions that were searched, if some were chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progressions: Option<Progressions>,
    /// The cases that are kept.
    pub cases: HardCases,
    /// The number of cases that were to be stored: the hard ones, or the exact ones if those were asked for.
    #[serde(skip)]
    pub found: u128,
    /// The number of hard bits beyond which none are counted.
    #[serde(skip)]
    pub bits_cap: u32,
}

impl Outcome {
    /// Whether every input that was covered was also settled.
    pub fn is_decided(&self) -> bool {
        self.undecided_count == 0 && self.undecided.is_empty()
    }
}

/// An input, and how hard it is to round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HardCase {
    /// The argument.
    pub input: Bits,
    /// Its hard bits; `None` if its value lies on the boundary.
    pub bits: Option<u32>,
    /// The boundary that its value lies near.
    pub near: Boundary,
}

impl HardCase {
    fn new(ty: Type, input: u128, hardness: Hardness) -> Self {
        Self { input: Bits::new(ty, input), bits: hardness.bits, near: Boundary::of(hardness) }
    }
}

/// Inputs with consecutive bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stretch {
    /// The least pattern.
    pub first: Bits,
    /// The greatest.
    pub last: Bits,
}

/// Progressions of inputs, whose bit patterns lie a fixed stride apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Progressions {
    /// How many were searched.
    pub searched: u128,
    /// The stride, which is also the number of all of them.
    pub stride: u128,
    /// The time that all would take at this rate.
    pub seconds_for_all: f64,
}

/// The cases that a search kept. Those in a corpus are read as they are needed, also when they are serialised.
pub struct HardCases {
    ty: Type,
    store: Store,
}

enum Store {
    Memory(Cases),
    Corpus(Box<Reader>),
    Nowhere,
}

impl HardCases {
    /// Leaves them out, for a caller that reads the corpus itself.
    #[doc(hidden)]
    pub fn clear(&mut self) {
        self.store = Store::Nowhere;
    }

    /// The cases in bit-pattern order.
    pub fn iter(&self) -> impl Iterator<Item = Result<HardCase>> {
        let batches: Box<dyn Iterator<Item = _>> = match &self.store {
            Store::Memory(cases) => Box::new(std::iter::once(Ok(cases.clone()))),
            Store::Corpus(corpus) => Box::new(corpus.batches()),
            Store::Nowhere => Box::new(std::iter::empty()),
        };
        let ty = self.ty;
        batches.flat_map(move |batch| -> Box<dyn Iterator<Item = Result<HardCase>>> {
            match batch {
                Ok(cases) => Box::new((0..cases.len()).filter_map(move |row| {
                    Some(Ok(HardCase::new(ty, cases.inputs()[0][row], cases.extras(row).hardness?)))
                })),
                Err(error) => Box::new(std::iter::once(Err(error.into()))),
            }
        })
    }
}

impl fmt::Debug for HardCases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HardCases").finish_non_exhaustive()
    }
}

impl Serialize for HardCases {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_stream(self.iter(), serializer)
    }
}

/// Finds every input at which a function is hard to round. What cannot be decided is listed as such.
pub fn hard(request: &Request, observer: &dyn Observer) -> Result<Outcome> {
    let problem = request.problem()?;
    let domain = Domain::parse(problem.signature(), &request.ranges, observer)?;
    let bits_cap = problem.bits_cap();
    let (job, header) = request.plan(problem, &domain, observer)?;
    let output = request.search.output.as_ref();
    // The search's own estimate is seldom four times too high.
    let hints = Hints { seconds: job.seconds() / 4.0, all_examples: output.is_none(), ..Hints::default() };
    let ended =
        search::run(&header, &request.search, hints, observer, |run| Ok(run.stage(&job).map(drop)?))?;

    let (ty, run) = (header.signature.result, Run::new(&ended, &request.search));
    let (summary, counts) = (&ended.summary, Counts::of(&ended.summary));
    let exact =
        |&(input, midpoint): &(u128, bool)| HardCase::new(ty, input, Hardness { bits: None, midpoint });
    let stretch =
        |&(first, last): &(u128, u128)| Stretch { first: Bits::new(ty, first), last: Bits::new(ty, last) };
    let progressions = job.progressions().map(|chosen| Progressions {
        searched: chosen.count,
        stride: chosen.stride,
        seconds_for_all: run.seconds * chosen.inputs as f64 / summary.inputs as f64,
    });
    let store = match output {
        Some(path) => Store::Corpus(Box::new(Reader::open(path)?)),
        None => Store::Memory(ended.examples),
    };
    Ok(Outcome {
        spec: header.spec.clone().unwrap_or_default(),
        format: request.format,
        bits: request.bits,
        domain,
        method: request.method.name(),
        engine: job.engine().to_owned(),
        basis: Basis::recorded(&header),
        inputs: summary.inputs,
        complete: ended.complete,
        count: counts.hard,
        hardest: counts.hardest.map(|case| HardCase::new(ty, case.input, case.hardness)),
        exact_count: counts.exact,
        exact: summary.exact.iter().map(exact).collect(),
        overflow: counts.overflow,
        not_finite: counts.not_finite,
        undecided_count: summary.undecided.count,
        undecided: summary.undecided_ranges.iter().map(stretch).collect(),
        run,
        progressions,
        cases: HardCases { ty, store },
        found: summary.disagreements,
        bits_cap,
    })
}
