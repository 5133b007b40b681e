//! The operands in a range whose multiples come nearest to a given residue.
//!
//! The pairs `(x, a * x mod m)` form a two-dimensional lattice. Euclid's algorithm reduces its basis
//! to two vectors `(u, p)` and `(w, -q)`, with all four numbers positive, `u` and `w` below the number
//! `n` of operands, and `u + w >= n`. No other multiple in the range comes nearer to 0 from above than
//! `p`, or from below than `q`. By the three-distance theorem, the operand with the next larger residue
//! after `x` is then the first of `x + u`, `x - w` and `x + u - w` that is in range. So after a set-up of
//! logarithmic length, each further solution costs an addition.

use super::Wide;

/// A lattice vector: moving the operand by `operand` moves the residue by `residue`.
#[derive(Clone, Copy, Debug)]
struct Step {
    operand: Wide,
    residue: Wide,
}

impl Step {
    /// This vector after `times` steps of Euclid's algorithm with one of the opposite sign.
    fn reduced(self, other: Self, times: Wide) -> Self {
        Self {
            operand: self.operand + times.wrapping_mul(other.operand),
            residue: self.residue - times.wrapping_mul(other.residue),
        }
    }
}

/// Every `(x, (a * x + b) mod m)` for `x` in `[0, n)`, in increasing order of the residue.
///
/// If the residues repeat within the range, only the first [`Residues::period`] operands appear.
#[derive(Clone, Debug)]
pub struct Residues {
    rising: Step,
    falling: Step,
    count: Wide,
    modulus: Wide,
    operand: Wide,
    residue: Wide,
}

impl Residues {
    /// Reduces the lattice and finds the least residue. `m` and `n` must be positive and below `2^254`.
    pub fn new(a: Wide, b: Wide, m: Wide, n: Wide) -> Self {
        let a = a.rem_euclid(m);
        let mut this = Self {
            rising: Step { operand: Wide::ONE, residue: if a == 0 { m } else { a } },
            falling: Step { operand: Wide::ZERO, residue: m },
            count: n,
            modulus: m,
            operand: Wide::ZERO,
            residue: b.rem_euclid(m),
        };
        while this.rising.operand + this.falling.operand < this.count {
            let (rising, falling) = (this.rising, this.falling);
            let most = |long: Step, short: Step| {
                ((long.residue - 1) / short.residue)
                    .min((n - 1 - long.operand) / short.operand.max(Wide::ONE))
            };
            if rising.residue == falling.residue {
                this.count = rising.operand + falling.operand;
            } else if rising.residue > falling.residue {
                this.rising = rising.reduced(falling, most(rising, falling));
            } else {
                let times = most(falling, rising);
                this.descend(times);
                this.falling = falling.reduced(rising, times);
            }
        }
        this
    }

    /// Lowers the residue with the falling vectors that the next `limit` steps of Euclid's algorithm
    /// pass through. Each new minimum is reached by the shortest vector that does not overshoot zero.
    fn descend(&mut self, limit: Wide) {
        loop {
            let excess = (self.falling.residue - self.residue).max(Wide::ONE);
            let needed = (excess + self.rising.residue - 1) / self.rising.residue;
            if needed > limit {
                return;
            }
            let step = self.falling.reduced(self.rising, needed);
            let times = (self.residue / step.residue).min((self.count - 1 - self.operand) / step.operand);
            if times == 0 {
                return;
            }
            self.operand += times.wrapping_mul(step.operand);
            self.residue -= times.wrapping_mul(step.residue);
        }
    }

    /// The distance after which the residues repeat, or `n` if they do not within the range.
    pub fn period(&self) -> Wide {
        self.count
    }
}

impl Iterator for Residues {
    type Item = (Wide, Wide);

    fn next(&mut self) -> Option<Self::Item> {
        if self.residue >= self.modulus {
            return None;
        }
        let item = (self.operand, self.residue);
        let can_rise = self.operand + self.rising.operand < self.count;
        if can_rise || self.operand < self.falling.operand {
            self.operand += self.rising.operand;
            self.residue += self.rising.residue;
        }
        if !can_rise {
            self.operand -= self.falling.operand;
            self.residue += self.falling.residue;
        }
        Some(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_a_sorted_table() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let m = rng.i128(1..1 << rng.clone().u32(1..12));
            let (a, b, n) = (rng.i128(-m..=m), rng.i128(-m..=m), rng.i128(1..80));
            let mut table: Vec<_> = (0..n).map(|x| ((a * x + b).rem_euclid(m), x)).collect();
            table.sort_unstable();
            table.dedup_by_key(|entry| entry.0);
            let residues = Residues::new(a.into(), b.into(), m.into(), n.into());
            assert_eq!(residues.period(), table.len() as i128);
            let found: Vec<_> = residues.map(|(x, residue)| (residue.as_i128(), x.as_i128())).collect();
            assert_eq!(found, table, "{a} x + {b} mod {m}, x < {n}");
        }
    }

    #[test]
    fn a_planted_solution_is_found_among_2_to_the_100_operands() {
        let (a, x) = (Wide::new(0x1_9E37_79B9_7F4A_7C15_F39C_C060_5CED), Wide::new(0xABCD << 80 | 12345));
        let mut residues = Residues::new(a, 1 - a * x, Wide::ONE << 113, Wide::ONE << 100);
        assert_eq!(residues.next(), Some((x, Wide::ONE)));
    }
}
