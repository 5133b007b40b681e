//! Registers for the inner loop's values, and the function around it.
//!
//! When registers run out, the value that is needed latest gives up its own (Belady's rule). One operand of most
//! instructions may stay in memory, which is where constants and the values of the row wait.

use std::collections::HashMap;

use halfway_float::Rounding;
use iced_x86::Code::{self, *};
use iced_x86::{
    Encoder, IcedError, Instruction, MemoryOperand, OpCodeOperandKind as Operand, OpKind, Register,
};

use super::listing::{Action, Step, Value, by_width};
use crate::cpu::compiled::Function;
use crate::cpu::x86::{add_table, mode};
use crate::lanes::Kind;

/// The function's arguments.
const ADDRESSES: Register = Register::RDI;
const ROW_COUNT: Register = Register::RSI;
const LANE_COUNT: Register = Register::RDX;
const SPILLS: Register = Register::RCX;
const POOL: Register = Register::R8;
/// Its counters: the row, the lane in the row, and the lane and the mask byte of the outputs that are written next.
const ROW: Register = Register::R9;
const LANE: Register = Register::R10;
const WRITTEN: Register = Register::R11;
const MASK_BYTE: Register = Register::RBX;
/// The address of the column in hand.
const POINTER: Register = Register::RAX;
/// A mask's bits on their way to memory: all of rbp, and its low byte.
const BITS: [Register; 3] = [Register::RBP, Register::EBP, Register::BPL];

const VECTORS: usize = 16;
const VECTOR_BYTES: usize = 32;

/// MXCSR with every exception masked, and the position of its rounding field. Every flag is set, since a processor is
/// slow to raise one again that a change of mode has cleared.
const MASKED: u64 = 0x1FBF;
const MODE_SHIFT: u32 = 13;
const MODES: u64 = 4;
/// The room for a subroutine that sets a mode.
const SETTER_BYTES: u64 = 8;

#[derive(Clone, Default)]
struct Place {
    register: Option<usize>,
    /// Its copy in memory.
    home: Option<MemoryOperand>,
    /// The slot that it gives back when it is needed no more.
    slot: Option<usize>,
    /// The steps that still need it, the next one last.
    uses: Vec<usize>,
}

struct Generator {
    encoder: Encoder,
    length: u64,
    places: Vec<Place>,
    holders: [Option<Value>; VECTORS],
    free_slots: Vec<usize>,
    slots: usize,
    /// It starts with MXCSR for each mode.
    pool: Vec<u64>,
    tables: HashMap<(*const u64, Kind), usize>,
    rounding: Rounding,
    inputs: usize,
}

/// The function whose inner loop has these steps, which read `inputs` columns and take `advance` lanes at a time.
pub(super) fn function(steps: &[Step], inputs: usize, advance: usize) -> Function {
    let mut generator = Generator {
        encoder: Encoder::new(64),
        length: 0,
        places: vec![Place::default(); steps.len()],
        holders: [None; VECTORS],
        free_slots: Vec::new(),
        slots: 0,
        pool: (0..MODES).map(|mode| MASKED | mode << MODE_SHIFT).collect(),
        tables: HashMap::new(),
        rounding: Rounding::NearestEven,
        inputs,
    };
    for (at, step) in steps.iter().enumerate().rev() {
        step.operands.iter().for_each(|&value| generator.places[value].uses.push(at));
    }
    generator.loops(steps, advance).expect("each instruction has operands of its kinds");
    let spills = (generator.slots * VECTOR_BYTES).div_ceil(64);
    Function { code: generator.encoder.take_buffer(), pool: generator.pool, spills }
}

fn ymm(register: usize) -> Register {
    Register::YMM0 + register as u32
}

fn xmm(register: usize) -> Register {
    Register::XMM0 + register as u32
}

/// `base + index * scale + offset`
fn address(base: Register, index: Register, scale: usize, offset: usize) -> MemoryOperand {
    MemoryOperand::new(base, index, scale as u32, offset as i64, 1, false, Register::None)
}

fn at(base: Register, offset: usize) -> MemoryOperand {
    address(base, Register::None, 1, offset)
}

type Emitted = Result<(), IcedError>;

impl Generator {
    fn emit(&mut self, instruction: Result<Instruction, IcedError>) -> Emitted {
        self.length += self.encoder.encode(&instruction?, self.length)? as u64;
        Ok(())
    }

    /// The whole function. One pass of its inner loop takes `advance` lanes.
    fn loops(&mut self, steps: &[Step], advance: usize) -> Emitted {
        let changes_mode = steps.iter().filter_map(Step::rounding).any(|mode| mode != Rounding::NearestEven);
        if changes_mode {
            self.mode_setters()?;
        }
        // The last only makes room for the caller's MXCSR.
        let saved = [MASK_BYTE, BITS[0], POINTER];
        saved.iter().try_for_each(|&register| self.emit(Instruction::with1(Push_r64, register)))?;
        let control = MemoryOperand::with_base(Register::RSP);
        if changes_mode {
            self.emit(Instruction::with1(VEX_Vstmxcsr_m32, control))?;
        }
        [ROW, WRITTEN, MASK_BYTE].iter().try_for_each(|&counter| self.clear(counter))?;
        let next_row = self.length;
        for (value, step) in steps.iter().enumerate() {
            self.prepare(value, &step.action)?;
        }
        self.clear(LANE)?;
        let next_lanes = self.length;
        for (value, step) in steps.iter().enumerate().filter(|(_, step)| !step.is_invariant()) {
            self.step(value, step)?;
        }
        self.set_mode(Rounding::NearestEven)?;
        for (counter, step) in [(MASK_BYTE, advance / 8), (WRITTEN, advance)] {
            self.emit(Instruction::with2(Add_rm64_imm8, counter, step as i32))?;
        }
        for (counter, step, limit, start) in
            [(LANE, advance, LANE_COUNT, next_lanes), (ROW, 1, ROW_COUNT, next_row)]
        {
            self.emit(Instruction::with2(Add_rm64_imm8, counter, step as i32))?;
            self.emit(Instruction::with2(Cmp_rm64_r64, counter, limit))?;
            self.emit(Instruction::with_branch(Jb_rel32_64, start))?;
        }
        if changes_mode {
            self.emit(Instruction::with1(VEX_Vldmxcsr_m32, control))?;
        }
        saved.iter().rev().try_for_each(|&register| self.emit(Instruction::with1(Pop_r64, register)))?;
        [VEX_Vzeroupper, Retnq].into_iter().try_for_each(|code| self.emit(Ok(Instruction::with(code))))
    }

    fn clear(&mut self, counter: Register) -> Emitted {
        self.emit(Instruction::with2(Xor_rm64_r64, counter, counter))
    }

    /// Gives a home to a value that lasts through a row.
    fn prepare(&mut self, value: Value, action: &Action) -> Emitted {
        match *action {
            Action::Constant(word) => {
                self.places[value].home = Some(at(POOL, 8 * self.pool.len()));
                self.pool.extend([word; VECTOR_BYTES / 8]);
            }
            Action::RowValue { input, kind } => {
                let element = self.element(input, ROW, kind, 0)?;
                let code = by_width(kind, VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64);
                self.emit(Instruction::with2(code, ymm(0), element))?;
                self.spill(value, 0)?;
                self.places[value].slot = None;
            }
            _ => {}
        }
        Ok(())
    }

    /// The address of the lane that is `lane` after a counter's in a column.
    fn element(
        &mut self,
        column: usize,
        counter: Register,
        kind: Kind,
        lane: usize,
    ) -> Result<MemoryOperand, IcedError> {
        self.emit(Instruction::with2(Mov_r64_rm64, POINTER, at(ADDRESSES, 8 * column)))?;
        let bits = kind.bits() as usize;
        Ok(address(POINTER, counter, bits.div_ceil(8), lane * bits / 8))
    }

    fn set_mode(&mut self, rounding: Rounding) -> Emitted {
        if std::mem::replace(&mut self.rounding, rounding) == rounding {
            return Ok(());
        }
        self.emit(Instruction::with_branch(Call_rel32_64, SETTER_BYTES * (1 + u64::from(mode(rounding)))))
    }

    /// A subroutine for each mode, and a jump over them. AMD's processors predict the mode that an instruction sets
    /// from a few bits of its address. With one in place at each change, two of them would often share a prediction,
    /// and each pass of the loop would then lose about 40 ns.
    fn mode_setters(&mut self) -> Emitted {
        let pad = |this: &mut Self| {
            while !this.length.is_multiple_of(SETTER_BYTES) {
                this.emit(Ok(Instruction::with(Int3)))?;
            }
            Ok(())
        };
        self.emit(Instruction::with_branch(Jmp_rel32_64, SETTER_BYTES * (1 + MODES)))?;
        for mode in 0..MODES as usize {
            pad(self)?;
            self.emit(Instruction::with1(VEX_Vldmxcsr_m32, at(POOL, 8 * mode)))?;
            self.emit(Ok(Instruction::with(Retnq)))?;
        }
        pad(self)
    }

    fn step(&mut self, value: Value, step: &Step) -> Emitted {
        let Step { action, operands } = step;
        step.rounding().map_or(Ok(()), |rounding| self.set_mode(rounding))?;
        match *action {
            Action::Constant(_) | Action::RowValue { .. } => {}
            Action::Load { input, kind, lane } => {
                let element = self.element(input, LANE, kind, lane)?;
                let out = self.allocate(value, &[])?;
                self.emit(Instruction::with2(VEX_Vmovups_ymm_ymmm256, ymm(out), element))?;
            }
            Action::Store { output, kind, lane } => {
                let source = self.fetch(operands[0], &[])?;
                let element = self.element(self.inputs + output, WRITTEN, kind, lane)?;
                self.emit(Instruction::with2(VEX_Vmovups_ymmm256_ymm, element, ymm(source)))?;
                self.release(operands);
            }
            Action::StoreMask { output, lane, inverted } => {
                let source = self.fetch(operands[0], &[])?;
                self.emit(Instruction::with2(VEX_Vmovmskps_r32_ymm, BITS[1], ymm(source)))?;
                if inverted {
                    self.emit(Instruction::with1(Not_rm32, BITS[1]))?;
                }
                let element = self.element(self.inputs + output, MASK_BYTE, Kind::Mask, lane)?;
                self.emit(Instruction::with2(Mov_rm8_r8, element, BITS[2]))?;
                self.release(operands);
            }
            Action::Compute { code, immediate, .. } => {
                let mut instruction = self.with_sources(code, operands, operands)?;
                // The result may take the register of an operand that is needed no more. Its slot is given back only
                // afterwards, since making room may spill before the instruction has read it.
                let slots = std::mem::take(&mut self.free_slots);
                self.release(operands);
                let released = std::mem::replace(&mut self.free_slots, slots);
                let out = self.allocate(value, &[])?;
                self.free_slots.extend(released);
                set_register(&mut instruction, 0, out);
                if let Some(immediate) = immediate {
                    instruction.set_op_kind(operands.len() as u32 + 1, OpKind::Immediate8);
                    instruction.set_immediate8(immediate);
                }
                self.emit(Ok(instruction))?;
            }
            Action::Update { code, .. } => {
                let mut instruction = self.with_sources(code, &operands[1..], operands)?;
                let out = self.take_over(value, operands)?;
                set_register(&mut instruction, 0, out);
                self.emit(Ok(instruction))?;
            }
            Action::Gather { ref table, kind } => self.gather(value, operands[0], table, kind)?,
        }
        self.free_if_unused(value);
        Ok(())
    }

    /// An instruction with every operand but its result. Fetching them leaves the values in `busy` where they are.
    fn with_sources(
        &mut self,
        code: Code,
        sources: &[Value],
        busy: &[Value],
    ) -> Result<Instruction, IcedError> {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (position, &source) in (1..).zip(sources) {
            let takes_memory =
                matches!(code.op_code().op_kind(position), Operand::xmm_or_mem | Operand::ymm_or_mem);
            let Place { register, home, .. } = self.places[source];
            match home.filter(|_| takes_memory && register.is_none()) {
                Some(home) => {
                    instruction.set_op_kind(position, OpKind::Memory);
                    instruction.set_memory_base(home.base);
                    instruction.set_memory_displacement64(home.displacement as u64);
                    instruction.set_memory_displ_size(home.displ_size);
                }
                None => set_register(&mut instruction, position, self.fetch(source, busy)?),
            }
        }
        Ok(instruction)
    }

    /// A register for `value` that starts as a copy of the first operand. It releases the operands.
    fn take_over(&mut self, value: Value, operands: &[Value]) -> Result<usize, IcedError> {
        let Place { register, home, ref uses, .. } = self.places[operands[0]];
        let is_last_use = uses.iter().all(|&step| step == value);
        if let Some(register) = register.filter(|_| is_last_use) {
            self.release(operands);
            (self.holders[register], self.places[value].register) = (Some(value), Some(register));
            return Ok(register);
        }
        let out = self.allocate(value, operands)?;
        self.emit(match register {
            Some(register) => Instruction::with2(VEX_Vmovaps_ymm_ymmm256, ymm(out), ymm(register)),
            None => {
                Instruction::with2(VEX_Vmovups_ymm_ymmm256, ymm(out), home.expect("a value is somewhere"))
            }
        })?;
        self.release(operands);
        Ok(out)
    }

    fn gather(&mut self, value: Value, index: Value, table: &[u64], kind: Kind) -> Emitted {
        let offset = *self.tables.entry((table.as_ptr(), kind)).or_insert_with(|| {
            let start = 8 * self.pool.len();
            add_table(&mut self.pool, table, kind);
            start
        });
        // The indices, the result and the mask of lanes to load must have three different registers.
        let indices = self.fetch(index, &[])?;
        let out = self.allocate(value, &[index])?;
        let mask = ymm(self.vacate(&[index, value])?);
        self.emit(Instruction::with3(VEX_Vpcmpeqd_ymm_ymm_ymmm256, mask, mask, mask))?;
        // Clearing the result spares the gather a wait for the register's old value.
        self.emit(Instruction::with3(VEX_Vpxor_ymm_ymm_ymmm256, ymm(out), ymm(out), ymm(out)))?;
        self.emit(match kind {
            Kind::W64 => Instruction::with3(
                VEX_Vpgatherdq_ymm_vm32x_ymm,
                ymm(out),
                address(POOL, xmm(indices), 8, offset),
                mask,
            ),
            _ => Instruction::with3(
                VEX_Vpgatherdd_ymm_vm32y_ymm,
                ymm(out),
                address(POOL, ymm(indices), 4, offset),
                mask,
            ),
        })?;
        self.release(&[index]);
        Ok(())
    }

    fn spill(&mut self, value: Value, register: usize) -> Emitted {
        let slot = self.free_slots.pop().unwrap_or(self.slots);
        self.slots = self.slots.max(slot + 1);
        let home = at(SPILLS, VECTOR_BYTES * slot);
        (self.places[value].home, self.places[value].slot) = (Some(home), Some(slot));
        self.emit(Instruction::with2(VEX_Vmovups_ymmm256_ymm, home, ymm(register)))
    }

    /// An empty register, which none of the values in `busy` has to leave.
    fn vacate(&mut self, busy: &[Value]) -> Result<usize, IcedError> {
        let next_use = |&register: &usize| match self.holders[register] {
            Some(holder) if busy.contains(&holder) => None,
            Some(holder) => self.places[holder].uses.last().copied(),
            None => Some(usize::MAX),
        };
        let register = (0..VECTORS).rev().max_by_key(next_use).expect("there are registers");
        if let Some(evicted) = self.holders[register].take() {
            self.places[evicted].register = None;
            if self.places[evicted].home.is_none() {
                self.spill(evicted, register)?;
            }
        }
        Ok(register)
    }

    fn allocate(&mut self, value: Value, busy: &[Value]) -> Result<usize, IcedError> {
        let register = self.vacate(busy)?;
        (self.holders[register], self.places[value].register) = (Some(value), Some(register));
        Ok(register)
    }

    /// The register of a value, which is loaded if need be.
    fn fetch(&mut self, value: Value, busy: &[Value]) -> Result<usize, IcedError> {
        let Place { register, home, .. } = self.places[value];
        if let Some(register) = register {
            return Ok(register);
        }
        let register = self.allocate(value, busy)?;
        self.emit(Instruction::with2(
            VEX_Vmovups_ymm_ymmm256,
            ymm(register),
            home.expect("a value is somewhere"),
        ))?;
        Ok(register)
    }

    /// Notes one use of each value.
    fn release(&mut self, used: &[Value]) {
        for &value in used {
            self.places[value].uses.pop();
            self.free_if_unused(value);
        }
    }

    fn free_if_unused(&mut self, value: Value) {
        let place = &mut self.places[value];
        if place.uses.is_empty() {
            place.register.take().into_iter().for_each(|register| self.holders[register] = None);
            self.free_slots.extend(place.slot.take());
        }
    }
}

/// Makes a register an operand, whole or its low half as the instruction takes it.
fn set_register(instruction: &mut Instruction, position: u32, register: usize) {
    let kind = instruction.op_code().op_kind(position);
    let is_half =
        matches!(kind, Operand::xmm_reg | Operand::xmm_vvvv | Operand::xmm_or_mem | Operand::xmm_rm);
    instruction.set_op_kind(position, OpKind::Register);
    instruction.set_op_register(position, if is_half { xmm(register) } else { ymm(register) });
}
