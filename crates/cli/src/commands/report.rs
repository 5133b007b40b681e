//! `halfway report`

use std::path::PathBuf;

use halfway_commands::Observer;

use crate::error::{Result, Status};
use crate::output;

/// Write one self-contained HTML page: the verdict, a map, the errors, their causes and the worst cases
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway report found.hwc -o found.html")]
pub struct Args {
    /// The corpus
    corpus: PathBuf,

    /// Write the page to this file [default: standard output]
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    output::document(&args.output, |to| halfway_commands::report(&args.corpus, to, observer))?;
    Ok(Status::Finished)
}
