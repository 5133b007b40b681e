//! Emitting instructions, each only once, and the small idioms that lowering is written in.

use std::collections::HashMap;

use halfway_float::{Exact, Float, Format, Operation, Rounding};
use halfway_program::Predicate;

use super::{BitOp, Inst, Kind, LaneOp, Reg};

/// The formats that lanes compute in, the cheaper first.
pub(super) const CARRIERS: [Format; 2] = [Format::F32, Format::F64];

#[derive(Default)]
pub(super) struct Emitter {
    pub insts: Vec<Inst>,
    known: HashMap<Inst, Reg>,
    /// The results of `drop_low_bits`.
    pub roundings: Vec<Reg>,
    /// Whether the target converts between binary32 and binary16.
    pub has_half: bool,
}

impl Emitter {
    pub fn new(has_half: bool) -> Self {
        Self { has_half, ..Self::default() }
    }

    pub fn emit(&mut self, op: LaneOp, operands: &[Reg], kind: Kind) -> Reg {
        *self.known.entry(Inst { op, operands: operands.to_vec(), kind }).or_insert_with_key(|inst| {
            self.insts.push(inst.clone());
            self.insts.len() - 1
        })
    }

    pub fn kind(&self, reg: Reg) -> Kind {
        self.insts[reg].kind
    }

    /// The carrier that fills the lanes of `reg`.
    pub fn carrier(&self, reg: Reg) -> Format {
        if self.kind(reg) == Kind::W32 { Format::F32 } else { Format::F64 }
    }

    pub fn constant_bits(&self, reg: Reg) -> Option<u128> {
        match self.insts[reg].op {
            LaneOp::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// A constant, cut to the width of `kind`.
    pub fn constant(&mut self, kind: Kind, bits: u128) -> Reg {
        self.emit(LaneOp::Constant(bits & u128::MAX >> (u128::BITS - kind.bits())), &[], kind)
    }

    /// `value`, which the carrier holds exactly.
    pub fn number(&mut self, carrier: Format, value: Float) -> Reg {
        self.constant(Kind::of(carrier.into()), value.to_format(carrier).bits())
    }

    /// `2^exponent`, which the carrier holds exactly.
    pub fn power(&mut self, carrier: Format, exponent: i32) -> Reg {
        self.number(carrier, Exact::new(false, 1, exponent).round(carrier, Default::default()).value)
    }

    pub fn bits(&mut self, op: BitOp, a: Reg, b: Reg) -> Reg {
        match (op, self.constant_bits(a), self.constant_bits(b)) {
            (
                BitOp::Or | BitOp::Xor | BitOp::Add | BitOp::Sub | BitOp::Shl | BitOp::Shr | BitOp::Sar,
                _,
                Some(0),
            ) => a,
            (BitOp::Or | BitOp::Xor | BitOp::Add | BitOp::AndNot, Some(0), _) => b,
            (BitOp::And, Some(0), _) => a,
            (BitOp::And | BitOp::AndNot, _, Some(0)) => b,
            (BitOp::And, _, Some(bits)) if bits.count_ones() == self.kind(a).bits() => a,
            _ => self.emit(LaneOp::Bits(op), &[a, b], self.kind(a)),
        }
    }

    pub fn bits_with(&mut self, op: BitOp, a: Reg, constant: u128) -> Reg {
        let b = self.constant(self.kind(a), constant);
        self.bits(op, a, b)
    }

    /// `a * 2^left` as bits, for either sign of `left`.
    pub fn shift(&mut self, a: Reg, left: i32) -> Reg {
        self.bits_with(if left < 0 { BitOp::Shr } else { BitOp::Shl }, a, left.unsigned_abs().into())
    }

    pub fn not(&mut self, mask: Reg) -> Reg {
        self.bits_with(BitOp::Xor, mask, 1)
    }

    pub fn compare_bits(&mut self, predicate: Predicate, a: Reg, b: Reg) -> Reg {
        self.emit(LaneOp::CompareBits(predicate), &[a, b], Kind::Mask)
    }

    pub fn compare_bits_with(&mut self, predicate: Predicate, a: Reg, constant: u128) -> Reg {
        let b = self.constant(self.kind(a), constant);
        self.compare_bits(predicate, a, b)
    }

    pub fn compare(&mut self, predicate: Predicate, a: Reg, b: Reg) -> Reg {
        self.emit(LaneOp::CompareFloats(predicate), &[a, b], Kind::Mask)
    }

    /// How the magnitude of a carrier compares with `2^exponent`.
    pub fn compare_magnitude(&mut self, predicate: Predicate, x: Reg, exponent: i32) -> Reg {
        let (magnitude, bound) = (self.abs(x), self.power(self.carrier(x), exponent));
        self.compare(predicate, magnitude, bound)
    }

    pub fn select(&mut self, mask: Reg, a: Reg, b: Reg) -> Reg {
        match self.constant_bits(mask) {
            _ if a == b => a,
            Some(bits) => [b, a][bits as usize],
            None if self.kind(a) == Kind::Mask => {
                let (a, b) = (self.bits(BitOp::And, mask, a), self.bits(BitOp::AndNot, mask, b));
                self.bits(BitOp::Or, a, b)
            }
            None => self.emit(LaneOp::Select, &[mask, a, b], self.kind(a)),
        }
    }

    /// A constant where the mask is set, else `b`.
    pub fn select_constant(&mut self, mask: Reg, constant: u128, b: Reg) -> Reg {
        let a = self.constant(self.kind(b), constant);
        self.select(mask, a, b)
    }

    /// An unsigned integer or a mask in lanes of another kind, modulo their width.
    pub fn resize(&mut self, a: Reg, kind: Kind) -> Reg {
        match (self.kind(a), kind, self.constant_bits(a)) {
            (from, to, _) if from == to => a,
            (.., Some(bits)) => self.constant(kind, bits),
            (Kind::Mask, ..) => {
                let zero = self.constant(kind, 0);
                self.select_constant(a, 1, zero)
            }
            (_, Kind::Mask, _) => {
                let low = self.bits_with(BitOp::And, a, 1);
                self.compare_bits_with(Predicate::NotEqual, low, 0)
            }
            (_, Kind::W32, _) => self.emit(LaneOp::Truncate, &[a], kind),
            _ => self.emit(LaneOp::Extend, &[a], kind),
        }
    }

    pub fn float(&mut self, operation: Operation, operands: &[Reg], rounding: Rounding) -> Reg {
        self.emit(LaneOp::Float(operation, rounding), operands, self.kind(operands[0]))
    }

    /// An operation whose result is exact.
    pub fn exactly(&mut self, operation: Operation, a: Reg, b: Reg) -> Reg {
        self.float(operation, &[a, b], Rounding::NearestEven)
    }

    /// A number in another carrier, which holds it exactly.
    pub fn recarry(&mut self, x: Reg, carrier: Format) -> Reg {
        let from = self.carrier(x);
        match (&self.insts[x].op, carrier) {
            _ if from == carrier => x,
            (&LaneOp::Constant(bits), _) => self.number(carrier, Float::from_bits(from, bits)),
            (LaneOp::Widen, _) => self.insts[x].operands[0],
            (_, Format::F32) => self.emit(LaneOp::Narrow(Rounding::NearestEven), &[x], Kind::W32),
            _ => self.emit(LaneOp::Widen, &[x], Kind::W64),
        }
    }

    pub fn abs(&mut self, x: Reg) -> Reg {
        self.bits_with(BitOp::And, x, self.carrier(x).sign_mask() - 1)
    }

    /// The zero with the sign of `x`.
    pub fn sign(&mut self, x: Reg) -> Reg {
        self.bits_with(BitOp::And, x, self.carrier(x).sign_mask())
    }

    /// A number that is not negative, given the sign of `x`.
    pub fn signed_like(&mut self, magnitude: Reg, x: Reg) -> Reg {
        let sign = self.sign(x);
        self.bits(BitOp::Or, magnitude, sign)
    }

    pub fn is_negative(&mut self, x: Reg) -> Reg {
        self.compare_bits_with(Predicate::GreaterEqual, x, self.carrier(x).sign_mask())
    }

    pub fn is_nan(&mut self, x: Reg) -> Reg {
        self.compare(Predicate::NotEqual, x, x)
    }

    pub fn is_infinite(&mut self, x: Reg) -> Reg {
        let magnitude = self.abs(x);
        self.compare_bits_with(Predicate::Equal, magnitude, infinity_bits(self.carrier(x)))
    }

    /// A zero of the same sign where the mask is set, else `x`.
    pub fn zero_where(&mut self, mask: Reg, x: Reg) -> Reg {
        let zero = self.sign(x);
        self.select(mask, zero, x)
    }
}

/// The pattern of +inf, or of the NaN in a format with no infinity.
pub(super) fn infinity_bits(format: Format) -> u128 {
    Float::infinity(format, false).bits()
}

/// The cheapest carrier that holds every value of `format`, if the format's bits can be unpacked in it.
pub(super) fn carrier_of(format: Format) -> Option<Format> {
    CARRIERS.into_iter().find(|carrier| carrier.contains(format))
}
