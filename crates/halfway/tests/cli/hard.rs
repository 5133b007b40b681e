//! `halfway hard` as a user runs it. The search itself is tested in its crate.

use serde_json::json;

use crate::support::{Scratch, halfway, has_tool, skipped};

#[test]
fn json_has_the_cases_and_the_exact_results_apart() {
    let result = halfway("hard log --range x=1..0x1.00001p0 --bits 47 --json").success().json();
    assert_eq!(
        (&result["inputs"], &result["complete"], &result["undecided"]),
        (&json!(1u64 << 32), &json!(true), &json!([]))
    );
    // log(1 + k e) = k e - (k e)^2 / 2 + (k e)^3 / 3: the first two terms make a number, and the third is tiny.
    let case = |last: u8, bits: u32| json!({ "input": format!("0x3FF000000000000{last}"), "bits": bits, "near": "number" });
    assert_eq!(result["cases"], json!([case(1, 51), case(2, 49), case(4, 47)]));
    assert_eq!(result["hardest"], case(1, 51));
    assert_eq!(result["exact"], json!([{ "input": "0x3FF0000000000000", "bits": null, "near": "number" }]));
}

#[test]
fn the_three_answers_differ() {
    halfway("hard exp --range x=1.3..1.3000001 --bits 60")
        .success()
        .stdout_has("no case")
        .stdout_has("the search is complete");
    halfway("hard exp --format f16 --bits 12 --deny").status(1).stdout_has("midpoint");
    let open = halfway("hard 'sin(t)*sin(t) + cos(t)*cos(t)' --range t=1.25..1.2500001 --bits 44 --json")
        .status(3)
        .json();
    assert_eq!(
        (&open["complete"], &open["undecided"][0]["first"]),
        (&json!(false), &json!("0x3FF4000000000000"))
    );
}

#[test]
fn shards_engines_and_corpora_give_the_same_cases() {
    let (scratch, search) =
        (Scratch::new(), "hard sin --format f32 --range x=0x1p-14..0x1p9 --bits 24 --keep 20 --json");
    let whole = scratch.run(search).success().json();
    assert!(whole["count"].as_u64() > Some(20) && whole["cases"].as_array().unwrap().len() == 20);
    let stored = scratch.run(&format!("{search} -o whole.hwc --threads 1")).success().json();
    let again = scratch.run(&format!("{search} -o whole.hwc --resume")).success().json();
    for key in ["count", "hardest", "exact"] {
        assert!(whole[key] == stored[key] && whole[key] == again[key], "{key}");
    }
    assert_eq!(stored["cases"].as_array().unwrap()[..20], whole["cases"].as_array().unwrap()[..]);
    for shard in 0..2 {
        assert_eq!(
            scratch.run(&format!("{search} -o {shard}.hwc --shard {shard}/2")).success().json()["complete"],
            false
        );
    }
    scratch.run("corpus merge 0.hwc 1.hwc -o merged.hwc").success();
    scratch.run("corpus verify merged.hwc").success();
    scratch.shell("diff <(halfway corpus list merged.hwc) <(halfway corpus list whole.hwc)").success();

    let cases = |engine| {
        halfway(&format!("hard exp --range x=3..3.00001 --bits 30 --json --engine {engine}")).success().json()
    };
    assert_eq!(cases("scalar")["cases"], cases("cpu")["cases"]);
}

#[test]
fn exact_results_can_be_stored_instead() {
    let result = halfway("hard sqrt --format f16 --range x=1..4 --bits 9 --exact --json").success().json();
    // The squares of the multiples of 1/32 in [1, 2) that fit in eleven bits.
    let squares = (32u32..64).filter(|root| root * root < 2048 || root.is_multiple_of(2)).count();
    assert_eq!(
        (result["cases"].as_array().unwrap().len(), &result["exact_count"]),
        (squares, &json!(squares))
    );
}

#[test]
fn a_progression_can_be_picked() {
    let line = "hard sin --range x=0x1p1023..inf --bits 43 --progression 0x1.021b4c18f7825p+1023 --json";
    let result = halfway(line).success().json();
    assert_eq!(result["cases"], json!([{ "input": "0x7FE021B4C18F7825", "bits": 54, "near": "midpoint" }]));
    assert_eq!((&result["complete"], &result["progressions"]["searched"]), (&json!(false), &json!(1)));
}

#[test]
fn a_function_can_be_checked_on_the_cases() {
    if !has_tool("cc") {
        return skipped("checking compiled code on hard cases, for want of cc");
    }
    let scratch = Scratch::with(
        "twice.c",
        "#include <math.h>\n// spec: 1 / sqrt(x)\nfloat f(float x) { return 1 / sqrtf(x); }\n",
    );
    scratch.run("hard rsqrt --format f32 --range x=1..4 --bits 20 -o cases.hwc").success();
    scratch.run("check twice.c cases.hwc --on host").status(1);
}

#[test]
fn bad_input_is_refused_with_a_remedy() {
    halfway("hard exp --bits 0").refused("ask for 1 to");
    halfway("hard pow --bits 44").refused("pow(x, 0.3)");
    halfway("hard 'exp(2)' --bits 44").refused("exactly one");
    halfway("hard 'x + y' --bits 44").refused("y");
    halfway("hard exp --format f31 --bits 44").refused("eXpY");
    halfway("hard exp --range x=1..2 --bits 44 --progression 1.5").refused("no progressions");
    halfway("hard sin --range x=1..2 --bits 44 --progression 1.5").refused("no progression passes");
}
