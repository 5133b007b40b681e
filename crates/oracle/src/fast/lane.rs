//! Nodes as values with operators, so that the fast form reads like the arithmetic that it is.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use halfway_float::{Env, Float, Format, IntType, Operation, Rounding, Type};
use halfway_program::{Builder, Id, IntOp, Op, Predicate};

/// `2^exponent`, for a normal result.
pub(crate) const fn two_to(exponent: i32) -> f64 {
    assert!(-1022 <= exponent && exponent <= 1023);
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A program under construction, and what its result needs.
pub(super) struct Lanes {
    builder: RefCell<Builder>,
    /// Whether the result is too long, or its range too large, for functions accurate to binary64.
    pub wide: bool,
    /// The mode that gives a cancellation its sign.
    pub rounding: Rounding,
}

/// One node: a binary64 number, a 64-bit integer or a truth value.
#[derive(Clone, Copy)]
pub(super) struct Lane<'a> {
    pub id: Id,
    pub lanes: &'a Lanes,
}

/// A node, or a constant that can become one.
pub(super) trait Operand<'a>: Copy {
    fn lane(self, lanes: &'a Lanes) -> Lane<'a>;
}

impl<'a> Operand<'a> for Lane<'a> {
    fn lane(self, _: &'a Lanes) -> Lane<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn lane(self, lanes: &'a Lanes) -> Lane<'a> {
        lanes.constant(Type::F64, self.to_bits().into())
    }
}

impl Lanes {
    /// Lends `builder` to `build`, for a result of type `result`.
    pub fn with<T>(
        builder: &mut Builder,
        result: Type,
        rounding: Rounding,
        build: impl FnOnce(&Self) -> T,
    ) -> T {
        // Errors near 2^-50 leave about one lane in a million undecided at 28 bits.
        let wide = match result {
            Type::Float(format) => format.precision() > 28 || format.exponent_bits() > 10,
            Type::Int(int) => int.bits > 32,
        };
        let lanes =
            Self { builder: std::mem::replace(builder, Builder::new(Vec::new())).into(), wide, rounding };
        let built = build(&lanes);
        *builder = lanes.builder.into_inner();
        built
    }

    pub fn lane(&self, id: Id) -> Lane<'_> {
        Lane { id, lanes: self }
    }

    pub fn push<'a>(&'a self, op: Op, operands: &[Lane<'a>], ty: Type) -> Lane<'a> {
        let ids: Vec<_> = operands.iter().map(|operand| operand.id).collect();
        self.lane(self.builder.borrow_mut().push(op, &ids, ty))
    }

    pub fn constant(&self, ty: Type, bits: u128) -> Lane<'_> {
        self.push(Op::Constant(bits), &[], ty)
    }

    pub fn float(&self, value: f64) -> Lane<'_> {
        value.lane(self)
    }

    pub fn truth(&self, value: bool) -> Lane<'_> {
        self.constant(Type::BOOL, value.into())
    }

    pub fn arith<'a>(
        &'a self,
        operation: Operation,
        operands: &[Lane<'a>],
        format: Format,
        env: impl Into<Env>,
    ) -> Lane<'a> {
        self.push(Op::Arith(operation, env.into()), operands, format.into())
    }
}

macro_rules! comparisons {
    ($($name:ident $predicate:ident),*) => {$(
        pub fn $name(self, other: impl Operand<'a>) -> Self {
            self.compare(Predicate::$predicate, other)
        }
    )*};
}

impl<'a> Lane<'a> {
    comparisons!(equals Equal, below Less, at_most LessEqual, above Greater, at_least GreaterEqual);

    pub fn ty(self) -> Type {
        self.lanes.builder.borrow().ty(self.id)
    }

    /// The value of a binary64 constant.
    pub fn constant(self) -> Option<f64> {
        self.lanes.builder.borrow().constant_bits(self.id).map(|bits| f64::from_bits(bits as u64))
    }

    pub fn compare(self, predicate: Predicate, other: impl Operand<'a>) -> Self {
        self.lanes.push(Op::Compare(predicate), &[self, other.lane(self.lanes)], Type::BOOL)
    }

    pub fn select(self, chosen: impl Operand<'a>, other: impl Operand<'a>) -> Self {
        let chosen = chosen.lane(self.lanes);
        self.lanes.push(Op::Select, &[self, chosen, other.lane(self.lanes)], chosen.ty())
    }

    pub fn convert(self, format: Format, env: impl Into<Env>) -> Self {
        self.lanes.arith(Operation::Convert, &[self], format, env)
    }

    fn binary(self, operation: Operation, other: impl Operand<'a>, rounding: Rounding) -> Self {
        self.lanes.arith(operation, &[self, other.lane(self.lanes)], Format::F64, rounding)
    }

    pub fn plus(self, other: impl Operand<'a>, rounding: Rounding) -> Self {
        self.binary(Operation::Add, other, rounding)
    }

    pub fn minus(self, other: impl Operand<'a>, rounding: Rounding) -> Self {
        self.binary(Operation::Sub, other, rounding)
    }

    pub fn times(self, other: impl Operand<'a>, rounding: Rounding) -> Self {
        self.binary(Operation::Mul, other, rounding)
    }

    pub fn over(self, other: impl Operand<'a>, rounding: Rounding) -> Self {
        self.binary(Operation::Div, other, rounding)
    }

    /// `self * factor + addend`
    pub fn fused(self, factor: impl Operand<'a>, addend: impl Operand<'a>, rounding: Rounding) -> Self {
        let operands = [self, factor.lane(self.lanes), addend.lane(self.lanes)];
        self.lanes.arith(Operation::Fma, &operands, Format::F64, rounding)
    }

    /// [`Lane::fused`] to nearest.
    pub fn fma(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        self.fused(factor, addend, Rounding::NearestEven)
    }

    /// The nearest sum and its exact error (Knuth). The error is a NaN if a step overflows.
    pub fn two_sum(self, other: Self) -> (Self, Self) {
        let sum = self + other;
        let taken = sum - self;
        (sum, (self - (sum - taken)) + (other - taken))
    }

    pub fn sqrt(self) -> Self {
        self.lanes.arith(Operation::Sqrt, &[self], Format::F64, Rounding::NearestEven)
    }

    pub fn integral(self, direction: Rounding) -> Self {
        self.lanes.arith(Operation::RoundToIntegral(direction), &[self], Format::F64, Rounding::NearestEven)
    }

    pub fn nearest_integer(self) -> Self {
        self.integral(Rounding::NearestEven)
    }

    pub fn abs(self) -> Self {
        self.lanes.push(Op::Abs, &[self], self.ty())
    }

    /// The greater; `other` if either is a NaN.
    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.above(other).select(self, other)
    }

    /// The lesser; `other` if either is a NaN.
    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.below(other).select(self, other)
    }

    pub fn sign_bit(self) -> Self {
        self.lanes.push(Op::SignBit, &[self], Type::BOOL)
    }

    /// Whether this is an integer or an infinity.
    pub fn is_whole(self) -> Self {
        self.nearest_integer().equals(self)
    }

    /// Whether this is an odd integer. Halving is exact for every integer.
    pub fn is_odd(self) -> Self {
        self.is_whole() & !(self * 0.5).is_whole()
    }

    pub fn is_nan(self) -> Self {
        self.compare(Predicate::NotEqual, self)
    }

    pub fn is_finite(self) -> Self {
        self.abs().below(f64::INFINITY)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().equals(f64::INFINITY)
    }

    /// Whether this is a zero, an infinity or a NaN.
    pub fn is_special(self) -> Self {
        !self.is_finite() | self.equals(0.0)
    }

    /// A float's bits as an integer.
    pub fn bits(self) -> Self {
        self.lanes.push(Op::Bitcast, &[self], IntType::U64.into())
    }

    /// An integer's bits as a float.
    pub fn as_float(self) -> Self {
        self.lanes.push(Op::Bitcast, &[self], Type::F64)
    }

    pub fn int(self, op: IntOp, other: Self) -> Self {
        self.lanes.push(Op::Int(op), &[self, other], self.ty())
    }

    pub fn int_with(self, op: IntOp, constant: u64) -> Self {
        self.int(op, self.lanes.constant(self.ty(), constant.into()))
    }

    /// The integer whose low bits are those of this integral float, which must be below 2^51: adding
    /// `1.5 * 2^52` puts its units in the last place.
    pub fn low_bits(self) -> Self {
        (self + 1.5 * two_to(52)).bits()
    }

    /// Whether bit `position` of an integer is set.
    pub fn bit(self, position: u32) -> Self {
        self.int_with(IntOp::And, 1 << position)
            .compare(Predicate::NotEqual, self.lanes.constant(self.ty(), 0))
    }

    /// Two to the power of this integral float, for a normal result.
    pub fn exp2(self) -> Self {
        (self + (1.5 * two_to(52) + 1023.0)).bits().int_with(IntOp::Shl, 52).as_float()
    }

    /// The power of two that starts the binade of a normal number; 0 for a subnormal one.
    pub fn binade(self) -> Self {
        self.bits().int_with(IntOp::And, f64::INFINITY.to_bits()).as_float()
    }

    /// `2 / self`, for a normal power of two.
    pub fn twice_inverse(self) -> Self {
        self.lanes.float(f64::INFINITY).bits().int(IntOp::Sub, self.bits()).as_float()
    }

    /// The entry of `table` at this integer. A table of equal entries is a constant.
    pub fn look_up(self, table: &[f64]) -> Self {
        if table.iter().all(|entry| entry.to_bits() == table[0].to_bits()) {
            return self.lanes.float(table[0]);
        }
        let entries = table.iter().map(|&entry| Float::from(entry).bits()).collect();
        self.lanes.push(Op::Lookup(entries), &[self], Type::F64)
    }
}

macro_rules! float_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<'a, T: Operand<'a>> $operator<T> for Lane<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.binary(Operation::$operator, other, Rounding::NearestEven)
            }
        }
    )*};
}

macro_rules! bit_operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl $operator for Lane<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.int(IntOp::$op, other)
            }
        }
    )*};
}

float_operators!(Add add, Sub sub, Mul mul, Div div);
bit_operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl Neg for Lane<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.lanes.push(Op::Negate, &[self], self.ty())
    }
}

impl Not for Lane<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.lanes.lane(self.lanes.builder.borrow_mut().not(self.id))
    }
}
