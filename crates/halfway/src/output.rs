//! Everything that the binary prints. Results go to standard output, the rest to standard error.

use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, StdoutLock, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use halfway_float::{Signature, Type};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::error::Result;

/// The width of the labels in a [`Report`]: that of `disagreements`.
const LABEL_WIDTH: usize = 13;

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

/// Writes a line to standard error, if anyone reads it.
pub fn diagnostic(line: impl fmt::Display) {
    let _ = io::stderr().write_all(format!("{}\n", printable(&line.to_string())).as_bytes());
}

/// Tells the user something that does not stop the command.
pub fn notice(text: impl fmt::Display) {
    diagnostic(format_args!("note: {text}"));
}

/// `text` with control characters escaped, so that what a file holds cannot drive the terminal.
fn printable(text: &str) -> String {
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

/// A result, built as text and as one JSON object side by side.
#[derive(Debug, Default)]
pub struct Report {
    text: String,
    object: Map<String, Value>,
}

impl Report {
    /// Sets a key of the JSON object. A `u128` stays an integer; a NaN or an infinity becomes null.
    pub fn set(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.object.insert(key.to_owned(), serde_json::to_value(value).expect("results are valid JSON"));
        self
    }

    /// Adds a line of text.
    pub fn line(&mut self, text: impl fmt::Display) -> &mut Self {
        let _ = writeln!(self.text, "{text}");
        self
    }

    /// Starts a new paragraph of text.
    pub fn gap(&mut self) -> &mut Self {
        if self.text.is_empty() || self.text.ends_with("\n\n") { self } else { self.line("") }
    }

    /// Adds a line of text after a label. The texts of all rows line up.
    pub fn row(&mut self, label: &str, text: impl fmt::Display) -> &mut Self {
        self.line(format_args!("{label:LABEL_WIDTH$}  {text}"))
    }

    /// Adds a table to the text, as a paragraph. A column of counts is aligned to the right.
    pub fn table(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> &mut Self {
        let mut rows: Vec<Vec<String>> = rows.into_iter().collect();
        let is_count = |cell: &String| cell.chars().all(|c| c.is_ascii_digit() || c == ',');
        let right: Vec<bool> =
            (0..headings.len()).map(|at| rows.iter().filter_map(|row| row.get(at)).all(is_count)).collect();
        rows.insert(0, headings.iter().map(|&heading| heading.to_owned()).collect());
        let width = |at| rows.iter().filter_map(|row| Some(row.get::<usize>(at)?.chars().count())).max();
        let widths: Vec<usize> = (0..headings.len()).filter_map(width).collect();
        self.gap();
        for row in &rows {
            let cells = row.iter().zip(widths.iter().zip(&right)).map(|(cell, (&width, &right))| {
                if right { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            });
            self.line(cells.collect::<Vec<_>>().join("  ").trim_end());
        }
        self
    }

    /// Records what the result rests on, in both forms. Every result has this.
    pub fn evidence(&mut self, evidence: &str, assumptions: &[String]) -> &mut Self {
        self.set("evidence", evidence).set("assumptions", assumptions);
        match evidence {
            "hypothesis" => self.row("evidence", "hypothesis: the model is a guess, not checked on hardware"),
            known => self.row("evidence", known),
        };
        for assumption in assumptions {
            self.row("assumes", assumption);
        }
        self
    }

    /// The text so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The JSON object, as it is printed.
    pub fn json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&self.object)?)
    }

    /// Prints the JSON object or the text.
    pub fn print(&self, json: bool) -> Result<()> {
        if json { print(format_args!("{}\n", self.json()?)) } else { print(printable(&self.text)) }
    }
}

/// A count with its thousands apart: `85,456`.
pub fn count(value: impl fmt::Display) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (at, digit) in digits.char_indices() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count and its noun, which takes an `s` unless the count is one: `85,456 disagreements`.
pub fn counted(value: u128, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1 { "" } else { "s" })
}

/// A span of time, to two or three digits: `0.42 s`, `12 min`, `3.1 days`.
pub fn duration(seconds: f64) -> String {
    const DAY: f64 = 86_400.0;
    let units = [(365.25 * DAY, "years"), (DAY, "days"), (3600.0, "h"), (60.0, "min")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 1.5 * length).unwrap_or((1.0, "s"));
    match seconds / length {
        amount @ ..1.0 => format!("{amount:.2} {unit}"),
        amount @ ..10.0 => format!("{amount:.1} {unit}"),
        amount @ ..1e5 => format!("{amount:.0} {unit}"),
        amount => format!("{amount:.1e} {unit}"),
    }
}

/// An error in ulps, with every digit: how far above 0.5 it lies is what matters.
pub fn ulps(error: f64) -> String {
    if error == 0.0 || (1e-4..1e15).contains(&error) {
        format!("{error} ulp")
    } else {
        format!("{error:e} ulp")
    }
}

/// A value as its bits and as a number: `0x3C00 (1)`.
pub fn value(ty: Type, bits: u128) -> String {
    format!("{} ({})", ty.hex(bits), ty.decimal(bits))
}

/// The bit patterns of an input at full width, as JSON lists them and `explain` takes them.
pub fn hex_inputs(signature: &Signature, inputs: &[u128]) -> Vec<String> {
    signature.parameters.iter().zip(inputs).map(|(parameter, &bits)| parameter.ty.hex(bits)).collect()
}

/// A case in JSON.
pub fn case_json(signature: &Signature, inputs: &[u128], got: u128, want: u128) -> Value {
    let result = signature.result;
    json!({ "inputs": hex_inputs(signature, inputs), "got": result.hex(got), "want": result.hex(want) })
}

/// A case on one line: `0xF8A6 0x3B09 0xB944 gives 0xF816, not 0xF817`.
pub fn case_text(signature: &Signature, inputs: &[u128], got: u128, want: u128) -> String {
    let result = signature.result;
    format!("{} gives {}, not {}", hex_inputs(signature, inputs).join(" "), result.hex(got), result.hex(want))
}

/// A word as a shell must be given it.
pub fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+,-./:=_".contains(c)) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_times_are_readable() {
        assert_eq!(
            [count(0), count(999), count(85_456), count(1_000_000)],
            ["0", "999", "85,456", "1,000,000"]
        );
        let times = [0.421, 42.0, 720.0, 267_840.0, 1e20].map(duration);
        assert_eq!(times, ["0.42 s", "42 s", "12 min", "3.1 days", "3.2e12 years"]);
    }

    #[test]
    fn a_count_of_128_bits_is_a_json_integer() {
        let mut report = Report::default();
        report.set("inputs", u128::MAX);
        assert_eq!(Value::from(report.object).to_string(), format!("{{\"inputs\":{}}}", u128::MAX));
    }

    #[test]
    fn text_from_a_file_cannot_drive_the_terminal() {
        assert_eq!(printable("a\u{1b}[2Jb\n"), "a\\u{1b}[2Jb\n");
    }
}
