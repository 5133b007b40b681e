//! The library, as another crate's tests use it.

use halfway::half::{bf16, f16};
use halfway::{Answer, Error, Rounding, Search};

fn fma_through_f32(a: f16, b: f16, c: f16) -> f16 {
    f16::from_f32(a.to_f32() * b.to_f32() + c.to_f32())
}

#[test]
fn a_sweep_finds_the_forum_triple() -> Result<(), Error> {
    let search = Search::new(["a", "b", "c"], "a * b + c", fma_through_f32);
    let outcome = search.range("a=0xF8A6").range("b=0x3B09").range("c=0xB944..=0xB9FF").sweep()?;
    let first = outcome.examples[0];
    assert_eq!((outcome.answer, outcome.inputs), (Answer::Found, 0xBC));
    assert_eq!([first.inputs.2, first.got, first.want].map(f16::to_bits), [0xB944, 0xF816, 0xF817]);
    Ok(())
}

#[test]
fn a_sweep_counts_what_a_plain_loop_counts() -> Result<(), Error> {
    let third = |x: f32| x * (1.0 / 3.0);
    let inputs = (0x3FC0_0000..0x3FC1_0000).map(f32::from_bits);
    let expected = inputs.filter(|&x| third(x) != x / 3.0).count();
    let search = Search::new(["x"], "x / 3", third).range("x=0x3FC00000..0x3FC10000");
    assert!(expected > 0);
    assert_eq!(search.sweep()?.disagreements, expected as u128);
    assert_eq!(search.clone().threads(1).sweep()?, search.threads(3).sweep()?);
    Ok(())
}

#[test]
fn only_a_whole_domain_shows_that_none_exists() -> Result<(), Error> {
    let root = Search::new(["x"], "sqrt(x)", |x: bf16| bf16::from_f32(x.to_f32().sqrt()));
    assert_eq!(root.sweep()?.answer, Answer::NoneExists);
    assert_eq!(root.rounding(Rounding::Up).sweep()?.answer, Answer::Found);
    let hunted = Search::new(["a", "b", "c"], "a * b + c", f64::mul_add).hunt(20_000)?;
    assert_eq!(hunted.answer, Answer::NoneFound);
    assert!(hunted.to_string().contains("not a proof"));
    Ok(())
}

#[test]
fn integers_and_truth_values_are_arguments_and_results() -> Result<(), Error> {
    let outcome = Search::new(["n"], "n", |n: u64| n as f64 as f32).hunt(20_000)?;
    let case = outcome.worst.unwrap();
    assert_eq!(case.want, case.inputs.0 as f32);
    let signed = |n: i8, negate: bool| if negate { -i16::from(n) } else { n.into() };
    Search::new(["n", "negate"], "n - 2 * negate * n", signed).sweep()?.assert_no_disagreement();
    Ok(())
}

#[test]
#[should_panic(expected = "0xF8A6 0x3B09 0xB944: 0xF816, not 0xF817")]
fn a_failed_assertion_shows_the_case() {
    let search = Search::new(["a", "b", "c"], "a * b + c", fma_through_f32);
    search.range("a=0xF8A6").range("b=0x3B09").range("c=0xB944").sweep().unwrap().assert_no_disagreement();
}

#[test]
fn faults_are_errors_that_name_their_cause() {
    let sum = |a: f64, b: f64| a + b;
    let error = |search: Search<(f64, f64), f64>| search.sweep().unwrap_err();
    assert!(
        matches!(error(Search::new(["a", "b"], "a + c", sum)), Error::Spec(text) if text.contains("`c`"))
    );
    assert!(
        matches!(error(Search::new(["a", "a"], "a + a", sum)), Error::Spec(text) if text.contains("two arguments"))
    );
    assert!(
        matches!(error(Search::new(["a", "b"], "a + b", sum).range("a=2..1")), Error::Domain(text) if text.contains("reversed"))
    );
    assert!(
        matches!(error(Search::new(["a", "b"], "a + b", sum)), Error::Domain(text) if text.contains("hunt"))
    );
    let panicking = Search::new(["n"], "floor(100 / n)", |n: u8| 100 / (n ^ 7)).sweep().unwrap_err();
    assert!(panicking.to_string().contains("panicked on n=0x07"), "{panicking}");
}
