//! From a region's polynomial to the strips that Lefèvre's test searches, by tabulated differences.
//!
//! The point `u` of interval `j` of strip `s` lies `j n + u` columns from that strip's centre. Expanding the
//! polynomial in the three gives each coefficient of a [`Strip`] as a polynomial in `s`. These matter only
//! modulo 1, so they are held as 128-bit fractions, and their forward differences carry them from strip to strip
//! with wrapping additions and no further error.

use halfway_lattice::lefevre::{Hit, LANES, Sieve, Strip};
use halfway_oracle::taylor::DEGREE;
use rug::Integer;

use super::sheet::{Shape, Sheet, parts};
use super::{Piece, Processor, Searcher, Step};
use crate::cost;
use crate::expansion::{Expansion, SLACK, binomial, upper};
use crate::grid::{Region, length};

/// The most intervals in a strip. Its set-up is then a fiftieth of its cost.
pub(crate) const MOST_INTERVALS: i128 = 2048;

/// The most strips in a sheet. With `|s| <= 2^11`, rounding a coefficient of `s^8` costs `2^-41`.
pub(crate) const MOST_STRIPS: i128 = 4096;

/// The error that a strip's missing terms may add, times the length of an interval. Each interval then has
/// at most `2^-12` false candidates, which the exact polynomial turns away.
const TRUNCATION: f64 = 1.0 / 8192.0;

/// The longest strips that are accurate enough, up to `longest` points.
fn shape(expansion: &Expansion, reach: u32, longest: i128) -> Shape {
    let mut shape = Shape { reach, intervals: 1, truncation: 0.0 };
    shape.intervals =
        (longest as u128).div_ceil(shape.interval() as u128).clamp(1, MOST_INTERVALS as u128) as i128;
    loop {
        // A strip has the terms `j^i u^l` with `i + l <= 4` and `l <= 1`, and `u^2`.
        let bounds = expansion.derivative_bounds(shape.points() as f64);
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

/// The strips of a sheet, and a bound on what rounding their tables costs.
fn tabulate(sheet: &Sheet, expansion: &Expansion) -> (Vec<Strip>, f64) {
    let count = sheet.strips();
    let shape = sheet.shape;
    let terms = expansion.table(sheet.centre(count / 2), sheet.stride());
    let fraction_bits = expansion.fraction_bits;
    let mut rounding = 0.0;
    // The coefficient of `j^i u^l`, as a polynomial in `s`.
    let mut table = |i: usize, l: usize| {
        let factor = (0..i).fold(Integer::from(binomial(i + l, l)), |factor, _| factor * shape.interval());
        let mut weight =
            ((shape.intervals / 2) as f64).powi(i as i32) * f64::from(shape.reach).powi(l as i32);
        let mut fractions = Vec::new();
        // The weight bounds `|j^i u^l|`. If it is zero, so is that monomial throughout, and no term matters.
        let contributing = if weight > 0.0 { terms.get(i + l).map_or(&[][..], Vec::as_slice) } else { &[] };
        for term in contributing {
            let exact = Integer::from(term * &factor) << 128u32;
            let rest = Integer::from(exact.keep_signed_bits_ref(fraction_bits));
            rounding += upper(&rest, -i64::from(fraction_bits) - 128) * weight;
            fractions.push(((exact - rest) >> fraction_bits).to_u128_wrapping());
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

impl Searcher<'_> {
    pub(super) fn sieve(&mut self, region: &Region, piece: &Piece, reach: u32) -> Step {
        let shape = |longest| shape(&piece.expansion, reach, longest);
        Sheet::cover(self.grid, region, shape, LANES, MOST_STRIPS)
            .try_for_each(|sheet| self.sheet(&sheet, piece))
    }

    fn sheet(&mut self, sheet: &Sheet, piece: &Piece) -> Step {
        let (expansion, shape) = (&piece.expansion, sheet.shape);
        let (strips, rounding) = tabulate(sheet, expansion);
        let error = (expansion.error_bound() + shape.truncation + rounding) * SLACK;
        let distance = (self.window(expansion.scale) + error) * SLACK;
        let Some(sieve) = Sieve::new(&strips, shape.intervals as u32, shape.reach, distance) else {
            return self.split(&sheet.region, piece.precision, 1);
        };
        let mut from_gpu = match self.processor {
            Processor::Gpu(gpu) => gpu.run(&sieve, &strips, &|| self.listener.is_stopped(self.tally.work))?,
            Processor::Cpu(_) => None,
        };
        if let Some(hits) = &mut from_gpu {
            hits.sort_unstable_by_key(|hit| std::cmp::Reverse(hit.strip));
        }
        let simd = self.processor.simd();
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
            if self.is_better_parted(piece, hits.len()) {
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
