//! The oracle's answers for one input: the precision grows until the enclosure settles the question.

use std::sync::{Arc, OnceLock};

use halfway_float::{Env, Flags, Format, Overflow, Rounding, Signature, Type};
use halfway_program::formula::Formula;
use halfway_program::{Program, Step};
use rug::Rational;

use crate::exact::{self, Evaluation};
use crate::identity;
use crate::interrupt::{QUICK_PRECISION, at_precision};
use crate::single::Single;

/// The precision of the first attempt: enough for all but about one binary64 result in 2^70.
const FIRST_PRECISION: u32 = 128;

/// The oracle could not settle an input at its precision cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the spec could not be settled at {precision} bits; write it in a form that cancels less")]
pub struct Undecided {
    /// The last precision tried.
    pub precision: u32,
}

/// What is known of a value before it is rounded.
#[derive(Clone, Debug, PartialEq)]
pub enum Enclosure {
    /// It is not a number.
    Nan,
    /// It is an infinity.
    Infinite {
        /// The sign.
        negative: bool,
    },
    /// It is a zero.
    Zero {
        /// The sign.
        negative: bool,
    },
    /// It is this nonzero number.
    Exact(Rational),
    /// It is finite, and strictly between these two unless they are equal. An end is a zero or an
    /// infinity if the value is beyond MPFR's range.
    Between(rug::Float, rug::Float),
}

/// A spec, the type to which it is rounded, and the mode.
///
/// Unless it is told otherwise, a format of a byte or less saturates, as casts to it do. An integer result saturates too, and is 0 for a NaN.
#[derive(Clone, Debug)]
pub struct Oracle {
    formula: Arc<Formula>,
    /// The same without identities, for what needs only the value.
    plain: Arc<Formula>,
    signature: Signature,
    rounding: Rounding,
    overflow: Option<Overflow>,
    single: Option<Single>,
    /// The fast form, built when the exact path first leaves an input open.
    pub(crate) fast_program: Arc<OnceLock<Program>>,
}

impl Oracle {
    /// The oracle for `formula`, whose arguments are those of `signature`.
    pub fn new(formula: Formula, signature: Signature, rounding: Rounding) -> Self {
        let single = Single::of(&formula, &signature);
        let formula = Arc::new(formula);
        Self {
            plain: identity::simplify(&formula).map_or_else(|| formula.clone(), Arc::new),
            formula,
            signature,
            rounding,
            overflow: None,
            single,
            fast_program: Arc::default(),
        }
    }

    /// This oracle with a rule for a float that is too large; `None` for that of the result's format.
    #[must_use]
    pub fn with_overflow(self, overflow: Option<Overflow>) -> Self {
        let own = self
            .signature
            .result
            .format()
            .filter(|format| format.has_nan())
            .map(|format| if format.saturates() { Overflow::Saturate } else { Overflow::Ieee });
        let overflow = overflow.filter(|&rule| own.is_some_and(|own| own != rule));
        Self { overflow, fast_program: Arc::default(), ..self }
    }

    /// The rule for a result that is too large, if it is not that of the result's format.
    pub fn overflow(&self) -> Option<Overflow> {
        self.overflow
    }

    /// The spec.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// The arguments and the result type.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The mode in which the spec is rounded.
    pub fn rounding(&self) -> Rounding {
        self.rounding
    }

    /// The rules of the one rounding.
    pub fn env(&self) -> Env {
        let own = self.signature.result.format().is_some_and(Format::saturates);
        let saturate = self.overflow.map_or(own, |rule| rule == Overflow::Saturate);
        Env { saturate, ..self.rounding.into() }
    }

    pub(crate) fn plain(&self) -> &Formula {
        &self.plain
    }

    pub(crate) fn single(&self) -> Option<&Single> {
        self.single.as_ref()
    }

    /// The correctly rounded result, and the exceptions that it raises.
    pub fn round(&self, inputs: &[u128]) -> Result<Step, Undecided> {
        self.round_with(inputs, true)
    }

    /// The correctly rounded result alone. Unlike [`Oracle::round`], this need not know whether the
    /// result is exact, so it settles `erf(x) + erfc(x)` to nearest.
    pub fn value(&self, inputs: &[u128]) -> Result<u128, Undecided> {
        let exact = self.round_with(inputs, false).map(|step| step.bits);
        exact.or_else(|undecided| self.fast_value(inputs).ok_or(undecided))
    }

    fn round_with(&self, inputs: &[u128], with_flags: bool) -> Result<Step, Undecided> {
        if let Some(single) = &self.single {
            return Ok(single.apply(&self.signature, inputs, self.env()));
        }
        let (ty, env) = (self.signature.result, self.env());
        let formula = if with_flags { Self::formula } else { Self::plain };
        self.settle_from(formula, FIRST_PRECISION, inputs, move |evaluation| {
            let (value, raised) = evaluation.root();
            let step = exact::round(value, ty, env, with_flags)?;
            // A conversion to an integer that is invalid is not inexact too.
            let raised =
                if step.flags.contains(Flags::INVALID) { raised.without(Flags::INEXACT) } else { raised };
            Some(Step { flags: step.flags | raised, ..step })
        })
    }

    /// The error of the result `got` in ulps of the exact value, as the nearest finite `f64`.
    ///
    /// If either is not finite, the error is 0 when they are the same infinity or both NaN, and else
    /// infinite.
    pub fn ulp_error(&self, inputs: &[u128], got: u128) -> Result<f64, Undecided> {
        let ty = self.signature.result;
        self.settle(inputs, move |evaluation| {
            exact::ulp_error(evaluation.root().0, ty, got, evaluation.precision())
        })
    }

    /// The spec's value, computed with `precision` bits at each step, or with more where fewer leave a
    /// sign or a branch open. Cancellation can leave fewer correct bits in the result.
    pub fn enclose(&self, inputs: &[u128], precision: u32) -> Result<Enclosure, Undecided> {
        self.settle_from(Self::formula, precision.max(2), inputs, |evaluation| {
            evaluation.root().0.enclosure()
        })
    }

    /// The value of each term of the formula with `precision` bits, where that is enough.
    pub fn enclose_terms(&self, inputs: &[u128], precision: u32) -> Vec<Option<Enclosure>> {
        let evaluation = self.evaluate(&self.formula, inputs, precision.max(2));
        evaluation.values().iter().map(exact::Value::enclosure).collect()
    }

    /// The precision at which the oracle gives up.
    ///
    /// A value that hugs a boundary as `x^k` does, for an argument as small as `2^-e`, needs about `k e`
    /// bits. The cap allows `k = 8` for the smallest and the largest number of any type in the signature.
    pub fn precision_cap(&self) -> u32 {
        let types = self.signature.parameters.iter().map(|p| p.ty).chain([self.signature.result]);
        let reach = types.filter_map(Type::format).map(|format| format.min_ulp_exponent().unsigned_abs());
        (8 * reach.max().unwrap_or(0)).next_power_of_two().clamp(1 << 12, 1 << 17)
    }

    fn evaluate<'a>(&self, formula: &'a Formula, inputs: &[u128], precision: u32) -> Evaluation<'a> {
        assert_eq!(inputs.len(), self.signature.arity(), "wrong number of inputs");
        Evaluation::new(formula, &self.signature, inputs, self.rounding, precision)
    }

    pub(crate) fn settle<T: Send + 'static>(
        &self,
        inputs: &[u128],
        answer: impl Fn(&Evaluation) -> Option<T> + Copy + Send + 'static,
    ) -> Result<T, Undecided> {
        self.settle_from(Self::plain, FIRST_PRECISION, inputs, answer)
    }

    fn settle_from<T: Send + 'static>(
        &self,
        formula: fn(&Self) -> &Formula,
        mut precision: u32,
        inputs: &[u128],
        answer: impl Fn(&Evaluation) -> Option<T> + Copy + Send + 'static,
    ) -> Result<T, Undecided> {
        loop {
            let attempt = if precision <= QUICK_PRECISION {
                answer(&self.evaluate(formula(self), inputs, precision))
            } else {
                let inputs = inputs.to_vec();
                at_precision(precision, self, move |oracle| {
                    answer(&oracle.evaluate(formula(oracle), &inputs, precision))
                })
                .map_err(|_| Undecided { precision })?
            };
            match attempt {
                Some(answer) => return Ok(answer),
                None if precision >= self.precision_cap() => return Err(Undecided { precision }),
                None => precision *= 2,
            }
        }
    }
}
