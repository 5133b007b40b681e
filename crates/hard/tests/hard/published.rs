//! Slices of the binary64 lists that CORE-MATH publishes, read from `../shared/hard-cases`.

use std::io::Write;

use halfway_corpus::Hardness;
use halfway_float::Format;
use halfway_hard::{Engine, HardCase, Method, Pick, Settings, Simd};

use crate::support::{Question, bits_of, scale};

/// A row is the input, the function, the bits, and `N` for a midpoint or `D` for a number.
fn list(name: &str) -> Option<Vec<HardCase>> {
    let path = format!("{}/../../../shared/hard-cases/complete_b64_{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let Ok(text) = std::fs::read_to_string(path) else {
        let _ = writeln!(
            std::io::stderr(),
            "skipped: the published cases of {name}, which are not in ../shared/hard-cases"
        );
        return None;
    };
    let case = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let hardness = Hardness { bits: words[2].parse().ok(), midpoint: words[3] == "N" };
        HardCase { input: bits_of(Format::F64, words[0]), hardness }
    };
    Some(text.lines().filter(|line| !line.starts_with('#')).map(case).collect())
}

/// Searches the aligned slice of `2^size` inputs that holds a case.
fn check_slice(formula: &str, bits: u32, list: &[HardCase], case: &HardCase, size: u32, settings: Settings) {
    let first = case.input >> size << size;
    let run = (first, first + (1 << size) - 1);
    let answer = Question { formula, format: Format::F64, run, bits }.search(settings, None);
    let expected: Vec<_> =
        list.iter().filter(|case| (run.0..=run.1).contains(&case.input)).copied().collect();
    assert!(answer.outcome.complete);
    assert_eq!(answer.cases, expected, "{formula} from {first:#x} with {settings:?}");
}

#[test]
fn slices_have_exactly_the_published_cases() {
    for (name, formula, bits) in
        [("exp2_k44", "exp2(x)", 44), ("log_k47", "log(x)", 47), ("cbrt_k44", "cbrt(x)", 44)]
    {
        let Some(list) = list(name) else { continue };
        for case in list.iter().rev().step_by(list.len() / 3 / scale() + 1) {
            check_slice(formula, bits, &list, case, 42, Settings::default());
            check_slice(
                formula,
                bits,
                &list,
                case,
                25,
                Settings { method: Method::Slz, ..Settings::default() },
            );
            check_slice(
                formula,
                bits,
                &list,
                case,
                25,
                Settings { method: Method::Exhaustive, ..Settings::default() },
            );
            for engine in Simd::available().into_iter().map(Engine::Cpu) {
                check_slice(formula, bits, &list, case, 34, Settings { engine, ..Settings::default() });
            }
        }
        check_slice(formula, bits, &list, &list[0], 36, Settings::default());
    }
}

#[test]
fn each_case_of_the_top_binade_of_sin_is_in_its_progression() {
    let Some(list) = list("sin_top_k43") else { return };
    let run = (bits_of(Format::F64, "0x1p1023"), bits_of(Format::F64, "inf") - 1);
    for (number, case) in list.iter().enumerate().step_by(16 / scale().min(16)) {
        let pick = Pick { through: case.input, count: if number % 64 == 0 { 5000 } else { 1 } };
        let question = Question { formula: "sin(x)", format: Format::F64, run, bits: 43 };
        let answer = question.search(Settings { pick: Some(pick), ..Settings::default() }, None);
        assert!(
            answer.cases.contains(case) && answer.cases.iter().all(|found| list.contains(found)),
            "{case:x?}"
        );
    }
}
