//! Values, cases, types and domains, as requests give them and results hold them.

use std::fmt;
use std::str::FromStr;

use halfway_corpus::Hardness;
use halfway_float::{Argument, Float, Overflow, Parameter, Parsed, Rounding, Type};
use serde::{Serialize, Serializer};

use crate::{Error, ErrorKind, Observer, Result, words};

/// A value of a kernel's argument or result. It prints, and is serialised, as its bit pattern: `0x3C00`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bits {
    ty: Type,
    bits: u128,
}

impl Bits {
    pub(crate) fn new(ty: Type, bits: u128) -> Self {
        Self { ty, bits }
    }

    /// The values of one input.
    pub(crate) fn of_input(signature: &halfway_float::Signature, inputs: &[u128]) -> Vec<Self> {
        let parameters = signature.parameters.iter();
        parameters.zip(inputs).map(|(parameter, &bits)| Self::new(parameter.ty, bits)).collect()
    }

    /// The bit pattern.
    pub fn bits(self) -> u128 {
        self.bits
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        self.number().to_mpfr().to_f64()
    }

    /// The value exactly, as C writes it: `0x1.8p+1`.
    pub fn hex_float(self) -> String {
        self.number().hex_float()
    }

    /// This value in another type, rounded as a number that is written out would be.
    pub(crate) fn read_as(self, ty: Type) -> Result<Parsed> {
        if ty == self.ty {
            return Ok(Parsed { bits: self.bits, inexact: false });
        }
        Ok(ty.parse(&self.hex_float())?)
    }

    fn number(self) -> Float {
        self.ty.to_float(self.bits)
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{:0digits$X}", self.bits, digits = self.ty.hex_digits())
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&words::value(self.ty, self.bits))
    }
}

impl Serialize for Bits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A value for an argument. It converts from text, from a bit pattern, and from a result's [`Bits`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// As on the command line: `0x3C00`, `1.5`, `0x1.8p3`, `inf`.
    Text(String),
    /// A bit pattern of the argument's type.
    Pattern(u128),
    /// A number of any type. One of the argument's own type keeps its bits.
    #[doc(hidden)]
    Number(Bits),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u128> for Value {
    fn from(bits: u128) -> Self {
        Self::Pattern(bits)
    }
}

impl From<Bits> for Value {
    fn from(value: Bits) -> Self {
        Self::Pattern(value.bits)
    }
}

impl Value {
    /// Its bits as an argument, with a notice if a number has to be rounded.
    fn read(&self, Parameter { name, ty }: &Parameter, observer: &dyn Observer) -> Result<u128> {
        let text = match self {
            Self::Pattern(bits) if *bits <= ty.mask() => return Ok(*bits),
            // The reader of text says that it is too wide.
            Self::Pattern(bits) => &format!("0x{bits:X}"),
            Self::Number(number) if number.ty == *ty => return Ok(number.bits),
            Self::Number(number) => &number.hex_float(),
            Self::Text(text) => text.trim(),
        };
        let parsed =
            ty.parse(text).map_err(|error| Error::from(error).at(format_args!("argument `{name}`")))?;
        if parsed.inexact {
            let rounded = ty.hex(parsed.bits);
            observer.tell(format_args!("{name}={text} is not exact in {ty}; it is rounded to {rounded}"));
        }
        Ok(parsed.bits)
    }
}

/// Reads one value for each argument.
pub(crate) fn read_input(
    signature: &halfway_float::Signature,
    values: &[Value],
    observer: &dyn Observer,
) -> Result<Vec<u128>> {
    if values.len() != signature.arity() {
        let names: Vec<_> = signature.arguments().iter().map(Argument::to_string).collect();
        let wanted = words::counted(signature.arity() as u128, "value");
        return Err(Error::new(
            ErrorKind::Input,
            format_args!("the kernel takes {wanted}, not {}", values.len()),
            format_args!("give one for each argument: {}", names.join(" ")),
        ));
    }
    signature
        .parameters
        .iter()
        .zip(values)
        .map(|(parameter, value)| value.read(parameter, observer))
        .collect()
}

/// An input with both sides' results. It prints as `0xF8A6 0x3B09 0xB944 gives 0xF816, not 0xF817`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// The arguments.
    pub inputs: Vec<Bits>,
    /// The kernel's result.
    pub got: Bits,
    /// The reference's.
    pub want: Bits,
    /// How its exceptions are wrong, if they were compared and are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exceptions: Option<crate::WrongExceptions>,
}

impl Case {
    pub(crate) fn new(signature: &halfway_float::Signature, case: &halfway_corpus::Case) -> Self {
        Self {
            inputs: Bits::of_input(signature, &case.inputs),
            got: Bits::new(signature.result, case.got),
            want: Bits::new(signature.result, case.want),
            exceptions: None,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} gives {}", words::spaced(&self.inputs), self.got)?;
        if self.got == self.want {
            f.write_str(", correctly rounded")?;
        } else {
            write!(f, ", not {}", self.want)?;
        }
        self.exceptions.iter().try_for_each(|exceptions| write!(f, "; it {exceptions}"))
    }
}

/// The kind of rounding boundary that an exact value lies near.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Boundary {
    /// A number of the format, which is hard for the directed modes.
    Number,
    /// The midpoint of two numbers, which is hard for rounding to nearest.
    Midpoint,
}

impl Boundary {
    pub(crate) fn of(hardness: Hardness) -> Self {
        if hardness.midpoint { Self::Midpoint } else { Self::Number }
    }
}

impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Number => "number",
            Self::Midpoint => "midpoint",
        })
    }
}

/// A kernel's arguments and result. It prints, and is serialised, as `(f32 a, f32 b) -> f32`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature(pub(crate) halfway_float::Signature);

impl Signature {
    /// Each argument's name and the number of its bits.
    pub fn arguments(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.parameters.iter().map(|parameter| (parameter.name.as_str(), parameter.ty.width()))
    }

    /// The number of bits of the result.
    pub fn result_width(&self) -> u32 {
        self.0.result.width()
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Signature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A floating-point format. Parse it from its name: `f16`, `bf16`, `f64`, or `e5p7` for any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(pub(crate) halfway_float::Format);

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let remedy = "write f16, bf16, tf32, f32, f64, f80, f128 or a small format such as e4m3, or eXpY for X exponent bits and precision Y";
        let unknown = || Error::new(ErrorKind::Request, format_args!("unknown format `{name}`"), remedy);
        halfway_float::Format::from_name(name).map(Self).ok_or_else(unknown)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The inputs that a command covered. It is serialised as its ranges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Domain(pub(crate) halfway_search::Domain);

impl Domain {
    /// Reads ranges, and passes their notices on.
    pub(crate) fn parse(
        signature: &halfway_float::Signature,
        ranges: &[String],
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (domain, notices) = halfway_search::Domain::parse(signature, ranges)?;
        notices.iter().for_each(|notice| observer.tell(notice));
        Ok(Self(domain))
    }

    /// Its ranges, as a request takes them; none for every bit pattern.
    pub fn ranges(&self) -> Vec<String> {
        self.0.ranges()
    }

    /// For each argument, the ascending inclusive runs of its bit patterns.
    pub(crate) fn runs(&self) -> Vec<Vec<(u128, u128)>> {
        let runs = |values: &halfway_search::Values| {
            values.runs().iter().map(|run| (*run.start(), *run.end())).collect()
        };
        self.0.arguments().iter().map(runs).collect()
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Domain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.ranges().serialize(serializer)
    }
}

/// Serialises a rounding mode as its name.
pub(crate) fn mode_name<S: Serializer>(
    mode: &(impl Copy + Into<Option<Rounding>>),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    (*mode).into().map(Rounding::name).serialize(serializer)
}

pub(crate) fn overflow_name<S: Serializer>(
    rule: &Option<Overflow>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    rule.map(Overflow::name).serialize(serializer)
}

/// An error as a result holds it. JSON has no infinity, and null would mean that there is no error.
pub(crate) fn finite(error: f64) -> f64 {
    error.min(f64::MAX)
}
