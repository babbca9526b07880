//! The mutable half of a grammar's constraint. It follows the rules of [`crate::cache`], but shares
//! nothing with other constraints.

use maskwright_grammar::{GrammarError, Rules, Terminal as GrammarTerminal};

use super::byte_set::ByteSet;
use super::embedded::EmbeddedMasks;
use super::lexer::Lexer;
use super::masks::Masks;
use super::parser::Parser;
use super::recognizer::{Recognizer, State};
use super::symbols::{Symbols, Terminal, TerminalKind};
use crate::cache::CacheData;
use crate::json::{JsonConstraint, JsonMatcher};
use crate::limits::COMPILE_WORK;
use crate::mask::MaskBuilder;
use crate::pattern::{Lengths, PatternError};
use crate::vocabulary::tables::Tables;

/// Space for this many states is reserved, so that the steps of a short output grow no table.
const INITIAL_STATE_CAPACITY: usize = 56;

#[derive(Default)]
pub(super) struct GrammarCache {
    pub lexer: Lexer,
    pub parser: Parser,
    masks: Masks,
    embedded_masks: EmbeddedMasks,
}

impl CacheData for GrammarCache {
    #[inline]
    fn count_bytes(&self) -> usize {
        self.lexer.count_bytes()
            + self.parser.count_bytes()
            + self.masks.count_bytes()
            + self.embedded_masks.byte_count
    }
}

impl GrammarCache {
    /// `schemas` has an entry for each JSON terminal of `rules`, in order.
    pub fn new(
        rules: &Rules,
        schemas: &[JsonConstraint],
        ignores_counts: bool,
    ) -> Result<GrammarCache, GrammarError> {
        let mut lexer = Lexer::default();
        lexer.reserve(INITIAL_STATE_CAPACITY);
        lexer.patterns.fuel = COMPILE_WORK;
        let (mut terminals, mut schema_count) = (Vec::with_capacity(rules.terminals.len()), 0);
        for (terminal, index) in rules.terminals.iter().zip(0..) {
            let re = match terminal {
                GrammarTerminal::Pattern(hir) => lexer.patterns.compile_hir(hir),
                GrammarTerminal::Regex(regex) => {
                    let re = (lexer
                        .patterns
                        .compile_anchored_pattern(regex, ignores_counts))
                    .map_err(convert_pattern_error)?;
                    if !lexer.patterns.is_live(re, Lengths::ANY) && lexer.patterns.fuel >= 0 {
                        return Err(GrammarError::new("the regex matches no text"));
                    }
                    re
                }
                GrammarTerminal::Json(..) => {
                    terminals.push(Terminal {
                        kind: TerminalKind::Json(schema_count as u32),
                        is_nullable: false,
                        first: find_first_bytes(&schemas[schema_count]),
                        follow: ByteSet::EMPTY,
                    });
                    schema_count += 1;
                    continue;
                }
            };
            terminals.push(Terminal {
                kind: if rules.get_separator_terminal() == Some(index) {
                    TerminalKind::Separator(re)
                } else if rules.ignored.binary_search(&index).is_ok() {
                    TerminalKind::Ignored(re)
                } else {
                    TerminalKind::Pattern(re)
                },
                is_nullable: lexer.patterns.accepts_empty(re),
                first: ByteSet::summarize_class(&lexer.patterns.find_live_class(re)),
                follow: ByteSet::EMPTY,
            });
        }
        lexer.symbols = Symbols::new(rules, &terminals);
        let parser = Parser::new(&mut lexer);
        if lexer.patterns.fuel < 0 {
            return Err(GrammarError::new(format!(
                "compiling the patterns is past the limit on work, {COMPILE_WORK} steps"
            )));
        }
        Ok(GrammarCache {
            lexer,
            parser,
            masks: Masks::with_capacity(INITIAL_STATE_CAPACITY),
            embedded_masks: EmbeddedMasks::default(),
        })
    }

    pub fn borrow_recognizer<'a>(
        &'a mut self,
        schemas: &'a [JsonConstraint],
        json_matchers: &'a mut Vec<JsonMatcher>,
    ) -> Recognizer<'a> {
        Recognizer {
            lexer: &mut self.lexer,
            parser: &mut self.parser,
            schemas,
            json_matchers,
        }
    }

    /// Replaces the mask in `builder` by that of `state`.
    pub fn build_mask(
        &mut self,
        vocabulary: &Tables,
        schemas: &[JsonConstraint],
        json_matchers: &mut Vec<JsonMatcher>,
        state: &State,
        builder: &mut MaskBuilder,
    ) {
        let GrammarCache {
            lexer,
            parser,
            masks,
            embedded_masks,
        } = self;
        let mut threads = state.threads.clone();
        let mut recognizer = Recognizer {
            lexer,
            parser,
            schemas,
            json_matchers,
        };
        for &thread in &state.json_threads {
            if let Some(row) = recognizer.finish_json(thread) {
                threads.extend(State::from_row(recognizer.parser, row).threads);
            }
        }
        let mut scratch_recognizer = Recognizer {
            lexer: recognizer.lexer,
            parser: recognizer.parser,
            schemas,
            json_matchers: &mut Vec::new(),
        };
        let mask = masks.get_mask(&mut scratch_recognizer, vocabulary, &threads);
        builder.assign(mask.base.as_ref(), &mask.tokens);
        for &thread in &state.json_threads {
            embedded_masks.add_tokens(&mut recognizer, vocabulary, state, thread, builder);
        }
    }
}

fn convert_pattern_error(error: PatternError) -> GrammarError {
    GrammarError::new(match error {
        PatternError::Syntax(reason) => format!("the regex is invalid: {reason}"),
        PatternError::Unsupported(reason) => format!("the regex is not supported: {reason}"),
    })
}

/// The bytes with which a value of `schema` can start.
fn find_first_bytes(schema: &JsonConstraint) -> ByteSet {
    let candidates = b"\"-0123456789[fnt{".iter().copied();
    match schema.matcher() {
        Ok(mut matcher) => candidates
            .filter(|&byte| matcher.allowed_prefix(&[byte]) == 1)
            .collect(),
        Err(_) => candidates.collect(),
    }
}
