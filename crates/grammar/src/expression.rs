//! The syntax tree that the GBNF and Lark parsers share.

use std::sync::Arc;

use foldhash::HashMap;
use maskwright_schema::Schema;

use crate::pattern::Pattern;

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    Pattern(Pattern),
    /// A JSON value, and the offset of its `%json`.
    Json(Arc<Schema>, usize),
    /// An index into [`Definitions::entries`].
    Reference(usize),
    /// With no parts, the empty string.
    Sequence(Vec<Expression>),
    Alternatives(Vec<Expression>),
    Repeat {
        inner: Box<Expression>,
        min: u32,
        max: Option<u32>,
    },
}

impl Expression {
    /// Applies `build` to `parts`, unless there is exactly one.
    pub fn combine(
        mut parts: Vec<Expression>,
        build: fn(Vec<Expression>) -> Expression,
    ) -> Expression {
        if parts.len() == 1 {
            parts.remove(0)
        } else {
            build(parts)
        }
    }

    pub fn repeat(self, (min, max): (u32, Option<u32>)) -> Expression {
        Expression::Repeat {
            inner: Box::new(self),
            min,
            max,
        }
    }

    pub fn collect_references(&self, references: &mut Vec<usize>) {
        match self {
            Expression::Pattern(_) | Expression::Json(..) => {}
            Expression::Reference(index) => references.push(*index),
            Expression::Sequence(parts) | Expression::Alternatives(parts) => parts
                .iter()
                .for_each(|part| part.collect_references(references)),
            Expression::Repeat { inner, .. } => inner.collect_references(references),
        }
    }
}

/// A named rule or terminal.
pub(crate) struct Entry<'a> {
    pub name: &'a str,
    /// The offset of its definition, or of its first use while it is undefined.
    pub offset: usize,
    pub body: Option<Expression>,
}

/// The names of a grammar, in order of first occurrence.
#[derive(Default)]
pub(crate) struct Definitions<'a> {
    pub entries: Vec<Entry<'a>>,
    indices: HashMap<&'a str, usize>,
}

impl<'a> Definitions<'a> {
    pub fn intern_name(&mut self, name: &'a str, offset: usize) -> usize {
        *self.indices.entry(name).or_insert_with(|| {
            self.entries.push(Entry {
                name,
                offset,
                body: None,
            });
            self.entries.len() - 1
        })
    }

    /// Returns whether `name` was undefined.
    pub fn define(&mut self, name: &'a str, offset: usize, body: Expression) -> bool {
        let index = self.intern_name(name, offset);
        let entry = &mut self.entries[index];
        entry.offset = offset;
        entry.body.replace(body).is_none()
    }

    pub fn find_index(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub fn find_undefined(&self) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.body.is_none())
    }
}
