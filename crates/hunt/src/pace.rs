//! The sizes of a hunt's episodes and batches.
//!
//! An episode is a hunt in small, with its own random numbers, its own schedule and its own climb. As no
//! episode depends on another, they can run on any threads, in any shard or after a resumption. They grow
//! from small ones, which give an early answer, to ones that take a fraction of a second.

use halfway_engine::RealDevice;
use halfway_program::formula::Term;
use halfway_program::{Function, Op, Program};
use halfway_search::run::Fingerprint;
use halfway_search::{Comparison, Gauge, Reference, Side};

use crate::ascent::{Goal, PARTS};

/// The candidates in the first episode.
const FIRST: u64 = 1 << 10;

/// The episodes of one size, after which the size doubles.
const PER_SIZE: u64 = 2;

/// The most nanoseconds that checking one episode should take.
const EPISODE_EFFORT: u64 = 100_000_000;

/// The most candidates in an episode: about a tenth of a second to make.
const LARGEST: u64 = 1 << 20;

/// The most nanoseconds that an episode's ascent should take, or half of them if the largest error is wanted for
/// itself. The longer it is, the higher it gets.
const ASCENT_EFFORT: u64 = 800_000_000;

/// Nanoseconds for an ascent to make a candidate, and for MPFR to measure one.
const PROPOSAL_EFFORT: u64 = 10;
const SETTLING_EFFORT: u64 = 20_000;

/// The operations of a [`Gauge`] that take a nanosecond.
const OPERATIONS_A_NANOSECOND: u64 = 16;

/// How a hunt is cut up. It follows from the comparison alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// Nanoseconds to check one candidate.
    check_effort: u64,
    /// The fewest rows that are worth a batch.
    least_batch: u64,
    /// The doublings from the first episode to the largest.
    doublings: u32,
    /// An episode has this many times the generators' candidates. The rest are its ascent's.
    stretch: u64,
}

/// Nanoseconds for a row of a program. Only formats up to binary64 have vector instructions.
fn program_effort(program: &Program) -> u64 {
    let is_wide = |format: halfway_float::Format| format.width() > 64;
    let effort = program.nodes().iter().map(|node| match node.op {
        Op::Function(..) => 100,
        Op::Arith(..) if node.ty.format().is_some_and(is_wide) => 30,
        _ => 1,
    });
    effort.sum()
}

fn side_effort(side: &Side) -> u64 {
    match side {
        Side::Model(program) => program_effort(program),
        Side::Real(device) => device.cost().per_row,
    }
}

impl Pace {
    pub fn new(comparison: &Comparison) -> Self {
        let mut sides = vec![&comparison.subject];
        let oracle_effort = match &comparison.reference {
            Reference::Side(side) => {
                sides.push(side);
                0
            }
            // Beyond one operation, the hard candidates are just those that the oracle's fast form
            // leaves to MPFR.
            Reference::Exact(oracle) => {
                let terms = oracle.formula().terms().iter();
                let operations = terms.filter(|term| !term.operands().is_empty()).count() as u64;
                let is_hard =
                    |term: &Term| matches!(term, Term::Function(function, _) if *function != Function::Sqrt);
                let functions = oracle.formula().terms().iter().filter(|term| is_hard(term)).count() as u64;
                let is_wide = oracle.signature().result.width() > 64;
                100 * operations.saturating_sub(2) + 2000 * functions + if is_wide { 100 } else { 5 }
            }
        };
        let flag_effort = comparison.flags.as_ref().map_or(0, |check| check.cost().per_row);
        let check_effort =
            oracle_effort + flag_effort + sides.iter().map(|side| side_effort(side)).sum::<u64>();
        let per_call = sides.iter().map(|side| match side {
            Side::Model(_) => 0,
            Side::Real(device) => device.cost().per_call,
        });
        let largest = (EPISODE_EFFORT / check_effort.max(1)).clamp(FIRST, LARGEST);
        let least_batch = (per_call.sum::<u64>() / check_effort.max(1)).clamp(64, 8192);
        Self { check_effort, least_batch, doublings: (largest / FIRST).ilog2(), stretch: 1 }
    }

    /// This pace, with an ascent at the end of each episode. The generators get about half of the time, or far
    /// less if the largest error is all that is wanted.
    pub fn with_ascent(self, comparison: &Comparison, goal: Goal) -> Self {
        let other = if let Reference::Side(side) = &comparison.reference { Some(side) } else { None };
        let real =
            [&comparison.subject].into_iter().chain(other).filter(|side| matches!(side, Side::Real(_)));
        let measuring = match goal.is_fast {
            true => Gauge::operations(comparison, goal.scale) / OPERATIONS_A_NANOSECOND,
            false => SETTLING_EFFORT,
        };
        let effort = PROPOSAL_EFFORT + measuring + real.map(side_effort).sum::<u64>();
        let (fewer, longer) = if goal.keeps_record { (2, 2) } else { (1, 1) };
        let doublings = self.doublings.saturating_sub(fewer);
        let stretch = (longer * ASCENT_EFFORT / effort / (FIRST << doublings)).max(2);
        Self { doublings, stretch, ..self }
    }

    pub fn add_to(self, plan: &mut Fingerprint) {
        let Self { check_effort, least_batch, doublings, stretch } = self;
        plan.number(FIRST).number(PER_SIZE).number(check_effort).number(least_batch).number(doublings);
        if stretch > 1 {
            plan.number(stretch);
        }
    }

    /// The candidates in the largest episodes.
    pub fn largest(self) -> u64 {
        self.stretch * (FIRST << self.doublings)
    }

    /// The candidates in an episode.
    pub fn size(self, episode: u64) -> u64 {
        self.stretch * self.generated(episode)
    }

    /// Those of them that the generators make.
    pub fn generated(self, episode: u64) -> u64 {
        FIRST << (episode / PER_SIZE).min(self.doublings.into())
    }

    /// The rows in a part of an ascent's round: enough for a family to breed from, in an episode of many rounds.
    pub fn part(self, episode: u64) -> usize {
        (self.size(episode) as usize / PARTS / 128).clamp(32, 512)
    }

    /// The candidates in all episodes before this one.
    pub fn start(self, episode: u64) -> u64 {
        let growing = episode.min(PER_SIZE * u64::from(self.doublings));
        let full = (episode - growing).saturating_mul(self.largest());
        (0..growing).map(|earlier| self.size(earlier)).sum::<u64>().saturating_add(full)
    }

    /// The episodes that this many candidates reach into.
    pub fn episodes(self, candidates: u64) -> u64 {
        let growing = PER_SIZE * u64::from(self.doublings);
        let early = (0..growing).find(|&episode| self.start(episode) >= candidates);
        early.unwrap_or_else(|| {
            growing + candidates.saturating_sub(self.start(growing)).div_ceil(self.largest())
        })
    }

    /// The rows of a batch: few enough for the schedule and the climb to learn many times in an episode,
    /// and to stay in the cache.
    pub fn batch(self, size: u64) -> usize {
        (size / 32).min(2048).max(self.least_batch) as usize
    }

    /// The candidates made from one set-up. Small episodes want variety more than speed, and so do
    /// slow checks.
    pub fn burst(self, size: u64) -> usize {
        (size / FIRST).min(2048 / self.check_effort.max(1)).clamp(1, 64) as usize
    }

    /// The effort that a generator is charged for each candidate. In small episodes it is raised, so
    /// that the generators share candidates and not time: the slow ones would hardly get a turn.
    pub fn charge(self, size: u64) -> u64 {
        self.check_effort.max(4 * LARGEST / size)
    }
}
