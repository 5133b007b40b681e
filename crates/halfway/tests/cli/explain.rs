//! `halfway explain`

use crate::support::{REFERENCE_CU, Scratch};

/// The cause that is named for a kernel, with these options and values.
fn cause(source: &str, rest: &str) -> (String, Option<u64>) {
    let json = Scratch::with("k.cu", source).run(&format!("explain k.cu --json {rest}")).success().json();
    (json["cause"].as_str().unwrap_or("none").to_owned(), json["line"].as_u64())
}

#[test]
fn double_rounding_is_shown_with_its_neighbours_and_bits() {
    let scratch = Scratch::with("k.cu", REFERENCE_CU);
    scratch
        .run("explain k.cu 0xF8A6 0x3B09 0xB944")
        .success()
        .stdout_has("0xF816, not 0xF817: rounded twice. On line 3")
        .stdout_has("exactly halfway between two f16 numbers");
    let json = scratch.run("explain k.cu 0xF8A6 0x3B09 0xB944 --json").success().json();
    let exact = serde_json::json!({
        "value": "-33488.001953125",
        "below": "0xF817",
        "above": "0xF816",
        "midpoint": "-33488",
        "bits": "-1.0000010110 1 0000000000001 * 2^15",
    });
    assert_eq!(json["exact"], exact);
    assert_eq!(json["ulp_error"].as_f64(), Some(16.001953125 / 32.0));
    let faults: Vec<_> =
        json["steps"].as_array().unwrap().iter().filter(|step| step["at_fault"] == true).collect();
    assert_eq!((faults.len(), &faults[0]["result"]), (1, &"0xC702D000".into()));
}

#[test]
fn each_kind_of_fault_is_named() {
    let mad = "float f(float a, float b, float c) {\n return a * b + c;\n}";
    let cases = [
        (mad, "1 2 3", "none", None),
        (
            "float f(float x, float y) { return pow(x, y); }",
            "-1 1 --on sm_90+fast-math",
            "invalid operation",
            Some(1),
        ),
        (
            "double f(double a, double b) { return a / b; }",
            "0x1.4fb286d8c8121p+0 0x1.555504dca064p+0 --on rv770 --against ieee",
            "different instructions",
            Some(1),
        ),
        (mad, "0x3F800001 0x3F800001 -0x1.000004p0", "unfused product", Some(2)),
        (mad, "2e38 2 -2e38", "intermediate overflow", Some(2)),
        (mad, "1e-40 1 0 --on ieee+ftz", "flushed to zero", Some(2)),
        (mad, "1 1 0x1.8p-24 --on ieee+rz", "rounding mode", Some(2)),
        (mad, "1 2 3 --spec 'a * b - c'", "different formula", None),
        (mad, "0 -1 0 --spec 'a * b'", "sign of zero", None),
        (mad, "0x3F800001 0x3F800001 -0x1.000004p0 --on sm_90 --against ieee", "contraction", Some(2)),
        (
            mad,
            "0x3F800001 0x3F800001 -0x1.000004p0 --on x87 --against x86-64",
            "different precision",
            Some(2),
        ),
        (mad, "inf 0 1 --on x86-64 --against aarch64 --nan-bits", "NaN bits", None),
        (
            "float f(float a, float b) {\n float s = a + b;\n return s - a;\n}",
            "1e8 3",
            "cancellation",
            Some(2),
        ),
        (
            "float f(float a, float b) {\n float r = 1 / b;\n return a * r;\n}",
            "169 13",
            "intermediate rounding",
            Some(2),
        ),
        ("float f(float x) { return __log2f(x); }", "1.001 --on sm_90", "approximate instruction", Some(1)),
    ];
    for (source, rest, name, line) in cases {
        let found = cause(source, rest);
        assert_eq!((found.0.as_str(), found.1), (name, line), "{rest}");
    }
}

#[test]
fn of_two_kernels_the_one_that_strays_is_blamed() {
    let scratch = Scratch::with("left.c", "float f(float a, float b, float c) { return (a + b) + c; }");
    scratch.write("right.c", "float g(float a, float b, float c) {\n return a + (b + c);\n}");
    scratch
        .run("explain left.c 1e8 -1e8 1 --against-kernel right.c")
        .success()
        .stdout_has("cancellation. In the reference, on line 2, `b + c`")
        .stdout_has("Steps of g on ieee");
}

#[test]
fn extreme_and_unsettled_values_are_explained() {
    let scratch = Scratch::with("k.c", "float f(float x) { return 1; }");
    scratch.run("explain k.c -1e30 --spec 'exp(x)'").success().stdout_has("positive, and below 2^-");
    scratch.run("explain k.c 1e30 --spec 'tanh(x)' --round rz").success().stdout_has("0.99999999");
    scratch.run("explain k.c nan --spec 'x + 1'").success().stdout_has("not 0x7FC00000");
    scratch.run("explain k.c 2 --spec 'tan(x) * cos(x) / sin(x)' --round ru").status(3);
    scratch.run("explain k.c 1 2").refused("argument");
}
