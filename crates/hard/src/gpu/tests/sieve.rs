use std::collections::BTreeSet;
use std::fmt::Write as _;

use halfway_lattice::lefevre::Simd;

use super::*;

const RECORDING: &str = include_str!("../../../../../data/recordings/h100/hard_sieve.tsv");

/// Runs every thread of the kernel in turn. The arguments are those of the kernel but for the buffers.
const MAIN: &str = r#"
int main() {
    double c[10];
    if (fread(c, 8, 10, stdin) != 10) return 1;
    std::vector<Strip> strips(c[0]);
    std::vector<word> words(1 << 20);
    if (fread(strips.data(), sizeof(Strip), strips.size(), stdin) != strips.size()) return 1;
    for (; blockIdx.x < c[1]; blockIdx.x++)
        search(strips.data(), strips.size(), words.data(), 1 << 18, c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9]);
    fwrite(&words[1], 16, words[0], stdout);
}
"#;

/// Sheets with a few hundred hits each. Two strips have a simple slope, where intervals are crowded.
fn sheets() -> Vec<(Sieve, Vec<Strip>)> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut sheet = |reach: u32| {
        let length = f64::from(2 * reach.max(1));
        let strip = |number: u32| {
            let [value, next, slope, size] = [(); 4].map(|()| f64::from(random.i32(..)) / 2f64.powi(32));
            let curve = size / (length * length * length);
            let bend = curve * length * length;
            match number {
                0 | 1 => Strip {
                    value: [0.0, 1.0 / 64.0, 0.0, 0.0, 0.0],
                    slope: [f64::from(number) / 4.0, 0.0, 0.0, 0.0],
                    curve: 0.0,
                },
                _ => Strip {
                    value: [value, next, bend, bend / 1e4, bend / 1e8],
                    slope: [slope, 2.0 * curve * length, curve / 1e3, curve / 1e7],
                    curve,
                },
            }
        };
        let strips: Vec<_> = (0..131).map(strip).collect();
        (Sieve::new(&strips, 301, reach, 0.002 / length).unwrap(), strips)
    };
    [0, 20, 1000, 150_000, 1 << 19].map(&mut sheet).into()
}

/// Checks hits against the CPU's. Whether an interval is crowded depends on the basis, so either side may
/// call it so.
fn check(hits: &[Hit], (sieve, strips): &(Sieve, Vec<Strip>)) {
    let mut expected = Vec::new();
    sieve.run(strips, Simd::best(), &mut expected);
    let place = |hit: &Hit| (hit.strip, hit.interval);
    let crowded: BTreeSet<_> =
        hits.iter().chain(&expected).filter(|hit| hit.point.is_none()).map(place).collect();
    let points = |hits: &[Hit]| -> BTreeSet<_> {
        let clear = hits.iter().filter(|hit| !crowded.contains(&place(hit)));
        clear.map(|hit| (place(hit), hit.point.map(|(u, distance)| (u, distance.to_bits())))).collect()
    };
    assert_eq!(points(hits), points(&expected), "reach {}", sieve.reach);
    assert!(points(hits).len() > 50 && crowded.len() < 40, "{} crowded", crowded.len());
}

#[test]
fn the_kernel_compiled_for_this_machine_agrees() {
    let Some(host) = OnHost::new(SIEVE, MAIN) else { return };
    for sheet in sheets() {
        let (sieve, strips) = &sheet;
        let sizes = [strips.len() as f64, threads(sieve, strips).next_multiple_of(THREADS_PER_BLOCK).into()];
        let numbers = sizes.into_iter().chain(constants(sieve)).chain(words(strips));
        check(&host.run(numbers.map(f64::to_bits), decode), &sheet);
    }
}

#[test]
fn the_recording_is_of_this_kernel_and_agrees() {
    let hit = |row: &Vec<&str>| Hit {
        strip: row[0].parse().unwrap(),
        interval: row[1].parse().unwrap(),
        point: row.get(3).map(|distance| (row[2].parse().unwrap(), distance.parse().unwrap())),
    };
    for (number, sheet) in sheets().iter().enumerate() {
        check(&recorded(RECORDING, SIEVE, number).iter().map(hit).collect::<Vec<_>>(), sheet);
    }
}

#[test]
fn the_gpu_agrees() {
    let Some(kernel) = gpu() else { return };
    let mut text = format!(
        "# The hits of crates/hard/src/gpu/sieve.cu ({}) on an {}.\n",
        fingerprint(SIEVE),
        kernel.name()
    );
    text.push_str("# sheet, strip, interval; then offset and distance, unless the interval is crowded\n");
    for (number, sheet) in sheets().iter().enumerate() {
        let mut hits = kernel
            .sieve()
            .unwrap()
            .run(&sheet.0, &sheet.1, &|| false)
            .unwrap()
            .expect("a sheet that is worth a launch");
        check(&hits, sheet);
        hits.sort_by_key(|hit| (hit.strip, hit.interval, hit.point.map(|point| point.0)));
        for Hit { strip, interval, point } in hits {
            let point = point.map_or(String::new(), |(u, distance)| format!("\t{u}\t{distance:e}"));
            writeln!(text, "{number}\t{strip}\t{interval}{point}").unwrap();
        }
    }
    record(&text);
}
