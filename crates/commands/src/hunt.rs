//! Searches a domain that is too large to sweep, with inputs constructed to be hard.

use std::time::Duration;

use halfway_corpus::Header;
use halfway_hunt::{Hunt, Settings};
use halfway_program::Program;
use halfway_search::Side;
use serde::Serialize;

use crate::device::{Kind, Real};
use crate::search::{self, Hints};
use crate::setup::{Purpose, Setup, Target, files_of_request};
use crate::{
    Case, Compared, Device, Domain, Exceptions, Findings, Observer, Reference, Result, Run, SearchOptions,
    Subject, Tolerance,
};

/// The budget when neither a time nor a number of candidates is given.
const DEFAULT_BUDGET: Duration = Duration::from_secs(10);

/// What to hunt in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The kernel and its device.
    pub subject: Subject,
    /// What it is compared with.
    pub reference: Reference,
    /// The error that a result may have; by default it must have the reference's bits.
    pub tolerance: Tolerance,
    /// Whether exception flags and `errno` count too.
    pub exceptions: Exceptions,
    /// Limits on the arguments: `a=1..2`, `a=0x3C00..=0x3C0F`, `a=0xF8A6`.
    pub ranges: Vec<String>,
    /// The time after which to stop; by default ten seconds, or none if `candidates` is given.
    pub budget: Option<Duration>,
    /// The number of inputs after which to stop. With `seed`, that repeats a run exactly.
    pub candidates: Option<u64>,
    /// Whether to spend the budget on the largest error.
    pub maximize: bool,
    /// The seed of all random choices.
    pub seed: u64,
    /// The generators to use; by default all that apply.
    pub generators: Vec<String>,
    /// The corpus, the shard and the threads.
    pub search: SearchOptions,
}

impl Request {
    /// Ten seconds on a kernel, against its spec.
    pub fn new(subject: impl Into<Subject>) -> Self {
        Self {
            subject: subject.into(),
            reference: Reference::default(),
            tolerance: Tolerance::default(),
            exceptions: Exceptions::default(),
            ranges: Vec::new(),
            budget: None,
            candidates: None,
            maximize: false,
            seed: 0,
            generators: Vec::new(),
            search: SearchOptions::default(),
        }
    }

    /// The header of the corpus that this search would write, for a scheduler that runs its shards.
    /// It is `None` if the search needs a GPU, which the scheduler's own machine may lack.
    #[doc(hidden)]
    pub fn header_without_gpu(&self, observer: &dyn Observer) -> Result<Option<Header>> {
        if self.reference.needs_gpu(&self.subject) {
            self.search.check_output(&files_of_request(&self.subject, &self.reference)?)?;
            return Ok(None);
        }
        let setup = self.set_up(observer)?;
        Ok(Some(self.plan(&setup, &setup.domain(&self.ranges, observer)?)?.1))
    }

    fn budget(&self) -> Option<Duration> {
        self.budget.or(self.candidates.is_none().then_some(DEFAULT_BUDGET))
    }

    fn set_up(&self, observer: &dyn Observer) -> Result<Setup> {
        Setup::new(&self.subject, &self.reference, Purpose::Search, observer)?
            .tolerating(self.tolerance)?
            .comparing(self.exceptions)
    }

    fn plan(&self, setup: &Setup, domain: &Domain) -> Result<(Hunt, Header)> {
        let settings = Settings {
            seed: self.seed,
            candidates: self.candidates,
            budget: self.budget(),
            generators: self.generators.clone(),
            maximize: self.maximize,
            likeness: likeness(setup),
        };
        let mut header = self.search.complete(setup.header("hunt", domain), &setup.reads())?;
        let hunt = Hunt::new(&setup.comparison, &domain.0, settings)?;
        hunt.describe(&mut header);
        Ok((hunt, header))
    }
}

/// The kernel as written, where a real compiler is given that source or no spec says what to aim at.
fn likeness(setup: &Setup) -> Option<Program> {
    let is_wanted = match setup.on.kind() {
        _ if setup.on.is_lifted() => false,
        Kind::Model { .. } | Kind::Nvrtc { .. } => false,
        Kind::Real(Real::Host { .. } | Real::Cuda { .. }) => true,
        Kind::Real(Real::Library { .. } | Real::Exec { .. } | Real::Python { .. }) => {
            setup.oracle().is_none()
        }
    };
    match is_wanted.then(|| Target::model(&setup.kernel, &Device::default()))?.ok()?.side {
        Side::Model(program) => Some(program),
        Side::Real(_) => None,
    }
}

/// What a hunt found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// What was compared.
    #[serde(flatten)]
    pub compared: Compared,
    /// Where the inputs were chosen.
    pub domain: Domain,
    /// The answer, the counts and the cases.
    #[serde(flatten)]
    pub findings: Findings,
    /// The number of cases in the corpus.
    pub stored: u64,
    /// How the search ran.
    #[serde(flatten)]
    pub run: Run,
    /// The seed.
    pub seed: u64,
    /// The number of inputs tried.
    pub candidates: u128,
    /// The first of them that failed.
    pub first_failure: Option<FirstFailure>,
    /// The groups of findings, the most frequent first.
    pub causes: Vec<Cause>,
    /// What each generator made and found.
    pub generators: Vec<Yield>,
    /// Whether `seed` and `candidates` repeat the run. They do unless a very slow device overran the budget.
    #[serde(skip)]
    pub is_reproducible: bool,
}

/// The first failing candidate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FirstFailure {
    /// Its number, from 1.
    pub candidate: u64,
    /// The generator that made it.
    pub generator: String,
}

/// A group of findings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The first step at which the two sides part. For real code, whose steps cannot be seen, the symptom.
    pub cause: String,
    /// How many findings were traced to it. When there are many, only a sample is traced.
    pub findings: u128,
    /// The simplest of them.
    pub example: Option<Case>,
}

/// What one generator made and found. An input that comes up twice counts twice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Yield {
    /// The generator.
    pub name: &'static str,
    /// The inputs that it made.
    pub candidates: u128,
    /// Those on which the two sides disagree.
    pub findings: u128,
}

/// Searches a domain with inputs constructed to be hard. Finding nothing proves nothing.
pub fn hunt(request: &Request, observer: &dyn Observer) -> Result<Outcome> {
    let setup = request.set_up(observer)?;
    let domain = setup.domain(&request.ranges, observer)?;
    let (hunt, header) = request.plan(&setup, &domain)?;
    let hints = Hints { budget: request.budget().filter(|_| !hunt.is_exhaustive()), ..Hints::default() };
    let ended = search::run(&header, &request.search, hints, observer, |run| Ok(hunt.search(run)?))?;
    let found = hunt.findings(&ended)?;

    let causes = found.causes.into_iter().map(|cause| Cause {
        cause: cause.text,
        findings: cause.findings,
        example: cause.simplest.map(|case| Case::new(&header.signature, &case)),
    });
    let yields = found.yields.iter().map(|own| Yield {
        name: own.generator,
        candidates: own.candidates,
        findings: own.findings,
    });
    let mut outcome = Outcome {
        compared: setup.compared(),
        domain,
        findings: Findings::new(&header, &ended.summary, ended.complete, Some(&ended.examples)),
        stored: ended.stored,
        run: Run::new(&ended, &request.search),
        seed: request.seed,
        candidates: ended.summary.inputs,
        first_failure: found.first.map(|(candidate, generator)| FirstFailure { candidate, generator }),
        causes: causes.collect(),
        generators: yields.collect(),
        is_reproducible: found.is_reproducible,
    };
    setup.add_exceptions(outcome.findings.cases_mut())?;
    setup.add_exceptions(outcome.causes.iter_mut().filter_map(|cause| cause.example.as_mut()))?;
    Ok(outcome)
}
