//! The probes compiled by GCC, and run on this processor or under QEMU.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::process::Command;

use halfway_float::{Class, Type};
use halfway_model_cpu::MODELS;
use halfway_program::graph::CType;

use crate::probe::{Probe, Probes, lower, skipped};

const PROBES: Probes = Probes {
    file_name: "probes.c",
    text: include_str!("../../../../data/recordings/probes.c"),
    models: MODELS,
    is_open,
};

/// The rows on which the models promise nothing; docs/devices.md lists them.
fn is_open(device: &str, probe: &str, types: &[Type], row: &[u128]) -> bool {
    let operands: Vec<_> = types.iter().zip(row).map(|(ty, &bits)| ty.to_float(bits)).collect();
    let count = |class: Class| operands.iter().filter(|x| x.class() == class).count();
    let flushed = (device.contains("daz") || device == "aarch64+ftz") && count(Class::Subnormal) > 0;
    let x87 = device.starts_with("x87");
    match probe {
        "least_anynan" | "greatest_anynan" => device.starts_with('x') && (flushed || count(Class::Zero) == 2),
        "fraction_anynan" => flushed,
        _ => {
            let cut = device.ends_with("pc24") && probe.ends_with("_d")
                || device.contains("pc") && probe.ends_with("_l");
            x87 && count(Class::Nan) >= if cut { 1 } else { 2 }
        }
    }
}

/// The flags and the first statement that put GCC and the chip in a device's state.
fn configuration(device: &str) -> (Vec<&'static str>, String) {
    let has = |option: &str| device.split('+').any(|part| part == option);
    let flags = [
        ("fma", "-mfma"),
        ("no-fmad", "-ffp-contract=off"),
        ("x87", "-mfpmath=387"),
        ("x87", "-fexcess-precision=standard"),
    ];
    let statement = if has("x86-64") {
        format!(
            "__builtin_ia32_ldmxcsr(0x1F80 | {} << 15 | {} << 6);",
            u8::from(has("ftz")),
            u8::from(has("daz"))
        )
    } else if has("x87") {
        let precision = if has("pc24") { 0 } else { 3 - u8::from(has("pc53")) };
        format!(r#"short word = 0x7F | {precision} << 8; asm volatile("fldcw %0" : : "m"(word));"#)
    } else if has("ftz") {
        "__builtin_aarch64_set_fpcr(1 << 24);".to_owned()
    } else {
        String::new()
    };
    (flags.into_iter().filter(|(option, _)| has(option)).map(|(_, flag)| flag).collect(), statement)
}

fn spelling(ty: CType) -> String {
    match ty {
        CType::Int(int) => format!("{}int{}_t", if int.signed { "" } else { "u" }, int.bits),
        CType::Float => "float".to_owned(),
        CType::Double => "double".to_owned(),
        CType::LongDouble => "long double".to_owned(),
        CType::Fixed(format) => panic!("no probe has {format}"),
    }
}

/// A program that answers each probe's rows in turn. Every value travels in 16 bytes.
fn harness(probes: &[Probe], set_up: &str) -> String {
    let mut text =
        format!("#include <stdio.h>\n#include <string.h>\n{}\nint main(void) {{\n{set_up}\n", PROBES.text);
    for Probe { kernel, rows, .. } in probes {
        let types = kernel.parameters().iter().map(|(_, ty)| spelling(*ty));
        let arguments: Vec<_> = types.enumerate().map(|(at, ty)| format!("*({ty} *)(in + {at})")).collect();
        let _ = writeln!(
            text,
            "for (long row = 0; row < {count}; row++) {{
                __int128 in[{arity}], out = 0;
                __typeof__({name}) *volatile call = {name};
                if (fread(in, sizeof in, 1, stdin) != 1) return 1;
                {result} result = call({arguments});
                memcpy(&out, &result, sizeof result);
                fwrite(&out, sizeof out, 1, stdout);
            }}",
            count = rows.len(),
            arity = arguments.len(),
            name = kernel.name(),
            result = spelling(kernel.result()),
            arguments = arguments.join(", "),
        );
    }
    text + "}\n"
}

/// The first line that a tool prints about its version, if it is installed.
fn version(tool: &str) -> Option<String> {
    let output = Command::new(tool).arg("--version").output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).lines().next()?.to_owned())
}

/// Every probe with its real results on each device.
fn run(compiler: &str, emulator: Option<&str>, devices: &[&str]) -> Vec<Probe> {
    let mut probes = PROBES.with_rows(devices, 1000);
    let folder = tempfile::tempdir().unwrap();
    let [source, program, input] = ["probes.c", "probes", "input"].map(|name| folder.path().join(name));
    let values = probes.iter().flat_map(|probe| probe.rows.iter().flatten());
    fs::write(&input, values.flat_map(|bits| bits.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    for (at, device) in devices.iter().enumerate() {
        let (flags, set_up) = configuration(device);
        fs::write(&source, harness(&probes, &set_up)).unwrap();
        let mut build = Command::new(compiler);
        build
            .args(["-O2", "-fno-math-errno", "-fno-strict-aliasing"])
            .args(flags)
            .args(emulator.map(|_| "-static"));
        assert!(build.arg(&source).arg("-lm").arg("-o").arg(&program).status().unwrap().success());
        let mut command = emulator.map_or(Command::new(&program), Command::new);
        let output =
            command.args(emulator.map(|_| &program)).stdin(File::open(&input).unwrap()).output().unwrap();
        assert!(output.status.success(), "the probes failed on {device}: {}", output.status);
        let mut results = output.stdout.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes));
        for probe in &mut probes {
            let mask = lower(MODELS, device, &probe.kernel).signature().result.mask();
            probe.results[at] = results.by_ref().take(probe.rows.len()).map(|bits| bits & mask).collect();
        }
    }
    probes
}

fn against_this_processor(devices: &[&str]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") && version("gcc").is_some_and(|version| !version.contains("clang")) {
        return PROBES.assert_agreement(devices, &run("gcc", None, devices));
    }
    skipped(&format!("{} against the processor, which needs GCC and an x86-64 with FMA", devices[0]));
}

fn against_qemu(devices: &[&str]) {
    let (compiler, emulator) = (format!("{}-linux-gnu-gcc", devices[0]), format!("qemu-{}", devices[0]));
    let (Some(gcc), Some(qemu)) = (version(&compiler), version(&emulator)) else {
        return skipped(&format!("{} against a live {emulator}, which needs {compiler} too", devices[0]));
    };
    let probes = run(&compiler, Some(&emulator), devices);
    PROBES.record(devices[0], &format!("an emulator: {qemu}; compiled by {gcc} at -O2"), devices, &probes);
    PROBES.assert_agreement(devices, &probes);
}

#[test]
fn x86_64_agrees_with_this_processor() {
    against_this_processor(&["x86-64", "x86-64+fma", "x86-64+ftz", "x86-64+daz", "x86-64+fma+ftz+daz"]);
}

#[test]
fn x87_agrees_with_this_processor() {
    against_this_processor(&["x87", "x87+pc53", "x87+pc24"]);
}

#[test]
fn live_aarch64_agrees_with_qemu() {
    against_qemu(&["aarch64", "aarch64+no-fmad", "aarch64+ftz"]);
}

#[test]
fn live_riscv64_agrees_with_qemu() {
    against_qemu(&["riscv64", "riscv64+no-fmad"]);
}

#[test]
fn aarch64_and_riscv64_agree_with_their_recordings() {
    PROBES.replay(include_str!("../../../../data/recordings/aarch64.txt"));
    PROBES.replay(include_str!("../../../../data/recordings/riscv64.txt"));
}

#[test]
fn the_simd_engine_runs_every_model() {
    PROBES.assert_engines_agree(&[
        "x86-64+fma+ftz+daz",
        "ieee+rd+ftz",
        "x87",
        "x87+pc53",
        "x87+pc24",
        "aarch64+ftz",
        "riscv64",
    ]);
}
