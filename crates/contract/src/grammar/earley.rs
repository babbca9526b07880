//! The Earley recogniser.

use std::collections::BTreeMap;
use std::sync::Arc;

use maskwright_grammar::{Grammar, Production, Rules, Symbol, Terminal};
use rustc_hash::{FxHashMap, FxHashSet};

use super::terminals::{TerminalMatcher, list_json_lengths};
use crate::error::ContractError;

/// The maximum number of steps in one validation: a few seconds.
const MAX_STEPS: usize = 100_000_000;

pub(crate) enum Rejection {
    /// No valid text continues the first `offset` bytes with the next one, or ends there.
    Mismatch {
        offset: usize,
    },
    TooMuchWork,
}

pub(crate) struct Recognizer {
    grammar: Arc<Grammar>,
    matcher: TerminalMatcher,
    /// The grammar's productions, then one for its start symbol.
    productions: Vec<Production>,
    is_nullable_terminal: Vec<bool>,
    is_nullable_rule: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Item {
    production: u32,
    dot: u32,
    /// The index of the set in which the production started.
    origin: u32,
}

impl Item {
    fn advance(self) -> Item {
        Item {
            dot: self.dot + 1,
            ..self
        }
    }
}

#[derive(Default)]
struct ItemSet {
    /// The unfinished items, by the symbol that they expect.
    expecting: FxHashMap<Symbol, Vec<Item>>,
    /// The expected terminals, sorted.
    terminals: Vec<u32>,
    is_accepting: bool,
}

/// The state of one validation.
struct Chart<'a> {
    recognizer: &'a Recognizer,
    rules: &'a Rules,
    text: &'a [u8],
    is_valid_json: &'a dyn Fn(u32, &[u8]) -> bool,
    sets: Vec<ItemSet>,
    /// For each later offset, the items after each lexeme that ends there.
    pending: BTreeMap<usize, Vec<Vec<Item>>>,
    /// The length of the longest prefix that some terminal has read.
    furthest_offset: usize,
    step_count: usize,
}

impl Recognizer {
    pub fn new(grammar: Arc<Grammar>) -> Result<Recognizer, ContractError> {
        let rules = grammar.get_rules();
        let matcher = TerminalMatcher::new(rules)?;
        let is_nullable_terminal: Vec<bool> = (0..rules.terminals.len() as u32)
            .map(|terminal| !matcher.start(&[terminal]).matches.is_empty())
            .collect();
        let start = Production {
            rule: u32::MAX,
            symbols: vec![rules.start],
        };
        Ok(Recognizer {
            matcher,
            productions: rules.productions.iter().cloned().chain([start]).collect(),
            is_nullable_rule: rules.find_derivable_rules(|it| is_nullable_terminal[it as usize]),
            is_nullable_terminal,
            grammar,
        })
    }

    /// `is_valid_json` checks a text against the schema of the JSON terminal with the given index.
    pub fn recognize(
        &self,
        text: &str,
        is_valid_json: &dyn Fn(u32, &[u8]) -> bool,
    ) -> Result<(), Rejection> {
        let start = Item {
            production: self.productions.len() as u32 - 1,
            dot: 0,
            origin: 0,
        };
        let mut chart = Chart {
            recognizer: self,
            rules: self.grammar.get_rules(),
            text: text.as_bytes(),
            is_valid_json,
            sets: Vec::new(),
            pending: BTreeMap::from([(0, vec![vec![start]])]),
            furthest_offset: 0,
            step_count: 0,
        };
        while let Some((offset, kernels)) = chart.pending.pop_first() {
            for kernel in chart.merge_kernels(kernels) {
                let set = chart.build_set(kernel.clone());
                if set.is_accepting && offset == text.len() {
                    return Ok(());
                }
                chart.scan(&set, &kernel, offset);
                chart.sets.push(set);
                if chart.step_count > MAX_STEPS {
                    return Err(Rejection::TooMuchWork);
                }
            }
        }
        Err(Rejection::Mismatch {
            offset: chart.furthest_offset,
        })
    }
}

impl Chart<'_> {
    /// Joins the kernels at one offset. The longest match depends on the expected terminals, so
    /// where that rule applies, kernels that expect different terminals stay separate.
    fn merge_kernels(&mut self, kernels: Vec<Vec<Item>>) -> Vec<Vec<Item>> {
        let is_partitioned = kernels.len() > 1 && !self.rules.separators.is_empty();
        let mut groups = BTreeMap::<Vec<u32>, FxHashSet<Item>>::new();
        for kernel in kernels {
            let terminals = is_partitioned.then(|| self.build_set(kernel.clone()).terminals);
            groups
                .entry(terminals.unwrap_or_default())
                .or_default()
                .extend(kernel);
        }
        groups.into_values().map(Vec::from_iter).collect()
    }

    /// Predicts and completes from `pending`, for the next set of the chart.
    fn build_set(&mut self, mut pending: Vec<Item>) -> ItemSet {
        let (recognizer, origin) = (self.recognizer, self.sets.len() as u32);
        let (mut set, mut visited) = (ItemSet::default(), FxHashSet::default());
        while let Some(item) = pending.pop() {
            self.step_count += 1;
            if !visited.insert(item) {
                continue;
            }
            let production = &recognizer.productions[item.production as usize];
            let Some(&symbol) = production.symbols.get(item.dot as usize) else {
                set.is_accepting |= production.rule == u32::MAX;
                // A rule that started in this set is nullable, and was skipped when predicted.
                let callers = (self.sets.get(item.origin as usize))
                    .and_then(|start| start.expecting.get(&Symbol::Rule(production.rule)));
                pending.extend(callers.into_iter().flatten().map(|caller| caller.advance()));
                continue;
            };
            let expecting = set.expecting.entry(symbol).or_default();
            let is_first = expecting.is_empty();
            expecting.push(item);
            let is_nullable = match symbol {
                Symbol::Terminal(terminal) => {
                    set.terminals.extend(is_first.then_some(terminal));
                    recognizer.is_nullable_terminal[terminal as usize]
                }
                Symbol::Rule(rule) => {
                    let productions = self.rules.find_productions(rule).filter(|_| is_first);
                    pending.extend(productions.map(|index| Item {
                        production: index as u32,
                        dot: 0,
                        origin,
                    }));
                    recognizer.is_nullable_rule[rule as usize]
                }
            };
            pending.extend(is_nullable.then(|| item.advance()));
        }
        self.step_count += 4 * visited.len();
        set.terminals.sort_unstable();
        set
    }

    /// Reads each lexeme that starts at `start`, where `set` was built from `kernel`.
    fn scan(&mut self, set: &ItemSet, kernel: &[Item], start: usize) {
        let (rules, text, matcher) = (self.rules, self.text, &self.recognizer.matcher);
        let advance_items = |terminals: &[u32]| -> Vec<Item> {
            let lists = terminals
                .iter()
                .filter_map(|&it| set.expecting.get(&Symbol::Terminal(it)));
            lists.flatten().map(|item| item.advance()).collect()
        };
        for &terminal in &set.terminals {
            if matches!(rules.terminals[terminal as usize], Terminal::Json(..)) {
                for end in list_json_lengths(&text[start..])
                    .into_iter()
                    .map(|length| start + length)
                {
                    self.step_count += 16 * (end - start);
                    if self.step_count <= MAX_STEPS
                        && (self.is_valid_json)(terminal, &text[start..end])
                    {
                        self.furthest_offset = self.furthest_offset.max(end);
                        self.pending
                            .entry(end)
                            .or_default()
                            .push(advance_items(&[terminal]));
                    }
                }
            }
        }
        let mut terminals = set.terminals.clone();
        if !terminals.is_empty() && (start > 0 || rules.allows_leading_ignored) {
            terminals.extend(&rules.ignored);
        }
        let mut simulation = matcher.start(&terminals);
        for (&byte, end) in text[start..].iter().zip(start + 1..) {
            simulation = matcher.advance(&simulation, byte);
            self.step_count += 4 + simulation.count_states();
            if simulation.count_states() == 0 && simulation.matches.is_empty()
                || self.step_count > MAX_STEPS
            {
                return;
            }
            self.furthest_offset = self.furthest_offset.max(end);
            let (matches, can_advance) = (&simulation.matches, |byte| {
                matcher.can_advance(&simulation, byte)
            });
            let is_separator = rules
                .get_separator_terminal()
                .is_some_and(|it| matches.contains(&it));
            let has_longer_match = !is_separator
                && text.get(end).copied().is_some_and(can_advance)
                && !rules.separators.iter().copied().all(can_advance);
            if matches.is_empty() || has_longer_match {
                continue;
            }
            let is_ignored = matches
                .iter()
                .any(|terminal| rules.ignored.contains(terminal));
            let kernels = [
                Some(advance_items(matches)),
                is_ignored.then(|| kernel.to_vec()),
            ];
            for kernel in kernels
                .into_iter()
                .flatten()
                .filter(|kernel| !kernel.is_empty())
            {
                self.step_count += 4 * kernel.len();
                self.pending.entry(end).or_default().push(kernel);
            }
        }
    }
}
