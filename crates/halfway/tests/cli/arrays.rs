//! Arrays as arguments.

use crate::support::{Scratch, has_tool};

const SUM: &str = "// spec: dot(a, b) + c
float total(const float a[12], const float b[12], float c) {
    for (int i = 0; i < 12; i++) c += a[i] * b[i];
    return c;
}
";

#[test]
fn elements_stand_in_order_and_ranges_name_all_or_one() {
    let scratch =
        Scratch::with("k.c", "float f(const float a[3], float x) { return a[0] + x * (a[1] + x * a[2]); }");
    assert_eq!(scratch.run("eval k.c 1 2 3 10").stdout, "0x43A08000\n");
    assert_eq!(scratch.run("eval k.c 1 2 3 10 --on exact --spec sum(a)*x+a[2]").stdout, "0x427C0000\n");
    let result =
        scratch.run("sweep k.c --range a=1 --range a[1]=0x40000000..0x40000004 --range x=2 --json").json();
    assert_eq!(result["inputs"], 4);
    scratch.run("sweep k.c --range a[3]=1").refused("a[0] to a[2]");
    scratch.run("eval k.c 1 2 3 10 --on exact --spec a[3]").refused("from 0 to 2");
    scratch.run("eval k.c 1 2").refused("a[3] x");
    for rows in ["a[0],a[1],a[2],x\n1,2,3,10\n", "x,A[2],A[0],A[1]\n10,3,1,2\n", "a0 a1 a2 x\n1 2 3 10\n"] {
        assert_eq!(scratch.run_with_input("eval k.c", rows).stdout, "0x43A08000\n", "{rows}");
    }
    scratch.run_with_input("eval k.c", "a[0],a[1],x\n1,2,10\n").refused("cannot tell");
}

#[test]
fn an_array_of_unknown_or_excessive_length_is_refused() {
    for (parameters, remedy) in [
        ("const float *a", "const float a[16]"),
        ("const float a[]", "const float a[16]"),
        ("int n, const float a[n]", "const float a[16]"),
        ("const float a[200], const float b[57]", "limit of 256"),
    ] {
        Scratch::with("k.c", format!("float f({parameters}) {{ return a[0]; }}"))
            .run("hunt k.c")
            .refused(remedy);
    }
}

#[test]
fn the_longest_input_goes_through_a_corpus() {
    let source = "float f(const __nv_fp8_e4m3 a[128], const __nv_fp8_e4m3 b[128], float c) { return __wgmma_dot(a, b, c); }";
    let scratch = Scratch::with("k.cu", source);
    let found = scratch.run("hunt k.cu --on sm_90 --range a[5]=1 --candidates 600 -o k.hwc --json").json();
    assert!(found["disagreements"].as_u64().unwrap() > 100);
    scratch.run("corpus verify k.hwc").success();
    for form in ["csv", "jsonl", "npy", "rows"] {
        scratch.run(&format!("export k.hwc --as {form} -o k.{form}")).success();
        assert_eq!(scratch.run(&format!("check k.cu k.{form} --on ieee --json")).json()["disagreements"], 0);
    }
    scratch.run("report k.hwc -o k.html").success();
}

#[test]
fn the_host_and_exported_tests_pass_arrays() {
    let scratch = Scratch::with("k.c", SUM);
    if !has_tool("cc") {
        return;
    }
    scratch
        .run("hunt k.c --on host --against ieee --cflags -ffp-contract=off --candidates 5000 --deny")
        .success();
    scratch
        .write("k.cpp", SUM)
        .run("hunt k.cpp --on host --against ieee --cflags -ffp-contract=off --candidates 5000 --deny")
        .success();
    scratch.run("hunt k.c --against ieee+rz --candidates 200 -o k.hwc").success();
    scratch.run("export k.hwc --as c -o test.c").success();
    scratch.shell("cc -ffp-contract=off test.c k.c -o test && ./test").status(1);
    scratch.run("hunt k.c --on ieee+ftz --against ieee --candidates 2000 -o k.hwc --force").success();
    scratch.run("export k.hwc --as c -o test.c").success();
    scratch.shell("cc -ffp-contract=off test.c k.c -o test && ./test").success();
    scratch.run("export k.hwc --as rust").stdout_has("fn(&[f32; 12], &[f32; 12], f32) -> f32");
    scratch
        .run("export k.hwc --as pytest")
        .stdout_has("function(array(arguments[0:12]), array(arguments[12:24]), arguments[24])");
    scratch.run("export k.hwc --as cuda").stdout_has("halfway_array<HALFWAY_F32, 12>(vector + 12)");
    scratch.run("eval k.c --on lib:libm.so.6:exp").refused("--on host");
}

#[test]
fn a_signature_gives_the_format_of_an_array_of_bytes() {
    let scratch =
        Scratch::with("k.c", "unsigned char first(const unsigned char a[2]) { return a[0] & 0x7F; }");
    scratch
        .shell(&format!(
            "{} sweep k.c --signature 'e4m3(e4m3 a[2])' --spec 'fabs(a[0])' --deny",
            crate::support::HALFWAY
        ))
        .success();
}
