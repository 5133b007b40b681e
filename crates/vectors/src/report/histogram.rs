//! Counting ULP errors. Most faults leave a result barely past the midpoint, so the classes crowd there.

use super::Bar;

/// The upper ends of the classes, and how each is written.
const LIMITS: [(f64, &str); 16] = [
    (0.5, "0.5"),
    (0.5 + 1e-12, "0.5 + 1e-12"),
    (0.5 + 1e-9, "0.5 + 1e-9"),
    (0.5 + 1e-6, "0.500001"),
    (0.50001, "0.50001"),
    (0.5001, "0.5001"),
    (0.501, "0.501"),
    (0.51, "0.51"),
    (0.6, "0.6"),
    (0.75, "0.75"),
    (1.0, "1"),
    (2.0, "2"),
    (4.0, "4"),
    (16.0, "16"),
    (1024.0, "1,024"),
    (1048576.0, "1,048,576"),
];

/// Counts of errors by their size.
#[derive(Clone, Debug, Default)]
pub struct UlpHistogram {
    counts: [u128; LIMITS.len() + 1],
    nonfinite: u128,
}

impl UlpHistogram {
    /// Counts an error; `None` stands for an infinite or NaN side.
    pub fn add(&mut self, error: Option<f64>) {
        match error {
            Some(error) => self.counts[LIMITS.partition_point(|&(limit, _)| limit < error)] += 1,
            None => self.nonfinite += 1,
        }
    }

    /// The classes from the first that has an error to the last.
    pub fn bars(&self) -> Vec<Bar> {
        let label =
            |class: usize| match (class.checked_sub(1).map(|below| LIMITS[below].1), LIMITS.get(class)) {
                (Some(low), Some((_, high))) => format!("{low} to {high}"),
                (Some(low), None) => format!("over {low}"),
                (None, _) => "up to 0.5".to_owned(),
            };
        let classes = (0..self.counts.len()).map(|class| Bar::new(label(class), self.counts[class]));
        let mut bars: Vec<_> = classes.skip_while(|bar| bar.count == 0).collect();
        while bars.pop_if(|bar| bar.count == 0).is_some() {}
        bars.extend((self.nonfinite > 0).then(|| Bar::new("infinite or NaN", self.nonfinite)));
        bars
    }
}
