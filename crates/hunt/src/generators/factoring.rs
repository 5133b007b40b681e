//! The hardest reciprocals, and the products nearest to an edge, from the factors of `2^k + r`.

use super::{Context, Generator};
use crate::aim::Distance;
use crate::random::Draw;
use crate::scene::Scene;
use crate::site::{Shape, Site};
use crate::solve::{Draft, Factorings};

/// Nanoseconds to sample an input and choose the number to factor.
const SETUP_EFFORT: u64 = 500;

pub(super) struct Factoring {
    sites: Vec<Site>,
    factorings: Factorings,
}

impl Factoring {
    pub fn new(scene: &Scene) -> Option<Self> {
        let free = |site: &Site, operand: usize| site.operands[operand].argument().is_some();
        let sites = scene.sites.iter().filter(|site| match site.shape {
            Shape::Quotient => free(site, 1),
            Shape::Product | Shape::Fma => free(site, 0) && free(site, 1),
            _ => false,
        });
        let sites: Vec<_> = sites.cloned().collect();
        (!sites.is_empty()).then(|| Self { sites, factorings: Factorings::default() })
    }
}

impl Generator for Factoring {
    fn name(&self) -> &'static str {
        "factoring"
    }

    /// For a reciprocal there is no other construction, so factoring then takes the others' place.
    fn weight(&self) -> u32 {
        if self.sites[0].operands[0].argument().is_none() { 60 } else { 2 }
    }

    fn generate(&self, context: &mut Context) -> u64 {
        let (scene, site) = (context.scene, context.rng.pick(&self.sites));
        let mut draft = Draft::new(&scene.space, site, context.burst, context.rng, context.out);
        let aim = scene.aim(draft.rng, draft.grid, Distance::Zero);
        let length = *draft.rng.pick(&[6, 9, 14]);
        let excess = draft.rng.signed_step(length);
        draft.factor(&self.factorings, aim, excess);
        SETUP_EFFORT + draft.effort
    }
}
