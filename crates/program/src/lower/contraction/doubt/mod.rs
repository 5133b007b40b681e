//! The sums at which GCC or nvcc may depart from the rule, because it optimises before it contracts.
//!
//! A sum is *settled* if no product can reach it by a route that the model does not follow, and each product
//! that it is handed is either
//!
//! - *held*: some use that is not a sum stays in the product's block, so the product is rounded; or
//! - *free*: the product and all its uses are sums in one block, and no other block may compute it too.
//!
//! Every other sum is in doubt. The tests compare both verdicts with the real compilers on random kernels.

mod flow;
mod gcc;
mod motion;
mod nvcc;
mod routes;
mod threading;

use std::collections::HashMap;

use halfway_float::Format;

use self::flow::{Anchor, anchors};
pub(super) use self::gcc::of_negated_sums;
use self::nvcc::Quirks;
use self::routes::Route;
pub(super) use self::routes::is_fma;
use super::facts::Constancy;
use super::layout::Block;
use super::survey::{Survey, Use, float_operator};
use super::{Contraction, Product, subtracts};
use crate::graph::{ExprId, Kind, Operator};

/// The uses of one product that are tried as its holder. More could only settle more.
const HOLDERS: usize = 4;

/// Why the compiler's choice at a sum cannot be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    Loop,
    Helper,
    Branch,
    Shared,
    Constant,
    Simplified,
    TwoProducts,
    Scaled,
    Version,
    HiddenInteger,
    SignOfZero,
}

impl Doubt {
    /// What follows "although" in the assumption.
    pub(super) fn cause(self) -> &'static str {
        match self {
            Self::Loop => "it may unroll or vectorise the loop, or hoist a product out of it",
            Self::Helper => "that depends on whether it inlines a helper",
            Self::Branch => "a branch lies between a product and the sum, and it may move code across that",
            Self::Shared => "it may share a product with other code",
            Self::Constant => "it may find a factor to be a constant",
            Self::Simplified => "it may simplify what lies between a product and the sum",
            Self::TwoProducts => "either product may be taken, and the code around the sum decides which",
            Self::Scaled => {
                "it may scale a product before rounding it, which matters next to overflow and underflow"
            }
            Self::Version => "Clang 14 rounds a negated product and later versions may fuse it",
            Self::SignOfZero => "it may negate the terms instead, which changes the sign of a zero",
            Self::HiddenInteger => {
                "it does not know the value of a `volatile` or global integer, as the model does"
            }
        }
    }
}

/// The sums that are in doubt, of those that the result needs.
pub(super) fn find(survey: &Survey) -> Vec<(ExprId, Doubt)> {
    let mut judge = Judge::new(survey);
    let mut doubts = Vec::new();
    for at in 0..survey.exprs.len() {
        let route = if survey.is_kept(at) { judge.route_to(at) } else { Route::default() };
        judge.routes.push(route);
        if survey.is_needed(at) {
            doubts.extend(judge.doubt_at(at).or_else(|| judge.doubt_at_scaling(at)).map(|doubt| (at, doubt)));
        }
    }
    doubts
}

/// The model works out what depends on an integer whose value the compiler cannot see. Factors and whole branches
/// may be gone that the compiler has, so every sum that follows a product is in doubt.
pub(super) fn of_hidden_integers(survey: &Survey) -> Vec<(ExprId, Doubt)> {
    if !survey.exprs.iter().any(|expr| expr.site.after_hidden_integer) {
        return Vec::new();
    }
    let is_product = |expr| matches!(float_operator(expr), Some(Operator::Mul | Operator::Div));
    let later = survey.kept().skip_while(|&(_, expr)| !is_product(expr));
    let sums = later.filter(|&(at, expr)| survey.is_needed(at) && subtracts(expr).is_some());
    sums.map(|(at, _)| (at, Doubt::HiddenInteger)).collect()
}

/// The expressions that the compiler is sure to compute as one product.
#[derive(Default)]
struct Group {
    uses: Vec<Use>,
    /// Uses that no simplification turns into a sum or drops.
    holders: Vec<Use>,
    /// Why it may not be fused into all its uses; `None` if it is free.
    doubt: Option<Doubt>,
}

struct Judge<'a> {
    survey: &'a Survey<'a>,
    anchors: Vec<Anchor>,
    /// Whether each expression may be converted straight to a narrower type.
    may_be_cut: Vec<bool>,
    /// Whether GCC may move each expression out of its block, once it has threaded a jump.
    may_be_hoisted: Vec<bool>,
    quirks: Quirks<'a>,
    /// By the identity of their product.
    groups: HashMap<ExprId, Group>,
    /// One for each expression passed.
    routes: Vec<Route>,
}

impl<'a> Judge<'a> {
    fn new(survey: &'a Survey<'a>) -> Self {
        let mut judge = Self {
            survey,
            anchors: anchors(survey),
            may_be_cut: Vec::new(),
            may_be_hoisted: threading::may_be_hoisted(survey),
            quirks: Quirks::new(survey),
            groups: HashMap::new(),
            routes: Vec::new(),
        };
        judge.may_be_cut = judge.find_cuts();
        let mut groups: HashMap<ExprId, Group> = HashMap::new();
        for at in survey.uses() {
            let group = groups.entry(survey.facts[at.product.expr].identity).or_default();
            if group.holders.len() < HOLDERS && judge.holds(&at) {
                group.holders.push(at);
            }
            group.uses.push(at);
        }
        let alone = judge.lone_aliases();
        for group in groups.values_mut() {
            group.doubt = group.uses.iter().find_map(|at| judge.doubt_of_use(at, &group.uses, &alone));
        }
        judge.groups = groups;
        judge
    }

    fn group(&self, product: Product) -> &Group {
        &self.groups[&self.survey.facts[product.expr].identity]
    }

    /// For each alias of a product, whether all that have it are surely one product in one block.
    fn lone_aliases(&self) -> HashMap<u64, bool> {
        let survey = self.survey;
        let mut first: HashMap<u64, (ExprId, Block)> = HashMap::new();
        let mut alone = HashMap::new();
        for (at, expr) in survey.kept() {
            let is_product =
                survey.value(at).product.is_some() || float_operator(expr) == Some(Operator::Mul);
            if !is_product || survey.passes_on(at) {
                continue;
            }
            let own = (survey.facts[at].identity, survey.layout.block(at));
            for &alias in &survey.facts[at].aliases {
                *alone.entry(alias).or_insert(true) &= *first.entry(alias).or_insert(own) == own;
            }
        }
        alone
    }

    /// Whether a use keeps its product from being fused, for as long as the use itself is kept.
    fn holds(&self, at: &Use) -> bool {
        let survey = self.survey;
        !survey.passes_on(at.user)
            && !self.may_be_sum(at.user)
            && self.may_pass(at.user, at.operand).is_none()
            && self.detour(at).is_none()
            && survey.layout.block(at.user) == survey.layout.block(at.product.expr)
    }

    /// Whether a product is rounded wherever `sum` is computed; or, with no sum, everywhere.
    fn is_held(&self, product: Product, sum: Option<ExprId>) -> bool {
        let survey = self.survey;
        self.group(product).holders.iter().any(|holder| {
            let (theirs, ours) =
                (survey.layout.block(holder.product.expr), survey.layout.block(product.expr));
            let comes_first = holder.product.expr < product.expr
                && [None, ours.flattened.reached].contains(&theirs.flattened.reached);
            // A compiler moves minus signs before it shares products, and may then not see that two are one.
            let unsigned = survey.minus_signs(product) + survey.minus_signs(holder.product) == 0;
            // nvcc does not always share the assembly in which CUDA's headers multiply halves.
            let is_assembly = matches!(survey.format(product.expr), Some(Format::F16 | Format::BF16));
            let is_same = if holder.product.expr == product.expr {
                !product.negated && !holder.product.negated
            } else {
                unsigned && !is_assembly && (theirs == ours || comes_first)
            };
            is_same && self.anchors[holder.user].outlives(sum.map(|sum| self.anchors[sum]))
        })
    }

    /// Why the compiler may not see that a use is handed its product.
    fn detour(&self, at: &Use) -> Option<Doubt> {
        let survey = self.survey;
        let (mut user, mut source) = (at.user, survey.exprs[at.user].operands[at.operand]);
        loop {
            let doubt = self.border(source, user);
            if doubt.is_some() || source == at.product.expr {
                return doubt;
            }
            let expr = &survey.exprs[source];
            // nvcc's assembler sees through a `volatile`, but not always.
            if expr.kind == (Kind::Store { volatile: true }) {
                return Some(Doubt::Simplified);
            }
            let is_constant = |&operand: &ExprId| survey.is_constant_for(operand, source);
            if matches!(expr.kind, Kind::Binary(_)) && !expr.operands.iter().any(is_constant) {
                return Some(Doubt::Constant);
            }
            let carries = |&&operand: &&ExprId| survey.value(operand).product.is_some();
            (user, source) = (source, *expr.operands.iter().find(carries).expect("a product passed on"));
        }
    }

    /// The doubt that a value meets on its way from one home to another.
    fn border(&self, source: ExprId, user: ExprId) -> Option<Doubt> {
        let layout = &self.survey.layout;
        let in_loop = layout.is_in_loop(source) || layout.is_in_loop(user);
        (layout.home(source) != layout.home(user)).then_some(if in_loop {
            Doubt::Loop
        } else {
            Doubt::Helper
        })
    }

    /// Why one of a product's `uses` may keep it from being free.
    fn doubt_of_use(&self, at: &Use, uses: &[Use], alone: &HashMap<u64, bool>) -> Option<Doubt> {
        let (survey, layout, product) = (self.survey, &self.survey.layout, at.product.expr);
        if layout.loop_that_may_move(product).is_some() {
            return Some(Doubt::Loop);
        }
        if let Some(doubt) = self.detour(at) {
            return Some(doubt);
        }
        let is_named = survey.exprs[at.user].operands[at.operand] != product;
        if is_named && layout.precedes_decision(product) {
            return Some(if layout.is_in_loop(product) { Doubt::Loop } else { Doubt::Helper });
        }
        if layout.block(at.user) != layout.block(product) || survey.meets_hidden_branch(at, uses) {
            return Some(Doubt::Branch);
        }
        if self.may_be_hoisted[product] {
            return Some(Doubt::Branch);
        }
        // GCC shares a product with an earlier one before it finds that one to be dead.
        if survey.rule == Contraction::WhenAllUsesFuse && survey.exprs[product].site.repeats_dead_code {
            return Some(Doubt::Shared);
        }
        if self.may_be_worked_out(product) {
            return Some(Doubt::Constant);
        }
        if let Some(doubt) = self.quirks.doubt_of_use(at, uses) {
            return Some(doubt);
        }
        // Of several sums, one may be moved away or dropped, or fold a minus sign into the product.
        let holds_together = self.anchors[at.user].stays()
            && survey.minus_signs(at.product) == 0
            && !layout.is_in_loop(product)
            && !self.has_two_products(at.user);
        let is_alone = survey.facts[product].aliases.iter().all(|alias| alone[alias]);
        let is_free = is_alone && survey.can_absorb(at) && (uses.len() == 1 || holds_together);
        (!is_free).then_some(Doubt::Shared)
    }

    /// Whether a product that the model computes may be gone on some path.
    fn may_be_worked_out(&self, product: ExprId) -> bool {
        let (survey, expr) = (self.survey, &self.survey.exprs[product]);
        let facts = || expr.operands.iter().map(|&operand| &survey.facts[operand]);
        // A quotient is a product only if the compiler sees that its divisor is a power of two.
        let needs_divisor = float_operator(expr) == Some(Operator::Div)
            && survey.constant(expr.operands[1]).is_some()
            && !survey.is_constant_for(expr.operands[1], product);
        let may_vanish = (0..expr.operands.len()).any(|operand| self.may_pass(product, operand).is_some());
        needs_divisor || may_vanish || facts().all(|fact| fact.constancy != Constancy::Never)
    }

    fn has_two_products(&self, sum: ExprId) -> bool {
        self.survey.exprs[sum].operands.iter().all(|&operand| self.survey.value(operand).product.is_some())
    }

    fn doubt_at(&self, sum: ExprId) -> Option<Doubt> {
        let (survey, expr) = (self.survey, &self.survey.exprs[sum]);
        if !self.may_be_sum(sum) || survey.passes_on(sum) || survey.facts[sum].constancy == Constancy::Always
        {
            return None;
        }
        let (mut free, mut unsettled) = (Vec::new(), Vec::new());
        for &source in expr.operands.iter().filter(|&&source| !survey.are_walled_off(source, sum)) {
            if let Some(doubt) = self.hidden_product(source, sum) {
                return Some(doubt);
            }
            let Some(product) = survey.value(source).product else { continue };
            if !self.is_held(product, Some(sum)) {
                match self.group(product).doubt {
                    Some(doubt) => unsettled.push((product, doubt)),
                    None => free.push(product),
                }
            }
        }
        match (free.as_slice(), unsettled.as_slice()) {
            ([], &[(product, _)]) if survey.is_exact(product) => None,
            (_, &[(_, doubt), ..]) => Some(doubt),
            (&[left, right], []) => (!self.order_is_known(sum, [left, right])).then_some(Doubt::TwoProducts),
            // With an addend of zero the sum may be dropped on one path, and be moved to the others.
            (&[_], []) => (0..2).find_map(|operand| self.may_pass(sum, operand)),
            _ => None,
        }
    }

    /// nvcc's assembler may turn `(a * b) * 0.5f` into one multiplication, unless the inner product has other
    /// uses or the outer one has been fused.
    fn doubt_at_scaling(&self, at: ExprId) -> Option<Doubt> {
        let survey = self.survey;
        let source = self.quirks.scaled_operand(at).filter(|&source| !survey.are_walled_off(source, at))?;
        // A product that is the kernel's result has no uses, and so no group.
        let outer = self.groups.get(&survey.facts[at].identity);
        let is_fused = outer.is_some_and(|group| group.doubt.is_none() && survey.is_fused_early(&group.uses));
        let is_other_use = |holder: &Use| {
            self.quirks.scaled_operand(holder.user).is_none()
                && self.anchors[holder.user].outlives(Some(self.anchors[at]))
        };
        let is_only_use = survey
            .value(source)
            .product
            .is_some_and(|product| !self.group(product).holders.iter().any(is_other_use));
        (!is_fused && (is_only_use || self.hidden_product(source, at).is_some())).then_some(Doubt::Scaled)
    }

    /// Whether the compiler is sure to meet two free products in the order of the source.
    fn order_is_known(&self, sum: ExprId, products: [Product; 2]) -> bool {
        let survey = self.survey;
        // C leaves the order of a call's arguments open, and GCC swaps the operands of `-a + b`.
        let is_plain = |product: &Product| {
            survey.exprs[product.expr].site.scope == survey.exprs[sum].site.scope
                && survey.minus_signs(*product) == 0
        };
        let are_exact = products.iter().all(|&product| survey.is_exact(product));
        are_exact
            || survey.rule == Contraction::WhenAllUsesFuse
                && products.iter().all(is_plain)
                && self.anchors[sum].stays()
                && !survey.layout.is_in_loop(sum)
    }

    /// Whether an expression is a sum, or the compiler may turn it into one.
    fn may_be_sum(&self, at: ExprId) -> bool {
        let expr = &self.survey.exprs[at];
        if !is_fma(expr) {
            return subtracts(expr).is_some() || self.quirks.may_double(at);
        }
        let factors = [0, 1].map(|at| &self.survey.facts[expr.operands[at]]);
        factors.iter().any(|fact| fact.may_be.one)
            || factors.iter().all(|fact| fact.constancy != Constancy::Never)
    }
}
