//! Running a sweep in memory.

use halfway_corpus::{Case, Header, Shard, Summary};
use halfway_search::run::{Options, Run};
use halfway_search::{Comparison, Domain, Sweep, SweepOptions};

/// The factor by which `HALFWAY_TEST_SCALE` multiplies the number of seeded cases.
pub fn scale() -> u64 {
    std::env::var("HALFWAY_TEST_SCALE").ok().and_then(|scale| scale.parse().ok()).unwrap_or(1)
}

/// All of a sweep's result that must not depend on how it ran.
#[derive(Debug, PartialEq)]
pub struct Found {
    pub summary: Summary,
    pub cases: Vec<Case>,
}

/// Sweeps each of `shards` shards and joins their results. Also returns the names of the reductions used.
pub fn sweep(
    comparison: &Comparison,
    domain: &Domain,
    options: SweepOptions,
    (keep, shards): (u64, u32),
) -> (Found, Vec<&'static str>) {
    let sweep = Sweep::new(comparison, domain, options).unwrap();
    let mut header = Header::new("sweep", comparison.signature().clone());
    header.keep = Some(if options.count_only { 0 } else { keep });
    let mut found = Found { summary: Summary::default(), cases: Vec::new() };
    for index in 0..shards {
        let shard: Shard = format!("{index}/{shards}").parse().unwrap();
        let options =
            Options { threads: 1 + index as usize % 2, shard, examples: usize::MAX, ..Options::default() };
        let mut run = Run::open(header.clone(), options).unwrap();
        sweep.search(&mut run).unwrap();
        let outcome = run.finish().unwrap();
        assert!(outcome.finished);
        found.summary.merge(&outcome.summary);
        found.cases.extend(outcome.examples.iter());
    }
    assert_eq!(Some(found.summary.inputs), domain.size());
    assert!(found.summary.evaluated <= found.summary.inputs);
    found.summary.evaluated = 0;
    found.cases.sort();
    found.cases.truncate(keep as usize);
    (found, sweep.reductions().iter().map(|reduction| reduction.name()).collect())
}
