//! The inner loops of the search for hard cases: intervals, inputs and lattices a second.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use halfway_lattice::lefevre::{Sieve, Simd, Strip};
use rug::Integer;

/// The bend of a typical binary64 function, and the reach that the search takes for it.
const CURVE: f64 = 1.0 / (1u64 << 54) as f64;
const REACH: u32 = 110_000;
const INTERVALS: u32 = 2048;

fn sieve(criterion: &mut Criterion) {
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, reach) in [("lefevre", REACH), ("exhaustive", 0)] {
        let length = f64::from((2 * reach).max(1));
        let mut strip = |_| Strip {
            value: [rng.f64(), rng.f64(), CURVE * length * length, 0.0, 0.0],
            slope: [rng.f64() - 0.5, 2.0 * CURVE * length, 0.0, 0.0],
            curve: CURVE,
        };
        let strips: Vec<_> = (0..256).map(&mut strip).collect();
        let sieve = Sieve::new(&strips, INTERVALS, reach, f64::exp2(-44.0)).expect("a usable sieve");
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(strips.len() as u64 * u64::from(INTERVALS)));
        for simd in Simd::available() {
            group.bench_function(simd.name(), |bencher| {
                bencher.iter(|| sieve.run(&strips, simd, &mut Vec::new()))
            });
        }
    }
}

fn slz(criterion: &mut Criterion) {
    let (mut rng, window) = (fastrand::Rng::with_seed(1), Integer::from(1) << (128 - 44));
    criterion.bench_function("slz/binary64", |bencher| {
        bencher.iter(|| {
            let curve = [rng.u128(..), rng.u128(..), rng.u128(..) >> 54].map(Integer::from);
            halfway_lattice::slz(&curve, 128, &window, 1 << 19)
        })
    });
}

criterion_group!(benches, sieve, slz);
criterion_main!(benches);
