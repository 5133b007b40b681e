//! Runs the commands that the README and the manual show.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and `\` continues it. It must exit
//! with 0, or with N if it ends in `# status N`. The lines after it must appear in its output, in their
//! order; `...` stands for any text. A block whose first line is a comment `file: NAME` is saved under
//! that name. Each page has one scratch folder, in which `data` is the repository's.

use std::fs;
use std::path::Path;

use crate::support::{Scratch, repository};

/// A command, and the lines that are shown after it.
struct Example<'a> {
    command: String,
    shown: Vec<&'a str>,
}

/// The language and the lines of each fenced block.
fn blocks(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut lines = page.lines();
    let mut blocks = Vec::new();
    while let Some((indent, language)) = lines.find_map(|line| line.split_once("```")) {
        let body = lines.by_ref().take_while(|line| line.trim() != "```");
        blocks.push((language, body.map(|line| line.strip_prefix(indent).unwrap_or(line)).collect()));
    }
    blocks
}

fn examples<'a>(block: &[&'a str]) -> Vec<Example<'a>> {
    let mut examples: Vec<Example> = Vec::new();
    for &line in block {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => examples.push(Example { command: command.to_owned(), shown: Vec::new() }),
            (None, Some(last)) if last.command.ends_with('\\') => last.command += &format!("\n{line}"),
            (None, Some(last)) => last.shown.push(line),
            (None, None) => panic!("a console block must start with a command, not `{line}`"),
        }
    }
    examples
}

/// Whether `line` is `pattern`, spacing aside, with any text for each `...`.
fn matches(pattern: &str, line: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (pattern, line) = (squeezed(pattern), squeezed(line));
    let Some((first, rest)) = pattern.split_once("...") else { return pattern == line };
    let (middle, last) = rest.rsplit_once("...").unwrap_or(("", rest));
    let inner = line.strip_prefix(first).and_then(|line| line.strip_suffix(last));
    let after = |line| middle.split("...").try_fold(line, |line: &str, part| Some(line.split_once(part)?.1));
    inner.and_then(after).is_some()
}

/// Runs an example, and says what is wrong with it.
fn fault(scratch: &Scratch, Example { command, shown }: &Example) -> Option<String> {
    let outcome = scratch.shell(&format!("exec 2>&1\n{command}"));
    let status = command.rsplit_once("# status ").map_or(0, |(_, status)| status.trim().parse().unwrap());
    if outcome.code != Some(status) {
        return Some(format!("the status should be {status}: {outcome}"));
    }
    let mut printed = outcome.stdout.lines();
    let mut expected = shown.iter().filter(|line| !matches!(line.trim(), "" | "..."));
    let missing = expected.find(|pattern| !printed.any(|line| matches(pattern, line)))?;
    Some(format!("`{missing}` is not printed: {outcome}"))
}

/// The number of examples on a page, and the faults among them.
fn run_page(path: &Path) -> (usize, Vec<String>) {
    let (page, scratch) = (fs::read_to_string(path).unwrap(), Scratch::new());
    std::os::unix::fs::symlink(repository().join("data"), scratch.path("data")).unwrap();
    let (mut count, mut faults) = (0, Vec::new());
    for (language, block) in blocks(&page) {
        let comment = block.first().and_then(|line| line.strip_prefix(['/', '#', ';']));
        if let Some(name) =
            comment.and_then(|text| text.trim_start_matches(['/', ';']).strip_prefix(" file: "))
        {
            scratch.write(name.trim(), block.join("\n") + "\n");
        } else if language == "console" {
            for example in examples(&block) {
                count += 1;
                faults.extend(fault(&scratch, &example).map(|fault| format!("{}: {fault}", path.display())));
            }
        }
    }
    (count, faults)
}

/// `HALFWAY_TEST_PAGE=hunt.md` limits the test to one page.
#[test]
fn the_commands_in_the_manual_print_what_it_shows() {
    let manual = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let wanted = std::env::var("HALFWAY_TEST_PAGE").unwrap_or(".md".to_owned());
    let pages = manual.chain([repository().join("README.md")]);
    let pages = pages.filter(|path| path.to_string_lossy().ends_with(&wanted));
    let (counts, faults): (Vec<_>, Vec<_>) = pages.map(|path| run_page(&path)).unzip();
    assert!(counts.iter().sum::<usize>() > 0, "no command was found");
    assert!(faults.concat().is_empty(), "{}", faults.concat().join("\n\n"));
}

#[test]
fn a_wrong_example_is_noticed() {
    let scratch = Scratch::new();
    let fault = |block: &[&str]| fault(&scratch, &examples(block)[0]);
    assert_eq!(fault(&["$ echo one; \\", "echo took 5 s", "one", "...", "took ... s"]), None);
    assert_eq!(fault(&["$ false  # status 1"]), None);
    assert!(fault(&["$ false"]).is_some());
    assert!(fault(&["$ echo one; echo two", "two", "one"]).is_some());
    assert!(fault(&["$ echo took 5 min", "took ... s"]).is_some());
}
