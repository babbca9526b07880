//! A clock that subtracts its own cost, and summaries of what it reads.

use std::hint::black_box;
use std::time::Instant;

use serde::Serialize;

/// Times calls in microseconds.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// What timing an empty call reads.
    pub cost: f64,
}

impl Clock {
    pub fn calibrate() -> Clock {
        let raw = Clock { cost: 0.0 };
        let mut timings: Vec<f64> = (0..20_000).map(|_| raw.time(|| ()).1).collect();
        timings.sort_by(f64::total_cmp);
        // A mean, since a tick can be half of the cost; without the timings that were interrupted.
        timings.truncate(timings.len() * 9 / 10);
        Clock {
            cost: timings.iter().sum::<f64>() / timings.len() as f64,
        }
    }

    #[inline]
    pub fn time<T>(self, call: impl FnOnce() -> T) -> (T, f64) {
        let start = Instant::now();
        let result = black_box(call());
        let elapsed = start.elapsed();
        (result, (elapsed.as_secs_f64() * 1e6 - self.cost).max(0.0))
    }
}

/// Timings in ascending order.
#[derive(Clone, Debug)]
pub struct Distribution(Vec<f64>);

/// In the unit of the timings.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Summary {
    pub count: usize,
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

impl FromIterator<f64> for Distribution {
    fn from_iter<I: IntoIterator<Item = f64>>(timings: I) -> Distribution {
        let mut timings = Vec::from_iter(timings);
        timings.sort_by(f64::total_cmp);
        Distribution(timings)
    }
}

impl Distribution {
    /// The least timing that `fraction` of all timings do not exceed. NaN if there are none.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let rank = (fraction * self.0.len() as f64).ceil() as usize;
        self.0.get(rank.max(1) - 1).copied().unwrap_or(f64::NAN)
    }

    pub fn summary(&self) -> Summary {
        Summary {
            count: self.0.len(),
            mean: self.0.iter().sum::<f64>() / self.0.len() as f64,
            p50: self.quantile(0.5),
            p99: self.quantile(0.99),
            p999: self.quantile(0.999),
            max: self.quantile(1.0),
        }
    }
}

/// Three significant digits, and all those before the point.
pub fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&limit| value < limit);
    format!("{value:.*}", decimals.count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_nearest_ranks() {
        let summary = (1..=1000)
            .rev()
            .map(f64::from)
            .collect::<Distribution>()
            .summary();
        let figures = [
            summary.mean,
            summary.p50,
            summary.p99,
            summary.p999,
            summary.max,
        ];
        assert_eq!(figures, [500.5, 500.0, 990.0, 999.0, 1000.0]);
    }
}
