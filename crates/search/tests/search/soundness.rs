//! Counts and cases do not depend on the engine, the reductions, the threads or the shards.

use std::collections::BTreeMap;

use fastrand::Rng;
use halfway_engine::Isa;
use halfway_float::Signature;
use halfway_search::{Checker, Comparison, Domain, Engine, Reference, Side, SweepOptions, Verdict};

use crate::random;
use crate::support::{Found, scale, sweep};

pub fn describe(comparison: &Comparison, domain: &Domain) -> String {
    let side =
        |side: &Side| if let Side::Model(program) = side { program.to_string() } else { String::new() };
    let reference = match &comparison.reference {
        Reference::Exact(oracle) => format!("{} {}", oracle.formula().text(), oracle.rounding()),
        Reference::Side(reference) => side(reference),
    };
    let Comparison { subject, tolerance, .. } = comparison;
    format!("{:?} {tolerance}\n{}\nagainst\n{reference}", domain.ranges(), side(subject))
}

fn assert_same(got: &Found, want: &Found, context: impl Fn() -> String) {
    assert!(got.summary == want.summary, "{:X?}\nis not\n{:X?}\n{}", got.summary, want.summary, context());
    let unlike = got.cases.iter().zip(&want.cases).find(|(got, want)| got != want);
    assert!(
        got.cases == want.cases,
        "{} cases for {}; {unlike:X?}\n{}",
        got.cases.len(),
        want.cases.len(),
        context()
    );
}

#[test]
fn reductions_change_nothing() {
    compare_with_plain_sweeps(150 * scale(), (random::domain, 1 << 19), random::comparison, &OF_TILES);
}

#[test]
fn reductions_change_nothing_under_a_tolerance() {
    compare_with_plain_sweeps(100 * scale(), (random::domain, 1 << 15), with_tolerance, &OF_TILES);
}

#[test]
fn skipping_lines_changes_nothing() {
    let draw = |rng: &mut Rng| {
        let tolerance = if rng.u8(..4) == 0 { random::tolerance(rng) } else { Default::default() };
        Comparison { tolerance, ..random::comparison_with_long_binades(rng) }
    };
    compare_with_plain_sweeps(80 * scale(), (random::few_binades, 1 << 21), draw, &["monotony"]);
}

#[test]
fn exchanging_arguments_changes_nothing() {
    compare_with_plain_sweeps(80 * scale(), (random::cube, 1 << 21), random::commuting_comparison, &["swap"]);
}

type DrawDomain = fn(&mut Rng, &Signature, u128) -> Domain;

const OF_TILES: [&str; 4] = ["product", "sign", "scale", "equal-blocks"];

fn with_tolerance(rng: &mut Rng) -> Comparison {
    Comparison { tolerance: random::tolerance(rng), ..random::comparison(rng) }
}

fn compare_with_plain_sweeps(
    seeds: u64,
    (domain, most_inputs): (DrawDomain, u128),
    draw: fn(&mut Rng) -> Comparison,
    expected: &[&str],
) {
    let mut used = BTreeMap::new();
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let comparison = draw(rng);
        let domain = domain(rng, comparison.signature(), most_inputs);
        let (keep, shards) = ([1, 300, 20_000][rng.usize(..3)], [1, 1, 3][rng.usize(..3)]);
        let context = || format!("seed {seed}: {}", describe(&comparison, &domain));
        let plain = SweepOptions { reduce: false, engine: Engine::Cpu, ..Default::default() };
        let (want, _) = sweep(&comparison, &domain, plain, (keep, 1));
        let (got, reductions) =
            sweep(&comparison, &domain, SweepOptions { reduce: true, ..plain }, (keep, shards));
        assert_same(&got, &want, context);
        let (counted, _) =
            sweep(&comparison, &domain, SweepOptions { reduce: true, count_only: true, ..plain }, (0, 1));
        let counts =
            |found: Found| (found.summary.disagreements, found.summary.nonfinite, found.summary.undefined);
        assert_eq!(counts(counted), counts(want), "{}", context());
        reductions.into_iter().for_each(|name| *used.entry(name).or_insert(0) += 1);
    }
    assert!(
        expected.iter().all(|name| used.get(name) > Some(&(seeds / 10))),
        "too few reductions were tried: {used:?}"
    );
}

#[test]
fn every_engine_gives_the_scalar_result() {
    compare_with_scalar_sweeps(random::comparison);
}

#[test]
fn every_engine_gives_the_scalar_result_under_a_tolerance() {
    compare_with_scalar_sweeps(with_tolerance);
}

fn compare_with_scalar_sweeps(draw: fn(&mut Rng) -> Comparison) {
    for seed in 0..60 * scale() {
        let rng = &mut Rng::with_seed(!seed);
        let comparison = draw(rng);
        let domain = random::domain(rng, comparison.signature(), 1 << 13);
        let run = |engine, isa| {
            let options = SweepOptions { engine, isa, reduce: false, count_only: false };
            sweep(&comparison, &domain, options, (1 << 13, 1)).0
        };
        let want = run(Engine::Scalar, Isa::best());
        for isa in Isa::available() {
            assert_same(&run(Engine::Cpu, isa), &want, || {
                format!("{isa}, seed {seed}: {}", describe(&comparison, &domain))
            });
        }
        check_batch(&comparison, &domain);
    }
}

fn check_batch(comparison: &Comparison, domain: &Domain) {
    let inputs: Vec<_> = domain.iter().take(1000).collect();
    let columns: Vec<Vec<_>> =
        (0..inputs[0].len()).map(|at| inputs.iter().map(|input| input[at]).collect()).collect();
    let checked = Checker::new(comparison)
        .check(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>())
        .unwrap()
        .clone();
    for (row, input) in inputs.iter().enumerate() {
        let (verdict, found) =
            (comparison.judge(input).unwrap(), checked.disagreements.iter().find(|found| found.row == row));
        assert_eq!(checked.undefined.contains(&row), matches!(verdict, Verdict::Undefined(_)));
        assert_eq!(found.is_some(), matches!(verdict, Verdict::Disagree { .. }));
        if let Some(found) = found {
            assert_eq!(verdict, Verdict::Disagree { got: found.got, want: found.want });
            match (found.error, comparison.ulp_error(input, found.got, found.want)) {
                (Some((low, high)), Ok(Some(error))) => assert!(low <= error && error <= high, "{input:X?}"),
                (bounds, error) => assert!(bounds.is_some() == error.is_err(), "{input:X?}"),
            }
        }
    }
}
