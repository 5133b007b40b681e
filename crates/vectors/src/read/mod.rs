//! Reading vectors, one at a time, from files as people save them.
//!
//! The kernel's signature says what a row must hold. Where a file could mean two things, the reader
//! stops with the line and the cause; where it had to pass something over, it leaves a notice.

mod columns;
mod fields;
mod fptest;
mod jsonl;
mod lines;
mod notation;
mod npy;
mod npy_header;
mod table;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use halfway_float::{Flags, Operation, Rounding, Signature};

pub use lines::MAX_LINE_BYTES;
use lines::{Line, Lines};
use value::Value;

/// One test: the inputs, and what the file says of the outcome.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vector {
    /// Its line, from 1; in an array, its row.
    pub line: u64,
    /// One bit pattern for each argument.
    pub inputs: Vec<u128>,
    /// The result's bit pattern.
    pub result: Option<u128>,
    /// Whether the result was written as "a NaN", so that its bits mean nothing.
    pub any_nan: bool,
    /// The exceptions raised.
    pub flags: Option<Flags>,
}

impl Vector {
    /// The vector whose values are `arity` inputs, then perhaps a result.
    fn from_values(
        line: u64,
        arity: usize,
        values: impl Iterator<Item = Result<Value, String>>,
        notes: &mut Notes,
    ) -> Result<Self, String> {
        let mut vector = Self { line, inputs: Vec::with_capacity(arity), ..Self::default() };
        for value in values {
            let value = value?;
            if value.rounded {
                notes.rounded.get_or_insert((0, line)).0 += 1;
            }
            if vector.inputs.len() < arity {
                vector.inputs.push(value.bits);
            } else {
                (vector.result, vector.any_nan) = (Some(value.bits), value.any_nan);
            }
        }
        Ok(vector)
    }
}

/// The formats that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// The inputs, then perhaps the result and its flags, with any common separator.
    Rows,
    /// Berkeley TestFloat's rows of bare hexadecimal bit patterns.
    TestFloat,
    /// IBM FPgen's lines.
    FpTest,
    /// CORE-MATH's worst cases: inputs alone, as numbers.
    Wc,
    /// Rows under a header.
    Csv,
    /// One JSON object or array a line.
    Jsonl,
    /// A NumPy array.
    Npy,
}

impl InputFormat {
    /// Every format.
    pub const ALL: [Self; 7] =
        [Self::Rows, Self::TestFloat, Self::FpTest, Self::Wc, Self::Csv, Self::Jsonl, Self::Npy];

    /// The name on the command line, which is also the file's extension.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::TestFloat => "testfloat",
            Self::FpTest => "fptest",
            Self::Wc => "wc",
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Npy => "npy",
        }
    }

    /// The format with this name, in either case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.name().eq_ignore_ascii_case(name))
    }

    /// The format of a `.wc` or `.testfloat` file, which its text may not show. The others show theirs.
    pub fn of_path(path: &Path) -> Option<Self> {
        Self::from_name(path.extension()?.to_str()?)
            .filter(|format| matches!(format, Self::Wc | Self::TestFloat))
    }
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What digits with no `0x` stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// A bit pattern in hexadecimal.
    Bits,
    /// A decimal number.
    Numbers,
}

/// Which column is the result, in a file that has both `want` and `got`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Results {
    /// `want`
    #[default]
    Expected,
    /// `got`
    Observed,
}

/// How to read a file. The default works everything out from the file itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// The format.
    pub format: Option<InputFormat>,
    /// What digits with no `0x` stand for.
    pub notation: Option<Notation>,
    /// Which results to take.
    pub results: Results,
    /// The operation whose lines to take from an FPgen file, which may hold several.
    pub operation: Option<Operation>,
    /// The rounding mode whose lines to take from an FPgen file. By default that is the file's only
    /// mode, or else to nearest.
    pub rounding: Option<Rounding>,
}

/// Why a file gave no more vectors.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// One line is wrong or ambiguous.
    #[error("line {line}: {message}")]
    Line {
        /// The line, from 1.
        line: u64,
        /// The cause and a remedy.
        message: String,
    },
    /// The file as a whole is wrong. This holds the cause and a remedy.
    #[error("{0}")]
    File(String),
}

impl ReadError {
    fn at(line: u64, message: impl Into<String>) -> Self {
        Self::Line { line, message: message.into() }
    }

    fn empty() -> Self {
        Self::File(
            "the file holds no vectors; write one a line: the inputs, then the result if it is known".into(),
        )
    }
}

/// What a reader passed over or had to decide.
#[derive(Debug, Default)]
struct Notes {
    title: Option<String>,
    /// The number of vectors skipped for each reason.
    skipped: BTreeMap<String, u64>,
    /// The number of values rounded, and the line of the first.
    rounded: Option<(u64, u64)>,
}

impl Notes {
    fn note_title(&mut self, line: &Line) {
        self.title.get_or_insert_with(|| {
            format!("took line {} as a title: {}", line.number, quoted(line.text.trim()))
        });
    }

    fn skip(&mut self, reason: String) {
        *self.skipped.entry(reason).or_default() += 1;
    }

    fn skips(&self) -> impl Iterator<Item = String> {
        self.skipped.iter().map(|(reason, count)| format!("skipped {count} {reason}"))
    }
}

/// One format's reader.
trait Source {
    fn next(&mut self, notes: &mut Notes) -> Result<Option<Vector>, ReadError>;
}

/// The vectors of a file, in order. A file with none is an error, and an error is the last item.
///
/// ```
/// use halfway_float::{Signature, Type};
/// use halfway_vectors::{ReadOptions, VectorReader};
///
/// let signature = Signature::of(&[Type::F32], Type::F32);
/// let file = "a;result\r\n4.0;0x40000000\r\n".as_bytes();
/// let vector = VectorReader::new(file, &signature, ReadOptions::default())?.next().unwrap()?;
/// assert_eq!((vector.inputs[0], vector.result), (0x4080_0000, Some(0x4000_0000)));
/// # Ok::<(), halfway_vectors::ReadError>(())
/// ```
pub struct VectorReader<'a> {
    source: Option<Box<dyn Source + 'a>>,
    format: InputFormat,
    notes: Notes,
    any_read: bool,
}

impl<'a> VectorReader<'a> {
    /// Opens a file, whose extension may name its format.
    pub fn open(path: &Path, signature: &Signature, mut options: ReadOptions) -> Result<Self, ReadError> {
        options.format = options.format.or(InputFormat::of_path(path));
        Self::new(File::open(path)?, signature, options)
    }

    /// Starts to read vectors for a function of this signature.
    pub fn new(
        mut input: impl Read + 'a,
        signature: &Signature,
        options: ReadOptions,
    ) -> Result<Self, ReadError> {
        let mut start = Vec::new();
        input.by_ref().take(npy_header::MAGIC.len() as u64).read_to_end(&mut start)?;
        refuse_archives(&start)?;
        let is_array = options.format.map_or(start == npy_header::MAGIC, |named| named == InputFormat::Npy);
        let input: Box<dyn BufRead + 'a> =
            Box::new(BufReader::with_capacity(1 << 16, Cursor::new(start).chain(input)));
        let mut notes = Notes::default();
        let (format, source): (_, Box<dyn Source + 'a>) = if is_array {
            (InputFormat::Npy, Box::new(npy::Array::new(input, signature, options)?))
        } else {
            let lines = Lines::new(input)?;
            match options.format.unwrap_or_else(|| detect(&lines)) {
                InputFormat::FpTest => {
                    (InputFormat::FpTest, Box::new(fptest::Tests::new(lines, signature, options)))
                }
                InputFormat::Jsonl => {
                    (InputFormat::Jsonl, Box::new(jsonl::Records::new(lines, signature, options)))
                }
                format => (format, Box::new(table::Table::new(lines, signature, options, &mut notes)?)),
            }
        };
        Ok(Self { source: Some(source), format, notes, any_read: false })
    }

    /// The format, named or detected. All tables are detected as [`InputFormat::Rows`].
    pub fn format(&self) -> InputFormat {
        self.format
    }

    /// How many vectors so far were for another operation, type or rounding mode, or for a trap.
    pub fn skipped(&self) -> u64 {
        self.notes.skipped.values().sum()
    }

    /// What the user should know of the reading so far, one sentence each.
    pub fn notices(&self) -> Vec<String> {
        let rounded = self.notes.rounded.map(|(count, line)| {
            format!("rounded {count} inexact numbers to nearest, the first on line {line}")
        });
        self.notes.title.iter().cloned().chain(self.notes.skips()).chain(rounded).collect()
    }

    fn nothing_read(&self) -> ReadError {
        let skips: Vec<_> = self.notes.skips().collect();
        if skips.is_empty() {
            return ReadError::empty();
        }
        ReadError::File(format!(
            "no vector is for this kernel ({}); change the kernel or --round",
            skips.join("; ")
        ))
    }
}

impl Iterator for VectorReader<'_> {
    type Item = Result<Vector, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.source.as_mut()?.next(&mut self.notes).transpose();
        match item {
            Some(Ok(_)) => self.any_read = true,
            _ => self.source = None,
        }
        item.or_else(|| (!self.any_read).then(|| Err(self.nothing_read())))
    }
}

fn refuse_archives(start: &[u8]) -> Result<(), ReadError> {
    let (kind, remedy) = match start {
        [b'P', b'K', 3, 4, ..] => ("a zip archive (.xlsx or .npz)", "save the table as .csv or .npy"),
        [0x1F, 0x8B, ..] | [0xFD, b'7', b'z', ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] => {
            ("compressed", "unpack it first")
        }
        _ => return Ok(()),
    };
    Err(ReadError::File(format!("the file is {kind}; {remedy}")))
}

/// The format of a text, from the first line that is telling.
fn detect(lines: &Lines<'_>) -> InputFormat {
    let telling = lines.sample().find_map(|line| {
        let text = line.text.trim();
        if fptest::is_test(text) {
            Some(InputFormat::FpTest)
        } else if jsonl::is_record(text) {
            Some(InputFormat::Jsonl)
        } else {
            text.starts_with("0x").then_some(InputFormat::Rows)
        }
    });
    telling.unwrap_or(InputFormat::Rows)
}

/// A piece of the file, fit to stand in a message.
fn quoted(text: &str) -> String {
    const SHOWN: usize = 48;
    let shown: String = text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().nth(SHOWN).is_some() { "..." } else { "" })
}
