//! The distinct exact products of two arguments, and how many pairs give each.
//!
//! The values of a factor fall into *families* that share a significand. The signs and exponents with
//! which a family occurs are its *pattern*, and there are few patterns. A pair of families gives one
//! significand of the product, an *element*; which signs and exponents it takes, and how often, depends
//! only on the two patterns and on whether the product carries: the pair's *kind*. So 2^32 pairs of
//! halves are counted by way of 2^20 pairs of significands.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use halfway_analysis::Stratum;
use halfway_float::{Float, Format};

use super::bands::{Band, significand};
use crate::Values;
use crate::sweep::grid::Axis;

const MOST_VALUES: u128 = 1 << 17;
const MOST_PAIRS: usize = 1 << 21;
const MOST_KINDS_BY_BANDS: usize = 1 << 21;

/// What the members of a family share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Core {
    /// A significand with its leading bit at the top of the format's precision.
    Number(u64),
    Zero,
    Infinite,
    Nan,
}

/// The elements that follow the numbers, in order.
const SPECIALS: [Core; 3] = [Core::Zero, Core::Infinite, Core::Nan];

/// A sign and a binade.
type Scale = (bool, i32);

#[derive(Debug)]
struct Family {
    core: Core,
    pattern: usize,
    /// Its bit patterns, in order.
    members: Vec<u128>,
}

#[derive(Debug)]
struct Factor {
    families: Vec<Family>,
    /// For each pattern, the scale of each member.
    patterns: Vec<Vec<Scale>>,
    /// The family and the scale of each value, by position.
    values: Vec<(u32, Scale)>,
    precision: u32,
}

impl Factor {
    fn new(values: &Values) -> Option<Self> {
        let format = values.ty().format().filter(|_| values.len() <= MOST_VALUES)?;
        let split = |bits| {
            let x = Float::from_bits(format, bits);
            let (core, binade) = match x.exact() {
                Some(x) if x.is_zero() => (Core::Zero, 0),
                Some(x) => {
                    (Core::Number((x.significand << (format.precision() - x.length())) as u64), x.binade())
                }
                None => (if x.is_nan() { Core::Nan } else { Core::Infinite }, 0),
            };
            (core, (x.is_negative(), binade))
        };
        let mut by_core: BTreeMap<Core, Vec<(usize, u128, Scale)>> = BTreeMap::new();
        for (position, bits) in values.iter().enumerate() {
            let (core, scale) = split(bits);
            by_core.entry(core).or_default().push((position, bits, scale));
        }
        let all = vec![Default::default(); values.len() as usize];
        let mut factor =
            Self { families: Vec::new(), patterns: Vec::new(), values: all, precision: format.precision() };
        let mut known = HashMap::new();
        for (family, (core, members)) in by_core.into_iter().enumerate() {
            members.iter().for_each(|&(position, _, scale)| factor.values[position] = (family as u32, scale));
            let scales: Vec<_> = members.iter().map(|&(.., scale)| scale).collect();
            let pattern =
                *known.entry((std::mem::discriminant(&core), scales.clone())).or_insert_with(|| {
                    factor.patterns.push(scales);
                    factor.patterns.len() - 1
                });
            factor.families.push(Family {
                core,
                pattern,
                members: members.iter().map(|&(_, bits, _)| bits).collect(),
            });
        }
        Some(factor)
    }

    fn binades(&self) -> (i32, i32) {
        let binades = self.patterns.iter().flatten().map(|&(_, binade)| binade);
        binades.fold((i32::MAX, i32::MIN), |(least, most), binade| (least.min(binade), most.max(binade)))
    }
}

/// Two families, one of each factor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    families: [u32; 2],
    pub kind: u32,
}

/// The pairs of values of one kind whose product lies in one band.
#[derive(Clone, Copy, Debug, Default)]
struct Incidence {
    count: u32,
    /// The first such pair, as positions in the two families.
    first: [u32; 2],
}

#[derive(Debug)]
pub(super) struct Product {
    factors: [Factor; 2],
    /// The pairs, in order of element, and where each element's begin.
    pairs: Vec<Pair>,
    starts: Vec<u32>,
    /// For each two families: twice their element, plus their carry.
    element_of: Vec<u32>,
    numbers: usize,
    least_binade: i32,
    binades: usize,
    /// By band, then by kind.
    incidences: Vec<Incidence>,
    pub kinds: usize,
    /// The positive numbers by binade, the negative ones, then both zeros, both infinities, and NaN. A
    /// band's `start` is its first element.
    pub bands: Vec<Band>,
}

impl Product {
    /// `None` if the factors have too many values or significands. `format` holds every product.
    pub fn new(first: &Values, second: &Values, format: Format) -> Option<Self> {
        let factors = [Factor::new(first)?, Factor::new(second)?];
        let [a, b] = &factors;
        let ((a_least, a_most), (b_least, b_most)) = (a.binades(), b.binades());
        let (kinds, binades) =
            (2 * a.patterns.len() * b.patterns.len(), (a_most + b_most + 2 - a_least - b_least) as usize);
        if a.families.len() * b.families.len() > MOST_PAIRS || kinds * 2 * binades > MOST_KINDS_BY_BANDS {
            return None;
        }
        let precision = a.precision + b.precision;
        let mut all = Vec::with_capacity(a.families.len() * b.families.len());
        for (i, x) in a.families.iter().enumerate() {
            all.extend(b.families.iter().enumerate().map(|(j, y)| {
                let (core, carry) = multiply(x.core, y.core, precision);
                (
                    core,
                    Pair {
                        families: [i as u32, j as u32],
                        kind: (2 * (x.pattern * b.patterns.len() + y.pattern)) as u32 + carry,
                    },
                )
            }));
        }
        all.sort_unstable_by_key(|&(core, _)| core);
        let mut cores: Vec<_> =
            all.iter().map(|&(core, _)| core).take_while(|core| *core < Core::Zero).collect();
        cores.dedup();
        let significands: Vec<_> = cores
            .iter()
            .filter_map(|&core| if let Core::Number(bits) = core { Some(bits) } else { None })
            .collect();
        let mut starts: Vec<_> = cores
            .iter()
            .chain(&SPECIALS)
            .map(|core| all.partition_point(|(own, _)| own < core) as u32)
            .collect();
        starts.push(all.len() as u32);
        let mut product = Self {
            element_of: vec![0; all.len()],
            pairs: all.into_iter().map(|(_, pair)| pair).collect(),
            starts,
            numbers: significands.len(),
            least_binade: a_least + b_least,
            binades: if significands.is_empty() { 0 } else { binades },
            incidences: Vec::new(),
            kinds,
            bands: Vec::new(),
            factors,
        };
        product.list_bands(&significands, precision, format);
        product.index_pairs();
        Some(product)
    }

    fn list_bands(&mut self, significands: &[u64], precision: u32, format: Format) {
        let fraction =
            |&bits: &u64| (bits << (format.precision() - precision)) & format.fraction_mask() as u64;
        let offsets: Arc<[u64]> = significands.iter().map(fraction).collect();
        let bound = |bits: Option<&u64>| significand(bits.copied().unwrap_or(0).into(), precision - 1);
        let bounds = (bound(significands.first()), bound(significands.last()));
        let spare_bits =
            significands.iter().fold(0, |all, bits| all | bits).trailing_zeros().min(precision - 1);
        for negative in [false, true] {
            self.bands.extend((self.least_binade..).take(self.binades).map(|exponent| {
                let base = Float::from_fields(format, negative, (exponent + format.bias()) as u32, 0).bits();
                let stratum =
                    Stratum::Scaled { negative, exponent, bounds, fraction_bits: precision - 1 - spare_bits };
                Band { stratum, shape: 0, axis: Axis::Listed { base, offsets: offsets.clone() }, start: 0 }
            }));
        }
        let zeros = [false, true].map(|negative| (0, Stratum::Zero(negative), Float::zero(format, negative)));
        let infinities =
            [false, true].map(|negative| (1, Stratum::Infinite(negative), Float::infinity(format, negative)));
        for (special, stratum, value) in
            zeros.into_iter().chain(infinities).chain([(2, Stratum::Nan, Float::nan(format))])
        {
            let axis = Axis::Listed { base: value.bits(), offsets: [0].into() };
            self.bands.push(Band {
                stratum,
                shape: 1 + special as u32,
                axis,
                start: (self.numbers + special) as u128,
            });
        }
    }

    fn index_pairs(&mut self) {
        self.incidences = vec![Incidence::default(); self.bands.len() * self.kinds];
        let mut seen = vec![false; self.kinds];
        for element in 0..self.starts.len() - 1 {
            for at in self.starts[element]..self.starts[element + 1] {
                let pair = self.pairs[at as usize];
                let slot = self.slot(pair.families);
                self.element_of[slot] = 2 * element as u32 + pair.kind % 2;
                if !std::mem::replace(&mut seen[pair.kind as usize], true) {
                    let mut incidences = std::mem::take(&mut self.incidences);
                    for (band, first) in self.members(element, pair) {
                        let incidence = &mut incidences[band * self.kinds + pair.kind as usize];
                        *incidence = Incidence {
                            count: incidence.count + 1,
                            first: if incidence.count == 0 { first } else { incidence.first },
                        };
                    }
                    self.incidences = incidences;
                }
            }
        }
    }

    fn slot(&self, [first, second]: [u32; 2]) -> usize {
        first as usize * self.factors[1].families.len() + second as usize
    }

    fn band_of(&self, element: usize, carry: u32, a: Scale, b: Scale) -> usize {
        let negative = usize::from(a.0 != b.0);
        match element.checked_sub(self.numbers) {
            None => negative * self.binades + (a.1 + b.1 + carry as i32 - self.least_binade) as usize,
            Some(special) => (2 * self.binades + 2 * special + negative).min(self.bands.len() - 1),
        }
    }

    /// Every pair of members of two families, in order, with the band of its product.
    fn members(&self, element: usize, pair: Pair) -> impl Iterator<Item = (usize, [u32; 2])> {
        let [a, b] = [0, 1].map(|side| {
            let factor = &self.factors[side];
            &factor.patterns[factor.families[pair.families[side] as usize].pattern]
        });
        let with = move |(&x, i)| {
            b.iter().zip(0..).map(move |(&y, j)| (self.band_of(element, pair.kind % 2, x, y), [i, j]))
        };
        a.iter().zip(0..).flat_map(with)
    }

    fn bits(&self, pair: Pair, members: [u32; 2]) -> [u128; 2] {
        [0, 1].map(|side| {
            self.factors[side].families[pair.families[side] as usize].members[members[side] as usize]
        })
    }

    /// The pairs of families that give these elements.
    pub fn pairs(&self, elements: std::ops::Range<usize>) -> &[Pair] {
        &self.pairs[self.starts[elements.start] as usize..self.starts[elements.end] as usize]
    }

    /// For each kind, how many pairs of values of two such families have their product in a band.
    pub fn counts(&self, band: usize) -> impl Iterator<Item = u64> {
        self.incidences[band * self.kinds..][..self.kinds].iter().map(|incidence| incidence.count.into())
    }

    /// For each band, how many pairs of values have their product in it.
    pub fn sizes(&self) -> Vec<u128> {
        let mut pairs = vec![0u128; self.kinds];
        self.pairs.iter().for_each(|pair| pairs[pair.kind as usize] += 1);
        let size = |band| self.counts(band).zip(&pairs).map(|(count, pairs)| u128::from(count) * pairs).sum();
        (0..self.bands.len()).map(size).collect()
    }

    /// The first two values of these families whose product lies in a band.
    pub fn first_factors(&self, pair: Pair, band: usize) -> Option<[u128; 2]> {
        let incidence = self.incidences[band * self.kinds + pair.kind as usize];
        (incidence.count > 0).then(|| self.bits(pair, incidence.first))
    }

    /// Every two values whose product is this element, with the band in which it then lies.
    pub fn all_factors(&self, element: usize) -> impl Iterator<Item = (usize, [u128; 2])> {
        let of_pair = move |&pair: &Pair| {
            self.members(element, pair).map(move |(band, members)| (band, self.bits(pair, members)))
        };
        self.pairs(element..element + 1).iter().flat_map(of_pair)
    }

    /// The band of the product of the values at these positions, and its position in the band.
    #[inline]
    pub fn locate(&self, first: usize, second: usize) -> (usize, u128) {
        let ((i, a), (j, b)) = (self.factors[0].values[first], self.factors[1].values[second]);
        let entry = self.element_of[self.slot([i, j])];
        let element = entry as usize / 2;
        (self.band_of(element, entry % 2, a, b), if element < self.numbers { element as u128 } else { 0 })
    }
}

/// The product's core, with `precision` bits, and whether it is 2 or more before it is normalised.
fn multiply(a: Core, b: Core, precision: u32) -> (Core, u32) {
    match (a.min(b), a.max(b)) {
        (Core::Number(a), Core::Number(b)) => {
            let carry = ((a * b) >> (precision - 1)) as u32;
            (Core::Number((a * b) << (1 - carry)), carry)
        }
        (Core::Zero, Core::Infinite) => (Core::Nan, 0),
        (_, special) => (special, 0),
    }
}
