//! Which chunks of a search a corpus covers.
//!
//! Shard I/N is the residue class of I modulo N. Two classes meet exactly when their residues agree modulo
//! the gcd of their moduli, and one holds the other if, besides, its modulus divides the other's. A corpus
//! lists disjoint shards, each with its own counts, so merging never counts a chunk twice.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Header, Summary};

/// The chunks whose number is `index` modulo `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    count: u32,
    index: u32,
}

impl Shard {
    /// Every chunk.
    pub const WHOLE: Self = Self { index: 0, count: 1 };
    /// The most shards in a search. A merged corpus holds the counts of each.
    pub const MAX_COUNT: u32 = 1 << 14;

    /// Shard `index` of `count`, if there is one.
    pub fn new(index: u32, count: u32) -> Option<Self> {
        (index < count && count <= Self::MAX_COUNT).then_some(Self { index, count })
    }

    /// Its number, from 0.
    pub fn index(self) -> u32 {
        self.index
    }

    /// The number of shards.
    pub fn count(self) -> u32 {
        self.count
    }

    /// How many of its chunks have a number below `end`.
    pub fn chunks_below(self, end: u64) -> u64 {
        end.saturating_sub(self.index.into()).div_ceil(self.count.into())
    }

    fn meets(self, other: Self) -> bool {
        let common = gcd(self.count, other.count);
        self.index % common == other.index % common
    }

    fn holds(self, other: Self) -> bool {
        other.count.is_multiple_of(self.count) && other.index % self.count == self.index
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Default for Shard {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = |(index, count): (&str, &str)| Self::new(index.parse().ok()?, count.parse().ok()?);
        text.split_once('/').and_then(parse).ok_or_else(|| {
            let limit = Self::MAX_COUNT;
            Error::Invalid(format!(
                "{text:?} is not a shard; write I/N, with I from 0 to N - 1 and N at most {limit}, as in 0/4"
            ))
        })
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// How far a search has come: through every earlier stage, and every chunk of its shard below `chunk`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The stage, from 0.
    pub stage: u64,
    /// The number of a chunk in that stage.
    pub chunk: u64,
    /// The number of chunks in that stage, in all shards together.
    pub chunks: u64,
}

/// What one shard has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Which shard.
    pub shard: Shard,
    /// The number of chunks in the first stage, once that is known. All shards of a search agree on it.
    pub first_chunks: Option<u64>,
    /// How far it has come.
    pub position: Position,
    /// Whether it has run to its end.
    pub finished: bool,
    /// Whether cases were lost to damage. The counts still include them.
    pub salvaged: bool,
    /// The time that it has run, over all sittings.
    pub milliseconds: u64,
    /// What it has found.
    pub summary: Summary,
}

impl Part {
    fn is_whole(&self) -> bool {
        self.finished && !self.salvaged
    }
}

/// The disjoint shards that a corpus holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage(Vec<Part>);

impl From<Part> for Coverage {
    fn from(part: Part) -> Self {
        Self(vec![part])
    }
}

impl Coverage {
    /// The shards, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The counts of all the shards together.
    pub fn summary(&self) -> Summary {
        let mut total = Summary::default();
        self.0.iter().for_each(|part| total.merge(&part.summary));
        total
    }

    /// The time that all the shards have run.
    pub fn seconds(&self) -> f64 {
        self.0.iter().map(|part| part.milliseconds as f64 / 1e3).sum()
    }

    /// The shards that are absent.
    pub fn missing(&self) -> Vec<Shard> {
        let count = self.modulus().unwrap_or(Shard::MAX_COUNT);
        let mut present = vec![false; count as usize];
        for Part { shard, .. } in &self.0 {
            (shard.index..count).step_by(shard.count as usize).for_each(|at| present[at as usize] = true);
        }
        (0..count).filter(|&index| !present[index as usize]).map(|index| Shard { index, count }).collect()
    }

    /// The shards that are present, but stopped early or lost cases.
    pub fn unfinished(&self) -> Vec<Shard> {
        self.0.iter().filter(|part| !part.is_whole()).map(|part| part.shard).collect()
    }

    /// Whether every shard is present and has run to its end.
    pub fn is_finished(&self) -> bool {
        self.0.iter().all(Part::is_whole) && self.missing().is_empty()
    }

    /// Whether the counts are those of the whole domain of the search that `header` describes.
    pub fn is_complete(&self, header: &Header) -> bool {
        header.exhaustive && self.is_finished() && self.0.iter().all(|part| part.summary.is_decided())
    }

    /// The least common multiple of the numbers of shards, if it is a number of shards.
    fn modulus(&self) -> Option<u32> {
        self.0.iter().try_fold(1, |multiple, Part { shard, .. }| {
            Some(multiple / gcd(multiple, shard.count) * shard.count).filter(|&lcm| lcm <= Shard::MAX_COUNT)
        })
    }

    /// Whether the shards are disjoint and their counts fit `header`.
    pub(crate) fn fits(&self, header: &Header) -> bool {
        self.modulus().is_some_and(|modulus| {
            let classes: u64 = self.0.iter().map(|part| u64::from(modulus / part.shard.count)).sum();
            classes <= u64::from(modulus)
                && classes + self.missing().len() as u64 == u64::from(modulus)
                && self.0.iter().all(|part| part.summary.fits(header))
        })
    }

    /// The union of `parts`. Of a shard that is there twice, or lies within a finished one, the copy that
    /// has come furthest counts.
    pub(crate) fn union(mut parts: Vec<Part>) -> Result<Self, Error> {
        parts.sort_by_key(|part| (!part.is_whole(), part.shard, std::cmp::Reverse(part.position)));
        let mut kept: Vec<Part> = Vec::new();
        for part in parts {
            let Some(rival) = kept.iter().find(|rival| rival.shard.meets(part.shard)) else {
                kept.push(part);
                continue;
            };
            if !(rival.shard == part.shard || rival.is_whole() && rival.shard.holds(part.shard)) {
                return Err(Error::Overlap(rival.shard, part.shard));
            }
        }
        kept.sort_by_key(|part| part.shard);
        let union = Self(kept);
        let remedy = "these shards split the search in too many different ways; merge shards of one split";
        union.modulus().map(|_| union).ok_or_else(|| Error::Invalid(remedy.to_owned()))
    }

    /// Marks every shard if blocks are lost, and else those that would need their notes to go on.
    pub(crate) fn mark_salvaged(&mut self, has_lost_blocks: bool) {
        self.0.iter_mut().for_each(|part| part.salvaged |= has_lost_blocks || !part.finished);
    }
}
