//! The reverse question: which field is this phrase of the text the value of, if any?
//!
//! A model that fills fields in order gives the first field whatever fits it roughly. Asked about
//! the phrase, it weighs all fields at once. The question is a line such as `"Oslo" ->` in place of the
//! completion, in the form that the prompt demonstrates, so the text is not evaluated again.

use super::cursor::{Continuation, Cursor};
use super::writer::{Halt, Writer};
use crate::grounding::{Slot, TYPICAL_VERIFICATION, format_question, get_label, is_doubtful};
use crate::values::Source;

/// The probability of a field's name is taken to be at least this.
const MIN_PROBABILITY: f32 = 1e-3;
/// Where all answers together are less likely than this, the question says little.
const PRIOR_WEIGHT: f32 = 0.01;

/// Sets `verification` for the doubtful candidates. `labels` are the names of all fields.
pub(super) async fn verify_candidates(
    writer: &mut Writer,
    source: &Source<'_>,
    labels: &[&str],
    slots: &mut [Slot],
) -> Result<(), Halt> {
    let mut questions = Vec::new();
    for (slot_index, slot) in slots.iter().enumerate() {
        for (index, candidate) in slot.candidates.iter().enumerate() {
            if is_doubtful(slots, slot, candidate) {
                questions.push((
                    format_question(&source.text[candidate.spans[0].clone()]),
                    slot_index,
                    index,
                ));
            }
        }
    }
    questions.sort();
    writer.is_verifying = true;
    for group in questions.chunk_by(|a, b| a.0 == b.0) {
        let mut cursor = Cursor::default();
        cursor.push_bytes(group[0].0.as_bytes(), &writer.session.vocabulary);
        if writer.count_remaining_tokens(&cursor) <= 8 {
            continue;
        }
        writer.rows.clear();
        let row = writer.load_row(&mut cursor, false).await?;
        let starts_answer = |token: &Continuation<'_>| {
            let start = token
                .tail
                .strip_prefix(b" ")
                .filter(|_| !token.token.is_control);
            let mut answers = labels.iter().chain(&["none"]).map(|it| it.as_bytes());
            start.is_some_and(|start| {
                answers.any(|it| {
                    it.get(..start.len())
                        .is_some_and(|it| it.eq_ignore_ascii_case(start))
                })
            })
        };
        // The model's other words say nothing of which answer it prefers.
        let answer_probability = row.sum_probabilities(b"", starts_answer);
        for &(_, slot_index, index) in group {
            let label = get_label(&slots[slot_index].pointer);
            let probability = score_label(writer, cursor.clone(), &label, labels).await?;
            slots[slot_index].candidates[index].verification = Some(
                ((probability + PRIOR_WEIGHT * TYPICAL_VERIFICATION.exp())
                    / (answer_probability + PRIOR_WEIGHT))
                    .clamp(MIN_PROBABILITY, 1.0)
                    .ln(),
            );
        }
    }
    Ok(())
}

/// The probability that `label` follows `cursor`, up to the token that tells it from all others.
async fn score_label(
    writer: &mut Writer,
    mut cursor: Cursor,
    label: &str,
    labels: &[&str],
) -> Result<f32, Halt> {
    let spell = |label: &str| format!(" {label}\n").into_bytes().to_ascii_lowercase();
    let others = Vec::from_iter(labels.iter().filter(|it| **it != label).map(|it| spell(it)));
    let (spelling, mut length, mut total) = (spell(label), 0, 0.0);
    while cursor.get_log_probability() > MIN_PROBABILITY.ln()
        && writer.count_remaining_tokens(&cursor) > 0
    {
        let row = writer.load_row(&mut cursor, false).await?;
        let mut shared_token = None;
        for token in row.tokens.iter().filter(|it| !it.is_control) {
            let end = length + token.bytes.len();
            if !spelling
                .get(length..end)
                .is_some_and(|it| it.eq_ignore_ascii_case(&token.bytes))
            {
                continue;
            } else if others.iter().any(|it| it.starts_with(&spelling[..end])) {
                shared_token = shared_token.or(Some(token));
            } else {
                total += (cursor.get_log_probability() + token.log_probability).exp();
            }
        }
        // A token that is far less likely than the ones that have decided cannot change the sum.
        let probability =
            |log_probability: f32| (cursor.get_log_probability() + log_probability).exp();
        let Some(token) =
            shared_token.filter(|it| probability(it.log_probability) > 0.02f32.max(total))
        else {
            break;
        };
        length += token.bytes.len();
        cursor.push_token(token);
    }
    Ok(total)
}
