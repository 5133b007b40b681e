//! What each function of one argument does to an interval: its range, and its Taylor coefficients.
//!
//! The coefficients `f^(i)(u) / i!` come from the function's differential equation, in interval arithmetic.
//! For a point `u` they are the terms of the series; for a wide `u` they bound Lagrange's remainder.

use halfway_program::Function::{self, *};
use rug::float::Round;
use rug::ops::Pow as _;
use rug::{Float, Rational};

use super::Interval;

/// An angle beyond two to this power is not reduced: that would take as many bits of pi.
const LARGEST_ANGLE_EXPONENT: i32 = 1 << 17;

/// Where the arguments lie with respect to a function's domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// The function is analytic at all of them.
    Inside,
    /// It is a NaN at all of them.
    Outside,
    /// Neither is known.
    Across,
}

pub(super) fn place(function: Function, u: &Interval) -> Place {
    let (inside, outside) = match function {
        Sqrt | Rsqrt | Log | Log2 | Log10 => (u.is_above(0), u.is_below(0)),
        Log1p => (u.is_above(-1), u.is_below(-1)),
        Acosh => (u.is_above(1), u.is_below(1)),
        Asin | Acos | Atanh => (u.is_above(-1) && u.is_below(1), u.is_above(1) || u.is_below(-1)),
        Recip | Cbrt => (u.is_above(0) || u.is_below(0), false),
        Tan => (keeps_sign(Cos, u), false),
        Gamma | LogGamma => (false, false),
        _ => (true, false),
    };
    match (inside, outside) {
        (true, _) => Place::Inside,
        (_, true) => Place::Outside,
        _ => Place::Across,
    }
}

/// Whether a sine or a cosine has no zero inside `u`. Its zeros are simple and at least 1 apart.
fn keeps_sign(wave: Function, u: &Interval) -> bool {
    let sign = |x: &Float| wave.mpfr(std::slice::from_ref(x), 2, Round::Zero).0.cmp0();
    is_short_angle(u) && (u.is_point() || sign(&u.low.value).map(|s| s.reverse()) != sign(&u.high.value))
}

fn is_short_angle(u: &Interval) -> bool {
    u.width() < 1 && u.magnitude().get_exp().is_none_or(|exponent| exponent <= LARGEST_ANGLE_EXPONENT)
}

/// The values on arguments that are [`Place::Inside`].
pub(super) fn range(function: Function, u: &Interval) -> Interval {
    let slope = match function {
        Sin => Cos,
        Cos => Sin,
        SinPi => CosPi,
        CosPi => SinPi,
        Cosh => return u.abs().map(Cosh),
        _ => return u.map(function),
    };
    if !is_short_angle(u) {
        return u.constant(-1).hull(u.constant(1));
    }
    let ends = u.map(function);
    if keeps_sign(slope, u) {
        return ends;
    }
    // There is one extremum inside, and it is a maximum if the wave rises at the lower end.
    let rises = slope.mpfr(std::slice::from_ref(&u.low.value), 2, Round::Zero).0 > 0;
    ends.hull(u.constant(if rises == matches!(function, Sin | SinPi) { 1 } else { -1 }))
}

/// `u^exponent` for `u > 0`, and an exponent that is not zero.
pub(super) fn power_range(u: &Interval, exponent: &Rational) -> Interval {
    let exponent = Interval::around(u.precision(), exponent);
    let with = |y: &Float| u.image(|x| Float::with_val_round(u.precision(), x.pow(y), Round::Down));
    let first = with(&exponent.low.value);
    if exponent.is_point() { first } else { first.hull(with(&exponent.high.value)) }
}

/// The first `count` coefficients of `u^exponent`, given the first: `u f' = exponent f`.
pub(super) fn power_series(
    value: Interval,
    u: &Interval,
    exponent: &Rational,
    count: usize,
) -> Vec<Interval> {
    let factor = |i: usize| Interval::around(u.precision(), (exponent.clone() + 1u32 - i) / i);
    recurrence(vec![value], count, |f, i| f[i - 1].mul(&factor(i)).div(u))
}

/// The first `count` coefficients, at least two, on arguments that are [`Place::Inside`].
pub(super) fn series(function: Function, u: &Interval, count: usize) -> Vec<Interval> {
    let value = range(function, u);
    let (one, pi) = (u.constant(1), || Interval::pi(u.precision()));
    let log = |base: i32| u.constant(base).map(Log);
    let power = |value, exponent: (i32, i32)| power_series(value, u, &exponent.into(), count);
    // `f'' = rate f'`
    let growth = |value: Interval, slope: Interval, rate: Interval| {
        recurrence(vec![value, slope], count, |f, i| f[i - 1].mul(&rate).times(1, i))
    };
    // `f'' = rate f`
    let wave = |value: Interval, slope: Interval, rate: Interval| {
        recurrence(vec![value, slope], count, |f, i| f[i - 2].mul(&rate).times(1, i * (i - 1)))
    };
    // `u f'' = -f'`
    let logarithm = |value: Interval, u: &Interval, scale: Interval| {
        recurrence(vec![value, one.div(&u.mul(&scale))], count, |f, i| f[i - 1].div(u).times(1 - i as i32, i))
    };
    // `f' = slope (q(u + h) / q(u))^(halves / 2)`, where `q'' = 2 bend`
    let inverse = |value: Interval, sign: i32, q: Interval, bend: i32, halves: i32| {
        let slope = if halves == -2 { one.div(&q) } else { q.map(Rsqrt) }.times(sign, 1);
        let (linear, quadratic) = (u.times(2 * bend, 1).div(&q), u.constant(bend).div(&q));
        integral(value, slope, count, |g, i| {
            let term =
                |j: usize, q: &Interval| g[i - j].mul(q).times(halves * j as i32 - 2 * (i - j) as i32, 2 * i);
            if i == 1 { term(1, &linear) } else { term(1, &linear).add(&term(2, &quadratic)) }
        })
    };
    let (one_minus_square, one_plus_square) = (|| one.sub(&u.square()), || one.add(&u.square()));
    // Near 1 the square may round to 1, where the factors still keep their signs.
    let inside_unit = || one_minus_square().intersection(one.sub(u).mul(&one.add(u)));
    match function {
        Recip => power(value, (-1, 1)),
        Sqrt => power(value, (1, 2)),
        Rsqrt => power(value, (-1, 2)),
        Cbrt => power(value, (1, 3)),
        Exp => growth(value.clone(), value, one.clone()),
        Expm1 => growth(value, u.map(Exp), one.clone()),
        Exp2 | Exp10 => {
            let rate = log(if function == Exp2 { 2 } else { 10 });
            growth(value.clone(), value.mul(&rate), rate)
        }
        Log => logarithm(value, u, one.clone()),
        Log1p => logarithm(value, &one.add(u), one.clone()),
        Log2 => logarithm(value, u, log(2)),
        Log10 => logarithm(value, u, log(10)),
        Sin => wave(value, range(Cos, u), u.constant(-1)),
        Cos => wave(value, range(Sin, u).negated(), u.constant(-1)),
        SinPi => wave(value, range(CosPi, u).mul(&pi()), pi().square().negated()),
        CosPi => wave(value, range(SinPi, u).mul(&pi()).negated(), pi().square().negated()),
        Sinh => wave(value, range(Cosh, u), one.clone()),
        Cosh => wave(value, range(Sinh, u), one.clone()),
        Tan => tangent(one.add(&value.square()), value, 1, count),
        Tanh => tangent(one.div(&range(Cosh, u).square()), value, -1, count),
        Asin => inverse(value, 1, inside_unit(), -1, -1),
        Acos => inverse(value, -1, inside_unit(), -1, -1),
        Atanh => inverse(value, 1, inside_unit(), -1, -2),
        Atan => inverse(value, 1, one_plus_square(), 1, -2),
        Asinh => inverse(value, 1, one_plus_square(), 1, -1),
        Acosh => inverse(value, 1, u.sub(&one).mul(&u.add(&one)), 1, -1),
        // `g = f'` has `g' = -2 u g`.
        Erf | Erfc => {
            let slope = u.square().negated().map(Exp).mul(&pi().map(Rsqrt));
            integral(value, slope.times(if function == Erf { 2 } else { -2 }, 1), count, |g, i| {
                let first = g[i - 1].mul(u);
                if i == 1 { first } else { first.add(&g[i - 2]) }.times(-2, i)
            })
        }
        Gamma | LogGamma | Pow | Atan2 | Hypot | Fmod | Remainder => {
            unreachable!("{function:?} has no series")
        }
    }
}

fn recurrence(
    mut terms: Vec<Interval>,
    count: usize,
    next: impl Fn(&[Interval], usize) -> Interval,
) -> Vec<Interval> {
    while terms.len() < count {
        terms.push(next(&terms, terms.len()));
    }
    terms
}

/// The series of a function from the recurrence of its derivative's.
fn integral(
    value: Interval,
    slope: Interval,
    count: usize,
    next: impl Fn(&[Interval], usize) -> Interval,
) -> Vec<Interval> {
    let derivative = recurrence(vec![slope], count - 1, next);
    [value].into_iter().chain(derivative.iter().zip(1..).map(|(term, i)| term.times(1, i))).collect()
}

/// `f' = 1 + sign f^2`
fn tangent(slope: Interval, value: Interval, sign: i32, count: usize) -> Vec<Interval> {
    recurrence(vec![value, slope], count, |f, i| {
        (1..i).fold(f[0].mul(&f[i - 1]), |sum, j| sum.add(&f[j].mul(&f[i - 1 - j]))).times(sign, i)
    })
}
