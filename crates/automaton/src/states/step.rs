//! One member or item of a container: the constraint on its value, and the container's next state.

use smallvec::SmallVec;

use super::types::Step;
use super::{Automaton, Label, Objective, States, StepId, ValueId};
use crate::logic::Term;

impl States {
    #[inline]
    pub fn get_step_value(&self, step: StepId) -> ValueId {
        self.steps[step.index()].value
    }
}

impl Automaton<'_> {
    /// `viable` holds the values after which the goal in `pending` can still be satisfied.
    pub(super) fn add_step(
        &mut self,
        from: u32,
        name: Option<u32>,
        pending: Objective,
        viable: Term,
    ) -> Option<StepId> {
        let solver = &mut self.solver;
        let pending = (
            solver.assume(pending.0, viable),
            solver.assume(pending.1, viable),
        );
        let mut tests = Term::NOTHING;
        if solver.has_test(pending.0) || solver.has_test(pending.1) {
            let both = solver.build_tuple([pending.0, pending.1]);
            let list = solver.collect_tests(both);
            tests = solver.build_tuple(list);
        }
        let value = self.intern_value(viable, tests)?;
        self.states.bytes += size_of::<Step>() + 32;
        self.states.steps.push(Step {
            value,
            pending,
            tests,
            from,
            name,
            outcomes: SmallVec::new(),
        });
        Some(StepId::new(self.states.steps.len() - 1))
    }

    /// The state after a value with this label. `build` makes it from the settled goal and
    /// watchers.
    #[inline]
    pub(super) fn finish_step(
        &mut self,
        id: StepId,
        label: Label,
        build: impl FnOnce(&mut Self, Objective) -> u32,
    ) -> u32 {
        let step = &self.states.steps[id.index()];
        if let Some(known) = step.outcomes.iter().find(|outcome| outcome.0 == label) {
            return known.1;
        }
        let (pending, tests) = (step.pending, step.tests);
        let [goal, watchers] = [pending.0, pending.1].map(|formula| {
            self.solver.decide(formula, |solver, test| {
                let index = solver.get_tuple_parts(tests).binary_search(&test).ok()?;
                Some(solver.get_tuple_parts(label)[index] == Term::TRUE)
            })
        });
        let next = build(self, (goal, watchers));
        self.states.steps[id.index()].outcomes.push((label, next));
        next
    }
}
