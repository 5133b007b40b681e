//! The search for the largest error.
//!
//! An error is a smooth envelope, set by the arguments' leading digits, times a noise that their last digits
//! decide. A *survey* samples the whole domain, *steps* from the best samples find where the envelope is
//! high, and bisection finds each [`Edge`] at which it drops. At such places a [`Family`] lines up the roundings that
//! make the noise.
//!
//! Every candidate is measured by the oracle's fast form, or by its family's [`Fit`]. Only one that may break the
//! record goes to MPFR, and only one that does is reported.

mod choice;
mod edges;
mod family;
mod fit;
mod moves;
mod pool;

use fastrand::Rng;
use halfway_corpus::{Case, Profile, Record};
use halfway_engine::RealError;
use halfway_oracle::Oracle;
use halfway_search::{Estimate, Gauge, Tolerance};

use self::choice::Choice;
use self::edges::Edge;
use self::family::{Family, Seen};
use self::fit::Fit;
use self::moves::Moves;
use self::pool::{Point, Pool};
use crate::angle::{Angle, Stride};
use crate::axis::Scale;
use crate::random::Draw;
use crate::scene::Scene;
use crate::space::{Candidates, Space};

/// The name under which its candidates are counted, beside the generators'.
pub(crate) const NAME: &str = "ascent";

/// A round is a batch of this many equal parts.
pub(crate) const PARTS: usize = 16;

/// The parts that go to families. Of the rest, the survey has a third.
const FAMILIES: usize = 14;

/// One part in this many of an ascent passes before its first family starts.
const WARMING: u64 = 16;

/// A shorter warming than this many rounds is followed by no search for edges, which takes about as many.
const LEAST_ROUNDS_FOR_EDGES: u64 = 16;

/// One family in this many starts from the pools, however well those at the edges do.
const FROM_POOLS: u32 = 6;

/// A family with fewer children a round does not repay the work that MPFR does for a fit.
const LEAST_PART_FOR_A_FIT: usize = 128;

/// The candidates that share one scale, or one parent and one length of step.
const BURST: usize = 16;

/// The disagreements that are reported though they break no record: wrong NaNs and infinities.
const MOST_ODDITIES: usize = 16;

/// One row in this many may go to MPFR because the fast form says little of it.
const ROWS_FOR_A_DOUBT: usize = 1024;

/// What an ascent aims at.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    /// Errors are measured as shares of this.
    pub scale: Tolerance,
    /// Whether the largest error is wanted for itself, and not only to find one beyond the scale.
    pub keeps_record: bool,
    /// Whether the fast form covers the types. If not, every candidate goes to MPFR.
    pub is_fast: bool,
}

/// One episode's search.
pub(crate) struct Ascent<'a> {
    space: &'a Space,
    oracle: Option<&'a Oracle>,
    goal: Goal,
    /// For each argument.
    moves: Vec<Moves<'a>>,
    /// The rows of one part of a round.
    part: usize,
    /// The rounds that are left before the first family starts.
    warming_rounds: u64,
    /// The best single samples, and the best that families have reached. They are kept apart because the
    /// second would crowd out every place where no family has been yet.
    samples: Pool,
    peaks: Pool,
    /// Whether edges are to be sought after the warming, and those that have been begun.
    seeks_edges: bool,
    edges: Vec<Edge>,
    /// Each with its source: 0 for the pools, and then the edges.
    families: Vec<(Family, usize)>,
    sources: Choice,
    seen: Seen,
    /// The error of each row of the batch.
    errors: Vec<f64>,
    /// The largest error so far, as a share of the scale.
    largest: f64,
    oddities: usize,
    pub record: Option<Record>,
    /// The errors of its samples and its peaks, if those are wanted.
    pub profile: Option<Profile>,
}

impl<'a> Ascent<'a> {
    /// An ascent whose rounds have `part` rows in each part, and that has about `size` candidates in all.
    pub fn new(scene: &'a Scene, goal: Goal, part: usize, size: u64) -> Self {
        let (space, angles) = (&scene.space, Angle::all(scene));
        let moves = space.axes.iter().enumerate().map(|(at, axis)| {
            let angle = angles.iter().find(|angle| angle.argument == at).cloned();
            Moves { axis, angle, arity: space.arity() }
        });
        let warming_rounds = size / (PARTS * part) as u64 / WARMING;
        Self {
            space,
            oracle: scene.oracle.as_ref(),
            goal,
            moves: moves.collect(),
            part,
            warming_rounds,
            seeks_edges: warming_rounds >= LEAST_ROUNDS_FOR_EDGES,
            edges: Vec::new(),
            sources: Choice::new(1),
            samples: Pool::new(space),
            peaks: Pool::new(space),
            families: Vec::new(),
            seen: Seen::default(),
            errors: Vec::new(),
            largest: f64::NEG_INFINITY,
            oddities: 0,
            record: None,
            profile: None,
        }
    }

    /// Learns from the generators' candidates, which `gauge` has measured.
    pub fn observe(&mut self, batch: &Candidates, gauge: &Gauge) {
        // These may be a whole small domain, whose largest error must be exact.
        self.screen(gauge, if self.goal.keeps_record { usize::MAX } else { 0 });
        self.offer_samples(batch, 0);
    }

    /// Fills `batch` with the candidates of one round: first those of the families, in order.
    pub fn propose(&mut self, rng: &mut Rng, batch: &mut Candidates) {
        self.warming_rounds = self.warming_rounds.saturating_sub(1);
        if self.warming_rounds == 0 && std::mem::take(&mut self.seeks_edges) {
            let edge = |_| Some(Edge::new(*self.samples.pick(rng)?, &self.moves, rng));
            self.edges = (0..PARTS).filter_map(edge).collect();
        }
        if self.is_probing() {
            for edge in &self.edges {
                edge.probe(self.space, &self.moves, self.part, rng, batch);
            }
            return;
        }
        while self.warming_rounds == 0
            && self.families.len() < FAMILIES
            && let Some(family) = self.found_family(rng)
        {
            // Those that have a fit come first.
            self.families.insert(if family.0.fit.is_some() { 0 } else { self.families.len() }, family);
        }
        for (family, _) in &mut self.families {
            family.breed(self.space, self.part, rng, &mut self.seen, batch);
        }
        let end = PARTS * self.part;
        let end_of_survey = if self.samples.is_empty() { end } else { batch.len() + (end - batch.len()) / 3 };
        while batch.len() < end_of_survey {
            self.survey(rng, batch);
        }
        while batch.len() < end {
            self.step(rng, batch);
        }
        batch.truncate(end);
    }

    /// Has `gauge` measure a round, or the start of one.
    pub fn measure(&self, batch: &Candidates, gauge: &mut Gauge) -> Result<(), RealError> {
        let fitted = self.families.iter().take_while(|(family, _)| family.fit.is_some()).count();
        let guess = |row: usize, got| self.families[row / self.part].0.estimate(row % self.part, got);
        gauge.measure_after(&batch.columns(), (fitted * self.part).min(batch.len()), guess)
    }

    /// Learns from a round, or from the start of one, which `gauge` has measured. Returns the rows to report.
    pub fn absorb(&mut self, batch: &Candidates, gauge: &Gauge) -> Vec<usize> {
        let doubts = if self.goal.is_fast { 1 + PARTS * self.part / ROWS_FOR_A_DOUBT } else { usize::MAX };
        let reports = self.screen(gauge, doubts);
        self.offer_samples(batch, self.families.len() * self.part);
        if self.is_probing() {
            for (edge, errors) in self.edges.iter_mut().zip(self.errors.chunks(self.part)) {
                edge.narrow(self.space, errors);
            }
            if !self.is_probing() {
                self.keep_distinct_steps();
            }
        }
        for ((family, _), errors) in self.families.iter_mut().zip(self.errors.chunks(self.part)) {
            family.select(errors);
        }
        for (family, source) in self.families.extract_if(.., |(family, _)| family.is_spent(self.largest)) {
            let peak = family.best(self.space);
            self.sources.learn(source, peak.error.abs());
            self.profile.iter_mut().for_each(|profile| profile.offer(&peak.row, Some(peak.error.abs())));
            self.peaks.offer(peak);
        }
        reports
    }

    /// Whether the rounds now belong to the edges.
    fn is_probing(&self) -> bool {
        self.edges.iter().any(|edge| !edge.is_found())
    }

    fn keep_distinct_steps(&mut self) {
        for edge in std::mem::take(&mut self.edges) {
            if edge.is_step() && !self.edges.iter().any(|kept| kept.is_like(&edge)) {
                self.edges.push(edge);
            }
        }
        self.sources = Choice::new(1 + self.edges.len());
    }

    /// Fills in the errors, and settles each row that breaks the record, and up to `doubts` that may. Returns
    /// those of them that disagree and are worth reporting.
    fn screen(&mut self, gauge: &Gauge, mut doubts: usize) -> Vec<usize> {
        self.errors.clear();
        self.errors.extend(gauge.estimates().iter().map(|estimate| estimate.signed));
        let mut reports = Vec::new();
        for (row, &Estimate { signed, most }) in gauge.estimates().iter().enumerate() {
            if most <= self.largest {
                continue;
            }
            if signed.abs() <= self.largest {
                let Some(left) = doubts.checked_sub(1) else { continue };
                doubts = left;
            }
            let Some(settled) = gauge.settle(row) else { continue };
            let error = self.share_of(settled.ulp_error).unwrap_or(signed.abs());
            self.errors[row] = error.copysign(signed);
            let breaks_record = error > self.largest;
            self.largest = self.largest.max(error);
            if !settled.passes && (breaks_record || self.oddities < MOST_ODDITIES) {
                self.oddities += usize::from(!breaks_record);
                reports.push(row);
            }
            if let Some(ulp_error) = settled.ulp_error.filter(|_| self.goal.keeps_record) {
                self.offer_record(ulp_error, settled.case);
            }
        }
        reports
    }

    /// An error in ulps as a share of the scale, if that is in ulps alone.
    fn share_of(&self, ulp_error: Option<f64>) -> Option<f64> {
        let scale = self.goal.scale;
        let bound = scale.max_ulp.filter(|&bound| bound > 0.0 && scale.bounds().count() == 1)?;
        Some(ulp_error? / bound)
    }

    fn offer_record(&mut self, ulp_error: f64, case: Case) {
        self.profile.iter_mut().for_each(|profile| profile.offer(&case.inputs, Some(ulp_error)));
        self.record = Record::larger(self.record.take(), Some(Record { ulp_error, case }));
    }

    fn offer_samples(&mut self, batch: &Candidates, first_row: usize) {
        for (row, &error) in self.errors.iter().enumerate().skip(first_row) {
            if error.abs() > self.samples.bar() {
                self.samples.offer(Point { error, row: batch.row(row) });
            }
            if let Some(profile) = &mut self.profile {
                profile.offer(&batch.row(row), Some(error.abs()));
            }
        }
    }

    /// Random arguments, each of one binade.
    ///
    /// Code has paths of its own at the ends of the normal numbers, and for arguments that are all tiny or all huge.
    /// Binades that are drawn one by one would hardly ever meet those.
    fn survey(&self, rng: &mut Rng, batch: &mut Candidates) {
        let first = &self.space.axes[0];
        let scale = *rng.pick(&[Scale::Unit, Scale::Moderate, Scale::Moderate, Scale::Any]);
        let shared = match rng.u32(..16) {
            0 => Some(first.grid.min_normal()),
            1 => Some(first.grid.max_binade),
            2 if self.space.arity() > 1 => Some(first.binade(rng, Scale::Any)),
            _ => None,
        };
        let binades = self.space.row(|_, axis| match shared {
            Some(binade) => (binade + rng.i32(-3..=3)) as u128,
            None => axis.binade(rng, scale) as u128,
        });
        for _ in 0..BURST {
            batch.push_each(|at, axis| axis.sample_in(rng, binades[at] as i32, false));
        }
    }

    /// Candidates that keep some leading digits of a good one, or of its echo.
    fn step(&self, rng: &mut Rng, batch: &mut Candidates) {
        let parent = self.parent(rng, 4).expect("there are samples").row;
        let reaches = self.space.row(|at, _| self.moves[at].reach_of_step(rng, parent[at]) as u128);
        for _ in 0..BURST {
            batch.push_each(|at, _| self.moves[at].step(rng, parent[at], reaches[at] as i32));
        }
    }

    /// A good point, which is a peak once in `one_in` times and else a sample. Now and then one of its arguments
    /// is replaced by an echo.
    fn parent(&self, rng: &mut Rng, one_in: u32) -> Option<Point> {
        let peak = if rng.one_in(one_in) { self.peaks.pick(rng) } else { None };
        let mut parent = *peak.or_else(|| self.samples.pick(rng))?;
        if rng.one_in(4) {
            let at = rng.usize(..self.space.arity());
            parent.row[at] = self.moves[at].echo(rng, parent.row[at]);
        }
        Some(parent)
    }

    /// A family near a good point or an edge, whose errors are to have the sign of those there.
    fn found_family(&self, rng: &mut Rng) -> Option<(Family, usize)> {
        let source = if rng.one_in(FROM_POOLS) { 0 } else { self.sources.choose(rng) };
        let (parent, edge) = match source.checked_sub(1).map(|at| &self.edges[at]) {
            Some(edge) => (edge.nearby(self.space, rng), Some(edge.argument)),
            None => (self.parent(rng, 2)?, None),
        };
        let centre = self.space.row(|at, axis| match edge == Some(at) && axis.contains(parent.row[at]) {
            true => parent.row[at],
            false => self.moves[at].centre_near(rng, parent.row[at]),
        });
        let narrowing = rng.i32(5..=10);
        let strides: Vec<_> =
            self.moves.iter().zip(centre).map(|(moves, bits)| moves.window(bits, narrowing)).collect();
        let fit = match (&strides[..], self.oracle, self.share_of(Some(1.0))) {
            // The neighbours of a large angle lie too far apart.
            ([[Stride { places: 1, .. }, Stride { most: 0, .. }]], Some(oracle), Some(share))
                if self.part >= LEAST_PART_FOR_A_FIT =>
            {
                Fit::new(oracle, &self.space.axes[0], centre[0], share.recip())
            }
            _ => None,
        };
        Some((Family::new(centre, strides, fit, parent.error < 0.0, rng), source))
    }
}
