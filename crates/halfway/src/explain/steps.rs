//! The steps of one run.

use halfway_float::{Flags, Operation, Rounding, Type};
use halfway_oracle::Run;
use halfway_program::{Id, Node, Op};
use serde_json::{Value, json};

use super::place::Place;
use crate::output::{self, Report};
use crate::setup::direction;

/// Adds the steps to the text, and returns them as JSON. `fault` is marked.
pub fn describe(run: &Run, fault: Option<Id>, report: &mut Report) -> Vec<Value> {
    let program = run.program();
    let mut listed = Vec::new();
    for (at, &id) in run.path().iter().enumerate() {
        let (node, step, origin) = (program.node(id), run.trace()[id], program.origin(id));
        let place = run.exact_value(id).map(|exact| Place::new(&exact, node.ty));
        // Of the bit operations into which a model expands one expression, only the last says anything.
        let inner = run.path()[at + 1..].first().is_some_and(|&next| program.origin(next) == origin);
        let is_given = matches!(node.op, Op::Argument(_) | Op::Constant(_));
        if is_given || place.is_none() && inner && fault != Some(id) {
            continue;
        }
        let operands: Vec<_> =
            node.operands.iter().map(|&id| program.node(id).ty.hex(run.trace()[id].bits)).collect();
        listed.push(json!({
            "line": origin.map(|origin| origin.span.line),
            "source": origin.map(|origin| &*origin.text),
            "operation": operation(node),
            "remark": origin.and_then(|origin| origin.remark.as_deref()),
            "type": node.ty.to_string(),
            "operands": operands,
            "result": node.ty.hex(step.bits),
            "flags": step.flags.bits(),
            "exact": place.as_ref().map(Place::json),
            "at_fault": fault == Some(id),
        }));
        let mark = if fault == Some(id) { "  <- here" } else { "" };
        report.line(format_args!("{:>3}. {}{mark}", listed.len(), heading(run, id)));
        for (label, text) in details(run, id, place.as_ref()) {
            report.row(&format!("     {label}"), text);
        }
    }
    if listed.is_empty() {
        report.line("  none: the result is an argument or a constant");
    }
    listed
}

fn heading(run: &Run, id: Id) -> String {
    let operation = operation(run.program().node(id));
    match run.program().origin(id) {
        Some(origin) => {
            let remark = origin.remark.as_ref().map(|remark| format!(" ({remark})")).unwrap_or_default();
            format!("line {}, `{}`: {operation}{remark}", origin.span.line, origin.text)
        }
        None => operation,
    }
}

fn details(run: &Run, id: Id, place: Option<&Place>) -> Vec<(&'static str, String)> {
    let (node, step) = (run.program().node(id), run.trace()[id]);
    let result = match node.ty {
        Type::BOOL => (step.bits == 1).to_string(),
        ty => output::value(ty, step.bits),
    };
    let approximate = matches!(node.op, Op::Approximate(_));
    let Some(place) = place
        .filter(|place| place.gap.is_some() || step.flags != Flags::NONE || approximate || run.flushes(id))
    else {
        let exact = place.map(|place| format!("{} ({}), exact", node.ty.hex(step.bits), place.value));
        return vec![("result", exact.unwrap_or(result))];
    };
    let mut notes = Vec::new();
    notes.extend((step.flags != Flags::NONE).then(|| step.flags.to_string()));
    notes.extend(run.flushes(id).then(|| "a subnormal number is flushed to zero".to_owned()));
    let mut rows = place.rows(&[(Some(step.bits), "chosen")]);
    rows.push(("result", notes.iter().fold(result, |text, note| format!("{text}, {note}"))));
    rows
}

/// What a node does, in words.
fn operation(node: &Node) -> String {
    let ty = node.ty;
    let rounded = |name: &str, rounding: Rounding| match rounding {
        Rounding::NearestEven => format!("{name} {ty}"),
        _ => format!("{name} {ty}, rounding {}", direction(rounding)),
    };
    match &node.op {
        Op::Arith(Operation::RoundToIntegral(to), _) => format!("round {} to an integer", direction(*to)),
        Op::Arith(operation, env) => {
            let name = match operation {
                Operation::Add => "add in",
                Operation::Sub => "subtract in",
                Operation::Mul => "multiply in",
                Operation::Div => "divide in",
                Operation::Sqrt => "square root in",
                Operation::Fma => "fused multiply-add in",
                Operation::Convert | Operation::RoundToIntegral(_) => "convert to",
            };
            rounded(name, env.rounding)
        }
        Op::Function(function, env) => rounded(&format!("{} in", function.name()), env.rounding),
        Op::ScaleB(env) => rounded("scale by a power of two in", env.rounding),
        Op::FromInt(env) => rounded("convert to", env.rounding),
        Op::ToInt(rounding) => rounded("convert to", *rounding),
        Op::Approximate(contract) => format!("approximate {} in {ty}", contract.name),
        Op::LogB => "take the exponent".to_owned(),
        Op::Negate => "negate".to_owned(),
        Op::Abs => "take the magnitude".to_owned(),
        Op::SignBit => "test the sign".to_owned(),
        Op::Compare(predicate) => format!("compare with {}", predicate.symbol()),
        Op::Int(_) if ty == Type::BOOL => "combine conditions".to_owned(),
        Op::Int(_) => format!("integer operation in {ty}"),
        Op::Resize => format!("convert to {ty}"),
        Op::Bitcast => format!("read the bits as {ty}"),
        Op::Select => "choose".to_owned(),
        Op::Lookup(_) => "look up".to_owned(),
        Op::Argument(_) | Op::Constant(_) => "given".to_owned(),
    }
}
