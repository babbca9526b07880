//! Finds the likeliest of some given spellings, by a best-first search over the model's tokens.

use super::scalar::Scalar;
use super::writer::{Halt, Writer};

/// After this many branches, the search only follows its best one.
const MAX_BRANCH_COUNT: usize = 6;

pub(super) struct Choice {
    /// JSON, in ASCII lower case. A string has its quotes.
    spelling: Vec<u8>,
    /// Added to the log-probability.
    bonus: f32,
}

impl Choice {
    pub fn new(json: &str, bonus: f32) -> Choice {
        let spelling = json.as_bytes().to_ascii_lowercase();
        Choice { spelling, bonus }
    }
}

struct Branch {
    scalar: Scalar,
    /// The index of the best choice that it can become.
    index: usize,
    /// An upper bound on that choice's score.
    bound: f32,
    is_complete: bool,
    /// Whether it is the only choice that it can become.
    is_unique: bool,
}

/// The fraction of the weight of `best` and `others` that belongs to the choice of `best`.
fn compute_choice_probability(best: &Branch, others: &[Branch]) -> f32 {
    let sum_weights = |is_same: bool| {
        let branches = others
            .iter()
            .filter(|it| (it.index == best.index) == is_same);
        branches
            .map(|it| (it.bound - best.bound).exp())
            .sum::<f32>()
    };
    let weight = 1.0 + sum_weights(true);
    weight / (weight + sum_weights(false))
}

/// The index of the choice with the best score, the scalar that spells it, and its probability among
/// the choices. With `stops_when_unique`, the scalar ends as soon as it identifies the choice.
pub(super) async fn search_choices(
    writer: &mut Writer,
    start: Scalar,
    choices: &[Choice],
    stops_when_unique: bool,
    min_score: f32,
) -> Result<Option<(usize, Scalar, f32)>, Halt> {
    let create_branch = |scalar: Scalar, is_complete: bool| {
        let written = scalar.raw.to_ascii_lowercase();
        let matches = choices
            .iter()
            .enumerate()
            .filter(|(_, it)| match is_complete {
                true => it.spelling == written,
                false => it.spelling.starts_with(&written),
            });
        let is_unique = matches.clone().count() == 1;
        let (index, choice) = matches.min_by(|a, b| b.1.bonus.total_cmp(&a.1.bonus))?;
        let bound = scalar.cursor.get_log_probability() + choice.bonus;
        (bound > min_score).then_some(Branch {
            scalar,
            index,
            bound,
            is_complete,
            is_unique,
        })
    };
    let mut branches = Vec::from_iter(create_branch(start, false));
    let (mut branch_count, mut last_length) = (0, 0);
    while let Some(mut branch) = branches.pop() {
        if branch.is_complete || (stops_when_unique && branch.is_unique) {
            let probability = compute_choice_probability(&branch, &branches);
            return Ok(Some((branch.index, branch.scalar, probability)));
        }
        let token_count = branch.scalar.cursor.tokens.len();
        branch_count +=
            usize::from(token_count <= std::mem::replace(&mut last_length, token_count));
        if branch_count >= MAX_BRANCH_COUNT {
            branches.retain(|it| it.is_complete || (stops_when_unique && it.is_unique));
        }
        if writer.count_remaining_tokens(&branch.scalar.cursor) <= 1 {
            continue;
        }
        let row = writer.load_row(&mut branch.scalar.cursor, false).await?;
        let (parent, mut has_ended) = (&branch.scalar, false);
        let written = parent.raw.to_ascii_lowercase();
        let rests = Vec::from_iter(
            choices
                .iter()
                .filter_map(|it| it.spelling.strip_prefix(&written[..])),
        );
        for next in row.list_preferred(&parent.cursor.pending) {
            let tail = next.tail.to_ascii_lowercase();
            let ends_number = |byte: &u8| !byte.is_ascii_digit() && *byte != b'.';
            let last_rest = rests.iter().find(|rest| {
                tail.starts_with(rest)
                    && (parent.is_string()
                        || next.token.is_control
                        || tail.get(rest.len()).is_some_and(ends_number))
            });
            let is_inside = !next.token.is_control && rests.iter().any(|it| it.starts_with(&tail));
            let length = match last_rest {
                Some(rest) if rest.is_empty() && std::mem::replace(&mut has_ended, true) => {
                    continue;
                }
                Some(rest) => rest.len(),
                None if is_inside => tail.len(),
                None => continue,
            };
            let mut scalar = parent.clone();
            scalar.raw.extend_from_slice(&next.tail[..length]);
            scalar.cursor.take_bytes(&next.tail[..length]);
            match (last_rest, length) {
                (None, _) => scalar.cursor.push_token(next.token),
                (Some(_), 0) => scalar
                    .cursor
                    .add_log_probability(next.token.log_probability),
                _ => {}
            }
            branches.extend(create_branch(scalar, last_rest.is_some()));
        }
        branches.sort_by(|a, b| a.bound.total_cmp(&b.bound));
    }
    Ok(None)
}
