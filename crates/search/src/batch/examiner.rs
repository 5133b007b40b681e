//! The second look: full results for the few inputs that a scan has marked.

use halfway_engine::{Batch, Column, Isa};
use halfway_program::Program;

use super::{Category, Detail, Form};
use crate::{Comparison, Side, Verdict};

#[derive(Clone, Debug)]
pub(crate) struct Examiner {
    comparison: Comparison,
    batch: Batch,
    category: Program,
    /// The arguments that come before the inputs.
    local_values: usize,
}

/// The results for a batch of marked inputs.
pub(crate) struct Examined<'a> {
    pub comparison: &'a Comparison,
    category: &'a Program,
    arguments: &'a [Column],
    outputs: &'a [Column],
    unsettled: &'a [u32],
    /// With [`Detail::Errors`]: the bits of the two bounds, and the category.
    errors: (&'a [u64], &'a [u64], &'a [u32]),
}

impl Examiner {
    pub fn new(comparison: &Comparison, detail: Detail, form: Form, isa: Isa) -> Self {
        let (batch, category) = (
            Batch::new(&comparison.joint_to_examine(detail, form), isa),
            Category::program(comparison.signature().result),
        );
        Self {
            comparison: comparison.clone(),
            batch,
            category,
            local_values: form.types(comparison.signature().result).len(),
        }
    }

    /// `arguments` has a column for each argument of the joint program.
    pub fn examine<'a>(&'a mut self, arguments: &'a [Column]) -> Examined<'a> {
        let outputs = self.batch.run_columns(arguments);
        let narrow = |at: usize| outputs.get(at).and_then(Column::narrow).unwrap_or_default();
        let wide = |at: usize| outputs.get(at).and_then(Column::wide).unwrap_or_default();
        let (comparison, category) = (&self.comparison, &self.category);
        Examined {
            comparison,
            category,
            arguments: &arguments[self.local_values..],
            outputs,
            unsettled: narrow(2),
            errors: (wide(3), wide(4), narrow(5)),
        }
    }
}

impl Examined<'_> {
    pub fn len(&self) -> usize {
        self.unsettled.len()
    }

    /// Whether the vector code decided this input. Since it was marked, the sides then disagree.
    #[inline]
    pub fn is_settled(&self, at: usize) -> bool {
        self.unsettled[at] == 0
    }

    /// Whether an unsettled input is already known to have no defined result.
    #[inline]
    pub fn is_undefined(&self, at: usize) -> bool {
        self.outputs[self.outputs.len() - 1].get(at) == 1
    }

    /// Writes an input over `inputs`.
    #[inline]
    pub fn read_inputs(&self, at: usize, inputs: &mut [u128]) {
        inputs.iter_mut().zip(self.arguments).for_each(|(input, column)| *input = column.get(at));
    }

    pub fn inputs(&self, at: usize) -> Vec<u128> {
        self.arguments[..self.comparison.signature().arity()].iter().map(|column| column.get(at)).collect()
    }

    /// The subject's and the reference's result for a settled input.
    #[inline]
    pub fn results(&self, at: usize) -> (u128, u128) {
        (self.outputs[0].get(at), self.outputs[1].get(at))
    }

    /// Whether an input is settled, and its results are finite.
    #[inline]
    pub fn has_error(&self, at: usize) -> bool {
        self.is_settled(at) && self.category(at).is_finite()
    }

    /// Bounds on the ULP error of such an input.
    #[inline]
    pub fn error(&self, at: usize) -> (f64, f64) {
        (f64::from_bits(self.errors.0[at]), f64::from_bits(self.errors.1[at]))
    }

    #[inline]
    pub fn category(&self, at: usize) -> Category {
        Category(self.errors.2[at] as usize)
    }

    /// The category of any two results that disagree.
    pub fn category_of(&self, got: u128, want: u128) -> Category {
        Category::of(self.category, got, want)
    }

    /// The scalar verdict. A real device is not asked again.
    pub fn judge(&self, at: usize) -> Verdict {
        let inputs = self.inputs(at);
        let mut real_results = self.arguments[inputs.len()..].iter().map(|column| column.get(at));
        let evaluate = |side: &Side| match side {
            Side::Model(program) => Ok(program.evaluate(&inputs)),
            Side::Real(_) => Ok(Ok(real_results.next().expect("a column for each real side"))),
        };
        let of_flags = self.comparison.flags.as_ref().and(self.arguments.last()).map(|column| column.get(at));
        let Ok(verdict) = self.comparison.judge_with::<std::convert::Infallible>(evaluate, &inputs, of_flags);
        verdict
    }
}
