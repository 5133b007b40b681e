//! Splitting a row into fields.

/// The fields of a row, unquoted and trimmed, without a trailing comment or trailing empty fields.
///
/// The separator is the row's first kind among tab, semicolon, bar and comma, so that a decimal comma
/// can stand between the others. With none of them, it is blank space.
pub(super) fn split(row: &str) -> Vec<&str> {
    let (row, separator) = scan(row);
    let mut fields = Vec::with_capacity(8);
    let (mut start, mut in_quotes) = (0, false);
    for (at, byte) in row.bytes().enumerate() {
        in_quotes ^= byte == b'"';
        if byte == separator && !in_quotes {
            fields.push(clean(&row[start..at]));
            start = at + 1;
        }
    }
    fields.push(clean(&row[start..]));
    if separator == b' ' {
        fields.retain(|field| !field.is_empty());
    }
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}

/// The words of a row that has no header to align with. Blank space and an arrow separate them too.
pub(super) fn words(row: &str) -> Vec<&str> {
    let mut fields = split(row);
    if fields.iter().any(|field| field.contains(' ')) {
        fields = fields
            .iter()
            .flat_map(|field| field.split(' ').filter(|word| !word.is_empty() || field.is_empty()))
            .map(clean)
            .collect();
    }
    // Tabs align, as spaces do; an empty field between two commas is a missing value.
    let margin = fields.iter().take_while(|field| field.is_empty()).count();
    fields.drain(..margin);
    fields.retain(|&field| match field {
        "" => !row.contains('\t'),
        _ => !matches!(field, "->" | "=>" | "="),
    });
    fields
}

/// The row without its comment, and its separator.
fn scan(row: &str) -> (&str, u8) {
    const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];
    let bytes = row.as_bytes();
    let mut first = [usize::MAX; 4];
    let (mut end, mut in_quotes) = (row.len(), false);
    for (at, &byte) in bytes.iter().enumerate().filter(|(_, byte)| !byte.is_ascii_alphanumeric()) {
        in_quotes ^= byte == b'"';
        if in_quotes {
            continue;
        }
        let starts_cell = at == 0 || matches!(bytes[at - 1], b',' | b';');
        if byte == b'#' && !starts_cell || bytes[at..].starts_with(b"//") {
            end = at;
            break;
        }
        if let Some(kind) = SEPARATORS[..4].iter().position(|&separator| separator == byte) {
            first[kind] = first[kind].min(at);
        }
    }
    // A separator at the very end, such as a tab before a comment, separates nothing.
    let row = row[..end].trim_end_matches([' ', '\t', ';', ',', '|']);
    let margin = row.len() - row.trim_start().len();
    let indented = first[0] < margin && !row[margin..].contains('\t');
    let kind = (usize::from(indented)..4).find(|&kind| first[kind] < row.len());
    (row, SEPARATORS[kind.unwrap_or(4)])
}

/// A field without the quotes or brackets around it. `="0123"` is how a spreadsheet keeps a zero.
fn clean(field: &str) -> &str {
    let field = field.strip_prefix("=\"").unwrap_or(field);
    field.trim_matches([' ', '\t', '"', '\'', ',', ';', '{', '}', '[', ']'])
}
