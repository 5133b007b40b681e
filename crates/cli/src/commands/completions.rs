//! `halfway completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::error::{Result, Status};
use crate::{Cli, output};

/// Print a completion script for a shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  halfway completions bash > ~/.local/share/bash-completion/completions/halfway"
)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "halfway", &mut script);
    output::print(String::from_utf8_lossy(&script))?;
    Ok(Status::Finished)
}
