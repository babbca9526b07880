//! Traverses a schema and a value together, to locate errors and to apply the `x-` keywords.
//!
//! `jsonschema` decides validity, but it lists errors by trying every path, which takes
//! exponential time on a diamond of references or a recursive union. A walk visits each pair of a
//! subschema and a value once. It still asks `jsonschema` about each single assertion.
//!
//! [`steps`] expands one subschema for one value. Scoring folds those steps into a score, by which
//! a union selects its branch; reporting follows the selected branches and formats the messages.

mod steps;
mod verbatim;

use std::ops::Range;

use maskwright_schema::{Keyword, NodeId, Types};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::graph::with_stack_growth;
use crate::mentions::MentionIndex;
use crate::message::Mismatch;
use crate::path::{self, Segment};
use crate::prepared::PreparedSchema;
use crate::{MAX_ERRORS, Violation};

/// The maximum number of pairs of a subschema and a value that one walk visits.
const MAX_STEPS: usize = 20_000_000;
const PATH_BYTES_PER_STEP: usize = 4;

/// A subschema, and the value that it applies to.
#[derive(Clone, Copy)]
struct Target<'a> {
    node: NodeId,
    value: &'a Value,
    /// Whether an `x-trim` covers the value.
    trimmed: bool,
    /// The innermost member that contains the value, if the walk checks `x-verbatim`. It is `None`
    /// for an object, so that an object's score is memoised once.
    field: Option<Field<'a>>,
}

/// An object's member, whose name or description may state the unit of its numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Field<'a> {
    name: &'a str,
    node: NodeId,
}

type TargetKey = (NodeId, *const Value, bool, Option<NodeId>);

impl Target<'_> {
    fn key(self) -> TargetKey {
        (
            self.node,
            self.value,
            self.trimmed,
            self.field.map(|field| field.node),
        )
    }
}

type Child<'a> = (Segment<'a>, &'a Value);

enum Step<'a> {
    Mismatch(Mismatch<'a>),
    /// A subschema applies here, or one level down. With its score, if already computed.
    Apply(Target<'a>, Option<Segment<'a>>, Option<Score>),
    /// A subschema that matches here counts for `unevaluatedProperties`, and for nothing else.
    Evaluates(Target<'a>),
    /// The member or item at this position counts as evaluated.
    Evaluated(usize),
    /// The value occurs in this byte range of the text.
    Verbatim(Range<usize>),
}

/// How far a value is from satisfying a subschema.
#[derive(Clone, Copy, Default)]
struct Score {
    /// Failed JSON Schema keywords, excluding `trim_failures`.
    schema_failures: u32,
    /// Failed limits of trimmed strings.
    trim_failures: u32,
    /// Failed rules and spans.
    rule_failures: u32,
    /// The types that are expected, if the value has another.
    expected_types: Option<Types>,
    /// The value is not the expected constant.
    wrong_constant: bool,
    /// A member is not the expected constant, as when it tags another branch of a union.
    wrong_tag: bool,
}

impl Score {
    /// Whether the standard keywords are satisfied. Rules and spans never decide a condition.
    fn is_valid(self) -> bool {
        self.schema_failures == 0 && self.trim_failures == 0
    }
}

#[derive(Default)]
pub(crate) struct WalkResult {
    pub schema: Vec<Violation>,
    pub business: Vec<Violation>,
    /// The addresses of the `x-trim` strings that have outer whitespace.
    pub padded: FxHashSet<*const Value>,
    /// The paths of the `x-verbatim` values, with their byte ranges in the text.
    pub verbatim: Vec<(String, Range<usize>)>,
    /// The paths of the values of a wrong type, with the types that are expected.
    pub mistyped: Vec<(String, Types)>,
    /// The walk exceeded `MAX_STEPS`, so the lists are incomplete.
    pub is_incomplete: bool,
}

/// The part of a [`WalkResult`] that a walk is for.
#[derive(Clone, Copy)]
pub(crate) enum WalkMode<'a> {
    Padded,
    Mistyped,
    /// The first errors of a value that the schema rejects.
    Errors,
    /// Rules and spans, which no other walk checks.
    Business(&'a MentionIndex<'a>),
}

pub(crate) struct Walker<'a> {
    prepared: &'a PreparedSchema,
    step_count: usize,
    /// Only shared nodes can be visited twice, so only they are memoised.
    scores: FxHashMap<TargetKey, Score>,
    visited: FxHashSet<TargetKey>,
    values_with_spans: FxHashSet<*const Value>,
    /// The unit's power of ten, by the field and the subschema that has `x-verbatim`.
    scales: FxHashMap<(Option<Field<'a>>, NodeId), i32>,
    path: Vec<Segment<'a>>,
    result: WalkResult,
    mode: WalkMode<'a>,
}

impl<'a> Walker<'a> {
    pub fn new(prepared: &'a PreparedSchema, mode: WalkMode<'a>) -> Walker<'a> {
        Walker {
            prepared,
            step_count: 0,
            scores: FxHashMap::default(),
            visited: FxHashSet::default(),
            values_with_spans: FxHashSet::default(),
            scales: FxHashMap::default(),
            path: Vec::new(),
            result: WalkResult::default(),
            mode,
        }
    }

    pub fn walk(mut self, value: &'a Value) -> WalkResult {
        self.visit(self.create_target(self.prepared.schema.root(), value, false));
        WalkResult {
            is_incomplete: self.step_count > MAX_STEPS,
            ..self.result
        }
    }

    fn create_target(&self, node: NodeId, value: &'a Value, trimmed: bool) -> Target<'a> {
        let trimmed =
            value.is_string() && (trimmed || self.prepared.node_properties[node.index()].has_trim);
        Target {
            node,
            value,
            trimmed,
            field: None,
        }
    }

    /// The target of `node` for the same value as `target`.
    fn create_in_place_target(&self, node: NodeId, target: Target<'a>) -> Target<'a> {
        Target {
            field: target.field,
            ..self.create_target(node, target.value, target.trimmed)
        }
    }

    /// The target of `node` for a member or an item of `parent`.
    fn create_child_target(
        &self,
        node: NodeId,
        parent: Target<'a>,
        (segment, value): Child<'a>,
    ) -> Target<'a> {
        let has_field = matches!(self.mode, WalkMode::Business(_)) && !value.is_object();
        let field = segment.key.map(|name| Field { name, node });
        Target {
            field: field.or(parent.field).filter(|_| has_field),
            ..self.create_target(node, value, false)
        }
    }

    fn is_shared(&self, node: NodeId) -> bool {
        self.prepared.node_properties[node.index()].is_shared
    }

    fn compute_score(&mut self, target: Target<'a>) -> Score {
        let is_shared = self.is_shared(target.node);
        if is_shared && let Some(score) = self.scores.get(&target.key()) {
            return *score;
        }
        let mut score = Score::default();
        with_stack_growth(|| {
            for step in self.list_steps(target) {
                let (part, is_child) = match step {
                    Step::Mismatch(mismatch) => (score_mismatch(&mismatch, target), false),
                    Step::Apply(child, segment, cached_score) => (
                        cached_score.unwrap_or_else(|| self.compute_score(child)),
                        segment.is_some(),
                    ),
                    _ => continue,
                };
                score.schema_failures = score.schema_failures.saturating_add(part.schema_failures);
                score.trim_failures = score.trim_failures.saturating_add(part.trim_failures);
                score.rule_failures = score.rule_failures.saturating_add(part.rule_failures);
                if is_child {
                    score.wrong_tag |= part.wrong_constant;
                } else {
                    score.expected_types = score.expected_types.or(part.expected_types);
                    score.wrong_constant |= part.wrong_constant;
                    score.wrong_tag |= part.wrong_tag;
                }
            }
        });
        if is_shared {
            self.scores.insert(target.key(), score);
        }
        score
    }

    fn visit(&mut self, target: Target<'a>) {
        let is_done =
            matches!(self.mode, WalkMode::Errors) && self.result.schema.len() == MAX_ERRORS;
        if is_done
            || self.step_count > MAX_STEPS
            || (self.is_shared(target.node) && !self.visited.insert(target.key()))
        {
            return;
        }
        if target.trimmed
            && target
                .value
                .as_str()
                .is_some_and(|string| string.trim() != string)
        {
            self.result.padded.insert(target.value);
        }
        for step in self.list_steps(target) {
            match step {
                Step::Mismatch(mismatch) => self.record_mismatch(&mismatch, target),
                Step::Apply(child, segment, _) => {
                    let depth = self.path.len();
                    self.path.extend(segment);
                    with_stack_growth(|| self.visit(child));
                    self.path.truncate(depth);
                }
                Step::Verbatim(range) if self.values_with_spans.insert(target.value) => {
                    let path = self.format_charged_path();
                    self.result.verbatim.push((path, range));
                }
                _ => {}
            }
        }
    }

    /// The path, for an unbounded list. It adds to `step_count`, since every value under a long key
    /// repeats that key.
    fn format_charged_path(&mut self) -> String {
        let path = path::format_pointer(&self.path);
        self.step_count += path.len() / PATH_BYTES_PER_STEP;
        path
    }

    fn record_mismatch(&mut self, mismatch: &Mismatch<'a>, target: Target<'a>) {
        let score = score_mismatch(mismatch, target);
        if let Some(expected_types) = score
            .expected_types
            .filter(|_| matches!(self.mode, WalkMode::Mistyped))
        {
            let path = self.format_charged_path();
            self.result.mistyped.push((path, expected_types));
        }
        let errors = match score.schema_failures {
            0 => &mut self.result.business,
            _ => &mut self.result.schema,
        };
        if errors.len() < MAX_ERRORS {
            let mut error = mismatch.describe(
                &self.prepared.schema,
                target.node,
                path::format_pointer(&self.path),
            );
            if score.trim_failures > 0 {
                error.message.push_str(", once trimmed");
            }
            if !errors.contains(&error) {
                errors.push(error);
            }
        }
    }
}

fn score_mismatch(mismatch: &Mismatch<'_>, target: Target<'_>) -> Score {
    let none = Score::default();
    let failed = Score {
        schema_failures: 1,
        ..none
    };
    match mismatch {
        Mismatch::Rule(..)
        | Mismatch::NotInText
        | Mismatch::NotMentioned(_)
        | Mismatch::NoText
        | Mismatch::KeyNotInText => Score {
            rule_failures: 1,
            ..none
        },
        Mismatch::Keyword(
            Keyword::MinLength(_)
            | Keyword::MaxLength(_)
            | Keyword::Pattern(_)
            | Keyword::Format(_),
        ) if target.trimmed => Score {
            trim_failures: 1,
            ..none
        },
        Mismatch::Type(types) | Mismatch::Keyword(Keyword::Type(types)) => Score {
            expected_types: Some(*types),
            ..failed
        },
        Mismatch::Keyword(Keyword::Never) => Score {
            expected_types: Some(Types::NONE),
            ..failed
        },
        Mismatch::Keyword(Keyword::Const(_) | Keyword::Enum(_)) => Score {
            wrong_constant: true,
            ..failed
        },
        _ => failed,
    }
}
