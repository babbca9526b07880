//! Wrappers that make the engine fail, or count correctly, where it would return a wrong result.

use bumpalo::Bump;
use rust_decimal::Decimal;

use zen_expression::parser::Node;

use super::syntax;

/// `len` alone counts a string's bytes. Splitting at "" gives its characters and two empty ends.
pub(super) const LENGTH: &str = r#"type(#) == "string" ? len(split(#, "")) - 2 : len(#)"#;
/// Division by zero gives null, which differs from every number. Negating null fails.
pub(super) const NUMBER: &str = "-(-#)";
/// `d` turns an impossible date into one that compares as early. Comparing its text fails.
pub(super) const REAL_DATE: &str = r#"# < d("2000-01-01") ? # : #"#;
/// As [`REAL_DATE`], and the result is a date.
pub(super) const AS_DATE: &str = r#"# < d("2000-01-01") ? d(#) : d(#)"#;

/// A time has many spellings, which are equal only as dates. Null and other words stay as they are.
pub(super) const INSTANT: &str = r#"type(#) == "string" and d(#).isValid() ? d(#) : #"#;

/// A date that is moved out of the calendar compares as early. Negating it fails.
pub(super) const IN_CALENDAR: &str = "#.isValid() ? # : -#";

/// The engine finds no two lists or objects equal. Negating one fails.
pub(super) const SCALAR: &str = r#"type(#) in ["array", "object"] ? -# : #"#;

/// An index counts a string's bytes, which is right for ASCII alone. Negating a string fails.
pub(super) const INDEXABLE: &str =
    r#"type(#) == "string" and len(#) != len(split(#, "")) - 2 ? -# : #"#;

/// Evaluates `guard` with `#` standing for `value`, as `map([value], guard)[0]`.
pub(super) fn apply<'a>(arena: &'a Bump, guard: &str, value: &'a Node<'a>) -> &'a Node<'a> {
    // The parser knows `#` only inside a loop.
    let Ok(&Node::FunctionCall {
        ref kind,
        arguments: &[_, closure],
    }) = syntax::parse(arena, &format!("map([], {guard})"))
    else {
        unreachable!("guards are valid expressions");
    };
    let (kind, list) = (
        kind.clone(),
        &*arena.alloc(Node::Array(arena.alloc([value]))),
    );
    arena.alloc(Node::Member {
        node: arena.alloc(Node::FunctionCall {
            kind,
            arguments: arena.alloc([list, closure]),
        }),
        property: arena.alloc(Node::Number(Decimal::ZERO)),
    })
}
