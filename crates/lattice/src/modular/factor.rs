//! Factoring with a bounded effort, for numbers such as `2^(2p) + r`.
//!
//! A reciprocal `1 / x` lies next to a rounding boundary `y` when `x * y` is next to a power of two, so
//! its hard cases are the divisors of such numbers that have the length of a significand.

use rug::integer::IsPrime;
use rug::{Assign, Integer};

/// Trial division stops here: beyond it, Pollard's method needs fewer steps for a factor.
const TRIAL_LIMIT: u32 = 1 << 9;

/// Steps of Pollard's method between two greatest common divisors, each of which costs about ten steps.
const STEPS_PER_GCD: u64 = 64;

/// Factors whose product is the positive number `n`, in increasing order.
///
/// Pollard's rho method gets `steps` steps, and finds a prime `p` in about `sqrt(p)` of them. What it
/// could not split is left as one composite factor. Returns the steps taken too.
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

/// A proper factor of a composite number, by Pollard's rho method with Brent's cycle search.
fn split(n: &Integer, steps_left: &mut u64) -> Option<Integer> {
    let mut difference = Integer::new();
    // A cycle that closes modulo every factor at once says nothing. Another polynomial is tried then,
    // with a common divisor after each step, since that happens only when the cycles are short.
    'polynomial: for increment in 1u32.. {
        let (mut runner, mut anchor, mut product) = (Integer::from(2), Integer::from(2), Integer::from(1));
        for step in 1u64.. {
            *steps_left = steps_left.checked_sub(1)?;
            runner.square_mut();
            runner += increment;
            runner %= n;
            difference.assign(&runner - &anchor);
            product *= &difference;
            product %= n;
            if step % STEPS_PER_GCD == 0 || increment > 1 {
                match Integer::from(product.gcd_ref(n)) {
                    common if common == *n => continue 'polynomial,
                    common if common > 1 => return Some(common),
                    _ => {}
                }
            }
            if step.is_power_of_two() {
                anchor.assign(&runner);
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
        assert_eq!(factor(&n, 10), (vec![n], 10));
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
