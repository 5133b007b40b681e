//! Whether exchanging two arguments leaves a program or a formula as it is.
//!
//! Each value gets a number from its operation and the numbers of its operands, which are sorted where their order does not
//! matter. That is done for both orders of the arguments, and equal numbers mean equal values.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use halfway_float::{Operation, Propagation, Type};
use halfway_functions::Function;
use halfway_program::formula::{Formula, Term};
use halfway_program::{IntOp, Op, Predicate, Program};

use crate::{extents, nan_bits_observed};

/// Two arguments, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swap(pub usize, pub usize);

/// Numbers operations with their operands, in the order in which they are first seen.
struct Numbering<T>(HashMap<(T, Vec<usize>), usize>);

impl<T: Eq + Hash> Numbering<T> {
    fn of(&mut self, operation: T, operands: &[usize]) -> usize {
        let next = self.0.len();
        *self.0.entry((operation, operands.to_vec())).or_insert(next)
    }

    fn in_any_order(&mut self, operation: T, operands: &mut [usize]) -> usize {
        operands.sort_unstable();
        self.of(operation, operands)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Step {
    Node(Op, Type),
    /// A product that is not rounded.
    Product,
}

impl Swap {
    /// The position that takes the place of this one.
    pub fn of(self, position: usize) -> usize {
        [(self.0, self.1), (self.1, self.0)]
            .iter()
            .find(|pair| pair.0 == position)
            .map_or(position, |pair| pair.1)
    }

    /// Whether it is proved to change neither a program's result nor where that is defined. `nan_bits` says whether the
    /// bits of a NaN result matter.
    pub fn keeps_program(self, program: &Program, nan_bits: bool) -> bool {
        let (observed, extents) = (nan_bits_observed(program, nan_bits), extents(program));
        let mut numbering = Numbering(HashMap::new());
        let [straight, swapped] = [Self(0, 0), self].map(|swap| {
            // A node's number, and the one that it has as a term of a sum. They differ for an exact product.
            let mut numbers: Vec<(usize, usize)> = Vec::new();
            for id in program.ids() {
                let node = program.node(id);
                let (mut x, mut terms): (Vec<_>, Vec<_>) =
                    node.operands.iter().map(|id| numbers[id.index()]).unzip();
                let step = |op: &Op| Step::Node(op.clone(), node.ty);
                let forgets_nans = |propagation| !observed[id.index()] || propagation == Propagation::Never;
                let mut as_term = None;
                let number = match node.op {
                    Op::Argument(at) => numbering.of(step(&Op::Argument(swap.of(at))), &[]),
                    Op::Arith(operation @ (Operation::Add | Operation::Fma), env)
                        if forgets_nans(env.nan.propagation) && !env.flush_operands =>
                    {
                        if operation == Operation::Fma {
                            terms = vec![numbering.in_any_order(Step::Product, &mut x[..2]), terms[2]];
                        }
                        numbering.in_any_order(step(&Op::Arith(Operation::Add, env)), &mut terms)
                    }
                    Op::Arith(operation @ (Operation::Add | Operation::Mul | Operation::Fma), env)
                        if forgets_nans(env.nan.propagation) =>
                    {
                        let [first, second] = [0, 1].map(|at| extents[node.operands[at].index()]);
                        let is_exact =
                            node.ty.format().is_some_and(|format| first.times(second).survives(format, env));
                        x[..2].sort_unstable();
                        if operation == Operation::Mul && is_exact && !env.flush_operands {
                            as_term = Some(numbering.of(Step::Product, &x));
                        }
                        numbering.of(step(&node.op), &x)
                    }
                    Op::Int(IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor)
                    | Op::Compare(Predicate::Equal | Predicate::NotEqual) => {
                        numbering.in_any_order(step(&node.op), &mut x)
                    }
                    _ => numbering.of(step(&node.op), &x),
                };
                numbers.push((number, as_term.unwrap_or(number)));
            }
            let outputs: Vec<_> = program.outputs().iter().map(|id| numbers[id.index()].0).collect();
            let guards: BTreeSet<_> =
                program.guards().iter().map(|guard| numbers[guard.when.index()].0).collect();
            (outputs, guards)
        });
        straight == swapped
    }

    /// Whether it is proved not to change a formula's value, if all NaNs count as one.
    pub fn keeps_formula(self, formula: &Formula) -> bool {
        /// A longer sum or product is not taken apart again.
        const MOST_PARTS: usize = 64;
        let terms = formula.terms();
        let reads_nan_signs = terms.iter().any(|term| matches!(term, Term::CopySign(..)));
        let mut numbering = Numbering(HashMap::new());
        let [straight, swapped] = [Self(0, 0), self].map(|swap| {
            // Each term's number, and those of its parts.
            let mut numbers: Vec<(usize, Vec<usize>)> = Vec::new();
            for term in terms {
                let mut parts = Vec::new();
                let associates = matches!(term, Term::Add(..) | Term::Mul(..)) && !reads_nan_signs;
                let shape = term.map(|operand| {
                    let (number, own) = &numbers[operand];
                    let is_alike = std::mem::discriminant(term) == std::mem::discriminant(&terms[operand]);
                    let takes_apart = associates && is_alike && own.len() <= MOST_PARTS;
                    parts.extend(if takes_apart { &own[..] } else { std::slice::from_ref(number) });
                    0
                });
                let commutes =
                    associates || matches!(term, Term::Function(Function::Hypot, _)) && !reads_nan_signs;
                let number = match shape {
                    Term::Argument(at) => numbering.of(Term::Argument(swap.of(at)), &[]),
                    _ if commutes => numbering.in_any_order(shape, &mut parts),
                    _ => numbering.of(shape, &parts),
                };
                numbers.push((number, parts));
            }
            numbers[formula.root()].0
        });
        straight == swapped
    }
}
