//! The vector loops on an NVIDIA GPU. The host makes the tables and confirms the hits, as it does for its
//! own loops, so the GPU adds no bound of its own to the proof.

use halfway_engine::cuda::{Buffer, CudaError, Function, Gpu};
use halfway_lattice::farey::{self, Walk};
use halfway_lattice::lefevre::{Hit, Sieve, Strip};

use crate::curves::Curves;
use crate::search::MOST_STRIPS;

const SIEVE: &str = include_str!("sieve.cu");
const WALK: &str = include_str!("walk.cu");

/// The error bounds count each rounding as it is written.
const FLAGS: [&str; 1] = ["--fmad=false"];

/// The intervals that one thread takes. Its first basis costs as much as six of them.
const STRETCH: u32 = 64;

const THREADS_PER_BLOCK: u32 = 128;

/// A block of the walk is one warp: a few warps take far longer than the rest, and would hold up their blocks.
const WALK_BLOCK: u32 = 32;

/// The room for hits. A sheet with more goes to the CPU, which has to look at each of them anyway.
const CAPACITY: usize = 1 << 18;

/// The hits that come back with their count, which saves most launches a second copy.
const USUAL_HITS: usize = 2048;

/// A sheet with fewer intervals, or steps, takes the CPU less time than a launch does.
const LEAST_INTERVALS: f64 = 32_768.0;

/// The numbers in a strip.
const STRIP_WORDS: usize = size_of::<Strip>() / size_of::<f64>();

/// The words of the `Job` of the walk. The last is the count of hits.
const JOB_WORDS: usize = Curves::WORDS + 3;

/// A GPU with the loops loaded.
pub(crate) struct GpuKernel {
    gpu: Gpu,
    sieve: Function,
    walk: Function,
}

impl GpuKernel {
    pub fn open() -> Result<Self, CudaError> {
        let gpu = Gpu::open()?;
        let sieve = gpu.compile(SIEVE, &FLAGS)?.function("search")?;
        let walk = gpu.compile(WALK, &FLAGS)?.function("walk")?;
        Ok(Self { gpu, sieve, walk })
    }

    pub fn name(&self) -> &str {
        self.gpu.name()
    }

    /// A queue and buffers for one thread.
    pub fn sieve(&self) -> Result<GpuSieve, CudaError> {
        let gpu = self.gpu.fork()?;
        let (strips, hits) =
            (gpu.zeros(MOST_STRIPS as usize * STRIP_WORDS)?, gpu.zeros(JOB_WORDS + 2 * CAPACITY)?);
        Ok(GpuSieve { gpu, sieve: self.sieve.clone(), walk: self.walk.clone(), strips, hits })
    }
}

/// One thread's way to the GPU.
pub(crate) struct GpuSieve {
    gpu: Gpu,
    sieve: Function,
    walk: Function,
    strips: Buffer<f64>,
    hits: Buffer<u64>,
}

impl GpuSieve {
    /// The hits of a sheet, in no order; `None` if the CPU had better search it.
    pub fn run(
        &mut self,
        sieve: &Sieve,
        strips: &[Strip],
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<Hit>>, CudaError> {
        if strips.len() as f64 * sieve.intervals < LEAST_INTERVALS {
            return Ok(None);
        }
        self.gpu.write(&mut self.strips, &words(strips))?;
        self.gpu.write(&mut self.hits, &[0])?;
        let buffers = [self.strips.address(), strips.len() as u64, self.hits.address(), CAPACITY as u64];
        let arguments: Vec<_> = buffers.into_iter().chain(constants(sieve).map(f64::to_bits)).collect();
        let blocks = threads(sieve, strips).div_ceil(THREADS_PER_BLOCK);
        self.gpu.launch(&self.sieve, blocks, THREADS_PER_BLOCK, &arguments)?;
        self.hits(1, decode, is_stopped)
    }

    /// The same for the Farey walk. A hit may come more than once.
    pub fn walk(
        &mut self,
        walk: &Walk,
        curves: &Curves,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<farey::Hit>>, CudaError> {
        if f64::from(curves.count) * walk.steps() < LEAST_INTERVALS {
            return Ok(None);
        }
        self.gpu.write(&mut self.hits, &job(curves))?;
        let arguments: Vec<_> = std::iter::once(self.hits.address()).chain(walk_constants(walk)).collect();
        self.gpu.launch(&self.walk, curves.count.div_ceil(WALK_BLOCK), WALK_BLOCK, &arguments)?;
        self.hits(JOB_WORDS, decode_point, is_stopped)
    }

    /// Waits for a launch, and reads the hits from word `start` on. Their count is the word before.
    fn hits<T>(
        &self,
        start: usize,
        decode: fn(u64, u64) -> T,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<T>>, CudaError> {
        self.gpu.wait(is_stopped)?;
        let mut words = self.gpu.download(&self.hits, start + 2 * USUAL_HITS)?;
        let count = words[start - 1] as usize;
        if count > CAPACITY {
            return Ok(None);
        } else if count > USUAL_HITS {
            words = self.gpu.download(&self.hits, start + 2 * count)?;
        }
        Ok(Some(words[start..][..2 * count].chunks(2).map(|pair| decode(pair[0], pair[1])).collect()))
    }
}

fn words(strips: &[Strip]) -> Vec<f64> {
    let mut words = Vec::with_capacity(strips.len() * STRIP_WORDS);
    for strip in strips {
        words.extend(strip.value.iter().chain(&strip.slope).chain([&strip.curve]));
    }
    words
}

/// The sieve's last arguments.
fn constants(sieve: &Sieve) -> [f64; 8] {
    let Sieve { first, intervals, reach, tolerance, width, weight, quantizer, .. } = *sieve;
    [STRETCH.into(), first, intervals, reach, tolerance, width, weight, quantizer]
}

fn threads(sieve: &Sieve, strips: &[Strip]) -> u32 {
    strips.len() as u32 * (sieve.intervals as u32).div_ceil(STRETCH)
}

/// The inverse of `report` in the sieve.
fn decode(place: u64, distance: u64) -> Hit {
    let signed = |above: u32, bits: u32| ((place << above) as i64 >> (64 - bits)) as i32;
    let distance = f64::from_bits(distance);
    Hit {
        strip: (place >> 44) as u32,
        interval: signed(20, 20),
        point: (distance >= 0.0).then(|| (signed(40, 24), distance)),
    }
}

/// The `Job` of the walk.
fn job(curves: &Curves) -> Vec<u64> {
    curves.words().chain([curves.count.into(), CAPACITY as u64, 0]).collect()
}

/// The walk's last arguments.
fn walk_constants(walk: &Walk) -> [u64; 11] {
    let Walk {
        reach,
        order,
        tolerance,
        depth,
        slack,
        slack_growth,
        flatness,
        drift,
        warp,
        blur,
        fine_blur,
        ..
    } = *walk;
    [reach, order, tolerance, depth, slack, slack_growth, flatness, drift, warp, blur, fine_blur]
        .map(f64::to_bits)
}

/// The inverse of `report` in the walk.
fn decode_point(place: u64, distance: u64) -> farey::Hit {
    farey::Hit {
        curve: (place >> 32) as u32,
        offset: (place as i32).into(),
        distance: f64::from_bits(distance),
    }
}

#[cfg(test)]
mod tests;
