//! The points of a line that come near a multiple of the modulus: how many, and the first. Both answers are
//! exact, and take as many steps of Euclid's algorithm as the number of points has digits.

use rug::Integer;
use rug::ops::{DivRounding, RemRounding};

/// The values `slope * t + offset` for `t` in `[0, length)`, modulo `modulus`.
#[derive(Clone, Debug)]
pub struct Line {
    /// The step from one value to the next.
    pub slope: Integer,
    /// The first value.
    pub offset: Integer,
    /// Positive.
    pub modulus: Integer,
    /// The number of points.
    pub length: u128,
}

impl Line {
    /// How many values lie in `[low, high]`, modulo the modulus.
    pub fn count(&self, low: &Integer, high: &Integer) -> u128 {
        if high < low {
            return 0;
        }
        if Integer::from(high - low) + 1u32 >= self.modulus {
            return self.length;
        }
        let slope = self.slope.clone().rem_euc(&self.modulus);
        let multiples = |offset| floor_sum(slope.clone(), offset, self.modulus.clone(), self.length.into());
        let count = multiples(Integer::from(&self.offset - low))
            - multiples(Integer::from(&self.offset - high) - 1u32);
        count.to_u128().expect("at most one multiple for each point")
    }

    /// The least `t` from `start` on whose value lies in `[low, high]`, modulo the modulus.
    pub fn first(&self, start: u128, low: &Integer, high: &Integer) -> Option<u128> {
        let length = self.length.checked_sub(start).filter(|_| low <= high)?;
        let offset = Integer::from(&self.slope * start) + &self.offset - low;
        let found =
            first(self.slope.clone(), offset, &self.modulus, &Integer::from(high - low), length.into())?;
        Some(start + found.to_u128().expect("below the length"))
    }
}

/// The sum of `floor((a t + b) / m)` over `t` in `[0, n)`: the lattice points under a line, counted by
/// rows and by columns in turn.
pub fn floor_sum(mut a: Integer, mut b: Integer, mut m: Integer, mut n: Integer) -> Integer {
    let mut sum = Integer::new();
    while !n.is_zero() {
        let (whole_a, rest_a) = <(Integer, Integer)>::from(a.div_rem_euc_ref(&m));
        let (whole_b, rest_b) = <(Integer, Integer)>::from(b.div_rem_euc_ref(&m));
        sum += ((Integer::from(n.square_ref()) - &n) >> 1u32) * whole_a + whole_b * &n;
        (n, b) = (n * &rest_a + rest_b).div_rem_euc(m.clone());
        (a, m) = (m, rest_a);
    }
    sum
}

/// The least `t < n` with `(a t + b) mod m <= width`.
///
/// After its `y`-th wrap the line lands on `(b - y m) mod a`, so the first wrap that lands in the window
/// is the same problem modulo `a`. Mirroring keeps `a <= m / 2`, which halves `n` each time.
fn first(a: Integer, b: Integer, m: &Integer, width: &Integer, n: Integer) -> Option<Integer> {
    if n.is_zero() {
        return None;
    }
    let (mut a, mut b) = (a.rem_euc(m), b.rem_euc(m));
    if b <= *width {
        return Some(Integer::new());
    }
    if Integer::from(&a << 1u32) > *m {
        (a, b) = (m - a, width - b + m);
    }
    let wraps = ((n - 1u32) * &a + &b) / m;
    let wrap = first(Integer::from(-m), Integer::from(&b - m), &a, width, wraps)? + 1u32;
    Some((wrap * m - b).div_ceil(a))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_first_points_are_those_of_a_walk() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let size = 1 << random.u32(1..14);
            let m = random.i64(1..size);
            let [a, b, low] = [(); 3].map(|()| random.i64(-2 * m..2 * m));
            let high = low + (random.i64(0..m + 2) >> random.u32(0..10)) - 1;
            let (length, start) = (random.i64(0..200), random.i64(0..50));
            let inside = |t: &i64| (a * t + b - low).rem_euclid(m) <= high - low;
            let line = Line { slope: a.into(), offset: b.into(), modulus: m.into(), length: length as u128 };
            let (low, high) = (&low.into(), &high.into());
            assert_eq!(line.count(low, high), (0..length).filter(inside).count() as u128, "{line:?}");
            let expected = (start..length).find(inside).map(|t| t as u128);
            assert_eq!(line.first(start as u128, low, high), expected, "{line:?}");
        }
    }
}
