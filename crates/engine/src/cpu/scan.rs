//! Comparing two results over a grid of inputs, at the speed of the inner loop alone.
//!
//! Where disagreements are rare, a *screen* runs first: the least code that can rule them out. The
//! full code then runs only on the pieces that the screen marked. Where they are common, *plain* code finds those
//! among finite results, and the full code runs only on the pieces that may have others.

use std::ops::Range;

use halfway_float::Rounding;
use halfway_program::Program;

use super::marks::{Marks, any, first_marked};
use super::{Code, Column, GROUP, Isa, Window};
use crate::lanes::{Inst, LaneOp, Lanes, Lowering, Source, Stages};

/// The lanes that one call covers at most: their mask bits take 4 KB of the first-level cache.
pub(super) const SPAN: usize = 1 << 15;
/// The groups that a mark of the screen sends to the full code.
const PIECE: usize = 4;

/// Which code runs on every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pass {
    /// Its one output marks the groups that need the full code.
    Screen,
    /// Its first output does the same, and the second marks the other lanes that disagree.
    Plain,
    Full,
}

/// A comparison compiled for grids. Each thread needs its own clone.
#[derive(Clone, Debug)]
pub struct Scan {
    rows: Code,
    columns: Code,
    /// The code of each [`Pass`].
    passes: [Code; 3],
    sources: Vec<Source>,
    first_column: usize,
    /// The costs of the screen and of the plain code, as shares of the full code's.
    costs: [f32; 2],
    /// The share of recent pieces that had a mark, and of those that the plain code left to the full code.
    densities: [f32; 2],
    work: usize,
}

impl Scan {
    /// Compiles a program with three outputs: two results, and a truth value that says where they are
    /// unsettled. Its arguments from `first_column` on change from lane to lane, the others from row
    /// to row.
    ///
    /// Three more such outputs may follow, which are cheaper and mark at least the same lanes. The screen then
    /// runs on those.
    pub fn new(program: &Program, first_column: usize, nan_bits: bool, isa: Isa) -> Self {
        let (stages, passes) = lower(program, first_column, nan_bits, (isa.has_half(), isa.has_modes()));
        let per_row = |at: usize| matches!(stages.sources[at], Source::Row(_));
        let [screen, plain, full] = passes.each_ref().map(|pass| cost(pass, isa));
        Self {
            rows: Code::new(&stages.rows, |_| false, isa),
            columns: Code::new(&stages.columns, |_| false, isa),
            first_column,
            costs: [screen / full, if passes[1].outputs.is_empty() { f32::INFINITY } else { plain / full }],
            densities: [0.0; 2],
            work: passes[0].work() + stages.columns.work(),
            passes: passes.each_ref().map(|pass| Code::new(pass, per_row, isa)),
            sources: stages.sources,
        }
    }

    /// Roughly the number of instructions that an input takes.
    pub fn work(&self) -> usize {
        self.work
    }

    /// Roughly [`Scan::work`], but the same on every processor. `fresh_columns` says that the columns are
    /// set anew for each row.
    pub fn work_of(program: &Program, first_column: usize, fresh_columns: bool, nan_bits: bool) -> usize {
        let (stages, [screen, ..]) = lower(program, first_column, nan_bits, (true, true));
        screen.work() + if fresh_columns { stages.columns.work() } else { 0 }
    }

    /// Takes the values of the arguments that change from row to row, which may be none.
    pub fn set_rows(&mut self, inputs: &[Column]) {
        self.rows.run(|at| &inputs[at], &Window::row(inputs.first().map_or(1, Column::len)));
    }

    /// Takes the values of the arguments that change from lane to lane.
    pub fn set_columns(&mut self, inputs: &[Column]) {
        self.columns.run(|at| &inputs[at - self.first_column], &Window::row(inputs[0].len()));
    }

    /// Visits, in order, the lanes of these rows that need attention.
    pub fn run(&mut self, rows: Range<usize>, lanes: Range<usize>, mut visit: impl FnMut(Marks)) {
        let rows_at_once = (SPAN / lanes.len().max(1).next_multiple_of(GROUP)).max(1);
        for row in rows.clone().step_by(rows_at_once) {
            for lane in lanes.clone().step_by(SPAN) {
                let (rows, lanes) = (row..rows.end.min(row + rows_at_once), lane..lanes.end.min(lane + SPAN));
                let pieces = rows.len() * lanes.len().div_ceil(PIECE * GROUP);
                // A piece that is run alone costs about twice its share of a longer run.
                let [screen, plain] = [0, 1].map(|pass| self.costs[pass] + 2.0 * self.densities[pass]);
                // Unless the plain code runs, what it would leave is forgotten slowly, so that it is tried again.
                self.densities[1] -= self.densities[1] / 32.0;
                let marked = if screen < plain.min(1.0) {
                    self.run_screened(rows, lanes, &mut visit)
                } else if plain < 1.0 {
                    let (marked, left) = self.run_plain(rows, lanes, &mut visit);
                    self.densities[1] += (left as f32 / pieces as f32 - self.densities[1]) / 4.0;
                    marked
                } else {
                    self.run_full(rows, lanes, &mut visit)
                };
                self.densities[0] += (marked as f32 / pieces as f32 - self.densities[0]) / 4.0;
            }
        }
    }

    /// Runs some code, and clears the bits beyond each row's end. Returns the number of
    /// words in a row.
    fn execute(&mut self, pass: Pass, rows: Range<usize>, lanes: &Range<usize>) -> usize {
        let code = &mut self.passes[pass as usize];
        let (words, count) = (lanes.len().div_ceil(GROUP), rows.len());
        let input = |at: usize| match self.sources[at] {
            Source::Row(output) => &self.rows.outputs[output],
            Source::Column(output) => &self.columns.outputs[output],
        };
        code.run(input, &Window { rows, first_lane: lanes.start, lanes: words * GROUP });
        if !lanes.len().is_multiple_of(GROUP) {
            for output in &mut code.outputs {
                let last_words =
                    output.words_mut::<u64>()[..count * words].iter_mut().skip(words - 1).step_by(words);
                last_words.for_each(|word| *word &= (1 << (lanes.len() % GROUP)) - 1);
            }
        }
        words
    }

    /// Returns the number of pieces marked.
    fn run_screened(
        &mut self,
        rows: Range<usize>,
        lanes: Range<usize>,
        visit: &mut impl FnMut(Marks),
    ) -> usize {
        let words = self.execute(Pass::Screen, rows.clone(), &lanes);
        let (total, mut at, mut marked) = (rows.len() * words, 0, 0);
        while at < total {
            let suspects = &self.passes[Pass::Screen as usize].outputs[0].words::<u64>()[..total];
            let Some(first) = first_marked(&suspects[at..]).map(|skipped| at + skipped) else { break };
            let (row, word) = (first / words, first % words);
            let rest_of_row = &suspects[first..first - word + words];
            let pieces = rest_of_row.chunks(PIECE).take_while(|piece| any(piece)).count();
            let length = rest_of_row.len().min(pieces * PIECE);
            let start = lanes.start + word * GROUP;
            self.run_full(
                rows.start + row..rows.start + row + 1,
                start..lanes.end.min(start + length * GROUP),
                visit,
            );
            (at, marked) = (first + length, marked + pieces);
        }
        marked
    }

    /// Returns the number of pieces marked, and of those that the full code took.
    fn run_plain(
        &mut self,
        rows: Range<usize>,
        lanes: Range<usize>,
        visit: &mut impl FnMut(Marks),
    ) -> (usize, usize) {
        let words = self.execute(Pass::Plain, rows.clone(), &lanes);
        let (mut marked, mut left) = (0, 0);
        for (index, row) in rows.enumerate() {
            let mut word = 0;
            while word < words {
                let outputs = &self.passes[Pass::Plain as usize].outputs;
                let [open, differ] =
                    [0, 1].map(|at| &outputs[at].words::<u64>()[index * words..][word..words]);
                let plain = first_marked(open).unwrap_or(open.len());
                let first_lane = lanes.start + word * GROUP;
                let differ = &differ[..plain];
                marked += marked_pieces(differ);
                if first_marked(differ).is_some() {
                    visit(Marks::plain(row, first_lane, differ));
                }
                let pieces = open[plain..].chunks(PIECE).take_while(|piece| any(piece)).count();
                word = words.min(word + plain + pieces * PIECE);
                if pieces > 0 {
                    self.run_full(
                        row..row + 1,
                        first_lane + plain * GROUP..lanes.end.min(lanes.start + word * GROUP),
                        visit,
                    );
                }
                (marked, left) = (marked + pieces, left + pieces);
            }
        }
        (marked, left)
    }

    /// Returns the number of pieces marked.
    fn run_full(&mut self, rows: Range<usize>, lanes: Range<usize>, visit: &mut impl FnMut(Marks)) -> usize {
        let words = self.execute(Pass::Full, rows.clone(), &lanes);
        let mut marked = 0;
        for (index, row) in rows.enumerate() {
            let [differ, nonfinite, unsettled] = [0, 1, 2].map(|output| {
                &self.passes[Pass::Full as usize].outputs[output].words::<u64>()[index * words..][..words]
            });
            if any(differ) || any(unsettled) {
                marked += marked_pieces(differ);
                visit(Marks { row, first_lane: lanes.start, differ, nonfinite, unsettled, is_plain: false });
            }
        }
        marked
    }
}

/// The stages, and the inner loop's code for each [`Pass`]. The plain code may have no outputs, and is then no use.
fn lower(
    program: &Program,
    first_column: usize,
    nan_bits: bool,
    (has_half, has_modes): (bool, bool),
) -> (Stages, [Lanes; 3]) {
    let triples = program.outputs().as_chunks().0;
    let &[got, want, unsettled] = triples.first().expect("a scan needs three outputs");
    let mut lowering = Lowering::new(program, has_half);
    let ((differ, nonfinite), unsettled) = (lowering.differ(got, want, nan_bits), lowering.mask(unsettled));
    let mut outputs = vec![differ, nonfinite, unsettled];
    let &[first, second, open] = triples.get(1).unwrap_or(&triples[0]);
    let open = lowering.mask(open);
    outputs.push(lowering.screen([first, second], nan_bits, open, has_modes));
    outputs.extend(lowering.differ_plainly([got, want], nan_bits, unsettled).into_iter().flatten().rev());
    let stages = Stages::new(&lowering.finish(&outputs), first_column);
    let passes = [(3..4, true), (4..outputs.len(), true), (0..3, false)].map(|(at, is_coarse)| Lanes {
        is_coarse,
        ..Lanes::needed(&stages.inner.insts, &stages.inner.outputs[at])
    });
    (stages, passes)
}

/// Roughly the instructions that a pass takes for a vector of lanes.
fn cost(pass: &Lanes, isa: Isa) -> f32 {
    /// The loop, and looking through its marks. Each mask takes one more.
    const OVERHEAD: usize = 4;
    /// What a rounding other than to nearest adds, where no instruction does it.
    const CORRECTION: usize = 11;
    let is_corrected = |inst: &&Inst| matches!(inst.op, LaneOp::Float(_, rounding) | LaneOp::Narrow(rounding) if rounding != Rounding::NearestEven);
    let corrected = if isa.has_modes() { 0 } else { pass.insts.iter().filter(is_corrected).count() };
    (pass.work() + CORRECTION * corrected + pass.outputs.len() + OVERHEAD) as f32
}

/// About how many pieces have a mark. Of a long row only a sample is looked at.
#[inline]
fn marked_pieces(words: &[u64]) -> usize {
    let step = (words.len() / (16 * PIECE)) | 1;
    step * words.chunks(PIECE).step_by(step).filter(|piece| any(piece)).count()
}
