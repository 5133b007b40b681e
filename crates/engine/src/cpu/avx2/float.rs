//! Operations on carriers.
//!
//! An instruction rounds in the processor's mode, which is slow to change. So a sum or a narrowing is rounded to
//! nearest, and then corrected by the sign of what that lost. The other operations change the mode, and in code that
//! has any, sums do too.

use halfway_float::{Operation, Rounding};
use halfway_program::Predicate;
use iced_x86::Code::*;

use super::listing::{Action, Listing, Value, by_width};
use crate::cpu::x86::{condition, mode};
use crate::lanes::{BitOp, Kind};

/// The predicate "less or greater", which is false for a NaN.
const ORDERED_UNEQUAL: u8 = 0x0C;

/// Whether an operation changes the processor's mode.
pub(super) fn changes_mode(operation: Operation, rounding: Rounding) -> bool {
    rounding != Rounding::NearestEven && !matches!(operation, Operation::Add | Operation::Sub)
}

fn sign_bit(kind: Kind) -> u64 {
    1 << (kind.bits() - 1)
}

impl Listing {
    pub fn float(
        &mut self,
        operation: Operation,
        rounding: Rounding,
        kind: Kind,
        operands: &[Value],
    ) -> Value {
        match (operation, rounding) {
            (_, Rounding::NearestEven) => self.in_mode(operation, rounding, kind, operands),
            (_, Rounding::Up | Rounding::Down | Rounding::TowardZero) if self.changes_mode => {
                self.in_mode(operation, rounding, kind, operands)
            }
            (Operation::Add, _) => self.directed_sum(rounding, kind, operands[0], operands[1]),
            (Operation::Sub, _) => {
                let negated = self.bits_with(BitOp::Xor, kind, operands[1], sign_bit(kind));
                self.directed_sum(rounding, kind, operands[0], negated)
            }
            // Of the results rounded down and up, the odd one. If neither is odd they are equal, but for a zero sum,
            // where the second has the sign that rounding to nearest gives.
            (_, Rounding::Odd) => {
                let [down, up] =
                    [Rounding::Down, Rounding::Up].map(|mode| self.in_mode(operation, mode, kind, operands));
                let last_bit = self.bits_with(BitOp::And, kind, down, 1);
                let one = self.constant(kind, 1);
                let is_odd = self.equal(kind, last_bit, one);
                self.blend(is_odd, down, up)
            }
            _ => self.in_mode(operation, rounding, kind, operands),
        }
    }

    fn in_mode(&mut self, operation: Operation, rounding: Rounding, kind: Kind, operands: &[Value]) -> Value {
        let (narrow, wide) = match operation {
            Operation::Add => (VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256),
            Operation::Sub => (VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256),
            Operation::Mul => (VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256),
            Operation::Div => (VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256),
            Operation::Sqrt => (VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256),
            Operation::Fma => (VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256),
            Operation::Convert | Operation::RoundToIntegral(_) => {
                unreachable!("lane code has no {operation:?}")
            }
        };
        let code = by_width(kind, narrow, wide);
        match operation {
            Operation::Fma => {
                let [a, b] = self.invariant_last(operands[0], operands[1]);
                self.push(Action::Update { code, rounding }, &[operands[2], a, b])
            }
            Operation::Add | Operation::Mul => {
                self.rounded(code, &self.invariant_last(operands[0], operands[1]), rounding)
            }
            _ => self.rounded(code, operands, rounding),
        }
    }

    /// Let `s` be `a + b` rounded to nearest. If `|a| >= |b|`, then `s - a` is exact, and `b - (s - a)` is just what was
    /// lost. Since rounding is monotonic, `a - (s - b)` then has the same sign or is zero. So the sum of the two has the
    /// right sign whichever operand is larger. If `s` overflows, that is an infinity of the right sign; if an operand is
    /// not finite, it is a NaN, and nothing was lost.
    fn directed_sum(&mut self, rounding: Rounding, kind: Kind, a: Value, b: Value) -> Value {
        let nearest =
            |code: &mut Self, operation, x, y| code.in_mode(operation, Rounding::NearestEven, kind, &[x, y]);
        let sum = if rounding == Rounding::Down {
            // This gives an exact zero the sign that rounding down asks for.
            let negated = self.bits_with(BitOp::Xor, kind, a, sign_bit(kind));
            let negated = nearest(self, Operation::Sub, negated, b);
            self.bits_with(BitOp::Xor, kind, negated, sign_bit(kind))
        } else {
            nearest(self, Operation::Add, a, b)
        };
        let [first, second] = [(a, b), (b, a)].map(|(larger, smaller)| {
            let kept = nearest(self, Operation::Sub, sum, larger);
            nearest(self, Operation::Sub, smaller, kept)
        });
        let lost = nearest(self, Operation::Add, first, second);
        let zero = self.constant(kind, 0);
        let inexact = self.compare_with(ORDERED_UNEQUAL, kind, lost, zero);
        let signs = self.xor(lost, sum);
        let is_opposed = self.is_negative(kind, signs);
        let too_far = self.and(inexact, is_opposed);
        self.corrected(rounding, kind, sum, inexact, too_far)
    }

    /// A result that was rounded to nearest, in another mode. `too_far` marks where that went away from zero.
    /// A mask is the integer -1, so adding it steps toward zero.
    fn corrected(
        &mut self,
        rounding: Rounding,
        kind: Kind,
        nearest: Value,
        inexact: Value,
        too_far: Value,
    ) -> Value {
        let cut = self.bits(BitOp::Add, kind, nearest, too_far);
        match rounding {
            Rounding::TowardZero => cut,
            Rounding::Odd => {
                let sticky = self.bits_with(BitOp::And, kind, inexact, 1);
                self.or(cut, sticky)
            }
            Rounding::Up | Rounding::Down => {
                let negative = self.is_negative(kind, nearest);
                let away = if rounding == Rounding::Up {
                    self.and_not(negative, inexact)
                } else {
                    self.and(negative, inexact)
                };
                self.bits(BitOp::Sub, kind, cut, away)
            }
            Rounding::NearestEven | Rounding::NearestAway => unreachable!("{rounding} needs no correction"),
        }
    }

    pub fn narrow(&mut self, rounding: Rounding, halves: &[Value]) -> Value {
        let [low, high] =
            [0, 1].map(|at| self.rounded(VEX_Vcvtpd2ps_xmm_ymmm256, &[halves[at]], Rounding::NearestEven));
        let nearest = self.with(VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &[low, high], 1);
        if rounding == Rounding::NearestEven {
            return nearest;
        }
        let (mut inexact, mut too_far) = (Vec::new(), Vec::new());
        for (narrowed, &exact) in [low, high].into_iter().zip(halves) {
            let back = self.op(VEX_Vcvtps2pd_ymm_xmmm128, &[narrowed]);
            inexact.push(self.compare_with(ORDERED_UNEQUAL, Kind::W64, back, exact));
            let [back, exact] =
                [back, exact].map(|x| self.bits_with(BitOp::And, Kind::W64, x, !sign_bit(Kind::W64)));
            too_far.push(self.compare(Predicate::Greater, Kind::W64, back, exact));
        }
        let [inexact, too_far] = [inexact, too_far].map(|mask| self.low_words(&mask));
        self.corrected(rounding, Kind::W32, nearest, inexact, too_far)
    }

    pub fn compare(&mut self, predicate: Predicate, kind: Kind, a: Value, b: Value) -> Value {
        self.compare_with(condition(predicate).1, kind, a, b)
    }

    fn compare_with(&mut self, predicate: u8, kind: Kind, a: Value, b: Value) -> Value {
        self.with(
            by_width(kind, VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8),
            &[a, b],
            predicate,
        )
    }

    pub fn integral(&mut self, rounding: Rounding, kind: Kind, a: Value) -> Value {
        self.with(
            by_width(kind, VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8),
            &[a],
            mode(rounding),
        )
    }

    /// Eight binary16, in the low half of a register.
    pub fn halves(&mut self, rounding: Rounding, a: Value) -> Value {
        self.with(VEX_Vcvtps2ph_xmmm128_ymm_imm8, &[a], mode(rounding))
    }

    pub fn int_to_float(&mut self, kind: Kind, a: Value) -> Value {
        /// As binary64, with 32 bits or-ed in: 2^52 plus those, and 2^84 plus 2^32 times those.
        const LOW: u64 = 0x4330 << 48;
        const HIGH: u64 = 0x4530 << 48;
        /// It makes the signed high word unsigned, by adding 2^31.
        const OFFSET: u64 = 1 << 31;
        if kind == Kind::W32 {
            return self.rounded(VEX_Vcvtdq2ps_ymm_ymmm256, &[a], Rounding::NearestEven);
        }
        let low = self.bits_with(BitOp::And, kind, a, u32::MAX.into());
        let low = self.bits_with(BitOp::Or, kind, low, LOW);
        let high = self.bits_with(BitOp::Shr, kind, a, 32);
        let high = self.bits_with(BitOp::Xor, kind, high, HIGH | OFFSET);
        // Taking 2^84 + 2^63 + 2^52 from the high part is exact, so the sum rounds once.
        let excess = self.constant(kind, HIGH | OFFSET | 1 << 20);
        let high = self.in_mode(Operation::Sub, Rounding::NearestEven, kind, &[high, excess]);
        self.in_mode(Operation::Add, Rounding::NearestEven, kind, &[high, low])
    }

    pub fn float_to_int(&mut self, kind: Kind, a: Value) -> Value {
        /// The exponent field at which the last bit of a binary64 is worth 1.
        const UNIT_FIELD: u64 = 1023 + 52;
        if kind == Kind::W32 {
            return self.op(VEX_Vcvttps2dq_ymm_ymmm256, &[a]);
        }
        let fraction = self.bits_with(BitOp::And, kind, a, (1 << 52) - 1);
        let significand = self.bits_with(BitOp::Or, kind, fraction, 1 << 52);
        let field = self.bits_with(BitOp::Shr, kind, a, 52);
        let field = self.bits_with(BitOp::And, kind, field, 0x7FF);
        let unit = self.constant(kind, UNIT_FIELD);
        // A negative count reads as a huge one, and that shift gives 0.
        let [raised, lowered] =
            [(BitOp::Shl, field, unit), (BitOp::Shr, unit, field)].map(|(shift, more, less)| {
                let count = self.bits(BitOp::Sub, kind, more, less);
                self.bits(shift, kind, significand, count)
            });
        let magnitude = self.or(raised, lowered);
        let negative = self.is_negative(kind, a);
        let complement = self.xor(magnitude, negative);
        self.bits(BitOp::Sub, kind, complement, negative)
    }
}
