//! Lattice reduction by the algorithm of Lenstra, Lenstra and Lovász, in exact integer arithmetic.
//!
//! With `b*_i` the Gram-Schmidt vectors of the rows and `mu_ij` their coefficients, the numbers
//! `d_i = |b*_0|^2 ... |b*_(i-1)|^2` and `lambda_ij = d_(j+1) mu_ij` are integers. Every division
//! below is exact, so the result does not depend on the size of the entries.

use std::fmt;

use rug::{Assign, Integer};

/// Lovász's factor, 99/100: close to 1 gives the shortest vectors, and below 1 ends in polynomial time.
const LOVASZ: (u32, u32) = (99, 100);

/// The rows are linearly dependent, or of unequal length, so they are no basis of a lattice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotABasis;

impl fmt::Display for NotABasis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the rows are linearly dependent or of unequal length")
    }
}

impl std::error::Error for NotABasis {}

/// Replaces `rows` by a reduced basis of the same lattice. The first row is the shortest, or near it.
pub fn lll(rows: &mut [Vec<Integer>]) -> Result<(), NotABasis> {
    reduce(rows).map(drop)
}

pub(crate) fn dot(a: &[Integer], b: &[Integer]) -> Integer {
    Integer::from(Integer::dot(a.iter().zip(b)))
}

/// The Gram-Schmidt data of the leading rows of a basis.
#[derive(Clone, Debug)]
pub(crate) struct GramSchmidt {
    /// `d_i`, one more than there are rows.
    pub(crate) volumes: Vec<Integer>,
    /// `lambda_ij` for `j < i`.
    pub(crate) lambda: Vec<Vec<Integer>>,
}

impl GramSchmidt {
    /// `lambda` of any vector against the rows known so far.
    pub(crate) fn coefficients(&self, rows: &[Vec<Integer>], vector: &[Integer]) -> Vec<Integer> {
        let mut own = Vec::with_capacity(self.lambda.len());
        for (row, theirs) in rows.iter().zip(&self.lambda) {
            own.push(self.project(dot(vector, row), &own, theirs));
        }
        own
    }

    /// Takes out of a dot product the parts along the first Gram-Schmidt vectors.
    fn project(&self, mut product: Integer, left: &[Integer], right: &[Integer]) -> Integer {
        for (i, (left, right)) in left.iter().zip(right).enumerate() {
            product *= &self.volumes[i + 1];
            product -= left * right;
            product.div_exact_mut(&self.volumes[i]);
        }
        product
    }

    fn extend(&mut self, rows: &[Vec<Integer>]) -> Result<(), NotABasis> {
        let row = &rows[self.lambda.len()];
        let own = self.coefficients(rows, row);
        let volume = self.project(dot(row, row), &own, &own);
        if volume.is_zero() {
            return Err(NotABasis);
        }
        self.volumes.push(volume);
        self.lambda.push(own);
        Ok(())
    }

    /// Subtracts from `vector` the multiple of row `j` that leaves `|mu_j| <= 1/2`.
    pub(crate) fn shorten(&self, vector: &mut [Integer], own: &mut [Integer], j: usize, row: &[Integer]) {
        let volume = &self.volumes[j + 1];
        if own[j].significant_bits() + 1 < volume.significant_bits() {
            return;
        }
        let (multiple, rest) = <(Integer, Integer)>::from(own[j].div_rem_round_ref(volume));
        own[j] = rest;
        for (entry, other) in vector.iter_mut().zip(row).chain(own.iter_mut().zip(&self.lambda[j])) {
            *entry -= &multiple * other;
        }
    }

    fn shorten_row(&mut self, rows: &mut [Vec<Integer>], k: usize, j: usize) {
        let (earlier, later) = rows.split_at_mut(k);
        let mut own = std::mem::take(&mut self.lambda[k]);
        self.shorten(&mut later[0], &mut own, j, &earlier[j]);
        self.lambda[k] = own;
    }

    /// Exchanges rows `k - 1` and `k` if that shrinks `d_k` by Lovász's factor.
    fn exchange(&mut self, rows: &mut [Vec<Integer>], k: usize) -> bool {
        let link = self.lambda[k][k - 1].clone();
        let mut volume = Integer::from(&self.volumes[k - 1] * &self.volumes[k + 1]) + &link * &link;
        volume.div_exact_mut(&self.volumes[k]);
        if Integer::from(&volume * LOVASZ.1) >= Integer::from(&self.volumes[k] * LOVASZ.0) {
            return false;
        }
        rows.swap(k - 1, k);
        let (earlier, later) = self.lambda.split_at_mut(k);
        earlier[k - 1].swap_with_slice(&mut later[0][..k - 1]);
        let mut scratch = Integer::new();
        for own in &mut later[1..] {
            scratch.assign(&self.volumes[k + 1] * &own[k - 1]);
            scratch -= &link * &own[k];
            scratch.div_exact_mut(&self.volumes[k]);
            std::mem::swap(&mut own[k], &mut scratch);
            scratch *= &volume;
            scratch += &link * &own[k];
            own[k - 1].assign(scratch.div_exact_ref(&self.volumes[k + 1]));
        }
        self.volumes[k] = volume;
        true
    }
}

pub(crate) fn reduce(rows: &mut [Vec<Integer>]) -> Result<GramSchmidt, NotABasis> {
    if rows.iter().any(|row| row.len() != rows[0].len()) {
        return Err(NotABasis);
    }
    let mut gram = GramSchmidt { volumes: vec![Integer::from(1)], lambda: Vec::new() };
    let mut k = 0;
    while k < rows.len() {
        if k == gram.lambda.len() {
            gram.extend(rows)?;
        }
        if k > 0 {
            gram.shorten_row(rows, k, k - 1);
            if gram.exchange(rows, k) {
                k -= 1;
                continue;
            }
            (0..k - 1).rev().for_each(|j| gram.shorten_row(rows, k, j));
        }
        k += 1;
    }
    Ok(gram)
}

#[cfg(test)]
mod tests {
    use rug::Rational;

    use super::*;

    #[test]
    fn the_result_is_reduced_and_spans_the_same_lattice() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in 1..8 {
            // A knapsack lattice: the unit vectors, each with a large weight appended.
            let weights: Vec<_> = (0..size).map(|_| Integer::from(random.u128(..)) << 40u32).collect();
            let unit = |i| (0..size).map(move |j| Integer::from(i == j));
            let mut rows: Vec<Vec<_>> =
                (0..size).map(|i| unit(i).chain([weights[i].clone()]).collect()).collect();
            lll(&mut rows).unwrap();
            assert!(rows.iter().all(|row| dot(&row[..size], &weights) == row[size]));

            let mut gram = GramSchmidt { volumes: vec![Integer::from(1)], lambda: Vec::new() };
            (0..size).for_each(|_| gram.extend(&rows).unwrap());
            assert_eq!(gram.volumes[size], dot(&weights, &weights) + 1u32);
            let norm = |i: usize| Rational::from((&gram.volumes[i + 1], &gram.volumes[i]));
            for k in 1..size {
                let mu = |j: usize| Rational::from((&gram.lambda[k][j], &gram.volumes[j + 1]));
                assert!((0..k).all(|j| mu(j).abs() * 2u32 <= 1));
                assert!(norm(k) >= (Rational::from(LOVASZ) - mu(k - 1).square()) * norm(k - 1));
            }
        }
    }

    #[test]
    fn dependent_rows_are_refused() {
        let mut rows = [[2, 4], [3, 6]].map(|row| row.map(Integer::from).to_vec());
        assert_eq!(lll(&mut rows), Err(NotABasis));
    }
}
