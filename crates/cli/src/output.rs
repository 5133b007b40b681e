//! Everything that the binary prints. Results go to standard output, the rest to standard error.

use std::fmt;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use halfway_commands::Destination;
use halfway_commands::words::Text;
use serde::Serialize;

use crate::error::Result;
use crate::json;

static PIPE_IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output. A write to a closed pipe fails, and the command then ends quietly.
pub struct Stdout(StdoutLock<'static>);

/// Buffered standard output, for results that are streamed. Flush it at the end.
pub fn stdout() -> BufWriter<Stdout> {
    BufWriter::with_capacity(1 << 16, Stdout(io::stdout().lock()))
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(explain_write_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(explain_write_error)
    }
}

fn explain_write_error(error: io::Error) -> io::Error {
    PIPE_IS_CLOSED.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
    io::Error::new(error.kind(), format!("cannot write to standard output: {error}; send it elsewhere"))
}

/// Whether the reader of standard output has gone.
pub fn pipe_is_closed() -> bool {
    PIPE_IS_CLOSED.load(Ordering::Relaxed)
}

/// Writes a whole result. A closed pipe is no error here, so the command keeps its exit status.
pub fn print(text: impl fmt::Display) -> Result<()> {
    let mut out = stdout();
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if !pipe_is_closed() => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a command's outcome: as JSON, or as the text that `words` makes of it.
pub fn result<T: Serialize>(outcome: &T, as_json: bool, words: impl FnOnce(&T) -> Text) -> Result<()> {
    if as_json { json::print(outcome) } else { text(&words(outcome)) }
}

/// Prints a result's text.
pub fn text(text: &Text) -> Result<()> {
    print(printable(&text.to_string()))
}

/// The file that an option names, unless it names standard output with `-`.
pub fn file(path: &Option<PathBuf>) -> Option<PathBuf> {
    path.clone().filter(|path| path != Path::new("-"))
}

/// Prints a document if its option names standard output.
pub fn print_if_named(path: &Option<PathBuf>, document: impl FnOnce() -> String) -> Result<()> {
    if path.is_some() && file(path).is_none() { print(document()) } else { Ok(()) }
}

/// Has `write` fill the file that an option names, or else standard output.
pub fn document<T>(
    path: &Option<PathBuf>,
    write: impl FnOnce(Destination) -> halfway_commands::Result<T>,
) -> Result<T> {
    Ok(match file(path) {
        Some(path) => write(Destination::File(&path))?,
        None => write(Destination::Writer(&mut stdout()))?,
    })
}

/// Writes a line to standard error, if anyone reads it.
pub fn diagnostic(line: impl fmt::Display) {
    let _ = io::stderr().write_all(format!("{}\n", printable(&line.to_string())).as_bytes());
}

/// Tells the user something that does not stop the command.
pub fn notice(text: impl fmt::Display) {
    diagnostic(format_args!("note: {text}"));
}

/// Tells the user that the result may not be the one that was meant.
pub fn warning(text: impl fmt::Display) {
    diagnostic(format_args!("warning: {text}"));
}

/// `text` with control characters escaped, so that what a file holds cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_a_file_cannot_drive_the_terminal() {
        assert_eq!(printable("a\u{1b}[2Jb\n"), "a\\u{1b}[2Jb\n");
    }
}
