//! `unevaluatedProperties` and `unevaluatedItems`, in terms of the other keywords.
//!
//! A subschema in place evaluates members only if it holds, so each one comes with a condition on
//! the whole value. A member must satisfy the keyword's schema unless a subschema whose condition
//! holds covers it.

use maskwright_schema::{Keyword, NodeId};

use super::{Lowering, Polarity};
use crate::logic::atoms::Field;
use crate::logic::{List, Name, ObjectConstraint, Solver, Split, Term};
use crate::support::{Interner, with_stack_growth};

/// What one subschema evaluates beyond the names that it lists: the first `prefix` items, and the
/// keys or items that satisfy `covers`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Cover {
    prefix: u64,
    covers: Term,
}

impl Cover {
    const NONE: Cover = Cover {
        prefix: 0,
        covers: Term::FALSE,
    };

    fn join(self, other: Cover, solver: &mut Solver<'_>) -> Cover {
        Cover {
            prefix: self.prefix.max(other.prefix),
            covers: solver.or([self.covers, other.covers]),
        }
    }
}

impl Lowering<'_, '_> {
    /// `root` and the subschemas in place below it, each with the condition under which it counts.
    /// `None` if one has an ignored keyword, since that might have evaluated anything.
    fn collect_evaluators(
        &mut self,
        root: NodeId,
        polarity: Polarity,
    ) -> Option<Vec<(NodeId, Term)>> {
        let mut found = Interner::from_iter([(root, Term::TRUE)]);
        let mut next = 0;
        while let Some(&(node, condition)) = found.get_index(next) {
            next += 1;
            for (index, keyword) in self.schema.keywords(node).iter().enumerate() {
                let mut has_children = false;
                keyword.for_each_child(|_| has_children = true);
                if has_children && self.is_ignored((node, index)) || !self.solver.patterns.spend(16)
                {
                    return None;
                }
                for (child, own) in self.list_in_place_subschemas(keyword, polarity) {
                    found.insert((child, self.solver.and([condition, own])));
                }
            }
        }
        Some(found.into_iter().collect())
    }

    fn list_in_place_subschemas(
        &mut self,
        keyword: &Keyword,
        polarity: Polarity,
    ) -> Vec<(NodeId, Term)> {
        match keyword {
            Keyword::Ref(node) => vec![(*node, Term::TRUE)],
            Keyword::AllOf(nodes) => nodes.iter().map(|&node| (node, Term::TRUE)).collect(),
            Keyword::AnyOf(nodes) | Keyword::OneOf(nodes) => nodes
                .iter()
                .map(|&node| (node, self.read(node, polarity)))
                .collect(),
            &Keyword::If {
                condition,
                then,
                otherwise,
            } => {
                let (holds, fails) = (
                    self.read(condition, polarity),
                    !self.read(condition, polarity.flip()),
                );
                let cases = [(Some(condition), holds), (then, holds), (otherwise, fails)];
                cases
                    .into_iter()
                    .filter_map(|(node, when)| Some((node?, when)))
                    .collect()
            }
            Keyword::DependentSchemas(dependencies) => {
                let present = |&(key, node): &(_, NodeId)| {
                    let object = !self.forbid_key(key);
                    (
                        node,
                        self.solver.build_value_term(Split {
                            object,
                            ..Split::NONE
                        }),
                    )
                };
                dependencies.iter().map(present).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn lower_unevaluated_items(
        &mut self,
        root: NodeId,
        schema: NodeId,
        polarity: Polarity,
    ) -> Term {
        let test = self.read(schema, polarity);
        let Some(evaluators) = self.collect_evaluators(root, polarity) else {
            return polarity.get_ignored_term();
        };
        let mut covers = Vec::new();
        for (node, condition) in evaluators {
            for keyword in self.schema.keywords(node) {
                let cover = match *keyword {
                    Keyword::PrefixItems(ref nodes) => Cover {
                        prefix: nodes.len() as u64,
                        ..Cover::NONE
                    },
                    Keyword::Contains {
                        schema,
                        evaluates: true,
                        ..
                    } => Cover {
                        prefix: 0,
                        covers: self.read(schema, polarity),
                    },
                    Keyword::Items { .. } => Cover {
                        prefix: 0,
                        covers: Term::TRUE,
                    },
                    Keyword::UnevaluatedItems(_) if node != root => Cover {
                        prefix: 0,
                        covers: Term::TRUE,
                    },
                    _ => continue,
                };
                covers.push((condition, cover));
            }
        }
        self.require_unless_covered(&covers, Cover::NONE, &|solver, cover| {
            let test = solver.or([cover.covers, test]);
            let array = solver.build_all_items_term(cover.prefix, u64::MAX, test);
            solver.build_value_term(Split {
                array,
                ..Split::ALL
            })
        })
    }

    pub(super) fn lower_unevaluated_properties(
        &mut self,
        root: NodeId,
        schema: NodeId,
        polarity: Polarity,
    ) -> Term {
        let test = self.read(schema, polarity);
        let Some(evaluators) = self.collect_evaluators(root, polarity) else {
            return polarity.get_ignored_term();
        };
        let mut listed: crate::support::Table<Name, List> = Default::default();
        let mut covers = Vec::new();
        for (node, condition) in evaluators {
            let mut cover = |keys| {
                covers.push((
                    condition,
                    Cover {
                        prefix: 0,
                        covers: keys,
                    },
                ))
            };
            for keyword in self.schema.keywords(node) {
                match keyword {
                    Keyword::Properties(properties) => {
                        for &(key, _) in properties {
                            listed
                                .entry(self.solver.names.intern(self.schema.text(key)))
                                .or_default()
                                .push(condition);
                        }
                    }
                    // A pattern that fails here is reported where its own node is lowered.
                    Keyword::PatternProperties(patterns) => {
                        patterns.iter().for_each(|&(pattern, _)| {
                            cover(
                                self.lower_pattern(self.schema.text(pattern))
                                    .unwrap_or(Term::TRUE),
                            );
                        })
                    }
                    Keyword::AdditionalProperties(_) => cover(Term::TRUE),
                    Keyword::UnevaluatedProperties(_) if node != root => cover(Term::TRUE),
                    _ => {}
                }
            }
        }
        let fields: Vec<Field> = listed
            .keys()
            .map(|&name| Field::new(name, Term::TRUE, false))
            .collect();
        let mut parts =
            vec![
                self.require_unless_covered(&covers, Cover::NONE, &|solver, cover| {
                    let (rules, extra_key_set) = (
                        vec![(!cover.covers, test)],
                        Term::from_bool(test != Term::FALSE),
                    );
                    let object = solver.intern_object_constraint(ObjectConstraint {
                        fields: fields.clone(),
                        rules,
                        extra_key_set,
                        ..ObjectConstraint::ANY
                    });
                    solver.build_value_term(Split {
                        object,
                        ..Split::ALL
                    })
                }),
            ];
        let solver = &mut *self.solver;
        for (name, mut cases) in listed {
            let covering = covers
                .iter()
                .filter(|cover| solver.evaluate_name(cover.1.covers, name) == Term::TRUE);
            cases.extend(covering.map(|cover| cover.0));
            let object = solver.build_object_constraint(vec![Field::new(name, test, false)]);
            cases.push(solver.build_value_term(Split {
                object,
                ..Split::ALL
            }));
            parts.push(solver.or(cases));
        }
        solver.and(parts)
    }

    /// Applies `demand` to everything outside the covers whose conditions hold.
    fn require_unless_covered(
        &mut self,
        covers: &[(Term, Cover)],
        accumulated: Cover,
        demand: &impl Fn(&mut Solver<'_>, Cover) -> Term,
    ) -> Term {
        let certain = covers.iter().filter(|cover| cover.0 == Term::TRUE);
        let accumulated = certain.fold(accumulated, |all, cover| all.join(cover.1, self.solver));
        let mut cases = List::from_slice(&[demand(self.solver, accumulated)]);
        for (index, &(condition, cover)) in covers.iter().enumerate() {
            let wider = accumulated.join(cover, self.solver);
            if wider != accumulated && self.solver.patterns.spend(64) {
                let rest = with_stack_growth(|| {
                    self.require_unless_covered(&covers[index + 1..], wider, demand)
                });
                cases.push(self.solver.and([condition, rest]));
            }
        }
        self.solver.or(cases)
    }
}
