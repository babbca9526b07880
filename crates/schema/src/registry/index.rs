//! Finds a document's identifiers, anchors and changes of dialect.

use super::{Document, Region, Resolver, Resource};
use crate::json::{Value, ValueId};
use crate::{Dialect, Draft, SchemaError, uri};

/// Metaschemas may extend one another this many times.
const MAX_METASCHEMA_CHAIN: usize = 16;

impl Resolver<'_> {
    /// Adds a document that was just parsed, and returns its root resource.
    pub(super) fn index_document(&mut self, document: Document) -> Result<usize, SchemaError> {
        let (root, dialect) = (document.root, document.dialect);
        let registry = &mut self.registry;
        let json = &registry.json;
        // Most documents name nothing below their root, and are not walked.
        let has_nested_identifiers = json.iter_nested_members(root).any(|(key, value)| {
            matches!(
                json.key(key),
                b"$id" | b"id" | b"$anchor" | b"$dynamicAnchor" | b"$schema"
            ) && json.string(value).is_some()
        });
        let (resource, region) = (registry.resources.len(), registry.regions.len());
        if resource > 0 {
            registry.by_uri.insert(document.uri.clone(), resource);
        }
        let last = json.find_last_descendant(root);
        registry.regions.push(Region {
            first: root,
            last,
            parent: None,
            resource,
            dialect,
        });
        registry.resources.push(Resource {
            root,
            uri: document.uri.clone(),
            dynamic_anchors: Vec::new(),
        });
        registry.documents.push(document);
        let position = registry.documents.len() - 1;

        let mut pending = Vec::new();
        let mut next = Some((root, region));
        let mut indexed = Ok(());
        while let Some((schema, parent)) = next {
            match self.index_subschema(schema, parent) {
                Ok(region) if has_nested_identifiers => {
                    self.for_each_subschema(schema, |child| pending.push((child, region)))
                }
                Ok(_) => {}
                Err(error) => {
                    indexed = Err(error);
                    break;
                }
            }
            next = pending.pop();
        }
        self.registry.documents[position].dialect = self.registry.regions[region].dialect;
        self.order_regions(region);
        indexed.map(|()| resource)
    }

    /// Reading a metaschema in the middle of a document puts its regions among the document's.
    fn order_regions(&mut self, from: usize) {
        let regions = &mut self.registry.regions;
        if self.metaschema_depth > 0 || regions[from..].is_sorted_by_key(|region| region.first) {
            return;
        }
        let region_starts: Vec<_> = regions.iter().map(|region| region.first).collect();
        regions.sort_by_key(|region| region.first);
        for index in from..regions.len() {
            let parent = regions[index].parent;
            regions[index].parent = parent
                .map(|old| regions.partition_point(|region| region.first < region_starts[old]));
        }
    }

    /// Visits the values in subschema positions, last first.
    fn for_each_subschema(&self, schema: ValueId, mut visit: impl FnMut(ValueId)) {
        let json = &self.registry.json;
        for &(key, value) in json.members(schema).iter().rev() {
            match json.key(key) {
                b"properties" | b"patternProperties" | b"$defs" | b"definitions"
                | b"dependencies" | b"dependentSchemas" => json
                    .members(value)
                    .iter()
                    .rev()
                    .for_each(|member| visit(member.1)),
                b"allOf" | b"anyOf" | b"oneOf" | b"prefixItems" | b"items" => {
                    json.items(value).iter().rev().copied().for_each(&mut visit);
                    visit(value);
                }
                b"additionalItems"
                | b"additionalProperties"
                | b"contains"
                | b"contentSchema"
                | b"if"
                | b"then"
                | b"else"
                | b"not"
                | b"propertyNames"
                | b"unevaluatedItems"
                | b"unevaluatedProperties" => visit(value),
                _ => {}
            }
        }
    }

    /// Records what one subschema declares, and returns the region of what it holds.
    fn index_subschema(&mut self, schema: ValueId, parent: usize) -> Result<usize, SchemaError> {
        let Region {
            first,
            mut resource,
            dialect: outer,
            ..
        } = self.registry.regions[parent];
        let is_root = first == schema;
        let mut dialect = outer;
        if let Some(name) = self.registry.json.get(schema, "$schema") {
            let is_resource = is_root || self.registry.json.get(schema, "$id").is_some();
            match self
                .registry
                .json
                .string(name)
                .and_then(Dialect::from_known_uri)
            {
                Some(known) => dialect = known,
                None if is_resource => dialect = self.load_custom_dialect(name, resource)?,
                None => {}
            }
        }

        let registry = &mut self.registry;
        let json = &registry.json;
        let text = |keyword| {
            json.get(schema, keyword)
                .and_then(|value| Some((value, json.string(value)?)))
        };
        // Up to draft 7 a `$ref` hides its siblings. A document keeps its name regardless.
        let hidden =
            || !is_root && dialect.draft <= Draft::Draft7 && json.get(schema, "$ref").is_some();
        let mut anchors = [None; 3];
        if let Some((value, id)) = text(dialect.draft.id_keyword()).filter(|_| !hidden()) {
            let (address, fragment) = uri::split(id);
            anchors[0] = Some(fragment).filter(|name| !name.is_empty() && !name.starts_with('/'));
            let base = &registry.resources[resource].uri;
            let uri = match address {
                "" => None,
                _ => Some(registry.resolve_uri(address, value, resource)?),
            };
            if let Some(uri) = uri.filter(|uri| uri != base) {
                if !is_root {
                    resource = registry.resources.len();
                    registry.resources.push(Resource {
                        root: schema,
                        uri: String::new(),
                        dynamic_anchors: Vec::new(),
                    });
                }
                if resource > 0 {
                    registry.by_uri.entry(uri.clone()).or_insert(resource);
                }
                registry.resources[resource].uri = uri;
            }
        }

        let current_resource = &mut registry.resources[resource];
        if dialect.draft >= Draft::Draft2019 {
            anchors[1] = text("$anchor").map(|found| found.1);
        }
        if dialect.draft == Draft::Draft2020 {
            anchors[2] = text("$dynamicAnchor")
                .map(|found| found.1)
                .filter(|name| !name.is_empty());
            current_resource
                .dynamic_anchors
                .extend(anchors[2].map(|name| (name.to_owned(), schema)));
        } else if dialect.draft == Draft::Draft2019
            && current_resource.root == schema
            && let Some(Value::Bool(true)) = json
                .get(schema, "$recursiveAnchor")
                .map(|flag| json.value(flag))
        {
            current_resource
                .dynamic_anchors
                .push((String::new(), schema));
        }
        for name in anchors.into_iter().flatten() {
            registry
                .anchors
                .entry((resource, name.to_owned()))
                .or_insert(schema);
        }

        if is_root {
            registry.regions[parent].dialect = dialect;
        } else if dialect != outer || resource != registry.regions[parent].resource {
            let last = json.find_last_descendant(schema);
            registry.regions.push(Region {
                first: schema,
                last,
                parent: Some(parent),
                resource,
                dialect,
            });
            return Ok(registry.regions.len() - 1);
        }
        Ok(parent)
    }

    /// The dialect of a `$schema` that names no draft: that of the metaschema, with its
    /// `$vocabulary`.
    fn load_custom_dialect(
        &mut self,
        name: ValueId,
        resource: usize,
    ) -> Result<Dialect, SchemaError> {
        let Some(address) = self
            .registry
            .json
            .string(name)
            .map(|text| uri::split(text).0.to_owned())
        else {
            return Err(self
                .registry
                .create_mismatch_error(name, "the URI of a draft"));
        };
        let unknown = |resolver: &Self| {
            let found = resolver.registry.json.describe(name);
            let hint = format!(
                "use drafts 4 to 2020-12, such as \"{}\", or supply that metaschema",
                Draft::Draft2020.uri()
            );
            resolver
                .registry
                .error(name, format!("{found} is not a known draft; {hint}"))
        };
        if self.metaschema_depth == MAX_METASCHEMA_CHAIN {
            return Err(unknown(self));
        }
        self.metaschema_depth += 1;
        let found = self.find_resource(&address, name, resource);
        self.metaschema_depth -= 1;
        let Some(found) = found.ok().filter(|found| *found != resource) else {
            return Err(unknown(self));
        };
        let (registry, json) = (&self.registry, &self.registry.json);
        let metaschema = registry.resources[found].root;
        let dialect = registry.get_document(metaschema).dialect;
        let Some(listed) = json
            .get(metaschema, "$vocabulary")
            .filter(|_| dialect.draft >= Draft::Draft2019)
        else {
            return Ok(dialect);
        };
        let vocabularies = (json.members(listed).iter()).map(|&(uri, required)| {
            (
                json.text(uri),
                matches!(json.value(required), Value::Bool(true)),
            )
        });
        dialect
            .restrict(vocabularies)
            .map_err(|reason| registry.error(name, reason))
    }
}
