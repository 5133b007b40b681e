//! Odd formats, specs and ranges in every combination, with overflow checks on.

use halfway_float::Rounding;
use halfway_hunt::Settings;
use halfway_search::{Domain, Values};

use crate::{candidates, oracle};

const TYPES: [&str; 16] = [
    "e4m3", "e5m2", "e2p2", "e3p40", "f16", "bf16", "f32", "f64", "f64", "f80", "f128", "bool", "i8", "i32",
    "u64", "i64",
];

const SPECS: [&str; 20] = [
    "a",
    "a + b",
    "2 * b - a / 4",
    "a * b",
    "a * a",
    "a / b",
    "1 / a",
    "a / 10",
    "0 / a + 0 * b",
    "a * b + c",
    "c - b * a",
    "a * 0 + b",
    "3 * a + 1e-300",
    "sqrt(a)",
    "floor(a * b)",
    "a * b + c * d",
    "sqrt(a * a + b * b)",
    "a < b ? a / c : -c",
    "round(a / b)",
    "log(a)",
];

#[test]
fn every_candidate_is_in_the_domain_and_nothing_overflows() {
    let scale: u64 = std::env::var("HALFWAY_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in 0..120 * scale {
        let mut rng = fastrand::Rng::with_seed(seed);
        let spec = SPECS[seed as usize % SPECS.len()];
        let common = rng.choice(TYPES).unwrap();
        let arity = spec
            .split(|c: char| !c.is_alphanumeric())
            .filter_map(|word| "abcd".find(word).filter(|_| word.len() == 1));
        let types: Vec<_> = (0..arity.max().unwrap() + 2)
            .map(|_| if rng.bool() { common } else { rng.choice(TYPES).unwrap() })
            .collect();
        let oracle = oracle(spec, &types.join(" "), rng.choice(Rounding::IEEE).unwrap());
        let values = oracle.signature().types().into_iter().map(|ty| {
            let mut run = || {
                let start = rng.u128(..=ty.mask());
                start..=start.saturating_add(rng.u128(..=ty.mask()) >> rng.u32(..ty.width()))
            };
            let runs = [run(), run()];
            match rng.u32(..6) {
                0 => Values::single(ty, *runs[0].start()),
                1 | 2 => Values::from_runs(ty, runs).unwrap(),
                _ => Values::all(ty),
            }
        });
        let domain = Domain::new(oracle.signature(), values.collect());
        println!("{seed}: {spec} {} on {domain}", oracle.signature());
        let rows =
            candidates(&oracle, &domain, Settings { seed, candidates: Some(1500), ..Settings::default() })
                .unwrap();
        assert_eq!(rows.len() as u128, domain.size().map_or(1500, |size| size.min(1500)));
    }
}
