//! `version1.hwc` was written by the first release. Never write it again: every release must read it as it is.

use halfway_corpus::{Case, Extras, Hardness, Inspection, Reader};
use halfway_float::{Flags, Rounding};

use crate::support::read;

const VERSION_1: &[u8] = include_bytes!("version1.hwc");

/// Runs of forty cases, and lone ones, with every column.
fn row(at: u32) -> (Case, Extras) {
    let (group, offset) = (u128::from(at / 50), u128::from(at % 50));
    let last = if offset < 40 { 3 * offset } else { offset.pow(3) };
    let want = 0xBC00 - 2 * offset + group;
    let inputs = vec![0xF8A6, 0x3FF0_0000_0000_0000 + (group << 40), 0xFFF0_0000 + last];
    let extras = Extras {
        flags: Flags::from_bits(group as u8),
        cause: ["rounded twice", "flushed to zero"].get(group as usize % 3).map(|&cause| cause.into()),
        hardness: Some(Hardness { bits: (group > 0).then_some(group as u32), midpoint: group % 2 == 0 }),
        ulp_error: Some(0.5 + group as f64 / 1024.0),
    };
    (Case { inputs, got: if group % 2 == 0 { want + 1 } else { want - 1 }, want }, extras)
}

#[test]
fn the_first_version_still_opens() {
    assert_eq!(Inspection::of_bytes("version1.hwc", VERSION_1.to_vec()).unwrap().damage(), []);
    let reader = Reader::from_bytes("version1.hwc", VERSION_1.to_vec()).unwrap();
    let (header, summary) = (reader.header(), reader.summary());
    assert_eq!(header.signature.to_string(), "(f16 a, f64 b, u32 c) -> f16");
    assert_eq!((header.spec.as_deref(), header.rounding), (Some("a * b + c"), Rounding::TowardZero));
    assert_eq!((header.on.as_str(), header.kernel.as_ref().unwrap().function.as_str()), ("sm_90+ftz", "f"));
    assert_eq!((header.range_text(0).as_str(), header.keep), ("0xF8A6", Some(1000)));
    assert_eq!((summary.inputs, summary.disagreements, summary.counters["ulp.1"]), (1 << 95, 1200, 1200));
    assert_eq!((summary.max_ulp, &summary.worst), (row(1150).1.ulp_error, &Some(row(1150).0)));
    assert_eq!((reader.blocks(), reader.coverage().missing()[0].to_string()), (2, "0/2".to_owned()));
    assert_eq!(read(reader.batches()), Vec::from_iter((0..1000).chain([1150]).map(row)));
}
