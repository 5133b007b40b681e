//! Rounding a carrier to a format that it contains.

use halfway_float::{Float, Format, Operation, Rounding};
use halfway_program::Predicate;

use super::emit::{Emitter, infinity_bits};
use super::{BitOp, Kind, LaneOp, Reg};

impl Emitter {
    /// `x` rounded to `format`. Overflow gives an infinity even if the format has none.
    pub(super) fn round(&mut self, x: Reg, format: Format, rounding: Rounding) -> Reg {
        let carrier = self.carrier(x);
        let in_hardware = rounding != Rounding::NearestAway;
        match (carrier, format) {
            _ if carrier == format => x,
            (Format::F64, Format::F32) if in_hardware => self.emit(LaneOp::Narrow(rounding), &[x], Kind::W32),
            (Format::F32, Format::F16) if in_hardware && self.has_half && rounding != Rounding::Odd => {
                self.emit(LaneOp::RoundHalf(rounding), &[x], Kind::W32)
            }
            (Format::F64, Format::F16) if self.has_half && rounding == Rounding::NearestEven => {
                let single = self.narrow_for_half(x);
                self.round(single, format, rounding)
            }
            _ if carrier.exponent_bits() == format.exponent_bits() => self.drop_low_bits(x, format, rounding),
            _ => {
                let rounded = self.round_by_scaling(x, format, rounding);
                self.limit(rounded, x, format, rounding)
            }
        }
    }

    /// A binary32 that rounds to nearest to the same binary16 as a binary64 does. That is the binary64 rounded to odd
    /// at 24 bits, which a NaN survives. Narrowing it is exact, but far outside binary16's range, where it does no harm.
    fn narrow_for_half(&mut self, x: Reg) -> Reg {
        let low = (1 << (Format::F64.precision() - Format::F32.precision())) - 1;
        let lost = self.bits_with(BitOp::And, x, low);
        let sticky = self.bits_with(BitOp::Add, lost, low);
        let odd = self.bits(BitOp::Or, x, sticky);
        let cut = self.bits_with(BitOp::And, odd, !low);
        self.emit(LaneOp::Narrow(Rounding::NearestEven), &[cut], Kind::W32)
    }

    /// With one exponent range, rounding is an addition to the pattern: carries take care of binades,
    /// subnormals and overflow alike.
    fn drop_low_bits(&mut self, x: Reg, format: Format, rounding: Rounding) -> Reg {
        let dropped = self.carrier(x).precision() - format.precision();
        let (low, half) = ((1 << dropped) - 1, 1 << (dropped - 1));
        let raised = match rounding {
            Rounding::TowardZero => x,
            Rounding::NearestAway => self.bits_with(BitOp::Add, x, half),
            Rounding::NearestEven => {
                let kept = self.shift(x, -(dropped as i32));
                let odd = self.bits_with(BitOp::And, kept, 1);
                // Setting the lowest bit carries from a tie alone, if that is not the round bit itself.
                let nudged = self.bits(if dropped > 1 { BitOp::Or } else { BitOp::Add }, x, odd);
                self.bits_with(BitOp::Add, nudged, half - 1)
            }
            Rounding::Up | Rounding::Down => {
                let (negative, away) = (self.is_negative(x), self.bits_with(BitOp::Add, x, low));
                if rounding == Rounding::Up {
                    self.select(negative, x, away)
                } else {
                    self.select(negative, away, x)
                }
            }
            Rounding::Odd => {
                let lost = self.bits_with(BitOp::And, x, low);
                let sticky = self.bits_with(BitOp::Add, lost, low);
                self.bits(BitOp::Or, x, sticky)
            }
        };
        let (rounded, nan) = (self.bits_with(BitOp::And, raised, !low), self.is_nan(x));
        let result = self.select(nan, x, rounded);
        self.roundings.push(result);
        result
    }

    /// `x / ulp` rounded to an integer, times the ulp. The carrier has more exponent bits than the
    /// format, so the ulp and its reciprocal are normal numbers and both products are exact.
    fn round_by_scaling(&mut self, x: Reg, format: Format, rounding: Rounding) -> Reg {
        let carrier = self.carrier(x);
        let field = |exponent: i32| ((exponent + carrier.bias()) as u128) << carrier.fraction_bits();
        let binade = self.bits_with(BitOp::And, x, infinity_bits(carrier));
        let binade = self.bits_with(BitOp::Max, binade, field(format.min_exponent()));
        let binade = self.bits_with(BitOp::Min, binade, field(format.max_exponent()));
        let ulp =
            self.bits_with(BitOp::Sub, binade, u128::from(format.fraction_bits()) << carrier.fraction_bits());
        let twice_bias = self.constant(self.kind(x), 2 * field(0));
        let reciprocal = self.bits(BitOp::Sub, twice_bias, ulp);
        let steps = self.exactly(Operation::Mul, x, reciprocal);
        let steps = self.integral(steps, rounding);
        self.exactly(Operation::Mul, steps, ulp)
    }

    /// What overflow makes of `rounded`, the rounding of `x` with no upper limit.
    fn limit(&mut self, rounded: Reg, x: Reg, format: Format, rounding: Rounding) -> Reg {
        let carrier = self.carrier(x);
        let to_infinity = match rounding {
            Rounding::NearestEven | Rounding::NearestAway => self.constant(Kind::Mask, 1),
            Rounding::TowardZero | Rounding::Odd => self.is_infinite(x),
            Rounding::Up | Rounding::Down => {
                let (negative, infinite) = (self.is_negative(x), self.is_infinite(x));
                let away = if rounding == Rounding::Up { self.not(negative) } else { negative };
                self.bits(BitOp::Or, away, infinite)
            }
        };
        let largest = self.number(carrier, Float::largest(format, false));
        let beyond = self.select_constant(to_infinity, infinity_bits(carrier), largest);
        self.replace_beyond(rounded, format, beyond)
    }

    /// `x`, with the magnitude `beyond` where its own exceeds the largest number of `format`.
    pub(super) fn replace_beyond(&mut self, x: Reg, format: Format, beyond: Reg) -> Reg {
        let (magnitude, largest) = (self.abs(x), self.number(self.carrier(x), Float::largest(format, false)));
        let (over, beyond) =
            (self.compare(Predicate::Greater, magnitude, largest), self.signed_like(beyond, x));
        self.select(over, beyond, x)
    }

    /// `x` rounded to an integer, in any mode.
    pub(super) fn integral(&mut self, x: Reg, rounding: Rounding) -> Reg {
        let (carrier, kind) = (self.carrier(x), self.kind(x));
        if !matches!(rounding, Rounding::NearestAway | Rounding::Odd) {
            return self.emit(LaneOp::Integral(rounding), &[x], kind);
        }
        let (cut, one) = (self.integral(x, Rounding::TowardZero), self.power(carrier, 0));
        let step = self.signed_like(one, x);
        let (moves, base) = if rounding == Rounding::NearestAway {
            let lost = self.exactly(Operation::Sub, x, cut);
            (self.compare_magnitude(Predicate::GreaterEqual, lost, -1), cut)
        } else {
            let half = self.power(carrier, -1);
            let pairs = self.exactly(Operation::Mul, cut, half);
            let pairs = self.integral(pairs, Rounding::TowardZero);
            (self.compare(Predicate::NotEqual, x, cut), self.exactly(Operation::Add, pairs, pairs))
        };
        let moved = self.exactly(Operation::Add, base, step);
        self.select(moves, moved, cut)
    }
}
