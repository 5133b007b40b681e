//! Set cover: the fewest vectors that between them catch every fault.
//!
//! Each vector is the set of faults that it catches. The greedy choice, the set that adds the most, gives
//! a first answer. Branch and bound then improves on it: some set must hold the fault that the fewest
//! sets hold, so each of those is tried in turn. Faults of which no set holds two need a set each, so their
//! number bounds the rest from below. If that search ends within its budget, the answer is the smallest.

use bitvec::vec::BitVec;

/// The faults that one vector catches, by number.
pub(crate) type Faults = BitVec<u64>;

/// How many words of sets the search may read: about a second's work.
const BUDGET: u64 = 200_000_000;

/// A choice of sets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Cover {
    /// Their positions, each adding no more than the one before it.
    pub chosen: Vec<usize>,
    /// Whether it is proved that no fewer of these sets cover as much.
    pub is_smallest: bool,
}

type Words = Vec<u64>;

fn overlap(a: &[u64], b: &[u64]) -> u32 {
    a.iter().zip(b).map(|(a, b)| (a & b).count_ones()).sum()
}

fn without(a: &[u64], b: &[u64]) -> Words {
    a.iter().zip(b).map(|(a, b)| a & !b).collect()
}

fn holds(set: &[u64], fault: usize) -> bool {
    set[fault / 64] >> (fault % 64) & 1 == 1
}

fn union<'a>(length: usize, sets: impl IntoIterator<Item = &'a Words>) -> Words {
    sets.into_iter().fold(vec![0; length], |all, set| all.iter().zip(set).map(|(a, b)| a | b).collect())
}

/// The fewest of `sets` that it can find whose union is that of all. Ties go to the earlier set.
pub(crate) fn cover(sets: &[Faults]) -> Cover {
    let length = sets.iter().map(|set| set.len().div_ceil(64)).max().unwrap_or(0);
    let words = |set: &Faults| {
        let mut words = vec![0; length];
        set.iter_ones().for_each(|fault| words[fault / 64] |= 1 << (fault % 64));
        words
    };
    let sets: Vec<Words> = sets.iter().map(words).collect();
    let all = union(length, &sets);
    let mut search = Search::new(&sets, &all);
    search.extend(&mut Vec::new(), &all);
    search.best.sort_unstable();
    Cover { chosen: greedy(&sets, &search.best, &all), is_smallest: search.work <= BUDGET }
}

/// Takes whichever of `allowed` adds the most, until nothing is `missing`; then drops what is not needed.
fn greedy(sets: &[Words], allowed: &[usize], missing: &[u64]) -> Vec<usize> {
    let (mut chosen, mut rest) = (Vec::new(), missing.to_vec());
    let gain = |at: usize, rest: &[u64]| overlap(&sets[at], rest);
    while let Some(&next) =
        allowed.iter().rev().max_by_key(|&&at| gain(at, &rest)).filter(|&&at| gain(at, &rest) > 0)
    {
        rest = without(&rest, &sets[next]);
        chosen.push(next);
    }
    for at in (0..chosen.len()).rev() {
        let others = chosen.iter().filter(|&&other| other != chosen[at]).map(|&other| &sets[other]);
        if union(missing.len(), others) == missing {
            chosen.remove(at);
        }
    }
    chosen
}

struct Search<'a> {
    sets: &'a [Words],
    /// Each fault with the sets that hold it and their union, the rarest first.
    faults: Vec<(usize, Vec<usize>, Words)>,
    best: Vec<usize>,
    work: u64,
}

impl<'a> Search<'a> {
    fn new(sets: &'a [Words], all: &[u64]) -> Self {
        let describe = |fault| {
            let holders: Vec<_> = (0..sets.len()).filter(|&at| holds(&sets[at], fault)).collect();
            let reach = union(all.len(), holders.iter().map(|&at| &sets[at]));
            (fault, holders, reach)
        };
        let mut faults: Vec<_> =
            (0..64 * all.len()).filter(|&fault| holds(all, fault)).map(describe).collect();
        faults.sort_by_key(|(_, holders, _)| holders.len());
        Self { sets, faults, best: greedy(sets, &(0..sets.len()).collect::<Vec<_>>(), all), work: 0 }
    }

    fn lower_bound(&self, missing: &[u64]) -> usize {
        let mut rest = missing.to_vec();
        let apart = |(fault, _, reach): &&(usize, _, Words)| {
            holds(&rest, *fault) && {
                rest = without(&rest, reach);
                true
            }
        };
        self.faults.iter().filter(apart).count()
    }

    fn extend(&mut self, chosen: &mut Vec<usize>, missing: &[u64]) {
        let Some((_, holders, _)) = self.faults.iter().find(|(fault, ..)| holds(missing, *fault)) else {
            self.best.clone_from(chosen);
            return;
        };
        let least = chosen.len() + self.lower_bound(missing);
        self.work += (self.faults.len() * missing.len()) as u64;
        if least >= self.best.len() {
            return;
        }
        let mut options = holders.clone();
        options.sort_by_cached_key(|&at| std::cmp::Reverse(overlap(&self.sets[at], missing)));
        let mut tried: Vec<Words> = Vec::new();
        for at in options {
            self.work += ((tried.len() + 8) * missing.len()) as u64;
            if least >= self.best.len() || self.work > BUDGET {
                return;
            }
            // A set that leaves all that an earlier one left can do no better.
            let rest = without(missing, &self.sets[at]);
            if !tried.iter().any(|earlier| earlier.iter().zip(&rest).all(|(a, b)| a & !b == 0)) {
                chosen.push(at);
                self.extend(chosen, &rest);
                chosen.pop();
                tried.push(rest);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(mask: u64) -> Faults {
        Faults::from_element(mask)
    }

    #[test]
    fn it_beats_the_greedy_choice() {
        let sets = [0x78_78, 0x00_7F, 0x7F_00, 0x06_06].map(faults);
        assert_eq!(cover(&sets), Cover { chosen: vec![1, 2], is_smallest: true });
        assert_eq!(cover(&[]), Cover { chosen: vec![], is_smallest: true });
    }

    #[test]
    fn no_subset_is_smaller() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let masks: Vec<u64> = (0..11).map(|_| random.u64(..1 << 16) & random.u64(..)).collect();
            let union =
                |subset: u32| (0..11).filter(|at| subset >> at & 1 == 1).fold(0, |all, at| all | masks[at]);
            let fewest =
                (0..1 << 11).filter(|&subset| union(subset) == union(u32::MAX)).map(u32::count_ones).min();
            let found = cover(&masks.iter().copied().map(faults).collect::<Vec<_>>());
            assert_eq!(union(found.chosen.iter().map(|at| 1 << at).sum()), union(u32::MAX));
            assert_eq!((Some(found.chosen.len() as u32), found.is_smallest), (fewest, true));
        }
    }
}
