use halfway_float::{Float, Format, IntType, Signature, Type};
use rug::Rational;

use super::{Domain, Values};

const F16: Type = Type::Float(Format::F16);
const F80: Type = Type::Float(Format::F80);
const F128: Type = Type::Float(Format::F128);
const I8: Type = Type::Int(IntType::signed(8));
const U8: Type = Type::Int(IntType::unsigned(8));
const SMALL: [Type; 6] = [
    Type::Float(Format::E4M3),
    Type::Float(Format::E5M2),
    Type::Float(Format::ieee(2, 3)),
    I8,
    U8,
    Type::BOOL,
];

fn parse(types: &[Type], ranges: &[&str]) -> Result<(Domain, Vec<String>), String> {
    let ranges: Vec<_> = ranges.iter().map(|&range| range.to_owned()).collect();
    Domain::parse(&Signature::of(types, F16), &ranges).map_err(|error| error.to_string())
}

fn values(ty: Type, range: &str) -> Values {
    parse(&[ty], &[range]).unwrap().0.arguments()[0].clone()
}

#[test]
fn each_form_gives_its_runs() {
    for (ty, range, runs) in [
        (F16, "a=1..2", vec![0x3C00..=0x3FFF]),
        (F16, " a = 1 ..= 2 ", vec![0x3C00..=0x4000]),
        (F16, "0x1p0..=0x1.004p0", vec![0x3C00..=0x3C01]),
        (F16, "a=0x3C00..=0x3c0f", vec![0x3C00..=0x3C0F]),
        (F16, "a=0x8000..0x10000", vec![0x8000..=0xFFFF]),
        (F16, "a=0xF8A6", vec![0xF8A6..=0xF8A6]),
        (F16, "a=-0", vec![0x8000..=0x8000]),
        (F16, "a=0..1", vec![0..=0x3BFF, 0x8000..=0x8000]),
        (F16, "a=-1..0", vec![0x8001..=0xBC00]),
        (F16, "a=0..=-0", vec![0..=0, 0x8000..=0x8000]),
        (F16, "a=1..1e10", vec![0x3C00..=0x7BFF]),
        (F16, "a=-inf..inf", vec![0..=0x7BFF, 0x8000..=0xFC00]),
        (I8, "a=-2..3", vec![0..=2, 0xFE..=0xFF]),
        (I8, "a=0x7F..=0x81", vec![0x7F..=0x81]),
        (U8, "a=0.5..256", vec![1..=255]),
        (Type::BOOL, "a=false..true", vec![0..=0]),
    ] {
        assert_eq!(values(ty, range).runs(), runs, "{range}");
    }
}

#[test]
fn bad_ranges_name_their_cause() {
    for (range, cause) in [
        ("1..2", "names no argument"),
        ("1..=2", "names no argument"),
        ("z=1", "no argument is named `z`; name one of: a, b"),
        ("a=2..1", "reversed"),
        ("a=0xC000..=0xBC00", "reversed"),
        ("a=1..1", "empty"),
        ("a=0x0..0x0", "empty"),
        ("a=1.0001..1.0002", "no f16 lies in it"),
        ("a=0x3C00..2", "one end is a bit pattern"),
        ("a=0x10000", "too wide"),
        ("a=0x0..=0x10000", "too wide"),
        ("a=1e9", "does not fit"),
        ("a=nan..1", "NaN"),
        ("a=1...2", "too many dots"),
        ("a=1..", "an end is missing"),
        ("a=1,5", "list"),
        ("a=", "not a value"),
        ("a=1..1e999999999", "beyond the limit"),
        ("b=1.5", "does not fit"),
        ("b=200..300", "no i8 lies in it"),
    ] {
        let message = parse(&[F16, I8], &[range]).unwrap_err();
        assert!(message.contains(cause), "{range}: {message}");
    }
}

#[test]
fn rounding_and_cutting_get_a_notice() {
    let notices = |range| parse(&[F16, U8], &[range]).unwrap().1;
    assert_eq!(notices("a=0.1"), ["a=0.1 is not exact in f16; it is rounded to 0x2E66"]);
    assert_eq!(notices("b=-5..300"), ["b=-5..300 goes beyond u8; it is cut to 0..=255"]);
    assert!(notices("a=0.1..0.2").is_empty() && notices("b=0..256").is_empty());
}

#[test]
fn huge_sizes_do_not_overflow() {
    let (quads, _) = parse(&[F128], &[]).unwrap();
    assert_eq!((quads.size(), quads.exact_size().significant_bits()), (None, 129));
    assert_eq!(quads.nth(u128::MAX), [u128::MAX]);
    assert_eq!(parse(&[F128; 8], &[]).unwrap().0.log2_size(), 1024.0);
    assert_eq!(values(F128, "a=1..2").len(), 1 << 112);
    assert_eq!(parse(&[F16; 3], &["a=1..2", "a=1.5..4"]).unwrap().0.size(), Some(1 << 43));
}

#[test]
fn an_x87_range_skips_the_patterns_that_are_no_numbers() {
    let binades = values(F80, "a=1..4");
    assert_eq!((binades.len(), binades.runs().len(), binades.has_nan()), (1 << 64, 2, false));
    assert_eq!(binades.ordinals().len(), 1);
    let pseudo_denormal = 1 << 63;
    assert!(values(F80, "a=0..1").contains(pseudo_denormal));
    let (domain, _) = parse(&[F80], &["a=-1..=inf", "a=nan"]).unwrap();
    assert_eq!(domain.ranges(), ["a=-0x1p+0..=inf", "a=0x7FFFC000000000000000"]);
    assert_eq!(parse(&[F80], &["a=-0x1p+0..=inf", "a=0x7FFFC000000000000000"]).unwrap().0, domain);
}

#[test]
fn a_numeric_range_holds_what_compares_within_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let ty = SMALL[rng.usize(..SMALL.len())];
        let mut end = || match rng.u8(..12) {
            0 => f64::INFINITY,
            1 => f64::NEG_INFINITY,
            _ => f64::from(rng.i8(-20..=20)) * 2_f64.powi(rng.i32(-20..16)),
        };
        let (low, high, closed) = (end(), end(), rng.bool());
        let spell = |x: f64| Float::from(x).hex_float();
        let range = format!("a={}..{}{}", spell(low), if closed { "=" } else { "" }, spell(high));
        let inside = |&bits: &u128| {
            let x = ty.to_float(bits).to_f64();
            low <= x && (x < high || closed && x == high)
        };
        let held = parse(&[ty], &[&range]).map_or(vec![], |(domain, _)| domain.iter().flatten().collect());
        assert_eq!(held, (0..=ty.mask()).filter(inside).collect::<Vec<_>>(), "{ty} {range}");
    }
}

fn random_values(rng: &mut fastrand::Rng, ty: Type) -> Values {
    let runs = (0..rng.usize(1..5)).map(|_| {
        let start = rng.u128(..=ty.mask());
        start..=start + rng.u128(..20)
    });
    Values::from_runs(ty, runs).unwrap()
}

#[test]
fn sets_behave_like_lists_of_their_patterns() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..1000 {
        let ty = SMALL[rng.usize(..SMALL.len())];
        let (set, other) = (random_values(&mut rng, ty), random_values(&mut rng, ty));
        let list: Vec<_> = set.iter().collect();
        assert_eq!(list, (0..set.len()).map(|index| set.nth(index)).collect::<Vec<_>>());
        for bits in 0..=ty.mask() {
            assert_eq!(set.position(bits), list.binary_search(&bits).ok().map(|at| at as u128));
            let holds = |set: Option<Values>| set.is_some_and(|set| set.contains(bits));
            assert_eq!(holds(set.intersection(&other)), set.contains(bits) && other.contains(bits));
            assert_eq!(holds(set.without(&other)), set.contains(bits) && !other.contains(bits));
        }
        assert_eq!(set.has_nan(), list.iter().any(|&bits| ty.is_nan(bits)));
        let mut numbers: Vec<_> = list.iter().copied().filter(|&bits| !ty.is_nan(bits)).collect();
        numbers.sort_by(|&a, &b| ty.to_float(a).to_f64().total_cmp(&ty.to_float(b).to_f64()));
        assert_eq!(set.bounds(), numbers.first().copied().zip(numbers.last().copied()));
    }
}

#[test]
fn canonical_ranges_parse_back_and_inputs_are_numbered_in_order() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..100 {
        let types = [SMALL[rng.usize(..SMALL.len())], F16];
        let signature = Signature::of(&types, F16);
        let domain = Domain::new(&signature, types.map(|ty| random_values(&mut rng, ty)).into());
        assert_eq!(Domain::parse(&signature, &domain.ranges()), Ok((domain.clone(), vec![])));
        let inputs: Vec<_> = domain.iter().collect();
        assert_eq!(Rational::from(inputs.len()), domain.exact_size());
        assert!(inputs.is_sorted_by(|a, b| a < b) && inputs.iter().all(|input| domain.contains(input)));
    }
}

#[test]
fn no_text_causes_a_panic() {
    let pieces = [
        "a", "=", "..", "..=", ".", "-", "+", "0x", "0", "1", "9", "F", "e", "p", "inf", "nan", " ", "é",
        "true",
    ];
    let mut rng = fastrand::Rng::with_seed(4);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let ty = [F16, F128, I8, Type::BOOL, Type::Int(IntType::U64)][rng.usize(..5)];
        let range: String = (0..rng.usize(..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        accepted += usize::from(parse(&[ty], &[&range]).is_ok());
    }
    assert!(accepted > 100);
}
