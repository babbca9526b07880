//! Properties of each node that follow from the schema's edges.

use maskwright_schema::{Keyword, NodeId, Schema};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NodeProperties {
    /// Reached by more than one edge. Every cycle and every diamond passes through such a node.
    pub is_shared: bool,
    /// `x-trim` is here, or in a subschema that always applies here.
    pub has_trim: bool,
    /// The longest chain of subschemas that apply to the same value, this one included.
    pub max_chain_length: usize,
}

/// The properties of each node, indexed by id.
pub(crate) fn compute_node_properties(schema: &Schema) -> Vec<NodeProperties> {
    let mut node_properties = vec![NodeProperties::default(); schema.node_count()];
    let mut reached = vec![false; node_properties.len()];
    reached[schema.root().index()] = true;
    for keyword in schema.nodes().flat_map(|node| schema.keywords(node)) {
        keyword.for_each_child(|child| {
            node_properties[child.index()].is_shared |=
                std::mem::replace(&mut reached[child.index()], true);
        });
    }
    for node in schema.nodes() {
        compute_node(schema, node, &mut node_properties);
    }
    node_properties
}

/// In-place edges form no cycle, since the loader rejects one.
fn compute_node(
    schema: &Schema,
    node: NodeId,
    node_properties: &mut [NodeProperties],
) -> NodeProperties {
    let mut properties = node_properties[node.index()];
    if properties.max_chain_length > 0 {
        return properties;
    }
    properties.max_chain_length = 1;
    for keyword in schema.keywords(node) {
        properties.has_trim |= matches!(keyword, Keyword::Trim);
        if keyword.applies_in_place() {
            keyword.for_each_child(|child| {
                let child = with_stack_growth(|| compute_node(schema, child, node_properties));
                properties.max_chain_length =
                    properties.max_chain_length.max(child.max_chain_length + 1);
                properties.has_trim |=
                    child.has_trim && matches!(keyword, Keyword::Ref(_) | Keyword::AllOf(_));
            });
        }
    }
    node_properties[node.index()] = properties;
    properties
}

/// Runs one level of a recursion of input-dependent depth, on a new stack segment if necessary.
pub(crate) fn with_stack_growth<T>(function: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, function)
}
