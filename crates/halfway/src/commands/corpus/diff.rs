//! `halfway corpus diff`.

use std::path::PathBuf;

use halfway_corpus::{Case, Change, Diff, Reader};
use halfway_float::Signature;
use serde_json::{Value, json};

use crate::error::{Result, Status};
use crate::output::{Report, case_json, case_text, count};

/// Show which cases two corpora do not share
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway corpus diff before.hwc after.hwc")]
pub struct Args {
    /// The first corpus; its cases are marked <
    first: PathBuf,

    /// The second corpus; its cases are marked >
    second: PathBuf,

    /// Show the first N changes; the counts cover all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,

    /// Exit with status 1 if the cases differ
    #[arg(long)]
    deny: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let (first, second) = (Reader::open(&args.first)?, Reader::open(&args.second)?);
    let mut diff = Diff::new(&first, &second)?;
    let (mut counts, mut shown) = ([0_u64; 3], Vec::new());
    for change in &mut diff {
        let change = change?;
        counts[match change {
            Change::OnlyFirst(_) => 0,
            Change::OnlySecond(_) => 1,
            Change::Results(..) => 2,
        }] += 1;
        shown.extend(Some(change).filter(|_| shown.len() < args.limit));
    }
    let [only_first, only_second, changed] = counts;
    let is_identical = counts == [0; 3];

    let mut report = Report::default();
    report.set("identical", is_identical).set("same", diff.same()).set("changed", changed);
    report.set("only_first", only_first).set("only_second", only_second);
    report.row("in both", count(diff.same()));
    report.row("only in <", format_args!("{} ({})", count(only_first), args.first.display()));
    report.row("only in >", format_args!("{} ({})", count(only_second), args.second.display()));
    report.row("other results", count(changed));
    describe_searches([&first, &second], &mut report)?;
    describe_changes(&shown, &first.header().signature, &mut report);
    report.print(args.json)?;
    Ok(if args.deny && !is_identical { Status::ClaimFailed } else { Status::Finished })
}

/// How the searches differ, and why a case that one lacks may yet exist.
fn describe_searches(readers: [&Reader; 2], report: &mut Report) -> Result<()> {
    let [first, second] = readers.map(Reader::header);
    let differences: Vec<_> = first.differences(second).iter().map(ToString::to_string).collect();
    let mut caveats = Vec::new();
    for reader in readers {
        let (name, stored, found) =
            (reader.path().display(), reader.stored()?, reader.summary().disagreements);
        if u128::from(stored) < found {
            caveats.push(format!("{name} stores only {} of its {} cases", count(stored), count(found)));
        } else if !reader.is_complete() {
            caveats.push(format!("{name} does not cover all of its domain"));
        }
    }
    differences.iter().for_each(|difference| _ = report.row("search", difference));
    caveats.iter().for_each(|caveat| {
        _ = report.row("caveat", format_args!("{caveat}, so a case that it lacks may exist"))
    });
    let mut assumptions = first.assumptions.clone();
    assumptions.extend(second.assumptions.iter().filter(|one| !first.assumptions.contains(one)).cloned());
    let strength =
        |evidence: &&String| ["documented", "emulated", "measured"].iter().position(|name| name == evidence);
    report.set("differences", differences).set("caveats", caveats).set("assumptions", assumptions);
    report.set("evidence", std::cmp::min_by_key(&first.evidence, &second.evidence, strength));
    Ok(())
}

fn describe_changes(changes: &[Change], signature: &Signature, report: &mut Report) {
    let mut examples: Vec<Value> = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        let sides = match change {
            Change::OnlyFirst(case) => [Some(case), None],
            Change::OnlySecond(case) => [None, Some(case)],
            Change::Results(first, second) => [Some(first), Some(second)],
        };
        if at == 0 {
            report.gap();
        }
        for (mark, Case { inputs, got, want }) in
            ['<', '>'].iter().zip(sides).filter_map(|(mark, case)| Some((mark, case?)))
        {
            report.line(format_args!("{mark} {}", case_text(signature, inputs, *got, *want)));
        }
        let [first, second] =
            sides.map(|side| side.map(|case| case_json(signature, &case.inputs, case.got, case.want)));
        examples.push(json!({ "first": first, "second": second }));
    }
    report.set("examples", examples);
}
