//! Schemas and values from the fuzzer's bytes, over alphabets so small that they often meet.

use serde_json::{Value, json};

const KEYS: [&str; 4] = ["a", "b", "ab", "字"];
const STRINGS: [&str; 9] = [
    "",
    "a",
    "b",
    "ab",
    "aab",
    "字",
    "a\"\n",
    "2024-02-29",
    "10.0.0.1",
];
const NUMBERS: [&str; 10] = ["0", "1", "2", "3", "-1", "6", "10", "0.5", "1.5", "-2.25"];
const PATTERNS: [&str; 8] = [
    "^a", "b$", "a", "^[ab]*$", "^(ab)+$", "^.$", "^(?!a)", r"\d",
];
const TYPES: [&str; 7] = [
    "object", "array", "string", "integer", "number", "boolean", "null",
];

/// The bytes that are left to choose by. Past their end, each choice is the first.
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0
            .split_off_first()
            .map_or(0, |byte| usize::from(*byte) % bound)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 4 } else { 7 }) {
            0 => self.number(0..NUMBERS.len()),
            1 => json!(self.pick(&STRINGS)),
            2 => json!(self.below(2) == 1),
            3 => Value::Null,
            4 => self.several(0, |this| this.value(depth - 1)),
            _ => self.several(0, |this| (this.pick(&KEYS), this.value(depth - 1))),
        }
    }

    pub fn schema(&mut self, depth: usize) -> Value {
        match self.below(12) {
            0 => json!(true),
            1 => json!(false),
            _ => self.several(1, |this| this.keyword(depth)),
        }
    }

    fn keyword(&mut self, depth: usize) -> (&'static str, Value) {
        let inner = |this: &mut Self| this.schema(depth - 1);
        let names = |this: &mut Self| this.several(0, |this| this.pick(&KEYS));
        match self.below(if depth == 0 { 13 } else { 24 }) {
            0 => ("type", json!(self.pick(&TYPES))),
            1 => ("type", self.several(1, |this| this.pick(&TYPES))),
            2 => ("const", self.value(2)),
            3 => ("enum", self.several(1, |this| this.value(1))),
            4 => (
                self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
                self.number(0..NUMBERS.len()),
            ),
            5 => ("multipleOf", json!(self.pick(&[2.0, 3.0, 0.5, 0.75]))),
            6 => {
                let counts = [
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                    "minContains",
                    "maxContains",
                ];
                (self.pick(&counts), self.number(0..4))
            }
            7 => ("pattern", json!(self.pick(&PATTERNS))),
            8 => ("format", json!(self.pick(&["date", "ipv4"]))),
            9 => (self.pick(&["uniqueItems", "nullable"]), json!(true)),
            10 => ("required", names(self)),
            11 => (
                "dependentRequired",
                self.several(1, |this| (this.pick(&KEYS), names(this))),
            ),
            12 => ("$ref", json!("#")),
            13 | 14 => (
                "properties",
                self.several(1, |this| (this.pick(&KEYS), inner(this))),
            ),
            15 => (
                "patternProperties",
                self.several(1, |this| (this.pick(&PATTERNS), inner(this))),
            ),
            16 => (
                "dependentSchemas",
                self.several(1, |this| (this.pick(&KEYS), inner(this))),
            ),
            17 | 18 => (
                self.pick(&["allOf", "anyOf", "oneOf", "prefixItems"]),
                self.several(1, inner),
            ),
            19 => (
                self.pick(&["items", "contains", "unevaluatedItems"]),
                inner(self),
            ),
            20 => (
                self.pick(&[
                    "additionalProperties",
                    "propertyNames",
                    "unevaluatedProperties",
                ]),
                inner(self),
            ),
            21 => ("not", inner(self)),
            _ => (self.pick(&["if", "then", "else"]), inner(self)),
        }
    }

    fn number(&mut self, among: std::ops::Range<usize>) -> Value {
        self.pick(&NUMBERS[among]).parse().expect("it is a number")
    }

    /// An array of items, or an object of pairs.
    fn several<T>(&mut self, min_count: usize, mut one: impl FnMut(&mut Self) -> T) -> Value
    where
        Value: FromIterator<T>,
    {
        (0..min_count + self.below(4)).map(|_| one(self)).collect()
    }
}
