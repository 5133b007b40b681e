//! FPCore.

use halfway_kernel::Kernel;
use halfway_model_cpu::Ieee;
use halfway_program::Device;

use crate::{run, try_program};

const CORES: &str = include_str!("fixtures/cores.fpcore");

fn core(name: &str) -> Kernel {
    Kernel::from_source("k.fpcore", CORES, Some(name)).unwrap()
}

fn evaluate(name: &str, inputs: &[u128]) -> u128 {
    Ieee::default().lower(core(name).graph().unwrap()).unwrap().evaluate(inputs).unwrap()
}

#[test]
fn a_core_is_chosen_by_name_or_position() {
    for name in ["Modulus, naive (v2)", "Modulus_naive_v2", "2", "core2"] {
        assert_eq!(core(name).name(), "Modulus_naive_v2");
    }
    assert_eq!(evaluate("2", &[3f32.to_bits().into(), 4f32.to_bits().into()]), u128::from(5f32.to_bits()));
}

#[test]
fn operations_round_once_in_their_context() {
    // Upward, 1/3 is 0x3556 = 1366/4096 and 0.1 is 0x2E67 = 1639/16384; their difference is 1912.5/8192.
    assert_eq!(evaluate("third", &[0x3C00]), 0x3000 + (1913 - 1024));
    // Rounding the operands to binary32 first, or the sum to binary64, would give 1.
    let (x, y) = (1.0 + 2f64.powi(-24), 2f64.powi(-80));
    assert_eq!(evaluate("narrow", &[x.to_bits().into(), y.to_bits().into()]), 0x3F80_0001);
}

#[test]
fn bindings_loops_and_branches() {
    assert_eq!(run("k.fpcore", CORES, "4 7"), "8.25");
    assert_eq!(run("k.fpcore", CORES, "1 0"), "2.718281828459045");
    assert_eq!(run("k.fpcore", "(FPCore (x) (while* (< i 2) ([i 0 (+ i 1)] [s x (+ s i)]) s))", "10"), "13");
    let bounded = "(FPCore (x) (while (and (< i 4) (> x 1)) ([i 0 (+ i 1)] [x x (/ x 2)]) (+ x i)))";
    assert_eq!([run("k.fpcore", bounded, "3"), run("k.fpcore", bounded, "64")], ["2.75", "8"]);
    // Ten additions of 0.1 stay below 1.
    assert_eq!(run("k.fpcore", "(FPCore (x) (while (< t 1) ([t 0 (+ t 0.1)] [x x (+ x 1)]) x))", "0"), "11");
}

#[test]
fn a_precondition_gives_ranges_and_admits_what_it_drops() {
    let modulus = core("2");
    assert_eq!(modulus.ranges(), ["x_re=0x1p-149..=0x1.999998p-4", "x_im=-0x1.921fb4p+2..=0x1.921fb4p+2"]);
    assert_eq!(modulus.range_notices().len(), 1);
    assert_eq!(
        (core("everything").ranges(), core("everything").range_notices()),
        (&["n=-1..=9".to_owned()][..], &[][..])
    );
}

#[test]
fn a_spec_has_exact_literals() {
    assert_eq!(core("2").spec(None).unwrap().text(), "hypot(x_re, x_im) + 0.1 * log(2)");
    assert_eq!(core("square").spec(None).unwrap().text(), "x * x");
}

#[test]
fn bad_cores_are_explained() {
    let deep = format!("(FPCore (x) {}", "(- ".repeat(100_000));
    for (source, cause) in [
        ("(FPCore (x) (+ x 1)", "never closed"),
        ("(FPCore (x) (+ x y))", "`y` is not a variable"),
        ("(FPCore (x) (frob x))", "unknown operation"),
        ("(FPCore (x) :precision posit16 x)", "precision"),
        ("(FPCore (x) (while (< x 9) ([x x (+ x 1)]) x))", "trip count"),
        ("(FPCore (x) (while TRUE ([x x (+ x 1)]) x))", "limit"),
        ("(FPCore f (x) (f x))", "limit"),
        ("(FPCore ((v 3)) (ref v 0))", "array"),
        (&deep, "limit"),
    ] {
        let error = try_program("k.fpcore", source).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
