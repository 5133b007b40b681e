//! The inner loop as steps on an unlimited number of registers.
//!
//! It interleaves several copies of the code, each on its own lanes, so that the processor has independent work
//! while a long chain of operations drains.

use std::collections::HashMap;

use halfway_float::Rounding;
use halfway_program::Predicate;

use super::fusion::{Action, Fused, fuse};
use super::registers::VECTORS;
use crate::cpu::x86::condition;
use crate::lanes::{Kind, LaneOp, Lanes, Reg};

/// The lanes of one copy of the code.
pub(super) const WIDTH: usize = 16;

/// One thing that the inner loop does, on the lanes from `lane` on.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Compute { reg: Reg, lane: usize },
    Store { output: usize, reg: Reg, lane: usize },
}

/// Where a value of one copy is. Each form is made when it is first needed.
#[derive(Clone, Copy, Default)]
struct Forms {
    /// All the lanes in one register, which 64-bit ones never are.
    whole: Option<Reg>,
    /// Half of them at the low end of each of two.
    halves: Option<[Reg; 2]>,
}

/// The inner loop, unrolled.
pub(super) struct Body {
    pub values: Vec<Fused>,
    pub steps: Vec<Step>,
    /// Constants and the values of rows, which all copies share.
    pub invariants: Vec<Reg>,
    pub copies: usize,
}

/// Whether a value is the first output and nothing else, and says where a 32-bit integer passes a constant.
fn is_bound_test(code: &[Fused], outputs: &[Reg], reg: Reg) -> bool {
    let Fused { action: Action::Compare { of_floats: false, immediate }, ref operands, .. } = code[reg]
    else {
        return false;
    };
    let bound = &code[operands[1]];
    outputs.first() == Some(&reg)
        && [Predicate::Greater, Predicate::GreaterEqual].map(|above| condition(above).0).contains(&immediate)
        && matches!((&bound.action, bound.kind), (Action::Lane(LaneOp::Constant(_)), Kind::W32))
        && !code.iter().flat_map(|value| &value.operands).chain(&outputs[1..]).any(|&used| used == reg)
}

impl Body {
    pub fn new(lanes: &Lanes, per_row: &[bool]) -> Self {
        /// More copies pay, spills and all, until the loop outgrows the cache of decoded instructions.
        const LONG: usize = 250;
        let (code, outputs) = fuse(lanes);
        let is_wide = |value: &Fused| {
            value.kind == Kind::W64 || value.operands.iter().any(|&reg| code[reg].kind == Kind::W64)
        };
        // Code on 64-bit lanes has two chains in each copy already.
        let is_mostly_wide = 3 * code.iter().filter(|value| is_wide(value)).count() > code.len();
        let copies = 4 >> usize::from(is_mostly_wide) >> usize::from(code.len() > LONG);
        let mut body = Self { values: Vec::new(), steps: Vec::new(), invariants: Vec::new(), copies };
        let mut made: Vec<Vec<Forms>> = vec![Vec::new(); copies];
        let mut ones = HashMap::new();
        for (reg, value) in code.iter().enumerate() {
            if lanes.is_coarse && is_bound_test(&code, &outputs, reg) {
                body.test_greatest(value, &mut made);
                made.iter_mut().for_each(|made| made.push(Forms::default()));
                continue;
            }
            let is_invariant = match value.action {
                Action::Lane(LaneOp::Constant(_)) => value.kind != Kind::Mask,
                Action::Lane(LaneOp::Input(at)) => per_row[at],
                _ => false,
            };
            let invariant = is_invariant.then(|| body.add_invariant(value.clone()));
            let to_odd = matches!(
                value.action,
                Action::Lane(LaneOp::Float(_, Rounding::Odd) | LaneOp::Narrow(Rounding::Odd))
            );
            let one =
                Fused { action: Action::Lane(LaneOp::Constant(1)), operands: Vec::new(), kind: value.kind };
            let one = to_odd.then(|| *ones.entry(value.kind).or_insert_with(|| body.add_invariant(one)));
            for (copy, made) in made.iter_mut().enumerate() {
                let lane = copy * WIDTH;
                // Masks that came from 64-bit lanes mostly go back to them, so they stay apart.
                let is_apart = |&reg: &Reg| code[reg].kind == Kind::Mask && made[reg].whole.is_none();
                let is_apart = !value.operands.is_empty() && value.operands.iter().all(is_apart);
                let mut forms = match invariant {
                    Some(reg) => Forms { whole: Some(reg), halves: Some([reg; 2]) },
                    None if is_wide(value) || is_apart => {
                        let operands: Vec<_> =
                            value.operands.iter().map(|&reg| body.halves(&mut made[reg])).collect();
                        let half = |half: usize| {
                            let operands = operands.iter().map(|halves| halves[half]).chain(one).collect();
                            body.compute(Fused { operands, ..value.clone() }, lane + half * WIDTH / 2)
                        };
                        Forms { whole: None, halves: Some([0, 1].map(half)) }
                    }
                    None => {
                        let operands =
                            value.operands.iter().map(|&reg| body.whole(&mut made[reg])).chain(one).collect();
                        let whole = body.compute(Fused { operands, ..value.clone() }, lane);
                        let is_uniform = matches!(value.action, Action::Lane(LaneOp::Constant(_)));
                        Forms { whole: Some(whole), halves: is_uniform.then_some([whole; 2]) }
                    }
                };
                for (output, _) in outputs.iter().enumerate().filter(|(_, source)| **source == reg) {
                    let parts = match value.kind {
                        Kind::W64 => body.halves(&mut forms).into(),
                        _ => vec![body.whole(&mut forms)],
                    };
                    let store = |(half, reg): (usize, Reg)| Step::Store {
                        output,
                        reg,
                        lane: lane + half * WIDTH / 2,
                    };
                    body.steps.extend(parts.into_iter().enumerate().map(store));
                }
                made.push(forms);
            }
        }
        body
    }

    /// Stores a coarse bound test for all copies at once: one of them passes the bound just if the greatest does.
    fn test_greatest(&mut self, test: &Fused, made: &mut [Vec<Forms>]) {
        let integer = |action, operands| Fused { action, operands, kind: Kind::W32 };
        let (mut greatest, mut bound) = (None, 0);
        for made in made {
            let mut operands: Vec<_> = test.operands.iter().map(|&reg| self.whole(&mut made[reg])).collect();
            bound = operands.remove(1);
            greatest = Some(match (greatest, &operands[..]) {
                (None, &[unmasked]) => unmasked,
                _ => {
                    let zero = || self.add_invariant(integer(Action::Lane(LaneOp::Constant(0)), Vec::new()));
                    operands.insert(0, greatest.unwrap_or_else(zero));
                    self.compute(integer(Action::Greater, operands), 0)
                }
            });
        }
        let operands = greatest.into_iter().chain([bound]).collect();
        let reg = self.compute(Fused { operands, ..test.clone() }, 0);
        self.steps.push(Step::Store { output: 0, reg, lane: 0 });
    }

    fn add_invariant(&mut self, value: Fused) -> Reg {
        self.invariants.push(self.values.len());
        self.values.push(value);
        self.values.len() - 1
    }

    fn compute(&mut self, value: Fused, lane: usize) -> Reg {
        self.steps.push(Step::Compute { reg: self.values.len(), lane });
        self.values.push(value);
        self.values.len() - 1
    }

    fn whole(&mut self, forms: &mut Forms) -> Reg {
        *forms.whole.get_or_insert_with(|| {
            let halves = forms.halves.expect("a value has some form");
            self.compute(
                Fused { action: Action::Join, operands: halves.into(), kind: self.values[halves[0]].kind },
                0,
            )
        })
    }

    fn halves(&mut self, forms: &mut Forms) -> [Reg; 2] {
        *forms.halves.get_or_insert_with(|| {
            let whole = forms.whole.expect("a value has some form");
            let upper =
                Fused { action: Action::UpperHalf, operands: vec![whole], kind: self.values[whole].kind };
            [whole, self.compute(upper, 0)]
        })
    }

    /// The values that each step needs.
    pub fn uses(&self) -> Vec<Vec<Reg>> {
        let needs = |&step: &Step| match step {
            Step::Compute { reg, .. } => self.values[reg].operands.clone(),
            Step::Store { reg, .. } => vec![reg],
        };
        self.steps.iter().map(needs).collect()
    }

    /// The vector registers that the steps should have for themselves.
    pub fn working_registers(&self) -> usize {
        /// An instruction has up to four operands and a result.
        const LEAST: usize = 6;
        let mut counted: Vec<_> = self.values.iter().map(|value| value.kind == Kind::Mask).collect();
        self.invariants.iter().for_each(|&reg| counted[reg] = true);
        let (mut now, mut most) = (0, 0);
        for (&step, needed) in self.steps.iter().zip(self.uses()).rev() {
            now += needed.into_iter().filter(|&reg| !std::mem::replace(&mut counted[reg], true)).count();
            most = now.max(most);
            now -=
                usize::from(matches!(step, Step::Compute { reg, .. } if self.values[reg].kind != Kind::Mask));
        }
        (most + 2).clamp(LEAST, VECTORS.into())
    }
}
