//! The cut of a domain into numbered chunks of about equal work. It depends on the problem alone.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use halfway_float::Float;
use halfway_oracle::taylor::Image;
use halfway_search::run::Fingerprint;
use rayon::prelude::*;

use crate::bending::Bending;
use crate::cost::{self, CHUNK};
use crate::grid::{Grid, Region, Segment, length};
use crate::hardness::Standing;
use crate::problem::{Error, Method, Problem};
use crate::progression::Layout;
use crate::search::enclose;
use crate::symmetry::{self, Replica};

/// A segment has at most this many chunks, so that those of every binade can be numbered in 64 bits.
const MOST_CHUNKS: i128 = 1 << 40;

/// The places at which a segment's curvature is sampled; the median stands for the segment.
const SAMPLES: i128 = 3;

/// Some of the progressions of one binade, in place of the whole domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    /// An input of the first progression.
    pub through: u128,
    /// How many: that one, and those that follow it in angle.
    pub count: u128,
}

/// The progressions that a [`Pick`] chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progressions {
    /// The distance in bit patterns between successive inputs of one, and so the number of all of them.
    pub stride: u128,
    /// How many are searched.
    pub count: u128,
    /// The inputs in all of them: the part of the domain that is in this binade.
    pub inputs: u128,
}

/// How a segment is searched.
#[derive(Clone, Debug)]
enum Way {
    /// Every input is a NaN.
    Nan,
    /// In runs of `size` successive inputs.
    Plain { size: i128 },
    /// In groups of `size` progressions, each cut into `pieces` runs of columns.
    Periodic { layout: Box<Layout>, progressions: Range<i128>, size: i128, pieces: i128 },
}

/// A segment, and the way in which it is searched.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub segment: Segment,
    way: Way,
    /// The expected cost of an input.
    pub cost: f64,
    /// Where the results of the search hold.
    pub replicas: Vec<Replica>,
}

fn ceiling(total: i128, size: i128) -> i128 {
    (total + size - 1) / size
}

impl Part {
    pub fn new(problem: &Problem, method: Method, segment: Segment) -> Self {
        let replicas = vec![Replica::whole(segment, segment.first)];
        if Float::from_bits(problem.input, segment.first).is_nan() {
            return Self { segment, way: Way::Nan, cost: 0.0, replicas };
        }
        let grid = Grid::plain(problem.input, segment);
        let inputs = |cost: f64| 1 << (CHUNK / cost).log2().clamp(0.0, 120.0) as u32;
        let Some(layout) = Layout::new(problem, method, &grid).filter(|_| problem.has_models()) else {
            let cost = plain_cost(problem, method, &grid);
            let size = i128::max(inputs(cost), ceiling(segment.length as i128, MOST_CHUNKS));
            return Self { segment, way: Way::Plain { size }, cost, replicas };
        };
        let (stride, cost) = (layout.stride(), layout.cost);
        let inputs = i128::max(inputs(cost), ceiling(segment.length as i128, MOST_CHUNKS / 4));
        let grid_inputs = layout.rows * ceiling(segment.length as i128, stride);
        let (size, pieces) = (layout.rows * (inputs / grid_inputs).max(1), ceiling(grid_inputs, inputs));
        Self {
            segment,
            way: Way::Periodic { layout: Box::new(layout), progressions: 0..stride, size, pieces },
            cost,
            replicas,
        }
    }

    pub fn chunks(&self) -> u64 {
        match &self.way {
            Way::Nan => 1,
            Way::Plain { size } => ceiling(self.segment.length as i128, *size) as u64,
            Way::Periodic { progressions, size, pieces, .. } => {
                (ceiling(length(progressions), *size) * pieces) as u64
            }
        }
    }

    /// The expected time on one core.
    fn seconds(&self) -> f64 {
        let share = match &self.way {
            Way::Periodic { layout, progressions, .. } => {
                length(progressions) as f64 / layout.stride() as f64
            }
            _ => 1.0,
        };
        self.segment.length as f64 * share * self.cost * 1e-9
    }

    /// Whether the inputs are searched in the order of their bit patterns.
    pub fn is_ascending(&self) -> bool {
        !matches!(self.way, Way::Periodic { .. })
    }

    /// The first and the last input of a chunk, or of the segment if the chunk's inputs are not successive.
    pub fn ends(&self, chunk: u64) -> (u128, u128) {
        let Way::Plain { size } = self.way else { return (self.segment.first, self.segment.last()) };
        let first = self.segment.first + u128::from(chunk) * size as u128;
        (first, first + (size as u128 - 1).min(self.segment.last() - first))
    }

    /// The regions of a chunk.
    pub fn regions(&self, problem: &Problem, chunk: u64) -> Box<dyn Iterator<Item = (Grid, Region)> + '_> {
        let chunk = i128::from(chunk);
        let plain = |columns| {
            Box::new(std::iter::once((Grid::plain(problem.input, self.segment), Region::row(0, columns))))
        };
        match &self.way {
            Way::Nan => plain(0..self.segment.length as i128),
            Way::Plain { size } => plain(chunk * size..(self.segment.length as i128).min((chunk + 1) * size)),
            Way::Periodic { layout, progressions, size, pieces } => {
                let start = progressions.start + chunk / pieces * size;
                let end = progressions.end.min(start + size);
                Box::new((start..end).step_by(layout.rows as usize).map(move |first| {
                    let grid = layout.grid(first);
                    let all = grid.trimmed(&Region {
                        rows: 0..layout.rows.min(end - first),
                        columns: i128::MIN..i128::MAX,
                    });
                    let width = ceiling(length(&all.columns), *pieces);
                    let start = all.columns.start + chunk % pieces * width;
                    (grid, Region { rows: all.rows, columns: start..all.columns.end.min(start + width) })
                }))
            }
        }
    }

    /// Narrows the part to the progressions that `pick` names.
    fn pick(&mut self, pick: Pick) -> Option<Progressions> {
        let Way::Periodic { layout, progressions, .. } = &mut self.way else { return None };
        let (first, stride) = (layout.progression_of(pick.through), layout.stride() as u128);
        let count = pick.count.min(stride);
        *progressions = first..first + count as i128;
        Some(Progressions { stride, count, inputs: self.segment.length })
    }
}

/// The expected cost of an input of a plain grid.
fn plain_cost(problem: &Problem, method: Method, grid: &Grid) -> f64 {
    let inputs = grid.segment.length as i128;
    if !problem.has_models() || inputs as f64 * cost::POINT <= CHUNK {
        return cost::POINT;
    }
    let precision = problem.precision_for(2 * problem.input.precision());
    match enclose(problem, grid, &grid.span(&Region::row(0, 0..inputs)), precision, false) {
        Image::Nan => return 0.0,
        Image::Real(real) if Standing::of(&real.range, problem.result, problem.bits) != Standing::Mixed => {
            return 0.0;
        }
        _ => {}
    }
    let sample = |sample: i128| Bending::at(problem, grid, (0, inputs / (2 * SAMPLES) * (2 * sample + 1)));
    let mut samples: Vec<_> = (0..SAMPLES).filter_map(sample).collect();
    samples.sort_by(|a, b| a.curve.total_cmp(&b.curve));
    let Some(bending) = samples.get(samples.len() / 2) else { return cost::unmodelled(problem) };
    let models = bending.models(problem) * cost::MODEL;
    (cost::choose(problem, method, bending.curve, inputs as f64).cost + models).min(cost::unmodelled(problem))
}

/// The parts of a domain, each with the number of its first chunk.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    parts: Vec<(u64, Part)>,
    pub chunks: u64,
    pub progressions: Option<Progressions>,
}

impl Plan {
    pub fn new(
        problem: &Problem,
        method: Method,
        runs: &[(u128, u128)],
        pick: Option<Pick>,
        stop: &AtomicBool,
    ) -> Result<Self, Error> {
        let mut segments: Vec<_> = runs.iter().flat_map(|&run| Segment::cut(problem.input, run)).collect();
        if let Some(Pick { through, .. }) = pick {
            problem.structure.frequency().ok_or(Error::NotPeriodic)?;
            segments.retain(|segment| (segment.first..=segment.last()).contains(&through));
        }
        let sources = match problem.skips_floods {
            true => symmetry::sources(problem, segments, stop),
            false => segments.into_iter().map(symmetry::alone).collect(),
        };
        let part = |(segment, replicas)| {
            (!stop.load(Ordering::Relaxed))
                .then(|| (0, Part { replicas, ..Part::new(problem, method, segment) }))
        };
        let mut parts: Vec<_> =
            sources.into_par_iter().map(part).collect::<Option<_>>().ok_or(Error::Interrupted)?;
        if stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let missing =
            |pick: Pick| Error::NoProgression(Float::from_bits(problem.input, pick.through).hex_float());
        let picked =
            |pick| parts.first_mut().and_then(|(_, part)| part.pick(pick)).ok_or_else(|| missing(pick));
        let progressions = pick.map(picked).transpose()?;
        let mut chunks = 0;
        for (first, part) in &mut parts {
            *first = chunks;
            chunks += part.chunks();
        }
        Ok(Self { parts, chunks, progressions })
    }

    /// Adds the inputs of every chunk to a fingerprint. The costs are left out: they have only steered the cut.
    pub fn add_to(&self, fingerprint: &mut Fingerprint) {
        fingerprint.list(&self.parts, |fingerprint, (_, Part { segment, way, replicas, cost: _ })| {
            let sizes = match way {
                Way::Nan => Vec::new(),
                Way::Plain { size } => vec![*size],
                Way::Periodic { layout, progressions, size, pieces } => {
                    let steps = [layout.stride(), layout.step_across(), layout.rows];
                    [&steps[..], &[progressions.start, progressions.end, *size, *pieces]].concat()
                }
            };
            fingerprint.number(segment.first).number(segment.length);
            fingerprint.list(sizes, |fingerprint, size| _ = fingerprint.number(size.cast_unsigned()));
            fingerprint.list(replicas, |fingerprint, replica| replica.add_to(fingerprint));
        });
    }

    /// The part that holds a chunk, and the chunk's number within it.
    pub fn locate(&self, chunk: u64) -> (&Part, u64) {
        let (first, part) = &self.parts[self.parts.partition_point(|(first, _)| *first <= chunk) - 1];
        (part, chunk - first)
    }

    pub fn is_ascending(&self) -> bool {
        let is_alone = |part: &Part| part.replicas == symmetry::alone(part.segment).1;
        self.parts.iter().all(|(_, part)| part.is_ascending() && is_alone(part))
    }

    /// The expected time on one core.
    pub fn seconds(&self) -> f64 {
        self.parts.iter().map(|(_, part)| part.seconds()).sum()
    }
}
