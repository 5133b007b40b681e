//! `halfway corpus verify`.

use std::path::PathBuf;

use halfway_corpus::{Damage, Inspection, Place};
use serde_json::{Value, json};

use crate::error::{Result, Status};
use crate::output::{self, Report, counted, shell_word};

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
    let inspection = Inspection::of(&args.corpus)?;
    let (damage, name) = (inspection.damage(), args.corpus.display().to_string());
    let (blocks, cases) = (inspection.intact_blocks(), inspection.intact_cases());
    let mut report = Report::default();
    report.set("intact", damage.is_empty()).set("complete", inspection.is_complete());
    report.set("closed", inspection.is_closed()).set("intact_blocks", blocks).set("intact_cases", cases);
    report.set("damage", damage.iter().map(damage_json).collect::<Vec<_>>());
    report.set("evidence", inspection.header().map(|header| &header.evidence));
    report.set("assumptions", inspection.header().map_or(&[][..], |header| &header.assumptions));

    let contents = format!("{} in {}", counted(cases.into(), "case"), counted(blocks as u128, "block"));
    if damage.is_empty() {
        report.line(format_args!("{name} is intact: {contents}"));
    } else {
        damage.iter().for_each(|fault| _ = report.line(format_args!("{name} is damaged: {fault}")));
        report.line(format_args!("still intact: {contents}"));
    }
    let saved = args.salvage.as_ref().map(|path| inspection.salvage(path, args.force)).transpose();
    if let Ok(Some(saved)) = &saved {
        let stored = saved.stored()?;
        report.set("salvaged", stored);
        report.line(format_args!("saved {} to {}", counted(stored.into(), "case"), saved.path().display()));
    }
    report.print(args.json)?;
    if saved?.is_none() && !damage.is_empty() {
        output::notice(format_args!(
            "`halfway corpus verify {} --salvage NEW.hwc` saves the intact blocks, and the search's own \
             command with --resume finds the rest again",
            shell_word(&name)
        ));
    } else if damage.is_empty() && !inspection.is_closed() {
        output::notice(
            "its search is still running, or was killed; --resume goes on from its last checkpoint",
        );
    }
    Ok(if damage.is_empty() { Status::Finished } else { Status::ClaimFailed })
}

fn damage_json(Damage { place, offset, cause }: &Damage) -> Value {
    let block = if let Place::Block(number) = place { Some(number) } else { None };
    json!({ "place": place.to_string(), "block": block, "offset": offset, "cause": cause })
}
