use std::collections::BTreeSet;

use rug::Float;

use super::*;

/// The curve's signed distance from the nearest integer.
fn excess(curve: &Curve, t: i64) -> f64 {
    let exact = |x: f64| Float::with_val(400, x);
    let bend = curve.bend.iter().rev().fold(exact(0.0), |sum, &term| (sum + term) * t);
    let z = (bend + curve.slope[0] + curve.slope[1]) * t + curve.value;
    (z.clone() - z.round()).to_f64()
}

/// Bends of about `2^-bits`, as far from a parabola as `variation` says.
fn bends(bits: i32, reach: u64, variation: f64) -> Bends {
    let least = two_to(-bits);
    let radius = 1.25 * (reach as f64 + 0.5 / (least * Walk::best_order(1.2 * least)));
    let share = least * variation / radius;
    Bends { least, most: 1.4 * least, cubic: share / 4.0, quartic: share / 32.0 / radius }
}

/// A curve whose slope is random, or near a simple fraction, where the vertex is far and the lines are many.
/// On the simplest fractions the walk may try every point of a curve, so a long one does not get those.
fn random_curve(random: &mut fastrand::Rng, bends: Bends, reach: u64) -> Curve {
    let denominator = f64::from(1 << random.u32(0..12)) + f64::from(random.u32(0..3));
    let kind = random.u32(0..4);
    let mut uniform = || random.f64() - 0.5;
    let simple =
        (uniform() * denominator).round() / denominator + if reach > 1 << 14 { 1.0 / 509.0 } else { 0.0 };
    let slope = match kind {
        0 => simple,
        1 => simple + 2.0 * uniform() / (denominator * Walk::best_order(bends.least)),
        _ => uniform(),
    };
    Curve {
        value: uniform(),
        slope: [slope - slope.round(), uniform() * two_to(-52)],
        bend: [
            bends.least + (bends.most - bends.least) * (uniform() + 0.5),
            bends.cubic * (3.0 * uniform()).clamp(-1.0, 1.0),
            bends.quartic * (3.0 * uniform()).clamp(-1.0, 1.0),
        ],
    }
}

/// The hits, which are the same for every build and have the right distances.
fn hits(walk: &Walk, curves: &[Curve]) -> BTreeSet<(usize, i64)> {
    let run = |simd| {
        let mut hits = Vec::new();
        walk.run(curves, simd, &mut hits);
        hits
    };
    let hits = run(Simd::PORTABLE);
    assert!(Simd::available().into_iter().all(|simd| run(simd) == hits));
    for hit in &hits {
        assert!((-walk.reach..walk.reach).contains(&(hit.offset as f64)));
        assert!((excess(&curves[hit.curve as usize], hit.offset).abs() - hit.distance).abs() <= walk.error);
    }
    hits.iter().map(|hit| (hit.curve as usize, hit.offset)).collect()
}

#[test]
fn it_finds_the_points_that_trying_each_finds() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut found = 0;
    for _ in 0..60 {
        let bits = random.i32(12..26);
        let reach = random.u64(1..=2000.min(1 << (bits - 4)));
        let bends = bends(bits, reach, two_to(-random.i32(4..12)));
        let window = two_to(-random.i32(4..9)) / Walk::best_order(bends.least);
        let walk = Walk::new(bends, reach, window).unwrap();
        let curves: Vec<_> =
            (0..random.usize(1..90)).map(|_| random_curve(&mut random, bends, reach)).collect();
        let hits = hits(&walk, &curves);
        for (number, curve) in curves.iter().enumerate() {
            let [c2, c3, c4] = curve.bend;
            for t in -(reach as i64)..reach as i64 {
                let x = t as f64;
                let z = curve.value + x * (curve.slope[0] + x * (c2 + x * (c3 + x * c4)));
                if (z - z.round()).abs() <= window * 0.999 {
                    assert!(hits.contains(&(number, t)), "{curve:?} at {t} in {walk:?}");
                    found += 1;
                }
            }
        }
    }
    assert!(found > 1000, "{found}");
}

#[test]
fn it_finds_a_point_that_is_planted_at_the_edge_of_the_window() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let bits = random.i32(16..62);
        let order = Walk::best_order(two_to(-bits));
        let reach = (order * two_to(random.i32(0..9))).min(two_to(bits - 4)) as u64;
        let bends = bends(bits, reach, two_to(-random.i32(3..13) - bits / 8));
        let window = two_to(-random.i32(8..30)) / order;
        let walk = Walk::new(bends, reach, window + two_to(-53)).unwrap();
        let plant = |_| {
            let mut curve = random_curve(&mut random, bends, reach);
            let ends = [-(reach as i64), reach as i64 - 1];
            let t = *ends.get(random.usize(0..8)).unwrap_or(&random.i64(ends[0]..=ends[1]));
            curve.value = 0.0;
            let value = window * f64::from(random.i8(-1..=1)) - excess(&curve, t);
            curve.value = value - value.round();
            (curve, t)
        };
        let (curves, points): (Vec<_>, Vec<_>) = (0..LANES).map(plant).unzip();
        let hits = hits(&walk, &curves);
        for point in points.into_iter().enumerate() {
            assert!(hits.contains(&point), "{:?} at {} in {walk:?}", curves[point.0], point.1);
        }
    }
}

#[test]
fn a_curve_that_is_no_parabola_is_refused() {
    assert!(Walk::new(bends(30, 1 << 16, 1.0 / 64.0), 1 << 16, 1e-12).is_some());
    assert!(Walk::new(bends(30, 1 << 16, 1.0 / 8.0), 1 << 16, 1e-12).is_none());
    assert!(Walk::new(Bends { least: -1e-9, ..bends(30, 1 << 16, 0.0) }, 1 << 16, 1e-12).is_none());
}
