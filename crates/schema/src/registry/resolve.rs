//! Follows references, and loads the documents that they reach.

use std::borrow::Cow;

use super::{Document, Registry};
use crate::error::find_closest_name;
use crate::json::{Value, ValueId};
use crate::source::{self, Directory};
use crate::{Config, Dialect, Draft, SchemaError, uri};

/// A registry that is still being filled.
pub(crate) struct Resolver<'a> {
    pub(crate) registry: Registry,
    config: &'a Config,
    directory: Option<Directory>,
    /// The absolute URI of each supplied document that is not loaded yet. Filled on first need.
    supplied: Option<Vec<Option<String>>>,
    /// How many metaschemas are being read, one for the other.
    pub(super) metaschema_depth: usize,
}

impl<'a> Resolver<'a> {
    /// Loads the root document, which is the file at `location` if it is one.
    pub(crate) fn new(
        text: &str,
        config: &'a Config,
        directory: Option<Directory>,
        location: Option<String>,
    ) -> Result<Resolver<'a>, SchemaError> {
        let mut registry = Registry::default();
        let root = registry.parse(text).map_err(SchemaError::at_root)?;
        let location =
            location.or_else(|| directory.as_ref().map(|directory| directory.uri.clone()));
        let uri = location.clone().unwrap_or_else(|| uri::DEFAULT_BASE.into());
        let dialect = Dialect::new(config.draft);
        let mut resolver = Resolver {
            registry,
            config,
            directory,
            supplied: None,
            metaschema_depth: 0,
        };
        resolver.index_document(Document {
            uri,
            name: String::new(),
            root,
            dialect,
            standard: false,
            location,
        })?;
        Ok(resolver)
    }

    /// The value that the string `reference` points at.
    pub(crate) fn resolve(&mut self, reference: ValueId) -> Result<ValueId, SchemaError> {
        let mut resource = self.registry.get_resource_and_dialect(reference).0;
        let text = self.registry.json.text(reference);
        if !text.starts_with('#') {
            let address = uri::split(text).0.to_owned();
            resource = self.find_resource(&address, reference, resource)?;
        }
        let fragment = uri::decode(uri::split(self.registry.json.text(reference)).1);
        if fragment.is_empty() || fragment.starts_with('/') {
            return self
                .follow_pointer(resource, &fragment, reference)
                .or_else(|error| {
                    // Draft 4 bundles name each part with `id` and still point from the file's
                    // root.
                    let is_bundled = self.registry.json.text(reference).starts_with('#')
                        && self.registry.get_resource_and_dialect(reference).1.draft
                            == Draft::Draft4;
                    let file = self
                        .registry
                        .get_resource_and_dialect(self.registry.get_document(reference).root)
                        .0;
                    is_bundled
                        .then(|| self.follow_pointer(file, &fragment, reference).ok())
                        .flatten()
                        .ok_or(error)
                });
        }
        let key = (resource, fragment.into_owned());
        self.registry.anchors.get(&key).copied().ok_or_else(|| {
            let hint = if key.1.contains('/') {
                "; a JSON Pointer starts with \"#/\""
            } else {
                ""
            };
            self.create_unresolved_error(
                reference,
                &format!("there is no anchor {:?}{hint}", key.1),
            )
        })
    }

    fn follow_pointer(
        &self,
        resource: usize,
        pointer: &str,
        reference: ValueId,
    ) -> Result<ValueId, SchemaError> {
        let json = &self.registry.json;
        let mut current = self.registry.resources[resource].root;
        for segment in pointer.split('/').skip(1) {
            let name: Cow<'_, str> = referencing::unescape_segment(segment);
            let next = match json.value(current) {
                Value::Array(items) => {
                    referencing::parse_index(&name).and_then(|index| items.get(index).copied())
                }
                _ => json.get(current, &name),
            };
            current = next.ok_or_else(|| {
                let parent_pointer = self.registry.pointer(current);
                let parent_pointer = if parent_pointer.is_empty() {
                    "the root"
                } else {
                    &parent_pointer
                };
                let keys = json
                    .members(current)
                    .iter()
                    .map(|member| json.text(member.0));
                let hint =
                    find_closest_name(&name, keys).map(|key| format!("; did you mean {key:?}?"));
                self.create_unresolved_error(
                    reference,
                    &format!(
                        "{parent_pointer} has no {name:?}{}",
                        hint.unwrap_or_default()
                    ),
                )
            })?;
        }
        match json.value(current) {
            Value::Object(_) | Value::Bool(_) => Ok(current),
            _ => Err(self.create_unresolved_error(
                reference,
                &format!("it points at {}, not at a schema", json.describe(current)),
            )),
        }
    }

    /// The resource at `address`, which `reference` holds in the resource `from`.
    pub(super) fn find_resource(
        &mut self,
        address: &str,
        reference: ValueId,
        from: usize,
    ) -> Result<usize, SchemaError> {
        if address.is_empty() {
            return Ok(from);
        }
        let uri = self.registry.resolve_uri(address, reference, from)?;
        if let Some(resource) = self.registry.find_by_uri(&uri) {
            return Ok(resource);
        }
        if let Some(index) = self
            .get_supplied_uris()
            .iter()
            .position(|other| other.as_ref() == Some(&uri))
        {
            return self.load_supplied(index);
        }
        if let Some(text) = source::get_metaschema(&uri) {
            return self.load(&text, uri.clone(), uri, None, true);
        }
        // A supplied document may be identified by its `$id`, or embed the resource.
        for index in 0..self.config.documents.len() {
            if self.get_supplied_uris()[index].is_some()
                && self.load_supplied(index).is_ok()
                && let Some(resource) = self.registry.find_by_uri(&uri)
            {
                return Ok(resource);
            }
        }
        let (Some(directory), Some(location)) = (
            &self.directory,
            self.find_file_uri(&uri, address, reference),
        ) else {
            let reason = match self.directory {
                Some(_) => {
                    "the network is never used; save that document beside the schema and refer to it by its file name"
                }
                None => "no such document was supplied, and no file or URL is read",
            };
            return Err(self.create_unresolved_error(reference, reason));
        };
        let (name, text) = directory
            .read(&location)
            .map_err(|reason| self.create_unresolved_error(reference, &reason))?;
        self.load(&text, uri, name, Some(location), false)
    }

    /// The `file:` URI of a reference. A relative reference resolves against its own file,
    /// regardless of `$id`; an absolute one maps to a file if it is under the directory of the
    /// root's `$id`.
    fn find_file_uri(&self, uri: &str, address: &str, reference: ValueId) -> Option<String> {
        let beside_root = uri
            .strip_prefix(uri::directory(&self.registry.resources[0].uri))
            .and_then(|name| {
                Some(format!(
                    "{}{name}",
                    uri::directory(self.registry.documents[0].location.as_ref()?)
                ))
            });
        let from_file = || {
            uri::resolve(
                self.registry.get_document(reference).location.as_ref()?,
                address,
            )
            .ok()
        };
        let is_file = |location: &String| location.starts_with("file:");
        from_file().filter(is_file).or(beside_root)
    }

    fn get_supplied_uris(&mut self) -> &mut [Option<String>] {
        let base = &self.registry.resources[0].uri;
        self.supplied.get_or_insert_with(|| {
            self.config
                .documents
                .iter()
                .map(|(name, _)| uri::resolve(base, uri::split(name).0).ok())
                .collect()
        })
    }

    fn load_supplied(&mut self, index: usize) -> Result<usize, SchemaError> {
        let (name, text) = &self.config.documents[index];
        let uri = self.get_supplied_uris()[index].take().unwrap_or_default();
        let loaded = self.load(text, uri.clone(), name.clone(), None, false);
        if loaded.is_err() {
            // A reference to it must report the same error.
            self.registry.by_uri.remove(&uri);
            self.get_supplied_uris()[index] = Some(uri);
        }
        loaded
    }

    fn load(
        &mut self,
        text: &str,
        uri: String,
        name: String,
        location: Option<String>,
        standard: bool,
    ) -> Result<usize, SchemaError> {
        let root = (self.registry.parse(text)).map_err(|message| SchemaError {
            pointer: name.clone(),
            message,
        })?;
        let dialect = self.registry.documents[0].dialect;
        self.index_document(Document {
            uri,
            name,
            root,
            dialect,
            standard,
            location,
        })
    }

    #[cold]
    fn create_unresolved_error(&self, reference: ValueId, reason: &str) -> SchemaError {
        let text = self.registry.json.describe(reference);
        self.registry
            .error(reference, format!("cannot resolve {text}: {reason}"))
    }
}
