//! The oracle: one input on the exact path, and a batch in the fast form.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use halfway_engine::{Batch, Isa};
use halfway_float::{Float, Format, Rounding, Signature};
use halfway_oracle::Oracle;
use halfway_program::Builder;

const SPECS: [&str; 5] = ["exp(x)", "log(x)", "sin(x)", "pow(x, y)", "x * x + y * y"];
const ROWS: usize = 4096;

fn oracle(criterion: &mut Criterion) {
    let mut rng = fastrand::Rng::with_seed(1);
    for (spec, format) in SPECS.into_iter().flat_map(|spec| [(spec, Format::F32), (spec, Format::F64)]) {
        let formula = halfway_kernel::parse_formula(spec, &["x", "y"]).expect("a valid spec");
        let oracle =
            Oracle::new(formula, Signature::of(&[format.into(); 2], format.into()), Rounding::NearestEven);
        let [x, y] = [(); 2].map(|()| {
            (0..ROWS).map(|_| Float::from(8.0 * rng.f64()).to_format(format).bits()).collect::<Vec<_>>()
        });
        let mut group = criterion.benchmark_group(format!("oracle/{spec}/{format}"));
        group.throughput(Throughput::Elements(1));
        group.bench_function("exact", |bencher| bencher.iter(|| oracle.value(black_box(&[x[0], y[0]]))));

        let mut builder = Builder::new(oracle.signature().parameters.clone());
        let arguments = builder.arguments();
        let fast = oracle.fast(&mut builder, &arguments);
        let mut batch = Batch::new(&builder.finish_all(&[fast.value, fast.undecided]), Isa::best());
        let mut outputs = Vec::new();
        group.throughput(Throughput::Elements(ROWS as u64));
        group.bench_function("fast", |bencher| bencher.iter(|| batch.run(&[&x, &y], &mut outputs)));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    oracle(&mut criterion);
    criterion.final_summary();
}
