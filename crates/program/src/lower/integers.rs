//! Integer operators and tables, with the cases that C leaves undefined.

use halfway_float::{IntType, Type};

use super::{IntegerDivision, Lowering, WideShift};
use crate::graph::Operator;
use crate::{Id, IntOp, Op, Predicate, Undefined};

impl Lowering<'_> {
    pub(super) fn integer_operator(&mut self, operator: Operator, a: Id, b: Id) -> Id {
        let op = match operator {
            Operator::Div => return self.divide(IntOp::Div, a, b),
            Operator::Rem => return self.divide(IntOp::Rem, a, b),
            Operator::Shl => return self.shift(IntOp::Shl, a, b),
            Operator::Shr => return self.shift(IntOp::Shr, a, b),
            Operator::Add => IntOp::Add,
            Operator::Sub => IntOp::Sub,
            Operator::Mul => IntOp::Mul,
            Operator::And => IntOp::And,
            Operator::Or => IntOp::Or,
            Operator::Xor => IntOp::Xor,
        };
        self.builder.int(op, a, b)
    }

    /// A comparison of an integer with a constant.
    pub fn compare_int(&mut self, predicate: Predicate, value: Id, constant: i128) -> Id {
        let constant = self.builder.integer(self.int_type(value), constant);
        self.builder.compare(predicate, value, constant)
    }

    /// An integer's value modulo the width of `int`.
    pub fn resize(&mut self, value: Id, int: IntType) -> Id {
        self.builder.push(Op::Resize, &[value], int.into())
    }

    fn int_type(&self, id: Id) -> IntType {
        self.builder.ty(id).int().expect("an integer operand")
    }

    fn divide(&mut self, op: IntOp, a: Id, b: Id) -> Id {
        let int = self.int_type(a);
        let result = self.builder.int(op, a, b);
        let by_zero = self.compare_int(Predicate::Equal, b, 0);
        match (self.rules.integer_division(), op) {
            (IntegerDivision::Undefined, _) => {
                self.undefined(by_zero, Undefined::IntegerDivision);
                if int.signed {
                    let least = self.compare_int(Predicate::Equal, a, int.min_value());
                    let minus_one = self.compare_int(Predicate::Equal, b, -1);
                    let overflows = self.builder.int(IntOp::And, least, minus_one);
                    self.undefined(overflows, Undefined::IntegerDivision);
                }
                result
            }
            (_, IntOp::Rem) => self.builder.select(by_zero, a, result),
            (IntegerDivision::Zero, _) => result,
            (IntegerDivision::AllOnes, _) => {
                let ones = self.builder.integer(int, -1);
                self.builder.select(by_zero, ones, result)
            }
        }
    }

    fn shift(&mut self, op: IntOp, value: Id, count: Id) -> Id {
        let int = self.int_type(value);
        let width = u128::from(int.bits);
        // A constant count never reaches the chip's shifter, so the chip's rule does not hold for it.
        let constant = self.builder.constant_bits(count).is_some();
        let count = match if constant { WideShift::Undefined } else { self.rules.wide_shift() } {
            _ if self.upper_bound(count) < width => count,
            WideShift::Undefined => {
                self.undefined_from(count, width, Undefined::ShiftTooWide);
                count
            }
            WideShift::Wraps => self.builder.int_with(IntOp::And, count, width as i128 - 1),
            WideShift::Clamps => self.resize(count, IntType::U32),
        };
        let count = self.resize(count, int);
        self.builder.int(op, value, count)
    }

    pub(super) fn lookup(&mut self, entries: &[Id], index: Id, ty: Type) -> Id {
        self.undefined_from(index, entries.len() as u128, Undefined::IndexOutsideTable);
        let Some((&last, others)) = entries.split_last() else { return self.builder.constant(ty, 0) };
        let constants: Option<Vec<u128>> = entries.iter().map(|&id| self.builder.constant_bits(id)).collect();
        if let Some(table) = constants {
            return self.builder.push(Op::Lookup(table.into()), &[index], ty);
        }
        let int = self.int_type(index);
        (0..).zip(others).filter(|(at, _)| int.holds(*at)).fold(last, |rest, (at, &entry)| {
            let here = self.compare_int(Predicate::Equal, index, at);
            self.builder.select(here, entry, rest)
        })
    }

    /// Declares the result undefined where an integer is negative, or `limit` or more.
    fn undefined_from(&mut self, value: Id, limit: u128, kind: Undefined) {
        let int = self.int_type(value);
        let limit = limit.min(int.max_value() as u128 + 1);
        if self.upper_bound(value) >= limit {
            let unsigned = self.resize(value, IntType::unsigned(int.bits.into()));
            let outside = self.compare_int(Predicate::GreaterEqual, unsigned, limit as i128);
            self.undefined(outside, kind);
        }
    }

    /// A bound on an integer's bit pattern that masks and shifts make plain. It spares most guards.
    fn upper_bound(&self, id: Id) -> u128 {
        let (node, int) = (self.builder.node(id), self.int_type(id));
        let non_negative =
            |id: Id| Some(self.upper_bound(id)).filter(|&bound| self.int_type(id).value(bound) >= 0);
        let constant = |id: Id| self.builder.constant_bits(id);
        let bound = match (&node.op, node.operands.as_slice()) {
            (Op::Constant(bits), _) => Some(*bits),
            (Op::Int(IntOp::And), &[a, b]) => constant(a).or(constant(b)),
            (Op::Int(IntOp::Rem), &[_, b]) if !int.signed => constant(b).map(|b| b.saturating_sub(1)),
            (Op::Int(IntOp::Shr), &[a, b]) => constant(b).and_then(|b| Some(non_negative(a)? >> b.min(64))),
            (Op::Resize, &[a]) => non_negative(a),
            _ => None,
        };
        bound.unwrap_or(u128::MAX).min(node.ty.mask())
    }
}
