//! A long run of one argument is swept with local polynomials. A `Checker` never uses them.

use fastrand::Rng;
use halfway_corpus::Case;
use halfway_float::Type;
use halfway_search::{Checker, Comparison, Domain, Engine, SweepOptions, Values};

use crate::random;
use crate::soundness::describe;
use crate::support::{scale, sweep};

/// The least domain whose chunks are long enough.
const SIZE: u128 = 1 << 21;
const KEEP: usize = 5000;

#[test]
fn local_forms_change_nothing() {
    let mut with_errors = 0;
    for seed in 0..24 * scale() {
        let rng = &mut Rng::with_seed(seed);
        let tolerance = if rng.u8(..3) == 0 { random::tolerance(rng) } else { Default::default() };
        let comparison = Comparison { tolerance, ..random::comparison_of_one_float(rng) };
        // Around 1, pi, the overflow of exp, or anywhere that the functions bend.
        let places = [0x3F80_0000, 0x4049_0FDB, 0x42B1_7218, rng.u128(0x3D00_0000..0x4300_0000)];
        let first = places[rng.usize(..6).min(3)] - rng.u128(..SIZE) + (u128::from(rng.bool()) << 31);
        let values = Values::from_runs(Type::F32, [first..=first + SIZE - 1]).unwrap();
        let domain = Domain::new(comparison.signature(), vec![values]);
        let context = format!("seed {seed}: {}", describe(&comparison, &domain));

        let (mut checker, mut findings) = (Checker::new(&comparison), Vec::new());
        for inputs in Vec::from_iter(first..first + SIZE).chunks(4096) {
            let checked = checker.check(&[inputs]).unwrap();
            findings.extend(
                checked
                    .disagreements
                    .iter()
                    .map(|found| (inputs[found.row], found.got, found.want, found.error)),
            );
        }
        let options = SweepOptions { engine: Engine::Cpu, reduce: false, ..Default::default() };
        let (counted, _) = sweep(&comparison, &domain, SweepOptions { count_only: true, ..options }, (0, 1));
        let (found, _) = sweep(&comparison, &domain, options, (KEEP as u64, 1));
        assert_eq!(
            [counted.summary.disagreements, found.summary.disagreements],
            [findings.len() as u128; 2],
            "{context}"
        );
        let cases =
            findings.iter().take(KEEP).map(|&(input, got, want, _)| Case { inputs: vec![input], got, want });
        assert!(cases.eq(found.cases), "{context}");
        let errors = findings.iter().filter_map(|finding| finding.3);
        if let Some((least, most)) = errors.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))) {
            assert!((least..=most).contains(&found.summary.max_ulp.unwrap()), "{context}");
            with_errors += 1;
        }
    }
    assert!(with_errors > 6, "only {with_errors} kernels had errors");
}
