//! Guesses, from the schema and its valid instances, at the text that a document needs.
//!
//! A guess is only ever tried against the matcher, so a wrong one costs time and nothing else.

use std::collections::BTreeSet;

use maskwright_core::schema::Keyword;
use maskwright_core::{NodeId, Schema};
use maskwright_corpus::Case;
use maskwright_corpus::cursor::Frame;

/// The maximum number of strings taken from a case's instances.
const EXAMPLES: usize = 200;

pub struct Hints<'a> {
    schema: &'a Schema,
    /// String literals of the valid instances, with their quotes.
    pub examples: Vec<&'a str>,
}

impl<'a> Hints<'a> {
    pub fn new(schema: &'a Schema, case: &'a Case) -> Hints<'a> {
        let mut examples = BTreeSet::new();
        for text in case.valid_texts().filter(|text| !text.contains("\\\"")) {
            let quotes: Vec<_> = text.match_indices('"').map(|(at, _)| at).collect();
            examples.extend(quotes.chunks_exact(2).map(|ends| &text[ends[0]..=ends[1]]));
        }
        let examples = examples.into_iter().take(EXAMPLES).collect();
        Hints { schema, examples }
    }

    /// The keys that the object inside `frames` may require, and those that it declares, as
    /// literals.
    pub fn keys(&self, frames: &[Frame]) -> (Vec<String>, Vec<String>) {
        let (mut required, mut declared) = (Vec::new(), Vec::new());
        let literal = |&name| self.schema.to_json(name);
        for keyword in self.keywords(frames) {
            match keyword {
                Keyword::Required(names) => {
                    required.extend(self.schema.items(*names).iter().map(literal))
                }
                Keyword::DependentRequired(rules) => {
                    let names = rules
                        .iter()
                        .flat_map(|(_, names)| self.schema.items(*names));
                    required.extend(names.map(literal));
                }
                Keyword::Properties(members) => {
                    declared.extend(members.iter().map(|(name, _)| literal(name)))
                }
                _ => {}
            }
        }
        (required, declared)
    }

    /// The constants that the value inside `frames` is compared with, as JSON.
    pub fn constants(&self, frames: &[Frame]) -> Vec<String> {
        let values = self.keywords(frames).flat_map(|keyword| match keyword {
            Keyword::Const(value) => std::slice::from_ref(value),
            Keyword::Enum(values) => self.schema.items(*values),
            _ => &[],
        });
        values
            .take(EXAMPLES)
            .map(|&value| self.schema.to_json(value))
            .collect()
    }

    /// Runs of plain text in the patterns of the value inside `frames`, or of its keys.
    pub fn pattern_words(&self, frames: &[Frame]) -> Vec<String> {
        let mut patterns = Vec::new();
        for keyword in self.keywords(frames) {
            match keyword {
                Keyword::Pattern(pattern) => patterns.push(*pattern),
                Keyword::PatternProperties(members) => {
                    patterns.extend(members.iter().map(|member| member.0))
                }
                _ => {}
            }
        }
        let mut words = Vec::new();
        for pattern in patterns {
            let text = self.schema.text(pattern).replace('\\', "");
            let runs = text.split(|character| "^$*+?()[]{}|\"".contains(character));
            words.extend(runs.filter(|run| !run.is_empty()).map(String::from));
        }
        words
    }

    /// The keywords of every subschema that may apply to the value inside `frames`.
    fn keywords(&self, frames: &[Frame]) -> impl Iterator<Item = &'a Keyword> {
        let schema = self.schema;
        let mut nodes = self.with_applied(vec![schema.root()]);
        for frame in frames {
            let keywords = nodes.iter().flat_map(|&node| schema.keywords(node));
            nodes = self.with_applied(
                keywords
                    .flat_map(|keyword| self.children(keyword, frame))
                    .collect(),
            );
        }
        nodes.into_iter().flat_map(|node| schema.keywords(node))
    }

    fn children(&self, keyword: &Keyword, frame: &Frame) -> Vec<NodeId> {
        match (keyword, frame) {
            (Keyword::Properties(members), Frame::Object { key }) => {
                let named = members
                    .iter()
                    .filter(|(name, _)| self.schema.text(*name).as_bytes() == key);
                named.map(|member| member.1).collect()
            }
            (Keyword::PatternProperties(members), Frame::Object { .. }) => {
                members.iter().map(|member| member.1).collect()
            }
            (Keyword::PrefixItems(items), Frame::Array { index }) => {
                Vec::from_iter(items.get(*index).copied())
            }
            (
                Keyword::AdditionalProperties(schema) | Keyword::UnevaluatedProperties(schema),
                Frame::Object { .. },
            )
            | (
                Keyword::Items { schema, .. }
                | Keyword::Contains { schema, .. }
                | Keyword::UnevaluatedItems(schema),
                Frame::Array { .. },
            ) => vec![*schema],
            _ => Vec::new(),
        }
    }

    /// Adds the subschemas that apply to the same value.
    fn with_applied(&self, mut pending: Vec<NodeId>) -> BTreeSet<NodeId> {
        let mut nodes = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if !nodes.insert(node) {
                continue;
            }
            for keyword in self.schema.keywords(node) {
                if keyword.applies_in_place() {
                    keyword.for_each_child(|child| pending.push(child));
                }
            }
        }
        nodes
    }
}
