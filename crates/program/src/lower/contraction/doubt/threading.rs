//! Where GCC may thread a jump. If the outcome of one test says something of a later test, it copies the code
//! between them into each arm of the first. A product that is then in both arms is hoisted away from its sums.

use std::collections::HashMap;

use super::super::Contraction;
use super::super::facts::{Constancy, is_truth};
use super::super::survey::{Survey, is_float};
use crate::graph::{ExprId, Kind};

/// The topics that are told apart. Any more count as the last.
const TOPICS: usize = 64;

/// For each expression, a bit for each *topic* that a test of it may learn about. A topic is an integer argument, or
/// the floats that an integer or a truth value is made from.
fn topics(survey: &Survey) -> Vec<u64> {
    let mut numbers: HashMap<Vec<ExprId>, usize> = HashMap::new();
    let mut topics = vec![0; survey.exprs.len()];
    for (at, expr) in survey.kept() {
        // Of a float, GCC knows only that it may be a constant on some path.
        let constancy = survey.facts[at].constancy;
        if constancy == Constancy::Always || is_float(expr) && constancy == Constancy::Never {
            continue;
        }
        topics[at] = expr.operands.iter().fold(0, |all, &operand| all | topics[operand]);
        let floats = expr.operands.iter().filter(|&&operand| is_float(&survey.exprs[operand]));
        let mut topic: Vec<_> = floats.map(|&operand| survey.facts[operand].identity).collect();
        topic.extend(matches!(expr.kind, Kind::Argument(_)).then_some(at));
        topic.sort_unstable();
        if !is_float(expr) && !topic.is_empty() {
            let next = numbers.len().min(TOPICS - 1);
            topics[at] |= 1 << *numbers.entry(topic).or_insert(next);
        }
    }
    topics
}

/// Whether each expression lies between a merge that it does not depend on and a test on the same topic.
pub(super) fn may_be_hoisted(survey: &Survey) -> Vec<bool> {
    let count = survey.exprs.len();
    let mut hoisted = vec![false; count];
    if survey.rule != Contraction::WhenAllUsesFuse {
        return hoisted;
    }
    let topics = topics(survey);
    let mut tested_later = vec![0; count + 1];
    for (at, expr) in survey.exprs.iter().enumerate().rev() {
        let is_test =
            is_truth(expr) && matches!(expr.kind, Kind::Compare(_) | Kind::Cast { .. } | Kind::Call { .. });
        tested_later[at] = tested_later[at + 1] | if is_test { topics[at] } else { 0 };
    }
    // The last merge on each topic so far, and the last that each expression depends on.
    let (mut merges, mut needs) = ([None; TOPICS], vec![None; count]);
    for (at, expr) in survey.kept() {
        needs[at] = expr.operands.iter().filter_map(|&operand| needs[operand]).max();
        let among = |bits: u64| (0..TOPICS).filter(move |topic| bits >> topic & 1 == 1);
        if expr.kind == Kind::Select {
            // The variables of one merge have a choice each, with one condition.
            let condition = expr.operands[0];
            needs[at] = needs[at].max(Some(condition));
            among(topics[condition]).for_each(|topic| merges[topic] = merges[topic].max(Some(condition)));
        }
        hoisted[at] = among(tested_later[at]).any(|topic| merges[topic] > needs[at]);
    }
    hoisted
}
