//! Inputs that reach rare classes: special values, patterns, and operands solved for a chosen exact result.

use std::collections::BTreeSet;

use fastrand::Rng;
use halfway_float::{Float, Format, Operation, Rounding, Type};
use halfway_hard::{generate, generate_pairs};
use halfway_oracle::Oracle;
use rug::Integer;
use rug::float::Constant;

use super::numbers::{Real, binade, odd, pattern, placed, precision, rounded, signed, significand, specials};
use crate::SingleOperation;

/// A domain of up to this many bits is taken whole.
const WHOLE_DOMAIN: u32 = 16;

/// The stretches of a function's domain in each of which a change of the result's class is looked for.
const STRETCHES: i128 = 512;

/// The neighbours that are taken on each side of such a change.
const NEIGHBOURS: i128 = 3;

/// The places from which a function's hard cases are searched for, the cases that are asked of each, and the effort
/// in microseconds. That is enough for some 30 hard bits in binary32.
const HARD_STARTS: usize = 24;
const HARD_CASES_EACH: usize = 12;
const HARD_EFFORT: u64 = 8000;

pub(super) struct Candidates<'a> {
    oracle: &'a Oracle,
    operation: Option<Operation>,
    /// The type of every argument, and its digits.
    ty: Type,
    digits: u32,
    rng: Rng,
}

impl<'a> Candidates<'a> {
    pub fn new(oracle: &'a Oracle) -> Self {
        let signature = oracle.signature();
        let single = SingleOperation::of(oracle.formula(), signature.arity(), oracle.rounding());
        let ty = signature.parameters[0].ty;
        let operation = single.map(|single| single.operation);
        Self { oracle, operation, ty, digits: precision(ty), rng: Rng::with_seed(754) }
    }

    /// Distinct inputs, of which `size` are constructed.
    pub fn pool<E>(
        mut self,
        size: usize,
        mut go_on: impl FnMut() -> Result<(), E>,
    ) -> Result<Vec<Vec<u128>>, E> {
        let arity = self.oracle.signature().arity();
        let is_whole = self.ty.width() * arity as u32 <= WHOLE_DOMAIN;
        let values = if is_whole { (0..=self.ty.mask()).collect() } else { specials(self.ty) };
        let mut rows = vec![Vec::new()];
        for _ in 0..arity {
            let longer = |row: Vec<u128>| values.iter().map(move |&value| [&row[..], &[value]].concat());
            rows = rows.into_iter().flat_map(longer).collect();
        }
        if is_whole {
            return Ok(rows);
        }
        let mut pool: BTreeSet<Vec<u128>> = rows.into_iter().collect();
        if let (1, Some(format)) = (arity, self.ty.format()) {
            pool.extend(self.thresholds(format).into_iter().map(|bits| vec![bits]));
        }
        for _ in 0..size {
            go_on()?;
            let mut row: Vec<u128> = self.construct(arity).iter().map(|value| self.bits(value)).collect();
            let at = self.rng.usize(..arity);
            match self.rng.u8(..16) {
                0 => row[at] = values[self.rng.usize(..values.len())],
                1 => row[at] = self.neighbour(row[at]),
                _ => {}
            }
            pool.insert(row);
        }
        if self.operation.is_none() {
            for _ in 0..HARD_STARTS {
                go_on()?;
                pool.extend(self.hard_cases(arity));
            }
        }
        Ok(pool.into_iter().collect())
    }

    /// Hard cases of a function of one or two variables, near arguments of a moderate size.
    fn hard_cases(&mut self, arity: usize) -> Vec<Vec<u128>> {
        let mut start = || {
            let binade = self.rng.i32(-4..4);
            let value = self.number_at(binade);
            // Many functions have no value for a negative argument.
            let value = if self.rng.bool() { value.abs() } else { value };
            self.bits(&value)
        };
        let starts = [start(), start()];
        let last = self.ty.mask();
        match arity {
            1 => generate(self.oracle, starts[0], last, HARD_CASES_EACH, HARD_EFFORT)
                .into_iter()
                .map(|case| vec![case.input])
                .collect(),
            2 => generate_pairs(self.oracle, starts, [last; 2], HARD_CASES_EACH, HARD_EFFORT)
                .into_iter()
                .map(|(pair, _)| pair.into())
                .collect(),
            _ => Vec::new(),
        }
    }

    fn real<T>(&self, value: T) -> Real
    where
        Real: rug::Assign<T>,
    {
        // Room for a product, and for a tail as deep again below the result's last place.
        Real::with_val(4 * self.digits.max(precision(self.oracle.signature().result)) + 32, value)
    }

    fn bits(&self, value: &Real) -> u128 {
        rounded(value, self.ty, Rounding::NearestEven)
    }

    /// The number that an argument holds in place of `value`.
    fn held(&self, value: &Real) -> Real {
        self.real(self.ty.to_float(self.bits(value)).to_mpfr())
    }

    fn neighbour(&mut self, bits: u128) -> u128 {
        let Some(format) = self.ty.format() else { return bits.wrapping_add(1) & self.ty.mask() };
        let value = Float::from_bits(format, bits);
        if self.rng.bool() { value.next_up().bits() } else { value.next_down().bits() }
    }

    /// An argument whose leading bit is at `binade`.
    fn number_at(&mut self, binade: i32) -> Real {
        let digits = significand(&mut self.rng, self.digits);
        let value = self.scaled(&digits.into(), binade);
        self.held(&value)
    }

    /// `digits` with either sign, and its leading bit at `binade`.
    fn scaled(&mut self, digits: &Integer, binade: i32) -> Real {
        let value = placed(self.real(digits), binade);
        signed(&mut self.rng, value)
    }

    fn number(&mut self) -> Real {
        let binade = binade(&mut self.rng, self.ty);
        self.number_at(binade)
    }

    /// The binade of a result: any that it can have, or one just beyond.
    fn result_binade(&mut self) -> i32 {
        let result = self.oracle.signature().result;
        let rounds_to_whole = matches!(self.operation, Some(Operation::RoundToIntegral(_)));
        match (result.format().filter(|_| !rounds_to_whole), self.rng.u8(..10)) {
            (None, _) => self.rng.i32(-3..=precision(result) as i32 + 1),
            (Some(format), 0) => format.min_ulp_exponent() - self.rng.i32(0..=3),
            (Some(format), 1) => format.max_exponent() + self.rng.i32(0..=1),
            (Some(format), 2) => format.min_exponent() - 1,
            (Some(_), _) => binade(&mut self.rng, result),
        }
    }

    /// An exact result: a value of the result's type, or a midpoint, perhaps with a tail at any depth.
    fn target(&mut self) -> Real {
        let (binade, result) = (self.result_binade(), self.oracle.signature().result);
        let rounds_to_whole = matches!(self.operation, Some(Operation::RoundToIntegral(_)));
        let unit =
            result.format().filter(|_| !rounds_to_whole).map_or(0, |format| format.ulp_exponent(binade));
        let kept = match u32::try_from(binade - unit + 1) {
            Ok(digits @ 1..) => significand(&mut self.rng, digits),
            _ => 0,
        };
        let mut value = self.real(kept) + [0.0, 0.5, 0.5, 0.5, 0.25, 0.75][self.rng.usize(..6)];
        if self.rng.u8(..4) > 0 {
            let deepest = if self.rng.bool() { self.digits } else { 2 * self.digits + 8 };
            let digits = if self.rng.bool() { 1 } else { significand(&mut self.rng, self.digits) };
            let tail = placed(self.real(digits), -2 - self.rng.i32(0..=deepest as i32));
            value += signed(&mut self.rng, tail);
        }
        signed(&mut self.rng, value << unit)
    }

    /// An argument that is `target` cut short, or that lies within `reach` binades of it.
    fn near(&mut self, target: &Real, reach: i32) -> Real {
        if self.rng.bool() {
            let direction = [Rounding::Down, Rounding::Up][self.rng.usize(..2)];
            return self.real(self.ty.to_float(rounded(target, self.ty, direction)).to_mpfr());
        }
        let binade = target.get_exp().unwrap_or(0) + self.rng.i32(-reach..=reach);
        self.number_at(binade)
    }

    fn construct(&mut self, arity: usize) -> Vec<Real> {
        let operation = self.operation.filter(|_| self.rng.u8(..6) > 0);
        let mut row = match operation {
            Some(Operation::Add) => self.sum(),
            Some(Operation::Sub) => {
                let mut terms = self.sum();
                terms[1] *= -1;
                terms
            }
            Some(Operation::Mul) => self.product(),
            Some(Operation::Fma) => self.multiply_add(),
            Some(Operation::Div) => self.quotient(),
            Some(Operation::Sqrt) => vec![self.square()],
            Some(Operation::Convert | Operation::RoundToIntegral(_)) => vec![self.target()],
            None => self.any(arity),
        };
        if matches!(operation, Some(Operation::Mul | Operation::Fma)) && self.rng.bool() {
            row.swap(0, 1);
        }
        row
    }

    /// Arguments for any function.
    fn any(&mut self, arity: usize) -> Vec<Real> {
        let mut row: Vec<Real> = Vec::new();
        for _ in 0..arity {
            let value = match (self.rng.u8(..12), row.last()) {
                (0, _) => {
                    let count = self.rng.u32(1..=self.digits);
                    let multiple = significand(&mut self.rng, count);
                    self.real(Constant::Pi) * multiple / 2
                }
                (1, _) => {
                    let quarters = self.rng.i32(-600..=600);
                    self.real(quarters) / 4
                }
                // Its reciprocal is next to a rounding boundary.
                (2, _) => self.target().recip(),
                (3..6, Some(previous)) => self.near(previous, self.digits as i32 + 2),
                _ => self.number(),
            };
            row.push(value);
        }
        row
    }

    fn sum(&mut self) -> Vec<Real> {
        let (target, reach) = (self.target(), self.digits as i32 + 3);
        let first = if self.rng.u8(..4) == 0 { self.number() } else { self.near(&target, reach) };
        let second = match self.rng.u8(..4) {
            0 => {
                let reach = if self.rng.bool() { 3 } else { 2 * reach };
                self.near(&-first.clone(), reach)
            }
            _ => target - &first,
        };
        if self.rng.bool() { vec![first, second] } else { vec![second, first] }
    }

    /// A small odd integer of either sign, and of any length up to `digits`.
    fn residue(&mut self) -> Integer {
        let length = self.rng.u32(1..=self.digits);
        let size = odd(&mut self.rng, length);
        if self.rng.bool() { -size } else { size }
    }

    /// An odd significand, and the `x` below `2^bits` for which their product is small modulo `2^bits`.
    fn congruent(&mut self, bits: u32) -> (Integer, Integer) {
        let known = odd(&mut self.rng, self.digits);
        let inverse =
            known.clone().invert(&(Integer::from(1) << bits)).expect("an odd number has an inverse");
        (known, (inverse * self.residue()).keep_bits(bits))
    }

    /// Two factors whose product is `target`, or is as large and has a long run of equal bits after its last place.
    fn factors(&mut self, target: &Real) -> Vec<Real> {
        let (binade, mut first) = (target.get_exp().unwrap_or(0) - 1, self.number());
        // Otherwise the second would often lie outside the format.
        if self.rng.bool() {
            let shift = self.rng.i32(-2..=2);
            first = self.number_at(binade / 2 + shift);
        }
        let own = first.get_exp().unwrap_or(0) - 1;
        let second = match self.rng.u8(..4) {
            0 => {
                let bits = self.digits - self.rng.u32(0..=2).min(self.digits - 1);
                let (known, solved) = self.congruent(bits);
                let high = Integer::from(significand(&mut self.rng, self.digits)) >> bits << bits;
                first = self.scaled(&known, own);
                placed(self.real(high + solved), binade - own - self.rng.i32(0..=1))
            }
            1 => {
                let shift = self.rng.i32(0..=1);
                self.number_at(binade - own - shift)
            }
            _ => self.real(target / &first),
        };
        vec![first, second]
    }

    fn product(&mut self) -> Vec<Real> {
        let target = self.target();
        self.factors(&target)
    }

    fn multiply_add(&mut self) -> Vec<Real> {
        let (target, reach) = (self.target(), 2 * self.digits as i32 + 4);
        if self.rng.bool() {
            // The product supplies what the addend lacks.
            let addend = self.near(&target, reach);
            return [self.factors(&(target - &addend)), vec![addend]].concat();
        }
        let rough = if self.rng.bool() { target.clone() } else { self.near(&target, reach) };
        let factors = self.factors(&rough);
        let product = self.held(&factors[0]) * self.held(&factors[1]);
        let addend = match self.rng.u8(..4) {
            0 => self.near(&-product, reach + self.digits as i32),
            // It cancels some of the product's leading bits.
            1 => {
                let digits = self.rng.u32(1..=self.digits);
                -Real::with_val(digits, product)
            }
            _ => target - product,
        };
        [factors, vec![addend]].concat()
    }

    fn quotient(&mut self) -> Vec<Real> {
        let (mut target, mut divisor) = (self.target(), self.number());
        let (binade, own) = (target.get_exp().unwrap_or(0) - 1, divisor.get_exp().unwrap_or(0) - 1);
        match self.rng.u8(..4) {
            // The quotient times the divisor is next to a number of the format, which is then the dividend.
            0 | 1 => {
                let bits = self.digits + self.rng.u32(0..=1);
                let (known, solved) = self.congruent(bits);
                divisor = self.scaled(&known, own);
                target = self.scaled(&solved, binade);
            }
            // Short ones have an exact product.
            2 => {
                let digits = self.rng.u32(1..=self.digits);
                divisor = Real::with_val(digits, divisor);
                target = Real::with_val((self.digits - digits).max(1), target);
            }
            _ => {}
        }
        vec![self.real(&target * &divisor), divisor]
    }

    fn square(&mut self) -> Real {
        let binade = binade(&mut self.rng, self.ty).div_euclid(2);
        let root = if self.rng.bool() {
            // Hensel's lemma gives the root of a residue that is 1 modulo 8, a bit at a time.
            let (bits, residue) =
                (self.digits + self.rng.u32(0..=2), (self.residue() >> 3u32 << 3u32) + 1u32);
            let mut root = Integer::from(1);
            for bit in 3..bits {
                if (root.clone().square() - &residue).get_bit(bit) {
                    root.set_bit(bit - 1, true);
                }
            }
            if self.rng.bool() {
                (Integer::from(1) << bits.saturating_sub(self.rng.u32(0..=1))) - root
            } else {
                root
            }
        } else {
            Integer::from(1 << self.digits | pattern(&mut self.rng, self.digits))
        };
        placed(self.real(root), binade).square()
    }

    /// The arguments around each place at which the result's class or its flags change, or it stops being 1 or the
    /// argument itself.
    fn thresholds(&self, format: Format) -> Vec<u128> {
        let result = self.oracle.signature().result;
        let kind = |ordinal: i128| {
            let argument = Float::from_ordinal(format, ordinal);
            let step = self.oracle.round(&[argument.bits()]).ok()?;
            let value = result.to_float(step.bits);
            let equals = [argument.abs(), Float::one(format)]
                .map(|other| value.abs().compare(other).map(|order| order.is_eq()));
            Some((value.class(), value.is_negative(), equals, step.flags.bits() >> 1))
        };
        let most = Float::largest(format, false).ordinal();
        let step = (most / STRETCHES).max(1);
        let mut ends: Vec<i128> = (-STRETCHES..=STRETCHES).map(|at| (at * step).clamp(-most, most)).collect();
        ends.extend([-most, -1, 1, most]);
        ends.sort_unstable();
        let mut found = Vec::new();
        for pair in ends.windows(2) {
            let (mut low, last) = (pair[0], kind(pair[1]));
            // A stretch may hold several changes; a periodic function's are too many to follow.
            for _ in 0..4 {
                let (first, mut high) = (kind(low), pair[1]);
                if first == last {
                    break;
                }
                while high - low > 1 {
                    let middle = low + (high - low) / 2;
                    if kind(middle) == first { low = middle } else { high = middle }
                }
                found
                    .extend((high - NEIGHBOURS..high + NEIGHBOURS).map(|ordinal| ordinal.clamp(-most, most)));
                low = high;
            }
        }
        found.into_iter().map(|ordinal| Float::from_ordinal(format, ordinal).bits()).collect()
    }
}
