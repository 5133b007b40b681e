//! Judging a result against a quotient by its remainder, which takes no division.
//!
//! With `p` bits, let `2^e` start the binade of the number before `q`, and let `h` be `2^(e - p) |b|`. Then `q` is the
//! nearest to `a / b` if `|a - q b| < h`. If `q` is at least two steps inside its binade, `|a - q b| / h` is twice its
//! error in ulps, so between `h` and `3 h` it is a *neighbour*: the number next to the nearest.
//!
//! Rounding the remainder keeps each strict comparison true, since it is monotone, and `h` is rounded to the safe side.
//! A special or subnormal `q` fails every test.

use halfway_float::{Float, Format, Operation, Rounding};
use halfway_program::{Id, Op, Predicate};

use super::native::{Rewrite, is_plain};
use crate::lanes::{BitOp, Kind, LaneOp, Reg};

/// The lane code of these tests.
pub(super) struct Remainder {
    /// Set wherever the result is not the nearest to the quotient.
    pub misses: Reg,
    /// A mask that is set only where a result inside its binade is not the nearest; one that is set where it is above the
    /// quotient; the remainder's magnitude; and at most `h`.
    pub of_neighbours: [Reg; 4],
}

impl Rewrite<'_> {
    /// The tests of `got`, if `want` is a quotient.
    pub(super) fn remainder(&mut self, got: Id, want: Id) -> Option<Remainder> {
        let node = self.program.node(want);
        let format = node.ty.format().filter(|&format| format == Format::F32 || format == Format::F64)?;
        if !matches!(node.op, Op::Arith(Operation::Div, env) if is_plain(env)) {
            return None;
        }
        let kind = Kind::of(node.ty);
        let [a, b, q] = [node.operands[0], node.operands[1], got].map(|id| self.number(id, kind));
        let (a, b, q) = (a?, b?, q?);
        let with = |this: &mut Self, op: LaneOp, x: Reg, constant: u128| {
            let (constant, is_test) =
                (this.push(LaneOp::Constant(constant), &[], kind), matches!(op, LaneOp::CompareBits(_)));
            this.push(op, &[x, constant], if is_test { Kind::Mask } else { kind })
        };
        let (times, and) = (|rounding| LaneOp::Float(Operation::Mul, rounding), || LaneOp::Bits(BitOp::And));
        let (one, sign) = (Float::one(format).bits(), format.sign_mask());
        let before = with(self, times(Rounding::TowardZero), q, one - 1);
        let binade = with(self, and(), before, Float::infinity(format, false).bits());
        let magnitude = with(self, and(), b, sign - 1);
        let [least_h, most_h] = [Rounding::TowardZero, Rounding::Up].map(|rounding| {
            let scale = one - (u128::from(format.precision()) << format.fraction_bits());
            let step = with(self, times(rounding), magnitude, scale);
            self.push(times(rounding), &[binade, step], kind)
        });
        let negated = with(self, LaneOp::Bits(BitOp::Xor), b, sign);
        let remainder =
            self.push(LaneOp::Float(Operation::Fma, Rounding::NearestEven), &[q, negated, a], kind);
        let size = with(self, and(), remainder, sign - 1);
        let near = self.push(LaneOp::CompareFloats(Predicate::Less), &[size, least_h], Kind::Mask);
        let always = self.push(LaneOp::Constant(1), &[], Kind::Mask);
        let misses = self.push(LaneOp::Bits(BitOp::Xor), &[near, always], Kind::Mask);

        let far = self.push(LaneOp::CompareFloats(Predicate::Greater), &[size, most_h], Kind::Mask);
        let moved = with(self, LaneOp::Bits(BitOp::Add), q, 2);
        let steps = with(self, and(), moved, (1 << format.fraction_bits()) - 4);
        let inside = with(self, LaneOp::CompareBits(Predicate::NotEqual), steps, 0);
        let signs = self.push(LaneOp::Bits(BitOp::Xor), &[remainder, b], kind);
        let above = with(self, LaneOp::CompareBits(Predicate::Greater), signs, sign - 1);
        let is_wrong = self.push(and(), &[far, inside], Kind::Mask);
        Some(Remainder { misses, of_neighbours: [is_wrong, above, size, least_h] })
    }
}
