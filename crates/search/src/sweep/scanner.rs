//! The plain sweep: every input is evaluated, by one of the engines.

use std::ops::Range;

use halfway_corpus::Case;
use halfway_engine::Isa;
use halfway_program::Program;

use super::gpu::GpuScanner;
use super::grid::Grid;
use super::tally::{Counter, Meaning, Record, Tally, Weight};
use super::walker::Walker;
use super::{Engine, Sweep};
use crate::Comparison;
use crate::batch::Category;
use crate::run::{Chunk, Job, JobError, Plan, Sink};

/// One thread's means of evaluating inputs.
pub(super) trait Scanner {
    /// Adds the inputs with these numbers to `tally` and, in order, their cases to `sink`.
    fn scan(&mut self, range: Range<u128>, tally: &mut Tally, sink: &mut Sink) -> Result<(), JobError>;
}

/// The inputs of a grid, each standing for itself.
pub(super) struct Themselves<'a>(pub &'a Grid);

impl Meaning for Themselves<'_> {
    const IS_PLAIN: bool = true;

    fn weight(&mut self, _: u128) -> Weight {
        [1, 0]
    }

    fn first(&mut self, row: u128, lane: u128) -> Vec<u128> {
        self.0.nth(row * self.0.width() + lane)
    }

    fn for_each(&self, row: u128, lane: u128, mut visit: impl FnMut(&[u128])) {
        visit(&self.0.nth(row * self.0.width() + lane));
    }

    fn mark(&mut self, _: u128, _: impl Iterator<Item = u128>) {}
}

struct Simd<'a> {
    walker: Walker,
    grid: &'a Grid,
}

impl Scanner for Simd<'_> {
    fn scan(&mut self, range: Range<u128>, tally: &mut Tally, sink: &mut Sink) -> Result<(), JobError> {
        Ok(self.walker.walk(range, &mut Counter { tally, meaning: Themselves(self.grid), sink })?)
    }
}

/// The definition: the scalar evaluator and MPFR, on one input after another.
struct Scalar<'a> {
    comparison: &'a Comparison,
    grid: &'a Grid,
    category: Program,
}

impl Scanner for Scalar<'_> {
    fn scan(&mut self, range: Range<u128>, tally: &mut Tally, sink: &mut Sink) -> Result<(), JobError> {
        for index in range {
            if sink.is_stopped() {
                break;
            }
            let inputs = self.grid.nth(index);
            let Some((got, want)) = tally.settle(self.comparison.judge(&inputs)?, 1, || inputs.clone())
            else {
                continue;
            };
            tally.count(Category::of(&self.category, got, want), [1, 0]);
            sink.push(&inputs, got, want);
            if tally.with_errors() {
                let case = Case { inputs: inputs.clone(), got, want };
                let error = tally.offer(self.comparison, &case, None, inputs);
                tally.summary.profile.iter_mut().for_each(|profile| profile.offer(&case.inputs, error));
            }
        }
        Ok(())
    }
}

/// The one stage of a plain sweep. A chunk is a range of input numbers.
pub(super) struct PlainJob<'a> {
    pub sweep: &'a Sweep,
    pub record: Record,
}

impl<'a> Job for PlainJob<'a> {
    type Worker = Box<dyn Scanner + 'a>;

    fn plan(&self) -> Plan {
        Plan::ascending(self.sweep.grid.size().div_ceil(self.sweep.chunk_size) as u64)
    }

    fn worker(&self) -> Result<Self::Worker, JobError> {
        let Sweep { comparison, grid, .. } = self.sweep;
        if let Some(compiled) = &self.sweep.gpu {
            return Ok(Box::new(GpuScanner::new(compiled, comparison, grid)?));
        }
        let simd =
            |isa: Isa| Box::new(Simd { walker: self.sweep.plain_walker(self.sweep.detail(), isa), grid });
        Ok(match self.sweep.engine {
            Engine::Scalar => Box::new(Scalar {
                comparison,
                grid,
                category: Category::program(comparison.signature().result),
            }),
            _ => simd(self.sweep.options.isa),
        })
    }

    fn run(&self, scanner: &mut Self::Worker, chunk: u64, sink: &mut Sink) -> Result<Chunk, JobError> {
        let range = self.sweep.chunk_range(chunk, self.sweep.chunk_size);
        let mut tally = Tally::new(!self.sweep.options.count_only, &self.record, chunk);
        (tally.summary.inputs, tally.summary.evaluated) = (range.end - range.start, range.end - range.start);
        scanner.scan(range, &mut tally, sink)?;
        Ok(tally.finish().into())
    }
}
