//! Seeded corpora, and a model of what they should hold.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use fastrand::Rng;
use halfway_corpus::{Batches, Case, Cases, Column, Extras, Hardness, Header};
use halfway_float::{Flags, Signature, Type};

pub static GO_ON: AtomicBool = AtomicBool::new(false);

pub fn scale() -> u64 {
    std::env::var("HALFWAY_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole multiplier"))
}

pub fn header_of(arguments: &[&str], result: &str) -> Header {
    let ty = |name: &str| Type::from_name(name).unwrap();
    let arguments: Vec<_> = arguments.iter().map(|name| ty(name)).collect();
    Header { keep: None, ..Header::new("sweep", Signature::of(&arguments, ty(result))) }
}

pub fn random_header(rng: &mut Rng) -> Header {
    let mut name = || rng.choice(["bool", "e4m3", "f16", "i32", "f64", "f80", "f128"]).unwrap();
    let names: Vec<_> = (0..9).map(|_| name()).collect();
    let mut header = header_of(&names[..rng.choice([1, 1, 2, 3, 8]).unwrap()], names[8]);
    header.columns.extend([Column::Flags, Column::Cause, Column::Hardness, Column::UlpError]);
    header.columns.retain(|_| rng.u8(..4) > 0);
    rng.shuffle(&mut header.columns);
    if rng.bool() {
        header.columns = vec![Column::Got, Column::Want];
    }
    header
}

/// A value that is often at an end of its range, or next to the middle.
pub fn value(rng: &mut Rng, ty: Type) -> u128 {
    let near = rng.choice([0, ty.mask() / 2, rng.clone().u128(..)]).unwrap();
    near.wrapping_add_signed(rng.i128(-4..4)) & ty.mask()
}

fn random_extras(rng: &mut Rng) -> Extras {
    let hardness = Hardness { bits: rng.bool().then(|| rng.u32(..)), midpoint: rng.bool() };
    Extras {
        flags: Flags::from_bits(rng.u8(..40)),
        cause: rng.bool().then(|| format!("cause {}", rng.u8(..5)).into()),
        hardness: rng.bool().then_some(hardness),
        ulp_error: rng.choice([None, Some(0.0), Some(f64::INFINITY), Some(rng.clone().f64())]).unwrap(),
    }
}

/// Distinct cases in order, in runs whose inputs and results may wrap round.
pub fn random_rows(rng: &mut Rng, header: &Header, runs: usize) -> Vec<(Case, Extras)> {
    let (types, result) = (header.signature.types(), header.signature.result);
    let mut rows = BTreeMap::new();
    for _ in 0..runs {
        let inputs = types.iter().map(|&ty| value(rng, ty)).collect();
        let mut case = Case { inputs, got: value(rng, result), want: value(rng, result) };
        let (last, extras) = (types.len() - 1, random_extras(rng));
        let steps = [value(rng, types[last]), value(rng, result), value(rng, result)];
        for _ in 0..rng.choice([1, 1, 2, 3, 40]).unwrap() {
            rows.insert(case.inputs.clone(), (case.clone(), extras.clone()));
            case.inputs[last] = case.inputs[last].wrapping_add(steps[0]) & types[last].mask();
            case.got = case.got.wrapping_add(steps[1]) & result.mask();
            case.want = case.want.wrapping_add(steps[2]) & result.mask();
        }
    }
    rows.into_values().collect()
}

pub fn batch_of(header: &Header, rows: &[(Case, Extras)]) -> Cases {
    let mut cases = header.cases();
    rows.iter().for_each(|(case, extras)| cases.push_with(&case.inputs, case.got, case.want, extras));
    cases
}

/// The rows without what `header` has no column for.
pub fn as_stored(header: &Header, rows: &[(Case, Extras)]) -> Vec<(Case, Extras)> {
    let stored = |(case, extras): &(Case, Extras)| {
        let result = |column, bits| if header.has(column) { bits } else { 0 };
        let (got, want) = (result(Column::Got, case.got), result(Column::Want, case.want));
        let extras = Extras {
            flags: extras.flags.filter(|_| header.has(Column::Flags)),
            cause: extras.cause.clone().filter(|_| header.has(Column::Cause)),
            hardness: extras.hardness.filter(|_| header.has(Column::Hardness)),
            ulp_error: extras.ulp_error.filter(|_| header.has(Column::UlpError)),
        };
        (Case { inputs: case.inputs.clone(), got, want }, extras)
    };
    rows.iter().map(stored).collect()
}

pub fn read(batches: Batches) -> Vec<(Case, Extras)> {
    let rows = |cases: Cases| (0..cases.len()).map(move |row| (cases.case(row), cases.extras(row)));
    batches.flat_map(|batch| rows(batch.unwrap())).collect()
}
