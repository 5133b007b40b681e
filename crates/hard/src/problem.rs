//! What is asked: a function, a format and a number of bits.

use std::sync::OnceLock;

use halfway_engine::cuda::CudaError;
use halfway_float::{Format, Parameter, Rounding, Signature};
use halfway_functions::Function;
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
    /// The formula does not use two variables of one format, or that is too wide.
    #[error(
        "the formula must use two variables of one format of at most 64 bits, as `pow(x, y)` does; `hunt` \
         takes any"
    )]
    NotBivariate,
    /// There are too many pairs.
    #[error(
        "{pairs:.1e} pairs would take about {years:.1e} years on one core; narrow the ranges, or sample them \
         with `hunt`"
    )]
    TooManyPairs {
        /// How many.
        pairs: f64,
        /// A rough estimate.
        years: f64,
    },
    /// Floods were to be skipped where they are no ranges, or where no hard case is listed.
    #[error("floods can be skipped only among the hard cases of one variable; use --keep to limit the list")]
    NoFloods,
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

/// Two inputs as one number, which orders pairs as their bit patterns do.
pub(crate) fn pack([first, second]: [u128; 2]) -> u128 {
    first << u64::BITS | second
}

/// The inverse of [`pack`].
pub(crate) fn unpack(pair: u128) -> [u128; 2] {
    [pair >> u64::BITS, pair & u128::from(u64::MAX)]
}

/// A function of one or two variables, its formats, and the least number of hard bits that makes a case.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) oracle: Oracle,
    pub(crate) input: Format,
    pub(crate) result: Format,
    pub(crate) bits: u32,
    pub(crate) structure: Structure,
    pub(crate) skips_floods: bool,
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
        Self::with_arity(oracle, bits, 1)?.ok_or(Error::NotUnivariate)
    }

    /// The same for a spec in two variables. Where this crate gives one number as the input, the first variable
    /// is its upper 64 bits and the second the lower; [`Problem::inputs`] parts them.
    pub fn of_pair(oracle: Oracle, bits: u32) -> Result<Self, Error> {
        let problem = Self::with_arity(oracle, bits, 2)?;
        problem.filter(|problem| problem.input.width() <= u64::BITS).ok_or(Error::NotBivariate)
    }

    fn with_arity(oracle: Oracle, bits: u32, arity: usize) -> Result<Option<Self>, Error> {
        if !(1..=MAX_BITS).contains(&bits) {
            return Err(Error::Bits(bits));
        }
        let (signature, terms) = (oracle.signature(), oracle.formula().terms());
        let types = signature.types();
        let is_used = |which| types[which] == types[0] && terms.contains(&Term::Argument(which));
        if types.len() != arity || !(0..arity).all(is_used) {
            return Ok(None);
        }
        let (formats, structure) = (types[0].format().zip(signature.result.format()), Structure::of(terms));
        Ok(formats.map(|(input, result)| Self {
            oracle,
            input,
            result,
            bits,
            structure,
            skips_floods: false,
            filter: OnceLock::new(),
        }))
    }

    /// Has floods counted as ranges, and every other case listed. Inputs that a symmetry of the formula makes
    /// alike are then searched once.
    #[must_use]
    pub fn skipping_floods(self) -> Self {
        Self { skips_floods: true, ..self }
    }

    pub(crate) fn is_pair(&self) -> bool {
        self.signature().arity() == 2
    }

    /// The bit pattern of each variable.
    pub fn inputs(&self, input: u128) -> Vec<u128> {
        if self.is_pair() { unpack(input).into() } else { vec![input] }
    }

    /// The function and its arguments, if the formula is one call on its variables.
    pub(crate) fn lone_call(&self, input: u128) -> Option<(Function, Vec<halfway_float::Float>)> {
        let terms = self.oracle.formula().terms();
        let Some(Term::Function(function, operands)) = terms.last() else { return None };
        let inputs = self.inputs(input);
        let argument = |&id: &usize| match terms[id] {
            Term::Argument(which) => Some(halfway_float::Float::from_bits(self.input, inputs[which])),
            _ => None,
        };
        Some((*function, operands.iter().map(argument).collect::<Option<_>>()?))
    }

    /// A filter for one thread.
    pub(crate) fn filter(&self) -> Filter {
        self.filter.get_or_init(|| Filter::new(self)).clone()
    }

    /// The arguments and the result.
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
        let text = |bits| halfway_float::Float::from_bits(self.input, bits).hex_float();
        self.inputs(input).into_iter().map(text).collect::<Vec<_>>().join(", ")
    }
}
