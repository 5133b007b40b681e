//! Reading, printing, neighbours, integers and ULP errors.

use halfway_float::{Flags, Float, Format, IntType, ParseError, Rounding, Type};
use rug::Rational;

const F16: Type = Type::Float(Format::F16);

#[test]
fn printed_values_read_back() {
    let mut rng = fastrand::Rng::with_seed(4);
    for format in
        [Format::E4M3, Format::F16, Format::BF16, Format::F32, Format::F64, Format::F80, Format::F128]
    {
        let ty = Type::Float(format);
        assert_eq!(Type::from_name(&ty.to_string()), Some(ty));
        for _ in 0..300 {
            let x = Float::from_rank(format, rng.bool(), rng.u128(..=Float::largest(format, false).rank()));
            for text in [x.to_string(), x.hex_float(), ty.hex(x.bits())] {
                assert_eq!(ty.parse(&text).unwrap().bits, x.bits(), "{text}");
            }
        }
    }
}

#[test]
fn spellings() {
    let bits = |ty: Type, text| ty.parse(text).map(|parsed| (parsed.bits, parsed.inexact));
    assert_eq!(bits(F16, "0xF8A6"), Ok((0xF8A6, false)));
    assert_eq!(bits(F16, "0x1.8p3"), Ok((0x4A00, false)));
    assert_eq!(bits(F16, "-0"), Ok((0x8000, false)));
    assert_eq!(bits(F16, "0.1"), Ok((0x2E66, true)));
    assert_eq!(bits(F16, "-inf"), Ok((0xFC00, false)));
    assert_eq!(bits(IntType::I32.into(), "-2"), Ok((0xFFFF_FFFE, false)));
    assert!(matches!(bits(F16, "0x10000"), Err(ParseError::TooWide { .. })));
    assert!(matches!(bits(F16, "1e9"), Err(ParseError::OutOfRange { .. })));
    assert!(matches!(bits(IntType::U32.into(), "1.5"), Err(ParseError::OutOfRange { .. })));
    assert!(matches!(bits(F16, "1e999999999999"), Err(ParseError::HugeExponent(_))));
    for text in ["", "-", "0x", "1e", "1.2.3", "--1", "0xG", "1_0", "é"] {
        assert!(matches!(bits(F16, text), Err(ParseError::Malformed(_))), "{text}");
    }
    assert_eq!(F16.decimal(0xF816), "-33472");
    assert_eq!(Float::from(0.1f64).to_string(), "0.1");
    assert_eq!(Float::from(1e300f64).to_string(), "1e300");
    assert_eq!(Float::from(-12f32).hex_float(), "-0x1.8p+3");
}

#[test]
fn neighbours_and_integers_agree_with_rust() {
    let edges =
        [0.0, -0.0, 0.5, -2.5, 2147483647.5, -2147483648.9, 1e19, 2e19, f64::MAX, f64::MIN_POSITIVE, 5e-324];
    for x in edges.into_iter().chain([f64::NEG_INFINITY]) {
        let float = Float::from(x);
        assert_eq!((float.next_up(), float.next_down()), (x.next_up().into(), x.next_down().into()));
        assert_eq!(float.to_integer(IntType::I32, Rounding::TowardZero).0, i128::from(x as i32));
        assert_eq!(
            float.to_integer(IntType::U64, Rounding::NearestEven).0,
            i128::from(x.round_ties_even() as u64)
        );
    }
    assert_eq!(Float::from(-1.0f32).to_integer(IntType::U32, Rounding::Up), (0, Flags::INVALID));
    assert_eq!(Float::from(-0.5f32).to_integer(IntType::U32, Rounding::Up), (0, Flags::INEXACT));
}

#[test]
fn an_ulp_is_that_of_the_exact_value() {
    let exact = Rational::from((-33_488 * 512 - 1, 512));
    assert_eq!(F16.ulp_error(0xF816, &exact), Some(0.5 + 1.0 / 16384.0));
    assert_eq!(F16.ulp_error(0x3C00, &Rational::from((4095, 4096))), Some(0.5));
    assert_eq!(F16.ulp_error(0x0003, &Rational::new()), Some(3.0));
    assert_eq!(F16.ulp_error(0x7C00, &exact), None);
}
