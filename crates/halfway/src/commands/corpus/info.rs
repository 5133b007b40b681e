//! `halfway corpus info`.

use std::path::PathBuf;

use halfway_corpus::{Coverage, FORMAT_VERSION, Header, Part, Reader, Shard, Source};
use serde_json::{Value, json};

use crate::error::{Error, Result, Status};
use crate::findings::Findings;
use crate::output::{self, Report, count, counted, shell_word};
use crate::setup::spec_text;

/// The examples in a result, as a search gives them.
const EXAMPLES: usize = 20;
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
    let reader = Reader::open(&args.corpus)?;
    let mut report = Report::default();
    if args.source {
        let lack = || Error::new("the corpus has no kernel", "drop --source to see its formula");
        reader.header().kernel.as_ref().ok_or_else(lack)?.text.lines().for_each(|line| _ = report.line(line));
    } else {
        describe(&reader, &mut report)?;
    }
    report.print(args.json)?;
    Ok(Status::Finished)
}

/// Adds all that is known of a corpus to a result.
pub(super) fn describe(reader: &Reader, report: &mut Report) -> Result<()> {
    describe_search(reader.header(), report);
    describe_findings(reader, report)?;
    describe_coverage(reader, report.gap());
    let (stored, bytes) = (reader.stored()?, reader.bytes());
    let columns: Vec<_> = reader.header().columns.iter().map(|column| column.name()).collect();
    report.set("stored", stored).set("keep", reader.header().keep).set("columns", &columns);
    report.set("bytes", bytes).set("blocks", reader.blocks()).set("format_version", FORMAT_VERSION);
    report.row("stored", format_args!("{} in {}", counted(stored.into(), "case"), reader.path().display()));
    let density =
        (stored >= 1000).then(|| format!(", {:.3} bits a case", 8.0 * bytes as f64 / stored as f64));
    report.row("size", format_args!("{}{}", counted(bytes.into(), "byte"), density.unwrap_or_default()));
    report.row("columns", ["inputs"].iter().chain(&columns).copied().collect::<Vec<_>>().join(", "));
    Ok(())
}

fn describe_search(header: &Header, report: &mut Report) {
    let name = |source: &Option<Source>| source.as_ref().map(|source| source.function.clone());
    let (kernel, other) = (name(&header.kernel), name(&header.against_kernel));
    report.set("method", &header.method).set("version", &header.version).set("command", &header.command);
    report.set("kernel", &kernel).set("source", header.kernel.as_ref().map(|source| &source.text));
    report.set("signature", header.signature.to_string()).set("on", &header.on);
    report.set("against", &header.against).set("against_kernel", &other).set("nan_bits", header.nan_bits);
    report.set("spec", &header.spec).set("round", header.rounding.name()).set("domain", &header.ranges);
    report.set("settings", &header.settings).set("remarks", &header.remarks);

    report.row("search", format_args!("{}, by halfway {}", header.method, header.version));
    if !header.command.is_empty() {
        report
            .row("command", header.command.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "));
    }
    match &kernel {
        Some(kernel) => report.row("kernel", format_args!("{kernel}{} on {}", header.signature, header.on)),
        None => report.row("signature", &header.signature),
    };
    match &header.spec {
        Some(spec) => report.row("spec", spec_text(spec, header.rounding)),
        None => report
            .row("against", format_args!("{} on {}", other.or(kernel).unwrap_or_default(), header.against)),
    };
    report.row(
        "domain",
        if header.ranges.is_empty() { "every input".to_owned() } else { header.ranges.join(", ") },
    );
    for (name, value) in header.settings.iter().chain(&header.remarks) {
        report.row(name, value);
    }
    report.evidence(&header.evidence, &header.assumptions);
}

fn describe_findings(reader: &Reader, report: &mut Report) -> Result<()> {
    let (header, summary, coverage) = (reader.header(), reader.summary(), reader.coverage());
    report.set("counters", &summary.counters);
    if header.kernel.is_some() && matches!(header.method.as_str(), "sweep" | "hunt") {
        let is_counted_only = header.keep == Some(0) && summary.worst.is_none();
        let is_partial = !coverage.missing().is_empty();
        let findings = Findings {
            signature: &header.signature,
            summary,
            exhaustive: header.exhaustive,
            finished: !coverage.parts().is_empty() && coverage.unfinished().is_empty(),
            complete: reader.is_complete(),
            shards: coverage.parts().iter().map(|part| part.shard).filter(|_| is_partial).collect(),
            examples: (!is_counted_only).then_some(reader.first(EXAMPLES)?.iter().collect()),
        };
        findings.describe(report);
        return Ok(());
    }
    let ty = header.signature.parameters[0].ty;
    let ranges =
        summary.undecided_ranges.iter().map(|&(low, high)| format!("{}..={}", ty.hex(low), ty.hex(high)));
    let undecided: Vec<_> = ranges.collect();
    report.set("complete", reader.is_complete()).set("inputs", summary.inputs);
    report.set("found", summary.disagreements).set("undecided", &undecided);
    report.gap().row("inputs", count(summary.inputs)).row("found", counted(summary.disagreements, "case"));
    undecided.iter().for_each(|range| _ = report.row("undecided", range));
    Ok(())
}

fn describe_coverage(reader: &Reader, report: &mut Report) {
    let coverage = reader.coverage();
    report.set("seconds", coverage.seconds()).set("closed", reader.is_closed());
    report.set("shards", coverage.parts().iter().map(part_json).collect::<Value>());
    report.set("missing", coverage.missing()).set("unfinished", coverage.unfinished());
    let state = match gaps(coverage) {
        Some(gaps) => format!("partial: {gaps}"),
        None if reader.is_complete() => "complete".to_owned(),
        None if reader.header().exhaustive => "every chunk has run, but some inputs are undecided".to_owned(),
        None => "the search has run to its end, but does not try every input".to_owned(),
    };
    match coverage.parts() {
        [] => report.row("coverage", "nothing yet"),
        [_] => report.row("coverage", state),
        parts => {
            report.row("coverage", format_args!("{state}; {} merged", counted(parts.len() as u128, "shard")))
        }
    };
    for part in coverage.parts().iter().filter(|part| !part.finished || part.salvaged).take(NAMED_SHARDS) {
        let [done, total] = [part.position.chunk, part.position.chunks].map(count);
        let stage = part.position.stage.saturating_add(1);
        let state = match part.salvaged {
            true => "was salvaged, and may lack cases".to_owned(),
            false => format!("is at chunk {done} of {total} in stage {stage}; --resume goes on"),
        };
        report.row("", format_args!("shard {} {state}", part.shard));
    }
    if !reader.is_closed() {
        report.row("", "the search is still running, or was killed; this is its last checkpoint");
    }
    report.row("time", output::duration(coverage.seconds()));
}

fn part_json(Part { shard, position, finished, salvaged, summary, .. }: &Part) -> Value {
    let position = (!finished).then_some(position);
    json!({ "shard": shard, "finished": finished, "salvaged": salvaged, "position": position, "inputs": summary.inputs })
}

/// Names the shards that are missing or unfinished, if any are.
pub(super) fn gaps(coverage: &Coverage) -> Option<String> {
    let clause = |shards: Vec<Shard>, state: &str| {
        let names = shards.iter().take(NAMED_SHARDS).map(Shard::to_string).collect::<Vec<_>>().join(", ");
        match shards.len() {
            0 => None,
            1 => Some(format!("shard {names} is {state}")),
            2..=NAMED_SHARDS => Some(format!("shards {names} are {state}")),
            all => Some(format!("shards {names} and {} more are {state}", count(all - NAMED_SHARDS))),
        }
    };
    let clauses = [clause(coverage.missing(), "missing"), clause(coverage.unfinished(), "unfinished")];
    clauses.into_iter().flatten().reduce(|first, second| format!("{first}, and {second}"))
}
