//! The part of a file that a real compiler needs for one function.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use halfway_program::Span;

use super::outline::unqualified;
use super::token::{Token, lex, text_at};
use super::unit::Unit;

/// `text` with the items that `root` does not mention, directly or through others, blanked out.
///
/// Mentions are read from the text before preprocessing, since the compiler may take another branch of an
/// `#if`. Directives stay, and so do the items that declare no name, such as operators.
pub(super) fn excerpt(unit: &Unit, text: &str, root: usize) -> String {
    let tokens = lex(text).unwrap_or_default().tokens;
    let within = |span: Span| {
        let position = |offset| tokens.partition_point(|token: &Token| token.span.start < offset);
        &tokens[position(span.start)..position(span.end)]
    };
    let mut providers: HashMap<&str, Vec<Span>> = HashMap::new();
    let mut unused: HashSet<Span> = HashSet::new();
    for (name, items) in &unit.outline.declared {
        let spans = items.iter().map(|&item| unit.item(item).span);
        let name = unqualified(name).rsplit(' ').next().unwrap_or_default();
        providers.entry(name).or_default().extend(spans.clone());
        unused.extend(spans);
    }
    for &directive in unit.directives.iter().filter(|&&span| text_at(within(span), 1) == "define") {
        providers.entry(text_at(within(directive), 2)).or_default().push(directive);
    }
    let (mut pending, mut seen) = (vec![unit.item(root).span], HashSet::new());
    while let Some(span) = pending.pop() {
        if seen.insert(span) {
            unused.remove(&span);
            pending.extend(within(span).iter().filter_map(|token| providers.remove(&*token.text)).flatten());
        }
    }
    let mut keep = vec![true; text.len()];
    let mut mark = |range: Range<usize>, kept| keep[range].fill(kept);
    unused.iter().for_each(|span| mark(with_qualifiers(&tokens, *span, unit), false));
    seen.iter()
        .chain(&unit.directives)
        .chain(&unit.comments)
        .for_each(|span| mark(span.start..span.end, true));
    text.char_indices().map(|(at, c)| if keep[at] || c == '\n' { c } else { ' ' }).collect()
}

/// An item's bytes, with the qualifiers before it that preprocessing dropped.
fn with_qualifiers(tokens: &[Token], item: Span, unit: &Unit) -> Range<usize> {
    let earlier = &tokens[..tokens.partition_point(|token| token.span.start < item.start)];
    let kept = &unit.outline.tokens;
    let previous = kept[..kept.partition_point(|token| token.span.start < item.start)].last();
    let previous_end = previous.map_or(0, |token| token.span.end);
    let directive = unit.directives[..unit.directives.partition_point(|span| span.start < item.start)].last();
    let floor = previous_end.max(directive.map_or(0, |span| span.end));
    earlier
        .iter()
        .rev()
        .take_while(|token| token.span.start >= floor)
        .last()
        .map_or(item.start, |token| token.span.start)..item.end
}
