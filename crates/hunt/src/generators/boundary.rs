//! The generators that solve for a place beside a rounding boundary. They differ in the distance that
//! they ask for and in the region of the format; the constructions are in [`crate::solve`].

use super::{Context, Generator};
use crate::aim::{Distance, Region};
use crate::random::Draw;
use crate::scene::Scene;
use crate::site::{Shape, Site};
use crate::solve::Draft;

/// Nanoseconds to sample an input and set up a construction, and for each candidate made from it.
const SETUP_EFFORT: u64 = 800;
const CANDIDATE_EFFORT: u64 = 30;

/// The distances from a boundary that a generator asks for.
#[derive(Clone, Copy, Debug)]
enum Distances {
    Least,
    Zero,
    LoneBit,
    DoubleRounding,
    Any,
}

/// Name, weight, distances and region. The subnormal results weigh most: they need every kind of distance
/// again in each of their binades, and code for them is the least tested.
const TACTICS: [(&str, u32, Distances, Region); 8] = [
    ("near-boundary", 16, Distances::Least, Region::Anywhere),
    ("on-boundary", 6, Distances::Zero, Region::Anywhere),
    ("sticky-bit", 6, Distances::LoneBit, Region::Anywhere),
    ("double-rounding", 8, Distances::DoubleRounding, Region::Anywhere),
    ("subnormal", 22, Distances::Any, Region::Subnormal),
    ("overflow", 3, Distances::Any, Region::Overflow),
    ("binade-edge", 4, Distances::Any, Region::BinadeEdge),
    ("cancellation", 6, Distances::Any, Region::Cancellation),
];

pub(super) struct Boundary {
    name: &'static str,
    weight: u32,
    distances: Distances,
    region: Region,
    sites: Vec<Site>,
}

impl Boundary {
    pub fn all(scene: &Scene) -> Vec<Self> {
        let tactics = TACTICS.into_iter().map(|(name, weight, distances, region)| {
            let sites = scene.sites.iter().filter_map(|site| {
                let mut site = site.clone();
                site.grids.retain(|grid| region != Region::Subnormal || !grid.is_integers());
                let can_cancel = matches!(site.shape, Shape::Sum | Shape::Fma);
                (!site.grids.is_empty() && (region != Region::Cancellation || can_cancel)).then_some(site)
            });
            Self { name, weight, distances, region, sites: sites.collect() }
        });
        tactics.filter(|tactic| !tactic.sites.is_empty()).collect()
    }
}

impl Generator for Boundary {
    fn name(&self) -> &'static str {
        self.name
    }

    fn weight(&self) -> u32 {
        self.weight
    }

    fn generate(&self, context: &mut Context) -> u64 {
        let (scene, before) = (context.scene, context.out.len());
        let site = context.rng.pick(&self.sites);
        let mut draft = Draft::new(&scene.space, site, context.burst, context.rng, context.out);
        let distance = match self.distances {
            Distances::Least => Distance::least(draft.rng),
            Distances::Zero => Distance::Zero,
            Distances::LoneBit => Distance::LoneBit(draft.rng.u32(..)),
            Distances::DoubleRounding => scene.double_rounding(draft.rng, draft.grid),
            Distances::Any => scene.any_distance(draft.rng, draft.grid),
        };
        let aim = scene.aim(draft.rng, draft.grid, distance);
        draft.construct(self.region, aim);
        SETUP_EFFORT + draft.effort + CANDIDATE_EFFORT * (context.out.len() - before) as u64
    }
}
