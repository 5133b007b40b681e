//! Rows of values: plain rows, TestFloat's, CORE-MATH's and CSV.

use halfway_float::{Signature, Type};

use super::columns::Columns;
use super::fields::{split, words};
use super::lines::{Line, Lines, comment};
use super::notation::{Sample, styles};
use super::value::{Bare, Look, Style, look, read_flags, without_prefix};
use super::{InputFormat, Notation, Notes, ReadError, ReadOptions, Source, Vector, quoted};

pub(super) struct Table<'a> {
    lines: Lines<'a>,
    layout: Layout,
    /// The style of each input, then of the result.
    styles: Vec<Style>,
}

/// Where the rows start, and what their fields are.
struct Layout {
    first_line: u64,
    header: Option<Vec<String>>,
    columns: Columns,
    /// The number of fields in the header, or else in the first row.
    width: usize,
    /// After how many fields any text is a remark.
    remark_after: Option<usize>,
}

impl Layout {
    /// Finds the first row and the header. Text above them is a title.
    fn find(
        lines: &Lines<'_>,
        signature: &Signature,
        options: ReadOptions,
        notes: &mut Notes,
    ) -> Result<Option<Self>, ReadError> {
        let remark_after = (options.format == Some(InputFormat::Wc)).then_some(signature.arity());
        let mut above: Vec<&Line> = Vec::new();
        let mut last_comment = None;
        for line in lines.sample() {
            if comment(&line.text).is_some() {
                last_comment = Some(line);
                continue;
            }
            let row = row_words(&line.text, remark_after);
            let under_names =
                above.last().is_some_and(|names| Columns::are_named(&split(&names.text), signature));
            if row.is_empty() || is_rule(&line.text) {
                continue;
            } else if !is_row(&row, signature, under_names) {
                above.push(line);
                continue;
            }
            let width = split(&line.text).len();
            let header = above.pop_if(|header| under_names || is_header(header, width));
            let header =
                header.or(last_comment.filter(|comment| is_commented_header(comment, width, signature)));
            if let Some(title) = above.first() {
                notes.note_title(title);
            }
            let names = header.map(header_names);
            let columns = match &names {
                Some(names) => Columns::named(names, signature, options.results),
                None => Columns::in_order(row.len(), signature),
            };
            return Ok(Some(Self {
                first_line: line.number,
                columns: columns.map_err(|message| ReadError::at(header.unwrap_or(line).number, message))?,
                width: names.as_ref().map_or(row.len(), Vec::len),
                header: names.map(|names| names.into_iter().map(str::to_owned).collect()),
                remark_after,
            }));
        }
        match above.iter().find(|line| !Columns::are_named(&split(&line.text), signature)) {
            None => Ok(None),
            Some(line) => Err(ReadError::at(
                line.number,
                format!(
                    "{} is not a row of values for {signature}, and none follows; write one vector a line",
                    quoted(line.text.trim())
                ),
            )),
        }
    }

    /// The fields of a line, if it is a row.
    fn fields<'l>(&self, line: &'l Line) -> Option<Vec<&'l str>> {
        if line.number < self.first_line || comment(&line.text).is_some() || is_rule(&line.text) {
            return None;
        }
        let fields = match &self.header {
            // Files that were joined repeat their header.
            Some(header) => Some(split(&line.text)).filter(|fields| fields != header)?,
            None => row_words(&line.text, self.remark_after),
        };
        (!fields.is_empty()).then_some(fields)
    }

    fn check_width(&self, found: usize) -> Result<(), String> {
        match self.header {
            Some(_) if found <= self.width => Ok(()),
            None if found == self.width => Ok(()),
            _ => Err(format!(
                "found {found} field{} where {} has {}; make the rows alike, or start a comment with #",
                if found == 1 { "" } else { "s" },
                if self.header.is_some() { "the header".into() } else { format!("line {}", self.first_line) },
                self.width
            )),
        }
    }
}

fn row_words(text: &str, remark_after: Option<usize>) -> Vec<&str> {
    let mut row = words(text);
    if let Some(count) = remark_after
        && row.get(count).is_some_and(|word| !matches!(look(word), Look::Unmistakable | Look::Prefixed))
    {
        row.truncate(count);
    }
    row
}

/// Whether a line is drawn under a header: `-----`.
fn is_rule(text: &str) -> bool {
    text.bytes().all(|byte| b"-=+|: \t".contains(&byte)) && (text.contains("--") || text.contains("=="))
}

/// Whether a line was meant as a row, though it may be a faulty one.
fn is_row(words: &[&str], signature: &Signature, under_names: bool) -> bool {
    let is_pattern = |word: &str| match look(word) {
        Look::Prefixed => true,
        Look::Hexadecimal => {
            signature.types().iter().chain([&signature.result]).any(|ty| ty.hex_digits() == word.len())
        }
        _ => false,
    };
    // `a`, `add` and `f32` are hexadecimal too, and `2024-05-01` has only the signs of a number.
    let is_value = |word: &&&str| match look(word) {
        Look::Text => false,
        Look::Hexadecimal => word.len() > 4 || word.as_bytes()[0].is_ascii_digit() || is_pattern(word),
        Look::Decimal => {
            word.matches('.').count() < 2 && (word.contains(['e', 'E']) || !word[1..].contains('-'))
        }
        _ => true,
    };
    let values = words.iter().filter(is_value).count();
    let starts_as_one = without_prefix(words[0].trim_start_matches(['+', '-'])).is_some()
        || is_pattern(words[0]) && Type::from_name(words[0]).is_none();
    !Columns::are_named(words, signature)
        && (2 * values > words.len() || starts_as_one || under_names && values > 0)
}

fn header_names(line: &Line) -> Vec<&str> {
    split(comment(&line.text).unwrap_or(&line.text))
}

/// Whether the text above the first row names its `width` fields. One word above one column does not matter.
fn is_header(line: &Line, width: usize) -> bool {
    let names = split(&line.text);
    let separated = line.text.contains(['\t', ',', ';', '|']);
    let named = names.iter().filter(|name| !name.is_empty()).count();
    named > 1 && (names.len() == width || separated && names.len() > width)
}

/// NumPy's `savetxt` writes the header as a comment.
fn is_commented_header(line: &Line, width: usize, signature: &Signature) -> bool {
    let names = header_names(line);
    names.len() == width && Columns::are_named(&names, signature)
}

impl<'a> Table<'a> {
    pub fn new(
        lines: Lines<'a>,
        signature: &Signature,
        options: ReadOptions,
        notes: &mut Notes,
    ) -> Result<Self, ReadError> {
        let Some(layout) = Layout::find(&lines, signature, options, notes)? else {
            return Err(ReadError::empty());
        };
        let rows: Vec<_> = lines.sample().filter_map(|line| layout.fields(line)).collect();
        let Columns { inputs, result, flags } = &layout.columns;
        let types = signature.types().into_iter().chain([signature.result]);
        let sample = |(&at, ty): (&usize, _)| Sample {
            ty,
            fields: rows.iter().filter_map(|row| row.get(at).copied()).collect(),
        };
        let samples: Vec<_> = inputs.iter().chain(result).zip(types).map(sample).collect();
        let stated = match (options.notation, options.format) {
            (Some(Notation::Bits), _) | (None, Some(InputFormat::TestFloat)) => Some(Bare::Bits),
            (_, Some(InputFormat::Wc)) => Some(Bare::Strtod),
            (Some(Notation::Numbers), _) => Some(Bare::Numbers),
            _ => None,
        };
        let styles = styles(&samples, flags.is_some(), stated);
        for (sample, style) in samples.iter().zip(&styles).filter(|_| options.notation.is_none()) {
            if let Some(digits) = sample.narrower_width().filter(|_| style.bare == Bare::Bits) {
                let message = format!(
                    "{} and the rest of its column have {digits} digits, where {} has {}; check that the file \
                     is for {signature}, and pass `--values bits` if it is",
                    quoted(sample.fields[0]),
                    style.ty,
                    style.ty.hex_digits()
                );
                return Err(ReadError::at(layout.first_line, message));
            }
        }
        Ok(Self { lines, layout, styles })
    }

    fn vector(&self, line: u64, fields: &[&str], notes: &mut Notes) -> Result<Vector, String> {
        self.layout.check_width(fields.len())?;
        let Columns { inputs, result, flags } = &self.layout.columns;
        let field = |at: usize| fields.get(at).copied().unwrap_or("");
        let values = inputs.iter().chain(result).zip(&self.styles).map(|(&at, style)| style.read(field(at)));
        let mut vector = Vector::from_values(line, inputs.len(), values, notes)?;
        vector.flags = flags.map(field).filter(|text| !text.is_empty()).map(read_flags).transpose()?;
        Ok(vector)
    }
}

impl Source for Table<'_> {
    fn next(&mut self, notes: &mut Notes) -> Result<Option<Vector>, ReadError> {
        while let Some(line) = self.lines.next()? {
            if let Some(fields) = self.layout.fields(&line) {
                let vector = self.vector(line.number, &fields, notes);
                return vector.map(Some).map_err(|message| ReadError::at(line.number, message));
            }
        }
        Ok(None)
    }
}
