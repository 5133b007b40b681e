//! The bits of a NaN result. Carriers ignore them, so this code runs only where they are looked at.

use halfway_float::{Format, NanRule, Propagation};
use halfway_program::Predicate;

use super::emit::{Emitter, infinity_bits};
use super::{BitOp, Kind, Reg};

/// An operand's bit pattern, and its format, which fits a carrier.
pub(super) type Pattern = (Reg, Format);

impl Emitter {
    /// [`NanRule::choose`], or `None` for a rule that is left to the scalar evaluator. `bad_product` says
    /// where an fma multiplies zero by infinity.
    pub(super) fn nan_bits(
        &mut self,
        rule: NanRule,
        operands: &[Pattern],
        bad_product: Option<Reg>,
        format: Format,
    ) -> Option<Reg> {
        let default = self.constant(Kind::of(format.into()), rule.default_nan(format).bits());
        let (order, signalling_first) = match rule.propagation {
            Propagation::Never => return Some(default),
            Propagation::First(order) => (order, false),
            Propagation::SignallingFirst(order) => (order, true),
            Propagation::LargerFraction => return None,
        };
        let last_first = || order.iter().rev().filter_map(|&at| operands.get(usize::from(at)).copied());
        let mut chosen = default;
        for operand in last_first() {
            let (nan, passed) = (self.pattern_is_nan(operand), self.passed_on(operand, rule, format));
            chosen = self.select(nan, passed, chosen);
        }
        if let Some(bad_product) = bad_product.filter(|_| rule.invalid_product_wins) {
            let signalling = self.is_signalling(operands[2]);
            let wins = self.bits(BitOp::AndNot, signalling, bad_product);
            chosen = self.select(wins, default, chosen);
        }
        for operand in last_first().filter(|_| signalling_first) {
            let (signalling, passed) = (self.is_signalling(operand), self.passed_on(operand, rule, format));
            chosen = self.select(signalling, passed, chosen);
        }
        Some(chosen)
    }

    fn pattern_is_nan(&mut self, (bits, format): Pattern) -> Reg {
        let magnitude = self.bits_with(BitOp::And, bits, format.sign_mask() - 1);
        let first_nan = infinity_bits(format) + u128::from(format.has_infinity());
        self.compare_bits_with(Predicate::GreaterEqual, magnitude, first_nan)
    }

    fn is_signalling(&mut self, (bits, format): Pattern) -> Reg {
        let quiet = self.bits_with(BitOp::And, bits, quiet_bit(format));
        let (nan, loud) =
            (self.pattern_is_nan((bits, format)), self.compare_bits_with(Predicate::Equal, quiet, 0));
        self.bits(BitOp::And, nan, loud)
    }

    /// A NaN of another format in `format`: its sign and the leading bits of its fraction.
    fn passed_on(&mut self, (bits, from): Pattern, rule: NanRule, format: Format) -> Reg {
        let kind = Kind::of(format.into());
        let moved = if from == format {
            bits
        } else {
            let bits = self.resize(bits, kind.max(self.kind(bits)));
            let sign = self.bits_with(BitOp::And, bits, from.sign_mask());
            let sign = self.shift(sign, format.width() as i32 - from.width() as i32);
            let fraction = self.bits_with(BitOp::And, bits, from.fraction_mask());
            let fraction = self.shift(fraction, format.precision() as i32 - from.precision() as i32);
            let moved = self.bits(BitOp::Or, sign, fraction);
            let moved = self.resize(moved, kind);
            self.bits_with(BitOp::Or, moved, infinity_bits(format))
        };
        let quiet = self.bits_with(BitOp::Or, moved, quiet_bit(format));
        if !rule.keeps_signalling {
            return quiet;
        }
        let still_nan = self.pattern_is_nan((moved, format));
        self.select(still_nan, moved, quiet)
    }
}

fn quiet_bit(format: Format) -> u128 {
    1 << (format.fraction_bits() - 1)
}
