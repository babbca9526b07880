//! Feeds a case's labelled instances through the masks.

use std::time::Instant;

use maskwright_core::{Constraint, Matcher, Options, TokenId};
use maskwright_corpus::{Case, Instance, Tokens, context};

use crate::report::{Failure, Kind, Outcome};

pub fn run(case: &Case, tokens: &Tokens) -> Outcome {
    // Such a schema may well be unsatisfiable, so refusing it is not a failure.
    let only_invalid = !case.instances.is_empty() && case.valid_texts().next().is_none();
    let mut outcome = Outcome {
        is_excluded: only_invalid,
        ..Outcome::default()
    };
    let start = Instant::now();
    let compiled = case.compile(&tokens.vocabulary, Options::default());
    let first_mask = compiled
        .as_ref()
        .map(|constraint| mask_allows(&mut matcher(constraint)?, 0));
    outcome.first_mask = start.elapsed();

    match (&compiled, first_mask) {
        (Err(_), _) if only_invalid => {}
        (Err(error), _) => outcome.failures.push(Kind::Refused.with_cause(error)),
        (_, Ok(Err(failure))) => outcome.failures.push(failure),
        (Ok(constraint), _) => {
            for instance in &case.instances {
                outcome
                    .failures
                    .extend(check(constraint, tokens, instance).err());
            }
            outcome.runs = case.instances.len();
        }
    }
    outcome
}

fn check(constraint: &Constraint, tokens: &Tokens, instance: &Instance) -> Result<(), Failure> {
    let text = instance.text.as_bytes();
    let split = (tokens.split(&instance.text)).map_err(|error| Kind::Blocked.with_cause(error))?;
    let mut matcher = matcher(constraint)?;
    let mut offset = 0;
    for token in split.into_iter().chain([tokens.end_token()]) {
        let length = tokens.vocabulary.token_bytes(token).len();
        if !step(&mut matcher, tokens, token)? {
            if !instance.valid {
                return Ok(());
            }
            let excerpt = context(text, offset, length);
            let keyword = constraint.diagnose(text, None).and_then(|end| end.keyword);
            let keyword_note = keyword.map(|(name, pointer)| format!(" ({name} at {pointer})"));
            let keyword_note = keyword_note.unwrap_or_default();
            return Err(Kind::Blocked.with_cause(format!("byte {offset}{keyword_note}: {excerpt}")));
        }
        offset += length;
    }
    match instance.valid {
        true => Ok(()),
        false => Err(Kind::Invalid.with_cause(format!("{:.400}", instance.text))),
    }
}

pub fn matcher(constraint: &Constraint) -> Result<Matcher, Failure> {
    constraint
        .matcher()
        .map_err(|error| Kind::Refused.with_cause(error))
}

/// Whether the mask allows `token`, which is then taken. The matcher must agree either way.
pub fn step(matcher: &mut Matcher, tokens: &Tokens, token: TokenId) -> Result<bool, Failure> {
    let allowed = mask_allows(matcher, token)?;
    let taken = match token == tokens.end_token() {
        true => matcher.is_complete(),
        false => matcher.advance(token).is_ok(),
    };
    if allowed == taken {
        return Ok(allowed);
    }
    let bytes = tokens.vocabulary.token_bytes(token);
    let mut text = matcher.bytes().to_vec();
    if !taken {
        text.extend(bytes);
    }
    let excerpt = context(&text, text.len() - bytes.len(), bytes.len());
    let who = if allowed { "mask" } else { "matcher" };
    Err(Kind::Mismatch.with_cause(format!("only the {who} allows token {token}: {excerpt}")))
}

fn mask_allows(matcher: &mut Matcher, token: TokenId) -> Result<bool, Failure> {
    let allowed = matcher.mask().map(|mask| mask.allows(token));
    allowed.map_err(|error| Kind::DeadEnd.with_cause(format!("{error}: {}", tail(matcher))))
}

/// The end of the text so far.
pub fn tail(matcher: &Matcher) -> String {
    let text = matcher.bytes();
    format!("byte {}: {}", text.len(), context(text, text.len(), 0))
}
