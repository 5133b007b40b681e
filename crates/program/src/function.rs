//! The mathematical functions, correctly rounded through MPFR.

use std::cmp::Ordering;

use halfway_float::{Env, Exact, Flags, Float, Format, Rounded};
use rug::float::Round;
use rug::ops::PowAssignRound;

macro_rules! functions {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        /// A mathematical function. Its special cases are those of IEEE 754 and C.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Function {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Function {
            /// Every function.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in formulas, which is C's where C has one.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The number of arguments.
            pub fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }
        }
    };
}

functions! {
    Recip "rcp" 1, Sqrt "sqrt" 1, Rsqrt "rsqrt" 1, Cbrt "cbrt" 1,
    Exp "exp" 1, Exp2 "exp2" 1, Exp10 "exp10" 1, Expm1 "expm1" 1,
    Log "log" 1, Log2 "log2" 1, Log10 "log10" 1, Log1p "log1p" 1,
    Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1, Asinh "asinh" 1, Acosh "acosh" 1, Atanh "atanh" 1,
    SinPi "sinpi" 1, CosPi "cospi" 1, Erf "erf" 1, Erfc "erfc" 1, Gamma "tgamma" 1, LogGamma "lgamma" 1,
    Pow "pow" 2, Atan2 "atan2" 2, Hypot "hypot" 2, Fmod "fmod" 2, Remainder "remainder" 2,
}

impl Function {
    /// The function with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|function| function.name() == name)
    }

    /// MPFR's value at `precision` bits, and how it compares with the true value. `precision` is raised
    /// to that of the first argument if it is lower.
    pub fn mpfr(self, arguments: &[rug::Float], precision: u32, round: Round) -> (rug::Float, Ordering) {
        assert_eq!(arguments.len(), self.arity(), "wrong number of arguments for {}", self.name());
        let mut x = rug::Float::with_val(precision.max(arguments[0].prec()), &arguments[0]);
        let order = match self {
            Self::Recip => x.recip_round(round),
            Self::Sqrt => x.sqrt_round(round),
            // IEEE 754 gives rSqrt(-0) = -inf, where MPFR gives +inf.
            Self::Rsqrt if x.is_zero() => x.recip_round(round),
            Self::Rsqrt => x.recip_sqrt_round(round),
            Self::Cbrt => x.cbrt_round(round),
            Self::Exp => x.exp_round(round),
            Self::Exp2 => x.exp2_round(round),
            Self::Exp10 => x.exp10_round(round),
            Self::Expm1 => x.exp_m1_round(round),
            Self::Log => x.ln_round(round),
            Self::Log2 => x.log2_round(round),
            Self::Log10 => x.log10_round(round),
            Self::Log1p => x.ln_1p_round(round),
            Self::Sin => x.sin_round(round),
            Self::Cos => x.cos_round(round),
            Self::Tan => x.tan_round(round),
            Self::Asin => x.asin_round(round),
            Self::Acos => x.acos_round(round),
            Self::Atan => x.atan_round(round),
            Self::Sinh => x.sinh_round(round),
            Self::Cosh => x.cosh_round(round),
            Self::Tanh => x.tanh_round(round),
            Self::Asinh => x.asinh_round(round),
            Self::Acosh => x.acosh_round(round),
            Self::Atanh => x.atanh_round(round),
            Self::SinPi => x.sin_pi_round(round),
            Self::CosPi => x.cos_pi_round(round),
            Self::Erf => x.erf_round(round),
            Self::Erfc => x.erfc_round(round),
            Self::Gamma => x.gamma_round(round),
            Self::LogGamma => x.ln_abs_gamma_round(round).1,
            Self::Pow => x.pow_assign_round(&arguments[1], round),
            Self::Atan2 => x.atan2_round(&arguments[1], round),
            Self::Hypot => x.hypot_round(&arguments[1], round),
            Self::Fmod => rug::ops::RemAssignRound::rem_assign_round(&mut x, &arguments[1], round),
            Self::Remainder => x.remainder_round(&arguments[1], round),
        };
        (x, order)
    }

    /// The correctly rounded value in `format`.
    pub fn apply(self, operands: &[Float], format: Format, env: Env) -> Rounded {
        let read = |x: &Float| if env.flush_operands { x.flushed() } else { *x }.to_mpfr();
        let arguments: Vec<_> = operands.iter().map(read).collect();
        // Cut toward zero, two bits longer than the result, with a sticky bit: that rounds like the true value.
        let (value, order) = self.mpfr(&arguments, format.precision() + 2, Round::Zero);
        let signalling = operands.iter().any(|x| x.is_signalling());
        if value.is_nan() {
            let invalid = signalling || operands.iter().all(|x| !x.is_nan());
            return Rounded { value: env.nan.choose(operands, format), flags: Flags::INVALID.when(invalid) };
        }
        let rounded = match Exact::from_mpfr(&value) {
            // Below even MPFR's range: any number so small rounds alike.
            Some(x) if x.is_zero() && order.is_ne() => {
                Exact::new(x.negative, 1, 0).scaled(i32::MIN).round(format, env)
            }
            Some(x) => Exact { sticky: x.sticky || order.is_ne(), ..x }.round(format, env),
            None => {
                let pole = Flags::DIVIDE_BY_ZERO.when(operands.iter().all(|x| x.is_finite()));
                Rounded { flags: pole, ..Float::from_mpfr(&value, format, env) }
            }
        };
        Rounded { flags: rounded.flags | Flags::INVALID.when(signalling), ..rounded }
    }
}
