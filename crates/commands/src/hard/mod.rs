//! Finds every input at which a function is hard to round.
//!
//! An input has K *hard bits* if the K bits after the round bit of its exact value are all zeros or all ones.

mod cases;
mod floods;

use std::num::NonZeroU128;

use halfway_corpus::{Hardness, Header, Reader};
use halfway_float::{Parameter, Signature, Type};
pub use halfway_hard::Method;
use halfway_hard::{Counts, Pick, Problem, Search, Settings, Simd};
use halfway_kernel::parse_formula;
use halfway_oracle::Oracle;
use halfway_program::Function;
use halfway_program::formula::Term;
use serde::Serialize;

use self::cases::Store;
pub use self::cases::{HardCase, HardCases, Stretch};
pub use self::floods::{Flood, Precision, Skipped};
use crate::search::{self, Hints};
use crate::words::duration;
use crate::{
    Basis, Domain, Engine, Error, ErrorKind, Format, Observer, Result, Rounding, Run, SearchOptions,
};

/// The names that a formula's variables may have without a range that names them.
const VARIABLES: [&str; 3] = ["x", "y", "z"];

/// About the most pairs that a GPU searches in a second. A refusal reckons with it.
const BEST_RATE: f64 = 1e14;

/// What to search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// A formula in `x`, or in `x` and `y`, such as `pow(x, 0.3)`; or the name of a function: `exp` means `exp(x)`.
    pub formula: String,
    /// The least number of hard bits.
    pub bits: u32,
    /// The format of the argument and the result; `f64` by default.
    pub format: Format,
    /// Limits on the arguments: `x=0.5..1`. The formula may use the names in them as its variables.
    pub ranges: Vec<String>,
    /// How to search. Every method gives the same cases.
    pub method: Method,
    /// What runs the inner loop.
    pub engine: Engine,
    /// How the results stored with the cases are rounded. The cases are the same for every mode.
    pub round: Rounding,
    /// Whether to store the inputs whose value is a number of the format or a midpoint, in place of the hard ones.
    pub exact: bool,
    /// Whether to report floods as ranges, and list only the other cases.
    pub skip_floods: bool,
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
            skip_floods: false,
            progression: None,
            progressions: NonZeroU128::MIN,
            search: SearchOptions::default(),
        }
    }

    /// The header of the corpus that this search would write, for a scheduler that runs its shards.
    /// It is `None` if the search needs a GPU, which the scheduler's own machine may lack.
    #[doc(hidden)]
    pub fn header_without_gpu(&self, observer: &dyn Observer) -> Result<Option<Header>> {
        let problem = self.problem(observer)?;
        let domain = Domain::parse(problem.signature(), &self.ranges, observer)?;
        (self.engine != Engine::Gpu).then(|| Ok(self.plan(problem, &domain, observer)?.1)).transpose()
    }

    /// The formula's text, and the variables that it uses: `x` and `y`, and then those that ranges name.
    fn formula(&self) -> Result<(String, Vec<&str>)> {
        let is_name = |name: &&str| {
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let named = self.ranges.iter().filter_map(|range| Some(range.split_once('=')?.0.trim()));
        let named: Vec<_> = named.filter(is_name).collect();
        let text = match Function::from_name(self.formula.trim())
            .filter(|function| !named.contains(&function.name()))
        {
            Some(function) if function.arity() == 1 => {
                format!("{}({})", function.name(), named.first().unwrap_or(&"x"))
            }
            Some(function) => format!("{}(x, y)", function.name()),
            None => self.formula.clone(),
        };
        let mut names = VARIABLES.to_vec();
        for name in named {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let formula = parse_formula(&text, &names)?;
        let used = (0..names.len()).filter(|&at| formula.terms().contains(&Term::Argument(at)));
        Ok((text, used.map(|at| names[at]).collect()))
    }

    fn problem(&self, observer: &dyn Observer) -> Result<Problem> {
        let (text, variables) = self.formula()?;
        let ty = Type::from(self.format.0);
        let parameters = variables.iter().map(|&name| Parameter { name: name.to_owned(), ty }).collect();
        let oracle =
            Oracle::new(parse_formula(&text, &variables)?, Signature { parameters, result: ty }, self.round);
        let problem = match variables.len() {
            0 | 1 => Problem::from_oracle(oracle, self.bits)?,
            2 => Problem::of_pair(oracle, self.bits)?,
            count => {
                let domain = Domain::parse(oracle.signature(), &self.ranges, observer)?;
                let sizes = domain.0.arguments().iter().map(|values| {
                    values.runs().iter().map(|run| (run.end() - run.start()) as f64 + 1.0).sum::<f64>()
                });
                let inputs: f64 = sizes.product();
                let cause = format!(
                    "the formula has {count} variables, and `hard` takes one or two; its {inputs:.1e} inputs would \
                     take {} even at a GPU's rate for two",
                    duration(inputs / BEST_RATE)
                );
                return Err(Error::new(
                    ErrorKind::Request,
                    cause,
                    "write a number for one, or sample with `hunt`",
                ));
            }
        };
        Ok(if self.skip_floods { problem.skipping_floods() } else { problem })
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
    /// The number of hard cases, but for those of skipped floods.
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
    /// Where they lie: the ranges of the first variable.
    pub undecided: Vec<Stretch>,
    /// And the range of the second, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided_second: Option<Stretch>,
    /// The floods, if they were skipped.
    #[serde(flatten)]
    pub skipped: Option<Skipped>,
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

/// Finds every input at which a function is hard to round. What cannot be decided is listed as such.
pub fn hard(request: &Request, observer: &dyn Observer) -> Result<Outcome> {
    let problem = request.problem(observer)?;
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
    let singles = summary.exact.iter().map(|(input, midpoint)| (std::slice::from_ref(input), *midpoint));
    let exact = singles.chain(summary.exact_pairs.iter().map(|(inputs, midpoint)| (&inputs[..], *midpoint)));
    let exact = exact.map(|(inputs, midpoint)| HardCase::new(ty, inputs, Hardness { bits: None, midpoint }));
    let stretch = |&run: &(u128, u128)| Stretch::new(ty, run);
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
        hardest: counts
            .hardest
            .map(|case| HardCase::new(ty, &job.problem().inputs(case.input), case.hardness)),
        exact_count: counts.exact,
        exact: exact.collect(),
        overflow: counts.overflow,
        not_finite: counts.not_finite,
        undecided_count: summary.undecided.count,
        undecided: summary.undecided_ranges.iter().map(stretch).collect(),
        undecided_second: summary.undecided_seconds.as_ref().map(stretch),
        skipped: request
            .skip_floods
            .then(|| Skipped::new(job.problem(), (request.format.0, request.bits), summary, ended.complete)),
        run,
        progressions,
        cases: HardCases { ty, store },
        found: summary.disagreements,
        bits_cap,
    })
}
