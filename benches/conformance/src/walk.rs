//! Seeded random walks through the masks, evaluated by the validator.
//!
//! A walk takes a random number of random tokens and then steers towards the end. Every token,
//! steered or not, has to be in the mask.

mod hints;
mod steer;

use fastrand::Rng;
use maskwright_contract::{Context, Contract, Date, Stage};
use maskwright_core::{Constraint, Matcher, Options, TokenId};
use maskwright_corpus::{Case, Tokens};

use crate::instances::{matcher, step, tail};
use crate::report::{Failure, Kind, Outcome};
use hints::Hints;
use steer::Steering;

/// The maximum number of tokens that a walk chooses at random.
const MAX_RANDOM_STEPS: usize = 200;

/// The moves that any walk gets, beside some for each byte of the case's longest instance.
const MOVES: usize = 6000;

pub fn run(case: &Case, tokens: &Tokens, count: u64, seed: u64) -> Outcome {
    let mut outcome = Outcome::default();
    let Ok(schema) = case.load() else {
        outcome.is_excluded = true;
        return outcome;
    };
    let hints = Hints::new(&schema, case);
    let moves = MOVES + 3 * case.valid_texts().map(str::len).max().unwrap_or(0);
    let mut contract = None;
    for (label, options) in [
        ("library", Options::default()),
        ("extraction", Options::extraction()),
    ] {
        let Ok(constraint) = Constraint::new(schema.clone(), &tokens.vocabulary, options) else {
            continue;
        };
        let contract = contract.get_or_insert_with(|| Contract::new(schema.clone()));
        for seed in seed..seed + count {
            let name_hash = case
                .name
                .bytes()
                .fold(0u64, |hash, byte| hash.rotate_left(5) ^ u64::from(byte));
            let mut rng = Rng::with_seed(name_hash.wrapping_add(seed));
            let result = walk(&constraint, tokens, &hints, moves, &mut rng).and_then(|document| {
                match contract {
                    Ok(contract) => validate_document(contract, &constraint, &document),
                    Err(error) => {
                        Err(Kind::Unfinished.with_cause(format!("no validator: {error}")))
                    }
                }
            });
            outcome.runs += 1;
            if let Err(Failure { kind, cause }) = result {
                outcome
                    .failures
                    .push(kind.with_cause(format!("{label} options, seed {seed}: {cause}")));
            }
        }
    }
    outcome.is_excluded = outcome.runs == 0;
    outcome
}

fn validate_document(
    contract: &Contract,
    constraint: &Constraint,
    document: &[u8],
) -> Result<(), Failure> {
    let context = Context::new(None, Date::today());
    let result = contract.check(document, context);
    let is_guaranteed = match result.stage {
        Stage::Parse => true,
        Stage::Schema => constraint.unenforced().is_empty(),
        _ => false,
    };
    if !is_guaranteed {
        return Ok(());
    }
    let error = result
        .errors
        .first()
        .map(ToString::to_string)
        .unwrap_or_default();
    let document = String::from_utf8_lossy(document).replace(['\n', '\r'], " ");
    Err(Kind::Invalid.with_cause(format!("{error}: {document:.1500}")))
}

fn walk(
    constraint: &Constraint,
    tokens: &Tokens,
    hints: &Hints,
    moves: usize,
    rng: &mut Rng,
) -> Result<Vec<u8>, Failure> {
    let mut matcher = matcher(constraint)?;
    let mut steering = Steering::new(hints);
    let mut bits = vec![0; tokens.vocabulary.mask_words()];
    let random_step_count = rng.usize(..=MAX_RANDOM_STEPS);
    for number in 0..moves {
        if let Err(error) = matcher.fill_mask(&mut bits) {
            return Err(Kind::DeadEnd.with_cause(format!("{error}: {}", tail(&matcher))));
        }
        let closing = number >= random_step_count;
        // Some steering in the random phase reaches the declared keys and the values under them.
        let plan = match closing || rng.u8(..3) == 0 {
            true if closing && allows(&bits, tokens.end_token()) => Some(vec![tokens.end_token()]),
            true => (steering.next_text(&mut matcher, closing, rng))
                .and_then(|text| tokens.split(&text).ok()),
            false => None,
        };
        let plan =
            plan.or_else(|| random_token(&bits, tokens, closing, rng).map(|token| vec![token]));
        let plan = plan.ok_or_else(|| Kind::DeadEnd.with_cause(tail(&matcher)))?;
        for token in plan {
            take(&mut matcher, tokens, token)?;
            if token == tokens.end_token() {
                return Ok(matcher.bytes().to_vec());
            }
        }
    }
    Err(Kind::Unfinished.with_cause(tail(&matcher)))
}

fn take(matcher: &mut Matcher, tokens: &Tokens, token: TokenId) -> Result<(), Failure> {
    if step(matcher, tokens, token)? {
        return Ok(());
    }
    let cause = format!(
        "token {token} was offered and then refused: {}",
        tail(matcher)
    );
    Err(Kind::Mismatch.with_cause(cause))
}

fn allows(bits: &[u32], token: TokenId) -> bool {
    bits[token as usize / 32] >> (token % 32) & 1 == 1
}

/// Mixes printable bytes, tokens that hold JSON's punctuation, and any token at all. A uniform
/// choice would hardly ever leave a string, and would mostly be whitespace outside of one.
fn random_token(bits: &[u32], tokens: &Tokens, closing: bool, rng: &mut Rng) -> Option<TokenId> {
    let kind = rng.u8(..if closing { 40 } else { 4 });
    if kind >= 2 {
        let printable = (b'!'..=b'~').filter_map(|byte| tokens.of_byte(byte));
        let allowed: Vec<_> = printable.filter(|&token| allows(bits, token)).collect();
        if let Some(token) = rng.choice(allowed) {
            return Some(token);
        }
    }
    let size = tokens.vocabulary.size() as TokenId;
    let start = rng.u32(..size);
    let mut allowed = (start..size)
        .chain(0..start)
        .filter(|&token| allows(bits, token));
    let first = allowed.next()?;
    let has_punctuation = |&token: &TokenId| {
        tokens
            .vocabulary
            .token_bytes(token)
            .iter()
            .any(|byte| b"\"\\,:[]{}".contains(byte))
    };
    let punctuation = (kind == 0).then(|| allowed.find(has_punctuation));
    Some(punctuation.flatten().unwrap_or(first))
}
