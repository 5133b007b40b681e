//! The `corpus` commands.

use serde_json::{Value, json};

use crate::support::Scratch;

const SLICE: &str = "sweep reference --range a=0xF8A6 --range b=0x3B00..=0x3BFF";

fn with_slice() -> (Scratch, Value) {
    let scratch = Scratch::new();
    let result = scratch.run(&format!("{SLICE} -o a.hwc --json")).success().json();
    (scratch, result)
}

#[test]
fn info_repeats_the_result_of_the_search() {
    let (scratch, result) = with_slice();
    let info = scratch.run("corpus info a.hwc --json").success().json();
    for key in
        ["inputs", "disagreements", "max_ulp", "worst", "examples", "stored", "complete", "spec", "evidence"]
    {
        assert!(info[key] == result[key] && !info[key].is_null(), "{key}");
    }
    scratch.run("corpus info a.hwc --source").success().stdout_has("__half2float");
    scratch.run(&format!("{SLICE} -o a.hwc")).refused("--force");
}

#[test]
fn the_slice_of_the_forum_case_takes_under_a_bit_a_case() {
    let scratch = Scratch::new();
    let result = scratch.run("sweep reference --range a=0xF8A6 -o a.hwc --json").success().json();
    assert_eq!(result["stored"], 85_456);
    assert!(8 * scratch.read("a.hwc").len() < 85_456);
}

#[test]
fn list_filters_by_range_error_and_cause() {
    let (scratch, result) = with_slice();
    let count =
        |options: &str| scratch.run(&format!("corpus list a.hwc {options}")).success().stdout.lines().count();
    let all = count("");
    assert_eq!(result["stored"], all);
    let one = scratch
        .run("corpus list a.hwc --range b=0x3B09 --range c=-1..0 --range c=0xB944 --show ulp,cause --json");
    let listed = one.success().json();
    let case = listed["cases"].as_array().unwrap().iter().find(|case| case["inputs"][2] == "0xB944").unwrap();
    // The exact value is -33488.001953125, and floats there are 32 apart.
    assert_eq!(
        (&case["got"], &case["want"], case["ulp"].as_f64()),
        (&json!("0xF816"), &json!("0xF817"), Some(0.5 + 0.001953125 / 32.0))
    );
    assert!(case["cause"].as_str().unwrap().contains("rounded twice"));

    let (above, below) = (count("--min-ulp 0.50003"), count("--max-ulp 0.50003"));
    assert!(above > 0 && below > 0 && above + below == all, "{above} + {below}");
    assert_eq!([count("--cause TWICE"), count("--cause flushed"), count("--limit 3")], [all, 0, 3]);
    scratch.run("corpus list a.hwc --range z=1").refused("z");
    assert_eq!(scratch.shell("halfway corpus list a.hwc | true").success().stderr, "");
}

#[test]
fn damage_is_named_refused_and_salvaged() {
    let (scratch, _) = with_slice();
    let mut bytes = scratch.read("a.hwc");
    scratch.run("corpus verify a.hwc").success().stdout_has("is intact");
    scratch.write("cut.hwc", &bytes[..bytes.len() - 1]).run("corpus info cut.hwc").refused("truncated");
    scratch.run("corpus verify cut.hwc --salvage saved.hwc").status(1).stdout_has("the index block");
    scratch.run("corpus diff a.hwc saved.hwc --deny").success();

    let block = bytes.windows(4).position(|marker| marker == b"\xF7hwB").unwrap();
    bytes[block + 40] ^= 1;
    let verdict = scratch.write("bad.hwc", bytes).run("corpus verify bad.hwc --json").status(1).json();
    assert_eq!((&verdict["damage"][0]["block"], &verdict["complete"]), (&json!(0), &json!(false)));
    for command in ["corpus list bad.hwc", "export bad.hwc --as csv", "corpus merge bad.hwc -o new.hwc"] {
        scratch.run(command).refused("block 0").stderr_has("--salvage");
    }
    assert!(!scratch.path("new.hwc").exists());
    scratch.run("sweep reference --range a=0xF8A6 --range b=0x3B00..=0x3BFF -o bad.hwc --resume").success();
    scratch.run("corpus diff a.hwc bad.hwc --deny").success();
    scratch.write("text.hwc", "0x3C00\n").run("corpus verify text.hwc").refused("not a corpus");
}

#[test]
fn shards_merge_to_the_whole_and_gaps_are_named() {
    for options in ["", "--no-reduce", "--keep 7"] {
        let scratch = Scratch::new();
        let search = format!("sweep reference --range a=0x0123..=0x0124 --range c=0..1 {options} --json");
        let whole = scratch.run(&format!("{search} -o whole.hwc")).success().json();
        for index in 0..3 {
            let shard = scratch.run(&format!("{search} --shard {index}/3 -o {index}.hwc")).success().json();
            assert_eq!(shard["complete"], false);
        }
        let partial =
            scratch.run("corpus merge 0.hwc 2.hwc -o some.hwc --json --require-all").status(3).json();
        assert_eq!((&partial["complete"], &partial["missing"]), (&json!(false), &json!(["1/3"])));
        let merged = scratch.run("corpus merge 1.hwc some.hwc 2.hwc -o all.hwc --json").success().json();
        for key in ["inputs", "disagreements", "max_ulp", "worst", "stored", "complete", "breakdown"] {
            assert_eq!(merged[key], whole[key], "{key} with {options}");
        }
        scratch.run("corpus diff whole.hwc all.hwc --deny").success();
        scratch.run("corpus merge 0.hwc 1.hwc -o all.hwc").refused("--force");
    }
}

#[test]
fn other_searches_are_compared_but_not_merged() {
    let (scratch, result) = with_slice();
    let other = scratch.run(&format!("{SLICE} --range c=0xB944 -o b.hwc --json")).success().json();
    let diff = scratch.run("corpus diff a.hwc b.hwc --json --deny").status(1).json();
    let [all, shared] = [&result, &other].map(|result| result["stored"].as_u64().unwrap());
    assert_eq!([&diff["same"], &diff["only_first"], &diff["only_second"]], [shared, all - shared, 0]);
    scratch.run("corpus merge a.hwc b.hwc -o c.hwc").refused("the range of c");
}

#[test]
fn reading_a_corpus_never_runs_the_device_that_it_names() {
    let scratch = Scratch::with("k.c", "// spec: x\nfloat k(float x);\n");
    scratch.write("device.sh", "touch ran; while read -r row; do echo 0x3F800000; done\n");
    scratch.run("sweep k.c --range x=0x3F800000..=0x3F800010 --on 'exec:sh device.sh' -o a.hwc").success();
    std::fs::remove_file(scratch.path("ran")).unwrap();
    for command in ["info", "verify", "list --show ulp,cause", "merge -o b.hwc", "diff a.hwc"] {
        scratch.run(&format!("corpus {command} a.hwc")).success();
    }
    scratch.run("export a.hwc --as testfloat").success();
    assert!(!scratch.path("ran").exists());
}
