//! `halfway eval`

use std::io::{self, Write};
use std::sync::Arc;

use halfway_engine::{Batch, Isa, RealDevice};
use halfway_float::{Rounding, Signature};
use halfway_kernel::Kernel;
use halfway_oracle::Oracle;
use halfway_program::{Builder, Evidence, Program};
use halfway_search::Side;

use crate::error::{Error, Result, Status};
use crate::options::{self, SubjectOptions};
use crate::output::{self, Report};
use crate::rows::{self, RowReader, Rows};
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
    let mut evaluator = Evaluator::open(args, &mut report)?;
    let signature = evaluator.signature().clone();
    let (mut out, mut kept) = (output::stdout(), Vec::new());
    let mut answer = |rows: Rows| -> Result<()> {
        let mut results = Vec::new();
        let outcome = evaluator.run(&rows, &mut results);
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
        let mut reader = RowReader::new(io::stdin().lock(), &signature);
        while let Some(rows) = reader.next()? {
            answer(rows)?;
        }
    } else {
        let columns =
            rows::parse_input(&signature, &args.values)?.into_iter().map(|bits| vec![bits]).collect();
        answer(Rows { columns, lines: Vec::new() })?;
    }
    if args.json {
        report.set("results", kept).print(true)?;
    }
    Ok(Status::Finished)
}

enum Evaluator {
    Exact(Oracle),
    Real(Arc<dyn RealDevice>),
    /// A program, and its vector form, whose second output marks the undefined rows.
    Model(Program, Box<Batch>),
}

impl Evaluator {
    fn open(args: &Args, report: &mut Report) -> Result<Self> {
        let kernel = Kernel::load(&args.subject.kernel)?;
        real::check_cflags(&args.subject, &[&args.subject.on])?;
        report.set("kernel", kernel.name());
        if args.subject.on == EXACT {
            let (formula, rounding) = (kernel.spec(args.spec.as_deref())?, args.round.unwrap_or_default());
            report.set("on", EXACT).set("spec", formula.text()).set("round", rounding.name());
            report.evidence(Evidence::Documented.name(), &[]);
            let signature = real::signature(&kernel, real::LONG_DOUBLE);
            return Ok(Self::Exact(Oracle::new(formula, signature, rounding)));
        }
        let target = Target::open(&kernel, &args.subject.on, &args.subject, Purpose::Inspect)?;
        if args.spec.is_some() || args.round.is_some() {
            output::notice(
                "--spec and --round apply only to `--on exact`; for a device's mode, write --on ieee+rz",
            );
        }
        if target.evidence == Evidence::Hypothesis {
            output::notice(format_args!(
                "this model of {} is a hypothesis, not checked on hardware",
                target.device
            ));
        }
        report.set("on", &target.device).evidence(target.evidence.name(), &target.assumptions);
        Ok(match target.side {
            Side::Real(device) => Self::Real(device),
            Side::Model(program) => {
                let mut builder = Builder::new(program.signature().parameters.clone());
                let arguments = builder.arguments();
                let result = builder.inline(&program, &arguments);
                let undefined = builder.take_guards();
                let batch = Batch::new(&builder.finish_all(&[result, undefined]), Isa::best());
                Self::Model(program, Box::new(batch))
            }
        })
    }

    fn signature(&self) -> &Signature {
        match self {
            Self::Exact(oracle) => oracle.signature(),
            Self::Real(device) => device.signature(),
            Self::Model(program, _) => program.signature(),
        }
    }

    /// Fills `results`, up to the first row that has none.
    fn run(&mut self, rows: &Rows, results: &mut Vec<u128>) -> Result<()> {
        let columns: Vec<&[u128]> = rows.columns.iter().map(Vec::as_slice).collect();
        let input = |row: usize| columns.iter().map(|column| column[row]).collect::<Vec<_>>();
        let outcome = match self {
            _ if columns[0].is_empty() => Ok(()),
            Self::Real(device) => {
                return Ok(device.run(&columns, results).inspect_err(|_| results.clear())?);
            }
            Self::Exact(oracle) => (0..columns[0].len())
                .try_for_each(|row| oracle.value(&input(row)).map(|bits| results.push(bits)))
                .map_err(|undecided| Error::from(undecided).with_status(Status::Undecided)),
            Self::Model(program, batch) => {
                let mut outputs = Vec::new();
                batch.run(&columns, &mut outputs);
                let mut lanes = outputs[0].iter().zip(&outputs[1]).enumerate();
                let remedy = "guard against it in the kernel, or choose a device that defines it";
                lanes.try_for_each(|(row, (&bits, &undefined))| {
                    let result = if undefined == 0 { Ok(bits) } else { program.evaluate(&input(row)) };
                    result.map(|bits| results.push(bits)).map_err(|undefined| Error::new(undefined, remedy))
                })
            }
        };
        outcome.map_err(|error| {
            let values = output::hex_inputs(self.signature(), &input(results.len())).join(" ");
            let error = error.at(format_args!("input {values}"));
            match rows.lines.get(results.len()) {
                Some(line) => error.at(format_args!("standard input, line {line}")),
                None => error,
            }
        })
    }
}
