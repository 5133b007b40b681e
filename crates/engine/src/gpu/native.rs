//! Lane code with the GPU's own 16-bit arithmetic put in.
//!
//! Lane code keeps a half in a binary32, and needs five instructions for a fused multiply-add that a GPU
//! does for two lanes in one. Here such a number is redefined as the widening of a 16-bit result, and a
//! narrowing of a widening is dropped, so that a chain of them stays narrow. The instructions are written
//! as [`LaneOp::Scalar`] under [`RULES`], which say just what they compute.

use std::collections::HashMap;

use halfway_float::{
    DefaultNan, Env, Float, Flush, Format, IntType, NanRule, Operation, Rounding, Tininess, Type,
};
use halfway_program::{Id, Op, Predicate, Program};

use crate::lanes::{BitOp, Inst, Kind, LaneOp, Lanes, Lowering, Reg};

/// The rules of the GPU's 16-bit instructions.
pub(super) const RULES: Env = Env {
    rounding: Rounding::NearestEven,
    tininess: Tininess::AfterRounding,
    flush_operands: false,
    flush_result: Flush::Never,
    saturate: false,
    nan: NanRule::always(DefaultNan::AllOnes),
};

/// The type in which two 16-bit patterns are compared.
pub(super) const PATTERN: Type = Type::Int(IntType::unsigned(16));

/// The first architectures with half and with bfloat16 arithmetic. Older ones only convert halves.
const FIRST_WITH_HALF: u32 = 53;
const FIRST_WITH_BFLOAT16: u32 = 80;

/// The 16-bit formats in which an architecture computes.
pub(super) fn formats(architecture: u32) -> &'static [Format] {
    match architecture {
        ..FIRST_WITH_HALF => &[],
        FIRST_WITH_HALF..FIRST_WITH_BFLOAT16 => &[Format::F16],
        FIRST_WITH_BFLOAT16.. => &[Format::F16, Format::BF16],
    }
}

/// The lane code of a comparison: the masks `suspect`, `differ`, `nonfinite` and `unsettled`, and then the
/// bits of the program's further outputs. Where the second result is a quotient, four registers follow that tell its
/// neighbours: see [`super::quotient::Remainder`].
pub(super) fn lower(program: &Program, nan_bits: bool, architecture: u32) -> Lanes {
    let (&[got, want, unsettled], details) = program.outputs().split_first_chunk().expect("three outputs");
    let mut lowering = Lowering::new(program, true);
    let ((differ, nonfinite), unsettled) = (lowering.differ(got, want, nan_bits), lowering.mask(unsettled));
    let mut outputs = vec![lowering.may_differ(got, want, nan_bits, unsettled), differ, nonfinite, unsettled];
    outputs.extend(details.iter().map(|&id| lowering.bits(id)));
    // The numbers are made outputs for now, to learn where they end up.
    let (floats, numbers): (Vec<_>, Vec<_>) =
        program.ids().filter_map(|id| Some((id, lowering.carried(id)?))).unzip();
    let mut old = lowering.finish(&[outputs.as_slice(), &numbers].concat());
    let numbers = floats.into_iter().zip(old.outputs.split_off(outputs.len())).collect();
    let mut rewrite =
        Rewrite { program, numbers, formats: formats(architecture), insts: Vec::new(), new: Vec::new() };
    rewrite.run(&old);
    let mut outputs: Vec<_> = old.outputs.iter().map(|&reg| rewrite.new[reg]).collect();
    let unlike = rewrite.patterns_differ(got, want).filter(|_| !nan_bits);
    let remainder = rewrite.remainder(got, want);
    outputs.extend(remainder.iter().flat_map(|remainder| remainder.of_neighbours));
    if let Some(unlike) = unlike.or(remainder.map(|remainder| remainder.misses)) {
        outputs[0] = rewrite.push(LaneOp::Bits(BitOp::Or), &[unlike, outputs[3]], Kind::Mask);
    }
    Lanes::needed(&rewrite.insts, &outputs)
}

/// Whether an operation rounds to nearest and neither flushes nor saturates.
pub(super) fn is_plain(env: Env) -> bool {
    Env { nan: RULES.nan, tininess: RULES.tininess, ..env } == RULES
}

pub(super) struct Rewrite<'a> {
    pub program: &'a Program,
    /// The old register of each float's number.
    numbers: HashMap<Id, Reg>,
    formats: &'static [Format],
    insts: Vec<Inst>,
    /// The new register of each old one.
    new: Vec<Reg>,
}

impl Rewrite<'_> {
    fn run(&mut self, old: &Lanes) {
        let mut owners = HashMap::new();
        for id in self.program.ids() {
            self.numbers.get(&id).map(|&reg| owners.entry(reg).or_insert(id));
        }
        for (reg, inst) in old.insts.iter().enumerate() {
            let native = owners.get(&reg).and_then(|&id| self.native(id));
            let made = match native {
                Some(single) if inst.kind == Kind::W64 => self.push(LaneOp::Widen, &[single], Kind::W64),
                Some(single) => single,
                None => {
                    let operands: Vec<_> = inst.operands.iter().map(|&reg| self.new[reg]).collect();
                    self.push(inst.op.clone(), &operands, inst.kind)
                }
            };
            self.new.push(made);
        }
    }

    pub fn push(&mut self, op: LaneOp, operands: &[Reg], kind: Kind) -> Reg {
        self.insts.push(Inst { op, operands: operands.to_vec(), kind });
        self.insts.len() - 1
    }

    fn instruction(&mut self, operation: Operation, operands: &[Reg], from: Format, to: Format) -> Reg {
        let op = LaneOp::Scalar(Op::Arith(operation, RULES), vec![from.into(); operands.len()], to.into());
        self.push(op, operands, Kind::W32)
    }

    fn constant(&mut self, value: Float) -> Reg {
        self.push(LaneOp::Constant(value.bits()), &[], Kind::W32)
    }

    /// A node's number as a binary32, from one 16-bit instruction, if there is one for it.
    fn native(&mut self, id: Id) -> Option<Reg> {
        let node = self.program.node(id);
        let format = node.ty.format().filter(|format| self.formats.contains(format))?;
        let Op::Arith(operation, env) = node.op else { return None };
        if !is_plain(env) {
            return None;
        }
        let narrow = if operation == Operation::Convert {
            let single = self.single(node.operands[0])?;
            self.instruction(Operation::Convert, &[single], Format::F32, format)
        } else {
            let x: Vec<_> =
                node.operands.iter().map(|&id| self.pattern(id, format)).collect::<Option<_>>()?;
            let one = Float::one(format);
            let operands = match operation {
                Operation::Fma => [x[0], x[1], x[2]],
                Operation::Add => [x[1], self.constant(one), x[0]],
                Operation::Sub => [x[1], self.constant(one.negate()), x[0]],
                Operation::Mul => [x[0], x[1], self.constant(Float::zero(format, true))],
                _ => return None,
            };
            self.instruction(Operation::Fma, &operands, format, format)
        };
        Some(self.instruction(Operation::Convert, &[narrow], format, Format::F32))
    }

    /// A node's number, if it is already made and is a binary32.
    fn single(&self, id: Id) -> Option<Reg> {
        let reg = *self.new.get(*self.numbers.get(&id)?)?;
        match &self.insts[reg] {
            Inst { op: LaneOp::Widen, operands, .. } => Some(operands[0]),
            inst => (inst.kind == Kind::W32).then_some(reg),
        }
    }

    /// The pattern of a node of this 16-bit format, with any NaN for a NaN.
    fn pattern(&mut self, id: Id, format: Format) -> Option<Reg> {
        let node = Some(self.program.node(id)).filter(|node| node.ty == format.into())?;
        match node.op {
            Op::Argument(at) => return Some(self.push(LaneOp::Input(at), &[], Kind::W32)),
            Op::Constant(bits) => return Some(self.constant(Float::from_bits(format, bits))),
            _ => {}
        }
        let single = self.single(id)?;
        Some(match &self.insts[single] {
            Inst { op: LaneOp::Scalar(Op::Arith(Operation::Convert, RULES), from, _), operands, .. }
                if from[0] == node.ty =>
            {
                operands[0]
            }
            _ => self.instruction(Operation::Convert, &[single], Format::F32, format),
        })
    }

    /// A node's number, if it is carried in this kind of register.
    pub fn number(&self, id: Id, kind: Kind) -> Option<Reg> {
        Some(self.new[*self.numbers.get(&id)?]).filter(|&reg| self.insts[reg].kind == kind)
    }

    /// A mask that is set wherever two 16-bit results disagree.
    fn patterns_differ(&mut self, got: Id, want: Id) -> Option<Reg> {
        let format = self.program.node(got).ty.format().filter(|format| self.formats.contains(format))?;
        let patterns = [self.pattern(got, format)?, self.pattern(want, format)?];
        let op = LaneOp::Scalar(Op::Compare(Predicate::NotEqual), vec![PATTERN; 2], Type::BOOL);
        Some(self.push(op, &patterns, Kind::Mask))
    }
}
