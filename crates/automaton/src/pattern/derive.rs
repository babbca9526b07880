//! A state's successors, for all characters at once.

use smallvec::{SmallVec, smallvec};

use super::{Edge, List, Node, Patterns, Re, UNBOUNDED};
use crate::decoder::LAST_CHAR;
use crate::support::{Span, with_stack_growth};

type Edges = SmallVec<[Edge; 8]>;

fn dead() -> Edges {
    smallvec![Edge {
        last: LAST_CHAR,
        to: Re::NONE
    }]
}

fn extend(edges: &mut Edges, last: u32, to: Re) {
    match edges.last_mut() {
        Some(previous) if previous.to == to => previous.last = last,
        _ => edges.push(Edge { last, to }),
    }
}

/// The edges that map sorted, disjoint ranges to their states, and all other characters to the dead
/// state.
fn get_edges(ranges: impl IntoIterator<Item = (u32, u32, Re)>) -> Edges {
    let mut edges = Edges::new();
    let mut next = 0;
    for (first, last, to) in ranges {
        if first > next {
            extend(&mut edges, first - 1, Re::NONE);
        }
        extend(&mut edges, last, to);
        next = last + 1;
    }
    if next <= LAST_CHAR {
        extend(&mut edges, LAST_CHAR, Re::NONE);
    }
    edges
}

impl Patterns {
    /// The indices of a state's edges, for [`Patterns::get_edge`].
    #[inline]
    pub fn derive_edges(&mut self, re: Re) -> Span {
        let known = self.edges[re.0 as usize];
        if known.is_empty() {
            self.add_edges(re)
        } else {
            known
        }
    }

    #[cold]
    fn add_edges(&mut self, re: Re) -> Span {
        let edges = with_stack_growth(|| self.derive(re, 0));
        let span = Span::append(&mut self.edge_pool, edges);
        self.edges[re.0 as usize] = span;
        let live = span
            .range()
            .map(|index| self.get_edge(span, index))
            .filter(|(_, edge)| edge.to != Re::NONE);
        self.first_ascii[re.0 as usize] = live.fold(0, |mask, (first, edge)| {
            mask | super::build_ascii_mask(first, edge.last)
        });
        span
    }

    /// The first character of an edge among `edges`, and the edge.
    pub fn get_edge(&self, edges: Span, index: usize) -> (u32, Edge) {
        let first = if index == edges.start as usize {
            0
        } else {
            self.edge_pool[index - 1].last + 1
        };
        (first, self.edge_pool[index])
    }

    /// The index of the edge that `character` takes.
    #[inline]
    pub fn find_edge(&self, edges: Span, character: u32) -> usize {
        let all = &self.edge_pool[edges.range()];
        edges.start as usize + all.partition_point(|edge| edge.last < character)
    }

    #[inline]
    pub fn next(&mut self, re: Re, character: u32) -> Re {
        if re == Re::ANY || re == Re::NONE {
            return re;
        }
        let edges = self.derive_edges(re);
        self.edge_pool[self.find_edge(edges, character)].to
    }

    /// [`Patterns::next`] with an ASCII lookup table, for frequently used states.
    #[inline]
    pub fn get_next_via_table(&mut self, re: Re, character: u32) -> Re {
        match self.row_of[re.0 as usize] {
            _ if character >= 128 => self.next(re, character),
            None => self.add_row(re)[character as usize],
            Some(row) => self.rows[row as usize][character as usize],
        }
    }

    #[cold]
    fn add_row(&mut self, re: Re) -> &[Re; 128] {
        let (mut row, edges) = ([Re::NONE; 128], self.derive_edges(re));
        for (first, edge) in edges
            .range()
            .map(|index| self.get_edge(edges, index))
            .take_while(|edge| edge.0 < 128)
        {
            row[first as usize..=edge.last.min(127) as usize].fill(edge.to);
        }
        self.row_of[re.0 as usize] = Some(self.rows.len() as u32);
        self.rows.push_mut(row)
    }

    /// The ASCII characters that do not lead straight to the dead state.
    #[inline]
    pub fn get_first_ascii_set(&mut self, re: Re) -> u128 {
        self.derive_edges(re);
        self.first_ascii[re.0 as usize]
    }

    /// `re`, less the first characters whose successor is not `expected`.
    pub fn filter_successors(&mut self, re: Re, expected: impl Fn(Re) -> bool) -> Re {
        let (edges, mut cases) = (self.derive_edges(re), List::new());
        for index in edges.range() {
            let (first, edge) = self.get_edge(edges, index);
            if expected(edge.to) {
                let class = self.add(Node::Class([(first, edge.last)].into()));
                cases.push(self.concat(class, edge.to));
            }
        }
        self.or(cases)
    }

    pub fn after(&mut self, re: Re, text: &str) -> Re {
        text.chars()
            .fold(re, |re, character| self.next(re, character.into()))
    }

    /// `behind` holds the results of the enclosing context's trackers.
    fn compute_successors(&mut self, re: Re, behind: u64) -> Edges {
        if self.get_facts(re).looks_behind {
            return with_stack_growth(|| self.derive(re, behind));
        }
        let edges = self.derive_edges(re);
        Edges::from_slice(&self.edge_pool[edges.range()])
    }

    fn derive(&mut self, re: Re, behind: u64) -> Edges {
        let each = |this: &mut Patterns, parts: &[Re]| -> Vec<Edges> {
            parts
                .iter()
                .map(|&part| this.compute_successors(part, behind))
                .collect()
        };
        match self.get_node(re).clone() {
            Node::None | Node::EmptyString | Node::Ahead(_) | Node::Behind(..) => dead(),
            Node::Class(_) | Node::Repeat(..) => self.consume(re, Re::EMPTY_STRING, behind),
            Node::Concat(head, tail) => {
                let consumed = self.consume(head, tail, behind);
                self.or_skipped(consumed, head, behind, |this| {
                    this.compute_successors(tail, behind)
                })
            }
            Node::Or(parts) => {
                let edges = each(self, &parts);
                self.merge(&edges, Patterns::or)
            }
            Node::And(parts) => {
                let edges = each(self, &parts);
                self.merge(&edges, Patterns::and)
            }
            Node::Tuple(parts) => {
                let edges = each(self, &parts);
                self.merge(&edges, Patterns::build_tuple)
            }
            Node::Not(inner) => {
                let edges = each(self, &[inner]);
                self.merge(&edges, |this, to| this.not(to[0]))
            }
            Node::Context(inner, trackers) => {
                let edges = [
                    self.compute_successors(inner, self.behind(trackers)),
                    self.compute_successors(trackers, 0),
                ];
                self.merge(&edges, |this, to| this.build_context(to[0], to[1]))
            }
            Node::Substring(offsets) => self.continue_substrings(&offsets),
        }
    }

    /// The successors of `head` then `tail`, where `head` consumes the character.
    fn consume(&mut self, head: Re, tail: Re, behind: u64) -> Edges {
        match self.get_node(head).clone() {
            Node::Class(ranges) => get_edges(ranges.iter().map(|range| (range.0, range.1, tail))),
            Node::Concat(first, second) => with_stack_growth(|| {
                let rest = self.concat(second, tail);
                let consumed = self.consume(first, rest, behind);
                self.or_skipped(consumed, first, behind, |this| {
                    this.consume(second, tail, behind)
                })
            }),
            Node::Repeat(inner, min, max) => {
                let max = if max == UNBOUNDED { max } else { max - 1 };
                let after = |this: &mut Patterns, min| {
                    let again = this.repeat(inner, min, max);
                    let rest = this.concat(again, tail);
                    this.consume(inner, rest, behind)
                };
                let consumed = after(self, min.saturating_sub(1));
                if min <= 1 {
                    return consumed;
                }
                // Iterations that match the empty string here count towards the minimum.
                self.or_skipped(consumed, inner, behind, |this| after(this, 0))
            }
            Node::Or(parts) => {
                let edges: Vec<Edges> = parts
                    .iter()
                    .map(|&part| self.consume(part, tail, behind))
                    .collect();
                self.merge(&edges, Patterns::or)
            }
            _ => dead(),
        }
    }

    /// `consumed`, joined with the successors that `rest` gives where `head` matches nothing.
    fn or_skipped(
        &mut self,
        consumed: Edges,
        head: Re,
        behind: u64,
        rest: impl FnOnce(&mut Patterns) -> Edges,
    ) -> Edges {
        let condition = self.skip_condition(head, behind);
        if condition == Re::NONE {
            return consumed;
        }
        let edges = [
            consumed,
            rest(self),
            self.compute_successors(condition, behind),
        ];
        self.merge(&edges, |this, to| {
            let skipped = this.and([to[1], to[2]]);
            this.or([to[0], skipped])
        })
    }

    /// What the rest of the string must match for `head` to match nothing here.
    fn skip_condition(&mut self, head: Re, behind: u64) -> Re {
        let facts = self.get_facts(head);
        if facts.plain || facts.min > 0 {
            return if facts.min == 0 { Re::ANY } else { Re::NONE };
        }
        let each = |this: &mut Patterns, parts: &[Re]| -> List {
            parts
                .iter()
                .map(|&part| with_stack_growth(|| this.skip_condition(part, behind)))
                .collect()
        };
        match self.get_node(head).clone() {
            Node::Concat(first, second) => {
                let conditions = each(self, &[first, second]);
                self.and(conditions)
            }
            Node::Or(parts) => {
                let conditions = each(self, &parts);
                self.or(conditions)
            }
            Node::Repeat(_, 0, _) => Re::ANY,
            Node::Repeat(inner, ..) => self.skip_condition(inner, behind),
            Node::Ahead(rest) => rest,
            Node::Behind(tracker, expected) if (behind >> tracker & 1 != 0) == expected => Re::ANY,
            _ => Re::NONE,
        }
    }

    /// Splits the character range at every list's boundaries, and combines the lists' targets for
    /// each subrange.
    fn merge(&mut self, lists: &[Edges], combine: impl Fn(&mut Patterns, List) -> Re) -> Edges {
        let mut merged = Edges::new();
        let mut at: SmallVec<[usize; 8]> = smallvec![0; lists.len()];
        loop {
            let current = || lists.iter().zip(&at).map(|(list, &index)| list[index]);
            let last = current().map(|edge| edge.last).min().unwrap_or(LAST_CHAR);
            let to = combine(self, current().map(|edge| edge.to).collect());
            extend(&mut merged, last, to);
            if !self.spend(lists.len()) {
                return dead();
            }
            if last == LAST_CHAR {
                return merged;
            }
            for (list, index) in lists.iter().zip(&mut at) {
                *index += usize::from(list[*index].last == last);
            }
        }
    }

    fn continue_substrings(&mut self, offsets: &[u32]) -> Edges {
        let step = |&offset: &u32| {
            let character = self.record[offset as usize..].chars().next()?;
            Some((u32::from(character), offset + character.len_utf8() as u32))
        };
        let mut steps: Vec<(u32, u32)> = offsets.iter().filter_map(step).collect();
        steps.sort_unstable();
        get_edges(steps.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let to = self.add(Node::Substring(group.iter().map(|step| step.1).collect()));
            (group[0].0, group[0].0, to)
        }))
    }
}
