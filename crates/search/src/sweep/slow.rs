//! Seeing beforehand that a sweep will spend its time outside the vector code.

use std::fmt;

use halfway_engine::Batch;

use super::{Engine, Sweep};
use crate::Reference;
use crate::batch::{Detail, Form};

/// The inputs that are looked at.
const SAMPLE: usize = 2048;
/// MPFR takes as long for one input as vector code does for several hundred, so from this share on it has most of the time.
const LEAST_SHARE: f64 = 0.02;
/// The number of slow inputs, or of a spec's terms over all inputs, that take some seconds.
const SLOW_INPUTS: f64 = 1e6;
const SLOW_TERMS: f64 = 1e10;
/// No spec that is written by hand has this many terms.
const MANY_TERMS: usize = 1000;

/// Why a sweep will be far slower than others of its size. It prints as the cause and a remedy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SlowPath {
    /// The spec has this many terms.
    LongSpec(usize),
    /// The fast form leaves this share of the inputs to MPFR.
    Unsettled(f64),
    /// The bounds of the fast form cannot tell this share of the inputs from the worst.
    Ties(f64),
}

impl fmt::Display for SlowPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this sweep will be slow: ")?;
        match *self {
            Self::LongSpec(terms) => write!(
                f,
                "its spec has {terms} terms, as the kernel's own formula does when it unrolls a long loop; say what it \
                 should compute with --spec"
            ),
            Self::Unsettled(share) => write!(
                f,
                "about {:.0}% of the inputs need MPFR, as deep cancellation and wide formats do; write the spec in a \
                 form that does not cancel, or leave those inputs out with --range",
                100.0 * share
            ),
            Self::Ties(share) => write!(
                f,
                "about {:.0}% of the inputs may have the largest error, and MPFR must measure each; simplify the spec \
                 if it is an identity or cancels, or use --count-only",
                100.0 * share
            ),
        }
    }
}

impl Sweep {
    /// What a sample of the domain shows to be slow. It runs no real device, and no MPFR.
    pub fn slow_path(&self) -> Option<SlowPath> {
        let evaluated = self.evaluated() as f64;
        if self.engine == Engine::Scalar || evaluated < SLOW_INPUTS {
            return None;
        }
        if let Reference::Exact(oracle) = &self.comparison.reference {
            let terms = oracle.fast_terms();
            if terms > MANY_TERMS && evaluated * terms as f64 > SLOW_TERMS {
                return Some(SlowPath::LongSpec(terms));
            }
        }
        if !self.comparison.real_devices().is_empty() {
            return None;
        }
        let (unsettled, ties) = self.sampled_shares();
        let is_slow = |share: f64| share >= LEAST_SHARE && share * evaluated >= SLOW_INPUTS;
        let measures_all = !self.options.count_only && self.comparison.tolerance.is_none();
        if is_slow(unsettled) {
            Some(SlowPath::Unsettled(unsettled))
        } else {
            (measures_all && is_slow(ties)).then_some(SlowPath::Ties(ties))
        }
    }

    /// The shares of [`SlowPath::Unsettled`] and [`SlowPath::Ties`].
    fn sampled_shares(&self) -> (f64, f64) {
        let mut rng = fastrand::Rng::with_seed(0);
        let draw = |axis: &super::grid::Axis| (0..SAMPLE).map(|_| axis.nth(rng.u128(..axis.len()))).collect();
        let columns: Vec<Vec<u128>> = self.grid.axes.iter().map(draw).collect();
        let (mut outputs, mut of_neighbours) = (Vec::new(), Vec::new());
        let mut batch =
            Batch::new(&self.comparison.joint_to_examine(Detail::Errors, Form::General), self.options.isa);
        batch.run(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut outputs);
        // Errors are bounded together along a run of inputs that have one result.
        if matches!(&self.comparison.reference, Reference::Exact(oracle) if oracle.has_local_forms()) {
            batch.run(&[&columns[0].iter().map(|bits| bits ^ 1).collect::<Vec<_>>()], &mut of_neighbours);
        }
        let [got, want, unsettled, low, high, _, undefined] = &outputs[..] else {
            unreachable!("these are the outputs with errors")
        };

        let ty = self.comparison.signature().result;
        let has_error = |&at: &usize| {
            unsettled[at] == 0 && got[at] != want[at] && ty.is_finite(got[at]) && ty.is_finite(want[at])
        };
        // Doubles that are not negative are ordered as their bits are.
        let bar = (0..SAMPLE).filter(has_error).map(|at| low[at]).max().unwrap_or(0);
        let is_alone = |&at: &usize| of_neighbours.first().is_none_or(|next| next[at] != got[at]);
        let ties = (0..SAMPLE)
            .filter(has_error)
            .filter(is_alone)
            .filter(|&at| low[at] < high[at] && high[at] >= bar)
            .count();
        let open = (0..SAMPLE).filter(|&at| unsettled[at] == 1 && undefined[at] == 0).count();
        (open as f64 / SAMPLE as f64, ties as f64 / SAMPLE as f64)
    }
}
