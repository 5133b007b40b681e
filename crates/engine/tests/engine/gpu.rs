//! The GPU engine against the scalar evaluator: on a GPU if there is one, and always as C++ on the host.
//!
//! Each test program looks its arguments up by row and column, and compares its outputs with a table of
//! the evaluator's, in which a few entries are spoiled. The scan must list just those.

use std::io::Write;
use std::ops::RangeInclusive;
use std::process::Command;

use fastrand::Rng;
use halfway_engine::cuda::{CudaError, Gpu, Nvrtc};
use halfway_engine::gpu::{GpuScan, Grid, GridSource, Listing, Neighbours};
use halfway_float::{Float, Format, IntType, Operation, Rounding, Type};
use halfway_kernel::Kernel;
use halfway_program::{Builder, Id, IntOp, Op, Predicate, Program};
use halfway_real::Cuda;

use crate::random;

const ROWS: usize = 6;
/// Enough for the columns to be an argument of their own, and not a multiple of any width.
const COLUMNS: usize = 2051;
/// The columns repeat their values with this period, which keeps the tables short.
const PERIOD: usize = 101;

fn skipped(what: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: {what}");
}

struct Puzzle {
    program: Program,
    nan_bits: bool,
    /// The numbers of the inputs whose wanted result is spoiled.
    spoiled: Vec<u128>,
}

impl Puzzle {
    /// The first output of `subject` is the result; a wrong value of another makes its lane unsettled.
    fn new(subject: &Program, nan_bits: bool, rng: &mut Rng) -> Self {
        let types = subject.signature().types();
        let by_row = |at: usize| at < types.len() / 2;
        let values: Vec<Vec<_>> = (0..types.len())
            .map(|at| {
                (0..if by_row(at) { ROWS } else { PERIOD }).map(|_| random::value(rng, types[at])).collect()
            })
            .collect();
        let input = |cell: usize| -> Vec<_> {
            (0..types.len())
                .map(|at| values[at][if by_row(at) { cell / PERIOD } else { cell % PERIOD }])
                .collect()
        };
        let traces: Vec<_> = (0..ROWS * PERIOD).map(|cell| subject.trace(&input(cell))).collect();
        let mut builder = Builder::with_types(&[IntType::U32.into(); 2]);
        let (row, column) = (builder.arguments()[0], builder.arguments()[1]);
        let (column, start) = (
            builder.int_with(IntOp::Rem, column, PERIOD as i128),
            builder.int_with(IntOp::Mul, row, PERIOD as i128),
        );
        let cell = builder.int(IntOp::Add, start, column);
        let look_up = |builder: &mut Builder, table: &[u128], index: Id, ty| {
            builder.push(Op::Lookup(table.into()), &[index], ty)
        };
        let arguments: Vec<_> = (0..types.len())
            .map(|at| look_up(&mut builder, &values[at], if by_row(at) { row } else { column }, types[at]))
            .collect();
        let new = builder.inline_with(subject, &arguments, |builder, _, node| builder.add(node));
        let expected = |id: Id| traces.iter().map(|trace| trace[id].bits).collect::<Vec<_>>();
        let mut unsettled = builder.truth(false);
        for &id in subject.outputs()[1..].iter().filter(|&&id| subject.node(id).ty.width() <= 64) {
            let bits = IntType::unsigned(subject.node(id).ty.width()).into();
            let (got, want) = (
                builder.push(Op::Bitcast, &[new[id.index()]], bits),
                look_up(&mut builder, &expected(id), cell, bits),
            );
            let wrong = builder.compare(Predicate::NotEqual, got, want);
            unsettled = builder.int(IntOp::Or, unsettled, wrong);
        }
        let (ty, mut wanted) = (subject.signature().result, expected(subject.result()));
        let cells: Vec<_> =
            (0..ROWS * PERIOD).filter(|&cell| rng.u8(..50) == 0 && ty.is_finite(wanted[cell])).collect();
        cells.iter().for_each(|&cell| wanted[cell] ^= 1);
        let want = look_up(&mut builder, &wanted, cell, ty);
        let spoiled =
            (0..ROWS * COLUMNS).filter(|at| cells.contains(&(at / COLUMNS * PERIOD + at % COLUMNS % PERIOD)));
        // The table stands as the subject, so that the screen sees how the reference is computed.
        let program = builder.finish_all(&[want, new[subject.result().index()], unsettled]);
        Self { program, nan_bits, spoiled: spoiled.map(|at| at as u128).collect() }
    }

    fn source(&self, architecture: u32) -> GridSource {
        let arguments: [Vec<RangeInclusive<u128>>; 2] =
            [vec![0..=ROWS as u128 - 1], vec![0..=9, 10..=10, 11..=COLUMNS as u128 - 1]];
        let grid =
            Grid { program: &self.program, arguments: &arguments, real: None, nan_bits: self.nan_bits };
        GridSource::new(&grid, architecture).unwrap()
    }
}

/// A chain of the operations for which a GPU has 16-bit instructions.
fn narrow_chain(format: Format) -> Program {
    let mut builder = Builder::with_types(&[format.into(), Type::F32, format.into(), format.into()]);
    let x = builder.arguments();
    let mut step =
        |operation, operands: &[Id]| builder.arith(operation, operands, format, Rounding::NearestEven);
    let (narrowed, product) = (step(Operation::Convert, &[x[1]]), step(Operation::Mul, &[x[0], x[2]]));
    let (sum, difference) = (step(Operation::Add, &[product, x[3]]), step(Operation::Sub, &[narrowed, x[2]]));
    let fused = step(Operation::Fma, &[x[0], x[3], difference]);
    builder.finish_all(&[fused, sum, product, narrowed, difference])
}

fn quotient(format: Format) -> Program {
    let mut builder = Builder::with_types(&[format.into(); 2]);
    let result = builder.arith(Operation::Div, &builder.arguments(), format, Rounding::NearestEven);
    builder.finish(result)
}

/// A seeded program in which at least `wide` values have formats that only software has. That software knows no
/// irregular format.
fn seeded_program(seed: u64, wide: usize) -> Program {
    let suits = |program: &Program| {
        let types = || program.nodes().iter().map(|node| node.ty);
        types().filter(|ty| ty.width() > 64).count() >= wide
            && types().filter_map(Type::format).all(Format::is_regular)
    };
    (0..).map(|attempt| random::program(&mut Rng::with_seed(seed << 20 | attempt), 39)).find(suits).unwrap()
}

fn puzzles(count: u64) -> impl Iterator<Item = Puzzle> {
    let seeded = (0..count * random::scale()).map(|seed| match seed % 2 {
        0 => (seeded_program(seed, 0), seed % 4 == 0),
        _ => (seeded_program(seed, 11), seed % 4 == 1),
    });
    let chains =
        [narrow_chain(Format::F16), narrow_chain(Format::BF16), quotient(Format::F32), quotient(Format::F64)];
    chains
        .into_iter()
        .chain([Format::E5M2_FNUZ, Format::E2M1].map(narrow_chain))
        .map(|program| (program, false))
        .chain(seeded)
        .zip(0..)
        .map(|((program, nan_bits), seed)| Puzzle::new(&program, nan_bits, &mut Rng::with_seed(seed)))
}

/// Runs a scan of all its rows on the host. `request` is the kernel's `listing`, `floor` and `reach`. Returns the counts of
/// neighbours above and below, and the inputs listed.
fn run_on_host(source: &GridSource, rows: usize, request: &str) -> Option<([usize; 2], Vec<u128>)> {
    if Command::new("g++").arg("--version").output().is_err() {
        skipped("running the GPU engine's code on the host, which needs g++");
        return None;
    }
    let (folder, columns) = (tempfile::tempdir().unwrap(), source.columns() as usize);
    let (blocks, capacity) = (columns.div_ceil(source.width()), rows * columns);
    let text = format!(
        "#include <cfenv>\n#include <cmath>\n#include <cstdio>\n{}
        int main() {{
            using namespace halfway_grid;
            static u64 totals[300], list[2 * {capacity}];
            for (blockIdx.x = 0; blockIdx.x < {blocks}; blockIdx.x++)
                halfway_scan(0, 0, {rows}, 0, 0, {columns}, {rows}, {request}, {capacity}, totals, list);
            printf(\"%llu\\n%llu\\n\", totals[ABOVE], totals[BELOW]);
            for (u64 at = 0; at < totals[LISTED]; at++) printf(\"%llu\\n\", list[2 * at]);
        }}",
        source.text_with(include_str!("host.h"))
    );
    std::fs::write(folder.path().join("scan.cpp"), text).unwrap();
    let run = Command::new("sh")
        .args(["-c", "g++ -w -frounding-math scan.cpp && ./a.out"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let mut numbers: Vec<u128> =
        String::from_utf8_lossy(&run.stdout).lines().map(|line| line.parse().unwrap()).collect();
    let mut listed = numbers.split_off(2);
    listed.sort_unstable();
    Some(([numbers[0] as usize, numbers[1] as usize], listed))
}

#[test]
fn generated_code_is_right_on_the_host() {
    let without_halves = puzzles(0).take(1).map(|puzzle| (puzzle, 52));
    for (number, (puzzle, architecture)) in
        puzzles(2).map(|puzzle| (puzzle, 90)).chain(without_halves).enumerate()
    {
        let Some((_, listed)) = run_on_host(&puzzle.source(architecture), ROWS, "LIST_ALL, 0, 0") else {
            return;
        };
        assert!(
            listed == puzzle.spoiled,
            "puzzle {number}: {} listed for {}",
            listed.len(),
            puzzle.spoiled.len()
        );
    }
}

#[test]
fn only_harmless_neighbours_of_a_quotient_go_unlisted() {
    for (format, floor) in [(Format::F32, 1.5), (Format::F64, 0.875)] {
        // The subject is the product with the reciprocal, moved by up to two steps.
        let int = IntType::unsigned(format.width());
        let mut builder = Builder::with_types(&[format.into(); 2]);
        let (x, one) = (builder.arguments(), builder.float(Float::one(format)));
        let reciprocal = builder.arith(Operation::Div, &[one, x[1]], format, Rounding::NearestEven);
        let product = builder.arith(Operation::Mul, &[x[0], reciprocal], format, Rounding::NearestEven);
        let [product, divisor] = [product, x[1]].map(|id| builder.push(Op::Bitcast, &[id], int.into()));
        let steps = builder.int_with(IntOp::Rem, divisor, 5);
        let moved = builder.int(IntOp::Add, product, steps);
        let moved = builder.int_with(IntOp::Sub, moved, 2);
        let got = builder.push(Op::Bitcast, &[moved], format.into());
        let outputs =
            [got, builder.arith(Operation::Div, &x, format, Rounding::NearestEven), builder.truth(false)];
        let program = builder.finish_all(&outputs);

        let (unit, one) = (1 << format.fraction_bits(), Float::one(format).bits());
        let top = Float::infinity(format, false).bits();
        let middles = [unit, 30 * unit + 12345, one, one + unit / 3, one + unit * 5 / 7, top - unit / 9, top];
        let around = |width: u128| -> Vec<_> {
            let signed = [0, format.sign_mask()].into_iter().flat_map(|sign| middles.map(|bits| bits | sign));
            signed.map(|bits| bits - width..=bits + width).collect()
        };
        let arguments = [around(2), around(80)];
        let grid = Grid { program: &program, arguments: &arguments, real: None, nan_bits: false };
        let neighbours = Neighbours { counters: [0, 1], is_exact: true };
        let source = GridSource::with_neighbours(&grid, 90, Some(neighbours)).unwrap();
        let [rows, columns] = arguments.map(|runs| runs.into_iter().flatten().collect::<Vec<_>>());
        let request = format!("LIST_WORSE, 0, {}", f64::to_bits(2.0 * floor));
        let Some((counted, listed)) = run_on_host(&source, rows.len(), &request) else { return };

        let mut unlisted = [0; 2];
        for (number, input) in rows.iter().flat_map(|&a| columns.iter().map(move |&b| [a, b])).enumerate() {
            let trace = program.trace(&input);
            let [got, want] = [0, 1].map(|at| trace[program.outputs()[at]].bits);
            let [a, b, q, nearest] =
                [input[0], input[1], got, want].map(|bits| Float::from_bits(format, bits).to_f64());
            let is_listed = listed.binary_search(&(number as u128)).is_ok();
            if got == want || q.is_nan() && nearest.is_nan() {
                assert!(!is_listed, "{input:X?}");
            } else if !is_listed && q.is_finite() && nearest.is_finite() {
                assert!(got.abs_diff(want) == 1 && got / unit == want / unit, "{input:X?}");
                assert!((unit..top).contains(&(got & !format.sign_mask())), "{input:X?}");
                assert!(q.mul_add(b, -a).abs() / b.abs() <= floor * (q - nearest).abs(), "{input:X?}");
                unlisted[usize::from(q < nearest)] += 1;
            }
        }
        assert_eq!(counted, unlisted);
        assert!(unlisted.iter().all(|&count| count > 500), "{unlisted:?}");
    }
}

#[test]
fn generated_code_compiles_for_old_and_new_gpus() {
    let Ok(compiler) = Nvrtc::load() else {
        return skipped("compiling the GPU engine's code, which needs NVRTC");
    };
    let oldest = puzzles(0).take(1).zip([compiler.architectures()[0]]);
    for (puzzle, architecture) in puzzles(2).skip(1).step_by(2).zip([75, 90, 90]).chain(oldest) {
        let source = puzzle.source(architecture);
        let cubin = source.compile(compiler, architecture).unwrap_or_else(|error| panic!("{error}"));
        assert!(cubin.bytes().windows(12).any(|name| name == b"halfway_scan"));
    }
}

#[test]
fn half_arithmetic_starts_with_sm_53() {
    let chain = puzzles(0).next().unwrap();
    let computes_in_half = |architecture| chain.source(architecture).text_with("").contains("f16x2(");
    assert_eq!([50, 52, 53, 90].map(computes_in_half), [false, false, true, true]);
}

#[test]
fn a_long_launch_is_given_up_when_told_to_stop() {
    let Ok(gpu) = Gpu::open() else { return skipped("stopping a launch, which needs a GPU") };
    // It takes 2^32 cycles: over a second on any GPU, where the wait gives up after a quarter of one.
    let source = "extern \"C\" __global__ void idle(unsigned long long cycles) {
        for (long long start = clock64(); clock64() - start < cycles;) {}
    }";
    let idle = gpu.compile(source, &[]).unwrap().function("idle").unwrap();
    gpu.launch(&idle, 1, 1, &[1 << 32]).unwrap();
    assert_eq!(gpu.wait(&|| true), Err(CudaError::Stopped));
    assert_eq!(gpu.wait(&|| false), Ok(()));
}

#[test]
fn a_real_function_compiles_into_the_scan() {
    let Ok(compiler) = Nvrtc::load() else { return skipped("embedding a real function, which needs NVRTC") };
    // The scan has names of its own that these macros must not reach.
    let text = "#include <math.h>\n#define THREADS 1\n#define row +\nfloat divide(float a, float b) { return a / b; }";
    let kernel = Kernel::from_source("k.cu", text, None).unwrap();
    let (real, _) = Cuda::compile(&kernel, &["--use_fast_math"], compiler, 90).unwrap();
    let mut builder = Builder::with_types(&[Type::F32; 3]);
    let x = builder.arguments();
    let outputs =
        [x[2], builder.arith(Operation::Div, &x[..2], Format::F32, Rounding::Up), builder.truth(false)];
    let (program, arguments) =
        (builder.finish_all(&outputs), [vec![0x3F80_0000..=0x3F80_0000], vec![0..=0xFFFF_FFFF]]);
    let source = GridSource::new(
        &Grid { program: &program, arguments: &arguments, real: Some(&real), nan_bits: false },
        90,
    );
    let source = source.unwrap();
    assert!(source.text().contains("::halfway_kernel(opaque("));
    source.compile(compiler, 90).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn generated_code_is_right_on_the_gpu() {
    let Ok(gpu) = Gpu::open() else { return skipped("running the GPU engine, which needs a GPU") };
    let all = 0..(ROWS * COLUMNS) as u128;
    for (number, puzzle) in puzzles(4).enumerate() {
        let mut scan = GpuScan::new(&gpu, &puzzle.source(gpu.architecture()), ROWS * COLUMNS).unwrap();
        let found = scan.run(all.clone(), Listing::All, &|| false).unwrap().unwrap();
        let listed = found.listed.iter().map(|listed| listed.is_counted.then_some(listed.number));
        assert!(listed.eq(puzzle.spoiled.iter().copied().map(Some)), "puzzle {number}");
        let mut small = scan.fork(2).unwrap();
        assert_eq!(
            small.run(all.clone(), Listing::All, &|| false).unwrap().is_err(),
            puzzle.spoiled.len() > 2
        );
        let part = 1000..all.end - 1000;
        let count = puzzle.spoiled.iter().filter(|&at| part.contains(at)).count() as u64;
        assert_eq!(scan.run(part, Listing::Nothing, &|| false).unwrap().unwrap().disagreements, count);
    }
}
