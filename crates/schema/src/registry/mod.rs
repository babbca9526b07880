//! A schema's documents, the resources and anchors in them, and what a reference points at.

mod index;
mod resolve;

use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;

use crate::json::{Json, ValueId};
use crate::limits::{MAX_DOCUMENTS, MAX_TOTAL_URI_BYTES};
use crate::{Dialect, SchemaError, uri};

pub(crate) use resolve::Resolver;

/// A JSON document that the schema is made of.
#[derive(Clone, Debug)]
pub struct Document {
    /// The absolute URI under which it was reached, whatever its `$id` says.
    pub uri: String,
    /// Its name in error messages. Empty for the root document.
    pub name: String,
    pub root: ValueId,
    pub dialect: Dialect,
    /// Whether it is one of the specification's own metaschemas.
    pub standard: bool,
    /// The `file:` URI against which its relative references find files.
    location: Option<String>,
}

/// A run of values with one base URI and one dialect. Regions nest as their values do.
#[derive(Debug)]
struct Region {
    first: ValueId,
    last: ValueId,
    parent: Option<usize>,
    resource: usize,
    dialect: Dialect,
}

/// A schema that has a URI of its own.
#[derive(Debug)]
pub(crate) struct Resource {
    pub(crate) root: ValueId,
    uri: String,
    /// Its `$dynamicAnchor`s, by name. `$recursiveAnchor` has the empty name.
    pub(crate) dynamic_anchors: Vec<(String, ValueId)>,
}

#[derive(Debug, Default)]
pub(crate) struct Registry {
    pub(crate) json: Json,
    /// In the order of their values.
    pub(crate) documents: Vec<Document>,
    /// In the order of their first values.
    regions: Vec<Region>,
    pub(crate) resources: Vec<Resource>,
    /// The resources that a URI names, less the root document, which most schemas never name.
    by_uri: HashMap<String, usize>,
    anchors: HashMap<(usize, String), ValueId>,
    /// A long base makes each short identifier long, so the text's size does not bound this.
    uri_bytes: AtomicUsize,
}

impl Registry {
    /// Parses a document, which must be indexed before the next one is.
    fn parse(&mut self, text: &str) -> Result<ValueId, String> {
        if self.documents.len() == MAX_DOCUMENTS {
            return Err(format!(
                "the schema has more than the limit of {MAX_DOCUMENTS} documents"
            ));
        }
        self.json.parse(text)
    }

    /// The resource that holds a value, and the dialect in effect there.
    #[inline]
    pub(crate) fn get_resource_and_dialect(&self, value: ValueId) -> (usize, Dialect) {
        let mut region =
            &self.regions[self.regions.partition_point(|region| region.first <= value) - 1];
        while let Some(parent) = region.parent.filter(|_| value > region.last) {
            region = &self.regions[parent];
        }
        (region.resource, region.dialect)
    }

    /// The absolute form of `address`, which the string `reference` holds in `resource`.
    fn resolve_uri(
        &self,
        address: &str,
        reference: ValueId,
        resource: usize,
    ) -> Result<String, SchemaError> {
        let uri = uri::resolve(&self.resources[resource].uri, address)
            .map_err(|reason| self.error(reference, reason))?;
        if self.uri_bytes.fetch_add(uri.len(), Ordering::Relaxed) > MAX_TOTAL_URI_BYTES {
            let limit = MAX_TOTAL_URI_BYTES >> 20;
            return Err(self.error(
                reference,
                format!("the schema's URIs add up to more than the limit of {limit} MiB"),
            ));
        }
        Ok(uri)
    }

    fn get_document(&self, value: ValueId) -> &Document {
        &self.documents[self
            .documents
            .partition_point(|document| document.root <= value)
            - 1]
    }

    fn find_by_uri(&self, uri: &str) -> Option<usize> {
        let is_root = uri == self.resources[0].uri || uri == self.documents[0].uri;
        if is_root {
            Some(0)
        } else {
            self.by_uri.get(uri).copied()
        }
    }

    pub(crate) fn pointer(&self, value: ValueId) -> String {
        let document = self.get_document(value);
        let pointer = self.json.pointer(document.root, value);
        if document.name.is_empty() {
            pointer
        } else {
            format!("{}#{pointer}", document.name)
        }
    }

    #[cold]
    pub(crate) fn error(&self, value: ValueId, message: impl Into<String>) -> SchemaError {
        SchemaError {
            pointer: self.pointer(value),
            message: message.into(),
        }
    }

    /// The error for a value that is not what its keyword takes.
    #[cold]
    pub(crate) fn create_mismatch_error(&self, value: ValueId, expected: &str) -> SchemaError {
        self.error(
            value,
            format!("expected {expected}, found {}", self.json.describe(value)),
        )
    }
}
