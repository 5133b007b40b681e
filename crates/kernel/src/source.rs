//! Source files as editors save them, to plain text.

use std::fs::File;
use std::io::{self, Read};

use crate::limits::SOURCE_BYTES;

/// A file's text. Reading stops once even UTF-16 text would be past the limit on size.
pub(crate) fn read(path: &str) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(2 * SOURCE_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    Ok(decode(&bytes))
}

/// Reads UTF-16, with or without a byte-order mark, or else UTF-8 in which stray bytes are Latin-1.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(u16::from_be_bytes),
        _ => bytes
            .utf8_chunks()
            .flat_map(|chunk| {
                chunk.valid().chars().chain(chunk.invalid().iter().map(|&byte| char::from(byte)))
            })
            .collect(),
    }
}

/// `text` with `\n` for every line ending, plain spaces for the no-break ones of web pages, and no
/// byte-order mark or DOS end-of-file mark.
pub(crate) fn normalize(text: &str) -> String {
    let text =
        text.trim_end_matches('\x1A').replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    text.replace(['\u{A0}', '\u{202F}'], " ").replace(['\u{FEFF}', '\u{200B}'], "")
}
