//! Answers at the edges: zeros of the wrong sign, faults in guards and masks, and specs that are slow to settle.

use serde_json::Value;

use crate::support::Scratch;

#[test]
fn a_zero_of_the_wrong_sign_is_not_correctly_rounded() {
    Scratch::with("k.c", "// spec: x * x\nfloat f(float x) { return -fabsf(x * x); }")
        .run("prove k.c --range x=1e-30..2e-30 --no-exhaustion --max-ulp 1 --budget 1h")
        .success()
        .stdout_has("not correctly rounded");
}

#[test]
fn the_sentence_names_the_step_and_what_would_mend_it() {
    let guard = "// spec: expm1(x)\nfloat f(float x) {\n return x > 88.72f ? INFINITY : expm1f(x);\n}";
    Scratch::with("k.c", guard)
        .run("explain k.c 0x42B171AA")
        .success()
        .stdout_has("deciding branch. On line 3, `x > 88.72f` finds that 88.722 > 88.72 is true")
        .stdout_has("if it were false, the result would be 0x7F7FC90A.");
    // The rounded constant in a fast exponential keeps even an exact run from the very result.
    Scratch::with("k.cu", "float silu(float x) { return x / (1.0f + expf(-x)); }")
        .run("explain k.cu 0xC2B21B3C --on sm_90+fast-math")
        .success()
        .stdout_has("intermediate overflow. On line 1, `expf(-x)` overflows f32");
}

/// Wherever the budget ends, no input can have been settled by then.
#[test]
fn a_budget_ends_a_slow_evaluation_and_nothing_is_made_of_it() {
    // No precision settles this spec, and each term takes about a second to show that.
    let ones: Vec<_> = (16..32).map(|n| format!("erf({n} * x / 16) + erfc({n} * x / 16)")).collect();
    let ones = ones.join(" + ");
    let scratch = Scratch::with(
        "k.c",
        format!("// spec: floor({ones})\nlong double f(long double x) {{ return 16; }}"),
    );
    let hunted = scratch.run("hunt k.c --range x=2..20 --budget 1ms --threads 1 --json").success().json();
    assert_eq!((&hunted["inputs"], &hunted["undecided"]), (&0.into(), &0.into()));
    // So few inputs are all tried, and a hunt that has promised that must not end as if it had.
    let all = scratch.run("hunt k.c --range x=3 --budget 1ms --threads 1 --json").status(3).json();
    assert_eq!((&all["complete"], &all["undecided"]), (&false.into(), &0.into()));
    let proof = scratch.run("prove k.c --range x=2..20 --budget 1ms --threads 1 --json").json();
    assert_eq!(proof["exceptions"], Value::Null);
    assert!(!proof["reason"].to_string().contains("could not be settled"), "{proof}");
}
