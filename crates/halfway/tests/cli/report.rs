//! `halfway report`.

use crate::check::RIGHT_CU;
use crate::export::write_hostile_corpus;
use crate::support::{REFERENCE_CU, Scratch};

fn page(scratch: &Scratch, search: &str) -> String {
    scratch.run(&format!("{search} -o found.hwc --force")).success();
    scratch.run("report found.hwc -o found.html").success();
    String::from_utf8(scratch.read("found.html")).unwrap()
}

#[test]
fn the_page_has_every_part_and_fetches_nothing() {
    let scratch = Scratch::with("reference.cu", REFERENCE_CU);
    let search = "sweep reference.cu --range a=0xF8A6 --range b=0x3B00..=0x3B0F";
    let found = scratch.run(&format!("{search} --json")).success().json()["disagreements"].to_string();
    let html = page(&scratch, search);
    let verdict = format!("Found {found} disagreements in this domain of 1,048,576 inputs.");
    for part in [
        &verdict,
        "cases over b and c",
        "Error in ulps",
        "rounded twice",
        "midpoint",
        search,
        "__float2half(sum)",
    ] {
        assert!(html.contains(part), "no `{part}` in {html}");
    }
    assert!(["<script", "src=", "href=", "url(", "Only the first"].iter().all(|part| !html.contains(part)));
    let cut = page(&scratch, &format!("{search} --keep 3"));
    assert!(cut.contains("Only the first") && cut.contains("Distance in ulps"));
}

#[test]
fn the_three_answers_are_kept_apart() {
    let scratch = Scratch::with("right.cu", RIGHT_CU);
    assert!(page(&scratch, "sweep right.cu --range a=1 --range b=1").contains("No disagreement exists"));
    assert!(page(&scratch, "hunt right.cu --candidates 1000").contains("That is no proof"));
}

#[test]
fn text_from_a_corpus_stays_text() {
    let scratch = Scratch::new();
    for with_kernel in [true, false] {
        write_hostile_corpus(&scratch, with_kernel);
        let html = scratch.run("report hostile.hwc").success().stdout;
        assert!(html.contains("&lt;script&gt;PAYLOAD") && !html.contains("<script"), "{html}");
    }
    assert!(!scratch.path("ran").exists());
}
