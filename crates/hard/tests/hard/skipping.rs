//! A search that skips floods and uses symmetries, against one that does neither.

use std::collections::BTreeMap;

use halfway_corpus::Flood;
use halfway_float::Format;
use halfway_hard::{Cause, Counts, Settings};

use crate::support::{Question, bits_of, search};

/// Returns the floods.
fn check(question: Question) -> Vec<Flood> {
    let all = question.search(Settings::default(), None);
    let skipping = search(question.problem().skipping_floods(), &[question.run], Settings::default(), None);
    let (summary, cap) = (skipping.outcome.summary, question.problem().bits_cap());
    let holds = |flood: &Flood, input| (flood.first..=flood.last).contains(&input);
    let (inside, outside): (Vec<_>, Vec<_>) =
        all.cases.into_iter().partition(|case| summary.floods.iter().any(|flood| holds(flood, case.input)));
    assert!(skipping.outcome.complete, "{question:x?}");
    assert_eq!(skipping.cases, outside, "{question:x?}");
    for flood in &summary.floods {
        let count = inside.iter().filter(|case| holds(flood, case.input)).count();
        assert_eq!(flood.count, count as u128, "{question:x?}");
    }
    let counts = |counts: Counts| (counts.exact, counts.overflow, counts.not_finite);
    assert_eq!(counts(skipping.counts), counts(all.counts), "{question:x?}");
    assert_eq!((summary.inputs, &summary.exact), (all.outcome.summary.inputs, &all.outcome.summary.exact));
    assert_eq!((skipping.counts.hard, summary.disagreements), (outside.len() as u128, outside.len() as u128));

    let mut peaks = BTreeMap::new();
    for case in &outside {
        let key = (case.input & !question.format.fraction_mask(), case.hardness.midpoint);
        let own = (case.hardness.bits.unwrap().min(cap), !case.input);
        peaks.entry(key).and_modify(|best| *best = own.max(*best)).or_insert(own);
    }
    let found = summary.peaks.iter().map(|peak| ((peak.binade, peak.midpoint), (peak.bits, !peak.input)));
    assert!(found.eq(peaks.clone()), "{question:x?}");
    assert_eq!(skipping.counts.hardest.map(|case| !case.input), peaks.values().max().map(|best| best.1));
    summary.floods
}

#[test]
fn whole_small_formats_lose_no_case() {
    let formulas = [
        "exp2(x)",
        "log2(x)",
        "cbrt(x)",
        "sqrt(x)",
        "1 / x",
        "sin(x)",
        "cos(x)",
        "tanh(x)",
        "exp(x)",
        "sin(x) / 3",
        "pow(x, 0.3)",
        "pow(x, 3) * pi",
        "x * sqrt(fabs(x))",
        "x + atan(1 / (x * x * x - x))",
    ];
    for formula in formulas {
        check(Question { formula, format: Format::F16, run: (0, 0xFFFF), bits: 9 });
        // Its exponents outgrow its precision.
        check(Question { formula, format: Format::from_name("e6p5").unwrap(), run: (0, 0x7FF), bits: 4 });
    }
}

#[test]
fn a_range_that_ends_inside_binades_loses_none() {
    for formula in ["exp2(x)", "log2(x)", "cbrt(x)", "sin(x)"] {
        for run in [(0x3D23, 0xC5A7), (0x4234, 0x4B00), (0xBB80, 0xCE11)] {
            check(Question { formula, format: Format::F16, run, bits: 6 });
        }
    }
    let float = |number| bits_of(Format::F32, number);
    for (formula, first, last) in
        [("exp2(x)", "3.3", "130"), ("exp2(x)", "-1.7", "-151"), ("log2(x)", "0.01", "1e9")]
    {
        assert_eq!(
            check(Question { formula, format: Format::F32, run: (float(first), float(last)), bits: 18 }),
            []
        );
    }
}

#[test]
fn a_flood_is_one_range_that_ends_where_its_cases_do() {
    let floods = |formula, first, last| {
        let run = (bits_of(Format::F64, first), bits_of(Format::F64, last));
        let problem = Question { formula, format: Format::F64, run, bits: 44 }.problem().skipping_floods();
        let answer = search(problem.clone(), &[run], Settings::default(), None);
        let floods = answer.outcome.summary.floods;
        assert!(answer.cases.is_empty() && floods.len() == 1, "{formula}: {floods:x?}");
        (floods[0], Cause::of(&problem, &floods[0]))
    };
    // `z = 2^53 (1 + x + ...)` is within `2^-44` of an integer while `x < 2^-97`.
    let (first, last) = (bits_of(Format::F64, "0x1p-110"), bits_of(Format::F64, "0x1p-97") - 1);
    let whole = Flood { first, last, count: last - first + 1 };
    assert_eq!(floods("exp(x)", "0x1p-110", "0x1p-90"), (whole, Cause::Constant(1.into())));
    assert_eq!(floods("sin(x)", "-0x1p-70", "-0x1p-60").1, Cause::Multiple(1.into()));
    assert_eq!(floods("exp(x)", "-800", "-1e9").1, Cause::Underflow);
    let (third, cause) = floods("sin(x) / 3", "0x1.1p-70", "0x1.4p-70");
    assert_eq!((third.count, cause), (1 << 48, Cause::Multiple((1, 3).into())));
}

#[test]
fn a_flood_inside_a_binade_is_found_and_a_short_run_is_listed() {
    let around =
        |number, reach: u128| (bits_of(Format::F32, number) - reach, bits_of(Format::F32, number) + reach);
    let question = Question {
        formula: "1 + pow(sin(x - 1.3), 6)",
        format: Format::F32,
        run: around("1.3", 1 << 18),
        bits: 24,
    };
    assert_eq!(check(question).len(), 1);
    let run = around("0x1.715476p-24", 1 << 18);
    assert_eq!(check(Question { formula: "exp2(x)", format: Format::F32, run, bits: 14 }), []);
}
