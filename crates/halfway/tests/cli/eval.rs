//! `eval` and `kernels`: values, rows and devices.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{REFERENCE_CU, Scratch, halfway};

const SUM: &str = "float sum(float x, float y) { return x + y; }";

#[test]
fn the_forum_triple_rounds_twice() {
    let scratch = Scratch::with("mine.cu", REFERENCE_CU);
    assert_eq!(scratch.run("eval mine.cu 0xF8A6 0x3B09 0xB944").success().stdout, "0xF816\n");
    assert_eq!(scratch.run("eval mine.cu 0xF8A6 0x3B09 0xB944 --on exact").success().stdout, "0xF817\n");
    assert_eq!(scratch.run("eval mine.cu 1 1 0x1 --on exact --round ru").success().stdout, "0x3C01\n");
}

#[test]
fn negative_numbers_need_no_separator() {
    let scratch = Scratch::with("sum.c", SUM);
    for (values, result) in [
        ("-2 -.5", "0xC0200000"),
        ("-0 -0", "0x80000000"),
        ("-inf 1", "0xFF800000"),
        ("-25e-2 -0x1.8p-1", "0xBF800000"),
        ("-- -1 -1", "0xC0000000"),
        ("-1 --on ieee+rd 1", "0x80000000"),
    ] {
        assert_eq!(scratch.run(&format!("eval sum.c {values}")).success().stdout.trim(), result, "{values}");
    }
}

#[test]
fn both_spellings_give_an_integer() {
    let scratch =
        Scratch::with("twice.c", "int twice(int k, bool negate) { return negate ? -2 * k : 2 * k; }");
    assert_eq!(
        scratch.run_with_input("eval twice.c", "16 0\n0x10 false\n-3 true\n").stdout,
        "0x00000020\n0x00000020\n0x00000006\n"
    );
}

#[test]
fn bad_values_name_the_argument_and_a_remedy() {
    halfway("eval reference 1 2").refused("takes 3 values, not 2; give one for each argument: a b c");
    halfway("eval reference 1 0x10000 3").refused("argument `b`: `0x10000` is too wide for f16");
    halfway("eval reference 1 2 1e9").refused("at most 65504");
    halfway("eval reference 1 2 -3x").refused("`-3x` is not a value");
    halfway("eval reference 0.1 2 3")
        .success()
        .stderr_has("a=0.1 is not exact in f16; it is rounded to 0x2E66");
}

#[test]
fn rows_are_read_as_people_save_them() {
    let scratch = Scratch::with("sum.c", SUM);
    for rows in [
        "1 2\n0x40000000 0.5\n",
        "\u{FEFF}1 2\r\n\r\n0x40000000 0.5",
        "1\t2\r0X40000000\t0x1p-1\r",
        "x,y\n1, 2,\n\"0x40000000\",\"0.5\"\n,\n",
        "Y,note,X\n2,first,1\n0.5,,0x40000000\n",
        "# a comment, with a comma\n1;2 # and another\n// and a third\n  0x40000000 ; 5E-1  \n",
    ] {
        assert_eq!(
            scratch.run_with_input("eval sum.c", rows).success().stdout,
            "0x40400000\n0x40200000\n",
            "{rows:?}"
        );
    }
    assert_eq!(scratch.run_with_input("eval sum.c", "").success().stdout, "");
}

#[test]
fn a_bad_row_is_named_after_the_good_ones_are_answered() {
    let scratch = Scratch::with("sum.c", SUM);
    let long = "1".repeat(200_000);
    for (row, cause) in [
        ("1", "takes 2 values"),
        ("1,5 2", "not a value"),
        ("1,5;2", "not a value"),
        ("#N/A,2", "`#N/A` is not a value"),
        ("1\0 \0", "UTF-16"),
        (&long, "bytes long"),
    ] {
        let outcome = scratch.run_with_input("eval sum.c", format!("1 2\r\n\r\n{row}\r\n3 4\r\n"));
        assert_eq!(outcome.refused("standard input, line 3").stderr_has(cause).stdout, "0x40400000\n");
    }
}

#[test]
fn many_rows_give_the_processors_own_sums() {
    let mut rng = fastrand::Rng::with_seed(1);
    let pairs: Vec<_> =
        (0..20_000).map(|_| [rng.u32(..0x7F80_0000), rng.u32(..0x7F80_0000) | 1 << 31]).collect();
    let rows: String = pairs.iter().map(|[x, y]| format!("{x:#x} {y:#x}\r\n")).collect();
    let sum = |&[x, y]: &[u32; 2]| format!("0x{:08X}\n", (f32::from_bits(x) + f32::from_bits(y)).to_bits());
    let outcome = Scratch::with("sum.c", SUM).run_with_input("eval sum.c", rows).success();
    assert!(outcome.stdout == pairs.iter().map(sum).collect::<String>());
}

#[test]
fn each_row_is_answered_before_the_next_is_sent() {
    let scratch = Scratch::with("sum.c", SUM);
    let mut child =
        scratch.command("eval sum.c").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut rows, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (row, answer) in [("1 1", "0x40000000"), ("2 2", "0x40800000")] {
        writeln!(rows, "{row}").unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), answer);
    }
    drop(rows);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_an_endless_stream_quietly() {
    let outcome = Scratch::with("sum.c", SUM)
        .shell("halfway eval sum.c < <(yes 1 2 2>/dev/null) | head -n 1")
        .success();
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("0x40400000\n", ""));
}

#[test]
fn an_undefined_case_is_reported_with_its_input() {
    let scratch = Scratch::with("quotient.c", "int quotient(int n, int d) { return n / d; }");
    let outcome = scratch.run_with_input("eval quotient.c", "6 3\n1 0\n");
    let outcome = outcome.refused("line 2: input 0x00000001 0x00000000: `n / d` on line 1 is undefined");
    assert_eq!(outcome.stdout, "0x00000002\n");
}

#[test]
fn a_function_that_the_model_lacks_gets_a_notice() {
    let scratch = Scratch::with("power.cu", "float power(float x, float y) { return powf(x, y); }");
    let outcome = scratch.run("eval power.cu 2 3 --on sm_90 --json").success().stderr_has("lacks `powf`");
    assert_eq!(outcome.json()["results"], json!(["0x41000000"]));
    assert_eq!(outcome.json()["assumptions"], json!(["powf is correctly rounded on sm_90"]));
    assert_eq!(scratch.run("eval power.cu 2 3 --on sm_90 --assume-correct powf").success().stderr, "");
}

#[test]
fn a_hypothesis_is_labelled() {
    let scratch = Scratch::with("divide.c", "double divide(double a, double b) { return a / b; }");
    let outcome = scratch.run("eval divide.c 1 3 --on rv670 --json").success().stderr_has("hypothesis");
    assert_eq!(outcome.json()["evidence"], "hypothesis");
}

#[test]
fn every_built_in_kernel_is_listed_and_prints_a_source_that_loads() {
    let listing = halfway("kernels").success().stdout;
    let catalogue = halfway("kernels --json").success().json();
    let kernels = catalogue["kernels"].as_array().unwrap();
    assert_eq!(listing.lines().count(), kernels.len() + 1);
    assert!(kernels.iter().all(|kernel| listing.contains(kernel["description"].as_str().unwrap())));
    let scratch = Scratch::with("copy.cu", halfway("kernels reference").success().stdout);
    scratch.run("eval copy.cu 0xF8A6 0x3B09 0xB944").success().stdout_has("0xF816");
    halfway("kernels nonesuch").refused("`halfway kernels` lists them");
}
