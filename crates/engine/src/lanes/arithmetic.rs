//! IEEE operations on any formats, from a carrier's.
//!
//! An operation runs in the carrier and is then rounded to its format. That equals rounding once if
//! - the carrier's result is exact; or
//! - both roundings go in one direction, or both to odd; or
//! - the carrier rounds to odd and has two bits to spare, in precision and among the subnormals; or
//! - both round to nearest, the operation is not an fma, and the carrier has `2p + 2` bits wherever
//!   the operands and the result have `p` (Figueroa's theorem).

use halfway_analysis::Extent;
use halfway_float::{Env, Float, Flush, Format, Operation, Rounding, Tininess};
use halfway_program::Predicate;

use super::emit::{CARRIERS, Emitter, infinity_bits};
use super::{BitOp, Kind, LaneOp, Reg};

/// A float in a carrier, and the values that it can take. Its NaNs have no particular bits.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub reg: Reg,
    pub extent: Extent,
}

impl Emitter {
    /// The result of an operation whose operands are already flushed, or `None` if no carrier can give
    /// it. Overflow gives an infinity even if the format has none.
    pub(super) fn arith(
        &mut self,
        operation: Operation,
        operands: &[Number],
        format: Format,
        env: Env,
    ) -> Option<Reg> {
        let mut result = self.rounded(operation, operands, format, env.rounding)?;
        if env.flush_result == Flush::Never && !env.saturate {
            return Some(result);
        }
        let carrier = CARRIERS.into_iter().find(|carrier| carrier.contains(format))?;
        result = self.recarry(result, carrier);
        let exact = exact_extent(operation, operands);
        if env.flush_result != Flush::Never && !exact.is_some_and(|exact| exact.avoids_subnormals(format)) {
            let on_grid = exact.is_some_and(|exact| exact.grain >= format.min_ulp_exponent());
            let flush = if env.flush_result == Flush::Subnormal || on_grid {
                self.compare_magnitude(Predicate::Less, result, format.min_exponent())
            } else {
                self.is_tiny(result, operation, operands, format, env)?
            };
            result = self.zero_where(flush, result);
        }
        if env.saturate {
            let largest = self.number(carrier, Float::largest(format, false));
            result = self.replace_beyond(result, format, largest);
        }
        Some(result)
    }

    /// Whether the result is tiny. That is open only where it was rounded up to the least normal number.
    fn is_tiny(
        &mut self,
        result: Reg,
        operation: Operation,
        operands: &[Number],
        format: Format,
        env: Env,
    ) -> Option<Reg> {
        let normal = format.min_exponent();
        if env.tininess == Tininess::BeforeRounding {
            let cut = self.rounded(operation, operands, format, Rounding::TowardZero)?;
            return Some(self.compare_magnitude(Predicate::Less, cut, normal));
        }
        // Twice the result is rounded with full precision. Doubling an operand of the result's own format
        // overflows only where the result is nowhere near the least normal number, or is the addend.
        let scaled: &[usize] = match operation {
            Operation::Mul | Operation::Div | Operation::Convert => &[0],
            Operation::Add | Operation::Sub => &[0, 1],
            Operation::Fma => &[0, 2],
            Operation::Sqrt | Operation::RoundToIntegral(_) => return None,
        };
        let alike = operands.len() == 1 || operands.iter().all(|x| x.extent.fits(format));
        let mut doubled = operands.to_vec();
        for &at in scaled {
            let Number { reg, extent } = operands[at];
            let fits = extent.top <= self.carrier(reg).max_exponent();
            if !fits && !alike {
                return None;
            }
            let extent = Extent { top: extent.top + i32::from(fits), ..extent };
            doubled[at] = Number { reg: self.exactly(Operation::Add, reg, reg), extent };
        }
        let twice = self.rounded(operation, &doubled, format, env.rounding)?;
        let below = self.compare_magnitude(Predicate::Less, result, normal);
        let at_most = self.compare_magnitude(Predicate::LessEqual, result, normal);
        let twice_below = self.compare_magnitude(Predicate::Less, twice, normal + 1);
        let raised = self.bits(BitOp::And, at_most, twice_below);
        Some(self.bits(BitOp::Or, below, raised))
    }

    /// The operation rounded once, with gradual underflow, in the cheapest carrier that can do it.
    fn rounded(
        &mut self,
        operation: Operation,
        operands: &[Number],
        format: Format,
        rounding: Rounding,
    ) -> Option<Reg> {
        let exact = exact_extent(operation, operands);
        let unrounded = exact.is_some_and(|exact| exact.fits(format));
        let (carrier, first) = CARRIERS.into_iter().find_map(|carrier| {
            let holds = operands.iter().all(|x| x.extent.fits(carrier));
            let first = if exact.is_some_and(|exact| exact.fits(carrier)) {
                // The mode still decides the sign of a zero sum.
                let first = if rounding == Rounding::Down { rounding } else { Rounding::NearestEven };
                (unrounded || carrier.contains(format)).then_some(first)
            } else {
                first_rounding(operation, operands, format, rounding, carrier)
            };
            first.filter(|_| holds).map(|first| (carrier, first))
        })?;
        let regs: Vec<_> = operands.iter().map(|x| self.recarry(x.reg, carrier)).collect();
        let wide = match operation {
            Operation::Convert => regs[0],
            Operation::RoundToIntegral(direction) => self.integral(regs[0], direction),
            // The product often depends on fewer arguments than the sum, and can leave the inner loop.
            Operation::Fma if operands[0].extent.times(operands[1].extent).fits(carrier) => {
                let product = self.exactly(Operation::Mul, regs[0], regs[1]);
                self.float(Operation::Add, &[product, regs[2]], first)
            }
            _ => self.float(operation, &regs, first),
        };
        Some(if unrounded { wide } else { self.round(wide, format, rounding) })
    }

    /// `floor(log2 |x|)` in 32 bits, the binary64 significand in `[1, 2)` with its sign, and whether `x`
    /// is a zero, an infinity or a NaN, for which the other two mean nothing.
    fn split(&mut self, x: Reg) -> (Reg, Reg, Reg) {
        const WIDE: Format = Format::F64;
        let x = self.recarry(x, WIDE);
        let subnormal = self.compare_magnitude(Predicate::Less, x, WIDE.min_exponent());
        let lift = self.power(WIDE, WIDE.precision() as i32);
        let lifted = self.exactly(Operation::Mul, x, lift);
        let normal = self.select(subnormal, lifted, x);
        let magnitude = self.abs(normal);
        let field = self.shift(magnitude, -(WIDE.fraction_bits() as i32));
        let field = self.resize(field, Kind::W32);
        let bias = self.constant(Kind::W32, WIDE.bias() as u128);
        let bias = self.select_constant(subnormal, WIDE.bias() as u128 + u128::from(WIDE.precision()), bias);
        let fraction = self.bits_with(BitOp::And, normal, !infinity_bits(WIDE));
        let below = self.bits_with(BitOp::Sub, magnitude, 1);
        (
            self.bits(BitOp::Sub, field, bias),
            self.bits_with(BitOp::Or, fraction, Float::one(WIDE).bits()),
            self.compare_bits_with(Predicate::GreaterEqual, below, infinity_bits(WIDE) - 1),
        )
    }

    pub(super) fn log_b(&mut self, x: Reg) -> Reg {
        let (exponent, _, special) = self.split(x);
        self.select_constant(special, 0, exponent)
    }

    /// `x * 2^power` as one product of two normal binary64 numbers.
    pub(super) fn scale_b(&mut self, x: Number, power: Reg, format: Format, env: Env) -> Option<Reg> {
        /// Beyond this exponent every carrier's result has overflowed, or is below half the least subnormal.
        const REACH: i32 = 1100;
        if x.extent.fits(Format::F32) && Format::F32.contains(format) {
            return self.scale_narrow(x, power, format, env);
        }
        let (exponent, significand, special) = self.split(x.reg);
        let power = self.clamp_signed(power, 2 * REACH);
        let total = self.bits(BitOp::Add, exponent, power);
        let total = self.clamp_signed(total, REACH);
        let half = self.bits_with(BitOp::Sar, total, 1);
        let [first, second] = [half, self.bits(BitOp::Sub, total, half)].map(|exponent| {
            let field = self.bits_with(BitOp::Add, exponent, Format::F64.bias() as u128);
            let field = self.emit(LaneOp::Extend, &[field], Kind::W64);
            self.shift(field, Format::F64.fraction_bits() as i32)
        });
        let (partly, whole) =
            (self.exactly(Operation::Mul, significand, first), self.recarry(x.reg, Format::F64));
        let extent =
            |precision| Extent { precision, grain: -REACH / 2 - precision as i32, top: REACH / 2 + 1 };
        let factors = [
            Number { reg: self.select(special, whole, partly), extent: extent(x.extent.precision) },
            Number { reg: second, extent: extent(1) },
        ];
        self.arith(Operation::Mul, &factors, format, env)
    }

    /// The same within binary32's range, where the power of two is one binary64 and the product is exact.
    fn scale_narrow(&mut self, x: Number, power: Reg, format: Format, env: Env) -> Option<Reg> {
        /// Binary32's numbers span 277 binades, so this takes any of them beyond the largest, or below half the least.
        const REACH: i32 = 280;
        let power = self.clamp_signed(power, REACH);
        let field = self.bits_with(BitOp::Add, power, Format::F64.bias() as u128);
        let field = self.emit(LaneOp::Extend, &[field], Kind::W64);
        let reg = self.shift(field, Format::F64.fraction_bits() as i32);
        let factor = Number { reg, extent: Extent { precision: 1, grain: -REACH, top: REACH + 1 } };
        self.arith(Operation::Mul, &[x, factor], format, env)
    }

    /// A 32-bit signed integer confined to `-limit..=limit`.
    fn clamp_signed(&mut self, value: Reg, limit: i32) -> Reg {
        const SIGN: u128 = 1 << 31;
        let ordered = self.bits_with(BitOp::Xor, value, SIGN);
        let ordered = self.bits_with(BitOp::Max, ordered, SIGN - limit as u128);
        let ordered = self.bits_with(BitOp::Min, ordered, SIGN + limit as u128);
        self.bits_with(BitOp::Xor, ordered, SIGN)
    }
}

fn exact_extent(operation: Operation, operands: &[Number]) -> Option<Extent> {
    Extent::of_operation(operation, &operands.iter().map(|x| x.extent).collect::<Vec<_>>())
}

/// The mode in which `carrier` can round an inexact result without harm to the rounding that follows.
fn first_rounding(
    operation: Operation,
    operands: &[Number],
    format: Format,
    rounding: Rounding,
    carrier: Format,
) -> Option<Rounding> {
    let precision = operands.iter().map(|x| x.extent.precision).fold(0, u32::max);
    let innocuous = rounding == Rounding::NearestEven
        && operation != Operation::Fma
        && precision <= format.precision()
        && carrier.precision() >= 2 * format.precision() + 2
        && carrier.min_exponent() <= format.min_ulp_exponent() - 2;
    let spare_bits = carrier.precision() >= format.precision() + 2
        && carrier.min_ulp_exponent() <= format.min_ulp_exponent() - 2;
    match rounding {
        _ if !carrier.contains(format) => None,
        Rounding::NearestEven if carrier == format || innocuous => Some(rounding),
        Rounding::NearestEven | Rounding::NearestAway => spare_bits.then_some(Rounding::Odd),
        directed => Some(directed),
    }
}
