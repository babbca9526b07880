//! Appends nodes and keywords to a graph.

use foldhash::HashMap;

use crate::graph::{Graph, Node, NullablePart};
use crate::json::ValueId;
use crate::limits::{MAX_DYNAMIC_BINDINGS, MAX_SUBSCHEMAS};
use crate::registry::Registry;
use crate::scope::{ScopeId, Scopes};
use crate::{Keyword, NodeId, SchemaError};

/// A reference whose target is not resolved yet.
pub(crate) struct PendingReference {
    pub(crate) keyword: usize,
    pub(crate) text: ValueId,
    pub(crate) dynamic: bool,
}

#[derive(Default)]
pub(crate) struct GraphBuilder {
    pub(crate) graph: Graph,
    pub(crate) scopes: Scopes,
    /// For each value, one more than its node in the empty scope, or 0.
    pub(crate) unscoped: Vec<u32>,
    scoped: HashMap<(ValueId, ScopeId), NodeId>,
    pub(crate) pending: Vec<PendingReference>,
    pub(crate) has_references: bool,
}

impl GraphBuilder {
    pub(crate) fn new(scopes: Scopes) -> GraphBuilder {
        GraphBuilder {
            scopes,
            ..GraphBuilder::default()
        }
    }

    /// The node of the subschema `source`, reached from a node in `scope`.
    #[inline]
    pub(crate) fn get_or_add_node(
        &mut self,
        registry: &Registry,
        source: ValueId,
        mut scope: ScopeId,
    ) -> Result<NodeId, SchemaError> {
        if self.scopes.ambiguous_name_count() > 0 {
            scope = self.scopes.enter(scope, source, registry).ok_or_else(|| {
                let message = format!("dynamic anchors are bound in more than the limit of {MAX_DYNAMIC_BINDINGS} ways");
                registry.error(source, message)
            })?;
        }
        if scope != ScopeId::default() {
            if let Some(&node) = self.scoped.get(&(source, scope)) {
                return Ok(node);
            }
            let node = self.add_node(source, scope, NullablePart::Whole)?;
            self.scoped.insert((source, scope), node);
            return Ok(node);
        }
        if self.unscoped[source.index()] == 0 {
            self.unscoped[source.index()] =
                self.add_node(source, scope, NullablePart::Whole)?.0 + 1;
        }
        Ok(NodeId(self.unscoped[source.index()] - 1))
    }

    #[inline]
    pub(crate) fn add_node(
        &mut self,
        source: ValueId,
        scope: ScopeId,
        part: NullablePart,
    ) -> Result<NodeId, SchemaError> {
        if self.graph.nodes.len() == MAX_SUBSCHEMAS {
            return Err(SchemaError::at_root(format!(
                "the schema has more than the limit of {MAX_SUBSCHEMAS} subschemas"
            )));
        }
        self.graph.nodes.push(Node {
            source,
            part,
            scope,
            keywords: 0..0,
        });
        Ok(NodeId(self.graph.nodes.len() as u32 - 1))
    }

    /// Adds a keyword to the node that is being read.
    #[inline]
    pub(crate) fn push(&mut self, keyword: Keyword) {
        self.graph.keywords.push(keyword);
    }

    /// Adds a reference to the node that is being read. It is resolved once the node is.
    pub(crate) fn push_reference(&mut self, text: ValueId, dynamic: bool) {
        self.pending.push(PendingReference {
            keyword: self.graph.keywords.len(),
            text,
            dynamic,
        });
        self.has_references = true;
        self.push(Keyword::Never);
    }
}
