//! A search as a job of numbered chunks, for [`halfway_search::run`].

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use halfway_corpus::{Column, Flood, Hardness, Header, Summary};
use halfway_lattice::lefevre::Simd;
use halfway_search::run::{self, Chunk, Fingerprint, Job, JobError, Sink};
use halfway_search::{Domain, Values};

use crate::collector::{Collector, Least, Room, Skipping, rounded};
use crate::flood::Chains;
use crate::gpu::GpuKernel;
use crate::grid::Segment;
use crate::hardness::HardCase;
use crate::plan::{Part, Pick, Plan, Progressions};
use crate::problem::{Error, Method, Problem, pack, unpack};
use crate::search::{Halt, Processor, search_regions};
use crate::symmetry::Replica;
use crate::tally::{Hardest, Tally};
use crate::tiling::Tiling;

/// [`Engine::Auto`] starts a GPU, which takes a second or two, for a search of more than this on one core.
const GPU_SECONDS: f64 = 20.0;

/// Raise this when the inputs of a chunk, or the grading of a case, change: see [`Fingerprint::new`].
const REVISION: u32 = 1;

/// What runs the vector loop. Every engine gives the same answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// A GPU for a long search if there is one, and else the widest vector instructions.
    #[default]
    Auto,
    /// These vector instructions.
    Cpu(Simd),
    /// An NVIDIA GPU.
    Gpu,
}

/// How to search, and what to store.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How the points near an integer are found.
    pub method: Method,
    /// What runs the vector loop.
    pub engine: Engine,
    /// The progressions to search, if not the whole domain.
    pub pick: Option<Pick>,
    /// Whether the stored cases are the exact inputs, in place of the hard ones.
    pub store_exact: bool,
}

/// What a search for hard cases counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// The inputs with at least the hard bits asked for, exact ones and skipped floods aside.
    pub hard: u128,
    /// The inputs whose value is a number of the format or a midpoint.
    pub exact: u128,
    /// The inputs whose value is beyond the last binade.
    pub overflow: u128,
    /// The NaNs, and the inputs whose value is infinite or a NaN.
    pub not_finite: u128,
    /// The first case with the most hard bits, counted up to [`Problem::bits_cap`].
    pub hardest: Option<HardCase>,
}

impl Counts {
    const NAMES: [&str; 4] = ["values.hard", "values.exact", "values.overflow", "values.not finite"];

    /// The counts in the summary of a [`Search`].
    pub fn of(summary: &Summary) -> Self {
        let [hard, exact, overflow, not_finite] =
            Self::NAMES.map(|name| summary.counters.get(name).copied().unwrap_or(0));
        let hardest = summary.worst.as_ref().zip(summary.worst_extras.hardness);
        let input = |inputs: &[u128]| inputs.try_into().map_or(inputs[0], pack);
        let hardest = hardest.map(|(case, hardness)| HardCase { input: input(&case.inputs), hardness });
        Self { hard, exact, overflow, not_finite, hardest }
    }
}

/// What the finished chunks have found. It spares later chunks work whose result would be dropped.
#[derive(Clone, Copy, Debug, Default)]
struct Ledger {
    /// One more than the greatest number of a finished chunk.
    chunks: u64,
    /// The cases to store, and the exact ones, of the chunks whose inputs are below those of all later ones.
    stored: u128,
    exact: u128,
    hardest: Hardest,
}

/// The cut of a domain into chunks.
enum Chunks {
    Parts(Plan),
    Tiles(Tiling),
}

impl Chunks {
    /// The expected time on one core.
    fn seconds(&self) -> f64 {
        match self {
            Self::Parts(plan) => plan.seconds(),
            Self::Tiles(tiling) => tiling.seconds,
        }
    }
}

/// The search of a domain for every hard case.
pub struct Search {
    problem: Problem,
    settings: Settings,
    chunks: Chunks,
    header: Header,
    gpu: Option<GpuKernel>,
    ledger: Mutex<Ledger>,
}

impl Search {
    /// Plans the search, and starts the GPU if it is to be used. A search serves for one run.
    pub fn new(problem: Problem, domain: &Domain, settings: Settings) -> Result<Self, Error> {
        Self::unless_stopped(problem, domain, settings, &AtomicBool::new(false))
    }

    /// Like [`Search::new`], but it gives up once `stop` is set. Planning thousands of binades can take minutes.
    pub fn unless_stopped(
        problem: Problem,
        domain: &Domain,
        settings: Settings,
        stop: &AtomicBool,
    ) -> Result<Self, Error> {
        if problem.skips_floods && (problem.is_pair() || settings.store_exact) {
            return Err(Error::NoFloods);
        }
        let runs = |values: &Values| values.runs().iter().map(|run| (*run.start(), *run.end())).collect();
        let runs: Vec<Vec<_>> = domain.arguments().iter().map(runs).collect();
        let chunks = match &runs[..] {
            [_, _] if settings.pick.is_some() => return Err(Error::NotPeriodic),
            [first, second] => Chunks::Tiles(Tiling::new(&problem, settings.method, [first, second], stop)?),
            _ => Chunks::Parts(Plan::new(&problem, settings.method, &runs[0], settings.pick, stop)?),
        };
        let gpu = match settings.engine {
            Engine::Gpu => Some(GpuKernel::open()?),
            Engine::Auto if chunks.seconds() > GPU_SECONDS => GpuKernel::open().ok(),
            _ => None,
        };
        let mut header = Header::new("hard", problem.signature().clone());
        header.exhaustive = settings.pick.is_none();
        (header.domain, header.ranges) = (runs, domain.ranges());
        (header.spec, header.rounding) =
            (Some(problem.oracle.formula().text().to_owned()), problem.oracle.rounding());
        header.columns.push(Column::Hardness);
        let pick =
            settings.pick.map(|Pick { through, count }| format!("{count} from {}", problem.show(through)));
        let named = [
            ("bits", Some(problem.bits.to_string())),
            ("method", Some(settings.method.name().to_owned())),
            ("progressions", pick),
            ("exact", settings.store_exact.then(|| "stored".to_owned())),
            ("floods", problem.skips_floods.then(|| "skipped".to_owned())),
        ];
        header.settings.extend(named.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
        let mut fingerprint = Fingerprint::new("hard", REVISION);
        fingerprint.oracle(&problem.oracle).number(problem.bits).number(problem.bits_cap());
        fingerprint.number(settings.store_exact).number(problem.skips_floods);
        match &chunks {
            Chunks::Parts(plan) => plan.add_to(&mut fingerprint),
            Chunks::Tiles(tiling) => tiling.add_to(&mut fingerprint),
        }
        fingerprint.record(&mut header);
        // With floods skipped every other case is graded anyway, so the search need not look for the hardest.
        let hardest = Hardest { case: None, cap: if problem.skips_floods { 0 } else { problem.bits_cap() } };
        let ledger = Mutex::new(Ledger { hardest, ..Ledger::default() });
        let mut search = Self { problem, settings, chunks, header, gpu, ledger };
        search.header.remarks.insert("engine".to_owned(), search.engine().to_owned());
        Ok(search)
    }

    /// Sets how many cases are stored; `None` stores all. The default is a million.
    #[must_use]
    pub fn keeping(mut self, keep: Option<u64>) -> Self {
        self.header.keep = keep;
        self
    }

    /// The header for the run. Each case has the correctly rounded value as both of its results.
    pub fn header(&self) -> Header {
        self.header.clone()
    }

    /// The name of the GPU, or of the vector instructions.
    pub fn engine(&self) -> &str {
        self.gpu.as_ref().map_or(self.simd().name(), GpuKernel::name)
    }

    /// A rough estimate of the time that the search takes on one core.
    pub fn seconds(&self) -> f64 {
        self.chunks.seconds()
    }

    /// The progressions that the settings picked.
    pub fn progressions(&self) -> Option<Progressions> {
        if let Chunks::Parts(plan) = &self.chunks { plan.progressions } else { None }
    }

    /// What is searched.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    fn simd(&self) -> Simd {
        if let Engine::Cpu(simd) = self.settings.engine { simd } else { Simd::best() }
    }

    /// A chunk may rely only on earlier ones: a later one may yet be lost to an interruption.
    fn ledger_before(&self, chunk: u64) -> Ledger {
        let ledger = *self.ledger.lock().expect("no thread panics with the ledger");
        let hardest = Hardest { case: None, ..ledger.hardest };
        if ledger.chunks <= chunk { ledger } else { Ledger { hardest, ..Ledger::default() } }
    }

    fn enter(&self, chunk: u64, tally: &Tally, is_ascending: bool) {
        let mut ledger = self.ledger.lock().expect("no thread panics with the ledger");
        ledger.chunks = ledger.chunks.max(chunk + 1);
        if is_ascending {
            (ledger.stored, ledger.exact) = (ledger.stored + self.stored(tally), ledger.exact + tally.exact);
        }
        if let Some(case) = tally.hardest.case {
            ledger.hardest.offer(case);
        }
    }

    fn stored(&self, tally: &Tally) -> u128 {
        if self.settings.store_exact { tally.exact } else { tally.cases }
    }

    /// The counts of a chunk, for the inputs that it searched.
    fn summary(&self, tally: &Tally) -> Summary {
        let mut summary =
            Summary { inputs: tally.inputs, disagreements: self.stored(tally), ..Summary::default() };
        let counts = [tally.cases, tally.exact, tally.overflow, tally.not_finite];
        Counts::NAMES.iter().zip(counts).for_each(|(name, count)| summary.count(name, count));
        if let Some(first) = tally.undecided_ranges.iter().map(|range| range.0).min() {
            summary.undecided.add(&self.problem.inputs(first), tally.undecided);
        }
        let of_first = |input| self.problem.inputs(input)[0];
        summary.undecided_ranges =
            tally.undecided_ranges.iter().map(|&(first, last)| (of_first(first), of_first(last))).collect();
        summary.undecided_seconds = tally.undecided_seconds.filter(|_| self.problem.is_pair());
        summary
    }

    /// The counts of a chunk for one replica, but for its hard cases. `ends` are the chunk's first and last input.
    fn replica_summary(
        &self,
        tally: &Tally,
        source: Segment,
        ends: (u128, u128),
        replica: &Replica,
    ) -> Summary {
        let size = |(first, last): (u128, u128)| last - first + 1;
        let undecided_ranges: Vec<_> =
            tally.undecided_ranges.iter().filter_map(|&run| replica.of(run)).collect();
        self.summary(&match replica.is_whole(source) {
            true => Tally { cases: 0, undecided_ranges, ..tally.clone() },
            // Only `exp2` on `(1, 2)` has such replicas, and all of its values are finite and irrational.
            false => Tally {
                inputs: replica.of(ends).map_or(0, size),
                undecided: undecided_ranges.iter().copied().map(size).sum(),
                undecided_ranges,
                ..Tally::default()
            },
        })
    }

    /// Searches a chunk of a part, and carries the results to its replicas.
    fn skip_floods<'a>(
        &'a self,
        (part, number): (&'a Part, u64),
        processor: &mut Processor,
        collector: &mut Collector<'a, '_>,
        tally: &mut Tally,
    ) -> Result<(Summary, Option<HardCase>), Halt> {
        let (problem, replicas) = (&self.problem, &part.replicas[..]);
        let ends = part.ends(number);
        let has_floods = part.is_ascending() && replicas.iter().all(|replica| replica.is_whole(part.segment));
        collector.skipping = Some(Skipping::new(replicas, has_floods.then(|| Chains::new(problem, ends))));
        search_regions(
            problem,
            self.settings.method,
            part.regions(problem, number),
            processor,
            collector,
            tally,
        )?;
        collector.close();
        let Skipping { chains, found: mut summary, hardest, undecided, failure, .. } =
            collector.skipping.take().expect("it was set above");
        if let Some(error) = failure {
            return Err(Halt::Failed(error));
        }
        undecided.into_iter().for_each(|input| tally.give_up((input, input), 1));
        summary.count(Counts::NAMES[0], summary.disagreements);
        for replica in replicas {
            summary.merge(&self.replica_summary(tally, part.segment, ends, replica));
        }
        let copies = |flood: Flood| {
            let runs = replicas.iter().filter_map(move |replica| replica.of((flood.first, flood.last)));
            runs.map(move |(first, last)| Flood { first, last, ..flood })
        };
        summary.add_floods(chains.into_iter().flat_map(|chains| chains.floods).flat_map(copies));
        Ok((summary, hardest))
    }

    fn search(&self, processor: &mut Processor, chunk: u64, sink: &mut Sink) -> Result<Summary, Halt> {
        let (problem, method, earlier) = (&self.problem, self.settings.method, self.ledger_before(chunk));
        let is_ascending = matches!(&self.chunks, Chunks::Parts(plan) if plan.locate(chunk).0.is_ascending());
        let room = match self.header.keep.map(u128::from) {
            None => Room::All,
            Some(keep) if problem.skips_floods => Room::Least(Least::new(keep)),
            Some(keep) if is_ascending => Room::Next(keep.saturating_sub(earlier.stored)),
            Some(keep) => Room::Least(Least::new(keep.saturating_sub(earlier.stored))),
        };
        let exact = Least::new((Summary::MOST_EXACT as u128).saturating_sub(earlier.exact));
        let store_exact = self.settings.store_exact;
        let mut collector = Collector { problem, store_exact, sink, room, exact, skipping: None };
        let mut tally = Tally { hardest: earlier.hardest, ..Tally::default() };
        let (mut summary, hardest) = match &self.chunks {
            Chunks::Parts(plan) if problem.skips_floods => {
                self.skip_floods(plan.locate(chunk), processor, &mut collector, &mut tally)?
            }
            Chunks::Parts(plan) => {
                let (part, number) = plan.locate(chunk);
                search_regions(
                    problem,
                    method,
                    part.regions(problem, number),
                    processor,
                    &mut collector,
                    &mut tally,
                )?;
                (self.summary(&tally), tally.hardest.case)
            }
            Chunks::Tiles(tiling) => {
                let regions = std::iter::once(tiling.tile(chunk).layout(problem, method));
                search_regions(problem, method, regions, processor, &mut collector, &mut tally)?;
                (self.summary(&tally), tally.hardest.case)
            }
        };
        self.enter(chunk, &tally, is_ascending);
        summary.evaluated = tally.graded;
        if let Some(case) = hardest.filter(|_| !store_exact) {
            let hardness =
                Hardness { bits: case.hardness.bits.min(Some(problem.bits_cap())), ..case.hardness };
            summary.offer_hardest(hardness, &rounded(problem, case.input));
        }
        let exact = collector.exact.into_sorted();
        match problem.is_pair() {
            true => {
                summary.exact_pairs =
                    exact.into_iter().map(|(pair, midpoint)| (unpack(pair), midpoint)).collect()
            }
            false => summary.exact = exact,
        }
        Ok(summary)
    }
}

/// What a thread keeps from chunk to chunk.
pub struct Worker(Processor);

impl Job for Search {
    type Worker = Worker;

    fn plan(&self) -> run::Plan {
        match &self.chunks {
            Chunks::Parts(plan) if plan.is_ascending() => run::Plan::ascending(plan.chunks),
            Chunks::Parts(plan) => run::Plan::unordered(plan.chunks),
            Chunks::Tiles(tiling) => run::Plan::unordered(tiling.chunks),
        }
    }

    fn worker(&self) -> Result<Worker, JobError> {
        Ok(Worker(match &self.gpu {
            Some(gpu) => Processor::Gpu(Box::new(gpu.sieve()?)),
            None => Processor::Cpu(self.simd()),
        }))
    }

    fn run(&self, worker: &mut Worker, chunk: u64, sink: &mut Sink) -> Result<Chunk, JobError> {
        match self.search(&mut worker.0, chunk, sink) {
            Ok(summary) => Ok(summary.into()),
            Err(Halt::Stopped) => Ok(Chunk::default()),
            Err(Halt::Failed(error)) => Err(error.into()),
        }
    }
}
