//! Compares a kernel with its reference on every input of a domain.

use halfway_corpus::Header;
use halfway_search::{Sweep, SweepOptions};
use serde::{Serialize, Serializer};

use crate::search::{self, Hints};
use crate::setup::{Purpose, Setup, files_of_request};
use crate::{
    Compared, Domain, Engine, Exceptions, Findings, Keep, Observer, Reference, Result, Run, SearchOptions,
    Subject, Tolerance,
};

/// What to sweep.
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
    /// Whether to count only: no error is measured, and no case is kept.
    pub count_only: bool,
    /// Whether to evaluate every input, even those whose verdict follows from another's.
    pub no_reduce: bool,
    /// What evaluates the inputs.
    pub engine: Engine,
    /// The corpus, the shard and the threads.
    pub search: SearchOptions,
}

impl Request {
    /// Every input of a kernel, against its spec.
    pub fn new(subject: impl Into<Subject>) -> Self {
        Self {
            subject: subject.into(),
            reference: Reference::default(),
            tolerance: Tolerance::default(),
            exceptions: Exceptions::default(),
            ranges: Vec::new(),
            count_only: false,
            no_reduce: false,
            engine: Engine::Auto,
            search: SearchOptions::default(),
        }
    }

    /// The header of the corpus that this search would write, for a scheduler that runs its shards.
    /// It is `None` if the search needs a GPU, which the scheduler's own machine may lack.
    #[doc(hidden)]
    pub fn header_without_gpu(&self, observer: &dyn Observer) -> Result<Option<Header>> {
        if self.engine == Engine::Gpu || self.reference.needs_gpu(&self.subject) {
            self.search.check_output(&files_of_request(&self.subject, &self.reference)?)?;
            return Ok(None);
        }
        let setup = self.set_up(observer)?;
        Ok(Some(self.plan(&setup, &setup.domain(&self.ranges, observer)?)?.1))
    }

    fn set_up(&self, observer: &dyn Observer) -> Result<Setup> {
        Setup::new(&self.subject, &self.reference, Purpose::Search, observer)?
            .tolerating(self.tolerance)?
            .comparing(self.exceptions)
    }

    fn plan(&self, setup: &Setup, domain: &Domain) -> Result<(Sweep, Header)> {
        let engine = match self.engine {
            Engine::Auto => halfway_search::Engine::Auto,
            Engine::Scalar => halfway_search::Engine::Scalar,
            Engine::Cpu => halfway_search::Engine::Cpu,
            Engine::Gpu => halfway_search::Engine::Gpu,
        };
        let options = SweepOptions {
            engine,
            reduce: !self.no_reduce,
            count_only: self.count_only,
            ..Default::default()
        };
        let mut header = self.search.complete(setup.header("sweep", domain), &setup.reads())?;
        if self.count_only {
            header.keep = Keep::First(0).limit();
        }
        let sweep = Sweep::new(&setup.comparison, &domain.0, options)?;
        sweep.describe(&mut header);
        Ok((sweep, header))
    }
}

/// What a sweep found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// What was compared.
    #[serde(flatten)]
    pub compared: Compared,
    /// On which inputs.
    pub domain: Domain,
    /// What evaluated them.
    pub engine: String,
    /// The proved shortcuts that were taken.
    pub reductions: Vec<Reduction>,
    /// The answer, the counts and the cases.
    #[serde(flatten)]
    pub findings: Findings,
    /// The number of cases in the corpus; `None` if only counts were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored: Option<u64>,
    /// How the search ran.
    #[serde(flatten)]
    pub run: Run,
}

/// A proof that some inputs' verdicts follow from others'. It is serialised as its name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reduction {
    /// Its name.
    pub name: &'static str,
    /// What it did, in a few words.
    pub description: String,
}

impl Serialize for Reduction {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

/// Compares a kernel with its reference on every input of a domain.
pub fn sweep(request: &Request, observer: &dyn Observer) -> Result<Outcome> {
    let setup = request.set_up(observer)?;
    let domain = setup.domain(&request.ranges, observer)?;
    let (sweep, header) = request.plan(&setup, &domain)?;
    sweep.slow_path().iter().for_each(|slow| observer.tell(slow));
    let hints = Hints { seconds: sweep.seconds(), ..Hints::default() };
    let ended = search::run(&header, &request.search, hints, observer, |run| Ok(sweep.search(run)?))?;

    let reductions =
        sweep.reductions().iter().map(|own| Reduction { name: own.name(), description: own.to_string() });
    let examples = (!request.count_only).then_some(&ended.examples);
    let mut outcome = Outcome {
        compared: setup.compared(),
        domain,
        engine: sweep.engine(),
        reductions: reductions.collect(),
        findings: Findings::new(&header, &ended.summary, ended.complete, examples),
        stored: (!request.count_only).then_some(ended.stored),
        run: Run::new(&ended, &request.search),
    };
    setup.add_exceptions(outcome.findings.cases_mut())?;
    Ok(outcome)
}
