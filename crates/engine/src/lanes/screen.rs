//! Cheaper ways to tell where two rounded results may differ, from how they were rounded. They hold on a CPU, whose
//! operations give an operand's NaN, quieted, or the default one.

use halfway_float::{Float, Format, Operation, Rounding};
use halfway_program::Predicate;

use super::emit::{Emitter, infinity_bits};
use super::{BitOp, Inst, Kind, LaneOp, Reg};

impl Emitter {
    /// A mask that is set wherever two carriers are unlike and not both NaNs, if a cheap one is known. `has_modes`
    /// says that an instruction can round in any direction.
    pub(super) fn cheaply_unlike(&mut self, x: Reg, y: Reg, has_modes: bool) -> Option<Reg> {
        let twice_rounded =
            |this: &mut Self| this.lands_on_half_tie(x, y).or_else(|| this.lands_on_half_tie(y, x));
        self.kept_bits_differ(x, y).or_else(|| (!has_modes).then(|| twice_rounded(self))?)
    }

    /// For one sum that is rounded to binary16 twice in `twice`, and once in `once`. They differ only if the first
    /// rounding is inexact and gives a midpoint. That takes fewer instructions to see than rounding to odd does.
    fn lands_on_half_tie(&mut self, twice: Reg, once: Reg) -> Option<Reg> {
        let source = |reg: Reg| {
            let Inst { op, operands, .. } = &self.insts[reg];
            (*op == LaneOp::RoundHalf(Rounding::NearestEven)).then(|| operands[0])
        };
        let (sum, odd) = (source(twice)?, source(once)?);
        let is_sum = |reg: Reg, rounding| self.insts[reg].op == LaneOp::Float(Operation::Add, rounding);
        let terms = self.insts[sum].operands.clone();
        if !is_sum(sum, Rounding::NearestEven)
            || !is_sum(odd, Rounding::Odd)
            || self.insts[odd].operands != terms
        {
            return None;
        }
        // Taking the larger term from the sum is exact, and leaves the other only if the sum was.
        let [first, second] = [(terms[0], terms[1]), (terms[1], terms[0])].map(|(larger, smaller)| {
            let rest = self.exactly(Operation::Sub, sum, larger);
            self.compare(Predicate::NotEqual, rest, smaller)
        });
        let is_inexact = self.bits(BitOp::Or, first, second);
        let dropped = Format::F32.precision() - Format::F16.precision();
        let low = self.bits_with(BitOp::And, sum, (1 << dropped) - 1);
        let is_tie = self.compare_bits_with(Predicate::Equal, low, 1 << (dropped - 1));
        let is_subnormal = self.compare_magnitude(Predicate::Less, sum, Format::F16.min_exponent());
        let may_be_tie = self.bits(BitOp::Or, is_tie, is_subnormal);
        Some(self.bits(BitOp::And, is_inexact, may_be_tie))
    }

    /// For two carriers that were rounded by dropping the same low bits. If no NaN can have one of those, rounding
    /// leaves a NaN as it is, and needs no test for one.
    fn kept_bits_differ(&mut self, x: Reg, y: Reg) -> Option<Reg> {
        let ((x, low), (y, other_low)) = (self.raised(x)?, self.raised(y)?);
        if low != other_low {
            return None;
        }
        let unlike = self.bits(BitOp::Xor, x, y);
        Some(self.compare_bits_with(Predicate::Greater, unlike, low))
    }

    /// What `drop_low_bits` cut, and the bits that it dropped, if it made `reg` of a value whose NaNs lack them.
    fn raised(&self, reg: Reg) -> Option<(Reg, u128)> {
        let operands = |reg: Reg, op| (self.insts[reg].op == op).then(|| &self.insts[reg].operands[..]);
        let &[_, source, rounded] = operands(reg, LaneOp::Select)? else { return None };
        let &[raised, kept] = operands(rounded, LaneOp::Bits(BitOp::And))? else { return None };
        let dropped = self.constant_bits(kept)?.trailing_zeros();
        (self.roundings.contains(&reg) && self.clear_nan_bits()[source] >= dropped)
            .then(|| (raised, (1 << dropped) - 1))
    }

    /// For each register, a number of low bits that are zero whenever it is a NaN.
    fn clear_nan_bits(&self) -> Vec<u32> {
        let mut clear: Vec<u32> = Vec::with_capacity(self.insts.len());
        for (reg, Inst { op, operands, kind }) in self.insts.iter().enumerate() {
            let carrier = self.carrier(reg);
            // The default NaN has only the quiet bit.
            let most = carrier.fraction_bits() - 1;
            let least = |operands: &[Reg]| operands.iter().map(|&reg| clear[reg]).fold(most, u32::min);
            let constant = operands.get(1).and_then(|&reg| self.constant_bits(reg));
            clear.push(match (op, constant) {
                _ if !matches!(kind, Kind::W32 | Kind::W64) => 0,
                (&LaneOp::Constant(bits), _) if bits & !carrier.sign_mask() <= infinity_bits(carrier) => most,
                (&LaneOp::Constant(bits), _) => bits.trailing_zeros(),
                (LaneOp::Float(..), _) => least(operands),
                (LaneOp::Select, _) => least(&operands[1..]),
                (LaneOp::Bits(BitOp::Shl), Some(count)) => count.min(most.into()) as u32,
                (LaneOp::Bits(BitOp::Xor), Some(mask)) if mask == carrier.sign_mask() => clear[operands[0]],
                (LaneOp::Bits(BitOp::And), Some(mask)) if mask == carrier.sign_mask() - 1 => {
                    clear[operands[0]]
                }
                (LaneOp::Bits(BitOp::And), Some(mask)) => mask.trailing_zeros(),
                _ => 0,
            });
        }
        clear
    }

    /// A mask that is set wherever one of two carriers is an infinity or a NaN or, with `as_halves`, may round to one
    /// in binary16.
    pub(super) fn may_be_special(&mut self, x: Reg, y: Reg, as_halves: bool) -> Reg {
        let carrier = self.carrier(x);
        let limit = match as_halves {
            true => Float::largest(Format::F16, false).to_format(carrier).bits() + 1,
            false => infinity_bits(carrier),
        };
        // The union of the bits is no less than either pattern, and hardly more where the two are near.
        let union = self.bits(BitOp::Or, x, y);
        let size = self.abs(union);
        self.compare_bits_with(Predicate::GreaterEqual, size, limit)
    }
}
