//! Merging shards, and comparing corpora.

use std::path::{Path, PathBuf};

use halfway_corpus::{
    Case, Change, Diff, Error, Header, Part, Position, Reader, Shard, Summary, Writer, merge,
};

use crate::support::*;

const CHUNKS: u64 = 240;

/// A shard of a search in which chunk `i` has the inputs `10 i` to `10 i + 9`, and three of them are cases.
fn shard(folder: &Path, header: &Header, name: &str, end: u64) -> PathBuf {
    let shard: Shard = name.parse().unwrap();
    let (mut cases, mut summary) = (header.cases(), Summary::default());
    for chunk in (u64::from(shard.index())..end).step_by(shard.count() as usize) {
        for input in (10 * u128::from(chunk)..).step_by(2).take(3) {
            cases.push(&[input], input + 1, input);
            summary.offer_worst((input % 1000) as f64, &cases.case(cases.len() - 1));
        }
        (summary.inputs, summary.disagreements) = (summary.inputs + 10, summary.disagreements + 3);
    }
    let path = folder.join(format!("{}-{end}.hwc", name.replace('/', "of")));
    let mut writer = Writer::create(&path, header.clone(), true).unwrap();
    writer.push(&cases).unwrap();
    let position = Position { stage: 0, chunk: end, chunks: CHUNKS };
    let part = Part {
        shard,
        first_chunks: Some(CHUNKS),
        position,
        finished: end == CHUNKS,
        summary,
        ..Part::default()
    };
    writer.close(part.into(), &GO_ON).unwrap();
    path
}

fn merged(folder: &Path, header: &Header, shards: &[(&str, u64)]) -> Result<Reader, Error> {
    let paths: Vec<_> = shards.iter().map(|&(name, end)| shard(folder, header, name, end)).collect();
    merge(&paths, &folder.join("merged.hwc"), true)
}

#[test]
fn any_cover_of_the_search_gives_the_unbroken_result() {
    let folder = tempfile::tempdir().unwrap();
    let many: Vec<_> = (0..60).map(|index| format!("{index}/60")).collect();
    for keep in [None, Some(50)] {
        let header = Header { keep, ..header_of(&["u16"], "u16") };
        let whole = Reader::open(shard(folder.path(), &header, "0/1", CHUNKS)).unwrap();
        for shards in [
            vec![("2/3", CHUNKS), ("0/3", CHUNKS), ("1/3", CHUNKS)],
            vec![("0/2", 100), ("0/2", CHUNKS), ("1/2", CHUNKS), ("1/2", CHUNKS)],
            vec![("0/4", CHUNKS), ("0/2", CHUNKS), ("1/4", CHUNKS), ("3/4", CHUNKS), ("2/4", 7)],
            many.iter().map(|name| (name.as_str(), CHUNKS)).collect(),
        ] {
            let merged = merged(folder.path(), &header, &shards).unwrap();
            assert!(merged.is_complete(), "{shards:?}");
            assert_eq!((merged.summary(), read(merged.batches())), (whole.summary(), read(whole.batches())));
        }
    }
    assert!(
        folder.path().read_dir().unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with('.'))
    );
}

#[test]
fn missing_and_unfinished_shards_are_named_and_can_be_added_later() {
    let folder = tempfile::tempdir().unwrap();
    let header = header_of(&["u16"], "u16");
    let partial = merged(folder.path(), &header, &[("0/4", CHUNKS), ("2/4", 10), ("2/4", 100)]).unwrap();
    let names = |shards: Vec<Shard>| Vec::from_iter(shards.iter().map(Shard::to_string));
    assert_eq!(names(partial.coverage().missing()), ["1/4", "3/4"]);
    assert_eq!(names(partial.coverage().unfinished()), ["2/4"]);
    assert_eq!((partial.is_complete(), partial.summary().inputs), (false, 600 + 250));

    let mut paths = Vec::from(["1/2", "2/4"].map(|name| shard(folder.path(), &header, name, CHUNKS)));
    paths.push(partial.path().to_owned());
    let all = merge(&paths, &folder.path().join("all.hwc"), false).unwrap();
    assert_eq!((all.is_complete(), all.summary().inputs, all.stored().unwrap()), (true, 2400, 720));
    assert!(
        merge(&paths, partial.path(), true).unwrap_err().to_string().contains("both an input and the output")
    );
}

#[test]
fn shards_that_cannot_be_added_up_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let header = header_of(&["u16"], "u16");
    assert!(matches!(
        merged(folder.path(), &header, &[("0/2", CHUNKS), ("0/3", CHUNKS)]),
        Err(Error::Overlap(..))
    ));
    let other = Header { on: "x87".to_owned(), ..header.clone() };
    let paths = [shard(folder.path(), &header, "0/2", CHUNKS), shard(folder.path(), &other, "1/2", CHUNKS)];
    let message = merge(&paths, &folder.path().join("b.hwc"), false).unwrap_err().to_string();
    assert!(message.contains("the device (--on) was `ieee` and is now `x87`"), "{message}");
}

#[test]
fn a_diff_names_each_change() {
    let folder = tempfile::tempdir().unwrap();
    let case = |input, got| Case { inputs: vec![input], got, want: 0 };
    let corpus = |name: &str, rows: &[Case]| {
        let header = header_of(&["u16"], "u16");
        let rows: Vec<_> = rows.iter().map(|case| (case.clone(), Default::default())).collect();
        let mut writer = Writer::create(folder.path().join(name), header.clone(), false).unwrap();
        writer.push(&batch_of(&header, &rows)).unwrap();
        writer.finish(Summary::default()).unwrap()
    };
    let first = corpus("a.hwc", &[case(1, 1), case(2, 1), case(4, 1), case(9, 1)]);
    let second = corpus("b.hwc", &[case(2, 1), case(3, 1), case(4, 2)]);
    let mut diff = Diff::new(&first, &second).unwrap();
    let changes: Vec<_> = diff.by_ref().map(Result::unwrap).collect();
    let expected = [
        Change::OnlyFirst(case(1, 1)),
        Change::OnlySecond(case(3, 1)),
        Change::Results(case(4, 1), case(4, 2)),
        Change::OnlyFirst(case(9, 1)),
    ];
    assert_eq!((changes, diff.same()), (expected.to_vec(), 1));
}
