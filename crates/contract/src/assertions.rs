//! One subschema's own keywords, each compiled alone.

use jsonschema::{PatternCache, Validator};
use maskwright_schema::{Format, Keyword, NodeId, Outline, Schema};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::pattern::rewrite_pattern;
use crate::{ContractError, translate};

#[derive(Default)]
pub(crate) struct NodeAssertions {
    /// By the keyword's position; `None` for one that the walker evaluates itself.
    pub assertions: Vec<Option<Validator>>,
    pub properties: FxHashMap<Box<str>, NodeId>,
    /// `patternProperties`, each as a schema that a matching key meets.
    pub patterns: Vec<(Validator, NodeId)>,
    /// If the subschema has `x-verbatim`, the formats whose strings it compares by value.
    pub temporal_formats: Vec<Format>,
}

impl NodeAssertions {
    pub fn new(
        schema: &Schema,
        node: NodeId,
        cache: &PatternCache,
    ) -> Result<NodeAssertions, ContractError> {
        let compile = |keyword: &Keyword, part: (&str, Value)| {
            translate::compile_validator(&Value::from_iter([part]), cache).map_err(|error| {
                let pointer = format!("{}/{}", schema.pointer(node), keyword.name());
                match keyword {
                    // The error quotes the pattern as rewritten.
                    Keyword::Pattern(_) | Keyword::PatternProperties(_) => ContractError::new(
                        pointer,
                        "not a valid ECMA-262 pattern, or too large to compile",
                    ),
                    _ => ContractError::new(pointer, error.to_string()),
                }
            })
        };
        let mut compiled = NodeAssertions::default();
        for keyword in schema.keywords(node) {
            if matches!(keyword, Keyword::Verbatim) {
                compiled.temporal_formats =
                    Outline::possible(schema, &[node]).list_temporal_formats();
            }
            let mut assertion = None;
            match keyword {
                Keyword::Properties(pairs) => {
                    compiled.properties.extend(
                        pairs
                            .iter()
                            .map(|&(name, node)| (schema.text(name).into(), node)),
                    );
                }
                Keyword::PatternProperties(pairs) => {
                    for &(pattern, node) in pairs {
                        compiled.patterns.push((
                            compile(
                                keyword,
                                ("pattern", rewrite_pattern(schema.text(pattern)).into()),
                            )?,
                            node,
                        ));
                    }
                }
                // The walk names each missing key.
                Keyword::Required(_) | Keyword::DependentRequired(_) => {}
                _ => assertion = translate::translate_assertion(schema, keyword),
            }
            compiled
                .assertions
                .push(assertion.map(|part| compile(keyword, part)).transpose()?);
        }
        Ok(compiled)
    }

    /// The subschemas of the patterns that `key` matches.
    pub fn match_patterns(&self, key: &str) -> impl Iterator<Item = NodeId> {
        let key = match self.patterns.is_empty() {
            true => Value::Null,
            false => key.into(),
        };
        self.patterns
            .iter()
            .filter(move |(pattern, _)| pattern.is_valid(&key))
            .map(|(_, node)| *node)
    }
}
