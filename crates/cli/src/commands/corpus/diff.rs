//! `halfway corpus diff`

use std::path::{Path, PathBuf};

use halfway_commands::corpus::{self, diff::Outcome};
use halfway_commands::words::{Text, count};

use crate::error::{Result, Status};
use crate::output;

/// Show which cases two corpora do not share
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway corpus diff before.hwc after.hwc")]
pub struct Args {
    /// The first corpus; its cases are marked <
    first: PathBuf,

    /// The second corpus; its cases are marked >
    second: PathBuf,

    /// Show the first N changes; the counts cover all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,

    /// Exit with status 1 if the cases differ
    #[arg(long)]
    deny: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let outcome = corpus::diff(&args.first, &args.second, args.limit)?;
    output::result(&outcome, args.json, |outcome| describe(outcome, &args.first, &args.second))?;
    Ok(if args.deny && !outcome.identical { Status::ClaimFailed } else { Status::Finished })
}

/// The outcome in words.
pub fn describe(outcome: &Outcome, first: &Path, second: &Path) -> Text {
    let mut text = Text::default();
    text.row("in both", count(outcome.same));
    text.row("only in <", format_args!("{} ({})", count(outcome.only_first), first.display()));
    text.row("only in >", format_args!("{} ({})", count(outcome.only_second), second.display()));
    text.row("other results", count(outcome.changed));
    for difference in &outcome.differences {
        text.row("search", difference);
    }
    for caveat in &outcome.caveats {
        text.row("caveat", format_args!("{caveat}, so a case that it lacks may exist"));
    }
    if !outcome.examples.is_empty() {
        text.gap();
    }
    for (mark, case) in
        outcome.examples.iter().flat_map(|change| [('<', &change.first), ('>', &change.second)])
    {
        if let Some(case) = case {
            text.line(format_args!("{mark} {case}"));
        }
    }
    text
}
