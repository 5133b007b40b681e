//! `halfway corpus minimize`: a few vectors that expose every cause and every faulty model.

mod model;
mod save;

use std::path::PathBuf;

use halfway_corpus::Reader;
use halfway_vectors::minimize::{Candidates, Pool, Selection};
use serde_json::json;

use self::model::{Model, evidence, open_models};
use crate::error::{Error, Result, Status};
use crate::output::{self, Report, count, counted};
use crate::progress::Progress;
use crate::runner::columns;

const EXAMPLES: &str = "\
Example:
  halfway corpus minimize found.hwc -o few.hwc
  halfway corpus minimize through-float.hwc unfused.hwc -o fma.hwc

Each vector is run on the model of every corpus, so one may catch several. A real device is never run: a
vector catches it only if its corpus has that vector.";

/// How many times a vector may be run on a model, and perhaps traced: a few seconds' work.
const TRIALS: usize = 100_000;

/// Pick the fewest vectors that expose every cause and every faulty model in the corpora
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The corpora, all of one signature and with the same right results
    #[arg(required = true)]
    corpora: Vec<PathBuf>,

    /// Write the vectors to this corpus
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// With several models, the function that an exported test calls [default: the first kernel]
    #[arg(long, value_name = "NAME", requires = "output")]
    function: Option<String>,

    /// Overwrite an existing corpus
    #[arg(long)]
    force: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let models = open_models(&args.corpora)?;
    let pool = gather(&models)?;
    if pool.faults.is_empty() {
        return Err(Error::new("no corpus holds a case", "give one in which a search found some"));
    }
    let selection = pool.choose();
    if let Some(path) = &args.output {
        save::write(path, args, &models, &pool, &selection)?;
    }
    describe(&models, &pool, &selection).print(args.json)?;
    Ok(Status::Finished)
}

/// Samples the cases of each fault, then finds what else each of them catches.
fn gather(models: &[Model]) -> Result<Pool> {
    let stored = models
        .iter()
        .flat_map(|model| &model.corpora)
        .map(Reader::stored)
        .sum::<std::result::Result<u64, _>>()?;
    let (mut progress, mut done) = (Progress::new(None), 0);
    let mut candidates = Candidates::new(models.len(), TRIALS / models.len());
    for (number, model) in models.iter().enumerate() {
        for batch in model.batches() {
            let batch = batch?;
            for (case, cause) in batch.iter().zip(model.causes(&batch)) {
                candidates.offer(number, &cause, &case.inputs, case.want);
            }
            done += batch.len();
            progress.show(done as f64 / stored as f64, || "tracing the cases to their causes".into());
        }
    }
    let mut pool = candidates.into_pool();
    if models.len() == 1 {
        return Ok(pool);
    }
    let columns =
        columns(models[0].setup.signature().arity(), pool.vectors.iter().map(|(inputs, _)| &inputs[..]));
    let inputs: Vec<_> = columns.iter().map(Vec::as_slice).collect();
    for (number, model) in models.iter().enumerate() {
        model.check_reference(&pool, &inputs)?;
        for (vector, cause) in model.caught_by(&pool, &inputs)? {
            pool.mark(vector, number, &cause);
        }
    }
    Ok(pool)
}

fn describe(models: &[Model], pool: &Pool, selection: &Selection) -> Report {
    let signature = models[0].setup.signature();
    let cases: u64 = pool.faults.iter().map(|fault| fault.cases).sum();
    let catchers = |fault| -> Vec<usize> {
        (0..selection.vectors.len()).filter(|&at| selection.vectors[at].1.contains(&fault)).collect()
    };
    let vectors = selection.vectors.iter().map(|((inputs, want), faults)| {
        json!({ "inputs": output::hex_inputs(signature, inputs), "want": signature.result.hex(*want), "catches": faults })
    });
    let faults = pool.faults.iter().enumerate().map(|(at, fault)| {
        json!({ "model": models[fault.model].name, "cause": fault.cause, "cases": fault.cases, "caught_by": catchers(at) })
    });
    let mut report = Report::default();
    report.set("cases", cases).set("stored", selection.vectors.len()).set("smallest", selection.is_smallest);
    report.set("vectors", vectors.collect::<Vec<_>>()).set("faults", faults.collect::<Vec<_>>());

    let proof = if selection.is_smallest { "no fewer of the cases would do" } else { "the fewest found" };
    report.row("cases", count(cases));
    report.row(
        "faults",
        format_args!(
            "{} in {}",
            counted(pool.faults.len() as u128, "cause"),
            counted(models.len() as u128, "model")
        ),
    );
    report.row("vectors", format_args!("{} ({proof})", selection.vectors.len()));
    let (evidence, assumptions) = evidence(models);
    report.evidence(evidence, &assumptions);
    let labels = |letter, numbers: &[usize]| {
        numbers.iter().map(|at| format!("{letter}{}", at + 1)).collect::<Vec<_>>().join(" ")
    };
    let vectors = selection.vectors.iter().enumerate().map(|(at, ((inputs, want), faults))| {
        vec![
            labels('V', &[at]),
            output::hex_inputs(signature, inputs).join(" "),
            signature.result.hex(*want),
            labels('F', faults),
        ]
    });
    report.table(&["vector", "inputs", "want", "catches"], vectors);
    let faults = pool.faults.iter().enumerate().map(|(at, fault)| {
        vec![labels('F', &[at]), models[fault.model].name.clone(), count(fault.cases), fault.cause.clone()]
    });
    report.table(&["fault", "model", "cases", "cause"], faults);
    report
}
