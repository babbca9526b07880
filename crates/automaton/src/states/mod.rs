//! The automaton's states, each built when generation first reaches it.
//!
//! Every state has a *goal*, the formula that the rest of its value must satisfy, and *watchers*, a
//! tuple of formulas that are evaluated but not enforced, because the enclosing container needs
//! their results. A finished value reports those results as its *label*. All the subschemas that
//! apply to one value thus share one frame of the stack, and the plain case is a state with no
//! watchers.
//!
//! A state exists only if its goal is satisfiable, so a matcher never reaches a dead end.

mod array;
mod ids;
mod keys;
mod object;
mod step;
mod string;
mod table;
mod types;
mod value;

pub(crate) use ids::{ArrayId, Label, NumberId, ObjectId, StepId, StringId, TableId, ValueId};
use ids::{LayoutId, Lazy, Objective};
pub(crate) use table::NameTable;
pub(crate) use types::Key;

use crate::logic::{Solver, Term};
use crate::number::NumberRule;
use crate::options::Options;
use crate::support::{Bits, Map, Table};

#[derive(Default)]
pub(crate) struct States {
    pub options: Options,
    no_digit_cap: bool,
    values: Table<Objective, types::ValueState>,
    numbers: Table<(Term, bool), NumberRule>,
    tables: Vec<NameTable>,
    strings: Vec<types::StringRule>,
    string_ids: Map<Objective, StringId>,
    narrowed_strings: Map<(StringId, Bits), StringId>,
    arrays: Table<Objective, types::ArrayState>,
    item_steps: Map<(ArrayId, Term), Option<StepId>>,
    layouts: Table<Objective, types::Layout>,
    objects: Table<types::Progress, types::ObjectState>,
    member_steps: Map<(ObjectId, Key), Option<StepId>>,
    steps: Vec<types::Step>,
    bytes: usize,
}

impl States {
    pub fn new(options: Options, no_digit_cap: bool) -> States {
        States {
            options,
            no_digit_cap,
            ..States::default()
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get_number_rule(&self, id: NumberId) -> &NumberRule {
        &self.numbers[id.index()]
    }

    pub fn get_table(&self, id: TableId) -> &NameTable {
        &self.tables[id.index()]
    }
}

/// Looks states up, and builds the missing ones.
pub(crate) struct Automaton<'a> {
    pub solver: Solver<'a>,
    pub states: &'a mut States,
}
