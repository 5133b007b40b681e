//! Running a grid's kernel on ranges of its inputs.

use std::ops::Range;

use super::source::{COUNTERS, GridSource, Neighbours, THREADS};
use crate::cuda::{Buffer, CudaError, Function, Gpu};

/// The positions in the kernel's `totals`.
const DISAGREEMENTS: usize = 0;
const NONFINITE: usize = 1;
const LISTED: usize = 2;
const BEST_LOW: usize = 3;
const NEIGHBOURS: Range<usize> = 4..6;
const FIRST_COUNTER: usize = 6;

/// The tag of an unsettled lane in the list.
const UNSETTLED: u64 = u64::MAX;

/// The most rows of a block. Its set-up is then about 1% of its work, and its 32-bit counters cannot overflow.
const MOST_ROWS_PER_BLOCK: u64 = 4096;

/// A launch is cut into at least this many blocks a multiprocessor, so that the last few leave little idle.
const BLOCKS_PER_MULTIPROCESSOR: u64 = 32;

/// The most inputs of one call. A block takes at least 256 of them, so the blocks can be numbered in 31 bits.
const MOST_INPUTS: u128 = 1 << 38;

/// Which disagreements the caller wants to see.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listing {
    /// None, and no counters either.
    Nothing,
    /// The finite ones that may have the largest error, if that is at least this.
    Worst(f64),
    /// Every one.
    All,
}

/// What a range of inputs holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    /// The number of settled inputs that disagree.
    pub disagreements: u64,
    /// Those among them with an infinite or NaN side.
    pub nonfinite: u64,
    /// The counters that the program names, over the same inputs.
    pub counters: Vec<u64>,
    /// The disagreements that were asked for and the unsettled inputs, in order.
    pub listed: Vec<Listed>,
    /// The most entries that the buffer had to hold.
    pub load: usize,
}

/// An input that needs the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Its number.
    pub number: u128,
    /// Whether it is among the disagreements counted; if not, it is unsettled.
    pub is_counted: bool,
}

/// A range has more to list than the buffer holds. Nothing of it has been counted: try a shorter one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow {
    /// About how many inputs would fit.
    pub fitting: u128,
}

/// A grid's kernel on the GPU, with its own queue and buffers. Each thread needs its own.
#[derive(Debug)]
pub struct GpuScan {
    gpu: Gpu,
    kernel: Function,
    shape: Shape,
    totals: Buffer<u64>,
    list: Buffer<u64>,
}

/// What a launch must know of its kernel.
#[derive(Clone, Copy, Debug)]
struct Shape {
    columns: u128,
    /// The columns of one block.
    tile: u64,
    neighbours: Option<Neighbours>,
}

impl GpuScan {
    /// Compiles `source`. One call of [`GpuScan::run`] can list `capacity` inputs.
    pub fn new(gpu: &Gpu, source: &GridSource, capacity: usize) -> Result<Self, CudaError> {
        let kernel =
            gpu.load(&source.compile(gpu.compiler()?, gpu.architecture())?)?.function("halfway_scan")?;
        let tile = u64::from(THREADS) * source.width as u64;
        let shape = Shape { columns: source.columns, tile, neighbours: source.neighbours };
        Self::on_own_queue(gpu, kernel, shape, capacity)
    }

    /// The same kernel, for another thread, with room to list `capacity` inputs.
    pub fn fork(&self, capacity: usize) -> Result<Self, CudaError> {
        Self::on_own_queue(&self.gpu, self.kernel.clone(), self.shape, capacity)
    }

    fn on_own_queue(gpu: &Gpu, kernel: Function, shape: Shape, capacity: usize) -> Result<Self, CudaError> {
        let gpu = gpu.fork()?;
        let (totals, list) = (gpu.zeros(FIRST_COUNTER + COUNTERS)?, gpu.zeros(2 * capacity.max(1))?);
        Ok(Self { gpu, kernel, shape, totals, list })
    }

    fn capacity(&self) -> usize {
        self.list.capacity() / 2
    }

    /// Compares the inputs with these numbers. A range of one input never overflows. Once `is_stopped`, a
    /// long launch is given up, as by [`Gpu::wait`].
    pub fn run(
        &mut self,
        inputs: Range<u128>,
        listing: Listing,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Result<Found, Overflow>, CudaError> {
        let length = inputs.end - inputs.start;
        if length > MOST_INPUTS {
            return Ok(Err(Overflow { fitting: MOST_INPUTS }));
        }
        let mut found = Found { counters: vec![0; COUNTERS], ..Found::default() };
        for (rows, columns) in rectangles(inputs, self.shape.columns) {
            let totals = self.launch(&rows, &columns, listing, is_stopped)?;
            let listed = totals[LISTED] as usize;
            if listed > self.capacity() {
                // Half of what would just fit, since cases come in clusters.
                return Ok(Err(Overflow {
                    fitting: (length * self.capacity() as u128 / (2 * listed as u128)).max(1),
                }));
            }
            found.disagreements += totals[DISAGREEMENTS];
            found.nonfinite += totals[NONFINITE];
            found.load = found.load.max(listed);
            found.counters.iter_mut().zip(&totals[FIRST_COUNTER..]).for_each(|(sum, count)| *sum += count);
            let counters = self.shape.neighbours.iter().flat_map(|neighbours| neighbours.counters);
            for (counter, count) in counters.zip(&totals[NEIGHBOURS]) {
                found.disagreements += count;
                found.counters[counter] += if listing == Listing::Nothing { 0 } else { *count };
            }
            let mut entries = self.gpu.download(&self.list, 2 * listed)?;
            let entries = entries.as_chunks_mut::<2>().0;
            entries.sort_unstable();
            let width = (columns.end - columns.start) as u64;
            for &mut [at, tag] in entries {
                let number = (rows.start + u128::from(at / width)) * self.shape.columns
                    + columns.start
                    + u128::from(at % width);
                if listing == Listing::All || tag >= totals[BEST_LOW] {
                    found.listed.push(Listed { number, is_counted: tag != UNSETTLED });
                }
            }
        }
        Ok(Ok(found))
    }

    fn launch(
        &mut self,
        rows: &Range<u128>,
        columns: &Range<u128>,
        listing: Listing,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Vec<u64>, CudaError> {
        let (height, width) = ((rows.end - rows.start) as u64, (columns.end - columns.start) as u64);
        let tiles = width.div_ceil(self.shape.tile);
        let wanted = BLOCKS_PER_MULTIPROCESSOR * u64::from(self.gpu.multiprocessors());
        let rows_per_block =
            (height * tiles / wanted).next_power_of_two().clamp(THREADS.into(), MOST_ROWS_PER_BLOCK);
        let reach = self.shape.neighbours.map_or(0.0, |neighbours| reach(neighbours, listing));
        let (listing, floor) = match listing {
            Listing::Nothing => (0, f64::INFINITY),
            Listing::Worst(floor) => (1, floor.max(0.0).abs()),
            Listing::All => (2, f64::INFINITY),
        };
        let halves = |number: u128| [(number >> 64) as u64, number as u64];
        let arguments = [
            &halves(rows.start)[..],
            &[height],
            &halves(columns.start),
            &[width, rows_per_block, listing, floor.to_bits(), reach.to_bits(), self.capacity() as u64],
            &[self.totals.address(), self.list.address()],
        ];
        self.gpu.clear(&mut self.totals)?;
        let blocks = (tiles * height.div_ceil(rows_per_block)) as u32;
        self.gpu.launch(&self.kernel, blocks, THREADS, &arguments.concat())?;
        self.gpu.wait(is_stopped)?;
        self.gpu.download(&self.totals, FIRST_COUNTER + COUNTERS)
    }
}

/// Twice the distance from the quotient, in ulps, below which a neighbour need not be listed.
fn reach(neighbours: Neighbours, listing: Listing) -> f64 {
    const OF_ALL: f64 = 3.0;
    match listing {
        Listing::Nothing => OF_ALL,
        Listing::Worst(floor) if neighbours.is_exact && floor > 0.5 => OF_ALL.min(2.0 * floor.next_down()),
        Listing::Worst(floor) if floor > 1.0 => OF_ALL,
        Listing::Worst(_) | Listing::All => 0.0,
    }
}

/// A range of inputs as rows and columns: the rest of a row, whole rows, and the start of a row.
fn rectangles(inputs: Range<u128>, columns: u128) -> Vec<(Range<u128>, Range<u128>)> {
    let (mut next, mut rectangles) = (inputs.start, Vec::new());
    while next < inputs.end {
        let (row, column, left) = (next / columns, next % columns, inputs.end - next);
        let (height, width) = if column == 0 && left >= columns {
            (left / columns, columns)
        } else {
            (1, left.min(columns - column))
        };
        rectangles.push((row..row + height, column..column + width));
        next += height * width;
    }
    rectangles
}

#[cfg(test)]
mod tests {
    #[test]
    fn rectangles_cover_a_range_in_order() {
        for (start, end) in (0..23).flat_map(|start| (start..23).map(move |end| (start, end))) {
            let rectangles = super::rectangles(start..end, 5);
            assert!(rectangles.len() <= 3);
            let numbers = rectangles.into_iter().flat_map(|(rows, columns)| {
                rows.flat_map(move |row| columns.clone().map(move |column| 5 * row + column))
            });
            assert!(numbers.eq(start..end));
        }
    }
}
