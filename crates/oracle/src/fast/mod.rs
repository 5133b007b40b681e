//! The spec as program nodes.
//!
//! Each term becomes a [`number::Number`]: a binary64 head, and two binary64 bounds on the rest. The
//! bounds are computed in each lane with directed rounding, so they hold whatever cancels, overflows or
//! underflows. The only bounds derived ahead of time are those of [`series`]. A lane is decided when both
//! ends round alike.

mod arithmetic;
mod bessel;
mod bounds;
mod exponential;
mod formula;
mod functions;
mod lane;
mod logarithm;
mod number;
mod polynomial;
mod result;
mod series;
mod special;
mod table;
mod tolerance;
mod trigonometric;

use halfway_float::{Env, Float, Format, Operation, Type};
use halfway_program::{Builder, Function, Id, Op, Program};

use self::lane::Lanes;
pub(crate) use self::lane::two_to;
use self::number::Number;
use self::polynomial::Polynomial;
use crate::Oracle;

/// A result that a program computes in most lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fast {
    /// The result, wherever `undecided` is false.
    pub value: Id,
    /// A truth value: whether the lane must be settled by the scalar path.
    pub undecided: Id,
}

impl Fast {
    fn nowhere(builder: &mut Builder, ty: Type) -> Self {
        Self { value: builder.constant(ty, 0), undecided: builder.truth(true) }
    }
}

/// Whether binary64 holds every float of these types.
fn within_reach(types: impl IntoIterator<Item = Type>) -> bool {
    types.into_iter().filter_map(Type::format).all(|format| Format::F64.contains(format))
}

impl Oracle {
    /// Adds nodes that compute [`Oracle::value`] of `arguments`.
    ///
    /// A spec that is one IEEE operation becomes that one node. No node is an [`Op::Function`]. Other
    /// specs on types wider than binary64 are undecided in every lane.
    ///
    /// Here and in the other fast methods, the spec's one argument may be followed by the values of a
    /// [`crate::LocalForm::polynomial`]. That then stands for the spec.
    pub fn fast(&self, builder: &mut Builder, arguments: &[Id]) -> Fast {
        let result = self.signature().result;
        if let Some(single) = self.single() {
            return Fast {
                value: single.build(builder, arguments, self.env()),
                undecided: builder.truth(false),
            };
        }
        if !self.has_numbers() {
            return Fast::nowhere(builder, result);
        }
        Lanes::with(builder, result, self.rounding(), |lanes| {
            match self.polynomial(lanes, arguments).zip(result.format()) {
                Some((polynomial, format)) => polynomial.round(format, self.env()),
                None => self.number(lanes, arguments).0.round(result, self.env()),
            }
        })
    }

    /// Adds nodes that bound [`Oracle::ulp_error`] of `got` from below and from above, in binary64.
    ///
    /// The bounds are 0 and infinity where nothing is known, and where either side is not finite.
    pub fn fast_error(&self, builder: &mut Builder, arguments: &[Id], got: Id) -> (Id, Id) {
        if !self.has_numbers() {
            return (builder.float(0f64), builder.float(f64::INFINITY));
        }
        let result = self.signature().result;
        Lanes::with(builder, result, self.rounding(), |lanes| {
            let (exact, ratio) = self.number(lanes, arguments);
            let error = exact.ulp_error(Number::read(lanes.lane(got)), ratio, result);
            (error.low.id, error.high.id)
        })
    }

    fn polynomial<'a>(&self, lanes: &'a Lanes, arguments: &[Id]) -> Option<Polynomial<'a>> {
        Polynomial::among(lanes, arguments, self.signature().arity())
    }

    /// The spec's value, with its dividend and its divisor if it is a quotient.
    fn number<'a>(&self, lanes: &'a Lanes, arguments: &[Id]) -> (Number<'a>, Option<[Number<'a>; 2]>) {
        match self.polynomial(lanes, arguments) {
            Some(polynomial) => (polynomial.number(), None),
            None => formula::evaluate(lanes, self.plain(), arguments),
        }
    }

    /// The number of terms that the fast form computes. A table counts as one.
    pub fn fast_terms(&self) -> usize {
        formula::uses(self.plain()).iter().filter(|used| !matches!(used, formula::Use::None)).count()
    }

    fn has_numbers(&self) -> bool {
        within_reach(self.signature().types().into_iter().chain([self.signature().result]))
    }
}

/// Inlines `program` with each [`Op::Function`] replaced by its fast form.
pub fn expand_functions(builder: &mut Builder, program: &Program, arguments: &[Id]) -> Fast {
    let mut undecided = builder.truth(false);
    let new = builder.inline_with(program, arguments, |builder, _, node| match node.op {
        Op::Function(function, env) => {
            let fast = expand(builder, function, &node.operands, node.ty, env);
            undecided = builder.int(halfway_program::IntOp::Or, undecided, fast.undecided);
            fast.value
        }
        _ => builder.add(node),
    });
    Fast { value: new[program.result().index()], undecided }
}

fn expand(builder: &mut Builder, function: Function, operands: &[Id], ty: Type, env: Env) -> Fast {
    let format = ty.format().expect("a float result");
    if function == Function::Sqrt {
        return Fast {
            value: builder.arith(Operation::Sqrt, operands, format, env),
            undecided: builder.truth(false),
        };
    }
    if !within_reach(operands.iter().map(|&id| builder.ty(id)).chain([ty])) {
        return Fast::nowhere(builder, ty);
    }
    Lanes::with(builder, ty, env.rounding, |lanes| {
        let read = |&id: &Id| {
            let x = lanes.lane(id);
            let own = x.ty().format().expect("a float operand");
            Number::read(if env.flush_operands { x.convert(own, Env::default().flushing()) } else { x })
        };
        let numbers: Vec<_> = operands.iter().map(read).collect();
        let exact = functions::apply(function, &numbers);
        let fast = exact.round(ty, Env { flush_operands: false, ..env });
        // A sum of the operands passes on the same NaN as the function does.
        let operation = if operands.len() == 1 { Operation::Convert } else { Operation::Add };
        let originals: Vec<_> = operands.iter().map(|&id| lanes.lane(id)).collect();
        let passed = lanes.arith(operation, &originals, format, env);
        let any_nan = numbers[0].head.is_nan() | numbers[numbers.len() - 1].head.is_nan();
        let default: Float = env.nan.default_nan(format);
        let nan = any_nan.select(passed, lanes.constant(ty, default.bits()));
        Fast { value: exact.head.is_nan().select(nan, lanes.lane(fast.value)).id, ..fast }
    })
}
