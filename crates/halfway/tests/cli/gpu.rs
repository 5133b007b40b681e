//! `--engine gpu`. The sweeps of data/recordings/gpu_sweeps.jsonl were run on a GPU by scripts/record-gpu-sweeps.

use serde_json::Value;

use crate::support::{Scratch, halfway, repository, skipped};

/// Each recorded sweep: its arguments, and what it gave.
fn recordings() -> Vec<(String, Value)> {
    let text = std::fs::read_to_string(repository().join("data/recordings/gpu_sweeps.jsonl")).unwrap();
    let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    text.lines()
        .map(parse)
        .map(|row| (row["sweep"].as_str().unwrap().to_owned(), row["result"].clone()))
        .collect()
}

fn replay(engine: &str, arguments: &str, recorded: &Value) {
    let scratch = Scratch::new();
    let kernels = repository().join("data/recordings/gpu_sweeps.cu");
    scratch.write("gpu_sweeps.cu", std::fs::read(kernels).unwrap());
    let result = scratch.run(&format!("sweep {arguments} --engine {engine} -o found.hwc --json")).json();
    for (key, value) in recorded.as_object().unwrap() {
        assert_eq!(&result[key], value, "{key} of {arguments}");
    }
}

#[test]
fn the_cpu_gives_what_a_gpu_gave() {
    let recordings = recordings();
    assert!(recordings.len() >= 20);
    // The model of the GPU that made the recordings stands in for it.
    recordings
        .iter()
        .for_each(|(arguments, recorded)| replay("cpu", &arguments.replace("cuda", "sm_90"), recorded));
}

#[test]
fn the_gpu_gives_the_recorded_results_or_says_what_is_missing() {
    let outcome = halfway("sweep reference --range a=1 --range b=1 --engine gpu");
    if outcome.code != Some(0) {
        outcome.refused("the GPU engine cannot run").stderr_has("--engine cpu");
        return skipped("sweeps with --engine gpu, which need a GPU");
    }
    recordings().iter().for_each(|(arguments, recorded)| replay("gpu", arguments, recorded));
}
