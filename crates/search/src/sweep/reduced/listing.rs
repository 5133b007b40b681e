//! The second stage: the cases themselves, in order. The domain is walked row by row, and only the
//! bands that the map marks are evaluated.

use std::ops::Range;

use halfway_analysis::Variable;
use halfway_engine::Marks;

use super::parts::{Map, holds};
use super::space::Space;
use crate::Verdict;
use crate::batch::{Detail, Examined};
use crate::run::{Chunk, Job, JobError, Plan, Sink};
use crate::sweep::grid::positions;
use crate::sweep::walker::{Examine, Places, Visitor, Walker};
use crate::sweep::{Sweep, chunk_size};

/// Sends the disagreements of a walk of the domain to a sink.
struct Lister<'a, 'sink>(&'a mut Sink<'sink>);

impl Visitor for Lister<'_, '_> {
    fn marked(&mut self, _: u128, _: u128, _: &Marks) -> Examine {
        Examine::All
    }

    fn examined(&mut self, examined: &Examined, _: &Places) {
        let mut inputs = examined.inputs(0);
        for at in 0..examined.len() {
            let (got, want) = match examined.is_settled(at).then(|| examined.results(at)) {
                Some(results) => results,
                None if examined.is_undefined(at) => continue,
                None if self.is_done() => return,
                None => match examined.judge(at) {
                    Verdict::Disagree { got, want } => (got, want),
                    _ => continue,
                },
            };
            examined.read_inputs(at, &mut inputs);
            self.0.push(&inputs, got, want);
        }
    }

    fn is_done(&self) -> bool {
        self.0.is_stopped() || self.0.is_full()
    }
}

/// The tiles that share all bands but the last, and that disagree somewhere.
#[derive(Default)]
struct Strip {
    group: usize,
    /// Each tile's class, by position in the group, and its positions in the last variable.
    tiles: Vec<(usize, Range<u128>)>,
    /// The words of the set of those classes that are not zero, with their positions.
    words: Vec<(usize, u64)>,
}

/// What says which inputs to evaluate. It needs the space's last variable to be the last argument that varies.
pub(super) struct Guide<'a> {
    space: &'a Space,
    map: &'a Map,
    strips: Vec<Strip>,
    /// The position of the last variable among the arguments.
    last: usize,
}

impl<'a> Guide<'a> {
    pub fn new(space: &'a Space, map: &'a Map, last: usize) -> Self {
        let (anywhere, bands) = (map.summary(), &space.bands[space.bands.len() - 1]);
        let strip = |first: usize| {
            let mut strip = Strip::default();
            for (band, class) in
                bands.iter().zip(first..).filter_map(|(band, tile)| Some((band, space.class_of(tile)?)))
            {
                let (group, at) = (space.place_of[class].0 as usize, space.place_of[class].1 as usize);
                if holds(&anywhere[group], at) {
                    strip.group = group;
                    strip.tiles.push((at, band.start..band.start + band.axis.len()));
                    match strip.words.iter_mut().find(|(word, _)| *word == at / 64) {
                        Some((_, bits)) => *bits |= 1 << (at % 64),
                        None => strip.words.push((at / 64, 1 << (at % 64))),
                    }
                }
            }
            strip
        };
        Self { space, map, strips: (0..space.tiles()).step_by(bands.len()).map(strip).collect(), last }
    }

    /// The strip in which the arguments at these positions lie, and their row there.
    #[inline]
    fn locate(&self, positions: &[u128]) -> (&Strip, u128) {
        let (mut strip, mut row) = (0, 0);
        for (variable, bands) in
            self.space.variables.iter().zip(&self.space.bands).take(self.space.bands.len() - 1)
        {
            let (band, position) = match (*variable, &self.space.product) {
                (Variable::Product(first, second, _), Some(product)) => {
                    product.locate(positions[first] as usize, positions[second] as usize)
                }
                (Variable::Argument(at) | Variable::Product(at, ..), _) => {
                    let band = bands.partition_point(|band| band.start <= positions[at]) - 1;
                    (band, positions[at] - bands[band].start)
                }
            };
            (strip, row) = (strip * bands.len() + band, row * bands[band].axis.len() + position);
        }
        (&self.strips[strip], row)
    }

    /// The marked ranges of positions in the last variable, for these positions of the other arguments.
    #[inline]
    fn marked(&self, positions: &[u128]) -> impl Iterator<Item = &Range<u128>> {
        let (strip, row) = self.locate(positions);
        let set = if strip.tiles.is_empty() { &[][..] } else { self.map.classes(strip.group, row) };
        let any = strip.words.iter().any(|&(word, bits)| set[word] & bits != 0);
        strip.tiles[..if any { strip.tiles.len() } else { 0 }]
            .iter()
            .filter(move |(class, _)| holds(set, *class))
            .map(|(_, range)| range)
    }
}

/// A chunk is a range of input numbers. With no guide, every input is evaluated.
pub(super) struct ListingJob<'a> {
    pub sweep: &'a Sweep,
    pub guide: Option<Guide<'a>>,
}

impl ListingJob<'_> {
    fn chunk_size(&self) -> u128 {
        const MOST_CHUNKS: u128 = 1 << 24;
        let size = self.sweep.grid.size();
        chunk_size(size, self.sweep.work).max(size / MOST_CHUNKS)
    }
}

impl Job for ListingJob<'_> {
    type Worker = Walker;

    fn plan(&self) -> Plan {
        Plan::listing(self.sweep.grid.size().div_ceil(self.chunk_size()) as u64)
    }

    fn worker(&self) -> Result<Walker, JobError> {
        Ok(self.sweep.plain_walker(Detail::Results, self.sweep.options.isa))
    }

    fn run(&self, walker: &mut Walker, chunk: u64, sink: &mut Sink) -> Result<Chunk, JobError> {
        let (range, mut lister) = (self.sweep.chunk_range(chunk, self.chunk_size()), Lister(sink));
        let Some(guide) = &self.guide else {
            walker.walk(range, &mut lister)?;
            return Ok(Chunk::default());
        };
        let axes = &self.sweep.grid.axes;
        let (width, lengths): (_, Vec<_>) =
            (axes[guide.last].len(), axes[..guide.last].iter().map(|axis| axis.len()).collect());
        let mut start = range.start - range.start % width;
        let mut positions = positions(axes, start);
        while start < range.end && !lister.is_done() {
            for marked in guide.marked(&positions) {
                walker.advance(
                    range.start.max(start + marked.start)..range.end.min(start + marked.end),
                    &mut lister,
                )?;
            }
            start += width;
            for (position, &length) in positions.iter_mut().zip(&lengths).rev() {
                *position = if *position + 1 == length { 0 } else { *position + 1 };
                if *position > 0 {
                    break;
                }
            }
        }
        walker.flush(&mut lister);
        Ok(Chunk::default())
    }
}
