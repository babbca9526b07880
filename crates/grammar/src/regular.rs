//! Finds the terminals of a GBNF grammar, which declares none.
//!
//! Each maximal part of a rule without references becomes one pattern, so that the parser runs once
//! per terminal and not once per character. A rule that is a small pattern without a loop is
//! substituted into the rules that use it. One with a loop, such as a string or an identifier, stays
//! a terminal of its own, so that its masks are computed once for all of its uses.

use crate::expression::{Definitions, Expression};
use crate::limits::{MAX_DEPTH, MAX_PATTERN_SIZE};
use crate::pattern::Pattern;

/// The maximum size of a pattern that is substituted for a reference.
const MAX_INLINED_SIZE: usize = 2000;

pub(crate) fn extract_terminals(definitions: &mut Definitions<'_>, start: usize) {
    let mut folder = Folder {
        inlined: vec![None; definitions.entries.len()],
        remaining_size: MAX_PATTERN_SIZE / 4,
    };
    for index in list_in_postorder(definitions, start) {
        let slot = &mut definitions.entries[index].body;
        *slot = slot.take().map(|body| {
            let body = folder.fold(body);
            let pattern = [Side::Right, Side::Left]
                .into_iter()
                .find_map(|side| eliminate_recursion(&body, index, side));
            pattern.map_or(body, Expression::Pattern)
        });
        if let Some(Expression::Pattern(pattern)) = slot
            && !pattern.has_loop
            && pattern.size <= MAX_INLINED_SIZE
            && pattern.depth <= MAX_DEPTH
        {
            folder.inlined[index] = Some(pattern.clone());
        }
    }
}

/// The rules that `start` reaches, each after those that it refers to unless they form a cycle.
fn list_in_postorder(definitions: &Definitions<'_>, start: usize) -> Vec<usize> {
    let mut is_visited = vec![false; definitions.entries.len()];
    let (mut order, mut stack, mut references) = (Vec::new(), vec![(start, false)], Vec::new());
    while let Some((index, is_expanded)) = stack.pop() {
        if is_expanded {
            order.push(index);
        } else if !std::mem::replace(&mut is_visited[index], true) {
            stack.push((index, true));
            if let Some(body) = &definitions.entries[index].body {
                body.collect_references(&mut references);
            }
            stack.extend(references.drain(..).map(|reference| (reference, false)));
        }
    }
    order
}

struct Folder {
    /// For each rule, the pattern that replaces references to it.
    inlined: Vec<Option<Pattern>>,
    /// The budget for all substitutions. Beyond it, references are left to the parser.
    remaining_size: usize,
}

impl Folder {
    fn fold(&mut self, expression: Expression) -> Expression {
        match expression {
            Expression::Reference(index) => match &self.inlined[index] {
                Some(pattern) if pattern.size <= self.remaining_size => {
                    self.remaining_size -= pattern.size;
                    Expression::Pattern(pattern.clone())
                }
                _ => expression,
            },
            Expression::Sequence(parts) => {
                let (mut folded, mut run) = (Vec::new(), Vec::new());
                for part in parts {
                    match self.fold(part) {
                        Expression::Pattern(pattern) => run.push(pattern),
                        other => {
                            if !run.is_empty() {
                                let pattern = Pattern::concatenate(std::mem::take(&mut run));
                                folded.push(Expression::Pattern(pattern));
                            }
                            folded.push(other);
                        }
                    }
                }
                if !run.is_empty() || folded.is_empty() {
                    folded.push(Expression::Pattern(Pattern::concatenate(run)));
                }
                Expression::combine(folded, Expression::Sequence)
            }
            Expression::Alternatives(parts) => {
                let (mut folded, mut patterns) = (Vec::new(), Vec::new());
                for part in parts {
                    match self.fold(part) {
                        Expression::Pattern(pattern) => patterns.push(pattern),
                        other => folded.push(other),
                    }
                }
                if !patterns.is_empty() {
                    folded.push(Expression::Pattern(Pattern::unite(patterns)));
                }
                Expression::combine(folded, Expression::Alternatives)
            }
            Expression::Repeat { inner, min, max } => match self.fold(*inner) {
                Expression::Pattern(pattern) => Expression::Pattern(pattern.repeat(min, max)),
                other => other.repeat((min, max)),
            },
            Expression::Pattern(_) | Expression::Json(..) => expression,
        }
    }
}

/// The end of its alternatives at which a rule refers to itself.
#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

impl Side {
    /// Concatenates `outer` and `inner`, with `inner` on this side.
    fn join(self, outer: Pattern, inner: Pattern) -> Pattern {
        Pattern::concatenate(match self {
            Side::Left => vec![inner, outer],
            Side::Right => vec![outer, inner],
        })
    }
}

/// Applies Arden's rule: `r ::= a r | b` is `a* b`, and `r ::= r a | b` is `b a*`.
fn eliminate_recursion(body: &Expression, rule: usize, side: Side) -> Option<Pattern> {
    if matches!(body, Expression::Pattern(_)) || !is_linear(body, rule, side) {
        return None;
    }
    let (steps, bases) = split_linear(body, side);
    Some(side.join(Pattern::unite(steps).repeat(0, None), Pattern::unite(bases)))
}

/// The pattern and the remainder of a sequence whose remainder is on `side`.
fn split_sequence(parts: &[Expression], side: Side) -> Option<(&Pattern, &Expression)> {
    match (parts, side) {
        ([Expression::Pattern(pattern), remainder], Side::Right)
        | ([remainder, Expression::Pattern(pattern)], Side::Left) => Some((pattern, remainder)),
        _ => None,
    }
}

/// Whether the only references of `expression` are to `rule`, at the `side` of their alternatives.
fn is_linear(expression: &Expression, rule: usize, side: Side) -> bool {
    match expression {
        Expression::Pattern(_) => true,
        Expression::Json(..) => false,
        Expression::Reference(index) => *index == rule,
        Expression::Sequence(parts) => {
            split_sequence(parts, side).is_some_and(|(pattern, rest)| {
                pattern.size <= MAX_INLINED_SIZE && is_linear(rest, rule, side)
            })
        }
        Expression::Alternatives(parts) => parts.iter().all(|part| is_linear(part, rule, side)),
        Expression::Repeat { inner, min, max } => {
            (*min, *max) == (0, Some(1)) && is_linear(inner, rule, side)
        }
    }
}

/// The alternatives of a linear expression: those beside the reference, and those without one.
fn split_linear(expression: &Expression, side: Side) -> (Vec<Pattern>, Vec<Pattern>) {
    let (mut steps, mut bases) = (Vec::new(), Vec::new());
    match expression {
        Expression::Pattern(pattern) => bases.push(pattern.clone()),
        Expression::Reference(_) | Expression::Json(..) => steps.push(Pattern::from_literal("")),
        Expression::Sequence(parts) => {
            if let Some((pattern, remainder)) = split_sequence(parts, side) {
                let (inner_steps, inner_bases) = split_linear(remainder, side);
                for (list, inner) in [(&mut steps, inner_steps), (&mut bases, inner_bases)] {
                    if !inner.is_empty() {
                        list.push(side.join(pattern.clone(), Pattern::unite(inner)));
                    }
                }
            }
        }
        Expression::Alternatives(parts) => {
            for (part_steps, part_bases) in parts.iter().map(|part| split_linear(part, side)) {
                steps.extend(part_steps);
                bases.extend(part_bases);
            }
        }
        Expression::Repeat { inner, .. } => {
            (steps, bases) = split_linear(inner, side);
            bases.push(Pattern::from_literal(""));
        }
    }
    (steps, bases)
}
