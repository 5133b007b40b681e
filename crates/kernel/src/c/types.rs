//! C's types on an LP64 machine, and its arithmetic conversions.

use std::rc::Rc;

use halfway_float::{Format, IntType};
use halfway_program::graph::CType;

use super::ast::Name;
use super::outline::unqualified;
use crate::emit::{BOOL, INT, format_of};

const POINTER_BITS: usize = 64;

#[derive(Clone)]
pub(super) enum Ty {
    Void,
    Scalar(CType),
    Pointer(Rc<Ty>),
    Array(Rc<Ty>, usize),
    Record(Rc<Record>),
}

/// A struct or a union. Sizes and offsets are in bits.
pub(super) struct Record {
    pub(super) union: bool,
    pub(super) fields: Vec<Field>,
    pub(super) bits: usize,
    pub(super) alignment: usize,
    /// How deeply types nest in it.
    pub(super) depth: usize,
}

#[derive(Clone)]
pub(super) struct Field {
    /// `None` for an anonymous struct or union.
    pub(super) name: Option<Name>,
    pub(super) ty: Ty,
    pub(super) offset: usize,
    pub(super) bit_field: Option<usize>,
    pub(super) volatile: bool,
}

impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Void, Self::Void) => true,
            (Self::Scalar(a), Self::Scalar(b)) => a == b,
            (Self::Pointer(a), Self::Pointer(b)) => a == b,
            (Self::Array(a, m), Self::Array(b, n)) => a == b && m == n,
            (Self::Record(a), Self::Record(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Ty {
    /// The storage that a value takes.
    pub(super) fn bits(&self) -> usize {
        match self {
            Self::Void => 8,
            Self::Scalar(scalar) => width(*scalar).next_power_of_two().max(8),
            Self::Pointer(_) => POINTER_BITS,
            Self::Array(element, length) => element.bits() * length,
            Self::Record(record) => record.bits,
        }
    }

    pub(super) fn alignment(&self) -> usize {
        match self {
            Self::Array(element, _) => element.alignment(),
            Self::Record(record) => record.alignment,
            other => other.bits(),
        }
    }

    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Pointer(inner) | Self::Array(inner, _) => 1 + inner.depth(),
            Self::Record(record) => record.depth,
            _ => 0,
        }
    }

    pub(super) fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Record(_))
    }

    /// The part that the entry at `position` of an initialiser list sets.
    pub(super) fn part(&self, position: usize) -> Option<Field> {
        match self {
            Self::Array(element, length) if position < *length => {
                let (ty, offset) = (Ty::clone(element), position * element.bits());
                Some(Field { name: None, ty, offset, bit_field: None, volatile: false })
            }
            Self::Record(record) => record.fields.get(position).cloned(),
            _ => None,
        }
    }

    /// The type in a message: "a pointer".
    pub(super) fn describe(&self) -> &'static str {
        match self {
            Self::Void => "nothing (`void`)",
            Self::Scalar(_) => "a number",
            Self::Pointer(_) => "a pointer",
            Self::Array(..) => "an array",
            Self::Record(_) => "a struct or a union",
        }
    }
}

impl Record {
    /// The field of this name, in anonymous members too.
    pub(super) fn field(&self, name: &str) -> Option<Field> {
        self.fields.iter().find_map(|field| match (&field.name, &field.ty) {
            (Some(own), _) => (&**own == name).then(|| field.clone()),
            (None, Ty::Record(inner)) => {
                inner.field(name).map(|found| Field { offset: field.offset + found.offset, ..found })
            }
            (None, _) => None,
        })
    }
}

/// The bits of a value that carry meaning.
pub(super) fn width(scalar: CType) -> usize {
    match scalar {
        CType::Int(int) => int.bits.into(),
        float => format_of(float).map_or(0, Format::width) as usize,
    }
}

/// The type that the language or one of its headers gives this name.
pub(super) fn builtin_type(name: &str) -> Option<Ty> {
    let name = unqualified(name);
    Some(Ty::Scalar(match name {
        "void" => return Some(Ty::Void),
        "bool" | "_Bool" => BOOL,
        "float" | "_Float32" | "float_t" => CType::Float,
        "double" | "_Float64" | "double_t" => CType::Double,
        "long double" | "double long" => CType::LongDouble,
        "half" | "__half" | "__nv_half" | "_Float16" => CType::Fixed(Format::F16),
        "__nv_bfloat16" | "nv_bfloat16" | "__bf16" => CType::Fixed(Format::BF16),
        "__nv_fp8_e4m3" => CType::Fixed(Format::E4M3),
        "__nv_fp8_e5m2" => CType::Fixed(Format::E5M2),
        "_Float128" | "__float128" => CType::Fixed(Format::F128),
        _ => match name.strip_prefix("__float_") {
            Some(toy) => CType::Fixed(Format::from_name(toy)?),
            None => CType::Int(integer_type(name)?),
        },
    }))
}

fn integer_type(name: &str) -> Option<IntType> {
    let has = |word| name.split(' ').any(|other| other == word);
    if name.split(' ').all(|word| ["signed", "unsigned", "char", "short", "int", "long"].contains(&word)) {
        let bits = [("char", 8), ("short", 16), ("long", 64)]
            .iter()
            .find(|size| has(size.0))
            .map_or(32, |size| size.1);
        return Some(IntType { bits, signed: !has("unsigned") });
    }
    let (signed, stem) =
        name.strip_prefix('u').map_or((true, name), |stem| (false, stem.trim_start_matches('_')));
    let bits = match stem {
        "int8_t" | "int_least8_t" | "int_fast8_t" => 8,
        "int16_t" | "int_least16_t" | "short" => 16,
        "int32_t" | "int_least32_t" | "int" => 32,
        "int64_t" | "int_least64_t" | "intmax_t" | "intptr_t" | "long" => 64,
        "int_fast16_t" | "int_fast32_t" | "int_fast64_t" => 64,
        "ptrdiff_t" | "ssize_t" if signed => 64,
        "size_t" if signed => return Some(IntType::U64),
        _ => return None,
    };
    Some(IntType { bits, signed })
}

/// The type in which a value takes part in arithmetic. The fp8 types have no operators of their own.
pub(super) fn promoted(scalar: CType) -> CType {
    match scalar {
        CType::Int(int) if int.bits < 32 => INT,
        CType::Fixed(Format::E4M3 | Format::E5M2) => CType::Float,
        other => other,
    }
}

/// The usual arithmetic conversions. Where neither float type holds the other, it is the first standard
/// type that holds both.
pub(super) fn common(a: CType, b: CType) -> Option<CType> {
    let (a, b) = (promoted(a), promoted(b));
    match (a, b) {
        (CType::Int(x), CType::Int(y)) => {
            Some(if (x.bits, !x.signed) >= (y.bits, !y.signed) { a } else { b })
        }
        (CType::Int(_), float) | (float, CType::Int(_)) => Some(float),
        _ => {
            let (x, y) = (format_of(a)?, format_of(b)?);
            let holds_both = |ty: &CType| format_of(*ty).is_some_and(|z| z.contains(x) && z.contains(y));
            [a, b, CType::Float, CType::Double, CType::LongDouble].into_iter().find(holds_both)
        }
    }
}
