//! The header of a NumPy array: a Python dictionary of its element type, its order and its shape.

use std::io::Read;

use super::{MAX_LINE_BYTES, ReadError, quoted};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// The type of one number: `<u4`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Element {
    /// `u`, `i`, `f` or `b`.
    pub kind: char,
    pub size: usize,
    pub big_endian: bool,
}

pub(super) struct Header {
    /// The named fields of a structured array, or one with no name.
    pub fields: Vec<(String, Element)>,
    pub fortran_order: bool,
    pub shape: Vec<u64>,
}

pub(super) fn damaged(cause: &str) -> ReadError {
    ReadError::File(format!("the NumPy array is damaged: {cause}; save it again with numpy.save"))
}

/// Reads `length` bytes, and allocates only as they arrive.
pub(super) fn read_bytes(input: &mut impl Read, length: u64, what: &str) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    input.take(length).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == length { Ok(bytes) } else { Err(damaged(&format!("it ends within {what}"))) }
}

impl Header {
    pub fn read(input: &mut impl Read) -> Result<Self, ReadError> {
        let start = read_bytes(input, 8, "its header")?;
        let length_size = match start.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some(_) => return Err(damaged("its version is unknown")),
            None => return Err(damaged("it does not start as one")),
        };
        let length = read_bytes(input, length_size, "its header")?;
        let length = length.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        if length > MAX_LINE_BYTES as u64 {
            return Err(damaged(&format!("its header claims {length} bytes")));
        }
        Self::parse(&String::from_utf8_lossy(&read_bytes(input, length, "its header")?))
    }

    fn parse(text: &str) -> Result<Self, ReadError> {
        let text = text.replace('"', "'");
        let after = |key: &str| {
            let value = text.rsplit_once(&format!("'{key}':")).map(|(_, value)| value.trim_start());
            value.ok_or_else(|| damaged(&format!("its header has no {key}")))
        };
        let shape = after("shape")?.strip_prefix('(').and_then(|rest| {
            let sizes = rest.split_once(')')?.0.split(',').map(str::trim).filter(|size| !size.is_empty());
            sizes.map(|size| size.trim_end_matches('L').parse().ok()).collect()
        });
        let descr = after("descr")?;
        let fields = match descr.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((list, _)) => {
                list.split_inclusive(')').filter(|item| item.contains('(')).map(field).collect()
            }
            None => element(descr.split('\'').nth(1).unwrap_or(descr)).map(|one| vec![(String::new(), one)]),
        };
        Ok(Self {
            fields: fields?,
            fortran_order: after("fortran_order")?.starts_with("True"),
            shape: shape.ok_or_else(|| damaged("its shape is not a tuple of sizes"))?,
        })
    }
}

/// Reads `('a', '<u4')`.
fn field(item: &str) -> Result<(String, Element), ReadError> {
    match item.split('\'').collect::<Vec<_>>()[..] {
        [_, name, _, code, ")"] => Ok((name.to_owned(), element(code)?)),
        _ => Err(unsupported(item.trim_start_matches([',', ' ']))),
    }
}

fn element(code: &str) -> Result<Element, ReadError> {
    let (order, kind, size) = match *code.as_bytes() {
        [order @ (b'<' | b'>' | b'|' | b'='), kind, size] => (order, kind, size),
        _ => return Err(unsupported(code)),
    };
    match (kind, size) {
        (b'u' | b'i', b'1' | b'2' | b'4' | b'8') | (b'f', b'2' | b'4' | b'8') | (b'b', b'1') => {
            Ok(Element { kind: kind.into(), size: (size - b'0').into(), big_endian: order == b'>' })
        }
        _ => Err(unsupported(code)),
    }
}

fn unsupported(code: &str) -> ReadError {
    ReadError::File(format!(
        "the array's elements are {}; save bit patterns as unsigned integers, or values as floats",
        quoted(code)
    ))
}
