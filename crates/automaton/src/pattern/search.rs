//! Whether a state can still reach a match, and of what length.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Lengths, List, Node, Patterns, Re, UNBOUNDED};
use crate::support::{Map, with_stack_growth};

impl Patterns {
    /// Whether `re` matches some string of these lengths.
    #[inline]
    pub fn is_live(&mut self, re: Re, lengths: Lengths) -> bool {
        let facts = self.get_facts(re);
        if re == Re::NONE || facts.min > lengths.max || facts.max < lengths.min {
            return false;
        }
        if facts.plain && facts.min >= lengths.min || facts.nullable && lengths.min == 0 {
            return true;
        }
        self.search_lengths(re, lengths)
    }

    fn search_lengths(&mut self, re: Re, lengths: Lengths) -> bool {
        let facts = *self.get_facts(re);
        if lengths.min > lengths.max {
            return false;
        }
        if facts.plain
            && (facts.dense || facts.max <= lengths.max || self.can_pad_length(re, lengths))
        {
            return true;
        }
        match self.find_shortest_length(re) {
            None => return false,
            Some(length) if length >= lengths.min => return length <= lengths.max,
            Some(_) => {}
        }
        if let Some(&known) = self.live.get(&(re, lengths)) {
            return known;
        }
        let live =
            self.spend(8) && with_stack_growth(|| self.is_live_within(re, lengths, (0, u32::MAX)));
        self.live.insert((re, lengths), live);
        live
    }

    /// Whether the minimum length never makes `re` or a successor dead: each can be extended to the
    /// minimum and still match within the maximum.
    pub fn can_pad_length(&self, re: Re, lengths: Lengths) -> bool {
        let facts = self.get_facts(re);
        facts.endless && lengths.max - lengths.min >= facts.reach
    }

    /// Whether a match of these lengths starts with a character in `range`.
    pub fn is_live_within(&mut self, re: Re, lengths: Lengths, range: (u32, u32)) -> bool {
        self.any_live_edge(re, lengths, range, |_, _, _| true)
    }

    /// Whether a live edge satisfies `accept`, which receives its part of `range` and its target.
    pub fn any_live_edge(
        &mut self,
        re: Re,
        lengths: Lengths,
        range: (u32, u32),
        mut accept: impl FnMut(&mut Patterns, (u32, u32), Re) -> bool,
    ) -> bool {
        let Some(rest) = lengths.after(1) else {
            return false;
        };
        let edges = self.derive_edges(re);
        for index in self.find_edge(edges, range.0)..edges.end as usize {
            let (first, edge) = self.get_edge(edges, index);
            if first > range.1 {
                break;
            }
            let part = (first.max(range.0), edge.last.min(range.1));
            if self.is_live(edge.to, rest) && accept(self, part, edge.to) {
                return true;
            }
        }
        false
    }

    /// The length of the shortest match.
    #[inline]
    pub fn find_shortest_length(&mut self, re: Re) -> Option<u32> {
        self.get_known_shortest_length(re)
            .unwrap_or_else(|| self.search_shortest(re))
    }

    /// The length of the shortest match after a character in `range`.
    pub fn find_shortest_length_after(&mut self, re: Re, range: (u32, u32)) -> Option<u32> {
        let mut shortest = None;
        self.any_live_edge(re, Lengths::ANY, range, |this, _, to| {
            shortest = this
                .find_shortest_length(to)
                .into_iter()
                .chain(shortest)
                .min();
            shortest == Some(0)
        });
        shortest
    }

    #[inline]
    fn get_known_shortest_length(&self, re: Re) -> Option<Option<u32>> {
        let facts = self.get_facts(re);
        if facts.nullable {
            Some(Some(0))
        } else if facts.min > facts.max {
            Some(None)
        } else if facts.plain {
            Some(Some(facts.min))
        } else {
            self.shortest.get(&re).copied()
        }
    }

    /// The alternatives of a union that needs a search. Searching them separately, as in an NFA,
    /// avoids the exponential number of unions that a DFA can have.
    fn list_alternatives(&mut self, re: Re) -> List {
        let (inner, trackers) = match *self.get_node(re) {
            Node::Context(inner, trackers) => (inner, trackers),
            _ => (re, Re::NONE),
        };
        match self.get_node(inner).clone() {
            Node::Or(cases) if self.get_known_shortest_length(re).is_none() => cases
                .into_iter()
                .map(|case| self.build_context(case, trackers))
                .collect(),
            _ => List::from_slice(&[re]),
        }
    }

    /// A* on the structural lower bound; among equals, the deepest state first.
    fn search_shortest(&mut self, start: Re) -> Option<u32> {
        let mut reached: Map<Re, (u32, Re)> = Map::from_iter([(start, (0, start))]);
        let mut queue = BinaryHeap::from([(Reverse(0u32), 0u32, start)]);
        while let Some((Reverse(total), depth, re)) = queue.pop() {
            if self.get_known_shortest_length(re).is_some() {
                let mut on_path = re;
                while on_path != start {
                    on_path = reached[&on_path].1;
                    self.shortest
                        .insert(on_path, Some(total - reached[&on_path].0));
                }
                return Some(total);
            }
            let edges = self.derive_edges(re);
            if !self.spend(8 + edges.len()) {
                return None;
            }
            for index in edges.range() {
                for to in self.list_alternatives(self.edge_pool[index].to) {
                    let estimate = self
                        .get_known_shortest_length(to)
                        .unwrap_or(Some(self.get_facts(to).min.max(1)));
                    if let Some(estimate) = estimate
                        && reached.get(&to).is_none_or(|known| known.0 > depth + 1)
                    {
                        reached.insert(to, (depth + 1, re));
                        queue.push((Reverse(estimate.saturating_add(depth + 1)), depth + 1, to));
                    }
                }
            }
        }
        self.shortest
            .extend(reached.into_keys().map(|re| (re, None)));
        None
    }

    /// Whether some match of these lengths is not in `excluded`.
    pub fn has_other(&mut self, re: Re, lengths: Lengths, excluded: &[&str]) -> bool {
        if excluded.is_empty() || self.get_facts(re).endless && lengths.max == UNBOUNDED {
            return self.is_live(re, lengths);
        }
        self.accepts_empty(re) && lengths.min == 0 && !excluded.contains(&"")
            || with_stack_growth(|| self.has_other_within(re, lengths, (0, u32::MAX), excluded))
    }

    /// Like [`Patterns::has_other`], for matches that start with a character in `range`.
    pub fn has_other_within(
        &mut self,
        re: Re,
        lengths: Lengths,
        range: (u32, u32),
        excluded: &[&str],
    ) -> bool {
        self.any_live_edge(re, lengths, range, |this, (first, last), to| {
            (first..=last).filter_map(char::from_u32).any(|character| {
                let rests: Vec<&str> = excluded
                    .iter()
                    .filter_map(|text| text.strip_prefix(character))
                    .collect();
                lengths
                    .after(1)
                    .is_some_and(|rest| this.has_other(to, rest, &rests))
            })
        })
    }

    /// Up to `limit` different matches of these lengths.
    pub fn list_examples(&mut self, re: Re, lengths: Lengths, limit: usize) -> Vec<String> {
        let mut found = Vec::new();
        self.add_examples(re, lengths, limit, &mut String::new(), &mut found);
        found
    }

    fn add_examples(
        &mut self,
        re: Re,
        lengths: Lengths,
        limit: usize,
        prefix: &mut String,
        found: &mut Vec<String>,
    ) {
        if self.accepts_empty(re) && lengths.min == 0 {
            found.push(prefix.clone());
        }
        let Some(rest) = lengths.after(1) else { return };
        let mut edges = Vec::new();
        self.any_live_edge(re, lengths, (0, u32::MAX), |this, range, to| {
            edges.push((this.find_shortest_length(to), range, to));
            false
        });
        // Visiting the nearest match first prevents infinite descent into a loop.
        edges.sort_unstable();
        for (_, (first, last), to) in edges {
            for character in (first..=last).filter_map(char::from_u32) {
                if found.len() >= limit || !self.spend(8) {
                    return;
                }
                prefix.push(character);
                with_stack_growth(|| self.add_examples(to, rest, limit, prefix, found));
                prefix.pop();
            }
        }
    }
}
