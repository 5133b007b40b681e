//! What is still known of an input that the exact path leaves open.
//!
//! The fast form is rigorous too, and now and then decides what intervals cannot. The vector engines take its
//! word without asking the exact path. So the scalar answer must take it as well, or counts would depend on
//! the engine.

use halfway_float::{Parameter, Type};
use halfway_program::{Builder, Program};
use rug::Float;
use rug::float::Round;

use crate::{Enclosure, Oracle};

/// The bits of the enclosure that bounds an unsettled error: the least precision cap.
const PRECISION: u32 = 1 << 12;

/// The fast form's answers for one input.
struct FastAnswers {
    value: Option<u128>,
    error: (f64, f64),
}

impl Oracle {
    /// Bounds on [`Oracle::ulp_error`], from below and from above. They are equal where that is settled, and
    /// are never wider than those of [`Oracle::fast_error`].
    ///
    /// The result can be settled while its error is not: `erf(x) + erfc(x)` rounds to 1, but no enclosure
    /// tells on which side of 1 it lies, and the ulp changes there.
    pub fn error_bounds(&self, inputs: &[u128], got: u128) -> (f64, f64) {
        if let Ok(error) = self.ulp_error(inputs, got) {
            return (error, error);
        }
        let (least, most) = self.fast_answers(inputs, got).error;
        let enclosed = match self.enclose(inputs, PRECISION) {
            Ok(Enclosure::Between(low, high)) => error_between(&low, &high, self.signature().result, got),
            _ => None,
        };
        enclosed.map_or((least, most), |enclosed| (least.max(enclosed.0), most.min(enclosed.1)))
    }

    /// The correctly rounded result, if the fast form decides it.
    pub(crate) fn fast_value(&self, inputs: &[u128]) -> Option<u128> {
        self.fast_answers(inputs, 0).value
    }

    fn fast_answers(&self, inputs: &[u128], got: u128) -> FastAnswers {
        let program = self.fast_program.get_or_init(|| self.build_fast_program());
        let trace = program.trace(&[inputs, &[got]].concat());
        let [value, undecided, low, high] = std::array::from_fn(|at| trace[program.outputs()[at]].bits);
        // `max` and `min` turn a NaN into no bound.
        let low = f64::from_bits(low as u64).max(0.0);
        let high = f64::from_bits(high as u64).min(f64::INFINITY);
        FastAnswers { value: (undecided == 0).then_some(value), error: (low, high) }
    }

    /// From the inputs and a result, to the fields of [`FastAnswers`].
    fn build_fast_program(&self) -> Program {
        let mut parameters = self.signature().parameters.clone();
        parameters.push(Parameter { name: "result".to_owned(), ty: self.signature().result });
        let mut builder = Builder::new(parameters);
        let mut arguments = builder.arguments();
        let got = arguments.pop().expect("the result is an argument");
        let fast = self.fast(&mut builder, &arguments);
        let (low, high) = self.fast_error(&mut builder, &arguments, got);
        builder.finish_all(&[fast.value, fast.undecided, low, high])
    }
}

/// The least and the greatest error of `got`, as the nearest doubles, for a value from `low` to `high`.
pub(crate) fn error_between(low: &Float, high: &Float, ty: Type, got: u128) -> Option<(f64, f64)> {
    let result = ty.to_float(got).to_mpfr();
    if !(low.is_finite() && high.is_finite() && result.is_finite()) {
        return None;
    }
    let (least_distance, most_distance) = magnitudes(
        &Float::with_val_round(PRECISION, low - &result, Round::Down).0,
        &Float::with_val_round(PRECISION, high - &result, Round::Up).0,
    );
    let ulp_exponent = |magnitude: Float| match (ty.format(), magnitude.get_exp()) {
        (None, _) => 0,
        (Some(format), None) => format.min_ulp_exponent(),
        // MPFR's exponent is one above the binade.
        (Some(format), Some(exponent)) => format.ulp_exponent(exponent - 1),
    };
    let (least_value, most_value) = magnitudes(low, high);
    let least = least_distance >> ulp_exponent(most_value);
    let most = most_distance >> ulp_exponent(least_value);
    Some((least.to_f64().min(f64::MAX), most.to_f64()))
}

/// The least and the greatest magnitude from `low` to `high`.
fn magnitudes(low: &Float, high: &Float) -> (Float, Float) {
    let ends = (low.clone().abs(), high.clone().abs());
    let (near, far) = if ends.0 <= ends.1 { ends } else { (ends.1, ends.0) };
    let holds_zero = *low <= 0 && *high >= 0;
    (if holds_zero { Float::new(1) } else { near }, far)
}
