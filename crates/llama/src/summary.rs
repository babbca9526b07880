//! The reduction from a row of logits to the few numbers that a policy reads.

use maskwright_core::{Mask, TokenId};

use crate::Draw;

/// The tokens that one distribution ranges over.
pub enum TokenSet<'a> {
    All,
    /// The tokens of the mask, and the listed ones.
    Masked(Mask<'a>, Vec<TokenId>),
}

/// What to compute from a row. Start from [`LogitRequest::new`].
pub struct LogitRequest<'a> {
    pub token_sets: Vec<TokenSet<'a>>,
    /// The maximum number of candidates for [`TokenSet::All`]. A masked set gives its best token.
    pub candidate_count: usize,
    /// For [`TokenSet::All`]. It takes an exponential for each token.
    pub needs_log_sum_exp: bool,
    /// Tokens whose logits to return.
    pub scored_tokens: Vec<TokenId>,
    /// Samples a token from the last set.
    pub draw: Option<Draw>,
}

#[derive(Clone, Debug, Default)]
pub struct LogitSummary {
    /// One for each of `LogitRequest::token_sets`.
    pub distributions: Vec<Distribution>,
    /// One for each of `LogitRequest::scored_tokens`.
    pub scores: Vec<f32>,
    pub sampled_token: Option<TokenId>,
}

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    /// By descending logit, and by ascending token among equals. Every logit is finite.
    pub candidates: Vec<Candidate>,
    pub log_sum_exp: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    pub token: TokenId,
    pub logit: f32,
}

impl<'a> LogitRequest<'a> {
    /// Asks for the best token of each set.
    pub fn new(token_sets: Vec<TokenSet<'a>>) -> LogitRequest<'a> {
        LogitRequest {
            token_sets,
            candidate_count: 1,
            needs_log_sum_exp: false,
            scored_tokens: Vec::new(),
            draw: None,
        }
    }

    pub fn summarize(&self, logits: &[f32]) -> LogitSummary {
        let mut summary = LogitSummary {
            scores: (self.scored_tokens.iter().map(|&it| logits[it as usize])).collect(),
            ..LogitSummary::default()
        };
        let mut argmax = None;
        for (index, set) in self.token_sets.iter().enumerate() {
            let best = match set {
                TokenSet::All => find_argmax(logits).inspect(|&token| argmax = Some(token)),
                // Usually the mask allows the model's first choice, and no second scan is needed.
                TokenSet::Masked(mask, extra) => (argmax.filter(|&token| set.contains(token)))
                    .or_else(|| find_masked_argmax(logits, mask, extra)),
            };
            let best = best.map(|token| Candidate::new(token, logits));
            let Some(best) = best.filter(|it| it.logit.is_finite()) else {
                summary.distributions.push(Distribution::default());
                continue;
            };
            let tokens = || set.iter(logits.len());
            if let Some(draw) = self.draw.filter(|_| index + 1 == self.token_sets.len()) {
                summary.sampled_token = draw.sample_token(logits, tokens(), best.logit);
            }
            let is_all = matches!(set, TokenSet::All);
            summary.distributions.push(Distribution {
                candidates: match is_all && self.candidate_count > 1 {
                    true => list_top_candidates(logits, self.candidate_count),
                    false => vec![best],
                },
                log_sum_exp: (is_all && self.needs_log_sum_exp)
                    .then(|| compute_log_sum_exp(logits, best.logit)),
            });
        }
        summary
    }
}

impl LogitSummary {
    /// The best token of the set at `index`.
    pub fn get_best(&self, index: usize) -> Option<Candidate> {
        self.distributions.get(index)?.candidates.first().copied()
    }
}

impl Candidate {
    fn new(token: TokenId, logits: &[f32]) -> Candidate {
        let logit = logits[token as usize];
        Candidate { token, logit }
    }
}

impl TokenSet<'_> {
    fn contains(&self, token: TokenId) -> bool {
        match self {
            TokenSet::All => true,
            TokenSet::Masked(mask, extra) => mask.allows(token) || extra.contains(&token),
        }
    }

    fn iter(&self, token_count: usize) -> impl Iterator<Item = TokenId> {
        let (all_count, masked) = match self {
            TokenSet::All => (token_count, None),
            TokenSet::Masked(mask, extra) => {
                let extra = extra.iter().copied().filter(|&token| !mask.allows(token));
                (0, Some(mask.tokens().chain(extra)))
            }
        };
        (0..all_count as TokenId).chain(masked.into_iter().flatten())
    }
}

/// Calls `visit` for each logit above a threshold, which each call returns anew. Skips a NaN.
fn scan_logits(logits: &[f32], mut visit: impl FnMut(Candidate) -> f32) {
    const CHUNK_LENGTH: usize = 64;
    let mut threshold = f32::NEG_INFINITY;
    for (chunk_index, chunk) in logits.chunks(CHUNK_LENGTH).enumerate() {
        // Without a branch inside, this test of a whole chunk is vectorised.
        if (chunk.iter()).fold(false, |is_higher, &it| is_higher | (it > threshold)) {
            for (index, &logit) in chunk.iter().enumerate() {
                if logit > threshold {
                    let token = (chunk_index * CHUNK_LENGTH + index) as TokenId;
                    threshold = visit(Candidate { token, logit });
                }
            }
        }
    }
}

/// The first token with the highest logit.
fn find_argmax(logits: &[f32]) -> Option<TokenId> {
    let mut argmax = None;
    scan_logits(logits, |candidate| {
        argmax = Some(candidate.token);
        candidate.logit
    });
    argmax
}

fn list_top_candidates(logits: &[f32], count: usize) -> Vec<Candidate> {
    let mut top: Vec<Candidate> = Vec::with_capacity(count + 1);
    scan_logits(logits, |candidate| {
        let index = top.partition_point(|it| it.logit >= candidate.logit);
        top.insert(index, candidate);
        top.truncate(count);
        top.get(count - 1).map_or(f32::NEG_INFINITY, |it| it.logit)
    });
    top
}

/// `max` is the highest logit. The relative error is under 1e-4.
fn compute_log_sum_exp(logits: &[f32], max: f32) -> f32 {
    const LANE_COUNT: usize = 16;
    // `f32::exp` is a library call, which is not vectorised.
    let compute_weight = |logit: f32| {
        const ROUNDING_BIAS: f32 = (3 << 22) as f32;
        let exponent = ((logit - max) * std::f32::consts::LOG2_E).max(-100.0);
        let biased = exponent + ROUNDING_BIAS;
        let x = (exponent - (biased - ROUNDING_BIAS)) * std::f32::consts::LN_2;
        let fraction = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0))));
        f32::from_bits(fraction.to_bits().wrapping_add(biased.to_bits() << 23))
    };
    let (chunks, remainder) = logits.as_chunks::<LANE_COUNT>();
    let mut sums = [0.0; LANE_COUNT];
    for chunk in chunks {
        for (sum, &logit) in sums.iter_mut().zip(chunk) {
            *sum += compute_weight(logit);
        }
    }
    let remainder = remainder.iter().map(|&it| compute_weight(it));
    max + remainder.chain(sums).sum::<f32>().ln()
}

fn find_masked_argmax(logits: &[f32], mask: &Mask<'_>, extra: &[TokenId]) -> Option<TokenId> {
    let is_higher = |a: TokenId, b: TokenId| logits[a as usize] > logits[b as usize];
    (mask.best(logits).into_iter().chain(extra.iter().copied()))
        .reduce(|best, token| if is_higher(token, best) { token } else { best })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use maskwright_core::{Constraint, Options, Schema, Vocabulary};

    use super::*;

    #[test]
    fn a_logit_that_is_not_a_number_is_no_candidate() {
        let get_best = |logits: &[f32]| {
            LogitRequest::new(vec![TokenSet::All])
                .summarize(logits)
                .get_best(0)
        };
        assert_eq!(get_best(&[f32::NAN; 100]), None);
        assert_eq!(get_best(&[1.0, f32::NAN, 3.0, 3.0]).unwrap().token, 2);
    }

    #[test]
    fn a_summary_equals_a_plain_sort_and_sum() {
        let tokens = Vec::from_iter((0..=u8::MAX).map(|byte| Some([byte])).chain([None]));
        let vocabulary = Vocabulary::new(&tokens, &[256]).unwrap();
        let schema = Arc::new(Schema::parse(r#"{"type": "number"}"#, &Default::default()).unwrap());
        let constraint = Constraint::new(schema, &vocabulary, Options::extraction()).unwrap();
        let mut matcher = constraint.matcher().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let logits = Vec::from_iter((0..257).map(|_| random.f32() * 8.0));
            let masked = TokenSet::Masked(matcher.mask().unwrap(), vec![b'x'.into(), b'0'.into()]);
            let request = LogitRequest {
                candidate_count: random.usize(1..20),
                needs_log_sum_exp: true,
                scored_tokens: vec![7],
                ..LogitRequest::new(vec![TokenSet::All, masked])
            };
            let summary = request.summarize(&logits);
            assert_eq!(summary.scores, [logits[7]]);
            let sets = [
                Vec::from_iter(0..257),
                b"-0123456789x".map(u32::from).into(),
            ];
            let counts = [request.candidate_count, 1];
            for ((tokens, count), distribution) in
                sets.iter().zip(counts).zip(&summary.distributions)
            {
                let mut expected =
                    Vec::from_iter(tokens.iter().map(|&it| Candidate::new(it, &logits)));
                expected.sort_by(|a, b| b.logit.total_cmp(&a.logit));
                expected.truncate(count);
                assert_eq!(distribution.candidates, expected);
            }
            let log_sum_exp = logits.iter().map(|it| it.exp()).sum::<f32>().ln();
            assert!((summary.distributions[0].log_sum_exp.unwrap() - log_sum_exp).abs() < 1e-4);
        }
    }
}
