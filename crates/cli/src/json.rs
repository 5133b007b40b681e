//! Results as JSON.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

use crate::error::Result;
use crate::output;

/// Prints a result as one object, with each value on a line of its own.
pub fn print(result: &impl Serialize) -> Result<()> {
    print_with(result, PrettyFormatter::new())
}

/// Prints a result that may list millions of cases, with each case on one line.
pub fn print_cases(result: &impl Serialize) -> Result<()> {
    print_with(result, Shallow::default())
}

/// A closed pipe is no error here, so the command keeps its exit status.
fn print_with(result: &impl Serialize, formatter: impl Formatter) -> Result<()> {
    let write = || -> Result<()> {
        let mut out = output::stdout();
        result.serialize(&mut Serializer::with_formatter(&mut out, formatter))?;
        writeln!(out)?;
        Ok(out.flush()?)
    };
    write().or_else(|error| if output::pipe_is_closed() { Ok(()) } else { Err(error) })
}

/// Breaks lines in the result and in its lists, but no deeper.
#[derive(Default)]
struct Shallow {
    /// The number of objects and lists that are open.
    depth: usize,
    /// Whether the innermost of them has no item yet.
    is_empty: bool,
}

impl Shallow {
    const BROKEN_DEPTH: usize = 2;

    fn open<W: Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth += 1;
        self.is_empty = true;
        out.write_all(bracket)
    }

    fn close<W: Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        if self.depth <= Self::BROKEN_DEPTH && !self.is_empty {
            write!(out, "\n{:indent$}", "", indent = 2 * (self.depth - 1))?;
        }
        self.depth -= 1;
        self.is_empty = false;
        out.write_all(bracket)
    }

    fn item<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.is_empty = false;
        if !is_first {
            out.write_all(b",")?;
        }
        if self.depth <= Self::BROKEN_DEPTH {
            write!(out, "\n{:indent$}", "", indent = 2 * self.depth)?;
        }
        Ok(())
    }
}

impl Formatter for Shallow {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.item(out, is_first)
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.item(out, is_first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(if self.depth <= Self::BROKEN_DEPTH { b": " } else { b":" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_has_one_line() {
        let result =
            serde_json::json!({ "none": [], "count": u128::MAX, "cases": [{ "inputs": [1, 2] }, {}] });
        let mut text = Vec::new();
        result.serialize(&mut Serializer::with_formatter(&mut text, Shallow::default())).unwrap();
        let count = u128::MAX;
        let wanted = format!(
            "{{\n  \"none\": [],\n  \"count\": {count},\n  \"cases\": [\n    {{\"inputs\":[1,2]}},\n    {{}}\n  ]\n}}"
        );
        assert_eq!(String::from_utf8(text).unwrap(), wanted);
    }
}
