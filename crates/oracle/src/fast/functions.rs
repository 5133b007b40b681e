//! Which nodes each function becomes.

use halfway_float::Rounding;
use halfway_program::Function;

use super::number::Number;
use super::trigonometric::Angle;

/// Constant integer exponents up to this become products, which are exact where they can be.
const SMALL_EXPONENT: f64 = 64.0;

pub(super) fn apply<'a>(function: Function, operands: &[Number<'a>]) -> Number<'a> {
    let (x, y) = (operands[0], operands[operands.len() - 1]);
    let one = x.constant(1.0);
    let result = match function {
        Function::Recip => one / x,
        Function::Sqrt => x.sqrt(),
        Function::Rsqrt => one / x.sqrt(),
        Function::Cbrt => x.cbrt(),
        Function::Exp => x.exp(),
        Function::Exp2 => x.exp_in_base(2),
        Function::Exp10 => x.exp_in_base(10),
        Function::Expm1 => x.expm1(),
        Function::Log => x.ln(),
        Function::Log2 => x.log2(),
        Function::Log10 => x.log10(),
        Function::Log1p => x.log1p(),
        Function::Sin => Angle::from_radians(x).sin(),
        Function::Cos => Angle::from_radians(x).cos(),
        Function::Tan => Angle::from_radians(x).tan(),
        Function::SinPi => Angle::from_half_turns(x).sin(),
        Function::CosPi => Angle::from_half_turns(x).cos(),
        Function::Asin => x.asin(),
        Function::Acos => x.acos(),
        Function::Atan => x.atan(),
        Function::Atan2 => x.atan2(y),
        Function::Sinh => x.sinh(),
        Function::Cosh => x.cosh(),
        Function::Tanh => x.tanh(),
        Function::Asinh => x.asinh(),
        Function::Acosh => x.acosh(),
        Function::Atanh => x.atanh(),
        Function::Erf => x.erf(),
        Function::Erfc => x.erfc(),
        Function::Gamma => x.gamma(),
        Function::LogGamma => x.log_gamma(),
        Function::Pow => constant_power(x, y).unwrap_or_else(|| x.pow(y)),
        Function::Hypot => {
            let infinite = x.head.is_infinite() | y.head.is_infinite();
            (x.square() + y.square()).sqrt().except(infinite, x.lanes().float(f64::INFINITY))
        }
        Function::Fmod => remainder(x, y, Rounding::TowardZero),
        Function::Remainder => remainder(x, y, Rounding::NearestEven),
    };
    result.unless(x.undecided | y.undecided)
}

/// `x^y` for a constant `y` that is a small multiple of 1/2.
fn constant_power<'a>(x: Number<'a>, y: Number<'a>) -> Option<Number<'a>> {
    let exponent = y.head.constant().filter(|_| y.tail.is_zero())?;
    if exponent == 0.0 || exponent.abs() > SMALL_EXPONENT || (2.0 * exponent).fract() != 0.0 {
        return None;
    }
    let (base, count) = match exponent.fract() == 0.0 {
        true => (x, exponent.abs() as u32),
        // Unlike the root, `pow` takes -0 and -inf as positive.
        false => (x.abs().when(x.head.is_special(), x).sqrt(), (2.0 * exponent.abs()) as u32),
    };
    let step = |power: Number<'a>, bit: u32| {
        if count >> bit & 1 == 1 { power.square() * base } else { power.square() }
    };
    let power = (0..count.ilog2()).rev().fold(base, step);
    Some(if exponent < 0.0 { x.constant(1.0) / power } else { power })
}

/// `x - n y`, where `n` is the quotient rounded to an integer.
fn remainder<'a>(x: Number<'a>, y: Number<'a>, direction: Rounding) -> Number<'a> {
    let rest = x - (x / y).to_integral(direction) * y;
    let rest = rest.except(rest.head.equals(0.0) & !rest.undecided, x.head * 0.0);
    x.when(x.head.is_finite() & y.head.is_infinite(), rest)
}
