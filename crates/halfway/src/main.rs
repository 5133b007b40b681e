//! The `halfway` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    halfway_cli::main(None, std::env::args_os().skip(1).collect()).into()
}
