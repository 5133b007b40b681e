//! The frames that hold no cases, and the two ways to learn what a file holds: its index, or a scan.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::block::Entry;
use crate::cases::Causes;
use crate::error::{Fault, ensure};
use crate::frame::{HEAD_BYTES, Head, Kind, PREAMBLE_BYTES, Seal, Store, take_compressed};
use crate::{Coverage, Damage, Header, Place, varint};

/// What a chunk wants later stages of its search to know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The stage of the chunk.
    pub stage: u64,
    /// The number of the chunk.
    pub chunk: u64,
    /// Bytes that only the search understands.
    pub bytes: Vec<u8>,
}

impl Note {
    pub(crate) fn put(&self, to: &mut Vec<u8>) {
        varint::put(to, self.stage.into());
        varint::put(to, self.chunk.into());
        varint::put_bytes(to, &self.bytes);
    }

    pub(crate) fn parse_all(payload: &[u8]) -> Result<Vec<Self>, Fault> {
        let (raw, mut notes) = (expand(payload, Kind::Notes)?, Vec::new());
        let mut rest = raw.as_slice();
        while !rest.is_empty() {
            let stage = varint::take_up_to(&mut rest, u64::MAX)?;
            let chunk = varint::take_up_to(&mut rest, u64::MAX)?;
            notes.push(Self { stage, chunk, bytes: varint::take_bytes(&mut rest)?.to_vec() });
        }
        Ok(notes)
    }
}

/// The state of the search when all the frames before this one had been written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) coverage: Coverage,
    /// The number of blocks before it.
    pub(crate) blocks: usize,
    pub(crate) causes: Vec<String>,
}

impl Checkpoint {
    pub(crate) fn parse(payload: &[u8], header: &Header) -> Result<Self, Fault> {
        let checkpoint: Self = parse_json(payload, Kind::Checkpoint)?;
        ensure(checkpoint.coverage.fits(header), "its shards or counts do not fit the header")?;
        Ok(checkpoint)
    }

    pub(crate) fn causes(&self) -> Causes {
        let mut causes = Causes::default();
        self.causes.iter().for_each(|cause| causes.add(&cause.as_str().into()));
        causes
    }
}

fn expand(mut payload: &[u8], kind: Kind) -> Result<Vec<u8>, Fault> {
    take_compressed(&mut payload, kind.max_raw_bytes())
}

fn parse_json<T: DeserializeOwned>(payload: &[u8], kind: Kind) -> Result<T, Fault> {
    serde_json::from_slice(&expand(payload, kind)?)
        .map_err(|error| Fault::bad(format!("it is malformed ({})", error.to_string().escape_debug())))
}

pub(crate) fn parse_header(payload: &[u8]) -> Result<Header, Fault> {
    let header: Header = parse_json(payload, Kind::Header)?;
    header.validate().map_err(Fault::Bad)?;
    Ok(header)
}

/// The header, and the offset after it.
pub(crate) fn read_header(store: &Store) -> Result<(Header, u64), Fault> {
    let (payload, end) = store.frame(PREAMBLE_BYTES, Kind::Header)?;
    Ok((parse_header(&payload)?, end))
}

/// The index, before compression: the offset of the last checkpoint, then each block's offset and entry.
pub(crate) fn encode_index(checkpoint: u64, blocks: &[Entry]) -> Vec<u8> {
    let mut raw = Vec::new();
    varint::put(&mut raw, checkpoint.into());
    for entry in blocks {
        varint::put(&mut raw, entry.offset.into());
        entry.put(&mut raw);
    }
    raw
}

/// The inverse of [`encode_index`]. Blocks lie apart in the file, so there are few unless the file is large.
pub(crate) fn parse_index(payload: &[u8], arity: usize, length: u64) -> Result<(u64, Vec<Entry>), Fault> {
    let (raw, mut blocks) = (expand(payload, Kind::Index)?, Vec::<Entry>::new());
    let mut rest = raw.as_slice();
    let checkpoint = varint::take_up_to(&mut rest, length)?;
    while !rest.is_empty() {
        let offset = varint::take_up_to(&mut rest, checkpoint)?;
        ensure(blocks.last().is_none_or(|last| last.offset + HEAD_BYTES < offset), "its blocks overlap")?;
        blocks.push(Entry::take(&mut rest, arity, blocks.len(), offset)?);
    }
    Ok((checkpoint, blocks))
}

/// What a file holds up to its last checkpoint.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub(crate) blocks: Vec<Entry>,
    pub(crate) checkpoint: Checkpoint,
}

impl Contents {
    /// Reads the index of a closed file.
    pub(crate) fn indexed(store: &Store, header: &Header, seal: Seal) -> Result<Self, Damage> {
        let index = store.frame(seal.index, Kind::Index).and_then(|(payload, end)| {
            ensure(end == seal.length, "it does not end where the file should")?;
            parse_index(&payload, header.signature.arity(), store.length)
        });
        let (offset, blocks) = index.map_err(|fault| fault.at(Place::Index, seal.index))?;
        let checkpoint = store.frame(offset, Kind::Checkpoint).and_then(|(payload, _)| {
            let checkpoint = Checkpoint::parse(&payload, header)?;
            ensure(checkpoint.blocks == blocks.len(), "it disagrees with the index")?;
            Ok(checkpoint)
        });
        Ok(Self { checkpoint: checkpoint.map_err(|fault| fault.at(Place::Checkpoint, offset))?, blocks })
    }
}

/// The result of reading frames in order, up to the first bad one.
#[derive(Debug, Default)]
pub(crate) struct Scan {
    pub(crate) contents: Contents,
    /// The frames of notes before the last checkpoint.
    pub(crate) notes: Vec<Head>,
    pub(crate) checkpoints: u64,
    /// The offset after the last checkpoint.
    pub(crate) end: u64,
    /// The bad frame, and whether it is only cut short.
    pub(crate) fault: Option<(Damage, bool)>,
}

impl Scan {
    /// Scans from `start`, the end of the header.
    pub(crate) fn run(store: &Store, header: &Header, start: u64) -> Self {
        let (mut scan, mut offset) = (Self { end: start, ..Self::default() }, start);
        while offset < store.length {
            let head = store.head(offset);
            let place = place_of(store.stated_kind(offset), scan.contents.blocks.len());
            match head.and_then(|head| scan.absorb(store, header, head).map(|()| head.end)) {
                Ok(end) => offset = end,
                Err(fault) => {
                    let is_torn = matches!(fault, Fault::CutShort);
                    scan.fault = Some((fault.at(place, offset), is_torn));
                    break;
                }
            }
        }
        scan.contents.blocks.truncate(scan.contents.checkpoint.blocks);
        scan.notes.retain(|head| head.offset < scan.end);
        scan
    }

    fn absorb(&mut self, store: &Store, header: &Header, head: Head) -> Result<(), Fault> {
        let (payload, blocks) = (store.payload(head)?, &mut self.contents.blocks);
        match head.kind {
            Kind::Block => {
                blocks.push(Entry::take(
                    &mut &*payload,
                    header.signature.arity(),
                    blocks.len(),
                    head.offset,
                )?);
            }
            Kind::Notes => self.notes.push(head),
            Kind::Checkpoint => {
                let checkpoint = Checkpoint::parse(&payload, header)?;
                ensure(checkpoint.blocks == blocks.len(), "blocks before it are missing")?;
                (self.contents.checkpoint, self.end) = (checkpoint, head.end);
                self.checkpoints += 1;
            }
            Kind::Header | Kind::Index => {}
        }
        Ok(())
    }
}

/// The place of a frame after `blocks` blocks. One of unknown kind is taken for a block.
pub(crate) fn place_of(kind: Option<Kind>, blocks: usize) -> Place {
    match kind.unwrap_or(Kind::Block) {
        Kind::Header => Place::Header,
        Kind::Block => Place::Block(blocks),
        Kind::Notes | Kind::Checkpoint => Place::Checkpoint,
        Kind::Index => Place::Index,
    }
}
