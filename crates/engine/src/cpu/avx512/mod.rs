//! Lane code compiled to AVX-512 at run time.
//!
//! Every value lives in a 512-bit register, because only those take a rounding mode in the
//! instruction. Code with a 64-bit value runs 8 lanes at a time, with 32-bit values in the low half
//! of their register; other code runs 16.

#![allow(unsafe_code)]

mod assembler;
mod generate;
mod registers;
mod select;

use std::io;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};

use super::column::Line;
use super::{Column, Window};
use crate::lanes::{Kind, Lanes};

/// The generated function: the addresses of the inputs and then the outputs, the numbers of rows and
/// of lanes, room for spills, and the constants.
type Entry = unsafe extern "sysv64" fn(*const usize, usize, usize, *mut Line, *const u64);

#[derive(Clone, Debug)]
pub(super) struct Compiled {
    code: Arc<Mmap>,
    pool: Arc<[u64]>,
    per_row: Vec<bool>,
    spills: Vec<Line>,
    addresses: Vec<usize>,
}

impl Compiled {
    /// Compiles code that has no scalar instruction.
    pub fn new(lanes: &Lanes, per_row: &[bool]) -> io::Result<Self> {
        let function = generate::function(lanes, per_row);
        let mut memory = MmapMut::map_anon(function.code.len())?;
        memory.copy_from_slice(&function.code);
        Ok(Self {
            code: Arc::new(memory.make_exec()?),
            pool: function.pool.into(),
            per_row: per_row.to_vec(),
            spills: vec![Line::default(); function.spills],
            addresses: Vec::new(),
        })
    }

    /// # Safety
    /// The processor has AVX-512 F, DQ, BW, VL and CD. The window is not empty, every column has the
    /// kind that the code was compiled for, the inputs cover the window, and the outputs hold it.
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
                self.pool.as_ptr(),
            );
        }
    }
}
