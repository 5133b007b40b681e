//! The operations that have a closed-form construction: those whose operands are arguments or constants.

use halfway_float::Operation;
use halfway_program::{Id, Op, Program};

use crate::blueprint::Blueprint;
use crate::dyadic::Dyadic;
use crate::grid::Grid;
use crate::space::Space;

/// The operation at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// `x`
    Conversion,
    /// `x + y`
    Sum,
    /// `x * y`
    Product,
    /// `x * x`
    Square,
    /// `x * y + z`
    Fma,
    /// `x / y`
    Quotient,
    /// `sqrt(x)`
    Root,
}

/// What a site's operand is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    /// An argument times `±2^shift`.
    Argument {
        at: usize,
        negative: bool,
        shift: i32,
    },
    Constant(Dyadic),
}

impl Operand {
    /// The operand that a node's value is, if conversions are taken as exact.
    fn of(program: &Program, id: Id) -> Option<Self> {
        let node = program.node(id);
        let operand = |at: usize| Self::of(program, node.operands[at]);
        match node.op {
            Op::Argument(at) => Some(Self::Argument { at, negative: false, shift: 0 }),
            Op::Constant(bits) => {
                Some(Self::Constant(Dyadic::from(node.ty.to_float(bits).exact()?).reduced()))
            }
            Op::Arith(Operation::Convert, _) | Op::FromInt(_) | Op::Resize | Op::Abs => operand(0),
            Op::Negate => Some(operand(0)?.times(true, 0)),
            Op::Arith(Operation::Mul, _) => [0, 1].into_iter().find_map(|at| {
                let Op::Constant(_) = program.node(node.operands[at]).op else { return None };
                let Self::Constant(factor) = operand(at)? else { return None };
                (factor.length() == 1)
                    .then(|| Some(operand(1 - at)?.times(factor.is_negative(), factor.exponent)))?
            }),
            _ => None,
        }
    }

    /// This times `±2^power`.
    fn times(self, negate: bool, power: i32) -> Self {
        match self {
            Self::Argument { at, negative, shift } => {
                Self::Argument { at, negative: negative != negate, shift: shift + power }
            }
            Self::Constant(value) => Self::Constant(value.negated_if(negate).scaled(power)),
        }
    }

    pub fn argument(self) -> Option<usize> {
        match self {
            Self::Argument { at, .. } => Some(at),
            Self::Constant(_) => None,
        }
    }
}

/// An operation on arguments and constants, and the grids that its result is rounded to.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub shape: Shape,
    pub operands: Vec<Operand>,
    pub grids: Vec<Grid>,
}

impl Site {
    /// The site at a node, if there is one.
    pub fn at(blueprint: &Blueprint, id: Id, space: &Space) -> Option<Self> {
        let (mut shape, mut operands) = recognise(&blueprint.program, id)?;
        let mut arguments: Vec<_> = operands.iter().filter_map(|operand| operand.argument()).collect();
        if shape == Shape::Product && arguments.len() == 2 && arguments[0] == arguments[1] {
            (shape, _, _) = (Shape::Square, operands.pop(), arguments.pop());
        }
        let mut grids = blueprint.grids[id.index()].clone();
        if shape == Shape::Conversion {
            let source = space.axes[*arguments.first()?].grid;
            grids.retain(|grid| !grid.contains(source));
        }
        let distinct = arguments.iter().enumerate().all(|(at, argument)| !arguments[..at].contains(argument));
        (distinct && !arguments.is_empty() && !grids.is_empty()).then_some(Self { shape, operands, grids })
    }
}

fn recognise(program: &Program, id: Id) -> Option<(Shape, Vec<Operand>)> {
    let node = program.node(id);
    let shape = match node.op {
        Op::Arith(Operation::Convert | Operation::RoundToIntegral(_), _) => Shape::Conversion,
        Op::FromInt(_) | Op::ToInt(_) => Shape::Conversion,
        Op::Arith(operation @ (Operation::Add | Operation::Sub), _) => {
            let mut sum = [summand(program, node.operands[0])?, summand(program, node.operands[1])?];
            sum[1][0] = sum[1][0].times(operation == Operation::Sub, 0);
            sum.sort_by_key(|factors| std::cmp::Reverse(factors.len()));
            let shape = if sum[0].len() == 2 { Shape::Fma } else { Shape::Sum };
            return (sum[1].len() == 1).then(|| (shape, sum.concat()));
        }
        Op::Arith(Operation::Mul, _) => Shape::Product,
        Op::Arith(Operation::Fma, _) => Shape::Fma,
        Op::Arith(Operation::Div, _) => Shape::Quotient,
        Op::Arith(Operation::Sqrt, _) => Shape::Root,
        _ => return None,
    };
    Some((shape, node.operands.iter().map(|&id| Operand::of(program, id)).collect::<Option<_>>()?))
}

/// The one or two factors of a term of a sum.
fn summand(program: &Program, id: Id) -> Option<Vec<Operand>> {
    if let Some(operand) = Operand::of(program, id) {
        return Some(vec![operand]);
    }
    let node = program.node(id);
    match node.op {
        Op::Arith(Operation::Mul, _) => node.operands.iter().map(|&id| Operand::of(program, id)).collect(),
        Op::Arith(Operation::Convert, _) | Op::Negate => {
            let mut factors = summand(program, node.operands[0])?;
            factors[0] = factors[0].times(node.op == Op::Negate, 0);
            Some(factors)
        }
        _ => None,
    }
}
