//! Batches and scans, on every instruction set that this processor has.

use std::io::Write;

use fastrand::Rng;
use halfway_engine::{Batch, Column, Isa, Scan};
use halfway_float::{Env, Float, Format, Operation, Rounding, Tininess, Type};
use halfway_program::{Builder, Program};

use crate::random::{self, Generator};

/// Runs the inputs through every path, and compares each output with the scalar evaluator's.
fn check_every_path(program: &Program, columns: &[Vec<u128>]) {
    let inputs: Vec<_> = columns.iter().map(Vec::as_slice).collect();
    let run = |isa| {
        let mut outputs = Vec::new();
        Batch::new(program, isa).run(&inputs, &mut outputs);
        (isa, outputs)
    };
    let results: Vec<_> = Isa::available().into_iter().map(run).collect();
    for row in 0..columns[0].len() {
        let input: Vec<_> = columns.iter().map(|column| column[row]).collect();
        let trace = program.trace(&input);
        for (isa, outputs) in &results {
            for (&id, output) in program.outputs().iter().zip(outputs).rev() {
                let (node, got, want) = (program.node(id), output[row], trace[id].bits);
                let operands = || {
                    node.operands.iter().map(|&id| (program.node(id).ty, trace[id].bits)).collect::<Vec<_>>()
                };
                assert!(
                    got == want,
                    "{isa}: {got:X}, not {want:X}, from {node:?} on {:X?}\n{program}",
                    operands()
                );
            }
        }
    }
}

#[test]
fn says_which_instruction_sets_are_left_out() {
    let names: Vec<_> = Isa::available().into_iter().map(Isa::name).collect();
    assert_eq!(names[0], "portable");
    for absent in ["avx2", "avx512"].into_iter().filter(|name| !names.contains(name)) {
        writeln!(std::io::stderr(), "skipped: the {absent} engine, which this processor cannot run").unwrap();
    }
}

#[test]
fn single_operations_on_hard_inputs() {
    for seed in 0..6000 * random::scale() {
        let mut rng = Rng::with_seed(seed);
        let program = random::program(&mut rng, 1 + seed as usize % 3);
        check_every_path(&program, &random::columns(&mut rng, &program.signature().types(), 700));
    }
}

#[test]
fn long_programs_that_spill_registers() {
    for seed in 0..150 * random::scale() {
        let mut rng = Rng::with_seed(!seed);
        let program = random::program(&mut rng, 10 + seed as usize % 150);
        check_every_path(&program, &random::columns(&mut rng, &program.signature().types(), 130));
    }
}

#[test]
fn every_pair_of_8_bit_values() {
    let columns =
        [(0..1 << 16).map(|pair| pair >> 8).collect(), (0..1 << 16).map(|pair| pair & 255).collect()];
    for format in [Format::E4M3, Format::ieee(3, 5)] {
        let mut builder = Builder::with_types(&[format.into(); 2]);
        let (arguments, mut outputs) = (builder.arguments(), Vec::new());
        for env in Rounding::IEEE.map(Env::from) {
            for env in [env, env.flushing(), Env { tininess: Tininess::BeforeRounding, ..env.flushing() }] {
                let operations = [Operation::Add, Operation::Mul, Operation::Div];
                outputs.extend(operations.map(|operation| builder.arith(operation, &arguments, format, env)));
            }
        }
        check_every_path(&builder.finish_all(&outputs), &columns);
    }
}

#[test]
fn operations_in_80_bits_and_on_patterns_that_are_not_canonical() {
    let types = [Format::F80, Format::F80, Format::F64, Format::F32].map(Type::from);
    let mut builder = Builder::with_types(&types);
    let (arguments, env, mut outputs) = (builder.arguments(), Env::default(), Vec::new());
    for (&a, &b) in arguments.iter().flat_map(|a| arguments.iter().map(move |b| (a, b))) {
        let operations = [Operation::Add, Operation::Sub, Operation::Mul, Operation::Div];
        outputs.extend(operations.map(|operation| builder.arith(operation, &[a, b], Format::F80, env)));
        outputs.push(builder.arith(Operation::Sqrt, &[a], Format::F80, env));
        outputs.push(builder.convert(a, builder.format(b), env));
    }
    let mut columns = random::columns(&mut Rng::with_seed(80), &types, 5000);
    columns[1].iter_mut().step_by(3).for_each(|bits| *bits ^= 1 << Format::F80.fraction_bits());
    check_every_path(&builder.finish_all(&outputs), &columns);
}

fn as_columns(types: &[Type], values: &[Vec<u128>]) -> Vec<Column> {
    let column = |(&ty, values): (&Type, &Vec<u128>)| {
        let mut column = Column::of(ty);
        column.extend(values.iter().copied());
        column
    };
    types.iter().zip(values).map(column).collect()
}

/// Scans part of a grid on every path, and compares the marks with the scalar evaluator's.
fn check_every_scan(program: &Program, rng: &mut Rng, lanes: usize) {
    check_scans_of(program, rng, lanes, random::columns);
}

type Draw = fn(&mut Rng, &[Type], usize) -> Vec<Vec<u128>>;

fn check_scans_of(program: &Program, rng: &mut Rng, lanes: usize, draw: Draw) {
    let (types, nan_bits) = (program.signature().types(), rng.u8(..4) == 0);
    let (outer, inner) = types.split_at(rng.usize(..types.len()));
    let (rows, lanes) = (if outer.is_empty() { 0..1 } else { 1..6 }, rng.usize(..70)..lanes);
    let (row_values, lane_values) = (draw(rng, outer, rows.end), draw(rng, inner, lanes.end));
    let (ty, mut expected) = (program.signature().result, Vec::new());
    for (row, lane) in rows.clone().flat_map(|row| lanes.clone().map(move |lane| (row, lane))) {
        let input: Vec<_> =
            row_values.iter().map(|x| x[row]).chain(lane_values.iter().map(|x| x[lane])).collect();
        let trace = program.trace(&input);
        let [got, want, unsettled] = [0, 1, 2].map(|at| trace[program.outputs()[at]].bits);
        let differ = !ty.agree(got, want, nan_bits);
        if differ || unsettled == 1 {
            expected.push((
                row,
                lane,
                [differ, differ && !(ty.is_finite(got) && ty.is_finite(want)), unsettled == 1],
            ));
        }
    }
    for isa in Isa::available() {
        let (mut scan, mut marked, mut counted) =
            (Scan::new(program, outer.len(), nan_bits, isa), Vec::new(), 0);
        scan.set_rows(&as_columns(outer, &row_values));
        scan.set_columns(&as_columns(inner, &lane_values));
        scan.run(rows.clone(), lanes.clone(), |marks| {
            counted += marks.counts().0 as usize;
            marks.for_each(true, |lane| {
                let bit = |words: &[u64]| {
                    words[(lane - marks.first_lane) / 64] >> ((lane - marks.first_lane) % 64) & 1 == 1
                };
                marked.push((marks.row, lane, [marks.differ, marks.nonfinite, marks.unsettled].map(bit)));
            });
        });
        assert!(marked == expected, "{isa}, {} rows:\n{program}", outer.len());
        assert_eq!(
            counted,
            expected.iter().filter(|(.., [differ, _, unsettled])| *differ && !unsettled).count()
        );
    }
}

#[test]
fn scans_of_seeded_programs() {
    for seed in 0..400 * random::scale() {
        let mut rng = Rng::with_seed(seed << 20);
        let mut generator = Generator::new(&mut rng);
        (0..2 + seed % 40).for_each(|_| generator.grow());
        let got = generator.nodes[generator.nodes.len() - 1];
        let outputs = [got, generator.of_type(generator.builder.ty(got)), generator.of_type(Type::BOOL)];
        check_every_scan(&generator.builder.finish_all(&outputs), &mut rng, 200);
    }
}

#[test]
fn scans_in_which_the_screen_finds_few_marks() {
    for (seed, format) in (0..24).zip([Format::F16, Format::BF16].into_iter().cycle()) {
        let mut builder = Builder::with_types(&[format.into(); 3]);
        let (arguments, env) = (builder.arguments(), Env::default());
        let wide = builder.arith(Operation::Fma, &arguments, Format::F32, env);
        let twice = builder.convert(wide, format, env);
        let outputs = [twice, builder.arith(Operation::Fma, &arguments, format, env), builder.truth(false)];
        check_every_scan(
            &builder.finish_all(&outputs),
            &mut Rng::with_seed(seed),
            [1024, 40_000][usize::from(seed < 2)],
        );
    }
}

#[test]
fn scans_in_which_many_results_differ_and_few_are_special() {
    /// Values of either sign near one, and then a few of every kind.
    fn tame(rng: &mut Rng, types: &[Type], length: usize) -> Vec<Vec<u128>> {
        let mut columns = random::columns(rng, types, length);
        for (column, ty) in columns.iter_mut().zip(types) {
            let one = Float::one(ty.format().unwrap()).bits();
            column[..length - length / 40].fill_with(|| one - 512 + rng.u128(..1024) + (rng.u128(..2) << 15));
        }
        columns
    }
    for (seed, format) in (0..6).zip([Format::F16, Format::BF16].into_iter().cycle()) {
        let mut builder = Builder::with_types(&[format.into(); 3]);
        let (x, env) = (builder.arguments(), Env::default());
        let product = builder.arith(Operation::Mul, &x[..2], format, env);
        let unfused = builder.arith(Operation::Add, &[product, x[2]], format, env);
        let outputs = [unfused, builder.arith(Operation::Fma, &x, format, env), builder.truth(false)];
        check_scans_of(&builder.finish_all(&outputs), &mut Rng::with_seed(seed), 40_000, tame);
    }
}
