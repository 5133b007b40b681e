use halfway_float::{Format, Signature};

use super::*;
use crate::{Enclosure, Oracle};

const PRECISION: u32 = 192;

fn number(value: f64) -> Interval {
    Interval::around(PRECISION, value)
}

fn image(formula: &Formula, centre: f64, radius: f64) -> Image {
    let model = Model::line(number(centre), number(radius));
    enclose(formula, &Structure::of(formula.terms()), &Real { range: model.range(), model: Some(model) })
}

fn parse(text: &str) -> Formula {
    halfway_kernel::parse_formula(text, &["x"]).unwrap()
}

fn overlaps(a: &Interval, b: &Interval) -> bool {
    a.sub(b).sign().is_none_or(Ordering::is_eq)
}

/// Each function of one argument, alone and of an inner function, and the other operations.
fn formulas() -> Vec<String> {
    let unary = Function::ALL.iter().filter(|f| f.has_series());
    let unary = unary.flat_map(|f| [format!("{}(x)", f.name()), format!("{}(x * x - x / 3)", f.name())]);
    let others = [
        "pow(x, 0.3)",
        "pow(x, -67)",
        "pow(x, x)",
        "atan2(x, 1 - x)",
        "atan2pi(x, 1 - x)",
        "pown(x, -5)",
        "compound(x, 100)",
        "rootn(x, -7)",
        "rootn(x, 4)",
        "hypot(x, 2)",
        "exp(x) / (x - 5)",
        "fmod(x, 0.7) * fabs(x)",
    ];
    unary.chain(others.map(String::from)).collect()
}

/// On wide ranges the remainder is most of the model's width, so a bound that is too small shows.
#[test]
fn every_value_is_in_the_range_and_in_the_model() {
    let mut random = fastrand::Rng::with_seed(8);
    for text in formulas() {
        let formula = parse(&text);
        let oracle = Oracle::new(
            formula.clone(),
            Signature::of(&[Format::F64.into()], Format::F64.into()),
            Rounding::NearestEven,
        );
        let mut tight = 0;
        for round in 0..24 {
            let (centre, radius) =
                (f64::from(random.i32(-700..1000)) / 401.0, 0.5f64.powi([2, 4, 7, 16][round % 4]));
            let centre = (centre * 1024.0).round() / 1024.0;
            let image = image(&formula, centre, radius);
            for v in [-1.0, -0.375, 0.0, 0.75, 1.0] {
                let context = format!("{text} at {centre} + {radius} * {v}");
                let value =
                    match oracle.enclose(&[(centre + radius * v).to_bits().into()], 2 * PRECISION).unwrap() {
                        Enclosure::Between(low, high) => Some(Interval::closed(low, high)),
                        Enclosure::Exact(value) => Some(Interval::around(2 * PRECISION, &value)),
                        Enclosure::Zero { .. } => Some(number(0.0)),
                        Enclosure::Nan | Enclosure::Infinite { .. } => None,
                    };
                assert!(!matches!(image, Image::Nan) || value.is_none(), "{context}");
                let Image::Real(Real { range, model }) = &image else { continue };
                let value = value.expect(&context);
                assert!(overlaps(range, &value), "{context}");
                let Some(model) = model else { continue };
                let at =
                    model.terms().iter().rev().fold(number(0.0), |sum, term| sum.mul(&number(v)).add(term));
                assert!(overlaps(&at, &value), "{context}");
                tight += usize::from(model.width() << 100u32 < value.magnitude());
            }
        }
        assert!(tight > 0, "{text} never had a tight model");
    }
}

#[test]
fn every_value_of_two_variables_is_in_the_model() {
    let mut random = fastrand::Rng::with_seed(9);
    let formulas = [
        "pow(x, y)",
        "atan2(y, x)",
        "hypot(x, y)",
        "sin(x * y) / (x + y * y)",
        "y / x",
        "x / y",
        "pow(x, y - x)",
    ];
    for text in formulas {
        let formula = halfway_kernel::parse_formula(text, &["x", "y"]).unwrap();
        let signature = Signature::of(&[Format::F64.into(); 2], Format::F64.into());
        let oracle = Oracle::new(formula.clone(), signature, Rounding::NearestEven);
        for round in 0..12 {
            let centres = [(); 2].map(|()| f64::from(random.i32(600..3000)) / 1024.0);
            let radii = [(); 2].map(|()| 0.5f64.powi(if round < 2 { 20 } else { random.i32(2..6) }));
            let lines = [
                Model::line(number(centres[0]), number(radii[0])),
                Model::line_across(number(centres[1]), number(radii[1])),
            ];
            let arguments = lines.map(|line| Real { range: line.range(), model: Some(line) });
            let real =
                enclose_all(&formula, &Structure::of(formula.terms()), &arguments).into_real().unwrap();
            let model = real.model.unwrap();
            assert!(
                round >= 2 || model.width() << 100u32 < real.range.magnitude(),
                "{text} has no tight model"
            );
            for [v, w] in [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0], [0.25, -0.75]] {
                let inputs =
                    [centres[0] + radii[0] * v, centres[1] + radii[1] * w].map(|x| x.to_bits().into());
                let value = match oracle.enclose(&inputs, 2 * PRECISION).unwrap() {
                    Enclosure::Between(low, high) => Interval::closed(low, high),
                    Enclosure::Exact(value) => Interval::around(2 * PRECISION, &value),
                    other => panic!("{text} is {other:?}"),
                };
                let horner = |terms: &[Interval], x| {
                    terms.iter().rev().fold(number(0.0), |sum, term| sum.mul(&number(x)).add(term))
                };
                let at = horner(&model.layers().iter().map(|layer| horner(layer, v)).collect::<Vec<_>>(), w);
                assert!(
                    overlaps(&at, &value) && overlaps(&real.range, &value),
                    "{text} at {centres:?} {radii:?}"
                );
            }
        }
    }
}

#[test]
fn an_end_is_open_only_if_it_is_not_attained() {
    let range = |text, centre, radius| image(&parse(text), centre, radius).into_real().unwrap().range;
    assert!(range("tanh(x)", 1e300, 1e290).is_below(1) && range("exp(x)", -1e300, 1e290).is_above(0));
    assert!(range("1 / (1 + exp(-x))", 1e9, 1e8).is_below(1));
    assert!(!range("cos(x)", 0.0, 0.25).is_below(1) && !range("exp(x)", 1.0, 1.0).is_above(1));
    assert!(
        !range("x * -exp(-1e30)", 1.0, 1.0).is_below(0) && !range("x * exp(x - 1e30)", 1.0, 1.0).is_above(0)
    );
}

#[test]
fn a_quotient_or_a_root_that_is_nearly_a_polynomial_has_a_tight_model() {
    for (text, centre) in [("sin(x) / x", 1e-30), ("sqrt(x * x + 1)", 1e30)] {
        let Real { range, model } = image(&parse(text), centre, centre / 8.0).into_real().unwrap();
        assert!(model.unwrap().width() << 170u32 < range.magnitude(), "{text}");
    }
}
