//! The Rust types that a search takes, and a closure as a real device.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use half::{bf16, f16};
use halfway_engine::real::Cost;
use halfway_engine::{RealDevice, RealError};
use halfway_float::{Format, IntType, Parameter, Signature, Type};

/// Out of other crates' reach, so that the bit patterns and types inside stay free to change.
pub(super) mod sealed {
    use halfway_float::Type;

    pub trait Scalar {
        const TYPE: Type;
        fn from_pattern(bits: u128) -> Self;
        fn pattern(self) -> u128;
    }

    pub trait Inputs {
        const TYPES: &[Type];
        fn from_patterns(pattern_at: impl Fn(usize) -> u128) -> Self;
        fn patterns(self) -> Vec<u128>;
    }
}

/// A type of an argument or a result: `f16`, `bf16`, `f32`, `f64`, `bool`, or an integer of up to 64 bits.
pub trait Scalar: sealed::Scalar + Copy + fmt::Debug + Send + Sync + 'static {}

/// The arguments of a function: a tuple of one to eight [`Scalar`]s.
pub trait Inputs: sealed::Inputs + Copy + fmt::Debug + Send + Sync + 'static {}

/// A closure or a function of `N` arguments, whose types are the tuple `I`.
///
/// It is implemented for every `Fn` of one to eight [`Scalar`]s that threads can share. A closure must
/// state the types of its arguments.
pub trait Function<I, R, const N: usize>: Send + Sync + 'static {
    /// Calls it.
    fn call(&self, inputs: I) -> R;
}

macro_rules! scalar {
    ($native:ty, $ty:expr, $from:expr, $to:expr) => {
        impl Scalar for $native {}

        impl sealed::Scalar for $native {
            const TYPE: Type = $ty;

            #[inline]
            fn from_pattern(bits: u128) -> Self {
                $from(bits as _)
            }

            #[inline]
            fn pattern(self) -> u128 {
                $to(self).into()
            }
        }
    };
}

macro_rules! floats {
    ($($native:ty => $format:ident),*) => {$(
        scalar!($native, Type::Float(Format::$format), <$native>::from_bits, <$native>::to_bits);
    )*};
}

macro_rules! integers {
    ($($signed:ty, $unsigned:ty);*) => {$(
        scalar!($signed, Type::Int(IntType::signed(<$signed>::BITS)), <$unsigned>::cast_signed, <$signed>::cast_unsigned);
        scalar!($unsigned, Type::Int(IntType::unsigned(<$unsigned>::BITS)), |bits| bits, |value: Self| value);
    )*};
}

floats!(f16 => F16, bf16 => BF16, f32 => F32, f64 => F64);
integers!(i8, u8; i16, u16; i32, u32; i64, u64);
scalar!(bool, Type::BOOL, |bits: u8| bits != 0, u8::from);

macro_rules! arity {
    ($count:literal: $($argument:ident $at:tt),*) => {
        impl<$($argument: Scalar),*> Inputs for ($($argument,)*) {}

        impl<$($argument: Scalar),*> sealed::Inputs for ($($argument,)*) {
            const TYPES: &[Type] = &[$($argument::TYPE),*];

            fn from_patterns(pattern_at: impl Fn(usize) -> u128) -> Self {
                ($($argument::from_pattern(pattern_at($at)),)*)
            }

            fn patterns(self) -> Vec<u128> {
                vec![$(self.$at.pattern()),*]
            }
        }

        impl<T, R, $($argument),*> Function<($($argument,)*), R, $count> for T
        where
            T: Fn($($argument),*) -> R + Send + Sync + 'static,
        {
            fn call(&self, inputs: ($($argument,)*)) -> R {
                self($(inputs.$at),*)
            }
        }
    };
}

arity!(1: A 0);
arity!(2: A 0, B 1);
arity!(3: A 0, B 1, C 2);
arity!(4: A 0, B 1, C 2, D 3);
arity!(5: A 0, B 1, C 2, D 3, E 4);
arity!(6: A 0, B 1, C 2, D 3, E 4, F 5);
arity!(7: A 0, B 1, C 2, D 3, E 4, F 5, G 6);
arity!(8: A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);

/// Appends the result for each row of the columns.
type RunRows = dyn Fn(&[&[u128]], &mut Vec<u128>) + Send + Sync;

/// The user's function, as the engines run it.
pub(super) struct Closure {
    signature: Signature,
    run_rows: Box<RunRows>,
}

impl Closure {
    pub(super) fn new<I: Inputs, R: Scalar>(
        names: &[&str],
        function: impl Fn(I) -> R + Send + Sync + 'static,
    ) -> Self {
        let parameters = names.iter().zip(I::TYPES).map(|(&name, &ty)| Parameter { name: name.into(), ty });
        let run_rows = move |columns: &[&[u128]], results: &mut Vec<u128>| {
            let input = |row: usize| I::from_patterns(|at| columns[at][row]);
            // One at a time, so that the number of results tells on which row a panic came.
            for row in 0..columns[0].len() {
                results.push(function(input(row)).pattern());
            }
        };
        Self {
            signature: Signature { parameters: parameters.collect(), result: R::TYPE },
            run_rows: Box::new(run_rows),
        }
    }
}

impl RealDevice for Closure {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn run(&self, inputs: &[&[u128]], results: &mut Vec<u128>) -> Result<(), RealError> {
        results.clear();
        // The search ends after a panic, so nothing rests on a state that the panic has broken.
        panic::catch_unwind(AssertUnwindSafe(|| (self.run_rows)(inputs, results))).map_err(|_| {
            let input: Vec<_> = inputs.iter().map(|column| column[results.len()]).collect();
            let named = self.signature.parameters.iter().zip(&input);
            let values: Vec<_> =
                named.map(|(Parameter { name, ty }, &bits)| format!("{name}={}", ty.hex(bits))).collect();
            let message =
                format!("the function panicked on {}; mend it, or narrow the ranges", values.join(" "));
            RealError { message, input: Some(input) }
        })
    }

    fn cost(&self) -> Cost {
        // A call within this process, of a function of a few dozen instructions.
        Cost { per_call: 100, per_row: 20 }
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fn{}", self.signature)
    }
}
