//! An object between two members.

use std::sync::Arc;

use super::types::{Key, Layout, ObjectState, Progress};
use super::{Automaton, Label, LayoutId, NameTable, ObjectId, Objective, StepId};
use crate::logic::{List, Name, ObjectConstraint, Solver, Term};
use crate::options::KeyOrder;
use crate::pattern::Re;
use crate::support::{Bits, Map};

impl Automaton<'_> {
    pub(super) fn create_initial_object(&mut self, (goal, watchers): Objective) -> ObjectId {
        let objective = (self.solver.normalize_formula(goal), watchers);
        let layout = match self.states.layouts.get_index_of(&objective) {
            Some(index) => index,
            None => {
                let layout = self.build_layout(objective);
                self.states.layouts.insert_full(objective, layout).0
            }
        };
        let seen = Bits::none(self.states.layouts[layout].order.len());
        self.intern_object(Progress {
            layout: LayoutId::new(layout),
            objective,
            seen,
            count: 0,
            past_names: false,
        })
    }

    fn build_layout(&mut self, (goal, watchers): Objective) -> Layout {
        let solver = &mut self.solver;
        let everything = if solver.is_constant_tuple(watchers) {
            goal
        } else {
            solver.build_tuple([goal, watchers])
        };
        let object_constraints = solver.collect_object_constraints(everything);
        let declared = solver.collect_names(&object_constraints);
        let table = NameTable::new(declared.clone(), solver);
        let mut indices: Vec<(Name, u32)> = table.names.iter().copied().zip(0..).collect();
        indices.sort_unstable();
        let rules = object_constraints
            .iter()
            .flat_map(|object_constraint| &object_constraint.rules);
        let mut key_sets: List = rules
            .map(|rule| rule.0.unsigned())
            .filter(|keys| !keys.is_constant())
            .collect();
        key_sets.sort_unstable();
        key_sets.dedup();
        let cap = |object_constraint: &Arc<ObjectConstraint>| {
            object_constraint
                .min
                .max(object_constraint.max.wrapping_add(1))
        };
        self.states.bytes += size_of::<Layout>() + 12 * declared.len();
        let mut layout = Layout {
            table: self.states.add_table(table),
            indices,
            order: Vec::new(),
            watch: self.build_watch_state(&key_sets),
            key_sets,
            count_cap: object_constraints.iter().map(cap).max().unwrap_or(0),
            views: Map::default(),
        };
        layout.order = declared
            .iter()
            .map(|&name| layout.get_name_index(name) as u32)
            .collect();
        layout
    }

    fn intern_object(&mut self, progress: Progress) -> ObjectId {
        let bytes = size_of::<(Progress, ObjectState)>() + 16 + progress.seen.bytes();
        let entry = self.states.objects.entry(progress);
        let index = entry.index();
        entry.or_insert_with(|| {
            self.states.bytes += bytes;
            ObjectState::default()
        });
        ObjectId::new(index)
    }

    pub(super) fn get_progress(&self, id: ObjectId) -> &Progress {
        self.states
            .objects
            .get_index(id.index())
            .expect("ids come from this table")
            .0
    }

    fn compute_next_progress(&self, id: ObjectId, name: Option<u32>) -> Progress {
        let mut progress = self.get_progress(id).clone();
        let layout = &self.states.layouts[progress.layout.index()];
        progress.count = layout.count_cap.min(progress.count + 1);
        match name {
            Some(index) => progress.seen.insert(index as usize),
            None => {
                progress.past_names =
                    self.states.options.key_order == KeyOrder::Declared && !layout.order.is_empty()
            }
        }
        progress
    }

    /// The object's label, if it may end here.
    #[inline]
    pub fn close_object(&mut self, id: ObjectId) -> Option<Label> {
        self.states.objects[id.index()]
            .label
            .unwrap_or_else(|| self.compute_label(id))
    }

    fn compute_label(&mut self, id: ObjectId) -> Option<Label> {
        let (progress, _) = self.states.objects.get_index(id.index())?;
        let layout = &self.states.layouts[progress.layout.index()];
        let mut evaluate = |formula| {
            self.solver.rewrite(formula, |solver, atom| {
                Term::from_bool(solver.as_object_constraint(atom).is_some_and(
                    |object_constraint| {
                        (object_constraint.min..=object_constraint.max).contains(&progress.count)
                            && match layout.views.get(&atom) {
                                Some(view) => view.required.is_subset(&progress.seen),
                                None => object_constraint.iter_required_fields().all(|field| {
                                    progress.seen.has(layout.get_name_index(field.name))
                                }),
                            }
                    },
                ))
            })
        };
        let label =
            (evaluate(progress.objective.0) == Term::TRUE).then(|| evaluate(progress.objective.1));
        self.states.objects[id.index()].label = Some(label);
        label
    }

    /// The member under a key that [`Automaton::get_allowed_keys`] allows.
    #[inline]
    pub fn get_member_step(&mut self, id: ObjectId, key: Key) -> Option<StepId> {
        if let Some(&known) = self.states.member_steps.get(&(id, key)) {
            return known;
        }
        let step = self.compute_member_step(id, key);
        self.states.member_steps.insert((id, key), step);
        step
    }

    fn compute_member_step(&mut self, id: ObjectId, key: Key) -> Option<StepId> {
        let &Progress {
            layout,
            objective: (goal, watchers),
            count,
            ..
        } = self.get_progress(id);
        let Layout {
            table,
            ref key_sets,
            ..
        } = self.states.layouts[layout.index()];
        let (index, states) = (
            if let Key::Name(index) = key {
                Some(index)
            } else {
                None
            },
            &*self.states,
        );
        let get_member_test =
            |solver: &mut Solver<'_>, object_constraint: &ObjectConstraint| match key {
                Key::Name(index) => solver.get_member_test(
                    object_constraint,
                    states.get_table(table).names[index as usize],
                ),
                Key::Other(match_results) => {
                    let match_results = solver.patterns.get_tuple_parts(match_results);
                    let holds = |keys: Term| {
                        key_sets
                            .binary_search(&keys.unsigned())
                            .map_or(true, |at| match_results[at] == Re::ANY)
                            != keys.is_negated()
                    };
                    solver.logic.terms.and(
                        object_constraint
                            .rules
                            .iter()
                            .filter(|rule| holds(rule.0))
                            .map(|rule| rule.1),
                    )
                }
            };
        let solver = &mut self.solver;
        if let Some(object_constraint) =
            solver
                .as_object_constraint(goal)
                .filter(|object_constraint| {
                    object_constraint.is_trivially_completable(count + 1)
                        && solver.is_constant_tuple(watchers)
                })
        {
            let test = get_member_test(solver, &object_constraint);
            return self.add_step(id.0, index, (goal, watchers), test);
        }
        let [goal, watchers] = [goal, watchers].map(|formula| {
            solver.rewrite(formula, |solver, atom| {
                let test = solver
                    .as_object_constraint(atom)
                    .map_or(Term::TRUE, |object_constraint| {
                        get_member_test(solver, &object_constraint)
                    });
                let test = solver.build_test_term(test);
                solver.and([test, atom])
            })
        });
        let after = self.compute_next_progress(id, index);
        let viable =
            self.find_viable_members(goal, &after, self.states.objects[id.index()].narrowing);
        self.add_step(id.0, index, (goal, watchers), viable)
    }

    #[inline]
    pub fn advance_object(&mut self, step: StepId, label: Label) -> ObjectId {
        ObjectId(self.finish_step(step, label, |this, (goal, watchers)| {
            let step = &this.states.steps[step.index()];
            let progress = this.compute_next_progress(ObjectId(step.from), step.name);
            let objective = (this.solver.normalize_formula(goal), watchers);
            this.intern_object(Progress {
                objective,
                ..progress
            })
            .0
        }))
    }
}
