//! Reading a corpus.

use std::path::Path;
use std::sync::Arc;

use crate::block::Entry;
use crate::cursor::Union;
use crate::error::Fault;
use crate::frame::{PREAMBLE_BYTES, Store};
use crate::index::{Contents, Scan, read_header};
use crate::runs::Layout;
use crate::{Batches, Case, Cases, Coverage, Error, Header, Place, Summary};

/// An open corpus. Opening reads the header, the index and the last checkpoint; a block is read, and its
/// checksum checked, when its cases are asked for.
#[derive(Debug)]
pub struct Reader {
    pub(crate) store: Store,
    pub(crate) layout: Arc<Layout>,
    pub(crate) blocks: Vec<Entry>,
    /// An empty batch that knows every cause.
    pub(crate) empty: Cases,
    header: Header,
    coverage: Coverage,
    summary: Summary,
    is_closed: bool,
    /// The last input that is kept, if the blocks hold later ones.
    cutoff: Option<Vec<u128>>,
}

impl Reader {
    /// Opens a file. One whose writer is still running, or was killed, is read up to its last checkpoint.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::of_store(Store::open(path.as_ref())?)
    }

    /// Opens a corpus that is in memory. Messages call it `name`.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        Self::of_store(Store::of_bytes(name, bytes))
    }

    pub(crate) fn of_store(store: Store) -> Result<Self, Error> {
        let seal = store.seal()?;
        let (header, start) =
            read_header(&store).map_err(|fault| store.damaged(fault.at(Place::Header, PREAMBLE_BYTES)))?;
        let contents = match seal {
            Some(seal) if seal.length == store.length => Contents::indexed(&store, &header, seal),
            Some(seal) if seal.length < store.length => {
                Err(Fault::bad("bytes follow the index").at(Place::End, seal.length))
            }
            _ => match Scan::run(&store, &header, start) {
                Scan { fault: Some((damage, is_torn)), .. } if seal.is_some() || !is_torn => Err(damage),
                Scan { contents, .. } if seal.is_some() => {
                    Err(Fault::CutShort.at(Place::Block(contents.blocks.len()), store.length))
                }
                Scan { contents, .. } => Ok(contents),
            },
        };
        let Contents { blocks, checkpoint } = contents.map_err(|damage| store.damaged(damage))?;
        let mut reader = Self {
            store,
            layout: Layout::of(&header),
            blocks,
            empty: Cases { causes: checkpoint.causes(), ..header.cases() },
            header,
            summary: checkpoint.coverage.summary(),
            coverage: checkpoint.coverage,
            is_closed: seal.is_some(),
            cutoff: None,
        };
        reader.cutoff = reader.find_cutoff()?;
        if reader.header.repeats && !reader.coverage.parts().iter().any(|part| part.salvaged) {
            reader.count_distinct()?;
        }
        Ok(reader)
    }

    /// If every case that was met is stored, counts each of them once.
    fn count_distinct(&mut self) -> Result<(), Error> {
        let stored = self.stored()?;
        if self.header.keep.is_some_and(|keep| stored >= keep)
            || u128::from(stored) == self.summary.disagreements
        {
            return Ok(());
        }
        let is_nonfinite = |case: &Case| {
            ![case.got, case.want].iter().all(|&bits| self.header.signature.result.is_finite(bits))
        };
        if self.summary.nonfinite > 0 {
            let count = |batch: Result<Cases, Error>| Ok(batch?.iter().filter(is_nonfinite).count() as u128);
            self.summary.nonfinite = self.batches().map(count).sum::<Result<_, Error>>()?;
        }
        self.summary.disagreements = stored.into();
        Ok(())
    }

    /// Only a file that was written out of order, and has not been sorted since, holds more than it keeps.
    fn find_cutoff(&self) -> Result<Option<Vec<u128>>, Error> {
        let Some(mut room) = self.header.keep.filter(|&keep| keep < self.cases_in_blocks()) else {
            return Ok(None);
        };
        for batch in self.union(|_| true) {
            let batch = batch?;
            if room <= batch.len() as u64 {
                // With no room at all, the empty key precedes every input.
                return Ok(Some(
                    room.checked_sub(1).map_or(Vec::new(), |row| batch.key(row as usize).collect()),
                ));
            }
            room -= batch.len() as u64;
        }
        Ok(None)
    }

    /// Whether each block comes wholly after the one before it.
    pub(crate) fn is_sorted(&self) -> bool {
        self.blocks.windows(2).all(|pair| pair[0].last < pair[1].first)
    }

    fn cases_in_blocks(&self) -> u64 {
        self.blocks.iter().map(|entry| entry.count).sum()
    }

    fn union(&self, wanted: impl Fn(&Entry) -> bool) -> Union<'_> {
        let blocks = self.blocks.iter().filter(|entry| wanted(entry)).map(|entry| (&self.store, entry));
        Union::new(self.layout.clone(), self.empty.clone(), blocks.collect())
    }

    /// The name of the file.
    pub fn path(&self) -> &Path {
        &self.store.path
    }

    /// The size of the file.
    pub fn bytes(&self) -> u64 {
        self.store.length
    }

    /// The number of blocks of cases.
    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// What was searched.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// What was found, in all the shards that are present.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Which shards are present, and how far each has come.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Whether the counts are those of the whole domain.
    pub fn is_complete(&self) -> bool {
        self.coverage.is_complete(&self.header)
    }

    /// Whether the writer closed the file, having finished or been interrupted.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The number of cases that [`Reader::batches`] gives.
    pub fn stored(&self) -> Result<u64, Error> {
        let count = |batches: Batches| batches.map(|batch| Ok(batch?.len() as u64)).sum::<Result<u64, _>>();
        if self.cutoff.is_some() || !self.is_sorted() {
            return count(self.batches());
        }
        let Some(worst) = &self.summary.worst else { return Ok(self.cases_in_blocks()) };
        let point: Vec<_> = worst.inputs.iter().map(|&bits| vec![(bits, bits)]).collect();
        Ok(self.cases_in_blocks() + 1 - count(Batches { worst: None, ..self.select(&point) })?)
    }

    /// The stored cases: the first that were kept, and the worst.
    pub fn batches(&self) -> Batches<'_> {
        self.select(&[])
    }

    /// The stored cases in which each argument lies in one of its inclusive `runs` of bit patterns. Blocks
    /// that can hold none are not read.
    pub fn select(&self, runs: &[Vec<(u128, u128)>]) -> Batches<'_> {
        let runs = &runs[..runs.len().min(self.layout.arity)];
        let worst = self.summary.worst.as_ref().map(|case| {
            let mut worst = self.empty.clone();
            worst.push_with(&case.inputs, case.got, case.want, &self.summary.worst_extras);
            worst
        });
        let union = Some(self.union(|entry| entry.meets(runs)));
        Batches { union, runs: runs.to_vec(), cutoff: self.cutoff.clone(), worst }
    }

    /// The first `limit` stored cases, in one batch.
    pub fn first(&self, limit: usize) -> Result<Cases, Error> {
        let (mut cases, mut batches) = (self.empty.clone(), self.batches());
        while cases.len() < limit
            && let Some(batch) = batches.next().transpose()?
        {
            cases.extend_from(&batch, 0..batch.len().min(limit - cases.len()));
        }
        Ok(cases)
    }
}
