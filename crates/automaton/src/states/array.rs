//! An array between two items.

use super::types::ArrayState;
use super::{ArrayId, Automaton, Label, Objective, States, StepId, ValueId};
use crate::logic::Term;

impl States {
    #[inline]
    pub fn get_array(&self, id: ArrayId) -> &ArrayState {
        &self.arrays[id.index()]
    }
}

impl Automaton<'_> {
    pub(super) fn intern_array(&mut self, objective: Objective) -> ArrayId {
        if let Some(index) = self.states.arrays.get_index_of(&objective) {
            return ArrayId::new(index);
        }
        let (solver, (goal, watchers)) = (&mut self.solver, objective);
        let state = ArrayState {
            objective,
            plain: if solver.is_constant_tuple(watchers) {
                solver.get_plain_array(goal)
            } else {
                None
            },
            tracks_items: solver.has_unique(goal) || solver.has_unique(watchers),
            label: solver.map_tuple(watchers, |solver, watcher| {
                Term::from_bool(solver.holds_at_close(watcher))
            }),
            rest: None,
            has_unlimited_next_items: None,
        };
        self.states.bytes += size_of::<ArrayState>() + 64;
        ArrayId::new(self.states.arrays.insert_full(objective, state).0)
    }

    /// The array's label, if it may end after `index` items in this state.
    pub fn close_array(&self, id: ArrayId, index: u32) -> Option<Label> {
        let state = self.states.get_array(id);
        let closes = state
            .plain
            .as_ref()
            .map_or(self.solver.holds_at_close(state.objective.0), |plain| {
                u64::from(index) >= plain.min
            });
        closes.then_some(state.label)
    }

    /// The item at `index` of a plain array, if there may be one.
    pub fn get_plain_item(&mut self, id: ArrayId, index: u32) -> Option<ValueId> {
        let state = self.states.get_array(id);
        let plain = state.plain.as_ref()?;
        let test = plain.get_item_test(index.into());
        if test != plain.rest {
            return self.intern_value(test, Term::NOTHING);
        }
        state.rest.unwrap_or_else(|| {
            let rest = self.intern_value(test, Term::NOTHING);
            self.states.arrays[id.index()].rest = Some(rest);
            rest
        })
    }

    /// Whether a next item is possible whatever the earlier ones were.
    pub fn always_has_next_item(&mut self, id: ArrayId) -> bool {
        let goal = self.states.get_array(id).objective.0;
        if !self.solver.has_unique(goal) {
            return self.get_item_step(id, Term::FALSE).is_some();
        }
        *self.states.arrays[id.index()]
            .has_unlimited_next_items
            .get_or_insert_with(|| self.solver.has_unlimited_next_items(goal))
    }

    /// The next item of an array that is not plain, where `earlier` holds the items so far.
    pub fn get_item_step(&mut self, id: ArrayId, earlier: Term) -> Option<StepId> {
        if let Some(&known) = self.states.item_steps.get(&(id, earlier)) {
            return known;
        }
        let (solver, objective) = (&mut self.solver, self.states.get_array(id).objective);
        let [goal, watchers] = [objective.0, objective.1]
            .map(|formula| solver.map_earlier_items(formula, |_, _| earlier));
        let pending = (solver.derive_by_item(goal), solver.derive_by_item(watchers));
        let viable = match solver.get_plain_array(objective.0) {
            Some(plain) => solver.and([
                plain.get_item_test(0),
                if plain.unique { !earlier } else { Term::TRUE },
            ]),
            None if solver.has_unique(goal) => solver.find_viable_unique_items(goal),
            None => solver.find_viable_values(pending.0, Term::TRUE, &mut |solver, rest| {
                solver.check_satisfiable(rest)
            }),
        };
        let step = self.add_step(id.0, None, pending, viable);
        self.states.item_steps.insert((id, earlier), step);
        step
    }

    pub fn advance_array(&mut self, step: StepId, label: Label) -> ArrayId {
        ArrayId(self.finish_step(step, label, |this, objective| {
            let [goal, watchers] = [objective.0, objective.1]
                .map(|formula| this.solver.map_earlier_items(formula, |_, _| Term::FALSE));
            this.intern_array((goal, watchers)).0
        }))
    }
}
