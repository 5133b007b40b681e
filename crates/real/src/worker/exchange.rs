//! The memory that a worker shares with us. worker.c declares the same structures.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use halfway_engine::Column;
use halfway_float::{MAX_ARGUMENTS, MAX_INPUTS, Rounding, Signature, Type};
use memmap2::MmapRaw;

/// The bytes of one column in a request: enough to make its two context switches negligible.
const MOST_BYTES: usize = 1 << 20;

/// The most values that a function is called with. The column after theirs is the result's.
pub(crate) const RESULT: usize = MAX_ARGUMENTS;

/// A loop takes the further values of a long input from the columns after that. A column that is never written takes
/// no memory.
const COLUMNS: usize = MAX_INPUTS + 1;

const _: () = assert!(RESULT == 8 && COLUMNS == 264, "worker.c has these numbers too");

/// The column of an input's value.
pub(crate) fn column_of(position: usize) -> usize {
    position + usize::from(position >= RESULT)
}

/// The spare cache line keeps the rows of different columns in different sets of the cache.
const COLUMN_BYTES: usize = MOST_BYTES + 64;

/// The rounding modes that C has, in the order of worker.c's `modes`.
pub(super) const MODES: [Rounding; 4] =
    [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];

/// The bytes that a value of this type takes in a column.
pub(crate) fn lane_bytes(ty: Type) -> u8 {
    match ty.width() {
        ..=32 => 4,
        33..=64 => 8,
        _ => 16,
    }
}

/// The most rows of a function in one request.
pub(super) fn most_rows(signature: &Signature) -> usize {
    let widest = signature.types().into_iter().map(lane_bytes).fold(lane_bytes(signature.result), u8::max);
    MOST_BYTES / usize::from(widest)
}

/// Where a value travels in a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Place {
    #[default]
    Integer,
    Vector,
    /// For a result, the x87's own stack.
    Stack,
}

/// How one argument or the result is passed.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Slot {
    pub lane_bytes: u8,
    pub place: Place,
    /// The number of the register, or of the stack's 64-bit word.
    pub index: u8,
    /// The bits of a 64-bit word that lie above a signed integer; 0 for other types.
    pub sign_shift: u8,
}

/// How a worker calls its symbol.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Layout {
    is_loop: u32,
    arity: u32,
    slots: [Slot; RESULT + 1],
}

impl Layout {
    /// The symbol is a function of scalars, called for each row.
    pub fn function(arguments: &[Slot], result: Slot) -> Self {
        let mut slots = [result; RESULT + 1];
        slots[..arguments.len()].copy_from_slice(arguments);
        Self { is_loop: 0, arity: arguments.len() as u32, slots }
    }

    /// Those of the arguments, and the result's.
    pub fn slots(&self) -> (&[Slot], &Slot) {
        (&self.slots[..self.arity as usize], &self.slots[RESULT])
    }

    /// The symbol is worker.c's `Loop`, called once for all the rows.
    pub fn row_loop() -> Self {
        Self { is_loop: 1, ..Self::default() }
    }
}

#[repr(C)]
struct Header {
    rows: u64,
    /// The worker counts each row as it returns, so after a crash or a hang we know the input at fault.
    answered: AtomicU64,
    /// A position in [`MODES`].
    rounding: u16,
    /// Whether a function's exceptions are wanted, as 32-bit codes, in place of its results.
    gives_exceptions: u16,
    layout: Layout,
}

// The columns follow at once, and start on a cache line.
const _: () = assert!(size_of::<Header>() == 64);

/// The bit patterns of one argument, in lanes of whatever width the caller has.
#[derive(Clone, Copy, Debug)]
pub(super) enum Values<'a> {
    Plain(&'a [u128]),
    Packed(&'a Column),
}

impl Values<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Plain(values) => values.len(),
            Self::Packed(column) => column.len(),
        }
    }

    pub fn get(self, row: usize) -> u128 {
        match self {
            Self::Plain(values) => values[row],
            Self::Packed(column) => column.get(row),
        }
    }
}

/// Something to which results are appended.
pub(super) trait Results {
    fn append(&mut self, values: impl ExactSizeIterator<Item = u128>);
}

impl Results for Vec<u128> {
    fn append(&mut self, values: impl ExactSizeIterator<Item = u128>) {
        self.extend(values);
    }
}

impl Results for Column {
    fn append(&mut self, values: impl ExactSizeIterator<Item = u128>) {
        self.extend(values);
    }
}

/// An integer type in which a column holds its values. Every bit pattern is one of its values.
trait Lane: Copy {
    fn cut(bits: u128) -> Self;
}

macro_rules! lanes {
    ($($lane:ty),*) => {$(
        impl Lane for $lane {
            fn cut(bits: u128) -> Self {
                bits as Self
            }
        }
    )*};
}

lanes!(u32, u64, u128);

/// Our view of the memory. The worker touches it only between a request and its reply, and meanwhile we
/// call nothing here but [`Exchange::answered`].
#[derive(Debug)]
pub(super) struct Exchange(MmapRaw);

impl Exchange {
    /// Gives an empty file its size, and maps it.
    pub fn new(file: &File, layout: Layout) -> io::Result<Self> {
        file.set_len((size_of::<Header>() + COLUMNS * COLUMN_BYTES) as u64)?;
        let exchange = Self(MmapRaw::map_raw(file)?);
        // SAFETY: the mapping starts with room for a header, and no worker has it yet.
        unsafe { (*exchange.header()).layout = layout };
        Ok(exchange)
    }

    fn header(&self) -> *mut Header {
        self.0.as_mut_ptr().cast()
    }

    fn column<L: Lane>(&mut self, at: usize, rows: usize) -> &mut [L] {
        assert!(at < COLUMNS && rows * size_of::<L>() <= MOST_BYTES);
        let offset = size_of::<Header>() + at * COLUMN_BYTES;
        // SAFETY: the column lies within the mapping and on a cache line, any bits are valid lanes, and the
        // worker is waiting for a request.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().add(offset).cast(), rows) }
    }

    /// Says what the next request is for. `mode` is a position in [`MODES`].
    pub fn prepare(&mut self, rows: usize, mode: usize) {
        let header = self.header();
        // SAFETY: the mapping starts with a header, and the worker is waiting for a request.
        unsafe {
            (*header).rows = rows as u64;
            (*header).rounding = mode as u16;
            (*header).answered.store(0, Relaxed);
        }
    }

    /// Has the requests from now on give exceptions in place of results.
    pub fn ask_for_exceptions(&mut self) {
        // SAFETY: the mapping starts with a header, and the worker is waiting for a request.
        unsafe { (*self.header()).gives_exceptions = 1 };
    }

    /// The rows of the last request that have returned.
    pub fn answered(&self) -> usize {
        // SAFETY: the mapping starts with a header, and the field is atomic.
        unsafe { (*self.header()).answered.load(Relaxed) as usize }
    }

    /// Fills an argument's column with these rows of `values`.
    pub fn write(&mut self, at: usize, ty: Type, values: Values, rows: Range<usize>) {
        let packed = if let Values::Packed(column) = values { Some(column) } else { None };
        match lane_bytes(ty) {
            4 => self.fill::<u32>(at, packed.and_then(Column::narrow), values, rows),
            8 => self.fill::<u64>(at, packed.and_then(Column::wide), values, rows),
            _ => self.fill::<u128>(at, None, values, rows),
        }
    }

    /// `ready` is `values`, if they are in the right lanes already.
    fn fill<L: Lane>(&mut self, at: usize, ready: Option<&[L]>, values: Values, rows: Range<usize>) {
        let lanes = self.column::<L>(at, rows.len());
        match (ready, values) {
            (Some(ready), _) => lanes.copy_from_slice(&ready[rows]),
            (None, Values::Plain(plain)) => {
                lanes.iter_mut().zip(&plain[rows]).for_each(|(lane, &bits)| *lane = L::cut(bits));
            }
            (None, Values::Packed(column)) => {
                lanes.iter_mut().zip(rows).for_each(|(lane, row)| *lane = L::cut(column.get(row)));
            }
        }
    }

    /// One value of a column.
    pub fn get(&mut self, at: usize, ty: Type, row: usize) -> u128 {
        match lane_bytes(ty) {
            4 => self.column::<u32>(at, row + 1)[row].into(),
            8 => self.column::<u64>(at, row + 1)[row].into(),
            _ => self.column::<u128>(at, row + 1)[row],
        }
    }

    /// The start of a column, as words.
    pub fn words(&mut self, at: usize, count: usize) -> Vec<u64> {
        self.column::<u64>(at, count).to_vec()
    }

    /// The start of a column, as bytes: no more than it holds.
    pub fn bytes(&mut self, at: usize, count: usize) -> Vec<u8> {
        self.column::<u128>(at, MOST_BYTES / size_of::<u128>())
            .iter()
            .flat_map(|lane| lane.to_ne_bytes())
            .take(count)
            .collect()
    }

    /// Appends the first `rows` results, without whatever a register held above them.
    pub fn read(&mut self, ty: Type, rows: usize, results: &mut impl Results) {
        let mask = ty.mask();
        match lane_bytes(ty) {
            4 => results
                .append(self.column::<u32>(RESULT, rows).iter().map(move |&x| (x & mask as u32).into())),
            8 => results
                .append(self.column::<u64>(RESULT, rows).iter().map(move |&x| (x & mask as u64).into())),
            _ => results.append(self.column::<u128>(RESULT, rows).iter().map(|&x| x & mask)),
        }
    }
}
