//! The cut of a domain of pairs into numbered chunks. Each variable's inputs are cut into stretches, and a chunk
//! is a *tile*: the pairs of two stretches. A tile's rows run along the variable in which that is cheaper.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use halfway_float::Format;
use halfway_search::run::Fingerprint;
use rayon::prelude::*;

use crate::bending::Bending;
use crate::cost::{self, CHUNK};
use crate::grid::{Grid, Other, Region, Segment, length, middle};
use crate::problem::{Error, Method, Problem};
use crate::search::FILTERED_PAIRS;

/// The points at which the cost is sampled.
const SAMPLES: u128 = 31;

/// No tile needs more rows than this to share its model and to fill a GPU.
const MOST_ROWS: f64 = (1 << 17) as f64;

/// One variable is taken to change the function at most this many times as fast as the other.
const MOST_WEIGHT: f64 = (1 << 20) as f64;

/// A search of a format wider than binary32 is refused if it would take more years than this on one core. That
/// is some weeks on a GPU.
const MOST_YEARS: f64 = 10.0;

const SECONDS_PER_YEAR: f64 = 365.25 * 86_400.0;

/// The inputs of one variable.
#[derive(Clone, Debug)]
struct Axis {
    /// Each with the number of its first stretch.
    segments: Vec<(u128, Segment)>,
    /// The length of a stretch. The last of a segment may be shorter.
    side: u128,
    stretches: u128,
}

impl Axis {
    fn new(format: Format, runs: &[(u128, u128)], side: u128) -> Self {
        let mut axis = Self { segments: Vec::new(), side, stretches: 0 };
        for segment in runs.iter().flat_map(|&run| Segment::cut(format, run)) {
            axis.segments.push((axis.stretches, segment));
            axis.stretches += segment.length.div_ceil(side);
        }
        axis
    }

    fn longest(&self) -> f64 {
        self.segments.iter().map(|(_, segment)| segment.length).max().unwrap_or(1) as f64
    }

    fn stretch(&self, number: u128) -> Stretch {
        let (first, segment) =
            self.segments[self.segments.partition_point(|(first, _)| *first <= number) - 1];
        let start = (number - first) * self.side;
        Stretch { segment, places: start as i128..segment.length.min(start + self.side) as i128 }
    }
}

/// Some successive inputs of a segment.
#[derive(Clone, Debug)]
pub(crate) struct Stretch {
    pub segment: Segment,
    pub places: Range<i128>,
}

/// The pairs of two stretches, in the order of the variables.
#[derive(Clone, Debug)]
pub(crate) struct Tile(pub [Stretch; 2]);

impl Tile {
    /// The layout whose rows run along one of the variables.
    fn along(&self, format: Format, variable: usize, weight: f64) -> (Grid, Region) {
        let (own, other) = (&self.0[variable], &self.0[1 - variable]);
        let values = Grid::plain(format, other.segment);
        let grid = Grid {
            other: Some(Box::new(Other { values, is_first: variable == 1, weight })),
            ..Grid::plain(format, own.segment)
        };
        (grid, Region { rows: other.places.clone(), columns: own.places.clone() })
    }

    pub fn sides(&self) -> [f64; 2] {
        self.0.each_ref().map(|stretch| length(&stretch.places) as f64)
    }

    /// How the function bends along each variable, in the middle.
    fn bendings(&self, problem: &Problem) -> Option<[Bending; 2]> {
        let bending = |variable| {
            let (grid, Region { rows, columns }) = self.along(problem.input, variable, 1.0);
            let has_models = problem.has_models() && grid.is_finite(problem.input);
            has_models.then(|| Bending::at(problem, &grid, (middle(&rows), middle(&columns))))?
        };
        Some([bending(0)?, bending(1)?])
    }

    /// The cost of a pair, without its model, for rows along each variable.
    fn costs(&self, problem: &Problem, method: Method, bendings: [Bending; 2]) -> [f64; 2] {
        let sides = self.sides();
        [0, 1].map(|at| {
            cost::choose(problem, method, bendings[at].curve, sides[at]).cost + cost::STRIP / sides[at]
        })
    }

    /// The expected cost of a pair.
    pub fn cost(&self, problem: &Problem, method: Method) -> f64 {
        let Some(bendings) = self.bendings(problem) else { return cost::unmodelled(problem) };
        let ([first, second], sides) = (self.costs(problem, method, bendings), self.sides());
        let models: f64 =
            [0, 1].map(|at| bendings[at].models(problem).max(sides[at].recip())).iter().product();
        (first.min(second) + models * cost::PAIR_MODEL).min(cost::unmodelled(problem))
    }

    /// The cheaper layout.
    pub fn layout(&self, problem: &Problem, method: Method) -> (Grid, Region) {
        let [first, second] = self.sides();
        let Some(bendings) =
            (first * second > FILTERED_PAIRS as f64).then(|| self.bendings(problem)).flatten()
        else {
            return self.along(problem.input, usize::from(second >= first), 1.0);
        };
        let [first, second] = self.costs(problem, method, bendings);
        let variable = usize::from(second <= first);
        let weight = bendings[1 - variable].pace(problem) / bendings[variable].pace(problem);
        let weight = if weight.is_nan() { 1.0 } else { weight.clamp(MOST_WEIGHT.recip(), MOST_WEIGHT) };
        self.along(problem.input, variable, weight)
    }
}

/// The tiles of a domain, numbered along the second variable first.
#[derive(Clone, Debug)]
pub(crate) struct Tiling {
    axes: [Axis; 2],
    pub chunks: u64,
    /// The expected time on one core.
    pub seconds: f64,
}

impl Tiling {
    pub fn new(
        problem: &Problem,
        method: Method,
        runs: [&[(u128, u128)]; 2],
        stop: &AtomicBool,
    ) -> Result<Self, Error> {
        // The samples are whole binades, so their cost is that of the function and not of a tile's edges.
        let binades = runs.map(|runs| Axis::new(problem.input, runs, u128::from(u64::MAX)));
        let sizes = runs.map(|runs| runs.iter().map(|(first, last)| last - first + 1).sum::<u128>());
        let sample = |number: u128| {
            // A rank-1 lattice: 12 / 31 is near the golden ratio's square, so the points lie evenly.
            let places = [number, number * 12 % SAMPLES];
            let stretch = |at: usize| {
                let mut rest = sizes[at] * (2 * places[at] + 1) / (2 * SAMPLES);
                let mut segments = binades[at].segments.iter().map(|&(_, segment)| segment);
                let segment = segments
                    .find(|segment| rest.checked_sub(segment.length).map(|less| rest = less).is_none())?;
                let half = segment.length as i128 / 2;
                Some(Stretch {
                    segment,
                    places: rest as i128 - half..rest as i128 - half + segment.length as i128,
                })
            };
            let tile = stretch(0).zip(stretch(1)).map(|(first, second)| Tile([first, second]));
            (!stop.load(Ordering::Relaxed)).then(|| tile.map_or(0.0, |tile| tile.cost(problem, method)))
        };
        let mut costs: Vec<_> =
            (0..SAMPLES).into_par_iter().map(sample).collect::<Option<_>>().ok_or(Error::Interrupted)?;
        costs.sort_by(f64::total_cmp);
        let pairs = sizes[0] as f64 * sizes[1] as f64;
        let seconds = pairs * costs.iter().sum::<f64>() / SAMPLES as f64 * 1e-9;

        // Three tiles in four take at most a chunk's time. They are as near to squares as the segments allow.
        let area = (CHUNK / costs[costs.len() * 3 / 4]).min(u64::MAX as f64);
        let shorter = usize::from(binades[1].longest() < binades[0].longest());
        let power_of_two = |side: f64| 1u128 << side.max(1.0).log2().round() as u32;
        let short_side = power_of_two(area.sqrt().min(MOST_ROWS).min(binades[shorter].longest()));
        let long_side = power_of_two(area / short_side as f64);
        let axes = [0, 1]
            .map(|at| Axis::new(problem.input, runs[at], if at == shorter { short_side } else { long_side }));

        let years = seconds / SECONDS_PER_YEAR;
        let chunks =
            axes[0].stretches.checked_mul(axes[1].stretches).and_then(|chunks| u64::try_from(chunks).ok());
        match chunks {
            Some(chunks) if years <= MOST_YEARS || problem.input.width() <= Format::F32.width() => {
                Ok(Self { axes, chunks, seconds })
            }
            _ => Err(Error::TooManyPairs { pairs, years }),
        }
    }

    pub fn tile(&self, chunk: u64) -> Tile {
        let (chunk, [first, second]) = (u128::from(chunk), &self.axes);
        Tile([first.stretch(chunk / second.stretches), second.stretch(chunk % second.stretches)])
    }

    /// Adds the pairs of every chunk to a fingerprint.
    pub fn add_to(&self, fingerprint: &mut Fingerprint) {
        fingerprint.list(&self.axes, |fingerprint, axis| {
            fingerprint.number(axis.side).list(&axis.segments, |fingerprint, (_, segment)| {
                fingerprint.number(segment.first).number(segment.length);
            });
        });
    }
}
