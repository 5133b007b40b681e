//! `halfway corpus merge`

use std::path::PathBuf;

use halfway_commands::corpus::{self, info::Contents};

use super::info;
use crate::error::{Result, Status};
use crate::output;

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
    let merged = corpus::merge(&args.corpora, &args.output, args.force)?;
    output::result(&merged, args.json, |merged| info::describe(merged, &args.output))?;
    let gaps = info::gaps(&merged);
    if let Some(gaps) = &gaps {
        output::warning(format_args!("the merge is incomplete: {gaps}"));
    }
    let found = match &merged.contents {
        Contents::Disagreements(findings) => findings.disagreements > 0 || findings.undefined > 0,
        Contents::Cases { found, .. } => *found > 0,
    };
    let is_partial = gaps.is_some() || !merged.decided;
    Ok(if args.deny && found {
        Status::ClaimFailed
    } else if is_partial && (args.require_all || args.deny) {
        Status::Undecided
    } else {
        Status::Finished
    })
}
