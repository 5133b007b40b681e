//! `halfway corpus list`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use halfway_commands::corpus::list::{Hardness, Outcome, Request, StoredCase, Totals};
use halfway_commands::words::{self, count};
use halfway_commands::{Observer, corpus};

use crate::error::{Result, Status};
use crate::options::RangeOptions;
use crate::{json, output};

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

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = Request::new(&args.corpus);
    request.ranges.clone_from(&args.ranges.ranges);
    request.min_ulp = args.min_ulp;
    request.max_ulp = args.max_ulp;
    request.cause.clone_from(&args.cause);
    request.show_ulp = args.show.contains(&Detail::Ulp);
    request.show_cause = args.show.contains(&Detail::Cause);
    request.limit = args.limit;
    let outcome = corpus::list(&request, observer)?;
    if args.json {
        json::print_cases(&outcome)?;
    } else {
        print_lines(&outcome, &request)?;
    }
    Ok(Status::Finished)
}

fn print_lines(outcome: &Outcome, request: &Request) -> Result<()> {
    let (mut out, totals) = (output::stdout(), &outcome.totals);
    if io::stdout().is_terminal() {
        write_headings(&mut out, totals)?;
    }
    for case in outcome.cases() {
        write_case(&mut out, &case?, totals, request)?;
    }
    out.flush()?;
    if let Some(keep) = totals.keep.filter(|&keep| u128::from(keep) < totals.disagreements) {
        let (keep, found) = (count(keep), count(totals.disagreements));
        output::notice(format_args!("of {found} cases, the corpus stores the first {keep} and the worst"));
    }
    Ok(())
}

fn write_headings(out: &mut impl Write, totals: &Totals) -> io::Result<()> {
    let results: &[_] = if totals.has_wrong_results { &["got", "want"] } else { &["want"] };
    let results = results.iter().map(|&name| (name, totals.signature.result_width()));
    for (name, bits) in totals.signature.arguments().chain(results) {
        write!(
            out,
            "{:width$} ",
            name.escape_debug().to_string(),
            width = "0x".len() + bits.div_ceil(4) as usize
        )?;
    }
    writeln!(out)
}

fn write_case(out: &mut impl Write, case: &StoredCase, totals: &Totals, request: &Request) -> io::Result<()> {
    for value in case.inputs.iter().chain(case.got.as_ref().filter(|_| totals.has_wrong_results)) {
        write!(out, "{value} ")?;
    }
    write!(out, "{}", case.want)?;
    if let Some(Hardness { bits, near, .. }) = case.hardness {
        let bits = bits.map_or("exact".to_owned(), |bits| format!("{bits} bits"));
        write!(out, "  {bits}, {near}")?;
    }
    if let Some(error) = case.ulp.filter(|_| request.show_ulp) {
        write!(out, "  {}", words::ulps(error))?;
    }
    if let Some(cause) = case.cause.as_ref().filter(|_| request.show_cause) {
        write!(out, "  {}", cause.replace(char::is_control, " "))?;
    }
    writeln!(out)
}
