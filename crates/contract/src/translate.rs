//! Writes a loaded schema as plain draft 2020-12, for the `jsonschema` crate.
//!
//! The loader has already resolved drafts, references, `nullable` and the older spellings. The one
//! document written here therefore needs no retriever, and has every known format.

use jsonschema::{Draft, PatternCache, PatternOptions, ValidationError, Validator};
use maskwright_schema::{self as loaded, Keyword, NodeId, Schema, Types, ValueId};
use serde_json::{Map, Value, json};

use crate::graph::{NodeProperties, with_stack_growth};
use crate::pattern::rewrite_pattern;

/// Deeper subschemas move to `$defs`, so that the compiler's recursion stays shallow.
const MAX_INLINE_DEPTH: usize = 8;
/// The compiler still follows many references, and a `const` may be deep. Unused pages are not
/// committed.
const COMPILE_STACK_BYTES: usize = 64 << 20;
/// A search with look-around backtracks a few times at each byte, and a string may have a million.
const MAX_BACKTRACKS: usize = 10_000_000;
const PLAIN_INTEGER: &str = "plainInteger";

pub(crate) fn compile_validator(
    document: &Value,
    patterns: &PatternCache,
) -> Result<Validator, ValidationError<'static>> {
    let options = jsonschema::options()
        .with_draft(Draft::Draft202012)
        .should_validate_formats(true)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS))
        .with_pattern_cache(patterns.clone())
        .with_keyword(PLAIN_INTEGER, |_, _, _| Ok(Box::new(PlainInteger)));
    stacker::maybe_grow(COMPILE_STACK_BYTES / 2, COMPILE_STACK_BYTES, || {
        options.build(document)
    })
}

/// The whole schema as one document.
pub(crate) fn translate_schema(schema: &Schema, node_properties: &[NodeProperties]) -> Value {
    let mut writer = Writer {
        schema,
        node_properties,
        pending: Vec::new(),
        defined: vec![false; node_properties.len()],
    };
    let mut document = writer.write_subschema(schema.root(), 0);
    let mut definitions = Map::new();
    while let Some(node) = writer.pending.pop() {
        definitions.insert(format!("n{}", node.0), writer.write_body(node, 0));
    }
    if !definitions.is_empty() {
        document["$defs"] = definitions.into();
    }
    document
}

/// A keyword that has no subschema, as a name and a value.
pub(crate) fn translate_assertion(
    schema: &Schema,
    keyword: &Keyword,
) -> Option<(&'static str, Value)> {
    let value = |id: &ValueId| to_value(schema, *id);
    Some(match keyword {
        Keyword::Never | Keyword::Type(Types::NONE) => ("not", true.into()),
        Keyword::Type(types) => ("type", list_type_names(*types).collect()),
        Keyword::PlainInteger => (PLAIN_INTEGER, true.into()),
        Keyword::Enum(id) => ("enum", value(id)),
        Keyword::Const(id) => ("const", value(id)),
        Keyword::Minimum(id) => ("minimum", value(id)),
        Keyword::ExclusiveMinimum(id) => ("exclusiveMinimum", value(id)),
        Keyword::Maximum(id) => ("maximum", value(id)),
        Keyword::ExclusiveMaximum(id) => ("exclusiveMaximum", value(id)),
        Keyword::MultipleOf(id) => ("multipleOf", value(id)),
        Keyword::MinLength(count) => ("minLength", json!(count)),
        Keyword::MaxLength(count) => ("maxLength", json!(count)),
        Keyword::Pattern(id) => ("pattern", rewrite_pattern(schema.text(*id)).into()),
        Keyword::Format(format) => ("format", format.name().into()),
        Keyword::MinItems(count) => ("minItems", json!(count)),
        Keyword::MaxItems(count) => ("maxItems", json!(count)),
        Keyword::UniqueItems => ("uniqueItems", true.into()),
        Keyword::MinProperties(count) => ("minProperties", json!(count)),
        Keyword::MaxProperties(count) => ("maxProperties", json!(count)),
        Keyword::Required(names) => ("required", deduplicate_names(schema, *names)),
        Keyword::DependentRequired(pairs) => {
            let pairs = pairs
                .iter()
                .map(|&(name, names)| (schema.text(name), deduplicate_names(schema, names)));
            ("dependentRequired", pairs.collect())
        }
        // Extensions, which are not JSON Schema and are validated separately.
        Keyword::Trim | Keyword::Verbatim | Keyword::Rules(_) => return None,
        // Applicators, which `Writer::write_keyword` translates.
        Keyword::PrefixItems(_)
        | Keyword::Items { .. }
        | Keyword::Contains { .. }
        | Keyword::UnevaluatedItems(_)
        | Keyword::Properties(_)
        | Keyword::PatternProperties(_)
        | Keyword::AdditionalProperties(_)
        | Keyword::PropertyNames(_)
        | Keyword::DependentSchemas(_)
        | Keyword::UnevaluatedProperties(_)
        | Keyword::Ref(_)
        | Keyword::AllOf(_)
        | Keyword::AnyOf(_)
        | Keyword::OneOf(_)
        | Keyword::Not(_)
        | Keyword::If { .. } => return None,
    })
}

struct Writer<'a> {
    schema: &'a Schema,
    node_properties: &'a [NodeProperties],
    /// Nodes that are referred to and not yet written.
    pending: Vec<NodeId>,
    defined: Vec<bool>,
}

impl Writer<'_> {
    fn write_subschema(&mut self, node: NodeId, depth: usize) -> Value {
        let index = node.index();
        if !self.node_properties[index].is_shared && depth < MAX_INLINE_DEPTH {
            return self.write_body(node, depth + 1);
        }
        if !std::mem::replace(&mut self.defined[index], true) {
            self.pending.push(node);
        }
        json!({"$ref": format!("#/$defs/n{index}")})
    }

    fn write_body(&mut self, node: NodeId, depth: usize) -> Value {
        let keywords = self.schema.keywords(node);
        if let [Keyword::Never] = keywords {
            return false.into();
        }
        let (mut members, mut all_of) = (Map::new(), Vec::new());
        for keyword in keywords {
            let written = self.write_keyword(keyword, depth);
            // Two spellings can load as one keyword, as `dependencies` and `dependentRequired` do.
            if written
                .iter()
                .any(|(name, _)| *name == "allOf" || members.contains_key(*name))
            {
                all_of.push(written.into_iter().collect());
            } else {
                members.extend(
                    written
                        .into_iter()
                        .map(|(name, value)| (name.to_owned(), value)),
                );
            }
        }
        if !all_of.is_empty() {
            members.insert("allOf".to_owned(), Value::Array(all_of));
        }
        members.into()
    }

    fn write_keyword(&mut self, keyword: &Keyword, depth: usize) -> Vec<(&'static str, Value)> {
        let schema = self.schema;
        let mut write_child = |node: &NodeId| self.write_subschema(*node, depth);
        let mut write_named = |pairs: &[(ValueId, NodeId)]| {
            pairs
                .iter()
                .map(|(name, node)| (schema.text(*name), write_child(node)))
                .collect()
        };
        vec![match keyword {
            Keyword::Properties(pairs) => ("properties", write_named(pairs)),
            Keyword::PatternProperties(pairs) => {
                let mut patterns = Map::new();
                for (pattern, node) in pairs {
                    let mut pattern = rewrite_pattern(schema.text(*pattern));
                    // Two spellings of one pattern must both apply.
                    while patterns.contains_key(&pattern) {
                        pattern += "(?:)";
                    }
                    patterns.insert(pattern, write_child(node));
                }
                ("patternProperties", patterns.into())
            }
            Keyword::DependentSchemas(pairs) => ("dependentSchemas", write_named(pairs)),
            Keyword::AdditionalProperties(node) => ("additionalProperties", write_child(node)),
            Keyword::PropertyNames(node) => ("propertyNames", write_child(node)),
            Keyword::UnevaluatedProperties(node) => ("unevaluatedProperties", write_child(node)),
            Keyword::UnevaluatedItems(node) => ("unevaluatedItems", write_child(node)),
            Keyword::Items { schema, .. } => ("items", write_child(schema)),
            Keyword::Not(node) => ("not", write_child(node)),
            Keyword::Ref(node) => ("allOf", Value::Array(vec![write_child(node)])),
            Keyword::PrefixItems(nodes) | Keyword::AllOf(nodes) if nodes.is_empty() => {
                return Vec::new();
            }
            Keyword::AnyOf(nodes) | Keyword::OneOf(nodes) if nodes.is_empty() => {
                ("not", true.into())
            }
            Keyword::PrefixItems(nodes) => ("prefixItems", nodes.iter().map(write_child).collect()),
            Keyword::AllOf(nodes) => ("allOf", nodes.iter().map(write_child).collect()),
            Keyword::AnyOf(nodes) => ("anyOf", nodes.iter().map(write_child).collect()),
            Keyword::OneOf(nodes) => ("oneOf", nodes.iter().map(write_child).collect()),
            Keyword::If {
                condition,
                then,
                otherwise,
            } => {
                let parts = [
                    ("if", Some(*condition)),
                    ("then", *then),
                    ("else", *otherwise),
                ];
                return parts
                    .iter()
                    .filter_map(|(name, node)| Some((*name, write_child(node.as_ref()?))))
                    .collect();
            }
            Keyword::Contains {
                schema,
                min,
                max,
                evaluates,
            } => {
                let mut parts = vec![
                    ("contains", write_child(schema)),
                    ("minContains", json!(min)),
                ];
                parts.extend(max.map(|max| ("maxContains", json!(max))));
                if *evaluates {
                    return parts;
                }
                // A double negation hides the matched items from `unevaluatedItems`.
                ("not", json!({"not": Value::from_iter(parts)}))
            }
            Keyword::Never
            | Keyword::Type(_)
            | Keyword::PlainInteger
            | Keyword::Enum(_)
            | Keyword::Const(_)
            | Keyword::Minimum(_)
            | Keyword::ExclusiveMinimum(_)
            | Keyword::Maximum(_)
            | Keyword::ExclusiveMaximum(_)
            | Keyword::MultipleOf(_)
            | Keyword::MinLength(_)
            | Keyword::MaxLength(_)
            | Keyword::Pattern(_)
            | Keyword::Format(_)
            | Keyword::MinItems(_)
            | Keyword::MaxItems(_)
            | Keyword::UniqueItems
            | Keyword::MinProperties(_)
            | Keyword::MaxProperties(_)
            | Keyword::Required(_)
            | Keyword::DependentRequired(_)
            | Keyword::Trim
            | Keyword::Verbatim
            | Keyword::Rules(_) => return Vec::from_iter(translate_assertion(schema, keyword)),
        }]
    }
}

fn to_value(schema: &Schema, id: ValueId) -> Value {
    with_stack_growth(|| match schema.value(id) {
        loaded::Value::Null => Value::Null,
        loaded::Value::Bool(value) => value.into(),
        loaded::Value::Number(digits) => {
            Value::Number(digits.parse().expect("the loader read a JSON number"))
        }
        loaded::Value::String(text) => text.into(),
        loaded::Value::Array(items) => items.iter().map(|&item| to_value(schema, item)).collect(),
        loaded::Value::Object(members) => members
            .iter()
            .map(|&(key, value)| (schema.text(key), to_value(schema, value)))
            .collect(),
    })
}

/// The metaschema requires unique names.
fn deduplicate_names(schema: &Schema, names: ValueId) -> Value {
    let mut names: Vec<&str> = schema
        .items(names)
        .iter()
        .map(|&name| schema.text(name))
        .collect();
    names.sort_unstable();
    names.dedup();
    names.into()
}

pub(crate) fn list_type_names(types: Types) -> impl Iterator<Item = &'static str> {
    let number = if types.intersects(Types::FRACTION) {
        "number"
    } else {
        "integer"
    };
    let names = [
        (Types::OBJECT, "object"),
        (Types::ARRAY, "array"),
        (Types::STRING, "string"),
        (Types::NUMBER, number),
        (Types::BOOLEAN, "boolean"),
        (Types::NULL, "null"),
    ];
    names
        .into_iter()
        .filter(move |(kind, _)| types.intersects(*kind))
        .map(|(_, name)| name)
}

/// Draft 4's `integer`, which `1.0` is not.
struct PlainInteger;

impl<'i> jsonschema::Keyword<'i> for PlainInteger {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        match self.is_valid(instance) {
            true => Ok(()),
            false => Err(ValidationError::custom("not a plain integer")),
        }
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        instance
            .as_number()
            .is_none_or(|number| !number.as_str().contains(['.', 'e', 'E']))
    }
}
