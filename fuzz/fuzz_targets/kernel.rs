//! Any text gives a diagnostic, or a kernel that models can lower and run. The first byte is the language.

#![no_main]

use halfway_kernel::{Kernel, parse_formula};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, text)) = bytes.split_first() else { return };
    let text = String::from_utf8_lossy(text);
    let result = match ["k.c", "k.cu", "k.fpcore"].get(usize::from(choice % 4)) {
        Some(name) => Kernel::from_source(name, &text, None).map(|kernel| exercise(&kernel, choice / 4)),
        None => parse_formula(&text, &["a", "b", "c", "x"]).map(drop),
    };
    assert!(result.err().is_none_or(|diagnostic| !diagnostic.to_string().is_empty()));
});

fn exercise(kernel: &Kernel, choice: u8) {
    let _ = (kernel.spec(None).map_err(|diagnostic| diagnostic.to_string()), kernel.excerpt());
    let Ok(graph) = kernel.graph() else { return };
    let models: Vec<_> = halfway_model_cpu::MODELS.iter().chain(halfway_model_nvidia::MODELS).collect();
    let device = models[usize::from(choice) % models.len()].device(&[]).expect("a model without options");
    match device.lower(graph) {
        Ok(program) => {
            let signature = program.signature();
            for pattern in [0, u128::MAX, u128::MAX / 5] {
                let inputs: Vec<_> = signature.types().iter().map(|ty| pattern & ty.mask()).collect();
                assert!(
                    program.evaluate(&inputs).ok().is_none_or(|result| result <= signature.result.mask())
                );
            }
        }
        Err(error) => assert!(!kernel.diagnose(&error).to_string().is_empty()),
    }
}
