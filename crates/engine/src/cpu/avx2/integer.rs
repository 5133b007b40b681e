//! Operations on bits, for one register. AVX2 lacks several of them for 64 bits.

use halfway_float::Rounding;
use halfway_program::Predicate;
use iced_x86::Code::*;

use super::listing::{Listing, Value, by_width};
use crate::lanes::{BitOp, Kind};

impl Listing {
    pub fn bits(&mut self, op: BitOp, kind: Kind, a: Value, b: Value) -> Value {
        let wide = kind == Kind::W64;
        match op {
            BitOp::And => self.and(a, b),
            BitOp::AndNot => self.and_not(a, b),
            BitOp::Or => self.or(a, b),
            BitOp::Xor => self.xor(a, b),
            BitOp::Add => {
                self.either_way(by_width(kind, VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256), a, b)
            }
            BitOp::Sub => {
                self.op(by_width(kind, VEX_Vpsubd_ymm_ymm_ymmm256, VEX_Vpsubq_ymm_ymm_ymmm256), &[a, b])
            }
            BitOp::Shl => {
                self.op(by_width(kind, VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_ymm_ymm_ymmm256), &[a, b])
            }
            BitOp::Shr => {
                self.op(by_width(kind, VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_ymm_ymm_ymmm256), &[a, b])
            }
            BitOp::Mul if wide => self.wide_product(a, b),
            BitOp::Mul => self.either_way(VEX_Vpmulld_ymm_ymm_ymmm256, a, b),
            BitOp::Sar if wide => {
                // The complement of a negative number is filled with zeros.
                let negative = self.is_negative(kind, a);
                let plain = self.xor(a, negative);
                let shifted = self.bits(BitOp::Shr, kind, plain, b);
                self.xor(shifted, negative)
            }
            BitOp::Sar => self.op(VEX_Vpsravd_ymm_ymm_ymmm256, &[a, b]),
            BitOp::Min | BitOp::Max if wide => {
                let is_greater = self.wide_greater(a, b);
                if op == BitOp::Max { self.blend(is_greater, a, b) } else { self.blend(is_greater, b, a) }
            }
            BitOp::Min => self.either_way(VEX_Vpminud_ymm_ymm_ymmm256, a, b),
            BitOp::Max => self.either_way(VEX_Vpmaxud_ymm_ymm_ymmm256, a, b),
        }
    }

    pub fn bits_with(&mut self, op: BitOp, kind: Kind, a: Value, constant: u64) -> Value {
        let b = self.constant(kind, constant);
        self.bits(op, kind, a, b)
    }

    /// Modulo 2^64, from the products of the 32-bit halves.
    fn wide_product(&mut self, a: Value, b: Value) -> Value {
        let [a_high, b_high] = [a, b].map(|x| self.bits_with(BitOp::Shr, Kind::W64, x, 32));
        let [low, first, second] = [(a, b), (a_high, b), (a, b_high)]
            .map(|(x, y)| self.either_way(VEX_Vpmuludq_ymm_ymm_ymmm256, x, y));
        let middle = self.bits(BitOp::Add, Kind::W64, first, second);
        let middle = self.bits_with(BitOp::Shl, Kind::W64, middle, 32);
        self.bits(BitOp::Add, Kind::W64, low, middle)
    }

    /// All ones where the top bit is set.
    pub fn is_negative(&mut self, kind: Kind, a: Value) -> Value {
        if kind == Kind::W32 {
            return self.with(VEX_Vpsrad_ymm_ymm_imm8, &[a], 31);
        }
        let zero = self.constant(kind, 0);
        self.op(VEX_Vpcmpgtq_ymm_ymm_ymmm256, &[zero, a])
    }

    /// Unsigned. The instruction is signed, and flipping the top bits turns one order into the other.
    fn wide_greater(&mut self, a: Value, b: Value) -> Value {
        let signed = [a, b].map(|x| self.bits_with(BitOp::Xor, Kind::W64, x, 1 << 63));
        self.op(VEX_Vpcmpgtq_ymm_ymm_ymmm256, &signed)
    }

    pub fn equal(&mut self, kind: Kind, a: Value, b: Value) -> Value {
        self.either_way(by_width(kind, VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256), a, b)
    }

    /// An unsigned comparison, and whether the mask is set where it fails instead.
    pub fn compare_bits(&mut self, predicate: Predicate, kind: Kind, a: Value, b: Value) -> (Value, bool) {
        // Each order is `first > second`, or the opposite of that.
        let (first, second, is_opposite) = match predicate {
            Predicate::Equal => return (self.equal(kind, a, b), false),
            Predicate::NotEqual => return (self.equal(kind, a, b), true),
            Predicate::Greater => (a, b, false),
            Predicate::Less => (b, a, false),
            Predicate::LessEqual => (a, b, true),
            Predicate::GreaterEqual => (b, a, true),
        };
        if kind == Kind::W64 {
            return (self.wide_greater(first, second), is_opposite);
        }
        // The larger is the second just where the first is not greater.
        let larger = self.bits(BitOp::Max, kind, first, second);
        (self.equal(kind, larger, second), !is_opposite)
    }

    pub fn leading_zeros(&mut self, kind: Kind, a: Value) -> Value {
        /// The exponent field of the binary32 2^31.
        const TOP_FIELD: u64 = 127 + 31;
        // The count follows from the exponent of the word as a binary32. Clearing the eighth bit below the leading one
        // keeps that conversion from rounding up to the next power of two. A word with its top bit set turns
        // negative, so its field reads as more than 255, and the subtraction stops at 0. A zero gives 158.
        let lower = self.bits_with(BitOp::Shr, Kind::W32, a, 8);
        let thinned = self.and_not(lower, a);
        let number = self.rounded(VEX_Vcvtdq2ps_ymm_ymmm256, &[thinned], Rounding::NearestEven);
        let field = self.bits_with(BitOp::Shr, Kind::W32, number, 23);
        let top = self.constant(Kind::W32, TOP_FIELD);
        let count = self.op(VEX_Vpsubusw_ymm_ymm_ymmm256, &[top, field]);
        let counts = self.bits_with(BitOp::Min, Kind::W32, count, 32);
        if kind == Kind::W32 {
            return counts;
        }
        let of_high = self.bits_with(BitOp::Shr, kind, counts, 32);
        let of_low = self.bits_with(BitOp::And, kind, counts, u32::MAX.into());
        let all = self.constant(kind, 32);
        let goes_on = self.equal(kind, of_high, all);
        let more = self.and(goes_on, of_low);
        self.bits(BitOp::Add, kind, of_high, more)
    }
}
