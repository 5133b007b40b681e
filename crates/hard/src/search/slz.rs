//! A row by SLZ lattices of degree 2, each as long as has lately succeeded.

use std::ops::Range;

use rug::Integer;

use super::{Piece, Searcher, Step};
use crate::cost;
use crate::expansion::tail;
use crate::grid::{length, middle};

/// Where even this reach fails, the polynomial is evaluated at each point.
const LEAST_REACH: i128 = 16;

/// After a success the reach grows by one part in this, so about one lattice in twelve fails.
const GROWTH: i128 = 16;

impl Searcher<'_> {
    pub(super) fn slz(&mut self, row: i128, mut columns: Range<i128>, piece: &Piece, reach: u128) -> Step {
        let mut reach = (reach as i128).max(LEAST_REACH);
        while !columns.is_empty() {
            self.spend(cost::lattice(self.problem))?;
            let interval = columns.start..columns.end.min(columns.start + 2 * reach + 1);
            match self.lattice(row, &interval, piece) {
                Some(points) => {
                    reach += reach / GROWTH;
                    points.into_iter().try_for_each(|column| self.candidate(row, column, piece, None))?;
                }
                // A failure proves nothing, so the same inputs are tried again, half at a time.
                None if length(&interval) / 2 > LEAST_REACH => {
                    reach = (length(&interval) / 4).max(LEAST_REACH);
                    continue;
                }
                None => interval.clone().try_for_each(|column| self.candidate(row, column, piece, None))?,
            }
            columns.start = interval.end;
        }
        Ok(())
    }

    /// Columns among which are all the cases of an interval; `None` if the lattice failed.
    fn lattice(&self, row: i128, interval: &Range<i128>, piece: &Piece) -> Option<Vec<i128>> {
        let (expansion, centre, reach) = (&piece.expansion, middle(interval), length(interval) / 2);
        let mut terms = expansion.along(row, centre);
        let asked =
            Integer::from(1) << (expansion.fraction_bits - self.problem.bits + expansion.scale.spread);
        let window = asked + &expansion.error + tail(&terms, 3, reach);
        terms.resize(3, Integer::new());
        let roots = halfway_lattice::slz(&terms, expansion.fraction_bits, &window, reach as u128)?;
        Some(roots.into_iter().map(|t| centre + t).filter(|column| interval.contains(column)).collect())
    }
}
