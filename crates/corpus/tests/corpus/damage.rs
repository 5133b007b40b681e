//! A corpus is untrusted input.

use std::path::Path;

use fastrand::Rng;
use halfway_corpus::{
    Case, Error, Extras, Header, Inspection, Note, Part, Place, Position, Reader, Shard, Writer,
};

use crate::support::*;

type Rows = Vec<(Case, Extras)>;

fn part_at(chunk: usize) -> Part {
    Part { position: Position { stage: 0, chunk: chunk as u64, chunks: 4 }, ..Part::default() }
}

/// A writer that has made a checkpoint, with a note, after each of four blocks.
fn four_blocks(path: &Path, rng: &mut Rng, header: &Header) -> (Writer, Vec<Rows>) {
    let rows = as_stored(header, &random_rows(rng, header, 40));
    let pieces: Vec<Rows> = rows.chunks(rows.len().div_ceil(4)).map(<[_]>::to_vec).collect();
    let mut writer = Writer::create(path, header.clone(), true).unwrap();
    for (at, piece) in pieces.iter().enumerate() {
        writer.push(&batch_of(header, piece)).unwrap();
        writer.add_note(Note { stage: 0, chunk: at as u64, bytes: vec![at as u8; 9] });
        writer.checkpoint(part_at(at + 1).into(), &GO_ON).unwrap();
    }
    (writer, pieces)
}

fn closed_sample(path: &Path) -> (Vec<u8>, Vec<Rows>) {
    let (writer, pieces) = four_blocks(path, &mut Rng::with_seed(1), &header_of(&["f16", "f32"], "f16"));
    writer.close(part_at(4).into(), &GO_ON).unwrap();
    (std::fs::read(path).unwrap(), pieces)
}

fn read_all(bytes: Vec<u8>) -> Result<Vec<Case>, Error> {
    let reader = Reader::from_bytes("a.hwc", bytes)?;
    let batches = reader.batches().collect::<Result<Vec<_>, _>>()?;
    Ok(batches.iter().flat_map(|batch| batch.iter()).collect())
}

#[test]
fn every_flipped_bit_is_reported_and_never_misread() {
    let folder = tempfile::tempdir().unwrap();
    let (bytes, pieces) = closed_sample(&folder.path().join("a.hwc"));
    let cases: Vec<_> = pieces.concat().into_iter().map(|(case, _)| case).collect();
    assert_eq!(Inspection::of_bytes("a.hwc", bytes.clone()).unwrap().damage(), []);
    // Every bit of every head, and one bit of each other byte.
    let is_in_head = |at: usize| {
        at < 32 || (at.saturating_sub(15)..=at).any(|start| bytes[start..].starts_with(b"\xF7hw"))
    };
    for (at, bit) in (0..bytes.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        if bit == at % 8 || is_in_head(at) {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << bit;
            let inspection = Inspection::of_bytes("a.hwc", flipped.clone()).unwrap();
            let [damage] = inspection.damage() else { panic!("byte {at}: {:?}", inspection.damage()) };
            assert!(damage.offset <= at as u64 && inspection.intact_blocks() >= 3, "byte {at}: {damage}");
            assert!(read_all(flipped).ok().is_none_or(|read| read == cases), "byte {at}");
        }
    }
}

#[test]
fn every_truncation_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let (bytes, _) = closed_sample(&folder.path().join("a.hwc"));
    for length in 0..bytes.len() {
        let inspection = Inspection::of_bytes("a.hwc", bytes[..length].to_vec()).unwrap();
        let [damage] = inspection.damage() else { panic!("{length} bytes: {:?}", inspection.damage()) };
        assert!(damage.cause.contains("truncated"), "{length} bytes: {damage}");
        assert!(matches!(read_all(bytes[..length].to_vec()), Err(Error::Damaged { .. })), "{length} bytes");
    }
    let longer = [&bytes[..], b"x"].concat();
    assert_eq!(Inspection::of_bytes("a.hwc", longer).unwrap().damage()[0].place, Place::End);
}

#[test]
fn salvage_keeps_the_intact_blocks_and_a_selection_skips_the_bad_one() {
    let folder = tempfile::tempdir().unwrap();
    let (mut bytes, mut pieces) = closed_sample(&folder.path().join("a.hwc"));
    let third = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\xF7hwB")).nth(2).unwrap();
    bytes[third + 30] ^= 4;
    let first_input: Vec<_> = pieces[0][0].0.inputs.iter().map(|&bits| vec![(bits, bits)]).collect();
    let reader = Reader::from_bytes("a.hwc", bytes.clone()).unwrap();
    assert_eq!(read(reader.select(&first_input)), pieces[0][..1]);
    assert!(read_all(bytes.clone()).unwrap_err().to_string().contains("block 2 at byte"));

    bytes[60] ^= 1;
    let inspection = Inspection::of_bytes("a.hwc", bytes).unwrap();
    assert_eq!(
        Vec::from_iter(inspection.damage().iter().map(|damage| damage.place)),
        [Place::Header, Place::Block(2)]
    );
    let saved = inspection.salvage(&folder.path().join("b.hwc"), false).unwrap();
    pieces.remove(2);
    assert_eq!(read(saved.batches()), pieces.concat());
    assert!(saved.coverage().parts()[0].salvaged && !saved.is_complete());
    assert_eq!(Inspection::of(saved.path()).unwrap().damage(), []);
}

#[test]
fn a_torn_or_garbled_file_resumes_from_its_last_good_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.hwc");
    for seed in 0..60 * scale() {
        let rng = &mut Rng::with_seed(seed);
        let header = random_header(rng);
        let (writer, pieces) = four_blocks(&path, rng, &header);
        drop(writer);
        let mut bytes = std::fs::read(&path).unwrap();
        let header_end = (0..bytes.len()).find(|&at| bytes[at..].starts_with(b"\xF7hwB")).unwrap();
        let tear = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 if tear > header_end => bytes[tear..].fill(0),
            1 if tear > header_end => bytes[tear] ^= 0x10,
            _ => bytes.truncate(tear),
        }
        std::fs::write(&path, &bytes).unwrap();

        let mut writer = Writer::resume(&path, header.clone(), Shard::WHOLE).unwrap();
        let done = writer.coverage().parts().first().map_or(0, |part| part.position.chunk as usize);
        let begun = (0..tear).filter(|&at| bytes[at..].starts_with(b"\xF7hwC")).count();
        assert!((begun.saturating_sub(1)..=begun).contains(&done), "seed {seed}");
        assert!(writer.notes().iter().map(|note| note.bytes[0] as usize).eq(0..done), "seed {seed}");
        pieces[done..].iter().for_each(|piece| writer.push(&batch_of(&header, piece)).unwrap());
        assert_eq!(
            read(writer.finish(Default::default()).unwrap().batches()),
            pieces.concat(),
            "seed {seed}"
        );
    }
}

/// Makes every checksum right again, as a hostile file would have them.
fn reseal(bytes: &mut [u8]) {
    let mut put = |at: usize, over: std::ops::Range<usize>| {
        let checksum = crc32fast::hash(bytes.get(over)?);
        bytes.get_mut(at..at + 4)?.copy_from_slice(&checksum.to_le_bytes());
        Some(u32::from_le_bytes(bytes.get(at - 4..at)?.try_into().ok()?) as usize)
    };
    put(28, 0..28);
    let mut offset = 32;
    while let Some(length) = put(offset + 8, 0..0) {
        put(offset + 8, offset + 16..offset + 16 + length);
        put(offset + 12, offset..offset + 12);
        offset += 16 + length;
    }
}

#[test]
fn hostile_files_give_errors_or_ascending_cases() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.hwc");
    let (mut read, mut refused) = (0, 0);
    for seed in 0..20 * scale() {
        let rng = &mut Rng::with_seed(seed);
        let header = random_header(rng);
        let (writer, _) = four_blocks(&path, rng, &header);
        if rng.bool() {
            writer.close(part_at(4).into(), &GO_ON).unwrap();
        }
        let bytes = std::fs::read(&path).unwrap();
        for _ in 0..150 {
            let mut hostile = bytes.clone();
            for _ in 0..rng.u8(1..3) {
                let at = rng.usize(..bytes.len() - 5);
                hostile[at..at + rng.choice([1, 1, 5]).unwrap()]
                    .fill(rng.choice([0, 0xFF, rng.clone().u8(..)]).unwrap());
            }
            reseal(&mut hostile);
            let is_intact =
                Inspection::of_bytes("a.hwc", hostile.clone()).is_ok_and(|it| it.damage().is_empty());
            match read_all(hostile) {
                Ok(cases) => {
                    assert!(cases.is_sorted_by(|a, b| a.inputs < b.inputs), "seed {seed}");
                    read += 1;
                }
                Err(error) => {
                    assert!(!is_intact, "seed {seed}: verified, but {error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(read > 100 && refused > 100, "{read} read, {refused} refused");
}
