//! The commands. Each is a module with its `Args`, whose first doc line is its summary, and a `run`.

use crate::error::Result;

mod completions;
mod eval;
mod kernels;
mod man;

/// In the order of `--help`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Eval(eval::Args),
    Kernels(kernels::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    /// Runs the command, and gives its exit status.
    pub fn run(self) -> Result {
        match self {
            Self::Eval(args) => eval::run(&args),
            Self::Kernels(args) => kernels::run(&args),
            Self::Completions(args) => completions::run(&args),
            Self::Man(args) => man::run(&args),
        }
    }
}
