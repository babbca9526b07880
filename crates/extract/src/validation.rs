//! Validates each completion, and decides whether to retry.

use maskwright_contract::{MAX_ERRORS, Stage, ValidationResult, Violation, parse, same_value};
use maskwright_core::ValueKind;
use maskwright_schema::Outline;
use serde_json::Value;

use crate::contract_check::{check_contract, create_context};
use crate::falsification::find_falsifications;
use crate::limits::describe_limits;
use crate::{
    Attempt, Clip, CompiledSchema, Completion, Decoding, Error, FinishReason, Request, Support,
};

/// The maximum number of errors that one retry is told about.
const MAX_FEEDBACK_ERRORS: usize = 5;

/// Validates `completion`, and rejects it if it passes by falsifying one of the `earlier` attempts.
pub fn validate_attempt(
    request: &Request,
    earlier: &[Attempt],
    completion: &Completion,
) -> Result<ValidationResult, Error> {
    finish_validation(request, earlier, completion, None)
}

/// Like [`validate_attempt`]. `contract_result` is that of [`check_contract`], if that has run.
pub(crate) fn finish_validation(
    request: &Request,
    earlier: &[Attempt],
    completion: &Completion,
    contract_result: Option<ValidationResult>,
) -> Result<ValidationResult, Error> {
    let result = validate_completion(request, completion, contract_result)?;
    if let Some(attempt) =
        (result.value.as_ref()).and_then(|value| earlier.iter().find(|it| repeats_clip(it, value)))
    {
        return Ok(attempt.verdict.clone());
    }
    let errors = (result.value.as_ref()).and_then(|value| {
        (earlier.iter()).find_map(|attempt| check_retry(request, attempt, value))
    });
    Ok(match errors {
        Some(errors) => ValidationResult {
            repairs: result.repairs,
            ..ValidationResult::rejected(Stage::Business, errors)
        },
        None => result,
    })
}

/// Whether `retry` has a value that the mask made of the model's own in `attempt`.
fn repeats_clip(attempt: &Attempt, retry: &Value) -> bool {
    let clips = attempt
        .completion
        .clipped
        .iter()
        .filter(|_| attempt.verdict.stage == Stage::Clipped);
    let mut altered =
        clips.filter_map(|it| Some((retry.pointer(&it.pointer)?, parse(it.value.as_ref()?).ok()?)));
    altered.any(|(value, altered)| same_value(value, &altered))
}

/// If `retry` falsifies the value of `attempt`: the errors of `attempt`, which are the cause of the
/// rejection, and then the falsified paths.
fn check_retry(request: &Request, attempt: &Attempt, retry: &Value) -> Option<Vec<Violation>> {
    // At the other stages, the value is incomplete, altered by the mask or of another structure.
    let is_comparable = match attempt.verdict.stage {
        Stage::Business => true,
        Stage::Schema => matches!(request.settings.decoding, Decoding::Schema),
        // A limit on a container leaves the items that were written unchanged.
        Stage::Clipped => (attempt.completion.clipped.iter())
            .all(|clip| matches!(clip.kind, ValueKind::Array | ValueKind::Object)),
        _ => false,
    };
    let contract = request
        .schema
        .as_ref()
        .filter(|it| is_comparable && it.get_grammar().is_none())?
        .contract();
    let parsed = contract.parse_completion(&attempt.completion.text, request.get_coerced_fields());
    let falsifications = find_falsifications(&parsed.ok()?.0, retry, create_context(request));
    if falsifications.is_empty() {
        return None;
    }
    let errors = attempt.verdict.errors.iter().cloned().chain(falsifications);
    Some(errors.take(MAX_ERRORS).collect())
}

fn validate_completion(
    request: &Request,
    completion: &Completion,
    contract_result: Option<ValidationResult>,
) -> Result<ValidationResult, Error> {
    if completion.finish != FinishReason::Complete {
        let token_count = completion.usage.output_tokens;
        let message = match completion.finish {
            FinishReason::Repetition => {
                format!("was stopped after {token_count} tokens, since it repeated itself")
            }
            _ => format!("was not finished after {token_count} tokens"),
        };
        let errors = vec![Violation::new("", message)];
        return Ok(ValidationResult::rejected(Stage::Truncated, errors));
    }
    let Some(compiled) = &request.schema else {
        let text = Value::String(completion.text.clone());
        return Ok(ValidationResult::accepted(text, Vec::new()));
    };
    let settings = &request.settings;
    if !completion.errors.is_empty() {
        let errors = completion.errors.iter().take(MAX_ERRORS).cloned();
        return Ok(ValidationResult::rejected(
            Stage::Business,
            errors.collect(),
        ));
    }
    if !completion.clipped.is_empty() && !settings.accept_clipped {
        let clips = completion.clipped.iter();
        let errors = clips.map(|clip| create_clip_error(compiled, clip));
        return Ok(ValidationResult::rejected(Stage::Clipped, errors.collect()));
    }

    let result =
        contract_result.unwrap_or_else(|| check_contract(compiled, request, &completion.text));
    if let (Some(check), Some(value)) = (&settings.check, &result.value) {
        let errors = check(value, &request.text).map_err(Error::Check)?;
        if !errors.is_empty() {
            return Ok(ValidationResult {
                repairs: result.repairs,
                ..ValidationResult::rejected(Stage::Business, errors)
            });
        }
    }
    Ok(result)
}

fn create_clip_error(compiled: &CompiledSchema, clip: &Clip) -> Violation {
    if compiled.get_grammar().is_some() {
        return Violation::new(
            "",
            "must fit the regex, which changed what the model was writing",
        );
    }
    let schema = compiled.schema();
    let limits = describe_limits(schema, &Outline::at(schema, &clip.pointer), clip.kind);
    let message = if limits.is_empty() {
        "must fit the schema's limits, which changed what the model was writing".to_owned()
    } else {
        format!(
            "must fit its limits ({}), which changed what the model was writing",
            limits.join(", ")
        )
    };
    Violation::new(&clip.pointer, message)
}

/// What to tell the model after these attempts, or `None` if the last one stands.
pub(crate) fn create_feedback(
    attempts: &[Attempt],
    retries: usize,
    has_grammar: bool,
) -> Option<String> {
    let (last, earlier) = attempts.split_last()?;
    let ValidationResult { stage, errors, .. } = &last.verdict;
    let is_final = match stage {
        // Asked to be brief, a model drops data, and the loss would no longer show.
        Stage::Accepted | Stage::Truncated => true,
        // The text is at fault, or lacks the value.
        Stage::Business => !last.completion.errors.is_empty(),
        Stage::Clipped if has_grammar => true,
        // A model that is told "at most 100" just writes 100, and likewise any listed value.
        Stage::Clipped => {
            let mut candidates = last.completion.slots.iter().flat_map(|it| &it.candidates);
            (last.completion.clipped.iter()).any(|clip| clip.kind == ValueKind::Number)
                || candidates
                    .any(|it| it.clip.is_some() && matches!(it.support, Support::Judgement(_)))
        }
        _ => false,
    };
    let repeats = (earlier.iter().map(|attempt| &attempt.verdict))
        .any(|result| result.stage == *stage && result.errors == *errors);
    if is_final || repeats || earlier.len() >= retries {
        return None;
    }

    let mut feedback = String::from("That answer was rejected:\n");
    for error in errors.iter().take(MAX_FEEDBACK_ERRORS) {
        feedback += &format!("- {error}\n");
    }
    let noun = if has_grammar { "text" } else { "JSON" };
    Some(format!(
        "{feedback}Answer again with only the corrected {noun}. Do not make up values."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn feedback_holds_five_errors_and_nothing_of_the_completion() {
        let errors = (1..=7).map(|it| Violation::new(format!("/{it}"), "must be a string"));
        let attempt = Attempt {
            verdict: ValidationResult::rejected(Stage::Schema, errors.collect()),
            completion: Completion {
                text: "secret".to_owned(),
                ..Completion::default()
            },
        };
        let feedback = create_feedback(&[attempt], 1, false).unwrap();
        assert!(feedback.contains("/5: must be a string") && !feedback.contains("/6"));
        assert!(!feedback.contains("secret"));
    }
}
