//! Quotients: `a / b` is next to a boundary `q` when `q * b` is next to a value of `a`.
//!
//! In integers that is `Q * B + r = A * 2^j` for a small `r`, so `Q = -r / B` modulo `2^j`. The same
//! congruence gives `B` for a chosen `Q`. With `r = 0` and a short `B`, it gives the exact quotients.

use halfway_lattice::modular::Wide;

use super::Draft;
use super::congruence::Congruence;
use crate::aim::{Distance, Target};
use crate::axis::Window;
use crate::dyadic::{Dyadic, length};

pub(super) const DIVIDEND: usize = 0;
pub(super) const DIVISOR: usize = 1;

impl Draft<'_, '_> {
    /// `a / b` at the target.
    pub(super) fn quotient(&mut self, target: &Target, pinned: bool) -> Option<()> {
        let quotient = if target.boundary.is_zero() { Dyadic::power(target.binade) } else { target.boundary };
        let (dividends, binade) = (self.binades(DIVIDEND), quotient.binade());
        let preferred = self.get(DIVISOR)?.binade();
        self.rescale(DIVISOR, dividends.start() - binade - 1, dividends.end() - binade, preferred)?;
        let divisor = if target.aim.is_exact() { self.shorten(DIVISOR)? } else { self.get(DIVISOR)? };
        let placed = self.put(DIVIDEND, quotient * divisor).is_some();
        let Some(dividends) = self.window(DIVIDEND).filter(|window| window.count() > 1) else {
            let divisor = self.get(DIVIDEND)?.divided(quotient, self.grid_of(DIVISOR).precision + 2)?;
            return self.emit_around(DIVISOR, divisor);
        };
        // A subnormal quotient has few digits to choose, so the divisor's are solved for.
        let by_divisor = pinned || binade - target.unit + 8 < self.grid_of(DIVISOR).precision;
        match self.window(DIVISOR).filter(|window| by_divisor && placed && window.count() > 1) {
            Some(divisors) => self.solve_for_divisor(target, quotient, divisors, dividends),
            None if pinned => self.emit_around(DIVIDEND, quotient * divisor),
            None => self.solve_for_quotient(target, divisor, dividends),
        }
    }

    fn solve_for_quotient(&mut self, target: &Target, divisor: Dyadic, dividends: Window) -> Option<()> {
        let window = clip(Window::binade_of(target.boundary, target.grid), dividends, divisor)?;
        let addend = Dyadic::new(u8::from(target.aim.midpoint), target.unit - 1) * divisor;
        let congruence =
            Congruence { window, factor: divisor, addend, unit: dividends.exponent, near: target.boundary };
        let offset = remainder(target, divisor, congruence.finest());
        self.solve(&congruence, offset, |draft, quotient| {
            let halves = (quotient.significand << 1u32).wrapping_add(Wide::from(target.aim.midpoint));
            draft.emit_dividend(&dividends, Dyadic::new(halves, quotient.exponent - 1), divisor)
        })
    }

    fn solve_for_divisor(
        &mut self,
        target: &Target,
        quotient: Dyadic,
        window: Window,
        dividends: Window,
    ) -> Option<()> {
        let (near, unit) = (self.get(DIVISOR)?, dividends.exponent);
        let window = clip(window, dividends, quotient)?;
        let congruence = Congruence { window, factor: quotient, addend: Dyadic::ZERO, unit, near };
        let offset = remainder(target, near, congruence.finest());
        self.solve(&congruence, offset, |draft, divisor| {
            draft.put_digits(DIVISOR, &window, divisor.significand)?;
            draft.emit_dividend(&dividends, quotient, divisor)
        })
    }

    /// Adds the input whose dividend is nearest to `quotient * divisor`, if the window holds that.
    #[inline(always)]
    fn emit_dividend(&mut self, window: &Window, quotient: Dyadic, divisor: Dyadic) -> Option<()> {
        self.put_digits(DIVIDEND, window, quotient.rounded_product(divisor, window.exponent))?;
        self.out.push(&self.row).then_some(())
    }
}

/// The value of `q * b - a` that puts `a / b` at the target's distance from the boundary `q`, in a
/// lattice whose least step is `2^finest`. A divider's sticky bit looks at this remainder, so small
/// steps and lone bits are those of the remainder.
fn remainder(target: &Target, divisor: Dyadic, finest: i32) -> Dyadic {
    let offset = target.offset(finest - divisor.binade());
    match target.aim.distance {
        Distance::Within(..) => -offset * divisor,
        _ => offset.scaled(divisor.binade()).negated_if(!divisor.is_negative()),
    }
}

/// The part of `window` whose products with `factor` are among the `dividends`.
fn clip(window: Window, dividends: Window, factor: Dyadic) -> Option<Window> {
    let bits = length(window.high.abs().max(window.low.abs())) + 2;
    let end = |dividend| {
        Some(Dyadic::new(dividend, dividends.exponent).divided(factor, bits)?.floor(window.exponent))
    };
    let (first, last) = (end(dividends.low)?, end(dividends.high)?);
    Some(Window {
        low: window.low.max(first.min(last)),
        high: window.high.min(first.max(last) + 1),
        ..window
    })
}
