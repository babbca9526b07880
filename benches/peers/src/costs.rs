//! Costs beside the step: memory, and choosing a token under a mask.

use anyhow::{Context, Result};
use maskwright_core::Options;
use maskwright_corpus::timing::{Distribution, Summary};
use serde::Serialize;

use crate::engine::Name;
use crate::measure::{Bench, Workload};

/// The cases that these costs are measured on.
const CASES: usize = 30;

/// The steps of each case at which a token is chosen.
const CHOICES: usize = 100;

/// Heap in use, in kilobytes.
#[derive(Serialize)]
pub struct Memory {
    pub vocabulary: f64,
    /// A constraint after its valid instances, with what it added to the vocabulary's caches.
    pub per_schema: Summary,
}

/// Switches the counting of allocations on, so it comes after all timing.
pub fn memory(bench: &Bench, name: Name, workloads: &[&Workload]) -> Result<Option<Memory>> {
    let mut bits = bench.new_mask();
    let Some(empty) = name.heap_held() else {
        return Ok(None);
    };
    let kilobytes = || (name.heap_held().unwrap_or(empty) - empty) as f64 / 1e3;
    let engine = bench.prepare(name)?.engine;
    let vocabulary = kilobytes();
    let per_schema = workloads.iter().take(CASES).filter_map(|workload| {
        let before = kilobytes();
        let compiled = engine.compile(&workload.case)?;
        for tokens in &workload.valid {
            bench.replay(&*compiled, tokens, &mut bits, &mut Vec::new());
        }
        Some(kilobytes() - before)
    });
    Ok(Some(Memory {
        vocabulary,
        per_schema: Distribution::from_iter(per_schema).summary(),
    }))
}

/// The greedy choice among random logits, in microseconds.
#[derive(Serialize)]
pub struct Choice {
    /// `Mask::best`, which reads only the allowed logits where they are few.
    pub from_mask: Summary,
    /// What any engine's full bitmask allows: strike out the other logits, then take the maximum.
    pub from_bitmask: Summary,
}

pub fn choice(bench: &Bench, workloads: &[&Workload]) -> Result<Choice> {
    let vocabulary = &bench.tokens.vocabulary;
    let mut rng = fastrand::Rng::with_seed(0);
    let logits: Vec<f32> = (0..vocabulary.size()).map(|_| rng.f32()).collect();
    let mut struck = logits.clone();
    let mut bits = bench.new_mask();
    let (mut from_mask, mut from_bitmask) = (Vec::new(), Vec::new());
    for workload in workloads.iter().take(CASES) {
        let mut matcher = workload
            .case
            .compile(vocabulary, Options::default())?
            .matcher()?;
        for &token in workload.valid.iter().take(1).flatten().take(CHOICES) {
            matcher.fill_mask(&mut bits)?;
            struck.copy_from_slice(&logits);
            let (plain, time) = bench.clock.time(|| strike_and_choose(&bits, &mut struck));
            from_bitmask.push(time);
            let mask = matcher.mask()?;
            let (best, time) = bench.clock.time(|| mask.best(&logits));
            from_mask.push(time);
            let logit = |token: usize| logits[token];
            (best.map(|token| logit(token as usize)) == plain.map(logit))
                .then_some(())
                .with_context(|| format!("{}: the two choices differ", workload.case.name))?;
            matcher.advance(token)?;
        }
    }
    Ok(Choice {
        from_mask: Distribution::from_iter(from_mask).summary(),
        from_bitmask: Distribution::from_iter(from_bitmask).summary(),
    })
}

/// Written as passes of 32 lanes, which the compiler turns into vector instructions.
fn strike_and_choose(bits: &[u32], logits: &mut [f32]) -> Option<usize> {
    let mut highest = [f32::NEG_INFINITY; 32];
    for (word, logits) in bits.iter().zip(logits.chunks_mut(32)) {
        for (lane, (logit, highest)) in logits.iter_mut().zip(&mut highest).enumerate() {
            *logit = if word >> lane & 1 == 1 {
                *logit
            } else {
                f32::NEG_INFINITY
            };
            *highest = if *logit > *highest { *logit } else { *highest };
        }
    }
    let best = highest.into_iter().reduce(f32::max)?;
    let lane = highest.iter().position(|&logit| logit == best)?;
    (lane..logits.len())
        .step_by(32)
        .find(|&token| logits[token] == best)
}
