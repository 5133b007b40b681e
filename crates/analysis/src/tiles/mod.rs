//! Which tiles of a domain need no evaluation, and which are images of one another.
//!
//! A *tile* gives each argument one sign and one binade, so that the argument is `±2^e t` with `t` in
//! a fixed set of significands. Both sides of a comparison are then run on symbols. Every value stays
//! of the form `±2^k T`, where the *term* `T` is an expression in the significands alone: a sign or a
//! power of two moves out through each operation that it commutes with, and is written into the term
//! where it does not. A rounding, for example, keeps its format's exponent limits in its term only if
//! the operand's interval reaches them.
//!
//! Equal terms are the same function of the significands. So if both sides end in one value they agree
//! on the whole tile. And if two tiles end in the same terms, with the same ratio between the sides,
//! then they disagree at the same significands, by the same number of ulps.

mod algebra;
mod facts;
mod rounding;
mod steps;
mod trend;

use std::collections::HashMap;

use halfway_float::{Env, Type};
use halfway_program::Program;
use halfway_program::formula::Formula;

use self::algebra::{Algebra, Value};
use self::facts::binade;
use self::steps::{Step, StepId, Steps};
use self::trend::{Trend, Trends};

/// The values of one argument in a tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stratum {
    /// Numbers `±2^exponent t`, in order of `t`.
    Scaled {
        /// The sign.
        negative: bool,
        /// The power of two.
        exponent: i32,
        /// The least and the greatest `t`, which are positive.
        bounds: (f64, f64),
        /// Each `t` is a multiple of two to the minus this.
        fraction_bits: u32,
    },
    /// A zero, and whether it is negative.
    Zero(bool),
    /// An infinity, and whether it is negative.
    Infinite(bool),
    /// NaNs.
    Nan,
    /// Integers, of which nothing more is used.
    Integers,
}

/// The reference of a comparison.
#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    /// A program's result.
    Program(&'a Program),
    /// A formula, rounded once under these rules.
    Formula(&'a Formula, Env),
}

/// What is known of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// Both sides are defined, and agree, on all of it.
    Agrees,
    /// It behaves like every other tile of its class, input by input.
    Class {
        /// The class, numbered from 0 in order of first appearance.
        class: usize,
        /// Where this differs between two tiles, the results of one are negated in the other.
        negative: bool,
    },
}

/// An argument in which both sides are defined and monotone on a tile, whatever the others are. So where they give one
/// and the same result for two of its values, they agree on all between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Monotone {
    /// Its position.
    pub argument: usize,
    /// About how many ulps the result moves as it runs through the tile.
    pub ulps: f64,
}

/// All that decides a tile's counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Signature {
    shapes: Vec<u32>,
    undefined: Value,
    results: [Value; 2],
    /// For ULP errors: the exact value, and the absolute scale if ulps do not scale with the results.
    error: Option<(Value, Option<i32>)>,
}

/// Sorts the tiles of one comparison into classes.
#[derive(Debug)]
pub struct Classifier {
    steps: Vec<Step>,
    /// The subject's result, the reference's, the exact value, and whether a side is undefined.
    outputs: [StepId; 4],
    result: Type,
    nan_bits: bool,
    with_errors: bool,
    with_absolute_errors: bool,
    with_rounding_errors: bool,
    algebra: Algebra,
    known: HashMap<Signature, usize>,
    classes: usize,
    values: Vec<Value>,
}

impl Classifier {
    /// With this many terms, about 40 MB, all are forgotten. Later tiles then start classes of their own.
    const MOST_TERMS: usize = 150_000;

    /// A classifier for `subject` against `wanted`. Without `with_errors`, the tiles of a class need
    /// only share where the sides disagree and where they are not finite.
    pub fn new(subject: &Program, wanted: Wanted, nan_bits: bool, with_errors: bool) -> Self {
        let (mut steps, result) = (Steps::default(), subject.signature().result);
        let got = steps.program(subject);
        let (want, exact) = match wanted {
            Wanted::Program(program) => [steps.program(program); 2].into(),
            Wanted::Formula(formula, env) => steps.formula(formula, result, env),
        };
        let outputs = [got, want, exact, steps.undefined()];
        let (algebra, known, values) = Default::default();
        Self {
            steps: steps.finish(),
            outputs,
            result,
            nan_bits,
            with_errors,
            with_absolute_errors: false,
            with_rounding_errors: false,
            algebra,
            known,
            classes: 0,
            values,
        }
    }

    /// Makes the tiles of a class share their absolute errors too, and not only those in ulps.
    pub fn with_absolute_errors(self) -> Self {
        Self { with_errors: true, with_absolute_errors: true, ..self }
    }

    /// Makes the errors of right results count: a tile then agrees only if its results are exact.
    pub fn with_rounding_errors(self) -> Self {
        Self { with_errors: true, with_rounding_errors: true, ..self }
    }

    /// The number of symbolic operations that one tile takes.
    pub fn cost(&self) -> usize {
        self.steps.len()
    }

    /// Classifies a tile. Each stratum comes with its *shape*: two strata of an argument have the same
    /// shape only if they list the same significands, NaNs or integers.
    pub fn classify(&mut self, tile: &[(Stratum, u32)]) -> Likeness {
        if self.algebra.term_count() > Self::MOST_TERMS {
            (self.algebra, self.known) = Default::default();
        }
        self.values.clear();
        for step in &self.steps {
            self.values.push(step.apply(&mut self.algebra, &self.values, tile));
        }
        let [got, want, exact, undefined] = self.outputs.map(|step| self.values[step]);
        let unknown_nan = self.nan_bits && [got, want].iter().any(|&x| self.algebra.facts(x).nan);
        let passes = got == want && (!self.with_rounding_errors || got == exact);
        if passes && undefined.is_zero() && !unknown_nan {
            return Likeness::Agrees;
        }
        let frame = Value::frame(&[want, got, exact]);
        let has_error = self.with_errors && [got, want].iter().all(|x| !x.is_nan() && !x.is_infinite());
        let ulps_scale = |format| [got, want, exact].iter().all(|&x| self.algebra.stays_normal(x, format));
        let error = has_error.then(|| {
            let errors_scale = !self.with_absolute_errors && self.result.format().is_some_and(ulps_scale);
            (exact.within(frame), (!errors_scale).then_some(frame.scale))
        });
        let signature = Signature {
            shapes: tile.iter().map(|&(_, shape)| shape).collect(),
            undefined: if unknown_nan { self.algebra.fresh(facts::Facts::ANYTHING) } else { undefined },
            results: [got.within(frame), want.within(frame)],
            error,
        };
        let class = *self.known.entry(signature).or_insert(self.classes);
        self.classes = self.classes.max(class + 1);
        Likeness::Class { class, negative: frame.negative }
    }

    /// The monotone arguments of the tile that was classified last.
    pub fn monotone_arguments(&self, tile: &[(Stratum, u32)]) -> Vec<Monotone> {
        /// Trends are found by recursion, as deep as the code is long.
        const MOST_STEPS: usize = 1000;
        let [got, want, _, undefined] = self.outputs.map(|step| self.values[step]);
        let is_fit = undefined.is_zero() && !self.with_rounding_errors && self.steps.len() <= MOST_STEPS;
        let Some(format) = self.result.format().filter(|_| is_fit) else { return Vec::new() };
        let most = self.algebra.whole_facts(got).most().max(self.algebra.whole_facts(want).most());
        let ulp = f64::from(format.ulp_exponent(binade(most).min(format.max_exponent()))).exp2();
        let monotone = |argument: usize| {
            let mut trends = Trends::new(&self.algebra, argument);
            let mut change = |result| match trends.of(result) {
                Trend::Fixed => Some(0.0),
                Trend::Monotone { change, .. } => Some(change),
                Trend::Unknown => None,
            };
            Some(Monotone { argument, ulps: change(got)?.max(change(want)?) / ulp })
        };
        (0..tile.len())
            .filter(|&at| matches!(tile[at].0, Stratum::Scaled { .. }))
            .filter_map(monotone)
            .collect()
    }
}
