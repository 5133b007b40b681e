//! `halfway devices`

use halfway_program::Evidence;
use halfway_program::lower::{Model, Switch};
use serde_json::{Value, json};

use crate::error::{Result, Status};
use crate::output::Report;
use crate::registry;

/// The devices that run code: name, what it is, and options.
const REAL: [(&str, &str, &[&[Switch]]); 4] = [
    ("host", "real: the kernel compiled by the local C compiler, with --cflags", &[]),
    (
        "cuda",
        "real: the kernel compiled by NVRTC and run on the local GPU",
        halfway_model_nvidia::MODELS[0].options,
    ),
    (
        "lib:PATH:SYMBOL",
        "real: a function in a shared library (lib+bits: or lib+native: for 16-bit floats)",
        &[],
    ),
    (
        "exec:COMMAND",
        "real: a process that answers each row of input bits with result bits (or exec+testfloat:)",
        &[],
    ),
];

/// List the devices, their options, and the evidence for each model
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway devices\n  halfway eval mad 0.1 10 -1 --on sm_13+no-fmad")]
pub struct Args {
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

struct Entry {
    name: &'static str,
    summary: &'static str,
    options: Vec<Switch>,
    evidence: Evidence,
    is_real: bool,
}

pub fn run(args: &Args) -> Result {
    let modelled = registry::models().map(|model: &Model| Entry {
        name: model.name,
        summary: model.summary,
        options: model.switches().copied().collect(),
        evidence: model.evidence(),
        is_real: false,
    });
    let real = REAL.map(|(name, summary, options)| Entry {
        name,
        summary,
        options: options.concat(),
        evidence: Evidence::Measured,
        is_real: true,
    });
    let entries: Vec<_> = modelled.chain(real).collect();

    let mut report = Report::default();
    report.set("devices", entries.iter().map(as_json).collect::<Vec<_>>());
    report.set("evidence", Value::Null).set("assumptions", json!([]));
    let rows = entries
        .iter()
        .map(|entry| [entry.name, entry.evidence.name(), entry.summary].map(String::from).to_vec());
    report.table(&["device", "evidence", "what it is"], rows);
    report.table(&["on", "option", "what it changes"], option_rows(&entries));
    report
        .gap()
        .line("Options follow the name: sm_90+fast-math. The evidence is that for the plain operations;");
    report.line("each result carries the weakest among the instructions that it used.").print(args.json)?;
    Ok(Status::Finished)
}

fn as_json(entry: &Entry) -> Value {
    let options: Vec<_> = entry
        .options
        .iter()
        .map(|option| json!({ "name": option.name, "description": option.summary }))
        .collect();
    json!({
        "name": entry.name,
        "description": entry.summary,
        "real": entry.is_real,
        "evidence": entry.evidence.name(),
        "options": options,
    })
}

/// The options, once for each run of devices that share them.
fn option_rows(entries: &[Entry]) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for run in entries.chunk_by(|a, b| a.options == b.options) {
        let mut devices = registry::span(&run.iter().map(|entry| entry.name.to_owned()).collect::<Vec<_>>());
        for option in &run[0].options {
            rows.push(vec![std::mem::take(&mut devices), option.name.into(), option.summary.into()]);
        }
    }
    rows
}
