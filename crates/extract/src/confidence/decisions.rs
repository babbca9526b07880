//! What the policy decided besides the candidates in its slots.

use serde::{Deserialize, Serialize};

use crate::grounding::Candidate;

/// Its JSON Pointers are into the completion before its revision, as those of the slots are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decisions {
    /// For each slot, the index of its final value among its candidates.
    pub chosen: Vec<Option<usize>>,
    /// The model's probability of no value: of null at a member, of the list's end at an item, and
    /// of the branch that extracts nothing at a union's discriminator.
    pub absences: Vec<(String, f32)>,
    /// The values that selected a union's branch, which have no slot.
    pub discriminators: Vec<(String, Candidate)>,
    /// The slots where the schema allows one value only.
    pub constants: Vec<String>,
    /// The log-probability of all tokens, for a completion without the schema's mask.
    pub log_probability: Option<f32>,
}
