//! The lattice vectors near a target: Babai's nearest plane, then Schnorr and Euchner's enumeration.

use rug::{Float, Integer};

use crate::lll::{GramSchmidt, NotABasis, dot, reduce};

/// Steps of enumeration allowed for each vector asked for. Up to dimension 12 or so, far fewer are needed.
const STEPS_PER_VECTOR: usize = 4096;

/// A lattice with a reduced basis, ready for many queries.
#[derive(Clone, Debug)]
pub struct Lattice {
    rows: Vec<Vec<Integer>>,
    gram: GramSchmidt,
    mu: Vec<Vec<f64>>,
    /// `|b*_i|^2 / |b*_0|^2`
    norms: Vec<f64>,
}

fn ratio(numerator: &Integer, denominator: &Integer) -> f64 {
    (Float::with_val(64, numerator) / denominator).to_f64()
}

impl Lattice {
    /// The lattice that `rows` span.
    pub fn new(mut rows: Vec<Vec<Integer>>) -> Result<Self, NotABasis> {
        let gram = reduce(&mut rows)?;
        let volumes = &gram.volumes;
        let mu = gram.lambda.iter().map(|own| Self::mu_of(own, volumes)).collect();
        let norm = |d: &[Integer]| ratio(&d[1], &Integer::from(&d[0] * &volumes[1])).min(1e200);
        let norms = volumes.windows(2).map(norm).collect();
        Ok(Self { rows, gram, mu, norms })
    }

    fn mu_of(lambda: &[Integer], volumes: &[Integer]) -> Vec<f64> {
        lambda.iter().zip(&volumes[1..]).map(|(lambda, volume)| ratio(lambda, volume)).collect()
    }

    /// The reduced basis.
    pub fn basis(&self) -> &[Vec<Integer>] {
        &self.rows
    }

    /// What is left of `target` after Babai's nearest plane, and its `lambda`.
    fn residue(&self, target: &[Integer]) -> (Vec<Integer>, Vec<Integer>) {
        let (mut rest, mut own) = (target.to_vec(), self.gram.coefficients(&self.rows, target));
        for (j, row) in self.rows.iter().enumerate().rev() {
            self.gram.shorten(&mut rest, &mut own, j, row);
        }
        (rest, own)
    }

    /// A lattice vector near `target`, by Babai's nearest plane: quick, and often the closest.
    pub fn nearest_plane(&self, target: &[Integer]) -> Vec<Integer> {
        self.residue(target).0.into_iter().zip(target).map(|(rest, target)| target - rest).collect()
    }

    /// The `count` lattice vectors closest to `target`, closest first.
    ///
    /// The enumeration compares distances in binary64 and its work is bounded, so this serves to find
    /// vectors and not to prove that there is no closer one.
    pub fn closest(&self, target: &[Integer], count: usize) -> Vec<Vec<Integer>> {
        if count == 0 {
            return Vec::new();
        }
        let (rest, own) = self.residue(target);
        let mut search = Enumeration {
            lattice: self,
            target: Self::mu_of(&own, &self.gram.volumes),
            multiples: vec![0; self.rows.len()],
            best: Vec::new(),
            count,
            steps_left: count.saturating_mul(STEPS_PER_VECTOR),
        };
        search.descend(self.rows.len(), 0.0);
        let offset = |(_, multiples): &(f64, Vec<i64>)| {
            let mut offset = rest.clone();
            for (row, &multiple) in self.rows.iter().zip(multiples) {
                offset.iter_mut().zip(row).for_each(|(entry, other)| *entry -= other * multiple);
            }
            offset
        };
        let mut offsets: Vec<_> = search.best.iter().map(offset).collect();
        offsets.sort_by_cached_key(|offset| dot(offset, offset));
        let vector = |offset: Vec<Integer>| target.iter().zip(offset).map(|(t, o)| t - o).collect();
        offsets.into_iter().map(vector).collect()
    }
}

struct Enumeration<'a> {
    lattice: &'a Lattice,
    target: Vec<f64>,
    multiples: Vec<i64>,
    /// Squared distances and multiples, in order of distance.
    best: Vec<(f64, Vec<i64>)>,
    count: usize,
    steps_left: usize,
}

impl Enumeration<'_> {
    /// Chooses the multiples of the first `open` rows; the others already cost `distance`.
    fn descend(&mut self, open: usize, distance: f64) {
        let Some(i) = open.checked_sub(1) else {
            let place = self.best.partition_point(|(other, _)| *other <= distance);
            self.best.insert(place, (distance, self.multiples.clone()));
            return self.best.truncate(self.count);
        };
        let chosen = (open..self.multiples.len()).map(|j| self.multiples[j] as f64 * self.lattice.mu[j][i]);
        let centre = self.target[i] - chosen.sum::<f64>();
        let mut multiple = centre.round() as i64;
        let mut step = if centre >= multiple as f64 { 1 } else { -1 };
        while self.steps_left > 0 {
            self.steps_left -= 1;
            let total = distance + (multiple as f64 - centre).powi(2) * self.lattice.norms[i];
            if self.best.get(self.count - 1).is_some_and(|(worst, _)| total >= *worst) {
                return;
            }
            self.multiples[i] = multiple;
            self.descend(i, total);
            multiple += step;
            step = -step - step.signum();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_vectors_are_those_of_a_full_search() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..50 {
            // The vectors (x, y, z) with z = a x + b y modulo 1009.
            let (a, b) = (random.i64(0..1009), random.i64(0..1009));
            let rows = [[1, 0, a], [0, 1, b], [0, 0, 1009]].map(|row| row.map(Integer::from).to_vec());
            let target = [(); 3].map(|()| random.i64(-5000..5000));
            let mut expected = Vec::new();
            for (dx, dy) in (-60..=60).flat_map(|dx| (-60..=60).map(move |dy| (dx, dy))) {
                let dz =
                    (a * (target[0] + dx) + b * (target[1] + dy) - target[2] + 504).rem_euclid(1009) - 504;
                expected.push(dx * dx + dy * dy + dz * dz);
            }
            expected.sort_unstable();
            expected.retain(|&distance| distance <= 60 * 60);

            let lattice = Lattice::new(rows.to_vec()).unwrap();
            let measure = |vector: &Vec<Integer>| {
                let v: Vec<_> = vector.iter().map(|entry| entry.to_i64().unwrap()).collect();
                assert_eq!((a * v[0] + b * v[1] - v[2]) % 1009, 0);
                v.iter().zip(target).map(|(v, t)| (v - t) * (v - t)).sum::<i64>()
            };
            let target = target.map(Integer::from);
            let found: Vec<_> = lattice.closest(&target, 10).iter().map(measure).collect();
            assert_eq!(found, expected[..10]);
            assert!(measure(&lattice.nearest_plane(&target)) <= 8 * found[0].max(200));
        }
    }
}
