//! Written specs, spec comments and the default spec.

use halfway_kernel::{Kernel, parse_formula};

fn spec_of(source: &str) -> String {
    let spec = Kernel::from_source("k.cu", source, None).unwrap().spec(None);
    spec.map_or_else(|error| error.to_string(), |spec| spec.text().to_owned())
}

#[test]
fn the_default_spec_removes_roundings() {
    for (body, spec) in [
        ("float p = a * b; return __half2float(__float2half(p)) + 1;", "a * b + 1"),
        ("return a - (b - 0.1f);", "a - (b - 0x1.99999ap-4)"),
        ("return fmaf(a, b, -0.25);", "a * b + -0.25"),
        ("return __fdividef(__expf(a), __fadd_rz(a, b));", "exp(a) / (a + b)"),
        ("return (int)(a * b + 0.5) / 2;", "trunc(trunc(a * b + 0.5) / 2)"),
        (
            "if (a < 0 && b > 1) return -a; else if (!(a == b)) return floorf(b); return 2;",
            "a < 0 && b > 1 ? -a : a == b ? 2 : floor(b)",
        ),
        ("float s = 0; for (int i = 1; i <= 2; i++) s += a / i; return s;", "0 + a / 1 + a / 2"),
        ("for (int i = 0; i < 99; i++) a = a * a + b; return a;", "f(a, b) with all roundings removed"),
    ] {
        assert_eq!(spec_of(&format!("float f(float a, float b) {{ {body} }}")), spec);
    }
    assert!(spec_of("int f(float a) { return __float_as_int(a) + 1; }").contains("uses bit operations"));
}

#[test]
fn a_spec_comment_belongs_to_the_function_below_it() {
    let function = "float f(float x) { return x; }";
    for above in [
        "// spec: exp(x)\n",
        "// The exponential.\n//   Spec : exp(x)  // to half an ulp\n// More words.\n\nstatic __device__\n",
        "/* spec: exp(x) */",
        "/**\n * Words.\n * spec: exp(x);\n */\n",
        "// spec: exp(x)\n#include <math.h>\nconst float c = 1;\n",
        "// spec: log(x)\nfloat g(float x) { return x; }\n// spec: exp(x)\n",
        "// spec: exp(x)\nfloat f(float);\nfloat g(float x) { return x; }\n",
    ] {
        assert_eq!(spec_of(&format!("{above}{function}")), "exp(x)", "{above}");
    }
    assert_eq!(spec_of(&format!("// spec: log(x)\nfloat g(float x) {{ return x; }}\n{function}")), "x");
    assert!(spec_of(&format!("\n// spec: exp(y)\n{function}")).contains("k.cu:2:14"));
}

#[test]
fn spellings_of_one_formula_give_the_same_terms() {
    for (one, other) in [
        ("fma(x, y, 0.1)", "x*y + 1e-1"),
        ("-x^2", "-(x * x)"),
        ("x ** y ** 5", "pow(x, pow(y, 5))"),
        ("2^-3 * 2^x", "0x1p-3 * exp2(x)"),
        ("x - y - 1 / y / x", "(x - y) - ((1 / y) / x)"),
        ("x < y ? x : y > 0 ? 1 : pi", "(x < y) ? x : ((y > 0) ? 1 : M_PI)"),
        ("hypot", "hypotf(x, y)"),
    ] {
        let value = |text| {
            let formula = parse_formula(text, &["x", "y"]).unwrap();
            let mut spelled: Vec<String> = Vec::new();
            for term in formula.terms() {
                let operands: Vec<_> = term.operands().iter().map(|&id| spelled[id].clone()).collect();
                spelled.push(format!("{:?}{operands:?}", term.map(|_| 0)));
            }
            spelled.pop()
        };
        assert_eq!(value(one), value(other), "{one}");
    }
}

#[test]
fn a_bad_formula_is_explained() {
    let deep = "(".repeat(10_000);
    for (text, cause) in [
        ("", "expected a number"),
        ("x +", "expected a number"),
        ("2 x", "unexpected `x`"),
        ("(x", "expected `)`"),
        ("z", "unknown name `z`"),
        ("sqr(x)", "did you mean `sqrt`"),
        ("pow(x)", "takes 2"),
        ("1.0f * x", "no suffix"),
        ("1e999999999", "limit of 100000"),
        (&deep, "limit of 256"),
    ] {
        let error = parse_formula(text, &["x"]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
