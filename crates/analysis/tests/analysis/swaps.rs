//! What must stop two arguments from being exchanged.

use halfway_analysis::Swap;
use halfway_float::{Env, Format, NanRule, Operation, Propagation, Type};
use halfway_program::{Builder, Id, Op, Predicate, Undefined};

fn keeps(nan_bits: bool, build: impl Fn(&mut Builder, [Id; 2]) -> Id) -> bool {
    let mut builder = Builder::with_types(&[Format::F16.into(); 2]);
    let arguments = builder.arguments();
    let result = build(&mut builder, [arguments[0], arguments[1]]);
    Swap(0, 1).keeps_program(&builder.finish(result), nan_bits)
}

fn sum(builder: &mut Builder, x: [Id; 2]) -> Id {
    let nan = NanRule { propagation: Propagation::First([0, 1, 2]), ..NanRule::default() };
    builder.arith(Operation::Add, &x, Format::F16, Env { nan, ..Env::default() })
}

#[test]
fn the_order_of_nans_counts_where_it_is_seen() {
    assert!(keeps(false, sum));
    assert!(!keeps(true, sum));
    assert!(!keeps(false, |builder, x| {
        let sum = sum(builder, x);
        builder.push(Op::SignBit, &[sum], Type::BOOL)
    }));
}

#[test]
fn a_guard_on_one_argument_counts() {
    assert!(!keeps(false, |builder, x| {
        let is_less = builder.compare(Predicate::Less, x[0], x[1]);
        builder.guard(is_less, Undefined::NoValue);
        sum(builder, x)
    }));
}

#[test]
fn a_fused_product_is_like_a_rounded_one_only_if_that_is_exact() {
    let squares = |format| {
        keeps(false, |builder, [a, b]| {
            let square = builder.arith(Operation::Mul, &[b, b], format, Env::default());
            builder.arith(Operation::Fma, &[a, a, square], format, Env::default())
        })
    };
    assert_eq!([Format::F32, Format::F16].map(squares), [true, false]);
}
