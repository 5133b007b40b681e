//! The ways from a good value of one argument to others that are likely to be good.

use fastrand::Rng;
use halfway_float::Float;

use crate::angle::{Angle, Stride};
use crate::axis::{Axis, Scale};
use crate::dyadic::Dyadic;
use crate::random::Draw;

/// A double places an angle of up to this many half turns to within 2^-20 of one.
const MOST_HALF_TURNS_LOG2: i32 = 32;

/// The widest window, in bits: sums of offsets must fit an `i64`.
const WIDEST: i32 = 56;

/// A family's window holds at least two to this many inputs, which is several generations.
const LEAST_WINDOW_LOG2: i32 = 12;

/// The fewest low bits that a long step draws again.
const SHORTEST_STEP: i32 = 6;

/// An argument, as an ascent sees it.
pub(super) struct Moves<'a> {
    pub axis: &'a Axis,
    pub angle: Option<Angle>,
    pub arity: usize,
}

impl Moves<'_> {
    /// The low bits that lose their meaning because an angle is large: by so many, a step that is to keep the
    /// leading digits of the reduced angle must be shorter.
    fn reduced_bits(&self, bits: u128) -> i32 {
        let angle = self.angle.as_ref().zip(self.axis.number(bits).filter(|number| !number.is_zero()));
        angle.map_or(0, |(angle, number)| (number.binade() - angle.unit_binade()).max(0))
    }

    /// The number of low bits that a step draws again. Most steps are long, since families take the short ones.
    pub fn reach_of_step(&self, rng: &mut Rng, bits: u128) -> i32 {
        let precision = self.axis.grid.precision;
        match rng.u32(..16) {
            0..3 if self.arity > 1 => 0,
            3 => rng.i32(1..=precision),
            4 => precision + rng.i32(0..=4),
            _ => self.reach_keeping(precision - rng.i32(precision * 2 / 3..=precision), bits),
        }
    }

    /// The same, for a step that keeps this many leading bits.
    pub fn reach_keeping(&self, kept_bits: i32, bits: u128) -> i32 {
        (self.axis.grid.precision - kept_bits - self.reduced_bits(bits)).max(SHORTEST_STEP)
    }

    /// A value of the range that is up to `2^reach` places from `bits`, on the side where there is room.
    #[inline]
    pub fn step(&self, rng: &mut Rng, bits: u128, reach: i32) -> u128 {
        if reach <= 0 {
            return bits;
        }
        let step = rng.bits(reach + 1) as i128 - (1 << reach);
        for step in [step, -step] {
            let moved = self.axis.moved(bits, step);
            if self.axis.contains(moved) {
                return moved;
            }
        }
        self.axis.uniform(rng)
    }

    /// Another value at which the code is likely to do the same work, or else `bits`.
    ///
    /// Code reduces its argument, so its error repeats: in each binade, or in each period. The reduction's own
    /// error differs from one repeat to the next, and may add to the rest.
    pub fn echo(&self, rng: &mut Rng, bits: u128) -> u128 {
        let axis = self.axis;
        let echo =
            axis.number(bits).filter(|number| !number.is_zero()).and_then(|number| match &self.angle {
                Some(_) if self.reduced_bits(bits) > MOST_HALF_TURNS_LOG2 => None,
                // Whole half turns keep the magnitude of every circular function.
                Some(angle) => {
                    let part = (axis.ty.to_float(bits).to_f64() / angle.half_turn()).rem_euclid(1.0);
                    let whole = (rng.any_scale(MOST_HALF_TURNS_LOG2) - 1) as f64;
                    let half_turns = part + if rng.bool() { whole } else { -1.0 - whole };
                    Float::from(half_turns * angle.half_turn()).exact().map(Dyadic::from)
                }
                None => {
                    let scale = Scale::draw(rng);
                    Some(number.scaled(axis.binade(rng, scale) - number.binade()).negated_if(rng.one_in(4)))
                }
            });
        echo.and_then(|number| axis.nearest(number)).filter(|&bits| axis.contains(bits)).unwrap_or(bits)
    }

    /// A value that is far enough from `bits` to change the roundings that are fixed in a window, and near enough to
    /// keep the envelope.
    pub fn centre_near(&self, rng: &mut Rng, bits: u128) -> u128 {
        let precision = self.axis.grid.precision;
        let distance = rng.i32(precision * 2 / 5..=precision * 6 / 7);
        self.step(rng, bits, distance - self.reduced_bits(bits))
    }

    /// The strides that span a family's window. That is `narrowing` bits within the stretch on which the code is linear.
    pub fn window(&self, centre: u128, narrowing: i32) -> [Stride; 2] {
        let precision = self.axis.grid.precision;
        let reach = (precision / 2 - narrowing).max(LEAST_WINDOW_LOG2 / self.arity as i32).min(WIDEST);
        match self.angle.as_ref().zip(self.axis.number(centre)) {
            // The neighbours of a large angle are those whose reduced angles are close, wherever in the binade.
            Some((angle, number)) if self.reduced_bits(centre) > 0 => {
                let span = (precision - 3).clamp(1, WIDEST);
                let closeness = (precision - reach).min(span - LEAST_WINDOW_LOG2).max(1);
                angle.near_periods(number.exponent, span as u32, closeness as u32)
            }
            _ => [Stride { places: 1, most: 1 << reach }, Stride::default()],
        }
    }
}
