//! The tokens that may follow outside a string: a walk of the structural trie, cached by the frames
//! that it can reach.

use super::Masker;
use super::builder::BuilderCheckpoint;
use super::tables::{StructureWalkKey, VISIBLE_FRAMES, Walk};
use crate::machine::{Container, Cursor, Frame, Lex};
use crate::states::ArrayId;
use crate::support::Span;
use crate::vocabulary::structural_trie::StructuralNodeId;

impl Masker<'_> {
    /// The part of a frame that can affect one token. A step determines its source state.
    fn encode_frame_key(&self, frame: &Frame, in_step: bool) -> u64 {
        let plain = match frame.container {
            Container::Array => self
                .machine
                .automaton
                .states
                .get_array(ArrayId(frame.state))
                .plain
                .as_deref(),
            _ => None,
        };
        let (id, counter) = match plain {
            Some(plain) => {
                let (index, horizon) = (
                    u64::from(frame.index),
                    u64::from(self.machine.vocabulary.item_horizon),
                );
                let is_far = |limit: u64| index + horizon < limit;
                let is_uniform = index >= plain.prefix.len() as u64 && is_far(plain.max);
                (
                    frame.state,
                    if is_uniform && index >= plain.min {
                        1
                    } else if is_uniform && is_far(plain.min) {
                        2
                    } else {
                        3 + index
                    },
                )
            }
            None if in_step => (frame.step.0, 0),
            None => (frame.state, 0),
        };
        // Ids stay below 2^24 under the caches' cap, and an output has fewer than 2^28 items.
        u64::from(frame.longest) << 56
            | counter << 28
            | u64::from(id) << 4
            | (frame.container as u64) << 2
            | frame.history as u64
    }

    fn build_walk_key(&self, node: StructuralNodeId, cursor: &Cursor) -> StructureWalkKey {
        let (lex, in_step) = match cursor.lex {
            Lex::Value(_) => (0, true),
            Lex::Colon => (1, true),
            Lex::FirstKey | Lex::FirstItem => (2, false),
            Lex::NextKey | Lex::NextItem => (3, false),
            Lex::AfterMember | Lex::AfterItem => (4, false),
            _ => (5, false),
        };
        let mut words = [0; 1 + VISIBLE_FRAMES];
        words[0] = u64::from(node) << 8 | lex;
        let mut frame = &cursor.frame;
        for (index, word) in words[1..].iter_mut().enumerate() {
            if frame.container == Container::Root {
                break;
            }
            *word = self.encode_frame_key(frame, in_step || index > 0);
            frame = &self.machine.parser_state.frames[frame.parent as usize];
        }
        StructureWalkKey(words)
    }

    /// [`Masker::walk_structure`] for a cursor between two symbols.
    pub(super) fn walk_structure_cached(&mut self, node: StructuralNodeId, cursor: &Cursor) {
        let (view, depth) = (self.build_walk_key(node, cursor), cursor.frame.depth);
        let parser_state = &mut *self.machine.parser_state;
        if let Some(&walk) = self.walks.structure.get(&view) {
            parser_state.min_depth = parser_state.min_depth.min(depth - walk.closes);
            return self.replay(walk);
        }
        let outer = (
            std::mem::take(&mut parser_state.is_history_dependent),
            std::mem::replace(&mut parser_state.min_depth, depth),
        );
        let start = self.builder.end();
        self.walk_structure(node, cursor, u128::MAX);
        let parser_state = &mut *self.machine.parser_state;
        let (closes, is_history_dependent) = (
            depth - parser_state.min_depth,
            parser_state.is_history_dependent,
        );
        (parser_state.is_history_dependent, parser_state.min_depth) = (
            is_history_dependent || outer.0,
            parser_state.min_depth.min(outer.1),
        );
        if !is_history_dependent && (closes as usize) < VISIBLE_FRAMES {
            let walk = self.record(start, closes);
            self.walks.structure.insert(view, walk);
        }
    }

    /// Caches what was added to the builder since `start`.
    pub(super) fn record(&mut self, start: BuilderCheckpoint, closes: u32) -> Walk {
        let groups = Span::append(
            &mut self.walks.groups,
            self.builder.groups[start.groups..].iter().copied(),
        );
        let tokens = Span::append(
            &mut self.walks.tokens,
            self.builder.tokens[start.tokens..].iter().copied(),
        );
        Walk {
            groups,
            tokens,
            closes,
        }
    }

    #[inline]
    pub(super) fn replay(&mut self, walk: Walk) {
        self.builder
            .groups
            .extend_from_slice(&self.walks.groups[walk.groups.range()]);
        self.builder
            .tokens
            .extend_from_slice(&self.walks.tokens[walk.tokens.range()]);
    }

    /// Adds the allowed tokens at and below `node`, among those whose next symbol is in `only`.
    pub(super) fn walk_structure(&mut self, node: StructuralNodeId, cursor: &Cursor, only: u128) {
        let node = &self.structural_trie.nodes[node as usize];
        self.builder.add_group(node.tokens, self.structural_trie);
        let gap = if matches!(cursor.lex, Lex::Literal { .. }) {
            0
        } else {
            GAPS
        };
        let symbols = (cursor.get_candidate_symbols() | gap) & only;
        if !node.digits.is_empty() && symbols >> b'0' & 1 != 0 {
            self.add_digit_runs(&node.digits, cursor);
        }
        for &(symbol, child) in node
            .children
            .iter()
            .filter(|child| symbols >> (child.0 & 127) & 1 != 0 && child.0 < 128)
        {
            self.with_rollback(cursor, |this, cursor| {
                this.machine
                    .push_symbol(cursor, symbol)
                    .map(|()| this.walk_structure(child, cursor, u128::MAX))
            });
        }
        if let Some(inside) = node.inside.as_deref().filter(|_| symbols >> b'"' & 1 != 0) {
            self.with_rollback(cursor, |this, cursor| {
                if this.machine.push_symbol(cursor, b'"').is_some()
                    && let Lex::String(string) = cursor.lex
                {
                    this.add_tokens_after_quote(inside, cursor, &string);
                }
            });
        }
    }
}

const GAPS: u128 = 1 << b' ' | 1 << b'\n' | 1 << b'\t' | 1 << b'\r';
