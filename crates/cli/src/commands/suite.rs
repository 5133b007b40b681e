//! `halfway suite`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use halfway_commands::Observer;
use halfway_commands::suite::{self, Outcome, Request};
use halfway_commands::words::counted;

use crate::error::{Result, Status};
use crate::{options, output};

const EXAMPLES: &str = "\
Example:
  halfway suite libm.toml --init libm.so.6
  halfway suite libm.toml --update-baseline
  halfway suite libm.toml --junit results.xml

A suite is a TOML file:
  [[function]]
  name = \"expf\"
  library = \"libm.so.6\"
  range = \"x=-10..10\"
  method = \"hunt\"
  budget = \"2s\"
  max-ulp = 0.51";

/// Test many functions, each with its claim, and exit with status 1 if one fails or has got worse
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The suite's TOML file
    file: PathBuf,

    /// Write the file, with each function of C's library that this shared library exports, and run nothing
    #[arg(long, value_name = "LIBRARY", conflicts_with_all = ["only", "baseline", "update_baseline", "markdown", "junit", "json"])]
    init: Option<PathBuf>,

    /// Run only these functions
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,

    /// The stored results to replay and to compare with [default: the file's `baseline`]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Store the results as the baseline
    #[arg(long)]
    update_baseline: bool,

    /// Also write the table as Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,

    /// Also write the outcome as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// The number of threads [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<NonZeroUsize>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    if let Some(library) = &args.init {
        let functions = counted(suite::start(&args.file, library)? as u128, "function");
        output::notice(format_args!("wrote {functions} to {}", args.file.display()));
        return Ok(Status::Finished);
    }
    let mut request = Request::new(&args.file);
    request.only.clone_from(&args.only);
    request.baseline.clone_from(&args.baseline);
    request.update_baseline = args.update_baseline;
    request.markdown = output::file(&args.markdown);
    request.junit = output::file(&args.junit);
    request.threads = args.threads;
    let outcome = halfway_commands::suite(&request, observer)?;
    output::print_if_named(&args.markdown, || outcome.markdown())?;
    output::print_if_named(&args.junit, || outcome.junit())?;
    let is_printed = |path: &Option<PathBuf>| path.is_some() && output::file(path).is_none();
    if !is_printed(&args.markdown) && !is_printed(&args.junit) {
        output::result(&outcome, args.json, Outcome::text)?;
    }
    let has_failed =
        |row: &suite::Row| !matches!(row.status, suite::Status::Passed | suite::Status::Undecided);
    Ok(match outcome.passed {
        true => Status::Finished,
        false if !outcome.interrupted && outcome.functions.iter().any(has_failed) => Status::ClaimFailed,
        false => Status::Undecided,
    })
}
