//! The files of `check`, `identify` and `export`: a corpus or any file of vectors in, and results out.

use std::fs::{self, File};
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use halfway_corpus::{Column, Header, MAGIC, Reader};
use halfway_float::Signature;
use halfway_vectors::{InputFormat, Notation, ReadOptions, Results, Vector, VectorReader};

use crate::error::{Error, Result};
use crate::output;

/// A file of vectors, and how to read it.
#[derive(Clone, Debug, clap::Args)]
pub struct FileOptions {
    /// A corpus, or a file of vectors: the inputs, then perhaps the result and its flags. `-` is standard input
    pub file: PathBuf,

    /// The format of the file [default: detected]
    #[arg(long, value_name = "FORMAT", value_parser = input_format())]
    pub format: Option<InputFormat>,

    /// What digits with no 0x stand for [default: detected]
    #[arg(long = "values", value_name = "KIND", value_parser = notation())]
    pub notation: Option<Notation>,
}

fn input_format() -> impl TypedValueParser<Value = InputFormat> {
    PossibleValuesParser::new(InputFormat::ALL.map(InputFormat::name))
        .map(|name| InputFormat::from_name(&name).expect("one of the names offered"))
}

fn notation() -> impl TypedValueParser<Value = Notation> {
    PossibleValuesParser::new(["bits", "numbers"])
        .map(|name| if name == "bits" { Notation::Bits } else { Notation::Numbers })
}

/// An open file of vectors.
pub struct VectorFile {
    /// What messages call it.
    pub name: String,
    source: Source,
}

enum Source {
    Corpus(Box<Reader>),
    Other(Box<dyn Read>, Option<InputFormat>, Option<Notation>),
}

impl FileOptions {
    /// Opens the file, and sees whether it is a corpus.
    pub fn open(&self) -> Result<VectorFile> {
        let (path, is_stdin) = (&self.file, self.file == Path::new("-"));
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let unreadable = |error| Error::file("read", path, &error);
        let mut input: Box<dyn Read> =
            if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
        let mut start = Vec::new();
        input.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start).map_err(unreadable)?;
        let is_named_corpus = path.extension().is_some_and(|extension| extension == "hwc");
        let source = if start != MAGIC && !is_named_corpus {
            let format = self.format.or(InputFormat::of_path(path));
            Source::Other(Box::new(Cursor::new(start).chain(input)), format, self.notation)
        } else if !is_stdin && path.is_file() {
            Source::Corpus(Box::new(Reader::open(path)?))
        } else {
            // A corpus has its index at the end, so one from a pipe is held whole.
            input.read_to_end(&mut start).map_err(unreadable)?;
            Source::Corpus(Box::new(Reader::from_bytes(&name, start)?))
        };
        Ok(VectorFile { name, source })
    }
}

impl VectorFile {
    /// The header, if the file is a corpus.
    pub fn header(&self) -> Option<&Header> {
        match &self.source {
            Source::Corpus(corpus) => Some(corpus.header()),
            Source::Other(..) => None,
        }
    }

    /// Passes each vector to `each`, and then the reader's notices to the user. Gives the number of
    /// vectors that were for something else. In a corpus, a vector's line is its number.
    pub fn for_each(
        self,
        signature: &Signature,
        options: ReadOptions,
        mut each: impl FnMut(Vector) -> Result<()>,
    ) -> Result<u64> {
        let at_file = |error| Error::from(error).at(&self.name);
        match self.source {
            Source::Corpus(corpus) => each_case(&corpus, signature, options.results, each).map(|()| 0),
            Source::Other(input, format, notation) => {
                let options = ReadOptions { format, notation, ..options };
                let mut reader = VectorReader::new(input, signature, options).map_err(at_file)?;
                reader.try_for_each(|vector| each(vector.map_err(at_file)?))?;
                reader
                    .notices()
                    .iter()
                    .for_each(|notice| output::notice(format_args!("{}: {notice}", self.name)));
                Ok(reader.skipped())
            }
        }
    }
}

fn each_case(
    corpus: &Reader,
    signature: &Signature,
    results: Results,
    mut each: impl FnMut(Vector) -> Result<()>,
) -> Result<()> {
    let header = corpus.header();
    if header.signature.types() != signature.types() || header.signature.result != signature.result {
        let path = corpus.path().display();
        let cause = format!("{path} holds cases of {}, and the kernel is {signature}", header.signature);
        return Err(Error::new(cause, "give a kernel of the same types"));
    }
    let observed = results == Results::Observed && header.has(Column::Got);
    let mut line = 0;
    for batch in corpus.batches() {
        let batch = batch?;
        let column = if observed { batch.got() } else { batch.want() };
        for (row, case) in batch.iter().enumerate() {
            line += 1;
            let has_flags = header.has(Column::Flags) && !observed;
            let flags = has_flags.then(|| batch.extras(row).flags).flatten();
            each(Vector {
                line,
                inputs: case.inputs,
                result: column.map(|bits| bits[row]),
                any_nan: false,
                flags,
            })?;
        }
    }
    Ok(())
}

/// Has `write` fill a file, or standard output for none or `-`. A corpus is never overwritten, and a
/// file that could not be finished is removed.
pub fn write_to(path: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(path) = path.filter(|&path| path != Path::new("-")) else {
        let mut out = output::stdout();
        return write(&mut out).and_then(|()| Ok(out.flush()?));
    };
    let mut start = [0; MAGIC.len()];
    if path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == MAGIC
    {
        return Err(Error::new(format_args!("{} is a corpus", path.display()), "choose another name"));
    }
    let file = File::create(path).map_err(|error| Error::file("create", path, &error))?;
    let mut out = BufWriter::with_capacity(1 << 16, Named { file, path });
    let written = write(&mut out).and_then(|()| Ok(out.flush()?));
    if written.is_err() && fs::symlink_metadata(path).is_ok_and(|entry| entry.is_file()) {
        let _ = fs::remove_file(path);
    }
    written
}

/// A file whose errors name it.
struct Named<'a> {
    file: File,
    path: &'a Path,
}

impl Write for Named<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let named = |error| {
            io::Error::new(io::Error::kind(&error), Error::file("write", self.path, &error).message())
        };
        self.file.write(bytes).map_err(named)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
