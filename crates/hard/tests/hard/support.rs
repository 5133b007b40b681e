//! Runs a search, and grades inputs one by one without any of the crate's code.

use halfway_corpus::Hardness;
use halfway_float::{Float, Format, Parameter, Rounding, Signature};
use halfway_hard::{Counts, HardCase, Method, Problem, Search, Settings};
use halfway_oracle::{Enclosure, Oracle};
use halfway_search::Domain;
use halfway_search::run::{Options, Outcome, Run};

/// The multiplier of the random campaigns.
pub fn scale() -> usize {
    std::env::var("HALFWAY_TEST_SCALE").ok().and_then(|text| text.parse().ok()).unwrap_or(1)
}

pub fn oracle(formula: &str, format: Format) -> Oracle {
    oracle_in(&["x"], formula, format)
}

pub fn oracle_in(names: &[&str], formula: &str, format: Format) -> Oracle {
    let parameters =
        names.iter().map(|&name| Parameter { name: name.to_owned(), ty: format.into() }).collect();
    let signature = Signature { parameters, result: format.into() };
    Oracle::new(halfway_kernel::parse_formula(formula, names).unwrap(), signature, Rounding::NearestEven)
}

/// Searches one run of bit patterns of each variable. A pair is one number, as in the crate.
pub fn search(problem: Problem, runs: &[(u128, u128)], settings: Settings, keep: Option<u64>) -> Answer {
    let range = |(name, (first, last)): (&str, &(u128, u128))| format!("{name}={first:#x}..={last:#x}");
    let ranges: Vec<_> = ["x", "y"].into_iter().zip(runs).map(range).collect();
    let (domain, _) = Domain::parse(problem.signature(), &ranges).unwrap();
    let search = Search::new(problem, &domain, settings).unwrap().keeping(keep);
    let options = Options { threads: 2, examples: usize::MAX, ..Options::default() };
    let mut run = Run::open(search.header(), options).unwrap();
    run.stage(&search).unwrap_or_else(|error| panic!("{:?} on {ranges:?}: {error}", search.header().spec));
    let outcome = run.finish().unwrap();
    let found = &outcome.examples;
    let input = |row: usize| found.inputs().iter().fold(0u128, |packed, column| packed << 64 | column[row]);
    let case = |row| HardCase { input: input(row), hardness: found.extras(row).hardness.unwrap() };
    Answer { counts: Counts::of(&outcome.summary), cases: (0..found.len()).map(case).collect(), outcome }
}

pub fn bits_of(format: Format, number: &str) -> u128 {
    halfway_float::Type::from(format).parse(number).unwrap().bits
}

/// A search of a run of bit patterns.
#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    pub formula: &'a str,
    pub format: Format,
    pub run: (u128, u128),
    pub bits: u32,
}

pub struct Answer {
    pub outcome: Outcome,
    pub counts: Counts,
    pub cases: Vec<HardCase>,
}

impl Question<'_> {
    pub fn problem(&self) -> Problem {
        Problem::from_oracle(oracle(self.formula, self.format), self.bits).unwrap()
    }

    pub fn search(&self, settings: Settings, keep: Option<u64>) -> Answer {
        search(self.problem(), &[self.run], settings, keep)
    }

    /// Checks that each method gives what MPFR gives on each input, and returns the number of hard cases.
    /// The first method also runs with few cases kept, so that the rest are counted and not listed.
    pub fn check(&self, methods: &[Method]) -> usize {
        check(&self.problem(), &oracle(self.formula, self.format), self.bits, &[self.run], methods)
    }
}

/// [`Question::check`] for one variable or two.
pub fn check(
    problem: &Problem,
    oracle: &Oracle,
    bits: u32,
    runs: &[(u128, u128)],
    methods: &[Method],
) -> usize {
    let (format, cap) = (oracle.signature().result.format().unwrap(), problem.bits_cap());
    let longer = |inputs: Vec<u128>, &(first, last): &(u128, u128)| {
        inputs.into_iter().flat_map(|packed| (first..=last).map(move |input| packed << 64 | input)).collect()
    };
    let inputs: Vec<u128> = runs.iter().fold(vec![0], longer);
    let capped = |case: &HardCase| HardCase {
        hardness: Hardness { bits: case.hardness.bits.map(|bits| bits.min(cap)), ..case.hardness },
        ..*case
    };
    let (mut hard, mut exact, mut overflow, mut not_finite) = (Vec::new(), Vec::new(), 0, 0);
    for &input in &inputs {
        match grade(oracle, format, &problem.inputs(input), cap) {
            Grade::NotFinite => not_finite += 1,
            Grade::Overflow => overflow += 1,
            Grade::Finite(Hardness { bits: None, midpoint }) => exact.push((input, midpoint)),
            Grade::Finite(hardness) if hardness.bits >= Some(bits) => {
                hard.push(capped(&HardCase { input, hardness }))
            }
            Grade::Finite(_) => {}
        }
    }
    let hardest = hard.iter().rev().max_by_key(|case| case.hardness.bits).copied();
    for (method, keep) in methods.iter().map(|&method| (method, usize::MAX)).chain([(methods[0], 3)]) {
        let Answer { outcome, counts, cases } =
            search(problem.clone(), runs, Settings { method, ..Settings::default() }, Some(keep as u64));
        let context = format!(
            "{} in {format}, {runs:x?}, {bits} bits, {method:?}, keep {keep}",
            oracle.formula().text()
        );
        assert!(outcome.complete, "{context}: {:x?}", outcome.summary.undecided_ranges);
        let cases: Vec<_> = cases.iter().map(capped).collect();
        let first_difference = cases.iter().zip(&hard).find(|(found, expected)| found != expected);
        assert_eq!((first_difference, cases.len()), (None, hard.len().min(keep)), "{context}");
        assert_eq!(
            (
                outcome.summary.inputs,
                counts.hard,
                counts.exact,
                counts.overflow,
                counts.not_finite,
                counts.hardest
            ),
            (inputs.len() as u128, hard.len() as u128, exact.len() as u128, overflow, not_finite, hardest),
            "{context}"
        );
        let pairs = outcome.summary.exact_pairs.iter().map(|&([x, y], midpoint)| (x << 64 | y, midpoint));
        let listed = outcome.summary.exact.iter().copied().chain(pairs);
        assert!(listed.eq(exact.iter().copied().take(halfway_corpus::Summary::MOST_EXACT)), "{context}");
    }
    hard.len()
}

pub enum Grade {
    NotFinite,
    Overflow,
    Finite(Hardness),
}

/// Reads the bits after the round bit off a number inside MPFR's enclosure, once that is narrow enough.
pub fn grade(oracle: &Oracle, format: Format, inputs: &[u128], cap: u32) -> Grade {
    if inputs.iter().any(|&input| Float::from_bits(format, input).is_nan()) {
        return Grade::NotFinite;
    }
    let mut precision = 2 * format.precision() + 64;
    loop {
        let read = |value: &rug::Float| read(&value.clone().abs(), format);
        let (low, high) = match oracle.enclose(inputs, precision).unwrap() {
            Enclosure::Nan | Enclosure::Infinite { .. } => return Grade::NotFinite,
            Enclosure::Zero { .. } => return Grade::Finite(Hardness { bits: None, midpoint: false }),
            Enclosure::Exact(value) => {
                let size = value.numer().significant_bits() + value.denom().significant_bits();
                return read(&rug::Float::with_val(size + 256, value)).map_or(Grade::Overflow, Grade::Finite);
            }
            Enclosure::Between(low, high) if low == high => {
                return read(&low).map_or(Grade::Overflow, Grade::Finite);
            }
            Enclosure::Between(low, high) => (low, high),
        };
        // Far below the least subnormal, and perhaps below MPFR's range.
        let is_tiny =
            |end: &rug::Float| end.get_exp().is_none_or(|e| e < format.min_ulp_exponent() - cap as i32 - 1);
        if low.is_finite() && high.is_finite() && is_tiny(&low) && is_tiny(&high) {
            return Grade::Finite(Hardness { bits: Some(cap), midpoint: false });
        }
        let [mut low, mut high] = [low, high].map(|end| rug::Float::with_val(precision + 64, end));
        low.next_up();
        high.next_down();
        let capped = |hardness: Hardness| (hardness.bits.map(|bits| bits.min(cap)), hardness.midpoint);
        let is_narrow = (high.clone() - &low) << format.precision() << 4u32 <= low.clone().abs();
        match (read(&low), read(&high)) {
            (None, None) if low.is_sign_negative() == high.is_sign_negative() => return Grade::Overflow,
            (Some(a), Some(b)) if capped(a) == capped(b) && (is_narrow || a.bits >= Some(cap)) => {
                return Grade::Finite(a);
            }
            _ => precision *= 3,
        }
        assert!(precision < 1 << 20, "{} at {inputs:x?}", oracle.formula().text());
    }
}

/// The hardness of a magnitude; `None` beyond the last binade.
fn read(value: &rug::Float, format: Format) -> Option<Hardness> {
    let binade = value.get_exp()? - 1;
    if binade > format.max_exponent() {
        return None;
    }
    let z = value.clone() << (1 - format.ulp_exponent(binade));
    let fraction = z.clone().fract();
    let (mut nearest, mut bits) =
        (z.floor().to_integer()?, fraction.get_exp().map(|exponent| -exponent as u32));
    if fraction >= 0.5 {
        let (digits, _) = fraction.to_integer_exp()?;
        let length = digits.significant_bits();
        bits = Some((0..length).rev().take_while(|&bit| digits.get_bit(bit)).count() as u32);
        nearest += 1;
    }
    Some(Hardness { bits, midpoint: nearest.is_odd() })
}
