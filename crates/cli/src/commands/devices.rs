//! `halfway devices`

use halfway_commands::catalogue::{DeviceEntry, Devices};
use halfway_commands::words::{Text, span};

use crate::error::{Result, Status};
use crate::output;

/// List the devices, their options, and the evidence for each model
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway devices\n  halfway eval mad 0.1 10 -1 --on sm_13+no-fmad")]
pub struct Args {
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    output::result(&halfway_commands::devices(), args.json, describe)?;
    Ok(Status::Finished)
}

/// The outcome in words.
pub fn describe(Devices { devices, .. }: &Devices) -> Text {
    let mut text = Text::default();
    let row = |entry: &DeviceEntry| {
        [entry.name, entry.evidence.name(), entry.description].map(String::from).to_vec()
    };
    text.table(&["device", "evidence", "what it is"], devices.iter().map(row));
    text.table(&["on", "option", "what it changes"], option_rows(devices));
    text.gap()
        .line("Options follow the name: sm_90+fast-math. The evidence is that for the plain operations;");
    text.line("each result carries the weakest among the instructions that it used.");
    text
}

/// The options, once for each run of devices that share them.
fn option_rows(entries: &[DeviceEntry]) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for run in entries.chunk_by(|a, b| a.options == b.options) {
        let mut devices = span(&run.iter().map(|entry| entry.name.to_owned()).collect::<Vec<_>>());
        for option in &run[0].options {
            rows.push(vec![std::mem::take(&mut devices), option.name.into(), option.description.into()]);
        }
    }
    rows
}
