//! The `halfway` command, which the binary and the Python package both install.
//!
//! The work is done by the crate `halfway-commands`. Each file in [`commands`] reads one command's options into
//! a request, and words its outcome. All write through [`output`], so that text, JSON, errors and a closed pipe
//! look the same everywhere.

// `println!` panics on a closed pipe; `output` does not.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod bar;
mod command_line;
mod commands;
mod error;
mod json;
mod options;
mod output;
mod progress;
mod slurm;
mod terminal;
mod text;

use std::ffi::OsString;
use std::panic;

use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::error::Status;
use crate::terminal::Terminal;

/// Each outcome in words, as the command prints it.
pub mod describe {
    pub use crate::commands::check::describe as check;
    pub use crate::commands::corpus::diff::describe as diff;
    pub use crate::commands::corpus::info::describe as info;
    pub use crate::commands::corpus::minimize::describe as minimize;
    pub use crate::commands::corpus::verify::describe as verify;
    pub use crate::commands::devices::describe as devices;
    pub use crate::commands::explain::describe as explain;
    pub use crate::commands::hard::describe as hard;
    pub use crate::commands::hunt::describe as hunt;
    pub use crate::commands::identify::describe as identify;
    pub use crate::commands::kernels::describe as kernels;
    pub use crate::commands::prove::describe as prove;
    pub use crate::commands::sweep::describe as sweep;
}

pub use crate::options::MAX_THREADS;
pub use crate::output::printable;
pub use crate::progress::{Meter, Reading};

const OVERVIEW: &str = "\
Example:
  halfway sweep reference.cu --range a=0xF8A6 -o found.hwc
  halfway explain reference.cu 0xF8A6 0x3B09 0xB944
  halfway export found.hwc --as testfloat

Exit status:
  0  finished
  1  a claim failed
  2  bad usage, bad input or a fault
  3  interrupted or undecided";

/// Finds, explains and bounds the inputs on which floating-point code gives the wrong bits
#[derive(Debug, Parser)]
#[command(name = "halfway", version, after_help = OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command that `words` spell, and gives its exit status. It takes over the process's signals, and is called
/// once. `program` is the words that start it again, unless this process's own executable does that.
pub fn main(program: Option<Vec<OsString>>, words: Vec<OsString>) -> u8 {
    command_line::set(program, words);
    panic::set_hook(Box::new(|fault| {
        let place = fault.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let payload = fault.payload();
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        output::diagnostic(format_args!(
            "error: internal fault{place}: {text}\nThis is a bug in halfway; please report it with the command \
             and its files."
        ));
    }));
    panic::catch_unwind(run).unwrap_or(Status::Error) as u8
}

fn run() -> Status {
    // With this signal caught, a write past `ulimit -f` fails as one to a full disk does, and is reported.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
    let cli = Cli::parse_from(shield_negative_numbers(command_line::whole()));
    match cli.command.run(&Terminal::default()) {
        Ok(status) => status,
        Err(_) if output::pipe_is_closed() => Status::Finished,
        Err(error) => {
            output::diagnostic(format_args!("error: {error}"));
            if let Some(line) = error.way_out().and_then(command_line::on_real_compiler) {
                output::diagnostic(format_args!("note: to have the real compiler read it, run\n  {line}"));
            }
            error.status()
        }
    }
}

/// Keeps clap from reading `-inf`, `-1e-5` or `-0x1p3` as options, in the commands that take values. Each
/// gets a space in front, which the reader of values ignores.
fn shield_negative_numbers(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let cli = Cli::command();
    let command = arguments.get(1).and_then(|name| cli.find_subcommand(name));
    if command.is_some_and(|command| command.get_positionals().any(|argument| argument.get_id() == "values"))
    {
        for argument in &mut arguments {
            if let Some(text) = argument.to_str().filter(|text| is_negative_number(text)) {
                *argument = format!(" {text}").into();
            }
        }
    }
    arguments
}

fn is_negative_number(text: &str) -> bool {
    text.strip_prefix('-').is_some_and(|body| {
        body.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            || ["inf", "infinity", "nan"].iter().any(|word| body.eq_ignore_ascii_case(word))
    })
}
