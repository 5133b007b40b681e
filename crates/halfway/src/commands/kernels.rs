//! `halfway kernels`

use halfway_kernel::{BuiltinKernel, Kernel, builtins};
use serde_json::{Value, json};

use crate::error::{Error, Result, Status};
use crate::output::{self, Report};
use crate::setup::real;

/// List the built-in kernels, or print the source of one
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway kernels\n  halfway kernels reference > mine.cu")]
pub struct Args {
    /// The kernel whose source to print
    name: Option<String>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let is_chosen = |builtin: &&BuiltinKernel| {
        args.name.as_deref().is_none_or(|name| name == builtin.name() || name == builtin.file_name())
    };
    let chosen: Vec<_> = builtins().iter().filter(is_chosen).collect();
    match (&args.name, chosen.first()) {
        (Some(name), None) => {
            let cause = format!("no built-in kernel is named `{name}`");
            return Err(Error::new(cause, "`halfway kernels` lists them"));
        }
        (Some(_), Some(builtin)) if !args.json => output::print(builtin.source())?,
        _ => {
            let mut report = Report::default();
            if args.json {
                report
                    .set("kernels", chosen.iter().map(|builtin| entry(builtin)).collect::<Result<Vec<_>>>()?);
                report.set("evidence", Value::Null).set("assumptions", json!([]));
            }
            let rows = chosen.iter().map(|builtin| vec![builtin.name().into(), builtin.description().into()]);
            report.table(&["kernel", "what it is"], rows).print(args.json)?;
        }
    }
    Ok(Status::Finished)
}

fn entry(builtin: &BuiltinKernel) -> Result<Value> {
    let kernel = Kernel::load(builtin.name())?;
    Ok(json!({
        "name": builtin.name(),
        "description": builtin.description(),
        "signature": real::signature(&kernel, real::LONG_DOUBLE).to_string(),
        "spec": kernel.spec(None).ok().map(|formula| formula.text().to_owned()),
        "source": builtin.source(),
    }))
}
