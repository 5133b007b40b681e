//! A block: a count, the least and the greatest input, and the compressed streams of its runs.

use std::sync::Arc;

use crate::error::{Fault, ensure};
use crate::frame::{Kind, Store, put_compressed, take_compressed};
use crate::runs::{Layout, Unpacker};
use crate::{Cases, Packed, varint};

/// The most cases that a block may hold.
pub(crate) const MAX_BLOCK_CASES: u64 = 1 << 24;

/// What the index knows of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    /// Its position among the blocks of the file.
    pub(crate) number: usize,
    pub(crate) offset: u64,
    pub(crate) count: u64,
    pub(crate) first: Vec<u128>,
    pub(crate) last: Vec<u128>,
}

impl Entry {
    pub(crate) fn put(&self, to: &mut Vec<u8>) {
        varint::put(to, self.count.into());
        self.first.iter().chain(&self.last).for_each(|&bits| varint::put(to, bits));
    }

    pub(crate) fn take(from: &mut &[u8], arity: usize, number: usize, offset: u64) -> Result<Self, Fault> {
        let count = varint::take_up_to(from, MAX_BLOCK_CASES)?;
        let mut key = || (0..arity).map(|_| varint::take(from)).collect::<Result<Vec<_>, _>>();
        let (first, last) = (key()?, key()?);
        ensure(count > 0 && first <= last, "its range of inputs is empty")?;
        Ok(Self { number, offset, count, first, last })
    }

    /// Whether any input from `first` to `last` has each argument in one of its `runs`.
    pub(crate) fn meets(&self, runs: &[Vec<(u128, u128)>]) -> bool {
        meets(runs, Some(&self.first), Some(&self.last))
    }
}

/// A bound binds a later argument only while the earlier ones equal the bound's.
fn meets(runs: &[Vec<(u128, u128)>], low: Option<&[u128]>, high: Option<&[u128]>) -> bool {
    let Some((own, later)) = runs.split_first() else { return true };
    let (least, greatest) = (low.map_or(0, |key| key[0]), high.map_or(u128::MAX, |key| key[0]));
    let fits = |value: u128| {
        let [low, high] = [low, high].map(|key| key.filter(|key| key[0] == value).map(|key| &key[1..]));
        meets(later, low, high)
    };
    // At most two values of a run are bounds, so its first three decide.
    own.iter().any(|&(start, end)| (start.max(least)..=end.min(greatest)).take(3).any(fits))
}

/// The payload of the block for `packed`, and its entry.
pub(crate) fn encode(
    mut packed: Packed,
    number: usize,
    offset: u64,
    compressor: &mut zstd::bulk::Compressor,
) -> (Vec<u8>, Entry) {
    packed.end_run();
    let [first, last] = [&packed.first, &packed.last].map(|row| row[..packed.layout.arity].to_vec());
    let entry = Entry { number, offset, count: packed.len(), first, last };
    let mut payload = Vec::new();
    entry.put(&mut payload);
    packed.streams.iter().for_each(|stream| put_compressed(&mut payload, stream, compressor));
    (payload, entry)
}

/// Reads the cases of one block, and checks them against its entry.
pub(crate) struct BlockReader<'a> {
    entry: &'a Entry,
    unpacker: Unpacker,
    started: bool,
}

impl<'a> BlockReader<'a> {
    pub(crate) fn open(store: &Store, layout: &Arc<Layout>, entry: &'a Entry) -> Result<Self, Fault> {
        let (payload, _) = store.frame(entry.offset, Kind::Block)?;
        let mut rest = payload.as_slice();
        let own = Entry::take(&mut rest, layout.arity, entry.number, entry.offset)?;
        ensure(own == *entry, "it is not the block that the index describes")?;
        let mut room = Kind::Block.max_raw_bytes();
        let mut stream = |_| take_compressed(&mut rest, room).inspect(|raw| room -= raw.len() as u64);
        let streams = (0..layout.streams()).map(&mut stream).collect::<Result<_, _>>()?;
        ensure(rest.is_empty(), "it has bytes after its last stream")?;
        Ok(Self { entry, unpacker: Unpacker::new(layout.clone(), streams, entry.count), started: false })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.unpacker.bytes()
    }

    /// Replaces the rows of `cases` by the next batch, which is empty at the end.
    pub(crate) fn fill(&mut self, cases: &mut Cases) -> Result<(), Fault> {
        self.unpacker.fill(cases)?;
        let Some(last) = cases.len().checked_sub(1) else { return Ok(()) };
        let starts_well = self.started || cases.compare_key(0, &self.entry.first).is_eq();
        let end = cases.compare_key(last, &self.entry.last);
        self.started = true;
        let ends_well = if self.unpacker.is_done() { end.is_eq() } else { end.is_lt() };
        ensure(starts_well && ends_well, "its cases are not in its stated range")
    }
}
