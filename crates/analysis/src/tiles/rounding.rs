//! Rounding a value of the form `±2^k T`.

use halfway_float::{Env, Exact, Float, Flush, Format, Operation, Rounding, Tininess};

use super::algebra::{Algebra, Recipe, Value};
use super::facts::{ENDLESS, Facts, binade, directed, scaled};

/// A rounding as its operand's term sees it. An exponent limit that no value reaches is left out, and
/// the rounding then commutes with scaling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RoundingRule {
    precision: u32,
    rounding: Rounding,
    /// The exponent of the least normal number, and what happens below it.
    floor: Option<(i32, Flush, Tininess)>,
    /// The exponent of the largest number, whether there is an infinity, and whether overflow saturates.
    ceiling: Option<(i32, bool, bool)>,
}

impl RoundingRule {
    fn is_unlimited(&self) -> bool {
        self.floor.is_none() && self.ceiling.is_none()
    }
}

impl Algebra {
    /// Whether no value is a zero or below the normal numbers of `format`.
    pub(super) fn stays_normal(&self, x: Value, format: Format) -> bool {
        x.is_nan() || binade(self.facts(x).least()) + x.scale >= format.min_exponent()
    }

    fn rule(&self, x: Value, format: Format, env: Env) -> RoundingRule {
        let (facts, floor) = (self.facts(x), format.min_exponent() - x.scale);
        let finest =
            if env.flush_result == Flush::Never { floor - format.fraction_bits() as i32 } else { floor };
        let underflows = !self.stays_normal(x, format) && facts.grain < finest;
        let within = |most: Exact| {
            Float::largest(format, false)
                .exact()
                .is_some_and(|largest| most.scaled(x.scale).compare(largest).is_le())
        };
        let overflows = !Float::from(facts.most()).exact().is_some_and(within);
        RoundingRule {
            precision: format.precision(),
            rounding: if x.negative { env.rounding.mirrored() } else { env.rounding },
            floor: underflows.then_some((floor, env.flush_result, env.tininess)),
            ceiling: overflows.then_some((
                format.max_exponent() - x.scale,
                format.has_infinity(),
                env.saturate,
            )),
        }
    }

    fn is_exact(&self, x: Value, rule: RoundingRule) -> bool {
        rule.is_unlimited() && self.facts(x).bits() <= rule.precision as i32
    }

    /// The operand is not flushed.
    pub(super) fn round(&mut self, x: Value, format: Format, env: Env) -> Value {
        if x.is_infinite() {
            let infinity = Float::infinity(Format::F64, x.negative);
            return self.float(Operation::Convert.apply(&[infinity], format, env).value);
        }
        let rule = self.rule(x, format, env);
        if x.is_special() || self.is_exact(x, rule) {
            return x;
        }
        if let Some(anchor) = self.absorbing_anchor(x, format, env) {
            return anchor;
        }
        // Two roundings in one direction, the second to fewer bits, are the second alone.
        if let Some(Recipe::Round(inner, first)) = self.recipe(x)
            && first.is_unlimited()
            && first.rounding == rule.rounding
            && first.precision >= rule.precision
            && !rule.rounding.is_nearest()
            && env.flush_result == Flush::Never
        {
            return self.round(Value { term: inner, ..x }, format, env);
        }
        self.cook(Recipe::Round(x.term, rule), |this| this.rounded_facts(x, rule, format, env)).out_of(x)
    }

    pub(super) fn float(&mut self, x: Float) -> Value {
        match x.exact() {
            Some(x) => self.number(x),
            None if x.is_nan() => Value::NAN,
            None => Value::INFINITY.times_power(x.is_negative(), 0),
        }
    }

    /// A number of the format that `x` rounds to because it is within a quarter of an ulp: at a power of
    /// two, that is half the gap to the neighbour below.
    fn absorbing_anchor(&self, x: Value, format: Format, env: Env) -> Option<Value> {
        let (term, distance) =
            self.facts(x).near.filter(|_| env.rounding.is_nearest() && !self.facts(x).nan)?;
        let anchor = Value { term, ..x };
        let least = self.facts(anchor).least();
        let absorbs = least > 0.0
            && self.is_exact(anchor, self.rule(anchor, format, env))
            && (env.flush_result == Flush::Never || self.stays_normal(x, format))
            && binade(distance) + x.scale < format.ulp_exponent(binade(least) + x.scale) - 2;
        absorbs.then_some(anchor)
    }

    /// Rounding is monotonic, so it maps bounds to bounds. If they meet, the term is a constant.
    fn rounded_facts(
        &mut self,
        x: Value,
        rule: RoundingRule,
        format: Format,
        env: Env,
    ) -> Result<Facts, Value> {
        let (facts, env) = (*self.facts(x), env.with_rounding(rule.rounding));
        let [low, high] = [facts.low, facts.high].map(|bound| match Float::from(bound).exact() {
            Some(bound) => bound.scaled(x.scale).round(format, env).value,
            None => Operation::Convert.apply(&[bound.into()], format, env).value,
        });
        if low == high && facts.sign().is_some() {
            return Err(self.float(low).times_power(false, -x.scale));
        }
        // In a format with no infinity, overflow gives a NaN.
        let bound =
            |x: Float, scale: i32, mode, beyond| if x.is_nan() { beyond } else { scaled(x, -scale, mode) };
        let precision = rule.precision as i32;
        let finest =
            rule.floor.map_or(-ENDLESS, |(floor, ..)| floor).max(binade(facts.least())) + 1 - precision;
        let coarsest = rule.ceiling.map_or(ENDLESS, |(ceiling, ..)| ceiling + 1 - precision);
        // A number of this precision is a candidate for the nearest, so rounding moves by at most the
        // distance to it, and by at most half an ulp.
        let keeps = |&(anchor, _): &_| {
            rule.is_unlimited()
                && rule.rounding.is_nearest()
                && self.facts(Value::of(anchor)).bits() <= precision
        };
        let half_ulp = scaled(facts.most().into(), -precision, Rounding::Up);
        Ok(Facts {
            low: bound(low, x.scale, Rounding::Down, f64::NEG_INFINITY),
            high: bound(high, x.scale, Rounding::Up, f64::INFINITY),
            nan: facts.nan || low.is_nan() || high.is_nan(),
            grain: facts.grain.max(finest).min(coarsest),
            precision,
            near: facts.near.filter(keeps).map(|(anchor, distance)| {
                (anchor, directed(Operation::Add, &[distance, distance.min(half_ulp)], Rounding::Up))
            }),
        })
    }
}
