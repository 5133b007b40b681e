//! Shows what a corpus holds: the search, its counts, and how far it came.

use std::collections::BTreeMap;
use std::path::Path;

use halfway_corpus::{FORMAT_VERSION, Reader, Source};
use serde::Serialize;

use crate::hard::Skipped;
use crate::values::mode_name;
use crate::{Basis, Findings, Result, Rounding, Shard, Signature};

/// The examples in a result, as a search gives them.
const EXAMPLES: usize = 20;

/// All that is known of a corpus. Devices are given by name, since another release may have written it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The command that found the cases: `sweep`, `hunt`, `hard` or `minimize`.
    pub method: String,
    /// The release that wrote it.
    pub version: String,
    /// The words of a command line that repeats the whole search, if they were recorded.
    pub command: Vec<String>,
    /// The function under test.
    pub kernel: Option<String>,
    /// Its file.
    pub source: Option<String>,
    /// The arguments and the result.
    pub signature: Signature,
    /// The device that ran the kernel.
    pub on: String,
    /// `exact`, or the device that ran the reference.
    pub against: String,
    /// The reference's function, if that is another.
    pub against_kernel: Option<String>,
    /// Whether NaNs with different bits disagree.
    pub nan_bits: bool,
    /// The spec, if one was used.
    pub spec: Option<String>,
    /// How it was rounded.
    #[serde(serialize_with = "mode_name")]
    pub round: Rounding,
    /// The ranges; none for every input.
    pub domain: Vec<String>,
    /// What else decided the result, each named as its option is.
    pub settings: BTreeMap<String, String>,
    /// What was recorded but may differ between shards.
    pub remarks: BTreeMap<String, String>,
    /// What the cases rest on.
    #[serde(flatten)]
    pub basis: Basis,
    /// The search's own further counts.
    pub counters: BTreeMap<String, u128>,
    /// What was found.
    #[serde(flatten)]
    pub contents: Contents,
    /// The floods of a search for hard cases, if it skipped them.
    #[serde(flatten)]
    pub skipped: Option<Skipped>,
    /// The time that the search has run, over all shards.
    pub seconds: f64,
    /// Whether its search closed it, and is neither running nor killed.
    pub closed: bool,
    /// The shards that are present.
    pub shards: Vec<Part>,
    /// Those that are not.
    pub missing: Vec<Shard>,
    /// Those that have not run to their end.
    pub unfinished: Vec<Shard>,
    /// The number of cases stored.
    pub stored: u64,
    /// How many were to be stored besides the worst; `None` for all.
    pub keep: Option<u64>,
    /// What each case has besides its input.
    pub columns: Vec<&'static str>,
    /// The size of the file.
    pub bytes: u64,
    /// The number of its blocks of cases.
    pub blocks: usize,
    /// The version of the file format.
    pub format_version: u32,
    /// Whether the method, run to its end, tries every input.
    #[serde(skip)]
    pub exhaustive: bool,
    /// Whether every input that was covered was also settled.
    #[serde(skip)]
    pub decided: bool,
}

/// What a corpus's search found.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Contents {
    /// The disagreements of a sweep or a hunt.
    Disagreements(Box<Findings>),
    /// Hard cases, or chosen vectors.
    #[non_exhaustive]
    Cases {
        /// Whether the counts are those of the whole domain.
        complete: bool,
        /// The inputs covered.
        inputs: u128,
        /// The cases found.
        found: u128,
        /// The ranges of bit patterns that could not be decided.
        undecided: Vec<String>,
    },
}

/// One shard of a corpus.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// Which.
    pub shard: Shard,
    /// Whether it ran to its end.
    pub finished: bool,
    /// Whether it was saved from a damaged file, and may lack cases.
    pub salvaged: bool,
    /// How far it has come, unless it has finished.
    pub position: Option<Position>,
    /// The inputs that it covers.
    pub inputs: u128,
}

/// How far a shard has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// The stage, from 0.
    pub stage: u64,
    /// The shard's chunks below this are done.
    pub chunk: u64,
    /// The number of chunks in the stage.
    pub chunks: u64,
}

/// Describes a corpus.
pub fn info(corpus: impl AsRef<Path>) -> Result<Outcome> {
    Outcome::of(&Reader::open(corpus)?)
}

impl Outcome {
    pub(super) fn of(corpus: &Reader) -> Result<Self> {
        let (header, coverage) = (corpus.header().clone(), corpus.coverage());
        let name = |source: &Option<Source>| source.as_ref().map(|source| source.function.clone());
        let shards = coverage.parts().iter().map(|part| {
            let halfway_corpus::Position { stage, chunk, chunks } = part.position;
            Part {
                shard: part.shard,
                finished: part.finished,
                salvaged: part.salvaged,
                position: (!part.finished).then_some(Position { stage, chunk, chunks }),
                inputs: part.summary.inputs,
            }
        });
        Ok(Self {
            basis: Basis::recorded(&header),
            kernel: name(&header.kernel),
            against_kernel: name(&header.against_kernel),
            method: header.method,
            version: header.version,
            command: header.command,
            source: header.kernel.map(|source| source.text),
            signature: Signature(header.signature),
            on: header.on,
            against: header.against,
            nan_bits: header.nan_bits,
            spec: header.spec,
            round: header.rounding,
            domain: header.ranges,
            settings: header.settings,
            remarks: header.remarks,
            counters: corpus.summary().counters.clone(),
            contents: Contents::of(corpus)?,
            skipped: Skipped::recorded(corpus)?,
            seconds: coverage.seconds(),
            closed: corpus.is_closed(),
            shards: shards.collect(),
            missing: coverage.missing(),
            unfinished: coverage.unfinished(),
            stored: corpus.stored()?,
            keep: header.keep,
            columns: header.columns.iter().map(|column| column.name()).collect(),
            bytes: corpus.bytes(),
            blocks: corpus.blocks(),
            format_version: FORMAT_VERSION,
            exhaustive: header.exhaustive,
            decided: corpus.summary().is_decided(),
        })
    }

    /// Whether the counts are those of the whole domain.
    pub fn is_complete(&self) -> bool {
        match &self.contents {
            Contents::Disagreements(findings) => findings.complete,
            Contents::Cases { complete, .. } => *complete,
        }
    }
}

impl Contents {
    fn of(corpus: &Reader) -> Result<Self> {
        let (header, summary, complete) = (corpus.header(), corpus.summary(), corpus.is_complete());
        if header.kernel.is_some() && matches!(header.method.as_str(), "sweep" | "hunt") {
            let is_counted_only = header.keep == Some(0) && summary.largest_error().is_none();
            let examples = (!is_counted_only).then(|| corpus.first(EXAMPLES)).transpose()?;
            let findings = Findings::new(header, summary, complete, examples.as_ref());
            return Ok(Self::Disagreements(Box::new(findings)));
        }
        let ty = header.signature.parameters[0].ty;
        let range = |&(low, high): &(u128, u128)| format!("{}..={}", ty.hex(low), ty.hex(high));
        let undecided = summary.undecided_ranges.iter().map(range).collect();
        Ok(Self::Cases { complete, inputs: summary.inputs, found: summary.disagreements, undecided })
    }
}
