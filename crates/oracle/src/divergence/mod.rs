//! The cause of a disagreement.
//!
//! **Against the spec,** the program is run again with its last steps made exact, and then more and more
//! of them. The step at fault is the one whose exactness first gives the right result: up to it all could
//! still be well, and after it no care would help. If no step does, the formula itself is at fault.
//!
//! **Against another program,** the two part at the first source expression to which they give different
//! values. If they share none, the one that strays from its own exact formula is examined as above.

mod ideal;

use std::fmt;

use halfway_float::{Flags, Operation, Rounding};
use halfway_program::{Id, Op, Origin, Program};

pub use self::ideal::Run;
use self::ideal::rounding_of;
use crate::Oracle;

/// Up to this many lossy steps are tried one by one; more are bisected.
const LINEAR_SEARCH: usize = 32;

/// A sum that loses this many leading bits magnifies its operands' errors at least fourfold.
const CANCELLED_BITS: i32 = 2;

/// What a program is compared with.
#[derive(Clone, Copy, Debug)]
pub enum Against<'a> {
    /// Its spec.
    Exact(&'a Oracle),
    /// Another program of the same signature.
    Program(&'a Program),
}

/// The kinds of cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// A result is rounded, and then rounded again.
    RoundedTwice,
    /// A product is rounded before it is added.
    UnfusedProduct,
    /// A rounding error is magnified by a later subtraction.
    Cancellation,
    /// Any other intermediate result is rounded.
    RoundedEarly,
    /// An intermediate result overflows.
    Overflow,
    /// An intermediate result loses bits below the normal range.
    Underflow,
    /// A subnormal number is replaced by zero.
    Flushed,
    /// An approximate instruction.
    Approximation,
    /// A step rounds in another mode than the reference.
    RoundingMode,
    /// One side fuses a product and a sum, and the other does not.
    Contraction,
    /// The sides keep a value in different formats.
    Precision,
    /// The sides compute one expression in different ways.
    Lowering,
    /// A step makes a NaN of numbers, where the reference has a number.
    InvalidOperation,
    /// The results are zeros of different signs.
    ZeroSign,
    /// The results are different NaNs.
    NanBits,
    /// The result would be wrong even if every step were exact.
    Formula,
}

impl Cause {
    /// A few words that stay the same from release to release.
    pub fn name(self) -> &'static str {
        match self {
            Self::RoundedTwice => "rounded twice",
            Self::UnfusedProduct => "unfused product",
            Self::Cancellation => "cancellation",
            Self::RoundedEarly => "intermediate rounding",
            Self::Overflow => "intermediate overflow",
            Self::Underflow => "intermediate underflow",
            Self::Flushed => "flushed to zero",
            Self::Approximation => "approximate instruction",
            Self::RoundingMode => "rounding mode",
            Self::Contraction => "contraction",
            Self::Precision => "different precision",
            Self::Lowering => "different instructions",
            Self::InvalidOperation => "invalid operation",
            Self::ZeroSign => "sign of zero",
            Self::NanBits => "NaN bits",
            Self::Formula => "different formula",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Where and why two sides part. Its `Display` is a label that all cases of one fault share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    /// Why.
    pub cause: Cause,
    /// The subject's step, if one is to blame.
    pub subject: Option<Id>,
    /// The reference's step, if it is a program and one is to blame.
    pub reference: Option<Id>,
    /// The source of that step.
    pub origin: Option<Origin>,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.subject.is_none() && self.reference.is_some() { "the reference's " } else { "" };
        match &self.origin {
            Some(origin) => write!(f, "{} at {side}line {}", self.cause, origin.span.line),
            None => self.cause.fmt(f),
        }
    }
}

impl Divergence {
    fn at(cause: Cause, run: &Run, step: Option<Id>) -> Self {
        let origin = step.and_then(|id| run.program().origin(id).cloned());
        Self { cause, subject: step, reference: None, origin }
    }
}

/// Why `subject` and its reference give different bits on `inputs`. `None` if they do not, if either is
/// undefined, or if the oracle cannot tell.
pub fn first_divergence(subject: &Program, against: Against, inputs: &[u128]) -> Option<Divergence> {
    let run = Run::new(subject, inputs);
    let got = subject.result_of(run.trace()).ok()?;
    match against {
        Against::Exact(oracle) => {
            let want = oracle.value(inputs).ok().filter(|&want| want != got)?;
            Some(from_exact(&run, want, oracle.rounding()))
        }
        Against::Program(reference) => {
            let other = Run::new(reference, inputs);
            let want = reference.result_of(other.trace()).ok().filter(|&want| want != got)?;
            Some(between(&run, &other, got, want))
        }
    }
}

/// The step that keeps `run` from giving `want`, which is rounded as `rounding` says.
fn from_exact(run: &Run, want: u128, rounding: Rounding) -> Divergence {
    let program = run.program();
    let ty = program.signature().result;
    let (got, wanted) = (run.value(program.result()), ty.to_float(want));
    if got.is_nan() && wanted.is_nan() {
        return Divergence::at(Cause::NanBits, run, None);
    }
    let steps = run.lossy_steps();
    let is_right_from = |id: Id| run.exact_from(id, rounding).is_some_and(|bits| ty.agree(bits, want, false));
    let fault = if steps.len() <= LINEAR_SEARCH {
        steps.iter().rposition(|&id| is_right_from(id))
    } else {
        steps.partition_point(|&id| is_right_from(id)).checked_sub(1)
    };
    match fault {
        Some(at) => Divergence::at(loss_of(run, steps[at], &steps[at + 1..], rounding), run, Some(steps[at])),
        None if got.is_zero() && wanted.is_zero() => Divergence::at(Cause::ZeroSign, run, None),
        None => match run.path().iter().find(|&&id| got.is_nan() && makes_nan(run, id)) {
            Some(&id) => Divergence::at(Cause::InvalidOperation, run, Some(id)),
            None => Divergence::at(Cause::Formula, run, None),
        },
    }
}

/// Whether a step's arithmetic gives a NaN though its operands are numbers.
fn makes_nan(run: &Run, id: Id) -> bool {
    let node = run.program().node(id);
    let operands = match node.op {
        Op::Arith(..) | Op::Function(..) => &node.operands[..],
        Op::Approximate(_) => &node.operands[1..],
        _ => return false,
    };
    run.value(id).is_nan() && operands.iter().all(|&operand| !run.value(operand).is_nan())
}

/// What is lost at `step`, after which come the lossy steps `later`.
fn loss_of(run: &Run, step: Id, later: &[Id], rounding: Rounding) -> Cause {
    let program = run.program();
    let (op, flags) = (&program.node(step).op, run.trace()[step].flags);
    let users = users_of(run, step);
    let only_moves = users.iter().all(|&id| is_move(run, id));
    let is_sum = |&id: &Id| matches!(program.node(id).op, Op::Arith(Operation::Add | Operation::Sub, _));
    match op {
        _ if run.flushes(step) => Cause::Flushed,
        Op::Approximate(_) => Cause::Approximation,
        _ if only_moves && later.is_empty() && rounding_of(op) != Some(rounding) => Cause::RoundingMode,
        _ if flags.contains(Flags::OVERFLOW) => Cause::Overflow,
        _ if only_moves && !later.is_empty() => Cause::RoundedTwice,
        _ if flags.contains(Flags::UNDERFLOW) => Cause::Underflow,
        Op::Arith(Operation::Mul, _) if users.iter().find(|&&id| !is_move(run, id)).is_some_and(is_sum) => {
            Cause::UnfusedProduct
        }
        _ if users.iter().any(|&id| cancels(run, id)) => Cause::Cancellation,
        _ => Cause::RoundedEarly,
    }
}

/// The steps of the path that depend on `step`, in order.
fn users_of(run: &Run, step: Id) -> Vec<Id> {
    let mut users = vec![step];
    for &id in run.path().iter().filter(|&&id| id > step) {
        if run.program().node(id).operands.iter().any(|operand| users.binary_search(operand).is_ok()) {
            users.push(id);
        }
    }
    users.split_off(1)
}

/// Whether a step passes a value on, at most rounding it or changing its sign or its exponent.
fn is_move(run: &Run, id: Id) -> bool {
    let node = run.program().node(id);
    let is_power_of_two = |&id: &Id| run.value(id).exact().is_some_and(|x| x.significand.is_power_of_two());
    let is_constant = |&id: &Id| matches!(run.program().node(id).op, Op::Constant(_));
    match node.op {
        Op::Arith(Operation::Convert, _)
        | Op::ScaleB(_)
        | Op::Negate
        | Op::Abs
        | Op::Select
        | Op::Compare(_) => true,
        Op::Arith(Operation::Mul, _) => node.operands.iter().any(|id| is_constant(id) && is_power_of_two(id)),
        _ => false,
    }
}

/// Whether a step is a sum that is much smaller than its addend.
fn cancels(run: &Run, id: Id) -> bool {
    let node = run.program().node(id);
    let binade = |id: Id| run.value(id).exact().map(|x| if x.is_zero() { i32::MIN / 2 } else { x.binade() });
    matches!(node.op, Op::Arith(Operation::Add | Operation::Sub | Operation::Fma, _))
        && binade(node.operands[node.operands.len() - 1])
            .zip(binade(id))
            .is_some_and(|(addend, sum)| addend - sum >= CANCELLED_BITS)
}

fn between(subject: &Run, reference: &Run, got: u128, want: u128) -> Divergence {
    let ty = subject.program().signature().result;
    if ty.is_nan(got) && ty.is_nan(want) {
        return Divergence::at(Cause::NanBits, subject, None);
    }
    if let Some(divergence) = at_shared_expression(subject, reference) {
        return divergence;
    }
    // A side is to blame if, with exact steps, it would agree with the other's formula.
    let nearest = Rounding::NearestEven;
    let exact = |run: &Run| run.exact_from(run.path()[0], nearest);
    match (exact(subject), exact(reference)) {
        (Some(ours), Some(theirs)) if ty.agree(ours, theirs, false) => {
            if !ty.agree(ours, got, false) {
                return from_exact(subject, ours, nearest);
            }
            let theirs = from_exact(reference, ours, nearest);
            Divergence { subject: None, reference: theirs.subject, ..theirs }
        }
        _ => from_exact(subject, want, nearest),
    }
}

/// The steps of the path that come from the same source expression as `origin`.
fn steps_of(run: &Run, origin: &Origin) -> Vec<Id> {
    let same = |other: &Origin| other.span == origin.span && other.text == origin.text;
    let computed = |id: Id| !matches!(run.program().node(id).op, Op::Constant(_));
    run.path()
        .iter()
        .copied()
        .filter(|&id| computed(id) && run.program().origin(id).is_some_and(same))
        .collect()
}

/// The first expression to which the sides give different values.
fn at_shared_expression(subject: &Run, reference: &Run) -> Option<Divergence> {
    let mut seen: Vec<&Origin> = Vec::new();
    let mut partings = Vec::new();
    for origin in subject.path().iter().filter_map(|&id| subject.program().origin(id)) {
        if seen.iter().any(|known| known.span == origin.span) {
            continue;
        }
        seen.push(origin);
        let (ours, theirs) = (steps_of(subject, origin), steps_of(reference, origin));
        // In a loop, an expression has a step for each turn. Where the counts differ, only the last match.
        let skipped = if ours.len() == theirs.len() { 0 } else { usize::MAX };
        let pairs = ours.iter().zip(&theirs).skip(skipped).chain(ours.last().zip(theirs.last()));
        let differs = |&(&a, &b): &(&Id, &Id)| {
            let (x, y) = (subject.value(a), reference.value(b));
            !(x.is_nan() && y.is_nan())
                && (x.is_negative() != y.is_negative() || x.compare(y).is_none_or(|order| order.is_ne()))
        };
        if let Some((&a, &b)) = { pairs }.find(differs) {
            partings.push((a, b, difference(subject, &ours, reference, &theirs)));
        }
    }
    let (ours, theirs, cause) = partings.into_iter().min()?;
    Some(Divergence { reference: Some(theirs), ..Divergence::at(cause, subject, Some(ours)) })
}

/// Whether an expression ends in an approximate instruction, or only scales one. With more arithmetic after
/// it, the instruction is the start of an iteration, which corrects its error.
fn is_unrefined(run: &Run, steps: &[Id]) -> bool {
    const SCALING_STEPS: usize = 3;
    let op = |id: Id| &run.program().node(id).op;
    steps.iter().rposition(|&id| matches!(op(id), Op::Approximate(_))).is_some_and(|at| {
        steps[at..].iter().filter(|&&id| matches!(op(id), Op::Arith(..))).count() <= SCALING_STEPS
    })
}

/// How two lowerings of one expression differ.
fn difference(subject: &Run, ours: &[Id], reference: &Run, theirs: &[Id]) -> Cause {
    let sides = [(subject, ours), (reference, theirs)];
    let has = |test: fn(&Run, Id) -> bool| sides.map(|(run, steps)| steps.iter().any(|&id| test(run, id)));
    let last = sides.map(|(run, steps)| run.program().node(steps[steps.len() - 1]));
    let fused = has(|run, id| matches!(run.program().node(id).op, Op::Arith(Operation::Fma, _)));
    let multiplies = has(|run, id| matches!(run.program().node(id).op, Op::Arith(Operation::Mul, _)));
    let ends_in_sum = last
        .iter()
        .all(|node| matches!(node.op, Op::Arith(Operation::Add | Operation::Sub | Operation::Fma, _)));
    match () {
        _ if has(|run, id| run.flushes(id)).contains(&true) => Cause::Flushed,
        _ if sides.iter().any(|(run, steps)| is_unrefined(run, steps)) => Cause::Approximation,
        _ if last[0].ty != last[1].ty => Cause::Precision,
        _ if ends_in_sum
            && ours.len().abs_diff(theirs.len()) <= 1
            && (fused[0] != fused[1] || multiplies[0] != multiplies[1]) =>
        {
            Cause::Contraction
        }
        _ if ours.len() == theirs.len() && rounding_of(&last[0].op) != rounding_of(&last[1].op) => {
            Cause::RoundingMode
        }
        _ => Cause::Lowering,
    }
}
