//! What a chunk has found so far. Its size does not grow with a flood.

use crate::flood::{Flood, Rule};
use crate::hardness::HardCase;
use crate::problem::unpack;

/// A chunk lists this many undecided ranges; further ones widen the last.
const MOST_RANGES: usize = 256;

/// Takes the cases of a search, and says when to stop.
pub(crate) trait Listener {
    /// Whether a hard or an exact case at this input would be kept. If not, neither would a later one.
    fn wants(&self, input: u128, exact: bool) -> bool;

    /// Takes a case that was wanted.
    fn push(&mut self, case: HardCase);

    /// What makes a flood, if cases that are counted together go to [`Listener::push_flood`] unlisted.
    fn flood_rule(&self) -> Option<Rule> {
        None
    }

    /// Takes a run of successive cases of any length, or a flood by the rule.
    fn push_flood(&mut self, _: Flood) {
        unreachable!("only a listener with a rule is given floods")
    }

    /// Whether to give up, having done `work` in the units of [`crate::cost`].
    fn is_stopped(&self, work: f64) -> bool;
}

/// The case with the most hard bits, up to the cap; of several, the first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hardest {
    pub case: Option<HardCase>,
    pub cap: u32,
}

impl Hardest {
    pub fn rank(&self, case: &HardCase) -> u32 {
        case.hardness.bits.map_or(0, |bits| bits.min(self.cap))
    }

    /// The hard bits with which a case from `input` on could be harder; `None` if none could.
    pub fn bits_to_beat(&self, input: u128) -> Option<u32> {
        let needed = self.case.map_or(1, |best| self.rank(&best) + u32::from(input >= best.input));
        (needed <= self.cap).then_some(needed)
    }

    /// Says whether the case is the new hardest.
    pub fn offer(&mut self, case: HardCase) -> bool {
        let is_harder = self.bits_to_beat(case.input).is_some_and(|needed| self.rank(&case) >= needed);
        if is_harder {
            self.case = Some(case);
        }
        is_harder
    }
}

/// The counts of a chunk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub inputs: u128,
    pub cases: u128,
    pub exact: u128,
    pub overflow: u128,
    pub not_finite: u128,
    pub undecided: u128,
    /// Inclusive runs that hold every undecided input.
    pub undecided_ranges: Vec<(u128, u128)>,
    /// If the inputs are pairs: a run that holds the second variable of each of those.
    pub undecided_seconds: Option<(u128, u128)>,
    /// The inputs that MPFR graded.
    pub graded: u128,
    pub hardest: Hardest,
    /// The work done, in the units of [`crate::cost`].
    pub work: f64,
}

impl Tally {
    /// Notes `count` undecided inputs between these two.
    pub fn give_up(&mut self, (first, last): (u128, u128), count: u128) {
        self.undecided += count;
        let (low, high) = (unpack(first)[1], unpack(last)[1]);
        let (least, greatest) = self.undecided_seconds.unwrap_or((low, high));
        self.undecided_seconds = Some((least.min(low), greatest.max(high)));
        let is_full = self.undecided_ranges.len() >= MOST_RANGES;
        match self.undecided_ranges.last_mut() {
            Some(range) if is_full || range.1.checked_add(1) == Some(first) => {
                *range = (range.0.min(first), range.1.max(last))
            }
            _ => self.undecided_ranges.push((first, last)),
        }
    }
}
