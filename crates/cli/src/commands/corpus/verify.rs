//! `halfway corpus verify`

use std::path::PathBuf;

use halfway_commands::corpus;
use halfway_commands::corpus::verify::{Outcome, Request};
use halfway_commands::words::{Text, counted, shell_word};

use crate::error::{Result, Status};
use crate::output;

/// Check every byte of a corpus, and save what is intact of a damaged one
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway corpus verify found.hwc --salvage saved.hwc")]
pub struct Args {
    /// The corpus
    corpus: PathBuf,

    /// Write the intact blocks to a new corpus
    #[arg(long, value_name = "FILE")]
    salvage: Option<PathBuf>,

    /// Overwrite the file that --salvage names
    #[arg(long, requires = "salvage")]
    force: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let mut request = Request::new(&args.corpus);
    request.salvage.clone_from(&args.salvage);
    request.force = args.force;
    let outcome = corpus::verify(&request)?;
    output::result(&outcome, args.json, |outcome| describe(outcome, &request))?;
    if let Some(error) = outcome.salvage_error {
        return Err(error.into());
    } else if !outcome.intact && args.salvage.is_none() {
        output::notice(format_args!(
            "`halfway corpus verify {} --salvage NEW.hwc` saves the intact blocks, and the search's own \
             command with --resume finds the rest again",
            shell_word(&args.corpus.to_string_lossy())
        ));
    } else if outcome.intact && !outcome.closed {
        output::notice(
            "its search is still running, or was killed; --resume goes on from its last checkpoint",
        );
    }
    Ok(if outcome.intact { Status::Finished } else { Status::ClaimFailed })
}

/// The outcome in words.
pub fn describe(outcome: &Outcome, request: &Request) -> Text {
    let (mut text, name) = (Text::default(), request.corpus.display());
    let cases = counted(outcome.intact_cases.into(), "case");
    let contents = format!("{cases} in {}", counted(outcome.intact_blocks as u128, "block"));
    for fault in &outcome.damage {
        text.line(format_args!("{name} is damaged: {fault}"));
    }
    if outcome.intact {
        text.line(format_args!("{name} is intact: {contents}"));
    } else {
        text.line(format_args!("still intact: {contents}"));
    }
    if let Some((saved, path)) = outcome.salvaged.zip(request.salvage.as_ref()) {
        text.line(format_args!("saved {} to {}", counted(saved.into(), "case"), path.display()));
    }
    text
}
