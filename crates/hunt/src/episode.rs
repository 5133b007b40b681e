//! One episode: batches of candidates are made and checked, and what they yield steers the next.

use fastrand::Rng;
use halfway_corpus::Summary;
use halfway_engine::RealError;
use halfway_oracle::{Interrupted, interruptible, is_interrupted, unless_interrupted};
use halfway_search::run::Sink;
use halfway_search::{Checker, Gauge};

use crate::ascent::Ascent;
use crate::causes::Exhibits;
use crate::confirm::confirm;
use crate::generators::Context;
use crate::ledger::{Ledger, case};
use crate::schedule::Schedule;
use crate::space::Candidates;
use crate::{Hunt, HuntError};

/// The prefixes of the counters of each generator.
pub(crate) const CANDIDATES: &str = "candidates.";
pub(crate) const FINDINGS: &str = "findings.";

/// The counter of the episodes that the clock ended, after which a run cannot be reproduced.
pub(crate) const CUT_SHORT: &str = "episodes.cut short";

/// The name that stands for a generator when the domain is small enough to try every input.
pub(crate) const EVERY_INPUT: &str = "every-input";

/// Calls in a row that make no candidate, after which the chosen generators are taken to have none.
const MOST_BARREN_CALLS: u32 = 100_000;

pub(crate) struct Episode<'a> {
    hunt: &'a Hunt,
    /// The candidates in the episodes before it.
    start: u64,
    /// Its own, unless it is interrupted.
    limit: u64,
    /// Those that the generators make in a whole episode.
    size: u64,
    ascent: Option<Ascent<'a>>,
    rng: Rng,
    schedule: Schedule,
    batch: Candidates<'a>,
    /// For each call of a generator in this batch, the row after its last candidate, and which it was.
    turns: Vec<(usize, usize)>,
    ledger: Ledger<'a>,
    /// For each generator, its candidates and its findings.
    yields: Vec<(u128, u128)>,
}

/// SplitMix64's finaliser. The generator's state is a counter, so near seeds must first be scattered.
fn scatter(seed: u64) -> u64 {
    let seed = (seed ^ seed >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let seed = (seed ^ seed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    seed ^ seed >> 31
}

impl<'a> Episode<'a> {
    pub fn new(hunt: &'a Hunt, number: u64) -> Self {
        let (start, whole) = (hunt.pace.start(number), hunt.pace.size(number));
        Self {
            hunt,
            start,
            limit: whole.min(hunt.limit().unwrap_or(u64::MAX) - start),
            size: hunt.pace.generated(number),
            ascent: hunt.goal.map(|goal| Ascent::new(&hunt.scene, goal, hunt.pace.part(number), whole)),
            rng: Rng::with_seed(scatter(scatter(hunt.settings.seed).wrapping_add(number))),
            schedule: Schedule::new(hunt.weights()),
            batch: Candidates::new(&hunt.scene.space),
            turns: Vec::new(),
            ledger: Ledger::new(&hunt.comparison, &hunt.scene.space),
            yields: vec![(0, 0); hunt.generators.len() + 1],
        }
    }

    pub fn run(
        mut self,
        checker: &mut Checker,
        mut gauge: Option<&mut Gauge>,
        sink: &mut Sink,
    ) -> Result<(Summary, Exhibits), HuntError> {
        self.ledger.summary.profile = self.hunt.profile.get().cloned().flatten();
        if let Some(ascent) = self.ascent.as_mut().filter(|_| self.hunt.settings.maximize) {
            ascent.profile.clone_from(&self.ledger.summary.profile);
        }
        let mut ended = Ok(());
        let in_time = interruptible(self.hunt.is_overdue(), || {
            ended = self.run_batches(checker, gauge.as_deref_mut(), sink);
            if let (Ok(()), Some(gauge)) = (&ended, gauge) {
                ended = self.ascend(checker, gauge, sink);
            }
        });
        if let Some(Ascent { record, profile, .. }) = self.ascent.take() {
            self.ledger.summary.merge(&Summary { record, profile, ..Summary::default() });
        }
        match (in_time, ended) {
            (Ok(()), ended) => ended?,
            // Generators make nothing once the time is up.
            (Err(Interrupted), Ok(()) | Err(HuntError::NoCandidates)) => self.cut_short(sink),
            (Err(Interrupted), Err(error)) => return Err(error),
        }
        for (at, &(candidates, findings)) in self.yields.iter().enumerate().filter(|(_, counts)| counts.0 > 0)
        {
            let name = self.hunt.name_of(at);
            self.ledger.summary.count(&format!("{CANDIDATES}{name}"), candidates);
            self.ledger.summary.count(&format!("{FINDINGS}{name}"), findings);
        }
        Ok(self.ledger.close())
    }

    /// The batches that were checked in full stay counted, unless the hunt has promised to try every input.
    fn cut_short(&mut self, sink: &Sink) {
        if self.hunt.is_exhaustive() {
            sink.halt();
        } else {
            self.ledger.summary.count(CUT_SHORT, 1);
        }
    }

    /// A limit on the candidates only cuts the last batch, so a shorter run is the start of a longer one.
    fn run_batches(
        &mut self,
        checker: &mut Checker,
        mut gauge: Option<&mut Gauge>,
        sink: &mut Sink,
    ) -> Result<(), HuntError> {
        let limit = self.size.min(self.limit);
        let (mut done, rows) = (0, self.hunt.pace.batch(self.size));
        while done < limit && !is_interrupted() {
            self.batch.truncate(0);
            self.turns.clear();
            if self.hunt.is_exhaustive() {
                self.enumerate(self.start + done, (rows as u64).min(limit - done));
            } else {
                self.generate(rows)?;
            }
            self.batch.truncate((limit - done) as usize);
            if let Err(error) = self.check(self.start + done, checker, sink) {
                self.salvage(&error, checker, sink);
                return Err(error);
            }
            if let Some((ascent, gauge)) = self.ascent.as_mut().zip(gauge.as_deref_mut()) {
                let Ok(measured) = unless_interrupted(|| gauge.measure(&self.batch.columns())) else { break };
                measured?;
                ascent.observe(&self.batch, gauge);
            }
            done += self.batch.len() as u64;
        }
        Ok(())
    }

    /// Spends the rest of the episode on the ascent. What that reports is checked as any candidate is.
    fn ascend(&mut self, checker: &mut Checker, gauge: &mut Gauge, sink: &mut Sink) -> Result<(), HuntError> {
        let (mut done, own) = (self.size, self.hunt.generators.len());
        let mut round = Candidates::new(&self.hunt.scene.space);
        while done < self.limit
            && !is_interrupted()
            && let Some(ascent) = &mut self.ascent
        {
            round.truncate(0);
            ascent.propose(&mut self.rng, &mut round);
            round.truncate((self.limit - done) as usize);
            let Ok(measured) = unless_interrupted(|| ascent.measure(&round, gauge)) else { break };
            measured?;
            let reports = ascent.absorb(&round, gauge);
            self.count(own, round.len() - reports.len());
            for row in reports {
                self.batch.truncate(0);
                self.batch.push(&round.row(row));
                self.turns = vec![(1, own)];
                self.check(self.start + done + row as u64, checker, sink)?;
            }
            done += round.len() as u64;
        }
        Ok(())
    }

    fn count(&mut self, generator: usize, candidates: usize) {
        self.ledger.summary.inputs += candidates as u128;
        self.ledger.summary.evaluated += candidates as u128;
        self.yields[generator].0 += candidates as u128;
    }

    fn enumerate(&mut self, first: u64, count: u64) {
        for index in first..first + count {
            let inputs = self.hunt.domain.nth(index.into());
            self.batch.push(&inputs);
        }
        self.turns.push((self.batch.len(), 0));
    }

    fn generate(&mut self, rows: usize) -> Result<(), HuntError> {
        let Hunt { generators, scene, pace, .. } = self.hunt;
        self.schedule.plan(|at| generators[at].is_ready(&self.ledger.leads));
        let (burst, charge, mut barren) = (pace.burst(self.size), pace.charge(self.size), 0);
        let mut context =
            Context { scene, leads: &mut self.ledger.leads, rng: &mut self.rng, out: &mut self.batch, burst };
        while context.out.len() < rows {
            // Generators that ask a slow oracle make one candidate at a time.
            if burst == 1 && is_interrupted() {
                return Err(HuntError::NoCandidates);
            }
            let next =
                self.schedule.next().filter(|_| barren < MOST_BARREN_CALLS).ok_or(HuntError::NoCandidates)?;
            let before = context.out.len();
            let effort = generators[next].generate(&mut context);
            let made = context.out.len() - before;
            self.schedule.charge(next, effort + charge * made as u64, made == 0);
            barren = if made == 0 { barren + 1 } else { 0 };
            if made > 0 {
                self.turns.push((context.out.len(), next));
            }
        }
        Ok(())
    }

    /// After a real device has failed on a known input, saves the findings in the rows before that one.
    fn salvage(&mut self, error: &HuntError, checker: &mut Checker, sink: &mut Sink) {
        let HuntError::Real(RealError { input: Some(input), .. }) = error else { return };
        let culprit = (0..self.batch.len()).find(|&at| self.batch.inputs(at).starts_with(input));
        if let Some(culprit) = culprit.filter(|&at| at > 0 && self.hunt.confirms_all()) {
            self.batch.truncate(culprit);
            // The first error is the one to report.
            let _ = self.check(0, checker, sink);
        }
    }

    /// Checks the batch, which `earlier` candidates of the hunt came before.
    fn check(&mut self, earlier: u64, checker: &mut Checker, sink: &mut Sink) -> Result<(), HuntError> {
        let (arity, rows) = (self.hunt.scene.space.arity(), self.batch.len());
        let Ok(checked) = unless_interrupted(|| checker.check(&self.batch.columns())) else { return Ok(()) };
        let checked = checked?;
        let (summary, mut start) = (&mut self.ledger.summary, 0);
        checked.undecided.iter().for_each(|&at| summary.undecided.add(&self.batch.inputs(at), 1));
        checked.undefined.iter().for_each(|&at| summary.undefined.add(&self.batch.inputs(at), 1));
        for turn in 0..self.turns.len() {
            let (end, generator) = self.turns[turn];
            self.count(generator, end.min(rows) - start);
            start = end.min(rows);
        }

        let (mut turn, mut kept, mut row) = (0, Vec::new(), Vec::new());
        for finding in &checked.disagreements {
            while self.turns[turn].0 <= finding.row {
                turn += 1;
            }
            self.batch.copy_row(finding.row, &mut row);
            let generator = self.turns[turn].1;
            let first = || (earlier + finding.row as u64 + 1, self.hunt.name_of(generator).to_owned());
            self.ledger.exhibits.first.get_or_insert_with(first);
            self.yields[generator].1 += 1;
            self.schedule.reward(generator, self.ledger.enter(&row, finding));
            if !self.hunt.confirms_all() {
                sink.push(&row[..arity], finding.got, finding.want);
            } else if sink.wants(&row[..arity]) {
                kept.push(case(&row[..arity], finding));
            }
        }
        confirm(&self.hunt.comparison, &kept)?;
        kept.iter().for_each(|case| sink.push(&case.inputs, case.got, case.want));
        Ok(())
    }
}
