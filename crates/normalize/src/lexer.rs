//! Splits a text into tokens, and gives parsers a backtracking cursor over them.
//!
//! Parsers see *folded* text: lower case, with full-width forms and dashes mapped to ASCII. A
//! parser takes `&mut Cursor` and may leave it anywhere on failure; [`Cursor::attempt`] restores it.

use std::ops::{Range, RangeInclusive};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A run of digits.
    Digits,
    /// A run of letters other than Chinese characters.
    Word,
    /// One Chinese character.
    Han,
    /// Any other character.
    Symbol,
}

/// The white space before a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    /// One no-break or thin space.
    NoBreakSpace,
    Space,
    /// A tab or several spaces.
    Column,
    LineBreak,
    /// Several line breaks, or either end of the text.
    Paragraph,
}

struct Token {
    kind: TokenKind,
    gap: Gap,
    source_range: Range<usize>,
    folded_range: Range<usize>,
}

pub struct Tokens<'a> {
    source: &'a str,
    folded: String,
    tokens: Vec<Token>,
    /// Whether the text has more Chinese characters than other words.
    pub is_chinese: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut folded = String::with_capacity(source.len());
        let mut tokens: Vec<Token> = Vec::new();
        let mut gap = Gap::Paragraph;
        for (offset, original) in source.char_indices() {
            if original.is_whitespace() {
                let is_lone_return = original == '\r' && !source[offset + 1..].starts_with('\n');
                gap = widen_gap(gap, if is_lone_return { '\n' } else { original });
                continue;
            }
            if is_invisible(original) {
                continue;
            }
            let character = fold_character(original, &source[..offset]);
            let kind = classify_character(character);
            let folded_start = folded.len();
            folded.push(character);
            let end = offset + original.len_utf8();
            let is_run = gap == Gap::None && matches!(kind, TokenKind::Digits | TokenKind::Word);
            match tokens.last_mut() {
                Some(last) if is_run && last.kind == kind => {
                    last.source_range.end = end;
                    last.folded_range.end = folded.len();
                }
                _ => tokens.push(Token {
                    kind,
                    gap,
                    source_range: offset..end,
                    folded_range: folded_start..folded.len(),
                }),
            }
            gap = Gap::None;
        }
        let count_tokens = |kind| tokens.iter().filter(|token| token.kind == kind).count();
        let is_chinese = count_tokens(TokenKind::Han) > count_tokens(TokenKind::Word);
        Self {
            source,
            folded,
            tokens,
            is_chinese,
        }
    }

    /// Returns a cursor that reads from token `index` to the end of its line.
    pub fn get_cursor(&self, index: usize) -> Cursor<'_> {
        Cursor {
            tokens: self,
            index,
            start_index: index,
            max_gap: Gap::Column,
        }
    }

    /// Returns the source bytes of a non-empty range of token indices.
    pub fn get_byte_range(&self, indices: &Range<usize>) -> Range<usize> {
        self.tokens[indices.start].source_range.start..self.tokens[indices.end - 1].source_range.end
    }

    /// Returns the source text of a non-empty range of token indices.
    pub fn get_spelling(&self, indices: &Range<usize>) -> &'a str {
        &self.source[self.get_byte_range(indices)]
    }
}

/// Whether `character` is a soft hyphen, a zero-width character or a directional mark.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{2060}' | '\u{feff}')
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
}

fn widen_gap(gap: Gap, space: char) -> Gap {
    match (gap, space) {
        (Gap::LineBreak, '\n') => Gap::Paragraph,
        (_, '\n' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}') => gap.max(Gap::LineBreak),
        (Gap::None, '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}') => Gap::NoBreakSpace,
        (Gap::None, ' ') => Gap::Space,
        _ => gap.max(Gap::Column),
    }
}

fn fold_character(character: char, preceding_text: &str) -> char {
    match character {
        // After an ASCII digit, the full-width comma is punctuation and no group separator.
        '，' if !preceding_text.ends_with(|previous| matches!(previous, '０'..='９')) => {
            character
        }
        '！'..='～' => char::from((u32::from(character) - 0xfee0) as u8).to_ascii_lowercase(),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '‘' | '’' => '\'',
        '〜' => '~',
        '￥' => '¥',
        '○' => '〇',
        _ => character.to_ascii_lowercase(),
    }
}

fn classify_character(character: char) -> TokenKind {
    match character {
        '0'..='9' => TokenKind::Digits,
        '〇' | '\u{3400}'..='\u{9fff}' => TokenKind::Han,
        _ if character.is_alphabetic() => TokenKind::Word,
        _ => TokenKind::Symbol,
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub tokens: &'a Tokens<'a>,
    /// The index of the current token.
    pub index: usize,
    start_index: usize,
    /// A token after a wider gap is invisible, unless the cursor started on it.
    pub max_gap: Gap,
}

impl<'a> Cursor<'a> {
    fn peek(&self) -> Option<&'a Token> {
        let token = self.tokens.tokens.get(self.index)?;
        (token.gap <= self.max_gap || self.index == self.start_index).then_some(token)
    }

    pub fn is_at_end(&self) -> bool {
        self.index >= self.tokens.tokens.len()
    }

    /// Returns the folded text of the current token, or `""` if none is visible.
    pub fn get_text(&self) -> &'a str {
        self.peek()
            .map_or("", |token| &self.tokens.folded[token.folded_range.clone()])
    }

    /// Returns the source text of the current token, or `""` if none is visible.
    pub fn get_source(&self) -> &'a str {
        self.peek()
            .map_or("", |token| &self.tokens.source[token.source_range.clone()])
    }

    pub fn get_kind(&self) -> Option<TokenKind> {
        self.peek().map(|token| token.kind)
    }

    pub fn get_gap(&self) -> Gap {
        self.tokens
            .tokens
            .get(self.index)
            .map_or(Gap::Paragraph, |token| token.gap)
    }

    /// Whether no white space precedes the current token.
    pub fn is_attached(&self) -> bool {
        self.get_gap() == Gap::None
    }

    pub fn is_digits(&self) -> bool {
        self.get_kind() == Some(TokenKind::Digits)
    }

    pub fn is_word(&self) -> bool {
        self.get_kind() == Some(TokenKind::Word)
    }

    pub fn is_han(&self) -> bool {
        self.get_kind() == Some(TokenKind::Han)
    }

    pub fn is_uppercase(&self) -> bool {
        !self.get_source().contains(char::is_lowercase)
    }

    /// Returns a cursor on the previous token of the same line.
    pub fn get_previous(&self) -> Option<Self> {
        (self.get_gap() < Gap::LineBreak).then(|| self.tokens.get_cursor(self.index - 1))
    }

    /// Returns a cursor on the previous token if no white space follows that.
    pub fn get_attached_previous(&self) -> Option<Self> {
        self.get_previous().filter(|_| self.is_attached())
    }

    pub fn get_next(mut self) -> Self {
        self.advance();
        self
    }

    pub fn advance(&mut self) {
        self.index += 1;
    }

    /// Runs `parser`, and keeps its position only if it succeeds.
    pub fn attempt<T>(&mut self, parser: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut cursor = *self;
        let value = parser(&mut cursor)?;
        self.index = cursor.index;
        Some(value)
    }

    /// Runs `parser` without moving.
    pub fn look_ahead<T>(mut self, parser: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        parser(&mut self)
    }

    /// Consumes the tokens that spell the folded `phrase`.
    pub fn eat(&mut self, phrase: &str) -> bool {
        self.expect(phrase).is_some()
    }

    /// Is [`Self::eat`] for use with `?`.
    pub fn expect(&mut self, phrase: &str) -> Option<()> {
        self.attempt(|cursor| {
            let mut rest = phrase;
            while !rest.is_empty() {
                let text = cursor.get_text();
                rest = rest.strip_prefix(text).filter(|_| !text.is_empty())?;
                if cursor.is_word() && rest.starts_with(|next: char| next.is_ascii_alphabetic()) {
                    return None;
                }
                rest = rest.trim_start();
                cursor.advance();
            }
            Some(())
        })
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        self.eat_first(phrases, |phrase| phrase).is_some()
    }

    /// Consumes the first phrase of `table` that matches, and returns its value.
    pub fn look_up<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.eat_first(table, |entry| entry.0).map(|entry| entry.1)
    }

    fn eat_first<'e, E>(
        &mut self,
        entries: &'e [E],
        get_phrase: impl Fn(&E) -> &str,
    ) -> Option<&'e E> {
        let text = self.get_text();
        let last_index = text.len().checked_sub(1)?;
        let last_byte = text.as_bytes().get(last_index);
        entries.iter().find(|entry| {
            let phrase = get_phrase(entry);
            // The last byte rejects most phrases; Chinese characters share their first.
            phrase.as_bytes().get(last_index) == last_byte
                && phrase.starts_with(text)
                && self.eat(phrase)
        })
    }

    pub fn eat_attached(&mut self, phrases: &[&str]) -> bool {
        self.is_attached() && self.eat_any(phrases)
    }

    pub fn is(mut self, phrase: &str) -> bool {
        self.eat(phrase)
    }

    pub fn is_any(mut self, phrases: &[&str]) -> bool {
        self.eat_any(phrases)
    }

    /// Whether the previous token of the line is one of `words`.
    pub fn is_after(&self, words: &[&str]) -> bool {
        self.get_previous()
            .is_some_and(|previous| words.contains(&previous.get_text()))
    }

    /// Consumes a run of digits whose length is in `lengths`, which ends at 9 or less.
    pub fn eat_integer(&mut self, lengths: RangeInclusive<usize>) -> Option<i32> {
        let text = self.get_text();
        let value =
            (self.is_digits() && lengths.contains(&text.len())).then(|| text.parse().ok())??;
        self.advance();
        Some(value)
    }

    /// Whether one of `separators` and more digits follow with no white space.
    pub fn is_continued_by(mut self, separators: &[&str]) -> bool {
        self.eat_attached(separators) && self.is_attached() && self.is_digits()
    }

    /// Whether digits and one of `separators` precede the current token with no white space.
    pub fn is_continuation(&self, separators: &[&str]) -> bool {
        self.get_attached_previous()
            .filter(|separator| separator.is_any(separators))
            .and_then(|separator| separator.get_attached_previous())
            .is_some_and(|digits| digits.is_digits())
    }
}
