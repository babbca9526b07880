//! Dynamic scopes: what `$dynamicRef` and `$recursiveRef` mean on one path from the root.
//!
//! A scope binds each anchor's name to its outermost declaration on the path. A subschema that is
//! reached under two scopes becomes two nodes, so every reference has one target. Only names with
//! several declarations are bound, since the others resolve alike everywhere.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::json::ValueId;
use crate::limits::MAX_DYNAMIC_BINDINGS;
use crate::registry::Registry;

/// The default is the scope that binds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(u32);

type Bindings = BTreeMap<usize, ValueId>;

#[derive(Debug, Default)]
pub(crate) struct Scopes {
    /// A number for each name that is declared more than once.
    ambiguous_names: HashMap<String, usize>,
    /// Each scope but the empty one.
    bindings: Vec<Bindings>,
    interned: HashMap<Bindings, ScopeId>,
    entered: HashMap<(ScopeId, usize), ScopeId>,
    binding_count: usize,
}

impl Scopes {
    pub(crate) fn new(registry: &Registry) -> Scopes {
        let mut counts = BTreeMap::<&str, usize>::new();
        for (name, _) in registry
            .resources
            .iter()
            .flat_map(|resource| &resource.dynamic_anchors)
        {
            *counts.entry(name).or_default() += 1;
        }
        let names = counts
            .into_iter()
            .filter(|(_, count)| *count > 1)
            .map(|(name, _)| name.to_owned());
        Scopes {
            ambiguous_names: names.zip(0..).collect(),
            ..Scopes::default()
        }
    }

    /// How many names are bound differently on different paths.
    pub(crate) fn ambiguous_name_count(&self) -> usize {
        self.ambiguous_names.len()
    }

    /// The scope inside the resource that holds `value`, or `None` past the limit.
    pub(crate) fn enter(
        &mut self,
        scope: ScopeId,
        value: ValueId,
        registry: &Registry,
    ) -> Option<ScopeId> {
        let resource = registry.get_resource_and_dialect(value).0;
        let anchors = &registry.resources[resource].dynamic_anchors;
        if anchors.is_empty() {
            return Some(scope);
        }
        if let Some(&inner) = self.entered.get(&(scope, resource)) {
            return Some(inner);
        }
        let mut bindings = self.get_bindings(scope).cloned().unwrap_or_default();
        for (name, target) in anchors {
            if let Some(&name) = self.ambiguous_names.get(name) {
                bindings.entry(name).or_insert(*target);
            }
        }
        self.binding_count += bindings.len();
        if self.binding_count > MAX_DYNAMIC_BINDINGS {
            return None;
        }
        let inner = match bindings.is_empty() {
            true => scope,
            false => *self
                .interned
                .entry(bindings)
                .or_insert_with_key(|bindings| {
                    self.bindings.push(bindings.clone());
                    ScopeId(self.bindings.len() as u32)
                }),
        };
        self.entered.insert((scope, resource), inner);
        Some(inner)
    }

    /// Where a dynamic reference to `name` leads, given where it would lead as a `$ref`.
    pub(crate) fn resolve_dynamic_reference(
        &self,
        scope: ScopeId,
        name: &str,
        target: ValueId,
        registry: &Registry,
    ) -> ValueId {
        let anchors =
            &registry.resources[registry.get_resource_and_dialect(target).0].dynamic_anchors;
        let outermost = self
            .ambiguous_names
            .get(name)
            .and_then(|name| self.get_bindings(scope)?.get(name));
        let is_dynamic = || {
            anchors
                .iter()
                .any(|anchor| anchor.1 == target && anchor.0 == name)
        };
        outermost
            .copied()
            .filter(|_| is_dynamic())
            .unwrap_or(target)
    }

    fn get_bindings(&self, scope: ScopeId) -> Option<&Bindings> {
        self.bindings.get((scope.0 as usize).checked_sub(1)?)
    }
}
