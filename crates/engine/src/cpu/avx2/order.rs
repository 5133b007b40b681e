//! An order of the steps in which the rounding mode seldom changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use halfway_float::Rounding;

use super::listing::Step;
use crate::cpu::x86::mode;

/// The position of the steps that do not round, after those of the four modes.
const ANY_MODE: usize = 4;

/// The steps, and how often the mode changes in one pass of the loop. They keep their order, except that those in
/// another mode wait until nothing else is ready.
pub(super) fn by_mode(steps: Vec<Step>) -> (Vec<Step>, usize) {
    let queue_of = |step: &Step| step.rounding().map_or(ANY_MODE, |rounding| mode(rounding).into());
    let nearest = usize::from(mode(Rounding::NearestEven));
    if steps.iter().all(|step| [nearest, ANY_MODE].contains(&queue_of(step))) {
        return (steps, 0);
    }
    let mut users = vec![Vec::new(); steps.len()];
    let mut lacking: Vec<_> = steps.iter().map(|step| step.operands.len()).collect();
    let mut ready: [BinaryHeap<Reverse<usize>>; ANY_MODE + 1] = Default::default();
    for (at, step) in steps.iter().enumerate() {
        step.operands.iter().for_each(|&operand| users[operand].push(at));
        ready[queue_of(step)].extend(step.operands.is_empty().then_some(Reverse(at)));
    }

    let mut ordered = Vec::new();
    let mut new_place = vec![0; steps.len()];
    let mut current = nearest;
    let mut changes = 0;
    loop {
        let earliest =
            |queues: &[usize]| queues.iter().filter_map(|&queue| Some((ready[queue].peek()?.0, queue))).min();
        let Some((at, queue)) = earliest(&[current, ANY_MODE]).or_else(|| earliest(&[0, 1, 2, 3])) else {
            break;
        };
        ready[queue].pop();
        if queue != ANY_MODE && queue != current {
            current = queue;
            changes += 1;
        }
        new_place[at] = ordered.len();
        let operands = steps[at].operands.iter().map(|&operand| new_place[operand]).collect();
        ordered.push(Step { action: steps[at].action.clone(), operands });
        for &user in &users[at] {
            lacking[user] -= 1;
            ready[queue_of(&steps[user])].extend((lacking[user] == 0).then_some(Reverse(user)));
        }
    }
    (ordered, changes + usize::from(current != nearest))
}
