//! The Radeon models on the figures known for Markstein's division with each multiply-add.

use halfway_engine::{Batch, Isa};
use halfway_float::{Float, Type};
use halfway_kernel::Kernel;
use halfway_model_amd::MODELS;
use halfway_program::{Evidence, Program};

fn program(kernel: &str, model: &str, options: &[&str]) -> Program {
    let model = MODELS.iter().find(|known| known.name == model).unwrap();
    model.device(options).unwrap().lower(Kernel::load(kernel).unwrap().graph().unwrap()).unwrap()
}

fn run(program: &Program, columns: &[Vec<u128>]) -> Vec<u128> {
    let mut outputs = Vec::new();
    Batch::new(program, Isa::best())
        .run(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut outputs);
    outputs.swap_remove(0)
}

#[test]
fn the_share_of_misrounded_quotients_depends_on_the_product() {
    const PAIRS: usize = 50_000;
    let mut rng = fastrand::Rng::with_seed(670);
    let columns = [(); 2]
        .map(|()| (0..PAIRS).map(|_| rng.u64(1f64.to_bits()..2f64.to_bits()).into()).collect::<Vec<u128>>());
    let float = |column: usize, row: usize| f64::from_bits(columns[column][row] as u64);
    let cases = [
        ("cypress", &[][..], 0.0),
        ("rv670", &[], 12.04),
        ("rv770", &["trunc"], 48.18),
        ("rv770", &["trunc56"], 6.1),
    ];
    for (model, options, expected) in cases {
        let program = program("divide_f64", model, options);
        let results = run(&program, &columns);
        let wrong = (0..PAIRS)
            .filter(|&row| results[row] as u64 != (float(0, row) / float(1, row)).to_bits())
            .count();
        // Three standard deviations of a share of 50,000 are at most 0.67 points.
        let percent = 100.0 * wrong as f64 / PAIRS as f64;
        assert!((percent - expected).abs() <= 0.67f64.min(expected), "{model} {options:?}: {percent}%");
        assert!(
            (0..500).all(|row| program.evaluate(&[columns[0][row], columns[1][row]]) == Ok(results[row]))
        );
        assert_eq!(program.evidence, Evidence::Hypothesis);
    }
}

#[test]
fn the_worst_known_quotients_are_reproduced() {
    let cases = [
        (&[][..], "0x1.4fb286d8c8121p+0", "0x1.555504dca064p+0", 1.249997, 1e-6),
        (&["trunc"], "0x1.14f9f2f14e685p+0", "0x1.496067110c9aap+0", 1.99999998, 1e-8),
    ];
    for (options, a, b, expected, tolerance) in cases {
        let inputs = [a, b].map(|text| Type::F64.parse(text).unwrap().bits);
        let [a, b] = inputs.map(|bits| Float::from(f64::from_bits(bits as u64)).to_rational().unwrap());
        let result = program("divide_f64", "rv770", options).evaluate(&inputs).unwrap();
        let error = Type::F64.ulp_error(result, &(a / b)).unwrap();
        assert!((error - expected).abs() < tolerance, "{options:?}: {error}");
    }
}
