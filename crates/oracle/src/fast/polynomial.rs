//! The polynomial of a [`crate::LocalForm`], in each lane.

use halfway_float::{Env, Format};
use halfway_program::Id;

use super::Fast;
use super::bounds::Bounds;
use super::lane::{Lane, Lanes};
use super::number::Number;

/// The spec lies strictly within `error` of `value`.
pub(super) struct Polynomial<'a> {
    value: Lane<'a>,
    error: Lane<'a>,
}

impl<'a> Polynomial<'a> {
    /// `None` unless the spec's one argument is followed by the values of a polynomial.
    pub fn among(lanes: &'a Lanes, arguments: &[Id], arity: usize) -> Option<Self> {
        let &[scale, shift, error, ref coefficients @ ..] = &arguments[arity..] else { return None };
        let v = Number::read(lanes.lane(arguments[0])).head.fma(lanes.lane(scale), lanes.lane(shift));
        let value =
            coefficients.iter().rev().map(|&id| lanes.lane(id)).reduce(|sum, next| sum.fma(v, next))?;
        Some(Self { value, error: lanes.lane(error) })
    }

    /// Where the spec's sign is open.
    fn may_be_zero(&self) -> Lane<'a> {
        self.value.abs().at_most(self.error)
    }

    pub fn number(&self) -> Number<'a> {
        Number::new(self.value, Bounds::within(self.error)).unless(self.may_be_zero())
    }

    /// As [`Number::round`], with no directed operation: the error has room for the rounding of the two ends.
    pub fn round(&self, format: Format, env: Env) -> Fast {
        let [low, high] =
            [self.value - self.error, self.value + self.error].map(|end| end.convert(format, env));
        Fast { value: low.id, undecided: (!low.equals(high) | self.may_be_zero()).id }
    }
}
