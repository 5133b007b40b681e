//! Hard cases of any smooth computation, from the closest-vector problem.
//!
//! Around an input, in ulps of the result and of the arguments, `f(x + d) = f(x) + g.d + d.H.d / 2`. To
//! bring that within `2^-depth` of a boundary, confine each `d_i` to a radius `R_i` inside which the
//! quadratic term is that small. The box holds a solution if it has about `2^depth` points, which sets the
//! depth. The solution is the vector of the lattice with rows `(e_i / R_i, g_i * 2^depth)` and
//! `(0, 2^depth)` that is closest to `(0, (boundary - f(x)) * 2^depth)`. Its neighbours are then ranked
//! with the quadratic term put back, which refines the choice.

use fastrand::Rng;
use halfway_float::Operation;
use halfway_lattice::Lattice;
use halfway_program::{Id, Op};
use rug::{Float, Integer};

use super::crossing::{Tracer, Watch};
use super::relaxed::Relaxed;
use super::{Context, Generator};
use crate::aim::Distance;
use crate::axis::Window;
use crate::dyadic::{Dyadic, length};
use crate::random::Draw;
use crate::scene::Scene;
use crate::site::Site;
use crate::space::{Row, Space};

/// The most arguments that move at once. More add little depth, and reduction costs their fourth power.
const MOST_MOVING: usize = 4;

/// The bits to which the lattice resolves the distance aimed at.
const RESOLUTION: i32 = 12;

/// Nanoseconds of reduction for each bit of depth and each entry of the basis, and for each vector listed.
const REDUCTION_EFFORT: u64 = 60;
const VECTOR_EFFORT: u64 = 1500;

pub(super) struct Linearised {
    /// Blueprints' positions and nodes, each as often as its weight.
    nodes: Vec<(usize, Id)>,
    weight: u32,
}

impl Linearised {
    pub fn new(scene: &Scene) -> Option<Self> {
        let (mut nodes, mut is_needed) = (Vec::new(), false);
        for (position, blueprint) in scene.blueprints.iter().enumerate() {
            for id in blueprint.program.ids() {
                match blueprint.program.node(id).op {
                    Op::Arith(Operation::Convert | Operation::RoundToIntegral(_), _) => continue,
                    Op::Arith(..) | Op::Function(..) => {}
                    _ => continue,
                }
                nodes.extend(std::iter::repeat_n((position, id), blueprint.weight(id)));
                let decides = position == 0 && blueprint.is_final[id.index()];
                is_needed |= decides && Site::at(blueprint, id, &scene.space).is_none();
            }
        }
        // Where the last operation has a construction of its own, that is a thousand times cheaper.
        (!nodes.is_empty()).then_some(Self { nodes, weight: if is_needed { 80 } else { 4 } })
    }
}

/// An argument that moves: which, by what step, and over how many bits at most.
struct Moving {
    at: usize,
    window: Window,
}

/// Up to [`MOST_MOVING`] of the arguments in the mask `arguments`, among those with room to move.
fn choose_moving(rng: &mut Rng, space: &Space, row: &Row, arguments: u8) -> Vec<Moving> {
    let windows = space.axes.iter().enumerate().filter(|(at, _)| arguments >> at & 1 == 1);
    let mut moving: Vec<_> =
        windows.filter_map(|(at, axis)| Some(Moving { at, window: axis.window(row[at])? })).collect();
    moving.retain(|moving| moving.window.count() > 2);
    rng.shuffle(&mut moving);
    let most = moving.len().clamp(1, MOST_MOVING);
    moving.truncate(rng.usize(1..=most).max(rng.usize(1..=most)));
    moving
}

/// A function's expansion to second order, in ulps of the result and of the moving arguments.
struct Expansion {
    gradient: Vec<Float>,
    hessian: Vec<Vec<f64>>,
}

impl Expansion {
    /// By central differences of one ulp, at a precision that makes their cancellation harmless.
    fn new(
        relaxed: &mut Relaxed,
        arity: usize,
        moving: &[Moving],
        centre: &Float,
        unit: i32,
    ) -> Option<Self> {
        let mut change = |steps: &[(usize, i32)]| {
            let mut shifts = vec![Float::new(2); arity];
            for &(which, step) in steps {
                shifts[moving[which].at] = Float::with_val(2, step) << moving[which].window.exponent;
            }
            (relaxed.value(&shifts) - centre) >> unit
        };
        let count = moving.len();
        let [ahead, behind] =
            [1, -1].map(|step| (0..count).map(|i| change(&[(i, step)])).collect::<Vec<_>>());
        let mut hessian = vec![vec![0.0; count]; count];
        for (i, j) in (0..count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let second = if i == j {
                ahead[i].clone() + &behind[i]
            } else {
                change(&[(i, 1), (j, 1)]) - &ahead[i] - &ahead[j]
            };
            (hessian[i][j], hessian[j][i]) = (second.to_f64(), second.to_f64());
        }
        let gradient = ahead.into_iter().zip(&behind).map(|(ahead, behind)| (ahead - behind) >> 1).collect();
        hessian.iter().flatten().all(|entry| entry.is_finite()).then_some(Self { gradient, hessian })
    }

    /// The greatest depth up to `limit` at which the box holds about `2^spare` solutions, and the
    /// box's radii in bits.
    fn reach(&self, moving: &[Moving], precision: i32, limit: i32, spare: i32) -> (i32, Vec<i32>) {
        let radius = |i: usize, depth: i32| {
            let curvature = self.hessian[i].iter().fold(0.0, |most: f64, entry| most.max(entry.abs()));
            let curved = (-binary_exponent(curvature) - depth) / 2;
            // A step that moves the result by a whole binade would change its ulp.
            let steep = precision - 2 - self.gradient[i].get_exp().unwrap_or(-precision);
            curved.min(steep).min(length(moving[i].window.count()) - 2).max(0)
        };
        let radii = |depth| (0..moving.len()).map(|i| radius(i, depth)).collect::<Vec<_>>();
        let depth =
            (1..=limit).rev().find(|&depth| radii(depth).iter().sum::<i32>() >= depth + spare).unwrap_or(1);
        (depth, radii(depth))
    }

    /// The quadratic term for these steps.
    fn quadratic(&self, steps: &[i128]) -> f64 {
        let row = |entries: &Vec<f64>| {
            entries.iter().zip(steps).map(|(entry, &step)| entry * step as f64).sum::<f64>()
        };
        self.hessian.iter().zip(steps).map(|(entries, &step)| row(entries) * step as f64 / 2.0).sum()
    }

    /// About `count` sets of steps that change the function by `gap`, modulo 1, best first.
    fn solve(&self, gap: &Float, depth: i32, radii: &[i32], count: usize) -> Option<Vec<Vec<i128>>> {
        let (size, side) = (radii.len(), radii.iter().max()? + RESOLUTION);
        let scale = side + depth;
        let fixed = |value: &Float| (value.clone().fract() << scale).to_integer();
        let mut rows = vec![vec![Integer::new(); size + 1]; size + 1];
        for (i, row) in rows.iter_mut().enumerate().take(size) {
            (row[i], row[size]) = (Integer::from(1) << (side - radii[i]), fixed(&self.gradient[i])?);
        }
        rows[size][size] = Integer::from(1) << scale;
        let mut target = vec![Integer::new(); size];
        target.push(fixed(gap)?);
        let rank = |vector: Vec<Integer>| {
            let steps: Vec<_> = (0..size)
                .map(|i| Integer::from(&vector[i] >> (side - radii[i])).to_i128_wrapping())
                .collect();
            let linear =
                (Float::with_val(53, Integer::from(&vector[size] - &target[size])) >> scale).to_f64();
            ((linear + self.quadratic(&steps)).abs(), steps)
        };
        let mut ranked: Vec<_> =
            Lattice::new(rows).ok()?.closest(&target, 2 * count).into_iter().map(rank).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Some(ranked.into_iter().take(count).map(|(_, steps)| steps).collect())
    }
}

/// `floor(log2 x)` from the exponent field alone, which is the same on every machine; -1023 for zero.
fn binary_exponent(x: f64) -> i32 {
    (x.to_bits() >> 52) as i32 - 1023
}

/// Makes the candidates around one input, and adds what that cost to the tracer's effort.
fn attempt(context: &mut Context, tracer: &mut Tracer, node: Id) -> Option<()> {
    let Context { scene, rng, out, burst, .. } = context;
    let (space, blueprint) = (&scene.space, tracer.blueprint);
    let (mut row, grid) = (space.sample(rng), *rng.pick(&blueprint.grids[node.index()]));
    // Next to a change of sign the terms cancel, and next to the other changes the boundaries move.
    if rng.one_in(4) {
        let at = tracer.cross(rng, Watch::Range(node), &mut row)?;
        row[at] = space.axes[at].moved(row[at], rng.signed_step(space.axes[at].grid.precision + 3));
    }
    let moving = choose_moving(rng, space, &row, blueprint.arguments[node.index()]);
    let widest = space.axes.iter().map(|axis| axis.grid.precision).max()?.max(grid.precision);
    // The result's digits, a depth of twice as many, and the radius by which the gradient is multiplied.
    let (trace, precision) = (tracer.trace(&row), 4 * widest as u32 + 48);
    let mask = moving.iter().fold(0, |mask, moving| mask | 1 << moving.at);
    let mut relaxed = Relaxed { blueprint, trace: &trace, node, moving: mask, precision, effort: 0 };
    let centre = relaxed.value(&vec![Float::new(2); space.arity()]);
    tracer.effort += relaxed.effort * (moving.len() * (moving.len() + 3) / 2 + 1) as u64;
    let value = Dyadic::from_mpfr(&centre).filter(|value| !value.is_zero())?;
    (grid.min_unit - 1..=grid.max_binade).contains(&value.binade()).then_some(())?;

    let distance = if rng.one_in(4) { scene.double_rounding(rng, grid) } else { Distance::Zero };
    let target = scene.aim(rng, grid, distance).near(value, grid);
    let expansion = Expansion::new(&mut relaxed, space.arity(), &moving, &centre, target.unit)?;
    let count = (*burst / 2).max(2);
    let limit = if rng.bool() { 2 * widest + 8 } else { rng.i32(4..=2 * widest) };
    let (depth, radii) = expansion.reach(&moving, grid.precision, limit, rng.i32(-1..=count.ilog2() as i32));
    tracer.effort +=
        REDUCTION_EFFORT * depth as u64 * (moving.len() as u64 + 1).pow(2) + VECTOR_EFFORT * 2 * count as u64;
    let gap = (target.value(target.unit - depth).to_mpfr(precision) - centre) >> target.unit;
    for steps in expansion.solve(&gap, depth, &radii, count)? {
        let mut moved = row;
        for (&Moving { at, .. }, step) in moving.iter().zip(steps) {
            moved[at] = space.axes[at].moved(row[at], step);
        }
        out.push(&moved);
    }
    Some(())
}

impl Generator for Linearised {
    fn name(&self) -> &'static str {
        "linearised"
    }

    fn weight(&self) -> u32 {
        self.weight
    }

    fn generate(&self, context: &mut Context) -> u64 {
        let (scene, &(blueprint, node)) = (context.scene, context.rng.pick(&self.nodes));
        let mut tracer =
            Tracer { blueprint: &scene.blueprints[blueprint], space: &scene.space, effort: VECTOR_EFFORT };
        attempt(context, &mut tracer, node);
        tracer.effort
    }
}
