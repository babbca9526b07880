//! Draws a token from logits: the mask first, then top-k, then top-p.

use maskwright_core::TokenId;

/// A token this far below the best, in scaled logits, is too improbable to be worth sorting.
const MIN_SCALED_LOGIT: f32 = -20.0;

/// How a token is chosen among those that the mask allows. The default is greedy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// 0 is greedy.
    pub temperature: f32,
    /// 1 keeps every token.
    pub top_p: f32,
    /// 0 keeps every token.
    pub top_k: usize,
    /// Each sequence has a random generator of its own, so the other sequences do not matter.
    pub seed: u64,
}

impl Default for Sampling {
    fn default() -> Sampling {
        Sampling {
            temperature: 0.0,
            top_p: 1.0,
            top_k: 0,
            seed: 0,
        }
    }
}

/// The state of one sequence's sampling.
#[derive(Clone, Debug)]
pub struct Sampler {
    settings: Sampling,
    random: fastrand::Rng,
}

/// One random choice among the tokens of a row.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    settings: Sampling,
    /// Uniform in `0..1`.
    quantile: f64,
}

impl Sampler {
    /// Fails with the reason.
    pub fn new(settings: Sampling) -> Result<Sampler, &'static str> {
        if !(settings.temperature >= 0.0 && settings.temperature.is_finite()) {
            return Err("the temperature must be 0 or more");
        }
        if !(0.0..=1.0).contains(&settings.top_p) {
            return Err("top-p must be from 0 to 1");
        }
        Ok(Sampler {
            settings,
            random: fastrand::Rng::with_seed(settings.seed),
        })
    }

    /// `None` if the settings are greedy.
    pub fn create_draw(&mut self) -> Option<Draw> {
        (self.settings.temperature > 0.0).then(|| Draw {
            settings: self.settings,
            quantile: self.random.f64(),
        })
    }
}

impl Draw {
    /// `max_logit` is the highest logit among `tokens`.
    pub(crate) fn sample_token(
        self,
        logits: &[f32],
        tokens: impl Iterator<Item = TokenId>,
        max_logit: f32,
    ) -> Option<TokenId> {
        let Sampling {
            temperature,
            top_p,
            top_k,
            ..
        } = self.settings;
        let compute_weight = |token: TokenId| {
            let scaled = (logits[token as usize] - max_logit) / temperature;
            (scaled > MIN_SCALED_LOGIT).then(|| (token, f64::from(scaled.exp())))
        };
        let mut candidates: Vec<_> = tokens.filter_map(compute_weight).collect();
        if top_k > 0 || top_p < 1.0 {
            candidates.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            if top_k > 0 {
                candidates.truncate(top_k);
            }
            candidates.truncate(find_quantile(&candidates, f64::from(top_p)) + 1);
        }
        let index = find_quantile(&candidates, self.quantile);
        candidates.get(index).map(|&(token, _)| token)
    }
}

/// The index of the candidate with which the cumulative weight reaches `fraction` of the total.
fn find_quantile(candidates: &[(TokenId, f64)], fraction: f64) -> usize {
    let mut remaining = fraction * candidates.iter().map(|(_, weight)| weight).sum::<f64>();
    let index = candidates.iter().position(|(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    index.unwrap_or(candidates.len().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measure_frequencies(settings: Sampling) -> [f32; 4] {
        let logits = [0.1f32, 0.4, 0.2, 0.3].map(f32::ln);
        let mut sampler = Sampler::new(settings).unwrap();
        let mut frequencies = [0.0; 4];
        for _ in 0..4000 {
            let token = (sampler.create_draw())
                .map_or(Some(1), |it| it.sample_token(&logits, 0..4, logits[1]));
            frequencies[token.unwrap() as usize] += 1.0 / 4000.0;
        }
        frequencies
    }

    #[test]
    fn draws_follow_the_distribution_that_the_settings_leave() {
        let create_settings = |temperature, top_k, top_p| Sampling {
            temperature,
            top_k,
            top_p,
            seed: 0,
        };
        for (settings, expected) in [
            (Sampling::default(), [0.0, 1.0, 0.0, 0.0]),
            (create_settings(1.0, 0, 1.0), [0.1, 0.4, 0.2, 0.3]),
            (create_settings(0.5, 0, 1.0), [0.033, 0.533, 0.133, 0.3]),
            (create_settings(1.0, 2, 1.0), [0.0, 0.571, 0.0, 0.429]),
            (create_settings(1.0, 0, 0.8), [0.0, 0.444, 0.222, 0.333]),
            (create_settings(1.0, 0, 0.0), [0.0, 1.0, 0.0, 0.0]),
        ] {
            for (actual, expected) in measure_frequencies(settings).into_iter().zip(expected) {
                assert!(
                    (actual - expected).abs() < 0.025 && (actual == 0.0) == (expected == 0.0),
                    "{settings:?}"
                );
            }
        }
    }
}
