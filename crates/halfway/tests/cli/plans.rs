//! The shards in `first_release/` were written by the first release, which recorded no plan. Never write them again.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, repository};

/// The name of the shards, their command, and the inputs of both.
const SEARCHES: [(&str, &str, u64); 3] = [
    ("sweep", "sweep reference --range a=0x0123 --keep 20", 1 << 32),
    ("hunt", "hunt fmaf_via_double --candidates 4000 --keep 20", 4000),
    ("hard", "hard exp(x) --format f16 --bits 9 --keep 20", 1 << 16),
];

fn old_shards() -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(repository().join("crates/halfway/tests/cli/first_release")).unwrap() {
        let entry = entry.unwrap();
        scratch.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    scratch
}

fn merge(scratch: &Scratch, shards: &str) -> Value {
    scratch.run(&format!("corpus merge {shards} -o all.hwc --force --require-all --json")).success().json()
}

#[test]
fn old_shards_merge_with_each_other_and_not_with_new_ones() {
    let scratch = old_shards();
    for (name, command, inputs) in SEARCHES {
        assert_eq!(merge(&scratch, &format!("{name}0.hwc {name}1.hwc"))["inputs"], json!(inputs));
        for shard in 0..2 {
            scratch.run(&format!("{command} --shard {shard}/2 -o new{shard}.hwc --force")).success();
        }
        assert_eq!(merge(&scratch, "new0.hwc new1.hwc")["inputs"], json!(inputs));
        for mix in [format!("{name}0.hwc new1.hwc"), format!("new0.hwc {name}1.hwc")] {
            scratch.run(&format!("corpus merge {mix} -o mixed.hwc")).refused("the earlier recorded no plan");
            assert!(!scratch.path("mixed.hwc").exists());
        }
    }
    assert_eq!(merge(&scratch, "sweep0.hwc sweep1.hwc")["disagreements"], json!(122));
}

#[test]
fn an_old_unfinished_search_is_refused_and_left_as_it_is() {
    let (scratch, command) = (old_shards(), SEARCHES[0].1);
    let before = scratch.read("unfinished.hwc");
    scratch
        .run(&format!("{command} --engine scalar --shard 0/2 -o unfinished.hwc --resume"))
        .refused("an earlier release began it");
    assert_eq!(scratch.read("unfinished.hwc"), before);
}

#[test]
fn an_old_finished_search_is_shown_with_a_warning_and_stays_old() {
    let scratch = old_shards();
    for (name, command, inputs) in [SEARCHES[0], SEARCHES[2]] {
        scratch
            .run(&format!("{command} --shard 0/2 -o {name}0.hwc --resume"))
            .success()
            .stderr_has("earlier release");
        assert_eq!(merge(&scratch, &format!("{name}0.hwc {name}1.hwc"))["inputs"], json!(inputs));
    }
}
