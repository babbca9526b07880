//! The interned string literals of a schema: keys and enum values.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::support::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Name(pub u32);

#[derive(Default)]
pub(crate) struct Names {
    text: String,
    spans: Vec<Span>,
    index: HashTable<u32>,
    hasher: RandomState,
}

impl Names {
    pub fn with_capacity(count: usize) -> Names {
        Names {
            text: String::with_capacity(count * 12),
            spans: Vec::with_capacity(count),
            index: HashTable::with_capacity(count),
            hasher: RandomState::default(),
        }
    }

    pub fn intern(&mut self, name: &str) -> Name {
        let Names {
            text,
            spans,
            index,
            hasher,
        } = self;
        let of = |&id: &u32| &text[spans[id as usize].range()];
        match index.entry(
            hasher.hash_one(name),
            |id| of(id) == name,
            |id| hasher.hash_one(of(id)),
        ) {
            Entry::Occupied(entry) => Name(*entry.get()),
            Entry::Vacant(entry) => {
                entry.insert(spans.len() as u32);
                spans.push(Span::new(text.len(), text.len() + name.len()));
                text.push_str(name);
                Name(spans.len() as u32 - 1)
            }
        }
    }

    pub fn text(&self, name: Name) -> &str {
        &self.text[self.spans[name.0 as usize].range()]
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.spans.len() * 16
    }
}
