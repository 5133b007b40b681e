//! The commands. Each is a module with its `Args`, whose first doc line is its summary, and a `run`.

use crate::error::Result;

mod completions;
mod man;

/// In the order of `--help`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    /// Runs the command, and gives its exit status.
    pub fn run(self) -> Result {
        match self {
            Self::Completions(args) => completions::run(&args),
            Self::Man(args) => man::run(&args),
        }
    }
}
