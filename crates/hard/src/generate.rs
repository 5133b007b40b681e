//! A sample of hard cases, for searches that want some and not all.

use halfway_lattice::lefevre::Simd;
use halfway_oracle::Oracle;

use crate::grid::Segment;
use crate::hardness::HardCase;
use crate::plan::Part;
use crate::problem::{MAX_BITS, Method, Problem};
use crate::search::{Processor, search_chunk};
use crate::tally::{Listener, Tally};

/// One unit of effort, in the units of [`crate::cost`]: about a microsecond.
const EFFORT: f64 = 1000.0;

struct Sample {
    cases: Vec<HardCase>,
    most: usize,
    work: f64,
}

impl Listener for Sample {
    fn wants(&self, _: u128, _: bool) -> bool {
        true
    }

    fn push(&mut self, case: HardCase) {
        self.cases.push(case);
    }

    fn is_stopped(&self, work: f64) -> bool {
        work > self.work || self.cases.len() >= self.most
    }
}

/// About `count` hard or exact inputs of an oracle's spec, as hard as `effort` can find, from `start` on in
/// its binade and not beyond the bit pattern `last`.
///
/// A unit of effort is a fixed amount of work that takes about a microsecond, so the result depends on the
/// arguments alone. Confirming a case takes about five. The list is empty unless the spec has one
/// floating-point argument and a floating-point result.
pub fn generate(oracle: &Oracle, start: u128, last: u128, count: usize, effort: u64) -> Vec<HardCase> {
    let Ok(mut problem) = Problem::from_oracle(oracle.clone(), MAX_BITS) else { return Vec::new() };
    let last = last.min(start | problem.input.fraction_mask()).max(start);
    let (rest, work) = (Segment { first: start, length: last - start + 1 }, effort as f64 * EFFORT);
    let mut part = Part::new(&problem, Method::Auto, rest);
    // A case has `k` bits once in `2^(k - 1)` inputs. A wider window makes each input dearer, hence the rounds.
    for _ in 0..2 {
        let inputs = (work / part.cost).min(rest.length as f64);
        problem.bits = ((inputs / count as f64).log2() + 1.5).clamp(2.0, MAX_BITS.into()) as u32;
        part = Part::new(&problem, Method::Auto, rest);
    }
    let (mut sample, mut processor) =
        (Sample { cases: Vec::new(), most: 2 * count, work }, Processor::Cpu(Simd::best()));
    let mut tally = Tally::default();
    // Whatever ends the search, the cases so far are true ones.
    let _ = (0..part.chunks()).try_for_each(|chunk| {
        search_chunk(&problem, Method::Auto, (&part, chunk), &mut processor, &mut sample, &mut tally)
    });
    sample.cases
}
