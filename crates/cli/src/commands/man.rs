//! `halfway man`

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::error::{Result, Status};
use crate::{Cli, output};

/// Print the manual page, which covers every command
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway man > ~/.local/share/man/man1/halfway.1")]
pub struct Args {}

pub fn run(_: &Args) -> Result {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let (man, mut page) = (Man::new(cli.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    let mut sections = Roff::new();
    sections.control("SH", ["DESCRIPTION"]);
    push_verbatim(&mut sections, &cli.render_help().to_string());
    push_commands(&mut sections, &mut cli);
    sections.to_writer(&mut page)?;
    output::print(String::from_utf8_lossy(&page))?;
    Ok(Status::Finished)
}

/// Adds a section for each command below `parent`, with its usage, options and example.
fn push_commands(page: &mut Roff, parent: &mut clap::Command) {
    for command in parent.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        let name = command.get_bin_name().unwrap_or(command.get_name()).to_uppercase();
        page.control("SH", [name.as_str()]);
        push_verbatim(page, &command.clone().next_line_help(true).render_long_help().to_string());
        push_commands(page, command);
    }
}

/// Adds text line by line. Each keeps its indentation, and is filled to the width of the page.
fn push_verbatim(page: &mut Roff, text: &str) {
    for line in text.lines() {
        let words = line.trim_start();
        if words.is_empty() {
            page.control("sp", []);
        } else {
            let indent = format!("{}n", line.len() - words.len());
            page.control("RS", [indent.as_str()]).text([roman(words)]).control("RE", []);
        }
    }
}
