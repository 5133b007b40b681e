//! Floods: stretches in which hard cases lie far closer together than chance would put them.
//!
//! The cases of a chunk arrive in order, singly or many at once. They form a *chain* for as long as each is near
//! the last. A chain that grows long enough is a flood, and the cases of any other are listed.

pub(crate) use halfway_corpus::Flood;
use halfway_float::Float;
use rug::Rational;

use crate::hardness::{Grader, HardCase};
use crate::problem::Problem;

/// A flood has at least this many cases, or as many as a binade of the format has inputs. The longest runs that
/// are usually counted among a function's hard cases are those of `exp` and its kin near `2^-53`, which have
/// `2^(54 - bits)` cases.
const FEWEST_CASES: u128 = 4096;

/// But never fewer than this, which chance could give.
const FEWEST_IN_ANY_FORMAT: u128 = 16;

/// The cases of a flood are at least two to this power times as close together as chance would put them.
const CROWDING_BITS: u32 = 7;

/// The cases from which a flood's cause is read.
const WITNESSES: u128 = 9;

/// What makes a flood.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    fewest: u128,
    /// The greatest distance between neighbouring cases of a chain.
    gap: u128,
}

impl Rule {
    pub fn of(problem: &Problem) -> Self {
        let binade = problem.input.fraction_mask() + 1;
        // By chance, one input in `2^(bits - 1)` is a case.
        let gap = 1u128 << problem.bits.saturating_sub(1 + CROWDING_BITS).min(binade.ilog2());
        Self { fewest: binade.clamp(FEWEST_IN_ANY_FORMAT, FEWEST_CASES), gap }
    }

    /// Whether so many cases, spread over so many inputs, are a flood.
    pub fn is_flood(self, cases: u128, inputs: u128) -> bool {
        cases >= self.fewest && inputs / cases <= self.gap
    }
}

/// A part of a chain.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Link {
    Case(HardCase),
    /// Successive cases that are counted but not graded, or a flood by itself.
    Run(Flood),
}

/// The chains of one chunk.
pub(crate) struct Chains<'a> {
    problem: &'a Problem,
    pub rule: Rule,
    /// The first and the last input of the chunk.
    ends: (u128, u128),
    chain: Option<Flood>,
    /// The links of the chain, while it is too short for a flood.
    links: Vec<Link>,
    pub floods: Vec<Flood>,
}

impl<'a> Chains<'a> {
    pub fn new(problem: &'a Problem, ends: (u128, u128)) -> Self {
        Self { problem, rule: Rule::of(problem), ends, chain: None, links: Vec::new(), floods: Vec::new() }
    }

    /// Takes the next link. Returns earlier ones that are now known to be in no flood.
    pub fn push(&mut self, link: Link) -> Vec<Link> {
        let own = match link {
            Link::Case(HardCase { input, .. }) => Flood { first: input, last: input, count: 1 },
            Link::Run(run) => run,
        };
        let is_apart = self.chain.is_some_and(|chain| own.first - chain.last > self.rule.gap);
        let free = if is_apart { self.close() } else { Vec::new() };
        let chain =
            self.chain.map_or(own, |chain| Flood { last: own.last, count: chain.count + own.count, ..chain });
        self.chain = Some(chain);
        if chain.count < self.rule.fewest {
            self.links.push(link);
        }
        free
    }

    /// Ends the chain. Returns its links, unless it is a flood.
    pub fn close(&mut self) -> Vec<Link> {
        let links = std::mem::take(&mut self.links);
        let Some(mut chain) = self.chain.take() else { return links };
        let (start, end) = self.ends;
        // A run that the chunk cuts short may go on beyond it.
        let mut cases = chain.count;
        if cases < self.rule.fewest && chain.first == start {
            cases += self.run_beyond(|steps| start.checked_sub(steps));
        }
        if cases < self.rule.fewest && chain.last == end {
            cases += self.run_beyond(|steps| end.checked_add(steps));
        }
        if cases < self.rule.fewest {
            return links;
        }
        // A flood with gaps takes in a usual gap at each end of the chunk, so that it meets its other parts.
        let gaps = chain.last - chain.first + 1 - chain.count;
        let usual = (8 * gaps.div_ceil(chain.count)).min(self.rule.gap);
        chain.first = if chain.first - start <= usual { start } else { chain.first };
        chain.last = if end - chain.last <= usual { end } else { chain.last };
        self.floods.push(chain);
        Vec::new()
    }

    /// The length of the run of cases that `input` gives from 1 step on, up to the fewest cases of a flood. It
    /// tries only a few of them, which is enough: any chain may be called a flood, and its count is true.
    fn run_beyond(&self, input: impl Fn(u128) -> Option<u128>) -> u128 {
        let (grader, greatest) =
            (Grader::new(self.problem), halfway_float::Type::from(self.problem.input).mask());
        let is_case = |steps| input(steps).is_some_and(|input| input <= greatest && grader.is_hard(input));
        let (mut reached, mut missed) = (0, 1);
        while is_case(missed) {
            if missed >= self.rule.fewest {
                return missed;
            }
            (reached, missed) = (missed, 2 * missed);
        }
        while missed - reached > 1 {
            let middle = reached.midpoint(missed);
            *(if is_case(middle) { &mut reached } else { &mut missed }) = middle;
        }
        reached
    }
}

/// Why every input of a stretch, or a good part of them, is hard to round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The values are far below the least subnormal number.
    Underflow,
    /// They hug this number.
    Constant(Rational),
    /// They hug this multiple of the argument.
    Multiple(Rational),
    /// They keep pace with the boundaries in some other way, as where the slope is a simple fraction.
    Pattern,
}

impl Cause {
    /// The cause of a flood, as some of its cases show it, from the first to the last.
    pub fn of(problem: &Problem, flood: &Flood) -> Self {
        let grader = Grader::new(problem);
        let witness = |number: u128| {
            let from = flood.first + (flood.last - flood.first) / (WITNESSES - 1) * number;
            let from = if number == WITNESSES - 1 { flood.last } else { from };
            let mut inputs = (from..=flood.last).take(FEWEST_CASES as usize);
            inputs.find_map(|input| Some((Float::from_bits(problem.input, input), grader.boundary(input)?)))
        };
        let witnesses: Vec<_> = (0..WITNESSES).filter_map(witness).collect();
        let common = |of: &dyn Fn(&(Float, Rational)) -> Option<Rational>| {
            let first = of(witnesses.first()?)?;
            witnesses.iter().all(|witness| of(witness).as_ref() == Some(&first)).then_some(first)
        };
        let ratio = |(input, boundary): &(Float, Rational)| {
            Some(boundary / input.to_mpfr().to_rational().filter(|x| !x.is_zero())?)
        };
        match (common(&|(_, boundary)| Some(boundary.clone())), common(&ratio)) {
            (Some(constant), _) if constant.is_zero() => Self::Underflow,
            (Some(constant), None) => Self::Constant(constant),
            (None, Some(factor)) => Self::Multiple(factor),
            // Both fit one input, and that does not tell which it is.
            (Some(_), Some(_)) | (None, None) => Self::Pattern,
        }
    }
}
