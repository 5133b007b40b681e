//! Lane code: a program in terms that vector hardware has.
//!
//! A lane holds 32 or 64 bits, or a mask bit. A float of any format travels in a *carrier*, binary32
//! or binary64, that holds all the values that it can take, and is rounded to its format after each
//! operation. What no carrier can do exactly becomes a [`LaneOp::Scalar`], which runs the scalar
//! evaluator in each lane. So lane code never approximates, and exists for every program.

mod arithmetic;
mod emit;
mod encoding;
mod integer;
mod irregular;
mod lower;
mod nan;
mod round;
mod screen;
mod stages;

use halfway_float::{Operation, Rounding, Type};
use halfway_program::{Op, Predicate};

pub use lower::Lowering;
pub use stages::{Source, Stages};

/// What a lane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// A truth value.
    Mask,
    /// A binary32, or up to 32 bits, zero-extended.
    W32,
    /// A binary64, or up to 64 bits, zero-extended.
    W64,
    /// Up to 128 bits. Only inputs, constants, scalar operations and `!=` have or take them.
    W128,
}

impl Kind {
    /// The lanes in which a column of this type is stored.
    pub fn of(ty: Type) -> Self {
        match ty.width() {
            0..=32 => Self::W32,
            33..=64 => Self::W64,
            _ => Self::W128,
        }
    }

    /// The number of bits in a lane.
    pub fn bits(self) -> u32 {
        match self {
            Self::Mask => 1,
            Self::W32 => 32,
            Self::W64 => 64,
            Self::W128 => 128,
        }
    }
}

/// The position of an instruction, and so its result.
pub type Reg = usize;

/// An operation on the bits of two lanes of one kind. Masks have only the first four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BitOp {
    /// `a & b`
    And,
    /// `!a & b`
    AndNot,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a + b`, wrapping.
    Add,
    /// `a - b`, wrapping.
    Sub,
    /// `a * b`, wrapping.
    Mul,
    /// `a << b`; 0 if `b` is the width or more.
    Shl,
    /// `a >> b`; 0 if `b` is the width or more.
    Shr,
    /// `a >> b`, filling with the top bit, for any `b`.
    Sar,
    /// The unsigned minimum.
    Min,
    /// The unsigned maximum.
    Max,
}

/// What an instruction computes. Float operations keep subnormals, may return any NaN (but see
/// [`screen`]), and are never asked for ties away from zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LaneOp {
    /// The input at this position. It is never a mask.
    Input(usize),
    /// The same bits in every lane.
    Constant(u128),
    /// Add, subtract, multiply, divide, square root or fma in the result's carrier; also to odd.
    Float(Operation, Rounding),
    /// A carrier rounded to an integer; never to odd.
    Integral(Rounding),
    /// A binary32 as a binary64.
    Widen,
    /// A binary64 rounded to binary32; also to odd.
    Narrow(Rounding),
    /// A binary32 rounded to binary16, as a binary32; never to odd.
    RoundHalf(Rounding),
    /// Whether two binary32 round to different binary16 patterns, each in its mode.
    HalvesDiffer(Rounding, Rounding),
    /// A signed integer rounded to the nearest carrier of the same width.
    FromInt,
    /// A carrier cut to a signed integer of the same width; anything if it does not fit.
    ToInt,
    /// A comparison of two carriers.
    CompareFloats(Predicate),
    /// A comparison of two unsigned integers.
    CompareBits(Predicate),
    /// An operation on bits.
    Bits(BitOp),
    /// The number of leading zeros in the lane.
    LeadingZeros,
    /// 32 bits zero-extended to 64.
    Extend,
    /// The low 32 bits of 64.
    Truncate,
    /// The second operand where the mask is set, else the third. They are not masks.
    Select,
    /// The entry at a 32-bit index, which is inside the table.
    Gather(std::sync::Arc<[u64]>),
    /// [`Op::apply`] on bit patterns of these types, giving one of the last type.
    Scalar(Op, Vec<Type>, Type),
}

/// One operation on every lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it computes.
    pub op: LaneOp,
    /// From what.
    pub operands: Vec<Reg>,
    /// The kind of the result.
    pub kind: Kind,
}

/// Straight-line code in which every instruction feeds an output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lanes {
    /// The instructions; operands come before their users.
    pub insts: Vec<Inst>,
    /// The results.
    pub outputs: Vec<Reg>,
    /// Whether the first output is a mask that only has to say which groups of 64 lanes have a mark. A mark may then
    /// move to an earlier lane of its group.
    pub is_coarse: bool,
}

impl Lanes {
    /// The instructions of `insts` that `outputs` need.
    pub fn needed(insts: &[Inst], outputs: &[Reg]) -> Self {
        let mut live = vec![false; insts.len()];
        outputs.iter().for_each(|&reg| live[reg] = true);
        for (reg, inst) in insts.iter().enumerate().rev() {
            if live[reg] {
                inst.operands.iter().for_each(|&operand| live[operand] = true);
            }
        }
        let (mut kept, mut new) = (Vec::new(), Vec::new());
        for (inst, live) in insts.iter().zip(live) {
            new.push(kept.len());
            if live {
                kept.push(Inst {
                    operands: inst.operands.iter().map(|&reg| new[reg]).collect(),
                    ..inst.clone()
                });
            }
        }
        Self { insts: kept, outputs: outputs.iter().map(|&reg| new[reg]).collect(), is_coarse: false }
    }

    /// The number of instructions that do work in each lane.
    pub fn work(&self) -> usize {
        let cost = |inst: &Inst| match inst.op {
            LaneOp::Constant(_) | LaneOp::Input(_) => 0,
            // The scalar evaluator takes about 30 ns an operation, and a vector instruction 0.02 ns a lane.
            LaneOp::Scalar(..) => 1500,
            LaneOp::Gather(_) | LaneOp::Float(Operation::Div | Operation::Sqrt, _) => 12,
            _ => 1,
        };
        self.insts.iter().map(cost).sum()
    }

    /// Whether some instruction is beyond vector hardware.
    #[cfg(all(target_arch = "x86_64", unix))]
    pub fn has_scalar(&self) -> bool {
        self.insts.iter().any(|inst| matches!(inst.op, LaneOp::Scalar(..)) || inst.kind == Kind::W128)
    }
}
