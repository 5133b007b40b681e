//! A node's value as a smooth function of some arguments: the roundings that depend on them are removed,
//! and everything else is held as it is on one input.

use halfway_float::Operation;
use halfway_program::{Id, Op, Trace};
use rug::Float;
use rug::float::Round;

use crate::blueprint::Blueprint;

/// Nanoseconds for an operation and for a library function in MPFR, at a few hundred bits.
const OPERATION_EFFORT: u64 = 150;
const FUNCTION_EFFORT: u64 = 6000;

/// One node of a blueprint, around one input.
pub(super) struct Relaxed<'a> {
    pub blueprint: &'a Blueprint,
    pub trace: &'a Trace,
    pub node: Id,
    /// The arguments that move, one bit each.
    pub moving: u8,
    pub precision: u32,
    pub effort: u64,
}

impl Relaxed<'_> {
    /// The node's value before its own rounding, with each argument moved by its entry in `shifts`.
    pub fn value(&mut self, shifts: &[Float]) -> Float {
        let program = &self.blueprint.program;
        let mut values: Vec<Float> = Vec::with_capacity(self.node.index() + 1);
        for id in program.ids().take(self.node.index() + 1) {
            let node = program.node(id);
            let traced = || Float::with_val(self.precision, node.ty.to_float(self.trace[id].bits).to_mpfr());
            let is_smooth = self.blueprint.is_spec || self.blueprint.arguments[id.index()] & self.moving != 0;
            let operands: Vec<_> = node.operands.iter().map(|operand| &values[operand.index()]).collect();
            let value = match node.op {
                Op::Argument(at) => Some(traced() + &shifts[at]),
                _ if is_smooth => self.apply(id, &operands),
                _ => None,
            };
            let is_function = is_smooth && matches!(node.op, Op::Function(..));
            values.push(value.unwrap_or_else(traced));
            self.effort += if is_function { FUNCTION_EFFORT } else { OPERATION_EFFORT };
        }
        values.swap_remove(self.node.index())
    }

    /// The exact operation of a node; `None` if it is constant between jumps, or works on bits.
    fn apply(&self, id: Id, operands: &[&Float]) -> Option<Float> {
        let node = self.blueprint.program.node(id);
        let first = Float::clone(operands.first()?);
        Some(match &node.op {
            Op::Arith(Operation::Add, _) => first + operands[1],
            Op::Arith(Operation::Sub, _) => first - operands[1],
            Op::Arith(Operation::Mul, _) => first * operands[1],
            Op::Arith(Operation::Div, _) => first / operands[1],
            Op::Arith(Operation::Fma, _) => first.mul_add(operands[1], operands[2]),
            Op::Arith(Operation::Sqrt, _) => first.sqrt(),
            Op::Arith(Operation::Convert, _) | Op::FromInt(_) | Op::Resize | Op::Approximate(_) => first,
            Op::Function(function, _) => {
                let arguments: Vec<_> = operands.iter().map(|&operand| operand.clone()).collect();
                function.mpfr(&arguments, self.precision, Round::Nearest).0
            }
            Op::ScaleB(_) => first << operands[1].to_i32_saturating()?.clamp(-(1 << 20), 1 << 20),
            Op::Negate => -first,
            Op::Abs => first.abs(),
            Op::Select => operands[if self.trace[node.operands[0]].bits == 1 { 1 } else { 2 }].clone(),
            _ => return None,
        })
    }
}
