//! Factoring with a bounded effort, for numbers such as `2^(2p) + r`.
//!
//! A reciprocal `1 / x` lies next to a rounding boundary `y` when `x * y` is next to a power of two, so
//! its hard cases are the divisors of such numbers that have the length of a significand.

use ethnum::U256;
use rug::Integer;
use rug::integer::IsPrime;

use super::inverse;

/// Trial division stops here: beyond it, Pollard's method needs fewer steps for a factor.
const TRIAL_LIMIT: u32 = 1 << 9;

/// Steps of Pollard's method between two greatest common divisors, each of which costs about fifty steps.
const STEPS_PER_GCD: usize = 256;

/// Factors whose product is the positive number `n`, in increasing order.
///
/// Pollard's rho method gets `steps` steps, and finds a prime `p` in about `sqrt(p)` of them. What it
/// could not split, or what has more than 125 bits, is left as one composite factor.
/// Returns the steps taken too.
pub fn factor(n: &Integer, steps: u64) -> (Vec<Integer>, u64) {
    let (mut rest, mut factors) = (n.clone(), Vec::new());
    for divisor in std::iter::once(2).chain((3..TRIAL_LIMIT).step_by(2)) {
        while rest > 1 && rest.is_divisible_u(divisor) {
            rest.div_exact_u_mut(divisor);
            factors.push(divisor.into());
        }
    }
    let (mut pending, mut left) = (vec![rest], steps);
    while let Some(number) = pending.pop() {
        let composite = number > 1 && number.is_probably_prime(1) == IsPrime::No;
        match composite.then(|| split(&number, &mut left)).flatten() {
            Some(part) => pending.extend([number / &part, part]),
            None if number > 1 => factors.push(number),
            None => {}
        }
    }
    factors.sort_unstable();
    (factors, steps - left)
}

/// Arithmetic modulo an odd number below `2^125`, in Montgomery's form.
struct Modulus {
    n: u128,
    /// `-1 / n` modulo `2^128`.
    negated_inverse: u128,
}

impl Modulus {
    /// A number below `2n` that equals `x * y / 2^128`, for `x * y` below `2^128 * n`.
    #[inline]
    fn multiply(&self, x: u128, y: u128) -> u128 {
        let product = U256::from(x).wrapping_mul(y.into());
        let multiple = U256::from(product.low().wrapping_mul(self.negated_inverse));
        *product.wrapping_add(multiple.wrapping_mul(self.n.into())).high()
    }

    fn common_divisor(&self, x: u128) -> u128 {
        Integer::from(x).gcd(&self.n.into()).to_u128_wrapping()
    }
}

/// A proper factor of an odd composite number, by Pollard's rho method with Brent's cycle search.
fn split(n: &Integer, steps_left: &mut u64) -> Option<Integer> {
    // Three spare bits let every value stay a little above `2n` unreduced.
    let n = n.to_u128().filter(|n| n.leading_zeros() >= 3)?;
    let modulus = Modulus { n, negated_inverse: inverse(n.into(), u128::BITS)?.as_u128().wrapping_neg() };
    'polynomial: for increment in 1.. {
        let (mut runner, mut anchor, mut taken) = (2, 2, 0u64);
        loop {
            *steps_left = steps_left.checked_sub(STEPS_PER_GCD as u64)?;
            let mut product = 1;
            let products: [u128; STEPS_PER_GCD] = std::array::from_fn(|_| {
                runner = modulus.multiply(runner, runner) + increment;
                product = modulus.multiply(product, runner.abs_diff(anchor));
                taken += 1;
                anchor = if taken.is_power_of_two() { runner } else { anchor };
                product
            });
            if modulus.common_divisor(product) > 1 {
                let first = products.partition_point(|&product| modulus.common_divisor(product) == 1);
                match modulus.common_divisor(products[first]) {
                    // A cycle that closes modulo every factor at once says nothing.
                    common if common == n => continue 'polynomial,
                    common => return Some(common.into()),
                }
            }
        }
    }
    None
}

/// The products of some of the sorted `factors` that lie in `[low, high]`, in increasing order.
pub fn divisors_between(factors: &[Integer], low: &Integer, high: &Integer) -> Vec<Integer> {
    let mut divisors = vec![Integer::from(1)];
    for equal in factors.chunk_by(|a, b| a == b) {
        let mut multiples = divisors.clone();
        for factor in equal {
            multiples = multiples.into_iter().map(|d| d * factor).filter(|d| d <= high).collect();
            divisors.extend_from_slice(&multiples);
        }
    }
    divisors.retain(|divisor| low <= divisor && divisor <= high);
    divisors.sort_unstable();
    divisors.dedup();
    divisors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sixth_fermat_number_splits_only_with_enough_steps() {
        let n = (Integer::from(1) << 64) + 1;
        assert_eq!(factor(&n, 10_000).0, [274_177_u64, 67_280_421_310_721]);
        assert_eq!(factor(&n, 10), (vec![n], 0));
    }

    #[test]
    fn divisors_are_those_of_trial_division() {
        for n in (1..200).chain([521 * 521, 521 * 523 * 541, 720_720]).chain((1 << 24) - 50..(1 << 24) + 50) {
            let (factors, _) = factor(&Integer::from(n), 10_000);
            assert_eq!(factors.iter().product::<Integer>(), n);
            let expected: Vec<u32> = (3..=4096).filter(|d| n % d == 0).collect();
            assert_eq!(divisors_between(&factors, &3.into(), &4096.into()), expected, "{n}");
        }
    }
}
