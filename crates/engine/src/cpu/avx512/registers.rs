//! Register allocation for straight-line code. When registers run out, the value that is needed
//! latest gives up its own (Belady's rule).

use super::assembler::{Assembler, Evex, Gpr, Memory, Opcode, Rm};
use super::fusion::Fused;
use crate::lanes::{Kind, Reg};

pub(super) const LOAD: Opcode = Opcode(1, 0, 0x10);
pub(super) const STORE: Opcode = Opcode(1, 0, 0x11);
const LOAD_MASK: Opcode = Opcode(1, 0, 0x90);
pub(super) const STORE_MASK: Opcode = Opcode(1, 0, 0x91);

/// Registers that hold no value beyond one instruction.
pub(super) const SCRATCH: [u8; 2] = [30, 31];
pub(super) const SCRATCH_MASK: u8 = 7;
/// The vector registers below the scratch ones.
pub(super) const VECTORS: u8 = 30;

/// Where a value is, if not in a register.
#[derive(Clone, Copy)]
enum Home {
    Slot(usize),
    /// A word of the pool, to be copied to every lane.
    Pool(usize),
}

#[derive(Clone, Default)]
struct Place {
    register: Option<u8>,
    home: Option<Home>,
    /// Whether it lasts through the whole loop.
    invariant: bool,
    /// The instructions that still need it, the next one last.
    uses: Vec<usize>,
}

pub(super) struct Registers<'a> {
    values: &'a [Fused],
    places: Vec<Place>,
    /// The registers that can be handed out, for vectors and for masks, each with its value.
    files: [Vec<(u8, Option<Reg>)>; 2],
    free_slots: Vec<usize>,
    pub slots: usize,
}

/// Copies the word at `from` to every lane of a register.
pub(super) fn broadcast(asm: &mut Assembler, register: u8, kind: Kind, from: Memory) {
    let wide = kind == Kind::W64;
    asm.evex(Evex::new(Opcode(2, 1, 0x58 + u8::from(wide)), wide, register, 0, Rm::Memory(from)));
}

fn slot_address(slot: usize) -> Rm {
    Rm::Memory(Memory::at(Gpr::Spills, 64 * slot))
}

impl<'a> Registers<'a> {
    /// Hands out the vector registers from `first` on, and masks 1 to 6. `uses` lists the values that
    /// each step needs.
    pub fn new(values: &'a [Fused], uses: &[Vec<Reg>], first: u8) -> Self {
        let mut places = vec![Place::default(); values.len()];
        for (step, needed) in uses.iter().enumerate().rev() {
            needed.iter().for_each(|&reg| places[reg].uses.push(step));
        }
        let files =
            [first..VECTORS, 1..SCRATCH_MASK].map(|range| range.map(|register| (register, None)).collect());
        Self { values, places, files, free_slots: Vec::new(), slots: 0 }
    }

    /// Declares that a value stays in a register that is not handed out.
    pub fn pin(&mut self, reg: Reg, register: u8) {
        let place = &mut self.places[reg];
        (place.register, place.invariant) = (Some(register), true);
    }

    /// Declares that a constant is the word of the pool at this offset.
    pub fn keep_in_pool(&mut self, reg: Reg, offset: usize) {
        let place = &mut self.places[reg];
        (place.home, place.invariant) = (Some(Home::Pool(offset)), true);
    }

    /// Stores a value that lasts through the loop from `register` to a slot of its own.
    pub fn keep_in_slot(&mut self, asm: &mut Assembler, reg: Reg, register: u8) {
        self.places[reg].invariant = true;
        self.spill(asm, reg, register);
    }

    fn spill(&mut self, asm: &mut Assembler, reg: Reg, register: u8) {
        let slot = self.free_slots.pop().unwrap_or(self.slots);
        self.slots = self.slots.max(slot + 1);
        self.places[reg].home = Some(Home::Slot(slot));
        match self.values[reg].kind {
            Kind::Mask => asm.mask(STORE_MASK, register, None, slot_address(slot)),
            _ => asm.evex(Evex::new(STORE, false, register, 0, slot_address(slot))),
        }
    }

    /// A register for a new value, which is none of those of the values in `busy`.
    pub fn allocate(&mut self, asm: &mut Assembler, reg: Reg, busy: &[Reg]) -> u8 {
        let file = &mut self.files[usize::from(self.values[reg].kind == Kind::Mask)];
        let candidates =
            file.iter_mut().filter(|(_, holder)| holder.is_none_or(|holder| !busy.contains(&holder)));
        let next_use =
            |holder: Option<Reg>| holder.and_then(|holder| self.places[holder].uses.last().copied());
        let (register, holder) = candidates
            .max_by_key(|(_, holder)| next_use(*holder).unwrap_or(usize::MAX))
            .expect("more registers than operands");
        let register = *register;
        if let Some(evicted) = holder.replace(reg) {
            self.places[evicted].register = None;
            if self.places[evicted].home.is_none() {
                self.spill(asm, evicted, register);
            }
        }
        self.places[reg].register = Some(register);
        register
    }

    /// Hands the register of a vector to a new one, if this is its last use.
    pub fn take_over(&mut self, operand: Reg, reg: Reg) -> Option<u8> {
        let is_spent = self.places[operand].uses.len() == 1;
        let (register, holder) =
            self.files[0].iter_mut().find(|(_, holder)| is_spent && *holder == Some(operand))?;
        (*holder, self.places[reg].register) = (Some(reg), Some(*register));
        Some(*register)
    }

    /// The register of a value, which is loaded if need be.
    pub fn fetch(&mut self, asm: &mut Assembler, reg: Reg, busy: &[Reg]) -> u8 {
        if let Some(register) = self.places[reg].register {
            return register;
        }
        let (register, kind) = (self.allocate(asm, reg, busy), self.values[reg].kind);
        match self.places[reg].home.expect("a value is in a register or at home") {
            Home::Slot(slot) if kind == Kind::Mask => asm.mask(LOAD_MASK, register, None, slot_address(slot)),
            Home::Slot(slot) => asm.evex(Evex::new(LOAD, false, register, 0, slot_address(slot))),
            Home::Pool(offset) => broadcast(asm, register, kind, Memory::at(Gpr::Pool, offset)),
        }
        register
    }

    /// Notes one use of each value, and frees what is needed no more.
    pub fn release(&mut self, used: &[Reg]) {
        for &reg in used {
            let place = &mut self.places[reg];
            place.uses.pop();
            if place.uses.is_empty() {
                self.files
                    .iter_mut()
                    .flatten()
                    .for_each(|(_, holder)| _ = holder.take_if(|held| *held == reg));
                if let Some(Home::Slot(slot)) = place.home.filter(|_| !place.invariant) {
                    self.free_slots.push(slot);
                }
            }
        }
    }
}
