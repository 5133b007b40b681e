//! Any file gives an error, or vectors whose values fit their types. The second byte chooses the options.

#![no_main]

use halfway_vectors::{InputFormat, ReadOptions, Results, VectorReader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((signature, [choice, file @ ..])) = halfway_fuzz::signature(bytes) else { return };
    let format = InputFormat::ALL.get(usize::from(choice % 8)).copied();
    let results = if choice & 8 == 0 { Results::default() } else { Results::Observed };
    let Ok(mut reader) =
        VectorReader::new(file, &signature, ReadOptions { format, results, ..Default::default() })
    else {
        return;
    };
    for vector in reader.by_ref() {
        match vector {
            Ok(vector) => {
                assert_eq!(vector.inputs.len(), signature.arity());
                assert!(vector.inputs.iter().zip(signature.types()).all(|(&bits, ty)| bits <= ty.mask()));
                assert!(vector.result.is_none_or(|bits| bits <= signature.result.mask()));
            }
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
    reader.notices();
});
