//! `halfway corpus`: the commands that work on corpora. None of them runs a real device.

use halfway_commands::Observer;

use crate::error::Result;

pub mod diff;
pub mod info;
mod list;
mod merge;
pub mod minimize;
pub mod verify;

/// Work on corpora: describe, list, verify, merge, compare or minimize them
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway corpus info found.hwc")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Info(info::Args),
    List(list::Args),
    Verify(verify::Args),
    Merge(merge::Args),
    Diff(diff::Args),
    Minimize(minimize::Args),
}

pub fn run(args: &Args, observer: &dyn Observer) -> Result {
    match &args.command {
        Command::Info(args) => info::run(args),
        Command::List(args) => list::run(args, observer),
        Command::Verify(args) => verify::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Minimize(args) => minimize::run(args, observer),
    }
}
