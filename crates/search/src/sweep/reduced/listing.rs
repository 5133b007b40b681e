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
    /// For each tile: whether it is swapped, its class by position in the group, and its positions in the last variable.
    tiles: Vec<(bool, usize, Range<u128>)>,
    /// The classes of the tiles that are not swapped, and of those that are.
    classes: [Classes; 2],
}

/// Some classes of one group.
#[derive(Default)]
struct Classes {
    group: usize,
    /// The words of their set that are not zero, with their positions.
    words: Vec<(usize, u64)>,
}

/// What says which inputs to evaluate. It needs the space's last variable to be the last argument that varies, and
/// not to be swapped.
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
            for (band, tile) in bands.iter().zip(first..) {
                let Some(class) = space.class_of(tile) else { continue };
                let (group, at) = (space.place_of[class].0 as usize, space.place_of[class].1 as usize);
                if holds(&anywhere[group], at) {
                    strip.tiles.push((space.swapped[tile], at, band.start..band.start + band.axis.len()));
                    let classes = &mut strip.classes[usize::from(space.swapped[tile])];
                    classes.group = group;
                    match classes.words.iter_mut().find(|(word, _)| *word == at / 64) {
                        Some((_, bits)) => *bits |= 1 << (at % 64),
                        None => classes.words.push((at / 64, 1 << (at % 64))),
                    }
                }
            }
            strip
        };
        Self { space, map, strips: (0..space.tiles()).step_by(bands.len()).map(strip).collect(), last }
    }

    /// The strip in which the arguments at these positions lie, and their row there; or the same with two of them
    /// swapped.
    #[inline]
    fn locate(&self, positions: &[u128], is_swapped: bool) -> (&Strip, u128) {
        let (mut strip, mut row) = (0, 0);
        for (own, bands) in self.space.bands[..self.space.bands.len() - 1].iter().enumerate() {
            let variable = self.space.variables[self.space.counterpart(own, is_swapped)];
            let (band, position) = match (variable, &self.space.product) {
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
        let ((strip, row), mut any) = (self.locate(positions, false), false);
        let sets = [false, true].map(|is_swapped| {
            let Classes { group, words } = &strip.classes[usize::from(is_swapped)];
            if words.is_empty() {
                return &[][..];
            }
            let set = self.map.classes(*group, if is_swapped { self.locate(positions, true).1 } else { row });
            any |= words.iter().any(|&(word, bits)| set[word] & bits != 0);
            set
        });
        strip.tiles[..if any { strip.tiles.len() } else { 0 }]
            .iter()
            .filter(move |&&(is_swapped, class, _)| holds(sets[usize::from(is_swapped)], class))
            .map(|(.., range)| range)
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
