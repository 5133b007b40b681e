//! The inner loop, as instructions on values that have no registers yet.

use std::collections::HashMap;
use std::sync::Arc;

use halfway_float::Rounding;
use iced_x86::Code;

use crate::lanes::Kind;

/// The position of a step, and so its result: 256 bits.
pub(super) type Value = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// These 64 bits, four times.
    Constant(u64),
    /// The value that an input has in this row, in every lane.
    RowValue { input: usize, kind: Kind },
    /// The 32 bytes of an input that start so many lanes into the step.
    Load { input: usize, kind: Kind, lane: usize },
    /// Writes its operand to an output likewise.
    Store { output: usize, kind: Kind, lane: usize },
    /// Writes one bit for each 32 of its operand.
    StoreMask { output: usize, lane: usize, inverted: bool },
    /// An instruction whose operands are the result, the step's operands in order, and perhaps a number. One that
    /// rounds says how.
    Compute { code: Code, immediate: Option<u8>, rounding: Option<Rounding> },
    /// An instruction whose result starts as the first operand.
    Update { code: Code, rounding: Rounding },
    /// The entries of a table at the 32-bit indices in its operand.
    Gather { table: Arc<[u64]>, kind: Kind },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub action: Action,
    pub operands: Vec<Value>,
}

impl Step {
    /// The mode that the processor must be in.
    pub fn rounding(&self) -> Option<Rounding> {
        match self.action {
            Action::Compute { rounding, .. } => rounding,
            Action::Update { rounding, .. } => Some(rounding),
            Action::Constant(_)
            | Action::RowValue { .. }
            | Action::Load { .. }
            | Action::Store { .. }
            | Action::StoreMask { .. }
            | Action::Gather { .. } => None,
        }
    }

    /// Whether its value is the same all along a row, and so waits in memory.
    pub fn is_invariant(&self) -> bool {
        matches!(self.action, Action::Constant(_) | Action::RowValue { .. })
    }
}

/// Steps in order, each only once.
pub(super) struct Listing {
    pub steps: Vec<Step>,
    known: HashMap<Step, Value>,
    /// Whether some operation changes the rounding mode, so that sums may as well.
    pub changes_mode: bool,
}

impl Listing {
    pub fn new(changes_mode: bool) -> Self {
        Self { steps: Vec::new(), known: HashMap::new(), changes_mode }
    }

    pub fn push(&mut self, action: Action, operands: &[Value]) -> Value {
        *self.known.entry(Step { action, operands: operands.to_vec() }).or_insert_with_key(|step| {
            self.steps.push(step.clone());
            self.steps.len() - 1
        })
    }

    /// A constant for lanes of 32 or 64 bits.
    pub fn constant(&mut self, kind: Kind, bits: u64) -> Value {
        let word = if kind == Kind::W64 { bits } else { u64::from(bits as u32) * 0x1_0000_0001 };
        self.push(Action::Constant(word), &[])
    }

    /// The 64 bits that a constant repeats.
    pub fn word_of(&self, value: Value) -> Option<u64> {
        if let Action::Constant(word) = self.steps[value].action { Some(word) } else { None }
    }

    pub fn op(&mut self, code: Code, operands: &[Value]) -> Value {
        self.push(Action::Compute { code, immediate: None, rounding: None }, operands)
    }

    /// An operation whose operands may change places. Only the second can be read from memory.
    pub fn either_way(&mut self, code: Code, a: Value, b: Value) -> Value {
        self.op(code, &self.invariant_last(a, b))
    }

    pub fn invariant_last(&self, a: Value, b: Value) -> [Value; 2] {
        if self.steps[a].is_invariant() { [b, a] } else { [a, b] }
    }

    pub fn with(&mut self, code: Code, operands: &[Value], immediate: u8) -> Value {
        self.push(Action::Compute { code, immediate: Some(immediate), rounding: None }, operands)
    }

    /// An operation that rounds in the processor's mode, which must then be this one.
    pub fn rounded(&mut self, code: Code, operands: &[Value], rounding: Rounding) -> Value {
        self.push(Action::Compute { code, immediate: None, rounding: Some(rounding) }, operands)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.either_way(Code::VEX_Vpand_ymm_ymm_ymmm256, a, b)
    }

    /// `!a & b`
    pub fn and_not(&mut self, a: Value, b: Value) -> Value {
        self.op(Code::VEX_Vpandn_ymm_ymm_ymmm256, &[a, b])
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.either_way(Code::VEX_Vpor_ymm_ymm_ymmm256, a, b)
    }

    pub fn xor(&mut self, a: Value, b: Value) -> Value {
        match self.word_of(a).zip(self.word_of(b)) {
            Some((a, b)) => self.constant(Kind::W64, a ^ b),
            None => self.either_way(Code::VEX_Vpxor_ymm_ymm_ymmm256, a, b),
        }
    }

    /// `a` in the lanes in which `mask` has all its bits set, and `b` where it has none.
    pub fn blend(&mut self, mask: Value, a: Value, b: Value) -> Value {
        match (self.word_of(a), self.word_of(b)) {
            (_, Some(0)) => self.and(mask, a),
            (Some(0), _) => self.and_not(mask, b),
            _ => self.op(Code::VEX_Vblendvps_ymm_ymm_ymmm256_ymm, &[b, a, mask]),
        }
    }

    /// The two results of an instruction that widens four lanes, on the first four of `a` and on the rest.
    pub fn widened(&mut self, code: Code, a: Value) -> Vec<Value> {
        let upper = self.with(Code::VEX_Vextracti128_xmmm128_ymm_imm8, &[a], 1);
        vec![self.op(code, &[a]), self.op(code, &[upper])]
    }

    /// The low 32 bits of each of eight 64-bit lanes.
    pub fn low_words(&mut self, halves: &[Value]) -> Value {
        // The shuffle works within each 128 bits, which leaves the pairs of lanes in the order 0, 2, 1, 3.
        let pairs = self.with(Code::VEX_Vshufps_ymm_ymm_ymmm256_imm8, halves, 0b10_00_10_00);
        self.with(Code::VEX_Vpermq_ymm_ymmm256_imm8, &[pairs], 0b11_01_10_00)
    }
}

/// The first for 32-bit lanes, the second for 64-bit ones.
pub(super) fn by_width(kind: Kind, narrow: Code, wide: Code) -> Code {
    if kind == Kind::W64 { wide } else { narrow }
}
