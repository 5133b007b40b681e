//! Cases a second through a corpus, at two sizes ten times apart: the rates should be about the same.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::path::Path;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use halfway_corpus::{Extras, Header, Inspection, Packed, Reader, Summary, Writer, merge};
use halfway_float::{Format, Signature, Type};

/// Writes `count` cases in runs of `run` that start at scattered places, as a search's workers would.
fn write(path: &Path, count: u64, run: u64) -> Reader {
    let signature = Signature::of(&[Type::F32, Type::F32], Type::Float(Format::F16));
    let header = Header { keep: None, ..Header::new("sweep", signature) };
    let mut writer = Writer::create(path, header.clone(), true).expect("a scratch file");
    let (mut packed, mut rng, extras) =
        (Packed::new(&header), fastrand::Rng::with_seed(1), Extras::default());
    for row in 0..u128::from(count / run) {
        let (start, want) = (u128::from(rng.u16(..)), u128::from(rng.u16(..0x7C00)));
        assert!((start..start + u128::from(run)).all(|column| packed.push(
            &[row, column],
            want + 1,
            want,
            &extras
        )));
        if packed.len() >= 1 << 16 {
            writer.push_packed(packed.take()).expect("room on the disk");
        }
    }
    writer.push_packed(packed).and_then(|()| writer.finish(Summary::default())).expect("room on the disk")
}

fn corpus(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let (path, merged) = (folder.path().join("a.hwc"), folder.path().join("b.hwc"));
    for (shape, run) in [("runs of 16", 16), ("lone cases", 1)] {
        let mut group = criterion.benchmark_group(format!("corpus, {shape}"));
        group.sample_size(10);
        for count in [400_000, 4_000_000] {
            group.throughput(Throughput::Elements(count));
            let (id, reader) = (|name| BenchmarkId::new(name, count), write(&path, count, run));
            group.bench_function(id("read"), |bencher| bencher.iter(|| reader.batches().count()));
            group.bench_function(id("verify"), |bencher| bencher.iter(|| Inspection::of(&path)));
            group.bench_function(id("merge"), |bencher| {
                bencher.iter(|| merge(std::slice::from_ref(&path), &merged, true))
            });
            group.bench_function(id("write"), |bencher| bencher.iter(|| write(&path, count, run)));
        }
    }
}

criterion_group!(benches, corpus);
criterion_main!(benches);
