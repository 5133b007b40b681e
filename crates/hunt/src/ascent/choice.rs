//! Learning which of several options gives the families that get furthest.

use fastrand::Rng;

/// The errors that were reached with one option.
#[derive(Clone, Copy, Debug, Default)]
struct Score {
    count: f64,
    mean: f64,
}

pub(super) struct Choice {
    scores: Vec<Score>,
    /// The sum of the squared distances of the errors from their options' means, and the number of errors that have one.
    squares: f64,
    repeats: f64,
}

impl Choice {
    pub fn new(options: usize) -> Self {
        Self { scores: vec![Score::default(); options], squares: 0.0, repeats: 0.0 }
    }

    pub fn learn(&mut self, option: usize, error: f64) {
        let Score { count, mean } = &mut self.scores[option];
        let distance = error - *mean;
        self.repeats += f64::from(*count > 0.0);
        *count += 1.0;
        *mean += distance / *count;
        self.squares += distance * (error - *mean);
    }

    /// Each option is taken about as often as it is likely to be the best (Thompson's sampling). Untried ones come first.
    pub fn choose(&self, rng: &mut Rng) -> usize {
        let variance = self.squares / self.repeats.max(1.0);
        let guess = |&Score { count, mean }: &Score| {
            // This sum has a variance of 1, and is close to normal.
            let noise: f64 = (0..3).map(|_| 2.0 * rng.f64() - 1.0).sum();
            if count == 0.0 { f64::MAX * rng.f64() } else { mean + noise * (variance / count).sqrt() }
        };
        let guesses = self.scores.iter().map(guess).enumerate();
        guesses.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(option, _)| option)
    }
}
