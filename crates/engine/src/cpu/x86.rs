//! Numbers and layouts that AVX2 and AVX-512 have in common.

use halfway_float::Rounding;
use halfway_program::Predicate;

use crate::lanes::Kind;

/// The number of a mode, in an instruction and in MXCSR.
pub(super) fn mode(rounding: Rounding) -> u8 {
    match rounding {
        Rounding::NearestEven => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::TowardZero => 3,
        Rounding::NearestAway | Rounding::Odd => unreachable!("no instruction rounds as {rounding}"),
    }
}

/// The immediates of a comparison of unsigned integers, and of a quiet one of floats.
pub(super) fn condition(predicate: Predicate) -> (u8, u8) {
    match predicate {
        Predicate::Equal => (0, 0x00),
        Predicate::Less => (1, 0x11),
        Predicate::LessEqual => (2, 0x12),
        Predicate::NotEqual => (4, 0x04),
        Predicate::GreaterEqual => (5, 0x1D),
        Predicate::Greater => (6, 0x1E),
    }
}

/// Appends a table to a pool, with entries as wide as its lanes.
pub(super) fn add_table(pool: &mut Vec<u64>, entries: &[u64], kind: Kind) {
    if kind == Kind::W64 {
        pool.extend(entries);
    } else {
        pool.extend(
            entries.chunks(2).map(|pair| pair.iter().rev().fold(0, |word, entry| word << 32 | entry)),
        );
    }
}
