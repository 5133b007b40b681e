//! The distributions that the generators draw from.

use fastrand::Rng;

/// `2^bits - 1`, for up to 127 bits.
#[inline]
pub(crate) fn ones(bits: i32) -> u128 {
    (1 << bits) - 1
}

/// More ways to draw from a random number generator.
pub(crate) trait Draw {
    /// Up to 127 random bits.
    fn bits(&mut self, count: i32) -> u128;

    /// True once in `n` times.
    fn one_in(&mut self, n: u32) -> bool;

    /// A random number of exactly `length` bits.
    #[inline]
    fn with_length(&mut self, length: i32) -> u128 {
        1 << (length - 1) | self.bits(length - 1)
    }

    /// A positive number whose length is uniform up to `length`, so that every scale is as likely.
    fn any_scale(&mut self, length: i32) -> u128;

    /// [`Draw::any_scale`] with a random sign.
    #[inline]
    fn signed_step(&mut self, length: i32) -> i128 {
        let step = self.any_scale(length.min(126)) as i128;
        if self.one_in(2) { -step } else { step }
    }

    /// One of these, which must not be none.
    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T;

    /// A significand of exactly `length` bits with a pattern on which carries run long or iterations
    /// converge slowly: few ones, few zeros, runs, a period, or the neighbourhood of one of those.
    fn pattern(&mut self, length: i32) -> u128;
}

impl Draw for Rng {
    #[inline]
    fn bits(&mut self, count: i32) -> u128 {
        (if count <= 64 { self.u64(..).into() } else { self.u128(..) }) & ones(count)
    }

    #[inline]
    fn one_in(&mut self, n: u32) -> bool {
        self.u32(..n) == 0
    }

    #[inline]
    fn any_scale(&mut self, length: i32) -> u128 {
        let length = self.i32(1..=length.max(1));
        self.with_length(length)
    }

    #[inline]
    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.usize(..items.len())]
    }

    fn pattern(&mut self, length: i32) -> u128 {
        let (first, second) = (self.i32(0..length), self.i32(0..length));
        let digits = match self.u32(..12) {
            0 | 1 => 0,
            2 => 1 << first,
            3 => 1 << first | 1 << second,
            4 => ones(first),
            5 => ones(first) ^ ones(second),
            6 | 7 => self.bits(length) << first,
            8 => self.bits(first),
            9 => self.bits(3),
            10 => self.bits(length) & !(ones(first) ^ ones(second)),
            // The periodic digits of a fraction with a small odd denominator: 1/3, 1/5 and so on.
            _ => {
                let digits = u128::MAX / u128::from(self.u8(1..8) * 2 + 1);
                (digits << digits.leading_zeros() >> (128 - length)) ^ self.bits(second / 2)
            }
        };
        let digits = if self.one_in(3) { !digits } else { digits };
        1 << (length - 1) | digits & ones(length - 1)
    }
}
