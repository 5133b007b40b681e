//! Specs that the oracle settles only in part, or only slowly.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use halfway_corpus::{Header, Summary};
use halfway_kernel::Kernel;
use halfway_oracle::Oracle;
use halfway_program::Device;
use halfway_search::run::{Chunk, Job, JobError, Options, Plan, Run, Sink};
use halfway_search::{Comparison, Domain, Engine, Reference, Side, SweepOptions, Verdict};

use crate::support::sweep;

fn against_spec(source: &str) -> Comparison {
    let kernel = Kernel::from_source("k.c", source, None).unwrap();
    let program = halfway_model_cpu::Ieee::default().lower(kernel.graph().unwrap()).unwrap();
    let oracle = Oracle::new(kernel.spec(None).unwrap(), program.signature().clone(), Default::default());
    Comparison::new(Side::Model(program), Reference::Exact(oracle))
}

/// The summary of a sweep, which the scalar and the vector engine must agree on.
fn on_both_engines(source: &str, range: &str) -> Summary {
    let comparison = against_spec(source);
    let domain = Domain::parse(comparison.signature(), &[range.to_owned()]).unwrap().0;
    let on = |engine| sweep(&comparison, &domain, SweepOptions { engine, ..Default::default() }, (100, 1)).0;
    let scalar = on(Engine::Scalar);
    assert_eq!(scalar, on(Engine::Cpu), "{source}");
    scalar.summary
}

#[test]
fn what_the_vector_engine_decides_is_decided_on_every_engine() {
    for spec in ["round(cosh(x))", "floor(exp(x))", "ceil(sinh(x)) + 1"] {
        let summary =
            on_both_engines(&format!("// spec: {spec}\nfloat f(float x) {{ return x; }}"), "x=1e6..1000001");
        assert_eq!((summary.inputs, summary.disagreements, summary.undecided.count), (16, 16, 0), "{spec}");
    }
}

#[test]
fn an_input_whose_error_alone_is_unsettled_is_a_disagreement_like_any_other() {
    let source = "// spec: tan(x) * cos(x) / sin(x)\nfloat f(float x) { return sinf(x) * sinf(x) + cosf(x) * cosf(x); }";
    let summary = on_both_engines(source, "x=0x3F800000..0x3F800100");
    assert_eq!((summary.disagreements, summary.undecided.count), (41, 0));
    // The spec is 1, whose ulp is 2^-23, and the worst result is 1 - 2^-23.
    assert_eq!((summary.max_ulp, summary.worst.unwrap().got), (Some(1.0), 0x3F7FFFFE));

    let distant = on_both_engines(
        "// spec: exp(x) * cos(x) / exp(x) / cos(x)\nfloat f(float x) { return x; }",
        "x=3..3.000001",
    );
    assert_eq!((distant.undecided.count, distant.disagreements), (0, distant.inputs));
}

#[test]
fn identities_tables_and_long_ties_are_the_same_on_both_engines() {
    let identity = on_both_engines("float f(float x) { return expf(x) * expf(-x); }", "x=88.7..88.73");
    assert!(identity.nonfinite > 0 && identity.max_ulp >= Some(1.0), "{identity:?}");

    let entries: Vec<_> =
        (0..37).map(|at| format!("{}f", ["-0.", "0.1", "-3e-41", "7.3", "0."][at * at % 11 % 5])).collect();
    let table = format!("const float t[] = {{{}}};", entries.join(", "));
    let reads = on_both_engines(
        &format!("{table} float f(float x) {{ int i = (x - 1) * 32768 - 2; return t[i] * x * x; }}"),
        "x=1..1.00125",
    );
    assert!(reads.disagreements > 100 && reads.undefined.count > 100, "{reads:?}");

    // The result is 0, and the errors fall, or rise, by less than a double's last bit from one input to the next.
    for (spec, range) in [
        ("(1 - cos(x)) / (x * x)", "x=0x33000000..0x33010000"),
        ("(cosh(x) - 1) / (x * x) * 0.75", "x=0xB5000000..0xB5010000"),
    ] {
        let ties = on_both_engines(&format!("// spec: {spec}\nfloat f(float x) {{ return 0; }}"), range);
        assert_eq!(ties.disagreements, 1 << 16);
    }
}

/// One chunk, in which the stop flag is set just before a verdict that would take the oracle minutes.
struct Slow {
    comparison: Comparison,
    stop: Arc<AtomicBool>,
}

impl Job for Slow {
    type Worker = ();

    fn plan(&self) -> Plan {
        Plan::ascending(1)
    }

    fn worker(&self) -> Result<(), JobError> {
        Ok(())
    }

    fn run(&self, (): &mut (), _: u64, _: &mut Sink) -> Result<Chunk, JobError> {
        let (mut summary, input) = (Summary::default(), [0x4000_C000_0000_0000_0000]);
        self.stop.store(true, Ordering::Relaxed);
        let verdict = self.comparison.judge(&input)?;
        // Even a flag that is cleared again must not let this chunk's counts through.
        self.stop.store(false, Ordering::Relaxed);
        assert!(matches!(verdict, Verdict::Undecided(undecided) if undecided.precision < 4096));
        summary.undecided.add(&input, 1);
        Ok(summary.into())
    }
}

#[test]
fn an_interrupted_evaluation_is_not_counted() {
    let comparison =
        against_spec("// spec: floor(erf(x) + erfc(x))\nlong double f(long double x) { return 1; }");
    let options = Options { threads: 1, ..Options::default() };
    let job = Slow { comparison, stop: options.stop.clone() };
    let mut run = Run::open(Header::new("sweep", job.comparison.signature().clone()), options).unwrap();
    assert_eq!(run.stage(&job).unwrap(), None);
    let outcome = run.finish().unwrap();
    assert_eq!((outcome.finished, outcome.summary), (false, Summary::default()));
}
