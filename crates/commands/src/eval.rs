//! Runs a kernel on given inputs.

use std::io::{self, Read};

use halfway_float::Rounding;
use halfway_oracle::Oracle;
use halfway_program::{Evidence, Topic};
use halfway_search::Side;
use halfway_vectors::{InputReader, ReadError, Vector};
use serde::Serialize;

use crate::runner::{Runner, columns};
use crate::setup::{Purpose, Target, real};
use crate::values::{mode_name, read_input};
use crate::{Against, Basis, Bits, Error, ErrorKind, Observer, Result, Signature, Subject, Value, words};

/// The line of an input that was not read from a text. Lines count from 1.
const NO_LINE: u64 = 0;

/// What to run, and on which inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The kernel and its device.
    pub subject: Subject,
    /// The inputs, each with one value for each argument.
    pub inputs: Vec<Vec<Value>>,
    /// Whether to give the correctly rounded spec, and run no device.
    pub exact: bool,
    /// The spec for `exact`; by default the kernel's own.
    pub spec: Option<String>,
    /// How `exact` rounds the spec; by default to nearest.
    pub round: Option<Rounding>,
    /// What that makes of a result that is too large; by default what a cast to its type does.
    pub overflow: Option<crate::Overflow>,
}

impl Request {
    /// A kernel, with no inputs yet.
    pub fn new(subject: impl Into<Subject>) -> Self {
        Self {
            subject: subject.into(),
            inputs: Vec::new(),
            exact: false,
            spec: None,
            round: None,
            overflow: None,
        }
    }
}

/// The results.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The function's name.
    pub kernel: String,
    /// What gave the results.
    pub on: Against,
    /// The spec, if that did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    /// How it was rounded.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "mode_name")]
    pub round: Option<Rounding>,
    /// What the results rest on.
    #[serde(flatten)]
    pub basis: Basis,
    /// One for each input.
    pub results: Vec<Bits>,
}

/// Runs a kernel on given inputs. An input with no defined or decided result is an error.
pub fn eval(request: &Request, observer: &dyn Observer) -> Result<Outcome> {
    let evaluator = Evaluator::new(request, observer)?;
    let signature = evaluator.own_signature();
    let read = |values: &Vec<Value>| {
        Ok(Vector { line: NO_LINE, inputs: read_input(signature, values, observer)?, ..Vector::default() })
    };
    let rows = request.inputs.iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut results = Vec::new();
    evaluator.answer_vectors(&mut evaluator.answerer(), &rows, &mut results)?;
    Ok(evaluator.outcome(results))
}

/// A kernel that is ready to answer a stream of inputs.
#[derive(Debug)]
pub struct Evaluator {
    kernel: String,
    on: Against,
    basis: Basis,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Spec(Oracle),
    Device(Side),
}

/// Lists the results of some rows, up to the first row that has none.
///
/// It takes one column for each argument. Its error names that row's input.
#[doc(hidden)]
pub type Answerer<'a> = Box<dyn FnMut(&[&[u128]], &mut Vec<u128>) -> Result<()> + 'a>;

impl Evaluator {
    /// Loads the kernel, and opens its device. The request's inputs are not looked at.
    pub fn new(request: &Request, observer: &dyn Observer) -> Result<Self> {
        let Request { subject, exact, spec, round, .. } = request;
        let kernel = subject.load(observer)?;
        real::check_cflags(subject, None)?;
        let name = kernel.name().to_owned();
        if *exact {
            let oracle = Oracle::new(
                kernel.spec(spec.as_deref())?,
                real::signature(&kernel),
                round.unwrap_or_default(),
            )
            .with_overflow(request.overflow);
            let basis = Basis::of(Evidence::Documented);
            return Ok(Self { kernel: name, on: Against::Exact, basis, source: Source::Spec(oracle) });
        }
        let Target { side, basis, .. } =
            Target::open(&kernel, &subject.on, subject, Purpose::Inspect, observer)?;
        if spec.is_some() || round.is_some() {
            observer.notice(
                "--spec and --round apply only to `--on exact`; for a device's mode, write --on ieee+rz",
            );
        }
        // The results are often read without the rest of the outcome, so a guess is told as a notice too.
        let guesses: Vec<_> =
            basis.assumptions.iter().filter(|one| *one.topic() == Topic::Compiler).collect();
        guesses.iter().for_each(|guess| observer.tell(guess));
        let is_of_chip = guesses.is_empty() || guesses.len() < basis.assumptions.len();
        if basis.evidence == Evidence::Hypothesis && is_of_chip {
            observer.tell(format_args!(
                "this result on {} rests on a hypothesis that has not been checked",
                subject.on
            ));
        }
        Ok(Self {
            kernel: name,
            on: Against::Device(subject.on.clone()),
            basis,
            source: Source::Device(side),
        })
    }

    /// The arguments and the result.
    pub fn signature(&self) -> Signature {
        Signature(self.own_signature().clone())
    }

    fn own_signature(&self) -> &halfway_float::Signature {
        match &self.source {
            Source::Spec(oracle) => oracle.signature(),
            Source::Device(side) => side.signature(),
        }
    }

    /// Reads one input a line from `rows`, and gives `each` the results of as many as have arrived. So the
    /// writer may wait for an answer before it sends more. The lines before a bad one are answered.
    pub fn answer_rows(
        &self,
        rows: impl Read,
        observer: &dyn Observer,
        mut each: impl FnMut(&[Bits]) -> io::Result<()>,
    ) -> Result<()> {
        let mut reader = InputReader::new(rows, self.own_signature()).map_err(unreadable)?;
        let (mut answer, mut results) = (self.answerer(), Vec::new());
        loop {
            let batch = reader.next_batch();
            reader.take_notices().iter().for_each(|notice| observer.notice(notice));
            let Some(rows) = batch.map_err(unreadable)? else { return Ok(()) };
            observer.go_on()?;
            results.clear();
            let answered = self.answer_vectors(&mut answer, &rows, &mut results);
            each(&results)?;
            answered?;
        }
    }

    /// The outcome that has these results.
    pub fn outcome(&self, results: Vec<Bits>) -> Outcome {
        let oracle = match &self.source {
            Source::Spec(oracle) => Some(oracle),
            Source::Device(_) => None,
        };
        Outcome {
            kernel: self.kernel.clone(),
            on: self.on.clone(),
            spec: oracle.map(|oracle| oracle.formula().text().to_owned()),
            round: oracle.map(Oracle::rounding),
            basis: self.basis.clone(),
            results,
        }
    }

    /// What answers inputs on one thread.
    #[doc(hidden)]
    pub fn answerer(&self) -> Answerer<'_> {
        let row =
            |columns: &[&[u128]], at: usize| columns.iter().map(|column| column[at]).collect::<Vec<_>>();
        let at_input = |error: Error, inputs: &[u128]| {
            error.at(format_args!("input {}", words::input(self.own_signature(), inputs)))
        };
        match &self.source {
            Source::Spec(oracle) => Box::new(move |columns, results| {
                for inputs in (0..columns[0].len()).map(|at| row(columns, at)) {
                    results.push(oracle.value(&inputs).map_err(|error| at_input(error.into(), &inputs))?);
                }
                Ok(())
            }),
            Source::Device(side) => {
                let mut runner = Runner::new(side);
                // The scalar evaluator says why a row has no result.
                let settle = move |inputs: Vec<u128>| {
                    let remedy = "guard against it in the kernel, or choose a device that defines it";
                    let undefined = |why| at_input(Error::new(ErrorKind::Undefined, why, remedy), &inputs);
                    side.evaluate(&inputs)?.map_err(undefined)
                };
                Box::new(move |columns, results| {
                    if columns[0].is_empty() {
                        return Ok(());
                    }
                    for (at, result) in runner.run(columns)?.into_iter().enumerate() {
                        results.push(result.map_or_else(|| settle(row(columns, at)), Ok)?);
                    }
                    Ok(())
                })
            }
        }
    }

    /// Answers rows, and names the line of one that has no result.
    fn answer_vectors(&self, answer: &mut Answerer, rows: &[Vector], results: &mut Vec<Bits>) -> Result<()> {
        let signature = self.own_signature();
        let columns = columns(signature.arity(), rows.iter().map(|row| &row.inputs[..]));
        let mut patterns = Vec::new();
        let answered = answer(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut patterns);
        results.extend(patterns.iter().map(|&bits| Bits::new(signature.result, bits)));
        answered.map_err(|error| match (error.kind(), rows[patterns.len()].line) {
            // A device fails on a whole batch.
            (ErrorKind::Device, _) | (_, NO_LINE) => error,
            (_, line) => at_line(error, line),
        })
    }
}

fn at_line(error: Error, line: u64) -> Error {
    error.at(format_args!("standard input, line {line}"))
}

fn unreadable(error: ReadError) -> Error {
    match error {
        ReadError::Line { line, message } => at_line(ReadError::File(message).into(), line),
        whole => Error::from(whole).at("standard input"),
    }
}
