//! A grammar's rules as flat tables.

use maskwright_grammar::{self as grammar, Rules};

use super::byte_set::ByteSet;
use crate::pattern::Re;
use crate::support::{Map, Span};

/// An index into [`Symbols::terminals`]; from that length on, a rule; or [`END`].
pub(super) type Symbol = u32;

/// The symbol after the last one of a production.
pub(super) const END: Symbol = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TerminalKind {
    Pattern(Re),
    Ignored(Re),
    /// The ignored terminal for runs of separators.
    Separator(Re),
    /// An index into the constraint's schemas.
    Json(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Terminal {
    pub kind: TerminalKind,
    pub is_nullable: bool,
    /// A summary of the characters that it can start with.
    pub first: ByteSet,
    /// A summary of the characters that can follow it anywhere in the grammar.
    pub follow: ByteSet,
}

#[derive(Default)]
pub(super) struct Symbols {
    /// Equal patterns are one terminal.
    pub terminals: Vec<Terminal>,
    pub ignored: Vec<Symbol>,
    pub separators: ByteSet,
    pub allows_leading_ignored: bool,
    /// The symbols of each production, then [`END`]. An index into it is a *position*. Position 0 is
    /// before the start symbol.
    pub positions: Vec<Symbol>,
    /// For each symbol, its range of `production_starts`.
    productions: Vec<Span>,
    production_starts: Vec<u32>,
    is_nullable: Vec<bool>,
}

impl Symbols {
    /// `compiled` has an entry for each terminal of `rules`, with `follow` still empty.
    pub fn new(rules: &Rules, compiled: &[Terminal]) -> Symbols {
        let (mut terminals, mut indices) = (Vec::new(), Map::default());
        let intern_terminal = |terminal: &Terminal| {
            *indices.entry(terminal.kind).or_insert_with(|| {
                terminals.push(*terminal);
                terminals.len() as Symbol - 1
            })
        };
        let terminal_symbols: Vec<Symbol> = compiled.iter().map(intern_terminal).collect();
        let encode = |symbol| match symbol {
            grammar::Symbol::Terminal(index) => terminal_symbols[index as usize],
            grammar::Symbol::Rule(rule) => terminals.len() as Symbol + rule,
        };
        let mut is_nullable: Vec<bool> = terminals.iter().map(|it| it.is_nullable).collect();
        is_nullable
            .extend(rules.find_derivable_rules(|index| compiled[index as usize].is_nullable));
        let mut positions = vec![encode(rules.start), END];
        let mut productions = vec![Span::default(); is_nullable.len()];
        let mut production_starts = Vec::with_capacity(rules.productions.len());
        for group in rules.productions.chunk_by(|a, b| a.rule == b.rule) {
            let starts = group.iter().map(|production| {
                let start = positions.len() as u32;
                positions.extend(production.symbols.iter().copied().map(encode).chain([END]));
                start
            });
            productions[terminals.len() + group[0].rule as usize] =
                Span::append(&mut production_starts, starts);
        }
        let ignored = rules
            .ignored
            .iter()
            .map(|&index| terminal_symbols[index as usize]);
        let mut symbols = Symbols {
            terminals,
            ignored: ignored.collect(),
            separators: rules.separators.iter().copied().collect(),
            allows_leading_ignored: rules.allows_leading_ignored,
            positions,
            productions,
            production_starts,
            is_nullable,
        };
        symbols.compute_follow_sets();
        symbols
    }

    pub fn count_bytes(&self) -> usize {
        self.terminals.len() * size_of::<Terminal>()
            + 4 * self.positions.len()
            + 13 * self.productions.len()
    }

    pub fn count_symbols(&self) -> usize {
        self.productions.len()
    }

    pub fn get_terminal(&self, symbol: Symbol) -> &Terminal {
        &self.terminals[symbol as usize]
    }

    pub fn is_terminal(&self, symbol: Symbol) -> bool {
        (symbol as usize) < self.terminals.len()
    }

    /// The first position of each production of `rule`.
    pub fn get_production_starts(&self, rule: Symbol) -> &[u32] {
        &self.production_starts[self.productions[rule as usize].range()]
    }

    /// `position` and those that it reaches by skipping nullable symbols, each with its symbol.
    #[inline]
    pub fn iter_reachable(&self, position: u32) -> impl Iterator<Item = (u32, Symbol)> {
        let get_entry = |position: u32| (position, self.positions[position as usize]);
        std::iter::successors(Some(get_entry(position)), move |&(position, symbol)| {
            (symbol != END && self.is_nullable[symbol as usize]).then(|| get_entry(position + 1))
        })
    }

    fn compute_follow_sets(&mut self) {
        let count = self.count_symbols();
        let list_productions = || {
            (self.terminals.len() as Symbol..count as Symbol).flat_map(|rule| {
                (self.get_production_starts(rule).iter()).map(move |&start| (rule, start))
            })
        };
        let mut first: Vec<ByteSet> = self.terminals.iter().map(|it| it.first).collect();
        first.resize(count, ByteSet::EMPTY);
        let mut edges = Vec::new();
        for (rule, start) in list_productions() {
            let leading = self.iter_reachable(start).filter(|entry| entry.1 != END);
            edges.extend(leading.map(|(_, symbol)| (symbol, rule)));
        }
        propagate(&mut first, edges);

        let (mut follow, mut edges) = (vec![ByteSet::EMPTY; count], Vec::new());
        for (rule, start) in list_productions() {
            let symbols = &self.positions[start as usize..];
            let length = symbols.iter().take_while(|&&symbol| symbol != END).count();
            let (mut next, mut is_last) = (ByteSet::EMPTY, true);
            for &symbol in symbols[..length].iter().rev() {
                follow[symbol as usize] |= next;
                edges.extend(is_last.then_some((rule, symbol)));
                if !self.is_nullable[symbol as usize] {
                    (next, is_last) = (ByteSet::EMPTY, false);
                }
                next |= first[symbol as usize];
            }
        }
        propagate(&mut follow, edges);

        let unite_first = |is_included: fn(TerminalKind) -> bool| {
            let included = self.terminals.iter().filter(|it| is_included(it.kind));
            included.fold(ByteSet::EMPTY, |set, terminal| set | terminal.first)
        };
        let separators = self.separators;
        let ignored = unite_first(|kind| matches!(kind, TerminalKind::Ignored(_))) | separators;
        let others = unite_first(|kind| !matches!(kind, TerminalKind::Separator(_)));
        for (terminal, follow) in self.terminals.iter_mut().zip(follow) {
            terminal.follow = match terminal.kind {
                // Two runs of separators in a row are one run.
                TerminalKind::Separator(_) => others,
                TerminalKind::Ignored(_) => others | separators,
                TerminalKind::Pattern(_) | TerminalKind::Json(_) => follow | ignored,
            };
        }
    }
}

/// Grows `sets` until, for each edge, the set of its second symbol includes that of its first.
fn propagate(sets: &mut [ByteSet], mut edges: Vec<(Symbol, Symbol)>) {
    edges.sort_unstable();
    let mut pending: Vec<Symbol> = (0..sets.len() as Symbol).rev().collect();
    while let Some(from) = pending.pop() {
        let outgoing = &edges[edges.partition_point(|edge| edge.0 < from)..];
        for &(_, to) in outgoing.iter().take_while(|edge| edge.0 == from) {
            let united = sets[to as usize] | sets[from as usize];
            if united != std::mem::replace(&mut sets[to as usize], united) {
                pending.push(to);
            }
        }
    }
}
