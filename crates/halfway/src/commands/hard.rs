//! `halfway hard`: every input at which a function is hard to round.

use std::io::Write;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use halfway_corpus::{Cases, Hardness, Reader};
use halfway_float::{Float, Format, Parameter, Rounding, Signature, Type};
use halfway_hard::{Counts, Engine, HardCase, Method, Pick, Problem, Search, Settings, Simd};
use halfway_kernel::parse_formula;
use halfway_oracle::Oracle;
use halfway_program::Function;
use serde_json::{Value, json};

use crate::error::{Error, Result, Status};
use crate::options::{self, Keep, RangeOptions, SearchOptions};
use crate::output::{self, Report, count, counted};
use crate::search::{self, Ended, Hints};
use crate::setup;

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
    halfway hard '1/(1+exp(-x))' --format f32 --range x=-16..16 --bits 26 -o sigmoid.hwc\n  \
    halfway hard sin --range x=0x1p1023..inf --bits 43 --progression 0x1.002a8f152d44dp+1023")]
pub struct Args {
    /// A formula in x, such as 'pow(x, 0.3)', or the name of a function: exp means exp(x)
    #[arg(allow_hyphen_values = true)]
    formula: String,

    /// The format of the argument and the result: f16, bf16, f32, f64, f80, f128, or eXpY for any other
    #[arg(long, value_name = "FORMAT", default_value = "f64", value_parser = format)]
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

    /// For large arguments of sin, cos and tan: search only the progression that holds this input
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    progression: Option<String>,

    /// Search N progressions: that one and those that follow it
    #[arg(long, value_name = "N", default_value = "1", requires = "progression")]
    progressions: std::num::NonZeroU128,

    #[command(flatten)]
    search: SearchOptions,
}

fn format(name: &str) -> std::result::Result<Format, &'static str> {
    Format::from_name(name)
        .ok_or("write f16, bf16, f32, f64, f80 or f128, or eXpY for X exponent bits and precision Y")
}

fn method() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(Method::name)).map(|name| {
        Method::ALL.into_iter().find(|method| method.name() == name).expect("one of the names offered")
    })
}

fn engine() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(["auto", "scalar", "cpu", "gpu"]).map(|name| match name.as_str() {
        "scalar" => Engine::Cpu(Simd::PORTABLE),
        "cpu" => Engine::Cpu(Simd::best()),
        "gpu" => Engine::Gpu,
        _ => Engine::Auto,
    })
}

impl Args {
    /// The variable is the one that a range names, and else `x`.
    fn problem(&self) -> Result<Problem> {
        let named =
            self.range.ranges.first().and_then(|range| range.split_once('=')).map(|(name, _)| name.trim());
        let is_name = |name: &&str| {
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let variable = named.filter(is_name).unwrap_or("x");
        let text = match Function::from_name(self.formula.trim()) {
            Some(function) if function.arity() == 1 => format!("{}({variable})", function.name()),
            Some(function) => {
                let name = function.name();
                return Err(Error::new(
                    format!("{name} takes two arguments"),
                    format!("fix one: '{name}(x, 0.3)'"),
                ));
            }
            None => self.formula.clone(),
        };
        let parameters = vec![Parameter { name: variable.to_owned(), ty: self.format.into() }];
        let signature = Signature { parameters, result: self.format.into() };
        Ok(Problem::from_oracle(
            Oracle::new(parse_formula(&text, &[variable])?, signature, self.round),
            self.bits,
        )?)
    }

    fn settings(&self) -> Result<Settings> {
        let parse = |text: &String| {
            Type::from(self.format).parse(text).map_err(|error| Error::from(error).at("--progression"))
        };
        let through = self.progression.as_ref().map(parse).transpose()?;
        let pick = through.map(|through| Pick { through: through.bits, count: self.progressions.get() });
        Ok(Settings { method: self.method, engine: self.engine, pick, store_exact: self.exact })
    }

    fn case_json(&self, HardCase { input, hardness }: HardCase) -> Value {
        json!({ "input": Type::from(self.format).hex(input), "bits": hardness.bits, "near": boundary(hardness) })
    }

    fn case_row(&self, HardCase { input, hardness }: HardCase) -> Vec<String> {
        let (pattern, number) =
            (Type::from(self.format).hex(input), Float::from_bits(self.format, input).hex_float());
        vec![
            pattern,
            number,
            hardness.bits.map_or("exact".to_owned(), |bits| bits.to_string()),
            boundary(hardness).to_owned(),
        ]
    }
}

fn boundary(hardness: Hardness) -> &'static str {
    if hardness.midpoint { "midpoint" } else { "number" }
}

pub fn run(args: &Args) -> Result {
    let problem = args.problem()?;
    let domain = setup::parse_domain(problem.signature(), &args.range.ranges)?;
    if !problem.has_models() {
        output::notice("the gamma functions have no Taylor models here, so MPFR grades every input");
    }
    let keep = if let Keep::First(count) = args.search.keep { Some(count) } else { None };
    let job = Search::new(problem.clone(), &domain, args.settings()?)?.keeping(keep);
    let command = setup::header::header_for("hard", problem.signature(), &domain).command;
    let header = halfway_corpus::Header { command, ..job.header() };
    let hints = Hints {
        seconds: job.seconds() / 4.0,
        all_examples: args.search.output.is_none(),
        ..Hints::default()
    };
    let ended = search::run(header, &args.search, hints, |run| Ok(run.stage(&job).map(drop)?))?;

    let mut report = Report::default();
    let spec = ended.header.spec.as_deref().unwrap_or_default();
    report.set("spec", spec).set("format", args.format.to_string()).set("bits", args.bits);
    report.row("spec", format_args!("{spec} in {}", args.format));
    setup::describe_domain(&domain, &mut report);
    report.set("method", args.method.name()).set("engine", job.engine());
    report.row("method", format_args!("{} on {}", args.method.name(), job.engine()));
    report.set("evidence", &ended.header.evidence).set("assumptions", &ended.header.assumptions);

    let corpus = args.search.output.as_ref().map(Reader::open).transpose()?;
    let kept = || kept_cases(&ended.outcome.examples, corpus.as_ref());
    let shown: Vec<_> = kept().take(SHOWN_CASES + 1).collect::<Result<_>>()?;
    if !shown.is_empty() {
        report.table(
            &["input", "value", "bits", "near"],
            shown.iter().take(SHOWN_CASES).map(|&case| args.case_row(case)),
        );
    }
    if shown.len() > SHOWN_CASES {
        report.line("...; --json and -o give every case that is kept");
    }
    describe_answer(args, &ended, report.gap());
    describe_others(args, &ended, &problem, &mut report);
    ended.describe_run(&mut report);
    describe_progressions(&job, &ended, &mut report);
    if args.search.json {
        print_json(&report, kept().map(|case| Ok(args.case_json(case?))))?;
    } else {
        report.print(false)?;
    }
    let summary = &ended.outcome.summary;
    let status = ended.status_given(summary.disagreements > 0);
    Ok(if status == Status::Finished && !summary.is_decided() { Status::Undecided } else { status })
}

/// The cases in order, read as they are needed if they are in a corpus.
fn kept_cases<'a>(
    examples: &Cases,
    corpus: Option<&'a Reader>,
) -> impl Iterator<Item = Result<HardCase>> + use<'a> {
    let in_memory = corpus.is_none().then(|| Ok(examples.clone()));
    let batches = in_memory.into_iter().chain(corpus.into_iter().flat_map(Reader::batches));
    batches.flat_map(|batch| -> Box<dyn Iterator<Item = Result<HardCase>>> {
        match batch {
            Ok(cases) => Box::new((0..cases.len()).filter_map(move |row| {
                Some(Ok(HardCase { input: cases.inputs()[0][row], hardness: cases.extras(row).hardness? }))
            })),
            Err(error) => Box::new(std::iter::once(Err(error.into()))),
        }
    })
}

/// One of three answers: these cases; none exists; none in the part that was searched.
fn describe_answer(args: &Args, ended: &Ended, report: &mut Report) {
    let outcome = &ended.outcome;
    let (hard, inputs) = (Counts::of(&outcome.summary).hard, outcome.summary.inputs);
    report.set("inputs", inputs).set("complete", outcome.complete).set("count", hard);
    let scope = match () {
        _ if outcome.complete => "the search is complete",
        _ if !outcome.finished => "the search was interrupted",
        _ if !outcome.summary.is_decided() => "some inputs are undecided",
        _ if args.progression.is_some() => "the search is complete for these progressions only",
        _ => "the search is complete for this shard only",
    };
    let found = if hard == 0 { "no case".to_owned() } else { counted(hard, "case") };
    report.line(format_args!(
        "{found} with {} or more hard bits in {}; {scope}",
        args.bits,
        counted(inputs, "input")
    ));
}

fn describe_others(args: &Args, ended: &Ended, problem: &Problem, report: &mut Report) {
    let (summary, ty) = (&ended.outcome.summary, Type::from(args.format));
    let counts = Counts::of(summary);
    let number = |input| Float::from_bits(args.format, input).hex_float();
    let some = |mut items: Vec<String>, total: usize| {
        items.extend((total > SHOWN_OTHERS).then(|| "...".to_owned()));
        items.join(", ")
    };
    report.gap().set("hardest", counts.hardest.map(|case| args.case_json(case)));
    if let Some(HardCase { input, hardness: hardness @ Hardness { bits: Some(bits), .. } }) = counts.hardest {
        let more = if bits >= problem.bits_cap() { " or more" } else { "" };
        report.row(
            "hardest",
            format_args!("{}: {bits}{more} bits, near a {}", number(input), boundary(hardness)),
        );
    }
    let exact = summary
        .exact
        .iter()
        .map(|&(input, midpoint)| HardCase { input, hardness: Hardness { bits: None, midpoint } });
    report
        .set("exact_count", counts.exact)
        .set("exact", exact.map(|case| args.case_json(case)).collect::<Vec<_>>());
    if counts.exact > 0 {
        let first = summary.exact.iter().take(SHOWN_OTHERS).map(|&(input, _)| number(input)).collect();
        report.row(
            "exact",
            format_args!("{}: {}", counted(counts.exact, "input"), some(first, summary.exact.len())),
        );
    }
    for (key, label, inputs) in
        [("overflow", "overflow", counts.overflow), ("not_finite", "not finite", counts.not_finite)]
    {
        report.set(key, inputs);
        if inputs > 0 {
            report.row(label, counted(inputs, "input"));
        }
    }
    let ranges = &summary.undecided_ranges;
    let range_json = |&(first, last): &(u128, u128)| json!({ "first": ty.hex(first), "last": ty.hex(last) });
    report
        .set("undecided_count", summary.undecided.count)
        .set("undecided", ranges.iter().map(range_json).collect::<Vec<_>>());
    if !ranges.is_empty() {
        let first = ranges
            .iter()
            .take(SHOWN_OTHERS)
            .map(|&(first, last)| format!("{}..={}", ty.hex(first), ty.hex(last)));
        report.row(
            "undecided",
            format_args!(
                "{} in {}",
                counted(summary.undecided.count, "input"),
                some(first.collect(), ranges.len())
            ),
        );
    }
}

fn describe_progressions(job: &Search, ended: &Ended, report: &mut Report) {
    let Some(chosen) = job.progressions() else { return };
    let seconds = ended.outcome.seconds * chosen.inputs as f64 / ended.outcome.summary.inputs as f64;
    report.set(
        "progressions",
        json!({ "searched": chosen.count, "stride": chosen.stride, "seconds_for_all": seconds }),
    );
    report.row(
        "progressions",
        format_args!("{} of {}, which is also their stride", count(chosen.count), count(chosen.stride)),
    );
    report.row("all of them", format_args!("{} at this rate", output::duration(seconds)));
}

/// Prints the report with one more key, `cases`, whose million entries are never all in memory as JSON.
fn print_json(report: &Report, cases: impl Iterator<Item = Result<Value>>) -> Result<()> {
    let write = || -> Result<()> {
        let (mut out, mut separator) = (output::stdout(), "");
        write!(out, "{},\n  \"cases\": [", report.json()?.trim_end_matches('}').trim_end())?;
        for case in cases {
            write!(out, "{}\n    {}", std::mem::replace(&mut separator, ","), case?)?;
        }
        writeln!(out, "{}]\n}}", if separator.is_empty() { "" } else { "\n  " })?;
        Ok(out.flush()?)
    };
    write().or_else(|error| if output::pipe_is_closed() { Ok(()) } else { Err(error) })
}
