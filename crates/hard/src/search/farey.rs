//! A region by the Farey walk: each strip is one curve of degree 4.

use halfway_lattice::farey::{Bends, Hit, LANES, Walk};
use halfway_oracle::taylor::DEGREE;

use super::sheet::{Shape, Sheet, parts};
use super::{Piece, Processor, Searcher, Step};
use crate::cost;
use crate::curves::Curves;
use crate::expansion::{Expansion, SLACK};
use crate::grid::{Region, halves, length};

/// The most curves in a sheet, and their greatest reach. The error of [`Curves`] rests on both.
pub(crate) const MOST_CURVES: i128 = 1 << 16;
const MOST_REACH: f64 = (1 << 30) as f64;

/// The most steps along a curve. The lanes of a CPU wait for the slowest, and long curves even that out. A GPU
/// wants many threads, and a thread's set-up costs about six steps.
const CPU_STEPS: f64 = 1024.0;
const GPU_STEPS: f64 = 96.0;

/// The error that a curve's missing terms and its roundings may add, times the length of a step. Each step then
/// has at most `2^-14` false candidates.
const TRUNCATION: f64 = 1.0 / 32768.0;

/// The walk's error grows by about this much with `c2 T^2`: see [`Walk::new`].
const ROUNDING: f64 = 1.0 / (1u64 << 48) as f64;

/// One order serves bends that are up to this many times apart, at two thirds of the speed.
const MOST_RATIO: f64 = 4.0;

/// With a greater share of its steps in doubt, the walk is no quicker than the sieve.
const MOST_DOUBT: f64 = 0.5;

/// The longest curves of at most `steps` steps that are accurate enough, and that divide `longest` points evenly.
fn shape(expansion: &Expansion, steps: f64, longest: i128) -> Shape {
    let bend = expansion.derivative_bounds(0.0)[2];
    let step = Walk::step(bend);
    // The walk needs `c2 T` to be at most 1/8.
    let mut most = (steps * step / 2.0).min(MOST_REACH).min(0.1 / bend);
    loop {
        let curves = (longest as f64 / (2.0 * most)).ceil();
        let reach = (longest as f64 / (2.0 * curves)).ceil().min(MOST_REACH);
        let bounds = expansion.derivative_bounds(reach);
        let truncation = (5..=DEGREE).map(|d| bounds[d] * reach.powi(d as i32)).sum::<f64>() * SLACK;
        if (truncation + ROUNDING * bend * reach * reach) * step <= TRUNCATION || reach < step {
            return Shape { reach: reach as u32, intervals: 1, truncation };
        }
        most = 0.8 * reach;
    }
}

impl Searcher<'_> {
    /// Searches a region. What is not convex enough goes to the sieve, with `sieve_reach`.
    pub(super) fn farey(&mut self, region: &Region, piece: &Piece, sieve_reach: u32) -> Step {
        let steps = if matches!(self.processor, Processor::Gpu(_)) { GPU_STEPS } else { CPU_STEPS };
        let shape = |longest| shape(&piece.expansion, steps, longest);
        Sheet::cover(self.grid, region, shape, LANES, MOST_CURVES)
            .try_for_each(|sheet| self.curves(&sheet, piece, sieve_reach))
    }

    fn curves(&mut self, sheet: &Sheet, piece: &Piece, sieve_reach: u32) -> Step {
        let (expansion, reach, count) = (&piece.expansion, sheet.shape.reach, sheet.strips());
        let table = expansion.table(sheet.centre(0), sheet.stride());
        let curves = Curves::new(&table, expansion.fraction_bits, count as u32);
        let error = (expansion.error_bound() + sheet.shape.truncation + curves.error(reach)) * SLACK;
        let distance = (self.window(expansion.scale) + error) * SLACK;
        let walk = |bends: Bends| {
            let is_long = 2.0 * f64::from(reach) >= cost::FEWEST_STEPS * Walk::step(bends.most);
            let is_even = bends.most <= MOST_RATIO * bends.least;
            Walk::new(bends, reach.into(), distance)
                .filter(|walk| is_long && is_even && walk.doubt() <= MOST_DOUBT)
        };
        let bends = curves.bends();
        if let Some(walk) = walk(bends) {
            return self.walk(sheet, piece, (&walk, &curves), error);
        }
        if count <= LANES as i128 || walk(Bends { least: bends.most, ..bends }).is_none() {
            return self.sieve(&sheet.region, piece, sieve_reach);
        }
        // Only the differences among the curves are in the way, as they are near an inflection.
        let half = |strips| Sheet { region: sheet.part(strips), shape: sheet.shape };
        halves(&(0..count)).into_iter().try_for_each(|strips| self.curves(&half(strips), piece, sieve_reach))
    }

    fn walk(&mut self, sheet: &Sheet, piece: &Piece, (walk, curves): (&Walk, &Curves), error: f64) -> Step {
        let from_gpu = match self.processor {
            Processor::Gpu(gpu) => gpu.walk(walk, curves, &|| self.listener.is_stopped(self.tally.work))?,
            Processor::Cpu(_) => None,
        };
        let batch = if from_gpu.is_some() { sheet.strips() } else { LANES as i128 };
        let is_searched = from_gpu.is_some();
        let (mut hits, mut lanes) = (from_gpu.unwrap_or_default(), Vec::new());
        for batch in parts(&(0..sheet.strips()), batch) {
            self.spend(length(&batch) as f64 * (cost::STRIP + cost::STEP * walk.steps()))?;
            if !is_searched {
                lanes.clear();
                lanes.extend(batch.clone().map(|number| curves.curve(number as u32)));
                walk.run(&lanes, self.processor.simd(), &mut hits);
            }
            hits.sort_unstable_by_key(|hit| (hit.curve, hit.offset));
            hits.dedup_by_key(|hit| (hit.curve, hit.offset));
            let window = self.window(piece.expansion.scale);
            if self.is_better_parted(piece, hits.iter().filter(|hit| hit.distance <= window).count()) {
                hits.clear();
                self.split(&sheet.part(batch.clone()), piece.precision, 1)?;
            }
            for Hit { curve, offset, distance } in hits.drain(..) {
                let (row, centre) = sheet.centre(batch.start + i128::from(curve));
                let column = centre + i128::from(offset);
                if column < sheet.region.columns.end {
                    self.candidate(row, column, piece, Some((distance, error + walk.error)))?;
                }
            }
        }
        Ok(())
    }
}
