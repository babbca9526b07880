//! The state before a value's first byte, which determines its type.

use super::types::ValueState;
use super::{ArrayId, Automaton, Label, Lazy, NumberId, ObjectId, Objective, StringId, ValueId};
use crate::logic::{Split, Term};
use crate::number::{Decimal, Spelling};

impl Automaton<'_> {
    /// `None` if no value satisfies `goal`.
    pub fn intern_value(&mut self, goal: Term, watchers: Term) -> Option<ValueId> {
        if let Some(index) = self.states.values.get_index_of(&(goal, watchers)) {
            return Some(ValueId::new(index));
        }
        if !self.solver.check_satisfiable(goal) {
            return None;
        }
        let split = self.solver.split(goal);
        let state = ValueState {
            split,
            number: None,
            string: None,
            array: None,
            object: None,
            is_inexhaustible: None,
        };
        self.states.bytes += size_of::<ValueState>() + 32;
        Some(ValueId::new(
            self.states.values.insert_full((goal, watchers), state).0,
        ))
    }

    pub fn get_value_goal(&self, value: ValueId) -> Term {
        self.get_value_objective(value).0
    }

    fn get_value_objective(&self, value: ValueId) -> Objective {
        self.states
            .values
            .get_index(value.index())
            .map_or((Term::FALSE, Term::NOTHING), |entry| *entry.0)
    }

    /// Builds a type's state from the goal and watchers for that type, if it has any value.
    #[inline]
    fn build_start_state<T: Copy>(
        &mut self,
        value: ValueId,
        slot: impl Fn(&mut ValueState) -> &mut Lazy<T>,
        formula: impl Fn(Split) -> Term,
        build: impl FnOnce(&mut Self, Objective) -> T,
    ) -> Option<T> {
        let state = &mut self.states.values[value.index()];
        if let Some(known) = *slot(state) {
            return known;
        }
        let goal = formula(state.split);
        let built = self.solver.check_satisfiable(goal).then(|| {
            let watchers = self.get_value_objective(value).1;
            let watchers = self
                .solver
                .map_tuple(watchers, |solver, watcher| formula(solver.split(watcher)));
            build(self, (goal, watchers))
        });
        *slot(&mut self.states.values[value.index()]) = Some(built);
        built
    }

    pub fn get_string_state(&mut self, value: ValueId) -> Option<StringId> {
        self.build_start_state(
            value,
            |state| &mut state.string,
            |split| split.string,
            Self::intern_string,
        )
    }

    pub fn get_array_state(&mut self, value: ValueId) -> Option<ArrayId> {
        self.build_start_state(
            value,
            |state| &mut state.array,
            |split| split.array,
            Self::intern_array,
        )
    }

    pub fn get_object_state(&mut self, value: ValueId) -> Option<ObjectId> {
        self.build_start_state(
            value,
            |state| &mut state.object,
            |split| split.object,
            Self::create_initial_object,
        )
    }

    /// The rule for the value's numbers, and their watchers.
    pub fn get_number_state(&mut self, value: ValueId) -> Option<(NumberId, Term)> {
        self.build_start_state(
            value,
            |state| &mut state.number,
            |split| split.number,
            |this, (goal, watchers)| {
                let distinguishes_spellings = this.solver.requires_bare_integers(goal)
                    || this.solver.requires_bare_integers(watchers);
                (
                    this.intern_number_rule(goal, distinguishes_spellings),
                    watchers,
                )
            },
        )
    }

    fn intern_number_rule(&mut self, goal: Term, bare_integers: bool) -> NumberId {
        if let Some(index) = self.states.numbers.get_index_of(&(goal, bare_integers)) {
            return NumberId::new(index);
        }
        let (one_spelling, no_digit_cap) =
            (self.states.options.is_canonical(), self.states.no_digit_cap);
        let rule = self.solver.build_number_rule(
            goal,
            Spelling {
                bare_integers,
                one_spelling,
                no_digit_cap,
            },
        );
        self.states.bytes += rule.bytes();
        NumberId::new(
            self.states
                .numbers
                .insert_full((goal, bare_integers), rule)
                .0,
        )
    }

    pub fn get_number_label(&mut self, watchers: Term, text: &[u8]) -> Label {
        if self.solver.is_constant_tuple(watchers) {
            watchers
        } else {
            self.solver.evaluate_number(watchers, &Decimal::parse(text))
        }
    }

    /// `literal` indexes [`Split::LITERALS`].
    pub fn allows_literal(&self, value: ValueId, literal: u8) -> bool {
        self.states.values[value.index()].split.literals >> literal & 1 != 0
    }

    pub fn get_literal_label(&mut self, value: ValueId, literal: u8) -> Label {
        let watchers = self.get_value_objective(value).1;
        self.solver.map_tuple(watchers, |solver, watcher| {
            Term::from_bool(solver.split(watcher).literals >> literal & 1 != 0)
        })
    }

    /// Whether an array of unique items can never exhaust this value.
    pub fn is_inexhaustible(&mut self, value: ValueId) -> bool {
        let goal = self.get_value_goal(value);
        *self.states.values[value.index()]
            .is_inexhaustible
            .get_or_insert_with(|| self.solver.is_inexhaustible(goal))
    }
}
