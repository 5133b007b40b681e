//! What is asked: a function, a format and a number of bits.

use std::sync::OnceLock;

use halfway_engine::cuda::CudaError;
use halfway_float::{Format, Parameter, Rounding, Signature};
use halfway_oracle::Oracle;
use halfway_oracle::taylor::Structure;
use halfway_program::formula::{Formula, Term};

use crate::filter::Filter;

/// The most hard bits that a search may ask for.
pub const MAX_BITS: u32 = 1000;

/// The bits that a working precision has beyond those of the answer, against roundings on the way.
pub(crate) const GUARD_BITS: u32 = 64;

/// Why a search cannot start or go on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The stop flag was set before the search was planned.
    #[error("the search was stopped while it was being planned")]
    Interrupted,
    /// The number of bits is out of range.
    #[error("cannot search for {0} hard bits; ask for 1 to {MAX_BITS}")]
    Bits(u32),
    /// The formula is a constant, or has more than one variable, or its types are not formats.
    #[error("the formula must have exactly one floating-point variable, as `exp(x)` has")]
    NotUnivariate,
    /// Progressions were asked of a formula that has none.
    #[error(
        "the formula has no progressions; they need a variable that occurs only in sin, cos or tan of a \
         rational multiple of it, as in `sin(x)`"
    )]
    NotPeriodic,
    /// The input that picks a progression is not searched by progressions.
    #[error(
        "no progression passes through {0}; pick a finite input of the range whose binade spans many periods"
    )]
    NoProgression(String),
    /// The GPU is missing, or failed.
    #[error(transparent)]
    Gpu(#[from] CudaError),
    /// MPFR contradicted a bound that was thought proved.
    #[error("MPFR and the Taylor model disagree at {0}; this is a bug in halfway, please report it")]
    Contradiction(String),
}

/// How the points of a polynomial that are near an integer are found. Every method gives the same answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Whichever is expected to be fastest, part by part.
    #[default]
    Auto,
    /// The polynomial is evaluated on every input.
    Exhaustive,
    /// Lefèvre's test, a lattice of dimension 2.
    Lefevre,
    /// The search of Stehlé, Lefèvre and Zimmermann, a lattice of dimension 9.
    Slz,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 4] = [Self::Auto, Self::Exhaustive, Self::Lefevre, Self::Slz];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Exhaustive => "exhaustive",
            Self::Lefevre => "lefevre",
            Self::Slz => "slz",
        }
    }
}

/// A function of one variable, its formats, and the least number of hard bits that makes a case.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) oracle: Oracle,
    pub(crate) input: Format,
    pub(crate) result: Format,
    pub(crate) bits: u32,
    pub(crate) structure: Structure,
    /// Compiled when it is first needed.
    filter: OnceLock<Filter>,
}

impl Problem {
    /// The problem for `formula`, whose one argument is called `variable`, in one format. The results that
    /// are stored with the cases are rounded to nearest.
    pub fn new(formula: Formula, variable: &str, format: Format, bits: u32) -> Result<Self, Error> {
        let parameters = vec![Parameter { name: variable.to_owned(), ty: format.into() }];
        let signature = Signature { parameters, result: format.into() };
        Self::from_oracle(Oracle::new(formula, signature, Rounding::NearestEven), bits)
    }

    /// The problem for an oracle's spec. Its rounding mode decides only the results that are stored.
    pub fn from_oracle(oracle: Oracle, bits: u32) -> Result<Self, Error> {
        if !(1..=MAX_BITS).contains(&bits) {
            return Err(Error::Bits(bits));
        }
        let (signature, terms) = (oracle.signature(), oracle.formula().terms());
        let arguments = terms.iter().filter(|term| matches!(term, Term::Argument(_)));
        let formats = match signature.types()[..] {
            [input] if arguments.eq([&Term::Argument(0)]) => input.format().zip(signature.result.format()),
            _ => None,
        };
        let (input, result) = formats.ok_or(Error::NotUnivariate)?;
        Ok(Self { structure: Structure::of(terms), oracle, input, result, bits, filter: OnceLock::new() })
    }

    /// A filter for one thread.
    pub(crate) fn filter(&self) -> Filter {
        self.filter.get_or_init(|| Filter::new(self)).clone()
    }

    /// The argument and the result.
    pub fn signature(&self) -> &Signature {
        self.oracle.signature()
    }

    /// Whether the formula has Taylor models. Without them every input takes a call to MPFR.
    pub fn has_models(&self) -> bool {
        self.structure.has_models
    }

    /// Hardness is exact below this, and may be a lower bound from here on.
    ///
    /// A value that hugs a boundary as `x^4` does has this many hard bits at the least subnormal number.
    pub fn bits_cap(&self) -> u32 {
        (4 * self.input.min_ulp_exponent().unsigned_abs()).clamp(1024, 1 << 17)
    }

    /// The working precision that shows `bits` hard bits.
    pub(crate) fn precision_for(&self, bits: u32) -> u32 {
        let needed =
            self.input.precision().max(self.result.precision()) + bits.min(self.bits_cap()) + GUARD_BITS;
        needed.next_multiple_of(64)
    }

    /// The precision at which an input is given up as undecided.
    pub(crate) fn precision_limit(&self) -> u32 {
        self.precision_for(u32::MAX)
    }

    /// An input as messages show it.
    pub(crate) fn show(&self, input: u128) -> String {
        halfway_float::Float::from_bits(self.input, input).hex_float()
    }
}
