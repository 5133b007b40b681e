//! Lane code compiled to AVX2 at run time.
//!
//! A step of the inner loop takes eight lanes: one register for a 32-bit value, and two for a 64-bit one.
//! [`select`] writes the instructions on an unlimited number of values, [`order`] sorts them, and [`generate`]
//! gives the values registers.

mod float;
mod generate;
mod integer;
mod listing;
mod order;
mod select;

use self::select::WIDTH;
use super::compiled::Function;
use crate::lanes::{Kind, Lanes};

/// A change of the rounding mode may take as long as the interpreter loses on this many steps.
const STEPS_FOR_A_CHANGE: usize = 20;

/// Compiles code that has no scalar instruction. Unless `always`, it gives `None` where the interpreter, which changes
/// the rounding mode once for a whole block, is likely to be faster.
pub(super) fn function(lanes: &Lanes, per_row: &[bool], always: bool) -> Option<Function> {
    let is_wide = lanes.insts.iter().any(|inst| inst.kind == Kind::W64);
    // Four chains of operations keep the processor busy. More only spill.
    let copies = if is_wide { 2 } else { 4 };
    let (steps, changes) = order::by_mode(select::steps(lanes, per_row, copies));
    let pays = changes * STEPS_FOR_A_CHANGE <= steps.len();
    (always || pays).then(|| generate::function(&steps, per_row.len(), copies * WIDTH))
}
