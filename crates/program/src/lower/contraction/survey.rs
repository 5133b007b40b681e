//! A first pass of the lowering, with what the compiler may know of each expression.

use halfway_float::{Float, Format, Operation};

use super::facts::{Constancy, Fact, is_truth};
use super::layout::{Layout, wall};
use super::{Contraction, Product, subtracts};
use crate::graph::{Builtin, CType, Expr, ExprId, Kind, Operator};
use crate::lower::{Lowering, Value, with_operands};
use crate::{Id, Op};

pub(super) struct Survey<'a> {
    pub(super) rule: Contraction,
    pub(super) exprs: &'a [Expr],
    pub(super) layout: Layout<'a>,
    /// One for each expression.
    pub(super) facts: Vec<Fact>,
    /// The expressions that are compiled to code with a branch in it, in order.
    branching: Vec<ExprId>,
    /// The pass that holds only what the result needs.
    needed: &'a Lowering<'a>,
    /// A pass that also holds the dead code that the compiler may keep, if there is any.
    with_dead_code: Option<Lowering<'a>>,
}

/// An operand that holds a product.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) product: Product,
    pub(super) user: ExprId,
    pub(super) operand: usize,
}

pub(super) fn is_float(expr: &Expr) -> bool {
    !matches!(expr.ty, CType::Int(_))
}

/// Whether a constant is a float literal that is written within `user`. Any other may stand for a loop's
/// counter or a helper's argument.
pub(super) fn is_literal_in(constant: &Expr, user: &Expr) -> bool {
    let (inner, outer) = (constant.origin.span, user.origin.span);
    let within = inner != outer && outer.start <= inner.start && inner.end <= outer.end;
    let digits = constant.origin.text.trim_start_matches(['-', '.']);
    matches!(constant.kind, Kind::Number(_)) && within && digits.starts_with(|c: char| c.is_ascii_digit())
}

/// The operator that an expression applies to two floats, as a symbol or as a call such as `__hmul`.
pub(super) fn float_operator(expr: &Expr) -> Option<Operator> {
    match expr.kind {
        Kind::Binary(operator) if is_float(expr) => Some(operator),
        Kind::Call { builtin: Builtin::Arith(operation, None), .. } => match operation {
            Operation::Add => Some(Operator::Add),
            Operation::Sub => Some(Operator::Sub),
            Operation::Mul => Some(Operator::Mul),
            Operation::Div => Some(Operator::Div),
            _ => None,
        },
        _ => None,
    }
}

impl<'a> Survey<'a> {
    pub(super) fn new(needed: &'a Lowering<'a>, rule: Contraction) -> Self {
        let (graph, layout) = (needed.graph, Layout::new(needed.graph, rule));
        let is_kept = |(at, expr): (ExprId, &Expr)| {
            needed.values[at].is_some()
                || match expr.kind {
                    Kind::Store { volatile } => volatile || layout.home(at).is_some(),
                    Kind::Call { builtin: Builtin::Math(_) | Builtin::Ldexp, .. } => {
                        rule != Contraction::Nvcc
                    }
                    _ => false,
                }
        };
        let kept = with_operands(graph, graph.exprs.iter().enumerate().map(is_kept).collect());
        let has_dead_code = kept.iter().zip(&needed.values).any(|(&kept, value)| kept && value.is_none());
        // Dead code that the device cannot run is code that its compiler has dropped.
        let with_dead_code =
            has_dead_code.then(|| Lowering::run(needed.rules, graph, &kept, &[]).ok()).flatten();
        let mut survey = Self {
            rule,
            exprs: &graph.exprs,
            layout,
            facts: Vec::new(),
            branching: Vec::new(),
            needed,
            with_dead_code,
        };
        survey.find_facts();
        survey.branching = survey.kept().map(|(at, _)| at).filter(|&at| survey.hides_branch(at)).collect();
        survey
    }

    pub(super) fn pass(&self) -> &Lowering<'a> {
        self.with_dead_code.as_ref().unwrap_or(self.needed)
    }

    /// The expressions that the compiler may have, in order.
    pub(super) fn kept(&self) -> impl DoubleEndedIterator<Item = (ExprId, &'a Expr)> {
        self.exprs.iter().enumerate().filter(|&(at, _)| self.is_kept(at))
    }

    pub(super) fn is_kept(&self, expr: ExprId) -> bool {
        self.pass().values[expr].is_some()
    }

    /// Whether the result depends on an expression.
    pub(super) fn is_needed(&self, expr: ExprId) -> bool {
        self.needed.values[expr].is_some()
    }

    pub(super) fn value(&self, expr: ExprId) -> Value {
        self.pass().value(expr)
    }

    pub(super) fn format(&self, expr: ExprId) -> Option<Format> {
        self.pass().builder.ty(self.value(expr).id).format()
    }

    /// The number that an expression comes to, if it depends on no argument and no `volatile`.
    pub(super) fn constant(&self, expr: ExprId) -> Option<Float> {
        let (value, builder) = (self.value(expr), &self.pass().builder);
        let bits = builder.constant_bits(value.id).filter(|_| !value.opaque)?;
        Some(builder.ty(value.id).to_float(bits))
    }

    /// Whether nothing can pass between two expressions, since a helper that is never inlined parts them.
    pub(super) fn are_walled_off(&self, a: ExprId, b: ExprId) -> bool {
        wall(self.pass().graph, a) != wall(self.pass().graph, b)
    }

    /// Whether an expression only hands on the product that an operand holds.
    pub(super) fn passes_on(&self, expr: ExprId) -> bool {
        self.value(expr).product.is_some_and(|product| product.expr != expr)
    }

    /// Whether a use is a sum that could absorb its product.
    pub(super) fn can_absorb(&self, at: &Use) -> bool {
        subtracts(&self.exprs[at.user]).is_some()
            && !self.passes_on(at.user)
            && !self.are_walled_off(at.product.expr, at.user)
            && self.format(at.user) == self.format(at.product.expr)
    }

    /// Every use of a product, in order. To pass one on is no use, unless that is the last that is seen of it.
    pub(super) fn uses(&self) -> Vec<Use> {
        let mut is_read = vec![false; self.exprs.len()];
        for (_, expr) in self.kept() {
            expr.operands.iter().for_each(|&operand| is_read[operand] = true);
        }
        let mut uses = Vec::new();
        for (user, expr) in self.kept() {
            if self.passes_on(user) && is_read[user] && user != self.pass().graph.result {
                continue;
            }
            for (operand, &source) in expr.operands.iter().enumerate() {
                uses.extend(self.value(source).product.map(|product| Use { product, user, operand }));
            }
        }
        uses
    }

    /// Whether an expression is compiled to code that tests for its special cases. GCC's square root does, to
    /// set `errno`, and so do nvcc's exact division, square root and library functions. To nvcc's assembler, so
    /// does a call that stays one.
    pub(super) fn hides_branch(&self, expr: ExprId) -> bool {
        if let (Kind::Store { .. }, &[source]) =
            (&self.exprs[expr].kind, self.exprs[expr].operands.as_slice())
        {
            let is_argument = wall(self.pass().graph, expr) > wall(self.pass().graph, source);
            return is_argument && self.rule == Contraction::Nvcc;
        }
        if self.rule == Contraction::WhenAllUsesFuse && self.makes_number_of_truth(expr) {
            return true;
        }
        let computes = matches!(self.exprs[expr].kind, Kind::Binary(_) | Kind::Call { .. });
        match self.pass().builder.node(self.value(expr).id).op {
            Op::Arith(Operation::Sqrt, _) => computes,
            Op::Arith(Operation::Div, _) | Op::Function(..) => computes && self.rule == Contraction::Nvcc,
            _ => false,
        }
    }

    /// Whether a truth value is converted, or chooses between numbers as in `isinf`. GCC reads `(float)(x > 0)` and
    /// `1 + (x > 0)` as `?:`.
    fn makes_number_of_truth(&self, at: ExprId) -> bool {
        let expr = &self.exprs[at];
        matches!(expr.kind, Kind::Cast { .. } | Kind::Select)
            && !is_truth(expr)
            && is_truth(&self.exprs[expr.operands[0]])
            && self.facts[expr.operands[0]].constancy != Constancy::Always
    }

    /// Whether nvcc's front end fuses a product, given all its uses. It leaves the rest to its assembler.
    pub(super) fn is_fused_early(&self, uses: &[Use]) -> bool {
        let [only] = uses else { return false };
        self.rule == Contraction::Nvcc
            && subtracts(&self.exprs[only.user]) == Some(false)
            && self.minus_signs(only.product) == 0
            && matches!(self.format(only.user), Some(Format::F32 | Format::F64))
            && !self.value(self.exprs[only.user].operands[only.operand]).opaque
    }

    /// Whether a branch that the source does not show lies between a product and a later expression.
    pub(super) fn has_hidden_branch(&self, product: ExprId, later: ExprId) -> bool {
        let before = |expr: ExprId| self.branching.partition_point(|&branch| branch < expr);
        before(self.facts[product].identity) != before(later)
    }

    /// Whether such a branch parts a product from one of its `uses` when the compiler contracts.
    pub(super) fn meets_hidden_branch(&self, at: &Use, uses: &[Use]) -> bool {
        self.has_hidden_branch(at.product.expr, at.user) && !self.is_fused_early(uses)
    }

    /// Whether nvcc computes a product as `x + x`, which it does with `2 * x` unless its front end fuses it.
    pub(super) fn is_doubling(&self, product: Product) -> bool {
        let builder = &self.pass().builder;
        let is_two = |&id: &Id| {
            builder.constant_bits(id).is_some_and(|bits| builder.ty(id).to_float(bits).to_f64().abs() == 2.0)
        };
        self.rule == Contraction::Nvcc
            && matches!(builder.format(product.id), Format::F32 | Format::F64)
            && product.factors.iter().any(is_two)
    }

    /// The minus signs on a product and on its factors, which a compiler may move into a sum.
    pub(super) fn minus_signs(&self, product: Product) -> usize {
        let on_factors = product.factors.into_iter().filter(|&factor| self.has_minus_sign(factor)).count();
        on_factors + usize::from(product.negated)
    }

    fn has_minus_sign(&self, factor: Id) -> bool {
        let builder = &self.pass().builder;
        let node = builder.node(factor);
        match node.op {
            Op::Constant(bits) => bits & builder.format(factor).sign_mask() != 0,
            Op::Arith(Operation::Convert, _) => self.has_minus_sign(node.operands[0]),
            _ => node.op == Op::Negate,
        }
    }

    /// Whether a product is never rounded, as that of two floats in a double is not.
    pub(super) fn is_exact(&self, product: Product) -> bool {
        let builder = &self.pass().builder;
        let source = |factor: Id| match builder.node(factor).op {
            Op::Arith(Operation::Convert, _) => builder.format(builder.node(factor).operands[0]),
            _ => builder.format(factor),
        };
        // Twice the precision and twice the range of the first format fit in the second.
        let pairs = [(Format::F32, Format::F64), (Format::F16, Format::F32)];
        pairs.into_iter().any(|(narrow, wide)| {
            builder.format(product.id) == wide
                && product.factors.iter().all(|&id| narrow.contains(source(id)))
        })
    }
}
