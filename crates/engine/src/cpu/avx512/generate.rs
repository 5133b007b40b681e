//! The generated function: a loop over rows around a loop over lanes.

use std::collections::HashMap;

use super::assembler::{Assembler, Evex, Gpr, Memory, Opcode, Rm};
use super::body::{Body, Step, WIDTH};
use super::fusion::{Action, Fused};
use super::registers::{LOAD, Registers, SCRATCH, STORE, STORE_MASK, VECTORS, broadcast};
use super::select::{Operands, fits_registers, overwritten};
use crate::cpu::compiled::Function;
use crate::cpu::x86::add_table;
use crate::lanes::{Kind, LaneOp, Lanes, Reg};

/// Compiles code that has no scalar instruction.
pub(in crate::cpu) fn function(lanes: &Lanes, per_row: &[bool]) -> Function {
    let mut body = Body::new(lanes, per_row);
    let uses = body.uses();
    let working = body.working_registers();
    let mut use_counts = vec![0; body.values.len()];
    uses.iter().flatten().for_each(|&reg| use_counts[reg] += 1);
    body.invariants.sort_by_key(|&reg| std::cmp::Reverse(use_counts[reg]));
    let pinned = body.invariants.len().min(usize::from(VECTORS) - working);
    let mut generator = Generator {
        asm: Assembler::default(),
        registers: Registers::new(&body.values, &uses, pinned as u8),
        values: &body.values,
        pool: Vec::new(),
        tables: HashMap::new(),
        inputs: per_row.len(),
        pointed_at: None,
    };
    generator.asm.enter();
    [Gpr::Row, Gpr::Written, Gpr::MaskByte].into_iter().for_each(|counter| generator.asm.clear(counter));
    let pins = || {
        body.invariants.iter().enumerate().map(|(rank, &reg)| (reg, (rank < pinned).then_some(rank as u8)))
    };
    pins().for_each(|(reg, register)| generator.prepare_constant(reg, register));
    let next_row = generator.label();
    pins().for_each(|(reg, register)| generator.prepare_row_value(reg, register));
    generator.asm.clear(Gpr::Lane);
    let next_lanes = generator.label();
    for (&step, needed) in body.steps.iter().zip(&uses) {
        generator.step(step, needed);
    }
    let Generator { mut asm, registers, pool, .. } = generator;
    let advance = (body.copies * WIDTH) as u8;
    asm.add(Gpr::MaskByte, advance / 8);
    asm.add(Gpr::Written, advance);
    asm.add(Gpr::Lane, advance);
    asm.loop_while_below(Gpr::Lane, Gpr::LaneCount, next_lanes);
    asm.add(Gpr::Row, 1);
    asm.loop_while_below(Gpr::Row, Gpr::RowCount, next_row);
    asm.leave();
    Function { code: asm.code, pool, spills: registers.slots }
}

struct Generator<'a> {
    asm: Assembler,
    registers: Registers<'a>,
    values: &'a [Fused],
    pool: Vec<u64>,
    /// The offset in the pool of each table.
    tables: HashMap<(&'a [u64], Kind), usize>,
    inputs: usize,
    /// The column whose address [`Gpr::Pointer`] holds.
    pointed_at: Option<usize>,
}

impl<'a> Generator<'a> {
    /// Makes the next instruction the target of a jump.
    fn label(&mut self) -> usize {
        self.pointed_at = None;
        self.asm.code.len()
    }

    fn prepare_constant(&mut self, reg: Reg, register: Option<u8>) {
        let Action::Lane(LaneOp::Constant(bits)) = self.values[reg].action else { return };
        let offset = 8 * self.pool.len();
        self.pool.push(bits as u64);
        let Some(register) = register else { return self.registers.keep_in_pool(reg, offset) };
        broadcast(&mut self.asm, register, self.values[reg].kind, Memory::at(Gpr::Pool, offset));
        self.registers.pin(reg, register);
    }

    fn prepare_row_value(&mut self, reg: Reg, register: Option<u8>) {
        let Fused { action: Action::Lane(LaneOp::Input(at)), kind, .. } = self.values[reg] else { return };
        let address = self.element(at, Gpr::Row, kind, 0);
        broadcast(&mut self.asm, register.unwrap_or(SCRATCH[0]), kind, address);
        match register {
            Some(register) => self.registers.pin(reg, register),
            None => self.registers.keep_in_slot(&mut self.asm, reg, SCRATCH[0]),
        }
    }

    /// The address of a lane in a column, counting from the element at `counter`.
    fn element(&mut self, column: usize, counter: Gpr, kind: Kind, lane: usize) -> Memory {
        if self.pointed_at.replace(column) != Some(column) {
            self.asm.load_address(column);
        }
        let shift = (kind.bits() / 8).max(1).ilog2() as u8;
        Memory {
            base: Gpr::Pointer,
            index: Some((counter as u8, shift)),
            offset: lane * kind.bits() as usize / 8,
        }
    }

    fn transfer(&mut self, opcode: Opcode, register: u8, address: Memory) {
        self.asm.evex(Evex::new(opcode, false, register, 0, Rm::Memory(address)));
    }

    fn step(&mut self, step: Step, needed: &[Reg]) {
        let inputs: Vec<_> =
            needed.iter().map(|&reg| self.registers.fetch(&mut self.asm, reg, needed)).collect();
        match step {
            Step::Store { output, reg, lane } if self.values[reg].kind == Kind::Mask => {
                let address = self.element(self.inputs + output, Gpr::MaskByte, Kind::Mask, lane);
                self.asm.mask(STORE_MASK, inputs[0], None, Rm::Memory(address));
            }
            Step::Store { output, reg, lane } => {
                let address = self.element(self.inputs + output, Gpr::Written, self.values[reg].kind, lane);
                self.transfer(STORE, inputs[0], address);
            }
            Step::Compute { reg, lane } => {
                let spent = overwritten(&self.values[reg].action).map(|at| needed[at]);
                let out = spent
                    .and_then(|operand| self.registers.take_over(operand, reg))
                    .unwrap_or_else(|| self.registers.allocate(&mut self.asm, reg, needed));
                self.compute(&self.values[reg], out, &inputs, lane);
            }
        }
        self.registers.release(needed);
    }

    fn compute(&mut self, value: &'a Fused, out: u8, inputs: &[u8], lane: usize) {
        let last = inputs.last().copied().unwrap_or(0);
        let extra = match &value.action {
            &Action::Lane(LaneOp::Input(at)) => {
                let address = self.element(at, Gpr::Lane, value.kind, lane);
                return self.transfer(LOAD, out, address);
            }
            Action::Lane(LaneOp::Gather(table)) => self.table(table, value.kind),
            Action::Compare { .. } | Action::Greater => inputs.get(2).map_or(0, |&mask| mask.into()),
            _ => last.into(),
        };
        let wide = value.operands.first().is_some_and(|&reg| self.values[reg].kind == Kind::W64);
        let inputs = [0, 1, 2].map(|at| inputs.get(at).copied().unwrap_or(last));
        Operands { asm: &mut self.asm, out, kind: value.kind, inputs, wide, extra }.emit(&value.action);
    }

    /// The offset of a table in the pool. One that is read whole is padded to two registers.
    fn table(&mut self, entries: &'a [u64], kind: Kind) -> usize {
        *self.tables.entry((entries, kind)).or_insert_with(|| {
            let start = self.pool.len();
            add_table(&mut self.pool, entries, kind);
            if fits_registers(entries.len(), kind) {
                self.pool.resize(start + 16, 0);
            }
            8 * start
        })
    }
}
