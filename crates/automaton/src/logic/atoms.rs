//! The structured operands of formulas: per-type splits, object constraints and plain arrays.

use super::names::Name;
use super::term::Term;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Split {
    /// `null`, `false` and `true`, a bit each.
    pub literals: u8,
    pub number: Term,
    pub string: Term,
    pub array: Term,
    pub object: Term,
}

impl Split {
    pub const LITERALS: [&'static str; 3] = ["null", "false", "true"];
    pub const ALL: Split = Split::new(0b111, [Term::TRUE; 4]);
    pub const NONE: Split = Split::new(0, [Term::FALSE; 4]);

    pub(super) const fn new(literals: u8, [number, string, array, object]: [Term; 4]) -> Split {
        Split {
            literals,
            number,
            string,
            array,
            object,
        }
    }

    pub fn get_formulas(self) -> [Term; 4] {
        [self.number, self.string, self.array, self.object]
    }

    pub(super) fn negated_if(self, negate: bool) -> Split {
        let literals = if negate {
            self.literals ^ 0b111
        } else {
            self.literals
        };
        Split::new(
            literals,
            self.get_formulas()
                .map(|formula| formula.negated_if(negate)),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    pub name: Name,
    /// The constraint on this key's value; false if the key is forbidden.
    pub test: Term,
    pub required: bool,
    /// Its position in declared order.
    pub rank: u32,
}

impl Field {
    pub fn new(name: Name, test: Term, required: bool) -> Field {
        Field {
            name,
            test,
            required,
            rank: 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectConstraint {
    /// Sorted by name id.
    pub fields: Vec<Field>,
    /// For keys that are not fields: sets of keys, each with the test for their values.
    pub rules: Vec<(Term, Term)>,
    pub min: u64,
    pub max: u64,
    /// Used only by the `extra_keys` option: whether the schema lists properties, and which other
    /// keys it constrains.
    pub lists: bool,
    pub extra_key_set: Term,
}

impl ObjectConstraint {
    pub const ANY: ObjectConstraint = ObjectConstraint {
        fields: Vec::new(),
        rules: Vec::new(),
        min: 0,
        max: u64::MAX,
        lists: false,
        extra_key_set: Term::FALSE,
    };

    pub fn find_field(&self, name: Name) -> Option<&Field> {
        self.fields
            .binary_search_by_key(&name, |field| field.name)
            .ok()
            .map(|index| &self.fields[index])
    }

    pub fn iter_required_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.required)
    }

    /// Whether, with `count` members written, adding the missing required keys always completes the
    /// object.
    pub fn is_trivially_completable(&self, count: u64) -> bool {
        let required = || self.iter_required_fields().count() as u64;
        (self.min <= count || self.min <= required())
            && (self.max == u64::MAX || self.max >= count + required())
    }

    pub(super) fn sort_by_declared_order(&self) -> Vec<Field> {
        let mut fields = self.fields.clone();
        fields.sort_unstable_by_key(|field| field.rank);
        fields
    }
}

/// An array whose items are independent except for uniqueness. Its state is an item count.
#[derive(Debug)]
pub(crate) struct PlainArray {
    pub prefix: Vec<Term>,
    pub rest: Term,
    pub min: u64,
    pub max: u64,
    pub unique: bool,
}

impl PlainArray {
    pub fn get_item_test(&self, index: u64) -> Term {
        if index >= self.max {
            Term::FALSE
        } else {
            self.prefix
                .get(index as usize)
                .copied()
                .unwrap_or(self.rest)
        }
    }
}
