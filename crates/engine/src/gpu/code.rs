//! Lane code as CUDA statements.
//!
//! Every instruction is written twice, for two lanes `a` and `b`, so that the 16-bit ones can do both at
//! once. Where one lane is wanted both get the same input, and the compiler drops the second.

use std::fmt::Write;
use std::sync::Arc;

use halfway_float::{Format, Operation, Type};
use halfway_program::{Op, Predicate};

use super::native::{self, PATTERN, RULES};
use super::{Unsupported, soft};
use crate::lanes::{BitOp, Inst, Kind, LaneOp, Lanes, Reg};

pub(super) const LANES: [char; 2] = ['a', 'b'];

pub(super) fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Mask => "bool",
        Kind::W32 => "u32",
        Kind::W64 => "u64",
        Kind::W128 => "u128",
    }
}

pub(super) fn literal(bits: u128, kind: Kind) -> String {
    match kind {
        Kind::Mask => (bits == 1).to_string(),
        Kind::W32 => format!("{bits:#X}u"),
        Kind::W64 => format!("{bits:#X}ull"),
        Kind::W128 => format!("join({:#X}ull, {:#X}ull)", bits >> 64, bits as u64),
    }
}

/// An operand of `user`. A change of sign is written as one on a float, which the instruction does for free.
fn operand(lanes: &Lanes, user: &Inst, reg: Reg, lane: char) -> String {
    if matches!(user.op, LaneOp::Float(..) | LaneOp::CompareFloats(_))
        && let Inst { op: LaneOp::Bits(op), operands, kind } = &lanes.insts[reg]
        && let LaneOp::Constant(mask) = lanes.insts[operands[1]].op
    {
        let sign = 1 << (kind.bits() - 1);
        match op {
            BitOp::Xor if mask == sign => return format!("negated(r{}{lane})", operands[0]),
            BitOp::And if mask == sign - 1 => return format!("magnitude(r{}{lane})", operands[0]),
            _ => {}
        }
    }
    format!("r{reg}{lane}")
}

/// Writes statements, and gathers the tables and the functions that they use.
pub(super) struct Writer {
    architecture: u32,
    tables: Vec<Arc<[u64]>>,
    routines: Vec<LaneOp>,
    /// The definitions of both.
    pub definitions: String,
}

impl Writer {
    pub fn new(architecture: u32) -> Self {
        Self { architecture, tables: Vec::new(), routines: Vec::new(), definitions: String::new() }
    }

    /// Whether software arithmetic is used.
    pub fn is_soft(&self) -> bool {
        !self.routines.is_empty()
    }

    /// Statements that put register `N` of lane `a` in `rNa`. `input` names an input in a lane.
    pub fn statements(
        &mut self,
        lanes: &Lanes,
        input: impl Fn(usize, char) -> String,
    ) -> Result<String, Unsupported> {
        let mut text = String::new();
        for (reg, inst) in lanes.insts.iter().enumerate() {
            let names = LANES.map(|lane| {
                inst.operands.iter().map(|&reg| operand(lanes, inst, reg, lane)).collect::<Vec<_>>()
            });
            let [a, b] = match (&inst.op, self.paired(inst, &names)) {
                (&LaneOp::Input(at), _) => LANES.map(|lane| input(at, lane)),
                (_, Some(both)) if inst.kind == Kind::Mask => [both, format!("r{reg}a")],
                (_, Some(both)) => {
                    let _ = writeln!(text, "    u32 r{reg} = {both};");
                    [format!("r{reg} & 0xFFFF"), format!("r{reg} >> 16")]
                }
                _ => [self.expression(inst, &names[0])?, self.expression(inst, &names[1])?],
            };
            let _ = writeln!(text, "    {} r{reg}a = {a}, r{reg}b = {b};", type_name(inst.kind));
        }
        Ok(text)
    }

    fn is_native(&self, ty: Type) -> bool {
        ty.format().is_some_and(|format| native::formats(self.architecture).contains(&format))
    }

    /// One expression for both lanes. The comparison holds in both if it does in either, which is all that
    /// a screen needs.
    fn paired(&self, inst: &Inst, [a, b]: &[Vec<String>; 2]) -> Option<String> {
        let LaneOp::Scalar(op, types, result) = &inst.op else { return None };
        let packed: Vec<_> = a.iter().zip(b).map(|(a, b)| format!("pack({a}, {b})")).collect();
        match op {
            Op::Compare(Predicate::NotEqual) if types[0] == PATTERN => Some(packed.join(" != ")),
            _ if !self.is_native(*result) => None,
            Op::Arith(Operation::Fma, RULES) if types == &[*result; 3] => {
                Some(format!("fma_{result}x2({})", packed.join(", ")))
            }
            Op::Arith(Operation::Convert, RULES) if types[0] == Type::F32 => {
                Some(format!("to_{result}x2({}, {})", a[0], b[0]))
            }
            _ => None,
        }
    }

    fn expression(&mut self, inst: &Inst, x: &[String]) -> Result<String, Unsupported> {
        let call = |name: &str| format!("{name}({})", x.join(", "));
        let infix = |symbol: &str| format!("{} {symbol} {}", x[0], x[1]);
        Ok(match &inst.op {
            LaneOp::Input(_) => unreachable!("the caller names the inputs"),
            LaneOp::Constant(bits) => literal(*bits, inst.kind),
            LaneOp::Float(operation, rounding) => call(&format!("{operation:?}_{rounding}").to_lowercase()),
            LaneOp::Integral(rounding) => call(&format!("integral_{rounding}")),
            LaneOp::Widen => call("widen"),
            LaneOp::Narrow(rounding) => call(&format!("narrow_{rounding}")),
            LaneOp::RoundHalf(rounding) => format!("from_half(half_{rounding}({}))", x[0]),
            LaneOp::HalvesDiffer(first, second) => {
                format!("half_{first}({}) != half_{second}({})", x[0], x[1])
            }
            LaneOp::FromInt => call("from_int"),
            LaneOp::ToInt => call("to_int"),
            LaneOp::CompareFloats(predicate) => call(match predicate {
                Predicate::Equal => "equal",
                Predicate::NotEqual => "unequal",
                Predicate::Less => "less",
                Predicate::LessEqual => "at_most",
                Predicate::Greater => "greater",
                Predicate::GreaterEqual => "at_least",
            }),
            LaneOp::CompareBits(predicate) => infix(predicate.symbol()),
            LaneOp::Bits(op) => match op {
                BitOp::And => infix("&"),
                BitOp::AndNot => format!("{}{}", if inst.kind == Kind::Mask { "!" } else { "~" }, infix("&")),
                BitOp::Or => infix("|"),
                BitOp::Xor => infix("^"),
                BitOp::Add => infix("+"),
                BitOp::Sub => infix("-"),
                BitOp::Mul => infix("*"),
                BitOp::Shl => call("shift_left"),
                BitOp::Shr => call("shift_right"),
                BitOp::Sar => call("shift_signed"),
                BitOp::Min => call("least"),
                BitOp::Max => call("most"),
            },
            LaneOp::LeadingZeros => call("leading_zeros"),
            LaneOp::Extend | LaneOp::Truncate => x[0].clone(),
            LaneOp::Select => format!("{} ? {} : {}", x[0], x[1], x[2]),
            LaneOp::Gather(table) => format!("table{}[{}]", self.table(table, inst.kind), x[0]),
            LaneOp::Scalar(Op::Argument(_), ..) => {
                let arguments: Vec<_> = x.iter().map(|name| format!("opaque({name})")).collect();
                format!("::halfway_kernel({})", arguments.join(", "))
            }
            LaneOp::Scalar(Op::Arith(Operation::Convert, RULES), from, Type::F32)
                if self.is_native(from[0]) =>
            {
                if from[0] == Format::F16.into() {
                    call("from_half")
                } else {
                    format!("{} << 16", x[0])
                }
            }
            LaneOp::Scalar(..) => call(&format!("soft{}", self.routine(&inst.op)?)),
        })
    }

    fn table(&mut self, table: &Arc<[u64]>, kind: Kind) -> usize {
        self.tables.iter().position(|known| known == table).unwrap_or_else(|| {
            let narrow = table.iter().all(|&entry| entry >> u32::BITS == 0);
            let kind = if narrow { Kind::W32 } else { kind };
            let entries: Vec<_> = table.iter().map(|&entry| literal(entry.into(), kind)).collect();
            let (name, number) = (type_name(kind), self.tables.len());
            let _ = writeln!(
                self.definitions,
                "__device__ const {name} table{number}[] = {{{}}};",
                entries.join(", ")
            );
            self.tables.push(table.clone());
            number
        })
    }

    fn routine(&mut self, scalar: &LaneOp) -> Result<usize, Unsupported> {
        if let Some(number) = self.routines.iter().position(|known| known == scalar) {
            return Ok(number);
        }
        let LaneOp::Scalar(op, types, result) = scalar else { unreachable!("only these are routines") };
        let body = soft::body(op, types, *result).ok_or(Unsupported::Operation)?;
        let name = |ty: Type| type_name(Kind::of(ty));
        let parameters: Vec<_> =
            types.iter().zip(0..).map(|(&ty, at)| format!("{} x{at}", name(ty))).collect();
        let (number, parameters) = (self.routines.len(), parameters.join(", "));
        let _ = writeln!(self.definitions, "PURE {} soft{number}({parameters}) {{ {body} }}", name(*result));
        self.routines.push(scalar.clone());
        Ok(number)
    }
}
