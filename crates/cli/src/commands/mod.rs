//! The commands. Each is a module with its `Args`, whose first doc line is its summary, and a `run`.

use halfway_commands::Observer;

use crate::error::Result;

pub mod check;
mod completions;
pub mod corpus;
pub mod devices;
mod eval;
pub mod explain;
mod export;
pub mod hard;
pub mod hunt;
pub mod identify;
pub mod kernels;
mod man;
pub mod prove;
mod report;
mod suite;
pub mod sweep;
mod vectors;

/// In the order of `--help`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Eval(eval::Args),
    Sweep(sweep::Args),
    Hunt(hunt::Args),
    Hard(hard::Args),
    Prove(prove::Args),
    Explain(explain::Args),
    Check(check::Args),
    Suite(suite::Args),
    Identify(identify::Args),
    Vectors(vectors::Args),
    Export(export::Args),
    Report(report::Args),
    Corpus(corpus::Args),
    Devices(devices::Args),
    Kernels(kernels::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    /// Runs the command, and gives its exit status.
    pub fn run(self, observer: &dyn Observer) -> Result {
        match self {
            Self::Eval(args) => eval::run(&args, observer),
            Self::Sweep(args) => sweep::run(&args, observer),
            Self::Hunt(args) => hunt::run(&args, observer),
            Self::Hard(args) => hard::run(&args, observer),
            Self::Prove(args) => prove::run(&args, observer),
            Self::Explain(args) => explain::run(&args, observer),
            Self::Check(args) => check::run(&args, observer),
            Self::Suite(args) => suite::run(&args, observer),
            Self::Identify(args) => identify::run(&args, observer),
            Self::Vectors(args) => vectors::run(&args, observer),
            Self::Export(args) => export::run(&args, observer),
            Self::Report(args) => report::run(&args, observer),
            Self::Corpus(args) => corpus::run(&args, observer),
            Self::Devices(args) => devices::run(&args),
            Self::Kernels(args) => kernels::run(&args),
            Self::Completions(args) => completions::run(&args),
            Self::Man(args) => man::run(&args),
        }
    }
}
