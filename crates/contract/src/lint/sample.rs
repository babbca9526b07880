//! Objects that list fields where a schema is expected, as in `{"name": "string"}`.

use maskwright_schema::{Format, Keyword, NodeId, Schema, Types, Value, ValueId};
use serde_json::json;

use super::keywords::is_known;
use super::near_miss::find_intended_keyword;
use crate::{parse, to_line};

/// Values below this depth are not inspected.
const MAX_DEPTH: usize = 16;
/// A longer schema is not shown in a message.
const MAX_SUGGESTION_BYTES: usize = 4096;

/// Whether the JSON of `node` is a sample of the output, whose keys the loader ignores.
pub(super) fn is_sample(schema: &Schema, node: NodeId) -> bool {
    let source = schema.source(node);
    let members = || (schema.members(source).iter()).map(|&(key, value)| (schema.text(key), value));
    let is_typed = |value| parse_type_name(schema.text(value)).is_some();
    let is_near_miss = |key, value| find_intended_keyword(schema, node, key, value).is_some();
    let unknown_members = members().filter(|&(key, value)| {
        (key == "name" || !is_known(key))
            && key.starts_with(char::is_alphanumeric)
            && !key.starts_with("x-")
            && !is_near_miss(key, value)
    });
    let mut unknown_values = unknown_members.map(|(_, value)| value);
    let keywords = schema.keywords(node);
    if node != schema.root() || schema.get(source, "$schema").is_some() {
        // `{"javaType": "Long"}` is another tool's annotation, so only a declared type counts here.
        return keywords.is_empty() && unknown_values.any(|value| declares_type(schema, value, 0));
    }
    // A field may have a keyword's name: `title`, `description`, `type`, `pattern`.
    match keywords {
        [] => {
            let has_only_types = members().all(|(key, value)| {
                !is_extension(key) && is_typed(value) && !is_near_miss(key, value)
            });
            unknown_values.next().is_some() || (has_only_types && members().next().is_some())
        }
        _ => {
            let may_be_field = |it: &Keyword| matches!(it, Keyword::Type(_) | Keyword::Pattern(_));
            keywords.iter().all(may_be_field)
                && unknown_values.any(|value| declares_type(schema, value, 0))
        }
    }
}

/// The fix for the sample at `node`, with the schema that it stands for.
pub(super) fn suggest_schema(schema: &Schema, node: NodeId) -> String {
    // The envelopes of OpenAI's `response_format` and of a tool.
    for key in ["schema", "parameters"] {
        if schema
            .get(schema.source(node), key)
            .is_some_and(|it| schema.get(it, "properties").is_some())
        {
            return format!("pass only the value of {key:?}, which is the schema");
        }
    }
    let intended = to_line(&infer_object_schema(schema, schema.source(node), 0));
    match intended.len() <= MAX_SUGGESTION_BYTES {
        true => format!("write {intended}"),
        false => r#"write {"type": "object", "properties": {...}}, with a schema for each field"#
            .to_owned(),
    }
}

fn is_extension(key: &str) -> bool {
    key.starts_with('$') || key.starts_with("x-")
}

/// The JSON Schema name of a type that is named as in JSON Schema or in Python.
fn parse_type_name(name: &str) -> Option<&str> {
    let json_name = match name {
        "str" => "string",
        "int" => "integer",
        "float" => "number",
        "bool" => "boolean",
        _ => name,
    };
    Types::from_name(json_name).map(|_| json_name)
}

/// Whether `value` is a schema already, and not a sample that has a field named `type`.
fn is_subschema(schema: &Schema, value: ValueId) -> bool {
    let keys = || {
        schema
            .members(value)
            .iter()
            .map(|&(key, _)| schema.text(key))
    };
    let has_type = schema.get(value, "type").is_some_and(|it| {
        Types::from_name(schema.text(it)).is_some() || !schema.items(it).is_empty()
    });
    (has_type || keys().any(|key| matches!(key, "$ref" | "enum" | "anyOf" | "oneOf" | "allOf")))
        && keys().all(|key| key != "name" && (is_known(key) || is_extension(key)))
}

/// Whether `value` is or contains a type's name or a subschema.
fn declares_type(schema: &Schema, value: ValueId, depth: usize) -> bool {
    let members = schema.members(value).iter().map(|(_, member)| member);
    let mut children = members.chain(schema.items(value));
    parse_type_name(schema.text(value)).is_some()
        || is_subschema(schema, value)
        || (depth < MAX_DEPTH && children.any(|&child| declares_type(schema, child, depth + 1)))
}

fn infer_schema(schema: &Schema, value: ValueId, depth: usize) -> serde_json::Value {
    match schema.value(value) {
        _ if depth > MAX_DEPTH => json!({}),
        Value::Null => json!({"type": ["string", "null"]}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::Number(_) => json!({"type": "number"}),
        Value::String(name) if Format::from_name(name).is_some() => {
            json!({"type": "string", "format": name})
        }
        Value::String(name) => json!({"type": parse_type_name(name).unwrap_or("string")}),
        Value::Array([]) => json!({"type": "array"}),
        Value::Array([item, ..]) => {
            json!({"type": "array", "items": infer_schema(schema, *item, depth + 1)})
        }
        Value::Object(_) if is_subschema(schema, value) => {
            parse(&schema.to_json(value)).unwrap_or_else(|_| json!({}))
        }
        Value::Object(_) => infer_object_schema(schema, value, depth),
    }
}

fn infer_object_schema(schema: &Schema, object: ValueId, depth: usize) -> serde_json::Value {
    let members = (schema.members(object).iter()).map(|&(key, value)| (schema.text(key), value));
    let properties: serde_json::Map<_, _> = members
        .filter(|&(key, value)| {
            !is_extension(key) && (key, schema.text(value)) != ("type", "object")
        })
        .map(|(key, value)| (key.to_owned(), infer_schema(schema, value, depth + 1)))
        .collect();
    let required = Vec::from_iter(properties.keys());
    json!({"type": "object", "properties": properties, "required": required})
}
