//! Instances as text.

/// Rewrites valid JSON with `, ` and `: ` and without ASCII escaping. Numbers keep their digits,
/// and any depth will do.
pub fn one_line(json: &str) -> String {
    let mut line = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            ' ' | '\t' | '\n' | '\r' => {}
            ',' | ':' => line.extend([first, ' ']),
            '"' => {
                length = literal_length(rest);
                let literal = &rest[..length];
                match serde_json::from_str::<serde_json::Value>(literal) {
                    Ok(string) => line += &string.to_string(),
                    // A lone surrogate has no other spelling.
                    Err(_) => line += literal,
                }
            }
            _ => line.push(first),
        }
        rest = &rest[length..];
    }
    line
}

/// The length of the string literal that `json` starts with.
fn literal_length(json: &str) -> usize {
    let mut escaped = true;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    json.bytes()
        .position(closes)
        .map_or(json.len(), |end| end + 1)
}

/// The text around `offset` on one line, with `⟦⟧` around the `length` bytes there.
pub fn context(text: &[u8], offset: usize, length: usize) -> String {
    let end = (offset + length).min(text.len());
    let part = |from: usize, to: usize| String::from_utf8_lossy(&text[from..to.min(text.len())]);
    let before = part(offset.saturating_sub(70), offset);
    format!("{before}⟦{}⟧{}", part(offset, end), part(end, end + 25))
        .replace('\n', "↵")
        .replace(['\r', '\t'], "→")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_stay_and_escapes_go() {
        let json = "{\"a\\\\\" :[1.50,1E400 ,\n\"\\u4e2d\\/\\\",:\\u000a\", \"\\ud800\", \"\"]}";
        let expected = r#"{"a\\": [1.50, 1E400, "中/\",:\n", "\ud800", ""]}"#;
        assert_eq!(one_line(json), expected);
    }
}
