//! The tokens that contain JSON structure, indexed by their structural symbols.
//!
//! Outside strings a token is reduced to its symbols: the validity of its whitespace depends only
//! on the whitespace option, so it is checked once, here, and the whitespace is dropped. Inside a
//! string, a token's content is stored separately from what follows the closing quote, so that the
//! hundreds of tokens that end a string and continue with `,` are parsed once.

use super::trie::Trie;
use crate::decoder::{Ending, decode};
use crate::options::{MAX_GAP, Whitespace, is_space};
use crate::support::Span;
use crate::token::TokenId;

/// An index into [`StructuralTokenTrie::nodes`].
pub(crate) type StructuralNodeId = u32;

/// The tokens with a common prefix of symbols that ends outside a string.
#[derive(Default)]
pub(crate) struct Node {
    /// Those that end here, as a range of the pool.
    pub tokens: Span,
    /// By next symbol. A space stands for a gap that ends a number or a literal.
    pub children: Box<[(u8, StructuralNodeId)]>,
    /// Those with only digits left: by their count less one, then in numeric order.
    pub digits: Box<[Span]>,
    /// Those that open a string here.
    pub inside: Option<Box<StringTokens>>,
}

/// Tokens from one point inside a string on.
pub(crate) struct StringTokens {
    /// Identifies this `StringTokens` in cache keys.
    pub id: u32,
    /// Those that end within the string, by content and as a range of the pool.
    pub open: Trie,
    pub all_open: Span,
    /// Those that close it, by content: the node of each content's tails, and its tokens. The two
    /// tries have the same nodes.
    pub closers: Trie,
    pub closer_tokens: Trie,
    /// The tails of the closers with no content, and of all the others together.
    pub bare_tails: Option<StructuralNodeId>,
    pub tails: Option<StructuralNodeId>,
    /// The maximum number of characters that any of the tokens adds to the string.
    pub longest: u32,
}

pub(crate) struct StructuralTokenTrie {
    pub nodes: Vec<Node>,
    pub pool: Vec<TokenId>,
    /// The tokens with no leading gap, and those for a position where a gap is required or
    /// optional.
    pub flush: StructuralNodeId,
    pub spaced: StructuralNodeId,
    /// The longest leading gap under `spaced`.
    pub max_leading_gap: usize,
    /// The tokens of whitespace alone, by the maximum number of bytes that they may have.
    pub blanks_up_to: [Span; MAX_GAP + 1],
    /// The closers among the tokens that start inside a string.
    pub in_string: StringTokens,
}

/// A token and its suffix that is not yet indexed.
type Rest<'a> = (&'a [u8], TokenId);

struct Builder {
    whitespace: Whitespace,
    nodes: Vec<Node>,
    pool: Vec<TokenId>,
    insides: u32,
}

pub(crate) fn count_leading_whitespace(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| is_space(byte)).count()
}

fn is_scalar_byte(byte: u8) -> bool {
    byte.is_ascii_digit() || b"+-.Eaeflnrstu".contains(&byte)
}

impl StructuralTokenTrie {
    pub fn new<'a>(
        tokens: impl Iterator<Item = Rest<'a>>,
        whitespace: Whitespace,
    ) -> StructuralTokenTrie {
        let (mut blanks, mut flush, mut spaced, mut closers) = (vec![], vec![], vec![], vec![]);
        let mut max_leading_gap = 0;
        for (bytes, token) in tokens {
            if bytes.contains(&b'"') && matches!(decode(bytes, |_| true), Ending::Closed(_)) {
                closers.push((bytes, token));
            }
            let (gap, rest) = bytes.split_at(count_leading_whitespace(bytes));
            let mut outside = rest.iter().take_while(|&&byte| byte != b'"');
            if !outside
                .all(|&byte| is_scalar_byte(byte) || is_space(byte) || b"{}[],:".contains(&byte))
            {
                continue;
            }
            if gap.is_empty() {
                flush.push((rest, token));
            }
            let fits = match whitespace {
                Whitespace::Flexible => gap.len() <= MAX_GAP,
                Whitespace::SingleLine => gap == b" ",
                Whitespace::Compact => false,
            };
            if fits && rest.is_empty() {
                blanks.push((bytes.len(), token));
            } else if fits {
                max_leading_gap = max_leading_gap.max(gap.len());
                spaced.push((rest, token));
            }
        }
        blanks.sort_unstable();
        let first_id = whitespace as u32 * (1 << 28);
        let mut builder = Builder {
            whitespace,
            nodes: vec![],
            pool: vec![],
            insides: first_id,
        };
        builder.pool.extend(blanks.iter().map(|blank| blank.1));
        StructuralTokenTrie {
            flush: builder.build_structural_node(flush),
            spaced: builder.build_structural_node(spaced),
            max_leading_gap,
            blanks_up_to: std::array::from_fn(|remaining_length| {
                Span::new(
                    0,
                    blanks.partition_point(|blank| blank.0 <= remaining_length),
                )
            }),
            in_string: builder.build_string_tokens(&closers),
            nodes: builder.nodes,
            pool: builder.pool,
        }
    }

    pub fn tokens(&self, span: Span) -> &[TokenId] {
        &self.pool[span.range()]
    }
}

impl Builder {
    fn build_structural_node(&mut self, mut rests: Vec<Rest<'_>>) -> StructuralNodeId {
        rests.sort_unstable();
        let is_digits =
            |rest: &mut Rest<'_>| !rest.0.is_empty() && rest.0.iter().all(u8::is_ascii_digit);
        let runs: Vec<Rest<'_>> = rests.extract_if(.., is_digits).collect();
        let mut node = Node::default();
        let mut children = Vec::new();
        for group in rests.chunk_by(|a, b| a.0.first() == b.0.first()) {
            let after: Vec<Rest<'_>> = group
                .iter()
                .map(|rest| (rest.0.get(1..).unwrap_or(&[]), rest.1))
                .collect();
            match group[0].0.first() {
                None => node.tokens = Span::append(&mut self.pool, group.iter().map(|rest| rest.1)),
                Some(b'"') => node.inside = Some(Box::new(self.build_string_tokens(&after))),
                Some(&symbol) => children.extend(
                    self.after_symbol(symbol, &after)
                        .map(|child| (symbol, child)),
                ),
            }
        }
        node.children = children.into();
        let longest_run = runs.iter().map(|run| run.0.len()).max().unwrap_or(0);
        node.digits = (1..=longest_run)
            .map(|len| {
                Span::append(
                    &mut self.pool,
                    runs.iter()
                        .filter(|run| run.0.len() == len)
                        .map(|run| run.1),
                )
            })
            .collect();
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    /// The node of the tokens whose gap after `symbol` is legal.
    fn after_symbol<'a>(&mut self, symbol: u8, rests: &[Rest<'a>]) -> Option<StructuralNodeId> {
        let skip_gap = |&(bytes, token): &Rest<'a>| {
            let (gap, rest) = bytes.split_at(count_leading_whitespace(bytes));
            let legal = match self.whitespace {
                Whitespace::Flexible => gap.len() + usize::from(is_space(symbol)) <= MAX_GAP,
                Whitespace::SingleLine if b",:".contains(&symbol) => {
                    gap == b" " || bytes.is_empty()
                }
                Whitespace::SingleLine | Whitespace::Compact => gap.is_empty(),
            };
            legal.then_some((if is_scalar_byte(symbol) { bytes } else { rest }, token))
        };
        let rests: Vec<Rest<'a>> = rests.iter().filter_map(skip_gap).collect();
        (!rests.is_empty())
            .then(|| crate::support::with_stack_growth(|| self.build_structural_node(rests)))
    }

    fn build_string_tokens(&mut self, rests: &[Rest<'_>]) -> StringTokens {
        let (mut open, mut closing, mut longest) = (Vec::new(), Vec::new(), 0);
        for &(bytes, token) in rests {
            let mut chars = 1;
            match decode(bytes, |_| {
                chars += 1;
                true
            }) {
                Ending::Open(_) => open.push((bytes, token)),
                Ending::Closed(quote) => {
                    closing.push((&bytes[..quote], (&bytes[quote + 1..], token)))
                }
                Ending::Invalid => continue,
            }
            longest = longest.max(chars);
        }
        closing.sort_unstable();
        let (mut contents, mut tokens) = (Vec::new(), Vec::new());
        for group in closing.chunk_by(|a, b| a.0 == b.0) {
            let tails: Vec<Rest<'_>> = group.iter().map(|closer| closer.1).collect();
            if let Some(node) = self.after_symbol(b'"', &tails) {
                contents.push((group[0].0, node));
                tokens.extend(tails.iter().map(|tail| (group[0].0, tail.1)));
            }
        }
        let tails: Vec<Rest<'_>> = closing
            .iter()
            .filter(|closer| !closer.0.is_empty())
            .map(|closer| closer.1)
            .collect();
        let closers = Trie::new(contents);
        self.insides += 1;
        StringTokens {
            id: self.insides,
            all_open: Span::append(&mut self.pool, open.iter().map(|rest| rest.1)),
            open: Trie::new(open),
            bare_tails: closers.values(Trie::ROOT).first().copied(),
            tails: self.after_symbol(b'"', &tails),
            closers,
            closer_tokens: Trie::new(tokens),
            longest,
        }
    }
}
