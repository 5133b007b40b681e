//! Macro definitions and their expansion.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use halfway_program::Span;

use super::token::{Class, Token, lex, text_at};
use crate::diagnostic::{Result, join, refuse};
use crate::limits::{BRACKETS, TOKENS};

/// The longest token that `##` may make; each paste can double a token's length.
const PASTED_BYTES: usize = 256;

struct Macro {
    /// `None` for an object-like macro.
    parameters: Option<Vec<Rc<str>>>,
    variadic: bool,
    body: Vec<Token>,
}

enum Pending {
    Token(Token),
    /// The end of this macro's replacement.
    End(Rc<str>),
}

#[derive(Default)]
pub(super) struct Macros {
    definitions: HashMap<Rc<str>, Rc<Macro>>,
    expanding: HashSet<Rc<str>>,
    produced: usize,
}

impl Macros {
    /// Takes the tokens that follow `#define`.
    pub(super) fn define(&mut self, line: &[Token]) {
        let Some((name, rest)) = line.split_first() else { return };
        let has_list = rest.first().is_some_and(|open| open.is("(") && open.span.start == name.span.end);
        let definition = match rest.iter().position(|token| token.is(")")).filter(|_| has_list) {
            Some(close) => {
                let list = rest[1..close].split(|token| token.is(",")).filter_map(|words| words.first());
                let name =
                    |token: &Token| if token.is("...") { "__VA_ARGS__".into() } else { token.text.clone() };
                let (parameters, variadic) = (Some(list.map(name).collect()), rest[close - 1].is("..."));
                Macro { parameters, variadic, body: rest[close + 1..].to_vec() }
            }
            None => Macro { parameters: None, variadic: false, body: rest.to_vec() },
        };
        self.definitions.insert(name.text.clone(), Rc::new(definition));
    }

    pub(super) fn undefine(&mut self, name: &str) {
        self.definitions.remove(name);
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    pub(super) fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>> {
        self.expand_within(tokens, 0)
    }

    fn expand_within(&mut self, tokens: Vec<Token>, depth: usize) -> Result<Vec<Token>> {
        let mut input: Vec<_> = tokens.into_iter().rev().map(Pending::Token).collect();
        let mut output = Vec::new();
        while let Some(mut token) = self.next(&mut input) {
            token.spent |= self.expanding.contains(&token.text);
            let Some(definition) = self.definitions.get(&token.text).filter(|_| !token.spent).cloned() else {
                output.push(token);
                continue;
            };
            let (arguments, span) = match definition.parameters {
                None => (Vec::new(), token.span),
                Some(_) => match self.next(&mut input) {
                    Some(open) if open.is("(") => self.arguments(&token, &definition, &mut input)?,
                    other => {
                        input.extend(other.map(Pending::Token));
                        output.push(token);
                        continue;
                    }
                },
            };
            if depth == BRACKETS {
                return refuse(
                    span,
                    format!("macros nest past the limit of {BRACKETS}"),
                    "use local variables",
                );
            }
            let replacement = self.substitute(&definition, &arguments, span, depth)?;
            self.expanding.insert(token.text.clone());
            input.push(Pending::End(token.text));
            input.extend(replacement.into_iter().rev().map(|token| Pending::Token(Token { span, ..token })));
        }
        Ok(output)
    }

    fn next(&mut self, input: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match input.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::End(name) => self.expanding.remove(&name),
            };
        }
    }

    /// Reads the arguments of a use, after its `(`. Returns them with the span of the whole use.
    fn arguments(
        &mut self,
        name: &Token,
        definition: &Macro,
        input: &mut Vec<Pending>,
    ) -> Result<(Vec<Vec<Token>>, Span)> {
        let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        let span = loop {
            let Some(token) = self.next(input) else {
                return refuse(
                    name.span,
                    format!("the arguments of `{}` are never closed", name.text),
                    "add `)`",
                );
            };
            self.count(1, name.span)?;
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            if depth < 0 {
                break join(name.span, token.span);
            } else if depth == 0 && token.is(",") && !(definition.variadic && arguments.len() + 1 == wanted) {
                arguments.push(std::mem::take(&mut current));
            } else {
                current.push(token);
            }
        };
        if wanted > 0 || !current.is_empty() {
            arguments.push(current);
        }
        if definition.variadic && arguments.len() + 1 == wanted {
            arguments.push(Vec::new());
        }
        if arguments.len() != wanted {
            let message =
                format!("the macro `{}` takes {wanted} arguments, not {}", name.text, arguments.len());
            return refuse(span, message, "match its definition");
        }
        Ok((arguments, span))
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Token>],
        span: Span,
        depth: usize,
    ) -> Result<Vec<Token>> {
        let (body, parameters) = (&definition.body, definition.parameters.as_deref().unwrap_or_default());
        let mut output: Vec<Token> = Vec::new();
        // Where the left operand of a `##` starts: it may be empty.
        let mut operand_start = 0;
        for (at, token) in body.iter().enumerate().filter(|(_, token)| !token.is("##") && !token.is("#")) {
            let before = text_at(body, at.wrapping_sub(1));
            let mut piece = match parameters.iter().position(|name| *name == token.text) {
                Some(_) if before == "#" => vec![token.replaced(Class::String, "\"\"")],
                Some(index) if before == "##" || text_at(body, at + 1) == "##" => arguments[index].clone(),
                Some(index) => self.expand_within(arguments[index].clone(), depth + 1)?,
                None => vec![token.clone()],
            };
            self.count(piece.len().max(1), span)?;
            if before != "##" {
                operand_start = output.len();
            } else if !piece.is_empty()
                && output.len() > operand_start
                && let Some(left) = output.pop()
            {
                let pasted = format!("{}{}", left.text, piece.remove(0).text);
                if pasted.len() > PASTED_BYTES {
                    return refuse(
                        span,
                        format!("`##` passes the limit of {PASTED_BYTES} bytes"),
                        "use shorter names",
                    );
                }
                output.extend(lex(&pasted).unwrap_or_default().tokens);
            }
            output.extend(piece);
        }
        Ok(output)
    }

    fn count(&mut self, tokens: usize, span: Span) -> Result<()> {
        self.produced += tokens;
        if self.produced > TOKENS {
            let message = format!("macro expansion passes the limit of {TOKENS} tokens");
            return refuse(span, message, "use helper functions or loops in place of nested macros");
        }
        Ok(())
    }
}
