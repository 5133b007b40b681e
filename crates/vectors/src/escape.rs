//! Keeping text as text. A corpus may come from anyone, and so may every name and comment in it.

/// Whether a character shows as itself: it neither controls a terminal, breaks a line nor reorders one.
fn is_visible(c: char) -> bool {
    !c.is_control()
        && !matches!(c, '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        && !matches!(c, '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

fn one_line(text: &str) -> String {
    text.chars().map(|c| if is_visible(c) { c } else { ' ' }).collect()
}

/// Text for a line comment in C, Rust, Python or WebAssembly. A backslash would join the next line to
/// it in C, as would its trigraph `??/`.
pub(crate) fn comment(text: &str) -> String {
    let mut text = one_line(text).replace('\\', "/");
    while text.contains("??") {
        text = text.replace("??", "? ?");
    }
    text
}

/// A cell of a CSV file. A spreadsheet would run one that starts as a formula does.
pub(crate) fn csv(text: &str) -> String {
    let text = one_line(text).replace('"', "\"\"");
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{text}\"")
}

/// Text for an element or a quoted attribute, in XML or HTML.
pub(crate) fn markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            '\r' => {}
            c if is_visible(c) || matches!(c, '\n' | '\t') => escaped.push(c),
            _ => escaped.push(char::REPLACEMENT_CHARACTER),
        }
    }
    escaped
}

/// The nearest name that every language takes.
pub(crate) fn identifier(name: &str) -> String {
    let name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name != "_" { name } else { format!("f{name}") }
}

/// `template` with each `@KEY@` replaced. A value is never searched for keys.
pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('@') {
        let known = values
            .iter()
            .find_map(|(key, value)| Some((*value, after.strip_prefix(key)?.strip_prefix('@')?)));
        let (value, after) = known.unwrap_or(("@", after));
        text.extend([before, value]);
        rest = after;
    }
    text + rest
}
