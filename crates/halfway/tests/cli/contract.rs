//! What scripts may rely on in every search: options, the three answers, JSON keys and exit statuses.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{REFERENCE_CU, Scratch};

/// 65,536 triples, with that of the forum among them.
const SLICE: &str = "mine.cu --range a=0xF8A6 --range b=0x3B09";

fn scratch() -> Scratch {
    let scratch = Scratch::with("mine.cu", REFERENCE_CU);
    scratch.write("fused.cu", "__half fused(__half a, __half b, __half c) { return __hfma(a, b, c); }");
    scratch
}

fn sweep(scratch: &Scratch, arguments: &str) -> Value {
    scratch.run(&format!("sweep {arguments} --json")).success().json()
}

/// Whether a value is a bit pattern of sixteen bits, at full width.
fn is_half(value: &Value) -> bool {
    value.as_str().and_then(|text| text.strip_prefix("0x")).is_some_and(|digits| digits.len() == 4)
}

#[test]
fn searches_and_check_have_the_promised_keys() {
    let scratch = scratch();
    for (command, status) in [
        (format!("sweep {SLICE} -o found.hwc"), 0),
        ("hunt mine.cu --candidates 5000".to_owned(), 0),
        ("check mine.cu found.hwc".to_owned(), 1),
    ] {
        let result = scratch.run(&format!("{command} --json")).status(status).json();
        for key in ["inputs", "evaluated", "disagreements", "nonfinite", "stored"] {
            assert!(result[key].is_u64(), "{command}: {key}");
        }
        assert!(result["complete"].is_boolean() && result["seconds"].is_number(), "{command}");
        assert!(result["evidence"].is_string() && result["assumptions"].is_array(), "{command}");
        assert_eq!(result["spec"], "a * b + c");
        assert!(result["max_ulp"].as_f64().unwrap() > 0.5);
        let examples = result["examples"].as_array().unwrap();
        assert!((1..=20).contains(&examples.len()));
        for case in examples.iter().chain([&result["worst"]]) {
            assert!(
                case["inputs"].as_array().unwrap().iter().chain([&case["got"], &case["want"]]).all(is_half)
            );
        }
    }
}

#[test]
fn count_only_gives_the_same_counts_and_no_cases() {
    let scratch = scratch();
    let (full, counted) = (sweep(&scratch, SLICE), sweep(&scratch, &format!("{SLICE} --count-only")));
    for key in ["inputs", "disagreements", "nonfinite", "complete"] {
        assert_eq!(counted[key], full[key]);
    }
    assert!(["stored", "max_ulp", "worst", "examples"].iter().all(|key| counted.get(key).is_none()));
}

#[test]
fn the_three_answers_are_never_blurred() {
    let scratch = scratch();
    let slice = SLICE.replace("mine", "fused");
    for (command, answer, complete, text) in [
        (format!("sweep {SLICE}"), "found", true, "in the whole domain of 65,536 inputs"),
        (format!("sweep {slice}"), "none-exists", true, "No disagreement exists"),
        (format!("sweep {slice} --shard 1/2"), "none-found", false, "None found in shard 1/2"),
        ("hunt fused.cu --candidates 2000".to_owned(), "none-found", false, "This is not a proof"),
        ("hunt mine.cu --candidates 2000".to_owned(), "found", false, "There may be more"),
    ] {
        scratch.run(&command).success().stdout_has(text);
        let result =
            scratch.run(&format!("{command} --deny --json")).status((answer == "found").into()).json();
        assert_eq!((&result["answer"], &result["complete"]), (&json!(answer), &json!(complete)), "{command}");
        assert_eq!(result["max_ulp"].is_null(), answer != "found");
    }
}

#[test]
fn the_suggested_explain_command_runs() {
    let scratch = scratch();
    let result = scratch.run(&format!("sweep {SLICE} --on sm_90+ftz --spec 'c + a*b' --round rn")).success();
    let command = result.stdout.lines().find_map(|line| line.strip_prefix("to see why")).unwrap();
    scratch
        .shell(command)
        .success()
        .stdout_has("c + a*b")
        .stdout_has("sm_90+ftz")
        .stdout_has("rounded twice");
}

#[test]
fn the_reference_may_be_a_device_a_kernel_or_another_rounding() {
    let scratch = scratch();
    let count =
        |arguments: &str| sweep(&scratch, &format!("{SLICE} {arguments}"))["disagreements"].as_u64().unwrap();
    let against_exact = count("");
    assert!(against_exact > 0);
    assert_eq!(count("--against-kernel fused.cu"), against_exact);
    assert_eq!(count("--against-kernel fused.cu --against sm_90"), against_exact);
    assert_eq!(count("--against x86-64"), 0);
    assert!(count("--against sm_90 --nan-bits") >= 2046, "the devices' NaNs differ");
    assert!(count("--round rz") > 10_000);
    assert_eq!(count("--on ieee+rz --round rz"), 0, "rounding twice toward zero is rounding once");
}

#[test]
fn zeros_differ_and_infinite_sides_have_no_error() {
    let scratch = Scratch::with("k.cu", "__half k(__half x) { return x + (__half)0; }");
    let zeros = sweep(&scratch, "k.cu --spec x");
    assert_eq!(zeros["examples"], json!([{ "inputs": ["0x8000"], "got": "0x0000", "want": "0x8000" }]));
    assert_eq!(zeros["max_ulp"].as_f64(), Some(0.0));
    let overflows = sweep(&scratch, "k.cu --spec '2 * x' --range x=32768..inf");
    assert_eq!([&overflows["disagreements"], &overflows["nonfinite"]], [1024, 1024]);
    assert!(overflows["max_ulp"].is_null() && overflows["worst"].is_null());
}

#[test]
fn undefined_inputs_are_counted_named_and_denied() {
    let scratch = Scratch::with("k.c", "// spec: floor(100 / n)\nint k(unsigned char n) { return 100 / n; }");
    let result = sweep(&scratch, "k.c");
    assert_eq!((&result["undefined"], &result["first_undefined"]), (&json!(1), &json!(["0x00"])));
    assert_eq!(result["answer"], "none-found");
    scratch.run("sweep k.c --deny").status(1).stdout_has("some have no defined result");
    scratch.run("sweep k.c --deny --range n=1..256").success();
}

#[test]
fn undecided_inputs_make_a_sweep_incomplete() {
    let scratch = Scratch::with("one.c", "float one(float x) { return 1; }");
    let line = "sweep one.c --spec 'tan(x) * cos(x) / sin(x)' --round rz --range x=0x3F800000..0x3F800002";
    let result = scratch.run(&format!("{line} --json")).status(3).json();
    assert_eq!(
        (&result["undecided"], &result["complete"], &result["answer"]),
        (&json!(2), &json!(false), &json!("none-found"))
    );
}

#[test]
fn a_search_refuses_what_the_model_lacks_unless_it_is_assumed() {
    let scratch = Scratch::with("power.cu", "float power(float x, float y) { return powf(x, y); }");
    let arguments = "power.cu --on sm_90 --range x=3 --range y=0x40000000..0x40000010";
    for command in ["sweep", "hunt"] {
        scratch.run(&format!("{command} {arguments}")).refused("--assume-correct powf");
    }
    let result = sweep(&scratch, &format!("{arguments} --assume-correct powf"));
    assert_eq!(result["assumptions"], json!(["powf is correctly rounded on sm_90"]));
}

#[test]
fn a_result_on_a_hypothesis_says_so_and_so_does_its_corpus() {
    let scratch = Scratch::with("divide.c", "double divide(double a, double b) { return a / b; }");
    for command in [
        "sweep divide.c --against rv670 --range a=3 --range b=0x3FF5555555555000..=0x3FF5555555555FFF -o d.hwc",
        "corpus info d.hwc",
        "explain divide.c 1 3 --on rv670",
    ] {
        scratch.run(command).success().stdout_has("hypothesis");
    }
}

#[test]
fn bad_input_names_the_cause_and_a_remedy_and_leaves_no_file() {
    let scratch = scratch();
    scratch.write("syntax.c", "float f(float x) {\n    return x + ;\n}\n");
    scratch.write("goto.c", "float f(float x) {\n    again: goto again;\n}\n");
    for (arguments, cause, remedy) in [
        ("syntax.c", "syntax.c:2", "help:"),
        ("goto.c", "goto.c:2", "help:"),
        ("missing.c", "cannot read `missing.c`", "give the path"),
        ("mine.cu --on sm_99", "unknown device `sm_99`", "halfway devices"),
        ("mine.cu --on exact", "not a device", "--against exact"),
        ("mine.cu --range a=1..1", "empty", "a=1..=1"),
        ("mine.cu --range a=2..1", "reversed", "a=1..2"),
        ("mine.cu --range a=0x1F8A6", "too wide for f16", "0xFFFF"),
        ("mine.cu --range d=1", "no argument is named `d`", "a, b, c"),
        ("mine.cu --spec 'a * d'", "unknown name `d`", "a, b, c"),
        ("mine.cu --against-kernel exp_polynomial", "the signatures differ", "same types"),
        ("mine.cu --cflags -O2", "--cflags is for the `host` device", "--on host"),
        ("mine.cu --shard 2/2", "not a shard", "0/4"),
        ("mine.cu --threads 0", "--threads", "from 1"),
        ("mine.cu --keep -1", "--keep", "`all`"),
    ] {
        let outcome =
            scratch.run(&format!("sweep {arguments} -o found.hwc")).refused(cause).stderr_has(remedy);
        assert!(outcome.stdout.is_empty() && !scratch.path("found.hwc").exists(), "{outcome}");
    }
}

#[test]
fn a_corpus_is_overwritten_only_with_force() {
    let scratch = scratch();
    scratch.write("found.hwc", "precious");
    scratch.run(&format!("sweep {SLICE} -o found.hwc")).refused("--force");
    assert_eq!(scratch.read("found.hwc"), b"precious");
    scratch.run(&format!("sweep {SLICE} -o found.hwc --force")).success();
    scratch.run("corpus verify found.hwc").success();
}

#[test]
fn a_search_of_days_says_so_first_and_can_be_interrupted() {
    let scratch = Scratch::with("k.c", "float k(float x, float y) { return (x * x + y) / (y * y - x); }");
    let mut command = scratch.command("sweep k.c --no-reduce --engine cpu --threads 1 --range x=1..4 --json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notices = BufReader::new(child.stderr.take().unwrap()).lines();
    let warning = notices.by_ref().take(2).map(Result::unwrap).collect::<String>();
    scratch.shell(&format!("kill -INT {}", child.id())).success();
    let output = child.wait_with_output().unwrap();
    assert!(["days", "halfway hunt", "--shard"].iter().all(|word| warning.contains(word)), "{warning}");
    assert_eq!(output.status.code(), Some(3));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&result["complete"], &result["interrupted"]), (&json!(false), &json!(true)));
}

#[test]
fn eval_serves_as_a_real_device_for_a_prototype() {
    let scratch = scratch();
    scratch.write("declared.cu", "// spec: a * b + c\n__half declared(__half a, __half b, __half c);");
    let slice = SLICE.replace("mine", "declared");
    let real = scratch
        .shell(&format!("halfway sweep {slice} --on 'exec:halfway eval mine.cu' --json"))
        .success()
        .json();
    assert_eq!(real["examples"], sweep(&scratch, SLICE)["examples"]);
    assert_eq!(real["evidence"], "measured");
}
