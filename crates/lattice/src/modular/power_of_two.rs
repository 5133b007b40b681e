//! Inverses and square roots modulo `2^bits`, by Hensel's lifting.
//!
//! Newton's iterations converge in the 2-adic numbers as they do in the reals, with the number of
//! correct *low* bits doubling at each step.

use super::Wide;

/// `value` modulo `2^bits`, from 0 up. `bits` must be below 256.
#[inline]
pub fn low_bits(value: Wide, bits: u32) -> Wide {
    value & (Wide::ONE << bits).wrapping_sub(Wide::ONE)
}

/// The `x` in `[0, 2^bits)` with `x * odd = 1` modulo `2^bits`; `None` for an even number.
pub fn inverse(odd: Wide, bits: u32) -> Option<Wide> {
    let word = odd.as_u64();
    if word & 1 == 0 {
        return None;
    }
    // An odd square is 1 modulo 8, so `word` is its own inverse to 3 bits. If `x * odd = 1 - e`, then
    // `x * (2 - x * odd) * odd = 1 - e^2`: five steps give 96 bits, more than a word holds.
    let lifted = (0..5).fold(word, |x, _| x.wrapping_mul(2u64.wrapping_sub(x.wrapping_mul(word))));
    let (mut x, mut correct) = (Wide::from(lifted), u64::BITS);
    while correct < bits {
        x = x.wrapping_mul(Wide::new(2).wrapping_sub(x.wrapping_mul(odd)));
        correct *= 2;
    }
    Some(low_bits(x, bits))
}

/// The least `z > 0` with `z^2 = square` modulo `2^bits`; `None` unless `square` is 1 modulo 8.
///
/// The roots are the numbers that equal `z` or `-z` modulo `2^(bits - 1)`. `bits` must be 3 to 240.
pub fn square_root(square: Wide, bits: u32) -> Option<Wide> {
    if square.as_u8() & 7 != 1 {
        return None;
    }
    // If `square * y^2 = 1 - e`, then `y + y * e / 2` leaves an error of `e^2 * (3 + e) / 4`: `k` correct
    // bits become `2k - 2`. Each halving spoils one top bit of the 256, and there are at most 8.
    let (mut y, mut correct) = (Wide::ONE, 3);
    while correct < bits {
        let error = Wide::ONE.wrapping_sub(square.wrapping_mul(y).wrapping_mul(y));
        y = y.wrapping_add(y.wrapping_mul(error >> 1));
        correct = 2 * correct - 2;
    }
    let root = square.wrapping_mul(y);
    Some(low_bits(root, bits - 1).min(low_bits(root.wrapping_neg(), bits - 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverses_and_roots_satisfy_their_congruences() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in (3..=240).cycle().take(5000) {
            let random = Wide::from_words(rng.i128(..), rng.i128(..));
            let odd = random | 1;
            assert_eq!(low_bits(inverse(odd, bits).unwrap().wrapping_mul(odd), bits), 1);
            let square = (random << 3u32) | Wide::ONE;
            let root = square_root(square, bits).unwrap();
            assert_eq!(low_bits(root.wrapping_mul(root), bits), low_bits(square, bits));
            assert!(root < Wide::ONE << (bits - 2));
        }
    }

    #[test]
    fn numbers_with_no_solution_give_none() {
        assert_eq!(inverse(Wide::new(6), 10), None);
        assert_eq!(square_root(Wide::new(5), 10), None);
    }
}
