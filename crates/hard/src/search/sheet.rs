//! From a region's polynomial to the strips that the vector loop searches, by tabulated differences.
//!
//! A *sheet* is a run of strips, each of intervals, each of points. The point `u` of interval `j` of strip `s`
//! has the position `centre + s across + (j n + u) step`. Expanding the polynomial in the three gives each
//! coefficient of a [`Strip`] as a polynomial in `s`. These matter only modulo 1, so they are held as 128-bit
//! fractions, and their forward differences carry them from strip to strip with wrapping additions and no
//! further error.

use std::ops::Range;

use halfway_engine::cuda::CudaError;
use halfway_lattice::lefevre::{Hit, LANES, Sieve, Simd, Strip};
use halfway_oracle::taylor::DEGREE;
use rug::Integer;

use super::{Halt, Piece, Searcher, Step};
use crate::cost;
use crate::expansion::{Expansion, SLACK, shifted, upper};
use crate::gpu::GpuSieve;
use crate::grid::{Region, length};

/// The most intervals in a strip. Its set-up is then a fiftieth of its cost.
pub(crate) const MOST_INTERVALS: i128 = 2048;

/// The most strips in a sheet. With `|s| <= 2^11`, rounding a coefficient of `s^8` costs `2^-41`.
pub(crate) const MOST_STRIPS: i128 = 4096;

/// The error that a strip's missing terms may add, times the length of an interval. Each interval then has
/// at most `2^-12` false candidates, which the exact polynomial turns away.
const TRUNCATION: f64 = 1.0 / 8192.0;

/// A batch that spans several binades is searched again in parts if MPFR would have to grade more hits than
/// this. They cost as much as that many parts' models.
const MOST_GRADED: usize = 512;

/// What runs the vector loop.
pub(crate) enum Processor {
    Cpu(Simd),
    Gpu(Box<GpuSieve>),
}

/// The sizes within a strip.
#[derive(Clone, Copy, Debug)]
struct Shape {
    reach: u32,
    intervals: i128,
    /// A bound on the terms that a strip leaves out.
    truncation: f64,
}

impl Shape {
    /// The longest strips that are accurate enough, up to `longest` points.
    fn new(expansion: &Expansion, step: &Integer, reach: u32, longest: i128) -> Self {
        let mut shape = Self { reach, intervals: 1, truncation: 0.0 };
        shape.intervals =
            (longest as u128).div_ceil(shape.interval() as u128).clamp(1, MOST_INTERVALS as u128) as i128;
        loop {
            // A strip has the terms `j^i u^l` with `i + l <= 4` and `l <= 1`, and `u^2`.
            let bounds = expansion.derivative_bounds(step, shape.points() as f64);
            let (b, h) = ((shape.intervals / 2 * shape.interval()) as f64, f64::from(shape.reach));
            let high: f64 = (5..=DEGREE).map(|d| bounds[d] * (b + h).powi(d as i32)).sum();
            let bent = h * h * (bounds[3] * (3.0 * b + h) + bounds[4] * (6.0 * b * b + 4.0 * b * h + h * h));
            shape.truncation = (high + bent) * SLACK;
            if shape.truncation * shape.interval() as f64 <= TRUNCATION {
                return shape;
            }
            if shape.intervals > 1 {
                shape.intervals = (shape.intervals + 1) / 2;
            } else {
                shape.reach /= 2;
            }
        }
    }

    /// The points in an interval.
    fn interval(&self) -> i128 {
        (2 * self.reach).max(1).into()
    }

    /// The points in a strip.
    fn points(&self) -> i128 {
        self.intervals * self.interval()
    }

    /// How far into a strip its centre lies.
    fn centre(&self) -> i128 {
        self.intervals / 2 * self.interval() + i128::from(self.reach)
    }
}

/// Strips that lie end to end along one row, or side by side, one in each row.
struct Sheet {
    region: Region,
    shape: Shape,
}

impl Sheet {
    /// How far the row and the column move from one strip to the next.
    fn stride(&self) -> (i128, i128) {
        if length(&self.region.rows) == 1 { (0, self.shape.points()) } else { (1, 0) }
    }

    fn strips(&self) -> i128 {
        length(&self.region.rows) * ((length(&self.region.columns) - 1) / self.shape.points() + 1)
    }

    /// The row and the column of a strip's centre.
    fn centre(&self, strip: i128) -> (i128, i128) {
        let (down, along) = self.stride();
        (
            self.region.rows.start + strip * down,
            self.region.columns.start + strip * along + self.shape.centre(),
        )
    }

    /// The points of some of the strips.
    fn part(&self, strips: Range<i128>) -> Region {
        let ((top, left), (bottom, right)) = (self.centre(strips.start), self.centre(strips.end - 1));
        let end = self.region.columns.end.min(right - self.shape.centre() + self.shape.points());
        Region { rows: top..bottom + 1, columns: left - self.shape.centre()..end }
    }
}

/// The forward differences of a polynomial, modulo 1, in units of `2^-128`.
struct Differences(Vec<u128>);

impl Differences {
    fn new(terms: &[u128], first: i128) -> Self {
        let at = |s: i128| {
            terms.iter().rev().fold(0u128, |sum, &term| sum.wrapping_mul(s as u128).wrapping_add(term))
        };
        let length = terms.iter().rposition(|&term| term != 0).map_or(1, |last| last + 1);
        let mut table: Vec<_> = (first..).take(length).map(at).collect();
        for order in 1..length {
            (order..length).rev().for_each(|i| table[i] = table[i].wrapping_sub(table[i - 1]));
        }
        Self(table)
    }

    /// The next value, between -1/2 and 1/2, after three roundings.
    fn next(&mut self) -> f64 {
        const WORD: f64 = 1.0 / (1u128 << 64) as f64;
        let value = self.0[0];
        (1..self.0.len()).for_each(|i| self.0[i - 1] = self.0[i - 1].wrapping_add(self.0[i]));
        let high = (value.wrapping_add(1 << 63) >> 64) as i64;
        (high as f64 + value as i64 as f64 * WORD) * WORD
    }
}

fn binomial(n: usize, k: usize) -> u32 {
    (0..k).fold(1, |product, i| product * (n - i) / (i + 1)) as u32
}

/// The strips of a sheet, and a bound on what rounding their tables costs.
fn tabulate(
    sheet: &Sheet,
    expansion: &Expansion,
    centre: &Integer,
    across: &Integer,
    step: &Integer,
) -> (Vec<Strip>, f64) {
    let count = sheet.strips();
    let shape = sheet.shape;
    let terms = shifted(&expansion.terms, &Integer::from(centre - &expansion.centre));
    let fraction_bits = expansion.fraction_bits;
    let interval = Integer::from(step * shape.interval());
    let mut rounding = 0.0;
    // The coefficient of `j^i u^l`, as a polynomial in `s`.
    let mut table = |i: usize, l: usize| {
        let mut factor =
            (0..i).map(|_| &interval).chain((0..l).map(|_| step)).product::<Integer>() * binomial(i + l, l);
        let mut weight =
            ((shape.intervals / 2) as f64).powi(i as i32) * f64::from(shape.reach).powi(l as i32);
        let mut fractions = Vec::new();
        // The weight bounds `|j^i u^l|`. If it is zero, so is that monomial throughout, and no term matters.
        let contributing = if weight > 0.0 { terms.get(i + l..).unwrap_or_default() } else { &[] };
        for (m, term) in contributing.iter().enumerate() {
            let exact = (Integer::from(term * &factor) * binomial(i + l + m, m)) << 128u32;
            let rest = Integer::from(exact.keep_signed_bits_ref(fraction_bits));
            rounding += upper(&rest, -i64::from(fraction_bits) - 128) * weight;
            fractions.push(((exact - rest) >> fraction_bits).to_u128_wrapping());
            factor *= across;
            weight *= (count / 2) as f64;
        }
        Differences::new(&fractions, -(count / 2))
    };
    let mut value: [_; 5] = std::array::from_fn(|i| table(i, 0));
    let mut slope: [_; 4] = std::array::from_fn(|i| table(i, 1));
    let mut curve = table(0, 2);
    let strip = |_| Strip {
        value: value.each_mut().map(Differences::next),
        slope: slope.each_mut().map(Differences::next),
        curve: curve.next(),
    };
    ((0..count).map(strip).collect(), rounding * SLACK)
}

/// Successive parts of a range, each `size` long but the last.
fn parts(range: &Range<i128>, size: i128) -> impl Iterator<Item = Range<i128>> + use<> {
    let end = range.end;
    std::iter::successors(Some(range.start), move |start| Some(start + size))
        .take_while(move |&start| start < end)
        .map(move |start| start..end.min(start + size))
}

impl Searcher<'_> {
    pub(super) fn sieve(&mut self, region: &Region, piece: &Piece, reach: u32) -> Step {
        let (rows, columns) = (length(&region.rows), length(&region.columns));
        let shape = |longest| Shape::new(&piece.expansion, &self.grid.position.column, reach, longest);
        let side_by_side = shape(columns);
        if rows > 1 && rows * side_by_side.points() >= columns {
            for columns in parts(&region.columns, side_by_side.points()) {
                self.sheet(
                    &Sheet { region: Region { rows: region.rows.clone(), columns }, shape: side_by_side },
                    piece,
                )?;
            }
            return Ok(());
        }
        // Short enough to fill the lanes.
        let shape = shape(columns / LANES as i128 + 1);
        for (row, columns) in self.grid.rows(region) {
            for columns in parts(&columns, MOST_STRIPS * shape.points()) {
                self.sheet(&Sheet { region: Region::row(row, columns), shape }, piece)?;
            }
        }
        Ok(())
    }

    fn sheet(&mut self, sheet: &Sheet, piece: &Piece) -> Step {
        let (expansion, shape, position) = (&piece.expansion, sheet.shape, &self.grid.position);
        let ((down, along), (row, column)) = (sheet.stride(), sheet.centre(sheet.strips() / 2));
        let across = Integer::from(&position.row * down) + &position.column * along;
        let (strips, rounding) =
            tabulate(sheet, expansion, &self.grid.position(row, column), &across, &position.column);
        let error = (expansion.error_bound() + shape.truncation + rounding) * SLACK;
        let distance = (self.window(expansion.scale) + error) * SLACK;
        let Some(sieve) = Sieve::new(&strips, shape.intervals as u32, shape.reach, distance) else {
            return self.split(&sheet.region, piece.precision, 1);
        };
        let mut from_gpu = match self.processor {
            Processor::Gpu(gpu) => {
                match gpu.run(&sieve, &strips, &|| self.listener.is_stopped(self.tally.work)) {
                    Ok(hits) => hits,
                    Err(CudaError::Stopped) => return Err(Halt::Stopped),
                    Err(error) => return Err(Halt::Failed(error.into())),
                }
            }
            Processor::Cpu(_) => None,
        };
        if let Some(hits) = &mut from_gpu {
            hits.sort_unstable_by_key(|hit| std::cmp::Reverse(hit.strip));
        }
        let simd = if let Processor::Cpu(simd) = *self.processor { simd } else { Simd::best() };
        let mut hits = Vec::new();
        for batch in parts(&(0..sheet.strips()), LANES as i128) {
            self.spend(length(&batch) as f64 * (cost::STRIP + shape.intervals as f64))?;
            match &mut from_gpu {
                Some(all) => {
                    hits.extend(all.drain(all.partition_point(|hit| i128::from(hit.strip) >= batch.end)..))
                }
                None => {
                    sieve.run(&strips[batch.start as usize..batch.end as usize], simd, &mut hits);
                    hits.iter_mut().for_each(|hit| hit.strip += batch.start as u32);
                }
            }
            if expansion.scale.spread > 0 && hits.len() > MOST_GRADED {
                hits.clear();
                self.split(&sheet.part(batch), piece.precision, 1)?;
            }
            hits.sort_unstable_by_key(|hit| (hit.strip, hit.interval, hit.point.map(|point| point.0)));
            hits.drain(..).try_for_each(|hit| self.hit(hit, sheet, piece, error + sieve.error))?;
        }
        Ok(())
    }

    fn hit(&mut self, hit: Hit, sheet: &Sheet, piece: &Piece, error: f64) -> Step {
        let (row, centre) = sheet.centre(hit.strip.into());
        let centre = centre + i128::from(hit.interval) * sheet.shape.interval();
        let end = sheet.region.columns.end;
        match hit.point {
            Some((u, _)) if centre + i128::from(u) >= end => Ok(()),
            Some((u, distance)) => {
                self.candidate(row, centre + i128::from(u), piece, Some((distance, error)))
            }
            None => {
                let reach = i128::from(sheet.shape.reach);
                let crowded = self.grid.trimmed(&Region::row(row, centre - reach..end.min(centre + reach)));
                self.lines(row, crowded.columns, piece)
            }
        }
    }
}
