//! Extends a result on [1, 2) to other exponents.
//!
//! If multiplying an argument by 2 (or by 4) multiplies every value of the kernel by a power of two, and
//! the result and the spec by the same one, then every rounding is the same and so is the error in ulps.
//! That holds until some value overflows, or becomes too small to keep all its bits. Each value therefore
//! sets limits on a linear form in the arguments' exponents.

mod weights;

use std::collections::BTreeMap;

use halfway_float::{Float, Flush, Format, Type};
use halfway_program::{Node, Op};
use halfway_search::{Domain, Values};

use crate::analysis::{Extent, Goal, Obstacle, analyse};
use crate::cell::{Cell, Span};
use crate::numbers::{Interval, Real};
use crate::problem::Problem;

/// The most cells analysed for the ranges of the values.
const MOST_CELLS: usize = 2048;
/// Each argument is halved this many times at least, so that the ranges are good to a binade or so.
const LEAST_HALVINGS: u32 = 2;

/// A law, with the bound that was proved on its base.
pub(crate) struct Scaled {
    pub law: Law,
    pub upper: f64,
}

/// Where the errors are those of a base domain.
#[derive(Clone, Debug)]
pub(crate) struct Law {
    /// The arguments that scale: each with its format, and the binades in one step.
    axes: Vec<Axis>,
    /// The domain with those arguments in `[1, 2^step)`, of the signs that they have.
    pub base: Domain,
    /// For some weights `w`, the least and greatest `sum(w k)` over the steps `k` from the base.
    limits: BTreeMap<Vec<i64>, (i64, i64)>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    argument: usize,
    format: Format,
    step: i64,
}

impl Axis {
    /// The steps from the base to a position, if that is a normal number.
    fn steps(self, position: i128) -> Option<i64> {
        let binade =
            (position.max(!position) >> self.format.fraction_bits()) as i64 - i64::from(self.format.bias());
        let is_normal =
            (i64::from(self.format.min_exponent())..=i64::from(self.format.max_exponent())).contains(&binade);
        is_normal.then(|| binade.div_euclid(self.step))
    }

    fn direction(self, arity: usize) -> Vec<i64> {
        (0..arity).map(|at| if at == self.argument { self.step } else { 0 }).collect()
    }

    fn base(self, values: &Values) -> Option<Values> {
        let one = Float::one(self.format).ordinal();
        let last = one + (i128::from(self.step) << self.format.fraction_bits()) - 1;
        (last <= Float::largest(self.format, false).ordinal()).then_some(())?;
        let spans = Span::cover(values);
        let finite = spans.iter().filter(|span| span.range().is_some());
        let signs = finite.filter_map(|span| {
            Values::from_ordinals(span.ty, if span.first < 0 { -last..=-one } else { one..=last })
        });
        Values::from_runs(values.ty(), signs.flat_map(|values| values.runs().to_vec()))
    }
}

impl Law {
    /// The law for the arguments that span many binades, if they scale.
    pub fn find(problem: &Problem, domain: &Domain) -> Option<Self> {
        let arity = domain.arguments().len();
        let mut axes: Vec<_> = (0..arity).filter_map(|argument| axis(problem, domain, argument)).collect();
        // The survey tells which branches are taken, and so it may rule out an axis and change the base.
        while !axes.is_empty() {
            let rebase = |base: Domain, axis: &Axis| {
                Some(base.with_argument(axis.argument, axis.base(&domain.arguments()[axis.argument])?))
            };
            let base = axes.iter().try_fold(domain.clone(), rebase)?;
            let survey = Survey::of(problem, &base)?;
            let weights: Vec<_> = axes
                .iter()
                .map(|axis| {
                    weights::of_program(&problem.program, &axis.direction(arity), &|node| survey.chosen(node))
                })
                .collect();
            let fits = |at: usize| {
                let (program, weights) = (&problem.program, &weights[at]);
                weights[program.result().index()]
                    == weights::of_spec(problem.oracle.formula(), &axes[at].direction(arity))
                    && program.guards().iter().all(|guard| weights[guard.when.index()] == Some(0))
            };
            match (0..axes.len()).find(|&at| !fits(at)) {
                Some(at) if axes[at].step == 1 => axes[at].step = 2,
                Some(at) => drop(axes.remove(at)),
                None => return Some(Self { limits: survey.limits(problem, &weights)?, axes, base }),
            }
        }
        None
    }

    fn allows(&self, steps: &[(i64, i64)]) -> bool {
        self.limits.iter().all(|(weights, &(least, most))| {
            let ends =
                || weights.iter().zip(steps).map(|(weight, (first, last))| (weight * first, weight * last));
            ends().map(|(a, b)| a.min(b)).sum::<i64>() >= least
                && ends().map(|(a, b)| a.max(b)).sum::<i64>() <= most
        })
    }

    /// The least and greatest step of each axis in a cell.
    fn steps(&self, cell: &Cell) -> Option<Vec<(i64, i64)>> {
        let of = |axis: &Axis| {
            let span = cell.spans[axis.argument];
            span.range()?;
            let (a, b) = (axis.steps(span.first)?, axis.steps(span.last)?);
            Some((a.min(b), a.max(b)))
        };
        self.axes.iter().map(of).collect()
    }

    /// Whether every input of the cell has the error of an input of the base.
    pub fn covers(&self, cell: &Cell) -> bool {
        self.steps(cell).is_some_and(|steps| self.allows(&steps))
    }

    pub fn covers_input(&self, inputs: &[u128]) -> bool {
        let spans = self.base.parameters().iter().zip(inputs).map(|(parameter, &bits)| {
            let position = Span::position(parameter.ty, bits);
            Span { ty: parameter.ty, first: position, last: position }
        });
        self.covers(&Cell { spans: spans.collect(), cuts: Vec::new(), depth: 0, centred: false })
    }

    /// The images of an input of the base at the steps that a cell spans, starting from its middle. Some
    /// at the cell's edges, or of another sign, are outside it.
    pub fn images(&self, inputs: &[u128], cell: &Cell) -> impl Iterator<Item = Vec<u128>> + use<> {
        let (steps, axes, inputs) =
            (self.steps(cell).unwrap_or_default(), self.axes.clone(), inputs.to_vec());
        (0..self.image_count(cell)).filter_map(move |mut index| {
            let mut image = inputs.clone();
            for (axis, &(first, last)) in axes.iter().zip(&steps) {
                let count = (last - first + 1) as u128;
                let step = first + ((index + count / 2) % count) as i64;
                index /= count;
                let value = Float::from_bits(axis.format, inputs[axis.argument]);
                let rank =
                    value.rank() as i128 + (i128::from(step * axis.step) << axis.format.fraction_bits());
                (rank <= Float::largest(axis.format, false).ordinal() && axis.steps(rank.max(0)).is_some())
                    .then_some(())?;
                image[axis.argument] =
                    Float::from_rank(axis.format, value.is_negative(), rank as u128).bits();
            }
            Some(image)
        })
    }

    pub fn image_count(&self, cell: &Cell) -> u128 {
        self.steps(cell).map_or(0, |steps| {
            steps
                .iter()
                .fold(1, |count: u128, (first, last)| count.saturating_mul((last - first + 1) as u128))
        })
    }

    /// The limits in words. `e(x)` is the exponent of `x`, rounded down to a multiple of its step.
    pub fn conditions(&self) -> Vec<String> {
        let name = |axis: &Axis| {
            let name = &self.base.parameters()[axis.argument].name;
            if axis.step == 1 { format!("e({name})") } else { format!("floor(e({name})/{})", axis.step) }
        };
        let condition = |(weights, (least, most)): (&Vec<i64>, &(i64, i64))| {
            let terms = weights.iter().zip(&self.axes).filter(|term| *term.0 != 0).map(|(&weight, axis)| {
                let factor = if weight.abs() == 1 { String::new() } else { format!("{} ", weight.abs()) };
                format!("{} {factor}{}", if weight < 0 { " -" } else { " +" }, name(axis))
            });
            format!("{least} <= {} <= {most}", terms.collect::<String>().trim_start_matches(" + "))
        };
        self.limits.iter().map(condition).collect()
    }
}

/// An argument that spans more than a few binades, and in which the spec scales.
fn axis(problem: &Problem, domain: &Domain, argument: usize) -> Option<Axis> {
    let values = &domain.arguments()[argument];
    let format = values.ty().format().filter(|_| problem.program.signature().result.format().is_some())?;
    let is_wide = |span: &Span| span.len() >> format.fraction_bits() >= 4;
    Span::cover(values).iter().any(is_wide).then_some(())?;
    let axes = [1, 2].map(|step| Axis { argument, format, step });
    axes.into_iter().find(|axis| {
        weights::of_spec(problem.oracle.formula(), &axis.direction(domain.arguments().len())).is_some()
    })
}

/// The extent of each node over a whole domain, and the spec's range in magnitude.
struct Survey {
    /// Of magnitudes; `None` for a node that is not always known to be finite.
    extents: Vec<Option<Extent>>,
    spec: Interval,
}

impl Survey {
    fn of(problem: &Problem, base: &Domain) -> Option<Self> {
        let (mut cells, mut survey) = (Cell::cover(base)?, None::<Self>);
        for _ in 0..MOST_CELLS {
            let Some(mut cell) = cells.pop() else { return survey };
            let broadest = (0..cell.spans.len()).max_by_key(|&at| cell.spans[at].breadth())?;
            let is_narrow = cell.spans[broadest].breadth() <= -i64::from(LEAST_HALVINGS) || cell.depth >= 6;
            let analysed = analyse(problem, &mut cell, Goal::Bound);
            match analysed.conclusion {
                Ok(conclusion) if is_narrow => {
                    let magnitudes = |extent: Extent| Extent {
                        range: extent.range.abs(),
                        unrounded: extent.unrounded.abs(),
                        ..extent
                    };
                    let part = Self {
                        extents: analysed.extents.into_iter().map(|extent| extent.map(magnitudes)).collect(),
                        spec: conclusion.spec?.abs(),
                    };
                    survey = Some(survey.into_iter().fold(part, Self::join));
                }
                Err(Obstacle::Empty) => {}
                _ => cells.extend(cell.bisect(broadest)?),
            }
        }
        None
    }

    fn join(self, other: Self) -> Self {
        let join = |(a, b): (Option<Extent>, Option<Extent>)| {
            let (a, b) = a.zip(b)?;
            Some(Extent {
                range: a.range.hull(b.range),
                unrounded: a.unrounded.hull(b.unrounded),
                grain: a.grain.min(b.grain),
            })
        };
        Self {
            extents: self.extents.into_iter().zip(other.extents).map(join).collect(),
            spec: self.spec.hull(other.spec),
        }
    }

    /// The operand that a selection always takes.
    fn chosen(&self, node: &Node) -> Option<usize> {
        let condition = self.extents[node.operands[0].index()]?.range.single()?;
        Some(if condition.is_zero() { 2 } else { 1 })
    }

    /// The nodes that the result and the guards depend on.
    fn used(&self, problem: &Problem) -> Vec<bool> {
        let program = &problem.program;
        let mut used = vec![false; program.nodes().len()];
        used[..program.signature().arity()].fill(true);
        program
            .guards()
            .iter()
            .map(|guard| guard.when)
            .chain([program.result()])
            .for_each(|id| used[id.index()] = true);
        for (at, node) in program.nodes().iter().enumerate().rev() {
            let chosen = if node.op == Op::Select { self.chosen(node) } else { None };
            for (position, operand) in node.operands.iter().enumerate() {
                used[operand.index()] |=
                    used[at] && (position == 0 || chosen.is_none_or(|chosen| chosen == position));
            }
        }
        used
    }

    /// `weights` has one list of the nodes' weights for each axis.
    fn limits(
        &self,
        problem: &Problem,
        weights: &[Vec<weights::Weight>],
    ) -> Option<BTreeMap<Vec<i64>, (i64, i64)>> {
        let (program, mut limits) = (&problem.program, Limits::default());
        let of = |at: usize| weights.iter().map(|weights| weights[at]).collect::<Option<Vec<_>>>();
        let scales = |at: usize| of(at).is_none_or(|weights| weights.iter().any(|&weight| weight != 0));
        let flushes = program.nodes().iter().any(|node| match node.op {
            Op::Arith(_, env) | Op::Function(_, env) | Op::ScaleB(env) => {
                env.flush_operands || env.flush_result != Flush::Never
            }
            _ => false,
        });
        let used = self.used(problem);
        for (at, node) in program.nodes().iter().enumerate().filter(|&(at, _)| used[at]) {
            match (&node.op, node.ty) {
                (Op::Compare(_), _) => {
                    if let Some((value, constant)) =
                        weights::against_constant(program, node).filter(|side| scales(side.0))
                    {
                        let ty = program.nodes()[value].ty;
                        limits.keep_side(of(value)?, self.extents[value]?.range, ty.format()?, constant)?;
                    }
                }
                _ if !scales(at) => {}
                // The exponent of zero does not scale.
                (Op::LogB, _) => (!self.extents[node.operands[0].index()]?.range.has_zero()).then_some(())?,
                // An exponent moves by less than 2^16 for each of fewer than 2^21 binades; keep it from wrapping.
                (_, Type::Int(_)) => {
                    (self.extents[at]?.range.most().binade() < 29).then_some(())?;
                    limits.add(of(at)?, -1 << 29, 1 << 29)?;
                }
                (op, Type::Float(format)) => {
                    let extent = self.extents[at]?;
                    // Without flushing, a multiple of the least subnormal number loses nothing down there.
                    let spare = if flushes || matches!(op, Op::Argument(_)) {
                        0
                    } else {
                        format.fraction_bits().into()
                    };
                    let least = extent.unrounded.least().binade().max(extent.grain + spare);
                    limits.keep_normal(of(at)?, least, extent.range.most().binade(), format)?;
                }
            }
        }
        let format = program.signature().result.format()?;
        let rounded_up = self.spec.most().to_grid(
            self.spec.most().binade() - i64::from(format.fraction_bits()),
            crate::numbers::Toward::Up,
        );
        limits.keep_normal(
            of(program.result().index())?,
            self.spec.least().binade(),
            rounded_up.binade(),
            format,
        )?;
        Some(limits.0)
    }
}

#[derive(Default)]
struct Limits(BTreeMap<Vec<i64>, (i64, i64)>);

impl Limits {
    /// Requires `least <= sum(w k) <= most`; `None` if the base itself is outside that.
    fn add(&mut self, mut weights: Vec<i64>, mut least: i64, mut most: i64) -> Option<()> {
        let Some(&first) = weights.iter().find(|&&weight| weight != 0) else { return Some(()) };
        (least <= 0 && 0 <= most).then_some(())?;
        if first < 0 {
            (least, most) = (-most, -least);
        }
        let divisor =
            weights.iter().fold(0, |a: i64, &b| rug::Integer::from(a).gcd(&b.into()).to_i64_wrapping());
        weights.iter_mut().for_each(|weight| *weight /= divisor * first.signum());
        let entry = self.0.entry(weights).or_insert((i64::MIN, i64::MAX));
        *entry = (entry.0.max(least / divisor), entry.1.min(most / divisor));
        Some(())
    }

    /// Keeps the binades from `least` to `most` among the normal ones. The top binade of a format with no
    /// infinity is not a full one.
    fn keep_normal(&mut self, weights: Vec<i64>, least: i64, most: i64, format: Format) -> Option<()> {
        self.add(weights, i64::from(format.min_exponent()) - least, i64::from(format.bias()) - most)
    }

    /// Keeps a value of this magnitude on its side of a constant.
    fn keep_side(
        &mut self,
        weights: Vec<i64>,
        magnitude: Interval,
        format: Format,
        constant: &Node,
    ) -> Option<()> {
        const FAR: i64 = 1 << 30;
        let Op::Constant(bits) = constant.op else { return None };
        let Some(size) = Real::of(constant.ty, bits).map(Real::abs).filter(|size| !size.is_zero()) else {
            return Some(());
        };
        if size > Real::largest(format) {
            Some(())
        } else if magnitude.high < size {
            self.add(weights, -FAR, size.binade() - 1 - magnitude.high.binade())
        } else {
            self.add(weights, size.binade() + 1 - magnitude.low.binade(), FAR)
        }
    }
}
