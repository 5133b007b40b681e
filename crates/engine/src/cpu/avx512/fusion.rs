//! Pairs of lane operations that are one instruction: logic on three vectors, and a comparison that is negated or
//! confined to a mask. Operations on masks are the dearest of simple instructions, so each one saved counts.

use crate::cpu::x86::condition;
use crate::lanes::{BitOp, Kind, LaneOp, Lanes, Reg};

/// Flipping this bit of a comparison's immediate gives the opposite predicate.
const OPPOSITE: u8 = 4;

/// What one instruction does.
#[derive(Clone, Debug)]
pub(super) enum Action {
    Lane(LaneOp),
    /// A comparison of floats or of unsigned integers, by its immediate. A third operand is a mask that confines it.
    Compare {
        of_floats: bool,
        immediate: u8,
    },
    /// The function of three vectors' bits that has this truth table.
    Logic(u8),
    /// The greater of two unsigned integers. Outside a third operand, which is a mask, it is the first.
    Greater,
    /// The upper eight of sixteen lanes, at the low end.
    UpperHalf,
    /// The lower eight lanes of two values, side by side.
    Join,
}

/// One instruction.
#[derive(Clone, Debug)]
pub(super) struct Fused {
    pub action: Action,
    pub operands: Vec<Reg>,
    pub kind: Kind,
}

fn logic(action: &Action) -> Option<fn(u8, u8) -> u8> {
    match action {
        Action::Lane(LaneOp::Bits(BitOp::And)) => Some(|a, b| a & b),
        Action::Lane(LaneOp::Bits(BitOp::AndNot)) => Some(|a, b| !a & b),
        Action::Lane(LaneOp::Bits(BitOp::Or)) => Some(|a, b| a | b),
        Action::Lane(LaneOp::Bits(BitOp::Xor)) => Some(|a, b| a ^ b),
        _ => None,
    }
}

/// `outer` with the work of its operand at `at` taken in, if one instruction does both.
fn merged(outer: &Fused, at: usize, code: &[Fused]) -> Option<Fused> {
    let (inner, other) = (&code[outer.operands[at]], *outer.operands.get(1usize.checked_sub(at)?)?);
    let operands = [&inner.operands[..], &[other]].concat();
    if outer.kind != Kind::Mask {
        // The truth tables of the first, the second and the third operand.
        let mut tables = [0xAA; 2];
        tables[at] = logic(&inner.action)?(0xF0, 0xCC);
        return Some(Fused {
            action: Action::Logic(logic(&outer.action)?(tables[0], tables[1])),
            operands,
            kind: outer.kind,
        });
    }
    let (&Action::Compare { of_floats, immediate }, 2) = (&inner.action, inner.operands.len()) else {
        return None;
    };
    let compare = |immediate, operands| {
        Some(Fused { action: Action::Compare { of_floats, immediate }, operands, kind: Kind::Mask })
    };
    match (&outer.action, &code[other].action) {
        (Action::Lane(LaneOp::Bits(BitOp::Xor)), Action::Lane(LaneOp::Constant(1))) => {
            compare(immediate ^ OPPOSITE, inner.operands.clone())
        }
        (Action::Lane(LaneOp::Bits(BitOp::And)), _) => compare(immediate, operands),
        (Action::Lane(LaneOp::Bits(BitOp::AndNot)), _) if at == 0 => compare(immediate ^ OPPOSITE, operands),
        _ => None,
    }
}

/// The instructions for some lane code, and its outputs among them.
pub(super) fn fuse(lanes: &Lanes) -> (Vec<Fused>, Vec<Reg>) {
    let mut uses = vec![0; lanes.insts.len()];
    lanes.insts.iter().flat_map(|inst| &inst.operands).chain(&lanes.outputs).for_each(|&reg| uses[reg] += 1);
    let mut code: Vec<Fused> = Vec::new();
    for inst in &lanes.insts {
        let action = match inst.op {
            LaneOp::CompareBits(predicate) => {
                Action::Compare { of_floats: false, immediate: condition(predicate).0 }
            }
            LaneOp::CompareFloats(predicate) => {
                Action::Compare { of_floats: true, immediate: condition(predicate).1 }
            }
            ref op => Action::Lane(op.clone()),
        };
        let own = Fused { action, operands: inst.operands.clone(), kind: inst.kind };
        // The later operand first: its own operands then need to live only a little longer.
        let order = if own.operands.first() < own.operands.get(1) { [1, 0] } else { [0, 1] };
        let mut only_here =
            order.into_iter().filter(|&at| own.operands.get(at).is_some_and(|&reg| uses[reg] == 1));
        code.push(only_here.find_map(|at| merged(&own, at, &code)).unwrap_or(own));
    }

    let mut live = vec![false; code.len()];
    lanes.outputs.iter().for_each(|&reg| live[reg] = true);
    for (reg, value) in code.iter().enumerate().rev() {
        if live[reg] {
            value.operands.iter().for_each(|&operand| live[operand] = true);
        }
    }
    let new: Vec<_> = live
        .iter()
        .scan(0, |kept, &is_live| Some(std::mem::replace(kept, *kept + usize::from(is_live))))
        .collect();
    let renumbered = |regs: &[Reg]| regs.iter().map(|&reg| new[reg]).collect();
    let kept = code.into_iter().zip(live).filter(|(_, is_live)| *is_live);
    (
        kept.map(|(value, _)| Fused { operands: renumbered(&value.operands), ..value }).collect(),
        renumbered(&lanes.outputs),
    )
}
