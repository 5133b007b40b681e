//! The chunks of the reduced space, and the map of which rows have disagreements.

use std::ops::Range;

use bitvec::prelude::{BitVec, Lsb0};

use super::space::Space;
use crate::run::{Fingerprint, Note};

/// The map takes at most 2 to this many bits: 32 MB. If there are more rows, a bit covers several.
const MAP_BITS_LOG2: u32 = 28;
/// Setting up a class takes as long as evaluating about this many inputs.
pub(super) const CLASS_COST: u128 = 1 << 16;

/// Some rows of some classes of one group.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub group: usize,
    pub rows: Range<u128>,
    /// Positions in the group.
    pub classes: Range<usize>,
}

/// How some classes of a group are cut up.
#[derive(Clone, Debug)]
struct Split {
    group: usize,
    /// Positions in the group.
    among: Range<usize>,
    first_part: u64,
    /// The rows and the classes of a part.
    rows: u128,
    classes: usize,
}

/// Numbered parts that together cover every row of every class once.
#[derive(Debug)]
pub(super) struct Parts {
    splits: Vec<Split>,
    pub count: u64,
    /// A bit of the map covers 2 to this many rows, which lie in one part.
    pub block_log2: u32,
}

impl Parts {
    /// Parts of about `size` inputs each.
    pub fn new(space: &Space, size: u128) -> Self {
        let map_bits = |log2: u32| {
            space
                .groups
                .iter()
                .map(|g| g.rows.div_ceil(1 << log2) * g.classes.len().next_multiple_of(64) as u128)
                .sum::<u128>()
        };
        let block_log2 = (0..127).find(|&log2| map_bits(log2) >> MAP_BITS_LOG2 == 0).unwrap_or(127);
        let (mut splits, mut count) = (Vec::new(), 0);
        // The classes that are evaluated whole are cut up together, and so are those of one binade of cost.
        let kind = |&class: &usize| space.lines[class].map(|lines| lines.cost.ilog2());
        for (at, group) in space.groups.iter().enumerate() {
            let mut first = 0;
            for alike in group.classes.chunk_by(|a, b| kind(a) == kind(b)) {
                let total: u128 = alike.iter().map(|&class| space.cost(class)).sum();
                let (rows, cost) = if kind(&alike[0]).is_some() {
                    (group.rows.next_multiple_of(1 << block_log2), total.div_ceil(alike.len() as u128))
                } else {
                    let lanes = total / group.rows;
                    let width = lanes.div_ceil(alike.len() as u128);
                    // Enough rows that setting up a class does not matter.
                    let rows = (size / lanes).max((64 * CLASS_COST).min(size) / width).clamp(1, group.rows);
                    let rows = rows.next_multiple_of(1 << block_log2);
                    (rows, rows * width)
                };
                let classes = (size / cost).clamp(1, alike.len() as u128) as usize;
                splits.push(Split {
                    group: at,
                    among: first..first + alike.len(),
                    first_part: count,
                    rows,
                    classes,
                });
                count += (group.rows.div_ceil(rows) * alike.len().div_ceil(classes) as u128) as u64;
                first += alike.len();
            }
        }
        Self { splits, count, block_log2 }
    }

    /// The group and the classes of each split follow from the space.
    pub fn add_to(&self, plan: &mut Fingerprint) {
        let Self { splits, count, block_log2 } = self;
        plan.number(*count).number(*block_log2).list(
            splits,
            |plan, &Split { first_part, rows, classes, .. }| {
                plan.number(first_part).number(rows).index(classes);
            },
        );
    }

    pub fn nth(&self, space: &Space, number: u64) -> Part {
        let at = self.splits.partition_point(|split| split.first_part <= number) - 1;
        let Split { group, ref among, first_part, rows, classes } = self.splits[at];
        let (index, across) = (number - first_part, among.len().div_ceil(classes) as u64);
        let (row, class) =
            (u128::from(index / across) * rows, among.start + (index % across) as usize * classes);
        Part {
            group,
            rows: row..space.groups[group].rows.min(row + rows),
            classes: class..among.end.min(class + classes),
        }
    }

    /// The blocks of rows of a part.
    pub fn blocks(&self, part: &Part) -> Range<usize> {
        (part.rows.start >> self.block_log2) as usize..part.rows.end.div_ceil(1 << self.block_log2) as usize
    }
}

/// One part's share of the map, class by class. It is the note of the part's chunk.
pub(super) type PartMap = BitVec<u8, Lsb0>;

/// For each block of rows of each group, the classes that disagree there.
#[derive(Debug)]
pub(super) struct Map {
    /// By group: the words in one block's set of classes, and all sets.
    sets: Vec<(usize, Vec<u64>)>,
    block_log2: u32,
}

impl Map {
    /// `notes` are those of chunks 1 and up, which are parts 0 and up.
    pub fn new(space: &Space, parts: &Parts, notes: Vec<Note>) -> Self {
        let empty = space.groups.iter().map(|group| {
            let words = group.classes.len().div_ceil(64);
            (words, vec![0; words * group.rows.div_ceil(1 << parts.block_log2) as usize])
        });
        let mut map = Self { sets: empty.collect(), block_log2: parts.block_log2 };
        for note in notes.into_iter().filter(|note| (1..=parts.count).contains(&note.chunk)) {
            let part = parts.nth(space, note.chunk - 1);
            let ((words, sets), blocks) = (&mut map.sets[part.group], parts.blocks(&part));
            for bit in PartMap::from_vec(note.bytes)
                .iter_ones()
                .take_while(|&bit| bit < blocks.len() * part.classes.len())
            {
                let (class, block) =
                    (part.classes.start + bit / blocks.len(), blocks.start + bit % blocks.len());
                sets[block * *words + class / 64] |= 1 << (class % 64);
            }
        }
        map
    }

    /// The classes of a group that may disagree in a row, as a set of bits.
    #[inline]
    pub fn classes(&self, group: usize, row: u128) -> &[u64] {
        let (words, sets) = &self.sets[group];
        &sets[(row >> self.block_log2) as usize * words..][..*words]
    }

    /// The classes of each group that disagree anywhere.
    pub fn summary(&self) -> Vec<Vec<u64>> {
        let union = |(words, sets): &(usize, Vec<u64>)| {
            sets.chunks(*words).fold(vec![0; *words], |mut all, set| {
                all.iter_mut().zip(set).for_each(|(all, word)| *all |= word);
                all
            })
        };
        self.sets.iter().map(union).collect()
    }
}

/// Whether a set of bits holds this member.
#[inline]
pub(super) fn holds(set: &[u64], member: usize) -> bool {
    set[member / 64] >> (member % 64) & 1 == 1
}
