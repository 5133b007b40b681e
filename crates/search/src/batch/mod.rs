//! A comparison as programs for the vector engines.
//!
//! Both sides go into one program, so that they share what they have in common. The results of a real
//! device enter it as further arguments.

mod category;
mod checker;
mod examiner;
mod gauge;
mod tolerance;

use std::sync::Arc;

use halfway_engine::real::Cost;
use halfway_engine::{Column, RealDevice, RealError};
use halfway_float::{Parameter, Type};
use halfway_oracle::{Fast, LOCAL_VALUES, expand_functions};
use halfway_program::{Builder, Id, IntOp, Predicate, Program};

pub(crate) use self::category::Category;
pub use self::checker::{Checked, Checker, Finding};
pub(crate) use self::examiner::{Examined, Examiner};
pub use self::gauge::{Estimate, Gauge, Settled};
use crate::{Comparison, Reference, Side};

/// How much is computed for an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Three outputs: the subject's result, the reference's, and whether the input is unsettled and must
    /// go to [`Comparison::judge`].
    Results,
    /// Three more: binary64 bounds on the ULP error from below and from above, and the [`Category`].
    Errors,
}

/// How a joint program computes a spec. The values of a [`halfway_oracle::LocalForm`] are its first arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// By its fast form, on any input.
    General,
    Polynomial,
    /// It only compares results, and knows of no tolerance and no error.
    Constant,
}

impl Form {
    /// The types of its values, for a result of this type.
    pub fn types(self, result: Type) -> Vec<Type> {
        match self {
            Self::General => Vec::new(),
            Self::Polynomial => vec![Type::F64; LOCAL_VALUES],
            Self::Constant => vec![result],
        }
    }
}

/// The nodes of both sides.
struct Joint {
    builder: Builder,
    /// The two results, and whether either is unsettled.
    plain: [Id; 3],
    /// The outputs of [`Detail::Results`]. They are the plain ones unless there is a tolerance.
    marking: [Id; 3],
    /// The further outputs of [`Detail::Errors`], if those were asked for.
    errors: Vec<Id>,
    undefined: Id,
    /// Whether the result of a side, which the spec is not, is undecided or undefined.
    is_open: Id,
}

impl Comparison {
    /// The real devices among the two sides, the subject first; then any check of flags.
    pub(crate) fn real_devices(&self) -> Vec<Arc<dyn RealDevice>> {
        let reference = if let Reference::Side(side) = &self.reference { Some(side) } else { None };
        let real = |side: &Side| if let Side::Real(device) = side { Some(device.clone()) } else { None };
        let check = self.flags.clone().map(|check| check as Arc<dyn RealDevice>);
        [Some(&self.subject), reference].into_iter().flatten().filter_map(real).chain(check).collect()
    }

    /// The program whose arguments are the inputs and then the result of each real device. With a tolerance,
    /// its second output is only a stand-in for the reference's result.
    pub(crate) fn joint(&self, detail: Detail) -> Program {
        let Joint { builder, marking, errors, .. } = self.build_joint(detail, Form::General);
        builder.finish_all(&[&marking[..], &errors].concat())
    }

    /// The joint program for a [`halfway_engine::Scan`]. Where only a wrong result can be beyond the tolerance,
    /// its screen need not measure errors.
    pub(crate) fn joint_to_scan(&self, form: Form) -> Program {
        let Joint { builder, marking, plain, .. } = self.build_joint(Detail::Results, form);
        let screen = if marking != plain && self.admits_right_results() { &plain[..] } else { &[] };
        builder.finish_all(&[&marking[..], screen].concat())
    }

    /// The joint program with the true results, and with one last output more: whether the input is known to
    /// have no defined result.
    pub(crate) fn joint_to_examine(&self, detail: Detail, form: Form) -> Program {
        let Joint { builder, marking: [.., unsettled], plain: [got, want, _], errors, undefined, .. } =
            self.build_joint(detail, form);
        builder.finish_all(&[&[got, want, unsettled], &errors[..], &[undefined]].concat())
    }

    fn build_joint(&self, detail: Detail, form: Form) -> Joint {
        let signature = self.signature();
        let result = |device: Arc<dyn RealDevice>| Parameter {
            name: "result".to_owned(),
            ty: device.signature().result,
        };
        let results = self.real_devices().into_iter().map(result);
        let of_form =
            form.types(signature.result).into_iter().map(|ty| Parameter { name: "local".to_owned(), ty });
        let count = of_form.len();
        let mut builder =
            Builder::new(of_form.chain(signature.parameters.iter().cloned()).chain(results).collect());
        let mut local = builder.arguments();
        let mut arguments = local.split_off(count);
        let mut real_results = arguments.split_off(signature.arity()).into_iter();
        let mut add = |builder: &mut Builder, side: &Side| match side {
            Side::Model(program) => expand_functions(builder, program, &arguments),
            Side::Real(_) => {
                Fast { value: real_results.next().expect("one for each"), undecided: builder.truth(false) }
            }
        };
        let got = add(&mut builder, &self.subject);
        let of_spec = [&arguments[..], &local].concat();
        let want = match &self.reference {
            Reference::Exact(_) if form == Form::Constant => {
                Fast { value: local[0], undecided: builder.truth(false) }
            }
            Reference::Exact(oracle) => oracle.fast(&mut builder, &of_spec),
            Reference::Side(side) => add(&mut builder, side),
        };
        let (undefined, undecided) =
            (builder.take_guards(), builder.int(IntOp::Or, got.undecided, want.undecided));
        let mut unsettled = builder.int(IntOp::Or, undefined, undecided);
        if let Some(of_flags) = self.flags.as_ref().and(builder.arguments().pop()) {
            let zero = builder.constant(builder.ty(of_flags), 0);
            let is_marked = builder.compare(Predicate::NotEqual, of_flags, zero);
            unsettled = builder.int(IntOp::Or, unsettled, is_marked);
        }
        let plain = [got.value, want.value, unsettled];
        let mut marking = plain;
        if !self.tolerance.is_none() && form != Form::Constant {
            let stand_in = self.build_stand_in(&mut builder, &of_spec, got.value, want.value);
            marking = [got.value, stand_in.value, builder.int(IntOp::Or, unsettled, stand_in.undecided)];
        }
        let mut errors = Vec::new();
        if detail == Detail::Errors {
            let (low, high) = self.build_error_bounds(&mut builder, &of_spec, got.value, want.value);
            let may_be_same = !self.admits_right_results();
            errors = vec![low, high, Category::build(&mut builder, got.value, want.value, may_be_same)];
        }
        // A guard may read a function's value, and means nothing where that is undecided.
        let guards_are_open = if let Reference::Side(_) = self.reference { undecided } else { got.undecided };
        let is_open = builder.int(IntOp::Or, guards_are_open, undefined);
        let guards_hold = builder.not(guards_are_open);
        let undefined = builder.int(IntOp::And, undefined, guards_hold);
        Joint { builder, plain, marking, errors, undefined, is_open }
    }

    fn build_error_bounds(&self, builder: &mut Builder, arguments: &[Id], got: Id, want: Id) -> (Id, Id) {
        match &self.reference {
            Reference::Exact(oracle) => oracle.fast_error(builder, arguments, got),
            Reference::Side(_) => Self::identity(self.signature().result).fast_error(builder, &[want], got),
        }
    }
}

/// Fills the argument columns that hold the results of real devices.
#[derive(Clone, Debug)]
pub(crate) struct RealSides {
    devices: Vec<Arc<dyn RealDevice>>,
    inputs: Vec<Vec<u128>>,
    results: Vec<u128>,
}

impl RealSides {
    pub fn new(comparison: &Comparison) -> Self {
        let inputs = vec![Vec::new(); comparison.signature().arity()];
        Self { devices: comparison.real_devices(), inputs, results: Vec::new() }
    }

    /// The rows to send at once, so that a call's fixed cost is small; `None` if no side is real.
    pub fn batch(&self) -> Option<usize> {
        let rows = |cost: Cost| {
            (128 * cost.per_call / cost.per_row.max(1)).next_power_of_two().clamp(1 << 12, 1 << 18) as usize
        };
        self.devices.iter().map(|device| rows(device.cost())).max()
    }

    /// `columns` has one for each argument of the joint program, with the inputs filled in.
    pub fn run(&mut self, columns: &mut [Column]) -> Result<(), RealError> {
        if self.devices.is_empty() {
            return Ok(());
        }
        let (inputs, outputs) = columns.split_at_mut(self.inputs.len());
        for (device, column) in self.devices.iter().zip(outputs) {
            if let Some(outcome) = device.run_packed(inputs, column) {
                outcome?;
                continue;
            }
            inputs.iter().zip(&mut self.inputs).for_each(|(column, values)| column.copy_to(values));
            let inputs: Vec<_> = self.inputs.iter().map(Vec::as_slice).collect();
            device.run(&inputs, &mut self.results)?;
            if self.results.len() != inputs[0].len() {
                let (got, wanted) = (self.results.len(), inputs[0].len());
                return Err(RealError::new(format!(
                    "the device gave {got} results for {wanted} inputs; it must give one for each"
                )));
            }
            let mask = device.signature().result.mask();
            column.resize(0);
            column.extend(self.results.iter().map(|bits| bits & mask));
        }
        Ok(())
    }
}

/// An empty column for each argument of `program`.
pub(crate) fn columns_for(program: &Program) -> Vec<Column> {
    program.signature().types().into_iter().map(Column::of).collect()
}
