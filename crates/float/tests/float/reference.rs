//! An independent slow reference: MPFR does the arithmetic and all rounding but ties away.

use halfway_float::{Env, Flags, Float, Flush, Format, Operation, Rounding, Tininess};
use rug::Float as Big;
use rug::float::Round;
use rug::ops::{AddAssignRound, DivAssignRound, MulAssignRound, SubAssignRound};

/// More than twice any precision, so that rounding to odd here and then to a format rounds once.
const WORKING: u32 = 256;

/// The value of a bit pattern, decoded without the crate's help.
pub fn decode(x: Float) -> Big {
    let format = x.format();
    let field = (x.bits() >> format.exponent_shift()) as i32 & ((1 << format.exponent_bits()) - 1);
    let fraction = x.bits() & ((1 << (format.precision() - 1)) - 1);
    let top = field == (1 << format.exponent_bits()) - 1;
    let magnitude = if top && format.has_infinity() {
        Big::with_val(WORKING, if fraction == 0 { f64::INFINITY } else { f64::NAN })
    } else if top && fraction == format.fraction_mask() {
        Big::with_val(WORKING, f64::NAN)
    } else {
        let significand =
            (Big::with_val(WORKING, fraction) >> (format.precision() - 1)) + i32::from(field != 0);
        significand << (field.max(1) - format.bias())
    };
    if x.bits() >> (format.width() - 1) == 1 { -magnitude } else { magnitude }
}

fn unrounded(operation: Operation, operands: &[Big], rounding: Rounding) -> Big {
    let compute = |round| {
        let mut x = operands[0].clone();
        let order = match operation {
            Operation::Add => x.add_assign_round(&operands[1], round),
            Operation::Sub => x.sub_assign_round(&operands[1], round),
            Operation::Mul => x.mul_assign_round(&operands[1], round),
            Operation::Div => x.div_assign_round(&operands[1], round),
            Operation::Fma => x.mul_add_round(&operands[1], &operands[2], round),
            Operation::Sqrt => x.sqrt_round(round),
            Operation::Convert => std::cmp::Ordering::Equal,
            Operation::RoundToIntegral(direction) => return (to_integer(&x, direction), true),
        };
        (x, order.is_eq())
    };
    let (cut, exact) = compute(Round::Zero);
    if exact {
        return if rounding == Rounding::Down { compute(Round::Down).0 } else { cut };
    }
    // One more bit, set, stands for all that was cut.
    let half_ulp = cut.clone().signum() << (cut.get_exp().unwrap() - WORKING as i32 - 1);
    Big::with_val(WORKING + 1, &cut + &half_ulp)
}

fn to_integer(x: &Big, rounding: Rounding) -> Big {
    let x = x.clone();
    match rounding {
        Rounding::NearestEven => x.round_even(),
        Rounding::NearestAway => x.round(),
        Rounding::TowardZero => x.trunc(),
        Rounding::Up => x.ceil(),
        Rounding::Down => x.floor(),
        Rounding::Odd if x.is_integer() || !x.is_finite() => x,
        Rounding::Odd => ((x.clone() / 2u32).trunc() * 2u32) + x.signum(),
    }
}

/// The result and flags for operands that are not NaNs.
pub fn apply(operation: Operation, operands: &[Float], format: Format, env: Env) -> (Big, Flags) {
    let power = |exponent: i32| Big::with_val(WORKING, 1) << exponent;
    let read = |x: &Float| {
        let value = decode(*x);
        let subnormal = value.clone().abs() < power(x.format().min_exponent());
        if env.flush_operands && subnormal { Big::new(WORKING).copysign(&value) } else { value }
    };
    let operands: Vec<_> = operands.iter().map(read).collect();
    let exact = unrounded(operation, &operands, env.rounding);
    let steps = if format.has_infinity() { 1u32 } else { 2 };
    let largest = (power(1) - power(1 - format.precision() as i32) * steps) << format.max_exponent();
    let beyond = |finite: bool| {
        let infinity = Big::with_val(WORKING, if format.has_infinity() { f64::INFINITY } else { f64::NAN });
        if finite || env.saturate { largest.clone() } else { infinity }.copysign(&exact)
    };
    let Some(exponent) = exact.get_exp() else {
        let pole = operation == Operation::Div && operands[0].is_finite();
        return match () {
            () if exact.is_nan() => (exact, Flags::INVALID),
            () if exact.is_zero() => (exact, Flags::NONE),
            () => (beyond(false), Flags::DIVIDE_BY_ZERO.when(pole)),
        };
    };
    let on_grid = |unit: i32| to_integer(&(exact.clone() >> unit), env.rounding) << unit;
    let unit = exponent - format.precision() as i32;
    let (unbounded, rounded) = (on_grid(unit), on_grid(unit.max(format.min_ulp_exponent())));
    if rounded.clone().abs() > largest {
        let toward_zero =
            [Rounding::TowardZero, Rounding::Odd, if exact < 0 { Rounding::Up } else { Rounding::Down }];
        return (beyond(toward_zero.contains(&env.rounding)), Flags::OVERFLOW | Flags::INEXACT);
    }
    let below_normal = |x: &Big| x.clone().abs() < power(format.min_exponent());
    let tiny = below_normal(if env.tininess == Tininess::BeforeRounding { &exact } else { &unbounded });
    let subnormal = below_normal(&rounded) && !rounded.is_zero();
    if env.flush_result == Flush::Tiny && tiny || env.flush_result == Flush::Subnormal && subnormal {
        return (Big::new(WORKING).copysign(&exact), Flags::UNDERFLOW | Flags::INEXACT);
    }
    let inexact = rounded != exact;
    (rounded, Flags::INEXACT.when(inexact) | Flags::UNDERFLOW.when(inexact && tiny))
}
