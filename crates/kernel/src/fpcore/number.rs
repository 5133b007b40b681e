//! FPCore's literals and named constants.

use halfway_float::parse_rational;
use halfway_program::Function;
use rug::float::{Constant, Round};
use rug::ops::Pow;
use rug::{Float, Rational};

use super::sexp::{self, Sexp};

/// The bits to which an irrational constant is computed: twice those of the widest format.
const PRECISION: u32 = 256;

const CONSTANTS: &[(&str, &str)] = &[
    ("E", "(exp 1)"),
    ("LOG2E", "(/ 1 (log 2))"),
    ("LOG10E", "(/ 1 (log 10))"),
    ("LN2", "(log 2)"),
    ("LN10", "(log 10)"),
    ("PI_2", "(/ PI 2)"),
    ("PI_4", "(/ PI 4)"),
    ("M_1_PI", "(/ 1 PI)"),
    ("M_2_PI", "(/ 2 PI)"),
    ("M_2_SQRTPI", "(/ 2 (sqrt PI))"),
    ("SQRT2", "(sqrt 2)"),
    ("SQRT1_2", "(sqrt 0.5)"),
];

/// What a named constant stands for, `PI` aside.
pub(super) fn definition(name: &str) -> Option<Sexp<'static>> {
    sexp::parse(CONSTANTS.iter().find(|(known, _)| *known == name)?.1).ok()?.pop()
}

/// The value of `1.5`, `-0x1p3`, `1/3` or `(digits 3 -2 10)`.
pub(super) fn literal(sexp: &Sexp) -> Option<Rational> {
    if let Some(("digits", [mantissa, exponent, base])) = sexp.application() {
        let whole = |part: &Sexp| part.atom()?.parse::<i16>().ok();
        let scale = Rational::from(whole(base).filter(|base| *base >= 2)?).pow(i32::from(whole(exponent)?));
        return Some(literal(mantissa).filter(|_| mantissa.atom().is_some())? * scale);
    }
    let text = sexp.atom()?;
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (numerator, denominator) = unsigned.split_once('/').unwrap_or((unsigned, "1"));
    let value =
        parse_rational(numerator).ok()? / parse_rational(denominator).ok().filter(|value| *value != 0)?;
    Some(if text.starts_with('-') { -value } else { value })
}

/// The value of an expression with no variables: exact if it is rational, else to [`PRECISION`] bits.
pub(super) fn constant(sexp: &Sexp) -> Option<Rational> {
    let value = match (literal(sexp), sexp.atom(), sexp.application()) {
        (Some(value), ..) => return Some(value),
        (_, Some("PI"), _) => Float::with_val(PRECISION, Constant::Pi).to_rational()?,
        (_, Some(name), _) => constant(&definition(name)?)?,
        (_, _, application) => {
            let (operator, operands) = application?;
            match (operator, &operands.iter().map(constant).collect::<Option<Vec<_>>>()?[..]) {
                ("-", [a]) => -a.clone(),
                ("+", [a, b]) => a.clone() + b,
                ("-", [a, b]) => a.clone() - b,
                ("*", [a, b]) => a.clone() * b,
                ("/", [a, b]) if *b != 0 => a.clone() / b,
                (name, operands) => {
                    let function =
                        Function::from_name(name).filter(|function| function.arity() == operands.len())?;
                    let operands: Vec<_> =
                        operands.iter().map(|value| Float::with_val(PRECISION, value)).collect();
                    let value = function.mpfr(&operands, PRECISION, Round::Nearest).0;
                    value
                        .get_exp()
                        .is_none_or(|exponent| exponent.abs() < 1 << 16)
                        .then(|| value.to_rational())??
                }
            }
        }
    };
    (value.numer().significant_bits() + value.denom().significant_bits() < 1 << 17).then_some(value)
}
