//! What is written is what is read.

use fastrand::Rng;
use halfway_corpus::{Case, Error, Header, Packed, Part, Reader, Shard, Summary, Writer};

use crate::support::*;

#[test]
fn ascending_cases_come_back_however_they_are_split() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..100 * scale() {
        let rng = &mut Rng::with_seed(seed);
        let header = Header { keep: rng.bool().then(|| rng.u64(..600)), ..random_header(rng) };
        let rows = random_rows(rng, &header, 200);
        let mut writer = Writer::create(folder.path().join("a.hwc"), header.clone(), true).unwrap();
        for piece in rows.chunks(rng.usize(1..300)) {
            if rng.bool() {
                writer.push(&batch_of(&header, piece)).unwrap();
            } else {
                let mut packed = Packed::new(&header);
                assert!(piece.iter().all(|(case, extras)| packed.push(
                    &case.inputs,
                    case.got,
                    case.want,
                    extras
                )));
                assert!(!packed.push(&piece[0].0.inputs, 0, 0, &Default::default()));
                writer.push_packed(packed).unwrap();
            }
        }
        let reader = writer.finish(Summary::default()).unwrap();
        let kept = &rows[..rows.len().min(header.keep.unwrap_or(u64::MAX) as usize)];
        assert_eq!(read(reader.batches()), as_stored(&header, kept), "seed {seed}");
        assert_eq!((reader.stored().unwrap(), reader.header()), (kept.len() as u64, &header));
    }
}

#[test]
fn shuffled_and_repeated_cases_come_back_sorted_finished_or_not() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..40 * scale() {
        let rng = &mut Rng::with_seed(seed);
        let header = Header { keep: rng.bool().then(|| rng.u64(..2000)), ..random_header(rng) };
        let rows = random_rows(rng, &header, 400);
        let mut shuffled = [&rows[..], &rows[..rows.len() / 2]].concat();
        rng.shuffle(&mut shuffled);
        let path = folder.path().join("a.hwc");
        let mut writer = Writer::create(&path, header.clone(), true).unwrap();
        for piece in shuffled.chunks(shuffled.len().div_ceil(4)) {
            writer.push(&batch_of(&header, piece)).unwrap();
            writer.checkpoint(Part::default().into(), &GO_ON).unwrap();
        }
        let kept = as_stored(&header, &rows[..rows.len().min(header.keep.unwrap_or(u64::MAX) as usize)]);
        for reader in [Reader::open(&path).unwrap(), writer.finish(Summary::default()).unwrap()] {
            assert_eq!(read(reader.batches()), kept, "seed {seed}");
            assert_eq!(reader.stored().unwrap(), kept.len() as u64, "seed {seed}");
        }
    }
}

#[test]
fn a_selection_is_the_cases_in_its_ranges() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..20 * scale() {
        let rng = &mut Rng::with_seed(seed);
        let header = header_of(&["u2", "u3", "e4m3"], "f16");
        let rows = random_rows(rng, &header, 100);
        let mut writer = Writer::create(folder.path().join("a.hwc"), header.clone(), true).unwrap();
        for piece in rows.chunks(rows.len().div_ceil(8)) {
            writer.push(&batch_of(&header, piece)).unwrap();
            writer.checkpoint(Part::default().into(), &GO_ON).unwrap();
        }
        let reader = writer.close(Part::default().into(), &GO_ON).unwrap();
        for _ in 0..50 {
            let mut run = |limit: u128| Some(rng.u128(..limit)).map(|low| (low, rng.u128(low..limit)));
            let runs = [4, 8, 256].map(|limit| Vec::from_iter(run(limit)));
            let holds = |case: &Case| {
                case.inputs.iter().zip(&runs).all(|(bits, runs)| (runs[0].0..=runs[0].1).contains(bits))
            };
            let wanted: Vec<_> = rows.iter().filter(|(case, _)| holds(case)).cloned().collect();
            assert_eq!(read(reader.select(&runs)), as_stored(&header, &wanted), "seed {seed}");
        }
    }
}

#[test]
fn the_worst_case_is_stored_once_within_or_beyond_the_kept_ones() {
    let folder = tempfile::tempdir().unwrap();
    let header = Header { keep: Some(3), ..header_of(&["f16"], "f16") };
    for (worst, stored) in [(2, vec![1, 2, 3]), (7, vec![1, 2, 3, 7])] {
        let (mut cases, mut summary) = (header.cases(), Summary::default());
        (1..10).for_each(|input| cases.push(&[input], 5, 4));
        summary.offer_worst(0.1 + 0.2, &Case { inputs: vec![worst], got: 5, want: 4 });
        let mut writer = Writer::create(folder.path().join("a.hwc"), header.clone(), true).unwrap();
        writer.push(&cases).unwrap();
        let reader = writer.finish(summary.clone()).unwrap();
        assert_eq!(reader.first(99).unwrap().inputs()[0], stored);
        assert_eq!((reader.stored().unwrap(), reader.summary()), (stored.len() as u64, &summary));
    }
}

#[test]
fn a_search_that_repeats_itself_counts_distinct_cases() {
    let folder = tempfile::tempdir().unwrap();
    for (keep, counts) in [(10, (2, 1)), (2, (4, 2))] {
        let header = Header { keep: Some(keep), repeats: true, ..header_of(&["f16"], "f16") };
        let mut cases = header.cases();
        [(9, 0x7C00), (3, 1), (9, 0x7C00), (3, 1)]
            .iter()
            .for_each(|&(input, got)| cases.push(&[input], got, 0));
        let mut writer = Writer::create(folder.path().join("a.hwc"), header, true).unwrap();
        writer.push(&cases).unwrap();
        let reader = writer.finish(Summary { disagreements: 4, nonfinite: 2, ..Summary::default() }).unwrap();
        assert_eq!((reader.summary().disagreements, reader.summary().nonfinite), counts);
    }
}

#[test]
fn a_corpus_has_one_writer_and_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let (path, header) = (folder.path().join("a.hwc"), header_of(&["f16"], "f16"));
    let writer = Writer::create(&path, header.clone(), false).unwrap();
    let before = std::fs::read(&path).unwrap();
    for force in [false, true] {
        assert!(matches!(Writer::create(&path, header.clone(), force), Err(Error::Locked { .. })));
    }
    assert!(matches!(Writer::resume(&path, header.clone(), Shard::WHOLE), Err(Error::Locked { .. })));
    drop(writer);
    assert!(matches!(Writer::create(&path, header.clone(), false), Err(Error::Exists { .. })));
    assert_eq!(std::fs::read(&path).unwrap(), before);
    std::fs::write(&path, "my notes").unwrap();
    assert!(matches!(Writer::resume(&path, header, Shard::WHOLE), Err(Error::NotACorpus { .. })));
    assert_eq!(std::fs::read(&path).unwrap(), b"my notes");
}
