//! Finds a class of characters that a state can repeat, which lets a mask treat tokens in bulk.

use super::class::Class;
use super::{Lengths, Node, Patterns, Re};
use crate::decoder::LAST_CHAR;
use crate::support::{Map, Set, Table};

/// A class with fewer characters than this matches so few tokens that the trie is faster.
const MIN_BULK_CLASS_WEIGHT: u32 = 10;

/// A written repeat of this count covers nearly every token, whatever follows it.
const MIN_SUFFICIENT_LENGTH: u32 = 32;

/// The maximum number of states to explore for one run.
const MAX_RUN_STATES: usize = 256;

/// Every string of `class` up to `length` is live from some state, and at most `slack` from a
/// match.
#[derive(Clone)]
pub(crate) struct Run {
    pub class: Class,
    pub length: u32,
    pub slack: u32,
    /// Where it is known: a live string that is not such a run has one of these characters.
    pub triggers: Option<Class>,
    /// Whether a match may end within the run.
    pub can_end: bool,
}

/// The memo table of runs.
#[derive(Default)]
pub(crate) struct Runs(Map<Re, Option<Run>>);

impl Runs {
    /// A broad run from `start`, for tokens of at most `longest` characters. Adds the size of a new
    /// entry to `byte_count`.
    pub fn find_run(
        &mut self,
        patterns: &mut Patterns,
        start: Re,
        longest: u32,
        byte_count: &mut usize,
    ) -> Option<Run> {
        let is_broad =
            |run: &Run| run.length >= 2 && run.class.estimate_weight() >= MIN_BULK_CLASS_WEIGHT;
        let run = self.0.entry(start).or_insert_with(|| {
            *byte_count += 160;
            let slack = patterns.find_shortest_length(start)?;
            (patterns.find_written_run(start, slack, longest))
                .or_else(|| patterns.explore_run(start, slack, longest))
                .filter(is_broad)
        });
        run.clone()
    }
}

impl Patterns {
    /// Visits each range of characters after which `re` is live, in order, with its successor.
    fn for_each_live_edge(&mut self, re: Re, mut visit: impl FnMut((u32, u32), Re)) {
        self.any_live_edge(re, Lengths::ANY, (0, LAST_CHAR), |_, range, to| {
            visit(range, to);
            false
        });
    }

    /// The live successors of `re`, each with the characters that lead there.
    pub fn find_live_targets(&mut self, re: Re) -> Table<Re, Class> {
        let mut targets = Table::<Re, Class>::default();
        self.for_each_live_edge(re, |(first, last), to| {
            targets.entry(to).or_default().add(first, last)
        });
        targets
    }

    /// The class that `re` starts by repeating, if it does.
    pub fn find_repeated_class(&self, re: Re) -> Option<Re> {
        let cases = self.list_cases(self.split_leading_repeat(re)?.0);
        cases
            .into_iter()
            .find(|&case| matches!(self.get_node(case), Node::Class(_)))
    }

    /// The run of a repeat at the head of `start`, if exploration would not find a better one.
    fn find_written_run(&mut self, start: Re, slack: u32, longest: u32) -> Option<Run> {
        let repeated = self.find_repeated_class(start)?;
        let (inner, Lengths { max: length, .. }, tail) = self.split_leading_repeat(start)?;
        let Node::Class(ranges) = self.get_node(repeated) else {
            return None;
        };
        let (class, facts) = (Class::from_ranges(ranges), *self.get_facts(start));
        let mut triggers = self.find_live_class(tail);
        for case in self
            .list_cases(inner)
            .into_iter()
            .filter(|&case| case != repeated)
        {
            triggers = triggers.unite(&self.find_live_class(case));
        }
        let is_narrow = |class: Class| class.estimate_weight() < MIN_BULK_CLASS_WEIGHT;
        let is_longest = length >= longest.min(facts.max).min(MIN_SUFFICIENT_LENGTH)
            || is_narrow(triggers.intersect(&class));
        let is_broadest = class.ascii == facts.ascii
            || triggers.subtract(&class).estimate_weight() < class.estimate_weight();
        (is_longest && is_broadest).then_some(Run {
            class,
            length,
            slack,
            triggers: Some(triggers),
            can_end: self.accepts_empty(tail),
        })
    }

    /// Searches breadth-first, and removes the characters after which most of the class is dead. If
    /// those are the majority of the class, the run ends.
    fn explore_run(&mut self, start: Re, slack: u32, longest: u32) -> Option<Run> {
        let mut run = Run {
            class: self.find_live_class(start),
            length: 0,
            slack,
            triggers: None,
            can_end: true,
        };
        let (mut level, mut seen) = (vec![start], Set::from_iter([start]));
        let mut live = Map::<Re, Class>::default();
        while !level.is_empty() {
            if run.length >= longest
                || seen.len() > MAX_RUN_STATES
                || run.class.estimate_weight() < MIN_BULK_CLASS_WEIGHT
            {
                return Some(run);
            }
            let mut class = run.class.clone();
            let mut next = Vec::new();
            for state in level {
                for (to, characters) in self.find_live_targets(state) {
                    if characters.intersect(&run.class).is_empty() {
                        continue;
                    }
                    run.slack = run.slack.max(self.find_shortest_length(to)?);
                    let after = live
                        .entry(to)
                        .or_insert_with(|| self.find_live_class(to))
                        .intersect(&class);
                    if 4 * after.estimate_weight() < 3 * class.estimate_weight() {
                        class = class.subtract(&characters);
                    } else {
                        class = after;
                        next.extend(seen.insert(to).then_some(to));
                    }
                }
            }
            run.length += 1;
            if class.estimate_weight() < MIN_BULK_CLASS_WEIGHT
                || 2 * class.estimate_weight() < run.class.estimate_weight()
            {
                return Some(run);
            }
            (run.class, level) = (class, next);
        }
        let first = self.find_live_class(start);
        let alphabet = live.values().fold(first, |all, class| all.unite(class));
        Some(Run {
            length: u32::MAX,
            triggers: Some(alphabet.subtract(&run.class)),
            can_end: seen.iter().any(|&state| self.accepts_empty(state)),
            ..run
        })
    }

    /// The characters that `re` can continue with.
    pub fn find_live_class(&mut self, re: Re) -> Class {
        let mut live = Class::default();
        self.for_each_live_edge(re, |(first, last), _| live.add(first, last));
        live
    }
}
