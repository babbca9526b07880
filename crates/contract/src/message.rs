//! The text of validation errors. A message quotes only the schema, never the completion.
//!
//! Retries show these messages to the model, so changing one changes extraction results.

use maskwright_schema::pointer::Key;
use maskwright_schema::{Format, Keyword, NodeId, Outline, Schema, Types, ValueId};

use crate::result::Violation;
use crate::rules::{Failure, Rule};
use crate::translate::list_type_names;

/// The maximum number of values or keys that one message lists.
const MAX_LISTED_ITEMS: usize = 12;
/// The maximum number of characters of one quoted value.
const MAX_QUOTED_CHARS: usize = 200;

/// One way in which a value fails a subschema.
pub(crate) enum Mismatch<'a> {
    Keyword(&'a Keyword),
    /// No branch of a union has the value's type.
    Type(Types),
    /// More than one branch of a `oneOf` matches.
    MultipleMatches,
    /// A required key is absent; `dependent_on` is the key that made it required.
    Missing {
        name: &'a str,
        dependent_on: Option<&'a str>,
    },
    NotInText,
    /// No mention has the value. It holds the kind of value, with its article.
    NotMentioned(&'static str),
    KeyNotInText,
    NoText,
    Rule(&'a Rule, Failure),
}

impl Mismatch<'_> {
    /// The error of the value at `path`, validated by `node`.
    pub fn describe(&self, schema: &Schema, node: NodeId, path: String) -> Violation {
        let (key, message) = match self {
            Mismatch::Keyword(keyword) => (None, format_expectation(schema, node, keyword)),
            Mismatch::Type(types) => (None, format_type_error(*types)),
            Mismatch::MultipleMatches => {
                (None, "must match only one of the alternatives".to_owned())
            }
            Mismatch::Missing {
                name,
                dependent_on: None,
            } => (Some(*name), "is required".to_owned()),
            Mismatch::Missing {
                name,
                dependent_on: Some(dependent_on),
            } => (
                Some(*name),
                format!("is required when {dependent_on:?} is present"),
            ),
            Mismatch::NotInText => (None, "must be copied exactly from the text".to_owned()),
            Mismatch::NotMentioned(kind) => (None, format!("must be {kind} that the text gives")),
            Mismatch::KeyNotInText => (
                None,
                "must have only keys copied exactly from the text".to_owned(),
            ),
            Mismatch::NoText => (
                None,
                "must be copied from the text, and no text was given".to_owned(),
            ),
            Mismatch::Rule(rule, failure) => (rule.field(), rule.message(*failure)),
        };
        Violation::new(
            key.map_or(path.clone(), |key| format!("{path}{}", Key(key))),
            message,
        )
    }
}

fn format_expectation(schema: &Schema, node: NodeId, keyword: &Keyword) -> String {
    let quote = |id: &ValueId| format_value(schema, *id);
    match keyword {
        Keyword::Never => format_type_error(Types::NONE),
        Keyword::Type(types) => format_type_error(*types),
        Keyword::PlainInteger => "must be an integer, without a fraction or exponent".to_owned(),
        Keyword::Const(id) => format!("must be {}", quote(id)),
        Keyword::Enum(id) => match schema.items(*id) {
            [] => format_type_error(Types::NONE),
            [only] => format!("must be {}", quote(only)),
            values => format!(
                "must be one of {}",
                format_list(values.iter().map(quote), values.len())
            ),
        },
        Keyword::Minimum(id) => format!("must be at least {}", quote(id)),
        Keyword::ExclusiveMinimum(id) => format!("must be greater than {}", quote(id)),
        Keyword::Maximum(id) => format!("must be at most {}", quote(id)),
        Keyword::ExclusiveMaximum(id) => format!("must be less than {}", quote(id)),
        Keyword::MultipleOf(id) => format!("must be a multiple of {}", quote(id)),
        Keyword::MinLength(count) => format!("must have at least {}", counted(*count, "character")),
        Keyword::MaxLength(count) => format!("must have at most {}", counted(*count, "character")),
        Keyword::Pattern(id) => {
            format!("must match the pattern {}", truncate_text(schema.text(*id)))
        }
        Keyword::Format(Format::Date) => "must be a real date, as YYYY-MM-DD".to_owned(),
        Keyword::Format(Format::Time) => "must be a time with an offset, as hh:mm:ssZ".to_owned(),
        Keyword::Format(Format::DateTime) => {
            "must be a real date and time with an offset, as YYYY-MM-DDThh:mm:ssZ".to_owned()
        }
        Keyword::Format(format) => format!("must have the format {}", format.name()),
        Keyword::MinItems(count) => format!("must have at least {}", counted(*count, "item")),
        Keyword::MaxItems(count) => format!("must have at most {}", counted(*count, "item")),
        Keyword::Items { from, .. } => {
            format!("must have at most {}", counted(*from as u64, "item"))
        }
        Keyword::UniqueItems => "must not repeat an item".to_owned(),
        Keyword::Contains { min, max: None, .. } => format!(
            "must have at least {} of the kind under `contains`",
            counted(*min, "item")
        ),
        Keyword::Contains {
            min,
            max: Some(max),
            ..
        } => format!("must have {min} to {max} items of the kind under `contains`"),
        Keyword::UnevaluatedItems(_) => {
            "must have no items but those that the schema describes".to_owned()
        }
        Keyword::MinProperties(count) => format!("must have at least {}", counted(*count, "key")),
        Keyword::MaxProperties(count) => format!("must have at most {}", counted(*count, "key")),
        Keyword::AdditionalProperties(_) => format_allowed_keys(schema, node),
        Keyword::UnevaluatedProperties(_) => {
            "must have no keys but those that the schema names".to_owned()
        }
        Keyword::PropertyNames(_) => "must have only keys that `propertyNames` allows".to_owned(),
        Keyword::AnyOf(nodes) | Keyword::OneOf(nodes) => {
            let summaries = nodes
                .iter()
                .take(MAX_LISTED_ITEMS)
                .map(|&node| summarize_branch(schema, node));
            match summaries.collect::<Option<Vec<_>>>() {
                Some(summaries) => {
                    format!("must be one of {}", format_list(summaries, nodes.len()))
                }
                None => format!("must match one of the {} alternatives", nodes.len()),
            }
        }
        Keyword::Not(_) => "must not match the schema under `not`".to_owned(),
        _ => format!("must meet `{}`", keyword.name()),
    }
}

fn format_type_error(types: Types) -> String {
    let names: Vec<String> = list_type_names(types)
        .map(|name| match name {
            "null" => name.to_owned(),
            "object" | "array" | "integer" => format!("an {name}"),
            _ => format!("a {name}"),
        })
        .collect();
    match names.is_empty() {
        true => "is not allowed".to_owned(),
        false => format!("must be {}", names.join(" or ")),
    }
}

fn format_allowed_keys(schema: &Schema, node: NodeId) -> String {
    let mut known = Vec::new();
    for keyword in schema.keywords(node) {
        match keyword {
            Keyword::Properties(pairs) => {
                known.extend(pairs.iter().map(|&(name, _)| format_value(schema, name)))
            }
            Keyword::PatternProperties(pairs) => {
                known.extend(pairs.iter().map(|&(pattern, _)| {
                    format!("those matching {}", truncate_text(schema.text(pattern)))
                }));
            }
            _ => {}
        }
    }
    match known.is_empty() {
        true => "must have no keys".to_owned(),
        false => format!(
            "must have no keys other than {}",
            format_list(known.iter().cloned(), known.len())
        ),
    }
}

/// A branch of a union in brief: its constant, or its required keys, as in `{"kind": "cat", "name":
/// …}`.
fn summarize_branch(schema: &Schema, branch: NodeId) -> Option<String> {
    let constant = |outline: &Outline<'_>| {
        outline.keywords().find_map(|keyword| match keyword {
            Keyword::Const(id) => Some(format_value(schema, *id)),
            _ => None,
        })
    };
    let outline = Outline::possible(schema, &[branch]);
    if outline.has(|keyword| {
        matches!(
            keyword,
            Keyword::AnyOf(_) | Keyword::OneOf(_) | Keyword::If { .. }
        )
    }) {
        return None;
    }
    if outline.named_types() == Types::NULL {
        return Some("null".to_owned());
    }
    let member = |name| {
        let value = outline.field(name).and_then(|field| constant(&field));
        format!("{name:?}: {}", value.as_deref().unwrap_or("…"))
    };
    let members: Vec<String> = outline
        .required()
        .take(MAX_LISTED_ITEMS)
        .map(member)
        .collect();
    constant(&outline).or_else(|| {
        (!members.is_empty()).then(|| truncate_text(&format!("{{{}}}", members.join(", "))))
    })
}

/// `1 item`, `2 items`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn format_list(items: impl IntoIterator<Item = String>, count: usize) -> String {
    let omitted_count = count.saturating_sub(MAX_LISTED_ITEMS);
    let listed = items
        .into_iter()
        .take(MAX_LISTED_ITEMS)
        .collect::<Vec<_>>()
        .join(", ");
    match omitted_count {
        0 => listed,
        _ => format!("{listed} and {omitted_count} more"),
    }
}

fn format_value(schema: &Schema, id: ValueId) -> String {
    truncate_text(&schema.to_json(id))
}

fn truncate_text(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
