//! The five forum cases of docs/cases.md, with the values that the threads and the hardware gave.

use crate::support::halfway;

fn eval(arguments: &str) -> String {
    halfway(&format!("eval {arguments}")).success().stdout.trim().to_owned()
}

fn disagreements(arguments: &str) -> u64 {
    halfway(&format!("sweep {arguments} --count-only --json")).success().json()["disagreements"]
        .as_u64()
        .unwrap()
}

#[test]
fn the_host_rounds_the_half_fma_twice() {
    assert_eq!(eval("reference 0xF8A6 0x3B09 0xB944"), "0xF816");
    assert_eq!(eval("hfma 0xF8A6 0x3B09 0xB944 --on sm_90"), "0xF817");
    assert_eq!(disagreements("reference --against-kernel hfma --against sm_90 --range a=0xF8A6"), 85_456);
}

#[test]
fn a_host_and_sm_13_differ_for_five_reasons() {
    let both = |arguments: &str, device: &str| [eval(arguments), eval(&format!("{arguments} --on {device}"))];
    assert_eq!(both("product 0x1p-126 0.5", "sm_13"), ["0x00400000", "0x00000000"]);
    assert_eq!(both("mad 0x1.000002p0 1.75 -1.75", "sm_13"), ["0x34800000", "0x34000000"]);
    assert_eq!(both("divide_f32 169 13", "sm_13"), ["0x41500000", "0x41500001"]);
    assert_eq!(both("sqrt_f32 2", "sm_13"), ["0x3FB504F3", "0x3FB504F4"]);
    assert_eq!(both("sum_left 1 0x1p-24 -1", "x87"), ["0x00000000", "0x33800000"]);
    assert_eq!(eval("sum_right 1 0x1p-24 -1 --on sm_13"), "0x33800000");
}

#[test]
fn fmaf_rounds_once_and_the_plain_form_depends_on_the_chip() {
    let on = |kernel: &str, device: &str| eval(&format!("{kernel} 0x1.000002p0 1.75 -1.75 --on {device}"));
    assert_eq!(
        ["sm_13", "sm_20", "sm_20+no-fmad"].map(|device| on("mad", device)),
        ["0x34000000", "0x34600000", "0x34800000"]
    );
    for kernel in ["fused", "fused:rn", "fused:rz", "fused:ru", "fused:rd"] {
        assert_eq!(["sm_13", "sm_20+no-fmad"].map(|device| on(kernel, device)), ["0x34600000"; 2]);
    }
}

#[test]
fn the_radeon_gets_the_index_wrong() {
    let index = |arguments: &str| u32::from_str_radix(&eval(arguments)[2..], 16).unwrap();
    let both =
        |arguments: &str, device: &str| [index(&format!("{arguments} --on {device}")), index(arguments)];
    assert_eq!(both("sample_index 65525 274 137", "rv770"), [32763, 32762]);
    assert_eq!(both("sample_index 260 272 238", "rv670"), [227, 228]);
    assert_eq!(both("sample_index_host_period 65006 273 209", "rv770+int-via-f32"), [49767, 49766]);

    let count = |kernel: &str, freq: u32| {
        disagreements(&format!(
            "{kernel} --against ieee --range size=1..=65536 --range freq={freq} --range k=0..=272"
        ))
    };
    assert_eq!([272, 273, 274].map(|freq| count("sample_index --on rv770", freq)), [90, 0, 889]);
    assert_eq!(count("sample_index_host_period --on rv770+int-via-f32", 273), 5_298);
}

#[test]
fn fast_math_makes_pow_of_a_negative_float_a_nan() {
    assert_eq!(eval("pow_f32 -1 1 --on sm_13"), "0xBF800000");
    for device in ["sm_11", "sm_13", "sm_90"] {
        assert_eq!(eval(&format!("pow_f32 -1 1 --on {device}+fast-math")), "0x7FFFFFFF");
    }
    assert_eq!(eval("pow_f64 -1 1 --on sm_13+fast-math"), "0xBFF0000000000000");
    assert_eq!(eval("pow_f64 -1 1 --on sm_11+fast-math"), "0x7FFFFFFFE0000000");
}
