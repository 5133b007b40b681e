//! Any file gives an error, or ascending cases that fit their types. Under `cfg(fuzzing)` the corpus crate
//! ignores checksums, so that mutations reach what lies behind them.

#![no_main]

use halfway_corpus::{Batches, Case, Diff, Inspection, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let is_intact = Inspection::of_bytes("fuzz.hwc", bytes.to_vec()).is_ok_and(|it| it.damage().is_empty());
    let Ok(reader) =
        Reader::from_bytes("fuzz.hwc", bytes.to_vec()).inspect_err(|error| assert!(!is_intact, "{error}"))
    else {
        return;
    };
    let (header, coverage) = (reader.header(), reader.coverage());
    assert_eq!(header.differences(header), []);
    assert!(!reader.is_complete() || coverage.missing().is_empty() && coverage.unfinished().is_empty());
    let Some(cases) = read(reader.batches(), is_intact) else { return };
    assert!(cases.is_sorted_by(|a, b| a.inputs < b.inputs));
    let types = header.signature.types();
    assert!(cases.iter().all(|case| case.inputs.iter().zip(&types).all(|(&bits, ty)| bits <= ty.mask())));
    assert_eq!(reader.stored().unwrap(), cases.len() as u64);
    assert_eq!(Diff::new(&reader, &reader).unwrap().count(), 0);
    if let Some(case) = cases.get(cases.len() / 2) {
        let point: Vec<_> = case.inputs.iter().map(|&bits| vec![(bits, bits)]).collect();
        assert_eq!(read(reader.select(&point), true).unwrap(), std::slice::from_ref(case));
    }
});

/// The cases, unless there is damage or they are many: a few bytes can hold millions.
fn read(batches: Batches, is_intact: bool) -> Option<Vec<Case>> {
    let mut cases = Vec::new();
    for batch in batches {
        let batch =
            batch.inspect_err(|error| assert!(!is_intact, "{error}")).ok().filter(|_| cases.len() < 5000)?;
        batch.extras(0);
        cases.extend(batch.iter());
    }
    Some(cases)
}
