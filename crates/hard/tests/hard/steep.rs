//! The Farey walk against Lefèvre's test, on slices that are too long for MPFR.

use halfway_float::Format;
use halfway_hard::{Method, Settings};

use crate::support::{Question, bits_of, scale};

#[test]
fn steep_slices_have_the_cases_that_lefevres_test_finds() {
    let mut random = fastrand::Rng::with_seed(11);
    // Among them are a zero, an inflection, changes of binade, subnormal values and progressions.
    let slices = [
        ("exp(x)", "400", 37),
        ("exp(x)", "-720.3", 38),
        ("exp10(x)", "301.029", 37),
        ("erfc(x)", "20", 36),
        ("sin(x)", "1501.67", 36),
        ("sin(x) + x / 1024", "1501.67", 36),
        ("cos(x)", "3e7", 30),
        ("tan(x)", "29.8451", 38),
        ("tgamma(x)", "150.5", 37),
        ("lgamma(x)", "-30.4", 39),
        ("log(x)", "1.0001", 40),
        ("exp2(x)", "0.0625", 43),
    ];
    for (formula, from, size) in slices.into_iter().cycle().take(slices.len() * scale()) {
        let first = bits_of(Format::F64, from) + random.u128(..1 << size);
        let question =
            Question { formula, format: Format::F64, run: (first, first + (1 << size)), bits: size - 5 };
        let [auto, lefevre] = [Method::Auto, Method::Lefevre]
            .map(|method| question.search(Settings { method, ..Settings::default() }, None));
        assert!(auto.outcome.complete && auto.cases.len() > 30, "{question:x?}");
        assert_eq!((auto.cases, auto.counts), (lefevre.cases, lefevre.counts), "{question:x?}");
    }
}
