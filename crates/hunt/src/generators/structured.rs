//! Patterned significands crossed with edge exponents, and the neighbours of the kernel's constants.

use fastrand::Rng;
use halfway_float::Type;
use halfway_program::Op;

use super::{Context, Generator};
use crate::axis::{Axis, Scale};
use crate::dyadic::Dyadic;
use crate::grid::Grid;
use crate::random::Draw;
use crate::scene::Scene;
use crate::space::{MAX_ARITY, Row};

/// Nanoseconds for one argument.
const ARGUMENT_EFFORT: u64 = 70;

pub(super) struct Structured {
    /// The finite nonzero constants of the spec and the programs, as numbers.
    constants: Vec<Dyadic>,
    /// Their integer constants, which may be bit patterns or masks of an argument.
    patterns: Vec<u128>,
    /// The binades at which some format or integer type ends.
    edges: Vec<i32>,
}

impl Structured {
    pub fn new(scene: &Scene) -> Self {
        let mut this = Self { constants: Vec::new(), patterns: Vec::new(), edges: vec![0, 31, 32, 63, 64] };
        let mut grids: Vec<Grid> = scene.space.axes.iter().map(|axis| axis.grid).collect();
        for blueprint in &scene.blueprints {
            for id in blueprint.program.ids() {
                let node = blueprint.program.node(id);
                grids.extend(node.ty.format().map(|_| blueprint.grid(id)));
                if let Op::Constant(bits) = node.op {
                    let number = node.ty.to_float(bits).exact().filter(|number| !number.is_zero());
                    this.constants.extend(number.map(Dyadic::from));
                    this.patterns.extend(node.ty.int().map(|_| bits));
                }
            }
        }
        for grid in grids {
            let ends = [grid.min_unit, grid.min_normal(), grid.max_binade];
            // Squares and products reach the ends from half of the way there.
            this.edges.extend(ends.into_iter().chain(ends.map(|end| end / 2)));
            this.edges.extend([grid.precision, -grid.precision, -grid.precision / 2]);
        }
        this.edges.sort_unstable();
        this.edges.dedup();
        this
    }

    /// A binade at an edge, or one that with another argument's brings a sum, a product or a
    /// quotient to an edge.
    fn binade(&self, rng: &mut Rng, axis: &Axis, previous: i32) -> i32 {
        let edge = *rng.pick(&self.edges) + rng.i32(-2..=1);
        let binade = match rng.u32(..8) {
            0 | 1 => edge,
            2 => edge - previous,
            3 => previous - edge,
            4 => previous + rng.i32(-2 * axis.grid.precision..=2 * axis.grid.precision),
            5 => previous + rng.i32(-1..=1),
            _ => axis.binade(rng, Scale::Moderate),
        };
        if axis.binades.contains(&binade) { binade } else { axis.binade(rng, Scale::Any) }
    }

    /// A value that has to do with a constant, or with an edge if it is an integer such as an exponent.
    fn near_constant(&self, rng: &mut Rng, axis: &Axis) -> Option<u128> {
        let bits = match (rng.u32(..4), axis.ty) {
            (0, _) if !self.patterns.is_empty() => {
                let (pattern, other) = (*rng.pick(&self.patterns), axis.sample(rng, Scale::Any, false));
                let low = u128::MAX.checked_shr(pattern.leading_zeros() - rng.u32(..2)).unwrap_or(0);
                *rng.pick(&[pattern, other & !low | pattern, other | pattern, other & !pattern])
                    & axis.ty.mask()
            }
            (1, Type::Int(_)) => {
                let exponent = rng.pick(&self.edges) + rng.i32(-64..=64);
                axis.nearest(Dyadic::new(exponent, 0).negated_if(rng.bool()))?
            }
            (1, Type::Float(_)) => {
                let [numerator, denominator] = [rng.signed_step(10), *rng.pick(&[1, 1, 2, 3, 10, 100])];
                axis.nearest(
                    Dyadic::new(numerator, 0)
                        .divided(Dyadic::new(denominator, 0), axis.grid.precision + 4)?,
                )?
            }
            _ if self.constants.is_empty() => return None,
            (kind, _) => {
                let times =
                    if kind == 2 { Dyadic::power(0) } else { Dyadic::new(rng.any_scale(8), rng.i32(-8..=2)) };
                axis.nearest((*rng.pick(&self.constants) * times).negated_if(rng.bool()))?
            }
        };
        let step = if rng.bool() { 0 } else { rng.signed_step(3) };
        Some(if step == 0 { bits } else { axis.moved(bits, step) }).filter(|&bits| axis.contains(bits))
    }
}

impl Generator for Structured {
    fn name(&self) -> &'static str {
        "structured"
    }

    fn weight(&self) -> u32 {
        8
    }

    fn generate(&self, context: &mut Context) -> u64 {
        let Context { scene, rng, out, burst, .. } = context;
        let (axes, mut row, mut binades) = (&scene.space.axes, Row::default(), [0; MAX_ARITY]);
        // After the first candidate, each has one new argument.
        let draws = axes.len() - 1 + *burst;
        for (draw, at) in (0..axes.len()).cycle().take(draws).enumerate() {
            // A third argument is most often added to the product of the first two.
            let other =
                if at == 2 { binades[0] + binades[1] } else { binades[at.checked_sub(1).unwrap_or(1)] };
            binades[at] = self.binade(rng, &axes[at], other);
            let constant = rng.one_in(6).then(|| self.near_constant(rng, &axes[at])).flatten();
            let patterned = !rng.one_in(8);
            row[at] = constant.unwrap_or_else(|| axes[at].sample_in(rng, binades[at], patterned));
            if draw + 1 >= axes.len() {
                out.push(&row);
            }
        }
        ARGUMENT_EFFORT * draws as u64
    }
}
