//! Functions of two variables: against MPFR on every pair, and method against method on larger boxes.

use halfway_float::Format;
use halfway_hard::{Error, Method, Problem, Search, Settings, generate_pairs};
use halfway_search::Domain;

use crate::support::{Grade, bits_of, check, grade, oracle_in, scale, search};

const FORMULAS: [&str; 7] = [
    "pow(x, y)",
    "atan2(y, x)",
    "hypot(x, y)",
    "x / y",
    "exp(x - y) * sin(y)",
    "log(x * x + y)",
    "x * y + 1 / 3",
];

fn problem(formula: &str, format: Format, bits: u32) -> Problem {
    Problem::of_pair(oracle_in(&["x", "y"], formula, format), bits).unwrap()
}

fn check_box(formula: &str, format: Format, bits: u32, runs: [(u128, u128); 2], methods: &[Method]) -> usize {
    check(&problem(formula, format, bits), &oracle_in(&["x", "y"], formula, format), bits, &runs, methods)
}

fn around(format: Format, number: &str, reach: u128) -> (u128, u128) {
    let middle = bits_of(format, number);
    (middle - reach, middle + reach)
}

#[test]
fn every_pair_of_a_small_format_is_graded_as_mpfr_grades_it() {
    let format = Format::from_name("e3p4").unwrap();
    for formula in FORMULAS.into_iter().chain(["fmod(x, y)", "pown(x, y)", "fmax(x, y) / 3"]) {
        check_box(formula, format, 3, [(0, 127); 2], &[Method::Auto]);
    }
}

#[test]
fn boxes_of_halves_with_floods_and_overflow_are_too() {
    let half = |number, reach| around(Format::F16, number, reach);
    let boxes = [
        ("pow(x, y)", [half("4", 100), half("8", 100)]),
        ("pow(x, y)", [half("0.25", 100), half("17", 100)]),
        ("pow(x, y)", [half("-1", 30), half("1024", 300)]),
        ("hypot(x, y)", [half("512", 100), half("0.25", 100)]),
        ("atan2(y, x)", [half("-1", 100), (0, 200)]),
    ];
    let found: usize = boxes
        .into_iter()
        .map(|(formula, runs)| check_box(formula, Format::F16, 10, runs, &[Method::Auto]))
        .sum();
    assert!(found > 20_000, "{found}");
}

#[test]
fn boxes_of_floats_and_doubles_are_too() {
    // More pairs than the filter takes, so that the models are used.
    let float = |number, reach| around(Format::F32, number, reach);
    let all = [Method::Auto, Method::Exhaustive, Method::Lefevre];
    assert!(check_box("pow(x, y)", Format::F32, 14, [float("1.7", 20), float("3.3", 4000)], &all) > 10);
    assert!(check_box("atan2(y, x)", Format::F32, 14, [float("1.2", 4000), float("1.87", 20)], &all) > 10);
    let double = |number, reach| around(Format::F64, number, reach);
    assert!(check_box("hypot(x, y)", Format::F64, 13, [double("1.3", 300), double("0.7", 250)], &all) > 10);
}

#[test]
fn large_boxes_have_the_same_cases_by_every_method() {
    let mut random = fastrand::Rng::with_seed(4);
    for formula in FORMULAS.into_iter().cycle().take(2 * FORMULAS.len() * scale()) {
        let rows = random.u32(9..16);
        let mut sides = [1u128 << rows, 1 << (30 - rows)];
        random.shuffle(&mut sides);
        let runs = sides.map(|side| {
            let first = random.u128(bits_of(Format::F32, "0.3")..bits_of(Format::F32, "6"));
            (first, first + side)
        });
        let [auto, exhaustive] = [Method::Auto, Method::Exhaustive].map(|method| {
            search(problem(formula, Format::F32, 22), &runs, Settings { method, ..Settings::default() }, None)
        });
        assert!(auto.outcome.complete, "{formula} {runs:x?}");
        assert_eq!((auto.cases, auto.counts), (exhaustive.cases, exhaustive.counts), "{formula} {runs:x?}");
    }
}

#[test]
fn a_line_of_exact_pairs_is_decided() {
    let run = around(Format::F32, "1.01", 1 << 15);
    let answer = search(problem("x / y", Format::F32, 44), &[run; 2], Settings::default(), None);
    assert!(answer.outcome.complete && answer.counts.hard == 0 && answer.counts.exact > 1 << 16);
}

#[test]
fn a_pair_that_only_an_identity_makes_exact_is_undecided() {
    let runs = [around(Format::F16, "1.5", 1), around(Format::F16, "3", 2)];
    let formula = "sin(x * y) * sin(x * y) + cos(x * y) * cos(x * y)";
    let summary = search(problem(formula, Format::F16, 10), &runs, Settings::default(), None).outcome.summary;
    assert_eq!((summary.undecided.count, &summary.undecided_ranges[..]), (15, &runs[..1]));
    assert_eq!(summary.undecided_seconds, Some(runs[1]));
}

#[test]
fn two_binades_of_doubles_are_refused() {
    let problem = problem("pow(x, y)", Format::F64, 60);
    let (domain, _) =
        Domain::parse(problem.signature(), &["x=1..2".to_owned(), "y=2..4".to_owned()]).unwrap();
    let refusal = Search::new(problem, &domain, Settings::default()).err();
    assert!(matches!(refusal, Some(Error::TooManyPairs { years, .. }) if years > 1e6), "{refusal:?}");
}

#[test]
fn a_sample_of_pairs_is_hard() {
    let oracle = oracle_in(&["x", "y"], "pow(x, y)", Format::F32);
    let start = ["1.3", "2.9"].map(|number| bits_of(Format::F32, number));
    let cases = generate_pairs(&oracle, start, [u32::MAX.into(); 2], 12, 8000);
    assert!(cases.len() >= 4, "{cases:x?}");
    for (pair, hardness) in cases {
        assert!(
            matches!(grade(&oracle, Format::F32, &pair, 1000), Grade::Finite(right) if right == hardness)
        );
        assert!(hardness.bits.is_none_or(|bits| bits >= 25), "{hardness:?}");
    }
}
