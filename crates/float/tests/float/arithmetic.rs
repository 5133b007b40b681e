//! Every operation against MPFR: exhaustively on 8-bit formats, on hard and seeded inputs elsewhere.

use halfway_float::Operation::{Add, Convert, Div, Fma, Mul, RoundToIntegral, Sqrt, Sub};
use halfway_float::{
    DefaultNan, Env, Flags, Float, Flush, Format, NanRule, Operation, Propagation, Rounding, Tininess,
};

use crate::reference;

const SMALL: [Format; 3] = [Format::E4M3, Format::E5M2, Format::ieee(3, 5)];
const LARGE: [Format; 7] =
    [Format::F16, Format::BF16, Format::F32, Format::F64, Format::F80, Format::F128, Format::ieee(15, 53)];

fn check(operation: Operation, operands: &[Float], format: Format, env: Env) {
    let got = operation.apply(operands, format, env);
    if operands.iter().any(|x| reference::decode(*x).is_nan()) {
        assert!(got.value.is_nan(), "{operation:?} {operands:?}");
        return;
    }
    let (want, flags) = reference::apply(operation, operands, format, env);
    let value = reference::decode(got.value);
    let same = value == want && value.is_sign_negative() == want.is_sign_negative()
        || value.is_nan() && want.is_nan();
    assert!(same && got.flags == flags, "{operation:?} {operands:?} {env:?}: {got:?}, not {want} ({flags})");
}

fn every(format: Format) -> impl Iterator<Item = Float> {
    (0..1 << format.width()).map(move |bits| Float::from_bits(format, bits))
}

fn seeded_env(rng: &mut fastrand::Rng) -> Env {
    Env {
        rounding: rng.choice([Rounding::IEEE.as_slice(), &[Rounding::Odd]].concat()).unwrap(),
        tininess: rng.choice([Tininess::BeforeRounding, Tininess::AfterRounding]).unwrap(),
        flush_operands: rng.u8(..4) == 0,
        flush_result: rng.choice([Flush::Never, Flush::Never, Flush::Tiny, Flush::Subnormal]).unwrap(),
        saturate: rng.u8(..8) == 0,
        nan: NanRule::default(),
    }
}

/// Runs of ones and lone bits make ties and long carries; the exponents favour the format's edges.
fn hard_value(rng: &mut fastrand::Rng, format: Format) -> Float {
    let bits = format.fraction_bits();
    let run = |rng: &mut fastrand::Rng| (1u128 << rng.u32(..=bits)) - (1 << rng.u32(..=bits) >> 1).min(1);
    let fraction = match rng.u8(..4) {
        0 => rng.u128(..),
        1 => run(rng) ^ run(rng),
        2 => 1 << rng.u32(..bits) | 1 << rng.u32(..bits),
        _ => rng.u128(..) << rng.u32(..=bits),
    };
    let top = format.top_exponent_field() as i32;
    let centre = rng.choice([0, top / 4, top / 2, top / 2, top / 2, top * 3 / 4, top]).unwrap();
    let spread = rng.choice([1, 3, bits as i32 + 3]).unwrap();
    let field = (centre + rng.i32(-spread..=spread)).clamp(0, top);
    Float::from_fields(format, rng.bool(), field as u32, fraction & format.fraction_mask())
}

#[test]
fn every_pair_of_8_bit_values() {
    let mut rng = fastrand::Rng::with_seed(1);
    for format in SMALL {
        for (a, b) in every(format).flat_map(|a| every(format).map(move |b| (a, b))) {
            for operation in [Add, Mul, Div] {
                Rounding::IEEE.into_iter().for_each(|mode| check(operation, &[a, b], format, mode.into()));
            }
            check(rng.choice([Add, Sub, Mul, Div]).unwrap(), &[a, b], format, seeded_env(&mut rng));
        }
    }
}

/// An fma sees its first two operands through their product, so one pair stands for all with that
/// product. `HALFWAY_TEST_SCALE` above 1 runs every triple.
#[test]
fn fma_of_every_8_bit_product_and_addend() {
    let every_triple = std::env::var("HALFWAY_TEST_SCALE").is_ok_and(|scale| scale != "1");
    for format in [Format::E4M3, Format::E5M2] {
        let mut seen = std::collections::HashSet::new();
        for (a, b) in every(format).flat_map(|a| every(format).map(move |b| (a, b))) {
            if seen.insert((a.to_f64() * b.to_f64()).to_bits()) || every_triple {
                for (c, mode) in every(format).flat_map(|c| Rounding::IEEE.map(|mode| (c, mode))) {
                    check(Fma, &[a, b, c], format, mode.into());
                }
            }
        }
    }
}

#[test]
fn roots_and_conversions_of_every_8_bit_and_half_value() {
    for mode in Rounding::IEEE {
        for (from, a) in SMALL.into_iter().flat_map(|format| every(format).map(move |a| (format, a))) {
            check(Sqrt, &[a], from, mode.into());
            check(RoundToIntegral(mode), &[a], from, Env::default());
            SMALL.into_iter().chain(LARGE).for_each(|to| check(Convert, &[a], to, mode.into()));
        }
        every(Format::F16).for_each(|a| check(Convert, &[a], Format::E4M3, mode.into()));
    }
}

#[test]
fn hard_and_seeded_values_of_wide_and_mixed_formats() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..400_000 {
        let (format, env) = (rng.choice(LARGE).unwrap(), seeded_env(&mut rng));
        let from = if rng.u8(..4) == 0 { rng.choice(LARGE).unwrap() } else { format };
        let direction = rng.choice(Rounding::IEEE).unwrap();
        let operation =
            rng.choice([Add, Sub, Mul, Div, Sqrt, Fma, Fma, Convert, RoundToIntegral(direction)]).unwrap();
        let mut operands: Vec<_> = (0..operation.arity()).map(|_| hard_value(&mut rng, from)).collect();
        // Undo the operation, so that the result cancels, is exact, or nearly so.
        if rng.bool() {
            let product = |x, y| Mul.apply(&[x, y], from, direction.into()).value;
            match operation {
                Fma => operands[2] = product(operands[0], operands[1]).negate(),
                Div => operands[0] = product(operands[0], operands[1]),
                Sqrt => operands[0] = product(operands[0], operands[0]),
                Sub => operands[1] = operands[0].next_down(),
                _ => {}
            }
        }
        check(operation, &operands, format, env);
    }
}

#[test]
fn doubles_agree_with_this_processor() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..100_000 {
        let operands = [(); 3].map(|()| hard_value(&mut rng, Format::F64));
        let [a, b, c] = operands.map(|x| f64::from_bits(x.bits() as u64));
        for (operation, want) in
            [(Add, a + b), (Mul, a * b), (Div, a / b), (Sqrt, a.sqrt()), (Fma, a.mul_add(b, c))]
        {
            let got = operation.apply(&operands[..operation.arity()], Format::F64, Env::default()).value;
            assert!(got == want.into() || got.is_nan() && want.is_nan(), "{operation:?} {operands:?}");
        }
        let narrow = operands[0].to_format(Format::F32);
        assert!(a.is_nan() || narrow == (a as f32).into());
        assert!(a.is_nan() || narrow.to_format(Format::F16) == half::f16::from_f32(a as f32).into());
        assert!(a.is_nan() || narrow.to_format(Format::BF16) == half::bf16::from_f32(a as f32).into());
        assert_eq!(operands[0].compare(operands[1]), a.partial_cmp(&b));
    }
}

#[test]
fn nan_rules_choose_as_their_devices_do() {
    let float = |bits| Float::from_bits(Format::F32, bits);
    let (quiet, signalling, one) = (float(0x7FC0_0001), float(0xFF80_0002), float(0x3F80_0000));
    let add = |nan, a, b| Add.apply(&[a, b], Format::F32, Env { nan, ..Env::default() });
    let first = NanRule::propagating(DefaultNan::NegativeQuiet, Propagation::First([0, 1, 2]));
    let arm = NanRule::propagating(DefaultNan::Quiet, Propagation::SignallingFirst([0, 1, 2]));
    assert_eq!(add(first, quiet, signalling).value, quiet);
    assert_eq!(add(arm, quiet, signalling).value, float(0xFFC0_0002));
    assert_eq!(add(NanRule { keeps_signalling: true, ..first }, one, signalling).value, signalling);
    assert_eq!(add(first, float(0x7F80_0000), float(0xFF80_0000)).value, float(0xFFC0_0000));
    assert_eq!(add(NanRule::always(DefaultNan::AllOnes), quiet, one).value, float(0x7FFF_FFFF));
    assert_eq!(add(first, quiet, one).flags, Flags::NONE);
    assert_eq!(add(first, one, signalling).flags, Flags::INVALID);
}
