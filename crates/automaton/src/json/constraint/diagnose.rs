//! Names the keyword that rejects a prefix, or a whole schema.

use std::sync::Arc;

use maskwright_schema::Keyword;

use super::JsonConstraint;
use crate::compile::locate_keyword;
use crate::error::DeadEnd;
use crate::json::matcher::JsonMatcher;
use crate::logic::KeywordLocation;

impl JsonConstraint {
    /// Where and why `prefix` cannot be the start of an output, if it cannot.
    pub fn diagnose(&self, prefix: &[u8], text: Option<&str>) -> Option<DeadEnd> {
        let taken = |constraint: &JsonConstraint| {
            let record = text.filter(|_| self.needs_text()).map(Arc::from);
            JsonMatcher::new(constraint.clone(), record)
                .map_or(0, |mut matcher| matcher.allowed_prefix(prefix))
        };
        let offset = taken(self);
        (offset < prefix.len()).then(|| DeadEnd {
            offset,
            keyword: self.find_blocking_keyword(|relaxed| taken(relaxed) > offset),
        })
    }

    /// Ignores keywords until `works` returns true, and returns the last one ignored. Ignoring is
    /// monotonic, so this is a binary search. Assertions are ignored first, because they are more
    /// specific than the enclosing applicators.
    pub(super) fn find_blocking_keyword(
        &self,
        works: impl Fn(&JsonConstraint) -> bool,
    ) -> Option<(&'static str, String)> {
        let schema = &self.0.input.schema;
        let mut locations: Vec<(u8, KeywordLocation)> = Vec::new();
        for node in schema.nodes() {
            for (index, keyword) in schema.keywords(node).iter().enumerate() {
                let mut is_applicator = false;
                keyword.for_each_child(|_| is_applicator = true);
                match keyword {
                    Keyword::Not(_) | Keyword::OneOf(_) | Keyword::Contains { .. } => {
                        locations.push((0, (node, index)))
                    }
                    Keyword::Type(_) => locations.push((2, (node, index))),
                    _ if !is_applicator => locations.push((1, (node, index))),
                    _ => {}
                }
            }
        }
        locations.sort_by_key(|&(rank, (node, _))| (rank == 0, rank, std::cmp::Reverse(node)));
        let ends: Vec<usize> = (1..=locations.len()).collect();
        let last = ends.partition_point(|&end| {
            let mut input = self.0.input.clone();
            input
                .lowering_options
                .ignored
                .extend(locations[..end].iter().map(|location| location.1));
            !works(&JsonConstraint::assemble(
                input,
                self.vocabulary(),
                Vec::new(),
                self.needs_text(),
                Default::default(),
            ))
        });
        locations
            .get(last)
            .map(|location| locate_keyword(schema, location.1))
    }
}
