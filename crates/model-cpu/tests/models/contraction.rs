//! Contraction on cases that were each put to GCC 12 or Clang 14 at `-O2 -mfma`.

use halfway_float::Operation;
use halfway_kernel::Kernel;
use halfway_model_cpu::MODELS;
use halfway_program::{Evidence, Op, Program};

const GCC: &[&str] = &["fma"];
const CLANG: &[&str] = &["fma", "clang"];

fn program(options: &[&str], helpers: &str, body: &str) -> Program {
    let device = MODELS.iter().find(|model| model.name == "x86-64").unwrap().device(options).unwrap();
    let source = format!("#include <math.h>\n{helpers}\nfloat f(float a, float b, float c) {{\n{body}\n}}");
    let kernel = Kernel::from_source_for("f.c", &source, Some("f"), &device.platform()).unwrap();
    device.lower(kernel.graph().unwrap()).unwrap()
}

/// Whether the product is fused, in a kernel that takes the difference of `0.1f * 10` and 1.
fn is_fused(program: &Program) -> bool {
    let bits = program.evaluate(&[0.1f32, 10.0, -1.0].map(|x| x.to_bits().into())).unwrap();
    // The exact product is 1 + 2^-26, which rounds to 1.
    match bits & 0x7FFF_FFFF {
        0x3280_0000 => true,
        0 => false,
        _ => panic!("{bits:X} is neither result"),
    }
}

/// Checks a body's verdicts under GCC and under Clang, and that neither rests on an assumption.
fn assert_sure(helpers: &str, body: &str, fused: [bool; 2]) {
    for (options, fused) in [GCC, CLANG].into_iter().zip(fused) {
        let program = program(options, helpers, body);
        assert_eq!(is_fused(&program), fused, "{body} with {options:?}");
        assert_eq!((program.evidence, &program.assumptions[..]), (Evidence::Measured, &[][..]), "{body}");
    }
}

fn assert_doubted(options: &[&str], helpers: &str, body: &str, cause: &str) {
    let program = program(options, helpers, body);
    assert_eq!(program.evidence, Evidence::Hypothesis, "{body}");
    assert!(
        program.assumptions.iter().any(|one| one.sentence().contains(cause)),
        "{:?}",
        program.assumptions
    );
}

#[test]
fn gcc_follows_a_product_and_clang_reads_one_expression() {
    assert_sure("", "return a * b + c;", [true, true]);
    assert_sure("", "c += a * b; return c;", [true, true]);
    assert_sure("", "return (float)(a * b) + c;", [true, true]);
    assert_sure("", "float p = a * b; return p + c;", [true, false]);
    assert_sure("static float g(float a, float b) { return a * b; }", "return g(a, b) + c;", [true, false]);
    assert_sure("", "float p = a * b; return (a * b + c) * p;", [false, true]);
}

#[test]
fn gcc_simplifies_before_it_contracts() {
    assert_sure("", "float p = (double)a * b; return p + c;", [true, false]);
    assert_sure("", "float p = a * 10.0; return p + c;", [true, false]);
    let commuted = program(GCC, "", "return ((a + b) * c - a) / ((b + a) * c);");
    assert!(!commuted.nodes().iter().any(|node| matches!(node.op, Op::Arith(Operation::Fma, _))));
    assert_sure("", "return a * b - 1.0;", [true, false]);
    assert_sure("", "return a * b * -1.0f - c;", [true, false]);
    assert_sure("", "return a * b * 1.0f + c;", [true, false]);
    let square = program(GCC, "", "return fabsf(a * a) + c;");
    assert_eq!(square.nodes(), program(GCC, "", "return fmaf(a, a, c);").nodes());
}

#[test]
fn volatile_and_noinline_keep_a_product_apart() {
    assert_sure("typedef volatile float held;", "held p = a * b; return p + c;", [false, false]);
    assert_sure("", "float p = a * b; return *(volatile float *)&p + c;", [false, false]);
    assert_sure("", "volatile float unread = a * b; return a * b + c;", [false, true]);
    let helper = "__attribute__((noinline)) static float g(float a, float b) { return a * b; }";
    assert_sure(helper, "return g(a, b) + c;", [false, false]);
    assert!(!is_fused(&program(CLANG, "", "#pragma STDC FP_CONTRACT OFF\nreturn a * b + c;")));
    assert!(!is_fused(&program(GCC, "#pragma GCC optimize(\"fp-contract=off\")", "return a * b + c;")));
}

#[test]
fn constants_are_folded_as_each_compiler_does() {
    assert_sure("", "return 0.1f * 10.0f + c;", [false, false]);
    assert_sure("", "volatile float x = 0.1f; return x * 10.0f + c;", [true, true]);
    // Clang fuses what it works out itself, even for a chip with no such instruction.
    let variables = "float x = 0.1f, y = 10, z = -1; return x * y + z;";
    let verdicts = [GCC, CLANG, &["clang"]].map(|options| is_fused(&program(options, "", variables)));
    assert_eq!(verdicts, [false, true, true]);
}

#[test]
fn what_the_optimiser_decides_is_an_assumption() {
    assert_doubted(GCC, "", "for (int i = 0; i < 40; i++) c += a * b; return c;", "loop");
    let dot = "float x[] = {a, b, c, a}, y[] = {b, c, a, a}; for (int i = 0; i < 4; i++) c += x[i] * y[i]; return c;";
    assert_doubted(GCC, "", dot, "vectorise");
    assert_doubted(GCC, "", "return (-a) * (-b) + c * (a * b);", "share");
    assert_doubted(GCC, "", "return c > 0 ? a * b + c : a * b - c;", "share");
    assert_doubted(GCC, "", "float p = a * b; if (c > 0) c = c / a; return p + c;", "branch");
    assert_doubted(GCC, "", "return a * b + sqrtf(c);", "branch");
    for truth in ["(c > 0)", "(1 + (c > 0))", "!c", "(_Bool)c", "isnan(c)", "isinf(c)", "!!signbit(c)"] {
        assert_doubted(GCC, "", &format!("return a * b + a / (c + {truth});"), "branch");
    }
    assert_doubted(GCC, "float scale = 4;", "return a / scale + c;", "constant");
    let long =
        "float g(float a, float b) { a = a / b / b / b / b / b / b / b / b / b / b / b / b; return a * b; }";
    assert_doubted(GCC, long, "return g(a, b) + c;", "inlines");
    assert_doubted(GCC, "", "float p = a * b; p = sqrtf(c); return a * b + p;", "share");
    for negated in ["-(a * b + c)", "-fmaf(a, b, c)", "(a * b + c) / -a"] {
        assert_doubted(GCC, "", &format!("return {negated};"), "sign of a zero");
    }
    assert_doubted(CLANG, "", "return -(a * b) + c;", "Clang 14");
}

#[test]
fn a_product_between_two_related_tests_may_be_hoisted() {
    let body = |product: &str, test: &str| {
        format!("int n = c; float x = n & 4 ? a / c : c; x = b / x + {product}; return {test} ? x / a : x;")
    };
    assert_doubted(GCC, "", &body("a * b", "n == 3"), "branch");
    for (product, test) in [("a * b", "b > 3"), ("a * x", "n == 3")] {
        assert_eq!(program(GCC, "", &body(product, test)).assumptions, []);
    }
}

#[test]
fn an_integer_that_the_compiler_cannot_see_is_an_assumption() {
    for options in [GCC, CLANG] {
        assert_doubted(options, "", "volatile int one = 1; return a * b * one + c;", "integer");
        assert_doubted(
            options,
            "int scaled = 0;",
            "float p = a * b, s = p + c; return scaled ? s * p : s;",
            "integer",
        );
    }
    assert_sure("const int one = 1;", "return a * (b * one) + c;", [true, true]);
    assert_eq!(program(&[], "int one = 1;", "return a * b * one + c;").assumptions, []);
}

#[test]
fn recurrences_and_guarded_polynomials_need_no_assumption() {
    let bodies = [
        "const float t[] = {0.1f, 0.3f, 0.7f, 0.9f}; for (int i = 0; i < 4; i++) c = c * a + t[i]; return c;",
        "for (int i = 0; i < 3; i++) b = b * (2 - a * b); return b;",
        "if (a > 88) return b; if (a < 0) return c; float z = a * a; return a + a * z * (0.3f + z * 0.1f);",
        "double s = 0; for (int i = 0; i < 8; i++) s += (double)a * b; return s;",
    ];
    for body in bodies {
        assert_eq!(program(GCC, "", body).assumptions, [], "{body}");
    }
}
