//! Each generator's candidates are as near to a boundary as it claims.

use std::collections::HashSet;

use halfway_float::{Exact, Rounding};
use halfway_hunt::Settings;
use halfway_oracle::{Enclosure, Oracle};
use halfway_search::Domain;
use rug::Rational;

use crate::{candidates, oracle};

/// How near an exact result is to a boundary.
struct Nearness {
    /// The number of leading zero bits of its distance in ulps; `None` if it is on the boundary.
    depth: Option<i32>,
    is_midpoint: bool,
    is_subnormal: bool,
}

fn nearness(oracle: &Oracle, inputs: &[u128]) -> Option<Nearness> {
    let value = match oracle.enclose(inputs, 600).ok()? {
        Enclosure::Exact(value) => value,
        Enclosure::Between(low, _) => low.to_rational()?,
        _ => return None,
    };
    let (result, binade) = (oracle.signature().result, Exact::from_rational(&value).binade());
    let halves = Rational::from(&value >> (result.ulp_exponent_of(&value) - 1));
    let (distance, nearest) = halves.fract_round(rug::Integer::new());
    let is_in_range = result
        .format()
        .is_none_or(|format| (format.min_ulp_exponent() - 1..=format.max_exponent()).contains(&binade));
    is_in_range.then(|| Nearness {
        depth: (!distance.is_zero()).then(|| -Exact::from_rational(&distance).binade()),
        is_midpoint: nearest.is_odd(),
        is_subnormal: result.format().is_some_and(|format| binade < format.min_exponent()),
    })
}

/// Where the distinct ones among one generator's first 400 candidates lie.
fn survey(generator: &str, oracle: &Oracle, ranges: &str) -> Vec<Nearness> {
    let ranges: Vec<_> = ranges.split_whitespace().map(str::to_owned).collect();
    let (domain, _) = Domain::parse(oracle.signature(), &ranges).unwrap();
    let settings =
        Settings { candidates: Some(400), generators: vec![generator.to_owned()], ..Settings::default() };
    let rows: HashSet<_> = candidates(oracle, &domain, settings).unwrap().into_iter().collect();
    rows.iter().filter_map(|row| nearness(oracle, row)).collect()
}

/// Asserts that at least `least` of a generator's distinct candidates are as `is_wanted` says.
#[track_caller]
fn expect(
    generator: &str,
    (spec, types, ranges): (&str, &str, &str),
    least: usize,
    is_wanted: impl Fn(&Nearness) -> bool,
) {
    let places = survey(generator, &oracle(spec, types, Rounding::NearestEven), ranges);
    let count = places.iter().filter(|place| is_wanted(place)).count();
    assert!(count >= least, "{generator} on {spec} in {types} {ranges}: {count} of {}", places.len());
}

fn beside_midpoint(depth: i32) -> impl Fn(&Nearness) -> bool {
    move |place| place.is_midpoint && place.depth >= Some(depth)
}

#[test]
fn constructions_come_within_a_few_steps_of_a_midpoint_in_every_format() {
    for (format, precision) in [("f16", 11), ("f32", 24), ("f64", 53), ("f80", 64), ("f128", 113)] {
        let types = [format; 4];
        for (spec, arity) in
            [("a * b", 2), ("a / b", 2), ("b - a", 2), ("c - b * a", 3), ("sqrt(a)", 1), ("a * a", 1)]
        {
            let least = if arity == 1 { 10 } else { 60 };
            expect(
                "near-boundary",
                (spec, &types[..=arity].join(" "), ""),
                least,
                beside_midpoint(precision - 4),
            );
        }
    }
}

#[test]
fn mixed_formats_and_integers_are_solved_too() {
    for (spec, types, depth) in [
        ("a / b", "f64 f64 f32", 48),
        ("a / b", "i32 i32 f32", 20),
        ("a", "u64 f32", 30),
        ("a", "f64 f16", 40),
    ] {
        expect("near-boundary", (spec, types, ""), 40, beside_midpoint(depth));
    }
    expect("near-boundary", ("a * b", "f64 f32 i32", ""), 40, |place| place.depth >= Some(40));
}

#[test]
fn directed_rounding_aims_at_numbers() {
    let places = survey("near-boundary", &oracle("a / b", "f64 f64 f64", Rounding::TowardZero), "");
    assert!(places.iter().filter(|place| !place.is_midpoint && place.depth >= Some(45)).count() > 150);
}

#[test]
fn narrow_ranges_give_the_depth_that_their_size_allows() {
    // Each range has about 2^38 values.
    let ranges = "a=1.5..1.5001 b=-3.0001..-3";
    expect("near-boundary", ("a / b", "f64 f64 f64", ranges), 150, beside_midpoint(34));
    expect("near-boundary", ("a * b", "f64 f64 f64", ranges), 150, beside_midpoint(34));
    expect("near-boundary", ("a / b", "f64 f64 f64", "b=1.1"), 30, beside_midpoint(45));
    expect("near-boundary", ("sqrt(a)", "f64 f64", "a=1.5..1.55"), 30, beside_midpoint(40));
}

#[test]
fn exact_results_and_ties_are_hit() {
    for spec in ["a * b", "a + b", "a * b + c"] {
        expect("on-boundary", (spec, "f64 f64 f64 f64", ""), 100, |place| {
            place.is_midpoint && place.depth.is_none()
        });
    }
    for spec in ["a / b", "sqrt(a)"] {
        expect("on-boundary", (spec, "f64 f64 f64", ""), 60, |place| place.depth.is_none());
    }
}

#[test]
fn subnormal_results_reach_ties_and_their_neighbours() {
    for spec in ["a * b", "a / b", "a * b + c"] {
        let case = (spec, "f64 f64 f64 f64", "");
        expect("subnormal", case, 40, |place| place.is_subnormal && beside_midpoint(45)(place));
        expect("subnormal", case, 5, |place| {
            place.is_subnormal && place.is_midpoint && place.depth.is_none()
        });
    }
}

#[test]
fn factoring_gives_the_hardest_reciprocals() {
    expect("factoring", ("1 / a", "f32 f32", ""), 40, beside_midpoint(18));
}

#[test]
fn a_function_of_one_variable_gets_the_search_for_hard_cases() {
    expect("hard", ("exp(a)", "f64 f64", "a=0.5..8"), 100, beside_midpoint(24));
}

#[test]
fn the_lattice_serves_specs_of_several_operations() {
    // One random input in 2^(depth - 2) is as near.
    for (spec, depth) in
        [("a * b + c * d", 45), ("sqrt(a * a + b * b)", 25), ("pow(a, b)", 22), ("rsqrt(a)", 17)]
    {
        expect("linearised", (spec, "f64 f64 f64 f64 f64", ""), 40, beside_midpoint(depth));
    }
}
