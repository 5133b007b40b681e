//! `halfway corpus info`

use std::path::{Path, PathBuf};

use halfway_commands::corpus::info::{Contents, Outcome};
use halfway_commands::words::{Text, count, counted, duration, shell_word, spec_text};
use halfway_commands::{Shard, corpus};

use crate::commands::hard;
use crate::error::{Error, Result, Status};
use crate::output;
use crate::text::{self, Reach};

/// The most shards that a sentence names. JSON has them all.
const NAMED_SHARDS: usize = 32;

/// Show what a corpus holds: the search, its counts, and how far it came
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway corpus info found.hwc")]
pub struct Args {
    /// The corpus
    corpus: PathBuf,

    /// Print the kernel's source, and nothing else
    #[arg(long, conflicts_with = "json")]
    source: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let info = corpus::info(&args.corpus)?;
    if args.source {
        let lack = || Error::new("the corpus has no kernel", "drop --source to see its formula");
        let mut text = Text::default();
        for line in info.source.ok_or_else(lack)?.lines() {
            text.line(line);
        }
        output::text(&text)?;
    } else {
        output::result(&info, args.json, |info| describe(info, &args.corpus))?;
    }
    Ok(Status::Finished)
}

/// All that is known of the corpus at `path`.
pub fn describe(info: &Outcome, path: &Path) -> Text {
    let mut text = Text::default();
    describe_search(&mut text, info);
    describe_contents(&mut text, info);
    describe_coverage(text.gap(), info);
    let Outcome { stored, bytes, .. } = *info;
    text.row("stored", format_args!("{} in {}", counted(stored.into(), "case"), path.display()));
    let density =
        (stored >= 1000).then(|| format!(", {:.3} bits a case", 8.0 * bytes as f64 / stored as f64));
    text.row("size", format_args!("{}{}", counted(bytes.into(), "byte"), density.unwrap_or_default()));
    text.row("columns", [&["inputs"], info.columns.as_slice()].concat().join(", "));
    text
}

fn describe_search(text: &mut Text, info: &Outcome) {
    text.row("search", format_args!("{}, by halfway {}", info.method, info.version));
    if !info.command.is_empty() {
        text.row("command", info.command.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "));
    }
    match &info.kernel {
        Some(kernel) => text.row("kernel", format_args!("{kernel}{} on {}", info.signature, info.on)),
        None => text.row("signature", &info.signature),
    };
    let reference = info.against_kernel.as_deref().or(info.kernel.as_deref()).unwrap_or_default();
    match &info.spec {
        Some(spec) => text.row("spec", spec_text(spec, info.round)),
        None => text.row("against", format_args!("{reference} on {}", info.against)),
    };
    text.row(
        "domain",
        if info.domain.is_empty() { "every input".to_owned() } else { info.domain.join(", ") },
    );
    for (name, value) in info.settings.iter().chain(&info.remarks) {
        text.row(name, value);
    }
    text::basis(text, &info.basis);
}

fn describe_contents(text: &mut Text, info: &Outcome) {
    match &info.contents {
        Contents::Disagreements(findings) => {
            let is_partial = !info.missing.is_empty();
            let reach = Reach {
                finished: !info.shards.is_empty() && info.unfinished.is_empty(),
                shards: info.shards.iter().map(|part| part.shard).filter(|_| is_partial).collect(),
            };
            text::findings(text, findings, &reach);
        }
        Contents::Cases { inputs, found, undecided, .. } => {
            text.gap().row("inputs", count(inputs)).row("found", counted(*found, "case"));
            for range in undecided {
                text.row("undecided", range);
            }
            if let Some(skipped) = &info.skipped {
                hard::describe_precision(text, skipped);
                hard::describe_skipped(text, skipped);
            }
        }
    }
}

fn describe_coverage(text: &mut Text, info: &Outcome) {
    let state = match gaps(info) {
        Some(gaps) => format!("partial: {gaps}"),
        None if info.is_complete() => "complete".to_owned(),
        None if info.exhaustive => "every chunk has run, but some inputs are undecided".to_owned(),
        None => "the search has run to its end, but does not try every input".to_owned(),
    };
    match info.shards.len() {
        0 => text.row("coverage", "nothing yet"),
        1 => text.row("coverage", state),
        shards => text.row("coverage", format_args!("{state}; {} merged", counted(shards as u128, "shard"))),
    };
    for part in info.shards.iter().filter(|part| !part.finished || part.salvaged).take(NAMED_SHARDS) {
        let state = match part.position.filter(|_| !part.salvaged) {
            Some(position) => {
                let [done, total] = [position.chunk, position.chunks].map(count);
                let stage = position.stage.saturating_add(1);
                format!("is at chunk {done} of {total} in stage {stage}; --resume goes on")
            }
            None => "was salvaged, and may lack cases".to_owned(),
        };
        text.row("", format_args!("shard {} {state}", part.shard));
    }
    if !info.closed {
        text.row("", "the search is still running, or was killed; this is its last checkpoint");
    }
    text.row("time", duration(info.seconds));
}

/// Names the shards that are missing or unfinished, if any are.
pub(super) fn gaps(info: &Outcome) -> Option<String> {
    let clause = |shards: &[Shard], state: &str| {
        let names = shards.iter().take(NAMED_SHARDS).map(Shard::to_string).collect::<Vec<_>>().join(", ");
        match shards.len() {
            0 => None,
            1 => Some(format!("shard {names} is {state}")),
            2..=NAMED_SHARDS => Some(format!("shards {names} are {state}")),
            all => Some(format!("shards {names} and {} more are {state}", count(all - NAMED_SHARDS))),
        }
    };
    let clauses = [clause(&info.missing, "missing"), clause(&info.unfinished, "unfinished")];
    clauses.into_iter().flatten().reduce(|first, second| format!("{first}, and {second}"))
}
