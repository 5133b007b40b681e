//! `halfway corpus list`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use halfway_corpus::{Case, Column, Extras, Hardness, Header, Reader};
use halfway_float::Type;
use serde_json::{Value, json};

use crate::error::{Error, Result, Status};
use crate::options::RangeOptions;
use crate::setup::{self, Setup};
use crate::{output, stored};

/// Print the cases of a corpus, one a line: the inputs, the result and the right result
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  halfway corpus list found.hwc --range b=0x3B09 --min-ulp 0.5 --show ulp,cause"
)]
pub struct Args {
    /// The corpus
    corpus: PathBuf,

    #[command(flatten)]
    ranges: RangeOptions,

    /// Only cases with an error of at least X ulp; one with an infinite or NaN side counts as inf
    #[arg(long, value_name = "X", value_parser = ulps)]
    min_ulp: Option<f64>,

    /// Only cases with an error of at most X ulp
    #[arg(long, value_name = "X", value_parser = ulps)]
    max_ulp: Option<f64>,

    /// Only cases whose cause contains TEXT, in either letter case
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,

    /// Add each case's error or cause, working it out if the corpus does not store it
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    show: Vec<Detail>,

    /// Stop after N cases
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Detail {
    /// The error in ulps
    Ulp,
    /// The first step at which the two sides part
    Cause,
}

fn ulps(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|ulps| *ulps >= 0.0).ok_or("write a number of ulps, such as 0.5 or inf")
}

pub fn run(args: &Args) -> Result {
    let reader = Reader::open(&args.corpus)?;
    let header = reader.header();
    let domain = setup::parse_domain(&header.signature, &args.ranges.ranges)?;
    let runs =
        domain.arguments().iter().map(|values| values.runs().iter().map(|run| (*run.start(), *run.end())));
    let runs: Vec<Vec<_>> = runs.map(Iterator::collect).collect();
    let filter = Filter::new(args, header)?;
    let mut printer = Printer::start(args, header)?;

    let mut batches = reader.select(if args.ranges.ranges.is_empty() { &[] } else { &runs });
    let limit = args.limit.unwrap_or(u64::MAX);
    while printer.listed < limit
        && let Some(batch) = batches.next().transpose()?
    {
        for (row, case) in batch.iter().enumerate() {
            let mut extras = batch.extras(row);
            if printer.listed < limit && filter.admits(&case, &mut extras)? {
                printer.print(&case, &extras)?;
            }
        }
    }
    printer.end(&reader)?;
    Ok(Status::Finished)
}

/// Chooses cases by their errors and causes. Those that are not stored come from the oracle and the device
/// models; a real device is never run.
struct Filter<'a> {
    args: &'a Args,
    result: Type,
    needs_ulp: bool,
    needs_cause: bool,
    cause: Option<String>,
    setup: Option<Setup>,
}

impl<'a> Filter<'a> {
    fn new(args: &'a Args, header: &Header) -> Result<Self> {
        let (low, high) = (args.min_ulp.unwrap_or(0.0), args.max_ulp.unwrap_or(f64::INFINITY));
        if low > high {
            return Err(Error::new("--min-ulp is above --max-ulp", "swap them"));
        }
        let needs_ulp = args.min_ulp.or(args.max_ulp).is_some() || args.show.contains(&Detail::Ulp);
        let needs_cause = args.cause.is_some() || args.show.contains(&Detail::Cause);
        if (needs_ulp || needs_cause) && header.kernel.is_none() {
            return Err(Error::new(
                "the corpus has no kernel, so its cases have no error or cause",
                "filter by --range",
            ));
        }
        let setup = (needs_ulp || needs_cause).then(|| Setup::from_header(header)).transpose()?;
        let cause = args.cause.as_deref().map(str::to_lowercase);
        Ok(Self { args, result: header.signature.result, needs_ulp, needs_cause, cause, setup })
    }

    /// Also fills in the extras that are needed.
    fn admits(&self, case: &Case, extras: &mut Extras) -> Result<bool> {
        let Some(Setup { comparison, .. }) = &self.setup else { return Ok(true) };
        if self.needs_ulp {
            let is_finite = self.result.is_finite(case.got) && self.result.is_finite(case.want);
            let error = match extras.ulp_error.filter(|_| is_finite) {
                Some(stored) => stored,
                None => comparison.ulp_error(&case.inputs, case.got, case.want)?.unwrap_or(f64::INFINITY),
            };
            extras.ulp_error = Some(error);
            if self.args.min_ulp.is_some_and(|min| error < min)
                || self.args.max_ulp.is_some_and(|max| error > max)
            {
                return Ok(false);
            }
        }
        if self.needs_cause && extras.cause.is_none() {
            extras.cause = Some(stored::cause(comparison, case).into());
        }
        let has = |wanted: &String| {
            extras.cause.as_ref().is_some_and(|cause| cause.to_lowercase().contains(wanted))
        };
        Ok(self.cause.as_ref().is_none_or(has))
    }
}

/// Streams cases as lines, or as the list in one JSON object.
struct Printer<'a> {
    args: &'a Args,
    header: &'a Header,
    out: io::BufWriter<output::Stdout>,
    listed: u64,
}

impl<'a> Printer<'a> {
    fn start(args: &'a Args, header: &'a Header) -> Result<Self> {
        let mut printer = Self { args, header, out: output::stdout(), listed: 0 };
        if args.json {
            write!(printer.out, "{{\"cases\": [")?;
        } else if io::stdout().is_terminal() {
            printer.print_headings()?;
        }
        Ok(printer)
    }

    fn print_headings(&mut self) -> io::Result<()> {
        let signature = &self.header.signature;
        let arguments = signature.parameters.iter().map(|parameter| (parameter.name.as_str(), parameter.ty));
        let results: &[_] = if stored::has_got(self.header) { &["got", "want"] } else { &["want"] };
        for (name, ty) in arguments.chain(results.iter().map(|&name| (name, signature.result))) {
            write!(self.out, "{:width$} ", name.escape_debug().to_string(), width = ty.hex_digits() + 2)?;
        }
        writeln!(self.out)
    }

    fn print(&mut self, case: &Case, extras: &Extras) -> io::Result<()> {
        self.listed += 1;
        if self.args.json {
            let separator = if self.listed > 1 { "," } else { "" };
            let json = self.json(case, extras);
            return write!(self.out, "{separator}\n  {json}");
        }
        let signature = &self.header.signature;
        let got = stored::has_got(self.header).then_some(case.got);
        let inputs =
            signature.parameters.iter().map(|parameter| parameter.ty).zip(case.inputs.iter().copied());
        let results = got.into_iter().chain([case.want]).map(|bits| (signature.result, bits));
        for (at, (ty, bits)) in inputs.chain(results).enumerate() {
            write!(
                self.out,
                "{}0x{bits:0digits$X}",
                if at > 0 { " " } else { "" },
                digits = ty.hex_digits()
            )?;
        }
        if let Some(hardness) = extras.hardness {
            let bits = hardness.bits.map_or("exact".to_owned(), |bits| format!("{bits} bits"));
            write!(self.out, "  {bits}, {}", near(hardness))?;
        }
        if let Some(error) = extras.ulp_error.filter(|_| self.args.show.contains(&Detail::Ulp)) {
            write!(self.out, "  {}", output::ulps(error))?;
        }
        if let Some(cause) = extras.cause.as_ref().filter(|_| self.args.show.contains(&Detail::Cause)) {
            write!(self.out, "  {}", cause.replace(char::is_control, " "))?;
        }
        writeln!(self.out)
    }

    fn json(&self, case: &Case, extras: &Extras) -> Value {
        let mut json = output::case_json(&self.header.signature, &case.inputs, case.got, case.want);
        if !self.header.has(Column::Got) {
            json["got"] = Value::Null;
        }
        let shows = |detail, column| self.args.show.contains(&detail) || self.header.has(column);
        if shows(Detail::Ulp, Column::UlpError) {
            json["ulp"] = json!(extras.ulp_error);
        }
        if shows(Detail::Cause, Column::Cause) {
            json["cause"] = json!(extras.cause.as_deref());
        }
        if let Some(flags) = extras.flags {
            json["flags"] = json!(flags.bits());
        }
        if let Some(hardness) = extras.hardness {
            (json["bits"], json["near"]) = (json!(hardness.bits), json!(near(hardness)));
        }
        json
    }

    fn end(mut self, reader: &Reader) -> Result<()> {
        let found = reader.summary().disagreements;
        if self.args.json {
            let rest = json!({
                "listed": self.listed,
                "keep": self.header.keep,
                "disagreements": found,
                "complete": reader.is_complete(),
                "evidence": self.header.evidence,
                "assumptions": self.header.assumptions,
            });
            // The list is the first key of the object, so the rest follows without its opening brace.
            writeln!(self.out, "\n], {}", &rest.to_string()[1..])?;
        }
        self.out.flush()?;
        if let Some(keep) = self.header.keep.filter(|&keep| u128::from(keep) < found && !self.args.json) {
            let (keep, found) = (output::count(keep), output::count(found));
            output::notice(format_args!(
                "of {found} cases, the corpus stores the first {keep} and the worst"
            ));
        }
        Ok(())
    }
}

fn near(hardness: Hardness) -> &'static str {
    if hardness.midpoint { "midpoint" } else { "number" }
}
