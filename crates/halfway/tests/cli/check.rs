//! `halfway check`.

use serde_json::json;

use crate::support::{REFERENCE_CU, Scratch, has_tool, repository, skipped};

/// The multiply-add that rounds once.
pub const RIGHT_CU: &str = "__half reference(__half a, __half b, __half c) { return __hfma(a, b, c); }";
const DIVIDE_C: &str = "float divide(float a, float b) { return a / b; }";

fn scratch() -> Scratch {
    let scratch = Scratch::with("reference.cu", REFERENCE_CU);
    scratch.write("right.cu", RIGHT_CU).write("divide.c", DIVIDE_C);
    scratch
}

#[test]
fn the_files_results_are_expected_and_else_the_specs() {
    let scratch = scratch();
    let case = json!({ "inputs": ["0xF8A6", "0x3B09", "0xB944"], "got": "0xF816", "want": "0xF817" });
    for file in ["F8A6 3B09 B944 F817 01\n3C00 3C00 3C00 4000 00\n", "0xF8A6,0x3B09,0xB944\n1,1,1\n"] {
        scratch.run_with_input("check right.cu -", file).success().stdout_has("passed: 2 vectors");
        let result = scratch.run_with_input("check reference.cu - --json", file).status(1).json();
        assert_eq!((&result["inputs"], &result["disagreements"]), (&json!(2), &json!(1)));
        assert_eq!((&result["worst"], &result["examples"][0]["got"]), (&case, &case["got"]));
        // The exact value is 2^-9 past the midpoint, where an ulp is 32.
        assert_eq!(result["max_ulp"].as_f64(), Some(0.5 + 2f64.powi(-14)));
    }
    let wrong = "F8A6 3B09 B944 F816";
    scratch.run_with_input("check reference.cu -", wrong).success();
    scratch
        .run_with_input("check right.cu -", wrong)
        .status(1)
        .stdout_has("line 1: 0xF8A6 0x3B09 0xB944 gives 0xF817");
    scratch.run_with_input("check right.cu - --against exact", wrong).success();
    scratch.run_with_input("check right.cu - --against-kernel reference.cu", "F8A6 3B09 B944").status(1);
}

#[test]
fn results_from_elsewhere_are_tested_against_the_spec() {
    let scratch = Scratch::with("k.c", "// spec: a / b\nfloat divide(float a, float b);");
    scratch.write(
        "out.txt",
        "43290000 41500000 41500000 00\n43290000 41500000 41500001 00\n3F800000 40400000 3EAAAAAB 00",
    );
    scratch.run("check k.c out.txt").refused("--observed");
    let result = scratch.run("check k.c out.txt --observed --json").status(1).json();
    assert_eq!((&result["example_lines"], &result["flag_disagreements"]), (&json!([2, 3]), &json!(1)));
    assert_eq!(result["examples"][0]["got"], "0x41500001");
    scratch.run_with_input("check k.c - --observed", "1.0 2.0").refused("no results");
}

#[test]
fn flags_are_compared_where_the_device_has_them() {
    let scratch = scratch();
    scratch.write("flags.txt", "3F800000 40400000 3EAAAAAB 00\n3F800000 00000000 7F800000 08\n");
    scratch
        .run("check divide.c flags.txt")
        .status(1)
        .stdout_has("with flags 01 (inexact), not 00 (none)")
        .stdout_has("failed: 1 of 2");
    scratch.run("check divide.c flags.txt --flags ignore").success();
    scratch.run("check divide.c flags.txt --on sm_90").success().stderr_has("a GPU has none");
}

#[test]
fn fpgen_lines_are_chosen_by_the_spec_and_the_mode() {
    let scratch = scratch();
    scratch.write(
        "t.fptest",
        "b32/ =0 +1.000000P0 +1.400000P1 -> +1.2AAAABP-2 x\n\
                               b32/ 0 +1.000000P0 +1.400000P1 -> +1.2AAAAAP-2 x\n\
                               b32/ =0 +Zero -Zero -> Q i\n\
                               b32* =0 +1.000000P0 +1.400000P1 -> +1.400000P1\n",
    );
    let result = scratch.run("check divide.c t.fptest --nan-bits --on x86-64 --json").success().json();
    assert_eq!((&result["inputs"], &result["skipped"]), (&json!(2), &json!(2)));
    scratch.run("check divide.c t.fptest --on ieee+rz").success().stdout_has("passed: 1 vector");
    scratch.run("check divide.c t.fptest --round rz").status(1);
    scratch.run("check divide.c t.fptest --round ru").refused("no vector is for this kernel");
}

#[test]
fn an_input_with_no_defined_result_does_not_pass() {
    let scratch = Scratch::with("k.c", "int f(int a, int b) { return a / b; }");
    let result = scratch.run_with_input("check k.c - --json", "6 3 2\n1 0 0\n").status(3).json();
    assert_eq!((&result["undefined"], &result["complete"]), (&json!(1), &json!(false)));
}

#[test]
fn bad_files_are_refused() {
    let scratch = scratch();
    scratch
        .write("short.txt", "# a comment\n0x1 0x2 0x3 0x4\n0x1 0x2\n")
        .write("empty.txt", "")
        .write("bad.hwc", "text");
    scratch.run("check reference.cu short.txt").refused("short.txt: line 3: found 2 fields");
    scratch.run("check reference.cu empty.txt").refused("holds no vectors");
    scratch.run("check reference.cu bad.hwc").refused("not a corpus");
    scratch.run("check reference.cu absent.txt").refused("cannot read absent.txt");
}

#[test]
fn junit_counts_every_vector() {
    let scratch = Scratch::with("reference.cu", REFERENCE_CU);
    scratch.write("<a&b>.txt", "3C00 3C00 3C00 4000\n".repeat(1500) + "F8A6 3B09 B944 F817\n");
    scratch.run("check reference.cu <a&b>.txt --junit out.xml").status(1);
    let xml = String::from_utf8(scratch.read("out.xml")).unwrap();
    for part in [
        r#"tests="1002" failures="1""#,
        "the other 500 vectors",
        "gives 0xF816, not 0xF817",
        "&lt;a&amp;b&gt;",
    ] {
        assert!(xml.contains(part), "{part}");
    }
    if has_tool("python3") {
        let count =
            r#"import xml.etree.ElementTree as e; print(len(e.parse("out.xml").findall(".//failure")))"#;
        scratch.shell(&format!("python3 -c '{count}'")).success().stdout_has("1");
    }
}

#[test]
fn a_real_device_runs_the_vectors() {
    if has_tool("cc") {
        let scratch = scratch();
        scratch.write("v.txt", "43290000 41500000 41500000 00\n3F800000 40400000 3EAAAAAA 01\n");
        scratch
            .run("check divide.c v.txt --on host")
            .status(1)
            .stdout_has("failed: 1 of 2")
            .stderr_has("not compared");
    }
}

#[test]
fn rows_from_a_gpu_tell_the_devices_apart() {
    let Ok(rows) = std::fs::read(repository().join("../shared/h100/contracted.tsv")) else {
        return skipped("check on the rows in ../shared/h100");
    };
    let scratch = Scratch::with("k.cu", "float f(float a, float b, float c) { return a * b + c; }");
    scratch.run_with_input("check k.cu - --on sm_90 --nan-bits", &rows).success();
    scratch.run_with_input("check k.cu - --on sm_90+no-fmad", &rows).status(1);
}
