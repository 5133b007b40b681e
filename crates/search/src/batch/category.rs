//! What kind of disagreement two results are: its class, its sign and its distance, as one small number.

use halfway_float::{Exact, Float, Format, IntType, Operation, Rounding, Type};
use halfway_program::{Builder, Id, IntOp, Op, Predicate, Program};

/// The classes; the last that applies to either side counts.
const CLASSES: [&str; 5] = ["normal", "subnormal", "zero-sign", "overflow", "nan"];
const SUBNORMAL: i128 = 1;
const ZERO_SIGN: i128 = 2;
const OVERFLOW: i128 = 3;
const NAN: i128 = 4;
/// Where the subject's result lies, if the two are ordered and unequal.
const SIGNS: [&str; 3] = ["", "above", "below"];
/// Distances are counted in ulps of the reference's result. Bucket `b` from 1 on starts at `2^(b - 1)`.
const LAST_BUCKET: i128 = 11;

/// `class + 5 (sign + 3 bucket)`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Category(pub usize);

impl Category {
    pub const COUNT: usize = CLASSES.len() * SIGNS.len() * (LAST_BUCKET as usize + 1);
    /// Normal results that are one ulp above the reference's, and one below.
    pub const NEIGHBOURS: [Self; 2] =
        [Self(CLASSES.len() * (1 + SIGNS.len())), Self(CLASSES.len() * (2 + SIGNS.len()))];

    fn parts(self) -> (usize, usize, usize) {
        let rest = self.0 / CLASSES.len();
        (self.0 % CLASSES.len(), rest % SIGNS.len(), rest / SIGNS.len())
    }

    /// Whether neither result is an infinity or a NaN.
    pub fn is_finite(self) -> bool {
        self.parts().0 < OVERFLOW as usize
    }

    /// The category of the two results negated.
    pub fn mirrored(self) -> Self {
        let (class, sign, bucket) = self.parts();
        Self(class + CLASSES.len() * ([0, 2, 1][sign] + SIGNS.len() * bucket))
    }

    /// The counters of a summary that it adds to.
    pub fn counters(self) -> impl Iterator<Item = String> {
        let (class, sign, bucket) = self.parts();
        let least = 1u32 << bucket.saturating_sub(1);
        let distance = match bucket as i128 {
            0 => (class as i128 <= ZERO_SIGN).then(|| "0".to_owned()),
            1 => Some("1".to_owned()),
            LAST_BUCKET => Some(format!("{least}+")),
            _ => Some(format!("{least}-{}", 2 * least - 1)),
        };
        let sign = (sign > 0).then(|| format!("sign.{}", SIGNS[sign]));
        [Some(format!("class.{}", CLASSES[class])), sign, distance.map(|name| format!("ulp.{name}"))]
            .into_iter()
            .flatten()
    }

    /// The category of two results of this type that disagree, as a program.
    pub fn program(ty: Type) -> Program {
        let mut builder = Builder::with_types(&[ty, ty]);
        let results = builder.arguments();
        let category = Self::build(&mut builder, results[0], results[1], true);
        builder.finish(category)
    }

    /// The category of two results that disagree, by the [`Category::program`] of their type.
    pub fn of(program: &Program, got: u128, want: u128) -> Self {
        Self(program.trace(&[got, want])[program.result()].bits as usize)
    }

    /// Adds nodes that compute the category, as a 32-bit integer. `may_be_same` says that the results may have
    /// the same bits, as a right result that is beyond a tolerance has.
    pub fn build(builder: &mut Builder, got: Id, want: Id, may_be_same: bool) -> Id {
        let number = |builder: &mut Builder, cases: &[(Id, i128)]| {
            cases.iter().fold(builder.integer(IntType::I32, 0), |otherwise, &(applies, value)| {
                let value = builder.integer(IntType::I32, value);
                builder.select(applies, value, otherwise)
            })
        };
        let [above, below] =
            [Predicate::Greater, Predicate::Less].map(|order| builder.compare(order, got, want));
        let sign = number(builder, &[(above, 1), (below, 2)]);
        let (classes, doublings) = match builder.ty(got) {
            Type::Float(format) => {
                (classes(builder, got, want, format, may_be_same), float_distance(builder, got, want, format))
            }
            Type::Int(int) => (Vec::new(), int_distance(builder, got, want, above, int)),
        };
        let class = number(builder, &classes);
        let [zero, last, first_unmeasured] =
            [0, LAST_BUCKET - 1, ZERO_SIGN].map(|n| builder.integer(IntType::I32, n));
        let (near, far) = (
            builder.compare(Predicate::Less, doublings, zero),
            builder.compare(Predicate::Greater, doublings, last),
        );
        let doublings = builder.select(near, zero, doublings);
        let doublings = builder.select(far, last, doublings);
        let mut measured = builder.compare(Predicate::Less, class, first_unmeasured);
        if may_be_same {
            let is_apart = builder.int(IntOp::Or, above, below);
            measured = builder.int(IntOp::And, measured, is_apart);
        }
        let bucket = builder.int_with(IntOp::Add, doublings, 1);
        let bucket = builder.select(measured, bucket, zero);
        [(SIGNS.len(), sign), (CLASSES.len(), class)].into_iter().fold(bucket, |high, (radix, low)| {
            let shifted = builder.int_with(IntOp::Mul, high, radix as i128);
            builder.int(IntOp::Add, shifted, low)
        })
    }
}

fn classes(builder: &mut Builder, got: Id, want: Id, format: Format, may_be_same: bool) -> Vec<(Id, i128)> {
    let either = |builder: &mut Builder, predicate, bound: Float| {
        let [got, want] = [got, want].map(|x| {
            let (magnitude, bound) = (builder.like_first(Op::Abs, &[x]), builder.float(bound));
            builder.compare(predicate, magnitude, bound)
        });
        builder.int(IntOp::Or, got, want)
    };
    let nans = [got, want].map(|x| builder.is_nan(x));
    let mut are_opposite_zeros = builder.compare(Predicate::Equal, got, want);
    if may_be_same {
        let [got, want] = [got, want].map(|x| builder.push(Op::SignBit, &[x], Type::BOOL));
        let signs_differ = builder.int(IntOp::Xor, got, want);
        are_opposite_zeros = builder.int(IntOp::And, are_opposite_zeros, signs_differ);
    }
    vec![
        (either(builder, Predicate::Less, least_normal(format)), SUBNORMAL),
        (are_opposite_zeros, ZERO_SIGN),
        (either(builder, Predicate::Greater, Float::largest(format, false)), OVERFLOW),
        (builder.int(IntOp::Or, nans[0], nans[1]), NAN),
    ]
}

fn least_normal(format: Format) -> Float {
    Exact::new(false, 1, format.min_exponent()).round(format, Default::default()).value
}

/// `floor(log2(|got - want| / ulp(want)))`. Rounding toward zero keeps the difference in its binade.
fn float_distance(builder: &mut Builder, got: Id, want: Id, format: Format) -> Id {
    let wide = if Format::F64.contains(format) { Format::F64 } else { format };
    let difference = builder.arith(Operation::Sub, &[got, want], wide, Rounding::TowardZero);
    let (magnitude, floor) = (builder.like_first(Op::Abs, &[want]), builder.float(least_normal(format)));
    let subnormal = builder.compare(Predicate::Less, magnitude, floor);
    let binade = builder.select(subnormal, floor, magnitude);
    let [difference, binade] =
        [difference, binade].map(|x| builder.push(Op::LogB, &[x], IntType::I32.into()));
    let ratio = builder.int(IntOp::Sub, difference, binade);
    builder.int_with(IntOp::Add, ratio, format.fraction_bits().into())
}

/// `floor(log2 |got - want|)`
fn int_distance(builder: &mut Builder, got: Id, want: Id, above: Id, int: IntType) -> Id {
    let (up, down) = (builder.int(IntOp::Sub, got, want), builder.int(IntOp::Sub, want, got));
    let difference = builder.select(above, up, down);
    let zeros = builder.like_first(Op::Int(IntOp::LeadingZeros), &[difference]);
    let zeros = builder.push(Op::Resize, &[zeros], IntType::I32.into());
    let top = builder.integer(IntType::I32, i128::from(int.bits) - 1);
    builder.int(IntOp::Sub, top, zeros)
}
