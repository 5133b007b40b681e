//! What an optimiser may find out about each value. Every "may" errs toward yes.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use halfway_float::{Float, Format, IntType};

use super::Contraction;
use super::survey::{Survey, float_operator, is_float, is_literal_in};
use crate::Predicate;
use crate::graph::{Builtin, CType, Expr, ExprId, Kind, Operator};

/// The aliases kept for one value. A compiler looks through one merge of branches at a time, and those of
/// the latest merges come first: a merge's own and one for each arm. The last pair of those, for an operator's
/// two operands, is among the first 1 + 2 + 3 + 4 + 5.
const ALIASES: usize = 16;

/// Whether the compiler has a value as a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Constancy {
    #[default]
    Never,
    /// On some path, or if it unrolls a loop or inlines a helper.
    Maybe,
    Always,
}

/// The magnitudes with which a compiler simplifies an operation, and whether a value may be found to have each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Magnitudes {
    pub(super) zero: bool,
    pub(super) one: bool,
    pub(super) two: bool,
    /// 2, 4, 8 or a reciprocal of those, by which NVIDIA's multiplication can scale for free.
    pub(super) scale: bool,
}

impl Magnitudes {
    fn of(value: f64) -> Self {
        let size = value.abs();
        let scale = [2.0, 4.0, 8.0].iter().any(|&power| size == power || size == 1.0 / power);
        Self { zero: size == 0.0, one: size == 1.0, two: size == 2.0, scale }
    }

    fn all_if(may: bool) -> Self {
        Self { zero: may, one: may, two: may, scale: may }
    }

    fn or(self, other: Self) -> Self {
        Self {
            zero: self.zero || other.zero,
            one: self.one || other.one,
            two: self.two || other.two,
            scale: self.scale || other.scale,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Fact {
    pub(super) constancy: Constancy,
    pub(super) may_be: Magnitudes,
    /// Whether it may be found to fit a narrower type.
    pub(super) may_be_narrow: bool,
    /// Whether its sign may be found, so that `fabs` is dropped.
    pub(super) may_have_known_sign: bool,
    /// Whether a negation may be hoisted out of it.
    pub(super) may_be_negated: bool,
    /// The first expression that the compiler is sure to see as the same value.
    pub(super) identity: ExprId,
    /// Hashes of the forms that it takes on the paths to it, with signs and conversions left out. Two values
    /// that may be shared have one in common.
    pub(super) aliases: Vec<u64>,
}

impl Fact {
    pub(super) fn may_equal(&self, other: &Self) -> bool {
        self.aliases.iter().any(|alias| other.aliases.contains(alias))
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn constant_alias(value: f64) -> u64 {
    hash(value.abs().to_bits())
}

/// Whether an expression is its first operand, up to its sign and its type.
pub(super) fn only_converts(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        Kind::Store { .. }
            | Kind::Cast { .. }
            | Kind::Bitcast
            | Kind::Negate
            | Kind::Call { builtin: Builtin::Abs | Builtin::CopySign, .. }
    )
}

impl Survey<'_> {
    pub(super) fn find_facts(&mut self) {
        let mut identities = HashMap::new();
        // For each condition, the aliases of the values that equal a constant where it is true and false.
        let mut pinned: HashMap<(ExprId, bool), HashSet<u64>> = HashMap::new();
        for (at, expr) in self.exprs.iter().enumerate() {
            if !self.is_kept(at) {
                self.facts.push(Fact::default());
                continue;
            }
            let fixed = expr.reached.and_then(|reached| pinned.get(&(reached, true)));
            let mut fact = self.possibilities(at, fixed);
            fact.may_be_negated = self.may_be_negated(at);
            fact.aliases = self.aliases(at);
            fact.identity = self.identity(at, &mut identities);
            self.facts.push(fact);
            for holds in [true, false] {
                let values = self.pinned_by(expr, holds, &pinned);
                if !values.is_empty() {
                    pinned.insert((at, holds), values);
                }
            }
        }
    }

    /// The values that equal a constant wherever `condition` has the value `holds`.
    fn pinned_by(
        &self,
        condition: &Expr,
        holds: bool,
        known: &HashMap<(ExprId, bool), HashSet<u64>>,
    ) -> HashSet<u64> {
        let operands = condition.operands.iter();
        let inherited = |holds| operands.clone().filter_map(move |&id| known.get(&(id, holds))).flatten();
        let equality = if holds { Predicate::Equal } else { Predicate::NotEqual };
        let is_constant = |&id: &ExprId| self.facts[id].constancy != Constancy::Never;
        let compared = || operands.clone().map(|&id| self.facts[id].aliases[0]).collect();
        match condition.kind {
            _ if !is_truth(condition) => HashSet::new(),
            Kind::Compare(predicate) if predicate == equality && operands.clone().any(is_constant) => {
                compared()
            }
            Kind::Cast { .. } if !holds => compared(),
            Kind::Complement => inherited(!holds).copied().collect(),
            Kind::Binary(Operator::And | Operator::Or) => inherited(holds).copied().take(ALIASES).collect(),
            _ => HashSet::new(),
        }
    }

    /// Whether the compiler is sure to see an operand of `user` as a constant.
    pub(super) fn is_constant_for(&self, operand: ExprId, user: ExprId) -> bool {
        self.facts[operand].constancy == Constancy::Always && self.layout.home(user).is_none()
            || is_literal_in(&self.exprs[operand], &self.exprs[user])
    }

    fn possibilities(&self, at: ExprId, pinned: Option<&HashSet<u64>>) -> Fact {
        let expr = &self.exprs[at];
        if let Some(value) = self.constant(at) {
            return self.of_constant(at, value);
        }
        let anything = Fact {
            constancy: Constancy::Maybe,
            may_be: Magnitudes::all_if(true),
            may_be_narrow: true,
            may_have_known_sign: true,
            ..Fact::default()
        };
        let fact_of = |&id: &ExprId| {
            let is_pinned = pinned.is_some_and(|pinned| pinned.contains(&self.facts[id].aliases[0]));
            if is_pinned && self.constant(id).is_none() { &anything } else { &self.facts[id] }
        };
        let operands: Vec<&Fact> = expr.operands.iter().map(fact_of).collect();
        match expr.kind {
            Kind::Argument(_) => Fact::default(),
            Kind::Store { volatile: true } if self.rule != Contraction::Nvcc => Fact::default(),
            // Each arm of a branch knows its condition, and an undefined value is whatever suits the compiler.
            _ if is_truth(expr) || operands.is_empty() => anything.clone(),
            Kind::Select => either(operands[1], operands[2]),
            _ if self.is_empty_clamp(at) => anything.clone(),
            _ if only_converts(expr) => self.of_conversion(at, operands[0]),
            _ => {
                let all = |test: fn(&Fact) -> bool| operands.iter().all(|fact| test(fact));
                let alike = operands.len() == 2 && operands[0].may_equal(operands[1]);
                // Integers have more identities than floats: `n - n`, `n & 0`.
                let cancels = !is_float(expr) && (alike || operands.iter().any(|fact| absorbs(expr, fact)));
                let folds = all(|fact| fact.constancy != Constancy::Never) || cancels;
                // A sum or a product of two doubles is not a float, but it may be one of them.
                let narrow = match float_operator(expr) {
                    Some(_) => folds || operands.iter().any(|fact| fact.may_be.one || fact.may_be.zero),
                    None => true,
                };
                Fact {
                    constancy: if folds { Constancy::Maybe } else { Constancy::Never },
                    may_be: Magnitudes::all_if(folds),
                    may_be_narrow: narrow && all(|fact| fact.may_be_narrow),
                    may_have_known_sign: alike
                        || float_operator(expr).is_none()
                        || all(|fact| fact.may_have_known_sign),
                    ..Fact::default()
                }
            }
        }
    }

    /// Whether it is `fmax(fmin(x, high), low)` or the reverse, with bounds that leave it one value.
    fn is_empty_clamp(&self, at: ExprId) -> bool {
        // Whether it is a maximum, its constant operand, and the other.
        let bound = |id: ExprId| {
            let Kind::Call { builtin: builtin @ (Builtin::Min | Builtin::Max), .. } = self.exprs[id].kind
            else {
                return None;
            };
            let operands = &self.exprs[id].operands;
            (0..2).find_map(|at| {
                Some((builtin == Builtin::Max, self.constant(operands[at])?, operands[1 - at]))
            })
        };
        let Some((is_max, outer, mut operand)) = bound(at) else { return false };
        while matches!(self.exprs[operand].kind, Kind::Store { .. } | Kind::Cast { .. }) {
            operand = self.exprs[operand].operands[0];
        }
        bound(operand).filter(|&(is_inner_max, ..)| is_inner_max != is_max).is_some_and(|(_, inner, _)| {
            let (low, high) = if is_max { (outer, inner) } else { (inner, outer) };
            low.to_f64() >= high.to_f64()
        })
    }

    /// An alias for `&` and `|` with constants, which is the same for all that keep and set the same bits.
    fn mask_alias(&self, at: ExprId) -> Option<u64> {
        let bits = |id: ExprId| self.pass().builder.constant_bits(self.value(id).id);
        let (mut source, mut kept, mut set) = (at, u128::MAX, 0);
        while let (Kind::Binary(operator @ (Operator::And | Operator::Or)), &[a, b]) =
            (&self.exprs[source].kind, self.exprs[source].operands.as_slice())
            && let Some((mask, other)) = bits(b).map(|mask| (mask, a)).or(bits(a).map(|mask| (mask, b)))
        {
            if *operator == Operator::Or {
                set |= kept & mask;
                kept &= !mask;
            } else {
                kept &= mask;
            }
            source = other;
        }
        (source != at).then(|| hash((self.facts[source].aliases[0], kept, set)))
    }

    fn of_constant(&self, at: ExprId, value: Float) -> Fact {
        let expr = &self.exprs[at];
        let is_seen = if expr.operands.is_empty() {
            self.layout.home(at).is_none() || !is_float(expr)
        } else {
            // The compiler does not work out a product that is still on offer, and nvcc not every call.
            let is_left = self.value(at).product.is_some()
                || self.rule == Contraction::Nvcc && matches!(expr.kind, Kind::Call { .. });
            !is_left && expr.operands.iter().all(|&operand| self.is_constant_for(operand, at))
        };
        Fact {
            constancy: if is_seen { Constancy::Always } else { Constancy::Maybe },
            may_be: Magnitudes::of(value.to_f64()),
            may_be_narrow: !is_float(expr)
                || value.to_format(Format::F32).compare(value).is_none_or(|order| order.is_eq()),
            may_have_known_sign: true,
            ..Fact::default()
        }
    }

    fn of_conversion(&self, at: ExprId, source: &Fact) -> Fact {
        let expr = &self.exprs[at];
        let from = &self.exprs[expr.operands[0]];
        let changes_type = from.ty != expr.ty;
        let folds = source.constancy != Constancy::Never;
        // Only these can turn another number into a special one.
        let loses_bits = changes_type && (expr.kind == Kind::Bitcast || !is_float(expr));
        let widens = changes_type && expr.ty != CType::Float;
        Fact {
            constancy: source.constancy.min(Constancy::Maybe),
            may_be: source.may_be.or(Magnitudes::all_if(folds && loses_bits)),
            may_be_narrow: source.may_be_narrow || widens,
            may_have_known_sign: source.may_have_known_sign
                || !is_float(from)
                || matches!(expr.kind, Kind::Call { .. }),
            ..Fact::default()
        }
    }

    fn may_be_negated(&self, at: ExprId) -> bool {
        let expr = &self.exprs[at];
        let keeps_sign = only_converts(expr)
            || expr.kind == Kind::Select
            || matches!(float_operator(expr), Some(Operator::Mul | Operator::Div));
        let is_variable = self.constant(at).is_none();
        let is_inherited =
            keeps_sign && expr.operands.iter().any(|&operand| self.facts[operand].may_be_negated);
        let may_be_minus_one = |&operand: &ExprId| {
            self.facts[operand].may_be.one && self.constant(operand).is_none_or(Float::is_negative)
        };
        let may_flip =
            keeps_sign && float_operator(expr).is_some() && expr.operands.iter().any(may_be_minus_one);
        // A sign is also flipped with `^`.
        is_variable
            && (is_inherited || may_flip || matches!(expr.kind, Kind::Negate | Kind::Binary(Operator::Xor)))
    }

    fn aliases(&self, at: ExprId) -> Vec<u64> {
        let expr = &self.exprs[at];
        if let Some(value) = self.constant(at) {
            return vec![constant_alias(value.to_f64())];
        }
        let of = |operand: usize| self.facts[expr.operands[operand]].aliases.clone();
        let same_value =
            expr.operands.iter().position(|&operand| self.value(operand).id == self.value(at).id);
        if let Some(operand) = same_value.or((only_converts(expr) && !is_truth(expr)).then_some(0)) {
            return of(operand);
        }
        let masked = self.mask_alias(at);
        let mut operands: Vec<Vec<u64>> = (0..expr.operands.len()).map(of).collect();
        let mut operator =
            float_operator(expr).map(|one| if one == Operator::Sub { Operator::Add } else { one });
        if operator == Some(Operator::Div)
            && let Some(divisor) = self.constant(expr.operands[1])
        {
            operator = Some(Operator::Mul);
            operands[1] = vec![constant_alias(divisor.to_f64().recip())];
        }
        let kind = operator.map_or_else(|| hash(&expr.kind), hash);
        // The order of the operands is left out, since a compiler swaps them.
        let mut aliases = vec![kind];
        for choices in &operands {
            let choices = if expr.kind == Kind::Select { &choices[..1] } else { &choices[..] };
            aliases = interleaved(&aliases, choices);
        }
        if expr.kind == Kind::Select {
            let longest = operands[1].len().max(operands[2].len());
            aliases.extend((0..longest).flat_map(|at| [operands[1].get(at), operands[2].get(at)]).flatten());
        }
        // A factor of one, or an addend of zero, leaves the other operand.
        for (operand, other) in [(0, 1), (1, 0)].into_iter().filter(|_| operator.is_some()) {
            let fact = &self.facts[expr.operands[other]];
            let may_be_zero = fact.may_be.zero && self.constant(expr.operands[other]).is_none();
            let is_neutral = if operator == Some(Operator::Add) { may_be_zero } else { fact.may_be.one };
            if is_neutral {
                aliases.push(operands[operand][0]);
            }
        }
        aliases.splice(1..1, masked);
        let mut seen = HashSet::new();
        aliases.retain(|&alias| seen.insert(alias));
        aliases.truncate(ALIASES);
        aliases
    }

    fn identity(&self, at: ExprId, known: &mut HashMap<u64, ExprId>) -> ExprId {
        let expr = &self.exprs[at];
        let mut operands: Vec<ExprId> = expr.operands.iter().map(|&id| self.facts[id].identity).collect();
        let home = self.layout.home(at);
        // nvcc does not always share the assembly in which CUDA's headers widen halves, nor then what uses that.
        let is_half = |id: ExprId| matches!(self.exprs[id].ty, CType::Fixed(_));
        if self.rule == Contraction::Nvcc && !is_half(at) && expr.operands.iter().any(|&id| is_half(id)) {
            return at;
        }
        match expr.kind {
            Kind::Store { volatile: true } | Kind::Select | Kind::Call { builtin: Builtin::Math(_), .. } => {
                return at;
            }
            Kind::Store { .. } | Kind::Cast { .. } if self.exprs[expr.operands[0]].ty == expr.ty => {
                return if self.layout.home(expr.operands[0]) == home { operands[0] } else { at };
            }
            Kind::Binary(Operator::Add | Operator::Mul) => operands.sort_unstable(),
            _ => {}
        }
        *known.entry(hash((&expr.kind, expr.ty, operands, home))).or_insert(at)
    }
}

pub(super) fn is_truth(expr: &Expr) -> bool {
    expr.ty == CType::Int(IntType::BOOL)
}

/// Whether an operand may fix the value of an integer operator by itself.
fn absorbs(expr: &Expr, operand: &Fact) -> bool {
    operand.may_be.zero && matches!(expr.kind, Kind::Binary(Operator::And | Operator::Mul))
}

/// What may hold of a value that is one of two.
fn either(a: &Fact, b: &Fact) -> Fact {
    Fact {
        constancy: a.constancy.max(b.constancy).min(Constancy::Maybe),
        may_be: a.may_be.or(b.may_be),
        may_be_narrow: a.may_be_narrow || b.may_be_narrow,
        may_have_known_sign: a.may_have_known_sign || b.may_have_known_sign,
        ..Fact::default()
    }
}

/// Each of `forms` with each of `choices` as a further operand: the pairs of early ones first.
fn interleaved(forms: &[u64], choices: &[u64]) -> Vec<u64> {
    let mut pairs: Vec<_> = (0..forms.len()).flat_map(|a| (0..choices.len()).map(move |b| (a, b))).collect();
    pairs.sort_by_key(|&(a, b)| a + b);
    pairs.into_iter().take(ALIASES).map(|(a, b)| forms[a].wrapping_add(hash(choices[b]))).collect()
}
