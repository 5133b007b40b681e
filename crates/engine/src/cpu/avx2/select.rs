//! The steps for each lane operation.

use iced_x86::Code::*;

use super::float::changes_mode;
use super::listing::{Action, Listing, Step, Value};
use crate::lanes::{BitOp, Inst, Kind, LaneOp, Lanes};

/// The lanes of one copy of the code.
pub(super) const WIDTH: usize = 8;

/// Eight lanes of one instruction's result.
#[derive(Clone)]
struct Vector {
    /// One register of 32-bit lanes, or two of 64-bit ones. A mask has the width of what it was made from, with every
    /// bit of a lane alike.
    parts: Vec<Value>,
    /// Whether a mask is set where the truth value is false. Its users take that into account for nothing.
    inverted: bool,
}

impl From<Vec<Value>> for Vector {
    fn from(parts: Vec<Value>) -> Self {
        Self { parts, inverted: false }
    }
}

/// The inner loop. It interleaves `copies` of the code, each on its own lanes, so that the processor has independent
/// work while a long chain of operations drains.
pub(super) fn steps(lanes: &Lanes, per_row: &[bool], copies: usize) -> Vec<Step> {
    let changes = |inst: &Inst| matches!(inst.op, LaneOp::Float(operation, rounding) if changes_mode(operation, rounding));
    let mut code = Listing::new(lanes.insts.iter().any(changes));
    let mut made: Vec<Vec<Vector>> = vec![Vec::new(); copies];
    for (reg, inst) in lanes.insts.iter().enumerate() {
        for (copy, made) in made.iter_mut().enumerate() {
            let lane = copy * WIDTH;
            let vector = match inst.op {
                LaneOp::Input(input) => {
                    code.input(input, inst.kind, (!per_row[input]).then_some(lane)).into()
                }
                _ => code.compute(inst, &inst.operands.iter().map(|&reg| &made[reg]).collect::<Vec<_>>()),
            };
            for (output, _) in lanes.outputs.iter().enumerate().filter(|(_, source)| **source == reg) {
                code.store(output, inst.kind, lane, &vector);
            }
            made.push(vector);
        }
    }
    code.steps
}

/// The first lane of each register of a value.
fn starts(kind: Kind) -> &'static [usize] {
    if kind == Kind::W64 { &[0, WIDTH / 2] } else { &[0] }
}

impl Listing {
    /// `lane` is `None` for an input that has one value a row.
    fn input(&mut self, input: usize, kind: Kind, lane: Option<usize>) -> Vec<Value> {
        let action = |start: usize| match lane {
            Some(lane) => Action::Load { input, kind, lane: lane + start },
            None => Action::RowValue { input, kind },
        };
        starts(kind).iter().map(|&start| self.push(action(start), &[])).collect()
    }

    fn store(&mut self, output: usize, kind: Kind, lane: usize, vector: &Vector) {
        if kind == Kind::Mask {
            let mask = self.mask_parts(vector, 1);
            self.push(Action::StoreMask { output, lane, inverted: vector.inverted }, &mask);
            return;
        }
        for (&start, &part) in starts(kind).iter().zip(&vector.parts) {
            self.push(Action::Store { output, kind, lane: lane + start }, &[part]);
        }
    }

    /// A mask in one register or in two.
    fn mask_parts(&mut self, mask: &Vector, count: usize) -> Vec<Value> {
        match mask.parts[..] {
            _ if mask.parts.len() == count => mask.parts.clone(),
            [constant] if self.word_of(constant).is_some() => vec![constant; count],
            [narrow] => self.widened(VEX_Vpmovsxdq_ymm_xmmm128, narrow),
            _ => vec![self.low_words(&mask.parts)],
        }
    }

    fn compute(&mut self, inst: &Inst, operands: &[&Vector]) -> Vector {
        let Some(first) = operands.first() else {
            let LaneOp::Constant(bits) = inst.op else {
                unreachable!("only constants and inputs have no operand")
            };
            let bits = if inst.kind == Kind::Mask { bits.wrapping_neg() } else { bits };
            return vec![self.constant(inst.kind, bits as u64); starts(inst.kind).len()].into();
        };
        // That of the first operand, unless it is a mask.
        let kind = if first.parts.len() == 2 { Kind::W64 } else { Kind::W32 };
        let mut each = |apply: &mut dyn FnMut(&mut Self, &[Value]) -> Value| -> Vec<Value> {
            let parts = |at: usize| operands.iter().map(|operand| operand.parts[at]).collect::<Vec<_>>();
            (0..first.parts.len()).map(|at| apply(self, &parts(at))).collect()
        };
        let parts = match inst.op {
            LaneOp::Bits(op) if inst.kind == Kind::Mask => return self.logic(op, first, operands[1]),
            LaneOp::Bits(op) => each(&mut |code, x| code.bits(op, kind, x[0], x[1])),
            LaneOp::Float(operation, rounding) => {
                each(&mut |code, x| code.float(operation, rounding, kind, x))
            }
            LaneOp::Integral(rounding) => each(&mut |code, x| code.integral(rounding, kind, x[0])),
            LaneOp::FromInt => each(&mut |code, x| code.int_to_float(kind, x[0])),
            LaneOp::ToInt => each(&mut |code, x| code.float_to_int(kind, x[0])),
            LaneOp::LeadingZeros => each(&mut |code, x| code.leading_zeros(kind, x[0])),
            LaneOp::CompareFloats(predicate) => {
                each(&mut |code, x| code.compare(predicate, kind, x[0], x[1]))
            }
            LaneOp::CompareBits(predicate) => {
                let mut inverted = false;
                let parts = each(&mut |code, x| {
                    let mask;
                    (mask, inverted) = code.compare_bits(predicate, kind, x[0], x[1]);
                    mask
                });
                return Vector { parts, inverted };
            }
            LaneOp::Widen => self.widened(VEX_Vcvtps2pd_ymm_xmmm128, first.parts[0]),
            LaneOp::Extend => self.widened(VEX_Vpmovzxdq_ymm_xmmm128, first.parts[0]),
            LaneOp::Narrow(rounding) => vec![self.narrow(rounding, &first.parts)],
            LaneOp::Truncate => vec![self.low_words(&first.parts)],
            LaneOp::RoundHalf(rounding) => {
                let halves = self.halves(rounding, first.parts[0]);
                vec![self.op(VEX_Vcvtph2ps_ymm_xmmm128, &[halves])]
            }
            LaneOp::HalvesDiffer(own, other) => {
                let halves = [self.halves(own, first.parts[0]), self.halves(other, operands[1].parts[0])];
                let same = self.op(VEX_Vpcmpeqw_xmm_xmm_xmmm128, &halves);
                return Vector { parts: vec![self.op(VEX_Vpmovsxwd_ymm_xmmm128, &[same])], inverted: true };
            }
            LaneOp::Select => {
                let (set, clear) =
                    if first.inverted { (operands[2], operands[1]) } else { (operands[1], operands[2]) };
                let masks = self.mask_parts(first, set.parts.len());
                masks
                    .into_iter()
                    .enumerate()
                    .map(|(at, mask)| self.blend(mask, set.parts[at], clear.parts[at]))
                    .collect()
            }
            LaneOp::Gather(ref table) => {
                let mut indices = first.parts.clone();
                if inst.kind == Kind::W64 {
                    indices.push(self.with(VEX_Vextracti128_xmmm128_ymm_imm8, &first.parts, 1));
                }
                let gather = Action::Gather { table: table.clone(), kind: inst.kind };
                indices.into_iter().map(|index| self.push(gather.clone(), &[index])).collect()
            }
            LaneOp::Input(_) | LaneOp::Constant(_) | LaneOp::Scalar(..) => {
                unreachable!("{inst:?} is not selected")
            }
        };
        parts.into()
    }

    /// An operation on truth values. By De Morgan's laws each is one instruction, however its operands are inverted.
    fn logic(&mut self, op: BitOp, a: &Vector, b: &Vector) -> Vector {
        if op == BitOp::Xor && self.word_of(b.parts[0]) == Some(u64::MAX) {
            return Vector { inverted: a.inverted == b.inverted, ..a.clone() };
        }
        // As a conjunction: which operands are negated, and whether the result is.
        let (not_a, not_b, is_negated) = match op {
            BitOp::And | BitOp::Xor => (a.inverted, b.inverted, false),
            BitOp::AndNot => (!a.inverted, b.inverted, false),
            BitOp::Or => (!a.inverted, !b.inverted, true),
            _ => unreachable!("masks have no {op:?}"),
        };
        let count = a.parts.len().min(b.parts.len());
        let pairs = self.mask_parts(a, count).into_iter().zip(self.mask_parts(b, count));
        let parts = pairs.map(|(a, b)| match (not_a, not_b) {
            _ if op == BitOp::Xor => self.xor(a, b),
            (false, false) => self.and(a, b),
            (true, false) => self.and_not(a, b),
            (false, true) => self.and_not(b, a),
            (true, true) => self.or(a, b),
        });
        let inverted = if op == BitOp::Xor { not_a != not_b } else { is_negated != (not_a && not_b) };
        Vector { parts: parts.collect(), inverted }
    }
}
