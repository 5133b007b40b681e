use std::collections::BTreeSet;
use std::fmt::Write as _;

use halfway_lattice::lefevre::Simd;
use rug::Integer;

use super::*;

const RECORDING: &str = include_str!("../../../../../data/recordings/h100/hard_walk.tsv");

const MAIN: &str = r#"
int main() {
    std::vector<word> words(1 << 20);
    Job *job = (Job *)words.data();
    double c[11];
    if (fread(job, sizeof(Job), 1, stdin) != 1 || fread(c, 8, 11, stdin) != 11) return 1;
    for (; blockIdx.x < job->curves + 3; blockIdx.x++)
        walk(job, c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10]);
    fwrite(job + 1, 16, job->hits, stdout);
}
"#;

/// Sheets with a hundred hits or more each. The first slope is a simple fraction, where the vertex is far.
fn sheets() -> Vec<(Walk, Curves)> {
    const FRACTION_BITS: i32 = 300;
    const COUNT: u32 = 3001;
    let mut random = fastrand::Rng::with_seed(7);
    let mut sheet = |bits: i32| {
        let bend = f64::exp2(-f64::from(bits));
        let reach = 256 << ((bits - 4) / 3);
        let scale = f64::exp2(f64::from(2 * bits / 3 + 10));
        let mut term = |d: i32, m: i32| {
            let size = if d < 2 { 1.0 } else { bend / scale.powi(d - 2) / f64::exp2(f64::from(15 * m)) };
            let factor = match (d, m) {
                (1, 0) => 0.5,
                (2, 0) => -1.0,
                _ => f64::from(random.i32(..)) / f64::exp2(31.0),
            };
            // So that every word of a fraction is in use.
            let low_bits = if d < 2 { Integer::from(random.u128(..)) << 112u32 } else { Integer::new() };
            Integer::from_f64(factor * size * f64::exp2(FRACTION_BITS.into())).unwrap() + low_bits
        };
        let table: Vec<Vec<_>> = (0..5).map(|d| (0..9 - d).map(|m| term(d, m)).collect()).collect();
        let curves = Curves::new(&table, FRACTION_BITS as u32, COUNT);
        (Walk::new(curves.bends(), reach, 0.04 / reach as f64).unwrap(), curves)
    };
    [19, 25, 37, 46, 55].map(&mut sheet).into()
}

/// Checks hits against the CPU's. Either may lack a point that is at the edge of the tolerance.
fn check(hits: &[farey::Hit], (walk, curves): &(Walk, Curves)) {
    let mut expected = Vec::new();
    walk.run(&(0..curves.count).map(|s| curves.curve(s)).collect::<Vec<_>>(), Simd::best(), &mut expected);
    let points = |hits: &[farey::Hit], most: f64| -> BTreeSet<_> {
        let near = hits.iter().filter(|hit| hit.distance <= most);
        near.map(|hit| (hit.curve, hit.offset)).collect()
    };
    let certain = walk.tolerance - 2.0 * walk.error;
    assert!(points(hits, certain).is_subset(&points(&expected, 1.0)), "order {}", walk.order);
    assert!(points(&expected, certain).is_subset(&points(hits, 1.0)), "order {}", walk.order);
    assert!(points(hits, certain).len() > 100);
}

#[test]
fn the_kernel_compiled_for_this_machine_agrees() {
    let Some(host) = OnHost::new(WALK, MAIN) else { return };
    for sheet in sheets() {
        check(&host.run(job(&sheet.1).into_iter().chain(walk_constants(&sheet.0)), decode_point), &sheet);
    }
}

#[test]
fn the_recording_is_of_this_kernel_and_agrees() {
    let hit = |row: &Vec<&str>| farey::Hit {
        curve: row[0].parse().unwrap(),
        offset: row[1].parse().unwrap(),
        distance: row[2].parse().unwrap(),
    };
    for (number, sheet) in sheets().iter().enumerate() {
        check(&recorded(RECORDING, WALK, number).iter().map(hit).collect::<Vec<_>>(), sheet);
    }
}

#[test]
fn the_gpu_agrees() {
    let Some(kernel) = gpu() else { return };
    let mut text = format!(
        "# The hits of crates/hard/src/gpu/walk.cu ({}) on an {}.\n",
        fingerprint(WALK),
        kernel.name()
    );
    text.push_str("# sheet, curve, offset, distance\n");
    for (number, sheet) in sheets().iter().enumerate() {
        let hits = kernel.sieve().unwrap().walk(&sheet.0, &sheet.1, &|| false).unwrap();
        let mut hits = hits.expect("a sheet that is worth a launch");
        check(&hits, sheet);
        hits.sort_by_key(|hit| (hit.curve, hit.offset));
        hits.dedup_by_key(|hit| (hit.curve, hit.offset));
        for farey::Hit { curve, offset, distance } in hits {
            writeln!(text, "{number}\t{curve}\t{offset}\t{distance:e}").unwrap();
        }
    }
    record(&text);
}
