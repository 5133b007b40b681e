//! The spec, correctly rounded, and its fast form.
//!
//! An [`Oracle`] answers in two ways. [`Oracle::round`] works on one input, with rational numbers while
//! they stay exact and MPFR intervals of growing precision beyond. [`Oracle::fast`] writes the same
//! answer as program nodes that the vector engines run, and marks the few lanes that it cannot decide.

mod divergence;
mod exact;
mod fallback;
mod fast;
mod identity;
mod interrupt;
mod local;
mod oracle;
mod single;
pub mod taylor;
mod tolerance;

pub use divergence::{Against, Cause, Divergence, Run, first_divergence, first_rounding_divergence};
pub use fast::{Fast, expand_functions};
pub use interrupt::{Interrupted, at_precision, interruptible, is_interrupted, unless_interrupted};
pub use local::{LOCAL_VALUES, LocalForm};
pub use oracle::{Enclosure, Oracle, Undecided};
pub use tolerance::{Measure, Tolerance};
