//! Translates a parsed pattern to an expression for the strings that contain a match.

use maskwright_schema::Format;

use super::ast::Ast;
use super::formats::Definition;
use super::{List, Node, PatternError, Patterns, Re, UNBOUNDED, formats, parse};

/// What is known about the position where a part of a pattern matches.
#[derive(Clone, Copy)]
struct MatchContext {
    /// Whether it is the string's start, if that is certain.
    at_start: Option<bool>,
    /// Whether the expression that follows is the whole rest of the string, not only of a loop.
    whole_rest: bool,
}

struct Translator<'a> {
    patterns: &'a mut Patterns,
    /// For each backward assertion, the strings after which it holds.
    trackers: List,
}

impl Patterns {
    /// The strings that contain a match of an ECMA-262 pattern.
    pub fn compile_pattern(&mut self, pattern: &str) -> Result<Re, PatternError> {
        if let Some(&known) = self.translated.get(pattern) {
            return Ok(known);
        }
        let re = self.compile_ast(&parse::parse(pattern)?)?;
        self.heap_bytes += pattern.len() + 32;
        self.translated.insert(pattern.into(), re);
        Ok(re)
    }

    /// The strings that match an ECMA-262 pattern as a whole. With `ignores_counts`, a counted
    /// repeat may occur any number of times.
    pub fn compile_anchored_pattern(
        &mut self,
        pattern: &str,
        ignores_counts: bool,
    ) -> Result<Re, PatternError> {
        let mut ast = parse::parse(pattern)?;
        if ignores_counts {
            ast.remove_counts();
        }
        self.compile_ast(&Ast::Concat(vec![Ast::Start, ast, Ast::End]))
    }

    fn compile_ast(&mut self, ast: &Ast) -> Result<Re, PatternError> {
        let mut translator = Translator {
            patterns: self,
            trackers: List::new(),
        };
        let found = translator.translate_unanchored(ast, Re::ANY)?;
        let trackers = translator.trackers;
        let trackers = self.build_tuple(trackers);
        Ok(self.build_context(found, trackers))
    }

    /// The strings of a format, and their greatest length. Where a format is not regular this is a
    /// subset, or with `superset` a superset.
    pub fn compile_format(&mut self, format: Format, superset: bool) -> (Re, Option<u64>) {
        if let Some(&known) = self.formats.get(&(format, superset)) {
            return known;
        }
        let Definition {
            pattern,
            max_length,
            ..
        } = if superset {
            formats::get_superset(format)
        } else {
            formats::get_definition(format)
        };
        let re = self
            .compile_pattern(&pattern)
            .expect("the formats' patterns are tested");
        self.formats.insert((format, superset), (re, max_length));
        (re, max_length)
    }
}

impl Translator<'_> {
    /// Any text, then `ast`, then `rest`.
    fn translate_unanchored(&mut self, ast: &Ast, rest: Re) -> Result<Re, PatternError> {
        let match_context = |at_start| MatchContext {
            at_start,
            whole_rest: rest == Re::ANY,
        };
        if !contains(ast, &|part| *part == Ast::Start) {
            let found = self.translate(ast, rest, match_context(None))?;
            return Ok(self.patterns.concat(Re::ANY, found));
        }
        let first = self.translate(ast, rest, match_context(Some(true)))?;
        let later = self.translate(ast, rest, match_context(Some(false)))?;
        let later = self.patterns.concat(Re::ANY, later);
        let later = self.patterns.concat(Re::ANY_CHAR, later);
        Ok(self.patterns.or([first, later]))
    }

    /// `ast`, then `rest`.
    fn translate(
        &mut self,
        ast: &Ast,
        rest: Re,
        match_context: MatchContext,
    ) -> Result<Re, PatternError> {
        let head = match ast {
            _ if rest == Re::NONE => Re::NONE,
            &Ast::Char(character) => self.patterns.class([(character, character)]),
            Ast::Class(class) => self.patterns.compile_class(class),
            Ast::Concat(parts) => return self.translate_sequence(parts, rest, match_context),
            Ast::Either(parts) => {
                let parts = parts
                    .iter()
                    .map(|part| self.translate(part, rest, match_context));
                let parts = parts.collect::<Result<List, _>>()?;
                return Ok(self.patterns.or(parts));
            }
            Ast::Repeat {
                inner,
                min: 0,
                max: Some(1),
            } => {
                let taken = self.translate(inner, rest, match_context)?;
                return Ok(self.patterns.or([taken, rest]));
            }
            Ast::Repeat { inner, min, max } => {
                let match_context = MatchContext {
                    at_start: match_context.at_start.filter(|&is| !is),
                    whole_rest: false,
                };
                let inner = self.translate(inner, Re::EMPTY_STRING, match_context)?;
                self.patterns.repeat(inner, *min, max.unwrap_or(UNBOUNDED))
            }
            Ast::Start => match match_context.at_start {
                Some(true) => Re::EMPTY_STRING,
                Some(false) => Re::NONE,
                None => self.translate_lookbehind(Re::EMPTY_STRING, true)?,
            },
            Ast::End => return Ok(self.translate_lookahead(Re::EMPTY_STRING, rest, match_context)),
            Ast::WordBoundary { negated } => self.translate_word_boundary(*negated)?,
            Ast::LookAhead { inner, negated } => {
                let found = self.translate(
                    inner,
                    Re::ANY,
                    MatchContext {
                        whole_rest: true,
                        ..match_context
                    },
                )?;
                let expected = if *negated {
                    self.patterns.not(found)
                } else {
                    found
                };
                return Ok(self.translate_lookahead(expected, rest, match_context));
            }
            Ast::LookBehind { inner, negated } => {
                let tracker = self.translate_unanchored(inner, Re::EMPTY_STRING)?;
                if tracker != Re::NONE && !self.patterns.get_facts(tracker).plain {
                    return Err(PatternError::Unsupported(
                        "an assertion inside a look-behind".into(),
                    ));
                }
                self.translate_lookbehind(tracker, !negated)?
            }
        };
        Ok(self.patterns.concat(head, rest))
    }

    fn translate_sequence(
        &mut self,
        parts: &[Ast],
        mut rest: Re,
        match_context: MatchContext,
    ) -> Result<Re, PatternError> {
        if match_context.at_start == Some(false) && parts.first() == Some(&Ast::Start) {
            return Ok(Re::NONE);
        }
        let consumes =
            |part: &Ast| contains(part, &|part| matches!(part, Ast::Char(_) | Ast::Class(_)));
        let is_assertion =
            |part: &Ast| matches!(part, Ast::LookAhead { .. } | Ast::LookBehind { .. });
        let may_have_moved = parts
            .iter()
            .position(|part| !is_assertion(part) && consumes(part));
        let has_moved = parts.iter().position(must_consume);
        for (index, part) in parts.iter().enumerate().rev() {
            let at_start = if has_moved.is_some_and(|at| at < index) {
                Some(false)
            } else if may_have_moved.is_some_and(|at| at < index) {
                match_context.at_start.filter(|&is| !is)
            } else {
                match_context.at_start
            };
            rest = self.translate(
                part,
                rest,
                MatchContext {
                    at_start,
                    ..match_context
                },
            )?;
        }
        Ok(rest)
    }

    /// `rest`, where the remainder of the string also matches `expected`.
    fn translate_lookahead(&mut self, expected: Re, rest: Re, match_context: MatchContext) -> Re {
        let facts = self.patterns.get_facts(rest);
        if !match_context.whole_rest {
            let head = self.patterns.add(Node::Ahead(expected));
            self.patterns.concat(head, rest)
        } else if expected == Re::EMPTY_STRING && !facts.looks_behind {
            if facts.nullable {
                Re::EMPTY_STRING
            } else {
                Re::NONE
            }
        } else {
            self.patterns.and([expected, rest])
        }
    }

    fn translate_lookbehind(&mut self, tracker: Re, expected: bool) -> Result<Re, PatternError> {
        let known = self.trackers.iter().position(|&other| other == tracker);
        let index = known.unwrap_or_else(|| {
            self.trackers.push(tracker);
            self.trackers.len() - 1
        });
        if index >= 64 {
            return Err(PatternError::Unsupported(
                "more than 64 look-behinds".into(),
            ));
        }
        Ok(self.patterns.add(Node::Behind(index as u8, expected)))
    }

    fn translate_word_boundary(&mut self, negated: bool) -> Result<Re, PatternError> {
        let word = self
            .patterns
            .class([('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]);
        let ends_in_word = self.patterns.concat(Re::ANY, word);
        let word_follows = self.patterns.concat(word, Re::ANY);
        let mut sides = List::new();
        for (follows, next) in [
            (true, word_follows),
            (false, self.patterns.not(word_follows)),
        ] {
            let before = self.translate_lookbehind(ends_in_word, follows == negated)?;
            let after = self.patterns.add(Node::Ahead(next));
            sides.push(self.patterns.concat(before, after));
        }
        Ok(self.patterns.or(sides))
    }
}

fn contains(ast: &Ast, expected: &impl Fn(&Ast) -> bool) -> bool {
    expected(ast)
        || match ast {
            Ast::Concat(parts) | Ast::Either(parts) => {
                parts.iter().any(|part| contains(part, expected))
            }
            Ast::Repeat { inner, .. }
            | Ast::LookAhead { inner, .. }
            | Ast::LookBehind { inner, .. } => contains(inner, expected),
            _ => false,
        }
}

fn must_consume(ast: &Ast) -> bool {
    match ast {
        Ast::Char(_) | Ast::Class(_) => true,
        Ast::Concat(parts) => parts.iter().any(must_consume),
        Ast::Either(parts) => parts.iter().all(must_consume),
        Ast::Repeat { inner, min, .. } => *min > 0 && must_consume(inner),
        _ => false,
    }
}
