//! The confidence of each part of a value.

use std::collections::HashMap;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::claims::{Claim, ClaimKind, list_parts};
use super::scale::Scale;

/// The probability that each part of a value is correct, to three decimals. It serialises as an
/// object with the JSON Pointer of the whole value, of each scalar and of each array.
#[derive(Clone, Debug, PartialEq)]
pub struct Confidence {
    /// Also of objects and of omitted members.
    probabilities: HashMap<String, f64>,
    listed_pointers: Vec<String>,
}

impl Confidence {
    /// `claims` are those of `value`. A part without any, which the schema fixes, is certain.
    pub fn new(value: &Value, claims: &[Claim], scale: &Scale) -> Confidence {
        let mut parts = list_parts(value);
        if claims.iter().any(|it| it.kind == ClaimKind::Sequence) {
            parts.truncate(1);
        }
        let mut probabilities = HashMap::from_iter(parts.iter().map(|it| (it.0.clone(), 1.0)));
        for claim in claims {
            let (pointer, probability) = (&claim.pointer, scale.compute_probability(claim));
            let ends = pointer.match_indices('/').map(|it| it.0);
            for end in ends.chain([pointer.len()]) {
                *probabilities
                    .entry(pointer[..end].to_owned())
                    .or_insert(1.0) *= probability;
            }
        }
        let listed =
            (parts.into_iter()).filter(|(pointer, it)| pointer.is_empty() || !it.is_object());
        Confidence {
            probabilities,
            listed_pointers: listed.map(|it| it.0).collect(),
        }
    }

    /// The confidence of the part at `pointer`, which may also be an object.
    pub fn get(&self, pointer: &str) -> Option<f64> {
        (self.probabilities.get(pointer)).map(|it| (it * 1000.0).round() / 1000.0)
    }

    /// The confidence of the whole value.
    pub fn get_total(&self) -> f64 {
        self.get("").expect("every value has the empty pointer")
    }
}

impl Serialize for Confidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.listed_pointers.iter().map(|it| (it, self.get(it))))
    }
}
