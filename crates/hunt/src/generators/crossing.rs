//! Inputs at which something inside the computation changes: a branch, a table index, a sign, or the
//! range that an intermediate value is in.
//!
//! Two inputs that differ in one argument and in the watched quantity have a change between them, and
//! bisection finds it. That needs no formula for the quantity, so it works through bit operations too.

use fastrand::Rng;
use halfway_float::Operation;
use halfway_program::{Id, Op, Trace};

use super::{Context, Generator};
use crate::axis::{Axis, Scale};
use crate::blueprint::Blueprint;
use crate::random::Draw;
use crate::scene::Scene;
use crate::space::{Row, Space};

/// Nanoseconds for the scalar evaluator to run an operation, and a library function.
const NODE_EFFORT: u64 = 50;
const FUNCTION_EFFORT: u64 = 3000;

/// How many second inputs are tried in search of one on the other side.
const ATTEMPTS: usize = 6;

/// How many earlier crossings are kept as starting points.
const MOST_CROSSINGS: usize = 64;

/// A quantity whose changes are looked for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Watch {
    /// The order of two values, which finds equality too.
    Order(Id, Id),
    /// The value of a node.
    Value(Id),
    /// The sign of a float, and whether it vanishes, is subnormal, is normal or overflows.
    Range(Id),
    /// The sign and the binade of a float.
    Binade(Id),
}

impl Watch {
    fn key(self, blueprint: &Blueprint, trace: &Trace) -> i128 {
        let value = |id: Id| blueprint.program.node(id).ty.to_float(trace[id].bits);
        match self {
            Self::Order(a, b) => value(a).compare(value(b)).map_or(2, |order| order as i128),
            Self::Value(id) => trace[id].bits as i128,
            Self::Range(id) | Self::Binade(id) => {
                let Some(number) = value(id).exact() else { return i128::from(value(id).is_nan()) };
                let (grid, binade) =
                    (blueprint.grid(id), if number.is_zero() { i32::MIN } else { number.binade() });
                let limits = [grid.min_unit - 1, grid.min_normal(), grid.max_binade + 1];
                let range = limits.iter().filter(|&&limit| binade >= limit).count() as i128;
                let size = if matches!(self, Self::Range(_)) { range } else { binade.into() };
                4 * size + 2 + i128::from(number.negative)
            }
        }
    }

    /// The arguments that the quantity depends on, one bit each.
    fn arguments(self, blueprint: &Blueprint) -> u8 {
        match self {
            Self::Order(a, b) => blueprint.arguments[a.index()] | blueprint.arguments[b.index()],
            Self::Value(id) | Self::Range(id) | Self::Binade(id) => blueprint.arguments[id.index()],
        }
    }
}

/// Traces of one blueprint, and what they have cost.
pub(super) struct Tracer<'a> {
    pub blueprint: &'a Blueprint,
    pub space: &'a Space,
    pub effort: u64,
}

impl Tracer<'_> {
    pub fn trace(&mut self, row: &Row) -> Trace {
        let effort = |op: &Op| if matches!(op, Op::Function(..)) { FUNCTION_EFFORT } else { NODE_EFFORT };
        self.effort += self.blueprint.program.nodes().iter().map(|node| effort(&node.op)).sum::<u64>();
        self.blueprint.program.trace(&row[..self.space.arity()])
    }

    /// Moves one argument of `row` to the last value before `watch` changes, and returns which.
    pub fn cross(&mut self, rng: &mut Rng, watch: Watch, row: &mut Row) -> Option<usize> {
        let (blueprint, axes) = (self.blueprint, &self.space.axes);
        let at = (0..4 * axes.len())
            .map(|_| rng.usize(..axes.len()))
            .find(|at| watch.arguments(blueprint) >> at & 1 == 1)?;
        let (axis, mut probe) = (&axes[at], *row);
        let mut key_at = |ordinal: i128| {
            probe[at] = axis.at_ordinal(ordinal);
            watch.key(blueprint, &self.trace(&probe))
        };
        let mut near = axis.ordinal(row[at]);
        let key = key_at(near);
        let mut far =
            (0..ATTEMPTS).filter_map(|_| elsewhere(rng, axis, row[at])).find(|&far| key_at(far) != key)?;
        while near.abs_diff(far) > 1 {
            let middle = near.midpoint(far);
            *(if key_at(middle) == key { &mut near } else { &mut far }) = middle;
        }
        row[at] = axis.at_ordinal(near);
        Some(at)
    }
}

/// The ordinal of another value of the range: anywhere, at an end, or at any distance from `bits`.
fn elsewhere(rng: &mut Rng, axis: &Axis, bits: u128) -> Option<i128> {
    let other = match rng.u32(..4) {
        0 => axis.moved(bits, rng.signed_step(axis.grid.precision + 2)),
        1 if !axis.ordinals.is_empty() => {
            let run = rng.pick(&axis.ordinals);
            axis.at_ordinal(if rng.bool() { run.start() + 1 } else { run.end() - 1 })
        }
        _ => {
            let scale = Scale::draw(rng);
            axis.sample(rng, scale, false)
        }
    };
    axis.contains(other).then(|| axis.ordinal(other))
}

pub(super) struct Crossing {
    name: &'static str,
    weight: u32,
    /// Each with the position of its blueprint.
    watches: Vec<(usize, Watch)>,
}

impl Crossing {
    /// The generator that aims at comparisons, table indices and conversions to integers.
    pub fn branches(scene: &Scene) -> Option<Self> {
        Self::new("branches", 8, scene, |blueprint, id| {
            let node = blueprint.program.node(id);
            match node.op {
                Op::Compare(_) if node.operands[0] != node.operands[1] => {
                    vec![Watch::Order(node.operands[0], node.operands[1])]
                }
                Op::Lookup(_) => vec![Watch::Value(node.operands[0])],
                Op::ToInt(_) | Op::Arith(Operation::RoundToIntegral(_), _) => vec![Watch::Value(id)],
                _ => Vec::new(),
            }
        })
    }

    /// The generator that brings each intermediate value to zero, to the ends of its format and to a
    /// power of two.
    pub fn thresholds(scene: &Scene) -> Option<Self> {
        Self::new("thresholds", 4, scene, |blueprint, id| match blueprint.program.node(id).op {
            Op::Arith(..) | Op::Function(..) | Op::ScaleB(_) => {
                vec![Watch::Range(id), Watch::Range(id), Watch::Binade(id)]
            }
            _ => Vec::new(),
        })
    }

    fn new(
        name: &'static str,
        weight: u32,
        scene: &Scene,
        at: impl Fn(&Blueprint, Id) -> Vec<Watch>,
    ) -> Option<Self> {
        let mut watches = Vec::new();
        for (position, blueprint) in scene.blueprints.iter().enumerate() {
            watches.extend(
                blueprint.program.ids().flat_map(|id| at(blueprint, id)).map(|watch| (position, watch)),
            );
        }
        (!watches.is_empty()).then_some(Self { name, weight, watches })
    }
}

impl Generator for Crossing {
    fn name(&self) -> &'static str {
        self.name
    }

    fn weight(&self) -> u32 {
        self.weight
    }

    fn generate(&self, context: &mut Context) -> u64 {
        let Context { scene, leads, rng, out, burst } = context;
        let &(blueprint, watch) = rng.pick(&self.watches);
        let mut tracer =
            Tracer { blueprint: &scene.blueprints[blueprint], space: &scene.space, effort: NODE_EFFORT };
        let fresh = leads.crossings.is_empty() || rng.bool();
        let mut row = if fresh { scene.space.sample(rng) } else { *rng.pick(&leads.crossings) };
        if let Some(at) = tracer.cross(rng, watch, &mut row) {
            let (axis, last) = (&scene.space.axes[at], row[at]);
            let further: Vec<_> = (0..*burst).map(|_| rng.signed_step(axis.grid.precision)).collect();
            for step in [0, 1, -1, 2, -2].into_iter().chain(further) {
                row[at] = axis.moved(last, step);
                out.push(&row);
            }
            row[at] = axis.moved(last, rng.i128(-1..=1));
            if leads.crossings.len() == MOST_CROSSINGS {
                leads.crossings.swap_remove(rng.usize(..MOST_CROSSINGS));
            }
            leads.crossings.push(row);
        }
        tracer.effort
    }
}
