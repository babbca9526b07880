//! Which keys may come next: those after which the object can still be finished, narrowed by the
//! `key_order` and `extra_keys` options.
//!
//! The options never leave an object without a continuation. Where they would, they are relaxed.

use std::sync::Arc;

use super::types::{Layout, Narrowing, Progress, View};
use super::{Automaton, ObjectId, StringId};
use crate::logic::{self, Language, List, Solver, Term};
use crate::options::{ExtraKeys, KeyOrder};
use crate::support::{Bits, Map, with_stack_growth};

/// The next key's choices: names by index, and a formula for the other keys.
struct Choices {
    names: Bits,
    others: Term,
}

impl Automaton<'_> {
    /// `None` if no key can follow.
    #[inline]
    pub fn get_allowed_keys(&mut self, id: ObjectId) -> Option<StringId> {
        self.states.objects[id.index()]
            .keys
            .unwrap_or_else(|| self.compute_keys(id))
    }

    fn compute_keys(&mut self, id: ObjectId) -> Option<StringId> {
        let progress = self.get_progress(id).clone();
        let goal = progress.objective.0;
        let forbids = self.states.options.extra_keys == ExtraKeys::Forbid;
        let extra_key_set = Some(goal)
            .filter(|_| forbids)
            .and_then(|goal| find_extra_key_set(&mut self.solver, goal));
        let Choices { names, others } =
            match find_trivial_branches(&self.solver, goal, progress.count + 1) {
                Some(branches) => {
                    let all = self.collect_branch_choices(&branches, &progress);
                    let is_stuck = all.names.is_empty() && self.close_object(id).is_none();
                    let others = self
                        .solver
                        .and([all.others, extra_key_set.unwrap_or(Term::TRUE)]);
                    if is_stuck && !self.solver.check_satisfiable(others) {
                        all
                    } else {
                        Choices { others, ..all }
                    }
                }
                None => self.search_choices(id, &progress, extra_key_set),
            };
        let others = if others == Term::FALSE {
            Language::NONE
        } else {
            self.solver.build_language(others)
        };
        let Layout { table, watch, .. } = self.states.layouts[progress.layout.index()];
        let keys = (!names.is_empty() || others != Language::NONE)
            .then(|| self.add_string(table, names, others, watch, Term::NOTHING));
        self.states.objects[id.index()].keys = Some(keys);
        keys
    }

    fn get_view(&mut self, progress: &Progress, branch: Term) -> Option<Arc<View>> {
        let (solver, layout) = (
            &mut self.solver,
            &self.states.layouts[progress.layout.index()],
        );
        if let Some(known) = layout.views.get(&branch) {
            return Some(known.clone());
        }
        let object_constraint = solver
            .as_object_constraint(branch)
            .filter(|_| solver.check_satisfiable(branch))?;
        let names = &self.states.get_table(layout.table).names;
        let (mut required, mut allowed) = (Bits::none(names.len()), Bits::none(names.len()));
        let mut order = vec![0; object_constraint.fields.len()];
        for field in &object_constraint.fields {
            let index = layout.get_name_index(field.name);
            order[field.rank as usize] = index as u32;
            if field.required {
                required.insert(index);
            }
            if solver.check_satisfiable(field.test) {
                allowed.insert(index);
            }
        }
        let others = solver.find_allowed_keys(&object_constraint.rules, Term::TRUE);
        if others != Term::FALSE && names.len() > order.len() {
            for (index, &name) in names
                .iter()
                .enumerate()
                .filter(|entry| object_constraint.find_field(*entry.1).is_none())
            {
                let test = solver.get_member_test(&object_constraint, name);
                if solver.check_satisfiable(test) {
                    allowed.insert(index);
                }
            }
        }
        self.states.bytes += size_of::<View>() + 2 * required.bytes() + 4 * order.len();
        let view = Arc::new(View {
            required,
            allowed,
            order,
            others,
        });
        self.states.layouts[progress.layout.index()]
            .views
            .insert(branch, view.clone());
        Some(view)
    }

    /// Each branch offers keys in its own order, always including the first that it still requires.
    fn collect_branch_choices(&mut self, branches: &[Term], progress: &Progress) -> Choices {
        let (key_order, seen) = (self.states.options.key_order, &progress.seen);
        let mut names = Bits::none(self.states.layouts[progress.layout.index()].order.len());
        let mut others = List::new();
        for &branch in branches {
            let Some(view) = self.get_view(progress, branch) else {
                continue;
            };
            let is_due =
                |index: &u32| view.required.has(*index as usize) && !seen.has(*index as usize);
            let due = if key_order == KeyOrder::Any {
                None
            } else {
                view.order.iter().position(is_due)
            };
            let first = match key_order {
                KeyOrder::Declared if progress.past_names => view.order.len(),
                KeyOrder::Declared => view
                    .order
                    .iter()
                    .rposition(|&index| seen.has(index as usize))
                    .map_or(0, |last| last + 1),
                _ => 0,
            };
            let mut offered = view.allowed.clone();
            if let Some(due) = due {
                offered = Bits::none(self.states.layouts[progress.layout.index()].order.len());
                let turn = view.order[first.min(due)..=due]
                    .iter()
                    .map(|&index| index as usize);
                turn.filter(|&index| view.allowed.has(index))
                    .for_each(|index| offered.insert(index));
            } else {
                view.order[..first]
                    .iter()
                    .for_each(|&index| offered.remove(index as usize));
                others.push(view.others);
            }
            names.add_except(&offered, seen);
        }
        Choices {
            names,
            others: self.solver.or(others),
        }
    }

    fn search_choices(
        &mut self,
        id: ObjectId,
        progress: &Progress,
        extra_key_set: Option<Term>,
    ) -> Choices {
        let key_order = self.states.options.key_order;
        let (solver, layout) = (
            &mut self.solver,
            &self.states.layouts[progress.layout.index()],
        );
        let table = &self.states.get_table(layout.table).names;
        let in_order = key_order == KeyOrder::Declared;
        let attempts = [
            (in_order, extra_key_set),
            (in_order, None),
            (false, extra_key_set),
            (false, None),
        ];
        let mut names = Bits::none(table.len());
        let Some((narrowing, members)) =
            attempts.into_iter().find_map(|(in_order, extra_key_set)| {
                let narrowing = Narrowing {
                    in_order,
                    extra_key_set,
                };
                let members =
                    build_remaining_goal(solver, progress.objective.0, layout, progress, narrowing);
                solver
                    .check_satisfiable(members)
                    .then_some((narrowing, members))
            })
        else {
            return Choices {
                names,
                others: Term::FALSE,
            };
        };

        let mut groups = solver.find_independent_groups(members);
        let mut group_of = Map::default();
        for (index, &group) in groups.iter().enumerate() {
            group_of.extend(
                solver
                    .collect_atoms(group)
                    .into_iter()
                    .map(|atom| (solver.get_atom_name(atom), index)),
            );
        }
        groups.push(Term::TRUE);
        let unbound = groups.len() - 1;
        let mut others_may_come = true;
        for &index in layout
            .order
            .iter()
            .filter(|&&index| !progress.seen.has(index as usize))
        {
            let name = table[index as usize];
            let group = group_of.get(&Some(name)).copied().unwrap_or(unbound);
            let present = solver.build_member_term(name, Term::TRUE);
            let (with, without) = (
                solver.and([groups[group], present]),
                solver.and([groups[group], !present]),
            );
            if solver.check_satisfiable(with) {
                names.insert(index as usize);
            }
            if key_order != KeyOrder::Any && !solver.check_satisfiable(without) {
                others_may_come = false;
                break;
            }
            if narrowing.in_order && group != unbound {
                groups[group] = without;
            }
        }
        let group = groups[group_of.get(&None).copied().unwrap_or(unbound)];
        let named = solver.build_names_term(table.iter().copied());
        let others = if others_may_come {
            solver.find_viable_other_keys(group, named)
        } else {
            Term::FALSE
        };
        self.states.objects[id.index()].narrowing = narrowing;
        Choices { names, others }
    }

    /// The values that keep `goal`, which depends on their tests, satisfiable from `progress` on.
    pub(super) fn find_viable_members(
        &mut self,
        goal: Term,
        progress: &Progress,
        narrowing: Narrowing,
    ) -> Term {
        let layout = &self.states.layouts[progress.layout.index()];
        let is_narrowed = narrowing.in_order || narrowing.extra_key_set.is_some();
        self.solver
            .find_viable_values(goal, Term::TRUE, &mut |solver, rest| {
                let rest = solver.normalize_formula(rest);
                let is_trivial =
                    !is_narrowed && find_trivial_branches(solver, rest, progress.count).is_some();
                let rest = if is_trivial {
                    rest
                } else {
                    build_remaining_goal(solver, rest, layout, progress, narrowing)
                };
                solver.check_satisfiable(rest)
            })
    }
}

/// The branches of a union in which each object constraint is finished by adding its required keys.
fn find_trivial_branches(solver: &Solver<'_>, goal: Term, count: u64) -> Option<List> {
    let is_trivially_completable = |&branch: &Term| {
        solver
            .as_object_constraint(branch)
            .is_some_and(|object_constraint| object_constraint.is_trivially_completable(count))
    };
    solver
        .list_branches(goal)
        .filter(|branches| branches.iter().all(is_trivially_completable))
}

/// The constraints of `goal` and the options on the remaining members.
fn build_remaining_goal(
    solver: &mut Solver<'_>,
    goal: Term,
    layout: &Layout,
    progress: &Progress,
    narrowing: Narrowing,
) -> Term {
    let unseen = layout.list_unseen_names(&progress.seen);
    let named = solver.build_names_term(layout.list_unseen_names(&Bits::none(layout.order.len())));
    let mut parts = vec![solver.derive_remaining_members(
        goal,
        &logic::Progress {
            named,
            unseen: &unseen,
            count: progress.count,
        },
    )];
    if narrowing.in_order {
        let last_seen = layout
            .order
            .iter()
            .rposition(|&index| progress.seen.has(index as usize));
        let mut skipped = Bits::none(layout.order.len());
        let passed = if progress.past_names {
            layout.order.len()
        } else {
            last_seen.unwrap_or(0)
        };
        layout.order[..passed]
            .iter()
            .for_each(|&index| skipped.insert(index as usize));
        let skipped = unseen
            .iter()
            .filter(|&&name| skipped.has(layout.get_name_index(name)));
        parts.extend(skipped.map(|&name| !solver.build_member_term(name, Term::TRUE)));
    }
    if let Some(extra_key_set) = narrowing.extra_key_set {
        let forbidden_keys = solver.and([!extra_key_set, !named]);
        parts.push(!solver.build_other_member_term(forbidden_keys, Term::TRUE));
    }
    solver.and(parts)
}

/// The other keys that `goal` constrains, if every branch of it lists properties.
fn find_extra_key_set(solver: &mut Solver<'_>, goal: Term) -> Option<Term> {
    if !lists_properties(solver, goal, &mut Map::default()) {
        return None;
    }
    let key_sets: List = solver
        .collect_atoms(goal)
        .into_iter()
        .filter_map(|atom| solver.as_object_constraint(atom))
        .map(|object_constraint| object_constraint.extra_key_set)
        .collect();
    Some(solver.or(key_sets)).filter(|&extra_key_set| extra_key_set != Term::TRUE)
}

fn lists_properties(solver: &Solver<'_>, goal: Term, known: &mut Map<Term, bool>) -> bool {
    if !matches!(solver.get_kind(goal), logic::Kind::And(_)) {
        return solver
            .as_object_constraint(goal)
            .is_some_and(|object_constraint| object_constraint.lists);
    }
    if let Some(&lists) = known.get(&goal) {
        return lists;
    }
    let part_lists = |part| with_stack_growth(|| lists_properties(solver, part, known));
    let lists = if goal.is_negated() {
        solver.list_disjuncts(goal).into_iter().all(part_lists)
    } else {
        solver.list_conjuncts(goal).into_iter().any(part_lists)
    };
    known.insert(goal, lists);
    lists
}
