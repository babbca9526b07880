//! Expands each keyword into the steps that validate a value.

use std::mem::discriminant;

use maskwright_schema::{Keyword, NodeId, Types, ValueId};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use super::{Child, MAX_STEPS, Score, Step, Target, WalkMode, Walker};
use crate::message::Mismatch;
use crate::path::Segment;

type Steps<'a> = Vec<Step<'a>>;

impl<'a> Walker<'a> {
    pub(super) fn list_steps(&mut self, target: Target<'a>) -> Steps<'a> {
        let mut steps = Vec::new();
        self.step_count += 1;
        if self.step_count > MAX_STEPS {
            return steps;
        }
        let keywords = self.prepared.schema.keywords(target.node);
        let trimmed = target
            .value
            .as_str()
            .filter(|_| target.trimmed)
            .map(|string| Value::from(string.trim()));
        let effective_value = trimmed.as_ref().unwrap_or(target.value);
        for (keyword, assertion) in keywords
            .iter()
            .zip(&self.prepared.get_assertions(target.node).assertions)
        {
            match (assertion, target.value) {
                (Some(assertion), _) if assertion.is_valid(effective_value) => {}
                // A type error suppresses the other errors of this subschema.
                (Some(_), _) if matches!(keyword, Keyword::Type(_)) => {
                    return vec![Step::Mismatch(Mismatch::Keyword(keyword))];
                }
                (Some(_), _) => steps.push(Step::Mismatch(Mismatch::Keyword(keyword))),
                (None, Value::Object(members)) => {
                    self.expand_object(keyword, target, members, &mut steps)
                }
                (None, Value::Array(_)) => self.expand_array(keyword, target, &mut steps),
                (None, _) => self.expand_scalar(keyword, target, effective_value, &mut steps),
            }
        }
        for keyword in keywords {
            self.expand_unevaluated(keyword, target, &mut steps);
        }
        steps
    }

    fn expand_scalar(
        &mut self,
        keyword: &'a Keyword,
        target: Target<'a>,
        effective_value: &Value,
        steps: &mut Steps<'a>,
    ) {
        match (keyword, self.mode) {
            (Keyword::Verbatim, WalkMode::Business(mentions)) => {
                steps.extend(self.check_verbatim(target, effective_value, mentions))
            }
            _ => self.expand_combinator(keyword, target, steps),
        }
    }

    fn expand_object(
        &mut self,
        keyword: &'a Keyword,
        target: Target<'a>,
        members: &'a Map<String, Value>,
        steps: &mut Steps<'a>,
    ) {
        let (schema, compiled) = (
            &*self.prepared.schema,
            self.prepared.get_assertions(target.node),
        );
        let missing = |names: ValueId| {
            schema
                .items(names)
                .iter()
                .map(|&name| schema.text(name))
                .filter(|name| !members.contains_key(*name))
        };
        let present = |name: ValueId| members.contains_key(schema.text(name));
        match keyword {
            Keyword::Required(names) => steps.extend(missing(*names).map(|name| {
                Step::Mismatch(Mismatch::Missing {
                    name,
                    dependent_on: None,
                })
            })),
            Keyword::DependentRequired(pairs) => {
                for &(dependent_on, names) in pairs
                    .iter()
                    .filter(|(dependent_on, _)| present(*dependent_on))
                {
                    let dependent_on = Some(schema.text(dependent_on));
                    steps.extend(
                        missing(names)
                            .map(|name| Step::Mismatch(Mismatch::Missing { name, dependent_on })),
                    );
                }
            }
            Keyword::DependentSchemas(pairs) => {
                steps.extend(
                    pairs
                        .iter()
                        .filter(|(dependent_on, _)| present(*dependent_on))
                        .map(|&(_, node)| self.apply_in_place(node, target)),
                );
            }
            Keyword::Properties(_) => {
                steps.extend(iter_children(target.value).filter_map(|child| {
                    let node = compiled.properties.get(child.0.key?)?;
                    Some(self.apply_to_child(*node, target, child))
                }))
            }
            Keyword::PatternProperties(_) => {
                for (child, key) in iter_children(target.value).zip(members.keys()) {
                    steps.extend(
                        compiled
                            .match_patterns(key)
                            .map(|node| self.apply_to_child(node, target, child)),
                    );
                }
            }
            Keyword::AdditionalProperties(node) => {
                let is_other = |key: &str| {
                    !compiled.properties.contains_key(key)
                        && compiled.match_patterns(key).next().is_none()
                };
                let others =
                    iter_children(target.value).filter(|child| child.0.key.is_some_and(is_other));
                self.expand_remaining_children(keyword, *node, target, others, steps);
            }
            Keyword::PropertyNames(node) => {
                let scores: Vec<Score> = members
                    .keys()
                    .map(|key| self.score_key(*node, key))
                    .collect();
                if !scores.iter().all(|score| score.is_valid()) {
                    steps.push(Step::Mismatch(Mismatch::Keyword(keyword)));
                } else if scores.iter().any(|score| score.rule_failures > 0) {
                    steps.push(Step::Mismatch(Mismatch::KeyNotInText));
                }
            }
            Keyword::Rules(_) => {
                let WalkMode::Business(mentions) = self.mode else {
                    return;
                };
                for rule in &self.prepared.rules[&target.node] {
                    steps.extend(
                        rule.check(members, mentions.context.today)
                            .err()
                            .map(|failure| Step::Mismatch(Mismatch::Rule(rule, failure))),
                    );
                }
            }
            _ => self.expand_combinator(keyword, target, steps),
        }
    }

    fn expand_array(&mut self, keyword: &'a Keyword, target: Target<'a>, steps: &mut Steps<'a>) {
        match keyword {
            Keyword::PrefixItems(nodes) => steps.extend(
                nodes
                    .iter()
                    .zip(iter_children(target.value))
                    .map(|(node, child)| self.apply_to_child(*node, target, child)),
            ),
            Keyword::Items { from, schema } => self.expand_remaining_children(
                keyword,
                *schema,
                target,
                iter_children(target.value).skip(*from),
                steps,
            ),
            Keyword::Contains {
                schema,
                min,
                max,
                evaluates,
            } => {
                let mut matches = Vec::new();
                for child @ (segment, _) in iter_children(target.value) {
                    let item = self.create_child_target(*schema, target, child);
                    let score = self.compute_score(item);
                    if score.is_valid() {
                        matches
                            .push((segment.index, Step::Apply(item, Some(segment), Some(score))));
                    }
                }
                if !(*min..=max.unwrap_or(u64::MAX)).contains(&(matches.len() as u64)) {
                    steps.push(Step::Mismatch(Mismatch::Keyword(keyword)));
                }
                for (index, apply) in matches {
                    steps.push(apply);
                    steps.extend(evaluates.then_some(Step::Evaluated(index)));
                }
            }
            _ => self.expand_combinator(keyword, target, steps),
        }
    }

    /// Applies `node` to the members or items that no other keyword evaluated.
    fn expand_remaining_children(
        &self,
        keyword: &'a Keyword,
        node: NodeId,
        target: Target<'a>,
        others: impl Iterator<Item = Child<'a>>,
        steps: &mut Steps<'a>,
    ) {
        if !matches!(self.prepared.schema.keywords(node), [Keyword::Never]) {
            return steps.extend(others.map(|child| self.apply_to_child(node, target, child)));
        }
        // A key that the schema does not declare came from the completion, so no path may name it.
        let before = steps.len();
        steps.extend(others.map(|(segment, _)| Step::Evaluated(segment.index)));
        if steps.len() > before {
            steps.push(Step::Mismatch(Mismatch::Keyword(keyword)));
        }
    }

    fn expand_combinator(
        &mut self,
        keyword: &'a Keyword,
        target: Target<'a>,
        steps: &mut Steps<'a>,
    ) {
        match keyword {
            Keyword::Ref(node) => steps.push(self.apply_in_place(*node, target)),
            Keyword::AllOf(nodes) => {
                steps.extend(nodes.iter().map(|node| self.apply_in_place(*node, target)))
            }
            Keyword::AnyOf(nodes) | Keyword::OneOf(nodes) => {
                self.expand_union(keyword, nodes, target, steps)
            }
            Keyword::Not(node)
                if self
                    .compute_score(self.create_in_place_target(*node, target))
                    .is_valid() =>
            {
                steps.push(Step::Mismatch(Mismatch::Keyword(keyword)));
            }
            Keyword::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.create_in_place_target(*condition, target);
                let is_valid = self.compute_score(condition).is_valid();
                steps.extend(is_valid.then_some(Step::Evaluates(condition)));
                steps.extend(
                    if is_valid { then } else { otherwise }
                        .map(|node| self.apply_in_place(node, target)),
                );
            }
            _ => {}
        }
    }

    fn expand_union(
        &mut self,
        keyword: &'a Keyword,
        nodes: &[NodeId],
        target: Target<'a>,
        steps: &mut Steps<'a>,
    ) {
        let mut branches = Vec::with_capacity(nodes.len());
        for &node in nodes {
            let branch = self.create_in_place_target(node, target);
            branches.push((branch, self.compute_score(branch)));
        }
        let valid_branches = branches.iter().filter(|(_, score)| score.is_valid());
        let Some(min_rule_failures) = valid_branches
            .clone()
            .map(|(_, score)| score.rule_failures)
            .min()
        else {
            return report_closest_branch(keyword, &branches, steps);
        };
        if matches!(keyword, Keyword::OneOf(_)) && valid_branches.clone().count() > 1 {
            return steps.push(Step::Mismatch(Mismatch::MultipleMatches));
        }
        // One branch that also satisfies its rules is sufficient.
        steps.extend(valid_branches.map(|&(branch, score)| {
            match score.rule_failures == min_rule_failures {
                true => Step::Apply(branch, None, Some(score)),
                false => Step::Evaluates(branch),
            }
        }));
    }

    fn expand_unevaluated(
        &mut self,
        keyword: &'a Keyword,
        target: Target<'a>,
        steps: &mut Steps<'a>,
    ) {
        let node = match (keyword, target.value) {
            (Keyword::UnevaluatedProperties(node), Value::Object(_))
            | (Keyword::UnevaluatedItems(node), Value::Array(_)) => *node,
            _ => return,
        };
        let (mut evaluated, mut seen, mut pending) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        collect_evaluated(steps, &mut evaluated, &mut pending);
        while let Some(inner) = pending.pop() {
            let keywords = self.prepared.schema.keywords(inner.node);
            if keywords
                .iter()
                .any(|other| discriminant(other) == discriminant(keyword))
            {
                return;
            }
            if seen.insert(inner.node) {
                collect_evaluated(&self.list_steps(inner), &mut evaluated, &mut pending);
            }
        }
        let others =
            iter_children(target.value).filter(|(segment, _)| !evaluated.contains(&segment.index));
        self.expand_remaining_children(keyword, node, target, others, steps);
    }

    /// `key` becomes a temporary value, so a separate walker keeps its address out of `scores`.
    fn score_key(&mut self, node: NodeId, key: &str) -> Score {
        let key = Value::from(key);
        let mut walker = Walker {
            step_count: self.step_count,
            ..Walker::new(self.prepared, self.mode)
        };
        let score = walker.compute_score(walker.create_target(node, &key, false));
        self.step_count = walker.step_count;
        score
    }

    fn apply_in_place(&self, node: NodeId, target: Target<'a>) -> Step<'a> {
        Step::Apply(self.create_in_place_target(node, target), None, None)
    }

    fn apply_to_child(&self, node: NodeId, parent: Target<'a>, child: Child<'a>) -> Step<'a> {
        Step::Apply(
            self.create_child_target(node, parent, child),
            Some(child.0),
            None,
        )
    }
}

fn iter_children(value: &Value) -> impl Iterator<Item = Child<'_>> {
    let members = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (Some(key.as_str()), value));
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .map(|item| (None, item));
    members
        .chain(items)
        .enumerate()
        .map(|(index, (key, value))| (Segment { index, key }, value))
}

/// Collects the indices that `steps` evaluate, and the subschemas that may evaluate more.
fn collect_evaluated<'a>(
    steps: &[Step<'a>],
    evaluated: &mut FxHashSet<usize>,
    pending: &mut Vec<Target<'a>>,
) {
    for step in steps {
        match *step {
            // Only `contains` scores an item in advance, and it emits its own `Evaluated` steps.
            Step::Apply(_, Some(Segment { index, .. }), None) | Step::Evaluated(index) => {
                evaluated.insert(index);
            }
            Step::Apply(inner, None, _) | Step::Evaluates(inner) => pending.push(inner),
            _ => {}
        }
    }
}

/// Reports a union without a valid branch through the errors of the closest branch.
fn report_closest_branch<'a>(
    keyword: &'a Keyword,
    branches: &[(Target<'a>, Score)],
    steps: &mut Steps<'a>,
) {
    let expected_types = branches
        .iter()
        .try_fold(0, |types, (_, score)| Some(types | score.expected_types?.0));
    if let Some(types) = expected_types {
        return steps.push(Step::Mismatch(Mismatch::Type(Types(types))));
    }
    let classify = |score: &Score| {
        (
            score.expected_types.is_some(),
            score.wrong_constant || score.wrong_tag,
        )
    };
    let rank = |score: &Score| (classify(score), score.schema_failures);
    let &(branch, best) = branches
        .iter()
        .min_by_key(|(_, score)| rank(score))
        .expect("an empty union is reported as a type error");
    let is_only_in_class = branches
        .iter()
        .filter(|(_, score)| classify(score) == classify(&best))
        .count()
        == 1;
    let is_only_best = branches
        .iter()
        .filter(|(_, score)| rank(score) == rank(&best))
        .count()
        == 1;
    // Where only a trimmed string's limits fail, the structure is valid and the stage is
    // `business`.
    let is_intended = is_only_in_class || best.schema_failures == 0;
    if !is_intended {
        steps.push(Step::Mismatch(Mismatch::Keyword(keyword)));
    }
    if is_intended || is_only_best {
        steps.push(Step::Apply(branch, None, Some(best)));
    }
}
