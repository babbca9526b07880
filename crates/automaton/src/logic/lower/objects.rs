//! Lowers the per-member keywords to one object constraint.

use maskwright_schema::{Keyword, NodeId, ValueId};

use super::{Lowering, Polarity};
use crate::logic::atoms::Field;
use crate::logic::{List, ObjectConstraint, Term};
use crate::support::Map;

impl Lowering<'_, '_> {
    pub(super) fn build_field(&mut self, key: ValueId, test: Term, required: bool) -> Field {
        Field::new(
            self.solver.names.intern(self.schema.text(key)),
            test,
            required,
        )
    }

    pub(super) fn forbid_key(&mut self, key: ValueId) -> Term {
        let field = self.build_field(key, Term::FALSE, false);
        self.solver.build_object_constraint(vec![field])
    }

    pub(super) fn lower_object_constraint(&mut self, node: NodeId, polarity: Polarity) -> Term {
        let mut object_constraint = ObjectConstraint::ANY;
        let (mut additional, mut required, mut all_known) = (None, &[][..], true);
        let (mut patterned, mut min_count) = (List::new(), 0);
        for (index, keyword) in self.schema.keywords(node).iter().enumerate() {
            // Ignoring this keyword must not forbid the keys that it requires.
            if let Keyword::MinProperties(count) = *keyword {
                min_count = count;
            }
            match *keyword {
                Keyword::Properties(_) | Keyword::PatternProperties(_)
                    if self.is_ignored((node, index)) =>
                {
                    all_known = false
                }
                _ if self.is_ignored((node, index)) => {}
                Keyword::Properties(ref properties) => {
                    object_constraint.lists = !properties.is_empty();
                    object_constraint.fields.reserve(properties.len());
                    for &(key, schema) in properties {
                        let test = self.read(schema, polarity);
                        object_constraint
                            .fields
                            .push(self.build_field(key, test, false));
                    }
                }
                Keyword::PatternProperties(ref patterns) => {
                    for &(pattern, schema) in patterns {
                        match self.lower_pattern(self.schema.text(pattern)) {
                            Ok(keys) => {
                                patterned.push(self.solver.enumerate_small_key_set(keys));
                                object_constraint.rules.push((
                                    patterned[patterned.len() - 1],
                                    self.read(schema, polarity),
                                ));
                            }
                            Err(pattern_error) => {
                                self.pattern_errors.push(((node, index), pattern_error))
                            }
                        }
                    }
                }
                Keyword::PropertyNames(schema) => {
                    let names = self.read(
                        schema,
                        Polarity {
                            strings_only: true,
                            ..polarity
                        },
                    );
                    let keys = self.solver.split(names).string;
                    object_constraint
                        .rules
                        .push((!self.solver.enumerate_small_key_set(keys), Term::FALSE));
                    object_constraint.extra_key_set = Term::TRUE;
                }
                Keyword::AdditionalProperties(schema) => {
                    additional = Some(self.read(schema, polarity))
                }
                Keyword::Required(keys) => required = self.schema.items(keys),
                Keyword::MinProperties(count) => object_constraint.min = count,
                Keyword::MaxProperties(count) => object_constraint.max = count,
                _ => {}
            }
        }
        let solver = &mut *self.solver;
        if !object_constraint.rules.is_empty() {
            for field in &mut object_constraint.fields {
                let by_rules = solver.test_by_rules(&object_constraint.rules, field.name);
                field.test = solver.and([field.test, by_rules]);
            }
        }
        let patterned = solver.or(patterned);
        let speaks_of_others = additional.is_some_and(|test| test != Term::FALSE)
            || min_count > object_constraint.fields.len() as u64
            || !all_known;
        object_constraint.extra_key_set = solver.or([
            object_constraint.extra_key_set,
            patterned,
            Term::from_bool(speaks_of_others),
        ]);
        object_constraint.rules.extend(
            additional
                .filter(|_| all_known)
                .map(|test| (!patterned, test)),
        );

        let mut named: Vec<_> = required
            .iter()
            .map(|&key| (solver.names.intern(self.schema.text(key)), true))
            .collect();
        named.extend(
            object_constraint
                .rules
                .iter()
                .flat_map(|rule| solver.collect_mentioned_names(rule.0))
                .map(|name| (name, false)),
        );
        let is_wide = named.len() > 8;
        let mut positions: Map<_, _> = object_constraint
            .fields
            .iter()
            .filter(|_| is_wide)
            .map(|field| field.name)
            .zip(0..)
            .collect();
        for (name, required) in named {
            let position = if is_wide {
                *positions
                    .entry(name)
                    .or_insert(object_constraint.fields.len())
            } else {
                object_constraint
                    .fields
                    .iter()
                    .position(|field| field.name == name)
                    .unwrap_or(object_constraint.fields.len())
            };
            match object_constraint.fields.get_mut(position) {
                Some(field) => field.required |= required,
                None => object_constraint.fields.push(Field::new(
                    name,
                    solver.test_by_rules(&object_constraint.rules, name),
                    required,
                )),
            }
        }
        solver.intern_object_constraint(object_constraint)
    }
}
