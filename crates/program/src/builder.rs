//! Building programs. Equal nodes are shared, constants are folded, and unused nodes are dropped.

use std::sync::Arc;

use halfway_float::{Env, Float, Flush, Format, IntType, Operation, Parameter, Propagation, Signature, Type};

use crate::exceptions::{Signal, Signals};
use rustc_hash::FxHashMap;

use crate::{
    Assumption, Block, Evidence, Guard, Id, IntOp, Node, Op, Origin, Predicate, Program, Topic, Undefined,
};

/// A program under construction.
///
/// Its methods panic on operands of the wrong number or type, which is a fault in the caller.
#[derive(Clone, Debug)]
pub struct Builder {
    program: Program,
    known: FxHashMap<Node, Id>,
    origin: Option<Origin>,
    signals: Vec<Signal>,
}

impl Builder {
    /// An empty program with these arguments.
    pub fn new(parameters: Vec<Parameter>) -> Self {
        let program = Program {
            signature: Signature { parameters: parameters.clone(), result: Type::BOOL },
            nodes: Vec::new(),
            origins: Vec::new(),
            outputs: Vec::new(),
            guards: Vec::new(),
            blocks: Vec::new(),
            signals: None,
            evidence: Evidence::Measured,
            assumptions: Vec::new(),
            assumed_correct: Vec::new(),
        };
        let mut builder = Self { program, known: FxHashMap::default(), origin: None, signals: Vec::new() };
        for (at, parameter) in parameters.iter().enumerate() {
            builder.push(Op::Argument(at), &[], parameter.ty);
        }
        builder
    }

    /// An empty program whose arguments are named `a`, `b`, `c` and so on.
    pub fn with_types(types: &[Type]) -> Self {
        Self::new(Signature::of(types, Type::BOOL).parameters)
    }

    /// The arguments.
    pub fn arguments(&self) -> Vec<Id> {
        self.program.ids().take(self.program.signature.arity()).collect()
    }

    /// A node made so far.
    pub fn node(&self, id: Id) -> &Node {
        self.program.node(id)
    }

    /// The number of nodes made so far.
    pub fn node_count(&self) -> usize {
        self.program.nodes.len()
    }

    /// The type of a node.
    pub fn ty(&self, id: Id) -> Type {
        self.node(id).ty
    }

    /// The format of a float node.
    pub fn format(&self, id: Id) -> Format {
        self.ty(id).format().expect("a float operand")
    }

    /// The bits of a node, if it is a constant.
    pub fn constant_bits(&self, id: Id) -> Option<u128> {
        match self.node(id).op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// Sets the origin of the nodes and guards made from now on, and returns the previous one.
    pub fn set_origin(&mut self, origin: Option<Origin>) -> Option<Origin> {
        std::mem::replace(&mut self.origin, origin)
    }

    /// Lowers the program's evidence to `evidence`, if that is weaker.
    pub fn rest_on(&mut self, evidence: Evidence) {
        self.program.evidence = self.program.evidence.min(evidence);
    }

    /// Records an assumption, once.
    pub fn assume(&mut self, topic: Topic, sentence: &str) {
        push_new(&mut self.program.assumptions, Assumption::new(topic, sentence));
    }

    /// Records that a library function is taken as correctly rounded.
    pub fn assume_correct(&mut self, function: &str) {
        push_new(&mut self.program.assumed_correct, function.to_owned());
    }

    /// Declares the result undefined wherever `when` is true.
    pub fn guard(&mut self, when: Id, kind: Undefined) {
        assert_eq!(self.ty(when), Type::BOOL, "a guard needs a truth value");
        if self.constant_bits(when) != Some(0) && self.program.guards.iter().all(|guard| guard.when != when) {
            self.program.guards.push(Guard { when, kind, origin: self.origin.clone() });
        }
    }

    /// Notes an operation's flags, unless its value is a constant: that is worked out before the program runs.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if self.constant_bits(signal.value).is_none() {
            self.signals.push(signal);
        }
    }

    /// Notes a block, unless its result is a constant or another block's, and returns that result.
    pub(crate) fn note_block(&mut self, block: Block) -> Id {
        let result = block.result;
        if result >= block.first && self.constant_bits(result).is_none() {
            self.program.blocks.push(block);
        }
        result
    }

    /// Adds any operation.
    pub fn push(&mut self, op: Op, operands: &[Id], ty: Type) -> Id {
        self.add(Node { op, operands: operands.to_vec(), ty })
    }

    /// Adds a node, or finds one with the same value.
    pub fn add(&mut self, node: Node) -> Id {
        let types: Vec<_> = node.operands.iter().map(|&id| self.ty(id)).collect();
        assert!(well_typed(&node, &types), "{:?} cannot make {} from {types:?}", node.op, node.ty);
        let constants: Option<Vec<_>> = node.operands.iter().map(|&id| self.constant_bits(id)).collect();
        if let Some(constants) = constants.filter(|constants| !constants.is_empty()) {
            let operands: Vec<_> = types.into_iter().zip(constants).collect();
            return self.constant(node.ty, node.op.apply(&operands, node.ty).bits);
        }
        if let Some(id) = self.shortcut(&node).or_else(|| self.known.get(&node).copied()) {
            return id;
        }
        let id = Id(self.program.nodes.len() as u32);
        self.known.insert(node.clone(), id);
        self.program.nodes.push(node);
        self.program.origins.push(self.origin.clone());
        id
    }

    /// An operand that the node would only copy.
    fn shortcut(&self, node: &Node) -> Option<Id> {
        match (&node.op, node.operands.as_slice()) {
            (Op::Select, &[_, a, b]) if a == b => Some(a),
            (Op::Select, &[condition, a, b]) => {
                self.constant_bits(condition).map(|c| if c == 1 { a } else { b })
            }
            (Op::Resize | Op::Bitcast, &[a]) if self.ty(a) == node.ty => Some(a),
            (Op::Int(op @ (IntOp::And | IntOp::Or)), &[a, b]) => {
                let neutral = if *op == IntOp::And { node.ty.mask() } else { 0 };
                [(a, b), (b, a)].into_iter().find_map(|(constant, other)| {
                    match self.constant_bits(constant) {
                        Some(bits) if bits == neutral => Some(other),
                        Some(bits) if bits == neutral ^ node.ty.mask() => Some(constant),
                        _ => (a == b).then_some(a),
                    }
                })
            }
            _ => None,
        }
    }

    /// A bit pattern.
    pub fn constant(&mut self, ty: Type, bits: u128) -> Id {
        self.push(Op::Constant(bits), &[], ty)
    }

    /// A float constant.
    pub fn float(&mut self, value: impl Into<Float>) -> Id {
        let value = value.into();
        self.constant(value.format().into(), value.bits())
    }

    /// An integer constant, modulo the type's width.
    pub fn integer(&mut self, int: IntType, value: i128) -> Id {
        self.constant(int.into(), int.wrap(value))
    }

    /// A truth value.
    pub fn truth(&mut self, value: bool) -> Id {
        self.constant(Type::BOOL, value.into())
    }

    /// An IEEE operation.
    pub fn arith(
        &mut self,
        operation: Operation,
        operands: &[Id],
        format: Format,
        env: impl Into<Env>,
    ) -> Id {
        self.push(Op::Arith(operation, env.into()), operands, format.into())
    }

    /// A conversion between formats.
    pub fn convert(&mut self, value: Id, format: Format, env: impl Into<Env>) -> Id {
        self.arith(Operation::Convert, &[value], format, env)
    }

    /// The source of a value that was only [moved](crate::lower::Lowering::moved), if an operation under
    /// `env` cannot tell the two apart.
    pub fn without_needless_move(&self, id: Id, env: Env) -> Id {
        let node = self.node(id);
        if let (Op::Select, &[is_nan, nan, changed]) = (&node.op, node.operands.as_slice()) {
            // A change of sign that spares NaNs. Compilers fold it into the next operation, so the sign of a
            // NaN that comes out of that is not promised.
            let [test, nan, sign] = [is_nan, nan, changed].map(|id| self.node(id));
            let spares_nan = matches!(
                (&test.op, &nan.op, &sign.op),
                (Op::Compare(Predicate::NotEqual), Op::Arith(Operation::Convert, _), Op::Negate | Op::Abs)
            ) && test
                .operands
                .iter()
                .chain(&nan.operands)
                .all(|&source| source == sign.operands[0]);
            return if spares_nan { changed } else { id };
        }
        let Op::Arith(Operation::Convert, moved) = node.op else { return id };
        let flushes = moved.flush_operands || moved.flush_result != Flush::Never;
        let hidden = env.nan.propagation == Propagation::Never && (env.flush_operands || !flushes);
        if hidden && !moved.saturate && self.ty(node.operands[0]) == node.ty { node.operands[0] } else { id }
    }

    /// An operation whose result has the type of its first operand.
    pub fn like_first(&mut self, op: Op, operands: &[Id]) -> Id {
        self.push(op, operands, self.ty(operands[0]))
    }

    /// An operation on two integers or truth values.
    pub fn int(&mut self, op: IntOp, a: Id, b: Id) -> Id {
        self.like_first(Op::Int(op), &[a, b])
    }

    /// An operation on an integer and a constant.
    pub fn int_with(&mut self, op: IntOp, a: Id, constant: i128) -> Id {
        let b = self.integer(self.ty(a).int().expect("an integer operand"), constant);
        self.int(op, a, b)
    }

    /// Every bit flipped: for a truth value, its negation.
    pub fn not(&mut self, a: Id) -> Id {
        self.int_with(IntOp::Xor, a, -1)
    }

    /// A comparison.
    pub fn compare(&mut self, predicate: Predicate, a: Id, b: Id) -> Id {
        self.push(Op::Compare(predicate), &[a, b], Type::BOOL)
    }

    /// Whether a float is a NaN.
    pub fn is_nan(&mut self, a: Id) -> Id {
        self.compare(Predicate::NotEqual, a, a)
    }

    /// `condition ? a : b`
    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        self.push(Op::Select, &[condition, a, b], self.ty(a))
    }

    /// Copies `program` in, with its guards, evidence and assumptions, and returns its first output.
    pub fn inline(&mut self, program: &Program, arguments: &[Id]) -> Id {
        self.inline_with(program, arguments, |builder, _, node| builder.add(node))[program.result().index()]
    }

    /// Like [`Builder::inline`], but `rewrite` makes each node other than an argument, given its old id
    /// and new operands. Returns the new id of every old node.
    pub fn inline_with(
        &mut self,
        program: &Program,
        arguments: &[Id],
        mut rewrite: impl FnMut(&mut Self, Id, Node) -> Id,
    ) -> Vec<Id> {
        assert_eq!(arguments.len(), program.signature.arity(), "wrong number of arguments");
        let outer = self.origin.take();
        let mut new = arguments.to_vec();
        for id in program.ids().skip(arguments.len()) {
            let node = program.node(id);
            let operands = node.operands.iter().map(|operand| new[operand.index()]).collect();
            self.origin = program.origin(id).cloned();
            new.push(rewrite(self, id, Node { operands, ..node.clone() }));
        }
        for guard in &program.guards {
            self.origin.clone_from(&guard.origin);
            self.guard(new[guard.when.index()], guard.kind);
        }
        self.origin = outer;
        self.rest_on(program.evidence);
        program.assumptions.iter().for_each(|one| push_new(&mut self.program.assumptions, one.clone()));
        program.assumed_correct.iter().for_each(|function| self.assume_correct(function));
        new
    }

    /// Removes the guards, and returns a truth value that is true wherever one of them was.
    pub fn take_guards(&mut self) -> Id {
        let never = self.truth(false);
        let guards = std::mem::take(&mut self.program.guards);
        guards.into_iter().fold(never, |any, guard| self.int(IntOp::Or, any, guard.when))
    }

    /// The program that returns `result`.
    pub fn finish(self, result: Id) -> Program {
        self.finish_all(&[result])
    }

    /// The program with these outputs, of which there must be at least one.
    pub fn finish_all(self, outputs: &[Id]) -> Program {
        let signals = (!self.signals.is_empty())
            .then(|| Arc::new(Signals::new(self.program.clone(), outputs[0], self.signals)));
        Program { signals, ..self.program.with_outputs(outputs) }
    }
}

impl Program {
    /// This program with these outputs, and without the nodes that feed neither them nor a guard.
    pub(crate) fn with_outputs(self, outputs: &[Id]) -> Self {
        let mut program = self;
        program.signature.result = program.node(outputs[0]).ty;
        let mut live = vec![false; program.nodes.len()];
        live[..program.signature.arity()].fill(true);
        outputs
            .iter()
            .chain(program.guards.iter().map(|guard| &guard.when))
            .for_each(|id| live[id.index()] = true);
        let mut blocks = std::mem::take(&mut program.blocks);
        for id in program.ids().rev() {
            if let Some(mut block) = blocks.pop_if(|block| block.result == id).filter(|_| live[id.index()]) {
                block.nodes_mut().for_each(|named| live[named.index()] = true);
                program.blocks.insert(0, block);
            }
            if live[id.index()] {
                program.node(id).operands.iter().for_each(|operand| live[operand.index()] = true);
            }
        }
        let mut new = Vec::with_capacity(live.len());
        let all = std::mem::take(&mut program.nodes).into_iter().zip(std::mem::take(&mut program.origins));
        for ((mut node, origin), live) in all.zip(live) {
            new.push(Id(program.nodes.len() as u32));
            if live {
                node.operands.iter_mut().for_each(|operand| *operand = new[operand.index()]);
                program.nodes.push(node);
                program.origins.push(origin);
            }
        }
        program.guards.iter_mut().for_each(|guard| guard.when = new[guard.when.index()]);
        for block in &mut program.blocks {
            block.first = new[block.first.index()];
            block.nodes_mut().for_each(|named| *named = new[named.index()]);
        }
        program.outputs = outputs.iter().map(|id| new[id.index()]).collect();
        program
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn well_typed(node: &Node, operands: &[Type]) -> bool {
    use Type::{Float as F, Int as I};
    let floats = |count: usize| operands.len() == count && operands.iter().all(|ty| ty.format().is_some());
    match (&node.op, operands, node.ty) {
        (Op::Argument(_), [], _) => true,
        (Op::Constant(bits), [], ty) => *bits <= ty.mask(),
        (Op::Arith(operation, _), _, F(_)) => floats(operation.arity()),
        (Op::Function(function, _), _, F(_)) => floats(function.arity()),
        (Op::ScaleB(_), [F(_), I(IntType::I32)], F(_)) | (Op::LogB, [F(_)], I(IntType::I32)) => true,
        (Op::Negate | Op::Abs, [a @ F(_)], ty) => *a == ty,
        (Op::SignBit, [F(_)], Type::BOOL) | (Op::Compare(_), [F(_), F(_)], Type::BOOL) => true,
        (Op::Compare(_), [I(a), I(b)], Type::BOOL) => a == b,
        (Op::FromInt(_), [I(_)], F(_)) | (Op::ToInt(_), [F(_)], I(_)) | (Op::Resize, [I(_)], I(_)) => true,
        (Op::Int(op), _, ty @ I(_)) => {
            let arity = if matches!(op, IntOp::LeadingZeros | IntOp::PopCount) { 1 } else { 2 };
            operands.len() == arity && operands.iter().all(|&operand| operand == ty)
        }
        (Op::Bitcast, [a], ty) => a.width() == ty.width(),
        (Op::Select, [Type::BOOL, a, b], ty) => *a == ty && *b == ty,
        (Op::Lookup(table), [I(_)], ty) => !table.is_empty() && table.iter().all(|&entry| entry <= ty.mask()),
        (Op::Approximate(_), [a @ F(_), F(_)], ty) => *a == ty,
        _ => false,
    }
}
