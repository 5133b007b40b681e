//! `halfway eval`

use std::io::{self, IsTerminal, Write};

use halfway_float::{Rounding, Signature};
use halfway_kernel::Kernel;
use halfway_oracle::Oracle;
use halfway_program::Evidence;
use halfway_search::Side;

use crate::error::{Error, Result, Status};
use crate::options::{self, SubjectOptions};
use crate::output::{self, Report};
use crate::rows::{self, RowReader, Rows};
use crate::runner::Runner;
use crate::setup::{EXACT, Purpose, Target, real};

const EXAMPLES: &str = "\
Example:
  halfway eval reference.cu 0xF8A6 0x3B09 0xB944
  halfway eval reference.cu --on exact 1.5 -2 0x1p-24
  halfway eval reference.cu --on sm_90 < rows.txt";

/// Run a kernel on given inputs, and print the bits of each result
///
/// Without values, each line of standard input is one input, and is answered as it arrives.
/// `--on exact` prints the correctly rounded spec.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    subject: SubjectOptions,

    /// One value for each argument: a bit pattern (0x3C00) or a number (1.5, -2, 0x1.8p3, inf, nan)
    #[arg(value_name = "VALUE")]
    values: Vec<String>,

    /// The spec for `--on exact`
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    spec: Option<String>,

    /// How `--on exact` rounds the spec [default: rn]
    #[arg(long, value_name = "MODE", value_parser = options::rounding())]
    round: Option<Rounding>,

    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let mut report = Report::default();
    let kernel = Kernel::load(&args.subject.kernel)?;
    real::check_cflags(&args.subject, &[&args.subject.on])?;
    report.set("kernel", kernel.name());
    if args.subject.on == EXACT {
        let oracle = open_oracle(&kernel, args, &mut report)?;
        return answer_all(args, oracle.signature(), report, |rows, results| {
            for row in 0..rows.len() {
                let undecided = |error| Error::from(error).with_status(Status::Undecided);
                results.push(
                    oracle
                        .value(&rows.input(row))
                        .map_err(|error| at_row(undecided(error), oracle.signature(), rows, row))?,
                );
            }
            Ok(())
        });
    }
    let side = open_device(&kernel, args, &mut report)?;
    let mut runner = Runner::new(&side);
    answer_all(args, side.signature(), report, |rows, results| {
        let columns: Vec<_> = rows.columns.iter().map(Vec::as_slice).collect();
        for (row, result) in runner.run(&columns)?.into_iter().enumerate() {
            // The scalar evaluator says why a row has no result.
            let result = result.map_or_else(|| side.evaluate(&rows.input(row)), |bits| Ok(Ok(bits)))?;
            let remedy = "guard against it in the kernel, or choose a device that defines it";
            results.push(result.map_err(|why| at_row(Error::new(why, remedy), side.signature(), rows, row))?);
        }
        Ok(())
    })
}

fn open_oracle(kernel: &Kernel, args: &Args, report: &mut Report) -> Result<Oracle> {
    let (formula, rounding) = (kernel.spec(args.spec.as_deref())?, args.round.unwrap_or_default());
    report.set("on", EXACT).set("spec", formula.text()).set("round", rounding.name());
    report.evidence(Evidence::Documented.name(), &[]);
    Ok(Oracle::new(formula, real::signature(kernel, real::LONG_DOUBLE), rounding))
}

fn open_device(kernel: &Kernel, args: &Args, report: &mut Report) -> Result<Side> {
    let Target { device, side, evidence, assumptions } =
        Target::open(kernel, &args.subject.on, &args.subject, Purpose::Inspect)?;
    if args.spec.is_some() || args.round.is_some() {
        output::notice(
            "--spec and --round apply only to `--on exact`; for a device's mode, write --on ieee+rz",
        );
    }
    if evidence == Evidence::Hypothesis {
        output::notice(format_args!("this model of {device} is a hypothesis, not checked on hardware"));
    }
    report.set("on", &device).evidence(evidence.name(), &assumptions);
    Ok(side)
}

/// Reads the inputs and prints their results, which `evaluate` lists up to the first row that has none.
fn answer_all(
    args: &Args,
    signature: &Signature,
    mut report: Report,
    mut evaluate: impl FnMut(&Rows, &mut Vec<u128>) -> Result<()>,
) -> Result {
    let (mut out, mut kept) = (output::stdout(), Vec::new());
    let mut answer = |rows: Rows| -> Result<()> {
        let mut results = Vec::new();
        let outcome = if rows.len() == 0 { Ok(()) } else { evaluate(&rows, &mut results) };
        let mut texts = results.into_iter().map(|bits| signature.result.hex(bits));
        if args.json {
            kept.extend(texts);
        } else {
            texts.try_for_each(|text| writeln!(out, "{text}"))?;
            out.flush()?;
        }
        outcome
    };
    if args.values.is_empty() {
        if io::stdin().is_terminal() {
            output::notice(format_args!("type one input a line for {signature}; Ctrl-D ends"));
        }
        let mut reader = RowReader::new(io::stdin().lock(), signature);
        while let Some(rows) = reader.next()? {
            answer(rows)?;
        }
    } else {
        let columns =
            rows::parse_input(signature, &args.values)?.into_iter().map(|bits| vec![bits]).collect();
        answer(Rows { columns, lines: Vec::new() })?;
    }
    if args.json {
        report.set("results", kept).print(true)?;
    }
    Ok(Status::Finished)
}

/// Names the input, and its line if it has one, in an error.
fn at_row(error: Error, signature: &Signature, rows: &Rows, row: usize) -> Error {
    let error = error.at(format_args!("input {}", output::hex_inputs(signature, &rows.input(row)).join(" ")));
    match rows.lines.get(row) {
        Some(line) => error.at(format_args!("standard input, line {line}")),
        None => error,
    }
}
