//! `halfway kernels`

use halfway_commands::catalogue::Kernels;
use halfway_commands::words::Text;

use crate::error::{Result, Status};
use crate::output;

/// List the built-in kernels, or print the source of one
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway kernels\n  halfway kernels reference > mine.cu")]
pub struct Args {
    /// The kernel whose source to print
    name: Option<String>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let chosen = halfway_commands::kernels(args.name.as_deref())?;
    if args.name.is_some() && !args.json {
        output::print(chosen.kernels[0].source)?;
    } else {
        output::result(&chosen, args.json, describe)?;
    }
    Ok(Status::Finished)
}

/// The outcome in words.
pub fn describe(chosen: &Kernels) -> Text {
    let mut text = Text::default();
    let rows = chosen.kernels.iter().map(|entry| vec![entry.name.into(), entry.description.into()]);
    text.table(&["kernel", "what it is"], rows);
    text
}
