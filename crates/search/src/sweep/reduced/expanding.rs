//! The second stage where rows of the reduced space are not rows of the domain: each marked row is
//! evaluated again, and each disagreement in it is expanded into the inputs that it stands for. The
//! corpus puts them in order.

use halfway_engine::{Marks, RealError};

use super::Reduced;
use super::images::Images;
use super::parts::{Map, holds};
use crate::Checker;
use crate::batch::{Detail, Examined};
use crate::run::{Chunk, Job, JobError, Plan, Sink};
use crate::sweep::Sweep;
use crate::sweep::walker::{Examine, Places, Visitor, Walker};

/// A chunk is a part.
pub(super) struct ExpandingJob<'a> {
    pub sweep: &'a Sweep,
    pub reduced: &'a Reduced,
    pub map: &'a Map,
}

/// Inputs of the domain that wait for their results.
pub(super) struct Waiting {
    checker: Checker,
    columns: Vec<Vec<u128>>,
}

impl Waiting {
    const BATCH: usize = 4096;

    fn push(&mut self, inputs: &[u128], sink: &mut Sink) {
        if sink.wants(inputs) {
            self.columns.iter_mut().zip(inputs).for_each(|(column, &input)| column.push(input));
            if self.columns[0].len() >= Self::BATCH {
                self.flush(sink);
            }
        }
    }

    fn flush(&mut self, sink: &mut Sink) {
        let columns: Vec<_> = self.columns.iter().map(Vec::as_slice).collect();
        let checked: Result<_, RealError> = self.checker.check(&columns);
        for found in &checked.expect("a reduced sweep has no real side").disagreements {
            sink.push(
                &columns.iter().map(|column| column[found.row]).collect::<Vec<_>>(),
                found.got,
                found.want,
            );
        }
        self.columns.iter_mut().for_each(Vec::clear);
    }
}

struct Expander<'a, 'sink> {
    images: Images<'a>,
    waiting: &'a mut Waiting,
    sink: &'a mut Sink<'sink>,
}

impl Visitor for Expander<'_, '_> {
    fn marked(&mut self, row: u128, _: u128, _: &Marks) -> Examine {
        if self.images.weight(row) == [0, 0] { Examine::None } else { Examine::All }
    }

    fn examined(&mut self, _: &Examined, places: &Places) {
        for (row, span) in places.by_row() {
            for lane in span.map(|at| places.lane(at)) {
                if !self.sink.wants(&self.images.first(row, lane)) || self.is_done() {
                    break;
                }
                self.images.for_each(row, lane, |inputs| self.waiting.push(&inputs, self.sink));
            }
        }
    }

    fn is_done(&self) -> bool {
        self.sink.is_stopped()
    }
}

impl Job for ExpandingJob<'_> {
    type Worker = (Walker, Waiting);

    fn plan(&self) -> Plan {
        Plan { sharded: false, ..Plan::unordered(self.reduced.parts.count) }
    }

    fn worker(&self) -> Result<Self::Worker, JobError> {
        let waiting = Waiting {
            checker: Checker::new(&self.sweep.comparison),
            columns: vec![Vec::new(); self.sweep.grid.axes.len()],
        };
        Ok((self.reduced.walker(Detail::Results, self.sweep.options.isa), waiting))
    }

    fn run(
        &self,
        (walker, waiting): &mut Self::Worker,
        chunk: u64,
        sink: &mut Sink,
    ) -> Result<Chunk, JobError> {
        let Reduced { space, parts, .. } = self.reduced;
        let (part, block) = (parts.nth(space, chunk), 1 << parts.block_log2);
        for at in part.classes.clone() {
            let starts = parts.blocks(&part).map(|number| number as u128 * block);
            let mut marked = starts.filter(|&row| holds(self.map.classes(part.group, row), at)).peekable();
            if marked.peek().is_none() {
                continue;
            }
            let images = Images::new(space, space.groups[part.group].classes[at]);
            let width = images.grid.width();
            walker.set_grid(images.grid.clone());
            let mut expander = Expander { images, waiting, sink };
            for row in marked {
                walker.advance(row * width..part.rows.end.min(row + block) * width, &mut expander)?;
            }
            walker.flush(&mut expander);
        }
        waiting.flush(sink);
        Ok(Chunk::default())
    }
}
