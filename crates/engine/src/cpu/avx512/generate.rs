//! The generated function: a loop over rows around a loop over lanes.
//!
//! The inner loop interleaves several copies of the code, each on its own lanes, so that the processor
//! has independent work while a long chain of operations drains.

use std::collections::HashMap;

use halfway_float::Rounding;

use super::assembler::{Assembler, Evex, Gpr, Memory, Opcode, Rm};
use super::registers::{LOAD, Registers, SCRATCH, STORE, VECTORS, broadcast};
use super::select::{Operands, fits_registers};
use crate::cpu::compiled::Function;
use crate::cpu::x86::add_table;
use crate::lanes::{Inst, Kind, LaneOp, Lanes, Reg};

/// One thing that the inner loop does, for one copy of the code.
#[derive(Clone, Copy)]
enum Step {
    Compute(Reg),
    Store { output: usize, reg: Reg },
}

/// The inner loop, unrolled.
struct Body {
    insts: Vec<Inst>,
    steps: Vec<(Step, usize)>,
    /// Constants and the values of rows, which all copies share.
    invariants: Vec<Reg>,
}

impl Body {
    fn new(lanes: &Lanes, per_row: &[bool], copies: usize) -> Self {
        let mut body = Self { insts: Vec::new(), steps: Vec::new(), invariants: Vec::new() };
        let mut new: Vec<Vec<Reg>> = Vec::new();
        let mut ones = HashMap::new();
        for (reg, inst) in lanes.insts.iter().enumerate() {
            let invariant = match inst.op {
                LaneOp::Constant(_) => inst.kind != Kind::Mask,
                LaneOp::Input(at) => per_row[at],
                _ => false,
            };
            let to_odd = matches!(inst.op, LaneOp::Float(_, Rounding::Odd) | LaneOp::Narrow(Rounding::Odd));
            let one = Inst { op: LaneOp::Constant(1), operands: Vec::new(), kind: inst.kind };
            let one = to_odd.then(|| *ones.entry(inst.kind).or_insert_with(|| body.add_invariant(one)));
            let made = if invariant {
                vec![body.add_invariant(inst.clone()); copies]
            } else {
                let make = |copy: usize| {
                    let operands =
                        inst.operands.iter().map(|&operand| new[operand][copy]).chain(one).collect();
                    body.steps.push((Step::Compute(body.insts.len()), copy));
                    body.insts.push(Inst { operands, ..inst.clone() });
                    body.insts.len() - 1
                };
                (0..copies).map(make).collect()
            };
            for (output, _) in lanes.outputs.iter().enumerate().filter(|(_, source)| **source == reg) {
                body.steps
                    .extend(made.iter().enumerate().map(|(copy, &reg)| (Step::Store { output, reg }, copy)));
            }
            new.push(made);
        }
        body
    }

    fn add_invariant(&mut self, inst: Inst) -> Reg {
        self.invariants.push(self.insts.len());
        self.insts.push(inst);
        self.insts.len() - 1
    }

    /// The values that each step needs.
    fn uses(&self) -> Vec<Vec<Reg>> {
        let needs = |&(step, _): &(Step, usize)| match step {
            Step::Compute(reg) => self.insts[reg].operands.clone(),
            Step::Store { reg, .. } => vec![reg],
        };
        self.steps.iter().map(needs).collect()
    }

    /// The most vectors that the steps keep alive at once.
    fn pressure(&self) -> usize {
        let mut counted: Vec<_> = self.insts.iter().map(|inst| inst.kind == Kind::Mask).collect();
        self.invariants.iter().for_each(|&reg| counted[reg] = true);
        let (mut now, mut most) = (0, 0);
        for (&(step, _), needed) in self.steps.iter().zip(self.uses()).rev() {
            now += needed.into_iter().filter(|&reg| !std::mem::replace(&mut counted[reg], true)).count();
            most = now.max(most);
            now -= usize::from(matches!(step, Step::Compute(reg) if self.insts[reg].kind != Kind::Mask));
        }
        most
    }
}

/// Compiles code that has no scalar instruction.
pub(in crate::cpu) fn function(lanes: &Lanes, per_row: &[bool]) -> Function {
    /// An instruction has up to four operands and a result.
    const LEAST_WORKING: usize = 6;
    // More copies pay, spills and all, until the loop outgrows the cache of decoded instructions.
    let copies = if lanes.insts.len() <= 250 { 4 } else { 2 };
    let mut body = Body::new(lanes, per_row, copies);
    let uses = body.uses();
    let working = (body.pressure() + 2).clamp(LEAST_WORKING, VECTORS.into());
    let mut use_counts = vec![0; body.insts.len()];
    uses.iter().flatten().for_each(|&reg| use_counts[reg] += 1);
    body.invariants.sort_by_key(|&reg| std::cmp::Reverse(use_counts[reg]));
    let pinned = body.invariants.len().min(usize::from(VECTORS) - working);
    let mut generator = Generator {
        asm: Assembler::default(),
        registers: Registers::new(&body.insts, &uses, pinned as u8),
        insts: &body.insts,
        pool: Vec::new(),
        tables: HashMap::new(),
        width: if lanes.insts.iter().any(|inst| inst.kind == Kind::W64) { 8 } else { 16 },
        inputs: per_row.len(),
    };
    generator.asm.enter();
    [Gpr::Row, Gpr::Written, Gpr::MaskByte].into_iter().for_each(|counter| generator.asm.clear(counter));
    let pins = || {
        body.invariants.iter().enumerate().map(|(rank, &reg)| (reg, (rank < pinned).then_some(rank as u8)))
    };
    pins().for_each(|(reg, register)| generator.prepare_constant(reg, register));
    let next_row = generator.asm.code.len();
    pins().for_each(|(reg, register)| generator.prepare_row_value(reg, register));
    generator.asm.clear(Gpr::Lane);
    let next_lanes = generator.asm.code.len();
    for (&(step, copy), needed) in body.steps.iter().zip(&uses) {
        generator.step(step, copy, needed);
    }
    let Generator { mut asm, registers, pool, width, .. } = generator;
    let advance = (copies * width) as u8;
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
    insts: &'a [Inst],
    pool: Vec<u64>,
    /// The offset in the pool of each table.
    tables: HashMap<(&'a [u64], Kind), usize>,
    /// The lanes in one register.
    width: usize,
    inputs: usize,
}

impl<'a> Generator<'a> {
    fn prepare_constant(&mut self, reg: Reg, register: Option<u8>) {
        let LaneOp::Constant(bits) = self.insts[reg].op else { return };
        let offset = 8 * self.pool.len();
        self.pool.push(bits as u64);
        let Some(register) = register else { return self.registers.keep_in_pool(reg, offset) };
        broadcast(&mut self.asm, register, self.insts[reg].kind, Memory::at(Gpr::Pool, offset));
        self.registers.pin(reg, register);
    }

    fn prepare_row_value(&mut self, reg: Reg, register: Option<u8>) {
        let Inst { op: LaneOp::Input(at), kind, .. } = self.insts[reg] else { return };
        let address = self.element(at, Gpr::Row, kind, 0);
        broadcast(&mut self.asm, register.unwrap_or(SCRATCH[0]), kind, address);
        match register {
            Some(register) => self.registers.pin(reg, register),
            None => self.registers.keep_in_slot(&mut self.asm, reg, SCRATCH[0]),
        }
    }

    /// The address of a copy's first lane in a column, counting from the element at `counter`.
    fn element(&mut self, column: usize, counter: Gpr, kind: Kind, copy: usize) -> Memory {
        self.asm.load_address(column);
        let shift = (kind.bits() / 8).max(1).ilog2() as u8;
        Memory {
            base: Gpr::Pointer,
            index: Some((counter as u8, shift)),
            offset: copy * self.width * kind.bits() as usize / 8,
        }
    }

    fn transfer(&mut self, opcode: Opcode, register: u8, kind: Kind, address: Memory) {
        let half_length = self.width == 8 && kind == Kind::W32;
        self.asm.evex(Evex { half_length, ..Evex::new(opcode, false, register, 0, Rm::Memory(address)) });
    }

    fn step(&mut self, step: Step, copy: usize, needed: &[Reg]) {
        let inputs: Vec<_> =
            needed.iter().map(|&reg| self.registers.fetch(&mut self.asm, reg, needed)).collect();
        match step {
            Step::Store { output, reg } if self.insts[reg].kind == Kind::Mask => {
                let address = self.element(self.inputs + output, Gpr::MaskByte, Kind::Mask, copy);
                self.asm.mask(
                    Opcode(1, u8::from(self.width == 8), 0x91),
                    inputs[0],
                    None,
                    Rm::Memory(address),
                );
            }
            Step::Store { output, reg } => {
                let address = self.element(self.inputs + output, Gpr::Written, self.insts[reg].kind, copy);
                self.transfer(STORE, inputs[0], self.insts[reg].kind, address);
            }
            Step::Compute(reg) => {
                let out = self.registers.allocate(&mut self.asm, reg, needed);
                self.compute(&self.insts[reg], out, &inputs, copy);
            }
        }
        self.registers.release(needed);
    }

    fn compute(&mut self, inst: &'a Inst, out: u8, inputs: &[u8], copy: usize) {
        let last = inputs.last().copied().unwrap_or(0);
        let extra = match &inst.op {
            &LaneOp::Input(at) => {
                let address = self.element(at, Gpr::Lane, inst.kind, copy);
                return self.transfer(LOAD, out, inst.kind, address);
            }
            LaneOp::Gather(table) => self.table(table, inst.kind),
            _ => last.into(),
        };
        let wide = inst.operands.first().is_some_and(|&reg| self.insts[reg].kind == Kind::W64);
        let inputs = [0, 1, 2].map(|at| inputs.get(at).copied().unwrap_or(last));
        Operands { asm: &mut self.asm, out, kind: inst.kind, inputs, wide, extra }.emit(&inst.op);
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
