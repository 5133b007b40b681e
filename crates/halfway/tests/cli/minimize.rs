//! `halfway corpus minimize`, and the shipped corpus.

use serde_json::json;

use crate::check::RIGHT_CU;
use crate::export::write_hostile_corpus;
use crate::support::{REFERENCE_CU, Scratch, repository};

const RANGES: &str = "--range a=0xF8A6 --range b=0x3B00..=0x3B0F";

/// Two faulty multiply-adds, each with a corpus.
fn two_faults() -> Scratch {
    let scratch = Scratch::with("twice.cu", REFERENCE_CU);
    scratch.write("right.cu", RIGHT_CU);
    scratch.write("unfused.cu", "__half unfused(__half a, __half b, __half c) { return a * b + c; }");
    for name in ["twice", "unfused"] {
        scratch.run(&format!("sweep {name}.cu {RANGES} -o {name}.hwc")).success();
    }
    scratch
}

#[test]
fn one_corpus_keeps_a_case_of_each_cause() {
    let scratch =
        Scratch::with("k.c", "// spec: a / b\nfloat divide(float a, float b) { return a * (1.0f / b); }");
    scratch
        .run("sweep k.c --range a=169 --range a=1e-44 --range b=13..13.01 --range b=0..1e-43 -o all.hwc")
        .success();
    let result = scratch.run("corpus minimize all.hwc -o few.hwc --json").success().json();
    let faults = result["faults"].as_array().unwrap();
    assert!(
        faults.len() >= 2 && faults.iter().all(|fault| fault["caught_by"].as_array().unwrap().len() == 1)
    );
    assert_eq!((&result["stored"], &result["smallest"]), (&json!(faults.len()), &json!(true)));
    scratch.run("corpus verify few.hwc").success();
    assert_eq!(scratch.run("check k.c few.hwc --json").status(1).json()["disagreements"], result["stored"]);
    scratch.run("corpus minimize all.hwc -o few.hwc").refused("--force");
    let again = scratch.run("corpus minimize few.hwc --json").success().json();
    assert_eq!(again["vectors"], result["vectors"]);
}

#[test]
fn a_vector_of_one_model_may_catch_another() {
    let scratch = two_faults();
    let result = scratch.run("corpus minimize twice.hwc unfused.hwc -o both.hwc --json").success().json();
    assert!(
        result["vectors"].as_array().unwrap().len() < result["faults"].as_array().unwrap().len(),
        "{result}"
    );
    for (kernel, status) in [("twice", 1), ("unfused", 1), ("right", 0)] {
        scratch.run(&format!("check {kernel}.cu both.hwc")).status(status);
        scratch
            .shell(&format!("halfway export both.hwc --as testfloat | halfway check {kernel}.cu -"))
            .status(status);
    }
    scratch
        .run("corpus minimize twice.hwc unfused.hwc")
        .success()
        .stdout_has("unfused on ieee")
        .stdout_has("rounded twice");
    scratch.run("corpus info both.hwc").success();
    scratch.run("corpus list both.hwc").success();
}

#[test]
fn corpora_with_other_right_results_are_refused() {
    let scratch = two_faults();
    scratch.run(&format!("sweep twice.cu {RANGES} --round rz -o zero.hwc")).success();
    scratch.run("corpus minimize twice.hwc zero.hwc").refused("the right results differ");
    write_hostile_corpus(&scratch, true);
    scratch.run("corpus minimize twice.hwc hostile.hwc").refused("minimise them apart");
    scratch.run(&format!("sweep right.cu {RANGES} -o none.hwc")).success();
    scratch.run("corpus minimize none.hwc").refused("no corpus holds a case");
}

#[test]
fn a_real_device_is_never_run() {
    let scratch =
        Scratch::with("k.c", "// spec: a / b\nfloat divide(float a, float b) { return a * (1.0f / b); }");
    write_hostile_corpus(&scratch, true);
    scratch.run("sweep k.c --range a=169 --range b=13..13.01 -o model.hwc").success();
    let result = scratch.run("corpus minimize hostile.hwc model.hwc --json").success().json();
    assert_eq!(
        result["vectors"],
        json!([{ "inputs": ["0x43290000", "0x41500000"], "want": "0x41500000", "catches": [0, 1] }])
    );
    assert!(!scratch.path("ran").exists());
}

#[test]
fn the_shipped_corpus_catches_every_known_fault() {
    let script = repository().join("scripts/corpus");
    Scratch::new()
        .shell(&format!("HALFWAY=halfway '{}' verify", script.display()))
        .success()
        .stdout_has("verified");
}
