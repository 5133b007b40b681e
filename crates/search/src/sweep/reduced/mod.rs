//! A sweep that evaluates one input for many.
//!
//! Two arguments that matter only through their exact product become one variable. The variables are cut
//! into tiles, which `halfway_analysis` sorts into classes, and one tile of each class is evaluated.
//! That gives the counts, the worst case, and a map of the rows that disagree. A second stage then
//! lists the cases that are to be kept.

mod bands;
mod conversions;
mod counting;
mod expanding;
mod images;
mod lines;
mod listing;
mod parts;
mod product;
mod space;

use std::fmt;

use halfway_analysis::{Stratum, Variable};
use halfway_corpus::Shard;
use halfway_engine::Isa;

use self::counting::CountingJob;
use self::expanding::ExpandingJob;
use self::listing::{Guide, ListingJob};
use self::parts::{CLASS_COST, Map, Parts};
use self::space::Space;
use super::walker::Walker;
use super::{Sweep, chunk_size};
use crate::batch::Detail;
use crate::run::{Fingerprint, Run, RunError};
use crate::{Comparison, Domain};

/// A fact about a comparison and a domain that spares evaluations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Both sides see two arguments only through this exact product.
    Product(String),
    /// Negating arguments leaves the verdict as it is.
    Sign,
    /// So does scaling them by powers of two.
    Scale,
    /// The sides are equal on whole blocks.
    EqualBlocks,
    /// They are monotone in an argument, and so agree between two inputs at which they give one result.
    Monotony,
    /// Exchanging two arguments leaves the verdict as it is.
    Swap,
}

impl Reduction {
    /// The name in JSON and in a corpus.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Product(_) => "product",
            Self::Sign => "sign",
            Self::Scale => "scale",
            Self::EqualBlocks => "equal-blocks",
            Self::Monotony => "monotony",
            Self::Swap => "swap",
        }
    }
}

impl fmt::Display for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Product(product) => write!(f, "distinct values of {product}"),
            Self::Sign => f.write_str("sign symmetry"),
            Self::Scale => f.write_str("scaling by powers of two"),
            Self::EqualBlocks => f.write_str("blocks proved equal"),
            Self::Monotony => f.write_str("monotony in a small term"),
            Self::Swap => f.write_str("exchanging two arguments"),
        }
    }
}

#[derive(Debug)]
pub(super) struct Reduced {
    space: Space,
    parts: Parts,
    chunk_size: u128,
    reductions: Vec<Reduction>,
    /// The position of the last argument that has more than one value.
    last_varying: usize,
}

impl Reduced {
    /// `None` if no reduction is proved, or none pays. `work` is the cost of an input.
    pub fn plan(comparison: &Comparison, domain: &Domain, with_errors: bool, work: u64) -> Option<Self> {
        let (arity, size) = (comparison.signature().arity(), domain.size()?);
        let comparison = &conversions::recognise(comparison, size);
        let varies = |at: &usize| domain.arguments()[*at].len() > 1;
        let space = |product: Option<Variable>| {
            let is_factor = |at| matches!(product, Some(Variable::Product(first, second, _)) if at == first || at == second);
            let mut others: Vec<_> = (0..arity).filter(|&at| !is_factor(at)).collect();
            let inner = others.remove(others.iter().rposition(varies).or(others.len().checked_sub(1))?);
            let variables =
                product.into_iter().chain(others.into_iter().chain([inner]).map(Variable::Argument));
            Space::new(comparison, domain, variables.collect(), with_errors).filter(|space| pays(space, size))
        };
        let pairs = (0..arity).flat_map(|first| (first + 1..arity).map(move |second| (first, second)));
        let mut products =
            pairs.filter_map(|(first, second)| Variable::product(comparison.signature(), first, second));
        let space = products.find_map(|product| space(Some(product))).or_else(|| space(None))?;
        let chunk_size = chunk_size(evaluated(&space), work);
        let (parts, last_varying) =
            (Parts::new(&space, chunk_size), (0..arity).rfind(varies).unwrap_or(arity - 1));
        Some(Self { reductions: reductions(&space), space, parts, chunk_size, last_varying })
    }

    pub fn reductions(&self) -> &[Reduction] {
        &self.reductions
    }

    /// The number of inputs that the first stage evaluates: a bound, but for those of lines.
    pub fn evaluated(&self) -> u128 {
        evaluated(&self.space)
    }

    pub fn chunk_size(&self) -> u128 {
        self.chunk_size
    }

    /// Adds the tiles, their classes and the parts to a plan.
    pub fn add_to(&self, plan: &mut Fingerprint) {
        self.space.add_to(plan);
        self.parts.add_to(plan);
    }

    pub fn search(&self, sweep: &Sweep, run: &mut Run) -> Result<(), RunError> {
        let Some(notes) = run.stage(&CountingJob { sweep, reduced: self, record: sweep.record(run) })? else {
            return Ok(());
        };
        if notes.is_empty() {
            return Ok(());
        }
        let map = Map::new(&self.space, &self.parts, notes);
        // Where one input in a few thousand disagrees, evaluating them all costs less than expanding.
        let is_dense =
            run.options().shard == Shard::WHOLE && run.summary().disagreements >= sweep.grid.size() >> 12;
        let last = self.space.variables.len() - 1;
        if self.space.variables[last] == Variable::Argument(self.last_varying)
            && self.space.counterpart(last, true) == last
        {
            run.stage(&ListingJob { sweep, guide: Some(Guide::new(&self.space, &map, self.last_varying)) })?;
        } else if is_dense {
            run.stage(&ListingJob { sweep, guide: None })?;
        } else {
            run.stage(&ExpandingJob { sweep, reduced: self, map: &map })?;
        }
        Ok(())
    }

    fn walker(&self, detail: Detail, isa: Isa) -> Walker {
        Walker::new(&self.space.comparison, self.space.variables.len() - 1, detail, isa)
    }

    /// The number of inputs in the tiles on which the sides agree.
    fn agreeing_inputs(&self) -> u128 {
        let space = &self.space;
        let mut sizes: Vec<Vec<_>> =
            space.bands.iter().map(|bands| bands.iter().map(|band| band.axis.len()).collect()).collect();
        if let Some(product) = &space.product {
            sizes[0] = product.sizes();
        }
        let size = |tile| {
            sizes
                .iter()
                .enumerate()
                .map(|(variable, sizes)| sizes[space.band_index(tile, variable)])
                .product::<u128>()
        };
        (0..space.tiles()).filter(|&tile| space.class_of(tile).is_none()).map(size).sum()
    }
}

fn evaluated(space: &Space) -> u128 {
    (0..space.lines.len()).map(|class| space.cost(class)).sum()
}

/// Whether the reduced sweep is clearly the faster. On a small domain either takes no time, and the one
/// that evaluates less is preferred.
fn pays(space: &Space, size: u128) -> bool {
    const SMALL: u128 = 1 << 24;
    let cost = |class| {
        let (rows, width) = space.extent(space.first_tile(class));
        let whole = rows.saturating_mul(width.next_multiple_of(64));
        space.lines[class].map_or(whole, |lines| lines.cost).saturating_add(CLASS_COST)
    };
    let cost = (0..space.place_of.len()).map(cost).fold(0, u128::saturating_add);
    if size <= SMALL { evaluated(space) < size } else { cost <= size / 8 * 5 }
}

fn reductions(space: &Space) -> Vec<Reduction> {
    let parts = |stratum| match stratum {
        Stratum::Scaled { negative, exponent, .. } => (negative, exponent),
        Stratum::Zero(negative) | Stratum::Infinite(negative) => (negative, 0),
        Stratum::Nan | Stratum::Integers => (false, 0),
    };
    let (mut sign, mut scale, mut equal) = (false, false, false);
    for tile in 0..space.tiles() {
        let Some(class) = space.class_of(tile) else {
            equal = true;
            continue;
        };
        for (variable, own) in space.bands_of(tile).enumerate() {
            let variable = space.counterpart(variable, space.swapped[tile]);
            let first = &space.bands[variable][space.band_index(space.first_tile(class), variable)];
            let (own, first) = (parts(own.stratum), parts(first.stratum));
            (sign, scale) = (sign || own.0 != first.0, scale || own.1 != first.1);
        }
    }
    let product = space
        .product
        .as_ref()
        .map(|_| Reduction::Product(space.comparison.signature().parameters[0].name.clone()));
    let has_lines = space.lines.iter().any(Option::is_some);
    let others = [
        (sign, Reduction::Sign),
        (scale, Reduction::Scale),
        (equal, Reduction::EqualBlocks),
        (has_lines, Reduction::Monotony),
        (space.swap.is_some(), Reduction::Swap),
    ];
    product
        .into_iter()
        .chain(others.into_iter().filter_map(|(used, reduction)| used.then_some(reduction)))
        .collect()
}
