//! What a search that skips floods adds to its result.

use halfway_corpus::{Hardness, Peak, Reader, Summary};
use halfway_float::{Format, Type};
use halfway_hard::{Cause, Problem};
use halfway_kernel::parse_formula;
use halfway_oracle::Oracle;
use rug::Rational;
use serde::Serialize;

use super::HardCase;
use crate::{Bits, Result};

/// A constant that a flood hugs is written as a fraction if it has at most this many bits in all.
const SHORT_BITS: u32 = 24;

/// The floods, and what holds outside them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The floods, in bit-pattern order.
    pub floods: Vec<Flood>,
    /// The number of hard cases in them.
    pub flood_count: u128,
    /// The hardest case of each binade of the argument that has one, in bit-pattern order.
    pub binades: Vec<HardCase>,
    /// What decides the rounding of every input but for floods and exact values; `None` unless the search is
    /// complete.
    pub precision: Option<Precision>,
}

/// Successive inputs among which hard cases are far more common than by chance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Flood {
    /// The least bit pattern.
    pub first: Bits,
    /// The greatest.
    pub last: Bits,
    /// The number of hard cases.
    pub count: u128,
    /// Why they are hard, in words.
    pub cause: String,
}

/// An approximation with a relative error of at most `2^-N` is rounded correctly, for these `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Precision {
    /// To nearest.
    pub nearest: u32,
    /// Up, down and toward zero.
    pub directed: u32,
}

fn words(cause: Cause, variable: &str) -> String {
    let number = |value: &Rational| match value.numer().significant_bits() + value.denom().significant_bits()
    {
        ..=SHORT_BITS => value.to_string(),
        bits => format!("{:.17e}", rug::Float::with_val(bits, value)),
    };
    match cause {
        Cause::Underflow => "the value underflows".to_owned(),
        Cause::Constant(constant) => format!("the value hugs {}", number(&constant)),
        Cause::Multiple(factor) if factor == 1 => format!("the value hugs {variable}"),
        Cause::Multiple(factor) if factor == -1 => format!("the value hugs -{variable}"),
        Cause::Multiple(factor) => format!("the value hugs {} * {variable}", number(&factor)),
        Cause::Pattern => "the values keep pace with the boundaries".to_owned(),
    }
}

impl Skipped {
    /// That of a stored search, if it skipped floods.
    pub(crate) fn recorded(corpus: &Reader) -> Result<Option<Self>> {
        let header = corpus.header();
        let bits = header.settings.get("bits").and_then(|bits| bits.parse().ok());
        let (Some(spec), Some(bits), Some(format), true) =
            (&header.spec, bits, header.signature.result.format(), header.settings.contains_key("floods"))
        else {
            return Ok(None);
        };
        let names: Vec<_> =
            header.signature.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let oracle = Oracle::new(parse_formula(spec, &names)?, header.signature.clone(), header.rounding);
        let problem = Problem::from_oracle(oracle, bits)?;
        Ok(Some(Self::new(&problem, (format, bits), corpus.summary(), corpus.is_complete())))
    }

    pub(super) fn new(
        problem: &Problem,
        (format, bits): (Format, u32),
        summary: &Summary,
        is_complete: bool,
    ) -> Self {
        let (ty, variable) = (Type::from(format), &problem.signature().parameters[0].name);
        let flood = |flood: &halfway_corpus::Flood| Flood {
            first: Bits::new(ty, flood.first),
            last: Bits::new(ty, flood.last),
            count: flood.count,
            cause: words(Cause::of(problem, flood), variable),
        };
        let hardest = |peaks: &[Peak]| {
            let peak = peaks.iter().max_by_key(|peak| (peak.bits, !peak.input))?;
            Some(HardCase::new(
                ty,
                &[peak.input],
                Hardness { bits: Some(peak.bits), midpoint: peak.midpoint },
            ))
        };
        // With `k` hard bits, a value is at least `2^-(k + 2)` ulps from its boundary, and it is less than `2^p`
        // ulps in all. An input that is no case has at most `bits - 1`.
        let precision = |midpoint: bool| {
            let peaks = summary.peaks.iter().filter(|peak| peak.midpoint == midpoint);
            format.precision() + peaks.map(|peak| peak.bits).max().unwrap_or(bits - 1) + 2
        };
        Self {
            floods: summary.floods.iter().map(flood).collect(),
            flood_count: summary.floods.iter().map(|flood| flood.count).sum(),
            binades: summary.peaks.chunk_by(|a, b| a.binade == b.binade).filter_map(hardest).collect(),
            precision: is_complete
                .then(|| Precision { nearest: precision(true), directed: precision(false) }),
        }
    }
}
