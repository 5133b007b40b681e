//! A pytest module. Its vectors are Python's floats, which hold every format up to binary64 exactly, and it
//! passes each in the dtype of its argument.

use std::io::Write;

use halfway_float::{Float, Format, Type};

use super::{Export, Layout, Unsupported, storage_bits, write_list};
use crate::dtype::dtype;

/// pytest takes about a millisecond for each test, so more vectors than this share tests.
const MAX_TESTS: u64 = 1000;

fn is_python_float(ty: Type) -> bool {
    ty.format().is_some_and(|format| Format::F64.contains(format))
}

/// The name of a type in `ctypes`, if it has one.
fn ctypes_name(ty: Type) -> Option<String> {
    match ty {
        Type::F32 => Some("c_float".into()),
        Type::F64 => Some("c_double".into()),
        Type::BOOL => Some("c_bool".into()),
        Type::Int(int) => Some(format!("c_{}int{}", if int.signed { "" } else { "u" }, storage_bits(ty))),
        Type::Float(_) => None,
    }
}

/// The statements that say whether a result passes, where the right one is no NaN.
fn passes(export: &Export) -> String {
    let result = export.signature.result;
    let lines = if !export.has_tolerance {
        vec![
            "if isinstance(want, float):".to_owned(),
            "    return float(got) == want and math.copysign(1, got) == math.copysign(1, want)".to_owned(),
            "return got == want".to_owned(),
        ]
    } else if is_python_float(result) {
        vec!["return least <= float(got) <= greatest".to_owned()]
    } else if result.int().is_some() {
        vec!["return least <= got <= greatest".to_owned()]
    } else {
        let [clear, set] = export.order_masks().map(|mask| result.hex(mask));
        vec![
            format!(
                "least, got, greatest = (x ^ ({set} if x & {clear} else {clear}) for x in (least, got, greatest))"
            ),
            "return least <= got <= greatest".to_owned(),
        ]
    };
    format!("    {}", lines.join("\n    "))
}

pub(super) fn layout(export: &Export) -> Result<Layout, Unsupported> {
    if export.nan_bits && export.signature.result.format().is_some() {
        return Err(Unsupported(
            "Python's floats do not keep the bits of a NaN, which this corpus compares; export it as c, rust or npy".into(),
        ));
    }
    let types = export.types();
    let function = export.callee(&[":", "."])?;
    let target = match function.rsplit_once('.') {
        _ if function.contains(':') => function,
        Some((module, name)) => format!("{module}:{name}"),
        None => format!("{function}:{function}"),
    };
    let names: Option<Vec<_>> =
        types.iter().map(|&ty| Some(format!("ctypes.{}", ctypes_name(ty)?))).collect();
    let names = names.filter(|_| !export.signature.has_arrays());
    let arguments = match export.signature.has_arrays() {
        true => export.arguments(
            |at, _| format!("arguments[{at}]"),
            |at, _, all| format!("array(arguments[{at}:{}])", at + all.len()),
        ),
        false => "*arguments".to_owned(),
    };
    let spelled = |ty| dtype(ty).map_or("None".to_owned(), |(module, name)| format!("\"{module}.{name}\""));
    let dtypes: Vec<_> = export.signature.types().into_iter().map(spelled).collect();
    let wide = types.iter().any(|&ty| ty.format().is_some() && !is_python_float(ty));
    let is_nan = export.nan_test().filter(|_| !is_python_float(export.signature.result));
    let types = export.column_types();
    let values = [
        ("ENDS", if export.has_tolerance { ", least, greatest" } else { "" }.into()),
        ("PASSES", passes(export)),
        ("COLUMNS", export.column_remark()),
        ("PROVENANCE", export.comments("#")),
        ("TARGET", target),
        ("ARGUMENTS", arguments),
        (
            "BITS_REMARK",
            if wide { "\n# A float wider than Python's is passed as its bit pattern, an int." } else { "" }
                .into(),
        ),
        ("DTYPES", dtypes.join(", ")),
        ("C_TYPES", names.map_or_else(String::new, |names| names.join(", "))),
        (
            "IS_NAN",
            is_nan.map_or("value != value".into(), |(magnitude, top)| {
                format!("value & {magnitude:#X} > {top:#X}")
            }),
        ),
        ("STEP", export.count.div_ceil(MAX_TESTS).to_string()),
    ];
    let values: Vec<_> = values.iter().map(|(key, value)| (*key, value.as_str())).collect();
    let rows = Layout::of_rows(move |row, out| {
        out.extend_from_slice(b"    (");
        write_list(out, &types, row, ", ", |out, ty, bits| {
            let text = match ty {
                Type::Float(format) if is_python_float(ty) => {
                    format!("\"{}\"", Float::from_bits(format, bits).hex_float())
                }
                Type::Float(_) => ty.hex(bits),
                Type::Int(_) => ty.decimal(bits),
            };
            out.extend(text.bytes());
        });
        writeln!(out, "),")
    });
    Ok(rows.within(include_str!("templates/test.py.in"), &values))
}
