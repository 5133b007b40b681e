//! Where the cases of one chunk go: through the chains that find floods, to each replica, and on to the run.

use std::collections::BinaryHeap;

use halfway_corpus::{Case, Extras, Peak, Summary};
use halfway_search::run::Sink;

use crate::flood::{Chains, Flood, Link, Rule};
use crate::hardness::{Grade, Grader, HardCase};
use crate::problem::{Error, Problem};
use crate::symmetry::Replica;
use crate::tally::Listener;

/// The least so many of some inputs.
pub(crate) struct Least<T> {
    kept: BinaryHeap<(u128, T)>,
    room: u128,
}

impl<T: Ord> Least<T> {
    pub fn new(room: u128) -> Self {
        Self { kept: BinaryHeap::new(), room }
    }

    fn wants(&self, input: u128) -> bool {
        (self.kept.len() as u128) < self.room
            || self.kept.peek().is_some_and(|(greatest, _)| input < *greatest)
    }

    fn push(&mut self, input: u128, value: T) {
        self.kept.push((input, value));
        if self.kept.len() as u128 > self.room {
            self.kept.pop();
        }
    }

    pub fn into_sorted(self) -> Vec<(u128, T)> {
        self.kept.into_sorted_vec()
    }
}

/// Which more cases could be stored.
pub(crate) enum Room {
    All,
    /// So many, which come in ascending order.
    Next(u128),
    /// The least so many, which come in any order.
    Least(Least<()>),
}

/// What a chunk keeps when floods are skipped. Every other case is then graded, whether it is stored or not.
pub(crate) struct Skipping<'a> {
    pub replicas: &'a [Replica],
    /// `None` where cases do not come in order, or a replica takes only some of them.
    pub chains: Option<Chains<'a>>,
    /// The cases outside floods, in all the replicas, and the hardest of them.
    pub found: Summary,
    pub hardest: Option<HardCase>,
    /// The inputs that were counted as cases, and that MPFR could not grade.
    pub undecided: Vec<u128>,
    pub failure: Option<Error>,
}

impl<'a> Skipping<'a> {
    pub fn new(replicas: &'a [Replica], chains: Option<Chains<'a>>) -> Self {
        Self {
            replicas,
            chains,
            found: Summary::default(),
            hardest: None,
            undecided: Vec::new(),
            failure: None,
        }
    }
}

/// Sends the cases of one chunk to the run, and keeps the first exact ones.
pub(crate) struct Collector<'a, 'b> {
    pub problem: &'a Problem,
    pub store_exact: bool,
    pub sink: &'a mut Sink<'b>,
    pub room: Room,
    /// Each with whether its value is a midpoint.
    pub exact: Least<bool>,
    pub skipping: Option<Skipping<'a>>,
}

/// An input with its correctly rounded value as both of its results.
pub(crate) fn rounded(problem: &Problem, input: u128) -> Case {
    let Problem { oracle, result, .. } = problem;
    let inputs = problem.inputs(input);
    let value = match problem.lone_call(input) {
        Some((function, arguments)) => function.apply(&arguments, *result, oracle.env()).value.bits(),
        // A case is known to lie strictly between two boundaries or on one, and that settles its rounding.
        None => oracle.value(&inputs).unwrap_or_else(|_| {
            assert!(halfway_oracle::is_interrupted(), "a graded case can be rounded");
            // The chunk has no result, and so this is never stored.
            0
        }),
    };
    Case { inputs, got: value, want: value }
}

impl Collector<'_, '_> {
    fn stores(&self, input: u128, exact: bool) -> bool {
        let has_room = || match &self.room {
            Room::All => true,
            Room::Next(count) => *count > 0,
            Room::Least(least) => least.wants(input),
        };
        exact == self.store_exact && has_room() && self.sink.wants(&self.problem.inputs(input))
    }

    fn store(&mut self, HardCase { input, hardness }: HardCase) {
        if hardness.bits.is_none() {
            self.exact.push(input, hardness.midpoint);
        }
        if !self.stores(input, hardness.bits.is_none()) {
            return;
        }
        let Case { inputs, got, want } = rounded(self.problem, input);
        self.sink.push_with(&inputs, got, want, &Extras { hardness: Some(hardness), ..Extras::default() });
        match &mut self.room {
            Room::All => {}
            Room::Next(count) => *count -= 1,
            Room::Least(least) => least.push(input, ()),
        }
    }

    /// Stores a case that is in no flood, in each replica that has it.
    fn replicate(&mut self, case: HardCase) {
        let replicas = self.skipping.as_ref().map_or(&[][..], |skipping| skipping.replicas);
        for (input, _) in replicas.iter().filter_map(|replica| replica.of((case.input, case.input))) {
            let case = HardCase { input, ..case };
            if let Some((skipping, bits)) = self.skipping.as_mut().zip(case.hardness.bits) {
                let (binade, bits) =
                    (input & !self.problem.input.fraction_mask(), bits.min(self.problem.bits_cap()));
                skipping.found.disagreements += 1;
                skipping.found.offer_peak(Peak { binade, midpoint: case.hardness.midpoint, bits, input });
                let rank =
                    |case: &HardCase| (case.hardness.bits.min(Some(self.problem.bits_cap())), !case.input);
                skipping.hardest = skipping.hardest.into_iter().chain([case]).max_by_key(rank);
            }
            self.store(case);
        }
    }

    /// Grades and stores links that are in no flood.
    fn release(&mut self, links: Vec<Link>) {
        let mut grader = Grader::new(self.problem);
        for link in links {
            let run = match link {
                Link::Case(case) => {
                    self.replicate(case);
                    continue;
                }
                Link::Run(run) => run,
            };
            for input in run.first..=run.last {
                if self.sink.is_stopped() {
                    return;
                }
                match (grader.grade(input), &mut self.skipping) {
                    (Grade::Case(hardness), _) if hardness.bits.is_some() => {
                        self.replicate(HardCase { input, hardness })
                    }
                    (Grade::Undecided, Some(skipping)) => skipping.undecided.push(input),
                    (_, Some(skipping)) => {
                        skipping.failure = Some(Error::Contradiction(self.problem.show(input)))
                    }
                    (_, None) => unreachable!("only a search that skips floods has links"),
                }
            }
        }
    }

    fn chain(&mut self, step: impl FnOnce(&mut Chains) -> Vec<Link>) {
        let chains = self.skipping.as_mut().and_then(|skipping| skipping.chains.as_mut());
        let free = chains.map(step).unwrap_or_default();
        self.release(free);
    }

    /// Settles the last chain.
    pub fn close(&mut self) {
        self.chain(|chains| chains.close());
    }
}

impl Listener for Collector<'_, '_> {
    fn wants(&self, input: u128, exact: bool) -> bool {
        let is_listed = if exact { self.exact.wants(input) } else { self.skipping.is_some() };
        is_listed || self.stores(input, exact)
    }

    fn push(&mut self, case: HardCase) {
        match &self.skipping {
            None => self.store(case),
            Some(Skipping { chains: Some(_), .. }) if case.hardness.bits.is_some() => {
                self.chain(|chains| chains.push(Link::Case(case)));
            }
            Some(_) => self.replicate(case),
        }
    }

    fn flood_rule(&self) -> Option<Rule> {
        Some(self.skipping.as_ref()?.chains.as_ref()?.rule)
    }

    fn push_flood(&mut self, flood: Flood) {
        self.chain(|chains| chains.push(Link::Run(flood)));
    }

    fn is_stopped(&self, _: f64) -> bool {
        self.sink.is_stopped()
    }
}
