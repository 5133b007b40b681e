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
fn pairs_have_a_list_of_inputs_and_can_be_sharded_and_checked() {
    let (scratch, search) =
        (Scratch::new(), "hard hypot --format f16 --range y=2..8 --range x=3..4 --bits 13 --json");
    let whole = scratch.run(&format!("{search} -o whole.hwc")).success().json();
    assert_eq!((&whole["spec"], &whole["inputs"]), (&json!("hypot(x, y)"), &json!(512 * 2048)));
    assert!(
        whole["exact"]
            .as_array()
            .unwrap()
            .contains(&json!({ "inputs": ["0x4200", "0x4400"], "bits": null, "near": "number" }))
    );
    assert_eq!(
        (whole["cases"][0]["inputs"].as_array().unwrap().len(), whole["cases"][0].get("input")),
        (2, None)
    );
    for shard in 0..2 {
        scratch.run(&format!("{search} -o {shard}.hwc --shard {shard}/2")).success();
    }
    scratch.run("corpus merge 0.hwc 1.hwc -o merged.hwc").success();
    scratch.run("corpus verify merged.hwc").success();
    let merged = scratch.run("corpus info merged.hwc --json").success().json();
    assert_eq!(
        (&merged["counters"]["values.exact"], &merged["complete"]),
        (&whole["exact_count"], &json!(true))
    );
    let [whole, merged] =
        ["whole", "merged"].map(|name| scratch.run(&format!("export {name}.hwc --as wc")).success());
    let cases =
        |text: &str| text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    assert_eq!(cases(&whole.stdout), cases(&merged.stdout));
    whole.stdout_has(",0x1.");
}

#[test]
fn skipped_floods_are_ranges_however_the_search_is_cut() {
    let (scratch, search) = (Scratch::new(), "hard tanh --format f32 --bits 25 --json");
    let all = scratch.run(&format!("{search} --keep 0")).success().json();
    let search = format!("{search} --skip-floods");
    let whole = scratch.run(&search).success().json();
    let number = |value: &serde_json::Value| value.as_u64().unwrap();
    assert_eq!(number(&whole["count"]) + number(&whole["flood_count"]), number(&all["count"]));
    assert_eq!(number(&whole["count"]), whole["cases"].as_array().unwrap().len() as u64);
    let last = whole["floods"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["last"], &last["cause"]), (&json!("0xFF7FFFFF"), &json!("the value hugs -1")));
    let most = whole["binades"].as_array().unwrap().iter().map(|case| number(&case["bits"])).max().unwrap();
    assert_eq!(most, number(&whole["hardest"]["bits"]));
    assert_eq!(
        number(&whole["precision"]["nearest"]).max(number(&whole["precision"]["directed"])),
        24 + most + 2
    );
    for shard in 0..3 {
        scratch.run(&format!("{search} -o {shard}.hwc --shard {shard}/3")).success();
    }
    scratch.run("corpus merge 0.hwc 1.hwc 2.hwc -o merged.hwc").success();
    scratch
        .run("corpus info merged.hwc")
        .success()
        .stdout_has("the value hugs -1")
        .stdout_has("bits to nearest");
    let merged = scratch.run("corpus info merged.hwc --json").success().json();
    assert_eq!(whole["count"], merged["stored"]);
    for key in ["floods", "flood_count", "binades", "precision", "inputs"] {
        assert_eq!(whole[key], merged[key], "{key}");
    }
}

#[test]
fn what_cannot_be_finished_is_refused_with_its_cost() {
    for search in ["'x * y + z' --format f32", "pow --range x=1..2 --range y=2..4"] {
        halfway(&format!("hard {search} --bits 44")).status(2).stderr_has("years").stderr_has("`hunt`");
    }
    halfway("hard pow --format f16 --bits 20 --skip-floods").status(2).stderr_has("one variable");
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
    halfway("hard 'exp(2)' --bits 44").refused("exactly one");
    halfway("hard 'x + w' --bits 44").refused("unknown name `w`");
    halfway("hard exp --format f31 --bits 44").refused("eXpY");
    halfway("hard exp --range x=1..2 --bits 44 --progression 1.5").refused("no progressions");
    halfway("hard sin --range x=1..2 --bits 44 --progression 1.5").refused("no progression passes");
}
