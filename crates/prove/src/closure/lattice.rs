//! Every input of a box whose quotient or square root comes within a distance of a rounding boundary.
//!
//! Write the arguments as integers times their spacings, and a boundary as `M` half ulps: `M` is odd for
//! a midpoint, and even for a number of the format. Clearing denominators makes the distance an integer:
//!
//! - for a quotient, `N = A 2^k - B M`;
//! - for a square root, `N = X 2^k - M^2`.
//!
//! A bound on the distance is a bound on `|N|`. If that is below 1 and `N` cannot be 0, no input comes so
//! near. Otherwise the solutions are those of a congruence, and can be listed.

use std::ops::ControlFlow;

use halfway_float::{Float, Format};
use halfway_lattice::modular::{Residues, Wide, square_root};
use halfway_program::Function;
use halfway_program::formula::{Formula, Term};

use crate::analysis::Near;
use crate::cell::{Cell, Span};
use crate::numbers::{Interval, Real, Toward};

/// Significands have at most 113 bits, so with shifts up to this every product fits 255 bits.
const MOST_SHIFT: i64 = 130;

/// A spec whose distance from a boundary has a lattice structure.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    /// The numerator is an argument, or else 1.
    Quotient {
        numerator: Option<usize>,
        divisor: usize,
    },
    Root,
}

impl Shape {
    /// Every argument must have a part in it, so that a solution is a whole input.
    pub fn of(formula: &Formula, arity: usize) -> Option<Self> {
        let term = |id: usize| &formula.terms()[id];
        let argument =
            |id: usize| if let Term::Argument(position) = *term(id) { Some(position) } else { None };
        match (term(formula.root()), arity) {
            (&Term::Div(a, b), 2) if a != b => {
                Some(Self::Quotient { numerator: Some(argument(a)?), divisor: argument(b)? })
            }
            (&Term::Div(a, b), 1) if matches!(term(a), Term::Constant(one) if *one == 1) => {
                Some(Self::Quotient { numerator: None, divisor: argument(b)? })
            }
            (Term::Function(Function::Recip, operands), 1) => {
                Some(Self::Quotient { numerator: None, divisor: argument(operands[0])? })
            }
            (Term::Function(Function::Sqrt, operands), 1) => argument(operands[0]).map(|_| Self::Root),
            _ => None,
        }
    }
}

/// The numbers `±n 2^exponent` for `n` from `first` to `last`.
#[derive(Clone, Copy, Debug)]
struct Row {
    first: u128,
    last: u128,
    exponent: i64,
    /// The format and the sign, unless this is the constant 1.
    argument: Option<(Format, bool)>,
}

impl Row {
    const ONE: Self = Self { first: 1, last: 1, exponent: 0, argument: None };

    /// `None` unless the span is evenly spaced.
    fn of(span: Span) -> Option<Self> {
        let format = span.ty.format()?;
        let end = |position| Float::from_bits(format, span.bits(position)).exact();
        let (a, b) = (end(span.first)?, end(span.last)?);
        (a.exponent == b.exponent).then_some(Self {
            first: a.significand.min(b.significand),
            last: a.significand.max(b.significand),
            exponent: a.exponent.into(),
            argument: Some((format, a.negative)),
        })
    }

    fn len(self) -> u128 {
        self.last - self.first + 1
    }

    fn bits(self, significand: u128) -> Option<u128> {
        let (format, negative) = self.argument?;
        let binades = (self.exponent - i64::from(format.min_ulp_exponent())) as u128;
        Some(Float::from_rank(format, negative, (binades << format.fraction_bits()) + significand).bits())
    }
}

/// The inputs of a box with `|N| <= reach`, as numbered groups.
#[derive(Clone, Debug)]
pub(crate) struct Candidates {
    equation: Equation,
    /// The `k` of the equation. For a quotient it may be negative, and then multiplies the other side.
    shift: i64,
    reach: i128,
}

#[derive(Clone, Debug)]
enum Equation {
    /// One group for each divisor.
    Quotient { numerators: Row, divisors: Row, divisor_first: bool, midpoints: bool },
    /// One group for each `N` with `-N = 1 (mod 8)`: no other is an odd square.
    Root { radicands: Row, least: i128, most: i128 },
}

impl Candidates {
    /// `spec` is the spec's range. `None` if the box is not evenly spaced, or the numbers are too large.
    pub fn new(shape: Shape, cell: &Cell, spec: Interval, near: Near) -> Option<Self> {
        let half_ulp = near.ulp - 1;
        let distance = Interval::point(near.distance.scaled(-half_ulp));
        let whole = |x: Real, toward| x.to_grid(0, toward).to_integer();
        let (equation, shift, reach) = match shape {
            Shape::Quotient { numerator, divisor } => {
                let numerators = numerator.map_or(Some(Row::ONE), |at| Row::of(cell.spans[at]))?;
                let divisors = Row::of(cell.spans[divisor]).filter(|row| row.first > 0)?;
                let shift = numerators.exponent - divisors.exponent - half_ulp;
                let reach = (distance * Interval::integer(divisors.last as i128)).scaled((-shift).max(0));
                (
                    Equation::Quotient {
                        numerators,
                        divisors,
                        divisor_first: divisor == 0,
                        midpoints: near.midpoints,
                    },
                    shift,
                    reach,
                )
            }
            Shape::Root if near.midpoints => {
                // |x - m^2| = |v - m| (v + m), in half ulps.
                let (radicands, roots) = (Row::of(cell.spans[0])?, spec.scaled(-half_ulp));
                let (least, most) = (whole(roots.low, Toward::Down)? - 1, whole(roots.high, Toward::Up)? + 1);
                let shift =
                    Some(radicands.exponent - 2 * half_ulp).filter(|shift| (3..120).contains(shift))?;
                (Equation::Root { radicands, least, most }, shift, distance * (roots.scaled(1) + distance))
            }
            Shape::Root => return None,
        };
        let room = if matches!(shape, Shape::Quotient { numerator: None, .. }) { 240 } else { MOST_SHIFT };
        (-MOST_SHIFT..=room).contains(&shift).then_some(Self {
            equation,
            shift,
            reach: whole(reach.high, Toward::Down)?,
        })
    }

    /// The greatest `|N|`.
    pub fn reach(&self) -> i128 {
        self.reach
    }

    /// About the number of inputs in a group; exactly 0 if there is none at all.
    pub fn density(&self) -> f64 {
        match self.equation {
            Equation::Quotient { divisors, midpoints, .. } => {
                // With M odd, N = 0 needs 2^k to divide B.
                let never_zero = midpoints && self.shift > i64::from(divisors.last.ilog2());
                2.0 * self.reach as f64 + f64::from(!never_zero)
            }
            Equation::Root { least, most, .. } => {
                self.reach as f64 * (1.0 + (most - least) as f64 * 0.5f64.powi(self.shift as i32 - 1))
            }
        }
    }

    pub fn groups(&self) -> u128 {
        match self.equation {
            _ if self.density() == 0.0 => 0,
            Equation::Quotient { divisors, .. } => divisors.len(),
            Equation::Root { .. } => (self.reach as u128 / 8 + 1) * 2 + 1,
        }
    }

    /// About the work of listing and running them all.
    pub fn cost(&self) -> f64 {
        match self.equation {
            Equation::Quotient { numerators, .. } => {
                self.groups() as f64 * self.density().min(numerators.len() as f64)
            }
            Equation::Root { .. } => self.density() / 4.0,
        }
    }

    /// Visits the inputs of one group.
    pub fn list<B>(&self, group: u128, mut visit: impl FnMut(&[u128]) -> ControlFlow<B>) -> ControlFlow<B> {
        match self.equation {
            Equation::Quotient { numerators, divisors, divisor_first, midpoints } => {
                let divisor = divisors.first + group;
                self.numerators(numerators, divisor, midpoints, |numerator| {
                    let mut inputs: Vec<_> =
                        numerators.bits(numerator).into_iter().chain(divisors.bits(divisor)).collect();
                    if divisor_first {
                        inputs.reverse();
                    }
                    visit(&inputs)
                })
            }
            Equation::Root { radicands, least, most } => {
                let square = 8 * (group as i128 - self.reach / 8 - 1) + 1;
                // Modulo 2^k, an odd square's roots are those that are plus or minus one of them modulo 2^(k-1).
                let period = Wide::ONE << (self.shift - 1) as u32;
                let root = square_root(Wide::from(square).rem_euclid(period * 2), self.shift as u32)
                    .expect("it is 1 modulo 8");
                for root in [root, -root].into_iter().filter(|_| square.abs() <= self.reach) {
                    let mut midpoint = Wide::from(least) + (root - least).rem_euclid(period);
                    while midpoint <= most {
                        let radicand = (midpoint * midpoint - square) >> self.shift as u32;
                        if (Wide::from(radicands.first)..=radicands.last.into()).contains(&radicand) {
                            visit(radicands.bits(radicand.as_u128()).as_slice())?;
                        }
                        midpoint += period;
                    }
                }
                ControlFlow::Continue(())
            }
        }
    }

    /// Visits each `A` for which `A 2^k` is within reach of an odd (or even) multiple of `B`.
    fn numerators<B>(
        &self,
        row: Row,
        divisor: u128,
        midpoints: bool,
        mut visit: impl FnMut(u128) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (step, divisor) =
            (Wide::ONE << self.shift.max(0) as u32, Wide::from(divisor) << (-self.shift).max(0) as u32);
        let start = Wide::from(row.first) * step - if midpoints { divisor } else { Wide::ZERO } + self.reach;
        let residues = Residues::new(step, start, divisor * 2, row.len().into());
        let period = residues.period().as_u128();
        for (offset, _) in residues.take_while(|&(_, residue)| residue <= 2 * self.reach) {
            let repeats = std::iter::successors(Some(row.first + offset.as_u128()), |numerator| {
                Some(numerator + period)
            });
            repeats.take_while(|&numerator| numerator <= row.last).try_for_each(&mut visit)?;
        }
        ControlFlow::Continue(())
    }
}
