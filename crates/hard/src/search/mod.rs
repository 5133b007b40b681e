//! The search of one chunk: a region is halved until its range settles it, or one polynomial stands for it.
//!
//! Nothing here looks for zeros, poles, extrema or changes of binade. Near any of them the enclosure is
//! too poor, or spans too many binades, so the halving closes in on them, and MPFR grades the last few inputs.

mod farey;
mod lines;
mod sheet;
mod sieve;
mod slz;

use halfway_corpus::Hardness;
use halfway_engine::cuda::CudaError;
use halfway_functions::Interval;
use halfway_lattice::lefevre::Simd;
use halfway_oracle::at_precision;
use halfway_oracle::taylor::{self, DEGREE, Image, Real};
use rug::Float;

pub(crate) use self::farey::MOST_CURVES;
pub(crate) use self::sieve::{MOST_INTERVALS, MOST_STRIPS};
use crate::cost::{self, Tactic};
use crate::expansion::{Expansion, SLACK};
use crate::filter::{Filter, Residue};
use crate::flood::Flood;
use crate::gpu::GpuSieve;
use crate::grid::{Grid, Region, Span, length, middle};
use crate::hardness::{Grade, Grader, HardCase, Scale, Standing};
use crate::problem::{Error, Method, Problem};
use crate::tally::{Listener, Tally};

/// So few inputs cost less to grade than a model does to make.
const FEW_INPUTS: i128 = 32;

/// The same for a model in two variables.
const FEW_PAIRS: i128 = 1024;

/// A region this small goes to the filter if no one polynomial serves it: two more models would cost as much.
const FILTERED_INPUTS: i128 = 1 << 14;
pub(crate) const FILTERED_PAIRS: i128 = 1 << 18;

/// The inputs that the filter takes at once.
const FILTER_BATCH: usize = 4096;

/// One polynomial may span this many doublings of the ulp. It is scaled for the finest, with a window wide
/// enough for the coarsest, and MPFR sorts out the candidates.
const MOST_SPREAD: u32 = 3;

/// That is done only if it costs less than this many models, which is what halving down to the change takes.
const SPREAD_MODELS: f64 = 8.0;

/// A model's error is due to rounding, not to truncation, if it is within two to this power of the error of
/// a single value.
const ROUNDING_BITS: u32 = 12;

/// A range is blurred if it is at most two to this power times as wide as its model's error.
const BLUR_BITS: u32 = 4;

/// Why a search ended early.
#[derive(Debug)]
pub(crate) enum Halt {
    Stopped,
    Failed(Error),
}

impl From<CudaError> for Halt {
    fn from(error: CudaError) -> Self {
        if error == CudaError::Stopped { Self::Stopped } else { Self::Failed(error.into()) }
    }
}

/// What runs the vector loops.
pub(crate) enum Processor {
    Cpu(Simd),
    Gpu(Box<GpuSieve>),
}

impl Processor {
    /// The instructions for what the CPU searches.
    fn simd(&self) -> Simd {
        if let Self::Cpu(simd) = *self { simd } else { Simd::best() }
    }
}

type Step = Result<(), Halt>;

/// The state of the search of one grid.
struct Searcher<'a> {
    problem: &'a Problem,
    method: Method,
    grid: &'a Grid,
    processor: &'a mut Processor,
    listener: &'a mut dyn Listener,
    grader: Grader<'a>,
    filter: &'a mut Option<Filter>,
    tally: &'a mut Tally,
}

/// The image of the formula on a span.
pub(crate) fn enclose(
    problem: &Problem,
    grid: &Grid,
    span: &Span,
    precision: u32,
    with_model: bool,
) -> Image {
    let arguments = grid.arguments(span, precision, with_model);
    let image = move |problem: &Problem| {
        taylor::enclose_all(problem.oracle.formula(), &problem.structure, &arguments)
    };
    // A chunk that is interrupted has no result, so what it makes of an unknown image does not matter.
    at_precision(precision, problem, image).unwrap_or(Image::Unknown)
}

/// Finds every case in some regions.
pub(crate) fn search_regions(
    problem: &Problem,
    method: Method,
    regions: impl Iterator<Item = (Grid, Region)>,
    processor: &mut Processor,
    listener: &mut dyn Listener,
    tally: &mut Tally,
) -> Step {
    let mut filter = None;
    for (grid, region) in regions {
        let count = grid.count(&region);
        tally.inputs += count;
        if grid.has_nans(problem.input) {
            tally.not_finite += count;
            continue;
        }
        let (grid, grader, filter) = (&grid, Grader::new(problem), &mut filter);
        let mut searcher = Searcher { problem, method, grid, processor, listener, grader, filter, tally };
        searcher.region(&region, problem.precision_for(problem.input.precision()))?;
    }
    Ok(())
}

impl Searcher<'_> {
    fn spend(&mut self, work: f64) -> Step {
        self.tally.work += work;
        if self.listener.is_stopped(self.tally.work) { Err(Halt::Stopped) } else { Ok(()) }
    }

    fn region(&mut self, region: &Region, precision: u32) -> Step {
        let region = &self.grid.trimmed(region);
        if region.area() <= FEW_INPUTS
            || !self.problem.has_models()
            || !self.grid.is_finite(self.problem.input)
        {
            return self.grade_all(region);
        }
        self.spend(3.0 * cost::POINT)?;
        let span = self.grid.span(region);
        match enclose(self.problem, self.grid, &span, precision, false) {
            Image::Nan => self.tally.not_finite += self.grid.count(region),
            Image::Real(Real { range, .. }) if self.standing(&range) != Standing::Mixed => {
                self.settle(region, self.standing(&range), precision)?;
            }
            Image::Real(Real { range, .. })
                if self.problem.structure.uses_variable_once && self.scale(&range).is_none() =>
            {
                self.refine(region, precision, None)?;
            }
            _ if self.problem.is_pair() && region.area() <= FEW_PAIRS => self.split(region, precision, 1)?,
            _ if self.problem.is_pair() && self.filter(region)? => {}
            _ => self.model(region, &span, precision)?,
        }
        Ok(())
    }

    fn standing(&self, range: &Interval) -> Standing {
        Standing::of(range, self.problem.result, self.problem.bits)
    }

    fn scale(&self, range: &Interval) -> Option<Scale> {
        Scale::of(range, self.problem.result).filter(|scale| scale.spread <= MOST_SPREAD)
    }

    fn model(&mut self, region: &Region, span: &Span, precision: u32) -> Step {
        self.spend(cost::model(self.problem))?;
        let (range, model) = match enclose(self.problem, self.grid, span, precision, true) {
            Image::Real(Real { range, model }) => (range, model),
            Image::Nan => {
                self.tally.not_finite += self.grid.count(region);
                return Ok(());
            }
            Image::Unknown => return self.refine(region, precision, None),
        };
        let standing = self.standing(&range);
        if standing != Standing::Mixed {
            return self.settle(region, standing, precision);
        }
        let Some((scale, model)) = self.scale(&range).zip(model) else {
            return self.refine(region, precision, None);
        };
        let error = model.width();
        if error.clone() << scale.power >= 1 {
            return self.refine(region, precision, Some(&error));
        }
        let expansion = Expansion::new(&model, self.grid, (region, span), scale, self.problem.bits);
        let curve = expansion.derivative_bounds(0.0)[2];
        let choice = cost::choose(self.problem, self.method, curve, length(&region.columns) as f64);
        let excess = expansion.error_bound() / choice.tolerance(self.problem.bits);
        let graded = 2.0 * self.window(scale) * cost::POINT;
        let is_blurred = range.width() >> BLUR_BITS <= error;
        // Among pairs the binade changes along a curve, so halving never leaves the search less to do.
        let spared = if self.problem.is_pair() { graded } else { choice.cost + graded };
        if scale.spread > 0
            && !is_blurred
            && region.area() as f64 * spared > SPREAD_MODELS * cost::model(self.problem)
        {
            return self.split(region, precision, 1);
        }
        if excess > 1.0 {
            return match self.better_precision(region, precision, Some(&error)) {
                Some(precision) => self.region(region, precision),
                // Each halving divides the remainder by `2^(DEGREE + 1)`.
                None => self.split(region, precision, if excess > f64::from(2 << DEGREE) { 2 } else { 1 }),
            };
        }
        let piece = Piece { expansion, precision, error, is_blurred };
        match choice.tactic {
            Tactic::Sieve { reach } => self.sieve(region, &piece, reach),
            Tactic::Farey { reach } => self.farey(region, &piece, reach),
            Tactic::Lines => {
                self.grid.rows(region).try_for_each(|(row, columns)| self.lines(row, columns, &piece))
            }
            Tactic::Slz { reach } => {
                self.grid.rows(region).try_for_each(|(row, columns)| self.slz(row, columns, &piece, reach))
            }
        }
    }

    /// Whether strips that span several binades had better be searched again in parts, in which most of so many
    /// hits could be counted without MPFR.
    fn is_better_parted(&self, piece: &Piece, hits: usize) -> bool {
        piece.expansion.scale.spread > 0
            && hits as f64 * cost::POINT > SPREAD_MODELS * cost::model(self.problem)
    }

    /// How near to an integer `z` must be for a case in the coarsest binade.
    fn window(&self, scale: Scale) -> f64 {
        f64::exp2(f64::from(scale.spread) - f64::from(self.problem.bits))
    }

    fn split(&mut self, region: &Region, precision: u32, times: u32) -> Step {
        if region.area() <= FEW_INPUTS {
            return self.grade_all(region);
        }
        if self.filter(region)? {
            return Ok(());
        }
        let search = |this: &mut Self, half| {
            if times > 1 { this.split(half, precision, times - 1) } else { this.region(half, precision) }
        };
        self.grid.halves(region).iter().try_for_each(|half| search(self, half))
    }

    /// Searches a small region with the filter, unless that leaves MPFR far more inputs than chance would.
    fn filter(&mut self, region: &Region) -> Result<bool, Halt> {
        let (largest, few) =
            if self.problem.is_pair() { (FILTERED_PAIRS, FEW_PAIRS) } else { (FILTERED_INPUTS, FEW_INPUTS) };
        if region.area() > largest || !Filter::covers(self.problem) {
            return Ok(false);
        }
        let grid = self.grid;
        let by_chance = (grid.count(region) as usize).unbounded_shr(self.problem.bits - 1);
        let mut inputs = grid.rows(region).flat_map(|(row, columns)| grid.inputs(row, columns)).peekable();
        let mut residue = Residue::default();
        while inputs.peek().is_some() {
            let batch: Vec<_> = inputs.by_ref().take(FILTER_BATCH).collect();
            self.spend(batch.len() as f64 * cost::FILTER)?;
            self.filter.get_or_insert_with(|| self.problem.filter()).run(&batch, &mut residue);
            if residue.suspects.len() > 2 * by_chance + few as usize {
                return Ok(false);
            }
        }
        let Residue { suspects, nans } = residue;
        self.tally.not_finite += nans;
        suspects.into_iter().try_for_each(|input| self.record(input)).map(|()| true)
    }

    /// Tries again with more precision if that is what is lacking, and else on each half.
    fn refine(&mut self, region: &Region, precision: u32, error: Option<&Float>) -> Step {
        match self.better_precision(region, precision, error) {
            Some(precision) => self.region(region, precision),
            None if self.is_beyond_the_oracle(region)? => {
                self.give_up(region);
                Ok(())
            }
            None => self.split(region, precision, 1),
        }
    }

    /// Whether a large region has no grade at either end or in the middle. Halving it would only end in
    /// asking for each input in turn.
    fn is_beyond_the_oracle(&mut self, region: &Region) -> Result<bool, Halt> {
        let large = (region.area() > FILTERED_INPUTS).then(|| self.grid.bounds(region)).flatten();
        let Some((first, last)) = large else { return Ok(false) };
        let centre = self.grid.input(middle(&region.rows), middle(&region.columns));
        for input in [first, last].into_iter().chain(centre) {
            if self.grade(input)? != Grade::Undecided {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn give_up(&mut self, region: &Region) {
        if let Some(bounds) = self.grid.bounds(region) {
            self.tally.give_up(bounds, self.grid.count(region));
        }
    }

    /// A higher precision, if at this one a single value is known little better than to `error`, or
    /// without an error, to less than the result's precision.
    fn better_precision(&self, region: &Region, precision: u32, error: Option<&Float>) -> Option<u32> {
        // Off the middle, where a zero or an exact value is less likely.
        let column = region.columns.start + length(&region.columns) / 8 * 3 + 1;
        let span = self.grid.span(&Region::row(middle(&region.rows), column..column + 1));
        let is_enough = |precision| match enclose(self.problem, self.grid, &span, precision, false) {
            Image::Real(Real { range, .. }) => {
                let least_ulp = Float::with_val(1, 1) << self.problem.result.min_ulp_exponent();
                let ulp = (range.magnitude() >> self.problem.result.precision()).max(&least_ulp);
                !range.is_finite() || range.width() << ROUNDING_BITS <= *error.unwrap_or(&ulp)
            }
            Image::Nan => true,
            Image::Unknown => false,
        };
        let limit = self.problem.precision_limit();
        let mut precisions =
            std::iter::successors(Some(precision), |&p| (p < limit).then(|| limit.min(2 * p)));
        precisions.find(|&precision| is_enough(precision)).filter(|&enough| enough > precision)
    }

    /// Counts a region all of whose values stand alike, and lists as many of them as are wanted.
    fn settle(&mut self, region: &Region, standing: Standing, precision: u32) -> Step {
        let Some((first, last)) = self.grid.bounds(region) else { return Ok(()) };
        let count = self.grid.count(region);
        match standing {
            Standing::Mixed | Standing::Easy => {}
            Standing::Overflow => self.tally.overflow += count,
            Standing::Exact { .. } => {
                self.tally.exact += count;
                for (row, columns) in self.grid.rows(region) {
                    self.list(self.grid.inputs(row, columns), true)?;
                }
            }
            Standing::Hard { .. } if self.listener.flood_rule().is_some() => {
                self.tally.cases += count;
                self.listener.push_flood(Flood { first, last, count });
            }
            Standing::Hard { most, .. } => {
                let may_hold_hardest =
                    |this: &Self| this.tally.hardest.bits_to_beat(first).is_some_and(|bits| bits <= most);
                // The hardest case of a flood tends to be at an end; with two variables, at any corner.
                let Region { rows, columns } = region;
                let corners = [(rows.start, columns.end - 1), (rows.end - 1, columns.start)];
                let grid = self.grid;
                let others = corners.into_iter().filter_map(|(row, column)| grid.input(row, column));
                for end in [first, last].into_iter().chain(others.filter(|_| grid.other.is_some())) {
                    if may_hold_hardest(self) {
                        self.offer(end)?;
                    }
                }
                if may_hold_hardest(self) {
                    let needed =
                        self.problem.precision_for(self.tally.hardest.bits_to_beat(first).unwrap_or(0));
                    return self.split(region, precision.max(needed), 1);
                }
                self.tally.cases += count;
                for (row, columns) in self.grid.rows(region) {
                    self.list(self.grid.inputs(row, columns), false)?;
                }
            }
        }
        Ok(())
    }

    fn grade(&mut self, input: u128) -> Result<Grade, Halt> {
        self.spend(cost::POINT)?;
        self.tally.graded += 1;
        Ok(self.grader.grade(input))
    }

    /// Grades an input only to see whether it is the hardest.
    fn offer(&mut self, input: u128) -> Result<bool, Halt> {
        let Grade::Case(hardness) = self.grade(input)? else { return Ok(false) };
        Ok(self.tally.hardest.offer(HardCase { input, hardness }))
    }

    /// Confirms and lists ascending inputs that are already counted, for as long as they are wanted.
    fn list(&mut self, mut inputs: impl Iterator<Item = u128>, exact: bool) -> Step {
        while let Some(input) = inputs.next().filter(|&input| self.listener.wants(input, exact)) {
            match self.grade(input)? {
                Grade::Case(hardness) if hardness.bits.is_none() == exact => {
                    self.keep(HardCase { input, hardness })
                }
                Grade::Undecided => self.tally.give_up((input, input), 1),
                _ => return Err(Halt::Failed(Error::Contradiction(self.problem.show(input)))),
            }
        }
        Ok(())
    }

    fn keep(&mut self, case: HardCase) {
        self.tally.hardest.offer(case);
        if self.listener.wants(case.input, case.hardness.bits.is_none()) {
            self.listener.push(case);
        }
    }

    /// Grades, counts and lists one input.
    fn record(&mut self, input: u128) -> Step {
        match self.grade(input)? {
            Grade::Easy => {}
            Grade::NotFinite => self.tally.not_finite += 1,
            Grade::Overflow => self.tally.overflow += 1,
            Grade::Undecided => self.tally.give_up((input, input), 1),
            Grade::Case(hardness @ Hardness { bits, .. }) => {
                *(if bits.is_some() { &mut self.tally.cases } else { &mut self.tally.exact }) += 1;
                self.keep(HardCase { input, hardness });
            }
        }
        Ok(())
    }

    fn grade_all(&mut self, region: &Region) -> Step {
        let grid = self.grid;
        grid.rows(region)
            .flat_map(|(row, columns)| grid.inputs(row, columns))
            .try_for_each(|input| self.record(input))
    }

    /// Deals with a point at which `z` may be near an integer. A sieve gives its `estimate` of the distance,
    /// with the error of that.
    fn candidate(&mut self, row: i128, column: i128, piece: &Piece, estimate: Option<(f64, f64)>) -> Step {
        let Some(input) = self.grid.input(row, column) else { return Ok(()) };
        let Piece { expansion, .. } = piece;
        let window = self.window(expansion.scale);
        let closer_look = || (expansion.distance(row, column), expansion.error_bound());
        for (distance, error) in estimate.into_iter().chain(std::iter::once_with(closer_look)) {
            let (least, most) = (distance / SLACK - error * SLACK, (distance + error) * SLACK);
            if least > window {
                return Ok(());
            }
            if least > 0.0 && most < window && expansion.scale.spread == 0 {
                let may_be_hardest = self
                    .tally
                    .hardest
                    .bits_to_beat(input)
                    .is_some_and(|bits| least <= 0.5f64.powi(bits as i32));
                if may_be_hardest || self.listener.wants(input, false) {
                    break;
                }
                self.tally.cases += 1;
                return Ok(());
            }
        }
        self.record(input)
    }
}

/// A region's polynomial, and what is needed to ask for a better one.
struct Piece<'a> {
    expansion: Expansion<'a>,
    precision: u32,
    /// The width of the model, before scaling.
    error: Float,
    /// Whether that is most of the range, so that a change of binade in it may be an illusion.
    is_blurred: bool,
}
