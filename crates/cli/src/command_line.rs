//! The words of the running command, for a corpus to record and for a job script to repeat.

use std::ffi::OsString;
use std::sync::OnceLock;

use clap::CommandFactory;
use halfway_commands::words::shell_word;
use halfway_commands::{Against, WayOut};

use crate::error::{Error, Result};

struct Invocation {
    program: Option<Vec<OsString>>,
    words: Vec<OsString>,
}

static INVOCATION: OnceLock<Invocation> = OnceLock::new();

/// Records the arguments of [`crate::main`].
pub fn set(program: Option<Vec<OsString>>, words: Vec<OsString>) {
    assert!(INVOCATION.set(Invocation { program, words }).is_ok(), "a process runs one command");
}

fn invocation() -> &'static Invocation {
    INVOCATION.get().expect("`main` has recorded it")
}

/// The words that start this program.
pub fn program() -> Result<Vec<OsString>> {
    invocation().program.clone().map_or_else(|| Ok(vec![std::env::current_exe()?.into()]), Ok)
}

/// The whole line, as clap takes it.
pub fn whole() -> Vec<OsString> {
    [&["halfway".into()], &invocation().words[..]].concat()
}

/// The whole line, without the options that clap knows by these names.
pub fn recorded(dropped: &[&str]) -> Vec<String> {
    let words: Vec<_> = invocation().words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    ["halfway"].into_iter().chain(without(&words, dropped)).map(str::to_owned).collect()
}

/// The words after the program's name, without these options. It is an error if they cannot be repeated exactly.
pub fn exactly(dropped: &[&str]) -> Result<Vec<String>> {
    match invocation().words.iter().find(|word| word.to_str().is_none()) {
        Some(word) => Err(Error::new(format_args!("a job script cannot hold {word:?}"), "use UTF-8")),
        None => Ok(recorded(dropped).split_off(1)),
    }
}

/// The running command with a real device in place of each model, if it takes one.
pub fn on_real_compiler(WayOut { device, needs_spec }: WayOut) -> Option<String> {
    let parsed = crate::Cli::command().try_get_matches_from(crate::shield_negative_numbers(whole())).ok()?;
    let (command, options) = parsed.subcommand()?;
    let given = |name| options.try_get_one::<String>(name);
    let is_model = |name: &String| matches!(name.parse(), Ok(Against::Device(device)) if !device.is_real());
    let has_second_kernel = given("against_kernel").is_ok_and(|kernel| kernel.is_some());
    // With two kernels, it is not known here which was refused.
    let on = given("on").ok().filter(|_| !has_second_kernel)?;
    let against = given("against").ok().flatten();

    let mut dropped = vec!["assume_correct"];
    let mut added = Vec::new();
    if on.is_none_or(is_model) {
        dropped.push("on");
        added.extend(["--on", device]);
    }
    let keeps_reference = against.is_some_and(|name| name != "exact" && name != device && !is_model(name));
    if !keeps_reference {
        dropped.push("against");
    }
    let uses_spec = !keeps_reference && !["eval", "check"].contains(&command);
    if needs_spec && uses_spec && given("spec").is_ok_and(|spec| spec.is_none()) {
        added.extend(["--spec", "FORMULA"]);
    }
    let kept = recorded(&dropped);
    let (before, after) = kept.split_at(kept.iter().position(|word| word == "--").unwrap_or(kept.len()));
    let words = before.iter().map(String::as_str).chain(added).chain(after.iter().map(String::as_str));
    Some(words.map(shell_word).collect::<Vec<_>>().join(" "))
}

/// `words` start with the name of a command, and clap has accepted them.
fn without<'a>(words: &'a [String], dropped: &[&str]) -> Vec<&'a str> {
    let mut cli = crate::Cli::command();
    cli.build();
    let options: Vec<_> =
        cli.find_subcommand(&words[0]).iter().flat_map(|command| command.get_arguments()).collect();
    let (mut kept, mut rest) = (Vec::new(), words);
    while let Some(word) = rest.first().filter(|word| *word != "--") {
        // An option, and whether its value is in the same word.
        let named = options.iter().find_map(|option| {
            let long = option.get_long().and_then(|name| word.strip_prefix("--")?.strip_prefix(name));
            let short = option.get_short().and_then(|letter| word.strip_prefix('-')?.strip_prefix(letter));
            let tail = long.filter(|tail| tail.is_empty() || tail.starts_with('=')).or(short)?;
            Some((option, !tail.is_empty()))
        });
        let has_next =
            named.is_some_and(|(option, is_joined)| option.get_action().takes_values() && !is_joined);
        let (these, later) = rest.split_at(rest.len().min(1 + usize::from(has_next)));
        if !named.is_some_and(|(option, _)| dropped.contains(&option.get_id().as_str())) {
            kept.extend(these);
        }
        rest = later;
    }
    kept.into_iter().chain(rest).map(String::as_str).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_dropped_with_its_value_and_a_value_is_never_taken_for_one() {
        let line =
            "hunt -oa.hwc k.c --cflags -o --slurm=4 --sbatch --force --resume --keep 9 --output b -- --slurm";
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let kept = without(&words, &["slurm", "sbatch", "output", "force", "resume"]);
        assert_eq!(kept.join(" "), "hunt k.c --cflags -o --keep 9 -- --slurm");
    }
}
