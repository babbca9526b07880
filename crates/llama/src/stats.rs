//! Token counts and times.

use std::ops::AddAssign;
use std::time::Duration;

/// What one sequence cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub prompt_tokens: usize,
    /// The prompt tokens that were already evaluated.
    pub cached_tokens: usize,
    pub thinking_tokens: usize,
    /// The completion's tokens, without thinking or the end token.
    pub output_tokens: usize,
    /// The output tokens that needed no logits.
    pub forced_tokens: usize,
    /// Spent on computing masks and advancing matchers.
    pub mask_time: Duration,
    /// Spent on finding and tokenising forced text.
    pub forced_time: Duration,
    /// Spent on reducing logits: applying masks and choosing tokens.
    pub sample_time: Duration,
    /// From the sequence's first batch to its last.
    pub elapsed: Duration,
}

/// What a scheduler has done so far. A sequence's [`Usage`] is added once it has ended. Times are
/// summed over threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    pub batch_count: u64,
    /// Tokens that went through the model: prompts, completions and drafts.
    pub evaluated_tokens: u64,
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    /// Tokens of completions and of thinking.
    pub output_tokens: u64,
    pub forced_tokens: u64,
    pub drafted_tokens: u64,
    /// The drafted tokens that were then chosen.
    pub accepted_tokens: u64,
    /// Spent in llama.cpp's forward passes.
    pub decode_time: Duration,
    pub mask_time: Duration,
    pub forced_time: Duration,
    pub sample_time: Duration,
}

impl From<Usage> for Stats {
    fn from(usage: Usage) -> Stats {
        Stats {
            prompt_tokens: usage.prompt_tokens as u64,
            cached_tokens: usage.cached_tokens as u64,
            output_tokens: (usage.output_tokens + usage.thinking_tokens) as u64,
            forced_tokens: usage.forced_tokens as u64,
            mask_time: usage.mask_time,
            forced_time: usage.forced_time,
            sample_time: usage.sample_time,
            ..Stats::default()
        }
    }
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Stats) {
        self.batch_count += other.batch_count;
        self.evaluated_tokens += other.evaluated_tokens;
        self.prompt_tokens += other.prompt_tokens;
        self.cached_tokens += other.cached_tokens;
        self.output_tokens += other.output_tokens;
        self.forced_tokens += other.forced_tokens;
        self.drafted_tokens += other.drafted_tokens;
        self.accepted_tokens += other.accepted_tokens;
        self.decode_time += other.decode_time;
        self.mask_time += other.mask_time;
        self.forced_time += other.forced_time;
        self.sample_time += other.sample_time;
    }
}
