//! Random schemas and values over a small domain, so that their parts often interact.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const KEYS: [&str; 7] = ["a", "b", "c", "ab", "x1", "é", "a."];
const STRINGS: [&str; 11] = [
    "", "a", "b", "ab", "a.", "b.", "aab", "x1", "上海", "a\nb", "\"/",
];
const NUMBERS: [&str; 11] = [
    "0", "1", "2", "3", "-1", "10", "12", "100", "0.5", "2.5", "-3.25",
];
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];
const PATTERNS: [&str; 14] = [
    "^a",
    "b$",
    "^[ab]$",
    "^[a-c]{1,2}$",
    "^[a-z]+$",
    "[0-9]",
    "^(ab)+$",
    r"^[^\s]*$",
    r"\.$",
    "^(?!a)",
    r"^\w+( \w+)*$",
    "^.{2,30}$",
    "^[a-z]{2}$",
    r"^\p{L}+$",
];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

fn number(random: &mut Rng) -> Value {
    serde_json::from_str(pick(random, &NUMBERS)).unwrap()
}

fn several(
    random: &mut Rng,
    counts: std::ops::RangeInclusive<usize>,
    mut make: impl FnMut(&mut Rng) -> Value,
) -> Value {
    (0..random.usize(counts)).map(|_| make(random)).collect()
}

fn keyed(
    random: &mut Rng,
    keys: &[&str],
    max_count: usize,
    mut make: impl FnMut(&mut Rng) -> Value,
) -> Value {
    (0..random.usize(0..=max_count))
        .map(|_| (pick(random, keys), make(random)))
        .collect()
}

fn key_list(random: &mut Rng) -> Value {
    let count = random.usize(1..=2);
    json!(random.choose_multiple(KEYS, count))
}

pub fn value(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 | 3 => number(random),
        4 | 5 => pick(random, &STRINGS).into(),
        6..=8 => several(random, 0..=3, |random| value(random, depth - 1)),
        _ => keyed(random, &KEYS, 3, |random| value(random, depth - 1)),
    }
}

pub fn schema(random: &mut Rng) -> Value {
    let family = random.u8(..5);
    let mut root = subschema(random, 3, family, false);
    if let Some(root) = root.as_object_mut().filter(|_| random.u8(..4) > 0) {
        root.insert(
            "type".into(),
            ["object", "object", "array", "string", "number"][usize::from(family)].into(),
        );
    }
    root
}

/// Keywords come mostly from one family, so that they apply to the same values.
fn subschema(random: &mut Rng, depth: u32, family: u8, nested: bool) -> Value {
    match random.u8(..24) {
        0 => return random.bool().into(),
        1 if nested => return json!({"$ref": "#"}),
        _ => {}
    }
    let inner = |random: &mut Rng| {
        let family = random.u8(..7);
        subschema(random, depth.saturating_sub(1), family, true)
    };
    let beside = |random: &mut Rng| subschema(random, depth.saturating_sub(1), family, nested);
    let mut keywords = Map::new();
    for _ in 0..random.usize(1..=if depth == 0 { 2 } else { 4 }) {
        let count = random.u8(..4);
        let (keyword, value) = match (random.u8(..10), family, random.u8(..10)) {
            (0, _, 0..5) => ("type", pick(random, &TYPES).into()),
            (0, _, 5..7) => ("type", json!(random.choose_multiple(TYPES, 2))),
            (0, _, 7) => ("const", value(random, 1)),
            (0, ..) => ("enum", several(random, 1..=4, |random| value(random, 1))),
            (1..4, _, choice) if depth > 0 => match choice {
                0 | 1 => ("allOf", several(random, 1..=2, beside)),
                2 | 3 => ("anyOf", several(random, 2..=3, beside)),
                4 | 5 => ("oneOf", several(random, 2..=3, beside)),
                6 | 7 => ("not", beside(random)),
                _ => {
                    keywords.insert(pick(random, &["then", "else"]).into(), beside(random));
                    ("if", beside(random))
                }
            },
            (_, 0 | 1, 0..3) if depth > 0 => ("properties", keyed(random, &KEYS, 3, inner)),
            (_, 0, 3) if depth > 0 => ("patternProperties", keyed(random, &PATTERNS, 2, inner)),
            (_, 0, 4) => ("propertyNames", subschema(random, depth.min(1), 3, true)),
            (_, 1, 3) => ("dependentRequired", keyed(random, &KEYS, 2, key_list)),
            (_, 1, 4) if depth > 0 => ("dependentSchemas", keyed(random, &KEYS, 2, beside)),
            (_, 0 | 1, 5) if depth > 0 => (
                pick(random, &["additionalProperties", "unevaluatedProperties"]),
                inner(random),
            ),
            (_, 0 | 1, 6) => (
                pick(random, &["additionalProperties", "unevaluatedProperties"]),
                false.into(),
            ),
            (_, 0 | 1, 7) => (
                pick(random, &["minProperties", "maxProperties"]),
                count.into(),
            ),
            (_, 0 | 1, _) => ("required", key_list(random)),
            (_, 2, 0..3) if depth > 0 => (
                pick(random, &["items", "items", "unevaluatedItems"]),
                inner(random),
            ),
            (_, 2, 3) if depth > 0 => ("prefixItems", several(random, 1..=2, inner)),
            (_, 2, 4 | 5) if depth > 0 => {
                keywords.extend(random.bool().then(|| {
                    (
                        pick(random, &["minContains", "maxContains"]).into(),
                        count.into(),
                    )
                }));
                ("contains", inner(random))
            }
            (_, 2, 6 | 7) => ("uniqueItems", true.into()),
            (_, 2, _) => (pick(random, &["minItems", "maxItems"]), count.into()),
            (_, 3, 0..4) => ("pattern", pick(random, &PATTERNS).into()),
            (_, 3, 4) => (
                "enum",
                several(random, 1..=4, |random| pick(random, &STRINGS).into()),
            ),
            (_, 3, _) => (
                pick(random, &["minLength", "maxLength"]),
                pick(random, &[0, 1, 2, 3, 7]).into(),
            ),
            (.., 0..2) => (
                "multipleOf",
                serde_json::from_str(pick(random, &["2", "3", "0.5", "0.25", "10"])).unwrap(),
            ),
            (.., 2) => ("type", "integer".into()),
            _ => (
                pick(
                    random,
                    &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
                ),
                number(random),
            ),
        };
        keywords.insert(keyword.into(), value);
    }
    keywords.into()
}
