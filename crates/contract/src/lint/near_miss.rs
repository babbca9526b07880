//! Unknown keys that are almost certainly a misspelt keyword.
//!
//! Spelling alone is weak evidence: real schemas have `multiple: true`, `note` and Swagger's
//! `x-example`. So the keyword must also be absent, apply to the subschema's type, and accept the
//! key's value.

use maskwright_schema::{Format, NodeId, Schema, Types, Value, ValueId};

use super::keywords::{
    KEYWORDS, PREREQUISITES, find_equivalent_bound, get_applicable_types, get_own_types, is_known,
};
use crate::spelling::find_closest_name;

/// The keywords outside [`KEYWORDS`] that change what is extracted.
const OTHER_EFFECTIVE_KEYWORDS: [&str; 4] = ["$ref", "description", "x-examples", "x-max-bytes"];

/// The keyword that the member `key` of `node` was meant to be.
pub(super) fn find_intended_keyword(
    schema: &Schema,
    node: NodeId,
    key: &str,
    value: ValueId,
) -> Option<String> {
    // A prefix such as `_`, `//` or `@` disables a keyword, or is another tool's namespace.
    if !key
        .trim_start()
        .starts_with(|it: char| it.is_alphabetic() || it == '$')
        || is_known(key)
    {
        return None;
    }
    let types = get_own_types(schema, node).unwrap_or(Types::ALL);
    let is_present = |keyword: &str| schema.get(schema.source(node), keyword).is_some();
    let is_plausible = |keyword: &str| {
        !is_present(keyword)
            && (keyword.starts_with("x-") || !key.starts_with("x-"))
            && get_applicable_types(keyword).is_none_or(|applicable| applicable.intersects(types))
            && (PREREQUISITES.iter()).all(|(name, needed)| *name != keyword || is_present(needed))
            && accepts_operand(schema, keyword, value)
    };
    let synonym = match key {
        "min" | "max" if types != Types::ALL => find_equivalent_bound(key, types),
        "min" | "inclusiveMinimum" => Some("minimum".to_owned()),
        "max" | "inclusiveMaximum" => Some("maximum".to_owned()),
        "regex" => Some("pattern".to_owned()),
        "unique" => Some("uniqueItems".to_owned()),
        _ => {
            let keywords = KEYWORDS.iter().flat_map(|(_, it)| it.split_whitespace());
            let candidates = keywords.chain(OTHER_EFFECTIVE_KEYWORDS).filter(|&keyword| {
                let is_other_word = match keyword {
                    // One edit from these is another word: `id`, `note`, `cost`.
                    "if" | "not" => !key.eq_ignore_ascii_case(keyword),
                    "const" => key.len() < keyword.len(),
                    // A compound such as `uiPattern` or `requiredIf` is another tool's keyword.
                    _ => {
                        key.len() > keyword.len() + 1
                            && key.to_lowercase().contains(&keyword.to_lowercase())
                    }
                };
                !is_other_word && is_plausible(keyword)
            });
            return find_closest_name(key, candidates).map(str::to_owned);
        }
    };
    synonym.filter(|keyword| is_plausible(keyword))
}

/// Whether `value` has the form of an operand of `keyword`.
fn accepts_operand(schema: &Schema, keyword: &str, value: ValueId) -> bool {
    let is_list_of = |predicate: &dyn Fn(ValueId) -> bool| {
        let items = schema.items(value);
        !items.is_empty() && items.iter().all(|&item| predicate(item))
    };
    let is_type_name = |it| Types::from_name(schema.text(it)).is_some();
    let is_string = |it| matches!(schema.value(it), Value::String(_));
    let is_object = |it| matches!(schema.value(it), Value::Object(_));
    let is_boolean = matches!(schema.value(value), Value::Bool(_));
    match keyword {
        "const" => true,
        "type" => is_type_name(value) || is_list_of(&is_type_name),
        "format" => Format::from_name(schema.text(value)).is_some(),
        "pattern" | "description" => is_string(value),
        "$ref" => schema.text(value).contains('#') || schema.text(value).ends_with(".json"),
        "enum" => is_list_of(&|_| true),
        "required" => is_list_of(&is_string),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => is_list_of(&is_object),
        "x-rules" => is_list_of(&|it| schema.get(it, "rule").is_some()),
        "x-examples" => is_list_of(&|it| schema.get(it, "expected").is_some()),
        "nullable" | "uniqueItems" | "x-trim" | "x-verbatim" => is_boolean,
        _ if ["min", "max", "exclusive", "multiple", "x-max"]
            .iter()
            .any(|it| keyword.starts_with(it)) =>
        {
            // A count in quotes is still meant as a count.
            schema.text(value).parse::<f64>().is_ok()
                || (is_boolean && keyword.starts_with("exclusive"))
        }
        _ if keyword.starts_with("additional") || keyword.starts_with("unevaluated") => {
            is_object(value) || is_boolean
        }
        _ => is_object(value),
    }
}
