//! On generated grammars: each mask equals the byte-level recogniser's, every allowed prefix can be
//! completed, and the matcher, the validator and the grammar's definition accept the same texts.

use std::sync::Arc;

use fastrand::Rng;
use maskwright_contract::Contract;
use maskwright_core::grammar::Syntax;
use maskwright_core::{Constraint, Grammar, Matcher, Options};

use super::Engines;
use super::generate::RandomGrammar;
use crate::invariants::get_seeds;
use crate::support::{BYTE_LEVEL, END, SENTENCE_PIECE, get_verified_mask};

const ALPHABET: [&str; 10] = ["a", "b", "1", " ", ",", "\"", "[", "]", "é", "\n"];

/// The arguments of `%ignore`.
const IGNORED: [&str; 4] = [r#"" ""#, r"/[ \n]+/", r#"" " | /1[^\n]*/ | "\n""#, r#"",""#];

fn is_matched(constraint: &Constraint, text: &str) -> bool {
    let mut matcher = constraint.matcher().unwrap();
    matcher.advance_bytes(text.as_bytes()).is_ok() && matcher.is_complete()
}

/// Takes random tokens and checks each mask. Returns the text after each token.
fn walk_tokens(
    matcher: &mut Matcher,
    random: &mut Rng,
    step_count: usize,
    context: &str,
) -> Vec<Vec<u8>> {
    let mut prefixes = Vec::new();
    for _ in 0..step_count {
        let mut allowed = get_verified_mask(matcher, &context);
        allowed.retain(|&token| token != END);
        random.shuffle(&mut allowed);
        let vocabulary = matcher.constraint().vocabulary();
        let is_punctuation = |token: &&u32| {
            vocabulary
                .token_bytes(**token)
                .iter()
                .all(u8::is_ascii_punctuation)
        };
        let preferred = allowed
            .iter()
            .find(is_punctuation)
            .filter(|_| random.bool());
        let Some(&token) = preferred.or(allowed.first()) else {
            break;
        };
        matcher.advance(token).unwrap();
        prefixes.push(matcher.bytes().to_vec());
    }
    prefixes
}

/// Appends random characters until the output is complete. Fails at a dead end, and returns whether
/// it completed within the limit.
fn complete_output(matcher: &mut Matcher, random: &mut Rng, context: &str) -> bool {
    for _ in 0..60 {
        if matcher.is_complete() {
            return true;
        }
        let mut characters = ALPHABET;
        random.shuffle(&mut characters);
        let has_advanced = characters
            .iter()
            .any(|it| matcher.advance_bytes(it.as_bytes()).is_ok())
            || (0..=u8::MAX).any(|byte| matcher.advance_bytes(&[byte]).is_ok());
        assert!(
            has_advanced,
            "{context}: a dead end at `{}`",
            matcher.bytes().escape_ascii()
        );
    }
    false
}

fn mutate_text(text: &str, random: &mut Rng) -> String {
    let mut characters: Vec<String> = text.chars().map(String::from).collect();
    let index = random.usize(..=characters.len());
    let end = characters.len().min(index + random.usize(..2));
    let inserted = random.choice(ALPHABET).filter(|_| random.bool());
    characters.splice(index..end, inserted.map(String::from));
    characters.concat()
}

#[test]
fn generated_grammars_are_sound_live_and_complete() {
    let (mut walk_count, mut completed_count, mut valid_count, mut invalid_count) = (0, 0, 0, 0);
    for seed in get_seeds(0..90) {
        let random = &mut Rng::with_seed(seed);
        let definition = RandomGrammar::new(random);
        let syntax = if seed % 3 == 0 {
            Syntax::Gbnf
        } else {
            Syntax::Lark
        };
        let has_ignored = seed % 3 == 2;
        let mut source = definition.format(syntax);
        if has_ignored {
            source += &format!("%ignore {}\n", random.choice(IGNORED).unwrap());
        }
        let context = format!("seed {seed}:\n{source}");
        let grammar = match Grammar::parse(&source, syntax) {
            Ok(grammar) => Arc::new(grammar),
            Err(error) => {
                assert!(
                    error.message.contains("matches no text"),
                    "{context}{error}"
                );
                assert!(
                    ALPHABET.iter().all(|text| !definition.derives(text)),
                    "{context}"
                );
                continue;
            }
        };
        let vocabulary = if random.bool() {
            &BYTE_LEVEL
        } else {
            &SENTENCE_PIECE
        };
        let engines = Engines {
            constraint: Constraint::from_grammar(grammar.clone(), vocabulary, Options::default())
                .unwrap(),
            contract: Contract::from_grammar(grammar).unwrap(),
        };
        for step_count in [0, 1, 2, 4] {
            let mut matcher = engines.constraint.matcher().unwrap();
            walk_tokens(&mut matcher, random, step_count, &context);
            walk_count += 1;
            if !complete_output(&mut matcher, random, &context) {
                continue;
            }
            completed_count += 1;
            let output = String::from_utf8(matcher.bytes().to_vec()).unwrap();
            let mut texts = vec![output.clone()];
            texts.extend((0..8).map(|_| mutate_text(&output, random)));
            for text in texts {
                let is_valid = engines.is_valid(text.as_bytes());
                assert_eq!(
                    is_matched(&engines.constraint, &text),
                    is_valid,
                    "{context}{text:?}"
                );
                if !has_ignored && text.len() <= 10 {
                    assert_eq!(definition.derives(&text), is_valid, "{context}{text:?}");
                }
                *(if is_valid {
                    &mut valid_count
                } else {
                    &mut invalid_count
                }) += 1;
            }
        }
    }
    assert!(
        completed_count * 10 > walk_count * 8,
        "{completed_count} of {walk_count} walks ended"
    );
    assert!(
        valid_count > walk_count && invalid_count > walk_count,
        "{valid_count}, {invalid_count}"
    );
}

#[test]
fn masks_around_json_values_equal_the_byte_level_recognizer() {
    let sources = [
        r#"start: (%json {"type": "array", "items": {"enum": [1, "a", [], {}]}, "maxItems": 2} ",")+"#,
        r#"start: "[" %json {"type": "object", "properties": {"a": {"type": "string"}}} ("}" | "]" | " " /[a-z]+/)"#,
        r#"start: /[a-z ]*/ value ":" value
           value: %json {"type": ["integer", "null", "string"], "maxLength": 3}
           %ignore " ""#,
        r#"start: (%json {"type": "number"} | %json {} | /[a-z"]+/)+"#,
    ];
    for source in sources {
        let engines = Engines::parse(source);
        for seed in get_seeds(0..8) {
            let mut matcher = engines.constraint.matcher().unwrap();
            let prefixes = walk_tokens(&mut matcher, &mut Rng::with_seed(seed), 12, source);
            for prefix in prefixes.iter().rev() {
                assert_eq!(matcher.bytes(), prefix);
                assert_eq!(
                    matcher.is_complete(),
                    engines.is_valid(prefix),
                    "{source}: {}",
                    prefix.escape_ascii()
                );
                matcher.rollback(1).unwrap();
            }
        }
    }
}

#[test]
fn masks_of_regexes_equal_the_byte_level_recognizer() {
    let regexes = [
        r"[A-Z][a-z]+( [A-Z][a-z]+)*",
        r"[\w.]{1,8}@[a-z]+\.(de|com)",
        r"(?!the)[a-z ]{3,200}\b\.",
        r"\p{L}+(?<!a)",
        r#""([^"\\]|\\.){0,6}""#,
        r"(?i)new york|\S{75,}",
    ];
    for regex in regexes {
        let engines = Engines::new(Grammar::from_regex(regex).unwrap());
        for seed in get_seeds(0..4) {
            let mut matcher = engines.constraint.matcher().unwrap();
            walk_tokens(&mut matcher, &mut Rng::with_seed(seed), 8, regex);
            assert_eq!(
                matcher.is_complete(),
                engines.is_valid(matcher.bytes()),
                "{regex}: {}",
                matcher.bytes().escape_ascii()
            );
        }
    }
}
