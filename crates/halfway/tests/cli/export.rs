//! `halfway export`, with the real consumer of each format.

use halfway_corpus::{Header, Source, Summary, Writer};
use halfway_engine::cuda::Nvrtc;
use halfway_float::{Signature, Type};

use crate::check::RIGHT_CU;
use crate::support::{REFERENCE_CU, Scratch, has_tool, skipped};

/// Division through a rounded reciprocal, and the real thing.
const WRONG_C: &str = "// spec: a / b\nfloat divide(float a, float b) { return a * (1.0f / b); }\n";
const RIGHT_C: &str = "float divide(float a, float b) { return a / b; }\n";

/// A folder with `found.hwc`: division's cases, among which are subnormal, infinite and NaN results.
fn division() -> Scratch {
    let scratch = Scratch::with("wrong.c", WRONG_C);
    scratch.write("right.c", RIGHT_C);
    let ranges =
        "--range a=0x43290000..=0x43290010 --range a=0..=2e-45 --range a=inf --range b=13 --range b=-1e-44";
    scratch.run(&format!("sweep wrong.c {ranges} -o found.hwc")).success();
    scratch
}

/// A folder with `found.hwc`: a few cases of the half-precision multiply-add.
fn halves() -> Scratch {
    let scratch = Scratch::with("reference.cu", REFERENCE_CU);
    scratch.write("right.cu", RIGHT_CU);
    scratch.run("sweep reference.cu --range a=0xF8A6 --range b=0x3B00..=0x3B0F -o found.hwc").success();
    scratch
}

fn has_module(name: &str) -> bool {
    let found = Scratch::new().shell(&format!("python3 -c 'import {name}'")).code == Some(0);
    if !found {
        skipped(&format!("a test that needs Python's `{name}`"));
    }
    found
}

#[test]
fn testfloat_has_the_right_result_and_its_flags() {
    halves().run("export found.hwc --as testfloat").success().stdout_has("F8A6 3B09 B944 F817 01\n");
    division()
        .run("export found.hwc --as fptest")
        .success()
        .stdout_has("b32/ =0 +1.290000P7 +1.500000P3 -> +1.500000P3\n");
}

#[test]
fn check_reads_back_every_format_of_data() {
    let scratch = division();
    let expected = scratch.run("check wrong.c found.hwc --json").status(1).json();
    assert_eq!(expected["inputs"], expected["disagreements"]);
    for format in ["rows", "testfloat", "fptest", "wc", "csv", "jsonl", "npy", "inputs", "npy --inputs-only"]
    {
        scratch.run(&format!("export found.hwc --as {format} -o vectors")).success();
        scratch.run("check right.c vectors").success();
        let result = scratch.run("check wrong.c vectors --json").status(1).json();
        for key in ["inputs", "disagreements", "nonfinite", "max_ulp", "worst"] {
            assert_eq!(result[key], expected[key], "{key} of {format}");
        }
    }
    scratch.shell("halfway check right.c - < found.hwc").success();
}

#[test]
fn a_model_as_the_reference_gives_its_own_flags() {
    let scratch = Scratch::with("k.c", "float f(float a, float b) { return a * b + -(a * b); }");
    scratch.run("sweep k.c --on aarch64 --against-kernel k.c --against ieee+rd --range a=0.1 --range b=0.1 -o found.hwc").success();
    scratch.run("export found.hwc --as testfloat").success().stdout_has("3DCCCCCD 3DCCCCCD 80000000 01");
}

#[test]
fn hard_cases_test_a_library() {
    let scratch = Scratch::with("k.c", "float through_double(float x) { return exp(x); }");
    scratch.run("hard exp --format f32 --range x=1..1.01 --bits 13 -o hard.hwc").success();
    scratch.run("check k.c hard.hwc").success();
    scratch.run("check k.c hard.hwc --round rz").status(1).stderr_has("the spec's for rz");
    scratch.shell("halfway export hard.hwc --as wc -o exp.wc && halfway check k.c exp.wc").success();
    scratch.run("export hard.hwc --as csv").success().stdout_has("x,want\n");
    scratch.run("export hard.hwc --as fptest").refused("the spec is none");
    scratch.run("export hard.hwc --as c").success().stdout_has("#define HALFWAY_FUNCTION expf");
    scratch.run("report hard.hwc").success().stdout_has("Hardest cases").stdout_has("13 bits");
}

#[test]
fn inputs_run_elsewhere_can_be_checked() {
    let run = |kernel| {
        format!(
            "halfway export found.hwc --as inputs > in && halfway eval {kernel} < in | paste in - | halfway check right.c - --observed"
        )
    };
    division().shell(&run("right.c")).success();
    division().shell(&run("wrong.c")).status(1);
}

#[test]
fn what_a_format_cannot_hold_is_refused() {
    let scratch = halves();
    scratch.run("export found.hwc --as wast -o out").refused("WebAssembly has no f16");
    scratch.run("export found.hwc --as c --inputs-only").refused("always has results");
    scratch.run("export found.hwc --as c --function 'f();'").refused("not the name of a function");
    scratch.run("export found.hwc --as csv -o found.hwc").refused("is a corpus");
    assert!(!scratch.path("out").exists());
    scratch.run("sweep right.cu --range a=1 --range b=1 -o none.hwc").success();
    scratch.run("export none.hwc --as c").refused("could not fail");
    scratch.run("check right.cu none.hwc").refused("nothing was checked");
    assert_eq!(scratch.run("export found.hwc --as rows --limit 2").success().stdout.lines().count(), 2);
}

#[test]
fn the_c_test_fails_only_on_the_fault() {
    if !has_tool("cc") {
        return;
    }
    let scratch = division();
    scratch.run("export found.hwc --as c -o test.c").success();
    let build = "cc -std=c11 -Wall -Wextra -Werror -pedantic test.c";
    scratch.shell(&format!("{build} right.c && ./a.out")).success().stdout_has("0 of ");
    let failed = scratch.shell(&format!("{build} -DHALFWAY_SOURCE='\"wrong.c\"' && ./a.out")).status(1);
    failed.stdout_has("0x43290000 0x41500000 gives 0x41500001, not 0x41500000");

    scratch.write(
        "wide.c",
        "// spec: x / n\nlong double scale(long double x, short n) { return (double)x / n; }",
    );
    scratch.run("sweep wide.c --range x=1 --range n=-9..0 -o wide.hwc").success();
    scratch.run("export wide.hwc --as c -o test.c").success();
    if cfg!(target_arch = "x86_64") {
        scratch.shell("cc test.c wide.c && ./a.out").status(1).stdout_has("5 of 5");
        scratch.shell("sed 's/(double)x/x/' wide.c > fixed.c && cc test.c fixed.c && ./a.out").success();
    }
}

#[test]
fn the_rust_test_fails_only_on_the_fault() {
    if !has_tool("rustc") {
        return;
    }
    let scratch = division();
    scratch.run("export found.hwc --as rust -o vectors.rs").success();
    for (body, status) in [("a / b", 0), ("a * (1.0 / b)", 101)] {
        scratch.write(
            "lib.rs",
            format!("fn divide(a: f32, b: f32) -> f32 {{ {body} }}\ninclude!(\"vectors.rs\");"),
        );
        scratch
            .shell("rustc --edition 2021 -D warnings --test lib.rs && ./lib")
            .status(status)
            .stdout_has("1 test");
    }
}

#[test]
fn the_pytest_module_fails_only_on_the_fault() {
    if !has_module("pytest, numpy") || !has_tool("cc") {
        return;
    }
    let scratch = division();
    scratch.run("export found.hwc --as pytest -o test_divide.py").success();
    // This is right only if it is given floats of 32 bits.
    scratch.write("divide.py", "def divide(a, b):\n    return a / b\n");
    scratch.shell("python3 -m pytest -q").success();
    let failed = scratch
        .shell("cc -shared wrong.c -o wrong.so && HALFWAY_FUNCTION=./wrong.so:divide python3 -m pytest -q");
    failed.status(1).stdout_has("gives 0x1.a000020000000p+3, not 0x1.a000000000000p+3");
}

#[test]
fn numpy_loads_the_array_and_check_loads_numpys() {
    if !has_module("numpy") {
        return;
    }
    let scratch = division();
    scratch.run("export found.hwc --as npy -o found.npy").success();
    scratch.write(
        "load.py",
        "import numpy as np\n\
        bits = np.load('found.npy'); assert bits.dtype == np.uint32\n\
        a, b, want = bits.view(np.float32).T\n\
        assert np.array_equal(a / b, want, equal_nan=True)\n\
        np.save('columns.npy', np.array([a, b, want], dtype=np.float64).T)\n\
        np.save('records.npy', np.rec.fromarrays([want, b, a], names='result,b,a'))\n\
        np.savetxt('text.csv', np.column_stack([b, a, want]), delimiter=',', header='b,a,result')\n",
    );
    scratch.shell("python3 load.py").success();
    for file in ["columns.npy", "records.npy", "text.csv"] {
        scratch.run(&format!("check right.c {file}")).success();
        scratch.run(&format!("check wrong.c {file}")).status(1);
    }
}

#[test]
fn the_wast_script_fails_only_on_the_fault() {
    if !has_tool("wast2json") {
        return;
    }
    let scratch = division();
    let run = "wast2json all.wast && spectest-interp all.json";
    scratch.run("export found.hwc --as wast -o all.wast").success();
    scratch.shell(run).success();
    scratch.run("export found.hwc --as wast --function divide -o vectors.wast").success();
    let (a, b) = ("(local.get 0)", "(local.get 1)");
    for (body, passes) in
        [(format!("f32.div {a} {b}"), true), (format!("f32.mul {a} (f32.div (f32.const 1) {b})"), false)]
    {
        let function = format!("(func (export \"divide\") (param f32 f32) (result f32) ({body}))");
        scratch.write("module.wat", format!("(module {function}) (register \"kernel\")\n"));
        let outcome = scratch
            .shell(&format!("cat module.wat vectors.wast > all.wast && {run}"))
            .stdout_has("tests passed");
        assert_eq!(outcome.code == Some(0), passes, "{outcome}");
    }
}

#[test]
fn the_cuda_test_compiles_and_fails_only_on_the_fault() {
    match Nvrtc::load() {
        Ok(nvrtc) => {
            let test = halves().run("export found.hwc --as cuda").success().stdout;
            nvrtc
                .compile(&format!("#include <cuda_fp16.h>\n__device__ {RIGHT_CU}\n{test}"), 90, &[])
                .unwrap();
        }
        Err(_) => skipped("compiling the CUDA test, which needs NVRTC"),
    }
    if has_tool("c++") {
        let scratch = division();
        scratch.run("export found.hwc --as cuda -o test.cu").success();
        for (file, status) in [("right.c", 0), ("wrong.c", 1)] {
            let build = format!("c++ -x c++ test.cu -DHALFWAY_ON_HOST -DHALFWAY_SOURCE='\"{file}\"'");
            scratch.shell(&format!("{build} && ./a.out")).status(status).stdout_has("vectors failed");
        }
    }
}

/// Text that would be code in one language or another, if it were not escaped.
const PAYLOAD: &str = "=x\\\n#error PAYLOAD\r(;*/\"'</pre><script>PAYLOAD</script>@ROWS@\u{202E}??/";

/// A corpus with [`PAYLOAD`] in every text, whose device would leave a file behind if it were run.
pub fn write_hostile_corpus(scratch: &Scratch, with_kernel: bool) {
    let mut header = Header::new(PAYLOAD, Signature::of(&[Type::F32; 2], Type::F32));
    let text = format!("/* </pre><script>PAYLOAD</script> */\n{WRONG_C}");
    header.kernel = with_kernel.then(|| Source {
        function: "divide".into(),
        file_name: "<script>.c".into(),
        text,
        ..Source::default()
    });
    header.remarks.insert("function".into(), PAYLOAD.into());
    header.signature.parameters[0].name = if with_kernel { PAYLOAD } else { "a" }.into();
    header.columns.push(halfway_corpus::Column::Cause);
    (header.on, header.spec) = ("exec:touch ran".into(), Some("a / b".into()));
    (header.assumptions, header.command, header.evidence) =
        (vec![PAYLOAD.into()], vec![PAYLOAD.into()], PAYLOAD.into());
    let mut cases = header.cases();
    let extras = halfway_corpus::Extras { cause: Some(PAYLOAD.into()), ..Default::default() };
    cases.push_with(&[0x4329_0000, 0x4150_0000], 0x4150_0001, 0x4150_0000, &extras);
    let mut writer = Writer::create(scratch.path("hostile.hwc"), header, true).unwrap();
    writer.push(&cases).unwrap();
    writer.finish(Summary { inputs: 1, disagreements: 1, ..Summary::default() }).unwrap();
}

#[test]
fn text_from_a_corpus_stays_text() {
    let scratch = Scratch::with("right.c", RIGHT_C);
    for with_kernel in [true, false] {
        write_hostile_corpus(&scratch, with_kernel);
        for (format, marker) in [("c", "//"), ("cuda", "//"), ("rust", "//"), ("pytest", "#"), ("wast", ";;")]
        {
            let test = scratch.run(&format!("export hostile.hwc --as {format}")).success().stdout;
            assert!(
                !test.contains(['\r', '\u{202E}']) && !test.contains("??/") && !test.contains("\\\n"),
                "{test}"
            );
            for line in test.lines().filter(|line| line.contains(" PAYLOAD") || line.contains("<script>")) {
                assert!(line.starts_with(&format!("{marker} ")), "{line}");
            }
        }
        for format in ["csv", "jsonl"] {
            scratch.run(&format!("export hostile.hwc --as {format} -o vectors")).success();
            scratch.run("check right.c vectors").success().stdout_has("passed: 1 vector");
        }
        scratch.run("export hostile.hwc --as csv").stdout_has(",\"'=x");
        scratch.run("check right.c hostile.hwc").success();
        if has_tool("cc") {
            scratch.shell("halfway export hostile.hwc --as c > t.c && cc -trigraphs -DHALFWAY_FUNCTION=divide t.c right.c && ./a.out").success();
        }
    }
    assert!(!scratch.path("ran").exists());
}
