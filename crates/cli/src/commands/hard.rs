//! `halfway hard`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use halfway_commands::hard::{Flood, HardCase, Method, Outcome, Precision, Request, Skipped, Stretch};
use halfway_commands::words::{Text, count, counted, duration, spaced};
use halfway_commands::{Bits, Engine, Format, Observer, Rounding};

use crate::error::Result;
use crate::options::{self, RangeOptions, SearchOptions};
use crate::slurm::Submission;
use crate::{json, output, text};

/// The most cases that the text shows; JSON and the corpus have all that are kept.
const SHOWN_CASES: usize = 1000;

/// The most exact results and undecided ranges that the text shows.
const SHOWN_OTHERS: usize = 10;

/// Find every input at which a function is hard to round
///
/// An input has K hard bits if the K bits after the round bit of its exact value are all zeros or all ones.
/// The search is complete: whatever it cannot decide is listed as undecided, with status 3.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    halfway hard exp2 --format f64 --range x=0.5..0.501 --bits 44\n  \
    halfway hard exp10 --bits 44 --skip-floods -o exp10.hwc\n  \
    halfway hard 'pow(x, y)' --format f32 --range x=1..2 --range y=2..2.01 --bits 38\n  \
    halfway hard '1/(1+exp(-x))' --format f32 --range x=-16..16 --bits 26 -o sigmoid.hwc\n  \
    halfway hard sin --range x=0x1p1023..inf --bits 43 --progression 0x1.002a8f152d44dp+1023")]
pub struct Args {
    /// A formula in x, or in x and y, such as 'pow(x, 0.3)'; or the name of a function: exp means exp(x)
    #[arg(allow_hyphen_values = true)]
    formula: String,

    /// The format of the arguments and the result: f16, bf16, f32, f64, f80, f128, or eXpY for any other
    #[arg(long, value_name = "FORMAT", default_value = "f64")]
    format: Format,

    #[command(flatten)]
    range: RangeOptions,

    /// The least number of identical bits after the round bit
    #[arg(long, value_name = "K")]
    bits: u32,

    /// How to search; every method gives the same cases
    #[arg(long, default_value = "auto", value_parser = method())]
    method: Method,

    /// What runs the inner loop: scalar is the portable code, cpu the widest vector instructions
    #[arg(long, default_value = "auto", value_parser = engine())]
    engine: Engine,

    /// How the results stored with the cases are rounded; the cases are the same for every mode
    #[arg(long, value_name = "MODE", default_value = "rn", value_parser = options::rounding())]
    round: Rounding,

    /// Store the inputs whose value is a number of the format or a midpoint, in place of the hard ones
    #[arg(long)]
    exact: bool,

    /// Report each flood of cases as a range, and list only the others; binades that are alike are searched once
    #[arg(long, conflicts_with = "exact")]
    skip_floods: bool,

    /// For large arguments of sin, cos and tan: search only the progression that holds this input
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    progression: Option<String>,

    /// Search N progressions: that one and those that follow it
    #[arg(long, value_name = "N", default_value = "1", requires = "progression")]
    progressions: std::num::NonZeroU128,

    #[command(flatten)]
    search: SearchOptions,
}

fn method() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(Method::name)).map(|name| {
        Method::ALL.into_iter().find(|method| method.name() == name).expect("one of the names offered")
    })
}

fn engine() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(["auto", "scalar", "cpu", "gpu"]).map(|name| match name.as_str() {
        "scalar" => Engine::Scalar,
        "cpu" => Engine::Cpu,
        "gpu" => Engine::Gpu,
        _ => Engine::Auto,
    })
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(&args.formula, args.bits);
    request.format = args.format;
    request.ranges.clone_from(&args.range.ranges);
    request.method = args.method;
    request.engine = args.engine;
    request.round = args.round;
    request.exact = args.exact;
    request.skip_floods = args.skip_floods;
    request.progression.clone_from(&args.progression);
    request.progressions = args.progressions;
    request.search = args.search.read();
    if let Some(submission) = Submission::of(&args.search) {
        return submission.submit(request.header_without_gpu(observer)?);
    }
    let outcome = halfway_commands::hard(&request, observer)?;
    if args.search.json {
        json::print_cases(&outcome)?;
    } else {
        output::text(&describe(&outcome, &request.search)?)?;
    }
    Ok(args.search.status(&outcome.run, outcome.found > 0, !outcome.is_decided()))
}

/// The outcome in words.
pub fn describe(
    outcome: &Outcome,
    search: &halfway_commands::SearchOptions,
) -> halfway_commands::Result<Text> {
    let mut text = Text::default();
    text.row("spec", format_args!("{} in {}", outcome.spec, outcome.format));
    text.row("domain", &outcome.domain);
    text.row("method", format_args!("{} on {}", outcome.method, outcome.engine));
    let shown = outcome.cases.iter().take(SHOWN_CASES + 1).collect::<halfway_commands::Result<Vec<_>>>()?;
    if !shown.is_empty() {
        text.table(&["input", "value", "bits", "near"], shown.iter().take(SHOWN_CASES).map(row));
    }
    if shown.len() > SHOWN_CASES {
        text.line("...; --json and -o give every case that is kept");
    }
    if let Some(skipped) = &outcome.skipped {
        describe_skipped(&mut text, skipped);
    }
    text.gap().line(answer(outcome));
    describe_others(text.gap(), outcome);
    text::run(&mut text, &outcome.run, search, outcome.inputs, outcome.found);
    if let Some(chosen) = outcome.progressions {
        let (searched, stride) = (count(chosen.searched), count(chosen.stride));
        text.row("progressions", format_args!("{searched} of {stride}, which is also their stride"));
        text.row("all of them", format_args!("{} at this rate", duration(chosen.seconds_for_all)));
    }
    Ok(text)
}

fn values(case: &HardCase) -> String {
    case.inputs().into_iter().map(Bits::hex_float).collect::<Vec<_>>().join(" ")
}

fn row(case: &HardCase) -> Vec<String> {
    let bits = case.bits.map_or("exact".to_owned(), |bits| bits.to_string());
    vec![spaced(&case.inputs()), values(case), bits, case.near.to_string()]
}

pub(super) fn describe_skipped(text: &mut Text, Skipped { floods, binades, .. }: &Skipped) {
    if !binades.is_empty() {
        text.gap().line("the hardest case of each binade");
        text.table(&["input", "value", "bits", "near"], binades.iter().take(SHOWN_CASES).map(row));
    }
    if !floods.is_empty() {
        let row = |flood: &Flood| {
            vec![flood.first.hex_float(), flood.last.hex_float(), count(flood.count), flood.cause.clone()]
        };
        text.gap().line("floods");
        text.table(&["from", "to", "cases", "cause"], floods.iter().take(SHOWN_CASES).map(row));
    }
    if binades.len().max(floods.len()) > SHOWN_CASES {
        text.line("...; --json gives every binade and flood");
    }
}

pub(super) fn describe_precision(text: &mut Text, skipped: &Skipped) {
    if let Some(Precision { nearest, directed, .. }) = skipped.precision {
        text.row(
            "precision",
            format_args!("{nearest} bits to nearest and {directed} in the other modes, outside floods"),
        );
    }
}

/// The number of cases, and the part of the domain in which there are no others.
fn answer(outcome: &Outcome) -> String {
    let scope = match () {
        _ if outcome.complete => "the search is complete",
        _ if outcome.run.interrupted => "the search was interrupted",
        _ if !outcome.is_decided() => "some inputs are undecided",
        _ if outcome.progressions.is_some() => "the search is complete for these progressions only",
        _ => "the search is complete for this shard only",
    };
    let found = if outcome.count == 0 { "no case".to_owned() } else { counted(outcome.count, "case") };
    let besides = match outcome.skipped.as_ref().filter(|skipped| !skipped.floods.is_empty()) {
        Some(Skipped { floods, flood_count, .. }) => {
            format!(", besides {} in {}", count(flood_count), counted(floods.len() as u128, "flood"))
        }
        None => String::new(),
    };
    format!(
        "{found} with {} or more hard bits in {}{besides}; {scope}",
        outcome.bits,
        counted(outcome.inputs, "input")
    )
}

fn describe_others(text: &mut Text, outcome: &Outcome) {
    if let Some(case @ HardCase { bits: Some(bits), near, .. }) = outcome.hardest {
        let more = if bits >= outcome.bits_cap { " or more" } else { "" };
        text.row("hardest", format_args!("{}: {bits}{more} bits, near a {near}", values(&case)));
    }
    outcome.skipped.iter().for_each(|skipped| describe_precision(text, skipped));
    if outcome.exact_count > 0 {
        let first = first_few(outcome.exact.iter().map(values));
        text.row("exact", format_args!("{}: {first}", counted(outcome.exact_count, "input")));
    }
    for (label, inputs) in [("overflow", outcome.overflow), ("not finite", outcome.not_finite)] {
        if inputs > 0 {
            text.row(label, counted(inputs, "input"));
        }
    }
    if !outcome.undecided.is_empty() {
        let range = |range: &Stretch| format!("{}..={}", range.first, range.last);
        let first = first_few(outcome.undecided.iter().map(range));
        let second = outcome
            .undecided_second
            .as_ref()
            .map_or(String::new(), |second| format!(" by {}", range(second)));
        text.row(
            "undecided",
            format_args!("{} in {first}{second}", counted(outcome.undecided_count, "input")),
        );
    }
}

fn first_few(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = (items.len() > SHOWN_OTHERS).then(|| "...".to_owned());
    items.take(SHOWN_OTHERS).chain(more).collect::<Vec<_>>().join(", ")
}
