//! Where a constructed result is meant to lie: in which region of a grid, beside which kind of
//! boundary, and how far from it.

use fastrand::Rng;

use crate::dyadic::Dyadic;
use crate::grid::Grid;
use crate::random::Draw;

/// The fraction bits of the share in [`Distance::Within`].
pub(crate) const SHARE_BITS: i32 = 8;

/// How far from the boundary a result is to lie.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Distance {
    /// Exactly on it.
    Zero,
    /// This many of the least steps that the operands can make.
    Steps(u64),
    /// One bit, at a depth that this number selects. A sticky bit that misses that place rounds wrongly.
    LoneBit(u32),
    /// This many 256ths of half a unit of a finer grid. Up to 256, that grid rounds onto the boundary.
    Within(Grid, i32),
}

impl Distance {
    /// One of the least distances: mostly a few steps, sometimes thousands. A square root has only a
    /// few cases at each, and would otherwise repeat itself.
    pub fn least(rng: &mut Rng) -> Self {
        let length = *rng.pick(&[1, 2, 6, 16]);
        Self::Steps(rng.any_scale(length) as u64)
    }
}

/// A kind of boundary and a place beside it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aim {
    /// Whether the boundary is a midpoint, and not a number of the grid.
    pub midpoint: bool,
    /// Whether the result is to be less than the boundary.
    pub below: bool,
    pub distance: Distance,
}

/// An aim at a known magnitude.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub aim: Aim,
    pub grid: Grid,
    pub boundary: Dyadic,
    pub binade: i32,
    /// The exponent of the grid's spacing at the boundary.
    pub unit: i32,
}

impl Aim {
    /// This aim at the boundary nearest to `value`.
    pub fn near(self, value: Dyadic, grid: Grid) -> Target {
        let binade = value.binade();
        let unit = grid.unit(binade);
        let halves = if self.midpoint { (value.floor(unit) << 1u32) + 1 } else { value.round(unit) << 1u32 };
        Target { aim: self, grid, boundary: Dyadic::new(halves, unit - 1), binade, unit }
    }

    pub fn is_exact(self) -> bool {
        matches!(self.distance, Distance::Zero)
    }
}

impl Target {
    /// The signed distance from the boundary, for operands whose least step moves the result by `2^finest`.
    pub fn offset(&self, finest: i32) -> Dyadic {
        let least = Dyadic::power(finest);
        let size = match self.aim.distance {
            Distance::Zero => Dyadic::ZERO,
            Distance::Steps(steps) => Dyadic::new(steps, finest).below_or(self.unit - 2, least),
            Distance::LoneBit(depth) => least.scaled((depth % (self.unit - 1 - finest).max(1) as u32) as i32),
            Distance::Within(finer, share) => {
                let size = Dyadic::new(share, finer.unit(self.binade) - 1 - SHARE_BITS);
                if size.binade() < finest { least } else { size.below_or(self.unit - 1, least) }
            }
        };
        size.negated_if(self.aim.below)
    }

    /// The value aimed at.
    pub fn value(&self, finest: i32) -> Dyadic {
        self.boundary + self.offset(finest)
    }
}

impl Dyadic {
    /// This if it is below `2^limit`, else `fallback`.
    fn below_or(self, limit: i32, fallback: Self) -> Self {
        if self.binade() < limit { self } else { fallback }
    }
}

/// A part of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    /// Wherever the sampled operands put the result.
    Anywhere,
    /// Below the normal numbers, where the boundaries no longer move with the leading bit.
    Subnormal,
    /// Around the largest finite number.
    Overflow,
    /// Around a power of two, where the spacing doubles.
    BinadeEdge,
    /// Far below the terms of a sum.
    Cancellation,
}

/// A magnitude for a result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub value: Dyadic,
    /// Whether only the boundary nearest to `value` will do, and not any of its binade.
    pub pinned: bool,
}

impl Region {
    /// A place in this region. `natural` is the result that the sampled operands give, whose sign the
    /// ranges are known to allow.
    pub fn place(self, rng: &mut Rng, grid: Grid, natural: Dyadic) -> Place {
        let within = |rng: &mut Rng, binade: i32| {
            let patterned = rng.one_in(4);
            let length = (binade - grid.unit(binade) + 1).max(1);
            let digits = if patterned { rng.pattern(length) } else { rng.with_length(length) };
            let value = Dyadic::new(digits << 2 | 1, 0).in_binade(binade);
            Place { value: value.negated_if(natural.is_negative()), pinned: patterned || length <= 2 }
        };
        let ordinary = |rng: &mut Rng| match natural.binade() {
            binade if !grid.is_integers() && (grid.min_normal()..=grid.max_binade).contains(&binade) => {
                binade
            }
            binade if grid.is_integers() && (2..grid.precision).contains(&binade) && rng.bool() => binade,
            _ if grid.is_integers() => rng.i32(-1..=grid.max_binade),
            _ => rng.i32(grid.min_normal()..=grid.max_binade),
        };
        let edge = match self {
            Self::Anywhere | Self::Cancellation => {
                let binade = ordinary(rng);
                let stays = binade == natural.binade() && !rng.one_in(8);
                return if stays { Place { value: natural, pinned: false } } else { within(rng, binade) };
            }
            // The top binades have the most boundaries, and leave a wider format the fewest spare bits.
            Self::Subnormal if !rng.one_in(4) => {
                let lost = rng.i32(0..=grid.precision);
                let lost = if rng.bool() { lost / 8 } else { lost };
                return within(rng, grid.min_normal() - 1 - lost);
            }
            Self::Subnormal => *rng.pick(&[grid.min_normal(), grid.min_normal(), grid.min_unit]),
            Self::Overflow if rng.one_in(4) => return within(rng, grid.max_binade),
            Self::Overflow => grid.max_binade + 1,
            Self::BinadeEdge => ordinary(rng) + rng.i32(0..=1),
        };
        // A quarter of a unit from the edge, the nearest number is the edge and the nearest midpoint is
        // the first on that side.
        let quarters = *rng.pick(&[-1, -1, -1, -3, -5, 1, 1, 5]);
        let unit = grid.unit(edge - i32::from(quarters < 0));
        let value = Dyadic::power(edge) + Dyadic::new(quarters, unit - 2);
        Place { value: value.negated_if(natural.is_negative()), pinned: true }
    }
}
