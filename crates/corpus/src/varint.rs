//! LEB128 numbers, and differences folded so that small ones of either sign are short.

use crate::error::Fault;

/// The most bytes in a number: 128 bits, seven to a byte.
pub(crate) const MAX_BYTES: usize = 19;

#[inline]
pub(crate) fn put(bytes: &mut Vec<u8>, mut value: u128) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// Reads a number from the front of `bytes`.
#[inline]
pub(crate) fn take(bytes: &mut &[u8]) -> Result<u128, Fault> {
    let mut value = 0;
    for (at, &byte) in bytes.iter().take(MAX_BYTES).enumerate() {
        value |= u128::from(byte & 0x7F) << (7 * at);
        if byte < 0x80 {
            *bytes = &bytes[at + 1..];
            return Ok(value);
        }
    }
    Err(Fault::bad("a number in it has no end"))
}

/// Reads a number that must not exceed `limit`.
pub(crate) fn take_up_to(bytes: &mut &[u8], limit: u64) -> Result<u64, Fault> {
    let value = u64::try_from(take(bytes)?).ok().filter(|&value| value <= limit);
    value.ok_or_else(|| Fault::bad("a length or a count in it is beyond the format's limit"))
}

/// Reads a length, and then that many bytes.
pub(crate) fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Fault> {
    let length = take_up_to(bytes, u32::MAX.into())? as usize;
    bytes.split_off(..length).ok_or_else(|| Fault::bad("a length in it runs past its end"))
}

/// The inverse of [`take_bytes`].
pub(crate) fn put_bytes(bytes: &mut Vec<u8>, piece: &[u8]) {
    put(bytes, piece.len() as u128);
    bytes.extend_from_slice(piece);
}

/// Maps the differences 0, -1, 1, -2, ... modulo `mask + 1` to 0, 1, 2, 3, ...
#[inline]
pub(crate) fn fold(difference: u128, mask: u128) -> u128 {
    let negative = difference & mask > mask >> 1;
    (if negative { !(difference << 1) } else { difference << 1 }) & mask
}

/// The inverse of [`fold`], up to a multiple of the modulus.
#[inline]
pub(crate) fn unfold(folded: u128) -> u128 {
    if folded & 1 == 1 { !(folded >> 1) } else { folded >> 1 }
}
