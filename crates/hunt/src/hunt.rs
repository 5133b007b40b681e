//! A hunt as a job of numbered episodes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use halfway_corpus::{Case, Header, Profile};
use halfway_float::Format;
use halfway_oracle::{Measure, Tolerance, interruptible};
use halfway_program::Program;
use halfway_search::run::{Chunk, Fingerprint, Job, JobError, Outcome, Plan, Run, RunError, Sink};
use halfway_search::{Checker, Comparison, Domain, Gauge};

use crate::ascent::{self, Goal};
use crate::blueprint::Blueprint;
use crate::causes::Exhibits;
use crate::confirm::confirm;
use crate::episode::{CANDIDATES, CUT_SHORT, EVERY_INPUT, Episode, FINDINGS};
use crate::generators::{self, Generator};
use crate::ledger::CAUSE;
use crate::pace::Pace;
use crate::scene::Scene;
use crate::space::MAX_ARITY;
use crate::{Cause, Findings, HuntError, Yield};

/// A domain of up to this many of the largest episodes is tried in full, which takes about a second.
const EXHAUSTIVE_EPISODES: u64 = 4;

/// How long after the budget an episode that is under way may still run. Only a very slow device or spec
/// needs more.
const GRACE: Duration = Duration::from_secs(1);

/// How long a slow spec may take over the second opinion on the cases that are shown.
const CONFIRMING: Duration = Duration::from_millis(500);

/// Raise this when a generator or the schedule comes to make other candidates: see [`Fingerprint::new`].
const REVISION: u32 = 3;

/// How long to hunt, and with what.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The seed of all random choices.
    pub seed: u64,
    /// The most candidates to try. With the seed, it determines the result.
    pub candidates: Option<u64>,
    /// The time after which no further episode starts. Without it or `candidates`, a hunt runs until it
    /// is stopped. A hunt that tries every input is interrupted if it overruns this.
    pub budget: Option<Duration>,
    /// The names of the generators to use; none for all.
    pub generators: Vec<String>,
    /// Whether to spend the effort on the largest error.
    pub maximize: bool,
    /// A program that resembles what a real device runs, for the generators to aim at.
    pub likeness: Option<Program>,
}

/// A targeted search for inputs on which a kernel and its reference disagree.
pub struct Hunt {
    pub(crate) comparison: Comparison,
    pub(crate) domain: Domain,
    pub(crate) settings: Settings,
    pub(crate) scene: Scene,
    pub(crate) generators: Vec<Box<dyn Generator>>,
    pub(crate) pace: Pace,
    /// What the episodes' ascents aim at, if they have any.
    pub(crate) goal: Option<Goal>,
    /// The size of a domain that is tried in full.
    exhaustive_size: Option<u64>,
    deadline: OnceLock<Instant>,
    /// Whether cases go to a corpus or to a caller, and not only to be counted.
    is_storing: AtomicBool,
    exhibits: Mutex<Exhibits>,
    /// The empty profile that each episode fills, if the corpus is to have one.
    pub(crate) profile: OnceLock<Option<Profile>>,
}

/// A search for the largest error needs an ascent. So does one with a tolerance, since the generators learn
/// nothing from the errors within it. A long input has only its generators' climb.
fn goal(comparison: &Comparison, settings: &Settings) -> Option<Goal> {
    let signature = comparison.signature();
    let mut formats = signature.types().into_iter().chain([signature.result]).filter_map(|ty| ty.format());
    let is_fast = formats.all(|format| Format::F64.contains(format));
    if signature.arity() > MAX_ARITY {
        return None;
    } else if settings.maximize {
        return Some(Goal {
            scale: Tolerance::default().with(Measure::Ulp, 1.0),
            keeps_record: true,
            is_fast,
        });
    }
    let is_wanted = !comparison.tolerance.is_none() && settings.generators.is_empty();
    is_wanted.then_some(Goal { scale: comparison.tolerance, keeps_record: false, is_fast })
}

impl Hunt {
    /// Studies the comparison and sets up the generators that apply to it.
    pub fn new(comparison: &Comparison, domain: &Domain, settings: Settings) -> Result<Self, HuntError> {
        let (mut scene, pace) = (Scene::new(comparison, domain), Pace::new(comparison));
        if let Some(program) = settings
            .likeness
            .as_ref()
            .filter(|p| p.signature().types() == comparison.signature().types() && Scene::can_aim_at(p))
        {
            scene.add(Blueprint::of_program(program));
        }
        let mut generators = generators::for_scene(&scene, comparison.signature());
        let names: Vec<_> = generators.iter().map(|generator| generator.name()).collect();
        if let Some(name) = settings.generators.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(HuntError::NoSuchGenerator { name: name.clone(), names: names.join(", ") });
        }
        let is_chosen =
            |name| settings.generators.is_empty() || settings.generators.iter().any(|chosen| chosen == name);
        generators.retain(|generator| is_chosen(generator.name()));
        let most = (EXHAUSTIVE_EPISODES * pace.largest()).min(settings.candidates.unwrap_or(u64::MAX));
        let size = domain.size().and_then(|size| u64::try_from(size).ok());
        let exhaustive_size = size.filter(|&size| size <= most && settings.generators.is_empty());
        let goal = goal(comparison, &settings).filter(|goal| goal.keeps_record || exhaustive_size.is_none());
        let pace = match goal {
            Some(goal) if exhaustive_size.is_none() => pace.with_ascent(comparison, goal),
            _ => pace,
        };
        Ok(Self {
            comparison: comparison.clone(),
            domain: domain.clone(),
            exhaustive_size,
            goal,
            settings,
            scene,
            generators,
            pace,
            deadline: OnceLock::new(),
            is_storing: AtomicBool::new(true),
            exhibits: Mutex::default(),
            profile: OnceLock::new(),
        })
    }

    /// Whether the domain is so small that every input is tried.
    pub fn is_exhaustive(&self) -> bool {
        self.exhaustive_size.is_some()
    }

    /// The number of candidates, if it is known in advance.
    pub fn limit(&self) -> Option<u64> {
        self.exhaustive_size.or(self.settings.candidates)
    }

    /// Records in a corpus's header what a resumption or a merge must match.
    pub fn describe(&self, header: &mut Header) {
        let Settings { seed, candidates, budget, generators, maximize, .. } = &self.settings;
        (header.exhaustive, header.repeats) = (self.is_exhaustive(), !self.is_exhaustive());
        header.settings.insert("seed".to_owned(), seed.to_string());
        header.settings.extend(maximize.then(|| ("maximize".to_owned(), "true".to_owned())));
        header.settings.extend(candidates.map(|count| ("candidates".to_owned(), count.to_string())));
        header
            .settings
            .extend((!generators.is_empty()).then(|| ("generators".to_owned(), generators.join(","))));
        header
            .remarks
            .extend(budget.map(|budget| ("budget".to_owned(), format!("{}s", budget.as_secs_f64()))));
        self.fingerprint().record(header);
    }

    fn fingerprint(&self) -> Fingerprint {
        let Settings { seed, likeness, .. } = &self.settings;
        let mut plan = Fingerprint::new("hunt", REVISION);
        plan.comparison(&self.comparison)
            .domain(&self.domain)
            .list(likeness, |plan, like| _ = plan.program(like));
        // The first random number shows whether their generator has changed.
        plan.number(*seed).number(fastrand::Rng::with_seed(*seed).u64(..));
        plan.number(self.is_exhaustive()).list(self.limit(), |plan, limit| _ = plan.number(limit));
        plan.list(&self.generators, |plan, generator| {
            _ = plan.text(generator.name()).number(generator.weight())
        });
        self.pace.add_to(&mut plan);
        plan
    }

    /// Runs the hunt as the one stage of `run`. The time of earlier sittings counts against the budget.
    pub fn search(&self, run: &mut Run) -> Result<(), RunError> {
        self.is_storing.store(run.options().output.is_some(), Ordering::Relaxed);
        self.profile.get_or_init(|| run.profile());
        // A hunt that tries every input must be able to go on, so each sitting has the whole budget.
        let spent = if self.is_exhaustive() { Duration::ZERO } else { run.elapsed() };
        let left = self.settings.budget.map(|budget| budget.saturating_sub(spent));
        if let Some(deadline) = left.and_then(|left| Instant::now().checked_add(left)) {
            self.deadline.get_or_init(|| deadline);
        }
        // A corpus is untrusted, so a note that does not fit this hunt is passed over.
        let notes = run.stage(&Episodes(self))?.unwrap_or_default();
        let saved = notes.iter().filter_map(|note| serde_json::from_slice::<Exhibits>(&note.bytes).ok());
        let fits = |(_, case): &(u32, Case)| {
            case.inputs.len() == self.scene.space.arity() && self.domain.contains(&case.inputs)
        };
        saved
            .filter(|exhibits| exhibits.simplest.values().all(fits))
            .for_each(|exhibits| self.exhibit(&exhibits));
        Ok(())
    }

    /// The yields and the causes of a hunt that has run. Every case that they or `outcome` show is
    /// first confirmed by the scalar evaluator and MPFR.
    pub fn findings(&self, outcome: &Outcome) -> Result<Findings, HuntError> {
        let (counters, exhibits) =
            (&outcome.summary.counters, self.exhibits.lock().unwrap_or_else(PoisonError::into_inner));
        let count = |prefix, name| counters.get(&format!("{prefix}{name}")).copied().unwrap_or(0);
        let used =
            if self.is_exhaustive() { 1 } else { self.generators.len() + usize::from(self.goal.is_some()) };
        let yields = (0..used).map(|at| self.name_of(at)).map(|generator| Yield {
            generator,
            candidates: count(CANDIDATES, generator),
            findings: count(FINDINGS, generator),
        });
        let causes = counters.iter().filter_map(|(name, &findings)| {
            let text = name.strip_prefix(CAUSE)?;
            let simplest = exhibits.simplest.get(text).map(|(_, case)| case.clone());
            Some(Cause { text: text.to_owned(), findings, simplest })
        });
        let mut causes: Vec<_> = causes.collect();
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.findings));
        let mut shown: Vec<_> = outcome.examples.iter().chain(outcome.summary.worst.clone()).collect();
        shown.extend(outcome.summary.record.iter().map(|record| record.case.clone()));
        shown.extend(causes.iter().filter_map(|cause| cause.simplest.clone()));
        let (started, mut confirmed) = (Instant::now(), Ok(()));
        // Where the oracle is too slow to be asked twice, its first answer stands.
        let _ = interruptible(
            move || started.elapsed() > CONFIRMING,
            || confirmed = confirm(&self.comparison, &shown),
        );
        confirmed?;
        Ok(Findings {
            yields: yields.collect(),
            causes,
            first: exhibits.first.clone().filter(|_| outcome.summary.disagreements > 0),
            is_reproducible: !counters.contains_key(CUT_SHORT),
        })
    }

    fn exhibit(&self, exhibits: &Exhibits) {
        self.exhibits.lock().unwrap_or_else(PoisonError::into_inner).merge(exhibits);
    }

    /// The ascent comes after the generators.
    pub(crate) fn name_of(&self, generator: usize) -> &'static str {
        match self.generators.get(generator) {
            _ if self.is_exhaustive() => EVERY_INPUT,
            Some(generator) => generator.name(),
            None => ascent::NAME,
        }
    }

    /// The generators' weights. The heaviest aim at hard roundings, which add little to an error.
    pub(crate) fn weights(&self) -> impl Iterator<Item = u32> {
        let most = if self.settings.maximize { 24 } else { u32::MAX };
        self.generators.iter().map(move |generator| generator.weight().min(most))
    }

    /// Whether each case that is kept must be confirmed, and not only those that are shown.
    pub(crate) fn confirms_all(&self) -> bool {
        self.is_storing.load(Ordering::Relaxed)
    }

    /// A test of whether even the episodes that are under way must end.
    pub(crate) fn is_overdue(&self) -> impl Fn() -> bool + 'static {
        let deadline = self.deadline.get().copied();
        move || deadline.is_some_and(|deadline| deadline.elapsed() > GRACE)
    }
}

/// A hunt's episodes, as the chunks of a job.
struct Episodes<'a>(&'a Hunt);

impl Job for Episodes<'_> {
    type Worker = (Checker, Option<Gauge>);

    fn plan(&self) -> Plan {
        Plan::unordered(self.0.limit().map_or(u64::MAX, |limit| self.0.pace.episodes(limit)))
    }

    fn worker(&self) -> Result<Self::Worker, JobError> {
        let Hunt { comparison, goal, .. } = self.0;
        Ok((Checker::new(comparison), goal.map(|goal| Gauge::new(comparison, goal.scale))))
    }

    fn run(
        &self,
        (checker, gauge): &mut Self::Worker,
        chunk: u64,
        sink: &mut Sink,
    ) -> Result<Chunk, JobError> {
        let (summary, exhibits) = Episode::new(self.0, chunk).run(checker, gauge.as_mut(), sink)?;
        if !sink.is_stopped() {
            self.0.exhibit(&exhibits);
        }
        let note = if exhibits.first.is_some() { serde_json::to_vec(&exhibits)? } else { Vec::new() };
        Ok(Chunk { summary, note })
    }

    fn is_spent(&self) -> bool {
        !self.0.is_exhaustive() && self.0.deadline.get().is_some_and(|deadline| Instant::now() >= *deadline)
    }
}
