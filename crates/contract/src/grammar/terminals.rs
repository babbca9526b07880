//! Finds the matches of terminals that start at one offset.

use maskwright_grammar::{Rules, Terminal};
use regex_automata::PatternID;
use regex_automata::nfa::thompson::{Compiler, Config, NFA, State, WhichCaptures};
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;
use rustc_hash::FxHashSet;
use serde::de::IgnoredAny;

use crate::error::ContractError;

/// The maximum size of the NFA of all terminals, in which counted repeats are unrolled.
const MAX_NFA_BYTES: usize = 128 << 20;

/// One NFA with a pattern for each terminal. The pattern of a JSON terminal matches nothing.
pub(super) struct TerminalMatcher(NFA);

/// The NFA's states after some text.
#[derive(Default)]
pub(super) struct Simulation {
    /// The states that consume a byte.
    states: Vec<StateID>,
    /// The terminals that match the text, in no order.
    pub matches: Vec<u32>,
}

impl Simulation {
    pub fn count_states(&self) -> usize {
        self.states.len()
    }
}

impl TerminalMatcher {
    pub fn new(rules: &Rules) -> Result<TerminalMatcher, ContractError> {
        let never = Hir::fail();
        let patterns: Vec<&Hir> = (rules.terminals.iter())
            .map(|terminal| match terminal {
                Terminal::Pattern(hir) => hir,
                Terminal::Regex(_) | Terminal::Json(..) => &never,
            })
            .collect();
        let config =
            (Config::new().which_captures(WhichCaptures::None)).nfa_size_limit(Some(MAX_NFA_BYTES));
        let nfa = stacker::maybe_grow(4 << 20, 4 << 20, || {
            Compiler::new()
                .configure(config)
                .build_many_from_hir(&patterns)
                .ok()
        });
        nfa.map(TerminalMatcher).ok_or_else(|| {
            let message = format!(
                "the grammar's terminals exceed the validator's limit of {} MiB; lower their repeat counts",
                MAX_NFA_BYTES >> 20
            );
            ContractError::new("", message)
        })
    }

    pub fn start(&self, terminals: &[u32]) -> Simulation {
        let get_start = |&terminal: &u32| self.0.start_pattern(PatternID::must(terminal as usize));
        self.follow_empty_transitions(terminals.iter().filter_map(get_start).collect())
    }

    pub fn advance(&self, simulation: &Simulation, byte: u8) -> Simulation {
        self.follow_empty_transitions(self.iter_successors(simulation, byte).collect())
    }

    pub fn can_advance(&self, simulation: &Simulation, byte: u8) -> bool {
        self.iter_successors(simulation, byte).next().is_some()
    }

    fn iter_successors(&self, simulation: &Simulation, byte: u8) -> impl Iterator<Item = StateID> {
        simulation
            .states
            .iter()
            .filter_map(move |&state| match self.0.state(state) {
                State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
                State::Sparse(transitions) => transitions.matches_byte(byte),
                State::Dense(transitions) => transitions.matches_byte(byte),
                _ => None,
            })
    }

    fn follow_empty_transitions(&self, mut pending: Vec<StateID>) -> Simulation {
        let (mut simulation, mut visited) = (Simulation::default(), FxHashSet::default());
        while let Some(state) = pending.pop() {
            if !visited.insert(state) {
                continue;
            }
            match self.0.state(state) {
                State::Union { alternates } => pending.extend_from_slice(alternates),
                State::BinaryUnion { alt1, alt2 } => pending.extend([*alt1, *alt2]),
                State::Capture { next, .. } | State::Look { next, .. } => pending.push(*next),
                State::Match { pattern_id } => simulation.matches.push(pattern_id.as_u32()),
                State::Fail => {}
                _ => simulation.states.push(state),
            }
        }
        simulation
    }
}

/// The lengths of the prefixes of `text` that may be a JSON value: the one that ends with a closing
/// quote or bracket, a literal, or each prefix of a number.
pub(super) fn list_json_lengths(text: &[u8]) -> Vec<usize> {
    match text.first() {
        Some(b'{' | b'[' | b'"') => {
            let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
            let is_value = matches!(values.next(), Some(Ok(_)));
            is_value.then(|| values.byte_offset()).into_iter().collect()
        }
        Some(b'-' | b'0'..=b'9') => {
            let length = text
                .iter()
                .take_while(|byte| b"0123456789+-.eE".contains(byte))
                .count();
            (1..=length).collect()
        }
        _ => (["null", "true", "false"].into_iter())
            .filter(|literal| text.starts_with(literal.as_bytes()))
            .map(str::len)
            .collect(),
    }
}
