//! Builds the graph by a breadth-first traversal from the root subschema.

use crate::builder::GraphBuilder;
use crate::graph::Graph;
use crate::read::Reader;
use crate::registry::Resolver;
use crate::scope::{ScopeId, Scopes};
use crate::{Keyword, SchemaError, uri};

pub(crate) fn build_graph(resolver: &mut Resolver<'_>) -> Result<Graph, SchemaError> {
    let mut scopes = Scopes::new(&resolver.registry);
    loop {
        let (document_count, ambiguous_name_count) = (
            resolver.registry.documents.len(),
            scopes.ambiguous_name_count(),
        );
        let mut builder = GraphBuilder::new(scopes);
        add_reachable_nodes(&mut builder, resolver)?;
        // A newly loaded document may redeclare a dynamic anchor that was treated as unique.
        if resolver.registry.documents.len() > document_count {
            scopes = Scopes::new(&resolver.registry);
            if scopes.ambiguous_name_count() > ambiguous_name_count {
                continue;
            }
        }
        if builder.has_references {
            builder.graph.check_cycles(&resolver.registry)?;
        }
        return Ok(builder.graph);
    }
}

fn add_reachable_nodes(
    builder: &mut GraphBuilder,
    resolver: &mut Resolver<'_>,
) -> Result<(), SchemaError> {
    let registry = &resolver.registry;
    let value_count = registry.json.len();
    builder.unscoped = vec![0; value_count];
    builder
        .graph
        .nodes
        .reserve((value_count / 6).min(1 << 14) + 2);
    builder
        .graph
        .keywords
        .reserve((value_count / 4).min(1 << 14) + 2);
    builder.get_or_add_node(registry, registry.documents[0].root, ScopeId::default())?;
    let mut node_index = 0;
    while let Some(node) = builder.graph.nodes.get(node_index).cloned() {
        let start = builder.graph.keywords.len() as u32;
        Reader::read(&resolver.registry, builder, &node)?;
        builder.graph.nodes[node_index].keywords = start..builder.graph.keywords.len() as u32;
        while let Some(reference) = builder.pending.pop() {
            let mut target = resolver.resolve(reference.text)?;
            let registry = &resolver.registry;
            if reference.dynamic {
                let name = uri::decode(uri::split(registry.json.text(reference.text)).1);
                target = builder
                    .scopes
                    .resolve_dynamic_reference(node.scope, &name, target, registry);
            }
            builder.unscoped.resize(registry.json.len(), 0);
            builder.graph.keywords[reference.keyword] =
                Keyword::Ref(builder.get_or_add_node(registry, target, node.scope)?);
        }
        node_index += 1;
    }
    Ok(())
}
