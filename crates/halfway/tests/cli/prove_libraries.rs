//! `halfway prove` on math libraries. Each budget is one that no machine uses up.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Scratch, halfway, repository};

fn inputs(cases: &Value) -> BTreeSet<String> {
    cases.as_array().unwrap().iter().map(|case| case["inputs"][0].to_string()).collect()
}

#[test]
fn the_misrounded_inputs_of_an_accurate_exponential_are_listed() {
    let source = std::fs::read_to_string(repository().join("data/examples/exp_pair.c")).unwrap();
    let scratch = Scratch::with("right.c", &source);
    scratch.write("spoilt.c", source.replace("0x1.92298a81f2b39p-21", "0x1.a2p-21"));
    let range = "--range x=0x1.03cp0..0x1.04p0";
    let [right, spoilt] = ["right.c", "spoilt.c"].map(|file| {
        inputs(
            &scratch.run(&format!("prove {file} {range} --budget 1h --json")).success().json()["exceptions"],
        )
    });
    assert!(right.len() == 6 && spoilt.len() > 100, "{right:?} {}", spoilt.len());
    scratch.run(&format!("hunt spoilt.c {range} --candidates 2e4 -o found.hwc")).success();
    let hunted = scratch.run("export found.hwc --as inputs").success().stdout;
    assert!(
        hunted.lines().count() > 10 && hunted.lines().all(|input| spoilt.contains(&format!("\"{input}\""))),
        "{hunted}"
    );
}

/// The three ways to round a multiple of the argument to an integer.
#[test]
fn the_wording_of_a_reduction_does_not_matter() {
    for (rounded, word) in [
        ("rint(x * M_LOG2E)", "(uint64_t)(int64_t)k"),
        ("x * M_LOG2E + 0x1.8p52 - 0x1.8p52", "bits(x * M_LOG2E + 0x1.8p52)"),
        ("(int)(x * M_LOG2E + 0.5)", "(uint64_t)(int64_t)k"),
    ] {
        let source = format!(
            "static uint64_t bits(double x) {{ union {{ double f; uint64_t u; }} v = {{x}}; return v.u; }}
            // spec: exp(x)
            double f(double x) {{
                double k = {rounded}, r = x - k * 0x1.62e42fefp-1 - k * 0x1.473de6af278edp-34, sum = 0;
                for (int n = 14; n > 1; n--) sum = (1 + sum) * r * (1.0 / n);
                union {{ uint64_t u; double f; }} scale = {{({word} + 1023) << 52}};
                return scale.f * (1 + (r + r * sum));
            }}"
        );
        Scratch::with("k.c", source).run("prove k.c --range x=1..700 --max-ulp 1.3 --budget 1h").success();
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod musl {
    use super::*;
    use crate::support::skipped;

    const MUSL: &str = "/usr/lib/x86_64-linux-musl/libc.so";

    fn library() -> Option<Vec<u8>> {
        std::fs::read(MUSL)
            .inspect_err(|_| skipped("the proofs of musl's functions, since it is not installed"))
            .ok()
    }

    #[test]
    fn the_logarithm_is_proved_on_every_double_and_not_with_an_entry_spoilt() {
        let Some(mut bytes) = library() else { return };
        halfway(&format!("prove lib:{MUSL}:log --max-ulp 0.53 --budget 1h")).success();
        // One of the 128 entries of its table, which pairs a reciprocal with its logarithm.
        let is_entry = |bytes: &[u8]| {
            let [inverse, logarithm] =
                [0, 8].map(|at| f64::from_le_bytes(bytes[at..at + 8].try_into().unwrap()));
            (1.40..1.41).contains(&inverse) && (logarithm + inverse.ln()).abs() < 1e-15
        };
        let at = 8 * bytes.windows(16).step_by(8).position(is_entry).unwrap();
        bytes[at + 8] ^= 1;
        let outcome =
            Scratch::with("libc.so", bytes).run("prove lib:./libc.so:log --max-ulp 0.53 --budget 1h");
        assert!(matches!(outcome.code, Some(1 | 3)), "{outcome}");
    }

    /// `tan` divides by a value that the quadrant decides. Next to 1, the integer of `pow`'s reduction has one value.
    #[test]
    fn a_reduction_is_followed_through_a_quotient_and_where_its_integer_is_fixed() {
        if library().is_none() {
            return;
        }
        for claim in [
            "tan --range x=1000..1024 --max-ulp 1.3",
            "pow --range x=0.99996..0.99998 --range y=900..1000 --max-ulp 0.6",
            "pow --range x=0.9997..0.9999 --range y=1..30 --max-ulp 0.6",
        ] {
            halfway(&format!("prove lib:{MUSL}:{claim} --budget 1h")).success();
        }
    }

    #[test]
    fn no_bound_on_a_float_function_is_below_its_swept_maximum() {
        if library().is_none() {
            return;
        }
        for (function, range) in
            [("expf", "64..88"), ("logf", "0.9..1.1"), ("cosf", "5e4..6e4"), ("expm1f", "0.3..0.4")]
        {
            let search = format!("lib:{MUSL}:{function} --range x={range} --json");
            let swept =
                halfway(&format!("sweep {search} --keep 0")).success().json()["max_ulp"].as_f64().unwrap();
            let proof = halfway(&format!("prove {search} --no-exhaustion --tolerance 0.1 --budget 1h"))
                .success()
                .json();
            assert!((swept..1.2 * swept).contains(&proof["upper"].as_f64().unwrap()), "{swept} {proof}");
        }
    }
}

/// The spec's constants are not the kernel's, so the two divide by different polynomials.
#[test]
fn a_quotient_of_sums_with_rounded_constants_gets_a_close_absolute_bound() {
    let core = "(FPCore (p q) :pre (and (<= -9 p 9) (<= 1 q 500))
        (let ([speed (+ 30.1 (* 0.7 p))]) (/ (* speed q) (* (- speed p) (- speed p)))))";
    let proof = Scratch::with("k.fpcore", core)
        .run("prove k.fpcore --measure abs --tolerance 0.25 --budget 1h --json")
        .success()
        .json();
    let [lower, upper] = ["lower", "upper"].map(|key| proof[key].as_f64().unwrap());
    assert!(lower <= upper && upper <= 1.25 * lower, "{proof}");
}

#[test]
fn a_logarithm_of_a_scaled_value_is_proved_however_it_is_written() {
    let scratch =
        Scratch::with("k.c", "double f(double v, int e) { return e * 0x1.62e42fefa39efp-1 + (v - 1); }");
    for spec in ["log(v)+e*log(2)", "log(ldexp(v,e))", "log(pow(2,e)*v)"] {
        let proof =
            format!("prove k.c --spec {spec} --range v=1..1.00001 --range e=-1000..=1000 --json --max-abs");
        // The series' next term reaches 5e-11.
        assert_eq!(scratch.run(&format!("{proof} 5.1e-11")).success().json()["verdict"], "proved");
        assert_eq!(scratch.run(&format!("{proof} 4.9e-11")).status(1).json()["verdict"], "refuted");
    }
}
