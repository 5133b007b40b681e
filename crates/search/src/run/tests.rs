//! A result must not depend on threads, shards, interruptions or failures.

use std::path::Path;
use std::sync::atomic::AtomicI64;

use fastrand::Rng;
use halfway_corpus::{Case, Inspection, Reader, merge};
use halfway_float::{Signature, Type};

use super::*;

/// Chunk `i` has up to `size` cases with random results. Its note is its number.
struct Toy {
    plan: Plan,
    size: u32,
    /// The chunks to list, if not all.
    rows: Option<Vec<u8>>,
    is_counting: bool,
    is_listing: bool,
    /// When this many cases have been found, the search is stopped, or fails if there is no flag.
    fuse: Arc<AtomicI64>,
    stop: Option<Arc<AtomicBool>>,
}

impl Toy {
    fn new(plan: Plan, size: u32) -> Self {
        Self {
            plan,
            size,
            rows: None,
            is_counting: true,
            is_listing: true,
            fuse: Arc::new(i64::MAX.into()),
            stop: None,
        }
    }

    fn cases(&self, chunk: u64) -> impl Iterator<Item = Case> {
        let (mut rng, ascending) = (Rng::with_seed(chunk), self.plan.ascending);
        (0..rng.u32(self.size / 2..self.size)).map(move |at| {
            let first = if ascending { chunk } else { rng.u64(..) };
            Case { inputs: vec![first.into(), at.into()], got: rng.u64(..).into(), want: rng.u64(..).into() }
        })
    }
}

impl Job for Toy {
    type Worker = ();

    fn plan(&self) -> Plan {
        self.plan
    }

    fn worker(&self) -> Result<(), JobError> {
        Ok(())
    }

    fn run(&self, _: &mut (), chunk: u64, sink: &mut Sink) -> Result<Chunk, JobError> {
        let mut summary = Summary::default();
        let is_wanted = self.rows.as_ref().is_none_or(|rows| rows.contains(&(chunk as u8)));
        for case in self.cases(chunk).filter(|_| is_wanted) {
            if self.fuse.fetch_sub(1, Ordering::Relaxed) == 0 {
                self.stop.as_ref().ok_or("the device crashed")?.store(true, Ordering::Relaxed);
            }
            if sink.is_stopped() {
                break;
            }
            if self.is_listing {
                sink.push(&case.inputs, case.got, case.want);
            }
            if self.is_counting {
                summary.disagreements += 1;
                summary.offer_worst((case.got % 1000) as f64, &case);
            }
        }
        Ok(Chunk { summary, note: vec![chunk as u8] })
    }
}

fn header(keep: Option<u64>) -> Header {
    Header { keep, ..Header::new("sweep", Signature::of(&[Type::F64, Type::F32], Type::F64)) }
}

fn options(path: &Path, threads: usize) -> Options {
    let checkpoint_interval = Duration::from_millis(2);
    Options {
        threads,
        output: Some(path.to_owned()),
        resume: true,
        checkpoint_interval,
        ..Options::default()
    }
}

/// What a search of `toy` should give: its summary, and the first `keep` cases with the worst.
fn expected(toy: &Toy, keep: Option<u64>) -> (Summary, Vec<Case>) {
    let mut cases: Vec<_> = (0..toy.plan.chunks).flat_map(|chunk| toy.cases(chunk)).collect();
    let mut summary = Summary { disagreements: cases.len() as u128, ..Summary::default() };
    cases.sort();
    cases.iter().for_each(|case| _ = summary.offer_worst((case.got % 1000) as f64, case));
    cases.truncate(keep.unwrap_or(u64::MAX) as usize);
    cases.extend(summary.worst.clone().filter(|worst| cases.binary_search(worst).is_err()));
    (summary, cases)
}

fn contents(path: &Path) -> (Summary, Vec<Case>) {
    assert_eq!(Inspection::of(path).unwrap().damage(), []);
    let reader = Reader::open(path).unwrap();
    (reader.summary().clone(), reader.first(usize::MAX).unwrap().iter().collect())
}

#[test]
fn interruptions_and_failures_change_nothing() {
    // The large chunks are sent in several pieces, so that an interruption has cases to take back.
    for (seed, (chunks, size)) in [(60, 300), (3, 250_000)].into_iter().enumerate() {
        for (plan, keep) in [
            (Plan::ascending(chunks), None),
            (Plan::ascending(chunks), Some(5000)),
            (Plan::unordered(chunks), Some(5000)),
        ] {
            let (folder, rng) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(seed as u64));
            let (path, wanted) = (folder.path().join("a.hwc"), expected(&Toy::new(plan, size), keep));
            for sitting in 0.. {
                let options = options(&path, rng.usize(1..5));
                let fuse =
                    if sitting < 5 { rng.i64(..).rem_euclid(wanted.0.disagreements as i64 / 2) } else { -1 };
                let stop = rng.bool().then(|| options.stop.clone());
                let mut run = Run::open(header(keep), options).unwrap();
                if run.stage(&Toy { fuse: Arc::new(fuse.into()), stop, ..Toy::new(plan, size) }).is_err() {
                    continue;
                }
                let outcome = run.finish().unwrap();
                assert_eq!(outcome.complete, outcome.finished);
                if outcome.finished {
                    assert_eq!((&outcome.summary, outcome.stored), (&wanted.0, wanted.1.len() as u64));
                    assert!(outcome.examples.iter().eq(wanted.1[..20].iter().cloned()));
                    break;
                }
                assert!(keep.is_some() || u128::from(outcome.stored) == outcome.summary.disagreements);
            }
            assert!(contents(&path) == wanted, "{plan:?}, keep {keep:?}");
        }
    }
}

#[test]
fn the_shards_of_a_search_in_two_stages_merge_to_the_whole() {
    let folder = tempfile::tempdir().unwrap();
    let wanted = expected(&Toy::new(Plan::ascending(50), 100), Some(700));
    let paths: Vec<_> = (0..3).map(|index| folder.path().join(format!("{index}.hwc"))).collect();
    for (index, path) in (0..).zip(&paths) {
        // The second interruption comes in the listing stage, which needs the notes of both earlier sittings.
        for (fuse, is_last) in [(500, false), (1400, false), (-1, true)] {
            let options = Options { shard: Shard::new(index, 3).unwrap(), ..options(path, 1) };
            let (fuse, stop) = (Arc::new(AtomicI64::new(fuse)), Some(options.stop.clone()));
            let toy = |plan| Toy { fuse: fuse.clone(), stop: stop.clone(), ..Toy::new(plan, 100) };
            let mut run = Run::open(header(Some(700)), options).unwrap();
            if let Some(notes) = run.stage(&Toy { is_listing: false, ..toy(Plan::ascending(50)) }).unwrap() {
                assert!(notes.iter().map(|note| note.chunk).eq((index.into()..50).step_by(3)));
                let rows = Some(notes.iter().map(|note| note.bytes[0]).collect());
                run.stage(&Toy { rows, is_counting: false, ..toy(Plan::listing(1 << 60)) }).unwrap();
            }
            let outcome = run.finish().unwrap();
            assert!(!outcome.complete && (outcome.finished || !is_last));
        }
    }
    assert!(merge(&paths, &folder.path().join("all.hwc"), false).unwrap().is_complete());
    assert_eq!(contents(&folder.path().join("all.hwc")), wanted);
}

#[test]
fn a_search_without_a_corpus_gives_the_first_examples() {
    for plan in [Plan::ascending(40), Plan::unordered(40)] {
        let (toy, mut last) = (Toy::new(plan, 30), (0, 0));
        let mut run = Run::open(header(None), Options { threads: 3, ..Options::default() }).unwrap();
        run.on_progress(|progress| last = (progress.done, progress.total));
        run.stage(&toy).unwrap();
        let (outcome, (summary, cases)) = (run.finish().unwrap(), expected(&toy, None));
        assert_eq!((outcome.summary, outcome.stored, last), (summary, 0, (40, 40)));
        assert_eq!(Vec::from_iter(outcome.examples.iter()), cases[..20]);
    }
}

#[test]
fn another_search_is_not_resumed_and_the_corpus_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.hwc");
    let mut run = Run::open(header(None), options(&path, 1)).unwrap();
    run.stage(&Toy { fuse: Arc::new(50.into()), ..Toy::new(Plan::ascending(9), 30) }).unwrap_err();
    assert!(!run.finish().unwrap().finished);
    let before = std::fs::read(&path).unwrap();
    let refusal = |header, options| {
        let result =
            Run::open(header, options).and_then(|mut run| run.stage(&Toy::new(Plan::ascending(10), 30)));
        result.unwrap_err().to_string()
    };
    assert!(refusal(header(Some(1)), options(&path, 1)).contains("--keep was `all` and is now `1`"));
    let shard = Shard::new(1, 2).unwrap();
    assert!(refusal(header(None), Options { shard, ..options(&path, 1) }).contains("`0/1` and is now `1/2`"));
    assert!(refusal(header(None), options(&path, 1)).contains("chunks was `9` and is now `10`"));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}
