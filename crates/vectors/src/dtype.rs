//! The names that Python's array libraries have for our types.

use halfway_float::Type;

/// Our name, the module that has the dtype, and its name there. PyTorch, JAX and CuPy use the same names.
pub const DTYPES: [(&str, &str, &str); 23] = [
    ("f16", "numpy", "float16"),
    ("f32", "numpy", "float32"),
    ("f64", "numpy", "float64"),
    ("bool", "numpy", "bool"),
    ("i8", "numpy", "int8"),
    ("i16", "numpy", "int16"),
    ("i32", "numpy", "int32"),
    ("i64", "numpy", "int64"),
    ("u8", "numpy", "uint8"),
    ("u16", "numpy", "uint16"),
    ("u32", "numpy", "uint32"),
    ("u64", "numpy", "uint64"),
    ("bf16", "ml_dtypes", "bfloat16"),
    ("e4m3", "ml_dtypes", "float8_e4m3fn"),
    ("e5m2", "ml_dtypes", "float8_e5m2"),
    ("e4m3fnuz", "ml_dtypes", "float8_e4m3fnuz"),
    ("e5m2fnuz", "ml_dtypes", "float8_e5m2fnuz"),
    ("e8m0", "ml_dtypes", "float8_e8m0fnu"),
    ("e4p4", "ml_dtypes", "float8_e4m3"),
    ("e3p5", "ml_dtypes", "float8_e3m4"),
    ("e2m3", "ml_dtypes", "float6_e2m3fn"),
    ("e3m2", "ml_dtypes", "float6_e3m2fn"),
    ("e2m1", "ml_dtypes", "float4_e2m1fn"),
];

/// The module and the name of a type's dtype, if it has one.
pub(crate) fn dtype(ty: Type) -> Option<(&'static str, &'static str)> {
    let row = DTYPES.iter().find(|(name, ..)| Type::from_name(name) == Some(ty));
    row.map(|&(_, module, name)| (module, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_the_name_that_it_prints() {
        for (name, ..) in DTYPES {
            assert_eq!(Type::from_name(name).map(|ty| ty.to_string()).as_deref(), Some(name));
        }
    }
}
