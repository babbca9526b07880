//! Test vocabularies, the oracle, and matcher helpers.

use std::sync::LazyLock;

use maskwright_core::{CompileError, Constraint, Matcher, Options, Schema, TokenId, Vocabulary};
use serde_json::Value;

pub const END: TokenId = 0;

/// The source text for tokens, dense in positions where the JSON state changes.
const SAMPLES: [&str; 8] = [
    r#"{"a":"ab","b":[1,2,-3.50,true,null],"c":{"a":{}},"x1":[[],["a","a"]],"a.":false}"#,
    r#"{"a": "b.", "b": [0, 10, 2.5e-1], "é": {"c": [{"a": 1}, {"a": 1}]}, "": "", ".": "."}"#,
    "[ {\n  \"ab\" : \"a b\" ,\t\"c\":12 } ,\r\n 7 , \"a.\" ,\"a.\"]]}}}]}  \n",
    r#"["上海市","東京。","🚲é", "a\nb\\", "\"\u0061\u00e9\ud83d\udeb2\/", "x1\t"]"#,
    r#"{"city": "Shanghai", "name": "New York", "day": "2024-02-29", "to": "ab@c.de"}"#,
    r#""the quick brown fox jumps over a lazy dog, THE END-of_it (really)!""#,
    r#"[1,1,2,3,5,8,13,100,1e2,1.0,0.25,"b","b",null,null,false,true,{},{},[],[]]"#,
    r#"{"a":1,"a":2,"x":1,"x":2,".":0,".":1,"b":"","b":"c"}"#,
];

fn vocabulary(whole_characters: bool) -> Vocabulary {
    let mut random = fastrand::Rng::with_seed(u64::from(whole_characters));
    let mut pieces: Vec<Vec<u8>> = (10..1000)
        .step_by(3)
        .map(|number| format!("{number:02}").into_bytes())
        .collect();
    pieces.extend(["00", "000", "05", "50", "500", "001"].map(|digits| digits.as_bytes().to_vec()));
    pieces.extend([2, 3, 8, 40, 70].map(|length| vec![b' '; length]));
    pieces.extend([format!("{}}}", " ".repeat(30)), "a".repeat(20)].map(String::into_bytes));
    while pieces.len() < 1500 {
        let sample = random.choice(SAMPLES).unwrap().as_bytes();
        let start = random.usize(..sample.len() - 1);
        let longest = if random.u8(..8) == 0 { 14 } else { 5 };
        let piece = &sample[start..sample.len().min(start + random.usize(2..=longest))];
        if !(whole_characters && str::from_utf8(piece).is_err()
            || pieces.iter().any(|known| known == piece))
        {
            pieces.push(piece.to_vec());
        }
    }
    // SentencePiece encodes a character both as a piece and as a fallback byte.
    let twice = (b' '..=b'~').filter(|_| whole_characters);
    let bytes = (0..=u8::MAX).chain(twice).map(|byte| vec![byte]);
    let tokens: Vec<Option<Vec<u8>>> = [None, None]
        .into_iter()
        .chain(bytes.chain(pieces).map(Some))
        .collect();
    Vocabulary::new(&tokens, &[END]).unwrap()
}

/// Like byte-level BPE: tokens may start and end within a character.
pub static BYTE_LEVEL: LazyLock<Vocabulary> = LazyLock::new(|| vocabulary(false));
pub static SENTENCE_PIECE: LazyLock<Vocabulary> = LazyLock::new(|| vocabulary(true));

pub fn compile(
    schema: &str,
    vocabulary: &Vocabulary,
    options: Options,
) -> Result<Constraint, CompileError> {
    Constraint::new(
        Schema::parse(schema, &Default::default()).unwrap().into(),
        vocabulary,
        options,
    )
}

pub fn constraint(schema: &str, options: Options) -> Constraint {
    compile(schema, &BYTE_LEVEL, options).unwrap_or_else(|error| panic!("{schema}: {error}"))
}

/// A matcher after `prefix`.
pub fn create_matcher_after(constraint: &Constraint, prefix: &str) -> Matcher {
    let mut matcher = constraint.matcher().unwrap();
    matcher
        .advance_bytes(prefix.as_bytes())
        .unwrap_or_else(|error| panic!("{prefix}: {error}"));
    matcher
}

pub fn is_live(constraint: &Constraint, prefix: &str) -> bool {
    constraint
        .matcher()
        .unwrap()
        .allowed_prefix(prefix.as_bytes())
        == prefix.len()
}

/// Whether the masks allow `text` token by token, and then the end.
pub fn accepts(constraint: &Constraint, text: &str) -> bool {
    let mut matcher = constraint.matcher().unwrap();
    let tokens = constraint.vocabulary().encode(text).unwrap();
    tokens.into_iter().chain([END]).all(|token| {
        let allowed = matcher.mask().unwrap().allows(token);
        assert_eq!(matcher.advance(token).is_ok(), allowed, "{text}");
        allowed
    })
}

/// The mask, after checking it in each of its forms against feeding every token's bytes.
pub fn get_verified_mask(matcher: &mut Matcher, context: &dyn std::fmt::Display) -> Vec<TokenId> {
    let vocabulary = matcher.constraint().vocabulary().clone();
    let prefix = String::from_utf8_lossy(matcher.bytes()).into_owned();
    let mut bits = vec![u32::MAX; vocabulary.mask_words() + 1];
    matcher
        .fill_mask(&mut bits)
        .unwrap_or_else(|error| panic!("{context} after {prefix}: {error}"));
    assert_eq!(bits.last(), Some(&0));
    let mut allowed = Vec::new();
    for token in 0..vocabulary.size() as TokenId {
        let bytes = vocabulary.token_bytes(token);
        let expected = if token == END {
            matcher.is_complete()
        } else {
            !bytes.is_empty() && matcher.allowed_prefix(bytes) == bytes.len()
        };
        let found = bits[token as usize / 32] >> (token % 32) & 1 != 0;
        assert!(
            found == expected,
            "{context} after `{prefix}`: `{}` should be allowed: {expected}",
            bytes.escape_ascii()
        );
        allowed.extend(found.then_some(token));
    }
    let mut listed: Vec<TokenId> = matcher.mask().unwrap().tokens().collect();
    listed.sort_unstable();
    assert_eq!(listed, allowed);
    allowed
}

/// Consumes `random_step_count` random allowed tokens and then completes the output, checking each
/// mask. `context` is printed on a failure, and holds the schema, whose strings are tried as keys.
/// `None` if random search does not find a completion, such as one exact array.
pub fn try_random_walk(
    matcher: &mut Matcher,
    random: &mut fastrand::Rng,
    random_step_count: usize,
    context: &dyn std::fmt::Display,
) -> Option<String> {
    let vocabulary = matcher.constraint().vocabulary().clone();
    for _ in 0..random_step_count {
        let is_preferred: fn(&[u8]) -> bool = match random.u8(..4) {
            0 => |bytes| bytes.contains(&b'"'),
            1 => |bytes| bytes.iter().all(|byte| b"abcx1.\",:{}[]".contains(byte)),
            _ => |_| true,
        };
        let mut allowed = get_verified_mask(matcher, context);
        allowed.retain(|&token| token != END);
        random.shuffle(&mut allowed);
        let preferred = allowed
            .iter()
            .find(|&&token| is_preferred(vocabulary.token_bytes(token)));
        let Some(&token) = preferred.or(allowed.first()) else {
            break;
        };
        matcher.advance(token).unwrap();
    }
    let context = context.to_string();
    let words: Vec<String> = context
        .split('"')
        .map(|word| format!("\"{word}\""))
        .collect();
    for step in 0..5000 {
        if step < 12 {
            get_verified_mask(matcher, &context);
        }
        if matcher.is_complete() {
            return Some(String::from_utf8(matcher.bytes().to_vec()).unwrap());
        }
        let mut bytes: Vec<[u8; 1]> = (b' '..=u8::MAX).map(|byte| [byte]).collect();
        random.shuffle(&mut bytes[..95]);
        let start = random.usize(..context.len());
        let fragment = context
            .get(start..start + random.usize(2..5))
            .unwrap_or("a");
        let mut word = || &*words[random.usize(..words.len())];
        let (words, values) = (
            [word(), word(), word()],
            ["null", "[", "{", "\"", "1", "[1,1]", "977.1", "-7"],
        );
        let hints: &[&str] = match (is_in_string(matcher.bytes()), random.u8(..8)) {
            (true, 0) => &[],
            (true, 1..3) => &["\""],
            (true, _) => &["\"", fragment],
            (false, 0) => &["}", "]", ","],
            (false, 1) if step > 100 => &[",", random.choice(values).unwrap()],
            (false, 1..4) => &["}", "]", ",", random.choice(values).unwrap()],
            (false, _) => &["}", "]", ",", words[0], words[1], words[2]],
        };
        let mut choices = hints
            .iter()
            .map(|hint| hint.as_bytes())
            .chain(bytes.iter().map(|byte| &byte[..]));
        let has_advanced = choices.any(|choice| matcher.advance_bytes(choice).is_ok());
        assert!(
            has_advanced,
            "{context}: a dead end at {}",
            matcher.bytes().escape_ascii()
        );
    }
    None
}

pub fn walk(
    matcher: &mut Matcher,
    random: &mut fastrand::Rng,
    random_step_count: usize,
    context: &dyn std::fmt::Display,
) -> String {
    try_random_walk(matcher, random, random_step_count, context)
        .unwrap_or_else(|| panic!("{context}: the walk did not end"))
}

fn is_in_string(bytes: &[u8]) -> bool {
    let step = |(inside, escaped): (bool, bool), &byte: &u8| {
        (
            inside != (byte == b'"' && !escaped),
            byte == b'\\' && !escaped,
        )
    };
    bytes.iter().fold((false, false), step).0
}

pub fn validator(schema: &Value) -> jsonschema::Validator {
    jsonschema::options()
        .should_validate_formats(true)
        .build(schema)
        .unwrap()
}
