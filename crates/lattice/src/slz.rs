//! The search of Stehlé, Lefèvre and Zimmermann: the small `t` at which a polynomial is near an integer.
//!
//! Let `|P(t) - m| <= w` for integers `m` and `|t| <= T`. Choose a modulus `C`, round the coefficients of
//! `C P(T s)` to get `R(s)`, and let `Y` bound `C w` plus those roundings. Then `Q(s, y) = R(s) + Y y`
//! equals `C m` at `s = t / T` and some real `|y| <= 1`. So each of the polynomials
//!
//! ```text
//! (T s)^i Q^j C^(2 - j)        i + j deg P <= 2 deg P
//! ```
//!
//! is a multiple of `C^2` there (multiplicity 2), and so is every integer combination of them. A
//! combination whose coefficients sum to less than `C^2` in magnitude must vanish. LLL looks for two; their
//! resultant in `y` is a polynomial in `s` alone, whose roots hold every solution.

use rug::ops::DivRounding;
use rug::{Complete, Integer};

use crate::lll;

/// `Y` is about two to this power, so that the roundings of `R` widen the window by a few percent.
const WINDOW_BITS: u32 = 6;

/// Coefficients, from the constant up.
type Polynomial = Vec<Integer>;

/// A polynomial in `y` whose coefficients are polynomials in `s`.
type Bivariate = [Polynomial; 3];

/// Every `t` in `[-reach, reach]` at which `sum coefficients[i] t^i` is within `window` of a multiple of
/// `2^scale`, in order, and perhaps a few more.
///
/// `None` means that the lattice had no two independent short vectors. That says nothing about the
/// solutions: try again on each half of the interval.
pub fn slz(coefficients: &[Integer], scale: u32, window: &Integer, reach: u128) -> Option<Vec<i128>> {
    let reach = Integer::from(reach.max(1));
    let dropped = window.significant_bits().saturating_sub(WINDOW_BITS).min(scale);
    let modulus_bits = scale - dropped;
    let mut power = Integer::from(1);
    let mut rounded = Polynomial::new();
    for coefficient in coefficients {
        // Whole multiples of `2^scale` do not matter at an integer `t`.
        rounded.push((coefficient.clone().keep_signed_bits(scale) * &power) >> dropped);
        power *= &reach;
    }
    let height = Integer::from(window >> dropped) + coefficients.len() + 1u32;

    let mut rows = basis(&rounded, &height, modulus_bits, &reach);
    lll(&mut rows).ok()?;
    let is_short = |row: &&Vec<Integer>| {
        row.iter().fold(Integer::new(), |sum, entry| sum + &*entry.as_abs()).significant_bits()
            <= 2 * modulus_bits
    };
    let short: Vec<_> = rows.iter().filter(is_short).map(|row| unflatten(row, rounded.len())).collect();
    let pairs = (0..short.len()).flat_map(|second| (0..=second).map(move |first| (first, second)));
    let eliminated = pairs.map(|(i, j)| eliminate(&short[i], &short[j])).find(|p| !p.is_empty())?;
    Some(integer_roots(eliminated, &reach))
}

/// The shifted powers of `Q`, each as the coefficients of `1`, then of `y`, then of `y^2`.
fn basis(rounded: &[Integer], height: &Integer, modulus_bits: u32, reach: &Integer) -> Vec<Vec<Integer>> {
    let degree = rounded.len() - 1;
    let height = std::slice::from_ref(height);
    let cross = product(&product(rounded, height), &[Integer::from(2)]);
    let powers: [Bivariate; 3] = [
        [vec![Integer::from(1)], vec![], vec![]],
        [rounded.to_vec(), height.to_vec(), vec![]],
        [product(rounded, rounded), cross, product(height, height)],
    ];
    let mut rows = Vec::new();
    for (j, power) in powers.iter().enumerate() {
        let mut shift = vec![Integer::from(1) << (modulus_bits * (2 - j as u32))];
        for _ in 0..=(2 - j) * degree {
            let part = |k: usize| {
                let mut part = product(&power[k], &shift);
                part.resize((2 - k) * degree + 1, Integer::new());
                part
            };
            rows.push((0..3).flat_map(part).collect());
            shift = product(&shift, &[Integer::new(), reach.clone()]);
        }
    }
    rows
}

fn unflatten(row: &[Integer], terms: usize) -> Bivariate {
    let (constant, rest) = row.split_at(2 * terms - 1);
    let (linear, quadratic) = rest.split_at(terms);
    [constant, linear, quadratic].map(|part| trimmed(part.to_vec()))
}

/// A polynomial in `s` that vanishes wherever both do; empty if they have a common factor.
fn eliminate(f: &Bivariate, g: &Bivariate) -> Polynomial {
    let minor = |i: usize, j: usize| difference(product(&f[i], &g[j]), product(&f[j], &g[i]));
    match () {
        _ if g[1].is_empty() && g[2].is_empty() => g[0].clone(),
        _ if f[2].is_empty() && g[2].is_empty() => minor(1, 0),
        _ => difference(product(&minor(2, 0), &minor(2, 0)), product(&minor(2, 1), &minor(1, 0))),
    }
}

fn trimmed(mut polynomial: Polynomial) -> Polynomial {
    polynomial.truncate(polynomial.iter().rposition(|c| !c.is_zero()).map_or(0, |last| last + 1));
    polynomial
}

fn product(a: &[Integer], b: &[Integer]) -> Polynomial {
    let mut result = vec![Integer::new(); a.len() + b.len()];
    for (i, a) in a.iter().enumerate() {
        b.iter().zip(&mut result[i..]).for_each(|(b, sum)| *sum += a * b);
    }
    trimmed(result)
}

fn difference(mut a: Polynomial, b: Polynomial) -> Polynomial {
    a.resize(a.len().max(b.len()), Integer::new());
    a.iter_mut().zip(b).for_each(|(a, b)| *a -= b);
    trimmed(a)
}

fn evaluate(polynomial: &[Integer], t: &Integer) -> Integer {
    polynomial.iter().rev().fold(Integer::new(), |sum, coefficient| sum * t + coefficient)
}

/// The integers `|t| <= reach` for which `t / reach` is a root.
fn integer_roots(mut polynomial: Polynomial, reach: &Integer) -> Vec<i128> {
    let mut power = Integer::from(1);
    for coefficient in polynomial.iter_mut().rev() {
        *coefficient *= &power;
        power *= reach;
    }
    let mut points = sign_changes(&polynomial, reach);
    points.retain(|t| evaluate(&polynomial, t).is_zero());
    points.iter().map(|t| t.to_i128().expect("within the reach")).collect()
}

/// Integers from `-reach` to `reach` such that the polynomial has no root between two successive ones
/// that differ by more than 1. Between such points of its derivative it is monotone, so bisection serves.
fn sign_changes(polynomial: &[Integer], reach: &Integer) -> Vec<Integer> {
    if polynomial.len() <= 1 {
        return vec![Integer::from(-reach), reach.clone()];
    }
    let derivative: Polynomial =
        polynomial.iter().enumerate().skip(1).map(|(i, c)| (c * i).complete()).collect();
    let turns = sign_changes(&derivative, reach);
    let sign = |t: &Integer| evaluate(polynomial, t).cmp0();
    let mut points = turns.clone();
    for pair in turns.windows(2) {
        let (mut low, mut high, start) = (pair[0].clone(), pair[1].clone(), sign(&pair[0]));
        if start.is_eq() || sign(&high) != start.reverse() {
            continue;
        }
        while Integer::from(&high - &low) > 1 {
            let middle = Integer::from(&low + &high).div_floor(2);
            let end = if sign(&middle) == start { &mut low } else { &mut high };
            *end = middle;
        }
        points.extend([low, high]);
    }
    points.sort();
    points.dedup();
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lattice_that_succeeds_misses_nothing() {
        let mut random = fastrand::Rng::with_seed(4);
        let (mut solved, mut solutions) = (0, 0);
        for _ in 0..300 {
            let (reach, window) = (1i64 << random.u32(3..9), 1i64 << random.u32(34..54));
            let (slope, curve) = (random.i64(..), random.i64(..) >> random.u32(18..40));
            let bend = |t: i64| slope.wrapping_mul(t).wrapping_add(curve.wrapping_mul(t * t));
            let offset = random.i64(-window..=window).wrapping_sub(bend(random.i64(-reach..=reach)));
            let coefficients = [offset, slope, curve].map(Integer::from);
            let Some(found) = slz(&coefficients, 64, &window.into(), reach as u128) else { continue };
            solved += 1;
            for t in (-reach..=reach).filter(|&t| offset.wrapping_add(bend(t)).abs() <= window) {
                assert!(found.contains(&t.into()), "{coefficients:?} at {t}");
                solutions += 1;
            }
        }
        assert!(solved > 200 && solutions >= solved, "{solved} lattices succeeded");
    }

    #[test]
    fn a_flood_is_a_failure_and_not_an_empty_list() {
        assert_eq!(slz(&[0, 0, 1].map(Integer::from), 64, &(Integer::from(1) << 30u32), 1000), None);
    }

    #[test]
    fn double_and_neighbouring_roots_are_found() {
        // With s = t / 10: (t - 3)^2 (t - 4) (t + 10) (2 t - 1).
        let factors = [[-3, 10], [-3, 10], [-4, 10], [10, 10], [-1, 20]].map(|f| f.map(Integer::from));
        let polynomial = factors.iter().fold(vec![Integer::from(1)], |all, factor| product(&all, factor));
        assert_eq!(integer_roots(polynomial, &10.into()), [-10, 3, 4]);
    }
}
