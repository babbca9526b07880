//! The per-subschema data that a walk reads.

use std::sync::{Arc, OnceLock};

use jsonschema::PatternCache;
use maskwright_schema::{NodeId, Schema};
use rustc_hash::FxHashMap;

use crate::ContractError;
use crate::assertions::NodeAssertions;
use crate::graph::NodeProperties;
use crate::rules::{self, Rule};

/// A schema with the graph properties, rules and assertions of each node.
pub(crate) struct PreparedSchema {
    pub schema: Arc<Schema>,
    pub node_properties: Vec<NodeProperties>,
    pub rules: FxHashMap<NodeId, Vec<Rule>>,
    /// Indexed by node, and compiled on first use.
    assertions: Vec<OnceLock<NodeAssertions>>,
    patterns: PatternCache,
}

impl PreparedSchema {
    /// `schema` must already have compiled as a whole with `patterns`. Fails on an invalid rule.
    pub fn new(
        schema: Arc<Schema>,
        node_properties: Vec<NodeProperties>,
        patterns: PatternCache,
    ) -> Result<PreparedSchema, ContractError> {
        Ok(PreparedSchema {
            rules: rules::compile_rules(&schema)?,
            assertions: schema.nodes().map(|_| OnceLock::new()).collect(),
            schema,
            node_properties,
            patterns,
        })
    }

    pub fn get_assertions(&self, node: NodeId) -> &NodeAssertions {
        self.assertions[node.index()].get_or_init(|| {
            NodeAssertions::new(&self.schema, node, &self.patterns)
                .expect("each keyword compiled as part of the whole schema")
        })
    }
}
