//! How sharply `z` bends at a point. That is what a plan knows of the cost of searching near it.

use halfway_oracle::taylor::{Image, Real};

use crate::grid::{Grid, Region};
use crate::hardness::Scale;
use crate::problem::Problem;
use crate::search::enclose;

/// The models that it takes to follow a function through one binade of its values.
const MODELS_PER_BINADE: f64 = 16.0;

/// The shape of `z` along a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bending {
    /// The magnitude of the first derivative.
    pub slope: f64,
    /// That of half the second.
    pub curve: f64,
}

/// The curve of a function that changes as fast as its argument.
fn usual(problem: &Problem) -> f64 {
    f64::exp2(-f64::from(problem.input.precision()))
}

impl Bending {
    /// `None` where the function swings too fast for a model.
    pub fn at(problem: &Problem, grid: &Grid, (row, column): (i128, i128)) -> Option<Self> {
        // A point with no boundary near it says nothing of its surroundings.
        let unknown = Self { slope: 1.0, curve: usual(problem) };
        let span = grid.span(&Region::row(row, column - 1..column + 2));
        let precision = problem.precision_for(2 * problem.input.precision());
        let Real { range, model } = match enclose(problem, grid, &span, precision, true) {
            Image::Real(real) => real,
            Image::Nan => return Some(unknown),
            Image::Unknown => return None,
        };
        let Some(scale) = Scale::of(&range, problem.result) else {
            return (range.sign().is_some() || range.width() < usual(problem)).then_some(unknown);
        };
        let model = model?;
        let term =
            |d: usize| model.terms().get(d).map_or(0.0, |term| (term.magnitude() << scale.power).to_f64());
        Some(Self { slope: term(1), curve: term(2) })
    }

    /// The models that an input needs. A function that bends this much doubles or halves in about
    /// `sqrt(2^p / curve)` inputs.
    pub fn models(&self, problem: &Problem) -> f64 {
        MODELS_PER_BINADE * (self.curve * usual(problem)).sqrt()
    }

    /// About the relative change of the function, or of its slope, from one input to the next.
    pub fn pace(&self, problem: &Problem) -> f64 {
        (self.slope * usual(problem)).max((self.curve * usual(problem)).sqrt())
    }
}
