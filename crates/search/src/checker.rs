//! Comparing the two sides on a batch of chosen inputs.

use halfway_engine::RealError;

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

/// Compares batches, with the same verdicts as [`Comparison::judge`]. Each thread needs its own.
#[derive(Clone, Debug)]
pub struct Checker {
    comparison: Comparison,
    checked: Checked,
}

impl Checker {
    /// A checker for `comparison`.
    pub fn new(comparison: &Comparison) -> Self {
        Self { comparison: comparison.clone(), checked: Checked::default() }
    }

    /// Compares every row of `inputs`, which holds one column for each argument.
    pub fn check(&mut self, inputs: &[&[u128]]) -> Result<&Checked, RealError> {
        self.checked = Checked::default();
        for row in 0..inputs[0].len() {
            let input: Vec<_> = inputs.iter().map(|column| column[row]).collect();
            match self.comparison.judge(&input)? {
                Verdict::Agree(_) => {}
                Verdict::Disagree { got, want } => {
                    let error = self.comparison.ulp_error(&input, got, want);
                    let error = error.map_or(Some((0.0, f64::INFINITY)), |error| error.map(|x| (x, x)));
                    self.checked.disagreements.push(Finding { row, got, want, error });
                }
                Verdict::Undecided(_) => self.checked.undecided.push(row),
                Verdict::Undefined(_) => self.checked.undefined.push(row),
            }
        }
        Ok(&self.checked)
    }
}
