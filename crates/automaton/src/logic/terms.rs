//! The interner that stores each Boolean formula once.

use std::ops::Not;
use std::sync::Arc;

use maskwright_schema::NodeId;
use smallvec::smallvec;

use super::atoms::{ObjectConstraint, Split};
use super::names::{Name, Names};
use super::term::{List, Sort, Term};
use crate::number::Decimal;
use crate::pattern::Re;
use crate::support::{Interner, Set, intern};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    True,
    /// Formulas that are evaluated in parallel.
    Tuple(List),
    And(List),
    /// The key or value being read satisfies this term.
    Test(Term),

    /// A subschema that was still being lowered, and the polarity that it was lowered in.
    Recursion(NodeId, bool),
    Split(Split),
    /// Exactly one branch holds: the tuples of the branches as asserted, and as denied.
    OneOf(Term, Term),

    /// One of these names or numbers, by sorted id.
    Among(Sort, Arc<[u32]>),

    /// Greater than this number, or with `true` at least it.
    Above(u32, bool),
    MultipleOf(u32),
    /// An integer, which draft 4 requires to be written as digits alone.
    BareInteger,

    Matches(Re),
    MinLength(u32),

    /// At least `count` of the items from index `from` up to `to` satisfy `test`.
    Items {
        from: u64,
        to: u64,
        test: Term,
        count: u64,
    },
    /// No two items are equal, and none satisfies this term, which holds those already read.
    Unique(Term),

    ObjectConstraint(Arc<ObjectConstraint>),

    /// This key is present with such a value.
    Member(Name, Term),
    /// Some key in this set is present with such a value.
    Other(Term, Term),
    /// At least this many members, where keys without an atom of their own come from this set.
    Count(u64, Term),
    /// Always true: retains a key that could contribute to a member count.
    Spare(Name),
}

#[derive(Clone, Copy)]
struct Traits {
    sort: Sort,
    has_test: bool,
    has_unique: bool,
    has_count: bool,
    /// It holds if the container ends here.
    closes: bool,
}

pub(crate) struct Terms {
    kinds: Interner<Kind>,
    traits: Vec<Traits>,
    pub(super) names: Names,
    pub(super) numbers: Interner<Decimal>,
    heap_bytes: usize,
}

impl Default for Terms {
    fn default() -> Terms {
        Terms::with_capacity(0)
    }
}

impl Terms {
    pub fn with_capacity(subschemas: usize) -> Terms {
        let capacity = subschemas + 32;
        let mut terms = Terms {
            kinds: Interner::with_capacity_and_hasher(capacity, Default::default()),
            traits: Vec::with_capacity(capacity),
            names: Names::with_capacity(capacity),
            numbers: Interner::default(),
            heap_bytes: 0,
        };
        terms.intern_atom(Kind::True);
        terms.build_tuple([]);
        terms
    }

    pub fn bytes(&self) -> usize {
        self.kinds.len() * (size_of::<Kind>() + 24)
            + self.names.bytes()
            + self.numbers.len() * 56
            + self.heap_bytes
    }

    pub fn intern_atom(&mut self, kind: Kind) -> Term {
        let (id, new) = intern(&mut self.kinds, kind);
        if new {
            let kind = &self.kinds[id as usize];
            self.heap_bytes += match kind {
                Kind::And(list) | Kind::Tuple(list) => list.len() * 4,
                Kind::Among(_, ids) => ids.len() * 4,
                Kind::ObjectConstraint(object_constraint) => {
                    96 + object_constraint.fields.len() * 16
                }
                _ => 0,
            };
            self.traits.push(self.compute_traits(kind));
        }
        Term::from_id(id)
    }

    fn compute_traits(&self, kind: &Kind) -> Traits {
        let of = |sort, closes| Traits {
            sort,
            closes,
            has_test: false,
            has_unique: false,
            has_count: false,
        };
        match kind {
            Kind::True => of(Sort::None, true),
            Kind::And(parts) | Kind::Tuple(parts) => {
                parts.iter().fold(of(Sort::None, true), |all, &part| {
                    let own = self.get_traits(part);
                    Traits {
                        sort: all.sort.max(own.sort),
                        has_test: all.has_test || own.has_test,
                        has_unique: all.has_unique || own.has_unique,
                        has_count: all.has_count || own.has_count,
                        closes: all.closes && self.holds_at_close(part),
                    }
                })
            }
            Kind::Test(_) => Traits {
                has_test: true,
                ..of(Sort::None, false)
            },
            Kind::Recursion(..) | Kind::Split(_) | Kind::OneOf(..) => of(Sort::Value, false),
            Kind::Among(sort, _) => of(*sort, false),
            Kind::Above(..) | Kind::MultipleOf(_) | Kind::BareInteger => of(Sort::Number, false),
            Kind::Matches(_) | Kind::MinLength(_) => of(Sort::String, false),
            Kind::Items { .. } => of(Sort::Array, false),
            Kind::Unique(_) => Traits {
                has_unique: true,
                ..of(Sort::Array, true)
            },
            Kind::ObjectConstraint(_) => of(Sort::Object, false),
            Kind::Member(..) | Kind::Other(..) => of(Sort::Members, false),
            Kind::Count(..) => Traits {
                has_count: true,
                ..of(Sort::Members, false)
            },
            Kind::Spare(_) => of(Sort::Members, true),
        }
    }

    fn get_traits(&self, term: Term) -> Traits {
        self.traits[term.index() / 2]
    }

    /// The term's kind, ignoring its sign.
    pub fn get_kind(&self, term: Term) -> &Kind {
        &self.kinds[term.index() / 2]
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.get_traits(term).sort
    }

    /// Whether a tuple holds constants alone.
    pub fn is_constant_tuple(&self, tuple: Term) -> bool {
        let traits = self.get_traits(tuple);
        traits.sort == Sort::None && !traits.has_test
    }

    pub fn has_test(&self, term: Term) -> bool {
        self.get_traits(term).has_test
    }

    pub fn has_unique(&self, term: Term) -> bool {
        self.get_traits(term).has_unique
    }

    pub(super) fn has_count(&self, term: Term) -> bool {
        self.get_traits(term).has_count
    }

    /// Whether a formula about the remaining items or members holds if there are none.
    pub fn holds_at_close(&self, term: Term) -> bool {
        self.get_traits(term).closes != term.is_negated()
    }

    pub fn name(&self, name: Name) -> &str {
        self.names.text(name)
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        let mut list = List::new();
        for part in parts {
            match (part, self.get_kind(part)) {
                (Term::TRUE, _) => {}
                (Term::FALSE, _) => return Term::FALSE,
                (_, Kind::And(inner)) if !part.is_negated() => list.extend_from_slice(inner),
                _ => list.push(part),
            }
        }
        list.sort_unstable();
        list.dedup();
        match list[..] {
            [] => Term::TRUE,
            [only] => only,
            _ if list.windows(2).any(|pair| pair[0] == !pair[1]) => Term::FALSE,
            _ => self.intern_atom(Kind::And(list)),
        }
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        !self.and(parts.into_iter().map(Term::not))
    }

    pub fn build_tuple(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.intern_atom(Kind::Tuple(parts.into_iter().collect()))
    }

    pub fn get_tuple_parts(&self, tuple: Term) -> &[Term] {
        match self.get_kind(tuple) {
            Kind::Tuple(parts) => parts,
            _ => &[],
        }
    }

    /// The parts of a conjunction; anything else is its own one part.
    pub fn list_conjuncts(&self, term: Term) -> List {
        match self.get_kind(term) {
            Kind::And(parts) if !term.is_negated() => List::from_slice(parts),
            _ if term == Term::TRUE => List::new(),
            _ => smallvec![term],
        }
    }

    pub fn list_disjuncts(&self, term: Term) -> List {
        let mut parts = self.list_conjuncts(!term);
        parts.iter_mut().for_each(|part| *part = !*part);
        parts
    }

    pub fn is_disjunction(&self, term: Term) -> bool {
        term.is_negated() && matches!(self.get_kind(term), Kind::And(_))
    }

    /// The atoms of a formula or a tuple, each with the sign that it has there.
    pub fn collect_atoms(&self, term: Term) -> List {
        let (mut atoms, mut pending, mut seen): (List, List, _) =
            (List::new(), smallvec![term], Set::default());
        while let Some(next) = pending.pop() {
            match self.get_kind(next) {
                Kind::And(parts) | Kind::Tuple(parts) => {
                    if next == term || seen.insert(next) {
                        pending.extend(
                            parts
                                .iter()
                                .rev()
                                .map(|part| part.negated_if(next.is_negated())),
                        );
                    }
                }
                Kind::True => {}
                _ => atoms.push(next),
            }
        }
        atoms
    }
}
