//! The exhaustive filter for inputs on which no polynomial holds for long, as for `sin(x * x)` far from zero.
//!
//! The vector engine runs the oracle's fast form, which bounds the error of the result rounded to nearest.
//! That error is the distance to the nearest number, and half an ulp less it is the distance to the nearest
//! midpoint. An input is cleared if both bounds keep it away from both.

use halfway_engine::{Batch, Isa};
use halfway_float::{Float, Format, Rounding};
use halfway_oracle::Oracle;
use halfway_program::Builder;

use crate::problem::{Problem, unpack};

/// The filter for one problem. Each thread needs its own clone.
#[derive(Clone, Debug)]
pub(crate) struct Filter {
    batch: Batch,
    result: Format,
    is_pair: bool,
    /// `2^-bits` in `z` is this many ulps.
    window: f64,
    outputs: Vec<Vec<u128>>,
}

/// The inputs that the filter could not clear.
#[derive(Debug, Default)]
pub(crate) struct Residue {
    /// Those that MPFR must grade.
    pub suspects: Vec<u128>,
    /// How many are known to give a NaN.
    pub nans: u128,
}

impl Filter {
    /// Whether the fast form covers a problem's functions and types.
    pub fn covers(problem: &Problem) -> bool {
        problem.structure.has_fast_form
            && Format::F64.contains(problem.input)
            && Format::F64.contains(problem.result)
    }

    pub fn new(problem: &Problem) -> Self {
        let signature = problem.signature();
        let oracle = Oracle::new(problem.oracle.formula().clone(), signature.clone(), Rounding::NearestEven);
        let mut builder = Builder::new(signature.parameters.clone());
        let arguments = builder.arguments();
        let fast = oracle.fast(&mut builder, &arguments);
        let (low, high) = oracle.fast_error(&mut builder, &arguments, fast.value);
        let batch = Batch::new(&builder.finish_all(&[low, high, fast.value, fast.undecided]), Isa::best());
        // Not below 2^-53, so that half an ulp less the window is exact.
        let window = 0.5f64.powi(problem.bits.min(52) as i32 + 1);
        Self { batch, result: problem.result, is_pair: problem.is_pair(), window, outputs: Vec::new() }
    }

    /// Adds what is left of these inputs to a residue.
    pub fn run(&mut self, inputs: &[u128], residue: &mut Residue) {
        if self.is_pair {
            let (firsts, seconds): (Vec<_>, Vec<_>) = inputs.iter().map(|&pair| unpack(pair).into()).unzip();
            self.batch.run(&[&firsts, &seconds], &mut self.outputs);
        } else {
            self.batch.run(&[inputs], &mut self.outputs);
        }
        let [low, high, value, undecided] = &self.outputs[..] else {
            unreachable!("the program has four outputs")
        };
        let number = |bits: u128| f64::from_bits(bits as u64);
        for (row, &input) in inputs.iter().enumerate() {
            if number(low[row]) > self.window && number(high[row]) < 0.5 - self.window {
                continue;
            }
            // With no infinity in the format, a NaN may stand for an overflow.
            if undecided[row] == 0
                && self.result.has_infinity()
                && Float::from_bits(self.result, value[row]).is_nan()
            {
                residue.nans += 1;
            } else {
                residue.suspects.push(input);
            }
        }
    }
}
