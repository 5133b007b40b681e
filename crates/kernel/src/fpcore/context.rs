//! FPCore's rounding contexts: `:precision` and `:round`.

use halfway_float::{Format, Rounding};
use halfway_program::graph::CType;

use super::sexp::Sexp;
use crate::diagnostic::{Result, refuse};
use crate::emit::INT;

/// How operations round.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// `None` for `integer`, whose values are held in binary64.
    pub(super) precision: Option<CType>,
    pub(super) rounding: Rounding,
}

impl Default for Context {
    fn default() -> Self {
        Self { precision: Some(CType::Double), rounding: Rounding::NearestEven }
    }
}

impl Context {
    /// This context under a list of properties.
    pub(super) fn with(mut self, properties: &[Sexp]) -> Result<Self> {
        for pair in properties.chunks_exact(2) {
            match (pair[0].atom(), &pair[1]) {
                (Some(":precision"), value) if value.atom() == Some("integer") => self.precision = None,
                (Some(":precision"), value) => self.precision = Some(precision(value)?),
                (Some(":round"), value) => self.rounding = rounding(value)?,
                _ => {}
            }
        }
        Ok(self)
    }

    pub(super) fn argument_type(self) -> CType {
        self.precision.unwrap_or(INT)
    }

    pub(super) fn ty(self) -> CType {
        self.precision.unwrap_or(CType::Double)
    }

    /// The mode, unless it is the default, which is left to the device.
    pub(super) fn mode(self) -> Option<Rounding> {
        Some(self.rounding).filter(|&mode| mode != Rounding::NearestEven)
    }
}

fn precision(value: &Sexp) -> Result<CType> {
    let bits = |sexp: &Sexp| sexp.atom()?.parse::<u32>().ok();
    let format = match value.application() {
        Some(("float", [exponent, width])) => {
            bits(exponent).zip(bits(width)).and_then(|(e, n)| Format::new(e, n.checked_sub(e)?))
        }
        _ => value.atom().and_then(Format::from_name),
    };
    match format {
        Some(Format::F32) => Ok(CType::Float),
        Some(Format::F64) => Ok(CType::Double),
        Some(format) => Ok(CType::Fixed(format)),
        None => refuse(
            value.span,
            "this precision is not supported",
            "use binary16, bfloat16, binary32, binary64, binary80, binary128, integer or (float EXPONENT_BITS BITS)",
        ),
    }
}

fn rounding(value: &Sexp) -> Result<Rounding> {
    Ok(match value.atom() {
        Some("nearestEven") => Rounding::NearestEven,
        Some("nearestAway") => Rounding::NearestAway,
        Some("toPositive") => Rounding::Up,
        Some("toNegative") => Rounding::Down,
        Some("toZero") => Rounding::TowardZero,
        _ => {
            return refuse(
                value.span,
                "unknown rounding mode",
                "use nearestEven, nearestAway, toPositive, toNegative or toZero",
            );
        }
    })
}
