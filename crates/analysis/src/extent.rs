//! How many bits a value can have, whatever the inputs. That shows which operations are exact.

use halfway_float::{Env, Float, Flush, Format, IntType, Operation, Type};
use halfway_program::{Op, Program};

/// Bounds on the finite values that a float can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// None has more significant bits than this.
    pub precision: u32,
    /// Each is a multiple of `2^grain`.
    pub grain: i32,
    /// Each is below `2^top` in magnitude.
    pub top: i32,
}

impl Extent {
    /// Every value of a format.
    pub fn of_format(format: Format) -> Self {
        Self {
            precision: format.precision(),
            grain: format.min_ulp_exponent(),
            top: format.max_exponent() + 1,
        }
    }

    /// Every value of an integer type.
    pub fn of_int(int: IntType) -> Self {
        Self { precision: int.bits.into(), grain: 0, top: int.bits.into() }
    }

    fn of_constant(value: Float) -> Self {
        match value.exact().filter(|x| !x.is_zero()).map(|x| x.reduced()) {
            Some(x) => Self { precision: x.length(), grain: x.exponent, top: x.binade() + 1 },
            None => Self { precision: 1, grain: 0, top: 1 },
        }
    }

    /// Whether `format` holds every value, and the infinities.
    pub fn fits(self, format: Format) -> bool {
        format.has_infinity()
            && self.precision <= format.precision()
            && self.grain >= format.min_ulp_exponent()
            && self.top <= format.max_exponent() + 1
    }

    /// Whether no value is subnormal in `format`.
    pub fn avoids_subnormals(self, format: Format) -> bool {
        self.grain >= format.min_exponent()
    }

    /// Whether rounding to `format` under `env` changes no value.
    pub fn survives(self, format: Format, env: Env) -> bool {
        self.fits(format)
            && !env.saturate
            && (env.flush_result == Flush::Never || self.avoids_subnormals(format))
    }

    /// The values of either.
    pub fn union(self, other: Self) -> Self {
        Self {
            precision: self.precision.max(other.precision),
            grain: self.grain.min(other.grain),
            top: self.top.max(other.top),
        }
    }

    /// The exact products.
    pub fn times(self, other: Self) -> Self {
        // A factor of one bit is a power of two: it adds no bit, and is at most half its bound.
        let saved = u32::from(self.precision == 1 || other.precision == 1);
        Self {
            precision: self.precision + other.precision - saved,
            grain: self.grain + other.grain,
            top: self.top + other.top - saved as i32,
        }
    }

    fn plus(self, other: Self) -> Self {
        let both = self.union(other);
        Self { precision: (both.top + 1 - both.grain) as u32, top: both.top + 1, ..both }
    }

    /// The results of an operation before rounding; `None` if they can need endless bits.
    pub fn of_operation(operation: Operation, operands: &[Self]) -> Option<Self> {
        let a = operands[0];
        match operation {
            Operation::Add | Operation::Sub => Some(a.plus(operands[1])),
            Operation::Mul => Some(a.times(operands[1])),
            Operation::Fma => Some(a.times(operands[1]).plus(operands[2])),
            Operation::Convert => Some(a),
            // Only a number below `2^precision` can have a fraction, and so grow.
            Operation::RoundToIntegral(_) => {
                Some(Self { grain: a.grain.max(0), top: a.top.max(a.precision as i32 + 1), ..a })
            }
            Operation::Div | Operation::Sqrt => None,
        }
    }
}

/// The extent of each node of `program`.
pub fn extents(program: &Program) -> Vec<Extent> {
    let mut all: Vec<Extent> = Vec::with_capacity(program.nodes().len());
    for node in program.nodes() {
        let operands: Vec<_> = node.operands.iter().map(|id| all[id.index()]).collect();
        all.push(match node.ty {
            Type::Int(int) => Extent::of_int(int),
            Type::Float(format) => match &node.op {
                Op::Constant(bits) => Some(Extent::of_constant(Float::from_bits(format, *bits))),
                Op::Arith(operation, env) => {
                    Extent::of_operation(*operation, &operands).filter(|exact| exact.survives(format, *env))
                }
                Op::FromInt(env) => Some(operands[0]).filter(|exact| exact.survives(format, *env)),
                Op::Negate | Op::Abs | Op::Approximate(_) => Some(operands[0]),
                Op::Select => Some(operands[1].union(operands[2])),
                _ => None,
            }
            .unwrap_or(Extent::of_format(format)),
        });
    }
    all
}
