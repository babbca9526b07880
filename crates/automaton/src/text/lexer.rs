//! A lazy DFA that follows several terminals at once. A *lexeme* is the text that it has read.

use smallvec::SmallVec;

use super::byte_set::ByteSet;
use super::symbols::{Symbol, Symbols, TerminalKind};
use crate::decoder::{Decoded, Decoder};
use crate::pattern::{Lengths, Patterns, Re};
use crate::support::{Interner, Map, intern};

pub(super) type LexerState = u32;

const DEAD: LexerState = 0;
const UNKNOWN: LexerState = u32::MAX;

/// An interned, sorted set of terminals that all match one lexeme.
pub(super) type MatchSet = u32;

/// The match set of ignored text, which leaves the parser's row unchanged.
pub(super) const IGNORED: MatchSet = 0;

/// The terminals that can still match, each with the expression for its remainder.
type Members = SmallVec<[(Symbol, Re); 3]>;

/// A lexer state, and the part of a character that has been read after it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct LexerCursor {
    pub state: LexerState,
    pub decoder: Decoder,
}

impl From<LexerState> for LexerCursor {
    fn from(state: LexerState) -> LexerCursor {
        LexerCursor {
            state,
            decoder: Decoder::Idle,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct StateInfo {
    /// The bytes that continue the lexeme.
    pub next: ByteSet,
    /// The bytes before which the lexeme may end.
    pub exits: ByteSet,
    /// Whether the lexeme may not end before the bytes `next`, by the longest match rule.
    pub is_greedy: bool,
    /// Whether the lexeme is empty.
    pub is_start: bool,
    /// The ways in which the lexeme matches: as terminals, and as ignored text.
    pub matches: [Option<MatchSet>; 2],
}

pub(super) struct Lexer {
    pub patterns: Patterns,
    pub symbols: Symbols,
    /// The members of each state, and whether it is a start state.
    states: Interner<(Members, bool)>,
    infos: Vec<StateInfo>,
    ascii_transitions: Vec<[LexerState; 128]>,
    wide_transitions: Map<(LexerState, u32), LexerState>,
    first_bytes: Map<Re, ByteSet>,
    match_sets: Interner<SmallVec<[Symbol; 4]>>,
    member_count: usize,
}

impl Default for Lexer {
    fn default() -> Lexer {
        Lexer {
            patterns: Patterns::new("".into()),
            symbols: Symbols::default(),
            states: Interner::from_iter([(Members::new(), false)]),
            infos: vec![StateInfo::default()],
            ascii_transitions: vec![[DEAD; 128]],
            wide_transitions: Map::default(),
            first_bytes: Map::default(),
            match_sets: Interner::from_iter([SmallVec::new()]),
            member_count: 0,
        }
    }
}

impl Lexer {
    pub fn reserve(&mut self, state_count: usize) {
        self.patterns.reserve(4 * state_count);
        self.states.reserve(state_count);
        self.infos.reserve(state_count);
        self.ascii_transitions.reserve(state_count);
        self.first_bytes.reserve(state_count);
    }

    pub fn count_bytes(&self) -> usize {
        self.patterns.bytes()
            + self.symbols.count_bytes()
            + self.infos.len() * (512 + 64 + size_of::<StateInfo>())
            + self.member_count * 12
            + self.wide_transitions.len() * 16
            + self.first_bytes.len() * 48
    }

    /// The bytes with which a match of `re` can start.
    fn find_first_bytes(&mut self, re: Re) -> ByteSet {
        let patterns = &mut self.patterns;
        *(self.first_bytes.entry(re))
            .or_insert_with(|| ByteSet::from_class(&patterns.find_live_class(re)))
    }

    /// The state before a lexeme of one of the sorted `terminals`.
    pub fn build_start_state(&mut self, terminals: impl Iterator<Item = Symbol>) -> LexerState {
        let get_member = |terminal| match self.symbols.get_terminal(terminal).kind {
            TerminalKind::Pattern(re) | TerminalKind::Ignored(re) | TerminalKind::Separator(re) => {
                Some((terminal, re))
            }
            TerminalKind::Json(_) => None,
        };
        let members = terminals.filter_map(get_member).collect();
        self.intern_state(members, true)
    }

    fn intern_state(&mut self, members: Members, is_start: bool) -> LexerState {
        let (state, is_new) = intern(&mut self.states, (members, is_start));
        if is_new {
            let members = self.states[state as usize].0.clone();
            self.member_count += members.len();
            self.patterns.spend(64 + members.len());
            let info = self.compute_info(&members, is_start);
            self.infos.push(info);
            self.ascii_transitions.push([UNKNOWN; 128]);
        }
        state
    }

    fn compute_info(&mut self, members: &Members, is_start: bool) -> StateInfo {
        let mut info = StateInfo {
            is_start,
            ..StateInfo::default()
        };
        let (mut matched, mut is_separator) = (SmallVec::new(), false);
        for &(symbol, re) in members {
            info.next |= self.find_first_bytes(re);
            if is_start || !self.patterns.accepts_empty(re) {
                continue;
            }
            let terminal = self.symbols.get_terminal(symbol);
            info.exits |= terminal.follow;
            is_separator |= matches!(terminal.kind, TerminalKind::Separator(_));
            match terminal.kind {
                TerminalKind::Pattern(_) => matched.push(symbol),
                _ => info.matches[1] = Some(IGNORED),
            }
        }
        if !matched.is_empty() {
            info.matches[0] = Some(self.intern_match_set(matched));
        }
        info.is_greedy = !is_separator && !(self.symbols.separators & !info.next).is_empty();
        if info.is_greedy {
            info.exits = info.exits & !info.next;
        }
        info
    }

    pub fn intern_match_set(&mut self, terminals: SmallVec<[Symbol; 4]>) -> MatchSet {
        intern(&mut self.match_sets, terminals).0
    }

    pub fn get_match_set(&self, set: MatchSet) -> &[Symbol] {
        &self.match_sets[set as usize]
    }

    pub fn get_members(&self, state: LexerState) -> &Members {
        &self.states[state as usize].0
    }

    /// Within a character, any continuation byte may be next and the lexeme cannot end.
    #[inline]
    pub fn get_info(&self, cursor: LexerCursor) -> &StateInfo {
        const WITHIN_CHARACTER: StateInfo = StateInfo {
            next: ByteSet::CONTINUATION,
            exits: ByteSet::EMPTY,
            is_greedy: false,
            is_start: false,
            matches: [None; 2],
        };
        match cursor.decoder {
            Decoder::Idle => &self.infos[cursor.state as usize],
            _ => &WITHIN_CHARACTER,
        }
    }

    /// The cursor after `byte`, if some terminal can still match.
    #[inline]
    pub fn push(&mut self, cursor: LexerCursor, byte: u8) -> Option<LexerCursor> {
        if byte >= 128 || !matches!(cursor.decoder, Decoder::Idle) {
            return self.push_wide(cursor, byte);
        }
        let mut next = self.ascii_transitions[cursor.state as usize][usize::from(byte)];
        if next == UNKNOWN {
            next = self.add_ascii_transition(cursor.state, byte);
        }
        (next != DEAD).then(|| next.into())
    }

    #[cold]
    fn add_ascii_transition(&mut self, state: LexerState, byte: u8) -> LexerState {
        let (next, (first, last)) = self.compute_transition(state, byte.into());
        self.ascii_transitions[state as usize][first as usize..=last.min(127) as usize].fill(next);
        next
    }

    fn push_wide(&mut self, cursor: LexerCursor, byte: u8) -> Option<LexerCursor> {
        let state = cursor.state;
        if !self.get_info(cursor).next.contains(byte) {
            return None;
        }
        match cursor.decoder.push_plain(byte) {
            Decoded::Char(character) => {
                let next = match self.wide_transitions.get(&(state, character)) {
                    Some(&known) => known,
                    None => {
                        let next = self.compute_transition(state, character).0;
                        self.wide_transitions.insert((state, character), next);
                        next
                    }
                };
                (next != DEAD).then(|| next.into())
            }
            Decoded::Pending(decoder) => {
                let (members, patterns) = (&self.states[state as usize].0, &mut self.patterns);
                let is_live = cursor.decoder == Decoder::Idle
                    || decoder.get_ranges().into_iter().any(|range| {
                        (members.iter())
                            .any(|member| patterns.is_live_within(member.1, Lengths::ANY, range))
                    });
                is_live.then_some(LexerCursor { state, decoder })
            }
            Decoded::Close | Decoded::Invalid => None,
        }
    }

    /// The successor of `state` for `character`, and a range of characters with that successor.
    fn compute_transition(
        &mut self,
        state: LexerState,
        character: u32,
    ) -> (LexerState, (u32, u32)) {
        let (mut members, mut range) = (Members::new(), (0, u32::MAX));
        let (current, patterns) = (&self.states[state as usize].0, &mut self.patterns);
        patterns.spend(current.len());
        for &(symbol, re) in current {
            let edges = patterns.derive_edges(re);
            let (first, edge) = patterns.get_edge(edges, patterns.find_edge(edges, character));
            range = (range.0.max(first), range.1.min(edge.last));
            if patterns.is_live(edge.to, Lengths::ANY) {
                members.push((symbol, edge.to));
            }
        }
        (self.intern_state(members, false), range)
    }

    /// A state that behaves like `state` for the next `horizon` characters.
    pub fn clamp_counts(&mut self, state: LexerState, horizon: u32) -> LexerState {
        let (members, is_start) = &self.states[state as usize];
        let clamp_member =
            |&(symbol, re): &(Symbol, Re)| (symbol, self.patterns.clamp_counts(re, horizon));
        let clamped: Members = members.iter().map(clamp_member).collect();
        if clamped == *members {
            state
        } else {
            self.intern_state(clamped, *is_start)
        }
    }
}
