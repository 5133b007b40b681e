//! `halfway export`: a corpus as vectors for other tools.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use halfway_corpus::{Case, Column, Extras, Header, Reader};
use halfway_oracle::Oracle;
use halfway_vectors::{Export, OutputFormat, Row, SingleOperation, VectorWriter};

use crate::error::{Error, Result, Status};
use crate::output::{self, count};
use crate::setup::{EXACT, real, spec_text};
use crate::stored::FlagSource;
use crate::{stored, vector_file};

const EXAMPLES: &str = "\
Example:
  halfway export found.hwc --as testfloat
  halfway export few.hwc --as c -o test.c
  halfway export found.hwc --as csv --inputs-only

Data: rows, testfloat, fptest, wc, csv, jsonl, npy, and inputs (rows of the inputs alone).
Tests that are ready to run: c, cuda, rust, pytest, wast.";

/// A test with more vectors than this is slow to compile, and no better than a minimised one.
const LARGE_TEST: u64 = 10_000;
/// The name of [`OutputFormat::Rows`] with `--inputs-only`.
const INPUTS: &str = "inputs";

/// Write a corpus as vectors for other tools, or as a test that is ready to run
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The corpus
    corpus: PathBuf,

    /// The format
    #[arg(long = "as", value_name = "FORMAT", value_parser = format())]
    format: (OutputFormat, bool),

    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Leave out the results, to run the inputs elsewhere; `halfway check --observed` tests what comes back
    #[arg(long)]
    inputs_only: bool,

    /// Write only the first N cases
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// The function that a test calls, such as fmaf, f32::mul_add or math.exp [default: the kernel's name]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

/// A format, and whether its name asks for the inputs alone.
fn format() -> impl TypedValueParser<Value = (OutputFormat, bool)> {
    PossibleValuesParser::new(OutputFormat::ALL.map(OutputFormat::name).into_iter().chain([INPUTS])).map(
        |name| OutputFormat::from_name(&name).map_or((OutputFormat::Rows, true), |format| (format, false)),
    )
}

pub fn run(args: &Args) -> Result {
    let corpus = Reader::open(&args.corpus)?;
    let (header, (format, inputs_only)) = (corpus.header(), args.format);
    let inputs_only = inputs_only || args.inputs_only || format == OutputFormat::Wc;
    let results = Results::new(header, format, inputs_only)?;
    let export = Export {
        name: stored::function_name(header),
        function: args.function.clone(),
        signature: header.signature.clone(),
        provenance: provenance(header),
        operation: operation(header),
        dynamic_rounding: match header.kernel {
            Some(_) => stored::device_rounding(&header.on).unwrap_or_default(),
            None => header.rounding,
        },
        nan_bits: header.nan_bits,
        inputs_only,
        count: corpus.stored()?.min(args.limit.unwrap_or(u64::MAX)),
    };
    let mut writer = VectorWriter::new(format, &export)?;
    give_notices(&corpus, format, &export);
    vector_file::write_to(args.output.as_deref(), |mut out| {
        let mut left = export.count;
        let mut batches = corpus.batches();
        while left > 0
            && let Some(batch) = batches.next().transpose()?
        {
            for row in 0..batch.len().min(left.try_into().unwrap_or(usize::MAX)) {
                let (case, extras) = (batch.case(row), batch.extras(row));
                let at_case =
                    |error: Error| error.at(output::hex_inputs(&header.signature, &case.inputs).join(" "));
                writer.write(&results.row(&case, &extras).map_err(at_case)?, &mut out)?;
                left -= 1;
            }
        }
        Ok(writer.finish(&mut out)?)
    })?;
    Ok(Status::Finished)
}

fn give_notices(corpus: &Reader, format: OutputFormat, export: &Export) {
    let found = corpus.summary().disagreements;
    if export.count == 0 {
        output::notice("there are no cases to write");
    } else if u128::from(export.count) < found {
        output::notice(format_args!(
            "writing {} of the {} cases that were found",
            count(export.count),
            count(found)
        ));
    }
    if format.is_test() && export.count > LARGE_TEST {
        output::notice(
            "this test is large; `halfway corpus minimize` picks a few cases that show every cause",
        );
    }
}

fn provenance(header: &Header) -> Vec<String> {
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
    [found, format!("Right results: {reference}.")].into_iter().chain(assumptions).collect()
}

/// What fills in the right results and their flags, where they are needed and not stored.
struct Results<'a> {
    header: &'a Header,
    results: Option<Oracle>,
    flags: Option<FlagSource>,
}

impl<'a> Results<'a> {
    fn new(header: &'a Header, format: OutputFormat, inputs_only: bool) -> Result<Self> {
        let lacks = |column| !inputs_only && !header.has(column);
        let needs_flags =
            lacks(Column::Flags) && matches!(format, OutputFormat::TestFloat | OutputFormat::FpTest);
        let no_results =
            || Error::new("the corpus has neither results nor a spec", "export it `--as inputs`");
        let results =
            lacks(Column::Want).then(|| stored::oracle(header)?.ok_or_else(no_results)).transpose()?;
        let flags = needs_flags.then(|| FlagSource::of(header)).transpose();
        let flags = flags.map_err(|error| {
            error.noting(format_args!("{format} needs exception flags; rows and csv do not"))
        })?;
        if flags.is_some() && real::is_real(&header.against) {
            output::notice(format_args!(
                "the results are those of {}, and the flags are the spec's",
                header.against
            ));
        }
        Ok(Self { header, results, flags })
    }

    fn row<'c>(&self, case: &'c Case, extras: &'c Extras) -> Result<Row<'c>> {
        let (header, inputs) = (self.header, &case.inputs[..]);
        let want = self.results.as_ref().map_or(Ok(case.want), |oracle| oracle.value(inputs))?;
        let flags = self.flags.as_ref().map(|source| source.flags(inputs)).transpose()?.or(extras.flags);
        let cause = header.has(Column::Cause).then(|| extras.cause.as_deref().unwrap_or_default());
        Ok(Row { inputs, want, flags, got: stored::has_got(header).then_some(case.got), cause })
    }
}

/// The IEEE operation that the spec is, if there is a spec and it is one.
fn operation(header: &Header) -> Option<SingleOperation> {
    let oracle = stored::spec(header).ok()??;
    SingleOperation::of(oracle.formula(), header.signature.arity(), oracle.rounding())
}
