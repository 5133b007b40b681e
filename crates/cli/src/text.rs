//! The paragraphs that several commands' texts share.

use halfway_commands::words::{Text, count, counted, duration, spaced, spec_text, ulps};
use halfway_commands::{
    Answer, Basis, Bits, Compared, Evidence, Findings, Keep, Run, SearchOptions, Shard, Specimens, Tolerance,
};

/// How many examples the text shows. JSON has them all.
const SHOWN_EXAMPLES: usize = 3;

/// How many of the places at which lifted code is not followed are named.
const PLACES_SHOWN: usize = 3;

/// Starts a result: the kernel, the devices, the spec, the evidence and the assumptions.
pub fn compared(compared: &Compared) -> Text {
    let Compared { kernel, signature, on, against, against_kernel, .. } = compared;
    let mut text = Text::default();
    text.row("kernel", format_args!("{kernel}{signature} on {on}"));
    match compared.spec.as_ref().zip(compared.round) {
        Some((spec, round)) => {
            let overflow = compared.overflow.map(|rule| format!(", with --overflow {}", rule.name()));
            text.row("spec", spec_text(spec, round) + &overflow.unwrap_or_default())
        }
        None => {
            text.row("against", format_args!("{} on {against}", against_kernel.as_ref().unwrap_or(kernel)))
        }
    };
    tolerance(&mut text, compared.tolerance);
    let counted_too =
        [("the exception flags", compared.exceptions.flags), ("errno", compared.exceptions.errno)];
    for (what, _) in counted_too.into_iter().filter(|&(_, counts)| counts) {
        text.row("also compared", what);
    }
    if let Some(lift) = &compared.lift {
        text.row("lifted", format_args!("{} operations", lift.operations));
        if lift.native_calls > 0 {
            text.row("", format_args!("{} ran natively, since", counted(lift.native_calls.into(), "input")));
            for place in lift.unread.iter().take(PLACES_SHOWN) {
                text.row("", format_args!("  {place}"));
            }
            if lift.unread.len() > PLACES_SHOWN {
                text.row(
                    "",
                    format_args!(
                        "  or at {} more places, which --json lists",
                        lift.unread.len() - PLACES_SHOWN
                    ),
                );
            }
        }
    }
    basis(&mut text, &compared.basis);
    text
}

/// Adds the tolerance, if there is one.
pub fn tolerance(text: &mut Text, tolerance: Tolerance) {
    if !tolerance.is_none() {
        text.row("tolerance", format_args!("{tolerance}; only a result beyond it disagrees"));
    }
}

/// Adds what a result rests on.
pub fn basis(text: &mut Text, basis: &Basis) {
    if basis.evidence == Evidence::Hypothesis {
        text.row("evidence", "hypothesis: the result rests on a guess about the chip or its compiler");
    } else {
        text.row("evidence", basis.evidence);
    }
    for assumption in &basis.assumptions {
        text.row("assumes", assumption);
    }
}

/// How far a search came.
pub struct Reach {
    /// Whether it ran to its end.
    pub finished: bool,
    /// The shards that its counts cover, unless that is all of them.
    pub shards: Vec<Shard>,
}

impl Reach {
    pub fn of(run: &Run) -> Self {
        let shards = run.shard.into_iter().filter(|&shard| shard != Shard::WHOLE).collect();
        Self { finished: !run.interrupted, shards }
    }
}

/// Adds the answer, the counts and the cases of a search for disagreements.
pub fn findings(text: &mut Text, findings: &Findings, reach: &Reach) {
    text.gap().line(answer(findings, reach)).gap();
    if findings.evaluated < findings.inputs {
        let evaluated = counted(findings.evaluated, "input");
        text.row("evaluated", format_args!("{evaluated}; the reductions settle the rest"));
    }
    if findings.nonfinite > 0 {
        let nonfinite = counted(findings.nonfinite, "disagreement");
        text.row("nonfinite", format_args!("{nonfinite} with an infinite or NaN side"));
    }
    let mut tally = |label: &str, inputs: u128, first: &Option<Vec<Bits>>, meaning: &str| {
        if inputs > 0 {
            let first = first.as_ref().map(|first| format!("; the first is {}", spaced(first)));
            text.row(
                label,
                format_args!("{} {meaning}{}", counted(inputs, "input"), first.unwrap_or_default()),
            );
        }
    };
    tally("undecided", findings.undecided, &findings.first_undecided, "that the oracle cannot settle");
    tally("undefined", findings.undefined, &findings.first_undefined, "on which C defines no result");
    let breakdown = &findings.breakdown;
    for (label, buckets) in
        [("by distance", &breakdown.ulp), ("by sign", &breakdown.sign), ("by class", &breakdown.class)]
    {
        let bucket = |(name, amount): &(String, u128)| {
            let unit = if name.starts_with(|c: char| c.is_ascii_digit()) { " ulp" } else { "" };
            format!("{name}{unit}: {}", count(amount))
        };
        if !buckets.is_empty() {
            text.row(label, buckets.iter().map(bucket).collect::<Vec<_>>().join("; "));
        }
    }
    if let Some(Specimens { max_ulp, worst, examples, .. }) = &findings.specimens {
        if let Some((error, worst)) = max_ulp.zip(worst.as_ref()) {
            text.row("largest error", ulps(error)).row("worst", worst);
        }
        for (at, case) in examples.iter().take(SHOWN_EXAMPLES).enumerate() {
            text.row(if at == 0 { "first" } else { "" }, case);
        }
    }
}

fn answer(findings: &Findings, reach: &Reach) -> String {
    let found = counted(findings.disagreements, "disagreement");
    let inputs = counted(findings.inputs, "input");
    let limit = match reach.shards[..] {
        _ if !reach.finished => "before the search was interrupted".to_owned(),
        _ if !findings.exhaustive => "within the budget".to_owned(),
        [shard] => format!("in shard {shard}"),
        [_, _, ..] => format!("in the {} shards that are present", reach.shards.len()),
        [] => "where the oracle could decide".to_owned(),
    };
    match findings.answer {
        Answer::Found if findings.complete => format!("Found {found} in the whole domain of {inputs}."),
        Answer::Found => format!("Found {found} {limit}, among {inputs}. There may be more."),
        Answer::NoneExists => format!("No disagreement exists in this domain of {inputs}."),
        Answer::NoneFound if findings.complete => {
            format!(
                "None found in this domain of {inputs}, but some have no defined result. This is not a proof."
            )
        }
        Answer::NoneFound => format!("None found {limit}, among {inputs}. This is not a proof."),
    }
}

/// Adds the time taken, the corpus, and what to do after an interruption. The search covered `inputs`, and
/// found `found` cases to store.
pub fn run(text: &mut Text, run: &Run, options: &SearchOptions, inputs: u128, found: u128) {
    let rate = inputs as f64 / run.seconds;
    text.row("time", format_args!("{}, {rate:.2e} inputs/s", duration(run.seconds)));
    if let Some(path) = &options.output {
        let is_full = matches!(options.keep, Keep::First(keep) if keep > 0 && run.stored >= keep);
        let more =
            if is_full && found > u128::from(run.stored) { "; --keep all stores every one" } else { "" };
        text.row(
            "stored",
            format_args!("{} in {}{more}", counted(run.stored.into(), "case"), path.display()),
        );
    }
    if run.interrupted && options.output.is_some() {
        text.row("to go on", "repeat the command with --resume");
    } else if run.interrupted {
        text.row("to go on", "nothing was saved; with -o FILE, a search can be resumed");
    }
}

/// Adds the command that explains the most telling input: the worst case, or else the first of note.
/// `explain` is that command without its values.
pub fn suggest_explain(text: &mut Text, findings: &Findings, explain: Option<&str>) {
    let case = findings.specimens.as_ref().and_then(|cases| cases.worst.as_ref().or(cases.examples.first()));
    let inputs = case.map(|case| &case.inputs).or(findings.first_undefined.as_ref());
    if let Some((explain, inputs)) = explain.zip(inputs) {
        text.row("to see why", format_args!("{explain} {}", spaced(inputs)));
    }
}
