//! What a search for disagreements found, in text and in JSON.

use halfway_corpus::{Case, Shard, Summary, Tally};
use halfway_float::Signature;
use serde_json::{Map, Value, json};

use crate::output::{self, Report, count, counted};
use crate::setup::Setup;

/// How many examples the text shows. JSON has them all.
const SHOWN_EXAMPLES: usize = 3;

/// The groups of counters that break the disagreements down, with their labels, in the order shown.
const BREAKDOWNS: [(&str, &str); 3] = [("ulp", "by distance"), ("sign", "by sign"), ("class", "by class")];

/// The counts and cases of a search, and how far it came.
#[derive(Debug)]
pub struct Findings<'a> {
    pub signature: &'a Signature,
    pub summary: &'a Summary,
    /// Whether the method, run to its end, covers the domain.
    pub exhaustive: bool,
    /// Whether it ran to its end.
    pub finished: bool,
    /// Whether the counts are those of the whole domain.
    pub complete: bool,
    /// The shards that the counts cover, unless that is all of them.
    pub shards: Vec<Shard>,
    /// The first cases; `None` if only counts were asked for.
    pub examples: Option<Vec<Case>>,
}

impl Findings<'_> {
    /// Adds the answer, the counts and the cases to a result.
    pub fn describe(&self, report: &mut Report) {
        let Summary { inputs, evaluated, disagreements, nonfinite, .. } = self.summary;
        let answer = match (disagreements, self.complete) {
            (1.., _) => "found",
            (0, true) => "none-exists",
            (0, false) => "none-found",
        };
        report.set("answer", answer).set("complete", self.complete);
        report.set("inputs", inputs).set("evaluated", evaluated);
        report.set("disagreements", disagreements).set("nonfinite", nonfinite);
        report.gap().line(self.answer()).gap();
        if evaluated < inputs {
            report.row(
                "evaluated",
                format_args!("{}; the reductions settle the rest", counted(*evaluated, "input")),
            );
        }
        if *nonfinite > 0 {
            report.row(
                "nonfinite",
                format_args!("{} with an infinite or NaN side", counted(*nonfinite, "disagreement")),
            );
        }
        self.describe_tally(report, "undecided", &self.summary.undecided, "that the oracle cannot settle");
        self.describe_tally(report, "undefined", &self.summary.undefined, "on which C defines no result");
        self.describe_breakdown(report);
        if let Some(examples) = &self.examples {
            self.describe_cases(report, examples);
        }
    }

    /// One of three answers: found, none exists, or none found.
    fn answer(&self) -> String {
        let Summary { inputs, disagreements, undefined, .. } = self.summary;
        let (found, inputs) = (counted(*disagreements, "disagreement"), counted(*inputs, "input"));
        let limit = match self.shards[..] {
            _ if self.complete => None,
            _ if !self.finished => Some("before the search was interrupted".to_owned()),
            _ if !self.exhaustive => Some("within the budget".to_owned()),
            [shard] => Some(format!("in shard {shard}")),
            [_, _, ..] => Some(format!("in the {} shards that are present", self.shards.len())),
            [] => Some("where the oracle could decide".to_owned()),
        };
        match (disagreements, limit) {
            (1.., None) => format!("Found {found} in the whole domain of {inputs}."),
            (1.., Some(limit)) => format!("Found {found} {limit}, among {inputs}. There may be more."),
            (0, None) if undefined.count > 0 => {
                format!("No disagreement exists in this domain of {inputs}, but some have no defined result.")
            }
            (0, None) => format!("No disagreement exists in this domain of {inputs}."),
            (0, Some(limit)) => format!("None found {limit}, among {inputs}. This is not a proof."),
        }
    }

    fn describe_tally(&self, report: &mut Report, key: &str, tally: &Tally, meaning: &str) {
        let first = tally.first.as_ref().map(|inputs| output::hex_inputs(self.signature, inputs));
        report.set(key, tally.count).set(&format!("first_{key}"), &first);
        if tally.count > 0 {
            let first =
                first.map(|inputs| format!("; the first is {}", inputs.join(" "))).unwrap_or_default();
            report.row(key, format_args!("{} {meaning}{first}", counted(tally.count, "input")));
        }
    }

    fn describe_breakdown(&self, report: &mut Report) {
        let mut groups = Map::new();
        for (group, label) in BREAKDOWNS {
            let mut parts: Vec<(&str, u128)> = (self.summary.counters.iter())
                .filter_map(|(key, &amount)| Some((key.strip_prefix(group)?.strip_prefix('.')?, amount)))
                .filter(|&(_, amount)| amount > 0)
                .collect();
            // Buckets such as `2`, `5-8` and `17+` go by the number that they start with.
            let number = |name: &str| name.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u128>().ok();
            parts.sort_by_key(|(name, _)| number(name).unwrap_or(u128::MAX));
            let text = |&(name, amount): &(&str, u128)| {
                format!(
                    "{name}{}: {}",
                    if group == "ulp" && number(name).is_some() { " ulp" } else { "" },
                    count(amount)
                )
            };
            if !parts.is_empty() {
                report.row(label, parts.iter().map(text).collect::<Vec<_>>().join("; "));
            }
            groups.insert(
                group.to_owned(),
                parts.iter().map(|&(name, amount)| (name, json!(amount))).collect(),
            );
        }
        report.set("breakdown", groups);
    }

    fn describe_cases(&self, report: &mut Report, examples: &[Case]) {
        let json = |case: &Case| output::case_json(self.signature, &case.inputs, case.got, case.want);
        let text = |case: &Case| output::case_text(self.signature, &case.inputs, case.got, case.want);
        let Summary { max_ulp, worst, .. } = self.summary;
        // JSON has no infinity, and null means that there is no finite disagreement.
        report
            .set("max_ulp", max_ulp.map(|error| error.min(f64::MAX)))
            .set("worst", worst.as_ref().map(json));
        report.set("examples", examples.iter().map(json).collect::<Value>());
        if let Some((error, worst)) = max_ulp.zip(worst.as_ref()) {
            report.row("largest error", output::ulps(error)).row("worst", text(worst));
        }
        for (at, case) in examples.iter().take(SHOWN_EXAMPLES).enumerate() {
            report.row(if at == 0 { "first" } else { "" }, text(case));
        }
    }
}

/// Adds the command that explains the most telling input: the worst case, or else the first of note.
pub fn suggest_explain(report: &mut Report, setup: &Setup, summary: &Summary, first: Option<Case>) {
    let case = summary.worst.clone().or(first).map(|case| case.inputs);
    if let Some(inputs) = case.or(summary.undefined.first.clone()) {
        let values = output::hex_inputs(setup.signature(), &inputs).join(" ");
        report.row("to see why", format_args!("{} {values}", setup.command_line("explain")));
    }
}
