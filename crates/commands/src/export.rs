//! Writes a corpus as vectors for other tools, or as a test that is ready to run.

use std::path::PathBuf;

use halfway_corpus::{Case, Column, Extras, Header, Reader};
use halfway_oracle::Oracle;
use halfway_search::Comparison;
pub use halfway_vectors::OutputFormat;
use halfway_vectors::{Export, Row, SingleOperation, VectorWriter};

use crate::device::{EXACT, Kind, Real};
use crate::stored::{self, FlagSource};
use crate::words::{self, count, spec_text};
use crate::{Destination, Device, Error, ErrorKind, Observer, Result, Tolerance, tolerance};

/// A test with more vectors than this is slow to compile, and no better than a minimised one.
const LARGE_TEST: u64 = 10_000;

/// What to write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The corpus.
    pub corpus: PathBuf,
    /// The form of the vectors.
    pub format: OutputFormat,
    /// Whether to leave out the results.
    pub inputs_only: bool,
    /// The most cases to write.
    pub limit: Option<u64>,
    /// The function that a test calls, such as `fmaf` or `math.exp`; by default the kernel's name.
    pub function: Option<String>,
}

impl Request {
    /// Every case of a corpus, with its right result.
    pub fn new(corpus: impl Into<PathBuf>, format: OutputFormat) -> Self {
        Self { corpus: corpus.into(), format, inputs_only: false, limit: None, function: None }
    }
}

/// What was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The number of vectors.
    pub written: u64,
}

/// Writes a corpus as vectors for other tools, or as a test that is ready to run.
pub fn export(request: &Request, to: Destination, observer: &dyn Observer) -> Result<Outcome> {
    let corpus = Reader::open(&request.corpus)?;
    let (header, format) = (corpus.header(), request.format);
    let inputs_only = request.inputs_only || format == OutputFormat::Wc;
    let tolerance = tolerance::recorded(header)?;
    let mut results = Results::new(header, format, inputs_only, observer)?;
    if format.is_test() && !tolerance.is_none() {
        results.margin = Some(Margin { tolerance, oracle: stored::oracle(header)? });
    } else if !tolerance.is_none() {
        let options = tolerance::options(tolerance);
        observer
            .tell(format_args!("{format} has no place for the tolerance; give `halfway check` {options}"));
    }
    let export = Export {
        name: stored::function_name(header),
        function: request.function.clone().or_else(|| python_name(header, format)),
        signature: header.signature.clone(),
        provenance: provenance(header, tolerance),
        operation: operation(header),
        dynamic_rounding: stored::dynamic_rounding(header),
        nan_bits: header.nan_bits,
        has_tolerance: results.margin.is_some(),
        inputs_only,
        count: corpus.stored()?.min(request.limit.unwrap_or(u64::MAX)),
    };
    let mut writer = VectorWriter::new(format, &export)?;
    give_notices(&corpus, format, &export, observer);
    to.reserve(std::slice::from_ref(&request.corpus))?.write(|mut out| {
        let mut left = export.count;
        let mut batches = corpus.batches();
        while left > 0
            && let Some(batch) = batches.next().transpose()?
        {
            observer.go_on()?;
            for row in 0..batch.len().min(left.try_into().unwrap_or(usize::MAX)) {
                let (case, extras) = (batch.case(row), batch.extras(row));
                let at_case = |error: Error| error.at(words::input(&header.signature, &case.inputs));
                writer.write(&results.row(&case, &extras).map_err(at_case)?, &mut out)?;
                left -= 1;
            }
        }
        Ok(writer.finish(&mut out)?)
    })?;
    Ok(Outcome { written: export.count })
}

/// How a pytest module imports the Python function that was searched, if it has a name to import it by.
fn python_name(header: &Header, format: OutputFormat) -> Option<String> {
    let device = header.on.parse::<Device>().ok().filter(|_| format == OutputFormat::Pytest)?;
    let Kind::Real(Real::Python { module, name, .. }) = device.kind() else { return None };
    let is_name =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_importable = module != "__main__" && module.split('.').all(is_name) && is_name(name);
    is_importable.then(|| format!("{module}:{name}"))
}

fn give_notices(corpus: &Reader, format: OutputFormat, export: &Export, observer: &dyn Observer) {
    let found = corpus.summary().disagreements;
    if export.count == 0 {
        observer.tell("there are no cases to write");
    } else if u128::from(export.count) < found {
        observer.tell(format_args!(
            "writing {} of the {} cases that were found",
            count(export.count),
            count(found)
        ));
    }
    if format.is_test() && export.count > LARGE_TEST {
        observer
            .tell("this test is large; `halfway corpus minimize` picks a few cases that show every cause");
    }
}

fn provenance(header: &Header, tolerance: Tolerance) -> Vec<String> {
    let subject = header.kernel.as_ref().map(|kernel| format!(" in {} on {}", kernel.function, header.on));
    let reference = match (&header.spec, &header.against_kernel) {
        (Some(spec), _) if header.against == EXACT => spec_text(spec, header.rounding),
        (_, Some(other)) => format!("those of {} on {}", other.function, header.against),
        _ => format!("those of {}", header.against),
    };
    let group = if header.method == "minimize" { "corpus " } else { "" };
    let found = format!("Cases from `halfway {group}{}`{}.", header.method, subject.unwrap_or_default());
    // Results that are the spec's rest on no model.
    let assumptions = header.assumptions.iter().filter(|_| header.against != EXACT);
    let assumptions = assumptions.map(|assumption| format!("Assumes: {assumption}"));
    let tolerance = (!tolerance.is_none()).then(|| format!("Tolerance: {tolerance}."));
    [found, format!("Right results: {reference}.")].into_iter().chain(tolerance).chain(assumptions).collect()
}

/// What gives the range of results that a test accepts.
struct Margin {
    tolerance: Tolerance,
    /// The spec, unless the right results stand for the exact values.
    oracle: Option<Oracle>,
}

impl Margin {
    fn around(&self, header: &Header, inputs: &[u128], want: u128) -> Result<Option<(u128, u128)>> {
        Ok(match &self.oracle {
            Some(oracle) => oracle.tolerated(self.tolerance, inputs, want)?,
            None => Comparison::identity(header.signature.result).tolerated(self.tolerance, &[want], want)?,
        })
    }
}

/// What fills in the right results and their flags, where they are needed and not stored.
struct Results<'a> {
    header: &'a Header,
    results: Option<Oracle>,
    flags: Option<FlagSource>,
    margin: Option<Margin>,
}

impl<'a> Results<'a> {
    fn new(
        header: &'a Header,
        format: OutputFormat,
        inputs_only: bool,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let lacks = |column| !inputs_only && !header.has(column);
        let needs_flags =
            lacks(Column::Flags) && matches!(format, OutputFormat::TestFloat | OutputFormat::FpTest);
        let no_results = || {
            Error::new(
                ErrorKind::Corpus,
                "the corpus has neither results nor a spec",
                "export it `--as inputs`",
            )
        };
        let results =
            lacks(Column::Want).then(|| stored::oracle(header)?.ok_or_else(no_results)).transpose()?;
        let flags = needs_flags.then(|| FlagSource::of(header)).transpose();
        let flags = flags.map_err(|error| {
            error.noting(format_args!("{format} needs exception flags; rows and csv do not"))
        })?;
        if flags.is_some() && stored::is_real(&header.against) {
            observer.tell(format_args!(
                "the results are those of {}, and the flags are the spec's",
                header.against
            ));
        }
        Ok(Self { header, results, flags, margin: None })
    }

    fn row<'c>(&self, case: &'c Case, extras: &'c Extras) -> Result<Row<'c>> {
        let (header, inputs) = (self.header, &case.inputs[..]);
        let want = self.results.as_ref().map_or(Ok(case.want), |oracle| oracle.value(inputs))?;
        let flags = self.flags.as_ref().map(|source| source.flags(inputs)).transpose()?.or(extras.flags);
        let cause = header.has(Column::Cause).then(|| extras.cause.as_deref().unwrap_or_default());
        let tolerated =
            self.margin.as_ref().map_or(Ok(None), |margin| margin.around(header, inputs, want))?;
        Ok(Row { inputs, want, tolerated, flags, got: stored::has_got(header).then_some(case.got), cause })
    }
}

/// The IEEE operation that the spec is, if there is a spec and it is one.
fn operation(header: &Header) -> Option<SingleOperation> {
    let oracle = stored::spec(header).ok()??;
    SingleOperation::of(oracle.formula(), header.signature.arity(), oracle.rounding())
}
