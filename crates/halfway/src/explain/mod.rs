//! One input, explained: the verdict in a sentence, the exact result among its neighbours, and every step.

mod place;
mod sentence;
mod steps;

use halfway_float::Type;
use halfway_oracle::{Against, Divergence, Enclosure, Oracle, Run, first_divergence};
use halfway_program::Program;
use halfway_search::{Reference, Side};

use self::place::Place;
use crate::error::{Error, Result, Status};
use crate::output::{self, Report};
use crate::setup::Setup;

/// The spec is enclosed until this many leading bits are certain: more than are ever printed in decimal.
const CERTAIN_BITS: i32 = 200;

/// Adds the explanation of one input to `report`.
pub fn explain(setup: &Setup, inputs: &[u128], report: &mut Report) -> Result {
    let (comparison, ty) = (&setup.comparison, setup.signature().result);
    describe_input(setup, inputs, report);
    let got = result_of(&comparison.subject, &setup.on, inputs)?;
    let want = match &comparison.reference {
        Reference::Exact(oracle) => oracle.value(inputs),
        Reference::Side(side) => Ok(result_of(side, &setup.against, inputs)?),
    };
    let agree = want.ok().map(|want| ty.agree(got, want, comparison.nan_bits));
    let subject = program_of(&comparison.subject).map(|program| Run::new(program, inputs));
    let reference = match &comparison.reference {
        Reference::Side(Side::Model(program)) => Some(Run::new(program, inputs)),
        _ => None,
    };
    let against =
        setup.oracle().map(Against::Exact).or(reference.as_ref().map(|run| Against::Program(run.program())));
    let sides = subject.as_ref().zip(against).filter(|_| agree == Some(false));
    let divergence = sides.and_then(|(run, against)| first_divergence(run.program(), against, inputs));
    let scene = sentence::Scene { setup, subject: subject.as_ref(), reference: reference.as_ref() };
    let verdict = match want {
        Ok(want) => scene.verdict(got, want, divergence.as_ref()),
        Err(undecided) => format!("{}, which is neither confirmed nor refuted: {undecided}.", ty.hex(got)),
    };
    report.set("got", ty.hex(got)).set("want", want.ok().map(|want| ty.hex(want))).set("agree", agree);
    describe_verdict(&verdict, divergence.as_ref(), report);
    describe_result(setup, inputs, got, want.ok(), report);
    let faults = divergence.map_or((None, None), |divergence| (divergence.subject, divergence.reference));
    let other = setup.against_kernel.as_ref().unwrap_or(&setup.kernel);
    for (key, run, kernel, device, fault) in [
        ("steps", &subject, &setup.kernel, &setup.on, faults.0),
        ("reference_steps", &reference, other, &setup.against, faults.1),
    ] {
        let listed = run.as_ref().map(|run| {
            report.gap().line(format_args!("Steps of {} on {device}", kernel.name()));
            steps::describe(run, fault, report)
        });
        report.set(key, listed);
    }
    Ok(if want.is_ok() { Status::Finished } else { Status::Undecided })
}

fn program_of(side: &Side) -> Option<&Program> {
    match side {
        Side::Model(program) => Some(program),
        Side::Real(_) => None,
    }
}

fn result_of(side: &Side, device: &str, inputs: &[u128]) -> Result<u128> {
    side.evaluate(inputs)?.map_err(|undefined| {
        Error::new(format_args!("on {device}, {undefined}"), "guard that expression, or choose another input")
    })
}

fn describe_input(setup: &Setup, inputs: &[u128], report: &mut Report) {
    report.set("inputs", output::hex_inputs(setup.signature(), inputs));
    for (at, (parameter, &bits)) in setup.signature().parameters.iter().zip(inputs).enumerate() {
        let label = if at == 0 { "input" } else { "" };
        report.row(label, format_args!("{} = {}", parameter.name, output::value(parameter.ty, bits)));
    }
}

fn describe_verdict(verdict: &str, divergence: Option<&Divergence>, report: &mut Report) {
    report.gap().line(verdict).set("explanation", verdict);
    report.set("cause", divergence.map(|divergence| divergence.cause.name()));
    report.set("line", divergence.and_then(|divergence| Some(divergence.origin.as_ref()?.span.line)));
}

/// The spec's value among its neighbours, and each side's result. Against a device, the kernel's spec is
/// shown if it has one, since it tells which side is right.
fn describe_result(setup: &Setup, inputs: &[u128], got: u128, want: Option<u128>, report: &mut Report) {
    let (ty, options) = (setup.signature().result, &setup.options.reference);
    let oracle = setup.oracle().cloned().or_else(|| {
        let formula = setup.kernel.spec(options.spec.as_deref()).ok()?;
        Some(Oracle::new(formula, setup.signature().clone(), options.round.unwrap_or_default()))
    });
    let place = oracle.as_ref().and_then(|oracle| Some(Place::new(&narrow_enclosure(oracle, inputs)?, ty)));
    let right = oracle.as_ref().and_then(|oracle| oracle.value(inputs).ok());
    report.gap().line(match &oracle {
        Some(oracle) => format!("The result, and the exact value of {}", oracle.formula().text()),
        None => "The result".to_owned(),
    });
    report.set("exact", place.as_ref().map(Place::json));
    if let Some(place) = &place {
        place.rows(&[(right, "correctly rounded")]).iter().for_each(|(label, text)| {
            report.row(&format!("  {label}"), text);
        });
    }
    let error_of = |bits| oracle.as_ref()?.ulp_error(inputs, bits).ok().filter(|error| error.is_finite());
    for (label, bits) in [("  got", Some(got)), ("  want", want)] {
        if let Some(bits) = bits {
            report.row(label, with_error(ty, bits, error_of(bits)));
        }
    }
    report
        .set("ulp_error", want.and_then(|want| setup.comparison.ulp_error(inputs, got, want).ok().flatten()));
}

fn with_error(ty: Type, bits: u128, error: Option<f64>) -> String {
    match error {
        Some(error) if error > 0.0 => {
            format!("{}, {} from the exact value", output::value(ty, bits), output::ulps(error))
        }
        _ => output::value(ty, bits),
    }
}

/// An enclosure of the spec whose ends share their leading bits, if the oracle's cap allows one.
fn narrow_enclosure(oracle: &Oracle, inputs: &[u128]) -> Option<Enclosure> {
    let precisions =
        std::iter::successors(Some(256), |&bits| (bits < oracle.precision_cap()).then_some(2 * bits));
    precisions.map_while(|bits| oracle.enclose(inputs, bits).ok()).find(|enclosure| match enclosure {
        Enclosure::Between(low, high) if low.is_normal() && high.is_normal() => {
            (high.clone() - low).abs() <= low.clone().abs() >> CERTAIN_BITS
        }
        // Beyond MPFR's range no precision helps.
        Enclosure::Between(low, high) => {
            [low, high].iter().any(|end| end.get_exp().is_some_and(|e| e.abs() > 1 << 28))
        }
        _ => true,
    })
}
