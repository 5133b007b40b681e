//! The instructions for each lane operation.

use halfway_float::{Operation, Rounding};
use halfway_program::Predicate;

use super::assembler::{Assembler, Evex, Gpr, Memory, Opcode, Rm};
use super::fusion::Action;
use super::registers::{LOAD, SCRATCH, SCRATCH_MASK};
use crate::cpu::x86::{condition, mode};
use crate::lanes::{BitOp, Kind, LaneOp};

const BLEND: Opcode = Opcode(2, 1, 0x64);
const TEST_CLEAR: Opcode = Opcode(2, 2, 0x27);
const TO_HALF: Opcode = Opcode(3, 1, 0x1D);
const FROM_HALF: Opcode = Opcode(2, 1, 0x13);
const COMPARE_WORDS: Opcode = Opcode(3, 1, 0x3F);
const COMPARE_UNSIGNED: Opcode = Opcode(3, 1, 0x1E);
const TERNARY_LOGIC: Opcode = Opcode(3, 1, 0x25);
const EXTRACT_HALF: Opcode = Opcode(3, 1, 0x1B);
const INSERT_HALF: Opcode = Opcode(3, 1, 0x1A);
const MASK_JOIN: Opcode = Opcode(1, 1, 0x4B);
const MASK_XNOR: Opcode = Opcode(1, 0, 0x46);
const MASK_XOR: Opcode = Opcode(1, 0, 0x47);

/// One operation with its registers chosen. The result's register is no operand's, but for the [`overwritten`] one.
pub(super) struct Operands<'a> {
    pub asm: &'a mut Assembler,
    pub out: u8,
    pub kind: Kind,
    /// Missing operands repeat the last.
    pub inputs: [u8; 3],
    /// Whether the first operand has 64 bits.
    pub wide: bool,
    /// The offset in the pool of the operation's table; for rounding to odd, the register that
    /// holds the integer 1; for a comparison or the greater, the mask that confines it, or 0.
    pub extra: usize,
}

fn with(inst: Evex, immediate: u8) -> Evex {
    Evex { immediate: Some(immediate), ..inst }
}

fn bit_opcode(op: BitOp, wide: bool) -> Opcode {
    match op {
        BitOp::And => Opcode(1, 1, 0xDB),
        BitOp::AndNot => Opcode(1, 1, 0xDF),
        BitOp::Or => Opcode(1, 1, 0xEB),
        BitOp::Xor => Opcode(1, 1, 0xEF),
        BitOp::Add => Opcode(1, 1, if wide { 0xD4 } else { 0xFE }),
        BitOp::Sub => Opcode(1, 1, if wide { 0xFB } else { 0xFA }),
        BitOp::Mul => Opcode(2, 1, 0x40),
        BitOp::Shr => Opcode(2, 1, 0x45),
        BitOp::Sar => Opcode(2, 1, 0x46),
        BitOp::Shl => Opcode(2, 1, 0x47),
        BitOp::Min => Opcode(2, 1, 0x3B),
        BitOp::Max => Opcode(2, 1, 0x3F),
    }
}

fn mask_opcode(op: BitOp) -> Opcode {
    match op {
        BitOp::And => Opcode(1, 0, 0x41),
        BitOp::AndNot => Opcode(1, 0, 0x42),
        BitOp::Or => Opcode(1, 0, 0x45),
        BitOp::Xor => MASK_XOR,
        _ => unreachable!("masks have no {op:?}"),
    }
}

/// Whether a table of this length fits two registers, where a permutation is faster than a gather.
pub(super) fn fits_registers(entries: usize, kind: Kind) -> bool {
    entries * kind.bits() as usize <= 1024
}

/// The operand that an instruction writes its result over. It is copied first, unless the result has its register.
pub(super) fn overwritten(action: &Action) -> Option<usize> {
    match action {
        Action::Logic(_) | Action::Greater => Some(0),
        Action::Lane(LaneOp::Float(Operation::Fma, _)) => Some(2),
        _ => None,
    }
}

impl Operands<'_> {
    fn copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.asm.evex(Evex::new(LOAD, false, to, 0, Rm::Register(from)));
        }
    }

    fn on(&self, opcode: Opcode, reg: u8, source: u8, rm: u8) -> Evex {
        Evex::new(opcode, self.wide, reg, source, Rm::Register(rm))
    }

    fn unary(&self, opcode: Opcode) -> Evex {
        self.on(opcode, self.out, 0, self.inputs[0])
    }

    fn binary(&self, opcode: Opcode) -> Evex {
        self.on(opcode, self.out, self.inputs[0], self.inputs[1])
    }

    /// An opcode of the first map whose prefix tells binary64 from binary32.
    fn float_opcode(&self, opcode: u8) -> Opcode {
        Opcode(1, self.wide.into(), opcode)
    }

    pub fn emit(mut self, action: &Action) {
        let ([a, b, c], out) = (self.inputs, self.out);
        let last = match *action {
            Action::Lane(ref op) => return self.lane_op(op),
            Action::Compare { of_floats, immediate } => {
                let opcode = if of_floats { self.float_opcode(0xC2) } else { COMPARE_UNSIGNED };
                Evex { mask: self.extra as u8, ..with(self.binary(opcode), immediate) }
            }
            Action::Logic(table) => {
                self.copy(out, a);
                with(self.on(TERNARY_LOGIC, out, b, c), table)
            }
            Action::Greater => {
                self.copy(out, a);
                Evex { mask: self.extra as u8, ..self.on(bit_opcode(BitOp::Max, false), out, out, b) }
            }
            Action::UpperHalf if self.kind == Kind::Mask => return self.asm.upper_half_of_mask(out, a),
            Action::UpperHalf => with(self.on(EXTRACT_HALF, a, 0, out), 1),
            Action::Join if self.kind == Kind::Mask => {
                return self.asm.mask(MASK_JOIN, out, Some(b), Rm::Register(a));
            }
            Action::Join => with(self.binary(INSERT_HALF), 1),
        };
        self.asm.evex(last);
    }

    fn lane_op(mut self, op: &LaneOp) {
        let ([a, b, c], out, wide) = (self.inputs, self.out, self.wide);
        let last = match *op {
            LaneOp::Constant(bits) => {
                return self.asm.mask(
                    if bits == 0 { MASK_XOR } else { MASK_XNOR },
                    out,
                    Some(0),
                    Rm::Register(0),
                );
            }
            LaneOp::Bits(op) if self.kind == Kind::Mask => {
                return self.asm.mask(mask_opcode(op), out, Some(a), Rm::Register(b));
            }
            LaneOp::Bits(op) => self.binary(bit_opcode(op, wide)),
            LaneOp::Float(Operation::Fma, rounding) => self.fma(rounding),
            LaneOp::Float(operation, rounding) => {
                let inst = match operation {
                    Operation::Add => self.binary(self.float_opcode(0x58)),
                    Operation::Mul => self.binary(self.float_opcode(0x59)),
                    Operation::Sub => self.binary(self.float_opcode(0x5C)),
                    Operation::Div => self.binary(self.float_opcode(0x5E)),
                    _ => self.unary(self.float_opcode(0x51)),
                };
                self.rounding(inst, rounding)
            }
            LaneOp::Narrow(rounding) => self.rounding(self.unary(Opcode(1, 1, 0x5A)), rounding),
            LaneOp::Widen => self.unary(Opcode(1, 0, 0x5A)),
            LaneOp::Integral(rounding) => {
                with(self.unary(Opcode(3, 1, 0x08 + u8::from(wide))), mode(rounding))
            }
            LaneOp::RoundHalf(rounding) => {
                self.asm.evex(with(self.on(TO_HALF, a, 0, out), mode(rounding)));
                self.on(FROM_HALF, out, 0, out)
            }
            LaneOp::HalvesDiffer(first, second) => {
                self.asm.evex(with(self.on(TO_HALF, a, 0, SCRATCH[0]), mode(first)));
                self.asm.evex(with(self.on(TO_HALF, b, 0, SCRATCH[1]), mode(second)));
                let compare = Evex {
                    wide: true,
                    half_length: true,
                    ..self.on(COMPARE_WORDS, out, SCRATCH[0], SCRATCH[1])
                };
                with(compare, condition(Predicate::NotEqual).0)
            }
            LaneOp::FromInt => self.unary(if wide { Opcode(1, 2, 0xE6) } else { Opcode(1, 0, 0x5B) }),
            LaneOp::ToInt => self.unary(if wide { Opcode(1, 1, 0x7A) } else { Opcode(1, 2, 0x5B) }),
            LaneOp::LeadingZeros => self.unary(Opcode(2, 1, 0x44)),
            LaneOp::Extend => self.unary(Opcode(2, 1, 0x35)),
            LaneOp::Truncate => Evex { wide: false, ..self.on(Opcode(2, 2, 0x35), a, 0, out) },
            LaneOp::Select => Evex { wide: self.kind == Kind::W64, mask: a, ..self.on(BLEND, out, c, b) },
            LaneOp::Gather(ref table) => self.gather(table.len()),
            LaneOp::Input(_) | LaneOp::Scalar(..) | LaneOp::CompareBits(_) | LaneOp::CompareFloats(_) => {
                unreachable!("{op:?} is not selected")
            }
        };
        self.asm.evex(last);
    }

    /// Of the results rounded down and up, the odd one; if neither is odd they are equal, but for a zero
    /// sum, where the second has the sign that rounding to nearest gives.
    fn rounding(&mut self, inst: Evex, rounding: Rounding) -> Evex {
        let in_mode = |rounding| Evex { rounding: Some(mode(rounding)), ..inst };
        if rounding != Rounding::Odd {
            return in_mode(rounding);
        }
        self.asm.evex(in_mode(Rounding::Down));
        self.mark_even();
        Evex { mask: SCRATCH_MASK, ..in_mode(Rounding::Up) }
    }

    fn mark_even(&mut self) {
        let test = self.on(TEST_CLEAR, SCRATCH_MASK, self.out, self.extra as u8);
        self.asm.evex(Evex { wide: self.kind == Kind::W64, ..test });
    }

    fn fma(&mut self, rounding: Rounding) -> Evex {
        let [a, b, c] = self.inputs;
        let into = |this: &mut Self, register: u8, rounding| {
            this.copy(register, c);
            Evex { rounding: Some(mode(rounding)), ..this.on(Opcode(2, 1, 0xB8), register, a, b) }
        };
        if rounding != Rounding::Odd {
            return into(self, self.out, rounding);
        }
        for (register, rounding) in [(SCRATCH[0], Rounding::Up), (self.out, Rounding::Down)] {
            let inst = into(self, register, rounding);
            self.asm.evex(inst);
        }
        self.mark_even();
        Evex { mask: SCRATCH_MASK, ..self.on(BLEND, self.out, self.out, SCRATCH[0]) }
    }

    fn gather(&mut self, entries: usize) -> Evex {
        let (wide, index) = (self.kind == Kind::W64, self.inputs[0]);
        let table = Memory::at(Gpr::Pool, self.extra);
        if fits_registers(entries, self.kind) {
            self.asm.evex(self.unary(if wide { Opcode(2, 1, 0x35) } else { LOAD }));
            self.asm.evex(Evex::new(LOAD, false, SCRATCH[0], 0, Rm::Memory(table)));
            let upper = Rm::Memory(Memory { offset: table.offset + 64, ..table });
            return Evex::new(Opcode(2, 1, 0x76), wide, self.out, SCRATCH[0], upper);
        }
        self.asm.mask(MASK_XNOR, SCRATCH_MASK, Some(0), Rm::Register(0));
        // Clearing the result spares the gather a wait for the register's old value.
        self.asm.evex(self.on(bit_opcode(BitOp::Xor, false), self.out, self.out, self.out));
        let address = Rm::Memory(Memory { index: Some((index, 2 + u8::from(wide))), ..table });
        Evex { mask: SCRATCH_MASK, ..Evex::new(Opcode(2, 1, 0x90), wide, self.out, 0, address) }
    }
}
