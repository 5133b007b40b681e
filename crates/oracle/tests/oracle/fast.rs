//! The fast form against the exact path.

use fastrand::Rng;
use halfway_engine::{Batch, Isa};
use halfway_float::{DefaultNan, Env, Format, IntType, NanRule, Propagation, Rounding, Type};
use halfway_oracle::{Oracle, expand_functions};
use halfway_program::{Builder, Function, Op, Program};

use crate::support::{awkward, landmarks, oracle, scaled};

const HALF: Type = Type::Float(Format::F16);

/// The fast value, whether it is undecided, and the bounds on the error of one more argument.
fn fast_form(oracle: &Oracle) -> Program {
    let mut types = oracle.signature().types();
    types.push(oracle.signature().result);
    let mut builder = Builder::with_types(&types);
    let arguments = builder.arguments();
    let (got, arguments) = arguments.split_last().unwrap();
    let fast = oracle.fast(&mut builder, arguments);
    let (low, high) = oracle.fast_error(&mut builder, arguments, *got);
    builder.finish_all(&[fast.value, fast.undecided, low, high])
}

/// The outputs on each row. The engine is tested equal to the scalar evaluator, and is far faster.
pub fn run(program: &Program, rows: &[Vec<u128>]) -> Vec<Vec<u128>> {
    let columns: Vec<Vec<_>> =
        (0..rows[0].len()).map(|at| rows.iter().map(|row| row[at]).collect()).collect();
    let mut outputs = Vec::new();
    Batch::new(program, Isa::best())
        .run(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut outputs);
    let first = program.trace(&rows[0]);
    assert!(program.outputs().iter().zip(&outputs).all(|(&id, column)| first[id].bits == column[0]));
    (0..rows.len()).map(|row| outputs.iter().map(|column| column[row]).collect()).collect()
}

/// Checks each decided value, and the bounds on the error of a result near it.
fn assert_sound(oracle: &Oracle, rng: &mut Rng, count: usize) {
    let (types, ty) = (oracle.signature().types(), oracle.signature().result);
    let mut rows: Vec<Vec<u128>> = Vec::new();
    for first in landmarks(types[0]) {
        let others = types[1..].iter().map(|&ty| rng.choice(landmarks(ty)).unwrap());
        rows.push([first].into_iter().chain(others).collect());
    }
    rows.extend((0..count).map(|_| types.iter().map(|&ty| awkward(rng, ty)).collect()));
    let wants: Vec<_> = rows.iter().map(|row| oracle.value(row)).collect();
    for (row, want) in rows.iter_mut().zip(&wants) {
        row.push((want.unwrap_or(0) + rng.u128(..3)).wrapping_sub(1) & ty.mask());
    }
    for ((row, want), outputs) in rows.iter().zip(wants).zip(run(&fast_form(oracle), &rows)) {
        let (&got, inputs) = row.split_last().unwrap();
        let context = || {
            format!(
                "{} {} in {} at {inputs:X?}",
                oracle.formula().text(),
                oracle.signature(),
                oracle.rounding()
            )
        };
        assert!(
            outputs[1] == 1 || want.is_err() || want == Ok(outputs[0]),
            "{}: {:X} for {want:X?}",
            context(),
            outputs[0]
        );
        let [low, high] = [outputs[2], outputs[3]].map(|bits| f64::from_bits(bits as u64));
        if (low, high) != (0.0, f64::INFINITY)
            && let Ok(error) = oracle.ulp_error(inputs, got)
        {
            assert!(
                low <= error && error <= high,
                "{}, got {got:X}: {error} is outside {low}..{high}",
                context()
            );
        }
    }
}

/// The rows, of `count` uniformly random ones, that the fast form leaves undecided.
fn undecided_rows(oracle: &Oracle, count: usize, sample: impl Fn(&mut Rng, Type) -> u128) -> Vec<Vec<u128>> {
    let mut rng = Rng::with_seed(2);
    let types = oracle.signature().types();
    let mut builder = Builder::with_types(&types);
    let arguments = builder.arguments();
    let undecided = oracle.fast(&mut builder, &arguments).undecided;
    let rows: Vec<Vec<_>> =
        (0..count).map(|_| types.iter().map(|&ty| sample(&mut rng, ty)).collect()).collect();
    let marks = run(&builder.finish(undecided), &rows);
    rows.into_iter().zip(marks).filter(|(_, mark)| mark[0] == 1).map(|(row, _)| row).collect()
}

pub fn call(function: Function) -> String {
    format!("{}({})", function.name(), ["x", "x, y"][function.arity() - 1])
}

/// Specs that people write, with their numbers of arguments.
const COMPOSITES: &[(&str, usize)] = &[
    ("x * y + z * w", 4),
    ("x + y + z", 3),
    ("x * x - y * y", 2),
    ("(x + y) / 2", 2),
    ("x / (x + y)", 2),
    ("x * 9 / 5 + 32", 1),
    ("0.3 * x", 1),
    ("x / 3", 1),
    ("x / 0.7", 1),
    ("(x + y) / y", 2),
    ("x + (y - x) * z", 3),
    ("sqrt(x * x + y * y)", 2),
    ("sqrt(x + 1) - sqrt(x)", 1),
    ("1 / (1 + exp(-x))", 1),
    ("x / (1 + exp(-x))", 1),
    ("exp(x) / (1 + exp(x))", 1),
    ("(exp(2 * x) - 1) / (exp(2 * x) + 1)", 1),
    ("(exp(x) - exp(-x)) / 2", 1),
    ("log(1 + exp(x))", 1),
    ("exp(-x * x / 2)", 1),
    ("x * (1 + erf(x / sqrt(2))) / 2", 1),
    ("x * tanh(log1p(exp(x)))", 1),
    ("sin(x) / x", 1),
    ("sin(pi * x)", 1),
    ("log(x) / log(2)", 1),
    ("pow(x, 2.4)", 1),
    ("pow(x, -1.5)", 1),
    ("pown(x, -3)", 1),
    ("pown(fmax(x, -pi), rint(y))", 2),
    ("compound(fmax(x, -100), rint(y))", 2),
    ("rootn(x, rint(y))", 2),
    ("compound(x, 360)", 1),
    ("rootn(x, -5)", 1),
    ("floor(x + 0.5)", 1),
    ("x < y ? x * y : fmax(x, y / 3)", 2),
];

/// Those that cancel more bits than two words hold, and whether that shows even when rounding to nearest.
const BEYOND_TWO_WORDS: &[(&str, bool)] = &[
    ("sqrt(x + 1) - sqrt(x)", true),
    // Near zero this is 3x/5, since tanh(ln 2) = 3/5.
    ("x * tanh(log1p(exp(x)))", true),
    ("(exp(2 * x) - 1) / (exp(2 * x) + 1)", false),
    ("(exp(x) - exp(-x)) / 2", false),
];

#[test]
fn functions_agree_with_the_exact_path() {
    let mut rng = Rng::with_seed(3);
    for &function in Function::ALL {
        for (ty, rounding) in
            [Type::F32, Type::F64].into_iter().flat_map(|ty| Rounding::IEEE.map(|mode| (ty, mode)))
        {
            assert_sound(
                &oracle(&call(function), &vec![ty; function.arity()], ty, rounding),
                &mut rng,
                scaled(100),
            );
        }
    }
}

#[test]
fn composite_specs_agree_with_the_exact_path() {
    let mut rng = Rng::with_seed(4);
    for &(spec, arity) in COMPOSITES {
        for ty in [HALF, Type::F32, Type::F64] {
            for rounding in [Rounding::NearestEven, Rounding::IEEE[rng.usize(1..5)]] {
                assert_sound(&oracle(spec, &vec![ty; arity], ty, rounding), &mut rng, scaled(100));
            }
        }
    }
}

fn random_spec(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 || rng.u8(..6) == 0 {
        return rng
            .choice(["x", "y", "x", "y", "0", "1", "2", "0.1", "3", "pi", "1e200"])
            .unwrap()
            .to_owned();
    }
    let [a, b, c] = [(); 3].map(|()| random_spec(rng, depth - 1));
    match rng.u8(..12) {
        0..5 => format!("({a} {} {b})", rng.choice(["+", "-", "*", "/"]).unwrap()),
        5 => format!("({a} {} {b} ? {c} : -{a})", rng.choice(["<", "==", ">="]).unwrap()),
        6 => format!(
            "{}({a})",
            rng.choice(["floor", "ceil", "trunc", "rint", "round", "fabs", "exp"]).unwrap()
        ),
        7 => format!("{}({a}, {b})", rng.choice(["fmin", "fmax", "copysign"]).unwrap()),
        _ => match *rng.choice(Function::ALL).unwrap() {
            function if function.arity() == 1 => format!("{}({a})", function.name()),
            function => format!("{}({a}, {b})", function.name()),
        },
    }
}

#[test]
fn random_specs_on_mixed_types_agree_with_the_exact_path() {
    let floats =
        [Format::E4M3, Format::F16, Format::BF16, Format::F32, Format::F32, Format::F64, Format::F64];
    let types: Vec<_> =
        floats.map(Type::Float).into_iter().chain([IntType::I32, IntType::U64].map(Type::Int)).collect();
    for seed in 0..scaled(60) {
        let mut rng = Rng::with_seed(seed as u64);
        let [x, y, result] = [(); 3].map(|()| *rng.choice(&types).unwrap());
        let spec = random_spec(&mut rng, 2 + seed as u32 % 2);
        assert_sound(&oracle(&spec, &[x, y], result, Rounding::IEEE[seed % 5]), &mut rng, 60);
    }
}

#[test]
fn few_lanes_of_a_sweep_are_undecided() {
    let functions = Function::ALL
        .iter()
        .filter(|f| f.has_fast_form() && !matches!(f, Function::Fmod | Function::Remainder));
    let specs = functions
        .map(|&f| (call(f), f.arity()))
        .chain(COMPOSITES.iter().map(|&(spec, arity)| (spec.into(), arity)));
    let mut floods = Vec::new();
    for (spec, arity) in specs {
        for rounding in [Rounding::NearestEven, Rounding::Down] {
            if BEYOND_TWO_WORDS
                .iter()
                .any(|&(hard, nearest)| hard == spec && (nearest || !rounding.is_nearest()))
            {
                continue;
            }
            let oracle = oracle(&spec, &vec![Type::F32; arity], Type::F32, rounding);
            let rows = undecided_rows(&oracle, scaled(20_000), |rng, _| rng.u32(..).into());
            if rows.len() > scaled(1) {
                floods.push(format!("{spec} in {rounding}: {} such as {:X?}", rows.len(), &rows[..2]));
            }
        }
    }
    assert!(floods.is_empty(), "{floods:#?}");
}

#[test]
fn few_binary64_lanes_are_undecided() {
    let mut floods = Vec::new();
    // Results within 2^60 of underflow, and products that overflow, are left to the exact path.
    let sample = |rng: &mut Rng, _| {
        let exponent = if rng.bool() { rng.i32(-400..500) } else { rng.i32(-30..4) };
        ((rng.f64() - 0.5) * 2f64.powi(exponent)).to_bits().into()
    };
    for &function in Function::ALL.iter().filter(|function| function.arity() == 1 && function.has_fast_form())
    {
        for rounding in [Rounding::NearestEven, Rounding::Up] {
            let rows = undecided_rows(
                &oracle(&call(function), &[Type::F64], Type::F64, rounding),
                scaled(20_000),
                sample,
            );
            if rows.len() > scaled(1) {
                floods.push(format!(
                    "{} in {rounding}: {} such as {:X?}",
                    function.name(),
                    rows.len(),
                    &rows[..2]
                ));
            }
        }
    }
    assert!(floods.is_empty(), "{floods:#?}");
}

#[test]
fn an_integer_that_takes_two_words_is_still_a_pole() {
    let row = vec![(-1e30f64).to_bits().into(), (-1f64).to_bits().into(), 0];
    for spec in ["tgamma(x + y)", "lgamma(x + y)"] {
        let oracle = oracle(spec, &[Type::F64; 2], Type::F64, Rounding::NearestEven);
        let outputs = run(&fast_form(&oracle), std::slice::from_ref(&row)).remove(0);
        assert_eq!((Ok(outputs[0]), outputs[1]), (oracle.value(&row[..2]), 0), "{spec}");
    }
}

#[test]
fn a_lane_in_which_a_signalling_nan_meets_an_absorbing_value_is_right_or_undecided() {
    let values = [0x7F80_0001, 0x7FC0_0000, 0, 0x3F80_0000, 0xFF80_0000];
    let rows: Vec<_> = values.iter().flat_map(|&x| values.map(|y| vec![x, y, 0])).collect();
    for &function in Function::ALL.iter().filter(|function| function.arity() == 2) {
        let oracle = oracle(&call(function), &[Type::F32; 2], Type::F32, Rounding::NearestEven);
        for (row, outputs) in rows.iter().zip(run(&fast_form(&oracle), &rows)) {
            assert!(outputs[1] == 1 || Ok(outputs[0]) == oracle.value(&row[..2]), "{function:?} at {row:X?}");
        }
    }
}

#[test]
fn error_bounds_meet_where_many_inputs_tie() {
    let bounds = |oracle: &Oracle, row: Vec<u128>| {
        let outputs = run(&fast_form(oracle), &[row]).remove(0);
        [outputs[2], outputs[3]].map(|bits| f64::from_bits(bits as u64))
    };
    let exp = oracle("exp(x)", &[Type::F32], Type::F32, Rounding::NearestEven);
    assert_eq!(bounds(&exp, vec![(-1e30f32).to_bits().into(), 1000]), [1000.0; 2]);
    assert_eq!(bounds(&exp, vec![(-300f32).to_bits().into(), 1000]), [1000.0; 2]);
    assert_eq!(bounds(&exp, vec![1e-30f32.to_bits().into(), 0x3F80_0001]), [1.0; 2]);
    let fma = oracle("x * y + z", &[HALF; 3], HALF, Rounding::NearestEven);
    assert_eq!(bounds(&fma, vec![0xF8A6, 0x3B09, 0xB944, 0xF816]), [16.001953125 / 32.0; 2]);
}

#[test]
fn expanded_functions_follow_the_devices_rules() {
    let mut rng = Rng::with_seed(5);
    let nan = NanRule::propagating(DefaultNan::NegativeQuiet, Propagation::First([0, 1, 2]));
    for (&function, ty) in Function::ALL.iter().flat_map(|f| [HALF, Type::F32, Type::F64].map(|ty| (f, ty))) {
        let env = Env { nan, ..Rounding::IEEE[rng.usize(..5)].into() };
        let env = if rng.bool() { env.flushing() } else { env };
        let types = vec![ty; function.arity()];
        let mut builder = Builder::with_types(&types);
        let (arguments, mut expanded) = (builder.arguments(), builder.clone());
        let result = builder.push(Op::Function(function, env), &arguments, ty);
        let program = builder.finish(result);
        let fast = expand_functions(&mut expanded, &program, &arguments);
        let expanded = expanded.finish_all(&[fast.value, fast.undecided]);
        assert!(expanded.nodes().iter().all(|node| !matches!(node.op, Op::Function(..))));
        let rows: Vec<Vec<_>> =
            (0..scaled(100)).map(|_| types.iter().map(|&ty| awkward(&mut rng, ty)).collect()).collect();
        let outputs = run(&expanded, &rows);
        let decided = outputs.iter().filter(|outputs| outputs[1] == 0).count();
        assert_eq!(decided > rows.len() / 2, function.has_fast_form(), "{function:?}");
        for (row, outputs) in rows.iter().zip(outputs).filter(|(_, outputs)| outputs[1] == 0) {
            assert_eq!(program.evaluate(row), Ok(outputs[0]), "{function:?} at {row:X?} under {env:?}");
        }
    }
}

#[test]
fn the_error_of_a_quotient_is_known_exactly() {
    for spec in ["x / 3", "x * 0.1", "(x + 1) / 0.7"] {
        let oracle = oracle(spec, &[Type::F64], Type::F64, Rounding::NearestEven);
        let row = |step: u128| {
            let x = u128::from(5f64.to_bits()) + step;
            vec![x, oracle.value(&[x]).unwrap() + step % 2]
        };
        let rows: Vec<_> = (1..100).map(row).collect();
        for (row, outputs) in rows.iter().zip(run(&fast_form(&oracle), &rows)) {
            let error = oracle.ulp_error(&row[..1], row[1]).unwrap();
            assert!(error == 0.0 || outputs[2..] == [u128::from(error.to_bits()); 2], "{spec} at {row:X?}");
        }
    }
}
