//! `halfway identify`: which devices reproduce the results in a file.

mod candidates;
mod score;
mod separate;

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::Instant;

use halfway_float::Signature;
use halfway_kernel::Kernel;
use halfway_program::Evidence;
use halfway_vectors::junit::{self, Outcome, Suite};
use halfway_vectors::{ReadOptions, Results, SingleOperation};
use serde_json::{Value, json};

use self::candidates::{Candidate, Variant, briefly};
use self::score::{Score, Scores};
use self::separate::Test;
use crate::error::{Error, Result, Status};
use crate::output::{self, Report};
use crate::setup::real;
use crate::vector_file::{self, FileOptions};

/// The text shows the leaders, and this many rows of the ranking after them.
const RUNNERS_UP: usize = 4;

/// Rank the devices that reproduce recorded results, and name inputs that tell the leaders apart
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halfway identify mad.c observed.tsv")]
pub struct Args {
    /// The code that gave the results: a built-in name, FILE.c, FILE.cu or FILE.c:FUNCTION
    #[arg(value_hint = clap::ValueHint::FilePath)]
    kernel: String,

    #[command(flatten)]
    file: FileOptions,

    /// Tell NaNs apart by their bits
    #[arg(long)]
    nan_bits: bool,

    /// Also write the outcome as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

/// Devices with one score and one label of evidence.
struct Rank<'a> {
    score: Score,
    evidence: Evidence,
    variants: Vec<&'a Variant>,
}

/// The devices, the best first.
struct Ranking<'a> {
    ranks: Vec<Rank<'a>>,
    rows: u64,
    rows_with_flags: u64,
}

pub fn run(args: &Args) -> Result {
    let started = Instant::now();
    let kernel = Kernel::load(&args.kernel)?;
    let signature = real::signature(&kernel, real::LONG_DOUBLE);
    let candidates = candidates::all(&kernel, &signature)?;
    if candidates.is_empty() {
        return Err(Error::new("no model can run the kernel", "`halfway eval` on it says why"));
    }
    let file = args.file.open()?;
    let name = file.name.clone();
    let single = kernel
        .spec(None)
        .ok()
        .and_then(|spec| SingleOperation::of(&spec, signature.arity(), Default::default()));
    let options = ReadOptions {
        results: Results::Observed,
        operation: single.map(|single| single.operation),
        ..ReadOptions::default()
    };
    let mut scores = Scores::new(&candidates, args.nan_bits);
    file.for_each(&signature, options, |vector| scores.push(vector))?;
    scores.flush()?;
    if scores.rows.0 == 0 {
        return Err(Error::new(
            format_args!("{name} holds no rows"),
            "give rows of inputs, each with its result",
        ));
    }

    let ranking = Ranking::new(&candidates, &scores);
    let leaders: Vec<_> = candidates
        .iter()
        .zip(&scores.scores)
        .filter(|(_, score)| ranking.leads(**score))
        .map(|(leader, _)| leader)
        .collect();
    let tests = separate::tests(&leaders, args.nan_bits)?;
    if let Some(path) = &args.junit {
        let suite =
            ranking.suite(format!("identify {} in {name}", kernel.name()), started.elapsed().as_secs_f64());
        vector_file::write_to(Some(path), |out| Ok(write!(out, "{suite}")?))?;
    }
    let mut report = Report::default();
    report
        .set("kernel", kernel.name())
        .set("file", &name)
        .set("inputs", ranking.rows)
        .set("nan_bits", args.nan_bits);
    report.row("kernel", format_args!("{}{signature}", kernel.name()));
    report.row("file", format_args!("{name}, {}", output::counted(ranking.rows.into(), "row")));
    ranking.describe(&mut report);
    describe_tests(&tests, &leaders, &signature, &mut report);
    report.print(args.json)?;
    Ok(Status::Finished)
}

impl<'a> Ranking<'a> {
    fn new(candidates: &'a [Candidate], scores: &Scores) -> Self {
        let scored = candidates.iter().zip(&scores.scores);
        let mut all: Vec<_> = scored
            .flat_map(|(candidate, &score)| candidate.variants.iter().map(move |variant| (score, variant)))
            .collect();
        all.sort_by_cached_key(|(score, variant)| (Reverse((*score, variant.evidence)), variant.order()));
        let runs = all.chunk_by(|a, b| (a.0, a.1.evidence) == (b.0, b.1.evidence));
        let rank = |run: &[(Score, &'a Variant)]| Rank {
            score: run[0].0,
            evidence: run[0].1.evidence,
            variants: run.iter().map(|(_, variant)| *variant).collect(),
        };
        Self { ranks: runs.map(rank).collect(), rows: scores.rows.0, rows_with_flags: scores.rows.1 }
    }

    /// A NaN's bits order the leaders but, without `--nan-bits`, rule none out.
    fn leads(&self, score: Score) -> bool {
        let best = self.ranks[0].score;
        (score.results, score.flags) == (best.results, best.flags)
    }

    fn is_perfect(&self, score: Score) -> bool {
        (score.results, score.flags) == (self.rows, self.rows_with_flags)
    }

    fn describe(&self, report: &mut Report) {
        let leading = &self.ranks[..self.ranks.partition_point(|rank| self.leads(rank.score))];
        let leaders: Vec<_> = leading.iter().flat_map(|rank| rank.variants.iter().copied()).collect();
        let (best, reproduced) = (self.ranks[0].score, self.is_perfect(self.ranks[0].score));
        report.set("reproduced", reproduced).set("leaders", names(leaders.iter().copied()));
        report.set("devices", self.ranks.iter().flat_map(|rank| self.as_json(rank)).collect::<Vec<_>>());
        if reproduced {
            report.row("reproduced by", briefly(leaders.iter().copied()));
        } else {
            let missed = output::counted(
                (self.rows - best.results + self.rows_with_flags.min(best.results) - best.flags).into(),
                "row",
            );
            report.row("reproduced by", format_args!("no model; the nearest misses {missed}"));
        }
        // The answer stands if any one leader does, so it has the evidence of the best known.
        let surest =
            leaders.iter().rev().max_by_key(|variant| variant.evidence).expect("a ranking has a leader");
        report.evidence(surest.evidence.name(), &surest.assumptions);

        let shown = &self.ranks[..self.ranks.len().min(leading.len() + RUNNERS_UP)];
        let has_nans = shown.iter().any(|rank| rank.score.bits != rank.score.results);
        let wanted = [true, self.rows_with_flags > 0, has_nans, true, true];
        let row = |rank: &Rank| {
            let [results, flags, bits] =
                [rank.score.results, rank.score.flags, rank.score.bits].map(output::count);
            only(
                wanted,
                [results, flags, bits, rank.evidence.to_string(), briefly(rank.variants.iter().copied())],
            )
        };
        report.table(
            &only(wanted, ["rows", "with flags", "with NaN bits", "evidence", "devices"]),
            shown.iter().map(row),
        );
    }

    fn as_json(&self, rank: &Rank) -> Vec<Value> {
        let entry = |variant: &&Variant| {
            json!({
                "device": variant.name(),
                "matches": rank.score.results,
                "disagreements": self.rows - rank.score.results,
                "flag_matches": (self.rows_with_flags > 0).then_some(rank.score.flags),
                "nan_bit_matches": rank.score.bits,
                "evidence": rank.evidence.name(),
            })
        };
        rank.variants.iter().map(entry).collect()
    }

    /// A test for each rank. Ruling a device out is a failure only if every device is ruled out.
    fn suite(&self, name: String, seconds: f64) -> Suite {
        let test = |rank: &Rank| {
            let mut shortfall = format!("reproduces {} of {} results", rank.score.results, self.rows);
            if self.rows_with_flags > 0 {
                shortfall += &format!(", and the flags of {}", rank.score.flags);
            }
            let outcome = match (self.is_perfect(rank.score), self.leads(rank.score)) {
                (true, _) => Outcome::Passed,
                (false, true) => Outcome::Failed(shortfall),
                (false, false) => Outcome::Skipped(shortfall),
            };
            junit::Test {
                name: format!("{} ({})", briefly(rank.variants.iter().copied()), rank.evidence),
                outcome,
            }
        };
        Suite { name, properties: Vec::new(), tests: self.ranks.iter().map(test).collect(), seconds }
    }
}

fn only<T>(wanted: [bool; 5], cells: [T; 5]) -> Vec<T> {
    cells.into_iter().zip(wanted).filter_map(|(cell, wanted)| wanted.then_some(cell)).collect()
}

fn names<'a>(variants: impl IntoIterator<Item = &'a Variant>) -> Vec<String> {
    variants.into_iter().map(Variant::name).collect()
}

fn variants_of<'a>(group: &[&'a Candidate]) -> Vec<&'a Variant> {
    let mut variants: Vec<_> = group.iter().flat_map(|candidate| &candidate.variants).collect();
    variants.sort_by_cached_key(|variant| variant.order());
    variants
}

fn describe_tests(tests: &[Test], leaders: &[&Candidate], signature: &Signature, report: &mut Report) {
    let mut entries = Vec::new();
    for test in tests {
        let inputs = output::hex_inputs(signature, &test.inputs);
        report.gap().line(format_args!("To tell them apart, run {}:", inputs.join(" ")));
        let mut results = Vec::new();
        for (result, group) in &test.results {
            let result = result.map(|bits| signature.result.hex(bits));
            report.line(format_args!(
                "  {} on {}",
                result.as_deref().unwrap_or("undefined"),
                briefly(variants_of(group))
            ));
            results.push(json!({ "result": result, "devices": names(variants_of(group)) }));
        }
        entries.push(json!({ "inputs": inputs, "results": results }));
    }
    report.set("distinguishing", entries);
    match (tests, leaders) {
        ([], [only]) if only.variants.len() == 1 => {}
        ([], [_]) => _ = report.gap().line("The leaders run the same program: no input tells them apart."),
        ([], _) => _ = report.gap().line("A search found no input that tells the leaders apart."),
        _ => {}
    }
}
