//! One argument's domain as an axis: its values in numeric order, evenly spaced.
//!
//! Floats are thus spaced by their rank, which is nearly logarithmic, and gaps in the domain take no room.

use halfway_float::Type;

pub(super) struct Axis {
    pub name: String,
    ty: Type,
    /// Inclusive runs of keys in ascending order, each with the number of values before it.
    runs: Vec<(u128, u128, f64)>,
    length: f64,
    pub bins: usize,
}

fn sign_bit(ty: Type) -> u128 {
    1 << (ty.width() - 1)
}

/// An unsigned integer that orders values as numbers, with the NaNs at both ends.
fn key(ty: Type, bits: u128) -> u128 {
    match ty {
        Type::Float(_) if bits & sign_bit(ty) != 0 => !bits & ty.mask(),
        Type::Int(int) if !int.signed => bits,
        _ => bits ^ sign_bit(ty),
    }
}

fn from_key(ty: Type, key: u128) -> u128 {
    match ty {
        Type::Float(_) if key & sign_bit(ty) == 0 => !key & ty.mask(),
        Type::Int(int) if !int.signed => key,
        _ => key ^ sign_bit(ty),
    }
}

impl Axis {
    /// The axis of these inclusive runs of bit patterns, cut into at most `bins` parts.
    pub fn new(name: &str, ty: Type, patterns: &[(u128, u128)], bins: usize) -> Self {
        let sign = sign_bit(ty);
        let halves =
            patterns.iter().flat_map(|&(low, high)| [(low, high.min(sign - 1)), (low.max(sign), high)]);
        let keys = halves.filter(|(low, high)| low <= high).map(|(low, high)| (key(ty, low), key(ty, high)));
        let mut runs: Vec<_> = keys.map(|(a, b)| (a.min(b), a.max(b), 0.0)).collect();
        runs.sort_by_key(|run| run.0);
        let mut length = 0.0;
        for (low, high, before) in &mut runs {
            *before = length;
            length += (*high - *low) as f64 + 1.0;
        }
        Self { name: name.to_owned(), ty, runs, length, bins: bins.min(length as usize).max(1) }
    }

    /// The part in which a value lies. One outside the domain goes to a part next to it.
    pub fn bin(&self, bits: u128) -> usize {
        let key = key(self.ty, bits);
        let run = self.runs.partition_point(|run| run.0 <= key).checked_sub(1).map(|at| self.runs[at]);
        let position = run.map_or(0.0, |(low, high, before)| before + (key.min(high) - low) as f64);
        ((position * self.bins as f64 / self.length) as usize).min(self.bins - 1)
    }

    fn value_at(&self, fraction: f64) -> u128 {
        let position = (fraction * self.length).floor();
        let run = self.runs.get(self.runs.partition_point(|run| run.2 <= position).saturating_sub(1));
        run.map_or(0, |&(low, high, before)| {
            from_key(self.ty, low + ((position - before) as u128).min(high - low))
        })
    }

    /// Fractions of the axis, and the values there with as few digits as tell them apart.
    pub fn ticks(&self, count: usize) -> Vec<(f64, String)> {
        let fractions: Vec<f64> = if self.length <= count as f64 {
            (0..self.bins).map(|bin| (bin as f64 + 0.5) / self.bins as f64).collect()
        } else {
            (0..count).map(|at| at as f64 / (count - 1) as f64).collect()
        };
        let labels =
            |digits| fractions.iter().map(|&at| self.label(self.value_at(at), digits)).collect::<Vec<_>>();
        let differ =
            |labels: &Vec<String>| labels.windows(2).all(|pair| pair[0] != pair[1] || pair[0] == "NaN");
        let labels = (3..18).map(labels).find(differ).unwrap_or_else(|| labels(3));
        fractions.iter().copied().zip(labels).collect()
    }

    fn label(&self, bits: u128, digits: usize) -> String {
        let value = self.ty.to_float(bits);
        let (exact, near) = (self.ty.decimal(bits), value.to_f64());
        if value.is_nan() {
            "NaN".into()
        } else if exact.len() <= digits + 3 && !exact.contains('.') || !value.is_finite() {
            exact
        } else if !near.is_normal() {
            format!(
                "{}2^{}",
                if value.is_negative() { "-" } else { "" },
                value.exact().map_or(0, |x| x.binade())
            )
        } else {
            let rounded: f64 = format!("{near:.*e}", digits - 1).parse().unwrap_or(near);
            if (1e-3..1e6).contains(&rounded.abs()) {
                rounded.to_string()
            } else {
                format!("{near:.*e}", digits - 1)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lie_in_numeric_order() {
        let axis = Axis::new("x", Type::F32, &[(0x3F80_0000, 0x3FFF_FFFF), (0xBF80_0000, 0xBFFF_FFFF)], 4);
        assert_eq!([-1.9f32, -1.1, 1.1, 1.9].map(|x| axis.bin(x.to_bits().into())), [0, 1, 2, 3]);
        let labels: Vec<_> = axis.ticks(5).into_iter().map(|(_, label)| label).collect();
        assert_eq!(labels, ["-2", "-1.5", "1", "1.5", "2"]);
    }
}
