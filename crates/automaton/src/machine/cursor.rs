//! A matcher's position: the current JSON token and the innermost container.

use crate::decoder::Decoder;
use crate::logic::Term;
use crate::number::NumberState;
use crate::pattern::{Lengths, Re};
use crate::states::{NumberId, StepId, StringId, ValueId};
use crate::support::Span;

#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub lex: Lex,
    /// The innermost container. Those around it are in the parser state.
    pub frame: Frame,
    /// Whitespace bytes just written.
    pub gap: u8,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Lex {
    Value(ValueId),
    FirstKey,
    NextKey,
    Colon,
    AfterMember,
    FirstItem,
    NextItem,
    AfterItem,
    Literal {
        value: ValueId,
        literal: u8,
        read: u8,
    },
    Number(NumberLex),
    String(StringLex),
    /// The document is complete.
    Done,
    /// An end token has been consumed.
    Ended,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NumberLex {
    pub rule: NumberId,
    pub watchers: Term,
    pub state: NumberState,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StringLex {
    pub rule: StringId,
    /// The rule's names that start with the text so far, which is `depth` bytes long.
    pub names: Span,
    pub depth: u32,
    /// The pattern state for strings other than the names.
    pub re: Re,
    pub lengths: Lengths,
    pub watch: Re,
    pub decoder: Decoder,
    /// Excluded strings start with the current prefix, and might exhaust `re`.
    pub has_exclusions: bool,
    pub is_key: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    Root,
    Object,
    Array,
}

/// A container's recorded values: its undeclared keys, or its items if they must be unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum History {
    Nothing,
    /// No single token can write one of the recorded strings whole and close it.
    Unrepeatable,
    Anything,
}

#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub container: Container,
    /// An `ObjectId` or an `ArrayId`, as of the last finished member or item.
    pub state: u32,
    /// The member or item being read, unless the array is plain.
    pub step: StepId,
    /// Items finished in this state, and in all.
    pub index: u32,
    pub count: u32,
    pub history: History,
    /// A saturating upper bound on the lengths of the recorded strings.
    pub longest: u8,
    pub last_entry: Option<std::num::NonZeroU32>,
    pub parent: u32,
    pub depth: u32,
    /// Offsets into `ParserState::bytes`: of the opening bracket, the latest key, and the latest
    /// key or value.
    pub opened: u32,
    pub key_start: u32,
    pub value_start: u32,
}

impl Frame {
    pub const ROOT: Frame = Frame {
        container: Container::Root,
        state: 0,
        step: StepId(0),
        index: 0,
        count: 0,
        history: History::Nothing,
        longest: 0,
        last_entry: None,
        parent: 0,
        depth: 0,
        opened: 0,
        key_start: 0,
        value_start: 0,
    };

    pub fn get_max_history_length(&self) -> u32 {
        if self.longest == u8::MAX {
            u32::MAX
        } else {
            self.longest.into()
        }
    }
}

const fn build_byte_set(bytes: &[u8]) -> u128 {
    let (mut set, mut at) = (0, 0);
    while at < bytes.len() {
        set |= 1 << bytes[at];
        at += 1;
    }
    set
}

impl Cursor {
    pub const NUMBER_BYTES: u128 = build_byte_set(b"0123456789+-.eE");

    pub fn new(root: ValueId) -> Cursor {
        Cursor {
            lex: Lex::Value(root),
            frame: Frame::ROOT,
            gap: 0,
        }
    }

    /// Whether the last symbol was `,` or `:`.
    pub fn follows_separator(&self) -> bool {
        matches!(self.lex, Lex::NextKey | Lex::NextItem | Lex::Value(_))
            && self.frame.container != Container::Root
    }

    /// A bitset of the syntactically valid symbols; empty inside a string.
    #[inline]
    pub fn get_candidate_symbols(&self) -> u128 {
        const VALUE: u128 = build_byte_set(b"\"{[-0123456789nft");
        match self.lex {
            Lex::Value(_) | Lex::NextItem => VALUE,
            Lex::FirstItem => const { VALUE | build_byte_set(b"]") },
            Lex::FirstKey => const { build_byte_set(b"\"}") },
            Lex::NextKey => const { build_byte_set(b"\"") },
            Lex::Colon => const { build_byte_set(b":") },
            Lex::AfterMember => const { build_byte_set(b",}") },
            Lex::AfterItem => const { build_byte_set(b",]") },
            Lex::Literal { literal, read, .. } => {
                1 << crate::logic::Split::LITERALS[usize::from(literal)].as_bytes()
                    [usize::from(read)]
            }
            Lex::Number(_) => const { Cursor::NUMBER_BYTES | build_byte_set(b",]}") },
            Lex::String(_) | Lex::Done | Lex::Ended => 0,
        }
    }
}
