//! One ascending stream of distinct cases from any number of blocks, which may overlap.
//!
//! A block is opened only when the stream reaches its first input, so disjoint blocks are read one at a
//! time. From the open block with the least case, all that precede every other block are copied at once.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::block::{BlockReader, Entry};
use crate::error::Fault;
use crate::frame::Store;
use crate::runs::Layout;
use crate::{Cases, Error, Place};

/// The most memory in blocks that are open at once. A writer sorts its file at a quarter of this.
pub(crate) const MAX_OPEN_BYTES: usize = 192 << 20;

/// A block and the file that it is in.
pub(crate) type Located<'a> = (&'a Store, &'a Entry);

fn damaged((store, entry): Located, fault: Fault) -> Error {
    store.damaged(fault.at(Place::Block(entry.number), entry.offset))
}

/// A block that is partly read. It is at `row` of `batch`.
struct Open<'a> {
    block: Located<'a>,
    reader: BlockReader<'a>,
    bytes: usize,
    batch: Cases,
    row: usize,
}

impl Ord for Open<'_> {
    /// Reversed, so that the top of the heap has the least case.
    fn cmp(&self, other: &Self) -> Ordering {
        other.batch.row(other.row).cmp(self.batch.row(self.row))
    }
}

impl PartialOrd for Open<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Open<'_> {}

/// The union of some blocks.
pub(crate) struct Union<'a> {
    layout: Arc<Layout>,
    empty: Cases,
    /// The blocks not yet opened, with the least first input last.
    waiting: Vec<Located<'a>>,
    open: BinaryHeap<Box<Open<'a>>>,
    open_bytes: usize,
    /// The last input given out.
    last: Vec<u128>,
}

impl<'a> Union<'a> {
    /// The fewest rows in a batch but the last.
    const BATCH: usize = 1024;

    /// `empty` has the causes of all the blocks.
    pub(crate) fn new(layout: Arc<Layout>, empty: Cases, mut blocks: Vec<Located<'a>>) -> Self {
        blocks.sort_by(|a, b| b.1.first.cmp(&a.1.first));
        Self { layout, empty, waiting: blocks, open: BinaryHeap::new(), open_bytes: 0, last: Vec::new() }
    }

    /// Opens each block that starts no later than the least open case.
    fn open_due_blocks(&mut self) -> Result<(), Error> {
        while let Some(block @ (store, entry)) = self.waiting.pop_if(|(_, entry)| {
            self.open.peek().is_none_or(|least| least.batch.compare_key(least.row, &entry.first).is_ge())
        }) {
            let mut reader = BlockReader::open(store, &self.layout, entry).map_err(|f| damaged(block, f))?;
            let (bytes, mut batch) = (reader.bytes(), self.empty.clone());
            self.open_bytes += bytes;
            if self.open_bytes > MAX_OPEN_BYTES {
                return Err(damaged(block, Fault::bad("it overlaps more blocks than the format allows")));
            }
            reader.fill(&mut batch).map_err(|fault| damaged(block, fault))?;
            self.open.push(Box::new(Open { block, reader, bytes, batch, row: 0 }));
        }
        Ok(())
    }

    /// The end of the rows of `least` that no other block can come between.
    fn stretch(&self, least: &Open) -> usize {
        let leads = |row| {
            self.open.peek().is_none_or(|rival| least.batch.compare(row, &rival.batch, rival.row).is_lt())
                && self
                    .waiting
                    .last()
                    .is_none_or(|(_, entry)| least.batch.compare_key(row, &entry.first).is_lt())
        };
        let length = least.batch.len();
        if least.row + 1 < length && leads(least.row + 1) && leads(length - 1) {
            return length;
        }
        (least.row + 1..length).find(|&row| !leads(row)).unwrap_or(length)
    }

    fn next_batch(&mut self) -> Result<Cases, Error> {
        let mut cases = self.empty.clone();
        while cases.len() < Self::BATCH {
            self.open_due_blocks()?;
            let Some(mut least) = self.open.pop() else { break };
            let end = self.stretch(&least);
            let start = least.row + usize::from(least.batch.compare_key(least.row, &self.last).is_eq());
            self.last.clear();
            self.last.extend(least.batch.key(end - 1));
            least.row = end;
            let is_spent = end == least.batch.len();
            if start == 0 && is_spent && cases.is_empty() {
                std::mem::swap(&mut cases, &mut least.batch);
            } else {
                cases.copy_rows(&least.batch, start..end);
            }
            if is_spent {
                least.reader.fill(&mut least.batch).map_err(|fault| damaged(least.block, fault))?;
                least.row = 0;
            }
            if least.batch.is_empty() { self.open_bytes -= least.bytes } else { self.open.push(least) }
        }
        Ok(cases)
    }
}

impl Iterator for Union<'_> {
    type Item = Result<Cases, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.next_batch();
        if batch.is_err() {
            self.waiting.clear();
            self.open.clear();
        }
        batch.map(|cases| (!cases.is_empty()).then_some(cases)).transpose()
    }
}

/// The cases of a corpus in ascending order, in batches that are not empty. An error ends them.
pub struct Batches<'a> {
    pub(crate) union: Option<Union<'a>>,
    /// The runs that each argument must lie in; none for every case.
    pub(crate) runs: Vec<Vec<(u128, u128)>>,
    /// The last input that is kept, if the blocks hold later ones.
    pub(crate) cutoff: Option<Vec<u128>>,
    /// The worst case, until the stream has passed it.
    pub(crate) worst: Option<Cases>,
}

impl Batches<'_> {
    fn next_unfiltered(&mut self) -> Option<Result<Cases, Error>> {
        let mut cases = match self.union.as_mut().and_then(Union::next) {
            Some(Ok(cases)) => cases,
            Some(Err(error)) => {
                self.worst = None;
                return Some(Err(error));
            }
            None => return self.worst.take().map(Ok),
        };
        if let Some(cutoff) = &self.cutoff
            && cases.compare_key(cases.len() - 1, cutoff).is_gt()
        {
            cases.retain(|cases, row| cases.compare_key(row, cutoff).is_le());
            self.union = None;
        }
        let is_passed =
            |worst: &mut Cases| !cases.is_empty() && worst.compare(0, &cases, cases.len() - 1).is_le();
        if let Some(worst) = self.worst.take_if(is_passed)
            && (0..cases.len()).all(|row| worst.compare(0, &cases, row).is_ne())
        {
            cases.extend_from(&worst, 0..1);
            cases.sort();
        }
        Some(Ok(cases))
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Cases, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let mut batch = self.next_unfiltered()?;
            if let (Ok(cases), false) = (&mut batch, self.runs.is_empty()) {
                let holds = |(bits, runs): (u128, &Vec<(u128, u128)>)| {
                    runs.iter().any(|&(low, high)| low <= bits && bits <= high)
                };
                cases.retain(|cases, row| cases.key(row).zip(&self.runs).all(holds));
            }
            if !batch.as_ref().is_ok_and(Cases::is_empty) {
                return Some(batch);
            }
        }
    }
}
