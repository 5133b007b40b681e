//! `devices`, `identify`, and the names of devices.

use serde_json::{Value, json};

use crate::support::{Outcome, Scratch, halfway};

/// Products that round, cancel and underflow.
const ROWS: &str =
    "0x3F800001 0x3FE00000 0xBFE00000\n0x00800000 0x3F000000 0x00000000\n0x3DCCCCCD 0x41200000 0xBF800000\n";

/// A folder whose `seen.txt` holds what `device` returns for [`ROWS`].
fn observed(device: &str) -> Scratch {
    let scratch = Scratch::new();
    let results = scratch.run_with_input(&format!("eval mad --on {device}"), ROWS).success().stdout;
    let rows: Vec<_> =
        ROWS.lines().zip(results.lines()).map(|(row, result)| format!("{row} {result}\n")).collect();
    scratch.write("seen.txt", rows.concat());
    scratch
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
}

#[test]
fn every_listed_model_runs_with_each_of_its_options() {
    let list = halfway("devices --json").success().json();
    let evidence = |name: &str| {
        &list["devices"].as_array().unwrap().iter().find(|device| device["name"] == name).unwrap()["evidence"]
    };
    assert_eq!(
        ["sm_90", "sm_13", "riscv64", "rv770"].map(evidence),
        ["measured", "documented", "emulated", "hypothesis"]
    );
    for device in list["devices"].as_array().unwrap().iter().filter(|device| device["real"] == false) {
        let name = device["name"].as_str().unwrap();
        let options = device["options"]
            .as_array()
            .unwrap()
            .iter()
            .map(|option| format!("{name}+{}", option["name"].as_str().unwrap()));
        for device in options.chain([name.to_owned()]) {
            halfway(&format!("eval mad 2 3 4 --on {device}")).success().stdout_has("0x41200000");
        }
    }
}

#[test]
fn a_bad_name_gets_a_remedy() {
    halfway("eval mad 1 2 3 --on H100").refused("did you mean `sm_90`?");
    halfway("eval mad 1 2 3 --on sm_99").refused("`halfway devices` lists them");
    halfway("eval mad 1 2 3 --on x87+ftz").refused("its options are pc53, pc24");
    halfway("eval mad 1 2 3 --on cuda+fast").refused("its options are fast-math");
    halfway("eval mad 1 2 3 --on rv770+trunc+trunc56").refused("exclude each other");
    halfway("eval hfma 1 2 3 --on sm_13").refused("the first chip that has it is sm_53");
}

#[test]
fn cuda_says_what_is_missing() {
    let scratch = Scratch::new();
    let mut without_gpu = scratch.command("eval mad 1 2 3 --on cuda");
    Outcome::of(without_gpu.env("CUDA_VISIBLE_DEVICES", "")).refused("NVIDIA driver");
}

#[test]
fn identify_finds_the_chip() {
    let found = observed("sm_13").run("identify mad seen.txt --json").success().json();
    assert_eq!((&found["reproduced"], &found["inputs"]), (&json!(true), &json!(3)));
    let leaders = names(&found["leaders"]);
    assert!(
        leaders.contains(&"sm_13") && !leaders.contains(&"sm_13+no-fmad") && !leaders.contains(&"sm_20+ftz")
    );
}

#[test]
fn the_inputs_that_identify_names_do_tell_the_leaders_apart() {
    let found = observed("sm_90+ftz").run("identify mad seen.txt --json").success().json();
    let test = &found["distinguishing"][0];
    assert!(test["results"].as_array().unwrap().len() > 1);
    for group in test["results"].as_array().unwrap() {
        let line =
            format!("eval mad {} --on {}", names(&test["inputs"]).join(" "), names(&group["devices"])[0]);
        halfway(&line).success().stdout_has(group["result"].as_str().unwrap());
    }
}

#[test]
fn identify_uses_flags_and_admits_when_no_model_fits() {
    // This product rounds up to the least normal number: Arm calls that an underflow, and x86 does not.
    let scratch = Scratch::with("flags.txt", "3F7FFFFE 00800001 00800000 03\n");
    let found = scratch.run("identify product flags.txt --format testfloat --json").success().json();
    assert!(names(&found["leaders"]).contains(&"aarch64") && !names(&found["leaders"]).contains(&"x86-64"));

    scratch
        .write("wrong.txt", "0x40000000 0x40000000 0x40A00000\n")
        .write("bare.txt", "0x40000000 0x40000000\n");
    scratch
        .run("identify product wrong.txt --junit out.xml")
        .success()
        .stdout_has("no model; the nearest misses 1 row");
    assert!(String::from_utf8(scratch.read("out.xml")).unwrap().contains("<failure"));
    scratch.run("identify product bare.txt").refused("result");
}
