//! Sets of strings, as a lazy deterministic automaton over characters.
//!
//! A state is an expression, and its successors are its derivatives: what may still follow once a
//! character has been read. Equal expressions are one state, so patterns share states across
//! schemas. Derivatives give what JSON Schema needs beyond a plain regex engine: intersection and
//! complement (`allOf`, `not`, look-arounds), and counted repeats that are never unrolled.

mod ast;
mod class;
mod derive;
mod facts;
pub(crate) mod formats;
mod hir;
mod node;
mod parse;
mod runs;
mod search;
mod translate;

use std::sync::Arc;

use smallvec::SmallVec;

use crate::decoder::LAST_CHAR;
use crate::interrupt::is_thread_interrupted;
use crate::support::{Interner, Map, Span, intern};

pub(crate) use class::{CASE_VARIANTS, Class, Ranges, build_ascii_mask, is_international};
pub(crate) use facts::Facts;
pub(crate) use node::{Edge, Lengths, Re, UNBOUNDED};
use node::{List, Node};
pub(crate) use parse::PatternError;
pub(crate) use runs::{Run, Runs};

/// The interned expressions, with their computed properties.
pub(crate) struct Patterns {
    nodes: Interner<Node>,
    facts: Vec<Facts>,
    /// Each state's range of `edge_pool`; empty until it is derived.
    edges: Vec<Span>,
    edge_pool: Vec<Edge>,
    first_ascii: Vec<u128>,
    row_of: Vec<Option<u32>>,
    rows: Vec<[Re; 128]>,
    shortest: Map<Re, Option<u32>>,
    live: Map<(Re, Lengths), bool>,
    translated: Map<Box<str>, Re>,
    formats: Map<(maskwright_schema::Format, bool), (Re, Option<u64>)>,
    /// The record that `Substring` nodes index.
    record: Arc<str>,
    heap_bytes: usize,
    /// The remaining search steps, here and in the solver. Once it is negative, search results are
    /// invalid and the owner must discard the cache.
    pub fuel: i64,
}

impl Patterns {
    pub fn new(record: Arc<str>) -> Patterns {
        let mut patterns = Patterns {
            nodes: Interner::default(),
            facts: Vec::new(),
            edges: Vec::new(),
            edge_pool: Vec::new(),
            first_ascii: Vec::new(),
            row_of: Vec::new(),
            rows: Vec::new(),
            shortest: Map::default(),
            live: Map::default(),
            translated: Map::default(),
            formats: Map::default(),
            record,
            heap_bytes: 0,
            fuel: i64::MAX,
        };
        patterns.add(Node::None);
        patterns.add(Node::EmptyString);
        patterns.add(Node::Class([(0, LAST_CHAR)].into()));
        patterns.add(Node::Repeat(Re::ANY_CHAR, 0, UNBOUNDED));
        patterns
    }

    pub fn reserve(&mut self, node_count: usize) {
        self.nodes.reserve(node_count);
        self.facts.reserve(node_count);
        self.edges.reserve(node_count);
        self.edge_pool.reserve(4 * node_count);
        self.first_ascii.reserve(node_count);
        self.row_of.reserve(node_count);
    }

    pub fn bytes(&self) -> usize {
        let per_node = size_of::<Node>() + size_of::<Facts>() + 56;
        self.nodes.len() * per_node
            + self.edge_pool.len() * size_of::<Edge>()
            + (self.shortest.len() + self.live.len()) * 24
            + self.rows.len() * 512
            + self.heap_bytes
    }

    /// Subtracts `steps` from the fuel, and returns whether any remained.
    pub fn spend(&mut self, steps: usize) -> bool {
        // The interrupt is read each time the fuel passes a multiple of 2^16.
        let previous = self.fuel;
        self.fuel -= steps as i64;
        if (previous ^ self.fuel) >> 16 != 0 && is_thread_interrupted() {
            self.fuel = -1;
        }
        self.fuel >= 0
    }

    fn add(&mut self, node: Node) -> Re {
        let (id, new) = intern(&mut self.nodes, node);
        if new {
            let node = &self.nodes[id as usize];
            let heap_bytes = match node {
                Node::Class(ranges) => ranges.len() * 8,
                Node::Or(list) | Node::And(list) | Node::Tuple(list) => list.len() * 4,
                Node::Substring(offsets) => offsets.len() * 4,
                _ => 0,
            };
            self.heap_bytes += heap_bytes;
            self.facts.push(self.compute_facts(node));
            self.spend(16 + heap_bytes / 4);
            self.edges.push(Span::default());
            self.first_ascii.push(0);
            self.row_of.push(None);
        }
        Re(id)
    }

    fn get_node(&self, re: Re) -> &Node {
        &self.nodes[re.0 as usize]
    }

    pub fn get_facts(&self, re: Re) -> &Facts {
        &self.facts[re.0 as usize]
    }

    pub fn accepts_empty(&self, re: Re) -> bool {
        self.get_facts(re).nullable
    }

    /// The surrogates are grouped with U+D7FF, so that no edge holds only surrogates.
    fn class(&mut self, ranges: impl IntoIterator<Item = (char, char)>) -> Re {
        let mut merged: SmallVec<[(u32, u32); 8]> = SmallVec::new();
        for (first, last) in ranges {
            let last = if last == '\u{D7FF}' {
                0xDFFF
            } else {
                last.into()
            };
            match merged.last_mut() {
                Some(previous) if previous.1 + 1 == u32::from(first) => previous.1 = last,
                _ => merged.push((first.into(), last)),
            }
        }
        if merged.is_empty() {
            Re::NONE
        } else {
            self.add(Node::Class(merged[..].into()))
        }
    }

    fn concat(&mut self, head: Re, tail: Re) -> Re {
        if head == Re::NONE || tail == Re::NONE {
            return Re::NONE;
        }
        if tail == Re::EMPTY_STRING {
            return head;
        }
        let mut parts = List::new();
        let mut last = head;
        while let Node::Concat(first, rest) = *self.get_node(last) {
            parts.push(first);
            last = rest;
        }
        parts.push(last);
        parts.iter().rev().fold(tail, |tail, &head| {
            let (head_facts, tail_facts) = (self.get_facts(head), self.get_facts(tail));
            if head == Re::EMPTY_STRING
                || tail == Re::ANY && head_facts.plain && head_facts.nullable
            {
                tail
            } else if head == Re::ANY && tail_facts.plain && tail_facts.nullable {
                Re::ANY
            } else {
                self.add(Node::Concat(head, tail))
            }
        })
    }

    fn repeat(&mut self, inner: Re, min: u32, max: u32) -> Re {
        let facts = self.get_facts(inner);
        let min = if facts.plain && facts.nullable {
            0
        } else {
            min
        };
        match (inner, min, max) {
            (_, _, 0) | (Re::EMPTY_STRING, _, _) | (Re::NONE, 0, _) => Re::EMPTY_STRING,
            (Re::NONE | Re::ANY, _, _) | (_, 1, 1) => inner,
            _ => self.add(Node::Repeat(inner, min, max)),
        }
    }

    /// Every string of these lengths.
    pub fn of_length(&mut self, lengths: Lengths) -> Re {
        self.repeat(Re::ANY_CHAR, lengths.min, lengths.max)
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = Re>) -> Re {
        let mut list = List::new();
        for part in parts {
            match (part, self.get_node(part)) {
                (Re::NONE, _) => {}
                (Re::ANY, _) => return Re::ANY,
                (_, Node::Or(inner)) => list.extend_from_slice(inner),
                _ => list.push(part),
            }
        }
        list.sort_unstable();
        list.dedup();
        match list[..] {
            [] => Re::NONE,
            [only] => only,
            _ => self.add(Node::Or(list)),
        }
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = Re>) -> Re {
        let mut list = List::new();
        for part in parts {
            match (part, self.get_node(part)) {
                (Re::ANY, _) => {}
                (Re::NONE, _) => return Re::NONE,
                (_, Node::And(inner)) => list.extend_from_slice(inner),
                _ => list.push(part),
            }
        }
        list.sort_unstable();
        list.dedup();
        // A look-ahead in a loop adds a conjunct on every iteration. The state count is then finite
        // only if unions are outermost.
        if list.len() > 1
            && list.iter().any(|&part| self.get_facts(part).looks_ahead)
            && let Some(index) = list
                .iter()
                .position(|&part| matches!(self.get_node(part), Node::Or(_)))
            && let Node::Or(cases) = self.get_node(list.remove(index)).clone()
        {
            let with_rest = |case| {
                if self.spend(list.len()) {
                    self.and(list.iter().copied().chain([case]))
                } else {
                    Re::NONE
                }
            };
            let cases: List = cases.into_iter().map(with_rest).collect();
            return self.or(cases);
        }
        let negated =
            |part: &Re| matches!(self.get_node(*part), Node::Not(inner) if list.contains(inner));
        match list[..] {
            [] => Re::ANY,
            [only] => only,
            _ if list.iter().any(negated) => Re::NONE,
            _ => self.add(Node::And(list)),
        }
    }

    pub fn not(&mut self, re: Re) -> Re {
        match (re, self.get_node(re)) {
            (Re::NONE, _) => Re::ANY,
            (Re::ANY, _) => Re::NONE,
            (_, Node::Not(inner)) => *inner,
            _ => self.add(Node::Not(re)),
        }
    }

    fn build_context(&mut self, re: Re, trackers: Re) -> Re {
        if self.get_facts(re).looks_behind {
            self.add(Node::Context(re, trackers))
        } else {
            re
        }
    }

    /// One state that follows all of `parts` at once. It is [`Re::NONE`] if there are none.
    pub fn build_tuple(&mut self, parts: impl IntoIterator<Item = Re>) -> Re {
        let list: List = parts.into_iter().collect();
        if list.is_empty() {
            Re::NONE
        } else {
            self.add(Node::Tuple(list))
        }
    }

    pub fn get_tuple_parts(&self, tuple: Re) -> &[Re] {
        match self.get_node(tuple) {
            Node::Tuple(parts) => parts,
            _ => &[],
        }
    }

    /// Which parts of `tuple` accept here, as a tuple of [`Re::ANY`] and [`Re::NONE`].
    pub fn get_match_results(&mut self, tuple: Re) -> Re {
        let match_result = |&part: &Re| {
            if self.accepts_empty(part) {
                Re::ANY
            } else {
                Re::NONE
            }
        };
        let match_results: List = self
            .get_tuple_parts(tuple)
            .iter()
            .map(match_result)
            .collect();
        self.build_tuple(match_results)
    }

    /// Every span of the record.
    pub fn build_substrings(&mut self) -> Re {
        let offsets = self
            .record
            .char_indices()
            .map(|(offset, _)| offset as u32)
            .collect();
        self.add(Node::Substring(offsets))
    }

    /// The repeat that a plain `re` starts with: its inner expression, its bounds, and the rest.
    fn split_leading_repeat(&self, re: Re) -> Option<(Re, Lengths, Re)> {
        let (head, tail) = match *self.get_node(re) {
            Node::Concat(head, tail) => (head, tail),
            _ => (re, Re::EMPTY_STRING),
        };
        match *self.get_node(head) {
            Node::Repeat(inner, min, max) if self.get_facts(re).plain => {
                Some((inner, Lengths { min, max }, tail))
            }
            _ => None,
        }
    }

    /// The cases of a union, or else `re` itself.
    pub fn list_cases(&self, re: Re) -> SmallVec<[Re; 4]> {
        match self.get_node(re) {
            Node::Or(cases) => cases.clone(),
            _ => List::from_slice(&[re]),
        }
    }

    /// A state that behaves like `re` for the next `horizon` characters. The states of a long
    /// counted repeat all map to the same one.
    pub fn clamp_counts(&mut self, re: Re, horizon: u32) -> Re {
        if let Node::Or(cases) = self.get_node(re).clone() {
            let clamped: List = cases
                .iter()
                .map(|&it| self.clamp_counts(it, horizon))
                .collect();
            return if clamped == cases {
                re
            } else {
                self.or(clamped)
            };
        }
        match self.split_leading_repeat(re) {
            Some((inner, Lengths { min, max }, tail))
                if max > horizon && (max != UNBOUNDED || min > horizon + 1) =>
            {
                let head = self.repeat(inner, min.min(horizon + 1), UNBOUNDED);
                self.concat(head, tail)
            }
            _ => re,
        }
    }
}
