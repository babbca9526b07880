//! Lowers a schema's keywords to a term.
//!
//! A keyword that is not enforced exactly has two polarities, one where it is asserted and one
//! where it is denied (under `not`, in an `if`, among the other branches of a `oneOf`). An ignored
//! keyword then only ever widens the mask, and a subset of a format only ever narrows it.

mod keywords;
mod objects;
mod unevaluated;

use maskwright_schema::{Keyword, NodeId, Schema};

use super::{Kind, Solver, Term};
use crate::pattern::PatternError;
use crate::support::{Set, with_stack_growth};

/// A keyword: its node, and its index there.
pub(crate) type KeywordLocation = (NodeId, usize);

/// Which keywords to ignore.
#[derive(Clone, Default)]
pub(crate) struct LoweringOptions {
    pub ignored: Set<KeywordLocation>,
    /// All lengths, counts, bounds and multiples, and the difference of `integer` from `number`.
    pub no_limits: bool,
    /// Whether the patterns hold a record for `x-verbatim`. Without one it allows any string.
    pub has_record: bool,
}

/// The polarity in which a subschema is lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Polarity {
    pub asserted: bool,
    /// Only its constraints on strings, as under `propertyNames`.
    strings_only: bool,
}

impl Polarity {
    const ROOT: Polarity = Polarity {
        asserted: true,
        strings_only: false,
    };

    pub fn flip(self) -> Polarity {
        Polarity {
            asserted: !self.asserted,
            ..self
        }
    }

    /// The term that replaces an ignored keyword.
    pub fn get_ignored_term(self) -> Term {
        Term::from_bool(self.asserted)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Empty,
    Open,
    /// Being lowered, and reached again through a reference cycle.
    Reentered,
    Done(Term),
}

pub(crate) struct Lowering<'a, 'b> {
    solver: &'a mut Solver<'b>,
    schema: &'a Schema,
    lowering_options: &'a LoweringOptions,
    slots: Vec<[Slot; 4]>,
    /// For each node, whether its two polarities differ; computed at the first denial.
    is_polarity_dependent: Vec<bool>,
    /// The unenforceable keywords, each with the reason.
    pub pattern_errors: Vec<(KeywordLocation, PatternError)>,
}

impl<'a, 'b> Lowering<'a, 'b> {
    pub fn new(
        solver: &'a mut Solver<'b>,
        schema: &'a Schema,
        lowering_options: &'a LoweringOptions,
    ) -> Self {
        let slots = vec![[Slot::Empty; 4]; schema.node_count()];
        Lowering {
            solver,
            schema,
            lowering_options,
            slots,
            is_polarity_dependent: Vec::new(),
            pattern_errors: Vec::new(),
        }
    }

    /// The values that `node` accepts.
    pub fn get_term(&mut self, node: NodeId) -> Term {
        self.read(node, Polarity::ROOT)
    }

    /// The terms of `node` that were created while lowering the root.
    pub fn get_lowered_terms(&self, node: NodeId) -> impl Iterator<Item = Term> + use<> {
        self.slots[node.0 as usize]
            .into_iter()
            .filter_map(|slot| match slot {
                Slot::Done(term) => Some(term),
                _ => None,
            })
    }

    fn read(&mut self, node: NodeId, mut polarity: Polarity) -> Term {
        polarity.asserted = polarity.asserted || !self.depends_on_polarity(node);
        let (row, column) = (
            node.0 as usize,
            usize::from(polarity.asserted) + 2 * usize::from(polarity.strings_only),
        );
        let placeholder = Kind::Recursion(node, polarity.asserted);
        match self.slots[row][column] {
            Slot::Done(term) => return term,
            Slot::Open | Slot::Reentered => {
                self.slots[row][column] = Slot::Reentered;
                return self.solver.intern_atom(placeholder);
            }
            Slot::Empty => self.slots[row][column] = Slot::Open,
        }
        let term = with_stack_growth(|| self.lower(node, polarity));
        if self.slots[row][column] == Slot::Reentered {
            let placeholder = self.solver.intern_atom(placeholder);
            self.solver.logic.recursions.insert(placeholder, term);
        }
        self.slots[row][column] = Slot::Done(term);
        term
    }

    fn depends_on_polarity(&mut self, node: NodeId) -> bool {
        if self.is_polarity_dependent.is_empty() {
            let (mut parents, mut pending) = (vec![Vec::new(); self.slots.len()], Vec::new());
            for parent in self.schema.nodes() {
                for (index, keyword) in self.schema.keywords(parent).iter().enumerate() {
                    keyword.for_each_child(|child| parents[child.0 as usize].push(parent));
                    let patterns = &mut self.solver.patterns;
                    let inexact = match *keyword {
                        Keyword::Format(format) => {
                            patterns.compile_format(format, false)
                                != patterns.compile_format(format, true)
                        }
                        Keyword::Trim | Keyword::Verbatim => true,
                        _ => self.lowering_options.no_limits,
                    };
                    pending.extend((inexact || self.is_ignored((parent, index))).then_some(parent));
                }
            }
            self.is_polarity_dependent = vec![false; self.slots.len()];
            while let Some(node) = pending.pop() {
                self.is_polarity_dependent[node.0 as usize] = true;
                pending.append(&mut parents[node.0 as usize]);
            }
        }
        self.is_polarity_dependent[node.0 as usize]
    }

    fn is_ignored(&self, location: KeywordLocation) -> bool {
        use Keyword::*;
        let is_limit = || {
            matches!(
                self.schema.keywords(location.0)[location.1],
                Minimum(_)
                    | ExclusiveMinimum(_)
                    | Maximum(_)
                    | ExclusiveMaximum(_)
                    | MultipleOf(_)
                    | PlainInteger
                    | MinLength(_)
                    | MaxLength(_)
                    | MinItems(_)
                    | MaxItems(_)
                    | MinProperties(_)
                    | MaxProperties(_)
            )
        };
        self.lowering_options.no_limits && is_limit()
            || !self.lowering_options.ignored.is_empty()
                && self.lowering_options.ignored.contains(&location)
    }
}
