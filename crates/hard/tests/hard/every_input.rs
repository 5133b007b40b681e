//! Each method against MPFR on every input of toy formats and short ranges.

use halfway_float::{Float, Format};
use halfway_hard::{Method, generate};
use halfway_program::Function;

use crate::support::{Grade, Question, bits_of, grade, oracle, scale};

const FORMULAS: [&str; 28] = [
    "pow(x, 0.3)",
    "pow(x, -3)",
    "pow(x, 67)",
    "pow(2.5, x)",
    "pow(x, x)",
    "1 / (1 + exp(-x))",
    "1 / x",
    "x / 3",
    "x * x + 1",
    "x * pi",
    "sin(x) / x",
    "(exp(x) - 1) / x",
    "x - sin(x)",
    "sqrt(x * x + 1)",
    "x * log(x)",
    "exp(-x * x)",
    "exp(sin(3 * x)) + cos(x / 2)",
    "log(cos(x))",
    "atan2(x, -0.7)",
    "hypot(x, 0.3)",
    "fabs(x - 1) + floor(x) / 7",
    "x < 0.7 ? fmax(x, 0.1) : fmod(x, 0.3)",
    "atan2pi(x, -0.7)",
    "pown(x, -5)",
    "compound(x, 100)",
    "rootn(x, -7)",
    "rootn(x, 4)",
    "pown(1.5, x)",
];

fn formulas() -> impl Iterator<Item = String> {
    let unary = Function::ALL.iter().filter(|function| function.arity() == 1);
    unary.map(|function| format!("{}(x)", function.name())).chain(FORMULAS.map(String::from))
}

fn around(format: Format, centre: u128, radius: u128) -> (u128, u128) {
    (
        centre.saturating_sub(radius),
        centre.saturating_add(radius).min(halfway_float::Type::from(format).mask()),
    )
}

#[test]
fn whole_toy_formats() {
    let formats = [Format::ieee(3, 8), Format::ieee(4, 9), Format::F16, Format::BF16];
    for (formula, format) in formulas()
        .flat_map(|formula| formats.map(|format| (formula.clone(), format)).into_iter().take(scale()))
    {
        let run = (0, (1 << format.width()) - 1);
        Question { formula: &formula, format, run, bits: 6 }.check(&Method::ALL);
    }
    assert!(
        Question { formula: "exp(x)", format: Format::E4M3, run: (0, 255), bits: 3 }.check(&Method::ALL) > 10
    );
}

#[test]
fn short_ranges_of_every_function() {
    let mut random = fastrand::Rng::with_seed(scale() as u64);
    let formats =
        [Format::F32, Format::F64, Format::ieee(8, 36), Format::F128, Format::F80, Format::ieee(6, 19)];
    let mut cases = 0;
    for (round, formula) in (0..scale()).flat_map(|round| formulas().map(move |formula| (round, formula))) {
        let format = formats[random.usize(..formats.len())];
        let exponent = if round == 0 {
            -1 + i32::from(formula.starts_with("acosh"))
        } else {
            random.i32(-6..6) * random.i32(1..5)
        };
        // Far out, MPFR takes seconds for the thousands of hard bits of one value of erf.
        let exponent = if formula.starts_with("erf") { exponent.min(2) } else { exponent };
        let fraction = random.u128(..) & format.fraction_mask() & if round % 4 == 3 { 0 } else { u128::MAX };
        let centre = Float::from_fields(
            format,
            round > 0 && random.bool(),
            (format.bias() + exponent) as u32,
            fraction,
        );
        let run = around(format, centre.bits(), 2000);
        cases += Question { formula: &formula, format, run, bits: random.u32(8..12) }.check(&Method::ALL);
    }
    assert!(cases > 300 * scale(), "{cases}");
}

#[test]
fn zeros_poles_extrema_and_the_ends_of_the_format() {
    let places = [
        ("log(x)", "1"),
        ("sin(x)", "3.141592653589793"),
        ("sin(x)", "1.5707963267948966"),
        ("cos(x)", "-3.141592653589793"),
        ("tan(x)", "1.5707963267948966"),
        ("acos(x)", "1"),
        ("acosh(x)", "1"),
        ("atanh(x)", "-1"),
        ("log1p(x)", "-1"),
        ("exp(x)", "0.6931471805599453"),
        ("1 / (x - 0.1)", "0.1"),
        ("sqrt(x)", "4"),
        ("cbrt(x)", "0"),
        ("sin(x)", "0"),
        ("log1p(x)", "-0x1.4p-70"),
        ("exp(x)", "0x1p-24"),
        ("exp(x)", "-0x1p-53"),
        ("tanh(x)", "19"),
        ("atan(x)", "inf"),
        ("log(sin(x * x))", "1e12"),
        ("tanpi(x)", "1.5"),
        ("tgamma(x)", "1.4616321449683623"),
        ("tgamma(x)", "-3"),
        ("lgamma(x)", "2"),
        ("lgamma(x)", "-2.4570247382208006"),
        ("j0(x)", "2.404825557695773"),
        ("j1(x)", "-1.8411837813406593"),
        ("y0(x)", "2.197141326031017"),
        ("y1(x)", "2.197141326031017"),
    ];
    let edges = [
        ("exp(x)", "88.72284", "709.782712893384"),
        ("exp(x)", "-87.33655", "-708.3964185322641"),
        ("exp(x)", "-103.97208", "-745.1332191019412"),
        ("exp2(x)", "-140", "-1050"),
        ("1 / x", "0x1p-128", "0x1p-1024"),
        ("x * x", "0x1p-70", "0x1p-530"),
    ];
    for (formula, single, double) in
        places.map(|(formula, place)| (formula, place, place)).into_iter().chain(edges)
    {
        for (format, place) in [(Format::F32, single), (Format::F64, double)] {
            let run = around(format, bits_of(format, place), 700 * scale() as u128);
            Question { formula, format, run, bits: 8 }.check(&Method::ALL);
        }
    }
}

#[test]
fn a_long_listing_of_a_flood_has_the_right_bits() {
    for (formula, start) in
        [("tan(x)", "0x1p-140"), ("sin(x) / 2 + x", "0x1.37p-30"), ("expm1(x)", "-0x1.fp-60")]
    {
        let first = bits_of(Format::F32, start);
        let question = Question { formula, format: Format::F32, run: (first, first + 4000), bits: 20 };
        assert!(question.check(&[Method::Auto]) > 1000);
    }
}

#[test]
fn long_intervals_agree_with_every_input() {
    for (formula, start) in [("exp(x)", "1.234"), ("log(x)", "1.567")] {
        let (format, first) = (Format::ieee(8, 40), |format| bits_of(format, start));
        let run = (first(format), first(format) + 100_000 * scale() as u128);
        assert!(Question { formula, format, run, bits: 14 }.check(&Method::ALL) > 4);
    }
}

#[test]
fn progressions_cover_every_input() {
    let questions = [
        ("sin(x)", Format::ieee(8, 17), "0x1p100"),
        ("tan(x)", Format::ieee(8, 16), "-0x1p9"),
        ("cos(x / 3) + sin(x)", Format::F32, "0x1.3p40"),
        ("sin(x)", Format::F64, "0x1.8p1023"),
    ];
    for (formula, format, start) in questions {
        let first = bits_of(format, start);
        let question = Question { formula, format, run: (first, first + 50_000 * scale() as u128), bits: 10 };
        assert!(question.check(&[Method::Auto, Method::Lefevre]) > 50);
    }
}

#[test]
fn a_sample_is_hard_and_repeats() {
    for (formula, format, start, least) in
        [("exp(x)", Format::F64, "1.3", 30), ("log(x)", Format::F32, "3", 12)]
    {
        let (oracle, start) = (oracle(formula, format), bits_of(format, start));
        let sample = generate(&oracle, start, u128::MAX, 50, 5000);
        assert!((10..=100).contains(&sample.len()), "{formula}: {}", sample.len());
        assert_eq!(sample, generate(&oracle, start, u128::MAX, 50, 5000));
        for case in sample {
            assert!(case.hardness.bits >= Some(least), "{formula}: {case:?}");
            assert!(
                matches!(grade(&oracle, format, &[case.input], 1000), Grade::Finite(hardness) if hardness == case.hardness)
            );
        }
    }
}
