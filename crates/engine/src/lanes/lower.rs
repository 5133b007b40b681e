//! From a program to lane code.
//!
//! Each float is written in two forms: its exact bit pattern, and a number in a carrier. Arithmetic
//! reads only the second, so the first, which is dearer, is dropped wherever nothing looks at it.

use halfway_analysis::{Extent, extents};
use halfway_float::{Env, Float, Flush, Format, IntType, Operation, Rounding, Type};
use halfway_program::{Id, Node, Op, Predicate, Program};

use super::arithmetic::Number;
use super::emit::{CARRIERS, Emitter, carrier_of, infinity_bits};
use super::integer::kind_of;
use super::{BitOp, Kind, LaneOp, Lanes, Reg};

#[derive(Clone, Copy)]
struct Forms {
    /// The bit pattern; a mask for a truth value.
    bits: Reg,
    /// A float's value, if a carrier holds it.
    number: Option<Reg>,
}

/// A program's nodes as instructions, from which outputs are then chosen.
pub struct Lowering<'a> {
    program: &'a Program,
    extents: Vec<Extent>,
    forms: Vec<Forms>,
    code: Emitter,
}

impl<'a> Lowering<'a> {
    /// Lowers every node. Input `i` is argument `i`, in lanes of [`Kind::of`] its type. `has_half` says
    /// whether the target has [`LaneOp::RoundHalf`] and [`LaneOp::HalvesDiffer`].
    pub fn new(program: &'a Program, has_half: bool) -> Self {
        let mut lowering =
            Self { program, extents: extents(program), forms: Vec::new(), code: Emitter::new(has_half) };
        for id in program.ids() {
            let node = program.node(id);
            let forms = lowering.vector(id, node).unwrap_or_else(|| {
                let bits = lowering.scalar(&node.op, &node.operands, node.ty);
                lowering.with_bits(bits, node.ty)
            });
            lowering.forms.push(forms);
        }
        lowering
    }

    /// The code that computes these results.
    pub fn finish(&self, outputs: &[Reg]) -> Lanes {
        Lanes::needed(&self.code.insts, outputs)
    }

    /// A node's bit pattern, in lanes of [`Kind::of`] its type.
    pub fn bits(&mut self, id: Id) -> Reg {
        self.code.resize(self.forms[id.index()].bits, Kind::of(self.program.node(id).ty))
    }

    /// A float's number, if a carrier holds it.
    pub fn carried(&self, id: Id) -> Option<Reg> {
        self.forms[id.index()].number
    }

    /// A truth value, as a mask.
    pub fn mask(&self, id: Id) -> Reg {
        self.forms[id.index()].bits
    }

    /// Where two nodes of one type disagree, and where they do and one is an infinity or a NaN.
    pub fn differ(&mut self, a: Id, b: Id, nan_bits: bool) -> (Reg, Reg) {
        if self.program.node(a).ty.int().is_some() {
            return (self.bits_differ(a, b), self.code.constant(Kind::Mask, 0));
        }
        let (unlike, both_nan, nonfinite) = if let Some([x, y]) = self.alike(a, b) {
            /// The least binary32 that rounds to nearest to a binary16 infinity.
            const HALF_OVERFLOW: f32 = 65520.0;
            let top = infinity_bits(self.code.carrier(x));
            // What is rounded to halves can be classed before that, which spares widening them again.
            let (classed, first_nonfinite) = match self.halves(x, y) {
                Some([(x, Rounding::NearestEven), (y, Rounding::NearestEven)]) => {
                    ([x, y], HALF_OVERFLOW.to_bits().into())
                }
                _ => ([x, y], top),
            };
            let magnitudes = classed.map(|x| self.code.abs(x));
            let [least, most] =
                [BitOp::Min, BitOp::Max].map(|op| self.code.bits(op, magnitudes[0], magnitudes[1]));
            let unlike = if classed == [x, y] {
                self.code.compare_bits(Predicate::NotEqual, x, y)
            } else {
                self.unlike(x, y)
            };
            (
                unlike,
                self.code.compare_bits_with(Predicate::Greater, least, top),
                self.code.compare_bits_with(Predicate::GreaterEqual, most, first_nonfinite),
            )
        } else {
            let is_nan = Op::Compare(Predicate::NotEqual);
            let nan = [a, b].map(|x| self.scalar(&is_nan, &[x, x], Type::BOOL));
            let nonfinite = [a, b].map(|x| {
                let zero_or_nan = self.scalar(&Op::Arith(Operation::Sub, Env::default()), &[x, x], Type::F32);
                self.code.is_nan(zero_or_nan)
            });
            let both_nan = self.code.bits(BitOp::And, nan[0], nan[1]);
            (self.bits_differ(a, b), both_nan, self.code.bits(BitOp::Or, nonfinite[0], nonfinite[1]))
        };
        let differ =
            if nan_bits { self.bits_differ(a, b) } else { self.code.bits(BitOp::AndNot, both_nan, unlike) };
        (differ, self.code.bits(BitOp::And, differ, nonfinite))
    }

    /// A mask that is cheaper than [`Lowering::differ`]'s, and is set wherever that or `also` is.
    pub fn may_differ(&mut self, a: Id, b: Id, nan_bits: bool, also: Reg) -> Reg {
        let differ = match self.alike(a, b).filter(|_| !nan_bits) {
            None => self.bits_differ(a, b),
            Some([x, y]) => self.unlike(x, y),
        };
        self.code.bits(BitOp::Or, differ, also)
    }

    /// The same for a CPU alone, where it can be cheaper still. `has_modes` says that an instruction can round in any
    /// direction.
    pub fn screen(&mut self, [a, b]: [Id; 2], nan_bits: bool, also: Reg, has_modes: bool) -> Reg {
        let alike = self.alike(a, b).filter(|_| !nan_bits);
        match alike.and_then(|[x, y]| self.code.cheaply_unlike(x, y, has_modes)) {
            Some(unlike) => self.code.bits(BitOp::Or, unlike, also),
            None => self.may_differ(a, b, nan_bits, also),
        }
    }

    /// A mask that is set where two nodes disagree and both are finite, and one that is set wherever that is not the
    /// whole truth, or `also` is. `None` if these would be no cheaper than [`Lowering::differ`].
    pub fn differ_plainly(&mut self, [a, b]: [Id; 2], nan_bits: bool, also: Reg) -> Option<[Reg; 2]> {
        let [x, y] = self.alike(a, b).filter(|_| !nan_bits)?;
        let special = match self.halves(x, y) {
            Some([(x, _), (y, _)]) => self.code.may_be_special(x, y, true),
            None => self.code.may_be_special(x, y, false),
        };
        let unlike = self.unlike(x, y);
        let open = self.code.bits(BitOp::And, unlike, special);
        Some([unlike, self.code.bits(BitOp::Or, open, also)])
    }

    /// What two carriers are rounded from, and how, if both are roundings to binary16.
    fn halves(&self, x: Reg, y: Reg) -> Option<[(Reg, Rounding); 2]> {
        let source = |reg: Reg| match self.code.insts[reg].op {
            LaneOp::RoundHalf(rounding) => Some((self.code.insts[reg].operands[0], rounding)),
            _ => None,
        };
        Some([source(x)?, source(y)?])
    }

    /// Where two carriers have different bits.
    fn unlike(&mut self, x: Reg, y: Reg) -> Reg {
        match self.halves(x, y) {
            Some([(x, first), (y, second)]) => {
                self.code.emit(LaneOp::HalvesDiffer(first, second), &[x, y], Kind::Mask)
            }
            None => self.code.compare_bits(Predicate::NotEqual, x, y),
        }
    }

    fn bits_differ(&mut self, a: Id, b: Id) -> Reg {
        let (a, b) = (self.bits(a), self.bits(b));
        self.code.compare_bits(Predicate::NotEqual, a, b)
    }

    fn number(&self, id: Id) -> Option<Number> {
        self.forms[id.index()].number.map(|reg| Number { reg, extent: self.extents[id.index()] })
    }

    /// Two floats in one carrier.
    fn alike(&mut self, a: Id, b: Id) -> Option<[Reg; 2]> {
        let (x, y) = (self.number(a)?, self.number(b)?);
        let carrier = if self.code.kind(x.reg) == self.code.kind(y.reg) {
            self.code.carrier(x.reg)
        } else {
            CARRIERS.into_iter().find(|&carrier| x.extent.union(y.extent).fits(carrier))?
        };
        Some([x, y].map(|x| self.code.recarry(x.reg, carrier)))
    }

    fn scalar(&mut self, op: &Op, operands: &[Id], ty: Type) -> Reg {
        let types = operands.iter().map(|&id| self.program.node(id).ty).collect();
        let regs: Vec<_> = operands.iter().map(|&id| self.bits(id)).collect();
        let bits = self.code.emit(LaneOp::Scalar(op.clone(), types, ty), &regs, Kind::of(ty));
        if ty == Type::BOOL { self.code.resize(bits, Kind::Mask) } else { bits }
    }

    fn with_bits(&mut self, bits: Reg, ty: Type) -> Forms {
        match ty {
            Type::Int(int) => Forms { bits: self.code.resize(bits, kind_of(int)), number: None },
            Type::Float(format) => Forms {
                bits,
                number: carrier_of(format).map(|carrier| self.code.decode(bits, format, carrier)),
            },
        }
    }

    /// `None` if only the scalar evaluator can compute the node.
    fn vector(&mut self, id: Id, node: &Node) -> Option<Forms> {
        let (program, kind) = (self.program, Kind::of(node.ty));
        let operand = |at: usize| node.operands[at.min(node.operands.len() - 1)];
        let int_of = |at| program.node(operand(at)).ty.int();
        let format_of = |at| program.node(operand(at)).ty.format();
        let forms: Vec<_> = node.operands.iter().map(|id| self.forms[id.index()]).collect();
        let bits = match &node.op {
            Op::Argument(at) => self.code.emit(LaneOp::Input(*at), &[], kind),
            Op::Constant(bits) => return Some(self.constant(id, *bits, node.ty)),
            Op::Arith(_, env) | Op::ScaleB(env) | Op::FromInt(env) => return self.rounded(node, *env),
            Op::Function(..) => return None,
            Op::Approximate(_) => return Some(forms[0]),
            Op::Negate | Op::Abs | Op::SignBit if !format_of(0)?.is_regular() => {
                let apply =
                    |value: Float| node.op.apply(&[(value.format().into(), value.bits())], node.ty).bits;
                self.code.tabulated(forms[0].bits, format_of(0)?, apply)
            }
            Op::Negate | Op::Abs => {
                let change = |code: &mut Emitter, reg, format: Format| match node.op {
                    Op::Negate => code.bits_with(BitOp::Xor, reg, format.sign_mask()),
                    _ => code.bits_with(BitOp::And, reg, format.sign_mask() - 1),
                };
                let bits = match kind {
                    Kind::W128 => self.scalar(&node.op, &node.operands, node.ty),
                    _ => change(&mut self.code, forms[0].bits, format_of(0)?),
                };
                let number = forms[0].number.map(|reg| (reg, self.code.carrier(reg)));
                return Some(Forms {
                    bits,
                    number: number.map(|(reg, carrier)| change(&mut self.code, reg, carrier)),
                });
            }
            Op::Select if self.chooses_larger(node) => {
                let [a, b] = [1, 2].map(|at| self.bits(operand(at)));
                self.code.bits(BitOp::Max, a, b)
            }
            Op::Select => {
                let bits = match kind {
                    Kind::W128 => self.scalar(&node.op, &node.operands, node.ty),
                    _ => self.code.select(forms[0].bits, forms[1].bits, forms[2].bits),
                };
                let number =
                    self.alike(operand(1), operand(2)).map(|[a, b]| self.code.select(forms[0].bits, a, b));
                return Some(Forms { bits, number });
            }
            Op::SignBit if self.code.kind(forms[0].bits) != Kind::W128 => {
                self.code.compare_bits_with(Predicate::GreaterEqual, forms[0].bits, format_of(0)?.sign_mask())
            }
            Op::SignBit => return None,
            Op::LogB => self.code.log_b(forms[0].number?),
            Op::Compare(predicate) => match int_of(0) {
                Some(int) => self.code.compare_ints(*predicate, forms[0].bits, forms[1].bits, int),
                None => {
                    self.alike(operand(0), operand(1)).map(|[a, b]| self.code.compare(*predicate, a, b))?
                }
            },
            Op::ToInt(rounding) => self.code.float_to_int(forms[0].number?, node.ty.int()?, *rounding),
            Op::Int(op) => {
                self.code.int_op(*op, forms[0].bits, forms[forms.len() - 1].bits, node.ty.int()?)?
            }
            Op::Resize => self.code.cast_int(forms[0].bits, int_of(0)?, node.ty.int()?),
            Op::Bitcast => self.bits(operand(0)),
            Op::Lookup(table) => self.code.lookup(table, forms[0].bits, int_of(0)?, kind)?,
        };
        Some(self.with_bits(bits, node.ty))
    }

    fn constant(&mut self, id: Id, bits: u128, ty: Type) -> Forms {
        let carrier = CARRIERS.into_iter().find(|&carrier| self.extents[id.index()].fits(carrier));
        let number = ty.format().zip(carrier);
        Forms {
            bits: self.code.constant(ty.int().map_or(Kind::of(ty), kind_of), bits),
            number: number.map(|(format, carrier)| self.code.number(carrier, Float::from_bits(format, bits))),
        }
    }

    /// Whether a selection is `a < b ? b : a` on 32-bit unsigned integers.
    fn chooses_larger(&self, node: &Node) -> bool {
        let condition = self.program.node(node.operands[0]);
        node.ty == IntType::U32.into()
            && condition.op == Op::Compare(Predicate::Less)
            && condition.operands[..] == [node.operands[2], node.operands[1]]
    }

    /// An operand as the operation reads it.
    fn operand(&mut self, id: Id, env: Env) -> Option<Number> {
        let (number, format) = (self.number(id)?, self.program.node(id).ty.format()?);
        if !env.flush_operands || !format.has_zero() || number.extent.avoids_subnormals(format) {
            return Some(number);
        }
        let reg = self.code.recarry(number.reg, carrier_of(format)?);
        let subnormal = self.code.compare_magnitude(Predicate::Less, reg, format.min_exponent());
        let flushed = match format.has_negative_zero() {
            true => self.code.zero_where(subnormal, reg),
            false => {
                let zero = self.code.number(carrier_of(format)?, Float::zero(Format::F32, false));
                self.code.select(subnormal, zero, reg)
            }
        };
        Some(Number { reg: flushed, ..number })
    }

    /// An operation that ends in a rounding.
    fn rounded(&mut self, node: &Node, env: Env) -> Option<Forms> {
        let format = node.ty.format()?;
        let floats: Vec<_> =
            node.operands.iter().filter_map(|&id| Some((id, self.program.node(id).ty.format()?))).collect();
        let numbers = floats.iter().map(|&(id, _)| self.operand(id, env)).collect::<Option<Vec<_>>>()?;
        let last = node.operands[node.operands.len() - 1];
        let mut compute = |format, env| match node.op {
            Op::Arith(operation, _) => self.code.arith(operation, &numbers, format, env),
            Op::ScaleB(_) => self.code.scale_b(numbers[0], self.mask(last), format, env),
            _ => self.code.int_to_float(self.mask(last), self.program.node(last).ty.int()?, format, env),
        };
        if !format.is_regular() {
            // Rounding to odd first does no harm, but for the sign of a zero sum when rounding down.
            let is_down = env.rounding == Rounding::Down && format.has_negative_zero();
            let first = if is_down { Rounding::Down } else { Rounding::Odd };
            let wide = compute(Format::F64, first.into()).filter(|_| env.flush_result == Flush::Never)?;
            let number = self.code.round_irregular(wide, format, env);
            return Some(Forms { bits: self.code.encode_irregular(number, format), number: Some(number) });
        }
        let result = compute(format, env)?;
        let bits = self.encoded(result, &floats, &numbers, format, env);
        let bits = bits.unwrap_or_else(|| self.scalar(&node.op, &node.operands, node.ty));
        let number = if format.has_infinity() {
            result
        } else {
            let (infinite, nan) = (self.code.is_infinite(result), Float::nan(self.code.carrier(result)));
            self.code.select_constant(infinite, nan.bits(), result)
        };
        Some(Forms { bits, number: Some(number) })
    }

    /// The pattern of `result`, with the NaN that `env` chooses from these operands.
    fn encoded(
        &mut self,
        result: Reg,
        floats: &[(Id, Format)],
        numbers: &[Number],
        format: Format,
        env: Env,
    ) -> Option<Reg> {
        let bits = self.code.encode(result, format, carrier_of(format)?);
        if floats.is_empty() {
            return Some(bits);
        }
        let patterns = floats.iter().zip(numbers).map(|(&(id, format), number)| match format.is_regular() {
            true => carrier_of(format).map(|_| (self.forms[id.index()].bits, format)),
            false => Some((number.reg, self.code.carrier(number.reg))),
        });
        let patterns = patterns.collect::<Option<Vec<_>>>()?;
        let bad_product = (numbers.len() == 3).then(|| {
            let [a, b] = [0, 1].map(|at| self.code.recarry(numbers[at].reg, Format::F64));
            let product = self.code.exactly(Operation::Mul, a, b);
            [a, b].into_iter().fold(self.code.is_nan(product), |invalid, factor| {
                let nan = self.code.is_nan(factor);
                self.code.bits(BitOp::AndNot, nan, invalid)
            })
        });
        let (nan, chosen) =
            (self.code.is_nan(result), self.code.nan_bits(env.nan, &patterns, bad_product, format)?);
        Some(self.code.select(nan, chosen, bits))
    }
}
