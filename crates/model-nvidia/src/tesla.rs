//! `mad.f32` of `sm_10` to `sm_13`: a multiply-add that truncates its product.

use halfway_float::{Env, Flush, Format, Operation, Rounding};
use halfway_program::lower::Lowering;
use halfway_program::{Id, Op, Predicate};

/// 24 bits, with room for every product of two normal floats: from 2^-252 to below 2^256.
const PRODUCT: Format = Format::ieee(10, 24);

/// `a * b + c`. The product is cut toward zero and can neither overflow nor underflow; the sum is rounded
/// to nearest. If `c` is zero or subnormal, the chip does an ordinary multiplication and addition.
pub(crate) fn multiply_add(lowering: &mut Lowering, [a, b, c]: [Id; 3]) -> Id {
    let env = lowering.env(Operation::Mul, &[a, b], Format::F32);
    lowering.remark("contracted into mad, which cuts the product toward zero to 24 bits");
    let cut = lowering.arith_under(Operation::Mul, &[a, b], PRODUCT, env.with_rounding(Rounding::TowardZero));
    lowering.remark("contracted into mad: the sum");
    let sum = lowering.arith_under(
        Operation::Add,
        &[cut, c],
        Format::F32,
        Env { flush_result: Flush::Subnormal, ..env },
    );

    lowering.remark("contracted into mad, which rounds the product to nearest when the addend is zero");
    let rounded = lowering.arith(Operation::Mul, &[a, b], Format::F32);
    let plain = lowering.arith(Operation::Add, &[rounded, c], Format::F32);

    lowering.remark("contracted into mad, which cuts the product unless the addend is zero");
    // Zero and the subnormals are below the least normal number, and a NaN is not.
    let magnitude = lowering.builder.like_first(Op::Abs, &[c]);
    let least = lowering.builder.float(f32::MIN_POSITIVE);
    let nothing_to_add = lowering.builder.compare(Predicate::Less, magnitude, least);
    lowering.builder.select(nothing_to_add, plain, sum)
}
