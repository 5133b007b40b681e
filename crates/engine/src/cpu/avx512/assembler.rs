//! The few x86-64 encodings that generated code needs, after volume 2 of Intel's manual.

/// The general registers, by their role in generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Gpr {
    /// rax: the address of the column in hand.
    Pointer = 0,
    /// rcx, the fourth argument.
    Spills = 1,
    /// rdx, the third argument.
    LaneCount = 2,
    /// rbx: the byte of a mask output that is written next.
    MaskByte = 3,
    /// rsi, the second argument.
    RowCount = 6,
    /// rdi, the first argument.
    Addresses = 7,
    /// r8, the fifth argument.
    Pool = 8,
    /// r9
    Row = 9,
    /// r10
    Lane = 10,
    /// r11: the lane of an output that is written next.
    Written = 11,
}

/// `base + (index << shift) + offset`. A gather's index is a vector register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Memory {
    pub base: Gpr,
    pub index: Option<(u8, u8)>,
    pub offset: usize,
}

impl Memory {
    pub fn at(base: Gpr, offset: usize) -> Self {
        Self { base, index: None, offset }
    }
}

/// The operand in an instruction's r/m field.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rm {
    Register(u8),
    Memory(Memory),
}

/// An opcode with its map (1: 0F, 2: 0F38, 3: 0F3A) and its prefix (0: none, 1: 66, 2: F3).
#[derive(Clone, Copy, Debug)]
pub(super) struct Opcode(pub u8, pub u8, pub u8);

/// An instruction with an EVEX prefix. It works on 512 bits unless it says otherwise.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evex {
    pub opcode: Opcode,
    /// The W bit, which mostly says that lanes have 64 bits.
    pub wide: bool,
    pub reg: u8,
    /// The operand in the vvvv field.
    pub source: u8,
    pub rm: Rm,
    pub half_length: bool,
    /// The mask register under which the result is merged, or 0.
    pub mask: u8,
    pub rounding: Option<u8>,
    pub immediate: Option<u8>,
}

impl Evex {
    pub fn new(opcode: Opcode, wide: bool, reg: u8, source: u8, rm: Rm) -> Self {
        Self { opcode, wide, reg, source, rm, half_length: false, mask: 0, rounding: None, immediate: None }
    }
}

#[derive(Default)]
pub(super) struct Assembler {
    pub code: Vec<u8>,
}

impl Assembler {
    pub fn evex(&mut self, inst: Evex) {
        let bit = |value: u8, position: u8| value >> position & 1;
        let Opcode(map, prefix, opcode) = inst.opcode;
        let (extend_index, extend_base, index_top) = match inst.rm {
            Rm::Register(register) => (bit(register, 4), bit(register, 3), 0),
            Rm::Memory(memory) => {
                let index = memory.index.map_or(0, |(index, _)| index);
                (bit(index, 3), bit(memory.base as u8, 3), bit(index, 4))
            }
        };
        let extensions = bit(inst.reg, 3) << 3 | extend_index << 2 | extend_base << 1 | bit(inst.reg, 4);
        // With a rounding mode, the length field holds the mode and the length is 512 bits.
        let length = inst.rounding.map_or(if inst.half_length { 0b010 } else { 0b100 }, |mode| mode << 1 | 1);
        self.code.extend([
            0x62,
            !extensions << 4 | map,
            u8::from(inst.wide) << 7 | (!inst.source & 15) << 3 | 4 | prefix,
            length << 4 | (1 ^ (bit(inst.source, 4) | index_top)) << 3 | inst.mask,
            opcode,
        ]);
        self.operands(inst.reg, inst.rm);
        self.code.extend(inst.immediate);
    }

    /// A mask instruction, with a two-byte VEX prefix. Any address uses the first eight registers.
    pub fn mask(&mut self, Opcode(_, prefix, opcode): Opcode, reg: u8, source: Option<u8>, rm: Rm) {
        let three_operands = u8::from(source.is_some());
        self.code.extend([
            0xC5,
            0x80 | (!source.unwrap_or(0) & 15) << 3 | three_operands << 2 | prefix,
            opcode,
        ]);
        self.operands(reg, rm);
    }

    /// `kshiftrw out, mask, 8`
    pub fn upper_half_of_mask(&mut self, out: u8, mask: u8) {
        self.code.extend([0xC4, 0xE3, 0xF9, 0x30]);
        self.operands(out, Rm::Register(mask));
        self.code.push(8);
    }

    /// The ModRM byte and what follows it. An address always has a SIB byte and a 32-bit offset, which
    /// EVEX does not scale.
    fn operands(&mut self, reg: u8, rm: Rm) {
        const NO_INDEX: u8 = 4;
        match rm {
            Rm::Register(register) => self.code.push(0xC0 | (reg & 7) << 3 | register & 7),
            Rm::Memory(Memory { base, index, offset }) => {
                let (index, shift) = index.unwrap_or((NO_INDEX, 0));
                self.code.extend([0x84 | (reg & 7) << 3, shift << 6 | (index & 7) << 3 | base as u8 & 7]);
                self.code.extend(i32::try_from(offset).expect("an offset below 2 GB").to_le_bytes());
            }
        }
    }

    /// A 64-bit instruction on general registers.
    fn general(&mut self, opcode: u8, reg: u8, rm: Rm) {
        let base = match rm {
            Rm::Register(register) => register,
            Rm::Memory(memory) => memory.base as u8,
        };
        self.code.extend([0x48 | reg >> 3 << 2 | base >> 3, opcode]);
        self.operands(reg, rm);
    }

    /// Loads the address of column `at` into [`Gpr::Pointer`].
    pub fn load_address(&mut self, at: usize) {
        self.general(0x8B, Gpr::Pointer as u8, Rm::Memory(Memory::at(Gpr::Addresses, 8 * at)));
    }

    pub fn clear(&mut self, register: Gpr) {
        self.general(0x31, register as u8, Rm::Register(register as u8));
    }

    pub fn add(&mut self, register: Gpr, step: u8) {
        self.general(0x83, 0, Rm::Register(register as u8));
        self.code.push(step);
    }

    /// Jumps back to `target` while `counter` is below `limit`.
    pub fn loop_while_below(&mut self, counter: Gpr, limit: Gpr, target: usize) {
        self.general(0x39, limit as u8, Rm::Register(counter as u8));
        self.code.extend([0x0F, 0x82]);
        self.code.extend((target as i32 - (self.code.len() as i32 + 4)).to_le_bytes());
    }

    /// Saves rbx, the only register used that belongs to the caller.
    pub fn enter(&mut self) {
        self.code.push(0x53);
    }

    /// `pop rbx`, `vzeroupper`, `ret`.
    pub fn leave(&mut self) {
        self.code.extend([0x5B, 0xC5, 0xF8, 0x77, 0xC3]);
    }
}
