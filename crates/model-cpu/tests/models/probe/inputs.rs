//! Inputs on which devices tend to differ.

use fastrand::Rng;
use halfway_float::{Env, Float, Format, IntType, Operation, Type};

/// Seeded rows: special values, sparse significands, and operands made to cancel or to underflow.
pub fn rows(types: &[Type], count: usize) -> Vec<Vec<u128>> {
    let mut rng = Rng::with_seed(754);
    (0..count).map(|_| row(&mut rng, types)).collect()
}

fn row(rng: &mut Rng, types: &[Type]) -> Vec<u128> {
    let moderate = rng.u8(..3) == 0;
    let mut row: Vec<u128> = Vec::new();
    for &ty in types {
        let earlier: Vec<Float> = types.iter().zip(&row).map(|(ty, &bits)| ty.to_float(bits)).collect();
        row.push(match ty {
            Type::Int(int) => integer(rng, int),
            Type::Float(format) if !earlier.is_empty() && rng.u8(..3) == 0 => {
                partner(rng, format, &earlier).bits()
            }
            Type::Float(format) => float(rng, format, moderate).bits(),
        });
    }
    row
}

fn integer(rng: &mut Rng, int: IntType) -> u128 {
    int.wrap(match rng.u8(..4) {
        0 => rng.i128(-2..3),
        1 => rng.i128(-300..300),
        2 => int.min_value() + rng.i128(-1..2),
        _ => sparse(rng, int.bits.into()) as i128,
    })
}

/// Random bits, or a few runs of ones.
fn sparse(rng: &mut Rng, width: u32) -> u128 {
    let runs = (0..rng.u8(..4)).fold(0, |bits, _| bits ^ ((1 << rng.u32(..=width)) - 1));
    if rng.bool() { runs } else { rng.u128(..1 << width) }
}

fn float(rng: &mut Rng, format: Format, moderate: bool) -> Float {
    let (bias, top) = (format.bias(), format.top_exponent_field() as i32);
    let field = match if moderate { 0 } else { rng.u8(..8) } {
        0 | 1 => bias + rng.i32(-3..8),
        2 => rng.i32(0..3),
        3 => top - rng.i32(0..3),
        // The edges of the integer types and of the narrower formats.
        4 => {
            bias + rng.choice([-150, -149, -127, -126, -25, -15, 8, 15, 16, 31, 32, 63, 64, 127]).unwrap_or(0)
        }
        5 => rng.choice([0, top]).unwrap_or(0),
        _ => rng.i32(0..=top),
    };
    Float::from_fields(format, rng.bool(), field.clamp(0, top) as u32, sparse(rng, format.fraction_bits()))
}

/// An operand that cancels those before it, or brings their product or quotient next to the least normal.
fn partner(rng: &mut Rng, format: Format, earlier: &[Float]) -> Float {
    let apply =
        |operation: Operation, a: Float, b: Float| operation.apply(&[a, b], format, Env::default()).value;
    let least = Float::from_fields(format, false, 1, 0);
    let near = match (earlier, rng.u8(..3)) {
        (&[a, b, ..], _) => apply(Operation::Mul, a, b).negate(),
        (_, 0) => apply(Operation::Div, least, earlier[0]),
        (_, 1) => apply(Operation::Div, earlier[0], least),
        _ => earlier[0].negate().to_format(format),
    };
    [near, near.next_up(), near.next_down()][rng.usize(..3)]
}
