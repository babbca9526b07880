//! Runs the validation stages in order.

use std::ops::Range;
use std::sync::Arc;

use jsonschema::{PatternCache, Validator};
use maskwright_grammar::{Definition, Grammar, Location, Terminal};
use maskwright_schema::{Keyword, Outline, Schema};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::assertions::NodeAssertions;
use crate::grammar::{Recognizer, Rejection};
use crate::mentions::MentionIndex;
use crate::pattern::rewrite_pattern;
use crate::prepared::PreparedSchema;
use crate::result::{Repair, Span, Stage, ValidationResult, Violation};
use crate::rules::Rule;
use crate::walk::{WalkMode, WalkResult, Walker};
use crate::{Context, ContractError, MAX_DEPTH, ParseError, graph, parse, repair, translate};

/// The size limit of a schema without `x-max-bytes`.
const DEFAULT_MAX_BYTES: usize = 1 << 20;
/// An upper estimate of the stack that `jsonschema` takes for one subschema, unoptimised.
const STACK_BYTES_PER_SUBSCHEMA: usize = 4 << 10;
const MAX_STACK_BYTES: usize = 1 << 30;

/// A compiled validator for one schema or grammar. It can be shared between threads.
pub struct Contract {
    prepared: PreparedSchema,
    validator: Validator,
    max_bytes: usize,
    /// The longest chain of subschemas that apply to one value.
    max_chain_length: usize,
    has_trim: bool,
    has_verbatim: bool,
    /// Whether `x-verbatim` applies to a date, a time or a date-time.
    has_verbatim_date: bool,
    grammar: Option<Arc<Grammar>>,
    /// Only a context-free grammar has one.
    recognizer: Option<Recognizer>,
    /// The contract of each `%json`, by the index of its terminal.
    json_contracts: FxHashMap<u32, Contract>,
}

impl Contract {
    /// Fails on a pattern that does not compile, or an invalid rule.
    pub fn new(schema: Arc<Schema>) -> Result<Contract, ContractError> {
        let node_properties = graph::compute_node_properties(&schema);
        let patterns = PatternCache::new();
        let validator = translate::compile_validator(
            &translate::translate_schema(&schema, &node_properties),
            &patterns,
        )
        .map_err(|error| {
            locate_compile_error(&schema, &patterns)
                .unwrap_or_else(|| ContractError::new("", error.to_string()))
        })?;
        let is_verbatim = |keyword: &Keyword| matches!(keyword, Keyword::Verbatim);
        let verbatim_nodes: Vec<_> = (schema.nodes())
            .filter(|&node| schema.keywords(node).iter().any(is_verbatim))
            .collect();
        let verbatim_formats = Outline::possible(&schema, &verbatim_nodes).list_temporal_formats();
        Ok(Contract {
            max_bytes: schema.max_bytes().map_or(DEFAULT_MAX_BYTES, |limit| {
                limit.try_into().unwrap_or(usize::MAX)
            }),
            max_chain_length: node_properties
                .iter()
                .map(|node| node.max_chain_length)
                .max()
                .unwrap_or(1),
            has_trim: node_properties.iter().any(|node| node.has_trim),
            has_verbatim: !verbatim_nodes.is_empty(),
            has_verbatim_date: !verbatim_formats.is_empty(),
            prepared: PreparedSchema::new(schema, node_properties, patterns)?,
            validator,
            grammar: None,
            recognizer: None,
            json_contracts: FxHashMap::default(),
        })
    }

    /// A contract whose completions are plain text, and whose values are strings. Its
    /// [`schema`](Contract::schema) is that of [`Grammar::build_string_schema`].
    pub fn from_grammar(grammar: Arc<Grammar>) -> Result<Contract, ContractError> {
        let (mut recognizer, mut json_contracts) = (None, FxHashMap::default());
        match grammar.get_definition() {
            // Between anchors and parentheses, an unbalanced regex such as `a)(b` would compile.
            Definition::Regex(regex) => {
                let schema = serde_json::json!({"pattern": rewrite_pattern(regex)});
                translate::compile_validator(&schema, &PatternCache::new()).map_err(|_| {
                    ContractError::new("", format!("the regex `{regex}` is invalid or too large"))
                })?;
            }
            Definition::Choices(_) => {}
            Definition::Text(..) => recognizer = Some(Recognizer::new(grammar.clone())?),
        }
        for (terminal, index) in grammar.get_rules().terminals.iter().zip(0..) {
            if let Terminal::Json(schema, location) = terminal {
                let contract = Contract::new(schema.clone()).map_err(|error| {
                    ContractError::new("", format!("{location}: `%json`: {error}"))
                })?;
                json_contracts.insert(index, contract);
            }
        }
        let schema = (grammar.build_string_schema())
            .map_err(|error| ContractError::new("", error.message))?;
        Ok(Contract {
            grammar: Some(grammar),
            recognizer,
            json_contracts,
            ..Contract::new(schema.into())?
        })
    }

    /// The grammar, unless this is the contract of a schema.
    pub fn get_grammar(&self) -> Option<&Arc<Grammar>> {
        self.grammar.as_ref()
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.prepared.schema
    }

    /// The largest completion, in bytes.
    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// Whether the schema has `x-verbatim`.
    pub fn needs_text(&self) -> bool {
        self.has_verbatim
    }

    /// Whether a rule names `today`, or an `x-verbatim` date may be relative to it.
    pub fn uses_today(&self) -> bool {
        self.has_verbatim_date
            || self.prepared.rules.values().flatten().any(Rule::uses_today)
            || self.json_contracts.values().any(Contract::uses_today)
    }

    /// Takes a completion through size, parse, schema and business.
    pub fn check(&self, completion: impl AsRef<[u8]>, context: Context<'_>) -> ValidationResult {
        self.check_bytes(completion.as_ref(), context, None)
    }

    /// As [`check`](Contract::check), after mechanical repair, for text generated without a mask.
    /// `coerce` names the fields where `"1"` may become `1`: keys, or JSON Pointers in which `*`
    /// stands for any one segment.
    pub fn check_repaired(
        &self,
        completion: impl AsRef<[u8]>,
        context: Context<'_>,
        coerce: &[String],
    ) -> ValidationResult {
        self.check_bytes(completion.as_ref(), context, Some(coerce))
    }

    fn check_bytes(
        &self,
        completion: &[u8],
        context: Context<'_>,
        coerce: Option<&[String]>,
    ) -> ValidationResult {
        if completion.len() > self.max_bytes {
            return reject(
                Stage::Size,
                format!("must be at most {} bytes", self.max_bytes),
            );
        }
        let Ok(text) = str::from_utf8(completion) else {
            return reject(Stage::Parse, "must be valid UTF-8");
        };
        match self.parse_completion(text, coerce) {
            Ok((value, repairs)) => ValidationResult {
                repairs,
                ..self.check_value(value, context)
            },
            Err(error) => ValidationResult::rejected(Stage::Parse, vec![error.into()]),
        }
    }

    /// The parse stage alone. With `coerce`, the completion is repaired as in
    /// [`check_repaired`](Contract::check_repaired).
    pub fn parse_completion(
        &self,
        completion: &str,
        coerce: Option<&[String]>,
    ) -> Result<(Value, Vec<Repair>), ParseError> {
        match coerce {
            _ if self.grammar.is_some() => Ok((completion.into(), Vec::new())),
            None => parse(completion).map(|value| (value, Vec::new())),
            Some(coerce) => repair::repair(&self.prepared, completion, coerce),
        }
    }

    /// The error message, if there is a context-free grammar and `text` violates it.
    fn check_grammar(&self, text: &str, context: Context<'_>) -> Option<String> {
        let is_valid_json = |terminal, json: &[u8]| {
            self.json_contracts[&terminal]
                .check(json, context)
                .is_accepted()
        };
        Some(
            match self
                .recognizer
                .as_ref()?
                .recognize(text, &is_valid_json)
                .err()?
            {
                Rejection::TooMuchWork => {
                    "must be shorter, to be checked against this grammar".into()
                }
                Rejection::Mismatch { offset } if offset == text.len() => {
                    "must match the grammar, but ends too early".into()
                }
                Rejection::Mismatch { offset } => {
                    let location = Location::from_offset(text, text.floor_char_boundary(offset));
                    format!("must match the grammar, but does not from {location}")
                }
            },
        )
    }

    /// Takes a value that is already parsed through schema and business.
    pub fn check_value(&self, mut value: Value, context: Context<'_>) -> ValidationResult {
        if let Some(message) = value
            .as_str()
            .and_then(|text| self.check_grammar(text, context))
        {
            return reject(Stage::Schema, message);
        }
        let summary = ValueSummary::new(&value);
        if summary.depth > MAX_DEPTH {
            return reject(
                Stage::Parse,
                format!("must be nested at most {MAX_DEPTH} levels deep"),
            );
        }
        let stack_bytes =
            (summary.depth + 1) * (self.max_chain_length + 1) * STACK_BYTES_PER_SUBSCHEMA
                + (256 << 10);
        if stack_bytes > MAX_STACK_BYTES {
            return reject(
                Stage::Schema,
                "must be less deeply nested, to be checked against this schema",
            );
        }
        stacker::maybe_grow(stack_bytes, stack_bytes, || {
            if self.has_trim && summary.has_padded_string {
                let result = Walker::new(&self.prepared, WalkMode::Padded).walk(&value);
                if result.is_incomplete {
                    return reject(
                        Stage::Business,
                        "must be smaller, for its strings to be trimmed",
                    );
                }
                trim_strings(&mut value, &result.padded);
            }
            // The value that is returned is the value that was validated.
            if !self.validator.is_valid(&value) {
                return create_rejection(
                    Walker::new(&self.prepared, WalkMode::Errors).walk(&value),
                );
            }
            if !self.has_verbatim && self.prepared.rules.is_empty() {
                return ValidationResult::accepted(value, Vec::new());
            }
            let mentions = MentionIndex::new(context);
            let result = Walker::new(&self.prepared, WalkMode::Business(&mentions)).walk(&value);
            if !result.business.is_empty() {
                ValidationResult::rejected(Stage::Business, result.business)
            } else if result.is_incomplete || !result.schema.is_empty() {
                // Some rule may not have been reached.
                reject(
                    Stage::Business,
                    "must be smaller, for its rules and spans to be checked",
                )
            } else {
                let spans = compute_spans(result.verbatim, context.text.unwrap_or_default());
                ValidationResult::accepted(value, spans)
            }
        })
    }
}

fn reject(stage: Stage, message: impl Into<String>) -> ValidationResult {
    ValidationResult::rejected(stage, vec![Violation::new("", message)])
}

/// The result for a value that the schema rejects.
fn create_rejection(result: WalkResult) -> ValidationResult {
    if !result.schema.is_empty() {
        ValidationResult::rejected(Stage::Schema, result.schema)
    } else if !result.business.is_empty() && !result.is_incomplete {
        ValidationResult::rejected(Stage::Business, result.business)
    } else {
        reject(Stage::Schema, "must match the schema")
    }
}

fn trim_strings(value: &mut Value, padded: &FxHashSet<*const Value>) {
    let address = std::ptr::from_ref(value);
    match value {
        Value::String(string) if padded.contains(&address) => *string = string.trim().to_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| trim_strings(item, padded)),
        Value::Object(members) => members
            .values_mut()
            .for_each(|member| trim_strings(member, padded)),
        _ => {}
    }
}

/// Turns each range of bytes into a range of characters, in one scan of the text.
fn compute_spans(occurrences: Vec<(String, Range<usize>)>, text: &str) -> Vec<Span> {
    let ranges = occurrences.iter().map(|(_, range)| range);
    let mut offsets: Vec<usize> = ranges.flat_map(|it| [it.start, it.end]).collect();
    offsets.sort_unstable();
    let (mut bytes, mut characters) = (0, 0);
    let mut character_offsets = FxHashMap::default();
    for offset in offsets {
        characters += text[bytes..offset].chars().count();
        bytes = offset;
        character_offsets.insert(offset, characters);
    }
    let create_span = |(path, range): (String, Range<usize>)| Span {
        path,
        range: character_offsets[&range.start]..character_offsets[&range.end],
    };
    occurrences.into_iter().map(create_span).collect()
}

/// Finds the keyword that failed to compile. The error of `jsonschema` points into the translated
/// schema.
fn locate_compile_error(schema: &Schema, patterns: &PatternCache) -> Option<ContractError> {
    schema
        .nodes()
        .find_map(|node| NodeAssertions::new(schema, node, patterns).err())
}

struct ValueSummary {
    depth: usize,
    /// Whether any string has outer whitespace.
    has_padded_string: bool,
}

impl ValueSummary {
    fn new(value: &Value) -> ValueSummary {
        let mut summary = ValueSummary {
            depth: 0,
            has_padded_string: false,
        };
        summary.visit(value, 0);
        summary
    }

    fn visit(&mut self, value: &Value, depth: usize) {
        match value {
            Value::String(string) => self.has_padded_string |= string.trim().len() < string.len(),
            Value::Array(items) => self.visit_all(items.iter(), depth + 1),
            Value::Object(members) => self.visit_all(members.values(), depth + 1),
            _ => {}
        }
    }

    fn visit_all<'v>(&mut self, children: impl Iterator<Item = &'v Value>, depth: usize) {
        self.depth = self.depth.max(depth);
        if depth <= MAX_DEPTH {
            graph::with_stack_growth(|| children.for_each(|child| self.visit(child, depth)));
        }
    }
}
