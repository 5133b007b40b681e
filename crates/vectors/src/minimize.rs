//! Choosing few vectors that still expose every fault: every cause, in every faulty model.
//!
//! [`Candidates`] keeps an even sample of each fault's cases, so memory does not grow with a corpus. The
//! caller then runs the [`Pool`] on every model, since a case of one often catches others too.

use std::collections::{BTreeMap, BinaryHeap, HashMap};

use crate::cover::{Faults, cover};

/// One way in which one model goes wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The number of the model.
    pub model: usize,
    /// The cause.
    pub cause: String,
    /// How many cases were offered for it.
    pub cases: u64,
}

/// Inputs, and the right result.
pub type Candidate = (Vec<u128>, u128);

/// The cases with the least hashes.
type Sample = BinaryHeap<(u64, Candidate)>;

/// A sample of each fault's cases.
#[derive(Debug)]
pub struct Candidates {
    /// For each model and cause: the number of cases, and some of them.
    samples: Vec<BTreeMap<String, (u64, Sample)>>,
    budget: usize,
}

/// The fewest cases that a fault keeps, however many faults share the budget.
const LEAST_SAMPLE: usize = 8;

/// A hash that does not change between releases, so neither does a sample. The multiplier is 2^64 over
/// the golden ratio.
pub fn scatter(values: &[u128]) -> u64 {
    let halves = values.iter().flat_map(|&bits| [bits as u64, (bits >> 64) as u64]).chain([0]);
    halves.fold(1, |hash: u64, half| {
        let product = (hash ^ half).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        product ^ product >> 32
    })
}

impl Candidates {
    /// No cases yet, for this many models. The pool will hold about `budget` vectors at most.
    pub fn new(models: usize, budget: usize) -> Self {
        Self { samples: (0..models).map(|_| BTreeMap::new()).collect(), budget }
    }

    /// Offers a case that shows `cause` in a model.
    pub fn offer(&mut self, model: usize, cause: &str, inputs: &[u128], want: u128) {
        let room = (self.budget / self.samples.len()).max(LEAST_SAMPLE);
        let causes = &mut self.samples[model];
        let room = (room / causes.len().max(1)).max(LEAST_SAMPLE);
        let (count, sample) = causes.entry(cause.to_owned()).or_default();
        *count += 1;
        sample.push((scatter(inputs), (inputs.to_vec(), want)));
        while sample.len() > room {
            sample.pop();
        }
    }

    /// The distinct vectors, the simplest first.
    pub fn into_pool(self) -> Pool {
        let (mut faults, mut catches, mut is_whole) = (Vec::new(), BTreeMap::new(), true);
        let total: usize = self.samples.iter().map(BTreeMap::len).sum();
        for (model, causes) in self.samples.into_iter().enumerate() {
            for (cause, (cases, sample)) in causes {
                is_whole &= sample.len() as u64 == cases;
                for (_, vector) in sample {
                    let ones: u32 = vector.0.iter().map(|bits| bits.count_ones()).sum();
                    catches
                        .entry((ones, vector))
                        .or_insert_with(|| Faults::repeat(false, total))
                        .set(faults.len(), true);
                }
                faults.push(Fault { model, cause, cases });
            }
        }
        let (vectors, catches) = catches.into_iter().map(|((_, vector), faults)| (vector, faults)).unzip();
        Pool { faults, vectors, catches, is_whole }
    }
}

/// Vectors, and the faults that each is known to catch.
#[derive(Debug)]
pub struct Pool {
    /// The faults, in the order of model and cause.
    pub faults: Vec<Fault>,
    /// The vectors.
    pub vectors: Vec<Candidate>,
    catches: Vec<Faults>,
    /// Whether every case that was offered is here.
    is_whole: bool,
}

/// The vectors chosen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// Each with the numbers of the faults that it catches, in bit-pattern order.
    pub vectors: Vec<(Candidate, Vec<usize>)>,
    /// Whether it is proved that no fewer of the cases offered would do.
    pub is_smallest: bool,
}

impl Pool {
    /// Records that a vector shows `cause` in a model, if that is one of the faults.
    pub fn mark(&mut self, vector: usize, model: usize, cause: &str) {
        if let Ok(fault) =
            self.faults.binary_search_by_key(&(model, cause), |fault| (fault.model, &fault.cause))
        {
            self.catches[vector].set(fault, true);
        }
    }

    /// The fewest vectors that it can find which catch every fault.
    pub fn choose(&self) -> Selection {
        let mut seen = HashMap::new();
        let distinct: Vec<_> = (0..self.vectors.len())
            .filter(|&at| *seen.entry(&self.catches[at]).or_insert(at) == at)
            .collect();
        let found = cover(&distinct.iter().map(|&at| self.catches[at].clone()).collect::<Vec<_>>());
        let describe = |&set: &usize| {
            (self.vectors[distinct[set]].clone(), self.catches[distinct[set]].iter_ones().collect())
        };
        let mut vectors: Vec<_> = found.chosen.iter().map(describe).collect();
        vectors.sort();
        Selection { is_smallest: found.is_smallest && self.is_whole || vectors.len() <= 1, vectors }
    }
}
