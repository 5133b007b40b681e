//! The exact path.

use fastrand::Rng;
use halfway_float::{Flags, Float, Format, IntType, Operation, Rounding, Type};
use halfway_oracle::Enclosure;
use halfway_program::Function;

use crate::support::{awkward, landmarks, oracle, scaled};

fn bits(values: &[f64]) -> Vec<u128> {
    values.iter().map(|value| value.to_bits().into()).collect()
}

fn round(spec: &str, inputs: &[f64], rounding: Rounding) -> (f64, Flags) {
    let step = oracle(spec, &vec![Type::F64; inputs.len()], Type::F64, rounding).round(&bits(inputs));
    let step = step.unwrap_or_else(|_| panic!("{spec} at {inputs:?} is undecided in {rounding}"));
    (f64::from_bits(step.bits as u64), step.flags)
}

#[test]
fn every_function_rounds_as_mpfr_does() {
    let mut rng = Rng::with_seed(1);
    for (&function, format) in Function::ALL.iter().flat_map(|f| [(f, Format::F16), (f, Format::F64)]) {
        let ty = Type::Float(format);
        let spec = format!("{}({})", function.name(), ["x", "x, y"][function.arity() - 1]);
        for rounding in Rounding::IEEE {
            let oracle = oracle(&spec, &vec![ty; function.arity()], ty, rounding);
            let random: Vec<_> = (0..scaled(40)).map(|_| awkward(&mut rng, ty)).collect();
            for x in landmarks(ty).into_iter().chain(random) {
                let y = if rng.bool() { awkward(&mut rng, ty) } else { rng.choice(landmarks(ty)).unwrap() };
                let inputs = &[x, y][..function.arity()];
                let operands: Vec<_> = inputs.iter().map(|&bits| Float::from_bits(format, bits)).collect();
                let want = function.apply(&operands, format, rounding.into());
                assert_eq!(oracle.round(inputs), Ok(want.into()), "{spec} at {operands:?} in {rounding}");
            }
        }
    }
}

#[test]
fn rational_arithmetic_has_the_flags_and_zeros_of_ieee_754() {
    let ty = Type::Float(Format::E5M2);
    // The factor keeps each spec from being recognised as one operation.
    for (spec, operation) in [("x + y", Operation::Add), ("x * y", Operation::Mul), ("x / y", Operation::Div)]
    {
        for rounding in Rounding::IEEE {
            let oracle = oracle(&format!("({spec}) * 1"), &[ty, ty], Format::ieee(4, 3).into(), rounding);
            for inputs in (0..256).flat_map(|x| (0..256).step_by(31).map(move |y| [x, (x + y + 4) % 256])) {
                let operands = inputs.map(|bits| ty.to_float(bits));
                let want = operation.apply(&operands, Format::ieee(4, 3), rounding.into());
                assert_eq!(oracle.round(&inputs), Ok(want.into()), "{spec} at {operands:?} in {rounding}");
            }
        }
    }
}

#[test]
fn exact_cases_are_exact_in_every_mode() {
    let cases: &[(&str, &[f64], f64)] = &[
        ("sqrt(x) + 1", &[4.0], 3.0),
        ("sqrt(x) * sqrt(x)", &[0.1], 0.1),
        ("sqrt(x) * sqrt(y)", &[2.0, 18.0], 6.0),
        ("sqrt(x + 2 * sqrt(y)) - sqrt(y)", &[3.0, 2.0], 1.0),
        ("cbrt(x) * cbrt(x) * cbrt(x)", &[1e300], 1e300),
        ("pow(x, 1/3)", &[27.0], 3.0),
        ("pow(x, y)", &[4.0, 0.5], 2.0),
        ("pow(x, y)", &[2.0, 1000.0], 2f64.powi(1000)),
        ("sqrt(x / 9) * 3", &[1.0], 1.0),
        ("hypot(x / 10, y / 10) * 10", &[3.0, 4.0], 5.0),
        ("log2(x)", &[8.0], 3.0),
        ("log(x) / log(2)", &[8.0], 3.0),
        ("log10(x / 1000)", &[1.0], -3.0),
        ("exp10(x) * 100", &[-2.0], 1.0),
        ("exp(log(x))", &[0.3], 0.3),
        ("log(exp(x))", &[1e300], 1e300),
        ("exp2(y * log2(x))", &[9.0, 1.5], 27.0),
        ("exp(x) * exp(-x)", &[1e30], 1.0),
        ("sin(x) / sin(y)", &[2.0, -2.0], -1.0),
        ("sin(x * pi / 180)", &[30.0], 0.5),
        ("cos(pi * x)", &[1.0], -1.0),
        ("tan(pi * x)", &[0.75], -1.0),
        ("acos(x) / pi", &[-1.0], 1.0),
        ("atan2(x, y) * 180 / pi", &[3.0, -3.0], 135.0),
        ("floor(sqrt(x) * sqrt(x))", &[7.0], 7.0),
        ("fmod(x, 0.1) * 10", &[0.25], 0.5),
        ("tanpi(x / 12)", &[9.0], -1.0),
        ("asinpi(x) * 6", &[-0.5], -1.0),
        ("acospi(x) * 3", &[-0.5], 2.0),
        ("atanpi(x / 3)", &[3.0], 0.25),
        ("atan2pi(x / 10, y / 10)", &[3.0, -3.0], 0.75),
        ("exp2m1(x) + 1", &[1000.0], 2f64.powi(1000)),
        ("exp10m1(x) * 100", &[-2.0], -99.0),
        ("exp2m1(log2(x))", &[7.0], 6.0),
        ("log2p1(x)", &[-0.875], -3.0),
        ("pown(x / 10, y) * 1000", &[-3.0, 3.0], -27.0),
        ("compound(x / 100, y) * 10000", &[5.0, 2.0], 11025.0),
        ("rootn(x / 1000, y) * 3", &[-27.0, -3.0], -10.0),
        ("rootn(x, y)", &[2f64.powi(1000), 500.0], 4.0),
        ("pown(rootn(x, y), y)", &[3.0, 5.0], 3.0),
        ("j1(x) / j1(y)", &[2.0, -2.0], -1.0),
    ];
    for (&(spec, inputs, want), rounding) in
        cases.iter().flat_map(|case| Rounding::IEEE.map(|mode| (case, mode)))
    {
        assert_eq!(round(spec, inputs, rounding), (want, Flags::NONE), "{spec} in {rounding}");
    }
}

#[test]
fn a_cancellation_is_negative_only_when_rounding_down() {
    for spec in ["x - x", "sqrt(x) * sqrt(x) - x", "exp(x) - exp(y)", "sin(x) + sin(-y)", "pi * x - y * pi"] {
        for rounding in Rounding::IEEE {
            let (zero, flags) = round(spec, &[0.1, 0.1], rounding);
            assert_eq!(
                (zero, zero.is_sign_negative(), flags),
                (0.0, rounding == Rounding::Down, Flags::NONE),
                "{spec}"
            );
        }
    }
}

#[test]
fn a_value_that_hugs_a_number_rounds_to_its_side() {
    let below = |x: f64| (x.next_down(), x);
    let above = |x: f64| (x, x.next_up());
    let cases = [
        ("tanh(x)", 1e30, below(1.0)),
        ("1 / (1 + exp(-x))", 1e30, below(1.0)),
        ("exp(x) / (1 + exp(x))", 1e30, below(1.0)),
        ("(exp(x) - exp(-x)) / (exp(x) + exp(-x))", 1e300, below(1.0)),
        ("log(1 + exp(x))", 1e30, above(1e30)),
        ("x * (1 + erf(x / sqrt(2))) / 2", 1e30, below(1e30)),
        ("sin(x)", 1e-300, below(1e-300)),
        ("(exp(x) - 1) / x", 1e-300, above(1.0)),
        ("(1 - cos(x)) / (x * x)", 5e-324, below(0.5)),
        ("j0(x)", 1e-300, below(1.0)),
        ("j0(x / 3)", 1e-300, below(1.0)),
        ("j1(2 * x)", 1e-300, below(1e-300)),
        ("atanpi(x)", 1e300, below(0.5)),
        ("exp10m1(x)", -1e300, above(-1.0)),
        ("rootn(3, x)", 1e300, above(1.0)),
        ("compound(x, 1e10)", -1e-300, below(1.0)),
        ("round(cosh(x))", 1e6, above(f64::MAX)),
        ("exp(x)", -1e300, above(0.0)),
        ("exp(exp(x))", 1e300, above(f64::MAX)),
    ];
    for (spec, x, want) in cases {
        assert_eq!((round(spec, &[x], Rounding::Down).0, round(spec, &[x], Rounding::Up).0), want, "{spec}");
    }
}

#[test]
fn a_signalling_nan_is_never_absorbed() {
    let signalling = f64::from_bits(0x7FF0_0000_0000_0001);
    let cases = [
        ("pow(x, y)", 0.0, 1.0),
        ("pow(y, -x)", 1.0, 1.0),
        ("hypot(y, fabs(x))", f64::INFINITY, f64::INFINITY),
        ("pown(x, y)", 0.0, 1.0),
        ("compound(x, y)", -0.0, 1.0),
    ];
    for (spec, y, want) in cases {
        assert_eq!(round(spec, &[f64::NAN, y], Rounding::NearestEven), (want, Flags::NONE), "{spec}");
        let (got, flags) = round(spec, &[signalling, y], Rounding::NearestEven);
        assert_eq!((got.to_bits(), flags), (f64::NAN.to_bits(), Flags::INVALID), "{spec}");
    }
}

#[test]
fn an_inexact_argument_beside_a_pole_gets_the_poles_side() {
    for (spec, want) in
        [("tanpi(0.5 + x / 3) * x", -3.0 / std::f64::consts::PI), ("tgamma(x / 3 - 1) * x", -3.0)]
    {
        let got = round(spec, &[1e-200], Rounding::NearestEven).0;
        assert!((got - want).abs() < 1e-15, "{spec} gives {got}");
    }
}

#[test]
fn an_identity_that_cannot_be_proved_is_undecided() {
    let spec = |rounding| oracle("tan(x) * cos(x) / sin(x)", &[Type::F32], Type::F32, rounding);
    assert_eq!(spec(Rounding::NearestEven).value(&[0x4000_0000]), Ok(0x3F80_0000));
    assert!(spec(Rounding::NearestEven).round(&[0x4000_0000]).is_err());
    assert_eq!(spec(Rounding::Up).value(&[0x4000_0000]).unwrap_err().precision, 4096);
}

#[test]
fn an_identity_of_exponentials_is_exact_wherever_its_parts_are_finite() {
    let of = |spec, rounding| oracle(spec, &[Type::F64; 2], Type::F64, rounding);
    for (spec, want) in [
        ("sin(x) * sin(x) + cos(x) * cos(x)", 1.0),
        ("pow(cosh(x * y), 2) - pow(sinh(y * x), 2)", 1.0),
        ("sin(x + y) - sin(x) * cos(y) - cos(x) * sin(y) - 2", -2.0),
        ("sqrt(4 * cos(log(x)) * cos(log(x)) - 2 * cos(2 * log(x)) + 2)", 2.0),
        ("exp2(x) * exp10(y) / (4 * exp10(y) * exp2(x))", 0.25),
        ("(expm1(x) + 1) * exp(y - x) / exp(y)", 1.0),
    ] {
        for oracle in Rounding::IEEE.map(|rounding| of(spec, rounding)) {
            assert_eq!(oracle.value(&bits(&[1.7, 0.3])), Ok(bits(&[want])[0]), "{spec}");
            assert_eq!(oracle.ulp_error(&bits(&[1.7, 0.3]), bits(&[want])[0] - 1), Ok(0.5), "{spec}");
            for x in [f64::INFINITY, f64::NAN] {
                assert!(Type::F64.is_nan(oracle.value(&bits(&[x, 0.3])).unwrap()), "{spec}");
            }
        }
    }
    for spec in [
        "sin(x) * sin(x) - cos(x) * cos(x)",
        "exp(x) * exp(-y)",
        "exp2(x) / exp(x)",
        "sinh(x) * sinh(x) + cos(x) * cos(x)",
    ] {
        let (oracle, inputs) = (of(spec, Rounding::Up), bits(&[1.7, 0.3]));
        assert_eq!(oracle.value(&inputs), oracle.round(&inputs).map(|step| step.bits), "{spec}");
    }
}

#[test]
fn only_the_branch_taken_raises_exceptions() {
    assert_eq!(round("x == 0 ? 1 : 1 / x", &[0.0], Rounding::Up), (1.0, Flags::NONE));
    assert_eq!(round("1 / (1 / x)", &[0.0], Rounding::Up), (0.0, Flags::DIVIDE_BY_ZERO));
}

#[test]
fn integer_and_fp8_results_saturate() {
    let value = |spec, x: f64, ty: Type, rounding| {
        oracle(spec, &[Type::F64], ty, rounding).value(&bits(&[x])).unwrap()
    };
    let int = IntType::I32.into();
    assert_eq!(Rounding::IEEE.map(|mode| value("x / 2", 5.0, int, mode)), [2, 2, 3, 2, 3]);
    assert_eq!([1e30, f64::NAN].map(|x| value("exp(x)", x, int, Rounding::Down)), [0x7FFF_FFFF, 0]);
    assert_eq!(value("tanh(x)", 1e30, int, Rounding::Down), 0);
    assert_eq!(value("x * 3", 1e3, Format::E4M3.into(), Rounding::NearestEven), 0x7E);
    assert_eq!(value("exp(x)", 1e3, Format::E5M2.into(), Rounding::NearestEven), 0x7B);
}

#[test]
fn errors_are_in_ulps_of_the_exact_value() {
    let half = Type::Float(Format::F16);
    let fma = oracle("x * y + z", &[half; 3], half, Rounding::NearestEven);
    assert_eq!(fma.enclose(&[0xF8A6, 0x3B09, 0xB944], 64), Ok(Enclosure::Exact((-17_145_857, 512).into())));
    assert_eq!(fma.ulp_error(&[0xF8A6, 0x3B09, 0xB944], 0xF816), Ok(16.001953125 / 32.0));
    let error = |spec, x: f64, got: f64| {
        oracle(spec, &[Type::F64], Type::F64, Rounding::TowardZero)
            .ulp_error(&bits(&[x]), got.to_bits().into())
    };
    assert_eq!(error("tanh(x)", 1e30, 1f64.next_down()), Ok(1.0));
    assert_eq!(error("exp(x)", -1e30, 1.5e-323), Ok(3.0));
    // Far above the result, the error is the exact value's significand: e^(2^40) = 1.1... * 2^k.
    let doublings = rug::Float::with_val(256, 1u64 << 40) / rug::Float::with_val(256, 2).ln();
    assert_eq!(error("exp(x)", 2f64.powi(40), 1.0), Ok((doublings.fract().exp2() << 52u32).to_f64()));
}
