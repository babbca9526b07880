//! Keywords that have no effect because they are misspelt or misplaced.

use std::collections::BTreeSet;

use maskwright_schema::pointer::Key;
use maskwright_schema::{Draft, Format, Keyword, NodeId, Outline, Schema, Types, Value, ValueId};

use super::finding::{Check, Finding};
use crate::spelling::find_closest_name;
use crate::translate::list_type_names;

/// The assertions and applicators, by the types that they apply to.
pub(super) const KEYWORDS: &[(Types, &str)] = &[
    (Types::STRING, "minLength maxLength pattern x-trim"),
    (Types(Types::STRING.0 | Types::NUMBER.0), "x-verbatim"),
    (
        Types::NUMBER,
        "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    ),
    (
        Types::ARRAY,
        "items prefixItems additionalItems unevaluatedItems minItems maxItems uniqueItems contains minContains maxContains",
    ),
    (
        Types::OBJECT,
        "properties patternProperties additionalProperties unevaluatedProperties propertyNames required minProperties \
         maxProperties dependentRequired dependentSchemas dependencies x-rules",
    ),
    (
        Types::ALL,
        "type enum const format nullable allOf anyOf oneOf not if then else",
    ),
];
const ROOT_KEYWORDS: &str = "x-examples x-max-bytes";
const OTHER_KEYWORDS: &str = "$schema $id id $ref $defs definitions $anchor $dynamicRef $dynamicAnchor $recursiveRef $recursiveAnchor \
    $vocabulary $comment comment title description default examples example deprecated readOnly writeOnly \
    contentEncoding contentMediaType contentSchema discriminator externalDocs links name xml";
/// Each keyword with one that it needs beside it.
pub(super) const PREREQUISITES: &[(&str, &str)] = &[
    ("then", "if"),
    ("else", "if"),
    ("minContains", "contains"),
    ("maxContains", "contains"),
];
/// The keywords that each draft added. An older draft ignores them.
const ADDED_BY_DRAFT: &[(Draft, &str)] = &[
    (Draft::Draft6, "const contains propertyNames"),
    (Draft::Draft7, "if"),
    (
        Draft::Draft2019,
        "unevaluatedItems unevaluatedProperties dependentRequired dependentSchemas minContains maxContains",
    ),
    (Draft::Draft2020, "prefixItems"),
];

pub(super) fn get_applicable_types(key: &str) -> Option<Types> {
    KEYWORDS
        .iter()
        .find(|(_, names)| contains_name(names, key))
        .map(|(types, _)| *types)
}

fn list_known_keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS
        .iter()
        .map(|(_, names)| *names)
        .chain([ROOT_KEYWORDS, OTHER_KEYWORDS])
        .flat_map(str::split_whitespace)
}

pub(super) fn is_known(key: &str) -> bool {
    list_known_keywords().any(|name| name == key)
}

/// The types that the node's own `type` allows.
pub(super) fn get_own_types(schema: &Schema, node: NodeId) -> Option<Types> {
    schema
        .keywords(node)
        .iter()
        .find_map(|keyword| match keyword {
            Keyword::Type(types) => Some(*types),
            _ => None,
        })
}

fn contains_name(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

/// Every node but the null that `nullable` adds, which has the whole subschema as its source.
pub(super) fn list_written_nodes(schema: &Schema) -> impl Iterator<Item = NodeId> {
    schema.nodes().filter(|&node| {
        !matches!(schema.keywords(node), [Keyword::Type(Types::NULL)])
            || schema.get(schema.source(node), "nullable").is_none()
    })
}

pub(super) fn check(schema: &Schema, findings: &mut Vec<Finding>) {
    for node in list_written_nodes(schema) {
        for &(key, value) in schema.members(schema.source(node)) {
            let key = schema.text(key);
            let finding = |check, (message, fix)| {
                Finding::new(
                    check,
                    format!("{}{}", schema.pointer(node), Key(key)),
                    message,
                    fix,
                )
            };
            if let Some(problem) = find_misplacement(schema, node, key, value) {
                findings.push(finding(Check::MisplacedKeyword, problem));
            } else if let Some(problem) = find_misspelling(schema, node, key, value) {
                findings.push(finding(Check::MisspeltKeyword, problem));
            }
        }
    }
}

/// A message and a fix.
type Problem = (String, String);

fn find_misspelling(schema: &Schema, node: NodeId, key: &str, value: ValueId) -> Option<Problem> {
    let (what, written, near) = match key {
        "format" => {
            let format =
                Some(schema.text(value)).filter(|format| Format::from_name(format).is_none())?;
            (
                "a known format, so it is not checked",
                format,
                find_closest_name(format, Format::ALL.map(Format::name))?,
            )
        }
        "required" => {
            let outline = Outline::possible(schema, &[node]);
            let declared: BTreeSet<&str> = outline.properties().map(|(name, _)| name).collect();
            let required = schema.items(value).iter().map(|&name| schema.text(name));
            let optional = &declared - &required.clone().collect();
            let mut undeclared = required.filter(|name| !declared.contains(name)).take(100);
            let (name, near) = undeclared.find_map(|name| {
                Some((name, find_closest_name(name, optional.iter().copied())?))
            })?;
            ("one of the properties", name, near)
        }
        _ if is_known(key) => return None,
        _ => {
            // An `x-` key may belong to another tool, so it is compared only with `x-` keywords.
            let candidates = list_known_keywords()
                .filter(|name| !key.starts_with("x-") || name.starts_with("x-"));
            (
                "a keyword, so it is ignored",
                key,
                find_closest_name(key, candidates)?,
            )
        }
    };
    Some((
        format!("{written:?} is not {what}"),
        format!("write {near:?}"),
    ))
}

fn find_misplacement(schema: &Schema, node: NodeId, key: &str, value: ValueId) -> Option<Problem> {
    let problem = |message: &str, fix: &str| Some((message.to_owned(), fix.to_owned()));
    let (source, own_types) = (schema.source(node), get_own_types(schema, node));
    if contains_name(ROOT_KEYWORDS, key) && node != schema.root() {
        return problem(
            "is read only at the root",
            "move it to the root of the schema",
        );
    }
    let Some(applicable) = get_applicable_types(key) else {
        let is_field = own_types == Some(Types::OBJECT)
            && schema
                .get(value, "type")
                .is_some_and(|name| !schema.text(name).is_empty());
        let is_misplaced_field = is_field
            && !key.starts_with("x-")
            && list_known_keywords().all(|name| name != key || name == "name" || name == "id");
        return problem(
            "looks like a field, but stands outside \"properties\"",
            "move it into \"properties\"",
        )
        .filter(|_| is_misplaced_field);
    };
    if let Some(types) = own_types.filter(|types| !types.intersects(applicable)) {
        let types_named = list_type_names(types).collect::<Vec<_>>().join(" or ");
        let fix = find_equivalent_bound(key, types).map_or(
            "remove it, or move it to the value that it is about".to_owned(),
            |name| format!("write {name:?}"),
        );
        return Some((
            format!("has no effect on a value of type {types_named}"),
            fix,
        ));
    }
    if let Some((_, needed)) = PREREQUISITES
        .iter()
        .find(|(name, needed)| *name == key && schema.get(source, needed).is_none())
    {
        return Some((
            format!("has no effect without {needed:?}"),
            format!("add {needed:?} beside it"),
        ));
    }
    if key == "additionalItems"
        && schema
            .get(source, "items")
            .is_none_or(|items| schema.items(items).is_empty())
    {
        return problem(
            "has no effect unless \"items\" is an array",
            "describe the remaining items under \"items\"",
        );
    }
    if key == "properties" {
        let is_boolean = |name: &&str| {
            schema
                .get(value, name)
                .is_some_and(|id| matches!(schema.value(id), Value::Bool(_)))
        };
        let name = ["additionalProperties", "unevaluatedProperties"]
            .into_iter()
            .find(is_boolean)?;
        return Some((
            format!("holds {name:?}, which here names a field"),
            format!("move {name:?} up, beside \"properties\""),
        ));
    }
    let draft = schema.dialect(node).draft;
    if draft <= Draft::Draft7
        && schema.get(source, "$ref").is_some()
        && key != "nullable"
        && !key.starts_with("x-")
    {
        return problem(
            "is ignored beside \"$ref\" before draft 2019-09",
            "put the two under \"allOf\", or name a newer draft",
        );
    }
    let (added, _) = ADDED_BY_DRAFT
        .iter()
        .find(|(added, names)| *added > draft && contains_name(names, key))?;
    Some((
        format!("is not in draft {draft}, so it is ignored"),
        format!("set \"$schema\" to {:?}", added.uri()),
    ))
}

/// The keyword that bounds a value of these types as `key` bounds another.
pub(super) fn find_equivalent_bound(key: &str, types: Types) -> Option<String> {
    let bound = key
        .get(..3)
        .filter(|bound| matches!(*bound, "min" | "max"))?;
    let measures = [
        (Types::STRING, "Length"),
        (Types::NUMBER, "imum"),
        (Types::ARRAY, "Items"),
        (Types::OBJECT, "Properties"),
    ];
    measures
        .iter()
        .find(|(measured, _)| types.intersects(*measured))
        .map(|(_, measure)| format!("{bound}{measure}"))
}
