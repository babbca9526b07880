//! The subschemas that the root can reach.

use std::ops::Range;

use crate::json::ValueId;
use crate::registry::Registry;
use crate::scope::ScopeId;
use crate::{Keyword, NodeId, SchemaError};

/// Which part of its source a node stands for. `nullable` beside a keyword that may reject null
/// makes the whole an `anyOf` of the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NullablePart {
    Whole,
    WithoutNullable,
    Null,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) source: ValueId,
    pub(crate) part: NullablePart,
    pub(crate) scope: ScopeId,
    pub(crate) keywords: Range<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) keywords: Vec<Keyword>,
}

impl Graph {
    #[inline]
    pub(crate) fn keywords(&self, node: NodeId) -> &[Keyword] {
        let Range { start, end } = self.nodes[node.index()].keywords;
        &self.keywords[start as usize..end as usize]
    }

    /// Fails on a cycle of references that does not pass through a property or an item.
    pub(crate) fn check_cycles(&self, registry: &Registry) -> Result<(), SchemaError> {
        #[derive(Clone, Copy, PartialEq)]
        enum VisitState {
            Unvisited,
            InProgress,
            Done,
        }
        let mut states = vec![VisitState::Unvisited; self.nodes.len()];
        // Each entry is a node, and whether it is being left rather than entered.
        let mut stack = Vec::new();
        let targets = self.keywords.iter().filter_map(|keyword| match keyword {
            Keyword::Ref(target) => Some(*target),
            _ => None,
        });
        for target in targets {
            stack.push((target, false));
            while let Some((node, leaving)) = stack.pop() {
                match states[node.index()] {
                    VisitState::Unvisited => {
                        states[node.index()] = VisitState::InProgress;
                        stack.push((node, true));
                        for keyword in self
                            .keywords(node)
                            .iter()
                            .filter(|keyword| keyword.applies_in_place())
                        {
                            keyword.for_each_child(|child| stack.push((child, false)));
                        }
                    }
                    VisitState::InProgress if leaving => states[node.index()] = VisitState::Done,
                    VisitState::InProgress => {
                        let message = "this schema refers to itself without end; \
                            a recursive $ref must sit inside a property or an item";
                        return Err(registry.error(self.nodes[node.index()].source, message));
                    }
                    VisitState::Done => {}
                }
            }
        }
        Ok(())
    }
}
