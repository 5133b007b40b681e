//! `halfway export`: a corpus as vectors for other tools.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use halfway_corpus::{Case, Column, Extras, Header, Reader};
use halfway_oracle::Oracle;
use halfway_vectors::{Export, OutputFormat, Row, SingleOperation, VectorWriter};

use crate::error::{Error, Result, Status};
use crate::output::{self, count};
use crate::setup::{EXACT, spec_text};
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
    let mut results = Results::new(header, format, inputs_only)?;
    let export = Export {
        name: stored::function_name(header),
        function: args.function.clone(),
        signature: header.signature.clone(),
        provenance: provenance(header),
        operation: results.operation(),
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
                writer.write(&results.row(&case, &extras)?, &mut out)?;
                left -= 1;
            }
        }
        Ok(writer.finish(&mut out)?)
    })?;
    results.give_notices();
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
    let found = format!("Cases from `halfway {}`{}.", header.method, subject.unwrap_or_default());
    let assumptions = header.assumptions.iter().map(|assumption| format!("Assumes: {assumption}"));
    [found, format!("Right results: {reference}.")].into_iter().chain(assumptions).collect()
}

/// Where each case's right result and its flags come from.
struct Results<'a> {
    header: &'a Header,
    oracle: Option<Oracle>,
    needs_result: bool,
    needs_flags: bool,
    /// The cases whose stored result is not the spec's.
    departures: u64,
}

impl<'a> Results<'a> {
    fn new(header: &'a Header, format: OutputFormat, inputs_only: bool) -> Result<Self> {
        let needs_flags = !inputs_only && matches!(format, OutputFormat::TestFloat | OutputFormat::FpTest);
        let is_needed =
            needs_flags && !header.has(Column::Flags) || !inputs_only && !header.has(Column::Want);
        let oracle = match stored::spec(header) {
            Ok(None) if is_needed => Err(Error::new("the corpus has no spec", "search again with --spec")),
            Err(_) if !is_needed => Ok(None),
            oracle => oracle,
        };
        let note =
            format_args!("{format} takes what the corpus lacks from the spec; `--as inputs` needs none");
        let oracle = oracle.map_err(|error| error.noting(note))?;
        Ok(Self { header, oracle, needs_result: !inputs_only, needs_flags, departures: 0 })
    }

    fn operation(&self) -> Option<SingleOperation> {
        let oracle = self.oracle.as_ref()?;
        SingleOperation::of(oracle.formula(), self.header.signature.arity(), oracle.rounding())
    }

    fn row<'c>(&mut self, case: &'c Case, extras: &'c Extras) -> Result<Row<'c>> {
        let header = self.header;
        let undecided =
            |error| Error::from(error).at(output::hex_inputs(&header.signature, &case.inputs).join(" "));
        let want = match &self.oracle {
            Some(oracle) if self.needs_result && !header.has(Column::Want) => {
                oracle.value(&case.inputs).map_err(undecided)?
            }
            _ => case.want,
        };
        let flags = match (extras.flags, &self.oracle) {
            (None, Some(oracle)) if self.needs_flags => {
                let right = oracle.round(&case.inputs).map_err(undecided)?;
                self.departures += u64::from(!header.signature.result.agree(right.bits, want, false));
                Some(right.flags)
            }
            (flags, _) => flags,
        };
        let cause = header.has(Column::Cause).then(|| extras.cause.as_deref().unwrap_or_default());
        Ok(Row { inputs: &case.inputs, want, flags, got: header.has(Column::Got).then_some(case.got), cause })
    }

    fn give_notices(&self) {
        if self.departures > 0 {
            output::notice(format_args!(
                "the results are those of {} and the flags are the spec's, whose result differs in {} cases",
                self.header.against,
                count(self.departures)
            ));
        }
    }
}
