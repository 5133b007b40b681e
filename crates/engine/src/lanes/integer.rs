//! Integers of any width, held zero-extended, and their passage to and from floats.

use halfway_analysis::Extent;
use halfway_float::{Env, Format, IntType, Operation, Rounding};
use halfway_program::{IntOp, Predicate};

use super::arithmetic::Number;
use super::emit::Emitter;
use super::{BitOp, Kind, LaneOp, Reg};

/// The lanes in which a value of this type is computed.
pub(super) fn kind_of(int: IntType) -> Kind {
    if int == IntType::BOOL { Kind::Mask } else { Kind::of(int.into()) }
}

impl Emitter {
    /// The value in two's complement across a whole lane of `kind`, modulo its width.
    fn extended(&mut self, a: Reg, int: IntType, kind: Kind) -> Reg {
        let a = self.resize(a, kind);
        let spare = if int.signed { kind.bits().saturating_sub(int.bits.into()) } else { 0 };
        let at_top = self.bits_with(BitOp::Shl, a, spare.into());
        self.bits_with(BitOp::Sar, at_top, spare.into())
    }

    /// The low bits of a lane, as a value of type `int`.
    fn wrapped(&mut self, a: Reg, int: IntType) -> Reg {
        let a = self.resize(a, kind_of(int));
        self.bits_with(BitOp::And, a, int.wrap(-1))
    }

    pub(super) fn cast_int(&mut self, a: Reg, from: IntType, to: IntType) -> Reg {
        let value = self.extended(a, from, Kind::of(to.into()));
        self.wrapped(value, to)
    }

    pub(super) fn compare_ints(&mut self, predicate: Predicate, a: Reg, b: Reg, int: IntType) -> Reg {
        let ordered = int.signed && !matches!(predicate, Predicate::Equal | Predicate::NotEqual);
        let [a, b] = [a, b].map(|x| {
            let x = self.resize(x, Kind::of(int.into()));
            self.bits_with(BitOp::Xor, x, u128::from(ordered) << (int.bits - 1))
        });
        self.compare_bits(predicate, a, b)
    }

    /// `None` for a division of more than 32 bits.
    pub(super) fn int_op(&mut self, op: IntOp, a: Reg, b: Reg, int: IntType) -> Option<Reg> {
        let kind = Kind::of(int.into());
        let logic = [(IntOp::And, BitOp::And), (IntOp::Or, BitOp::Or), (IntOp::Xor, BitOp::Xor)];
        if let Some(&(_, op)) = logic.iter().find(|(known, _)| *known == op) {
            return Some(self.bits(op, a, b));
        }
        let (a, b) = (self.resize(a, kind), self.resize(b, kind));
        let result = match op {
            IntOp::Add => self.bits(BitOp::Add, a, b),
            IntOp::Sub => self.bits(BitOp::Sub, a, b),
            IntOp::Mul => self.bits(BitOp::Mul, a, b),
            IntOp::Shl => self.bits(BitOp::Shl, a, b),
            IntOp::Shr => {
                let a = self.extended(a, int, kind);
                self.bits(if int.signed { BitOp::Sar } else { BitOp::Shr }, a, b)
            }
            IntOp::LeadingZeros => {
                let zeros = self.emit(LaneOp::LeadingZeros, &[a], kind);
                self.bits_with(BitOp::Sub, zeros, (kind.bits() - u32::from(int.bits)).into())
            }
            IntOp::PopCount => self.pop_count(a),
            IntOp::Div | IntOp::Rem if kind == Kind::W32 => self.divide(a, b, int, op == IntOp::Rem),
            _ => return None,
        };
        Some(self.wrapped(result, int))
    }

    /// Sums neighbouring fields of 1, 2, 4, ... bits.
    fn pop_count(&mut self, a: Reg) -> Reg {
        (0..self.kind(a).bits().ilog2()).fold(a, |sums, level| {
            let field = 1 << level;
            let even_fields = u128::MAX / ((1 << field) + 1);
            let high = self.shift(sums, -field);
            let (low, high) = (
                self.bits_with(BitOp::And, sums, even_fields),
                self.bits_with(BitOp::And, high, even_fields),
            );
            self.bits(BitOp::Add, low, high)
        })
    }

    /// A quotient of 32-bit integers is at least 2^-32 of itself from any other integer, so binary64's
    /// rounding never reaches one.
    fn divide(&mut self, a: Reg, b: Reg, int: IntType, remainder: bool) -> Reg {
        let [x, y] = [a, b].map(|value| {
            let value = self.extended(value, int, Kind::W64);
            self.emit(LaneOp::FromInt, &[value], Kind::W64)
        });
        let quotient = self.float(Operation::Div, &[x, y], Rounding::NearestEven);
        let quotient = self.emit(LaneOp::ToInt, &[quotient], Kind::W64);
        let mut result = self.resize(quotient, Kind::W32);
        if remainder {
            let multiple = self.bits(BitOp::Mul, result, b);
            result = self.bits(BitOp::Sub, a, multiple);
        }
        let by_zero = self.compare_bits_with(Predicate::Equal, b, 0);
        self.select_constant(by_zero, 0, result)
    }

    pub(super) fn int_to_float(&mut self, a: Reg, int: IntType, format: Format, env: Env) -> Option<Reg> {
        let extent = Extent::of_int(int);
        let mut exactly = |a, int, kind| {
            let value = self.extended(a, int, kind);
            self.emit(LaneOp::FromInt, &[value], kind)
        };
        if int == IntType::I32 && format == Format::F32 && env.rounding == Rounding::NearestEven {
            return Some(exactly(a, int, Kind::W32));
        }
        if extent.fits(Format::F64) {
            let reg = exactly(a, int, if extent.fits(Format::F32) { Kind::W32 } else { Kind::W64 });
            return self.arith(Operation::Convert, &[Number { reg, extent }], format, env);
        }
        // The two halves are exact in binary64, and cannot cancel.
        let whole = self.extended(a, int, Kind::W64);
        let high = self.bits_with(if int.signed { BitOp::Sar } else { BitOp::Shr }, whole, 32);
        let [high, low] = [high, self.bits_with(BitOp::And, whole, u32::MAX.into())]
            .map(|half| self.emit(LaneOp::FromInt, &[half], Kind::W64));
        let weight = self.power(Format::F64, 32);
        let halves = [
            Number {
                reg: self.exactly(Operation::Mul, high, weight),
                extent: Extent { precision: 32, grain: 32, top: 64 },
            },
            Number { reg: low, extent: Extent::of_int(IntType::U32) },
        ];
        self.arith(Operation::Add, &halves, format, env)
    }

    pub(super) fn float_to_int(&mut self, x: Reg, int: IntType, rounding: Rounding) -> Reg {
        let magnitude_bits = i32::from(int.bits) - i32::from(int.signed);
        let whole = self.integral(x, rounding);
        let whole = if magnitude_bits > 31 { self.recarry(whole, Format::F64) } else { whole };
        let (carrier, kind) = (self.carrier(whole), self.kind(whole));
        let mut value = self.emit(LaneOp::ToInt, &[whole], kind);
        if magnitude_bits == 64 {
            let top_bit = self.power(carrier, 63);
            let rest = self.exactly(Operation::Sub, whole, top_bit);
            let rest = self.emit(LaneOp::ToInt, &[rest], kind);
            let (large, with_top) = (
                self.compare(Predicate::GreaterEqual, whole, top_bit),
                self.bits_with(BitOp::Or, rest, 1 << 63),
            );
            value = self.select(large, with_top, value);
        }
        let above = self.power(carrier, magnitude_bits);
        let least = self.constant(
            kind,
            self.constant_bits(above).filter(|_| int.signed).unwrap_or(0) | carrier.sign_mask(),
        );
        let limits = [
            (self.compare(Predicate::GreaterEqual, whole, above), int.max_value()),
            (self.compare(Predicate::Less, whole, least), int.min_value()),
            (self.is_nan(whole), 0),
        ];
        for (applies, limit) in limits {
            value = self.select_constant(applies, limit as u128, value);
        }
        self.wrapped(value, int)
    }

    /// `None` for entries of more than 64 bits.
    pub(super) fn lookup(&mut self, table: &[u128], index: Reg, int: IntType, kind: Kind) -> Option<Reg> {
        let entries = table.iter().map(|&entry| entry as u64).collect();
        // A negative index reads as a huge one.
        let index = self.extended(index, int, Kind::of(int.into()));
        let last = table.len() as u128 - 1;
        let index =
            if self.kind(index) == Kind::W64 { self.bits_with(BitOp::Min, index, last) } else { index };
        let index = self.resize(index, Kind::W32);
        let index = self.bits_with(BitOp::Min, index, last);
        (kind != Kind::W128).then(|| self.emit(LaneOp::Gather(entries), &[index], kind))
    }
}
