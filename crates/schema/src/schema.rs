//! A loaded schema and its accessors.

use std::path::Path;

use crate::graph::Graph;
use crate::registry::{Registry, Resolver};
use crate::source::{self, Directory};
use crate::traverse::build_graph;
use crate::{Config, Dialect, Document, Keyword, NodeId, SchemaError, Value, ValueId, read};

/// A loaded schema: every subschema that the root can reach, with references resolved.
#[derive(Debug)]
pub struct Schema {
    registry: Registry,
    graph: Graph,
    max_bytes: Option<u64>,
    examples: Option<ValueId>,
}

impl Schema {
    /// Loads a schema from JSON text.
    pub fn parse(text: &str, config: &Config) -> Result<Schema, SchemaError> {
        let directory = config
            .directory
            .as_deref()
            .map(Directory::open)
            .transpose()
            .map_err(SchemaError::at_root)?;
        Schema::load(Resolver::new(text, config, directory, None)?)
    }

    /// Loads a schema from a JSON or YAML file, in UTF-8 or UTF-16 with a byte-order mark. Errors do not repeat
    /// the path.
    pub fn from_file(path: &Path, config: &Config) -> Result<Schema, SchemaError> {
        let text = source::read_json(path).map_err(SchemaError::at_root)?;
        let open = |directory| Directory::open(directory).map_err(SchemaError::at_root);
        let own = open(path.parent().unwrap_or(path))?;
        let location = own.get_file_uri(path);
        let directory = config.directory.as_deref().map_or(Ok(own), open)?;
        Schema::load(Resolver::new(
            &text,
            config,
            Some(directory),
            Some(location),
        )?)
    }

    fn load(mut resolver: Resolver<'_>) -> Result<Schema, SchemaError> {
        let graph = build_graph(&mut resolver)?;
        let registry = resolver.registry;
        let (json, root) = (&registry.json, registry.documents[0].root);
        let max_bytes = json.get(root, "x-max-bytes").map(|limit| {
            let bytes = if let Value::Number(digits) = json.value(limit) {
                read::parse_count(digits)
            } else {
                None
            };
            bytes.filter(|bytes| *bytes > 0).ok_or_else(|| {
                registry.create_mismatch_error(limit, "a number of bytes, 1 or more")
            })
        });
        let max_bytes = max_bytes.transpose()?;
        let examples = json.get(root, "x-examples");
        Ok(Schema {
            registry,
            graph,
            max_bytes,
            examples,
        })
    }

    pub fn root(&self) -> NodeId {
        NodeId(0)
    }

    /// The number of subschemas.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.graph.nodes.len()
    }

    /// Every subschema, the root first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + use<> {
        (0..self.node_count() as u32).map(NodeId)
    }

    /// The node's keywords in written order. Empty for the schema `true`.
    #[inline]
    pub fn keywords(&self, node: NodeId) -> &[Keyword] {
        self.graph.keywords(node)
    }

    /// The JSON that the node was read from, for annotations. Nodes may share it: under different
    /// dynamic scopes, or as the parts of a `nullable` schema.
    #[inline]
    pub fn source(&self, node: NodeId) -> ValueId {
        self.graph.nodes[node.index()].source
    }

    /// The dialect in which the node was read.
    pub fn dialect(&self, node: NodeId) -> Dialect {
        self.registry.get_resource_and_dialect(self.source(node)).1
    }

    /// The node's JSON Pointer, after its document's name and `#` unless that is the root document.
    pub fn pointer(&self, node: NodeId) -> String {
        self.pointer_of(self.source(node))
    }

    /// Any value's JSON Pointer, as [`Schema::pointer`] writes it.
    pub fn pointer_of(&self, value: ValueId) -> String {
        self.registry.pointer(value)
    }

    /// The root document, then each one that was loaded for a reference.
    pub fn documents(&self) -> &[Document] {
        &self.registry.documents
    }

    /// The root's `x-max-bytes`.
    pub fn max_bytes(&self) -> Option<u64> {
        self.max_bytes
    }

    /// The root's `x-examples`: each one's `text` and `expected` value. Other tools give that
    /// keyword other shapes, so it is checked here and not when the schema is loaded.
    pub fn examples(&self) -> Result<Vec<(&str, ValueId)>, SchemaError> {
        let Some(examples) = self.examples else {
            return Ok(Vec::new());
        };
        let Value::Array(examples) = self.value(examples) else {
            return Err(self
                .registry
                .create_mismatch_error(examples, "an array of examples"));
        };
        let read = |example| {
            Some((
                self.registry.json.string(self.get(example, "text")?)?,
                self.get(example, "expected")?,
            ))
        };
        let malformed = |example| {
            self.registry
                .error(example, r#"expected {"text": "...", "expected": ...}"#)
        };
        examples
            .iter()
            .map(|&example| read(example).ok_or_else(|| malformed(example)))
            .collect()
    }

    #[inline]
    pub fn value(&self, value: ValueId) -> Value<'_> {
        self.registry.json.value(value)
    }

    /// A string's content or a number's digits; empty for other values.
    #[inline]
    pub fn text(&self, value: ValueId) -> &str {
        self.registry.json.text(value)
    }

    /// An array's items; empty for other values.
    #[inline]
    pub fn items(&self, value: ValueId) -> &[ValueId] {
        self.registry.json.items(value)
    }

    /// An object's keys and values; empty for other values.
    #[inline]
    pub fn members(&self, value: ValueId) -> &[(ValueId, ValueId)] {
        self.registry.json.members(value)
    }

    /// An object's member.
    #[inline]
    pub fn get(&self, object: ValueId, key: &str) -> Option<ValueId> {
        self.registry.json.get(object, key)
    }

    /// The value as one line of compact JSON, with every digit.
    pub fn to_json(&self, value: ValueId) -> String {
        self.registry.json.write(value)
    }
}
