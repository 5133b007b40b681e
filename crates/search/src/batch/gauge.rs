//! Measuring the error of every input of a batch, right results too.

use std::convert::Infallible;

use halfway_corpus::Case;
use halfway_engine::{Batch, Column, Isa, RealError};
use halfway_float::{Float, Type};
use halfway_oracle::{Tolerance, expand_functions};
use halfway_program::{Builder, IntOp, Predicate, Program};

use super::tolerance::are_finite;
use super::{Detail, Form, Joint, RealSides, columns_for};
use crate::{Comparison, Reference, Side};

/// Estimates errors at the speed of the vector engines, and settles those of single rows on request.
/// Each thread needs its own.
#[derive(Clone, Debug)]
pub struct Gauge {
    comparison: Comparison,
    real_sides: RealSides,
    batch: Batch,
    columns: Vec<Column>,
    /// The subject alone, unless it is real.
    subject: Option<Batch>,
    /// The rows of `columns` that `batch` is run on.
    measured: Vec<Column>,
    estimates: Vec<Estimate>,
}

/// An error, as a share of the gauge's scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// About the least that it can be. It is negative where the result is too low.
    pub signed: f64,
    /// The most that its magnitude can be. It is infinite where a side may be undefined, or wrongly not finite.
    pub most: f64,
}

/// What the scalar evaluator and MPFR say of one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Settled {
    /// The input and both results.
    pub case: Case,
    /// Whether they agree.
    pub passes: bool,
    /// The error in ulps; `None` if a side is not finite, or the result is right and may have saturated.
    pub ulp_error: Option<f64>,
}

/// The bit patterns at which a result saturates.
fn extremes(ty: Type) -> [u128; 2] {
    match ty {
        Type::Float(format) => [true, false].map(|negative| Float::largest(format, negative).bits()),
        Type::Int(int) => [int.min_value(), int.max_value()].map(|value| int.wrap(value)),
    }
}

/// The program whose outputs are the fields of an [`Estimate`].
fn program(comparison: &Comparison, scale: Tolerance) -> Program {
    let Joint { mut builder, plain: [got, want, unsettled], is_open, .. } =
        comparison.build_joint(Detail::Results, Form::General);
    let (ty, arguments) = (comparison.signature().result, builder.arguments());
    let arguments = &arguments[..comparison.signature().arity()];
    let (signed, most) = match &comparison.reference {
        Reference::Exact(oracle) => oracle.fast_share(&mut builder, scale, arguments, got),
        Reference::Side(_) => Comparison::identity(ty).fast_share(&mut builder, scale, &[want], got),
    };

    // A right result has no error if it is not finite or may have saturated.
    let are_finite = are_finite(&mut builder, got, want);
    let mut has_no_error = builder.not(are_finite);
    for extreme in extremes(ty) {
        let extreme = builder.constant(ty, extreme);
        let is_extreme = builder.compare(Predicate::Equal, want, extreme);
        has_no_error = builder.int(IntOp::Or, has_no_error, is_extreme);
    }
    let mut is_right = builder.compare(Predicate::Equal, got, want);
    if ty.format().is_some() {
        let [got, want] = [got, want].map(|result| builder.is_nan(result));
        let are_nans = builder.int(IntOp::And, got, want);
        is_right = builder.int(IntOp::Or, is_right, are_nans);
    }
    let is_settled = builder.not(unsettled);
    let is_right = builder.int(IntOp::And, is_right, is_settled);
    let has_no_error = builder.int(IntOp::And, has_no_error, is_right);

    let is_closed = builder.not(is_open);
    let is_measured = builder.int(IntOp::And, are_finite, is_closed);
    let [zero, infinity] = [0.0, f64::INFINITY].map(|number| builder.float(number));
    let outputs = [(signed, zero), (most, infinity)].map(|(measured, otherwise)| {
        let estimate = builder.select(is_measured, measured, otherwise);
        builder.select(has_no_error, zero, estimate)
    });
    builder.finish_all(&outputs)
}

/// The subject's result, if it is a model. Guards and the lanes that a function leaves open are not told.
fn subject_alone(comparison: &Comparison) -> Option<Program> {
    let Side::Model(program) = &comparison.subject else { return None };
    let mut builder = Builder::new(program.signature().parameters.clone());
    let arguments = builder.arguments();
    let result = expand_functions(&mut builder, program, &arguments).value;
    Some(builder.finish(result))
}

impl Gauge {
    /// A gauge on which the errors that `scale` allows go up to 1.
    pub fn new(comparison: &Comparison, scale: Tolerance) -> Self {
        let program = program(comparison, scale);
        Self {
            comparison: comparison.clone(),
            real_sides: RealSides::new(comparison),
            batch: Batch::new(&program, Isa::best()),
            columns: columns_for(&program),
            subject: subject_alone(comparison).map(|subject| Batch::new(&subject, Isa::best())),
            measured: columns_for(&program),
            estimates: Vec::new(),
        }
    }

    /// The operations that a row takes, apart from those of real devices. It is the same on every machine.
    pub fn operations(comparison: &Comparison, scale: Tolerance) -> u64 {
        program(comparison, scale).nodes().len() as u64
    }

    /// Measures every row of `inputs`, which holds one column for each argument.
    pub fn measure(&mut self, inputs: &[&[u128]]) -> Result<(), RealError> {
        self.measure_after(inputs, 0, |_, _| unreachable!("no row is guessed"))
    }

    /// The same, but for the first `guessed` rows only the subject is run. `guess` has each one's number and result.
    pub fn measure_after(
        &mut self,
        inputs: &[&[u128]],
        guessed: usize,
        guess: impl Fn(usize, u128) -> Estimate,
    ) -> Result<(), RealError> {
        for (column, values) in self.columns.iter_mut().zip(inputs) {
            column.resize(0);
            column.extend(values.iter().copied());
        }
        self.real_sides.run(&mut self.columns)?;
        self.estimates.clear();
        let mut measured = &self.columns;
        if guessed > 0 {
            let results = match &mut self.subject {
                Some(subject) => &subject.run_columns(&self.columns[..inputs.len()])[0],
                None => &self.columns[inputs.len()],
            };
            self.estimates.extend((0..guessed).map(|row| guess(row, results.get(row))));
            for (rest, all) in self.measured.iter_mut().zip(&self.columns) {
                rest.resize(0);
                rest.extend((guessed..all.len()).map(|row| all.get(row)));
            }
            measured = &self.measured;
        }
        let outputs = self.batch.run_columns(measured);
        let [signed, most] = [0, 1].map(|at| outputs[at].wide().expect("an estimate is in binary64"));
        let estimate =
            |(&signed, &most)| Estimate { signed: f64::from_bits(signed), most: f64::from_bits(most) };
        self.estimates.extend(signed.iter().zip(most).map(estimate));
        Ok(())
    }

    /// The error of each row that was last measured.
    pub fn estimates(&self) -> &[Estimate] {
        &self.estimates
    }

    /// The verdict on one of those rows; `None` if it has none. A real device is not asked again.
    pub fn settle(&self, row: usize) -> Option<Settled> {
        let comparison = &self.comparison;
        let mut values = self.columns.iter().map(|column| column.get(row));
        let inputs: Vec<_> = values.by_ref().take(comparison.signature().arity()).collect();
        let evaluate = |side: &Side| match side {
            Side::Model(program) => Ok(program.evaluate(&inputs)),
            Side::Real(_) => Ok(Ok(values.next().expect("a column for each real side"))),
        };
        let Ok(results) = comparison.results_with::<Infallible>(evaluate, &inputs);
        let (got, want) = results.ok()?;
        let may_have_saturated = got == want && extremes(comparison.signature().result).contains(&want);
        let bounds = if may_have_saturated { None } else { comparison.error_bounds(&inputs, got, want) };
        Some(Settled {
            passes: comparison.passes(&inputs, got, want).ok()?,
            // As in a sweep, an error that cannot be settled counts as its lower bound.
            ulp_error: bounds.map(|(least, _)| least),
            case: Case { inputs, got, want },
        })
    }
}
