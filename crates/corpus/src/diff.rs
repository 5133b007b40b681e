//! Comparing the stored cases of two corpora.

use std::cmp::Ordering;

use crate::{Batches, Case, Cases, Error, Reader};

/// An input on which two corpora differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Only the first corpus has it.
    OnlyFirst(Case),
    /// Only the second has it.
    OnlySecond(Case),
    /// Both have it, with other results.
    Results(Case, Case),
}

/// The changes between two corpora, in the order of their inputs. An error ends them.
pub struct Diff<'a> {
    sides: [Side<'a>; 2],
    same: u64,
}

struct Side<'a> {
    batches: Batches<'a>,
    batch: Cases,
    row: usize,
}

impl Side<'_> {
    /// Says whether there is a case at `row`.
    fn refill(&mut self) -> Result<bool, Error> {
        if self.row == self.batch.len()
            && let Some(batch) = self.batches.next().transpose()?
        {
            (self.batch, self.row) = (batch, 0);
        }
        Ok(self.row < self.batch.len())
    }

    fn results(&self) -> [Option<u128>; 2] {
        [self.batch.got(), self.batch.want()].map(|cells| Some(cells?[self.row]))
    }

    fn take(&mut self) -> Case {
        self.row += 1;
        self.batch.case(self.row - 1)
    }
}

impl<'a> Diff<'a> {
    /// Compares two corpora whose arguments and results have the same types.
    pub fn new(first: &'a Reader, second: &'a Reader) -> Result<Self, Error> {
        let [ours, theirs] = [first, second].map(|reader| &reader.header().signature);
        if (ours.types(), ours.result) != (theirs.types(), theirs.result) {
            let [first, second] = [first, second].map(|reader| reader.path().display());
            let remedy = "compare corpora whose arguments and results have the same types";
            return Err(Error::Invalid(format!(
                "{first} is of {ours}, but {second} is of {theirs}; {remedy}"
            )));
        }
        let side =
            |reader: &'a Reader| Side { batches: reader.batches(), batch: reader.empty.clone(), row: 0 };
        Ok(Self { sides: [side(first), side(second)], same: 0 })
    }

    /// The number of cases so far that both have, with the same results.
    pub fn same(&self) -> u64 {
        self.same
    }

    fn next_change(&mut self) -> Result<Option<Change>, Error> {
        let [first, second] = &mut self.sides;
        loop {
            let order = match (first.refill()?, second.refill()?) {
                (false, false) => return Ok(None),
                (true, true) => first.batch.compare(first.row, &second.batch, second.row),
                (has_first, has_second) => has_second.cmp(&has_first),
            };
            return Ok(Some(match order {
                Ordering::Less => Change::OnlyFirst(first.take()),
                Ordering::Greater => Change::OnlySecond(second.take()),
                Ordering::Equal if first.results() != second.results() => {
                    Change::Results(first.take(), second.take())
                }
                Ordering::Equal => {
                    (first.row, second.row, self.same) = (first.row + 1, second.row + 1, self.same + 1);
                    continue;
                }
            }));
        }
    }
}

impl Iterator for Diff<'_> {
    type Item = Result<Change, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let change = self.next_change();
        if change.is_err() {
            for side in &mut self.sides {
                (side.batches.union, side.batches.worst, side.row) = (None, None, side.batch.len());
            }
        }
        change.transpose()
    }
}
