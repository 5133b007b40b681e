//! Seeded comparisons on small formats, made to tempt every reduction and to break each somewhere.

use fastrand::Rng;
use halfway_float::{
    Env, Float, Flush, Format, IntType, NanRule, Operation, Propagation, Rounding, Signature, Tininess, Type,
};
use halfway_oracle::Oracle;
use halfway_program::formula::{FormulaBuilder, Term, TermId};
use halfway_program::{Builder, Function, Id, IntOp, Op, Predicate, Program, Undefined};
use halfway_search::{Comparison, Domain, Reference, Side, Tolerance, Values};

const TINY: [Format; 4] = [Format::ieee(3, 3), Format::ieee(4, 2), Format::ieee(3, 4), Format::ieee(4, 3)];
const SMALL: [Format; 4] = [Format::E4M3, Format::E5M2, Format::ieee(3, 5), Format::ieee(4, 5)];

fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

/// What a kernel and its spec have in common.
#[derive(Clone, Debug)]
enum Shape {
    Argument(usize),
    Constant(Float),
    Arith(Operation, Vec<Shape>),
    Sign(Op, Box<Shape>),
    Call(Function, Box<Shape>),
    /// `first predicate second ? third : fourth`
    Branch(Predicate, Vec<Shape>),
}

struct Generator<'a> {
    rng: &'a mut Rng,
    format: Format,
    /// What the leaves are drawn from.
    leaves: Vec<Shape>,
}

impl Generator<'_> {
    fn constant(&mut self) -> Float {
        let any = Float::from_rank(
            self.format,
            self.rng.bool(),
            self.rng.u128(..=Float::largest(self.format, false).rank()),
        );
        pick(
            self.rng,
            &[
                any,
                any,
                Float::one(self.format),
                Float::zero(self.format, false),
                Float::from(0.5f32).to_format(self.format),
            ],
        )
    }

    fn shape(&mut self, depth: u32) -> Shape {
        use Operation::*;
        if depth == 0 {
            return if self.rng.u8(..8) == 0 {
                Shape::Constant(self.constant())
            } else {
                pick(self.rng, &self.leaves)
            };
        }
        let mut operands = |count| {
            let operand = |_| {
                let depth = self.rng.u32(..depth);
                self.shape(depth)
            };
            (0..count).map(operand).collect::<Vec<_>>()
        };
        let [first, second, third, fourth] = operands(4).try_into().unwrap();
        match self.rng.u8(..16) {
            0 => Shape::Sign(pick(self.rng, &[Op::Negate, Op::Abs]), first.into()),
            1 => Shape::Call(
                pick(
                    self.rng,
                    &[Function::Sin, Function::Cos, Function::Rsqrt, Function::Cbrt, Function::Recip],
                ),
                first.into(),
            ),
            2 | 3 => {
                let predicate = pick(
                    self.rng,
                    &[Predicate::Less, Predicate::GreaterEqual, Predicate::Equal, Predicate::NotEqual],
                );
                let bound = if self.rng.bool() { Shape::Constant(self.constant()) } else { second };
                Shape::Branch(predicate, vec![first, bound, third, fourth])
            }
            _ => {
                let operation = pick(self.rng, &[Add, Add, Add, Add, Sub, Sub, Mul, Mul, Div, Fma, Sqrt]);
                Shape::Arith(operation, [first, second, third][..operation.arity()].to_vec())
            }
        }
    }

    fn env(&mut self, usual: Rounding) -> Env {
        let env = Env::from(if self.rng.u8(..4) == 0 { pick(self.rng, &Rounding::IEEE) } else { usual });
        match self.rng.u8(..20) {
            0 => env.flushing(),
            1 => Env { flush_result: Flush::Tiny, tininess: Tininess::BeforeRounding, ..env },
            2 => Env { flush_result: Flush::Subnormal, ..env },
            3 => Env { flush_operands: true, ..env },
            4 => Env { saturate: true, ..env },
            5 | 6 => Env {
                nan: NanRule { propagation: Propagation::First([0, 1, 2]), ..NanRule::default() },
                ..env
            },
            _ => env,
        }
    }

    /// Computes a shape in `work`, a format that holds the arguments.
    fn node(&mut self, builder: &mut Builder, shape: &Shape, work: Format, usual: Rounding) -> Id {
        let is_own_format = work == self.format;
        let mut nodes = |shapes: &[Shape]| {
            shapes.iter().map(|shape| self.node(builder, shape, work, usual)).collect::<Vec<_>>()
        };
        match shape {
            Shape::Argument(at) if is_own_format => builder.arguments()[*at],
            Shape::Argument(at) => builder.convert(builder.arguments()[*at], work, usual),
            Shape::Constant(value) => builder.float(value.to_format(work)),
            Shape::Arith(operation, operands) => {
                let operands = nodes(operands);
                builder.arith(*operation, &operands, work, self.env(usual))
            }
            Shape::Sign(op, operand) => {
                let operand = nodes(std::slice::from_ref(operand));
                builder.like_first(op.clone(), &operand)
            }
            Shape::Call(function, operand) => {
                let operand = nodes(std::slice::from_ref(operand));
                builder.like_first(Op::Function(*function, self.env(usual)), &operand)
            }
            Shape::Branch(predicate, operands) => {
                let x = nodes(operands);
                let condition = builder.compare(*predicate, x[0], x[1]);
                builder.select(condition, x[2], x[3])
            }
        }
    }

    fn program(&mut self, signature: &Signature, shape: &Shape, usual: Rounding) -> Program {
        let (format, mut builder) = (self.format, Builder::new(signature.parameters.clone()));
        let wider = Format::ieee(
            format.exponent_bits() + self.rng.u32(1..=3),
            format.precision() + self.rng.u32(..=format.precision() + 3),
        );
        let work = pick(self.rng, &[format, wider, wider, Format::F32]);
        let wide = self.node(&mut builder, shape, work, usual);
        let mut result = builder.convert(wide, format, self.env(usual));
        let (arguments, last) = (builder.arguments(), builder.arguments()[signature.arity() - 1]);
        let other = builder.float(self.constant());
        let mut is = |builder: &mut Builder, x| {
            let value = builder.float(self.constant());
            builder.compare(Predicate::Equal, x, value)
        };
        let (one_input, one_value) =
            (arguments.iter().map(|&x| is(&mut builder, x)).collect::<Vec<_>>(), is(&mut builder, result));
        let one_input = one_input.into_iter().reduce(|all, next| builder.int(IntOp::And, all, next)).unwrap();
        match self.rng.u8(..14) {
            0 => result = builder.select(one_input, other, result),
            1 => result = builder.select(one_value, other, result),
            2 => builder.guard(one_value, Undefined::NoValue),
            3 => {
                let negative = builder.push(Op::SignBit, &[pick(self.rng, &[last, wide])], Type::BOOL);
                result = builder.select(negative, result, last);
            }
            4 => {
                let bits = builder.push(Op::Bitcast, &[result], IntType::unsigned(format.width()).into());
                let bits = builder.int_with(IntOp::And, bits, -2);
                result = builder.push(Op::Bitcast, &[bits], format.into());
            }
            _ => {}
        }
        if let Type::Int(_) = signature.result {
            result = builder.push(Op::ToInt(usual), &[result], signature.result);
        }
        builder.finish(result)
    }
}

fn term(builder: &mut FormulaBuilder, shape: &Shape) -> TermId {
    let mut terms = |shapes: &[Shape]| shapes.iter().map(|shape| term(builder, shape)).collect::<Vec<_>>();
    let term = match shape {
        Shape::Argument(at) => Term::Argument(*at),
        Shape::Constant(value) => Term::Constant(value.to_rational().unwrap()),
        Shape::Arith(operation, operands) => match (operation, terms(operands)) {
            (Operation::Add, x) => Term::Add(x[0], x[1]),
            (Operation::Sub, x) => Term::Sub(x[0], x[1]),
            (Operation::Mul, x) => Term::Mul(x[0], x[1]),
            (Operation::Div, x) => Term::Div(x[0], x[1]),
            (Operation::Fma, x) => Term::Add(builder.push(Term::Mul(x[0], x[1])), x[2]),
            (_, x) => Term::Function(Function::Sqrt, x),
        },
        Shape::Sign(Op::Negate, operand) => Term::Negate(term(builder, operand)),
        Shape::Sign(_, operand) => Term::Abs(term(builder, operand)),
        Shape::Call(function, operand) => Term::Function(*function, vec![term(builder, operand)]),
        Shape::Branch(predicate, operands) => {
            let x = terms(operands);
            Term::Select(builder.push(Term::Compare(*predicate, x[0], x[1])), x[2], x[3])
        }
    };
    builder.push(term)
}

/// A kernel of two or three arguments against its own formula, or against another way to compute it.
pub fn comparison(rng: &mut Rng) -> Comparison {
    let arity = rng.usize(2..=3);
    let format = pick(rng, if arity == 3 && rng.clone().u8(..8) > 0 { &TINY } else { &SMALL });
    comparison_in(rng, format, arity)
}

/// The same in a format whose binades are long enough to be taken line by line.
pub fn comparison_with_long_binades(rng: &mut Rng) -> Comparison {
    let (arity, format) = (rng.usize(2..=3), pick(rng, &[Format::ieee(5, 8), Format::ieee(6, 7)]));
    comparison_in(rng, format, arity)
}

/// A kernel of one binary32 that calls a function, against its own formula.
pub fn comparison_of_one_float(rng: &mut Rng) -> Comparison {
    use Function::*;
    let (format, x) = (Format::F32, Shape::Argument(0));
    let call =
        Shape::Call(pick(rng, &[Exp, Log, Sin, Cos, Tanh, Atan, Asin, Cbrt, Log1p, Erfc]), x.clone().into());
    let shape = match rng.u8(..4) {
        0 => Shape::Arith(Operation::Sub, vec![call, Shape::Constant(Float::one(format))]),
        1 => Shape::Arith(pick(rng, &[Operation::Mul, Operation::Div, Operation::Add]), vec![call, x]),
        _ => call,
    };
    let (signature, mut builder) = (Signature::of(&[Type::F32], Type::F32), FormulaBuilder::default());
    let usual = if rng.bool() { Rounding::NearestEven } else { pick(rng, &Rounding::IEEE) };
    let (mut generator, mut program) =
        (Generator { rng, format, leaves: Vec::new() }, Builder::with_types(&[Type::F32]));
    let result = generator.node(&mut program, &shape, format, usual);
    let root = term(&mut builder, &shape);
    let oracle = Oracle::new(builder.finish(root, format!("{shape:?}")), signature, usual);
    Comparison::new(Side::Model(program.finish(result)), Reference::Exact(oracle))
}

fn comparison_in(rng: &mut Rng, format: Format, arity: usize) -> Comparison {
    let mut leaves: Vec<_> = (0..arity).map(Shape::Argument).collect();
    rng.shuffle(&mut leaves);
    if arity == 3 && rng.u8(..4) > 0 {
        leaves = vec![Shape::Arith(Operation::Mul, leaves[..2].to_vec()), leaves[2].clone()];
    }
    comparison_over(rng, format, arity, leaves)
}

/// A kernel that takes two arguments through a sum or a product, and so is often the same with them exchanged.
pub fn commuting_comparison(rng: &mut Rng) -> Comparison {
    let arity = rng.usize(2..=3);
    let format = if rng.u8(..4) == 0 { Format::ieee(5, 7) } else { pick(rng, &TINY) };
    let mut leaves: Vec<_> = (0..arity).map(Shape::Argument).collect();
    rng.shuffle(&mut leaves);
    let [x, y] = [(); 2].map(|()| leaves.pop().unwrap());
    let square = |x: &Shape| Shape::Arith(Operation::Mul, vec![x.clone(); 2]);
    leaves.push(match rng.u8(..6) {
        0 => Shape::Arith(Operation::Add, vec![square(&x), square(&y)]),
        1 => Shape::Arith(Operation::Fma, vec![x.clone(), x, square(&y)]),
        2 => Shape::Arith(pick(rng, &[Operation::Mul, Operation::Sub]), vec![x, y]),
        _ => Shape::Arith(Operation::Add, vec![x, y]),
    });
    if arity == 2 {
        leaves.push(Shape::Constant(Float::one(format)));
    }
    comparison_over(rng, format, arity, leaves)
}

fn comparison_over(rng: &mut Rng, format: Format, arity: usize, leaves: Vec<Shape>) -> Comparison {
    let result = if rng.u8(..16) == 0 { IntType::signed(8).into() } else { format.into() };
    let (signature, usual) = (Signature::of(&vec![format.into(); arity], result), pick(rng, &Rounding::IEEE));
    let usual = if rng.bool() { Rounding::NearestEven } else { usual };
    let mut generator = Generator { rng, format, leaves };
    let depth = generator.rng.u32(1..=3);
    let shape = match generator.rng.u8(..4) {
        0 => Shape::Arith(Operation::Add, generator.leaves[..2].to_vec()),
        _ => generator.shape(depth),
    };
    let subject = Side::Model(generator.program(&signature, &shape, usual));
    let reference = if generator.rng.bool() {
        let mut builder = FormulaBuilder::default();
        let root = term(&mut builder, &shape);
        let rounding = generator.env(usual).rounding;
        Reference::Exact(Oracle::new(builder.finish(root, format!("{shape:?}")), signature, rounding))
    } else {
        Reference::Side(Side::Model(generator.program(&signature, &shape, usual)))
    };
    Comparison { nan_bits: rng.u8(..8) == 0, ..Comparison::new(subject, reference) }
}

/// One bound or two. Many are errors that results really have, so that ties are met.
pub fn tolerance(rng: &mut Rng) -> Tolerance {
    let mut tolerance = Tolerance::default();
    for _ in 0..rng.usize(1..=2) {
        match rng.u8(..3) {
            0 => tolerance.max_ulp = Some(pick(rng, &[0.0, 0.25, 0.5, 0.6, 0.75, 1.0, 1.5, 4.0])),
            1 => tolerance.max_abs = Some(pick(rng, &[0.0, 0.01, 0.0625, 0.5, 2.0])),
            _ => tolerance.max_rel = Some(pick(rng, &[0.0, 0.02, 0.0625, 0.2, 1.0])),
        }
    }
    tolerance
}

/// One or two runs of about a binade for each argument, at most `most` inputs in all.
pub fn few_binades(rng: &mut Rng, signature: &Signature, most: u128) -> Domain {
    loop {
        let values = |ty: Type| {
            let (binade, count) = (1 << ty.format().unwrap().fraction_bits(), rng.usize(1..=2));
            let run = |_| {
                let first = rng.u128(..=ty.mask()) / binade * binade;
                first..=ty.mask().min(first + binade - 1 + [0, 0, binade, rng.u128(..binade)][rng.usize(..4)])
            };
            Values::from_runs(ty, (0..count).map(run).collect::<Vec<_>>()).unwrap()
        };
        let domain = Domain::new(signature, signature.types().into_iter().map(values).collect());
        if domain.size().unwrap() <= most {
            return domain;
        }
    }
}

/// The same values for every argument, at most `most` inputs in all.
pub fn cube(rng: &mut Rng, signature: &Signature, most: u128) -> Domain {
    let one = Signature::of(&[signature.parameters[0].ty], signature.result);
    let side = 1 << (most.ilog2() / signature.arity() as u32);
    let values = if side > one.parameters[0].ty.mask() {
        domain(rng, &one, side)
    } else {
        few_binades(rng, &one, side)
    };
    Domain::new(signature, vec![values.arguments()[0].clone(); signature.arity()])
}

/// Whole arguments, single values and lopsided ranges, at most `most` inputs in all.
pub fn domain(rng: &mut Rng, signature: &Signature, most: u128) -> Domain {
    loop {
        let values = |ty: Type| {
            let runs = [(); 2].map(|()| {
                let ends = [(); 2].map(|()| rng.u128(..=ty.mask()));
                ends[0].min(ends[1])..=ends[0].max(ends[1])
            });
            match rng.u8(..8) {
                0 => Values::single(ty, *runs[0].end()),
                1..=3 => Values::from_runs(ty, runs[..rng.usize(1..=2)].to_vec()).unwrap(),
                _ => Values::all(ty),
            }
        };
        let domain = Domain::new(signature, signature.types().into_iter().map(values).collect());
        if domain.size().unwrap() <= most {
            return domain;
        }
    }
}
