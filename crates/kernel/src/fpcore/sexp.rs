//! S-expressions.

use halfway_program::Span;

use crate::diagnostic::{Result, join, refuse};
use crate::limits::{DEPTH, TOKENS};

#[derive(Clone)]
pub(super) struct Sexp<'a> {
    pub(super) form: Form<'a>,
    pub(super) span: Span,
}

#[derive(Clone)]
pub(super) enum Form<'a> {
    Atom(&'a str),
    String(&'a str),
    List(Vec<Sexp<'a>>),
}

impl<'a> Sexp<'a> {
    pub(super) fn atom(&self) -> Option<&'a str> {
        if let Form::Atom(text) = self.form { Some(text) } else { None }
    }

    pub(super) fn list(&self) -> Option<&[Self]> {
        if let Form::List(items) = &self.form { Some(items) } else { None }
    }

    /// The atom that a list starts with, and the rest of it.
    pub(super) fn application(&self) -> Option<(&'a str, &[Self])> {
        let (head, rest) = self.list()?.split_first()?;
        Some((head.atom()?, rest))
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Sexp<'_>>> {
    // The lists that are open, each with its bracket and the items of the list around it.
    let mut open: Vec<(Span, Vec<Sexp>)> = Vec::new();
    let (mut items, mut start, mut line, mut tokens) = (Vec::new(), 0, 1, 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let length = token_length(rest, first);
        let (token, span) = (&rest[..length], Span { start, end: start + length, line });
        tokens += usize::from(!first.is_whitespace());
        match first {
            _ if tokens > TOKENS => {
                return refuse(span, format!("the file passes the limit of {TOKENS} tokens"), "split it");
            }
            '(' | '[' if open.len() == DEPTH => {
                return refuse(
                    span,
                    format!("brackets nest past the limit of {DEPTH}"),
                    "name the inner parts with `let*`",
                );
            }
            '(' | '[' => open.push((span, std::mem::take(&mut items))),
            ')' | ']' => match open.pop() {
                Some((opener, outer)) if text[opener.start..].starts_with('(') == (first == ')') => {
                    let list = Form::List(std::mem::replace(&mut items, outer));
                    items.push(Sexp { form: list, span: join(opener, span) });
                }
                _ => {
                    return refuse(
                        span,
                        format!("syntax error: this `{first}` matches nothing"),
                        "balance the brackets",
                    );
                }
            },
            '"' => items.push(Sexp { form: Form::String(token.trim_matches('"')), span }),
            _ if first == ';'
                || first.is_whitespace()
                || token.starts_with("#|")
                || token.starts_with("#lang") => {}
            _ => items.push(Sexp { form: Form::Atom(token), span }),
        }
        line += token.matches('\n').count();
        start += length;
    }
    match open.pop() {
        Some((opener, _)) => {
            refuse(opener, "syntax error: this bracket is never closed", "balance the brackets")
        }
        None => Ok(items),
    }
}

fn token_length(text: &str, first: char) -> usize {
    let ends_atom = |c: char| c.is_whitespace() || "()[];\"".contains(c);
    let mut escaped = false;
    let ends_string = |c: char| {
        !std::mem::replace(&mut escaped, false) && {
            escaped = c == '\\';
            c == '"'
        }
    };
    let end = match first {
        '"' => text[1..].find(ends_string).map(|at| at + 2),
        _ if first == ';' || text.starts_with("#lang") => text.find('\n'),
        _ if text.starts_with("#|") => text.find("|#").map(|at| at + 2),
        _ if ends_atom(first) => Some(first.len_utf8()),
        _ => text.find(ends_atom),
    };
    end.unwrap_or(text.len())
}
