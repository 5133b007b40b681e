//! What every command shares: help, the manual, completions, and output that cannot be written.

use std::fs::File;

use crate::support::{Outcome, Scratch, halfway};

/// The commands that `halfway PARENT --help` lists, and those below them.
fn commands(parent: &str) -> Vec<String> {
    let help = halfway(&format!("{parent} --help")).success().stdout;
    let listed =
        help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    // A long summary goes on in a line that is indented further.
    let listed = listed.filter(|line| !line.starts_with("   "));
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    let paths = names.map(|name| format!("{parent} {name}").trim().to_owned());
    paths.flat_map(|path| [commands(&path), vec![path]].concat()).collect()
}

#[test]
fn every_command_has_an_example_a_manual_section_and_completions() {
    let manual = halfway("man").success().stdout;
    let completions = halfway("completions bash").success().stdout;
    let commands = commands("");
    assert!(commands.len() >= 2);
    for command in commands {
        let help = halfway(&format!("{command} --help")).success().stdout;
        let example = help.split_once("\nExample").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("halfway {command}")), "`{command}` has no example");
        assert!(manual.contains(&format!(".SH \"HALFWAY {}\"", command.to_uppercase())), "{command}");
        assert!(completions.contains(&format!(",{})", command.rsplit(' ').next().unwrap())), "{command}");
    }
}

#[test]
fn bad_usage_has_status_2() {
    halfway("").refused("Usage");
    halfway("completion bash").refused("completions");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = Outcome::of(Scratch::new().command("man").stdout(writer)).success();
    assert_eq!(outcome.stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    Outcome::of(Scratch::new().command("man").stdout(full)).refused("cannot write to standard output");
}
