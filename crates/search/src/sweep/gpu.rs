//! The plain sweep on the GPU.
//!
//! The GPU counts. It lists only the inputs that it cannot settle, the cases that may still be stored, and
//! those that may be the worst; the CPU engine evaluates these again, which also checks the GPU.

use std::ops::Range;

use halfway_corpus::Case;
use halfway_engine::cuda::{CudaError, Gpu};
use halfway_engine::gpu::{Found, GpuScan, Grid as GpuGrid, GridSource, Listing, Neighbours};
use halfway_program::Program;

use super::SweepError;
use super::grid::Grid;
use super::profiling::first_failing;
use super::scanner::Scanner;
use super::tally::Tally;
use crate::batch::{Category, Detail};
use crate::run::{JobError, Sink};
use crate::{Checker, Comparison, Domain, Reference};

/// The inputs that one launch may list: 2 MB on the GPU and a few on the host, for each thread.
const CAPACITY: usize = 1 << 17;

/// The listed inputs that are evaluated together.
const BATCH: usize = 1 << 12;

/// The instructions that one multiprocessor runs in a second: 128 a cycle at 1.5 GHz.
const INSTRUCTIONS_A_SECOND: f64 = 1.9e11;

/// The seconds that it takes to open a GPU and compile for it.
pub(super) const START_SECONDS: f64 = 1.0;

/// A GPU, and a comparison's source for it.
pub(super) struct Candidate {
    gpu: Gpu,
    source: GridSource,
    size: f64,
}

/// A comparison compiled for a GPU.
#[derive(Debug)]
pub(super) struct Compiled {
    pub name: String,
    /// The instructions that an input takes, roughly.
    pub work: u64,
    /// A low estimate of the whole sweep's time.
    pub seconds: f64,
    scan: GpuScan,
}

fn refusal(cause: impl ToString) -> SweepError {
    SweepError::Gpu(cause.to_string())
}

/// The CUDA source with which the GPU engine sweeps `domain`, for an architecture (90 for `sm_90`).
fn gpu_source(
    comparison: &Comparison,
    domain: &Domain,
    count_only: bool,
    architecture: u32,
) -> Result<GridSource, SweepError> {
    if comparison.flags.is_some() {
        return Err(refusal("exception flags are compared on the CPU"));
    }
    // The GPU lists the inputs that meet a guard, and the CPU then makes the native calls.
    let comparison = &comparison.without_native_calls();
    let devices = comparison.real_devices();
    let real =
        match devices.as_slice() {
            [] => None,
            [device] => Some(device.cuda_source().ok_or_else(|| {
                refusal("a real device other than cuda runs on the CPU, unless it has +lift")
            })?),
            _ => return Err(refusal("only one side of its kernel can be a real device")),
        };
    let program = comparison.joint(if count_only { Detail::Results } else { Detail::Errors });
    let arguments: Vec<_> = domain.arguments().iter().map(|values| values.runs().to_vec()).collect();
    let grid = GpuGrid { program: &program, arguments: &arguments, real, nan_bits: comparison.nan_bits };
    let neighbours = comparison.tolerance.is_none().then(|| Neighbours {
        counters: Category::NEIGHBOURS.map(|category| category.0),
        is_exact: matches!(comparison.reference, Reference::Exact(_)),
    });
    GridSource::with_neighbours(&grid, architecture, neighbours).map_err(refusal)
}

impl Candidate {
    pub fn open(comparison: &Comparison, domain: &Domain, count_only: bool) -> Result<Self, SweepError> {
        let gpu = Gpu::open().map_err(refusal)?;
        let source = gpu_source(comparison, domain, count_only, gpu.architecture())?;
        Ok(Self { gpu, source, size: domain.log2_size().exp2() })
    }

    /// A low estimate of the whole sweep's time.
    pub fn seconds(&self) -> f64 {
        let rate = INSTRUCTIONS_A_SECOND * f64::from(self.gpu.multiprocessors());
        START_SECONDS + self.size * self.source.work() as f64 / rate
    }

    pub fn compile(self) -> Result<Compiled, SweepError> {
        Ok(Compiled {
            name: self.gpu.name().to_owned(),
            work: self.source.work() as u64,
            seconds: self.seconds(),
            scan: GpuScan::new(&self.gpu, &self.source, 1).map_err(refusal)?,
        })
    }
}

/// One thread's queue on the GPU.
pub(super) struct GpuScanner<'a> {
    comparison: &'a Comparison,
    grid: &'a Grid,
    scan: GpuScan,
    checker: Checker,
    category: Program,
    /// The inputs of the next launch. It shrinks when the list overflows, and grows while that has room.
    piece: u128,
}

impl<'a> GpuScanner<'a> {
    pub fn new(compiled: &Compiled, comparison: &'a Comparison, grid: &'a Grid) -> Result<Self, JobError> {
        let (checker, category) =
            (Checker::new(comparison), Category::program(comparison.signature().result));
        Ok(Self {
            comparison,
            grid,
            scan: compiled.scan.fork(CAPACITY)?,
            checker,
            category,
            piece: CAPACITY as u128,
        })
    }

    fn take(&mut self, found: &Found, tally: &mut Tally, sink: &mut Sink) -> Result<(), JobError> {
        if tally.with_errors() {
            for (category, &count) in found.counters[..Category::COUNT].iter().enumerate() {
                tally.count(Category(category), [count.into(), 0]);
            }
        } else {
            tally.summary.disagreements += u128::from(found.disagreements);
            tally.summary.nonfinite += u128::from(found.nonfinite);
        }
        for batch in found.listed.chunks(BATCH) {
            let mut columns = vec![Vec::with_capacity(batch.len()); self.grid.axes.len()];
            for listed in batch {
                columns
                    .iter_mut()
                    .zip(self.grid.nth(listed.number))
                    .for_each(|(column, bits)| column.push(bits));
            }
            self.check(&columns, |row| batch[row].is_counted, tally, sink)?;
            if sink.is_stopped() {
                break;
            }
        }
        Ok(())
    }

    /// Evaluates listed inputs on the CPU. `is_counted` tells the disagreements that the GPU has counted.
    fn check(
        &mut self,
        columns: &[Vec<u128>],
        is_counted: impl Fn(usize) -> bool,
        tally: &mut Tally,
        sink: &mut Sink,
    ) -> Result<(), JobError> {
        let checked = self.checker.check(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let input = |row: usize| columns.iter().map(|column| column[row]).collect::<Vec<_>>();
        let confirmed = checked.disagreements.iter().filter(|finding| is_counted(finding.row)).count();
        if confirmed != (0..columns[0].len()).filter(|&row| is_counted(row)).count() {
            return Err(
                "the GPU engine found a disagreement that the CPU engine does not confirm; please report \
                        this, and use --engine cpu"
                    .into(),
            );
        }
        checked.undecided.iter().for_each(|&row| tally.summary.undecided.add(&input(row), 1));
        checked.undefined.iter().for_each(|&row| tally.summary.undefined.add(&input(row), 1));
        let least =
            checked.disagreements.iter().filter_map(|finding| Some(finding.error?.0)).fold(0.0, f64::max);
        for finding in &checked.disagreements {
            let case = Case { inputs: input(finding.row), got: finding.got, want: finding.want };
            if !is_counted(finding.row) {
                tally.count(Category::of(&self.category, case.got, case.want), [1, 0]);
            }
            sink.push(&case.inputs, case.got, case.want);
            if let Some(profile) = &mut tally.summary.profile {
                profile.offer(&case.inputs, finding.error.map(|(low, _)| low));
            }
            if let Some((low, high)) = finding.error.filter(|_| tally.with_errors())
                && high >= least
                && tally.may_be_worst(high, true)
            {
                tally.offer(self.comparison, &case, (low == high).then_some(low), case.inputs.clone());
            }
        }
        Ok(())
    }
}

impl Scanner for GpuScanner<'_> {
    fn scan(&mut self, mut range: Range<u128>, tally: &mut Tally, sink: &mut Sink) -> Result<(), JobError> {
        while !range.is_empty() && !sink.is_stopped() {
            let first = self.grid.nth(range.start);
            let (mut end, mut floor) =
                (range.end.min(range.start.saturating_add(self.piece)), tally.least_to_be_worst());
            // For a profile, a launch keeps to one stretch, and lists the worst of that.
            if let Some(profile) = &tally.summary.profile {
                let is_alongside = |number| profile.place(&self.grid.nth(number)) == profile.place(&first);
                end = first_failing(range.start..end, is_alongside);
                floor = floor.min(profile.error_around(&first).next_up());
            }
            let listing = match tally.with_errors() {
                false => Listing::Nothing,
                true if sink.is_full() => Listing::Worst(floor),
                true => Listing::All,
            };
            let outcome = match self.scan.run(range.start..end, listing, &|| sink.is_stopped()) {
                Err(CudaError::Stopped) => break,
                outcome => outcome?,
            };
            match outcome {
                Err(overflow) => self.piece = overflow.fitting,
                Ok(found) => {
                    if end - range.start == self.piece && found.load < CAPACITY / 4 {
                        self.piece *= 2;
                    }
                    self.take(&found, tally, sink)?;
                    if let Some(profile) = tally.summary.profile.as_mut().filter(|_| found.nonfinite > 0) {
                        profile.offer(&first, None);
                    }
                    range.start = end;
                }
            }
        }
        Ok(())
    }
}
