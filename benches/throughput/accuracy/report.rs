//! The tables of scores and of differences. Each takes recordings that are sorted by their keys.

use anyhow::Result;

use super::bootstrap::Difference;
use super::recording::{Recording, RunKey, System};

fn find_recording<'r>(recordings: &'r [Recording], key: &RunKey) -> Option<&'r Recording> {
    recordings.iter().find(|it| it.metadata.key == *key)
}

/// The maskwright run with the task and the examples of `peer`.
fn find_own_run<'r>(recordings: &'r [Recording], peer: &Recording) -> Option<&'r Recording> {
    let key = RunKey {
        system: System::Maskwright,
        ..peer.metadata.key.clone()
    };
    find_recording(recordings, &key).filter(|_| key != peer.metadata.key)
}

/// The runs of one system with one number of examples.
pub fn group_runs(recordings: &[Recording]) -> impl Iterator<Item = &[Recording]> {
    let get_group = |it: &Recording| (it.metadata.key.examples, it.metadata.key.system);
    recordings.chunk_by(move |left, right| get_group(left) == get_group(right))
}

pub fn describe_group(group: &[Recording]) -> String {
    let key = &group[0].metadata.key;
    format!("{}, {} examples", key.system.get_name(), key.examples)
}

struct ScoreRow {
    record_count: usize,
    /// F1, precision, recall and whole records.
    fractions: [f64; 4],
    record_rate: f64,
    /// maskwright's rate divided by `record_rate`.
    speed_ratio: Option<f64>,
}

impl ScoreRow {
    fn new(recording: &Recording, own_run: Option<&Recording>) -> ScoreRow {
        let (score, record_rate) = (
            recording.compute_score(),
            recording.metadata.records_per_second,
        );
        ScoreRow {
            record_count: score.record_count,
            fractions: [
                score.compute_f1(),
                score.compute_precision(),
                score.compute_recall(),
                score.compute_whole_record_fraction(),
            ],
            record_rate,
            speed_ratio: own_run.map(|it| it.metadata.records_per_second / record_rate),
        }
    }

    /// The arithmetic mean of the fractions, and the geometric mean of the rates and ratios.
    fn compute_mean(rows: &[ScoreRow]) -> ScoreRow {
        let row_count = rows.len() as f64;
        let average =
            |index: usize| rows.iter().map(|it| it.fractions[index]).sum::<f64>() / row_count;
        let take_root = |product: f64| product.powf(row_count.recip());
        ScoreRow {
            record_count: rows.iter().map(|it| it.record_count).sum(),
            fractions: std::array::from_fn(average),
            record_rate: take_root(rows.iter().map(|it| it.record_rate).product()),
            speed_ratio: (rows
                .iter()
                .map(|it| it.speed_ratio)
                .product::<Option<f64>>())
            .map(take_root),
        }
    }

    fn print(&self, name: &str, server_setting: Option<&str>) {
        let [f1, precision, recall, whole] = self.fractions;
        let ratio = self
            .speed_ratio
            .map(|it| format!("{it:.2}"))
            .unwrap_or_default();
        let line = format!(
            "  {name:<34} {:>7} {f1:>6.3} {precision:>10.3} {recall:>7.3} {whole:>6.3} {:>10.2} {ratio:>12}  {}",
            self.record_count,
            self.record_rate,
            server_setting.unwrap_or_default()
        );
        println!("{}", line.trim_end());
    }
}

pub fn print_scores(recordings: &[Recording]) {
    for group in group_runs(recordings) {
        println!(
            "\n{:<36} records     F1  precision  recall  whole  records/s  speed ratio",
            describe_group(group)
        );
        let mut rows = Vec::new();
        for recording in group {
            let (row, metadata) = (
                ScoreRow::new(recording, find_own_run(recordings, recording)),
                &recording.metadata,
            );
            row.print(&metadata.key.task, metadata.server_setting.as_deref());
            rows.push(row);
        }
        ScoreRow::compute_mean(&rows).print(&format!("mean of {}", rows.len()), None);
    }
}

/// Prints the F1 of maskwright minus that of each other system.
pub fn print_peer_differences(recordings: &[Recording]) -> Result<()> {
    for group in group_runs(recordings) {
        let pairs = group
            .iter()
            .filter_map(|peer| Some((find_own_run(recordings, peer)?, peer)));
        let title = format!("maskwright minus {}", describe_group(group));
        print_differences(&title, &Vec::from_iter(pairs))?;
    }
    Ok(())
}

/// Prints the F1 of each run minus that of the run with the same key in `baselines`. Returns
/// whether there was any such run.
pub fn print_baseline_differences(
    recordings: &[Recording],
    baselines: &[Recording],
    baseline_name: &str,
) -> Result<bool> {
    let mut has_pair = false;
    for group in group_runs(recordings) {
        let pairs = group
            .iter()
            .filter_map(|it| Some((it, find_recording(baselines, &it.metadata.key)?)));
        let pairs = Vec::from_iter(pairs);
        print_differences(
            &format!("{}, minus {baseline_name}", describe_group(group)),
            &pairs,
        )?;
        has_pair |= !pairs.is_empty();
    }
    Ok(has_pair)
}

fn print_differences(title: &str, pairs: &[(&Recording, &Recording)]) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let print_row = |name: &str, difference: &Difference| {
        let (low, high) = difference.compute_interval();
        let marker = if low > 0.0 || high < 0.0 { " *" } else { "" };
        println!(
            "  {name:<34} {:>7} {:>+6.3}  {low:+.3} to {high:+.3}{marker}",
            difference.record_count, difference.value
        );
    };
    let differences = Difference::compute_all(pairs)?;
    println!("\n{title}\n{:<36} records     F1  95% interval", "");
    for ((recording, _), difference) in pairs.iter().zip(&differences) {
        print_row(&recording.metadata.key.task, difference);
    }
    print_row(
        &format!("mean of {}", pairs.len()),
        &Difference::compute_mean(&differences),
    );
    Ok(())
}
