//! The first stage: one tile of each class is evaluated, and counted for all that it stands for.

use super::Reduced;
use super::images::Images;
use super::lines::LineWalker;
use super::parts::PartMap;
use crate::Verdict;
use crate::run::{Chunk, Job, JobError, Plan, Sink};
use crate::sweep::Sweep;
use crate::sweep::tally::{Counter, Meaning, Record, Tally, Weight};
use crate::sweep::walker::Walker;

/// Chunk 0 accounts for the tiles that need no evaluation; chunk `n + 1` is part `n`.
pub(super) struct CountingJob<'a> {
    pub sweep: &'a Sweep,
    pub reduced: &'a Reduced,
    pub record: Record,
}

/// The rows of one class in one part.
struct Rows<'a, 'map> {
    images: Images<'a>,
    map: &'map mut PartMap,
    /// Added to a block's number, with wrapping, this gives its bit.
    offset: usize,
    block_log2: u32,
}

impl Meaning for Rows<'_, '_> {
    const IS_PLAIN: bool = false;

    #[inline]
    fn weight(&mut self, row: u128) -> Weight {
        self.images.weight(row)
    }

    fn first(&mut self, row: u128, lane: u128) -> Vec<u128> {
        self.images.first(row, lane)
    }

    fn for_each(&self, row: u128, lane: u128, mut visit: impl FnMut(&[u128])) {
        self.images.for_each(row, lane, |inputs| visit(&inputs));
    }

    fn mark(&mut self, row: u128, _: impl Iterator<Item = u128>) {
        self.map.set(((row >> self.block_log2) as usize).wrapping_add(self.offset), true);
    }
}

impl Job for CountingJob<'_> {
    /// With the code for lines along each variable, once that has been needed.
    type Worker = (Walker, Vec<Option<LineWalker>>);

    fn plan(&self) -> Plan {
        Plan::ascending(self.reduced.parts.count + 1)
    }

    fn worker(&self) -> Result<Self::Worker, JobError> {
        let along = self.reduced.space.variables.iter().map(|_| None).collect();
        Ok((self.reduced.walker(self.sweep.detail(), self.sweep.options.isa), along))
    }

    fn run(
        &self,
        (walker, along): &mut Self::Worker,
        chunk: u64,
        sink: &mut Sink,
    ) -> Result<Chunk, JobError> {
        let Reduced { space, parts, .. } = self.reduced;
        let Some(number) = chunk.checked_sub(1) else {
            let mut tally = Tally::new(false, &self.record, chunk);
            tally.summary.inputs = self.reduced.agreeing_inputs();
            return Ok(tally.finish().into());
        };
        let (part, with_errors) = (parts.nth(space, number), !self.sweep.options.count_only);
        let (blocks, mut tally) = (parts.blocks(&part), Tally::new(with_errors, &self.record, chunk));
        let mut map = PartMap::repeat(false, blocks.len() * part.classes.len());
        for (at, &class) in space.groups[part.group].classes[part.classes.clone()].iter().enumerate() {
            let images = Images::new(space, class);
            let (width, covered) = (images.grid.width(), images.covered(part.rows.clone()));
            if covered == 0 {
                continue;
            }
            tally.summary.inputs += covered;
            let (grid, offset) = (images.grid.clone(), (at * blocks.len()).wrapping_sub(blocks.start));
            let mut meaning = Rows { images, map: &mut map, offset, block_log2: parts.block_log2 };
            if let Some(lines) = space.lines[class] {
                let compile = || {
                    LineWalker::new(
                        &space.comparison,
                        lines.variable,
                        self.sweep.detail(),
                        self.sweep.options.isa,
                    )
                };
                let walker = along[lines.variable].get_or_insert_with(compile);
                walker.count(&grid, lines.segments, &mut meaning, &mut tally, sink)?;
                continue;
            }
            tally.summary.evaluated += (part.rows.end - part.rows.start) * width;
            walker.set_grid(grid);
            walker.walk(
                part.rows.start * width..part.rows.end * width,
                &mut Counter { tally: &mut tally, meaning, sink },
            )?;
        }
        let mut summary = tally.finish();
        // The worst case has the results of the tile that was evaluated, and needs its own.
        if let Some(worst) = &mut summary.worst {
            let Verdict::Disagree { got, want } = self.sweep.comparison.judge(&worst.inputs)? else {
                return Err(
                    "a reduction does not hold for this kernel, which is a bug; --no-reduce avoids it".into(),
                );
            };
            (worst.got, worst.want) = (got, want);
        }
        Ok(Chunk { summary, note: if with_errors && map.any() { map.into_vec() } else { Vec::new() } })
    }
}
