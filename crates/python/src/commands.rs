//! Each command: from its keyword options to its request, and from its outcome to JSON and text.

use std::num::NonZeroU128;
use std::path::PathBuf;

use halfway_cli::describe;
use halfway_commands::export::OutputFormat;
use halfway_commands::words::{Text, counted};
use halfway_commands::{self as commands, Destination, Error, Value, corpus, embed};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::fields::Words;
use crate::job::{Finished, Link, Work};
use crate::options::Options;
use crate::{arrays, matmul};

/// Reads a command's options.
pub fn read(command: &str, options: &Options) -> PyResult<Work> {
    match command {
        "sweep" => sweep(options),
        "hunt" => hunt(options),
        "hard" => hard(options),
        "prove" => prove(options),
        "explain" => explain(options),
        "check" => check(options),
        "identify" => identify(options),
        "suite" => suite(options),
        "start_suite" => start_suite(options),
        "vectors" => vectors(options),
        "export" => export(options),
        "report" => report(options),
        "devices" => work(|_| described(&commands::devices(), describe::devices)),
        "kernels" => {
            let name: Option<String> = options.get("name")?;
            work(move |_| described(&commands::kernels(name.as_deref())?, describe::kernels))
        }
        "info" => info(options),
        "verify" => verify(options),
        "merge" => merge(options),
        "diff" => diff(options),
        "minimize" => minimize(options),
        "open" => arrays::cases(options),
        "evaluate" => arrays::evaluate(options),
        "matmul" => matmul::read(options),
        _ => Err(PyValueError::new_err(format!("there is no command `{command}`"))),
    }
}

pub fn work(run: impl FnOnce(&Link) -> Result<Finished, Error> + Send + 'static) -> PyResult<Work> {
    Ok(Box::new(run))
}

fn described<T: serde::Serialize>(outcome: &T, words: impl FnOnce(&T) -> Text) -> Result<Finished, Error> {
    Finished::new(outcome, &words(outcome))
}

fn sweep(options: &Options) -> PyResult<Work> {
    let mut request = commands::sweep::Request::new(options.subject()?);
    request.reference = options.reference()?;
    request.tolerance = options.tolerance()?;
    request.exceptions = options.exceptions()?;
    request.ranges = options.or_default("ranges")?;
    request.count_only = options.or_default("count_only")?;
    request.no_reduce = options.or_default("no_reduce")?;
    request.engine = options.engine()?;
    let told;
    (request.search, told) = options.search()?;
    work(move |link| {
        described(&commands::sweep(&request, link)?, |outcome| describe::sweep(outcome, &told, None))
    })
}

fn hunt(options: &Options) -> PyResult<Work> {
    let mut request = commands::hunt::Request::new(options.subject()?);
    request.reference = options.reference()?;
    request.tolerance = options.tolerance()?;
    request.exceptions = options.exceptions()?;
    request.ranges = options.or_default("ranges")?;
    request.budget = options.duration("budget")?;
    request.candidates = options.count("candidates")?;
    request.maximize = options.or_default("maximize")?;
    request.seed = options.or_default("seed")?;
    request.generators = options.or_default("generators")?;
    let told;
    (request.search, told) = options.search()?;
    work(move |link| {
        described(&commands::hunt(&request, link)?, |outcome| describe::hunt(outcome, &told, None))
    })
}

fn hard(options: &Options) -> PyResult<Work> {
    use commands::hard::{Method, Request};
    let mut request = Request::new(options.required::<String>("formula")?, options.required("bits")?);
    request.format = options.parsed("format")?.unwrap_or(request.format);
    request.ranges = options.or_default("ranges")?;
    let methods = Method::ALL.map(|method| (method.name(), method));
    request.method = options.choice("method", &methods)?.unwrap_or(request.method);
    request.engine = options.engine()?;
    request.round = options.rounding()?.unwrap_or(request.round);
    request.exact = options.or_default("exact")?;
    request.skip_floods = options.or_default("skip_floods")?;
    request.progression = options.get("progression")?;
    if let Some(count) = options.get::<NonZeroU128>("progressions")? {
        request
            .progression
            .as_ref()
            .ok_or_else(|| PyValueError::new_err("`progressions` needs `progression`"))?;
        request.progressions = count;
    }
    let told;
    (request.search, told) = options.search()?;
    work(move |link| {
        let mut outcome = commands::hard(&request, link)?;
        let text = describe::hard(&outcome, &told)?;
        // Python reads them from the corpus, as arrays.
        outcome.cases.clear();
        Finished::new(&outcome, &text)
    })
}

fn prove(options: &Options) -> PyResult<Work> {
    use commands::prove::{Allowance, Request};
    let mut request = Request::new(options.subject()?);
    request.reference = options.reference()?;
    request.ranges = options.or_default("ranges")?;
    request.conditions = options.or_default("where")?;
    request.measure = options.parsed("measure")?;
    request.max_ulp = options.get("max_ulp")?;
    request.max_abs = options.get("max_abs")?;
    request.max_rel = options.get("max_rel")?;
    request.max_terms = options.get("max_terms")?;
    let allowances: Vec<(String, f64)> = options.or_default("approx_ulp")?;
    request.approx_ulp =
        allowances.into_iter().map(|(instruction, ulps)| Allowance { instruction, ulps }).collect();
    request.certificate = options.get("certificate")?;
    request.budget = options.duration("budget")?.unwrap_or(request.budget);
    request.tolerance = options.get("tolerance")?.unwrap_or(request.tolerance);
    request.no_exhaustion = options.or_default("no_exhaustion")?;
    request.max_exceptions = options.get("max_exceptions")?.unwrap_or(request.max_exceptions);
    request.threads = options.threads()?;
    work(move |link| described(&commands::prove(&request, link)?, |outcome| describe::prove(outcome, None)))
}

/// A value as text, or as the one word of a type.
#[derive(FromPyObject)]
enum Given {
    Text(String),
    Typed(Words),
}

fn explain(options: &Options) -> PyResult<Work> {
    let mut input = Vec::new();
    for value in options.required::<Vec<Given>>("input")? {
        match value {
            Given::Text(text) => input.push(Value::Text(text)),
            Given::Typed(words) => {
                input.extend((0..words.len()).map(|at| Value::Number(embed::bits(words.ty, words.get(at)))));
            }
        }
    }
    let mut request = commands::explain::Request::new(options.subject()?, input);
    request.reference = options.reference()?;
    work(move |link| described(&commands::explain(&request, link)?, describe::explain))
}

fn check(options: &Options) -> PyResult<Work> {
    use commands::check::{FlagPolicy, Request};
    let device = options.device()?;
    let observed = options.or_default("observed")?;
    if observed && device.is_some() {
        return Err(PyValueError::new_err(
            "`observed` runs no device, so it does not go with `on` or a function",
        ));
    }
    let mut request = Request::new(options.subject_on(device)?, options.required::<PathBuf>("file")?);
    request.reference = options.reference()?;
    request.tolerance = options.tolerance()?;
    request.vectors = options.vectors(request.vectors)?;
    request.observed = observed;
    let policies =
        [("auto", FlagPolicy::Auto), ("compare", FlagPolicy::Compare), ("ignore", FlagPolicy::Ignore)];
    request.flags = options.choice("flags", &policies)?.unwrap_or_default();
    request.junit = options.get("junit")?;
    work(move |link| described(&commands::check(&request, link)?, describe::check))
}

fn identify(options: &Options) -> PyResult<Work> {
    use commands::identify::Request;
    let kernel = options.required_kernel()?;
    let mut request = match options.get::<PathBuf>("file")? {
        Some(file) => Request::new(kernel, file),
        None => Request::without_results(kernel),
    };
    request.vectors = options.vectors(request.vectors)?;
    request.include_folders = options.or_default("include_folders")?;
    request.defines = options.or_default("defines")?;
    request.nan_bits = options.or_default("nan_bits")?;
    request.junit = options.get("junit")?;
    request.inputs = options.get("inputs")?;
    work(move |link| described(&commands::identify(&request, link)?, describe::identify))
}

fn suite(options: &Options) -> PyResult<Work> {
    use commands::suite::{Outcome, Request};
    let mut request = Request::new(options.required::<PathBuf>("file")?);
    request.only = options.or_default("only")?;
    request.baseline = options.get("baseline")?;
    request.update_baseline = options.or_default("update_baseline")?;
    request.markdown = options.get("markdown")?;
    request.junit = options.get("junit")?;
    request.threads = options.threads()?;
    work(move |link| described(&commands::suite(&request, link)?, Outcome::text))
}

fn start_suite(options: &Options) -> PyResult<Work> {
    let file: PathBuf = options.required("file")?;
    let library: PathBuf = options.required("library")?;
    work(move |_| Finished::new(&commands::suite::start(file, library)?, &Text::default()))
}

/// The form that `--as` names, and whether the results are left out.
fn form(options: &Options) -> PyResult<Option<(OutputFormat, bool)>> {
    let named = OutputFormat::ALL.map(|format| (format.name(), (format, false)));
    let form = options.choice("form", &[&named[..], &[("inputs", (OutputFormat::Rows, true))]].concat())?;
    let Some((format, is_named_inputs)) = form else { return Ok(None) };
    Ok(Some((format, options.or_default::<bool>("inputs_only")? || is_named_inputs)))
}

/// Has `write` fill the file of the option `output`, or else the job's data.
fn document(
    options: &Options,
    write: impl FnOnce(Destination, &Link) -> Result<(), Error> + Send + 'static,
) -> PyResult<Work> {
    let output: Option<PathBuf> = options.get("output")?;
    work(move |link| {
        let mut data = Vec::new();
        write(output.as_deref().map_or(Destination::Writer(&mut data), Destination::File), link)?;
        Ok(Finished { data, ..Finished::default() })
    })
}

fn vectors(options: &Options) -> PyResult<Work> {
    let (formula, format): (String, String) = (options.required("formula")?, options.required("format")?);
    let mut request = commands::vectors::Request::new(formula, format);
    request.to = options.get("to")?;
    request.round = options.rounding()?.unwrap_or(request.round);
    request.overflow = options.overflow()?;
    request.count = options.count("count")?.map_or(request.count, |count| count as usize);
    let Some(form) = form(options)? else { return arrays::vectors(request) };
    (request.form, request.inputs_only) = form;
    request.function = options.get("function")?;
    document(options, move |to, link| commands::vectors(&request, to, link).map(drop))
}

fn export(options: &Options) -> PyResult<Work> {
    let (format, inputs_only) = form(options)?.ok_or_else(|| PyValueError::new_err("`form` is required"))?;
    let mut request = commands::export::Request::new(options.required::<PathBuf>("corpus")?, format);
    request.inputs_only = inputs_only;
    request.limit = options.get("limit")?;
    request.function = options.get("function")?;
    document(options, move |to, link| commands::export(&request, to, link).map(drop))
}

fn report(options: &Options) -> PyResult<Work> {
    let path: PathBuf = options.required("corpus")?;
    document(options, move |to, link| commands::report(path, to, link))
}

fn info(options: &Options) -> PyResult<Work> {
    let path: PathBuf = options.required("corpus")?;
    work(move |_| described(&corpus::info(&path)?, |info| describe::info(info, &path)))
}

fn verify(options: &Options) -> PyResult<Work> {
    let mut request = corpus::verify::Request::new(options.required::<PathBuf>("corpus")?);
    request.salvage = options.get("salvage")?;
    request.force = options.or_default("force")?;
    work(move |_| {
        let mut outcome = corpus::verify(&request)?;
        outcome.salvage_error.take().map_or(Ok(()), Err)?;
        described(&outcome, |outcome| describe::verify(outcome, &request))
    })
}

fn merge(options: &Options) -> PyResult<Work> {
    let shards: Vec<PathBuf> = options.required("corpora")?;
    let output: PathBuf = options.required("output")?;
    let force = options.or_default("force")?;
    work(move |link| {
        let merged = corpus::merge(&shards, &output, force)?;
        let lacking = merged.missing.len() + merged.unfinished.len();
        if lacking > 0 {
            let shards = counted(lacking as u128, "shard");
            commands::Observer::warning(
                link,
                &format!("the merge is incomplete: it lacks all or part of {shards}"),
            );
        }
        described(&merged, |merged| describe::info(merged, &output))
    })
}

fn diff(options: &Options) -> PyResult<Work> {
    let first: PathBuf = options.required("first")?;
    let second: PathBuf = options.required("second")?;
    let limit = options.required("limit")?;
    work(move |_| {
        described(&corpus::diff(&first, &second, limit)?, |outcome| describe::diff(outcome, &first, &second))
    })
}

fn minimize(options: &Options) -> PyResult<Work> {
    let mut request = corpus::minimize::Request::new(options.required::<Vec<PathBuf>>("corpora")?);
    request.output = options.get("output")?;
    request.force = options.or_default("force")?;
    request.function = options.get("function")?;
    work(move |link| described(&corpus::minimize(&request, link)?, describe::minimize))
}
