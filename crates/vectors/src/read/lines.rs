//! Lines of text in any common encoding, with any line ending, and a look at the first of them.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use super::ReadError;

/// The longest line that is read. Eight binary128 inputs and a result take under 400 bytes.
pub const MAX_LINE_BYTES: usize = 1 << 16;

/// How much text is read ahead, to work out a file's layout from.
const SAMPLE_BYTES: usize = 1 << 18;

/// A line that is not blank.
pub(super) struct Line {
    pub number: u64,
    pub text: String,
}

pub(super) struct Lines<'a> {
    input: Box<dyn BufRead + 'a>,
    ahead: VecDeque<Line>,
    number: u64,
    after_carriage_return: bool,
}

impl<'a> Lines<'a> {
    pub fn new(mut input: Box<dyn BufRead + 'a>) -> Result<Self, ReadError> {
        let decode: Option<fn([u8; 2]) -> u16> = match input.fill_buf()? {
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => Some(u16::from_le_bytes),
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => Some(u16::from_be_bytes),
            _ => None,
        };
        if let Some(decode) = decode {
            input = Box::new(BufReader::new(Utf16 { input, decode }));
        }
        let mut lines = Self { input, ahead: VecDeque::new(), number: 0, after_carriage_return: false };
        while lines.read_ahead()? && lines.sample().all(|line| comment(&line.text).is_some()) {
            // The last comment stays: it may be a header.
            lines.ahead.drain(..lines.ahead.len() - 1);
        }
        Ok(lines)
    }

    /// Adds to the sample, and says whether there may be more.
    fn read_ahead(&mut self) -> Result<bool, ReadError> {
        let mut bytes = 0;
        while bytes < SAMPLE_BYTES {
            let Some(line) = self.read()? else { return Ok(false) };
            bytes += line.text.len() + 1;
            self.ahead.push_back(line);
        }
        Ok(true)
    }

    /// The first lines, of those that have not been taken yet.
    pub fn sample(&self) -> impl Iterator<Item = &Line> {
        self.ahead.iter()
    }

    pub fn next(&mut self) -> Result<Option<Line>, ReadError> {
        self.ahead.pop_front().map_or_else(|| self.read(), |line| Ok(Some(line)))
    }

    fn read(&mut self) -> Result<Option<Line>, ReadError> {
        while let Some(bytes) = self.read_bytes()? {
            let text = decode(bytes);
            if text.contains('\0') {
                let message = "this is binary data, not text; give a corpus, a .npy array or a text file";
                return Err(ReadError::at(self.number, message));
            }
            // A fence around pasted text is as good as blank.
            if !text.trim().is_empty() && !text.starts_with("```") {
                return Ok(Some(Line { number: self.number, text }));
            }
        }
        Ok(None)
    }

    fn read_bytes(&mut self) -> Result<Option<Vec<u8>>, ReadError> {
        if std::mem::take(&mut self.after_carriage_return) && self.input.fill_buf()?.first() == Some(&b'\n') {
            self.input.consume(1);
        }
        self.number += 1;
        let mut bytes = Vec::new();
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                return Ok((!bytes.is_empty()).then_some(bytes));
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(buffer.len());
            if bytes.len() + length > MAX_LINE_BYTES {
                let message = format!("it is over {MAX_LINE_BYTES} bytes long; write one vector a line");
                return Err(ReadError::at(self.number, message));
            }
            bytes.extend_from_slice(&buffer[..length]);
            self.after_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            self.input.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(bytes));
            }
        }
    }
}

/// The text of a line that is all comment. A spreadsheet's error, such as `#N/A`, is none.
pub(super) fn comment(line: &str) -> Option<&str> {
    const ERRORS: [&str; 6] = ["N/A", "NUM!", "VALUE!", "REF!", "DIV/0!", "NAME?"];
    // A spreadsheet puts a comment in quotes if it holds a comma.
    let line = line.trim_start().trim_start_matches('"');
    let text = ["#", "//", "%"].iter().find_map(|marker| line.strip_prefix(marker))?;
    (!ERRORS.iter().any(|error| text.starts_with(error))).then_some(text)
}

/// UTF-8, or else Latin-1, without invisible marks and with typography undone.
fn decode(mut bytes: Vec<u8>) -> String {
    const DOS_END_OF_FILE: u8 = 0x1A;
    bytes.pop_if(|last| *last == DOS_END_OF_FILE);
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| error.as_bytes().iter().map(|&byte| char::from(byte)).collect());
    if text.is_ascii() {
        return text;
    }
    let plain = |c| match c {
        '\u{FEFF}' | '\u{200B}'..='\u{200F}' => None,
        '\u{2212}' | '\u{2013}' => Some('-'),
        '\u{201C}' | '\u{201D}' => Some('"'),
        c if c.is_whitespace() && !c.is_ascii() => Some(' '),
        c => Some(c),
    };
    text.chars().filter_map(plain).collect()
}

/// UTF-16, which PowerShell and spreadsheets write, as UTF-8. Surrogates become U+FFFD: no value has one.
struct Utf16<R> {
    input: R,
    decode: fn([u8; 2]) -> u16,
}

impl<R: BufRead> Read for Utf16<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let mut length = 0;
        while output.len() - length >= 3 && !self.input.fill_buf()?.is_empty() {
            let mut unit = [0; 2];
            self.input.read_exact(&mut unit).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    io::Error::other("the UTF-16 text ends in half a character; save the file again")
                }
                _ => error,
            })?;
            let c = char::from_u32((self.decode)(unit).into()).unwrap_or(char::REPLACEMENT_CHARACTER);
            length += c.encode_utf8(&mut output[length..]).len();
        }
        Ok(length)
    }
}
