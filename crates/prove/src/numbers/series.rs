//! Taylor coefficients of the functions of one argument.
//!
//! `coefficients(f, X, n)[k]` holds `f^(k)(x) / k!` for every `x` in `X`. At a point that gives a Taylor
//! polynomial, and over a range Lagrange's remainder. Values come from MPFR, rounded outward, and the
//! higher coefficients from recurrences in interval arithmetic.

use halfway_program::Function;

use super::Toward::{Down, Up};
use super::{Interval, Real, Toward};

type Series = Vec<Interval>;

/// The range of a function that is monotonic and finite on `x`.
pub(crate) fn monotonic(function: Function, x: Interval) -> Option<Interval> {
    let at = |x: Real| {
        let argument = [x.to_mpfr()?];
        let end = |toward: Toward| Real::from_mpfr(&function.mpfr(&argument, 128, toward.mpfr()).0, toward);
        Some(Interval { low: end(Down)?, high: end(Up)? })
    };
    let first = at(x.low)?;
    Some(if x.single().is_some() { first } else { first.hull(at(x.high)?) })
}

/// The first `count` coefficients; `None` if the function has no rule here, or is not smooth on `x`.
pub(crate) fn coefficients(function: Function, x: Interval, count: usize) -> Option<Series> {
    use Function as F;
    let (one, half) = (Interval::ONE, Interval::ONE.scaled(-1));
    let log = |base| monotonic(F::Log, Interval::integer(base));
    let value = || monotonic(function, x);
    let line = |start: Interval| [start, one];
    // The series of `constant + sign * x^2`.
    let parabola =
        |constant: Interval, sign: Interval| [constant + sign * x.power(2), sign * x.scaled(1), sign];
    let inverse = |base: &[Interval]| power(base, -one, base[0].recip()?, count);
    let inverse_root = |base: &[Interval]| power(base, -half, monotonic(F::Rsqrt, base[0])?, count);
    let mut series = match function {
        F::Recip => inverse(&line(x))?,
        F::Sqrt => power(&line(x), half, value()?, count)?,
        F::Rsqrt => inverse_root(&line(x))?,
        F::Cbrt => power(&line(x), fraction(3), value()?, count)?,
        F::Exp => exponential(&line(x), value()?, count),
        F::Exp2 => exponential(&[x, log(2)?], value()?, count),
        F::Exp10 => exponential(&[x, log(10)?], value()?, count),
        F::Expm1 => integral(value()?, &coefficients(F::Exp, x, count)?, one),
        F::Log => integral(value()?, &inverse(&line(x))?, one),
        F::Log2 => integral(value()?, &inverse(&line(x))?, log(2)?.recip()?),
        F::Log10 => integral(value()?, &inverse(&line(x))?, log(10)?.recip()?),
        F::Log1p => integral(value()?, &inverse(&line(x + one))?, one),
        F::Sin | F::Cos | F::SinPi | F::CosPi => wave(function, x, count)?,
        F::Sinh | F::Cosh => {
            let (sinh, cosh) = (monotonic(F::Sinh, x)?, monotonic(F::Cosh, x.abs())?);
            cycle(&if function == F::Sinh { [sinh, cosh] } else { [cosh, sinh] }, one, count)
        }
        F::Tan => quotient(&wave(F::Sin, x, count)?, &wave(F::Cos, x, count)?)?,
        F::Tanh => quotient(&coefficients(F::Sinh, x, count)?, &coefficients(F::Cosh, x, count)?)?,
        F::Atan => integral(value()?, &inverse(&parabola(one, one))?, one),
        F::Atanh => integral(value()?, &inverse(&parabola(one, -one))?, one),
        F::Asin => integral(value()?, &inverse_root(&parabola(one, -one))?, one),
        F::Acos => integral(value()?, &inverse_root(&parabola(one, -one))?, -one),
        F::Asinh => integral(value()?, &inverse_root(&parabola(one, one))?, one),
        F::Acosh => integral(value()?, &inverse_root(&parabola(-one, one))?, one),
        F::Erf | F::Erfc => {
            let exponent = parabola(Interval::ZERO, -one);
            let bell = exponential(&exponent, monotonic(F::Exp, exponent[0])?, count);
            let factor = monotonic(F::Rsqrt, Interval::pi())?.scaled(1);
            integral(value()?, &bell, if function == F::Erf { factor } else { -factor })
        }
        _ => return None,
    };
    series.truncate(count);
    Some(series)
}

fn whole(n: usize) -> Interval {
    Interval::integer(n as i128)
}

/// `1 / n`.
fn fraction(n: usize) -> Interval {
    whole(n).recip().expect("n is positive")
}

/// `w = u^a` from its first coefficient, by `u w' = a u' w`.
fn power(u: &[Interval], a: Interval, first: Interval, count: usize) -> Option<Series> {
    let (inverse, mut w) = (u[0].recip()?, vec![first]);
    for k in 1..count {
        let terms = (1..u.len().min(k + 1)).map(|j| (a * whole(j) - whole(k - j)) * u[j] * w[k - j]);
        w.push(terms.fold(Interval::ZERO, |sum, term| sum + term) * inverse * fraction(k));
    }
    Some(w)
}

/// `w = exp(u)` from its first coefficient, by `w' = u' w`.
fn exponential(u: &[Interval], first: Interval, count: usize) -> Series {
    let mut w = vec![first];
    for k in 1..count {
        let terms = (1..u.len().min(k + 1)).map(|j| whole(j) * u[j] * w[k - j]);
        w.push(terms.fold(Interval::ZERO, |sum, term| sum + term) * fraction(k));
    }
    w
}

/// The function with this value whose derivative is `factor` times `slope`.
fn integral(value: Interval, slope: &[Interval], factor: Interval) -> Series {
    let rest = slope.iter().enumerate().map(|(k, &coefficient)| coefficient * factor * fraction(k + 1));
    std::iter::once(value).chain(rest).collect()
}

fn quotient(u: &[Interval], v: &[Interval]) -> Option<Series> {
    let (inverse, mut w) = (v[0].recip()?, Series::new());
    for k in 0..u.len() {
        w.push((1..=k).fold(u[k], |rest, j| rest - v[j] * w[k - j]) * inverse);
    }
    Some(w)
}

/// The function whose `k`th derivative is `rate^k` times the `k`th of the repeating `derivatives`.
fn cycle(derivatives: &[Interval], rate: Interval, count: usize) -> Series {
    let factors = exponential(&[Interval::ZERO, rate], Interval::ONE, count);
    factors.iter().zip(derivatives.iter().cycle()).map(|(&factor, &derivative)| factor * derivative).collect()
}

fn wave(function: Function, x: Interval, count: usize) -> Option<Series> {
    let (pair, rate) = match function {
        Function::Sin | Function::Cos => ([Function::Sin, Function::Cos], Interval::ONE),
        _ => ([Function::SinPi, Function::CosPi], Interval::pi()),
    };
    let middle = Interval::point(x.middle());
    // Reducing a huge argument costs as many bits as its exponent; no format goes beyond 2^16384.
    (middle.most().binade() <= 1 << 14).then_some(())?;
    // Neither function moves faster than `rate`.
    let drift = Interval::within(((x - middle) * rate).most());
    let range = |function| (monotonic(function, middle)? + drift).meet(Interval::within(Real::ONE));
    let (sin, cos) = (range(pair[0])?, range(pair[1])?);
    Some(cycle(
        &if function == pair[0] { [sin, cos, -sin, -cos] } else { [cos, -sin, -cos, sin] },
        rate,
        count,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taylor_polynomial_with_its_remainder_holds_the_value_tightly() {
        let step = Interval::ONE.scaled(-8);
        for &function in Function::ALL.iter().filter(|function| function.arity() == 1) {
            let start = Interval::integer(if function == Function::Acosh { 11 } else { 3 }).scaled(-3);
            let Some(mut series) = coefficients(function, start, 9) else {
                assert!(matches!(function, Function::Gamma | Function::LogGamma));
                continue;
            };
            series.push(coefficients(function, start.hull(start + step), 10).unwrap()[9]);
            let sum = series.iter().rev().fold(Interval::ZERO, |sum, &coefficient| sum * step + coefficient);
            assert!(sum.holds(monotonic(function, start + step).unwrap()), "{function:?}");
            assert!(sum.width().binade() < -55, "{function:?}");
        }
    }
}
