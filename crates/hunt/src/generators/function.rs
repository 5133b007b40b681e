//! Hard cases of a function of one variable, from the complete search of a short stretch.
//!
//! One linearisation of a curve reaches only a third of the precision. Lefèvre's test and SLZ step through
//! thousands of them in a millisecond, and so come ten or fifteen bits nearer.

use halfway_oracle::Oracle;

use super::{Context, Generator};
use crate::axis::Scale;
use crate::random::Draw;
use crate::scene::Scene;
use crate::site::{Shape, Site};

/// Microseconds to build the Taylor models of a stretch.
const SETUP_EFFORT: u64 = 300;

/// The fewest cases that a search is asked for.
const FEWEST_CASES: usize = 8;

pub(super) struct Hard {
    oracle: Oracle,
}

impl Hard {
    pub fn new(scene: &Scene) -> Option<Self> {
        let (oracle, spec) = (scene.oracle.as_ref()?, scene.blueprints.first()?);
        let signature = oracle.signature();
        let is_float =
            signature.arity() == 1 && signature.types()[0].format().and(signature.result.format()).is_some();
        // The constructions solve these outright.
        let is_solved = spec.program.ids().any(|id| {
            let site = Site::at(spec, id, &scene.space).filter(|_| spec.is_final[id.index()]);
            site.is_some_and(|site| {
                !matches!(site.shape, Shape::Quotient | Shape::Root | Shape::Square)
                    || !scene.space.axes[0].is_narrow()
            })
        });
        (is_float && !is_solved).then(|| Self { oracle: oracle.clone() })
    }
}

impl Generator for Hard {
    fn name(&self) -> &'static str {
        "hard"
    }

    fn weight(&self) -> u32 {
        160
    }

    fn generate(&self, context: &mut Context) -> u64 {
        let Context { scene, rng, out, burst, .. } = context;
        let (axis, scale) = (&scene.space.axes[0], Scale::draw(rng));
        let start = axis.sample(rng, scale, false);
        // Twice the work finds cases that are a bit harder, so some searches are long.
        let (count, work) =
            (FEWEST_CASES.max(*burst / 2), SETUP_EFFORT * rng.any_scale(3 + burst.ilog2() as i32 / 2) as u64);
        for case in halfway_hard::generate(&self.oracle, start, axis.end_of_run(start), count, work) {
            out.push(&scene.space.row(|_, _| case.input));
        }
        1000 * (SETUP_EFFORT + work)
    }
}
