//! An interpreter that applies each instruction to a block of lanes. Its loops are plain Rust, which
//! the compiler vectorises once for any processor and once for AVX2.

use halfway_float::{Operation, Rounding, Type};
use halfway_program::{Op, Predicate};

use super::column::{Word, with_word};
use super::real::{Real, narrow};
use super::{Column, GROUP, Isa, Window};
use crate::lanes::{BitOp, Inst, Kind, LaneOp, Lanes};

/// Long enough to hide the dispatch, and short enough that a dozen blocks stay in a 32 KB cache.
const BLOCK: usize = 512;

#[derive(Clone, Debug)]
pub(super) struct Interpreter {
    lanes: Lanes,
    per_row: Vec<bool>,
    /// The slot in which each instruction leaves its block. A mask there has 32 bits a lane.
    slot_of: Vec<usize>,
    slots: Vec<Column>,
    spare: Column,
    isa: Isa,
}

/// Expands `$body` once for each listed variant, with `$name` a constant, so that each gets its own loop.
macro_rules! specialise {
    ($value:expr, $name:ident: $ty:ident in [$($variant:ident),*] => $body:expr) => {
        match $value {
            $($ty::$variant => {
                const $name: $ty = $ty::$variant;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => unreachable!("lane code has no {other:?} here"),
        }
    };
}

impl Interpreter {
    pub fn new(lanes: Lanes, per_row: Vec<bool>, isa: Isa) -> Self {
        let mut last_use = vec![0; lanes.insts.len()];
        for (at, inst) in lanes.insts.iter().enumerate() {
            inst.operands.iter().for_each(|&reg| last_use[reg] = at);
        }
        lanes.outputs.iter().for_each(|&reg| last_use[reg] = usize::MAX);
        let (mut slot_of, mut slots, mut free) = (Vec::new(), Vec::<Column>::new(), Vec::<usize>::new());
        for (at, inst) in lanes.insts.iter().enumerate() {
            let kind = inst.kind.max(Kind::W32);
            let constant = if let LaneOp::Constant(bits) = inst.op { Some(bits) } else { None };
            let reused = free.iter().rposition(|&slot| slots[slot].kind() == kind && constant.is_none());
            slot_of.push(reused.map_or(slots.len(), |position| free.swap_remove(position)));
            if reused.is_none() {
                let bits = constant.unwrap_or(0);
                let mut column = Column::new(kind);
                column.extend(std::iter::repeat_n(
                    if inst.kind == Kind::Mask { bits.wrapping_neg() } else { bits },
                    BLOCK,
                ));
                slots.push(column);
            }
            for &reg in &inst.operands {
                if last_use[reg] == at && !matches!(lanes.insts[reg].op, LaneOp::Constant(_)) {
                    free.push(slot_of[reg]);
                    last_use[reg] = usize::MAX;
                }
            }
        }
        Self { lanes, per_row, slot_of, slots, spare: Column::new(Kind::W32), isa }
    }

    pub fn run(&mut self, inputs: &[&Column], window: &Window, outputs: &mut [Column]) {
        let mut written = 0;
        for row in window.rows.clone() {
            for start in (0..window.lanes).step_by(BLOCK) {
                let (lane, count) = (window.first_lane + start, BLOCK.min(window.lanes - start));
                for (inst, &slot) in self.lanes.insts.iter().zip(&self.slot_of) {
                    std::mem::swap(&mut self.spare, &mut self.slots[slot]);
                    let out = &mut self.spare;
                    match inst.op {
                        LaneOp::Constant(_) => {}
                        LaneOp::Input(at) => with_word!(inst.kind, W => {
                            let (out, input) = (&mut out.words_mut::<W>()[..count], inputs[at].words::<W>());
                            if self.per_row[at] { out.fill(input[row]) } else { out.copy_from_slice(&input[lane..][..count]) }
                        }),
                        _ => {
                            let operand = |at: usize| {
                                &self.slots[self.slot_of[inst.operands[at.min(inst.operands.len() - 1)]]]
                            };
                            Block { out, operands: [0, 1, 2].map(operand), count, isa: self.isa }
                                .execute(inst);
                        }
                    }
                    std::mem::swap(&mut self.spare, &mut self.slots[slot]);
                }
                for (output, &reg) in outputs.iter_mut().zip(&self.lanes.outputs) {
                    store(&self.slots[self.slot_of[reg]], count, output, written, self.isa);
                }
                written += count;
            }
        }
    }
}

/// Runs a loop as compiled for `isa`. Each loop is a function of its own, which keeps the build quick.
#[inline(never)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn vectorised(isa: Isa, body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    if isa.has_half() {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn with_avx2(body: impl FnOnce()) {
            body();
        }
        // SAFETY: an `Isa` exists only for what the processor has.
        return unsafe { with_avx2(body) };
    }
    body();
}

#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn store(block: &Column, count: usize, output: &mut Column, at: usize, isa: Isa) {
    if output.kind() != Kind::Mask {
        return with_word!(block.kind(), W => output.words_mut::<W>()[at..][..count].copy_from_slice(&block.words()[..count]));
    }
    let groups = block.words::<u32>()[..count].as_chunks::<GROUP>().0;
    let words = &mut output.words_mut::<u64>()[at / GROUP..];
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    if isa.has_half() {
        // SAFETY: an `Isa` exists only for what the processor has.
        return unsafe { super::avx2_blocks::pack_masks(groups, words) };
    }
    for (word, group) in words.iter_mut().zip(groups) {
        let half =
            |lanes: &[u32]| lanes.iter().enumerate().fold(0, |bits, (lane, mask)| bits | mask & 1 << lane);
        *word = u64::from(half(&group[..32])) | u64::from(half(&group[32..])) << 32;
    }
}

/// One instruction's operands and result. Missing operands repeat the last.
struct Block<'a> {
    out: &'a mut Column,
    operands: [&'a Column; 3],
    count: usize,
    isa: Isa,
}

#[inline(always)]
fn mask(truth: bool) -> u32 {
    u32::from(truth).wrapping_neg()
}

macro_rules! bit_op {
    ($block:expr, $op:expr, $word:ty, $signed:ty) => {
        specialise!($op, OP: BitOp in [And, AndNot, Or, Xor, Add, Sub, Mul, Shl, Shr, Sar, Min, Max] => {
            const WIDTH: $word = <$word>::BITS as $word;
            $block.map(|a: $word, b: $word, _: $word| match OP {
                BitOp::And => a & b,
                BitOp::AndNot => !a & b,
                BitOp::Or => a | b,
                BitOp::Xor => a ^ b,
                BitOp::Add => a.wrapping_add(b),
                BitOp::Sub => a.wrapping_sub(b),
                BitOp::Mul => a.wrapping_mul(b),
                BitOp::Shl if b < WIDTH => a << (b % WIDTH),
                BitOp::Shr if b < WIDTH => a >> (b % WIDTH),
                BitOp::Shl | BitOp::Shr => 0,
                BitOp::Sar => (a as $signed >> b.min(WIDTH - 1)) as $word,
                BitOp::Min => a.min(b),
                BitOp::Max => a.max(b),
            })
        })
    };
}

impl Block<'_> {
    fn map<A: Word, B: Word, Out: Word>(self, f: impl Fn(A, B, B) -> Out) {
        let [a, b, c] = self.operands;
        let (a, b, c) = (&a.words()[..self.count], &b.words()[..self.count], &c.words()[..self.count]);
        let lanes = self.out.words_mut()[..self.count].iter_mut().zip(a).zip(b).zip(c);
        vectorised(
            self.isa,
            #[inline(always)]
            || {
                for (((out, &a), &b), &c) in lanes {
                    *out = f(a, b, c);
                }
            },
        );
    }

    fn compare<W: Word, T: PartialOrd>(self, predicate: Predicate, read: impl Fn(W) -> T) {
        specialise!(predicate, P: Predicate in [Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual] => {
            self.map(|a: W, b: W, _| {
                let (a, b) = (read(a), read(b));
                mask(match P {
                    Predicate::Equal => a == b,
                    Predicate::NotEqual => a != b,
                    Predicate::Less => a < b,
                    Predicate::LessEqual => a <= b,
                    Predicate::Greater => a > b,
                    Predicate::GreaterEqual => a >= b,
                })
            })
        });
    }

    fn execute(self, inst: &Inst) {
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        if self.isa.has_half()
            // SAFETY: an `Isa` exists only for what the processor has.
            && unsafe { super::avx2_blocks::execute(inst, self.operands, self.out, self.count) }
        {
            return;
        }
        let wide = self.operands[0].kind() == Kind::W64;
        match inst.op {
            LaneOp::Bits(op) if wide => bit_op!(self, op, u64, i64),
            LaneOp::Bits(op) => bit_op!(self, op, u32, i32),
            LaneOp::CompareBits(predicate) => {
                with_word!(self.operands[0].kind(), W => self.compare(predicate, |x: W| x))
            }
            LaneOp::LeadingZeros if wide => self.map(|a: u64, _: u64, _| u64::from(a.leading_zeros())),
            LaneOp::LeadingZeros => self.map(|a: u32, _: u32, _| a.leading_zeros()),
            LaneOp::Extend => self.map(|a: u32, _: u32, _| u64::from(a)),
            LaneOp::Truncate => self.map(|a: u64, _: u64, _| a as u32),
            LaneOp::Select => {
                with_word!(inst.kind, W => self.map(|mask: u32, a: W, b| if mask != 0 { a } else { b }))
            }
            LaneOp::Gather(ref table) => {
                let entry = |index: u32| table[(index as usize).min(table.len() - 1)].into();
                with_word!(inst.kind, W => self.map(|index: u32, _: u32, _| W::cut(entry(index))));
            }
            LaneOp::Widen => self.map(|a: u32, _: u32, _| f64::from(f32::from_bits(a)).to_bits()),
            LaneOp::Narrow(rounding) => {
                specialise!(rounding, R: Rounding in [NearestEven, TowardZero, Up, Down, Odd] => {
                    self.map(|a: u64, _: u64, _| narrow(f64::from_bits(a), R).to_bits());
                })
            }
            LaneOp::Scalar(ref op, ref types, ty) => {
                with_word!(inst.kind, W => self.scalar::<W>(op, types, ty))
            }
            _ if wide => self.floats::<f64>(&inst.op),
            _ => self.floats::<f32>(&inst.op),
        }
    }

    fn scalar<W: Word>(self, op: &Op, types: &[Type], ty: Type) {
        #[cfg(target_arch = "x86_64")]
        let instruction = super::x87::Instruction::new(op, types, ty).filter(|_| self.isa.has_half());
        let mut operands = [(Type::BOOL, 0); 3];
        for (lane, out) in self.out.words_mut::<W>()[..self.count].iter_mut().enumerate() {
            for ((operand, column), ty) in operands.iter_mut().zip(self.operands).zip(types) {
                *operand = (*ty, column.get(lane) & ty.mask());
            }
            #[cfg(target_arch = "x86_64")]
            if let Some(bits) =
                instruction.and_then(|x87| x87.apply(operands[0].1, operands[types.len() - 1].1))
            {
                *out = W::cut(bits);
                continue;
            }
            *out = W::cut(op.apply(&operands[..types.len()], ty).bits);
        }
    }

    fn floats<F: Real>(self, op: &LaneOp) {
        match *op {
            LaneOp::Float(operation, rounding) => {
                specialise!(operation, O: Operation in [Add, Sub, Mul, Div, Sqrt, Fma] => {
                    specialise!(rounding, R: Rounding in [NearestEven, TowardZero, Up, Down, Odd] => {
                        self.map(#[inline(always)] |a: F::Bits, b: F::Bits, c| {
                            let (a, b, c) = (F::of(a), F::of(b), F::of(c));
                            if R == Rounding::NearestEven { F::nearest(O, a, b, c) } else { F::directed(O, a, b, c, R) }.bits()
                        })
                    })
                })
            }
            LaneOp::Integral(rounding) => {
                specialise!(rounding, R: Rounding in [NearestEven, TowardZero, Up, Down] => {
                    self.map(|a: F::Bits, _: F::Bits, _| F::of(a).integral(R).bits());
                })
            }
            LaneOp::FromInt => self.map(|a: F::Bits, _: F::Bits, _| F::of_signed(a).bits()),
            LaneOp::ToInt => self.map(|a: F::Bits, _: F::Bits, _| F::of(a).to_signed()),
            LaneOp::CompareFloats(predicate) => self.compare(predicate, F::of),
            _ => unreachable!("{op:?} is not an operation on carriers"),
        }
    }
}
