//! FPCore's expressions to a graph. An operation takes its operands as they are, in any precision, and
//! rounds once in its own context.

use std::collections::HashMap;

use halfway_float::{Exact, Format, Operation, Rounding};
use halfway_program::formula::Term;
use halfway_program::graph::{Builtin, CType, ExprId, Kind, Operator};
use halfway_program::{Predicate, Span};

use super::number::{constant, definition, literal};
use super::sexp::Sexp;
use super::{Core, is_property_list};
use crate::c::library::{self, Math};
use crate::diagnostic::{Result, refuse};
use crate::emit::{BOOL, Emitter, INT, format_of};
use crate::limits::{DEPTH, LITERAL_BITS};
use crate::spec::PREDICATES;

/// The exact value of each literal of a `:spec`.
pub(super) type Literals = HashMap<(Span, Exact), Term>;

/// How operations round.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// `None` for `integer`, whose values are held in binary64.
    precision: Option<CType>,
    rounding: Rounding,
}

impl Default for Context {
    fn default() -> Self {
        Self { precision: Some(CType::Double), rounding: Rounding::NearestEven }
    }
}

impl Context {
    /// This context under a list of properties.
    pub(super) fn with(mut self, properties: &[Sexp]) -> Result<Self> {
        for pair in properties.chunks_exact(2) {
            match (pair[0].atom(), &pair[1]) {
                (Some(":precision"), value) if value.atom() == Some("integer") => self.precision = None,
                (Some(":precision"), value) => self.precision = Some(precision(value)?),
                (Some(":round"), value) => self.rounding = rounding(value)?,
                _ => {}
            }
        }
        Ok(self)
    }

    pub(super) fn argument_type(self) -> CType {
        self.precision.unwrap_or(INT)
    }

    fn ty(self) -> CType {
        self.precision.unwrap_or(CType::Double)
    }

    /// The mode, unless it is the default, which is left to the device.
    fn mode(self) -> Option<Rounding> {
        Some(self.rounding).filter(|&mode| mode != Rounding::NearestEven)
    }
}

fn precision(value: &Sexp) -> Result<CType> {
    let bits = |sexp: &Sexp| sexp.atom()?.parse::<u32>().ok();
    let format = match value.application() {
        Some(("float", [exponent, width])) => {
            bits(exponent).zip(bits(width)).and_then(|(e, n)| Format::new(e, n.checked_sub(e)?))
        }
        _ => value.atom().and_then(Format::from_name),
    };
    match format {
        Some(Format::F32) => Ok(CType::Float),
        Some(Format::F64) => Ok(CType::Double),
        Some(format) => Ok(CType::Fixed(format)),
        None => refuse(
            value.span,
            "this precision is not supported",
            "use binary16, bfloat16, binary32, binary64, binary80, binary128, integer or (float EXPONENT_BITS BITS)",
        ),
    }
}

fn rounding(value: &Sexp) -> Result<Rounding> {
    Ok(match value.atom() {
        Some("nearestEven") => Rounding::NearestEven,
        Some("nearestAway") => Rounding::NearestAway,
        Some("toPositive") => Rounding::Up,
        Some("toNegative") => Rounding::Down,
        Some("toZero") => Rounding::TowardZero,
        _ => {
            return refuse(
                value.span,
                "unknown rounding mode",
                "use nearestEven, nearestAway, toPositive, toNegative or toZero",
            );
        }
    })
}

type Variables<'a> = HashMap<&'a str, ExprId>;

pub(super) struct Translator<'a> {
    cores: &'a [Core<'a>],
    out: Emitter,
    depth: usize,
    /// Present in a `:spec`, where nothing is rounded.
    literals: Option<Literals>,
    literal_bits: usize,
}

impl<'a> Translator<'a> {
    pub(super) fn run(
        cores: &'a [Core<'a>],
        names: &[&'a str],
        parameters: &[(String, CType)],
        body: &Sexp<'a>,
        context: Context,
        literals: Option<Literals>,
    ) -> Result<(Emitter, ExprId, Literals)> {
        let mut this = Self { cores, out: Emitter::default(), depth: 0, literals, literal_bits: 0 };
        let arguments =
            parameters.iter().enumerate().map(|(at, (_, ty))| this.out.push(Kind::Argument(at), &[], *ty));
        let arguments: Vec<_> = arguments.collect();
        let as_float = |id| if this.out.ty(id) == INT { this.out.cast(id, CType::Double, false) } else { id };
        let variables = names.iter().copied().zip(arguments.into_iter().map(as_float)).collect();
        let result = this.expr(body, &variables, context)?;
        Ok((this.out, result, this.literals.unwrap_or_default()))
    }

    fn refuse<T>(&self, message: impl Into<String>, remedy: &str) -> Result<T> {
        refuse(self.out.span, message, remedy)
    }

    fn expr(&mut self, sexp: &Sexp<'a>, variables: &Variables<'a>, context: Context) -> Result<ExprId> {
        let outer = std::mem::replace(&mut self.out.span, sexp.span);
        self.out.spend(1)?;
        if self.depth == DEPTH {
            return self.refuse(
                format!("expressions and calls nest past the limit of {DEPTH}"),
                "replace recursion by a loop",
            );
        }
        self.depth += 1;
        let id = match (sexp.atom().and_then(|name| variables.get(name)), sexp.application()) {
            (Some(&id), _) => id,
            (_, None | Some(("digits", _))) => self.constant(sexp, context)?,
            (_, Some((head, rest))) => self.form(head, rest, variables, context)?,
        };
        (self.out.span, self.depth) = (outer, self.depth - 1);
        Ok(id)
    }

    fn constant(&mut self, sexp: &Sexp<'a>, context: Context) -> Result<ExprId> {
        let (name, ty) = (sexp.atom().unwrap_or_default(), context.ty());
        let value = match (name, definition(name).filter(|_| self.literals.is_some())) {
            ("TRUE" | "FALSE", _) => return Ok(self.out.boolean(name == "TRUE")),
            ("INFINITY", _) => return Ok(self.out.push(Kind::Infinity, &[], ty)),
            ("NAN", _) => return Ok(self.out.push(Kind::Nan, &[], ty)),
            (_, Some(definition)) => return self.expr(&definition, &Variables::new(), context),
            _ => literal(sexp).or_else(|| constant(sexp)),
        };
        let Some(value) = value else {
            return self.refuse(
                format!("`{name}` is not a variable, a constant or a number within the limits"),
                "bind it with `let`, or make it an argument",
            );
        };
        let bits = (value.numer().significant_bits() + value.denom().significant_bits()) as usize;
        self.out.spend(bits / 256)?;
        let number =
            Exact { negative: name.starts_with('-') || value < 0, ..Exact::from_rational(&value) }.reduced();
        if let Some(literals) = self.literals.as_mut().filter(|_| value != 0) {
            let term = if name == "PI" { Term::Pi } else { Term::Constant(value) };
            self.literal_bits += literals.insert((self.out.span, number), term).map_or(bits, |_| 0);
            if self.literal_bits > LITERAL_BITS {
                return self.refuse(
                    format!("the spec's literals pass the limit of {LITERAL_BITS} bits"),
                    "use smaller exponents",
                );
            }
        } else if context.precision.is_none() && !value.is_integer() {
            return self.refuse("this is not an integer", "give it a floating-point `:precision`");
        } else if let Some((mode, format)) = context.mode().zip(format_of(ty)) {
            let rounded = number.round(format, mode.into()).value.exact();
            return Ok(self.out.push(Kind::Number(rounded.unwrap_or(number.scaled(1))), &[], ty));
        }
        Ok(self.out.push(Kind::Number(number), &[], ty))
    }

    fn form(
        &mut self,
        head: &'a str,
        rest: &[Sexp<'a>],
        variables: &Variables<'a>,
        context: Context,
    ) -> Result<ExprId> {
        let in_turn = head.ends_with('*');
        match (head, rest) {
            ("!", [properties @ .., body]) if is_property_list(properties) => self.expr(
                body,
                variables,
                if self.literals.is_some() { context } else { context.with(properties)? },
            ),
            ("if", [condition, yes, no]) => {
                let condition = self.condition(condition, variables, context)?;
                if let Some(holds) = self.out.integer_value(condition) {
                    return self.expr(if holds == 1 { yes } else { no }, variables, context);
                }
                let sides = [self.expr(yes, variables, context)?, self.expr(no, variables, context)?];
                let sides = if sides.iter().all(|&id| self.out.ty(id) == BOOL) {
                    sides.to_vec()
                } else {
                    self.widened(&sides, None)?
                };
                Ok(self.out.select(condition, sides[0], sides[1]))
            }
            ("let" | "let*", [bindings, body]) => {
                let inner = self.bind(bindings, 1, in_turn, variables, context)?;
                self.expr(body, &inner, context)
            }
            ("while" | "while*", [condition, bindings, body]) => {
                let mut inner = self.bind(bindings, 1, in_turn, variables, context)?;
                loop {
                    let holds = self.condition(condition, &inner, context)?;
                    match self.out.integer_value(holds) {
                        Some(0) => return self.expr(body, &inner, context),
                        Some(_) => inner = self.bind(bindings, 2, in_turn, &inner, context)?,
                        None => {
                            return refuse(
                                condition.span,
                                "this loop's trip count is not a constant",
                                "count in whole numbers up to a literal",
                            );
                        }
                    }
                }
            }
            ("!" | "if" | "let" | "let*" | "while" | "while*", _) => self.refuse(
                format!("syntax error: this `{head}` has the wrong parts"),
                "write it as the FPCore standard does",
            ),
            ("for" | "for*" | "tensor" | "tensor*" | "array" | "ref" | "dim" | "size", _) => self.refuse(
                format!("`{head}` is not supported in a kernel"),
                "use scalars, and `while` with a constant trip count",
            ),
            _ => {
                let operands = rest
                    .iter()
                    .map(|operand| self.expr(operand, variables, context))
                    .collect::<Result<Vec<_>>>()?;
                match self
                    .cores
                    .iter()
                    .find(|core| core.identifier == Some(head) && core.arguments.len() == operands.len())
                {
                    Some(core) if library::math(head).is_none() => {
                        let inner =
                            core.arguments()?.into_iter().map(|(name, _)| name).zip(operands).collect();
                        self.expr(core.body, &inner, context.with(core.properties)?)
                    }
                    _ => self
                        .test(head, &operands)?
                        .map_or_else(|| self.operation(head, &operands, context), Ok),
                }
            }
        }
    }

    fn condition(&mut self, sexp: &Sexp<'a>, variables: &Variables<'a>, context: Context) -> Result<ExprId> {
        let id = self.expr(sexp, variables, context)?;
        if self.out.ty(id) == BOOL {
            Ok(id)
        } else {
            refuse(sexp.span, "this is a number, not a condition", "compare it: `(!= x 0)`")
        }
    }

    /// Gives each variable in a list like `([x 1 (+ x 1)])` the value in position `column`.
    fn bind(
        &mut self,
        bindings: &Sexp<'a>,
        column: usize,
        in_turn: bool,
        outer: &Variables<'a>,
        context: Context,
    ) -> Result<Variables<'a>> {
        self.out.spend(outer.len())?;
        let mut inner = outer.clone();
        for binding in bindings.list().unwrap_or(std::slice::from_ref(bindings)) {
            let Some((name, value)) =
                binding.application().and_then(|(name, values)| Some((name, values.get(column - 1)?)))
            else {
                return refuse(
                    binding.span,
                    "syntax error in this binding",
                    "write `([x value])`, or `([x first next])` in a loop",
                );
            };
            let value = self.expr(value, if in_turn { &inner } else { outer }, context)?;
            inner.insert(name, self.out.store(value, false));
        }
        Ok(inner)
    }

    /// Numbers converted, exactly, to one type: `preferred` if that holds them all.
    fn widened(&mut self, operands: &[ExprId], preferred: Option<CType>) -> Result<Vec<ExprId>> {
        let types: Vec<_> = operands.iter().map(|&id| self.out.ty(id)).collect();
        let holds_all = |ty: &CType| {
            types.iter().all(|own| format_of(*ty).zip(format_of(*own)).is_some_and(|(a, b)| a.contains(b)))
        };
        let wide = [CType::Float, CType::Double, CType::Fixed(Format::F128)];
        match preferred.into_iter().chain(types.iter().copied()).chain(wide).find(holds_all) {
            Some(ty) => Ok(operands.iter().map(|&id| self.out.cast(id, ty, false)).collect()),
            None => self.refuse(
                "these operands are not numbers that one format holds",
                "turn a condition into a number with `if`",
            ),
        }
    }

    /// An operation whose result is a truth value, if `name` is one.
    fn test(&mut self, name: &str, operands: &[ExprId]) -> Result<Option<ExprId>> {
        let all_truths = operands.iter().all(|&id| self.out.ty(id) == BOOL);
        let predicate = PREDICATES.into_iter().find(|predicate| predicate.symbol() == name);
        let parts: Vec<_> = match (name, operands, predicate) {
            ("and" | "or", ..) if all_truths => operands.to_vec(),
            ("not", &[a], _) if all_truths => vec![self.out.complement(a)],
            (_, _, Some(predicate)) => {
                // `!=` holds if all its operands differ; the others form a chain.
                let (values, reach) =
                    (self.widened(operands, None)?, if name == "!=" { operands.len() } else { 1 });
                self.out.spend(values.len() * reach)?;
                let pairs =
                    (0..values.len()).flat_map(|a| (a + 1..values.len()).take(reach).map(move |b| (a, b)));
                pairs.map(|(a, b)| self.out.compare(predicate, values[a], values[b])).collect()
            }
            (_, &[a], _) if !all_truths => return Ok(self.classify(name, a)),
            _ => return Ok(None),
        };
        let (operator, neutral) =
            (if name == "or" { Operator::Or } else { Operator::And }, self.out.boolean(name != "or"));
        Ok(Some(parts.into_iter().fold(neutral, |all, part| self.out.binary(operator, all, part))))
    }

    fn classify(&mut self, name: &str, a: ExprId) -> Option<ExprId> {
        let (ty, out) = (self.out.ty(a), &mut self.out);
        let mut compare_magnitude = |predicate, limit| {
            let (magnitude, limit) = (out.call(Builtin::Abs, "fabs", &[a], ty), out.push(limit, &[], ty));
            out.compare(predicate, magnitude, limit)
        };
        Some(match name {
            "isinf" => compare_magnitude(Predicate::Equal, Kind::Infinity),
            "isfinite" => compare_magnitude(Predicate::Less, Kind::Infinity),
            "isnormal" => {
                let least = Kind::Number(Exact::new(false, 1, format_of(ty)?.min_exponent()));
                let (finite, large) = (
                    compare_magnitude(Predicate::Less, Kind::Infinity),
                    compare_magnitude(Predicate::GreaterEqual, least),
                );
                out.binary(Operator::And, finite, large)
            }
            "isnan" => out.compare(Predicate::NotEqual, a, a),
            "signbit" => out.call(Builtin::SignBit, name, &[a], BOOL),
            _ => return None,
        })
    }

    fn operation(&mut self, name: &str, operands: &[ExprId], context: Context) -> Result<ExprId> {
        let (ty, operands) = (context.ty(), self.widened(operands, Some(context.ty()))?);
        let own = operands.first().map_or(ty, |&id| self.out.ty(id));
        let plain = own == ty && context.mode().is_none();
        let typed_name = format!("{name}{}", library::suffix(ty));
        let arithmetic = [
            ("+", Operator::Add, Operation::Add),
            ("-", Operator::Sub, Operation::Sub),
            ("*", Operator::Mul, Operation::Mul),
            ("/", Operator::Div, Operation::Div),
        ];
        let value =
            match (name, &operands[..], arithmetic.iter().find(|row| row.0 == name), library::math(name)) {
                ("cast", &[a], ..) => a,
                ("-", &[a], ..) => self.out.push(Kind::Negate, &[a], own),
                (_, &[first, ref rest @ ..], Some(&(_, operator, operation)), _) if !rest.is_empty() => {
                    rest.iter().fold(first, |a, &b| match plain {
                        true => self.out.binary(operator, a, b),
                        false => self.out.call(
                            Builtin::Arith(operation, Some(context.rounding)),
                            name,
                            &[a, b],
                            ty,
                        ),
                    })
                }
                ("fdim", &[a, b], ..) => {
                    let (below, zero) = (self.out.compare(Predicate::LessEqual, a, b), self.out.whole(ty, 0));
                    let difference = self.operation("-", &operands, context)?;
                    self.out.select(below, zero, difference)
                }
                (.., Some(Math::Plain(builtin, arity))) if arity == operands.len() => match builtin {
                    Builtin::Math(function) if !plain => self.out.call(
                        Builtin::Rounded(function, context.rounding),
                        &typed_name,
                        &operands,
                        ty,
                    ),
                    Builtin::Arith(operation, _) => {
                        self.out.call(Builtin::Arith(operation, context.mode()), &typed_name, &operands, ty)
                    }
                    Builtin::ToIntegral(None) => {
                        self.out.call(Builtin::ToIntegral(context.mode()), &typed_name, &operands, own)
                    }
                    _ => self.out.call(builtin, &typed_name, &operands, own),
                },
                _ => {
                    return self.refuse(
                        format!("unknown operation `{name}` of {} operand(s)", operands.len()),
                        "use an operation of the FPCore standard",
                    );
                }
            };
        Ok(self.rounded(value, context))
    }

    /// A value rounded in a context, unless it has that precision already.
    fn rounded(&mut self, mut value: ExprId, context: Context) -> ExprId {
        if context.precision.is_none() && !self.out.is_known_whole(value) {
            value = self.out.call(Builtin::ToIntegral(context.mode()), "rint", &[value], self.out.ty(value));
        }
        match context.mode() {
            _ if self.out.ty(value) == context.ty() => value,
            None => self.out.cast(value, context.ty(), true),
            mode => self.out.call(Builtin::Arith(Operation::Convert, mode), "cast", &[value], context.ty()),
        }
    }
}
