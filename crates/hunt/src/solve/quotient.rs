//! Quotients: `a / b` is next to a boundary `q` when `q * b` is next to a value of `a`.
//!
//! In integers that is `Q * B + r = A * 2^j` for a small `r`, so `Q = -r / B` modulo `2^j`. The same
//! congruence gives `B` for a chosen `Q`. With `r = 0` and a short `B`, it gives the exact quotients.

use super::Draft;
use super::congruence::Congruence;
use crate::aim::{Distance, Target};
use crate::axis::Window;
use crate::dyadic::Dyadic;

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
            Some(divisors) => self.solve_for_divisor(target, quotient, divisors, dividends.exponent),
            None if pinned => self.emit_around(DIVIDEND, quotient * divisor),
            None => self.solve_for_quotient(target, divisor, dividends),
        }
    }

    fn solve_for_quotient(&mut self, target: &Target, divisor: Dyadic, dividends: Window) -> Option<()> {
        let mut window = Window::binade_of(target.boundary, target.grid);
        let bits = self.estimate_bits();
        let end = |dividend| {
            Some(Dyadic::new(dividend, dividends.exponent).divided(divisor, bits)?.floor(window.exponent))
        };
        let (first, last) = (end(dividends.low)?, end(dividends.high)?);
        (window.low, window.high) = (window.low.max(first.min(last)), window.high.min(first.max(last)));
        let addend = Dyadic::new(u8::from(target.aim.midpoint), target.unit - 1) * divisor;
        let congruence =
            Congruence { window, factor: divisor, addend, unit: dividends.exponent, near: target.boundary };
        let offset = remainder(target, divisor, congruence.finest());
        self.solve(&congruence, offset, |draft, quotient| {
            draft.emit_with(DIVIDEND, quotient * divisor + addend)
        })
    }

    fn solve_for_divisor(
        &mut self,
        target: &Target,
        quotient: Dyadic,
        window: Window,
        unit: i32,
    ) -> Option<()> {
        let near = self.get(DIVISOR)?;
        let congruence = Congruence { window, factor: quotient, addend: Dyadic::ZERO, unit, near };
        let (offset, grid) = (remainder(target, near, congruence.finest()), self.grid_of(DIVIDEND));
        self.solve(&congruence, offset, |draft, divisor| {
            let dividend = quotient * divisor;
            (grid.unit(dividend.binade()) <= unit).then_some(())?;
            draft.put(DIVISOR, divisor)?;
            draft.emit_with(DIVIDEND, dividend)
        })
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
