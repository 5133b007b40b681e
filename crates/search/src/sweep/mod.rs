//! The sweep: every input of a domain is accounted for, by evaluating it or an input that it is an image of.

mod gpu;
mod grid;
mod profiling;
mod reduced;
mod scanner;
mod slow;
mod tally;
mod walker;

use std::ops::Range;

use halfway_corpus::Header;
use halfway_engine::{Isa, Scan};
use halfway_float::MAX_ARGUMENTS;

use self::grid::Grid;
use self::reduced::Reduced;
pub use self::reduced::Reduction;
use self::scanner::PlainJob;
pub use self::slow::SlowPath;
use self::tally::{Record, UnsettledError};
use self::walker::Walker;
use crate::batch::{Detail, Form};
use crate::run::{Fingerprint, Run, RunError};
use crate::{Comparison, Domain};

/// Raise this when the inputs of a chunk, the stages or their notes change: see [`Fingerprint::new`].
const REVISION: u32 = 1;
/// More than 2 to this many inputs are never evaluated: a thousand GPUs would take a week.
const MOST_EVALUATED_LOG2: u32 = 72;
/// The lane instructions that one thread runs in a second, at best.
const INSTRUCTIONS_A_SECOND: f64 = 1.5e11;

/// What evaluates the inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// The one that is likely to finish first.
    #[default]
    Auto,
    /// The scalar evaluator and MPFR, with no reductions: the definition of the result.
    Scalar,
    /// This processor's vector instructions.
    Cpu,
    /// An NVIDIA GPU, with no reductions.
    Gpu,
}

/// How to sweep. None of this changes a count or a case.
#[derive(Clone, Copy, Debug)]
pub struct SweepOptions {
    /// What evaluates the inputs.
    pub engine: Engine,
    /// The instructions that the CPU engine uses.
    pub isa: Isa,
    /// Whether to skip inputs whose verdict follows from that of others.
    pub reduce: bool,
    /// Whether to count disagreements without measuring or listing them.
    pub count_only: bool,
}

impl Default for SweepOptions {
    fn default() -> Self {
        Self { engine: Engine::Auto, isa: Isa::best(), reduce: true, count_only: false }
    }
}

/// Why a sweep cannot start.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SweepError {
    /// The domain has about 2 to this many inputs, and no reduction brings that within reach.
    #[error(
        "this domain has about 2^{0:.0} inputs, which would take centuries to sweep even with --shard on a cluster; \
         narrow it with --range, or search it with `halfway hunt`"
    )]
    TooLarge(f64),
    /// The GPU engine was asked for, and this is why it cannot run.
    #[error("the GPU engine cannot run: {0}; or use --engine cpu")]
    Gpu(String),
}

/// A planned sweep.
#[derive(Debug)]
pub struct Sweep {
    comparison: Comparison,
    options: SweepOptions,
    /// Never `Auto`.
    engine: Engine,
    grid: Grid,
    /// The lane instructions that an input takes, roughly, on any processor.
    work: u64,
    /// The inputs in a chunk of a plain sweep.
    chunk_size: u128,
    reduced: Option<Reduced>,
    gpu: Option<gpu::Compiled>,
    unsettled_error: UnsettledError,
}

impl Sweep {
    /// Plans a sweep, reductions included.
    pub fn new(comparison: &Comparison, domain: &Domain, options: SweepOptions) -> Result<Self, SweepError> {
        let too_large = SweepError::TooLarge(domain.log2_size());
        let size = domain.size().ok_or(too_large.clone())?;
        let engine = if options.engine == Engine::Scalar { Engine::Scalar } else { Engine::Cpu };
        let mut grid = Grid::of(domain.arguments());
        if !comparison.real_devices().is_empty() {
            grid.first_column = 0;
        }
        let work = work(comparison, &grid, engine);
        let reduces = options.reduce && matches!(options.engine, Engine::Auto | Engine::Cpu);
        // A reduction's proof is about results alone.
        let reduces = reduces && comparison.flags.is_none();
        let reduces =
            reduces && comparison.is_conventional() && comparison.signature().arity() <= MAX_ARGUMENTS;
        let reduced = reduces.then(|| Reduced::plan(comparison, domain, !options.count_only, work)).flatten();
        if reduced.as_ref().map_or(size, Reduced::evaluated) >> MOST_EVALUATED_LOG2 > 0 {
            return Err(too_large);
        }
        let least_batch = comparison.real_devices().iter().map(|device| device.least_batch()).max();
        let chunk_size = chunk_size(size, work).max(least_batch.unwrap_or(1) as u128);
        let comparison = comparison.clone();
        let unsettled_error = UnsettledError::default();
        Self { comparison, options, engine, grid, work, chunk_size, reduced, gpu: None, unsettled_error }
            .on_gpu_if_due(domain)
    }

    /// Moves this sweep to the GPU if that was asked for, or was left open and is likely to be faster.
    fn on_gpu_if_due(mut self, domain: &Domain) -> Result<Self, SweepError> {
        let open = || gpu::Candidate::open(&self.comparison, domain, self.options.count_only);
        let on_cpu = self.seconds() / processors();
        self.gpu = match self.options.engine {
            Engine::Gpu => Some(open()?.compile()?),
            Engine::Auto if on_cpu > gpu::START_SECONDS => {
                open().ok().filter(|gpu| gpu.seconds() < on_cpu).and_then(|gpu| gpu.compile().ok())
            }
            _ => None,
        };
        if let Some(gpu) = &self.gpu {
            (self.engine, self.reduced) = (Engine::Gpu, None);
            // A model's chunks stay the CPU's, so that the two engines can share a sweep.
            if !self.comparison.real_devices().is_empty() {
                self.chunk_size = chunk_size(self.grid.size(), gpu.work);
            }
        }
        Ok(self)
    }

    /// The engine: `scalar`, `cpu` with its instruction set, or `gpu` with its name.
    pub fn engine(&self) -> String {
        match (self.engine, &self.gpu) {
            (_, Some(gpu)) => format!("gpu ({})", gpu.name),
            (Engine::Scalar, _) => "scalar".to_owned(),
            _ => format!("cpu ({})", self.options.isa),
        }
    }

    /// The reductions that were proved and are used.
    pub fn reductions(&self) -> &[Reduction] {
        self.reduced.as_ref().map_or(&[], Reduced::reductions)
    }

    /// A low estimate of the seconds that one thread needs. A GPU counts as all the threads together.
    pub fn seconds(&self) -> f64 {
        if let Some(gpu) = &self.gpu {
            return gpu.seconds * processors();
        }
        self.evaluated() as f64 * self.work as f64 / INSTRUCTIONS_A_SECOND
    }

    /// The most inputs that are evaluated.
    fn evaluated(&self) -> u128 {
        self.reduced.as_ref().map_or(self.grid.size(), Reduced::evaluated)
    }

    /// Records what a resumed or merged sweep must share with this one.
    pub fn describe(&self, header: &mut Header) {
        let names: Vec<_> = self.reductions().iter().map(Reduction::name).collect();
        let chunk = self.reduced.as_ref().map_or(self.chunk_size, Reduced::chunk_size);
        header.settings.extend([
            ("count-only".to_owned(), self.options.count_only.to_string()),
            ("reductions".to_owned(), if names.is_empty() { "none".to_owned() } else { names.join(", ") }),
            ("chunk-size".to_owned(), chunk.to_string()),
        ]);
        header.remarks.insert("engine".to_owned(), self.engine());

        // The engine is left out: all give the same counts, so that those with the same chunks can share a sweep.
        let mut plan = Fingerprint::new("sweep", REVISION);
        plan.comparison(&self.comparison).number(self.options.count_only).number(chunk);
        plan.list(&self.grid.axes, |plan, axis| axis.add_to(plan));
        plan.list(&self.reduced, |plan, reduced| reduced.add_to(plan)).record(header);
    }

    /// Runs the stages of the sweep.
    pub fn search(&self, run: &mut Run) -> Result<(), RunError> {
        match &self.reduced {
            Some(reduced) => reduced.search(self, run),
            None => run.stage(&PlainJob { sweep: self, record: self.record(run) }).map(drop),
        }
    }

    /// A bound on the errors that this sitting could not settle. The summary's largest error counts only their
    /// lower bounds, so it takes the larger of the two figures to bound every disagreement.
    pub fn unsettled_error(&self) -> f64 {
        self.unsettled_error.get()
    }

    fn record(&self, run: &Run) -> Record {
        Record::new(&self.unsettled_error, run.profile().filter(|_| !self.options.count_only))
    }

    fn detail(&self) -> Detail {
        if self.options.count_only { Detail::Results } else { Detail::Errors }
    }

    /// A walker of the whole domain.
    fn plain_walker(&self, detail: Detail, isa: Isa) -> Walker {
        let mut walker = Walker::new(&self.comparison, self.grid.first_column, detail, isa);
        walker.set_grid(self.grid.clone());
        walker
    }

    /// The numbers of the inputs in a chunk.
    fn chunk_range(&self, chunk: u64, size: u128) -> Range<u128> {
        let start = u128::from(chunk) * size;
        start..self.grid.size().min(start.saturating_add(size))
    }
}

fn processors() -> f64 {
    std::thread::available_parallelism().map_or(1, usize::from) as f64
}

/// It must be the same on every machine, since it decides what a chunk's number means.
fn work(comparison: &Comparison, grid: &Grid, engine: Engine) -> u64 {
    /// Lane instructions in a nanosecond, and nanoseconds for a node of the scalar evaluator.
    const RATE: u64 = 150;
    const SCALAR_NODE: u64 = 30;
    let program = comparison.joint_to_scan(Form::General);
    let real: u64 = comparison.real_devices().iter().map(|device| device.cost().per_row * RATE).sum();
    real + match engine {
        Engine::Scalar => program.nodes().len() as u64 * SCALAR_NODE * RATE,
        _ => Scan::work_of(&program, grid.first_column, grid.width() > 1 << 16, comparison.nan_bits) as u64,
    }
}

/// A power of two that takes about 30 ms where little disagrees, and leaves a small domain enough
/// chunks for threads and shards to share evenly. A large domain's are up to 16 times as long, which a GPU
/// needs to be kept busy.
fn chunk_size(size: u128, work: u64) -> u128 {
    const LEAST_CHUNKS: u128 = 256;
    const MOST_CHUNKS: u128 = 1 << 60;
    const PLENTY_OF_CHUNKS: u128 = 1 << 14;
    let short = (1 << 32) / u128::from(work.max(4));
    let by_time = (size / PLENTY_OF_CHUNKS).clamp(short, 16 * short);
    1 << by_time.min(size / LEAST_CHUNKS).max(size / MOST_CHUNKS).max(1).ilog2()
}
