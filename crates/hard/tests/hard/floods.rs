//! Ranges with far too many cases to list, whose counts follow from a threshold.

use halfway_float::Format;
use halfway_hard::{Method, Settings};

use crate::support::{Grade, Question, bits_of, grade, oracle};

/// The number of cases, given that within a binade they come first. A power of two stands apart.
fn leading_cases(question: &Question) -> u128 {
    let (oracle, mask) = (oracle(question.formula, question.format), question.format.fraction_mask());
    let is_case = |input| matches!(grade(&oracle, question.format, &[input], 200), Grade::Finite(h) if h.bits >= Some(question.bits));
    let (mut first, mut count) = (question.run.0, 0);
    while first <= question.run.1 {
        let end = if first & mask == 0 { first } else { question.run.1.min(first | mask) } + 1;
        let (mut low, mut high) = (if is_case(end - 1) { end } else { first }, end);
        while low < high {
            let middle = low + (high - low) / 2;
            (low, high) = if is_case(middle) { (middle + 1, high) } else { (low, middle) };
        }
        (first, count) = (end, count + (low - first));
    }
    count
}

#[test]
fn a_flood_is_counted_to_its_last_input() {
    let floods = [
        ("exp(x)", Format::F64, "0x1p-1074", "0x1p-60", 44),
        ("sin(x)", Format::F64, "0x1p-70", "0x1p-40", 44),
        ("log1p(x)", Format::F64, "-0x1p-110", "-0x1p-80", 44),
        ("cos(x)", Format::F32, "0x1p-149", "0x1p-13", 20),
        ("sin(x) / x", Format::F64, "0x1p-60", "0x1p-40", 44),
        ("expm1(x) / x", Format::F64, "0x1p-300", "0x1p-60", 20),
        ("sin(x) / x", Format::F32, "0x1p-149", "0x1p-14", 24),
        ("atan(x)", Format::F128, "0x1p-120", "0x1p-100", 100),
    ];
    for (formula, format, first, last, bits) in floods {
        let question =
            Question { formula, format, run: (bits_of(format, first), bits_of(format, last)), bits };
        let expected = leading_cases(&question);
        for method in Method::ALL {
            let answer = question.search(Settings { method, ..Settings::default() }, Some(5));
            assert!(answer.outcome.complete && expected > 1 << 29);
            assert_eq!((answer.counts.hard, answer.counts.exact), (expected, 0), "{formula} by {method:?}");
            assert!(answer.cases.iter().map(|case| case.input).eq((question.run.0..).take(5)));
        }
    }
}

#[test]
fn saturation_and_underflow_are_floods_and_never_exact() {
    for (formula, first, last) in
        [("tanh(x)", "64", "1e308"), ("1 / (1 + exp(-x))", "80", "1e308"), ("exp(x)", "-800", "-1e308")]
    {
        let run = (bits_of(Format::F64, first), bits_of(Format::F64, last));
        let answer =
            Question { formula, format: Format::F64, run, bits: 44 }.search(Settings::default(), Some(1));
        assert!(answer.outcome.complete);
        assert_eq!((answer.counts.hard, answer.counts.exact), (run.1 - run.0 + 1, 0), "{formula}");
    }
}

#[test]
fn floods_of_exact_results_are_counted() {
    // On [1, 2): x + 1 is a number or a midpoint, and x / 3 is exact for each third significand.
    let run = (bits_of(Format::F64, "1"), bits_of(Format::F64, "2") - 1);
    for (formula, exact) in [("x + 1", 1 << 52), ("x / 3", (1 << 52) / 3), ("floor(x)", 1 << 52)] {
        let answer =
            Question { formula, format: Format::F64, run, bits: 30 }.search(Settings::default(), Some(1));
        assert_eq!(
            (answer.outcome.complete, answer.counts.hard, answer.counts.exact),
            (true, 0, exact),
            "{formula}"
        );
    }
}

#[test]
fn what_cannot_be_decided_is_said_to_be() {
    let run = (bits_of(Format::F64, "1.25"), bits_of(Format::F64, "1.25") + (1 << 40));
    for formula in ["0.5", "0", "-1"].map(|more| format!("sin(x) * sin(x) + cos(x) * cos(x) + {more}")) {
        let question = Question { formula: &formula, format: Format::F64, run, bits: 44 };
        let answer = question.search(Settings::default(), None);
        assert_eq!((answer.outcome.complete, answer.counts.hard), (false, 0));
        assert_eq!(answer.outcome.summary.undecided_ranges, [run]);
    }
}
