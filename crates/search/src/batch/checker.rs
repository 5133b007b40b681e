//! Comparing the two sides on a batch of chosen inputs.

use halfway_engine::{Column, Isa, RealError, Scan};

use super::{Detail, Examined, Examiner, Form, RealSides, columns_for};
use crate::{Comparison, Verdict};

/// A row on which the two sides disagree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    /// Its position in the batch.
    pub row: usize,
    /// The subject's result.
    pub got: u128,
    /// The reference's.
    pub want: u128,
    /// Bounds on [`Comparison::ulp_error`], from below and from above; `None` if a side is not finite.
    pub error: Option<(f64, f64)>,
}

/// The rows of a batch on which the two sides are not known to agree, each list in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    /// Those on which they disagree.
    pub disagreements: Vec<Finding>,
    /// Those that the oracle could not settle.
    pub undecided: Vec<usize>,
    /// Those on which a side has no defined result.
    pub undefined: Vec<usize>,
}

impl Checked {
    fn add(&mut self, row: usize, examined: &Examined, at: usize) {
        if examined.is_settled(at) {
            let ((got, want), error) =
                (examined.results(at), examined.category(at).is_finite().then(|| examined.error(at)));
            return self.disagreements.push(Finding { row, got, want, error });
        }
        if examined.is_undefined(at) {
            return self.undefined.push(row);
        }
        // The caller's scope withholds the whole batch, so the rest of it need not be judged.
        if halfway_oracle::is_interrupted() {
            return;
        }
        match examined.judge(at) {
            Verdict::Agree(_) => {}
            Verdict::Disagree { got, want } => {
                let error = examined.comparison.error_bounds(&examined.inputs(at), got, want);
                self.disagreements.push(Finding { row, got, want, error });
            }
            Verdict::Undecided(_) => self.undecided.push(row),
            Verdict::Undefined(_) => self.undefined.push(row),
        }
    }
}

/// Compares batches, with the same verdicts as [`Comparison::judge`]. Each thread needs its own.
#[derive(Clone, Debug)]
pub struct Checker {
    real_sides: RealSides,
    scan: Scan,
    examiner: Examiner,
    columns: Vec<Column>,
    marked_rows: Vec<u32>,
    marked: Vec<Column>,
    checked: Checked,
}

impl Checker {
    /// A checker for `comparison`.
    pub fn new(comparison: &Comparison) -> Self {
        let (program, isa) = (comparison.joint_to_scan(Form::General), Isa::best());
        Self {
            real_sides: RealSides::new(comparison),
            scan: Scan::new(&program, 0, comparison.nan_bits, isa),
            examiner: Examiner::new(comparison, Detail::Errors, Form::General, isa),
            columns: columns_for(&program),
            marked_rows: Vec::new(),
            marked: columns_for(&program),
            checked: Checked::default(),
        }
    }

    /// Compares every row of `inputs`, which holds one column for each argument and fewer than 2^32 rows.
    pub fn check(&mut self, inputs: &[&[u128]]) -> Result<&Checked, RealError> {
        for (column, values) in self.columns.iter_mut().zip(inputs) {
            column.resize(0);
            column.extend(values.iter().copied());
        }
        self.real_sides.run(&mut self.columns)?;
        self.scan.set_rows(&[]);
        self.scan.set_columns(&self.columns);
        self.marked_rows.clear();
        self.scan.run(0..1, 0..inputs[0].len(), |marks| {
            marks.for_each(true, |row| self.marked_rows.push(row as u32))
        });
        for (marked, column) in self.marked.iter_mut().zip(&self.columns) {
            marked.resize(0);
            marked.extend_picking(column, &self.marked_rows);
        }
        let Checked { disagreements, undecided, undefined } = &mut self.checked;
        disagreements.clear();
        undecided.clear();
        undefined.clear();
        let examined = self.examiner.examine(&self.marked);
        self.marked_rows
            .iter()
            .enumerate()
            .for_each(|(at, &row)| self.checked.add(row as usize, &examined, at));
        Ok(&self.checked)
    }
}
