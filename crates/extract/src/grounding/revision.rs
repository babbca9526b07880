//! Chooses each slot's value once all candidates are known, and edits the completion to match.

use std::ops::Range;

use maskwright_contract::Violation;

use super::candidate::{Absence, Candidate, Clip, Slot, Support};
use super::score::MIN_SHARED_SCORE;
use crate::values::get_pattern;

const HALLUCINATION: &str =
    "must come from the text; if it is derived from the text, give it \"x-verbatim\": false";

/// A completion after its revision.
#[derive(Default)]
pub(crate) struct Revision {
    pub text: Vec<u8>,
    pub dropped_paths: Vec<String>,
    pub errors: Vec<Violation>,
    pub clips: Vec<Clip>,
    /// For each slot, the index of its value in `text` among its candidates.
    pub chosen: Vec<Option<usize>>,
}

/// For each slot, the index of its value among its candidates, or `None` for its absence.
///
/// The best candidates take their spans first. A value whose every span is taken must score higher,
/// since two fields seldom have the same words.
pub fn choose_candidates(slots: &[Slot]) -> Vec<Option<usize>> {
    let mut ranking = Vec::new();
    for (slot_index, slot) in slots.iter().enumerate() {
        let scores = slot.candidates.iter().map(|it| it.compute_score());
        ranking.extend(
            scores
                .enumerate()
                .map(|(index, score)| (score, slot_index, index)),
        );
    }
    ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen = Vec::from_iter(slots.iter().map(|slot| slot.absence.is_none().then_some(0)));
    let mut taken: Vec<(&Range<usize>, String)> = Vec::new();
    for (score, slot_index, index) in ranking {
        let (slot, pattern) = (&slots[slot_index], get_pattern(&slots[slot_index].pointer));
        let candidate = &slot.candidates[index];
        // One value may be part of another, as a city is of an address, but two items do not overlap.
        let is_item = slot.absence == Some(Absence::OmittedItem);
        let is_free = |span: &&Range<usize>| {
            taken.iter().all(|(it, other)| match is_item {
                true => it.end <= span.start || span.end <= it.start,
                false => it != span || *other == pattern,
            })
        };
        let free_span = candidate.spans.iter().find(is_free);
        let is_shared = free_span.is_none() && !candidate.spans.is_empty();
        let is_acceptable = score > if is_shared { MIN_SHARED_SCORE } else { 0.0 }
            && (slot.is_filled || !slot.range.is_empty());
        if chosen[slot_index].is_none() && is_acceptable {
            chosen[slot_index] = Some(index);
        }
        // The model had to write a required value, so only a likely one takes its span.
        if chosen[slot_index] == Some(index) && (slot.absence.is_some() || score > MIN_SHARED_SCORE)
        {
            taken.extend(free_span.map(|span| (span, pattern)));
        }
    }
    chosen
}

/// Applies [`choose_candidates`] to `text`, except where `is_valid` refuses the result. Without
/// `is_grounded`, the text stays, and only its errors and clips are collected.
pub(crate) fn revise_text(
    text: Vec<u8>,
    slots: &[Slot],
    is_grounded: bool,
    mut is_valid: impl FnMut(&[u8]) -> bool,
) -> Revision {
    let written = Vec::from_iter(slots.iter().map(|slot| slot.is_filled.then_some(0)));
    let mut chosen = if is_grounded {
        choose_candidates(slots)
    } else {
        written.clone()
    };
    // From the end, so that an edit moves no range that is still to be edited.
    let edits = Vec::from_iter(
        (0..slots.len())
            .rev()
            .filter(|&it| chosen[it] != written[it]),
    );
    let apply = |text: Vec<u8>, index: usize, chosen: &[Option<usize>]| {
        edit_slot(
            text,
            &slots[index],
            chosen[index].map(|it| &slots[index].candidates[it]),
        )
    };
    let mut revision = Revision {
        text: edits
            .iter()
            .fold(text.clone(), |text, &it| apply(text, it, &chosen)),
        ..Revision::default()
    };
    if !edits.is_empty() && !is_valid(&revision.text) {
        revision.text = text;
        for &index in &edits {
            let edited = apply(revision.text.clone(), index, &chosen);
            match is_valid(&edited) {
                true => revision.text = edited,
                false => chosen[index] = written[index],
            }
        }
    }
    revision.chosen.clone_from(&chosen);
    for (slot, chosen) in slots.iter().zip(chosen) {
        let Some(candidate) = chosen.map(|it| &slot.candidates[it]) else {
            let is_unsupported =
                |it: &Candidate| it.is_preferred() && it.spans.is_empty() && it.json != "\"\"";
            revision.dropped_paths.extend(
                slot.candidates
                    .iter()
                    .any(is_unsupported)
                    .then(|| slot.pointer.clone()),
            );
            continue;
        };
        let error = match candidate.support {
            Support::Hallucinated => Some(HALLUCINATION),
            _ => candidate.error.as_deref(),
        };
        match error {
            Some(message) => revision.errors.push(Violation::new(&slot.pointer, message)),
            None => revision.clips.extend(candidate.clip.clone()),
        }
    }
    revision
}

fn edit_slot(mut text: Vec<u8>, slot: &Slot, candidate: Option<&Candidate>) -> Vec<u8> {
    let Range { mut start, mut end } = slot.range;
    let replacement = match (candidate, slot.absence) {
        (Some(candidate), _) => &candidate.json,
        (None, Some(Absence::Null)) => "null",
        (None, absence) => {
            if absence == Some(Absence::OmittedMember) {
                let is_key_quote = |&it: &usize| text[it] == b'"' && text[it - 1] != b'\\';
                start = (1..start)
                    .rev()
                    .filter(is_key_quote)
                    .nth(1)
                    .unwrap_or(start);
            }
            let (before, after) = (
                text[..start].trim_ascii_end(),
                text[end..].trim_ascii_start(),
            );
            if before.ends_with(b",") {
                start = before.len() - 1;
            } else if let Some(rest) = after.strip_prefix(b",") {
                end = text.len() - rest.trim_ascii_start().len();
            }
            ""
        }
    };
    text.splice(start..end, replacement.bytes());
    text
}
