//! Contraction: which products a compiler fuses into the sums that use them.
//!
//! Compilers decide this after inlining and after sharing equal expressions, so a product is known by
//! its node, and is followed through assignments and negations. A `volatile` variable hides it.

use std::collections::HashMap;

use halfway_float::{Format, Operation};

use super::Lowering;
use crate::graph::{Builtin, Expr, ExprId, Kind, Operator};
use crate::{Id, Op};

/// A compiler's rule for fusing products into sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contraction {
    /// Every product is rounded.
    Never,
    /// GCC's: a product is fused if all its uses are sums that can absorb it. Of two products in one sum
    /// the one computed first is fused.
    WhenAllUsesFuse,
    /// nvcc's: each sum absorbs a product, whatever else uses that. Of two, it takes the one with fewer
    /// uses, and else the left one.
    EverySum,
}

/// A multiplication that a sum may absorb.
#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    /// The rounded product.
    pub(super) id: Id,
    factors: [Id; 2],
    /// Whether the value is minus the product.
    negated: bool,
}

impl Product {
    /// What equal products share, whatever the order of their factors.
    fn key(self) -> [Id; 2] {
        let [a, b] = self.factors;
        [a.min(b), a.max(b)]
    }
}

/// An operand that is a product.
#[derive(Clone, Copy)]
struct Use {
    user: ExprId,
    operand: usize,
}

/// Whether an expression is a sum that may be contracted, and if so whether it subtracts.
fn subtracts(expr: &Expr) -> Option<bool> {
    match expr.kind {
        Kind::Binary(Operator::Add) | Kind::Call { builtin: Builtin::Arith(Operation::Add, None), .. } => {
            Some(false)
        }
        Kind::Binary(Operator::Sub) | Kind::Call { builtin: Builtin::Arith(Operation::Sub, None), .. } => {
            Some(true)
        }
        _ => None,
    }
}

impl Lowering<'_> {
    /// `a * b`, offered for contraction if it becomes the value of the expression in hand.
    pub fn fusable_product(&mut self, a: Id, b: Id, format: Format) -> Id {
        let id = self.arith(Operation::Mul, &[a, b], format);
        if self.builder.constant_bits(id).is_none() {
            self.offered = Some(Product { id, factors: [a, b], negated: false });
        }
        id
    }

    /// The product that the expression in hand, with value `id`, passes on from its operand.
    pub(super) fn inherited_product(&self, id: Id) -> Option<Product> {
        let operand = self.value(*self.expr().operands.first()?);
        let product = operand.product?;
        match self.expr().kind {
            Kind::Negate => Some(Product { negated: !product.negated, ..product }),
            Kind::Store { volatile: false } | Kind::Cast { .. } if id == operand.id => Some(product),
            _ => None,
        }
    }

    /// For each expression, the operand whose product it absorbs.
    pub(super) fn plan_fusions(&self) -> Vec<Option<usize>> {
        let uses = self.uses_of_products();
        let mut products: Vec<Product> =
            self.values.iter().filter_map(|value| value.as_ref()?.product).collect();
        products.sort_by_key(|product| product.id);
        products.dedup_by_key(|product| product.id);
        let mut plan = vec![None; self.values.len()];
        for product in products {
            let (format, Some(own)) = (self.builder.format(product.id), uses.get(&product.key())) else {
                continue;
            };
            let is_sum = |at: &Use| {
                subtracts(&self.graph.exprs[at.user]).is_some()
                    && self.builder.ty(self.value(at.user).id) == format.into()
            };
            match self.rules.contraction(format) {
                Contraction::Never => {}
                Contraction::WhenAllUsesFuse => {
                    let branch = |at: &Use| self.graph.exprs[at.user].reached;
                    let free =
                        |at: &Use| is_sum(at) && plan[at.user].is_none() && branch(at) == branch(&own[0]);
                    let twice_in_one = own.windows(2).any(|pair| pair[0].user == pair[1].user);
                    if own.iter().all(free) && !twice_in_one {
                        own.iter().for_each(|at| plan[at.user] = Some(at.operand));
                    }
                }
                Contraction::EverySum => {
                    for at in own.iter().filter(|at| is_sum(at)) {
                        let rank = |operand: usize| {
                            let product = self.value(self.graph.exprs[at.user].operands[operand]).product;
                            (product.map(|product| uses[&product.key()].len()), operand)
                        };
                        if plan[at.user].is_none_or(|other| rank(at.operand) < rank(other)) {
                            plan[at.user] = Some(at.operand);
                        }
                    }
                }
            }
        }
        plan
    }

    /// The uses of each product, in order. Passing it on is no use, unless that is the kernel's result.
    fn uses_of_products(&self) -> HashMap<[Id; 2], Vec<Use>> {
        let mut uses: HashMap<_, Vec<_>> = HashMap::new();
        for (user, (expr, value)) in self.graph.exprs.iter().zip(&self.values).enumerate() {
            let Some(value) = value else { continue };
            let passes_on = matches!(expr.kind, Kind::Negate | Kind::Store { .. } | Kind::Cast { .. });
            if passes_on && value.product.is_some() && user != self.graph.result {
                continue;
            }
            for (operand, &source) in expr.operands.iter().enumerate() {
                if let Some(product) = self.value(source).product {
                    uses.entry(product.key()).or_default().push(Use { user, operand });
                }
            }
        }
        uses
    }

    /// The sum in hand, with the product in its operand `at` absorbed.
    pub(super) fn fused_sum(&mut self, at: usize) -> Id {
        let (rules, expr) = (self.rules, self.expr());
        let subtracts = subtracts(expr) == Some(true);
        let product = self.value(expr.operands[at]).product.expect("both passes see the same products");
        let addend = self.value(expr.operands[1 - at]).id;
        let factor = self.negated_if(product.negated != (subtracts && at == 1), product.factors[0]);
        let addend = self.negated_if(subtracts && at == 0, addend);
        rules.multiply_add(self, [factor, product.factors[1], addend], self.builder.format(product.id))
    }

    fn negated_if(&mut self, negate: bool, value: Id) -> Id {
        if negate { self.builder.like_first(Op::Negate, &[value]) } else { value }
    }
}
