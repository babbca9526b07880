//! Applies the current decision rule to recorded candidates, without the model.

use anyhow::{Context, Result};
use maskwright_extract::{Decisions, Slot, Support, choose_candidates};
use maskwright_schema::pointer;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::recording::{Answer, Recording};

/// `recording` with the values that [`choose_candidates`] selects. A run without grounding does not
/// use that rule, and is returned unchanged.
pub fn replay_recording(recording: &Recording) -> Result<Recording> {
    let mut replayed = recording.clone();
    if recording.metadata.grounding {
        for record in &mut replayed.records {
            let name = recording.metadata.key.get_name();
            replay_answer(&mut record.answer)
                .with_context(|| format!("{name}: record {}", record.id))?;
        }
    }
    Ok(replayed)
}

/// An answer that has no slots, or that has a slot in a nested value, keeps its recorded value.
fn replay_answer(answer: &mut Answer) -> Result<()> {
    let (Some(Value::Object(completion)), Some(slots)) = (&answer.completion, &answer.slots) else {
        return Ok(());
    };
    let slots = Vec::<Slot>::deserialize(slots)
        .context("the slots have another format than this version's; record the run again")?;
    let Some(fields) = slots.iter().map(find_field).collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    let (mut members, chosen) = (Map::new(), choose_candidates(&slots));
    let decisions = answer
        .decisions
        .get_or_insert_with(|| json!(Decisions::default()));
    decisions["chosen"] = json!(chosen);
    for ((slot, (name, is_item)), index) in slots.iter().zip(fields).zip(chosen) {
        let empty_value = if is_item {
            Value::Array(Vec::new())
        } else {
            Value::Null
        };
        let member = members.entry(name).or_insert(empty_value);
        let Some(candidate) = index.and_then(|index| slot.candidates.get(index)) else {
            continue;
        };
        if candidate.error.is_some() || candidate.support == Support::Hallucinated {
            answer.value = None;
            return Ok(());
        }
        let value = serde_json::from_str(&candidate.json)?;
        match member {
            Value::Array(items) => items.push(value),
            _ => *member = value,
        }
    }
    let mut value = completion.clone();
    value.extend(members);
    answer.value = Some(value.into());
    Ok(())
}

/// The top-level field of `slot`, and whether `slot` is an item of that field's list.
fn find_field(slot: &Slot) -> Option<(String, bool)> {
    match &Vec::from_iter(pointer::keys(&slot.pointer))[..] {
        [name] => Some((name.clone(), false)),
        [name, index] if index.parse::<usize>().is_ok() => Some((name.clone(), true)),
        _ => None,
    }
}
