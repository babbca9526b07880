//! The allowed values of a string or a key: some names, and a language for all other strings.

use super::types::StringRule;
use super::{Automaton, Label, NameTable, Objective, States, StringId, TableId};
use crate::logic::{Kind, Language, List, Name, Term};
use crate::pattern::{Re, UNBOUNDED};
use crate::support::Bits;

impl States {
    #[inline]
    pub fn get_string_rule(&self, id: StringId) -> &StringRule {
        &self.strings[id.index()]
    }

    pub(super) fn add_table(&mut self, table: NameTable) -> TableId {
        self.bytes += table.bytes();
        self.tables.push(table);
        TableId::new(self.tables.len() - 1)
    }

    fn push_string(&mut self, rule: StringRule) -> StringId {
        self.bytes += size_of::<StringRule>() + 2 * rule.open.bytes();
        self.strings.push(rule);
        StringId::new(self.strings.len() - 1)
    }

    /// The rule without some of its names.
    pub fn without_names<'t>(
        &mut self,
        id: StringId,
        taken: impl Iterator<Item = &'t str>,
    ) -> StringId {
        let rule = self.get_string_rule(id);
        let mut open = rule.open.clone();
        taken
            .filter_map(|text| self.get_table(rule.table).find(text))
            .for_each(|index| open.remove(index));
        if open == rule.open {
            return id;
        }
        if let Some(&known) = self.narrowed_strings.get(&(id, open.clone())) {
            return known;
        }
        let narrowed = self.push_string(StringRule {
            open: open.clone(),
            longest_closed: Some(self.get_table(rule.table).longest),
            ..rule.clone()
        });
        self.narrowed_strings.insert((id, open), narrowed);
        narrowed
    }
}

impl Automaton<'_> {
    pub(super) fn intern_string(&mut self, (goal, watchers): Objective) -> StringId {
        if let Some(&known) = self.states.string_ids.get(&(goal, watchers)) {
            return known;
        }
        let others = self.solver.build_language(goal);
        let needs_watchers = others != Language::NONE && !self.solver.is_constant_tuple(watchers);
        let mentions = if needs_watchers {
            self.solver.build_tuple([goal, watchers])
        } else {
            goal
        };
        let table = NameTable::new(self.solver.collect_mentioned_names(mentions), &self.solver);
        let is_enum = !goal.is_negated() && matches!(self.solver.get_kind(goal), Kind::Among(..));
        let mut open = Bits::none(table.names.len());
        for (index, &name) in table.names.iter().enumerate() {
            if is_enum || self.solver.evaluate_name(goal, name) == Term::TRUE {
                open.insert(index);
            }
        }
        let watched = if needs_watchers {
            self.solver.get_tuple_parts(watchers).into()
        } else {
            List::new()
        };
        let (table, watch) = (
            self.states.add_table(table),
            self.build_watch_state(&watched),
        );
        let id = self.add_string(table, open, others, watch, watchers);
        self.states.string_ids.insert((goal, watchers), id);
        id
    }

    /// One state that follows these formulas about a string.
    pub(super) fn build_watch_state(&mut self, formulas: &[Term]) -> Re {
        let parts: Vec<Re> = formulas
            .iter()
            .map(|&formula| self.solver.get_expression(formula))
            .collect();
        self.solver.patterns.build_tuple(parts)
    }

    pub(super) fn add_string(
        &mut self,
        table: TableId,
        open: Bits,
        others: Language,
        watch: Re,
        watchers: Term,
    ) -> StringId {
        let facts = *self.solver.patterns.get_facts(others.re);
        let min_exhausting_length = match others.lengths.max {
            _ if others == Language::NONE => UNBOUNDED,
            _ if !self
                .solver
                .patterns
                .can_pad_length(others.re, others.lengths) =>
            {
                0
            }
            UNBOUNDED => UNBOUNDED,
            max => max.saturating_sub(facts.reach),
        };
        let names = self.states.get_table(table);
        let rule = StringRule {
            longest_closed: if open.count() < names.names.len() {
                Some(names.longest)
            } else {
                None
            },
            one_spelling: self.states.options.is_canonical() && others == Language::NONE,
            min_exhausting_length,
            watch: if others == Language::NONE {
                Re::NONE
            } else {
                watch
            },
            table,
            open,
            others,
            watchers,
        };
        self.states.push_string(rule)
    }

    pub(super) fn get_name(&self, table: TableId, index: u32) -> Name {
        self.states.get_table(table).names[index as usize]
    }

    pub fn get_string_label(&mut self, id: StringId, key: super::Key) -> Label {
        let &StringRule {
            table, watchers, ..
        } = self.states.get_string_rule(id);
        match key {
            _ if self.solver.is_constant_tuple(watchers) => watchers,
            super::Key::Name(index) => {
                let name = self.get_name(table, index);
                self.solver.evaluate_name(watchers, name)
            }
            super::Key::Other(match_results) => {
                let truths = self
                    .solver
                    .patterns
                    .get_tuple_parts(match_results)
                    .iter()
                    .map(|&part| Term::from_bool(part == Re::ANY));
                self.solver.logic.terms.build_tuple(truths)
            }
        }
    }
}
