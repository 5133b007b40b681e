//! Machine code that was generated for some lane code, ready to run.

#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};

use super::column::Line;
use super::{Column, Window};
use crate::lanes::Kind;

/// What a generator makes: a loop over rows around a loop over lanes.
pub(super) struct Function {
    pub code: Vec<u8>,
    /// Its constants and tables.
    pub pool: Vec<u64>,
    /// The number of 64-byte slots that it spills to.
    pub spills: usize,
}

/// The generated function: the addresses of the inputs and then the outputs, the numbers of rows and
/// of lanes, room for spills, and the constants.
type Entry = unsafe extern "sysv64" fn(*const usize, usize, usize, *mut Line, *const u64);

#[derive(Clone, Debug)]
pub(super) struct Compiled {
    code: Arc<Mmap>,
    /// A column, for its alignment.
    pool: Arc<Column>,
    per_row: Vec<bool>,
    spills: Vec<Line>,
    addresses: Vec<usize>,
}

impl Compiled {
    /// Makes a function executable. `per_row` says which of its inputs have one value a row.
    pub fn new(function: Function, per_row: &[bool]) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(function.code.len())?;
        memory.copy_from_slice(&function.code);
        let mut pool = Column::new(Kind::W64);
        pool.extend(function.pool.iter().map(|&word| word.into()));
        Ok(Self {
            code: Arc::new(memory.make_exec()?),
            pool: Arc::new(pool),
            per_row: per_row.to_vec(),
            spills: vec![Line::default(); function.spills],
            addresses: Vec::new(),
        })
    }

    /// # Safety
    /// The processor has the instructions that the code was generated for. The window is not empty, every column
    /// has the kind that the code expects, the inputs cover the window, and the outputs hold it.
    pub unsafe fn run<'a>(
        &mut self,
        inputs: impl Iterator<Item = &'a Column>,
        window: &Window,
        outputs: &mut [Column],
    ) {
        self.addresses.clear();
        self.addresses.extend(inputs.zip(&self.per_row).map(|(column, &per_row)| {
            let first = if per_row { window.rows.start } else { window.first_lane };
            let words = if column.kind() == Kind::W64 { 2 * first } else { first };
            column.words::<u32>()[words..].as_ptr().expose_provenance()
        }));
        self.addresses.extend(
            outputs.iter_mut().map(|column| column.words_mut::<u32>().as_mut_ptr().expose_provenance()),
        );
        // SAFETY: the mapping holds a function of this type, which touches only the window of each
        // column, its spill slots and its pool. The caller vouches for the columns and the processor.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.code.as_ptr());
            entry(
                self.addresses.as_ptr(),
                window.rows.len(),
                window.lanes,
                self.spills.as_mut_ptr(),
                self.pool.words::<u64>().as_ptr(),
            );
        }
    }
}
