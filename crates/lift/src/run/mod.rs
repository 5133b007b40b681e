//! The symbolic executor.
//!
//! A *path* stands for the inputs that have taken the same way through the code so far. Its registers and its
//! memory hold words made of the arguments. A branch that depends on the input splits a path in two. Paths that
//! reach the same instruction, in the same call and the same round of each loop, merge: each register becomes a
//! choice between their two. The one path that is left at the end holds the result.

mod address;
mod bounds;
mod control;
mod diagram;
mod doubt;
mod estimate;
mod finish;
mod logic;
mod memory;
mod order;
mod range;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use halfway_float::{IntType, Parameter};
use halfway_program::{Id, Origin, Program};
use rustc_hash::FxHashMap;

use self::bounds::Bounds;
use self::control::{Frame, Scheduler};
use self::diagram::{Diagram, Top};
use self::estimate::{Estimate, Horizon};
use self::logic::Logic;
pub use self::memory::{Access, Image, Region};
use self::memory::{Globals, Written};
use self::range::Span;
use crate::terms::{Terms, Word};

/// How often a function is run afresh with what the last attempt learnt.
const MOST_ATTEMPTS: usize = 48;

/// Words and diagrams are walked by recursion, as deep as the code is long. Untouched stack costs nothing.
const STACK_BYTES: usize = 1 << 30;

/// Why an instruction cannot be followed, as the end of a sentence: "it is a system call".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable(Cow<'static, str>);

impl Unreadable {
    /// With this reason.
    pub fn new(why: impl Into<Cow<'static, str>>) -> Self {
        Self(why.into())
    }
}

/// Code of which no input could be followed to the end, or that is beyond a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} cannot be lifted: {why}", origin.quoted())]
pub struct LiftError {
    /// The instruction at fault.
    pub origin: Box<Origin>,
    /// What is wrong with it.
    pub why: String,
}

/// How control goes on after an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Flow {
    /// To this address.
    Go(u64),
    /// One of two ways.
    Branch {
        /// A truth value.
        when: Id,
        /// Where control goes if that holds.
        to: u64,
        /// Where it goes if not.
        otherwise: u64,
    },
    /// To the address that a 64-bit node holds.
    Jump(Id),
    /// Into a function.
    Call {
        /// Its address, as a 64-bit node.
        target: Id,
        /// Where control goes when it returns.
        back: u64,
    },
    /// Out of the function.
    Return,
}

/// An instruction set, and one function in it.
pub trait Machine: Send {
    /// Sets the registers and the memory as a call would, and returns the first instruction's address.
    /// `arguments` are the program's.
    fn start(&mut self, run: &mut Run, arguments: &[Id]) -> Result<u64, Unreadable>;

    /// Where control may go from an instruction without leaving its function; for a call, where it returns to.
    /// This only orders the work, so a mistake costs time and never changes a result.
    fn successors(&mut self, address: u64) -> Vec<u64>;

    /// Runs one instruction.
    fn step(&mut self, run: &mut Run, address: u64) -> Result<Flow, Unreadable>;

    /// The function's result, once it has returned.
    fn result(&mut self, run: &mut Run) -> Result<Id, Unreadable>;

    /// Where an instruction stands, and its text.
    fn origin(&mut self, address: u64) -> Origin;

    /// The rounds of one loop after which some inputs may leave it. The default shifts a bit through 64.
    fn most_rounds(&self) -> u32 {
        66
    }

    /// The same, for the message that it cannot be followed.
    fn fault(&mut self, address: u64) -> Origin {
        self.origin(address)
    }
}

#[derive(Clone, Debug)]
struct Path {
    /// The next instruction, or the one that is being run.
    address: u64,
    /// The inputs that take it.
    condition: Diagram,
    bounds: Bounds,
    registers: Vec<Word>,
    written: Written,
    /// The calls that are under way, the outermost first.
    frames: Vec<Frame>,
    /// How many paths had been given up when it last tried to take in their conditions.
    given_up: usize,
}

/// Inputs that were not followed to the end.
#[derive(Clone, Debug)]
struct Unread {
    condition: Diagram,
    address: u64,
    why: Unreadable,
}

/// What one attempt finds out that the next must know from its start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Lessons {
    /// The targets of each jump through a table.
    jumps: BTreeMap<u64, BTreeSet<u64>>,
    /// The heads of loops that are too costly to unroll.
    costly_loops: BTreeSet<u64>,
    /// The functions whose paths have conditions that are too intricate.
    costly_calls: BTreeSet<u64>,
    /// The bytes of global variables that the code both reads and writes.
    variables: BTreeSet<u64>,
}

/// What a [`Machine`] works on: the nodes, and the path whose instruction it runs.
pub struct Run<'a> {
    /// The nodes and words.
    pub terms: Terms,
    /// Whether loads fetch the target of a call. The linker's tables are writable, but are no variables.
    pub is_linking: bool,
    /// The constant in the register from which the next address is reckoned, if it holds one. A table of unknown
    /// extent is read around there.
    pub pointer_used: Option<u64>,
    path: Path,
    logic: Logic,
    image: &'a dyn Image,
    lessons: Lessons,
    globals: Globals,
    pointers: FxHashMap<Id, Option<(u64, Id)>>,
    unread: Vec<Unread>,
    /// The condition of each path that was given up, until another path takes it in.
    given_up: Vec<Option<Diagram>>,
}

impl Run<'_> {
    /// The registers. [`Machine::start`] decides how many there are.
    pub fn registers(&mut self) -> &mut Vec<Word> {
        &mut self.path.registers
    }

    /// One register.
    pub fn register(&self, at: usize) -> Word {
        self.path.registers[at]
    }

    /// An integer's bits, if they are the same for all the inputs on this path.
    pub fn value_of(&mut self, id: Id) -> Option<u64> {
        if let Some(bits) = self.terms.bits(id) {
            return Some(bits);
        }
        let cases = self.cases_of(id)?;
        match self.logic.diagrams.top(cases) {
            Top::Leaf(bits) => Some(bits),
            Top::Ask { .. } => None,
        }
    }

    /// A truth value, or the constant that it is for all the inputs on this path.
    pub fn settled(&mut self, condition: Id) -> Id {
        match self.path.bounds.range(&self.terms, condition).span().values(IntType::BOOL) {
            Span { low, high } if low == high => self.terms.truth(low == 1),
            _ => condition,
        }
    }

    /// Where the running function returns to, unless it is the outermost.
    pub fn return_address(&self) -> Option<u64> {
        self.path.frames.iter().rev().find_map(|frame| frame.back)
    }

    /// Whether a float may be a NaN for some input on this path.
    pub fn may_be_nan(&self, id: Id) -> bool {
        self.path.bounds.range(&self.terms, id).numbers().nan
    }

    /// Leaves the inputs for which a truth value holds unread, and goes on with the others.
    pub fn give_up_where(&mut self, condition: Id, why: &'static str) {
        if self.path.bounds.clone().assume(&self.terms, condition, true).is_err() {
            return;
        }
        // The path keeps its condition, so that it still merges cleanly. Its values on these inputs are never used.
        let condition = self.logic.condition(&mut self.terms, condition);
        let condition = self.logic.diagrams.and(condition, self.path.condition);
        self.unread.push(Unread { condition, address: self.path.address, why: Unreadable::new(why) });
    }

    /// What a path computes for unread inputs does not matter. So it takes them in where that shortens its
    /// condition, which would otherwise record to the end that the path was not given up.
    fn take_in_unread(&mut self) {
        const MOST_TRIED: usize = 8;
        let (diagrams, own) = (&mut self.logic.diagrams, &mut self.path.condition);
        for free in self.given_up.iter_mut().rev().filter(|free| free.is_some()).take(MOST_TRIED) {
            let union = diagrams.or(*own, free.expect("a free condition"));
            if diagrams.nodes(union).len() < diagrams.nodes(*own).len() {
                (*own, *free) = (union, None);
            }
        }
        self.path.given_up = self.given_up.len();
    }

    fn give_up(&mut self, why: Unreadable) {
        self.given_up.push(Some(self.path.condition));
        self.unread.push(Unread { condition: self.path.condition, address: self.path.address, why });
    }

    fn cases_of(&mut self, id: Id) -> Option<Diagram> {
        let cases = self.logic.cases(&mut self.terms, id)?;
        Some(self.logic.diagrams.within(cases, self.path.condition))
    }

    /// The patterns that a 64-bit integer may have on this path.
    fn span_of(&mut self, id: Id) -> Span {
        let by_range = Estimate::new(&self.terms, &self.path.bounds, Horizon::FAR).range(id).span();
        let Some(cases) = self.cases_of(id) else { return by_range };
        let points = self.logic.diagrams.leaves(cases).into_iter().map(|bits| Span::point(bits.into()));
        let by_cases = points.reduce(|a, b| a.hull(b, IntType::U64)).expect("a diagram has a leaf");
        by_range.meet(by_cases, IntType::U64).unwrap_or(by_cases)
    }
}

/// The program of a machine's function.
pub fn lift(
    machine: &mut dyn Machine,
    image: &dyn Image,
    parameters: &[Parameter],
) -> Result<Program, LiftError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        match thread.spawn_scoped(scope, || lift_here(machine, image, parameters)) {
            Ok(lifting) => lifting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => {
                Err(LiftError { origin: Box::default(), why: format!("no thread can be started ({error})") })
            }
        }
    })
}

fn lift_here(
    machine: &mut dyn Machine,
    image: &dyn Image,
    parameters: &[Parameter],
) -> Result<Program, LiftError> {
    let mut lessons = Lessons::default();
    let mut steps = 0;
    for attempt in 1.. {
        let path = Path {
            address: 0,
            condition: Diagram::ALWAYS,
            bounds: Bounds::default(),
            registers: Vec::new(),
            written: Written::default(),
            frames: Vec::new(),
            given_up: 0,
        };
        let mut run = Run {
            terms: Terms::new(parameters.to_vec()),
            is_linking: false,
            pointer_used: None,
            path,
            logic: Logic::new(),
            image,
            lessons: lessons.clone(),
            globals: Globals::default(),
            pointers: FxHashMap::default(),
            unread: Vec::new(),
            given_up: Vec::new(),
        };
        let has_returned = Scheduler::new(machine, &mut lessons, &mut steps).run(&mut run);
        let Globals { read, written } = &run.globals;
        lessons.variables.extend(written.iter().filter(|byte| read.contains_key(byte)));
        if lessons == run.lessons {
            return run.finish(machine, has_returned);
        } else if attempt == MOST_ATTEMPTS {
            let why =
                format!("the code has more than {MOST_ATTEMPTS} layers of jump tables and costly loops");
            return Err(LiftError { origin: Box::new(machine.fault(run.path.address)), why });
        }
    }
    unreachable!("the last attempt returns")
}
