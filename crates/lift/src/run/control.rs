//! Following control: branches, loops, calls, and the merging of paths.

use std::collections::BTreeMap;
use std::rc::Rc;

use halfway_program::{Id, IntOp, Op, Predicate};
use rustc_hash::FxHashMap;

use super::diagram::Diagram;
use super::order::Order;
use super::{Flow, Lessons, Machine, Path, Run, Unreadable};

/// The instructions that are run, over all paths and all attempts, and the nodes that one attempt makes, dead ones
/// included. No function of glibc, musl or CORE-MATH takes a quarter of either, and both are reached within seconds.
const MOST_STEPS: u64 = 500_000;
const MOST_NODES: usize = 400_000;
/// The instructions that a loop which some inputs leave early may take in all, for each round that it is allowed.
/// A dearer one is left unread from its start, since every input pays for all of a program.
const MOST_STEPS_A_ROUND: u64 = 300;
const MOST_FRAMES: usize = 48;
/// The most targets of one jump or call.
const MOST_TARGETS: usize = 512;

/// A loop that a path is in.
#[derive(Clone, Debug)]
struct Loop {
    head: u64,
    round: u64,
    /// The rounds since the first that some inputs did not complete.
    open_rounds: u32,
    /// The path's condition at the start of this round.
    condition: Diagram,
    /// The number of steps that had been run when it was entered.
    start: u64,
}

/// A call that is under way.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    entry: u64,
    order: Rc<Order>,
    /// Where it returns to. `None` if it was jumped to, and so returns for its caller.
    pub back: Option<u64>,
    loops: Vec<Loop>,
    rank: u64,
    /// The path's condition when it entered.
    condition: Diagram,
    /// The work that had been done on diagrams by then.
    start: u64,
}

/// How far a path has come. Paths with equal keys merge, and the least key is advanced first.
type Key = Vec<u64>;

fn key_of(path: &Path) -> Key {
    // A path that has returned waits for all others.
    let mut key = vec![u64::from(path.frames.is_empty())];
    for frame in &path.frames {
        key.push(frame.entry);
        key.extend(frame.loops.iter().flat_map(|inner| [inner.head, inner.round]));
        key.push(frame.rank);
    }
    key
}

pub(super) struct Scheduler<'a> {
    machine: &'a mut dyn Machine,
    lessons: &'a mut Lessons,
    orders: FxHashMap<u64, Rc<Order>>,
    waiting: BTreeMap<Key, Path>,
    /// The instructions that have been run, in earlier attempts too.
    steps: &'a mut u64,
    /// Whether a lesson has made the rest of this attempt pointless.
    is_abandoned: bool,
}

impl<'a> Scheduler<'a> {
    pub fn new(machine: &'a mut dyn Machine, lessons: &'a mut Lessons, steps: &'a mut u64) -> Self {
        Self {
            machine,
            lessons,
            orders: FxHashMap::default(),
            waiting: BTreeMap::new(),
            steps,
            is_abandoned: false,
        }
    }

    /// Runs every path to its end, and says whether any returned. If so, their merger is the run's path.
    pub fn run(mut self, run: &mut Run) -> bool {
        let arguments = run.terms.builder().arguments();
        let started = self.machine.start(run, &arguments).and_then(|entry| self.enter(run, entry, None));
        self.queue(run, started);
        while let Some((_, path)) = self.waiting.pop_first().filter(|_| !self.is_abandoned) {
            run.path = path;
            if run.logic.diagrams.is_exhausted() {
                self.blame(run);
                break;
            } else if run.path.frames.is_empty() {
                return true;
            }
            if run.path.given_up != run.given_up.len() {
                run.take_in_unread();
            }
            *self.steps += 1;
            run.terms.set_site(run.path.address);
            let flow = if *self.steps > MOST_STEPS || run.terms.count() > MOST_NODES {
                Err(Unreadable::new(format!(
                    "the code takes more than {MOST_STEPS} instructions or {MOST_NODES} operations, over all its paths"
                )))
            } else {
                self.machine.step(run, run.path.address)
            };
            match flow {
                Ok(flow) => self.follow(run, flow),
                Err(why) => run.give_up(why),
            }
        }
        false
    }

    /// Learns to leave out what has exhausted the diagrams: the innermost call that did most of the work, if
    /// only some inputs make it, and else the outermost loop in that call.
    fn blame(&mut self, run: &Run) {
        let is_culprit = |frame: &&Frame| frame.start < run.logic.diagrams.work / 2;
        let Some(frame) = run.path.frames.iter().rfind(is_culprit) else { return };
        if frame.condition != Diagram::ALWAYS {
            self.lessons.costly_calls.insert(frame.entry);
        } else if let Some(outermost) = frame.loops.first() {
            self.lessons.costly_loops.insert(frame.order.address(outermost.head));
        }
    }

    fn follow(&mut self, run: &mut Run, flow: Flow) {
        match flow {
            Flow::Go(to) => {
                let moved = self.go(run, to);
                self.queue(run, moved);
            }
            Flow::Branch { when, to, otherwise } => {
                let ways = [(when, to), (run.terms.not(when), otherwise)];
                self.fork(run, &ways, Self::go);
            }
            Flow::Jump(target) => match targets(run, target) {
                Ok(ways) => {
                    if ways.len() > 1 {
                        let known = self.lessons.jumps.entry(run.path.address).or_default();
                        known.extend(ways.iter().map(|&(_, to)| to));
                    }
                    self.fork(run, &ways, Self::go);
                }
                Err(why) => run.give_up(why),
            },
            Flow::Call { target, back } => match targets(run, target) {
                Ok(ways) => self.fork(run, &ways, |this, run, entry| this.enter(run, entry, Some(back))),
                Err(why) => run.give_up(why),
            },
            Flow::Return => {
                let back = std::iter::from_fn(|| run.path.frames.pop()).find_map(|frame| frame.back);
                let moved = back.map_or(Ok(()), |back| self.go(run, back));
                self.queue(run, moved);
            }
        }
    }

    /// Sends each input the first way whose truth value holds for it. The last way takes all that are left.
    fn fork(
        &mut self,
        run: &mut Run,
        ways: &[(Id, u64)],
        go: impl Fn(&mut Self, &mut Run, u64) -> Result<(), Unreadable>,
    ) {
        let before = run.path.clone();
        let mut open = Vec::new();
        for &(when, to) in ways {
            let holds = run.logic.condition(&mut run.terms, when);
            let mut bounds = before.bounds.clone();
            let is_possible = run.logic.diagrams.and(holds, before.condition) != Diagram::NEVER
                && (holds == Diagram::ALWAYS || bounds.assume(&run.terms, when, true).is_ok());
            if is_possible {
                open.push((holds, bounds, to));
            }
        }
        let (mut left, count) = (before.condition, open.len());
        for (at, (holds, bounds, to)) in open.into_iter().enumerate() {
            let holds = if at + 1 == count { Diagram::ALWAYS } else { holds };
            let (condition, fails) = (run.logic.diagrams.and(holds, left), run.logic.diagrams.not(holds));
            left = run.logic.diagrams.and(fails, left);
            if condition != Diagram::NEVER {
                run.path = Path { condition, bounds, ..before.clone() };
                let moved = go(self, run, to);
                self.queue(run, moved);
            }
        }
    }

    /// Starts a function.
    fn enter(&mut self, run: &mut Run, entry: u64, back: Option<u64>) -> Result<(), Unreadable> {
        if run.path.frames.len() >= MOST_FRAMES {
            return Err(Unreadable::new(format!("calls are nested more than {MOST_FRAMES} deep")));
        }
        if run.lessons.costly_calls.contains(&entry) {
            return Err(Unreadable::new("it enters a function whose loops and branches are too intricate"));
        }
        // A function may call itself once, as many do for a negative argument.
        if run.path.frames.iter().filter(|frame| frame.entry == entry).count() >= 2
            && self.has_forked(run, entry)
        {
            return Err(Unreadable::new("it recurses to a depth that depends on the input"));
        }
        let order = self.orders.entry(entry).or_insert_with(|| {
            Rc::new(Order::new(entry, |address| {
                let by_table = run.lessons.jumps.get(&address).into_iter().flatten().copied();
                self.machine.successors(address).into_iter().chain(by_table).collect()
            }))
        });
        let (condition, start) = (run.path.condition, run.logic.diagrams.work);
        run.path.frames.push(Frame {
            entry,
            order: order.clone(),
            back,
            loops: Vec::new(),
            rank: 0,
            condition,
            start,
        });
        self.go(run, entry)
    }

    /// Whether the path has branched on the input since it first entered a function.
    fn has_forked(&self, run: &Run, entry: u64) -> bool {
        let first = run.path.frames.iter().find(|frame| frame.entry == entry);
        first.is_some_and(|frame| frame.condition != run.path.condition)
    }

    /// Moves the path within its function, and counts the rounds of loops.
    fn go(&mut self, run: &mut Run, to: u64) -> Result<(), Unreadable> {
        let condition = run.path.condition;
        let most_rounds = self.machine.most_rounds();
        let most_steps = MOST_STEPS_A_ROUND * u64::from(most_rounds);
        let frame = run.path.frames.last_mut().expect("a path that moves is in a function");
        let Some(place) = frame.order.place(to).cloned() else { return self.enter(run, to, None) };
        let kept =
            frame.loops.iter().zip(place.loops.iter()).take_while(|(own, head)| own.head == **head).count();
        frame.loops.truncate(kept);
        frame.rank = place.rank;
        if let Some(repeated) = frame.loops.last_mut().filter(|inner| inner.head == place.rank) {
            repeated.round += 1;
            repeated.open_rounds += u32::from(repeated.open_rounds > 0 || repeated.condition != condition);
            repeated.condition = condition;
            if repeated.open_rounds > 1 && *self.steps - repeated.start > most_steps {
                // Inputs that have long stopped leaving may never do so. The others need not share their fate.
                if repeated.round > 2 * u64::from(most_rounds) {
                    return Err(Unreadable::new(format!("its loop runs more than {most_rounds} rounds")));
                }
                self.is_abandoned |= self.lessons.costly_loops.insert(to);
            }
            if repeated.open_rounds > most_rounds {
                return Err(Unreadable::new(format!("its loop runs more than {most_rounds} rounds")));
            }
        }
        for &head in &place.loops[kept..] {
            if run.lessons.costly_loops.contains(&frame.order.address(head)) {
                return Err(Unreadable::new(format!(
                    "it starts a loop that depends on the input, and takes more than {most_steps} instructions"
                )));
            }
            frame.loops.push(Loop { head, round: 0, open_rounds: 0, condition, start: *self.steps });
        }
        run.path.address = to;
        Ok(())
    }

    /// Has the run's path wait for its turn, merged with any that is at the same place.
    fn queue(&mut self, run: &mut Run, moved: Result<(), Unreadable>) {
        if let Err(why) = moved {
            return run.give_up(why);
        }
        let (registers, frames) =
            (std::mem::take(&mut run.path.registers), std::mem::take(&mut run.path.frames));
        let written = std::mem::take(&mut run.path.written);
        let mut path = Path { registers, frames, written, ..run.path.clone() };
        let key = key_of(&path);
        if let Some(other) = self.waiting.remove(&key) {
            path = merge(run, path, other);
        }
        self.waiting.insert(key, path);
    }
}

fn merge(run: &mut Run, mut path: Path, other: Path) -> Path {
    let diagrams = &mut run.logic.diagrams;
    let either = diagrams.or(path.condition, other.condition);
    let telling = diagrams.within(path.condition, either);
    let is_first = run.logic.term(&mut run.terms, telling);
    for (own, &theirs) in path.registers.iter_mut().zip(&other.registers) {
        *own = run.terms.choice(is_first, *own, theirs);
    }
    let written = run.merged_memory(is_first, &path.written, &other.written);
    // At the head of a loop, it is the merged path that starts the round.
    if let Some(frame) = path.frames.last_mut()
        && let Some(inner) = frame.loops.last_mut().filter(|inner| inner.head == frame.rank)
    {
        inner.condition = either;
    }
    Path {
        condition: either,
        bounds: path.bounds.merged(&other.bounds, &run.terms),
        written,
        given_up: 0,
        ..path
    }
}

/// The addresses that a node may hold, each with the truth value that says when.
fn targets(run: &mut Run, target: Id) -> Result<Vec<(Id, u64)>, Unreadable> {
    let unresolved = || Unreadable::new("it jumps to an address that cannot be worked out");
    let (selector, cases) = match run.cases_of(target) {
        Some(cases) => (target, run.logic.diagrams.leaves(cases).into_iter().map(|to| (to, to)).collect()),
        None => {
            let (index, entries) = tabulated(run, target).ok_or_else(unresolved)?;
            (index, (0..).zip(entries).collect::<Vec<_>>())
        }
    };
    if cases.len() > MOST_TARGETS {
        return Err(unresolved());
    } else if let [(_, only)] = cases[..] {
        return Ok(vec![(run.terms.truth(true), only)]);
    }
    let mut ways = BTreeMap::new();
    for (value, to) in cases {
        let is_it = run.terms.compare_with(Predicate::Equal, selector, value);
        ways.entry(to).and_modify(|when| *when = run.terms.int(IntOp::Or, *when, is_it)).or_insert(is_it);
    }
    Ok(ways.into_iter().map(|(to, when)| (when, to)).collect())
}

/// A node that is a function of one look-up: the index, and the node's value at each entry.
fn tabulated(run: &Run, id: Id) -> Option<(Id, Vec<u64>)> {
    let (terms, node) = (&run.terms, run.terms.node(id));
    match (&node.op, node.operands.as_slice()) {
        (Op::Lookup(table), &[index]) => Some((index, table.iter().map(|&entry| entry as u64).collect())),
        (Op::Resize | Op::Int(_), &[first, ref rest @ ..]) => {
            let constants = rest.iter().map(|&id| Some((terms.ty(id), u128::from(terms.bits(id)?))));
            let constants: Vec<_> = constants.collect::<Option<_>>()?;
            let (index, entries) = tabulated(run, first)?;
            let apply = |entry: u64| {
                node.op.apply(&[&[(terms.ty(first), entry.into())], &constants[..]].concat(), node.ty).bits
                    as u64
            };
            Some((index, entries.into_iter().map(apply).collect()))
        }
        _ => None,
    }
}
