//! Running a program on columns of inputs.

use halfway_program::Program;

use super::{Code, Column, Isa, Window};
use crate::lanes::Lowering;

/// A program compiled for batches. Every output has the bits that the scalar evaluator gives it.
///
/// Guards are not looked at: make them an output with `Builder::take_guards`. Each thread needs its
/// own clone.
#[derive(Clone, Debug)]
pub struct Batch {
    code: Code,
    inputs: Vec<Column>,
}

impl Batch {
    /// Compiles `program`.
    pub fn new(program: &Program, isa: Isa) -> Self {
        let mut lowering = Lowering::new(program, isa.has_half());
        let outputs: Vec<_> = program.outputs().iter().map(|&id| lowering.bits(id)).collect();
        let inputs = program.signature().types().into_iter().map(Column::of).collect();
        Self { code: Code::new(&lowering.finish(&outputs), |_| false, isa), inputs }
    }

    /// Replaces `outputs` by one column for each output, from one column for each argument.
    pub fn run(&mut self, inputs: &[&[u128]], outputs: &mut Vec<Vec<u128>>) {
        assert_eq!(inputs.len(), self.inputs.len(), "wrong number of columns");
        let mut columns = std::mem::take(&mut self.inputs);
        for (column, values) in columns.iter_mut().zip(inputs) {
            column.resize(0);
            column.extend(values.iter().copied());
        }
        let results = self.run_columns(&columns);
        outputs.resize_with(results.len(), Vec::new);
        results.iter().zip(outputs).for_each(|(column, values)| column.copy_to(values));
        self.inputs = columns;
    }

    /// [`Batch::run`] with no copying.
    pub fn run_columns(&mut self, inputs: &[Column]) -> &[Column] {
        let count = inputs[0].len();
        assert!(inputs.iter().all(|column| column.len() == count), "columns of different lengths");
        self.code.run(|at| &inputs[at], &Window::row(count));
        self.code.outputs.iter_mut().for_each(|column| column.resize(count));
        &self.code.outputs
    }
}
