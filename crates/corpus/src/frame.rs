//! The outer layer of the file: a preamble, then frames, each with its length and checksums.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::error::{Fault, ensure};
use crate::{Damage, Error, Place, varint};

/// The first bytes of every corpus. As in PNG, the high bit and the line ends reveal a transfer as text.
pub const MAGIC: [u8; 8] = *b"\x89HWC\r\n\x1a\n";
/// The version of the format that this release writes. It reads every version up to this one.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) const PREAMBLE_BYTES: u64 = 32;
pub(crate) const HEAD_BYTES: u64 = 16;
pub(crate) const MARKER: [u8; 3] = *b"\xF7hw";
/// The most bytes in a frame.
pub(crate) const MAX_FRAME_BYTES: u64 = 32 << 20;

/// What a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Kind {
    Header = b'H',
    Block = b'B',
    Notes = b'N',
    Checkpoint = b'C',
    Index = b'I',
}

impl Kind {
    /// The most bytes that a frame of this kind may expand to.
    pub(crate) fn max_raw_bytes(self) -> u64 {
        match self {
            Self::Header | Self::Block | Self::Notes => 8 << 20,
            Self::Checkpoint | Self::Index => MAX_FRAME_BYTES,
        }
    }

    fn of(byte: u8) -> Option<Self> {
        [Self::Header, Self::Block, Self::Notes, Self::Checkpoint, Self::Index]
            .into_iter()
            .find(|&kind| kind as u8 == byte)
    }
}

/// Where the index of a closed file lies. A file that is being written, or whose writer died, has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seal {
    pub(crate) index: u64,
    pub(crate) length: u64,
}

pub(crate) fn preamble(seal: Option<Seal>) -> Vec<u8> {
    let Seal { index, length } = seal.unwrap_or(Seal { index: 0, length: 0 });
    checksummed(
        [&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &index.to_le_bytes(), &length.to_le_bytes()].concat(),
    )
}

pub(crate) fn frame(kind: Kind, payload: &[u8]) -> Vec<u8> {
    let (length, checksum) = (payload.len() as u32, crc32fast::hash(payload));
    let head = [&MARKER[..], &[kind as u8], &length.to_le_bytes(), &checksum.to_le_bytes()].concat();
    [&checksummed(head), payload].concat()
}

fn checksummed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Whether `bytes` have this checksum. A fuzzer could never get past a real check.
#[allow(unexpected_cfgs, reason = "cargo-fuzz sets it")]
fn matches(bytes: &[u8], checksum: &[u8]) -> bool {
    cfg!(fuzzing) || u64::from(crc32fast::hash(bytes)) == little_endian(checksum)
}

/// Appends the length of `raw`, and then its compressed form with the length of that.
pub(crate) fn put_compressed(to: &mut Vec<u8>, raw: &[u8], compressor: &mut zstd::bulk::Compressor) {
    varint::put(to, raw.len() as u128);
    let compressed = compressor.compress(raw).ok().filter(|compressed| compressed.len() < raw.len());
    varint::put_bytes(to, compressed.as_deref().unwrap_or(raw));
}

/// The inverse of [`put_compressed`], for at most `limit` bytes.
pub(crate) fn take_compressed(from: &mut &[u8], limit: u64) -> Result<Vec<u8>, Fault> {
    let length = varint::take_up_to(from, limit)? as usize;
    let stored = varint::take_bytes(from)?;
    if stored.len() == length {
        return Ok(stored.to_vec());
    }
    let raw = zstd::bulk::decompress(stored, length).ok().filter(|raw| raw.len() == length);
    raw.ok_or_else(|| Fault::bad("it does not decompress to its stated length"))
}

/// The fixed part of a frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub(crate) kind: Kind,
    pub(crate) offset: u64,
    pub(crate) end: u64,
    checksum: [u8; 4],
}

impl Head {
    pub(crate) fn parse(bytes: &[u8], offset: u64) -> Result<Self, Fault> {
        ensure(bytes[..3] == MARKER && matches(&bytes[..12], &bytes[12..16]), "its head fails its checksum")?;
        let kind = Kind::of(bytes[3]).ok_or_else(|| Fault::bad("it is of an unknown kind"))?;
        let length = little_endian(&bytes[4..8]);
        ensure(length <= MAX_FRAME_BYTES, "its length is beyond the format's limit")?;
        let checksum = [bytes[8], bytes[9], bytes[10], bytes[11]];
        Ok(Self { kind, offset, end: offset + HEAD_BYTES + length, checksum })
    }
}

#[derive(Debug)]
enum Bytes {
    File(File),
    Memory(Vec<u8>),
}

/// The bytes of a corpus.
#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) path: PathBuf,
    pub(crate) length: u64,
    bytes: Bytes,
}

impl Store {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::Read { path: path.to_owned(), cause };
        // Opening a named pipe would wait for a writer, and a corpus is not read in order.
        if !path.metadata().map_err(failed)?.is_file() {
            return Err(Error::NotACorpus { path: path.to_owned() });
        }
        Self::of_file(path, File::open(path))
    }

    pub(crate) fn of_file(path: &Path, file: std::io::Result<File>) -> Result<Self, Error> {
        let measured = file.and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) = measured.map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
        Ok(Self { path: path.to_owned(), length, bytes: Bytes::File(file) })
    }

    pub(crate) fn of_bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self { path: name.into(), length: bytes.len() as u64, bytes: Bytes::Memory(bytes) }
    }

    pub(crate) fn damaged(&self, damage: Damage) -> Error {
        Error::Damaged { path: self.path.clone(), damage }
    }

    /// Reads a range, having first checked that the file is that long.
    pub(crate) fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>, Fault> {
        let end = offset.checked_add(length).filter(|&end| end <= self.length).ok_or(Fault::CutShort)?;
        match &self.bytes {
            Bytes::Memory(bytes) => Ok(bytes[offset as usize..end as usize].to_vec()),
            Bytes::File(file) => {
                let mut bytes = vec![0; length as usize];
                file.read_exact_at(&mut bytes, offset).map_err(Fault::Io)?;
                Ok(bytes)
            }
        }
    }

    /// Reads the preamble.
    pub(crate) fn seal(&self) -> Result<Option<Seal>, Error> {
        let damaged = |fault: Fault| self.damaged(fault.at(Place::Preamble, 0));
        let bytes = self.read(0, self.length.min(PREAMBLE_BYTES)).map_err(damaged)?;
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())])
            && !self.head(PREAMBLE_BYTES).is_ok_and(|head| head.kind == Kind::Header)
        {
            return Err(Error::NotACorpus { path: self.path.clone() });
        } else if self.length < PREAMBLE_BYTES {
            return Err(damaged(Fault::CutShort));
        }
        ensure(matches(&bytes[..28], &bytes[28..]), "it fails its checksum").map_err(damaged)?;
        let version = little_endian(&bytes[8..12]) as u32;
        if version != FORMAT_VERSION {
            return Err(Error::Newer { path: self.path.clone(), version });
        }
        let seal = Seal { index: little_endian(&bytes[12..20]), length: little_endian(&bytes[20..28]) };
        Ok((seal.length > 0).then_some(seal))
    }

    pub(crate) fn head(&self, offset: u64) -> Result<Head, Fault> {
        Head::parse(&self.read(offset, HEAD_BYTES)?, offset)
    }

    /// The kind that the frame at `offset` claims, whether or not its head is good.
    pub(crate) fn stated_kind(&self, offset: u64) -> Option<Kind> {
        Kind::of(self.read(offset + MARKER.len() as u64, 1).ok()?[0])
    }

    pub(crate) fn payload(&self, head: Head) -> Result<Vec<u8>, Fault> {
        let payload = self.read(head.offset + HEAD_BYTES, head.end - head.offset - HEAD_BYTES)?;
        ensure(matches(&payload, &head.checksum), "it fails its checksum")?;
        Ok(payload)
    }

    /// The payload of the frame at `offset`, which must be of this kind, and the offset after it.
    pub(crate) fn frame(&self, offset: u64, kind: Kind) -> Result<(Vec<u8>, u64), Fault> {
        let head = self.head(offset)?;
        ensure(head.kind == kind, "it is of the wrong kind")?;
        Ok((self.payload(head)?, head.end))
    }
}
