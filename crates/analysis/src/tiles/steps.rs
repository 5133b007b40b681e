//! Programs and formulas as one list of symbolic operations, in which each rounding is a step of its own.

use std::collections::HashMap;

use halfway_float::{Env, Exact, Float, Flush, Format, IntType, Operation, Rounding, Type};
use halfway_functions::{Absorbing, Parity, Scaling};
use halfway_program::formula::{Formula, Term};
use halfway_program::{Function, IntOp, Node, Op, Predicate, Program};

use super::Stratum;
use super::algebra::{Algebra, Recipe, Value};
use super::facts::Facts;
use crate::extents;
use crate::substitute::reads_as_is;

pub(super) type StepId = usize;

#[derive(Clone, Debug)]
pub(super) enum Step {
    Argument(usize),
    Float(Float),
    Number(Exact),
    Negate(StepId),
    Abs(StepId),
    /// With whether an exact cancellation gives -0.
    Add(StepId, StepId, bool),
    Mul(StepId, StepId),
    Div(StepId, StepId),
    Round(StepId, Format, Env),
    Compare(Predicate, StepId, StepId),
    Select(StepId, StepId, StepId),
    /// The rest have the number under which the algebra knows them.
    SignBit(usize, StepId),
    Function(usize, Function, Vec<StepId>),
    Other {
        tag: usize,
        operands: Vec<StepId>,
        facts: Facts,
        sees_nan_bits: bool,
    },
}

/// What makes two opaque operations the same.
#[derive(PartialEq, Eq, Hash)]
enum Tag {
    Node(Op, Vec<Type>, Type),
    Term(Term),
    Function(Function),
    SpecToInt,
}

#[derive(Default)]
pub(super) struct Steps {
    steps: Vec<Step>,
    tags: HashMap<Tag, usize>,
    guards: Vec<StepId>,
}

impl Steps {
    pub fn finish(self) -> Vec<Step> {
        self.steps
    }

    fn push(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn tag(&mut self, tag: Tag) -> usize {
        let next = self.tags.len();
        *self.tags.entry(tag).or_insert(next)
    }

    fn other(&mut self, tag: Tag, operands: &[StepId], facts: Facts, sees_nan_bits: bool) -> StepId {
        let tag = self.tag(tag);
        self.push(Step::Other { tag, operands: operands.to_vec(), facts, sees_nan_bits })
    }

    fn integer(&mut self, value: i128) -> StepId {
        self.push(Step::Number(Exact::from_integer(value)))
    }

    fn function(&mut self, function: Function, operands: &[StepId]) -> StepId {
        let tag = self.tag(Tag::Function(function));
        self.push(Step::Function(tag, function, operands.to_vec()))
    }

    fn sum(&mut self, a: StepId, b: StepId, subtract: bool, rounding: Rounding) -> StepId {
        let b = if subtract { self.push(Step::Negate(b)) } else { b };
        self.push(Step::Add(a, b, rounding == Rounding::Down))
    }

    /// Whether a guard of any program so far holds.
    pub fn undefined(&mut self) -> StepId {
        let (never, always) = (self.integer(0), self.integer(1));
        std::mem::take(&mut self.guards)
            .into_iter()
            .fold(never, |any, guard| self.push(Step::Select(guard, always, any)))
    }

    /// Adds a program, and returns its result.
    pub fn program(&mut self, program: &Program) -> StepId {
        let (extents, mut new) = (extents(program), Vec::new());
        for node in program.nodes() {
            let mut operands: Vec<_> = node.operands.iter().map(|id| new[id.index()]).collect();
            let types: Vec<_> = node.operands.iter().map(|&id| program.node(id).ty).collect();
            let (Op::Arith(_, env) | Op::Function(_, env), Type::Float(format)) = (&node.op, node.ty) else {
                new.push(self.unrounded(node, &operands, types));
                continue;
            };
            for (operand, &id) in operands.iter_mut().zip(&node.operands) {
                if let Some(own) =
                    program.node(id).ty.format().filter(|_| !reads_as_is(program, &extents, id, *env))
                {
                    *operand = self.push(Step::Round(
                        *operand,
                        own,
                        Env { flush_result: Flush::Subnormal, ..Env::default() },
                    ));
                }
            }
            let exact = self.exact(&node.op, &operands, env.rounding);
            let widens = matches!(node.op, Op::Arith(Operation::Convert, _))
                && extents[node.operands[0].index()].survives(format, *env);
            new.push(if widens { exact } else { self.push(Step::Round(exact, format, *env)) });
        }
        self.guards.extend(program.guards().iter().map(|guard| new[guard.when.index()]));
        new[program.result().index()]
    }

    /// An operation or a function, before it is rounded.
    fn exact(&mut self, op: &Op, x: &[StepId], rounding: Rounding) -> StepId {
        match *op {
            Op::Function(function, _) => self.function(function, x),
            Op::Arith(Operation::Add, _) => self.sum(x[0], x[1], false, rounding),
            Op::Arith(Operation::Sub, _) => self.sum(x[0], x[1], true, rounding),
            Op::Arith(Operation::Mul, _) => self.push(Step::Mul(x[0], x[1])),
            Op::Arith(Operation::Div, _) => self.push(Step::Div(x[0], x[1])),
            Op::Arith(Operation::Sqrt, _) => self.function(Function::Sqrt, x),
            Op::Arith(Operation::Fma, _) => {
                let product = self.push(Step::Mul(x[0], x[1]));
                self.sum(product, x[2], false, rounding)
            }
            Op::Arith(Operation::RoundToIntegral(direction), _) => {
                self.other(Tag::Term(Term::ToIntegral(direction, 0)), x, Facts::ANYTHING, false)
            }
            _ => x[0],
        }
    }

    fn unrounded(&mut self, node: &Node, x: &[StepId], types: Vec<Type>) -> StepId {
        let step = match (&node.op, node.ty) {
            (&Op::Argument(at), _) => Step::Argument(at),
            (&Op::Constant(bits), ty) => Step::Float(ty.to_float(bits)),
            (Op::Approximate(_), _) => return x[0],
            (Op::Negate, _) => Step::Negate(x[0]),
            (Op::Abs, _) => Step::Abs(x[0]),
            (&Op::FromInt(env), Type::Float(format)) => Step::Round(x[0], format, env),
            (&Op::Compare(predicate), _) => Step::Compare(predicate, x[0], x[1]),
            (Op::Select, _) => Step::Select(x[0], x[1], x[2]),
            (Op::SignBit, ty) => Step::SignBit(self.tag(Tag::Node(Op::SignBit, Vec::new(), ty)), x[0]),
            (Op::Resize, Type::Int(int)) if types[0] == Type::BOOL && int.holds(1) => return x[0],
            (Op::Int(IntOp::And), Type::BOOL) => Step::Select(x[0], x[1], self.integer(0)),
            (Op::Int(IntOp::Or), Type::BOOL) => Step::Select(x[0], self.integer(1), x[1]),
            (Op::Int(IntOp::Xor), Type::BOOL) => Step::Compare(Predicate::NotEqual, x[0], x[1]),
            (op, ty) => {
                return self.other(Tag::Node(op.clone(), types, ty), x, facts_of(ty), *op == Op::Bitcast);
            }
        };
        self.push(step)
    }

    /// Adds a formula, and returns it rounded to `result`, and exact.
    pub fn formula(&mut self, formula: &Formula, result: Type, env: Env) -> (StepId, StepId) {
        let mut new = Vec::new();
        for term in formula.terms() {
            let x: Vec<_> = term.operands().into_iter().map(|id| new[id]).collect();
            let tag = Tag::Term(term.map(|_| 0));
            new.push(match *term {
                Term::Argument(at) => self.push(Step::Argument(at)),
                Term::Constant(ref value) => match Exact::from_rational(value) {
                    number if number.sticky => self.other(tag, &[], Facts::of_number(number), false),
                    number => self.push(Step::Number(number)),
                },
                Term::Infinity => self.push(Step::Float(f64::INFINITY.into())),
                Term::Nan => self.push(Step::Float(f64::NAN.into())),
                Term::Negate(_) => self.push(Step::Negate(x[0])),
                Term::Abs(_) => self.push(Step::Abs(x[0])),
                Term::Add(..) | Term::Sub(..) => {
                    self.sum(x[0], x[1], matches!(term, Term::Sub(..)), env.rounding)
                }
                Term::Mul(..) => self.push(Step::Mul(x[0], x[1])),
                Term::Div(..) => self.push(Step::Div(x[0], x[1])),
                Term::Function(function, _) => self.function(function, &x),
                Term::Compare(predicate, ..) => self.push(Step::Compare(predicate, x[0], x[1])),
                Term::Select(..) => self.push(Step::Select(x[0], x[1], x[2])),
                _ => self.other(tag, &x, Facts::ANYTHING, matches!(term, Term::CopySign(..))),
            });
        }
        let exact = new[formula.root()];
        match result {
            Type::Float(format) => (self.push(Step::Round(exact, format, env)), exact),
            Type::Int(_) => (self.other(Tag::SpecToInt, &[exact], facts_of(result), false), exact),
        }
    }
}

fn facts_of(ty: Type) -> Facts {
    match ty {
        Type::Float(format) => Facts::of_format(format),
        Type::Int(int) => {
            // The greatest integer may round up, which only loosens the bound; the least is exact.
            Facts {
                grain: 0,
                precision: int.bits.into(),
                ..Facts::between(int.min_value() as f64, int.max_value() as f64)
            }
        }
    }
}

impl Step {
    pub fn apply(&self, algebra: &mut Algebra, values: &[Value], tile: &[(Stratum, u32)]) -> Value {
        let value = match *self {
            Self::Argument(at) => argument(algebra, at, tile[at]),
            Self::Float(x) => algebra.float(x),
            Self::Number(x) => algebra.number(x),
            Self::Negate(x) => values[x].times_power(true, 0),
            Self::Abs(x) => algebra.abs(values[x]),
            Self::Add(x, y, downward) => algebra.add(values[x], values[y], downward),
            Self::Mul(x, y) => algebra.multiply(values[x], values[y]),
            Self::Div(x, y) => algebra.divide(values[x], values[y]),
            Self::Round(x, format, env) => algebra.round(values[x], format, env),
            Self::Compare(predicate, x, y) => algebra.compare(predicate, values[x], values[y]),
            Self::Select(condition, x, y) => algebra.select(values[condition], values[x], values[y]),
            Self::SignBit(tag, x) => match algebra.sign(values[x]) {
                Some(negative) => [Value::ZERO, Value::ONE][usize::from(negative)],
                None => opaque(algebra, tag, &[Value { scale: 0, ..values[x] }], Facts::TRUTH, true),
            },
            Self::Function(tag, function, ref x) => {
                call(algebra, tag, function, [values[x[0]], values[x[x.len() - 1]]])
            }
            Self::Other { tag, ref operands, facts, sees_nan_bits } => opaque(
                algebra,
                tag,
                &operands.iter().map(|&x| values[x]).collect::<Vec<_>>(),
                facts,
                sees_nan_bits,
            ),
        };
        if value.is_in_range() { value } else { algebra.fresh(Facts::ANYTHING) }
    }
}

fn argument(algebra: &mut Algebra, at: usize, (stratum, shape): (Stratum, u32)) -> Value {
    let recipe = Recipe::Significands(at, shape);
    match stratum {
        Stratum::Zero(negative) => Value::ZERO.times_power(negative, 0),
        Stratum::Infinite(negative) => Value::INFINITY.times_power(negative, 0),
        Stratum::Nan => Value::NAN,
        Stratum::Integers => {
            algebra.cook(recipe, |_| Ok(facts_of(IntType::I64.into()).union(facts_of(IntType::U64.into()))))
        }
        Stratum::Scaled { negative, exponent, bounds: (low, high), fraction_bits } => {
            let facts = Facts { grain: -(fraction_bits as i32), ..Facts::between(low, high) };
            let derive =
                |algebra: &mut Algebra| if low == high { Err(algebra.float(low.into())) } else { Ok(facts) };
            algebra.cook(recipe, derive).times_power(negative, exponent)
        }
    }
}

fn opaque(algebra: &mut Algebra, tag: usize, operands: &[Value], facts: Facts, sees_nan_bits: bool) -> Value {
    if sees_nan_bits && operands.iter().any(|&x| algebra.facts(x).nan) {
        return algebra.fresh(facts);
    }
    let operands = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(Value::ZERO));
    algebra.cook(Recipe::Other(tag, operands), |_| Ok(facts))
}

/// A function, with the signs and powers of two taken out that it commutes with.
///
/// A function of one argument has it twice in `operands`.
fn call(algebra: &mut Algebra, tag: usize, function: Function, mut operands: [Value; 2]) -> Value {
    let [x, y] = operands;
    // These two are operations of IEEE 754, of which the algebra knows more.
    if function == Function::Sqrt {
        return algebra.root(x);
    }
    if function == Function::Recip {
        return algebra.divide(Value::ONE, x);
    }
    if function.arity() == 1 && x.is_nan() {
        return x;
    }
    // A quiet NaN may be absorbed, and a signalling one is not. Which a NaN is, is not tracked.
    if let Some([first, second]) = function.binary().map(|binary| binary.absorbing)
        && (may_absorb(algebra, first, x) && algebra.facts(y).nan
            || may_absorb(algebra, second, y) && algebra.facts(x).nan)
    {
        return algebra.fresh(Facts::ANYTHING);
    }
    let mut negative = false;
    for (operand, parity) in operands.iter_mut().zip(function.parities()) {
        match parity {
            Parity::Odd => negative ^= std::mem::take(&mut operand.negative),
            Parity::Even => operand.negative = false,
            Parity::Neither => {}
        }
    }
    let scale = match function.scaling() {
        Scaling::Irregular => 0,
        Scaling::Doubles { argument, result } => {
            let steps = Value::frame(&operands).scale.div_euclid(argument);
            operands = operands.map(|operand| operand.times_power(false, -steps * argument));
            steps * result
        }
    };
    opaque(algebra, tag, &operands[..function.arity()], Facts::ANYTHING, false).times_power(negative, scale)
}

/// Whether an operand may have its absorbing value.
fn may_absorb(algebra: &Algebra, value: Absorbing, x: Value) -> bool {
    let facts = algebra.whole_facts(x);
    match value {
        Absorbing::Never => false,
        Absorbing::Zero => facts.may_be_zero(),
        Absorbing::One => facts.least() <= 1.0 && facts.most() >= 1.0,
        Absorbing::Infinity => facts.may_be_infinite(),
    }
}
