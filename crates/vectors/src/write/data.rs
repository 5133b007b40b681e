//! The formats that are text with one vector a line.

use std::io::{self, Write};

use halfway_float::{Flags, Float, IntType, Type};

use super::{Export, Layout, Row, Unsupported, bare_hex, hex, write_list};
use crate::escape::{self, identifier};
use crate::fptest::{ROUNDINGS, spell, spell_flags, symbol, type_name};

/// The types of the values that are written.
pub(super) fn written_types(export: &Export) -> Vec<Type> {
    if export.inputs_only { export.signature.types() } else { export.types() }
}

fn required_flags(row: &Row<'_>) -> io::Result<Flags> {
    row.flags
        .ok_or_else(|| io::Error::other("a result's exception flags are unknown; export it as rows or csv"))
}

pub(super) fn rows(export: &Export) -> Layout {
    let types = written_types(export);
    Layout::of_rows(move |row, out| {
        write_list(out, &types, row, "\t", hex);
        writeln!(out)
    })
}

pub(super) fn testfloat(export: &Export) -> Layout {
    let (types, inputs_only) = (written_types(export), export.inputs_only);
    Layout::of_rows(move |row, out| {
        write_list(out, &types, row, " ", bare_hex);
        if inputs_only { writeln!(out) } else { writeln!(out, " {:02X}", required_flags(row)?.bits()) }
    })
}

pub(super) fn fptest(export: &Export) -> Result<Layout, Unsupported> {
    let refuse = |cause: &str| Unsupported(format!("fptest {cause}; export these vectors as testfloat"));
    let single = export.operation.ok_or_else(|| {
        refuse("names one IEEE operation on each line (+, -, *, /, fma, sqrt or a conversion), and the spec is none")
    })?;
    let (types, result) = (export.signature.types(), export.signature.result);
    let operand = types[0];
    let name = |ty| type_name(ty).ok_or_else(|| refuse(&format!("has no name for {ty}")));
    let (from, to, symbol) = (name(operand)?, name(result)?, symbol(single.operation, operand, result));
    let integers = export.types().iter().filter(|ty| ty.int().is_some()).count();
    if types.iter().any(|&ty| ty != operand)
        || integers > usize::from(types.len() == 1)
        || result == Type::BOOL
    {
        return Err(refuse(&format!("has no operation of the types {}", export.signature)));
    }
    let mode = ROUNDINGS.iter().find(|(_, mode)| *mode == single.rounding);
    let (mode, _) = mode.ok_or_else(|| refuse("has no such rounding mode"))?;
    let to = if operand == result && !symbol.starts_with('c') { "" } else { &to };
    let start = format!("{from}{to}{symbol} {mode}");
    Ok(Layout::of_rows(move |row, out| {
        let operands: Vec<_> = row.inputs.iter().map(|&bits| spell(operand, bits)).collect();
        let outcome = format!("{} {}", spell(result, row.want), spell_flags(required_flags(row)?));
        writeln!(out, "{start} {} -> {}", operands.join(" "), outcome.trim_end())
    }))
}

pub(super) fn worst_cases(export: &Export) -> Layout {
    let types = export.signature.types();
    Layout::of_rows(move |row, out| {
        write_list(out, &types, row, ",", |out, ty, bits| {
            let text = match ty.format().map(|format| Float::from_bits(format, bits)) {
                Some(value) if value.is_signalling() => value.hex_float().replace("nan", "snan"),
                Some(value) => value.hex_float(),
                None => ty.decimal(bits),
            };
            out.extend(text.bytes());
        });
        writeln!(out)
    })
}

/// The arguments' names, if all are plain and none is that of another column; else their positions.
fn column_names(export: &Export) -> Vec<String> {
    let parameters = &export.signature.parameters;
    let is_plain = |name: &str| {
        identifier(name) == name
            && !["want", "got", "flags", "cause"].contains(&&*name.to_ascii_lowercase().replace('_', ""))
            && parameters.iter().filter(|other| other.name == name).count() == 1
    };
    let plain = parameters.iter().all(|parameter| is_plain(&parameter.name));
    let name = |at: usize| if plain { parameters[at].name.clone() } else { format!("arg{at}") };
    (0..parameters.len()).map(name).collect()
}

/// The bit patterns of a row after its inputs, by name.
fn outcome(row: &Row<'_>, ty: Type) -> impl Iterator<Item = (&'static str, Type, u128)> {
    let flags = row.flags.map(|flags| ("flags", IntType::unsigned(8).into(), flags.bits().into()));
    [Some(("want", ty, row.want)), flags, row.got.map(|got| ("got", ty, got))].into_iter().flatten()
}

pub(super) fn csv(export: &Export) -> Layout {
    let (types, result, whole) = (export.signature.types(), export.signature.result, !export.inputs_only);
    let mut first = true;
    let rows = Layout::of_rows(move |row, out| {
        let cause = row.cause.filter(|_| whole);
        // The first row shows which other columns the header has.
        if std::mem::take(&mut first) {
            let names = outcome(row, result).filter(|_| whole).map(|(name, ..)| name);
            names.chain(cause.map(|_| "cause")).try_for_each(|name| write!(out, ",{name}"))?;
            writeln!(out)?;
        }
        write_list(out, &types, row, ",", hex);
        for (_, ty, bits) in outcome(row, result).filter(|_| whole) {
            out.push(b',');
            hex(out, ty, bits);
        }
        cause.iter().try_for_each(|cause| write!(out, ",{}", escape::csv(cause)))?;
        writeln!(out)
    });
    let tail = match (export.count, whole) {
        (0, true) => ",want\n",
        (0, false) => "\n",
        _ => "",
    };
    Layout { head: column_names(export).join(",").into_bytes(), tail: tail.into(), ..rows }
}

pub(super) fn jsonl(export: &Export) -> Layout {
    let (types, result, whole) = (export.signature.types(), export.signature.result, !export.inputs_only);
    Layout::of_rows(move |row, out| {
        out.extend_from_slice(br#"{"inputs":[""#);
        write_list(out, &types, row, r#"",""#, hex);
        out.extend_from_slice(br#""]"#);
        for (name, ty, bits) in outcome(row, result).filter(|_| whole) {
            write!(out, r#","{name}":""#)?;
            hex(out, ty, bits);
            out.push(b'"');
        }
        if let Some(cause) = row.cause.filter(|_| whole) {
            write!(out, r#","cause":{}"#, serde_json::Value::from(cause))?;
        }
        writeln!(out, "}}")
    })
}
