//! What the fuzz targets share.

use halfway_float::{Signature, Type};

const TYPES: [&str; 12] =
    ["f16", "f32", "f64", "f80", "f128", "bf16", "e4m3", "e2p2", "bool", "i8", "i32", "u64"];

/// A signature of one to three arguments that the first byte chooses, and the other bytes.
pub fn signature(bytes: &[u8]) -> Option<(Signature, &[u8])> {
    let (&choice, rest) = bytes.split_first()?;
    let choice = usize::from(choice);
    let ty = |at: usize| Type::from_name(TYPES[at % TYPES.len()]).expect("a known type");
    // The first 108 choices have one type throughout, as most files do.
    let stride = choice / 108;
    let arguments: Vec<_> = (0..=choice / TYPES.len() % 3).map(|at| ty(choice + stride * (at + 1))).collect();
    Some((Signature::of(&arguments, ty(choice)), rest))
}
