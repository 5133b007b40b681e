//! The sweep on the half-precision multiply-add, whose counts an H100 and a C program agree on.

use serde_json::{Value, json};

use crate::support::{Scratch, halfway};

/// The same kernel with its arguments in another order, a helper and an `fmaf`.
const REWORDED: &str = "
static __device__ float widen(__half x) { return (float)x; }
// spec: total + y * x
__device__ __half accumulate(__half total, __half x, __half y) {
    float sum = widen(total);
    sum = fmaf(widen(y), widen(x), sum);
    return (__half)sum;
}";

const COUNTS: [(&str, u64); 5] =
    [("0xF8A6", 85_456), ("0x3C01", 116_824), ("0x0123", 122), ("0x5555", 60_064), ("0x3E00", 15_408_468)];

fn same_findings(one: &Value, other: &Value) {
    for key in ["inputs", "disagreements", "nonfinite", "max_ulp", "worst", "examples", "breakdown"] {
        assert!(!one[key].is_null(), "{key}");
        assert_eq!(one[key], other[key], "{key}");
    }
}

#[test]
fn the_five_slices_have_their_counts() {
    let scratch = Scratch::with("mine.cu", REWORDED);
    for (first, count) in COUNTS {
        for search in [format!("reference --range a={first}"), format!("mine.cu --range y={first}")] {
            let result = scratch.run(&format!("sweep {search} --count-only --json")).success().json();
            assert_eq!((&result["inputs"], &result["disagreements"]), (&json!(1u64 << 32), &json!(count)));
        }
    }
}

#[test]
fn all_triples_are_counted_from_a_thousandth_of_them() {
    if !halfway("sweep reference --range a=0 --range b=0").success().stdout.contains("avx512") {
        return crate::support::skipped("the count of all triples, which takes a minute without AVX-512");
    }
    let result = halfway("sweep reference --count-only --engine cpu --json").success().json();
    assert_eq!((&result["inputs"], &result["disagreements"]), (&json!(1u64 << 48), &json!(9_819_770_540u64)));
    assert_eq!(result["reductions"], json!(["product", "sign", "scale", "equal-blocks", "monotony"]));
    assert!(result["evaluated"].as_u64().unwrap() < 1 << 38);
}

#[test]
fn reductions_store_the_same_cases_for_any_order_of_arguments() {
    let scratch = Scratch::with("mine.cu", REWORDED);
    for search in ["reference --range a=0xF8A6 --range b=-2..2", "mine.cu --range x=0xF8A6 --range y=0.1..2"]
    {
        let [reduced, plain] = [("", "reduced"), ("--no-reduce", "plain")].map(|(flag, name)| {
            scratch.run(&format!("sweep {search} {flag} -o {name}.hwc --force --json")).success().json()
        });
        same_findings(&reduced, &plain);
        assert_eq!((&plain["evaluated"], &plain["reductions"]), (&plain["inputs"], &json!([])));
        assert_eq!(reduced["reductions"][0], "product");
        let [reduced, plain] = ["reduced", "plain"]
            .map(|name| scratch.run(&format!("export {name}.hwc --as testfloat")).success());
        assert_eq!(reduced.stdout, plain.stdout);
        reduced.stdout_has("F817 01");
    }
}

#[test]
fn reductions_serve_bfloat16_fp8_and_float_pairs() {
    let scratch =
        Scratch::with("div.c", "// spec: a / b\nfloat divide(float a, float b) { return a * (1.0f / b); }");
    scratch.write(
        "fp8.cu",
        "// spec: a * b + c\n__nv_fp8_e4m3 f(__nv_fp8_e4m3 a, __nv_fp8_e4m3 b, __nv_fp8_e4m3 c) {
            return (__nv_fp8_e4m3)((float)(__nv_fp8_e4m3)((float)a * (float)b) + (float)c);
        }",
    );
    for search in [
        "reference_bf16 --range a=0x3F88 --range b=0x1p-20..0x1p20",
        "fp8.cu",
        "div.c --range a=0x43290000 --range b=0.25..4",
    ] {
        let [reduced, plain] = ["", "--no-reduce"]
            .map(|flag| scratch.run(&format!("sweep {search} {flag} --json")).success().json());
        same_findings(&reduced, &plain);
        assert!(
            reduced["evaluated"].as_u64().unwrap() * 3 < plain["evaluated"].as_u64().unwrap(),
            "{search}"
        );
    }
}

#[test]
fn the_breakdown_names_distance_sign_and_class() {
    let kernel = "// spec: x\nfloat f(float x) { return x == 1 ? 1.0000005f : x == 2 ? INFINITY : x == 0 ? 0.0f : x; }";
    let result = Scratch::with("f.c", kernel)
        .run("sweep f.c --range x=0 --range x=0x80000000 --range x=1..=2 --json")
        .success()
        .json();
    let breakdown = json!({
        "ulp": {"0": 1, "4-7": 1},
        "sign": {"above": 2},
        "class": {"normal": 1, "overflow": 1, "zero-sign": 1},
    });
    assert_eq!((&result["breakdown"], &result["nonfinite"]), (&breakdown, &json!(1)));
    assert_eq!(result["max_ulp"].as_f64(), Some(4.0));
}

#[test]
fn a_conversion_in_bit_operations_is_seen_through_only_if_it_is_one() {
    let kernel = |exception: &str| {
        format!(
            "static float widen(__nv_bfloat16 x) {{
                unsigned bits = __bfloat16_as_ushort(x);
                return __uint_as_float((bits {exception}) << 16);
            }}
            // spec: a * b + c
            __nv_bfloat16 f(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) {{
                return __float2bfloat16(widen(a) * widen(b) + widen(c));
            }}"
        )
    };
    for (exception, is_conversion) in [("", true), ("+ (bits == 0x4123)", false)] {
        let scratch = Scratch::with("hand.cu", kernel(exception));
        let search = "sweep hand.cu --range a=0x3F88 --range b=1..16 --json";
        let [reduced, plain] =
            ["", "--no-reduce"].map(|flag| scratch.run(&format!("{search} {flag}")).success().json());
        same_findings(&reduced, &plain);
        assert_eq!(reduced["reductions"][0] == "product", is_conversion);
    }
}

#[test]
fn a_slow_path_is_named_at_the_start() {
    let table: Vec<_> = (0..1024).map(|at| format!("{at}.5f")).collect();
    let identity = "// spec: log(exp(x)) / x\nfloat f(float x) { return expf(x) * expf(-x); }";
    let kernels = [
        (identity.to_owned(), "", "may have the largest error"),
        (identity.to_owned(), "--count-only", ""),
        ("float f(float x) { return expf(x) * expf(-x); }".to_owned(), "", ""),
        ("float f(float x) { return expf(x) * 3; }".to_owned(), "", ""),
        ("float f(float x) { return x * (1.f / 3); }".to_owned(), "--spec x/3", ""),
        ("float f(float x) { return 0; }".to_owned(), "--spec exp(x)*exp(x)-exp(2*x)", "need MPFR"),
        (
            "float f(float x) { for (int i = 0; i < 600; i++) x = x * 0.5f + 1; return x; }".to_owned(),
            "",
            "terms",
        ),
        (
            format!("const float t[] = {{{}}}; float f(float x) {{ return t[(int)x]; }}", table.join(",")),
            "",
            "",
        ),
    ];
    for (kernel, options, cause) in kernels {
        // One shard of many has little to do.
        let search = format!("sweep k.c --range x=1..16 --assume-correct expf --shard 4095/4096 {options}");
        let outcome = Scratch::with("k.c", &kernel).run(search.trim()).success();
        let notice = outcome.stderr.lines().find(|line| line.contains("will be slow"));
        assert_eq!(notice.map(|line| line.contains(cause)), (!cause.is_empty()).then_some(true), "{outcome}");
    }
}
