//! The JSON of all of a schema's documents, in one arena.
//!
//! Values are numbered in written order, so a container comes before all that it holds and a
//! member's value directly follows its key. That is how a value's path is found without links to
//! parents.

mod parse;
mod write;

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A JSON value in one of the schema's documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(u32);

impl ValueId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A borrowed view of one JSON value.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    /// The number as written, with every digit.
    Number(&'a str),
    String(&'a str),
    Array(&'a [ValueId]),
    /// Keys and values, in written order.
    Object(&'a [(ValueId, ValueId)]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Null,
    False,
    True,
    Number,
    String,
    Array,
    Object,
}

/// A value's range in the buffer that its kind implies.
#[derive(Clone, Copy, Debug)]
struct Slot {
    kind: Kind,
    start: u32,
    end: u32,
}

impl Slot {
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// An object with more members than this is searched through [`Json::keys`].
const MAX_LINEAR_SEARCH_MEMBERS: usize = 12;

#[derive(Debug, Default)]
pub(crate) struct Json {
    /// Each document's text, followed by those of its strings that had escapes, decoded.
    text: String,
    /// The bytes of `text` that are documents.
    source_bytes: usize,
    slots: Vec<Slot>,
    items: Vec<ValueId>,
    members: Vec<(ValueId, ValueId)>,
    /// An object and a key, for each member of a wide object.
    keys: HashTable<(ValueId, ValueId)>,
    hasher: RandomState,
}

impl Json {
    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub(crate) fn value(&self, value: ValueId) -> Value<'_> {
        let slot = self.slots[value.index()];
        match slot.kind {
            Kind::Null => Value::Null,
            Kind::False => Value::Bool(false),
            Kind::True => Value::Bool(true),
            Kind::Number => Value::Number(&self.text[slot.range()]),
            Kind::String => Value::String(&self.text[slot.range()]),
            Kind::Array => Value::Array(&self.items[slot.range()]),
            Kind::Object => Value::Object(&self.members[slot.range()]),
        }
    }

    #[inline]
    pub(crate) fn text(&self, value: ValueId) -> &str {
        let slot = self.slots[value.index()];
        match slot.kind {
            Kind::Number | Kind::String => &self.text[slot.range()],
            _ => "",
        }
    }

    #[inline]
    pub(crate) fn string(&self, value: ValueId) -> Option<&str> {
        let slot = self.slots[value.index()];
        (slot.kind == Kind::String).then(|| &self.text[slot.range()])
    }

    #[inline]
    pub(crate) fn items(&self, value: ValueId) -> &[ValueId] {
        let slot = self.slots[value.index()];
        if slot.kind == Kind::Array {
            &self.items[slot.range()]
        } else {
            &[]
        }
    }

    #[inline]
    pub(crate) fn members(&self, value: ValueId) -> &[(ValueId, ValueId)] {
        let slot = self.slots[value.index()];
        if slot.kind == Kind::Object {
            &self.members[slot.range()]
        } else {
            &[]
        }
    }

    /// A key's bytes, without the checks that make them a `str`.
    #[inline]
    pub(crate) fn key(&self, key: ValueId) -> &[u8] {
        &self.text.as_bytes()[self.slots[key.index()].range()]
    }

    #[inline]
    pub(crate) fn get(&self, object: ValueId, name: &str) -> Option<ValueId> {
        let (members, name) = (self.members(object), name.as_bytes());
        if members.len() <= MAX_LINEAR_SEARCH_MEMBERS {
            return members
                .iter()
                .find(|(key, _)| self.key(*key) == name)
                .map(|member| member.1);
        }
        let hash = self.hasher.hash_one((object, name));
        let found = self.keys.find(hash, |&(owner, key)| {
            owner == object && self.key(key) == name
        });
        found.map(|(_, key)| ValueId(key.0 + 1))
    }

    /// The members of every object inside `root`, which is the document parsed last.
    pub(crate) fn iter_nested_members(
        &self,
        root: ValueId,
    ) -> impl Iterator<Item = (ValueId, ValueId)> {
        let end = self.members.len() - self.members(root).len();
        self.members[..end]
            .iter()
            .rev()
            .copied()
            .take_while(move |(key, _)| *key > root)
    }

    /// The last value inside `value`, or itself.
    pub(crate) fn find_last_descendant(&self, mut value: ValueId) -> ValueId {
        loop {
            match (self.items(value).last(), self.members(value).last()) {
                (Some(&last), _) | (_, Some(&(_, last))) => value = last,
                (None, None) => return value,
            }
        }
    }

    /// The JSON Pointer from `root` to `target`, which lies inside it.
    pub(crate) fn pointer(&self, root: ValueId, target: ValueId) -> String {
        let (mut pointer, mut current) = (String::new(), root);
        while current < target {
            if let Value::Object(members) = self.value(current) {
                let (key, value) = members[members.partition_point(|(key, _)| *key <= target) - 1];
                pointer += &crate::pointer::Key(self.text(key)).to_string();
                current = value;
            } else {
                let items = self.items(current);
                let index = items.partition_point(|item| *item <= target) - 1;
                pointer += &format!("/{index}");
                current = items[index];
            }
        }
        pointer
    }
}
