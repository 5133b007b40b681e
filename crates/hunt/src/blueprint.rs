//! What the generators know of the computation: the spec, and the programs where they are known.
//!
//! The spec is restated as a program in binary128, so that one analysis serves both. That program only
//! steers candidates; it never judges one.

use halfway_float::{Env, Exact, Float, Format, Operation, Rounding, Signature, Type};
use halfway_program::formula::{Formula, Term};
use halfway_program::{Builder, Function, Id, Op, Predicate, Program};

use crate::grid::Grid;

/// The format in which a spec is restated.
const WIDEST: Format = Format::F128;

/// A computation to aim at.
#[derive(Clone, Debug)]
pub(crate) struct Blueprint {
    pub program: Program,
    /// Whether the program's roundings stand for exact operations.
    pub is_spec: bool,
    /// For each node, the arguments that it depends on, one bit each.
    pub arguments: Vec<u8>,
    /// For each node, the grids that its exact value is rounded to: its own, then those of conversions.
    pub grids: Vec<Vec<Grid>>,
    /// For each node, whether only conversions, signs and selections stand between it and the result.
    pub is_final: Vec<bool>,
}

impl Blueprint {
    pub fn of_program(program: &Program) -> Self {
        Self::new(program.clone(), false)
    }

    pub fn of_spec(formula: &Formula, signature: &Signature) -> Self {
        Self::new(restate(formula, signature), true)
    }

    fn new(program: Program, is_spec: bool) -> Self {
        let count = program.nodes().len();
        let mut arguments = Vec::with_capacity(count);
        for node in program.nodes() {
            let own = if let Op::Argument(at) = node.op { 1 << at } else { 0 };
            arguments.push(node.operands.iter().fold(own, |all, id| all | arguments[id.index()]));
        }
        let mut this = Self {
            program,
            is_spec,
            arguments,
            grids: vec![Vec::new(); count],
            is_final: vec![false; count],
        };
        this.follow_conversions();
        this
    }

    /// The grid of a node's values. For a spec, that is the one in which its code probably works.
    pub fn grid(&self, id: Id) -> Grid {
        let (ty, signature) = (self.program.node(id).ty, self.program.signature());
        if !self.is_spec || ty != WIDEST.into() {
            return ty.into();
        }
        let widest_argument = signature.types().into_iter().filter_map(Type::format).map(Grid::from).max();
        signature.result.format().map(Grid::from).or(widest_argument).unwrap_or(Format::F64.into())
    }

    /// Fills in `grids` and `is_final`, from the result back to the arguments.
    fn follow_conversions(&mut self) {
        self.is_final[self.program.result().index()] = true;
        for id in self.program.ids().rev() {
            let (node, own) = (self.program.node(id), self.grid(id));
            let mut grids = std::mem::take(&mut self.grids[id.index()]);
            grids.push(match node.op {
                Op::Arith(Operation::RoundToIntegral(_), _) => Grid::integers(own.precision),
                _ => own,
            });
            grids.sort_unstable();
            grids.dedup();
            let passed = match node.op {
                Op::Arith(Operation::Convert | Operation::RoundToIntegral(_), _) => &node.operands[..],
                Op::Negate | Op::Abs | Op::FromInt(_) | Op::ToInt(_) | Op::Resize => &node.operands[..],
                Op::Select => &node.operands[1..],
                _ => &[],
            };
            for operand in passed {
                self.grids[operand.index()].extend(&grids);
                self.is_final[operand.index()] |= self.is_final[id.index()];
            }
            self.grids[id.index()] = grids;
        }
    }

    /// How much attention a node deserves. The spec's last operation is the one that every
    /// implementation must get right.
    pub fn weight(&self, id: Id) -> usize {
        match (self.is_spec, self.is_final[id.index()]) {
            (true, true) => 12,
            (false, true) => 2,
            (_, false) => 1,
        }
    }
}

/// The program that evaluates `formula` in [`WIDEST`].
fn restate(formula: &Formula, signature: &Signature) -> Program {
    let mut builder = Builder::new(signature.parameters.clone());
    let mut ids = Vec::new();
    for term in formula.terms() {
        let id = restate_term(&mut builder, term, &ids);
        ids.push(id);
    }
    let result = match signature.result {
        Type::Float(format) => builder.convert(ids[formula.root()], format, Env::default()),
        int => builder.push(Op::ToInt(Rounding::NearestEven), &[ids[formula.root()]], int),
    };
    builder.finish(result)
}

fn restate_term(builder: &mut Builder, term: &Term, ids: &[Id]) -> Id {
    let (env, wide) = (Env::default(), Type::from(WIDEST));
    let operands: Vec<_> = term.operands().into_iter().map(|at| ids[at]).collect();
    let (zero, one) = (builder.float(Float::zero(WIDEST, false)), builder.float(Float::one(WIDEST)));
    let arith = |operation| Op::Arith(operation, env);
    let op = match term {
        Term::Argument(at) => {
            let id = builder.arguments()[*at];
            let op =
                if builder.ty(id).int().is_some() { Op::FromInt(env) } else { arith(Operation::Convert) };
            return builder.push(op, &[id], wide);
        }
        Term::Constant(value) => return builder.float(Exact::from_rational(value).round(WIDEST, env).value),
        Term::Pi => {
            let pi = rug::Float::with_val(WIDEST.precision(), rug::float::Constant::Pi);
            return builder.float(Float::from_mpfr(&pi, WIDEST, env).value);
        }
        Term::Infinity => return builder.float(Float::infinity(WIDEST, false)),
        Term::Nan => return builder.float(Float::nan(WIDEST)),
        Term::Negate(_) => Op::Negate,
        Term::Abs(_) => Op::Abs,
        Term::Add(..) => arith(Operation::Add),
        Term::Sub(..) => arith(Operation::Sub),
        Term::Mul(..) => arith(Operation::Mul),
        Term::Div(..) => arith(Operation::Div),
        Term::Function(Function::Sqrt, _) => arith(Operation::Sqrt),
        Term::Function(Function::Recip, _) => {
            return builder.push(arith(Operation::Div), &[one, operands[0]], wide);
        }
        Term::Function(function, _) => Op::Function(*function, env),
        Term::ToIntegral(direction, _) => arith(Operation::RoundToIntegral(*direction)),
        Term::LogB(_) => {
            let binade = builder.push(Op::LogB, &operands, halfway_float::IntType::I32.into());
            return builder.push(Op::FromInt(env), &[binade], wide);
        }
        Term::CopySign(..) => {
            let magnitude = builder.like_first(Op::Abs, &operands[..1]);
            let negated = builder.like_first(Op::Negate, &[magnitude]);
            let negative = builder.push(Op::SignBit, &operands[1..], Type::BOOL);
            return builder.select(negative, negated, magnitude);
        }
        Term::Min(..) | Term::Max(..) => {
            let predicate = if matches!(term, Term::Min(..)) { Predicate::Less } else { Predicate::Greater };
            let first = builder.compare(predicate, operands[0], operands[1]);
            return builder.select(first, operands[0], operands[1]);
        }
        Term::Compare(predicate, ..) => {
            let holds = builder.compare(*predicate, operands[0], operands[1]);
            return builder.select(holds, one, zero);
        }
        Term::Select(..) => {
            let holds = builder.compare(Predicate::NotEqual, operands[0], zero);
            return builder.select(holds, operands[1], operands[2]);
        }
    };
    builder.push(op, &operands, wide)
}
