//! `halfway corpus merge`.

use std::path::PathBuf;

use super::info;
use crate::error::{Result, Status};
use crate::output::{self, Report};

/// Join the shards of one search, and say whether any is missing
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway corpus merge part0.hwc part1.hwc -o found.hwc")]
pub struct Args {
    /// The shards, or earlier merges of them; what several of them cover counts once
    #[arg(required = true, value_name = "CORPUS")]
    corpora: Vec<PathBuf>,

    /// The merged corpus
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Overwrite an existing corpus
    #[arg(long)]
    force: bool,

    /// Exit with status 3 if a shard is missing or unfinished, or an input is undecided
    #[arg(long)]
    require_all: bool,

    /// Exit with status 1 if anything was found
    #[arg(long)]
    deny: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let merged = halfway_corpus::merge(&args.corpora, &args.output, args.force)?;
    let mut report = Report::default();
    info::describe(&merged, &mut report)?;
    report.print(args.json)?;
    let gaps = info::gaps(merged.coverage());
    if let Some(gaps) = &gaps {
        output::diagnostic(format_args!("warning: the merge is incomplete: {gaps}"));
    }
    let is_partial = gaps.is_some() || !merged.summary().is_decided();
    Ok(if args.deny && (merged.summary().disagreements > 0 || merged.summary().undefined.count > 0) {
        Status::ClaimFailed
    } else if is_partial && (args.require_all || args.deny) {
        Status::Undecided
    } else {
        Status::Finished
    })
}
