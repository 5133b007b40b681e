//! The prover on C source, with no hints, in double precision.

use std::sync::Arc;

use halfway_kernel::Kernel;
use halfway_oracle::Oracle;
use halfway_program::{Device, Program};
use halfway_prove::{Allowance, Budget, Method, Progress, Proof, Settings, Verdict, prove};
use halfway_search::{Comparison, Domain, Reference, Side};

const UNIT: [&str; 2] = ["a=1..2", "b=1..2"];

fn sequence(name: &str) -> Kernel {
    Kernel::from_source("sequences.cu", include_str!("kernels/sequences.cu"), Some(name)).unwrap()
}

fn ieee() -> Box<dyn Device> {
    Box::new(halfway_model_cpu::Ieee::default())
}

fn radeon(name: &str, options: &[&str]) -> Box<dyn Device> {
    halfway_model_amd::MODELS.iter().find(|model| model.name == name).unwrap().device(options).unwrap()
}

fn analytic() -> Settings {
    Settings { exhaustion: false, budget: Budget::Work(600_000), ..Default::default() }
}

fn against_spec(kernel: &Kernel, program: Program, ranges: &[&str]) -> (Comparison, Domain) {
    let ranges: Vec<_> = ranges.iter().map(ToString::to_string).collect();
    let domain = Domain::parse(program.signature(), &ranges).unwrap().0;
    let oracle = Oracle::new(kernel.spec(None).unwrap(), program.signature().clone(), Default::default());
    let comparison = Comparison::new(Side::Model(program), Reference::Exact(oracle));
    (comparison, domain)
}

fn run(kernel: &Kernel, device: Box<dyn Device>, ranges: &[&str], settings: &Settings) -> Proof {
    let (comparison, domain) = against_spec(kernel, device.lower(kernel.graph().unwrap()).unwrap(), ranges);
    prove(&comparison, &domain, settings, &|_| {}).unwrap()
}

fn exceptions(proof: &Proof) -> Vec<&[u128]> {
    proof.exceptions.as_ref().expect("a complete list").iter().map(|case| &case.inputs[..]).collect()
}

#[test]
fn marksteins_division_is_correctly_rounded_in_every_format() {
    for name in ["markstein_half", "markstein_float", "markstein"] {
        let proof = run(&sequence(name), ieee(), &UNIT, &analytic());
        assert_eq!((proof.verdict, proof.upper, exceptions(&proof).len()), (Verdict::Proved, Some(0.5), 0));
    }
}

#[test]
fn the_fused_radeon_division_misrounds_one_pair() {
    let proof = run(&Kernel::load("divide_f64").unwrap(), radeon("cypress", &[]), &UNIT, &analytic());
    assert_eq!(exceptions(&proof), [[0x3FF0000000000000, 0x3FFFFFFFFFFFFFFF]]);
    assert_eq!(proof.methods(), [Method::Analysis, Method::Lattice]);
}

#[test]
fn an_error_just_above_one_half_refutes_that_claim() {
    let settings = Settings { claim: Some(0.5), ..analytic() };
    let proof = run(&sequence("fused_reciprocal"), ieee(), &["b=1..2"], &settings);
    assert_eq!((proof.verdict, proof.worst.unwrap().inputs), (Verdict::Refuted, vec![0x3FFFFFFFFFFFFFFF]));
}

#[test]
fn the_unfused_divisions_are_bounded_tightly_for_any_good_reciprocal() {
    let settings =
        Settings { allowances: vec![Allowance { instruction: "rcp".to_owned(), ulps: 1.0 }], ..analytic() };
    let rounded = run(&Kernel::load("divide_f64").unwrap(), radeon("rv770", &[]), &UNIT, &settings);
    assert!(rounded.lower >= 1.2499 && rounded.upper.unwrap() <= 1.26, "{rounded:?}");
    let cut = run(&sequence("cut_division"), ieee(), &UNIT, &settings);
    assert!(cut.lower >= 1.999 && cut.upper.unwrap() <= 2.01, "{cut:?}");
}

#[test]
fn other_sequences_are_bounded_within_a_quarter_of_a_witness() {
    let sequences: [(&str, &[&str], f64); 9] = [
        ("newton_reciprocal", &["b=1..2"], 2.1),
        ("line_reciprocal", &["b=1..2"], 1.35),
        ("newton_rsqrt", &["x=1..4"], 2.4),
        ("heron_sqrt", &["x=1..4"], 0.8),
        ("goldschmidt", &["a=1.25..1.26", "b=1.25..1.26"], 4.6),
        ("times_reciprocal", &UNIT, 1.5),
        ("length", &["x=1..2", "y=1..2"], 1.3),
        ("branches", &["x=1..2", "y=1..2"], 1.1),
        ("horner_exp", &["x=-0.125..0.125"], 0.7),
    ];
    for (name, ranges, claim) in sequences {
        let proof = run(&sequence(name), ieee(), ranges, &Settings { claim: Some(claim), ..analytic() });
        assert!(
            proof.verdict == Verdict::Proved && claim <= 1.25 * proof.lower,
            "{name}: {:?} {}",
            proof.upper,
            proof.lower
        );
    }
}

#[test]
fn a_product_through_zero_has_a_relative_bound() {
    let kernel =
        Kernel::from_source("k.c", "double f(double a, double b) { return (a - b) * (a + b); }", None)
            .unwrap();
    let proof = run(&kernel, ieee(), &UNIT, &Settings { claim: Some(1.5), ..analytic() });
    assert!(proof.verdict == Verdict::Proved && proof.lower > 1.4);
}

#[test]
fn scaling_extends_a_proof_and_finds_where_it_ends() {
    let inside = run(&sequence("markstein"), ieee(), &["a=-1e100..=-1e-100", "b=1e-100..1e100"], &analytic());
    assert_eq!((inside.upper, exceptions(&inside).len()), (Some(0.5), 0));
    assert!(inside.scaling.unwrap().covers_domain);

    let program = ieee().lower(sequence("markstein").graph().unwrap()).unwrap();
    let (comparison, domain) = against_spec(&sequence("markstein"), program, &[]);
    // The bound on the base is no bound on the domain, so progress must not show it as one.
    let progress = |progress: Progress| assert_eq!(progress.upper, f64::INFINITY);
    let everywhere = prove(&comparison, &domain, &analytic(), &progress).unwrap();
    assert_eq!((everywhere.verdict, everywhere.upper), (Verdict::Unknown, None));
    let scaling = everywhere.scaling.unwrap();
    assert!(scaling.proof.upper == Some(0.5) && scaling.broken_at.is_some());
}

#[test]
fn an_exception_is_listed_at_every_exponent() {
    let proof = run(&sequence("scaled_reciprocal"), ieee(), &["b=0x1p-10..0x1p10"], &analytic());
    let expected: Vec<_> = (1013..1033).map(|field: u128| [field << 52 | ((1 << 52) - 1)]).collect();
    assert_eq!(exceptions(&proof), expected);
}

#[test]
fn an_error_that_cannot_be_settled_is_bounded_from_both_sides() {
    let source = "// spec: tan(x) * cos(x) / sin(x)\nfloat f(float x) { return sinf(x) * sinf(x) + cosf(x) * cosf(x); }";
    let kernel = Kernel::from_source("k.c", source, None).unwrap();
    // The worst result is 2^-24 below the spec, which is 1: half of the ulp above 1, or all of the one below.
    for max_exceptions in [0, 100] {
        let settings = Settings { exhaustion: true, max_exceptions, ..analytic() };
        let proof = run(&kernel, ieee(), &["x=0x3F800000..0x3F800010"], &settings);
        assert!(proof.misrounded > Some(0) && (0.499..=0.5).contains(&proof.lower), "{proof:?}");
        assert!((1.0..1.001).contains(&proof.upper.unwrap()), "{proof:?}");
    }
}

#[test]
fn a_stop_inside_a_slow_oracle_is_not_taken_for_an_undecided_input() {
    let source = "long double f(long double x) { return erfl(x) + erfcl(x); }";
    let settings = Settings { stop: Arc::new(true.into()), ..analytic() };
    let proof = run(&Kernel::from_source("k.c", source, None).unwrap(), ieee(), &["x=1..20"], &settings);
    assert_eq!((proof.reason.as_deref(), proof.exceptions), (Some("interrupted"), None));
}

#[test]
fn a_function_with_no_rule_is_unknown() {
    let kernel =
        Kernel::from_source("k.c", "double f(double x) { return x * fmod(x, 0.75); }", None).unwrap();
    let proof = run(&kernel, ieee(), &["x=1..2"], &analytic());
    assert_eq!((proof.verdict, proof.upper), (Verdict::Unknown, None));
    assert!(proof.reason.unwrap().contains("fmod"));
}

#[test]
fn library_functions_are_bounded_through_their_series() {
    let calls = [
        "tgamma(x)",
        "lgamma(x + 2)",
        "tanpi(x / 8)",
        "acospi(x / 4)",
        "exp2m1(x)",
        "log2p1(x)",
        "j0(x)",
        "y1(x)",
        "atan2pi(x, 3)",
        "pown(x, -3)",
        "compoundn(x, 2)",
        "rootn(-x, 3)",
    ];
    for call in calls {
        let kernel =
            Kernel::from_source("k.c", &format!("double f(double x) {{ return 3 * {call}; }}"), None);
        let settings = Settings { claim: Some(8.0), ..analytic() };
        let proof = run(&kernel.unwrap(), ieee(), &["x=1.25..1.5"], &settings);
        assert!(proof.verdict == Verdict::Proved && proof.upper >= Some(proof.lower), "{call}: {proof:?}");
    }
}
