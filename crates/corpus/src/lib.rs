//! The corpus file format: the cases that a search found, with all that is needed to replay them.
//!
//! A corpus is a [`Header`] (what was searched), compressed blocks of [`Cases`], and checkpoints, each
//! with the [`Coverage`] and the [`Summary`] so far. A [`Writer`] only appends, so whatever stops it, the
//! file is good up to its last checkpoint. A [`Reader`] trusts nothing in the file, and runs nothing that
//! it names. `docs/corpus.md` specifies the bytes.

mod block;
mod cases;
mod coverage;
mod cursor;
mod diff;
mod error;
mod frame;
mod header;
mod index;
mod inspect;
mod merge;
mod output;
mod profile;
mod reader;
mod runs;
mod source;
mod summary;
mod varint;
mod writer;

pub use cases::{Case, Cases, Column, Extras, Hardness};
pub use coverage::{Coverage, Part, Position, Shard};
pub use cursor::Batches;
pub use diff::{Change, Diff};
pub use error::{Damage, Error, Place};
pub use frame::{FORMAT_VERSION, MAGIC};
pub use header::{DEFAULT_KEEP, Difference, Header};
pub use index::Note;
pub use inspect::Inspection;
pub use merge::merge;
pub use profile::{Profile, Stretch};
pub use reader::Reader;
pub use runs::Packed;
pub use source::{Source, Surroundings};
pub use summary::{Flood, Peak, Record, Summary, Tally};
pub use writer::Writer;
