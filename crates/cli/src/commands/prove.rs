//! `halfway prove`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use halfway_commands::prove::{Allowance, Bounds, Measure, Outcome, Request, Scaling, Verdict};
use halfway_commands::words::{self, Text, count, counted, duration, spaced};
use halfway_commands::{Case, Observer};

use crate::error::{Result, Status};
use crate::options::{self, KernelOptions, RangeOptions};
use crate::{output, text};

/// The exceptions that the text lists. JSON has them all.
const LISTED: usize = 20;

/// Prove a bound on a kernel's error, and find an input that comes close to it
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  halfway prove divide_f64 --on rv770 --range a=1..2 --range b=1..2 --max-ulp 1.26"
)]
pub struct Args {
    #[command(flatten)]
    kernel: KernelOptions,

    #[command(flatten)]
    range: RangeOptions,

    /// Take only the inputs that meet a condition, such as 'fabs(y) <= fabs(x)'. Repeat it for more
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,

    /// Count errors in ulps, or as absolute or relative ones, or relative to a sum's terms [default: the claim's, or else ulp; terms for a dot product]
    #[arg(long, value_name = "ulp|abs|rel|terms")]
    measure: Option<Measure>,

    /// Claim this bound in ulps: status 0 if it is proved, 1 with a counterexample, 3 if neither
    #[arg(long, value_name = "X", value_parser = options::bound, allow_negative_numbers = true)]
    max_ulp: Option<f64>,

    /// Claim this bound on the absolute error: 1e-9, 0x1p-21
    #[arg(long, value_name = "X", value_parser = options::bound, allow_negative_numbers = true)]
    max_abs: Option<f64>,

    /// Claim this bound on the relative error
    #[arg(long, value_name = "X", value_parser = options::bound, allow_negative_numbers = true)]
    max_rel: Option<f64>,

    /// Claim this bound on a sum's error over the sum of its terms' magnitudes
    #[arg(long, value_name = "X", value_parser = options::bound, allow_negative_numbers = true)]
    max_terms: Option<f64>,

    /// Let an instruction return anything within X ulps: rcp=1 covers every float reciprocal that good
    #[arg(long, value_name = "NAME=X", value_parser = allowance, value_delimiter = ',')]
    approx_ulp: Vec<Allowance>,

    /// Write the argument as JSON: each subdomain with its method and bound
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,

    /// Give the best bounds so far after this long
    #[arg(long, value_name = "TIME", default_value = "45s", value_parser = options::duration)]
    budget: Duration,

    /// Without a claim, stop once the upper bound is within this fraction of the lower
    #[arg(long, value_name = "FRACTION", default_value_t = Request::new("").tolerance, value_parser = size, allow_negative_numbers = true)]
    tolerance: f64,

    /// Analyse even a domain that is small enough to sweep
    #[arg(long)]
    no_exhaustion: bool,

    /// List the misrounded inputs only if there are at most this many
    #[arg(long, value_name = "N", default_value_t = Request::new("").max_exceptions)]
    max_exceptions: usize,

    /// The number of threads [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<NonZeroUsize>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

fn size(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number.ok_or("write a number that is not negative, such as 0.5")
}

fn allowance(text: &str) -> std::result::Result<Allowance, &'static str> {
    let (instruction, ulps) =
        text.split_once('=').ok_or("write an instruction and its error in ulps, such as rcp=1")?;
    Ok(Allowance { instruction: instruction.trim().to_owned(), ulps: size(ulps)? })
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(args.kernel.subject.read()?);
    request.reference = args.kernel.reference.read()?;
    request.ranges.clone_from(&args.range.ranges);
    request.conditions.clone_from(&args.conditions);
    request.measure = args.measure;
    request.max_ulp = args.max_ulp;
    request.max_abs = args.max_abs;
    request.max_rel = args.max_rel;
    request.max_terms = args.max_terms;
    request.approx_ulp.clone_from(&args.approx_ulp);
    request.certificate = output::file(&args.certificate);
    request.budget = args.budget;
    request.tolerance = args.tolerance;
    request.no_exhaustion = args.no_exhaustion;
    request.max_exceptions = args.max_exceptions;
    request.threads = args.threads;
    let outcome = halfway_commands::prove(&request, observer)?;
    output::result(&outcome, args.json, |outcome| describe(outcome, Some(&args.kernel.explain_line())))?;
    output::print_if_named(&args.certificate, || outcome.certificate() + "\n")?;
    Ok(match outcome.verdict {
        Verdict::Refuted => Status::ClaimFailed,
        Verdict::Proved if !outcome.interrupted => Status::Finished,
        Verdict::Proved | Verdict::Unknown => Status::Undecided,
    })
}

fn case_text(case: &Case) -> String {
    if case.got == case.want {
        format!("{}, correctly rounded", spaced(&case.inputs))
    } else {
        case.to_string()
    }
}

/// `0.5 ulp`, or `1e-9 absolute (about 2^-29.90)`.
fn error_text(measure: Measure, error: f64) -> String {
    let unit = match measure {
        Measure::Relative => "relative",
        Measure::Terms => "of the terms' magnitudes",
        _ => "absolute",
    };
    match measure {
        _ if !error.is_finite() => "infinite".to_owned(),
        Measure::Ulp => words::ulps(error),
        _ if error == 0.0 => format!("0 {unit}"),
        _ => format!("{error:e} {unit} (about 2^{:.2})", error.log2()),
    }
}

/// The worst input if that is misrounded, and else any that is.
fn misrounded_case(bounds: &Bounds) -> Option<&Case> {
    bounds.worst.as_ref().filter(|worst| worst.got != worst.want).or(bounds.misrounded_at.as_ref())
}

fn rounding_text(bounds: &Bounds) -> String {
    match bounds.misrounded {
        Some(0) => "correctly rounded".to_owned(),
        Some(count) => format!("correctly rounded except for exactly {}", counted(count, "input")),
        None if misrounded_case(bounds).is_some() => "not correctly rounded".to_owned(),
        None => "no misrounded input was found, but one may exist".to_owned(),
    }
}

/// The outcome in words. `explain` is the command line that explains an input, without its values.
pub fn describe(outcome: &Outcome, explain: Option<&str>) -> Text {
    let Outcome { verdict, bounds, reason, .. } = outcome;
    let error = |error| error_text(outcome.measure, error);
    let mut text = text::compared(&outcome.compared);
    if let Some(result) = &outcome.result {
        text.row("result", format_args!("{result}, exactly"));
    }
    text.row("domain", &outcome.domain);
    for condition in &outcome.conditions {
        text.row("where", condition);
    }
    text.row(
        "method",
        format_args!("{}, {}", bounds.method, counted(outcome.subdomains as u128, "subdomain")),
    );
    let statement = match (verdict, outcome.claim.or(bounds.upper)) {
        (Verdict::Proved, Some(bound)) => format!("no error is above {}", error(bound)),
        (Verdict::Refuted, Some(bound)) => format!("an error is above {}", error(bound)),
        _ => reason.clone().unwrap_or_default(),
    };
    text.gap().row("verdict", format_args!("{}: {statement}", verdict.name()));
    text.row("upper bound", bounds.upper.map_or("none".to_owned(), error));
    if let Some(worst) = &bounds.worst {
        text.row("lower bound", error(bounds.lower)).row("worst", case_text(worst));
    }
    if outcome.result.is_none() && outcome.measure != Measure::Terms {
        text.row("rounding", rounding_text(bounds));
    }
    list_exceptions(&mut text, bounds);
    if let Some(reason) = reason.as_ref().filter(|_| *verdict != Verdict::Unknown) {
        text.row("note", reason);
    }
    if let Some(normal) = &outcome.without_subnormals {
        text.gap().line("Where no value is subnormal:");
        text.row("upper bound", normal.upper.map_or("none".to_owned(), error));
        if let Some(worst) = &normal.worst {
            text.row("lower bound", error(normal.lower)).row("worst", case_text(worst));
        }
        text.gap();
    }
    if let Some(scaling) = &outcome.scaling {
        describe_scaling(&mut text, scaling, outcome);
    }
    text.row("time", duration(outcome.seconds));
    if let Some((explain, case)) = explain.zip(misrounded_case(bounds)).filter(|_| outcome.result.is_none()) {
        text.gap().line("To see why:");
        text.line(format_args!("  {explain} {}", spaced(&case.inputs)));
    }
    text
}

fn list_exceptions(text: &mut Text, bounds: &Bounds) {
    let exceptions = bounds.exceptions.as_deref().unwrap_or_default();
    for case in exceptions.iter().take(LISTED) {
        text.row("exception", case_text(case));
    }
    if exceptions.len() > LISTED {
        text.row("", format_args!("and {} more, which --json lists", count(exceptions.len() - LISTED)));
    }
}

fn describe_scaling(text: &mut Text, scaling: &Scaling, outcome: &Outcome) {
    let error = |error| error_text(outcome.measure, error);
    let base = &scaling.bounds;
    text.gap().row("scaled from", scaling.base.join(" "));
    let bound = base.upper.map_or("none".to_owned(), error);
    let rounding =
        if outcome.result.is_none() { format!("; {}", rounding_text(base)) } else { String::new() };
    text.row("there", format_args!("at most {bound}{rounding}"));
    if outcome.bounds.exceptions.is_none() {
        list_exceptions(text, base);
    }
    text.row("holds for", "normal arguments whose exponents, e(x) = floor(log2 |x|), meet");
    for condition in &scaling.conditions {
        text.row("", format_args!("  {condition}"));
    }
    match scaling.broken_at.as_ref().zip(scaling.broken_error) {
        _ if scaling.covers_domain => text.row("elsewhere", "nothing: that is the whole domain"),
        Some((case, size)) => text
            .row("elsewhere", "overflow, underflow, flushing or a special value breaks it")
            .row("broken at", format_args!("{} (error: {})", case_text(case), error(size))),
        None => text.row(
            "elsewhere",
            "a value may overflow, underflow or be flushed; no input that breaks it was found",
        ),
    };
    text.gap();
}
