//! Times one engine on one case.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result};
use maskwright_core::TokenId;
use maskwright_corpus::timing::Clock;
use maskwright_corpus::{Case, Tokens};

use crate::engine::{Compiled, Engine, Name, Settings};

/// A case with its instances split into tokens.
pub struct Workload {
    pub case: Case,
    pub valid: Vec<Vec<TokenId>>,
    pub invalid: Vec<Vec<TokenId>>,
}

impl Workload {
    pub fn new(case: Case, tokens: &Tokens) -> Result<Workload> {
        let split = |valid: bool| {
            let instances = case
                .instances
                .iter()
                .filter(|instance| instance.valid == valid);
            instances
                .map(|instance| tokens.split(&instance.text))
                .collect::<Result<_>>()
        };
        Ok(Workload {
            valid: split(true)?,
            invalid: split(false)?,
            case,
        })
    }
}

/// Microseconds. Steps are in the order of the valid instances' tokens.
#[derive(Default)]
pub struct Timings {
    pub first_mask: f64,
    pub first_use: Vec<f64>,
    pub warm: Vec<f64>,
    pub starts: Vec<f64>,
}

pub struct Prepared {
    pub name: Name,
    pub engine: Box<dyn Engine>,
    /// Microseconds.
    pub preparation: f64,
}

pub struct Bench<'a> {
    pub tokens: &'a Tokens,
    pub settings: &'a Settings,
    pub clock: Clock,
}

impl Bench<'_> {
    pub fn new_mask(&self) -> Vec<u32> {
        vec![u32::MAX; self.tokens.vocabulary.mask_words()]
    }

    /// Includes one trivial first mask, since an engine may put off its preparation until then.
    pub fn prepare(&self, name: Name) -> Result<Prepared> {
        let table = self.tokens.table();
        let trivial = Case {
            schema: r#"{"type": "string"}"#.into(),
            ..Case::default()
        };
        let mut bits = self.new_mask();
        let (engine, preparation) = self.clock.time(|| {
            let engine = name.prepare(self.tokens, &table, self.settings)?;
            first_mask(&*engine, &trivial, &mut bits).context("a trivial schema was refused")?;
            anyhow::Ok(engine)
        });
        Ok(Prepared {
            name,
            engine: engine.with_context(|| name.label())?,
            preparation,
        })
    }

    /// `None` unless the engine passes the case.
    pub fn measure(
        &self,
        engine: &dyn Engine,
        workload: &Workload,
        bits: &mut [u32],
    ) -> Option<Timings> {
        let measure = || {
            let (compiled, first_mask) =
                self.clock.time(|| first_mask(engine, &workload.case, bits));
            let compiled = compiled?;
            let mut timings = Timings {
                first_mask,
                ..Timings::default()
            };
            for steps in [&mut timings.first_use, &mut timings.warm] {
                steps.reserve(workload.valid.iter().map(Vec::len).sum());
                for tokens in &workload.valid {
                    timings
                        .starts
                        .push(self.replay(&*compiled, tokens, bits, steps)?);
                }
            }
            let mut invalid = workload.invalid.iter();
            let lets_through = invalid.any(|tokens| {
                self.replay(&*compiled, tokens, bits, &mut Vec::new())
                    .is_some()
            });
            (!lets_through).then_some(timings)
        };
        catch_unwind(AssertUnwindSafe(measure)).ok().flatten()
    }

    /// If each token is in its mask and the end is complete, the time that the sequence took to
    /// start.
    pub fn replay(
        &self,
        compiled: &dyn Compiled,
        tokens: &[TokenId],
        bits: &mut [u32],
        steps: &mut Vec<f64>,
    ) -> Option<f64> {
        let (sequence, start) = self.clock.time(|| compiled.start());
        let mut sequence = sequence?;
        for &token in tokens {
            let (taken, step) = self.clock.time(|| {
                sequence.fill_mask(bits) && allows(bits, token as usize) && sequence.advance(token)
            });
            taken.then(|| steps.push(step))?;
        }
        sequence.is_complete().then_some(start)
    }
}

fn first_mask<'a>(
    engine: &'a dyn Engine,
    case: &Case,
    bits: &mut [u32],
) -> Option<Box<dyn Compiled + 'a>> {
    let compiled = engine.compile(case)?;
    let filled = compiled.start()?.fill_mask(bits);
    filled.then_some(compiled)
}

pub fn allows(bits: &[u32], token: usize) -> bool {
    bits[token / 32] >> (token % 32) & 1 == 1
}
