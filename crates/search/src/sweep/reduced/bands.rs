//! An argument's values, cut into bands of one sign and one binade.

use std::collections::HashMap;

use halfway_analysis::Stratum;
use halfway_float::{Class, Encoding, Exact, Float, Format, Type};

use crate::Values;
use crate::sweep::grid::Axis;

/// A band has at most 2 to this many values, so that one row takes milliseconds.
const BAND_BITS: u32 = 24;
const MOST_BANDS: usize = 1 << 13;

/// Consecutive values of a variable that one [`Stratum`] describes.
#[derive(Clone, Debug)]
pub(super) struct Band {
    pub stratum: Stratum,
    /// Equal for the bands of a variable whose values correspond one to one, up to sign and scale.
    pub shape: u32,
    pub axis: Axis,
    /// The position of its first value among the variable's.
    pub start: u128,
}

/// The bands of an argument, in order; `None` if there are too many, or binary64 cannot hold the format.
pub(super) fn bands(values: &Values) -> Option<Vec<Band>> {
    let ty = values.ty();
    if ty
        .format()
        .is_some_and(|format| format.precision() > 53 || format.encoding() == Encoding::ExplicitLeadingBit)
    {
        return None;
    }
    let (mut bands, mut shapes, mut start) = (Vec::new(), HashMap::new(), 0);
    while start < values.len() {
        let first = values.nth(start);
        let own = values.intersection(&Values::from_runs(ty, [first..=last_of_band(ty, first)])?)?;
        let (stratum, significand_mask) = match ty {
            Type::Float(format) => {
                (stratum(format, first, own.nth(own.last_index())), format.fraction_mask())
            }
            Type::Int(_) => (Stratum::Integers, ty.mask()),
        };
        let runs: Vec<_> = own
            .runs()
            .iter()
            .map(|run| (run.start() & significand_mask, run.end() & significand_mask))
            .collect();
        let (class, next) =
            (ty.format().map(|format| Float::from_bits(format, first).class()), shapes.len() as u32);
        let (shape, count) = (*shapes.entry((class, runs)).or_insert(next), own.len());
        bands.push(Band { stratum, shape, axis: Axis::Values(own), start });
        start += count;
        if bands.len() > MOST_BANDS {
            return None;
        }
    }
    Some(bands)
}

/// The last pattern that could share a band with `first`.
fn last_of_band(ty: Type, first: u128) -> u128 {
    let block = (first | ((1 << BAND_BITS) - 1)).min(ty.mask());
    let Type::Float(format) = ty else { return block };
    let (class, last) =
        (|bits| Float::from_bits(format, bits).class(), block.min(first | format.fraction_mask()));
    match class(first) {
        Class::Zero | Class::Infinite => first,
        own => last - u128::from(class(last) != own),
    }
}

fn stratum(format: Format, first: u128, last: u128) -> Stratum {
    let [first, last] = [first, last].map(|bits| Float::from_bits(format, bits));
    let (negative, fraction_bits) = (first.is_negative(), format.fraction_bits());
    match first.exact().zip(last.exact()) {
        _ if first.is_zero() => Stratum::Zero(negative),
        Some((low, high)) => {
            let exponent = low.exponent + fraction_bits as i32;
            let [low, high] = [low, high].map(|x| significand(x.significand, fraction_bits));
            Stratum::Scaled { negative, exponent, bounds: (low, high), fraction_bits }
        }
        None if first.is_nan() => Stratum::Nan,
        None => Stratum::Infinite(negative),
    }
}

/// `bits / 2^fraction_bits`, for at most 53 bits.
pub(super) fn significand(bits: u128, fraction_bits: u32) -> f64 {
    Exact::new(false, bits, -(fraction_bits as i32)).round(Format::F64, Default::default()).value.to_f64()
}
