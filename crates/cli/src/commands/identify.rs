//! `halfway identify`

use std::path::PathBuf;

use halfway_commands::Observer;
use halfway_commands::identify::{Outcome, Rank, Request};
use halfway_commands::words::{Text, count, counted, spaced};

use crate::error::{Result, Status};
use crate::options::{FileOptions, HeaderOptions};
use crate::{output, text};

/// The text shows the leaders, and this many rows of the ranking after them.
const RUNNERS_UP: usize = 4;

/// Stands for no file, in a name that none can have.
const NO_FILE: &str = "\0";

/// Rank the devices that reproduce recorded results, and name inputs that tell the leaders apart
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  halfway identify mad.c observed.tsv\n  halfway identify dot.cu --inputs rows.txt"
)]
#[command(mut_arg("file", |file| file.required(false).default_value(NO_FILE).hide_default_value(true)
    .help("The inputs and their results: a corpus, a file of vectors, or `-`. Without it, inputs that tell all models apart are named")))]
pub struct Args {
    /// The code that gave the results: a built-in name, FILE.c, FILE.cu or FILE.c:FUNCTION
    #[arg(value_hint = clap::ValueHint::FilePath)]
    kernel: String,

    #[command(flatten)]
    file: FileOptions,

    #[command(flatten)]
    headers: HeaderOptions,

    /// Tell NaNs apart by their bits
    #[arg(long)]
    nan_bits: bool,

    /// Also write the outcome as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Write the inputs that tell the leaders apart to this file, one row each
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    let mut request = match args.file.file.to_str() {
        Some(NO_FILE) => Request::without_results(args.kernel.as_str()),
        _ => Request::new(args.kernel.as_str(), &args.file.file),
    };
    request.inputs = output::file(&args.inputs);
    request.vectors = args.file.read();
    request.include_folders.clone_from(&args.headers.include_folders);
    request.defines.clone_from(&args.headers.defines);
    request.nan_bits = args.nan_bits;
    request.junit = output::file(&args.junit);
    let outcome = halfway_commands::identify(&request, observer)?;
    output::print_if_named(&args.junit, || outcome.junit())?;
    output::print_if_named(&args.inputs, || outcome.rows())?;
    output::result(&outcome, args.json, describe)?;
    Ok(Status::Finished)
}

/// The outcome in words.
pub fn describe(outcome: &Outcome) -> Text {
    let mut text = Text::default();
    text.row("kernel", format_args!("{}{}", outcome.kernel, outcome.signature));
    if outcome.inputs > 0 {
        text.row("file", format_args!("{}, {}", outcome.file, counted(outcome.inputs.into(), "row")));
        if outcome.reproduced {
            text.row("reproduced by", &outcome.leaders.summary);
        } else {
            let missed = counted(outcome.missed.into(), "row");
            text.row("reproduced by", format_args!("no model; the nearest misses {missed}"));
        }
        text::basis(&mut text, &outcome.basis);
        describe_ranks(&mut text, &outcome.ranks);
    } else {
        text.row("models", &outcome.leaders.summary);
    }
    for probe in &outcome.distinguishing {
        text.gap().line(format_args!("To tell them apart, run {}:", spaced(&probe.inputs)));
        for reply in &probe.results {
            let result = reply.result.map_or("undefined".to_owned(), |bits| bits.to_string());
            text.line(format_args!("  {result} on {}", reply.devices.summary));
        }
    }
    if outcome.distinguishing.is_empty() && outcome.leaders.devices.len() > 1 {
        text.gap().line(match outcome.programs {
            1 => "The leaders run the same program: no input tells them apart.",
            _ => "A search found no input that tells the leaders apart.",
        });
    }
    text
}

fn describe_ranks(text: &mut Text, ranks: &[Rank]) {
    let shown = &ranks[..ranks.len().min(ranks.partition_point(|rank| rank.leads) + RUNNERS_UP)];
    let has_flags = shown.iter().any(|rank| rank.fit.flag_matches.is_some());
    let has_nans = shown.iter().any(|rank| rank.fit.nan_bit_matches != rank.fit.matches);
    let wanted = [true, has_flags, has_nans, true, true];
    let row = |Rank { fit, group, .. }: &Rank| {
        let [results, flags, bits] =
            [fit.matches, fit.flag_matches.unwrap_or(0), fit.nan_bit_matches].map(count);
        only(wanted, [results, flags, bits, fit.evidence.to_string(), group.summary.clone()])
    };
    text.table(
        &only(wanted, ["rows", "with flags", "with NaN bits", "evidence", "devices"]),
        shown.iter().map(row),
    );
}

fn only<T>(wanted: [bool; 5], cells: [T; 5]) -> Vec<T> {
    cells.into_iter().zip(wanted).filter_map(|(cell, wanted)| wanted.then_some(cell)).collect()
}
