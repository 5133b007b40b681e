//! Operations in the x87's 80-bit format, which no vector unit has, on this processor's own x87.

#![allow(unsafe_code)]

use std::arch::asm;

use halfway_float::{Env, Float, Flush, Format, Operation, Rounding, Type};
use halfway_program::Op;

/// The formats that the x87 loads and stores.
const FORMATS: [Format; 3] = [Format::F32, Format::F64, Format::F80];

/// An operation that the x87 does, in its default state, exactly as the scalar evaluator does, but for
/// which NaN it returns.
#[derive(Clone, Copy)]
pub(super) struct Instruction {
    operation: Operation,
    operands: [Format; 2],
    result: Format,
}

/// Runs instructions on memory operands, and leaves the x87's stack empty.
macro_rules! x87 {
    ($($line:literal),+; $($name:ident = $pointer:expr),+) => {
        // SAFETY: each pointer is to 16 bytes, of which at most 10 are touched, and every value that is
        // pushed is popped.
        unsafe {
            asm!(
                $($line),+,
                $($name = in(reg) $pointer),+,
                out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                options(nostack),
            )
        }
    };
}

impl Instruction {
    pub fn new(op: &Op, operands: &[Type], result: Type) -> Option<Self> {
        let &Op::Arith(operation, env) = op else { return None };
        let known = |ty: Type| ty.format().filter(|format| FORMATS.contains(format));
        let (operands, result) =
            ([known(operands[0])?, known(operands[operands.len() - 1])?], known(result)?);
        let rounds_once = match operation {
            Operation::Convert => true,
            Operation::Fma | Operation::RoundToIntegral(_) => false,
            _ => result == Format::F80,
        };
        let is_plain = matches!(
            env,
            Env {
                rounding: Rounding::NearestEven,
                flush_operands: false,
                flush_result: Flush::Never,
                saturate: false,
                ..
            }
        );
        (rounds_once && is_plain && is_in_default_state()).then_some(Self { operation, operands, result })
    }

    /// The result, unless it is a NaN. An operation on one operand ignores `b`.
    #[inline]
    pub fn apply(self, a: u128, b: u128) -> Option<u128> {
        let [mut x, y] = [(a, self.operands[0]), (b, self.operands[1])].map(|(mut bits, format)| {
            match format {
                Format::F32 => x87!("fld dword ptr [{x}]", "fstp tbyte ptr [{x}]"; x = &raw mut bits),
                Format::F64 => x87!("fld qword ptr [{x}]", "fstp tbyte ptr [{x}]"; x = &raw mut bits),
                _ => {}
            }
            bits
        });
        macro_rules! binary {
            ($line:literal) => {
                x87!("fld tbyte ptr [{y}]", "fld tbyte ptr [{x}]", $line, "fstp tbyte ptr [{x}]", "fstp st(0)"; x = &raw mut x, y = &raw const y)
            };
        }
        match (self.operation, self.result) {
            (Operation::Add, _) => binary!("fadd st(0), st(1)"),
            (Operation::Sub, _) => binary!("fsub st(0), st(1)"),
            (Operation::Mul, _) => binary!("fmul st(0), st(1)"),
            (Operation::Div, _) => binary!("fdiv st(0), st(1)"),
            (Operation::Sqrt, _) => {
                x87!("fld tbyte ptr [{x}]", "fsqrt", "fstp tbyte ptr [{x}]"; x = &raw mut x)
            }
            (_, Format::F32) => x87!("fld tbyte ptr [{x}]", "fstp dword ptr [{x}]"; x = &raw mut x),
            (_, Format::F64) => x87!("fld tbyte ptr [{x}]", "fstp qword ptr [{x}]"; x = &raw mut x),
            // A copy would keep a pattern that is not canonical; a product with one does not.
            _ => {
                x87!("fld tbyte ptr [{x}]", "fld1", "fmulp st(1), st(0)", "fstp tbyte ptr [{x}]"; x = &raw mut x)
            }
        }
        let result = Float::from_bits(self.result, x);
        (!result.is_nan()).then_some(result.bits())
    }
}

/// Whether exceptions are masked and results have 64 bits, rounded to nearest. Code under test may have
/// changed that.
fn is_in_default_state() -> bool {
    const FIELDS: u128 = 0x0F3F;
    const DEFAULT: u128 = 0x033F;
    let mut control = 0u128;
    x87!("fnstcw word ptr [{x}]"; x = &raw mut control);
    control & FIELDS == DEFAULT
}
