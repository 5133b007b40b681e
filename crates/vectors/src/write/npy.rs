//! A NumPy array of unsigned integers: one row for each vector, one column for each value.
//!
//! NumPy has no integer of 128 bits, so wider patterns get a third axis: their low half, then their high.

use super::data::written_types;
use super::{Export, Layout, storage_bits};

/// The data starts at a multiple of this, so that it can be mapped into memory.
const ALIGNMENT: usize = 64;

pub(super) fn layout(export: &Export) -> Layout {
    let types = written_types(export);
    let size = types.iter().map(|&ty| storage_bits(ty)).max().unwrap_or(8) as usize / 8;
    let mut dictionary = format!(
        "{{'descr': '{}u{}', 'fortran_order': False, 'shape': ({}, {}{}), }}",
        if size == 1 { '|' } else { '<' },
        size.min(8),
        export.count,
        types.len(),
        if size > 8 { ", 2" } else { "" }
    );
    let start = b"\x93NUMPY\x01\x00";
    let used = start.len() + size_of::<u16>() + dictionary.len() + 1;
    dictionary += &(" ".repeat(used.next_multiple_of(ALIGNMENT) - used) + "\n");
    let head = [start, &(dictionary.len() as u16).to_le_bytes()[..], dictionary.as_bytes()].concat();
    let rows = Layout::of_rows(move |row, out| {
        row.values().take(types.len()).for_each(|bits| out.extend_from_slice(&bits.to_le_bytes()[..size]));
        Ok(())
    });
    Layout { head, ..rows }
}
