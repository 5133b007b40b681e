use super::*;

/// A fraction as a multiple of `2^-128`, modulo 1. The tests use only numbers that are such multiples.
fn fixed(x: f64) -> i128 {
    ((x - x.round_ties_even()).clamp(-0.5, 0.5) * 2f64.powi(127)) as i128
}

fn distance(strip: &Strip, j: i32, u: i32) -> f64 {
    let at = |terms: &[f64]| {
        terms.iter().rev().fold(0i128, |sum, &term| sum.wrapping_mul(j.into()).wrapping_add(fixed(term) << 1))
    };
    let slope = at(&[strip.curve]).wrapping_mul(u.into()).wrapping_add(at(&strip.slope));
    (slope.wrapping_mul(u.into()).wrapping_add(at(&strip.value)) as f64 * 2f64.powi(-128)).abs()
}

/// A strip whose slope is random, or at or near a simple fraction, where the lattice is lopsided.
fn random_strip(random: &mut fastrand::Rng, reach: u32) -> Strip {
    let length = f64::from(2 * reach.max(1));
    let mut uniform = || random.f64() - 0.5;
    let curve = uniform() * 2.0 / length.powi(3);
    let (value, next, slope, small) = (uniform(), uniform(), uniform(), uniform() / 1024.0);
    let (value, slope) = match random.u32(0..4) {
        0 => (0.0, (slope * 6.0).round() / 6.0),
        1 => (value, (slope * 6.0).round() / 6.0 + small / length),
        _ => (value, slope),
    };
    Strip {
        value: [value, next, curve * length * length, small / 64.0, small / 4096.0],
        slope: [slope, 2.0 * curve * length, curve * small, 0.0],
        curve,
    }
}

#[test]
fn every_build_finds_the_points_that_a_walk_finds() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut found, mut crowded) = (0, 0);
    for round in 0..120 {
        let reach = [0, 1, 4, 32, 256, 1024][round % 6];
        let intervals = random.u32(1..24);
        let strips: Vec<_> = (0..random.usize(1..90)).map(|_| random_strip(&mut random, reach)).collect();
        let window = 0.5f64.powi(random.i32(1..8)) / f64::from(reach + 1);
        let sieve = Sieve::new(&strips, intervals, reach, window).unwrap();
        let run = |simd| {
            let mut hits = Vec::new();
            sieve.run(&strips, simd, &mut hits);
            hits
        };
        let hits = run(Simd::PORTABLE);
        assert!(Simd::available().into_iter().all(|simd| run(simd) == hits));

        for (position, strip) in strips.iter().enumerate() {
            for j in (0..intervals as i32).map(|step| step - intervals as i32 / 2) {
                let here = hits.iter().filter(|hit| hit.strip == position as u32 && hit.interval == j);
                let Some(mut points) = here.map(|hit| hit.point).collect::<Option<Vec<_>>>() else {
                    crowded += 1;
                    continue;
                };
                points.sort_by_key(|point| point.0);
                assert!(points.iter().all(|&(u, d)| (d - distance(strip, j, u)).abs() <= sieve.error));
                let near = |u: &i32| distance(strip, j, *u) <= window;
                let expected: Vec<_> = (-(reach as i32)..reach.max(1) as i32).filter(near).collect();
                assert_eq!(points.iter().map(|point| point.0).filter(near).collect::<Vec<_>>(), expected);
                found += expected.len();
            }
        }
    }
    assert!(found > 10_000 && crowded > 0 && crowded < found / 20, "{found} found, {crowded} crowded");
}

#[test]
fn planted_points_are_found_at_the_greatest_reach() {
    let mut random = fastrand::Rng::with_seed(6);
    let reach = MAX_REACH as i32;
    let mut planted = Vec::new();
    let mut plant = |_| {
        let mut strip = random_strip(&mut random, MAX_REACH);
        let (j, u) =
            (random.i32(-100..100), [-reach, reach - 1, random.i32(-reach..reach)][planted.len() % 3]);
        strip.value[0] = 0.0;
        let gap = distance(&strip, j, u);
        strip.value[0] = gap;
        if distance(&strip, j, u) > 1e-15 {
            strip.value[0] = -gap;
        }
        planted.push((j, u));
        strip
    };
    let strips: Vec<_> = (0..3000).map(&mut plant).collect();
    let mut hits = Vec::new();
    Sieve::new(&strips, 200, MAX_REACH, 1e-15).unwrap().run(&strips, Simd::best(), &mut hits);
    hits.retain(|hit| {
        let (j, u) = planted[hit.strip as usize];
        hit.interval == j && hit.point.is_none_or(|point| point.0 == u)
    });
    assert_eq!(hits.len(), strips.len());
}
