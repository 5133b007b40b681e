//! The constructions in which both factors of a product are unknown, so that only factoring finds them.
//!
//! `1 / b` is next to a boundary `q` when `B * Q = 2^(2p) + r` for a small `r`; any other fixed dividend
//! is alike. A product is as near as can be to a given boundary when `X * Y` is that boundary plus `r`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use halfway_lattice::modular::{Wide, divisors_between, factor};
use rug::Integer;

use super::Draft;
use super::quotient::{DIVIDEND, DIVISOR};
use crate::aim::{Aim, Region};
use crate::dyadic::{Dyadic, from_big, length, to_big};
use crate::random::Draw;
use crate::site::Shape;

/// The steps of Pollard's method for one number. They find most primes below `2^32`.
const RHO_STEPS: u64 = 1 << 17;

/// Nanoseconds for the trial division and the primality tests, and for one step of Pollard's method.
const SETUP_EFFORT: u64 = 15_000;
const STEP_EFFORT: u64 = 8;

/// The most numbers whose factors are remembered.
const MOST_REMEMBERED: usize = 1 << 14;

/// A number's factors, and the steps that finding them took.
type Factoring = Arc<(Vec<Integer>, u64)>;

/// The factorings made so far. Small `r` are the best and come up again and again. Remembering them
/// changes the time that a hunt takes and nothing else.
#[derive(Debug, Default)]
pub(crate) struct Factorings(Mutex<HashMap<Wide, Factoring>>);

impl Factorings {
    fn of(&self, number: Wide) -> Factoring {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(factoring) = known().get(&number) {
            return factoring.clone();
        }
        let factoring = Arc::new(factor(&to_big(number), RHO_STEPS));
        let mut known = known();
        if known.len() < MOST_REMEMBERED {
            known.insert(number, factoring.clone());
        }
        factoring
    }
}

impl Draft<'_, '_> {
    /// Makes candidates by factoring a number that is `excess` away from the ideal product.
    pub fn factor(&mut self, factorings: &Factorings, aim: Aim, excess: i128) -> Option<()> {
        if self.site.shape == Shape::Quotient {
            return self.factor_dividend(factorings, aim, excess);
        }
        let (natural, region) =
            (self.result()?, *self.rng.pick(&[Region::Subnormal, Region::BinadeEdge, Region::Overflow]));
        let target = aim.near(region.place(self.rng, self.grid, natural).value, self.grid);
        let mut product = target.boundary;
        if self.site.shape == Shape::Fma {
            let halves = 2 * self.rng.any_scale(3) - u128::from(aim.midpoint);
            let wanted = Dyadic::new(halves, target.unit - 1).negated_if(self.rng.bool());
            product = product - self.set(2, target.boundary - wanted)?;
        }
        let (free, held) = self.place_product(product, false)?;
        let (frees, helds) = (self.window(free)?, self.window(held)?);
        let number = product.floor(frees.exponent + helds.exponent).checked_add(excess.into())?;
        for factor in self.divisors(factorings, number, frees.low, frees.high) {
            if self.put(held, Dyadic::new(number / factor, helds.exponent)).is_some() {
                self.emit_with(free, Dyadic::new(factor, frees.exponent));
            }
        }
        Some(())
    }

    fn factor_dividend(&mut self, factorings: &Factorings, aim: Aim, excess: i128) -> Option<()> {
        let sampled = self.get(DIVIDEND)?;
        let power = Dyadic::power(sampled.binade()).negated_if(sampled.is_negative());
        let dividend = if self.rng.bool() { self.suggest(DIVIDEND, power)? } else { sampled };
        let (divisors, binade) = (self.window(DIVISOR)?, self.result()?.binade());
        let unit = self.grid.unit(binade) - i32::from(aim.midpoint) + divisors.exponent;
        let number = dividend.abs().floor(unit).checked_add(excess.into())?;
        for divisor in self.divisors(factorings, number, divisors.low, divisors.high) {
            self.emit_with(DIVISOR, Dyadic::new(divisor, divisors.exponent));
        }
        Some(())
    }

    /// The divisors of `number` from `low` to `high`, which have one sign.
    fn divisors(&mut self, factorings: &Factorings, number: Wide, low: Wide, high: Wide) -> Vec<Wide> {
        if !(2..=240).contains(&length(number)) {
            return Vec::new();
        }
        let (factors, steps) = &*factorings.of(number.abs());
        self.effort += SETUP_EFFORT + STEP_EFFORT * steps;
        let [least, most] = [low.abs().min(high.abs()), low.abs().max(high.abs())].map(to_big);
        let divisors = divisors_between(factors, &least, &most);
        divisors.iter().take(self.burst.max(4)).map(|divisor| from_big(divisor) * low.signum()).collect()
    }
}
