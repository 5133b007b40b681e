//! Inputs whose values are equally hard, by an exact identity of the formula. One *source* segment is searched
//! for all of them, and its results are carried to its *replicas*.
//!
//! - An odd or an even formula has the same magnitude at `x` and `-x`.
//! - If `f(2^a x) = 2^r f(x)`, then `z` is the same at both, as long as neither value is subnormal or overflows.
//! - `log2(2^n x) = n + log2(x)`, so `z` differs only by an even integer and a sign while the ulp stays the same.
//! - `exp2(n + x) = 2^n exp2(x)`, and each input of magnitude above 1 is an integer away from one in `(1, 2)`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use halfway_float::{Float, Format};
use halfway_functions::{Base, Family};
use halfway_oracle::taylor::{Image, Real, Symmetries};
use halfway_search::run::Fingerprint;
use rayon::prelude::*;

use crate::grid::{Grid, Region, Segment};
use crate::hardness::Scale;
use crate::problem::Problem;
use crate::search::enclose;

/// Each unit of the argument of `exp2` is a replica, so they are taken only below two to this power.
const MOST_UNIT_BITS: i32 = 15;

/// Evenly spaced inputs of a source, and the successive inputs that are as hard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Replica {
    /// The first and the last input of the source. They are two to the power `stride_bits` apart.
    sources: (u128, u128),
    stride_bits: u32,
    /// The input that goes with the first, and whether the others are below it.
    first: u128,
    descends: bool,
}

impl Replica {
    /// All of a source, input by input, from the pattern `first` on.
    pub fn whole(source: Segment, first: u128) -> Self {
        Self { sources: (source.first, source.last()), stride_bits: 0, first, descends: false }
    }

    /// Whether it is such a one, so that every count of the source holds for it.
    pub fn is_whole(&self, source: Segment) -> bool {
        *self == Self::whole(source, self.first)
    }

    /// The least and the greatest input that go with those of an inclusive run of the source.
    pub fn of(&self, (first, last): (u128, u128)) -> Option<(u128, u128)> {
        let (start, end) = self.sources;
        let low = first.saturating_sub(start).div_ceil(1 << self.stride_bits);
        let high = last.min(end).checked_sub(start)? >> self.stride_bits;
        (low <= high).then(|| match self.descends {
            true => (self.first - high, self.first - low),
            false => (self.first + low, self.first + high),
        })
    }

    pub fn add_to(&self, fingerprint: &mut Fingerprint) {
        let Self { sources, stride_bits, first, descends } = *self;
        fingerprint.number(sources.0).number(sources.1).number(stride_bits).number(first).number(descends);
    }
}

/// A segment to search, and where its results hold. That need not be on the segment itself.
pub(crate) type Source = (Segment, Vec<Replica>);

/// A segment that stands for itself alone.
pub(crate) fn alone(segment: Segment) -> Source {
    (segment, vec![Replica::whole(segment, segment.first)])
}

/// Two segments of one class are equally hard wherever their fractions are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// The bits above the fraction; without the sign if that does not matter.
    Binade(u128),
    /// The sign if it matters, and the exponent modulo the period of the scaling.
    Scaled { negative: bool, phase: i32 },
    /// The power that scales a logarithm to `z`.
    Logarithm(i32),
}

fn family(problem: &Problem) -> Option<Family> {
    Some(problem.structure.lone_function?.unary()?.family)
}

/// The exponent of a normal number.
fn exponent(format: Format, input: u128) -> Option<i32> {
    let exact = Float::from_bits(format, input).exact()?;
    (exact.significand > format.fraction_mask()).then(|| exact.exponent + format.precision() as i32 - 1)
}

fn class(problem: &Problem, symmetries: Symmetries, segment: Segment) -> Class {
    let (format, first) = (problem.input, Float::from_bits(problem.input, segment.first));
    let mirrors = symmetries.is_odd_or_even && !first.is_nan();
    let binade =
        Class::Binade(if mirrors { first.abs().bits() } else { segment.first } & !format.fraction_mask());
    let is_logarithm = family(problem) == Some(Family::Logarithm(Base::Whole(2)));
    let Some(exponent) =
        exponent(format, segment.first).filter(|_| is_logarithm || symmetries.period.is_some())
    else {
        return binade;
    };
    let grid = Grid::plain(format, segment);
    let span = grid.span(&Region::row(0, 0..segment.length as i128));
    let precision = problem.precision_for(format.precision());
    let Image::Real(Real { range, .. }) = enclose(problem, &grid, &span, precision, false) else {
        return binade;
    };
    let Some(scale) = Scale::of(&range, problem.result) else { return binade };
    let is_normal =
        range.abs().low.value.get_exp().is_some_and(|above| above > problem.result.min_exponent());
    match symmetries.period {
        Some(period) if is_normal => {
            Class::Scaled { negative: first.is_negative() && !mirrors, phase: exponent.rem_euclid(period) }
        }
        // A power of two has an exact value, which may be at the very end of a binade.
        None if scale.spread == 0 && scale.power >= 1 && segment.first & format.fraction_mask() != 0 => {
            Class::Logarithm(scale.power)
        }
        _ => binade,
    }
}

/// The sources of some segments, in ascending order. Where a source is one of its own replicas, it is the least.
/// They are not all there once `stop` is set.
pub(crate) fn sources(problem: &Problem, mut segments: Vec<Segment>, stop: &AtomicBool) -> Vec<Source> {
    let mut sources = Vec::new();
    if family(problem) == Some(Family::Exponential(Base::Whole(2))) {
        sources.extend(shifts(problem, &mut segments));
    }
    let symmetries = Symmetries::of(problem.oracle.formula().terms(), &problem.structure);
    let classed = |segment| (class(problem, symmetries, segment), segment);
    let classed: Vec<_> =
        segments.into_par_iter().filter(|_| !stop.load(Ordering::Relaxed)).map(classed).collect();
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    classed.into_iter().for_each(|(class, segment)| classes.entry(class).or_default().push(segment));
    let mask = problem.input.fraction_mask();
    for members in classes.into_values() {
        // Between two cuts, each member has every fraction or none.
        let fractions = |segment: &Segment| segment.first & mask..(segment.first & mask) + segment.length;
        let cuts: BTreeSet<_> =
            members.iter().map(fractions).flat_map(|range| [range.start, range.end]).collect();
        for (&start, &end) in cuts.iter().zip(cuts.iter().skip(1)) {
            let holders = members.iter().filter(|member| fractions(member).contains(&start));
            let firsts: Vec<_> = holders.map(|member| member.first & !mask | start).collect();
            let Some(&first) = firsts.iter().min() else { continue };
            let source = Segment { first, length: end - start };
            sources.push((source, firsts.into_iter().map(|first| Replica::whole(source, first)).collect()));
        }
    }
    sources.sort_by_key(|(segment, _)| segment.first);
    sources
}

/// For `exp2`: the inputs in `(1, 2)` as the source of those that are an integer away, if that saves work. The
/// integers themselves, and the inputs whose value is subnormal or overflows, stay among the segments.
fn shifts(problem: &Problem, segments: &mut Vec<Segment>) -> Option<Source> {
    let (format, result) = (problem.input, problem.result);
    let (fraction_bits, mask) = (format.precision() as i32 - 1, format.fraction_mask());
    let is_normal = |binade: i128| {
        (i128::from(result.min_exponent())..=i128::from(result.max_exponent())).contains(&binade)
    };
    let one = halfway_float::Type::from(format).parse("1").ok()?.bits;
    if exponent(format, one) != Some(0) || exponent(format, one + mask) != Some(0) || !is_normal(1) {
        return None;
    }
    let (mut kept, mut replicas, mut work) = (Vec::<Segment>::new(), Vec::new(), 0.0);
    for &segment in segments.iter() {
        let Some(power) = exponent(format, segment.first)
            .filter(|power| (0..MOST_UNIT_BITS.min(fraction_bits)).contains(power))
        else {
            kept.push(segment);
            continue;
        };
        let negative = Float::from_bits(format, segment.first).is_negative();
        let unit_mask = mask >> power;
        let mut first = segment.first;
        while first <= segment.last() {
            let whole = (((first & mask) + mask + 1) >> (fraction_bits - power)) as i128;
            let is_shifted = is_normal(if negative { -whole - 1 } else { whole });
            let last = match () {
                // Values only move farther out of range as the magnitude grows.
                _ if !is_shifted => segment.last(),
                _ if first & unit_mask == 0 => first,
                _ => segment.last().min(first | unit_mask),
            };
            if is_shifted && first & unit_mask != 0 {
                let [low, high] = [first, last].map(|input| (input & unit_mask) << power);
                replicas.push(match negative {
                    true => Replica {
                        sources: (one + mask + 1 - high, one + mask + 1 - low),
                        stride_bits: power as u32,
                        first: last,
                        descends: true,
                    },
                    false => Replica {
                        sources: (one + low, one + high),
                        stride_bits: power as u32,
                        first,
                        descends: false,
                    },
                });
                // Twice the ulp bends four times as much, and the cost goes with the cube root of the bend.
                work += (last - first + 1) as f64 * f64::exp2(2.0 * f64::from(power) / 3.0);
            } else {
                kept.push(Segment { first, length: last - first + 1 });
            }
            first = last + 1;
        }
    }
    let first = replicas.iter().map(|replica| replica.sources.0).min()?;
    let last = replicas.iter().map(|replica| replica.sources.1).max()?;
    let source = Segment { first, length: last - first + 1 };
    if work <= source.length as f64 {
        return None;
    }
    *segments = kept;
    Some((source, replicas))
}
