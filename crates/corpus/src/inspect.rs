//! Checking every byte of a corpus, and saving what is intact.
//!
//! Every byte of a file is under a checksum, and a closed file states its length. After a frame whose head is
//! bad, the walk goes on at the next marker that has a good head behind it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::block::{BlockReader, Entry};
use crate::cursor::Union;
use crate::error::{Fault, ensure};
use crate::frame::{HEAD_BYTES, Head, Kind, MARKER, PREAMBLE_BYTES, Seal, Store};
use crate::index::{Checkpoint, Contents, Note, parse_header, place_of};
use crate::output::is_same_file;
use crate::runs::Layout;
use crate::{Cases, Damage, Error, Header, Part, Place, Reader, Writer};

/// The result of checking a corpus.
#[derive(Debug)]
pub struct Inspection {
    store: Store,
    header: Option<Header>,
    /// The blocks that are intact.
    blocks: Vec<Entry>,
    /// The last checkpoint that is intact, and its offset.
    checkpoint: Option<(Checkpoint, u64)>,
    damage: Vec<Damage>,
    is_closed: bool,
}

impl Inspection {
    /// Checks a file. It is an error only if that cannot be read, or is no corpus at all.
    pub fn of(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::of_store(Store::open(path.as_ref())?)
    }

    /// Checks a corpus that is in memory. Messages call it `name`.
    pub fn of_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        Self::of_store(Store::of_bytes(name, bytes))
    }

    fn of_store(store: Store) -> Result<Self, Error> {
        let (seal, damage) = match store.seal() {
            Ok(seal) => (seal, Vec::new()),
            Err(Error::Damaged { damage, .. }) => (None, vec![damage]),
            Err(other) => return Err(other),
        };
        let frames = walk(&store, seal.map_or(store.length, |seal| seal.length));
        let heads = || frames.iter().filter_map(|(_, head)| head.as_ref().ok());
        let header = heads()
            .filter(|head| head.kind == Kind::Header)
            .find_map(|&head| parse_header(&store.payload(head).ok()?).ok());
        let index = header.as_ref().zip(seal).map(|(header, seal)| Contents::indexed(&store, header, seal));
        let mut inspection =
            Self { store, header, blocks: Vec::new(), checkpoint: None, damage, is_closed: seal.is_some() };
        inspection.check_frames(frames, seal);
        if inspection.damage.is_empty() {
            inspection.damage.extend(inspection.check_whole(seal, index).err());
        }
        Ok(inspection)
    }

    fn check_frames(&mut self, frames: Vec<(u64, Result<Head, Fault>)>, seal: Option<Seal>) {
        let (mut blocks, layout) = (0, self.header.as_ref().map(Layout::of));
        for (offset, head) in frames {
            let place = match head {
                _ if offset == PREAMBLE_BYTES => Place::Header,
                Err(_) if seal.is_some_and(|seal| seal.index == offset) => Place::Index,
                Ok(head) => place_of(Some(head.kind), blocks),
                Err(_) => place_of(self.store.stated_kind(offset), blocks),
            };
            let checked = head.and_then(|head| self.check_frame(head, blocks, layout.as_ref()));
            self.damage.extend(checked.err().map(|fault| fault.at(place, offset)));
            blocks += usize::from(matches!(place, Place::Block(_)));
        }
    }

    fn check_frame(&mut self, head: Head, number: usize, layout: Option<&Arc<Layout>>) -> Result<(), Fault> {
        let payload = self.store.payload(head)?;
        ensure(head.offset > PREAMBLE_BYTES || head.kind == Kind::Header, "it is of the wrong kind")?;
        match (head.kind, self.header.as_ref().zip(layout)) {
            (Kind::Header, _) => ensure(Some(parse_header(&payload)?) == self.header, "its copies differ")?,
            (Kind::Notes, _) => drop(Note::parse_all(&payload)?),
            (Kind::Checkpoint, Some((header, _))) => {
                self.checkpoint = Some((Checkpoint::parse(&payload, header)?, head.offset));
            }
            (Kind::Block, Some((header, layout))) => {
                let entry = Entry::take(&mut &*payload, layout.arity, number, head.offset)?;
                let (mut reader, mut cases) =
                    (BlockReader::open(&self.store, layout, &entry)?, header.cases());
                while reader.fill(&mut cases).map(|()| !cases.is_empty())? {}
                self.blocks.push(entry);
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks that intact frames agree with each other.
    fn check_whole(&self, seal: Option<Seal>, index: Option<Result<Contents, Damage>>) -> Result<(), Damage> {
        let header = self.header.as_ref().ok_or_else(|| Fault::CutShort.at(Place::Header, PREAMBLE_BYTES))?;
        if let (Some(seal), Some(index)) = (seal, index) {
            let at_end = |fault: Fault| fault.at(Place::End, seal.length);
            ensure(self.store.length == seal.length, "bytes follow the index").map_err(at_end)?;
            let at_index = |fault: Fault| fault.at(Place::Index, seal.index);
            ensure(index?.blocks == self.blocks, "it does not list the blocks of the file")
                .map_err(at_index)?;
        }
        let Some((checkpoint, offset)) = &self.checkpoint else { return Ok(()) };
        let at_checkpoint = |fault: Fault| fault.at(Place::Checkpoint, *offset);
        let covered = self.blocks.iter().filter(|entry| entry.offset < *offset);
        ensure(covered.clone().count() == checkpoint.blocks, "blocks before it are missing")
            .map_err(at_checkpoint)?;
        if header.method == "sweep" && checkpoint.coverage.is_finished() {
            let due = checkpoint.coverage.summary().disagreements.min(header.keep.unwrap_or(u64::MAX).into());
            let present: u128 = covered.map(|entry| u128::from(entry.count)).sum();
            let cause = format!("it calls for {due} cases, but the blocks hold {present}");
            ensure(present >= due, &cause).map_err(at_checkpoint)?;
        }
        Ok(())
    }

    /// Each fault, in the order of the file; none if it is intact.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    /// The header, if either of its copies is intact.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    /// Whether the file says that its writer closed it.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether the file is intact and its counts are those of the whole domain.
    pub fn is_complete(&self) -> bool {
        let state = self.header.as_ref().zip(self.checkpoint.as_ref());
        self.damage.is_empty() && state.is_some_and(|(header, (last, _))| last.coverage.is_complete(header))
    }

    /// The number of intact blocks.
    pub fn intact_blocks(&self) -> usize {
        self.blocks.len()
    }

    /// The number of cases in them.
    pub fn intact_cases(&self) -> u64 {
        self.blocks.iter().map(|entry| entry.count).sum()
    }

    /// Writes the cases of the intact blocks, and the last intact counts, to a new corpus. That is marked as
    /// salvaged, and is never complete, unless the search had finished and nothing of it is lost.
    pub fn salvage(&self, output: &Path, force: bool) -> Result<Reader, Error> {
        let path = self.store.path.display();
        let header = self.header.as_ref().ok_or_else(|| {
            Error::Invalid(format!(
                "nothing can be salvaged from {path}, which has no intact header; search again"
            ))
        })?;
        if is_same_file(self.store.path.metadata(), output.metadata()) {
            return Err(Error::Invalid(format!(
                "{path} cannot be salvaged into itself; choose another name"
            )));
        }
        let unknown = || Checkpoint { coverage: Part::default().into(), ..Checkpoint::default() };
        let mut last = self.checkpoint.as_ref().map_or_else(unknown, |(last, _)| last.clone());
        last.coverage.mark_salvaged(last.blocks != self.blocks.len());
        let empty = Cases { causes: last.causes(), ..header.cases() };
        let blocks = self.blocks.iter().map(|entry| (&self.store, entry)).collect();
        let mut writer = Writer::create(output, header.clone(), force)?;
        writer.push_all(Union::new(Layout::of(header), empty, blocks))?;
        writer.close(last.coverage, &AtomicBool::new(false))
    }
}

/// The offset and the head of each frame before `end`.
fn walk(store: &Store, end: u64) -> Vec<(u64, Result<Head, Fault>)> {
    let (mut frames, mut offset) = (Vec::new(), PREAMBLE_BYTES);
    while offset < end && offset <= store.length {
        let head = store.head(offset);
        let next = head.as_ref().map_or_else(|_| next_head(store, offset + 1), |head| Some(head.end));
        frames.push((offset, head));
        offset = next.unwrap_or(end);
    }
    frames
}

/// The offset of the first good head at or after `start`.
fn next_head(store: &Store, start: u64) -> Option<u64> {
    const WINDOW: u64 = 1 << 12;
    (start..store.length).step_by(WINDOW as usize).find_map(|offset| {
        let bytes = store.read(offset, (WINDOW + HEAD_BYTES).min(store.length - offset)).ok()?;
        let is_head = |head: &[u8]| head.starts_with(&MARKER) && Head::parse(head, 0).is_ok();
        Some(offset + bytes.windows(HEAD_BYTES as usize).position(is_head)? as u64)
    })
}
