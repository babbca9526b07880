//! What `--stats` prints.

use std::fmt;
use std::time::{Duration, Instant};

use maskwright_extract::Engine;

/// The durations of a run's phases.
pub struct Timings {
    start_time: Instant,
    pub load: Duration,
    pub compile: Duration,
}

impl Timings {
    pub fn start() -> Timings {
        Timings {
            start_time: Instant::now(),
            load: Duration::ZERO,
            compile: Duration::ZERO,
        }
    }

    pub fn format_report<'a>(&'a self, engine: &'a Engine) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            let scheduler = engine.scheduler();
            let stats = scheduler.stats();
            let total = self.start_time.elapsed();
            let generation =
                stats.decode_time + stats.mask_time + stats.forced_time + stats.sample_time;
            let to_percent =
                |time: Duration| 100.0 * time.div_duration_f64(generation.max(MIN_DIVISOR));
            let per_token = |time: Duration| time.div_f64(stats.output_tokens.max(1) as f64);
            let rate =
                stats.evaluated_tokens as f64 / stats.decode_time.max(MIN_DIVISOR).as_secs_f64();

            let (threads, parallel) = (scheduler.threads(), scheduler.parallel());
            writeln!(
                f,
                "threads   {threads}, with up to {parallel} concurrent sequences"
            )?;
            writeln!(
                f,
                "prompt    {} tokens, {} of them shared",
                stats.prompt_tokens, stats.cached_tokens
            )?;
            writeln!(
                f,
                "output    {} tokens, {} of them forced; {} of {} drafted tokens accepted",
                stats.output_tokens,
                stats.forced_tokens,
                stats.accepted_tokens,
                stats.drafted_tokens
            )?;
            writeln!(f, "load      {:.1?}", self.load)?;
            writeln!(f, "compile   {:.1?}", self.compile)?;
            writeln!(
                f,
                "batches   {:.1?} for {} tokens in {} batches, {rate:.0} tokens a second",
                stats.decode_time, stats.evaluated_tokens, stats.batch_count
            )?;
            for (name, time) in [
                ("mask", stats.mask_time),
                ("forcing", stats.forced_time),
                ("sampling", stats.sample_time),
            ] {
                let (per_token, percent) = (per_token(time), to_percent(time));
                writeln!(
                    f,
                    "{name:9} {per_token:.2?} per token, {percent:.3}% of generation"
                )?;
            }
            write!(f, "total     {total:.1?}")
        })
    }
}

/// Replaces a duration of zero as a divisor.
const MIN_DIVISOR: Duration = Duration::from_nanos(1);

/// Runs `work` and adds its time to `total`.
pub fn measure_time<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start_time = Instant::now();
    let result = work();
    *total += start_time.elapsed();
    result
}
