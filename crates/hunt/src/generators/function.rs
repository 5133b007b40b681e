//! Hard cases of a function of one or two variables, from the complete search of a short stretch or a small tile.
//!
//! One linearisation of a curve reaches only a third of the precision. Lefèvre's test and SLZ step through
//! thousands of them in a millisecond, and so come ten or fifteen bits nearer.

use halfway_hard::Problem;
use halfway_oracle::Oracle;
use halfway_program::formula::Term;

use super::{Context, Generator};
use crate::axis::Scale;
use crate::random::Draw;
use crate::scene::Scene;
use crate::site::{Shape, Site};

/// Microseconds to build the Taylor models of a stretch.
const SETUP_EFFORT: u64 = 300;

/// The same for a tile of pairs.
const PAIR_SETUP_EFFORT: u64 = 2500;

/// The fewest cases that a search is asked for.
const FEWEST_CASES: usize = 8;

pub(super) struct Hard {
    oracle: Oracle,
}

fn is_call(term: &Term) -> bool {
    matches!(term, Term::Function(..))
}

impl Hard {
    pub fn new(scene: &Scene) -> Option<Self> {
        let (oracle, spec) = (scene.oracle.as_ref()?, scene.blueprints.first()?);
        let signature = oracle.signature();
        let is_float = match signature.arity() {
            1 => Problem::from_oracle(oracle.clone(), 1).is_ok(),
            // For plain arithmetic the constructions are far quicker.
            2 => Problem::of_pair(oracle.clone(), 1).is_ok() && oracle.formula().terms().iter().any(is_call),
            _ => false,
        };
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
        let (axes, scale) = (&scene.space.axes, Scale::draw(rng));
        let starts: Vec<_> = axes.iter().map(|axis| axis.sample(rng, scale, false)).collect();
        let last = |at: usize| axes[at].end_of_run(starts[at]);
        // Twice the work finds cases that are a bit harder, so some searches are long.
        let (count, work) =
            (FEWEST_CASES.max(*burst / 2), SETUP_EFFORT * rng.any_scale(3 + burst.ilog2() as i32 / 2) as u64);
        if let [first, second] = starts[..] {
            let work = work.max(PAIR_SETUP_EFFORT);
            for (pair, _) in
                halfway_hard::generate_pairs(&self.oracle, [first, second], [last(0), last(1)], count, work)
            {
                out.push(&pair);
            }
            return 1000 * (PAIR_SETUP_EFFORT + work);
        }
        for case in halfway_hard::generate(&self.oracle, starts[0], last(0), count, work) {
            out.push(&scene.space.row(|_, _| case.input));
        }
        1000 * (SETUP_EFFORT + work)
    }
}
