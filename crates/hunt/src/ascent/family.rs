//! Lining up the roundings within a small window.
//!
//! Over about `2^(p/2)` neighbouring inputs of precision `p`, every value that the code computes is linear in the
//! arguments, to a fraction of an ulp. So each rounding error is a linear function modulo 1 ulp. If the inputs
//! `a`, `b` and `c` have nearly the same error in every rounding, then so has `a + b - c`.
//!
//! A family therefore keeps the inputs of a window whose errors are largest in one direction, and breeds new ones
//! in that way. It needs no view of the code.

use std::collections::VecDeque;

use fastrand::Rng;
use halfway_search::Estimate;

use super::fit::Fit;
use super::pool::Point;
use crate::angle::Stride;
use crate::space::{Candidates, MAX_ARITY, Row, Space};

/// For each argument, the places from the centre in numeric order.
type Offsets = [i64; MAX_ARITY];

/// The attempts at a child that is new and in the domain.
const ATTEMPTS: usize = 3;

/// A generation has this many times as many children as the family has members.
const CHILDREN_A_MEMBER: usize = 8;

/// A family ends when this many generations have brought less than this share of all its gain.
const PATIENCE: usize = 10;
const LEAST_GAIN: f64 = 0.002;
const MOST_GENERATIONS: usize = 300;

/// It also ends if, after that many generations, it has not reached this share of the largest error so far.
const HOPELESS: f64 = 0.6;

/// The differences that are remembered for having led to a member.
const GOOD_STEPS: usize = 256;

/// The hashes of recent children, each at the place that it gives.
pub(super) struct Seen(Vec<u32>);

impl Default for Seen {
    fn default() -> Self {
        Self(vec![0; 1 << Self::BITS])
    }
}

impl Seen {
    /// 256 KB fit the second-level cache.
    const BITS: u32 = 16;

    /// Notes a child, and says whether it is new.
    #[inline]
    fn insert(&mut self, salt: u64, offsets: &[i64]) -> bool {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        let mix =
            |hash: u64, &offset: &i64| (hash.rotate_left(29) ^ offset as u64).wrapping_mul(GOLDEN_RATIO);
        let hash = offsets.iter().fold(salt, mix);
        let tag = (hash >> 16) as u32;
        std::mem::replace(&mut self.0[(hash >> (u64::BITS - Self::BITS)) as usize], tag) != tag
    }
}

#[derive(Clone, Copy)]
struct Child {
    offsets: Offsets,
    /// The member from which it is a step, unless it was drawn afresh.
    parent: Option<usize>,
}

pub(super) struct Family {
    centre: Row,
    /// 1 if it seeks results that are too high, and -1 if too low.
    direction: f64,
    /// For each argument, what spans the window.
    strides: Vec<[Stride; 2]>,
    /// If present, it measures the children.
    pub fit: Option<Fit>,
    salt: u64,
    /// Each with its error in that direction, the largest first.
    members: Vec<(f64, Offsets)>,
    /// The candidates that are being measured; `None` for one that stands in from elsewhere.
    children: Vec<Option<Child>>,
    /// Recent steps from a member to a child that became one. Such a step changes every rounding little, so it is likely
    /// to serve from other members too.
    good_steps: VecDeque<Offsets>,
    /// The members' mean error in each generation.
    means: Vec<f64>,
}

impl Family {
    pub fn new(
        centre: Row,
        strides: Vec<[Stride; 2]>,
        fit: Option<Fit>,
        seeks_low: bool,
        rng: &mut Rng,
    ) -> Self {
        Self {
            centre,
            direction: if seeks_low { -1.0 } else { 1.0 },
            strides,
            fit,
            salt: rng.u64(..),
            members: Vec::new(),
            children: Vec::new(),
            good_steps: VecDeque::new(),
            means: Vec::new(),
        }
    }

    /// Adds exactly `count` candidates to the batch.
    pub fn breed(
        &mut self,
        space: &Space,
        count: usize,
        rng: &mut Rng,
        seen: &mut Seen,
        batch: &mut Candidates,
    ) {
        self.children.clear();
        for _ in 0..count {
            let child = (0..=ATTEMPTS).find_map(|attempt| {
                let child = if attempt < ATTEMPTS && self.members.len() > 2 {
                    self.cross(rng)
                } else {
                    Child { offsets: self.draw(rng), parent: None }
                };
                let offsets = &child.offsets;
                let is_new = seen.insert(self.salt, &offsets[..space.arity()]);
                (is_new && batch.try_each(|at, axis| axis.moved(self.centre[at], offsets[at].into())))
                    .then_some(child)
            });
            if child.is_none() {
                batch.push_each(|_, axis| axis.uniform(rng));
            }
            self.children.push(child);
        }
    }

    /// Any input of the window.
    #[inline]
    fn draw(&self, rng: &mut Rng) -> Offsets {
        let mut offsets = Offsets::default();
        for (offset, strides) in offsets.iter_mut().zip(&self.strides) {
            *offset = strides.iter().map(|&Stride { places, most }| places * rng.i64(-most..=most)).sum();
        }
        offsets
    }

    /// `a + b - c` for three members, of which `a` is more often a good one; or as often, `a` and a good step.
    #[inline]
    fn cross(&self, rng: &mut Rng) -> Child {
        // Each 16 bits of one random number are a fraction of the members.
        let random = rng.u64(..);
        let share = |part: u32, of: usize| ((random >> (16 * part) & 0xFFFF) as usize * of) >> 16;
        let count = self.members.len();
        let (parent, none) = (share(0, share(1, count) + 1), Offsets::default());
        // The lowest bits have next to no say in the first fraction.
        let (b, c) = match (random & 3, self.good_steps.get(share(2, self.good_steps.len()))) {
            (0, Some(step)) => (step, &none),
            (1, Some(step)) => (&none, step),
            _ => (&self.members[share(2, count)].1, &self.members[share(3, count)].1),
        };
        let a = &self.members[parent].1;
        Child {
            offsets: std::array::from_fn(|at| a[at].wrapping_add(b[at]).wrapping_sub(c[at])),
            parent: Some(parent),
        }
    }

    /// The error of a child that has the result `got`, by the family's fit.
    #[inline]
    pub fn estimate(&self, child: usize, got: u128) -> Estimate {
        match (&self.fit, &self.children[child]) {
            (Some(fit), Some(child)) => fit.estimate(child.offsets[0], got),
            _ => Estimate { signed: 0.0, most: 0.0 },
        }
    }

    /// Keeps the best of the members and the children, which have these errors.
    pub fn select(&mut self, errors: &[f64]) {
        let size = (self.children.len() / CHILDREN_A_MEMBER).max(4);
        let bar = self.members.get(size - 1).map_or(f64::NEG_INFINITY, |&(error, _)| error);
        for (child, error) in self.children.iter().zip(errors) {
            let Some(Child { offsets, parent }) = child.as_ref().filter(|_| error * self.direction > bar)
            else {
                continue;
            };
            if let Some(from) = parent.map(|parent| self.members[parent].1) {
                self.good_steps.push_front(std::array::from_fn(|at| offsets[at].wrapping_sub(from[at])));
            }
            self.members.push((error * self.direction, *offsets));
        }
        self.good_steps.truncate(GOOD_STEPS);
        self.members.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.members.dedup_by(|a, b| a.1 == b.1);
        self.members.truncate(size);
        self.means.push(self.members.iter().map(|&(error, _)| error / size as f64).sum());
    }

    /// Whether it has stopped gaining, or is far below the `largest` error so far.
    pub fn is_spent(&self, largest: f64) -> bool {
        let Some(earlier) = self.means.len().checked_sub(PATIENCE + 1).map(|at| self.means[at]) else {
            return false;
        };
        let (first, last) = (self.means[0], self.means[self.means.len() - 1]);
        let is_gaining = last - earlier > (last - first) * LEAST_GAIN;
        let is_hopeless = self.members.first().is_none_or(|&(best, _)| best < HOPELESS * largest);
        !is_gaining || is_hopeless || self.means.len() > MOST_GENERATIONS
    }

    /// Its best member.
    pub fn best(&self, space: &Space) -> Point {
        let (error, offsets) = self.members.first().copied().unwrap_or_default();
        let row = space.row(|at, axis| axis.moved(self.centre[at], offsets[at].into()));
        Point { error: error.max(0.0) * self.direction, row }
    }
}
