//! A program's run on one input, with its later steps made exact.

use halfway_float::{Flags, Float, Flush, Operation, Rounding, Signature, Type};
use halfway_program::formula::{FormulaBuilder, Term, TermId};
use halfway_program::{Function, Id, Op, Program, Trace};

use crate::{Enclosure, Oracle};

/// The bits with which a step's exact value is enclosed: far more than any format's.
const STEP_PRECISION: u32 = 256;

/// A program and its values on one input.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    program: &'a Program,
    trace: Trace,
    path: Vec<Id>,
}

impl<'a> Run<'a> {
    /// Runs `program` on `inputs`.
    pub fn new(program: &'a Program, inputs: &[u128]) -> Self {
        let trace = program.trace(inputs);
        Self { program, path: program.path(&trace), trace }
    }

    /// The program.
    pub fn program(&self) -> &'a Program {
        self.program
    }

    /// The value of each node.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The nodes that the result depends on, in order.
    pub fn path(&self) -> &[Id] {
        &self.path
    }

    /// A node's value; an integer's is exact, in binary128.
    pub fn value(&self, id: Id) -> Float {
        self.program.node(id).ty.to_float(self.trace[id].bits)
    }

    /// What a step would give if it neither rounded nor flushed, from the operands that it really had.
    /// `None` for a step that is no arithmetic.
    pub fn exact_value(&self, id: Id) -> Option<Enclosure> {
        let mut ideal = Ideal { run: self, builder: FormulaBuilder::default(), terms: Vec::new(), from: id };
        let root = match self.program.node(id).op {
            Op::ToInt(_) | Op::Arith(Operation::RoundToIntegral(_), _) => ideal.operand(id, 0),
            Op::Arith(..) | Op::Function(..) | Op::ScaleB(_) | Op::FromInt(_) | Op::Approximate(_) => {
                ideal.exact(id)?
            }
            _ => return None,
        };
        let rounding = rounding_of(&self.program.node(id).op).unwrap_or_default();
        ideal.oracle(root, Type::F64, rounding).enclose(&[], STEP_PRECISION).ok()
    }

    /// Whether a step read a subnormal operand as zero, or replaced its result by zero.
    pub fn flushes(&self, id: Id) -> bool {
        let node = self.program.node(id);
        let (Op::Arith(_, env) | Op::Function(_, env) | Op::ScaleB(env)) = &node.op else { return false };
        let gradual = halfway_float::Env { flush_operands: false, flush_result: Flush::Never, ..*env };
        let op = match node.op {
            Op::Arith(operation, _) => Op::Arith(operation, gradual),
            Op::Function(function, _) => Op::Function(function, gradual),
            _ => Op::ScaleB(gradual),
        };
        let operands: Vec<_> =
            node.operands.iter().map(|&id| (self.program.node(id).ty, self.trace[id].bits)).collect();
        gradual != *env && op.apply(&operands, node.ty).bits != self.trace[id].bits
    }

    /// The steps of the path whose result is not their exact value.
    pub(super) fn lossy_steps(&self) -> Vec<Id> {
        let lossy = |&id: &Id| match self.program.node(id).op {
            Op::Approximate(_) => true,
            Op::ToInt(_) => false,
            _ => self.trace[id].flags.contains(Flags::INEXACT) || self.flushes(id),
        };
        self.path.iter().copied().filter(lossy).collect()
    }

    /// The result if the steps from `from` on were exact, and the last were rounded as `rounding` says.
    pub(super) fn exact_from(&self, from: Id, rounding: Rounding) -> Option<u128> {
        let mut ideal = Ideal { run: self, builder: FormulaBuilder::default(), terms: Vec::new(), from };
        for id in self.program.ids().take(self.program.result().index() + 1).skip(from.index()) {
            let term = ideal.exact(id).unwrap_or_else(|| ideal.observed(id));
            ideal.terms.push(term);
        }
        let root = ideal.term(self.program.result());
        ideal.oracle(root, self.program.signature().result, rounding).value(&[]).ok()
    }
}

/// The mode in which an operation rounds.
pub(super) fn rounding_of(op: &Op) -> Option<Rounding> {
    match op {
        Op::Arith(_, env) | Op::Function(_, env) | Op::ScaleB(env) | Op::FromInt(env) => Some(env.rounding),
        _ => None,
    }
}

/// A formula of constants: the observed values before the node `from`, and exact operations from it on.
struct Ideal<'a> {
    run: &'a Run<'a>,
    builder: FormulaBuilder,
    /// The terms of the nodes from `from` on.
    terms: Vec<TermId>,
    from: Id,
}

impl Ideal<'_> {
    fn oracle(self, root: TermId, result: Type, rounding: Rounding) -> Oracle {
        Oracle::new(self.builder.finish(root, ""), Signature::of(&[], result), rounding)
    }

    fn observed(&mut self, id: Id) -> TermId {
        let value = self.run.value(id);
        let magnitude = match value.abs().to_rational() {
            Some(number) => Term::Constant(number),
            None if value.is_nan() => Term::Nan,
            None => Term::Infinity,
        };
        let magnitude = self.builder.push(magnitude);
        if value.is_negative() { self.builder.push(Term::Negate(magnitude)) } else { magnitude }
    }

    fn term(&mut self, id: Id) -> TermId {
        if id < self.from { self.observed(id) } else { self.terms[id.index() - self.from.index()] }
    }

    fn operand(&mut self, id: Id, position: usize) -> TermId {
        self.term(self.run.program.node(id).operands[position])
    }

    /// A node's operation over the reals, if it has one.
    fn exact(&mut self, id: Id) -> Option<TermId> {
        let node = self.run.program.node(id);
        let x: Vec<_> = node.operands.iter().map(|&operand| self.term(operand)).collect();
        let term = match &node.op {
            Op::Arith(Operation::Convert, _) | Op::FromInt(_) => return Some(x[0]),
            Op::Resize if self.run.value(id) == self.run.value(node.operands[0]) => return Some(x[0]),
            Op::Arith(Operation::Add, _) => Term::Add(x[0], x[1]),
            Op::Arith(Operation::Sub, _) => Term::Sub(x[0], x[1]),
            Op::Arith(Operation::Mul, _) => Term::Mul(x[0], x[1]),
            Op::Arith(Operation::Div, _) => Term::Div(x[0], x[1]),
            Op::Arith(Operation::Fma, _) => Term::Add(self.builder.push(Term::Mul(x[0], x[1])), x[2]),
            Op::Arith(Operation::Sqrt, _) => Term::Function(Function::Sqrt, x),
            &Op::Arith(Operation::RoundToIntegral(direction), _) | &Op::ToInt(direction) => {
                Term::ToIntegral(direction, x[0])
            }
            Op::Function(function, _) => Term::Function(*function, x),
            Op::Approximate(contract) => Term::Function(contract.function, vec![x[1]]),
            Op::ScaleB(_) => Term::Mul(x[0], self.builder.push(Term::Function(Function::Exp2, vec![x[1]]))),
            Op::Negate => Term::Negate(x[0]),
            Op::Abs => Term::Abs(x[0]),
            Op::Compare(predicate) => Term::Compare(*predicate, x[0], x[1]),
            Op::Select => Term::Select(x[0], x[1], x[2]),
            Op::Bitcast => return self.rescaled(id),
            _ => return None,
        };
        Some(self.builder.push(term))
    }

    /// A float made from the bits of an earlier one by changing only its sign and exponent, as a multiple
    /// of that one.
    fn rescaled(&mut self, id: Id) -> Option<TermId> {
        let (program, made) = (self.run.program, self.run.value(id));
        program.node(id).ty.format().filter(|_| made.fraction() != 0)?;
        let casts =
            self.run.path.iter().rev().filter(|&&cast| cast < id && program.node(cast).op == Op::Bitcast);
        let mut sources = casts.map(|&cast| program.node(cast).operands[0]);
        let alike = |value: Float| value.format() == made.format() && value.fraction() == made.fraction();
        let source = sources.find(|&source| alike(self.run.value(source)))?;
        let factor = Term::Constant(made.to_rational()? / self.run.value(source).to_rational()?);
        let product = Term::Mul(self.term(source), self.builder.push(factor));
        Some(self.builder.push(product))
    }
}
