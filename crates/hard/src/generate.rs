//! A sample of hard cases, for searches that want some and not all.

use halfway_corpus::Hardness;
use halfway_float::Float;
use halfway_lattice::lefevre::Simd;
use halfway_oracle::Oracle;

use crate::cost::PAIR_MODEL;
use crate::grid::{Grid, Region, Segment};
use crate::hardness::HardCase;
use crate::plan::Part;
use crate::problem::{MAX_BITS, Method, Problem, unpack};
use crate::search::{Processor, search_regions};
use crate::tally::{Listener, Tally};
use crate::tiling::{Stretch, Tile};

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
    let (rest, work) = (rest_of_binade(&problem, start, last), effort as f64 * EFFORT);
    let mut part = Part::new(&problem, Method::Auto, rest);
    // A wider window makes each input dearer, hence the rounds.
    for _ in 0..2 {
        problem.bits = bits_for(count, (work / part.cost).min(rest.length as f64));
        part = Part::new(&problem, Method::Auto, rest);
    }
    sample(&problem, (0..part.chunks()).flat_map(|chunk| part.regions(&problem, chunk)), count, work)
}

/// The same for a spec with two arguments of one format. A model takes some 2,000 units of effort.
pub fn generate_pairs(
    oracle: &Oracle,
    start: [u128; 2],
    last: [u128; 2],
    count: usize,
    effort: u64,
) -> Vec<([u128; 2], Hardness)> {
    let Ok(mut problem) = Problem::of_pair(oracle.clone(), MAX_BITS) else { return Vec::new() };
    let rests = [0, 1].map(|at| rest_of_binade(&problem, start[at], last[at]));
    let work = effort as f64 * EFFORT;
    // A square, unless one variable has too few inputs left for that.
    let tile = |area: f64| {
        let stretch = |at: usize| {
            let side = area / area.sqrt().min(rests[1 - at].length as f64);
            Stretch { segment: rests[at], places: 0..(side as u128).clamp(1, rests[at].length) as i128 }
        };
        Tile([stretch(0), stretch(1)])
    };
    let mut chosen = tile(f64::MAX);
    for _ in 0..2 {
        chosen = tile(work / chosen.cost(&problem, Method::Auto));
        problem.bits = bits_for(count, chosen.sides().iter().product());
    }
    let regions = std::iter::once(chosen.layout(&problem, Method::Auto));
    // The estimate of the tile's work is rough, and its first rows should not be all that is searched.
    let cases = sample(&problem, regions, count, 2.0 * work + PAIR_MODEL);
    cases.into_iter().map(|case| (unpack(case.input), case.hardness)).collect()
}

fn rest_of_binade(problem: &Problem, start: u128, last: u128) -> Segment {
    let last = last.min(start | problem.input.fraction_mask()).max(start);
    // An infinity shares its exponent field with the NaNs.
    let is_finite = Float::from_bits(problem.input, start).exact().is_some();
    Segment { first: start, length: if is_finite { last - start + 1 } else { 1 } }
}

/// The hard bits of which so many inputs have `count` cases: one in `2^(k - 1)` has `k`.
fn bits_for(count: usize, inputs: f64) -> u32 {
    ((inputs / count as f64).log2() + 1.5).clamp(2.0, MAX_BITS.into()) as u32
}

fn sample(
    problem: &Problem,
    regions: impl Iterator<Item = (Grid, Region)>,
    count: usize,
    work: f64,
) -> Vec<HardCase> {
    let mut sample = Sample { cases: Vec::new(), most: 2 * count, work };
    let mut processor = Processor::Cpu(Simd::best());
    // Whatever ends the search, the cases so far are true ones.
    let _ =
        search_regions(problem, Method::Auto, regions, &mut processor, &mut sample, &mut Tally::default());
    sample.cases
}
