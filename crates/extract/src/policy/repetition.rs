//! Detects a completion that repeats itself more often than its text can explain.

use crate::values::Source;

/// A repetition is degenerate only from this many repeats and this many bytes.
const MIN_REPEAT_COUNT: usize = 16;
const MIN_BYTES: usize = 64;
const MAX_PERIOD_BYTES: usize = 512;

/// Whether `output` ends in a unit that repeats more often than any of its words occurs in `source`.
/// A unit with no word of the source, such as `true, `, may repeat once for each word that it has.
pub(super) fn is_degenerate(output: &[u8], source: &Source<'_>) -> bool {
    let max_period = MAX_PERIOD_BYTES.min(output.len() / MIN_REPEAT_COUNT);
    let repetition = (1..=max_period).find_map(|period| {
        let unit = &output[output.len() - period..];
        let count = output.rchunks(period).take_while(|it| *it == unit).count();
        (count >= MIN_REPEAT_COUNT && count * period >= MIN_BYTES).then_some((period, count))
    });
    let Some((period, count)) = repetition else {
        return false;
    };
    // The unit may start inside a word, which two units hold whole.
    let units = String::from_utf8_lossy(&output[output.len() - 2 * period..]);
    let is_separator = |c: char| !c.is_alphanumeric();
    let mut words = Vec::from_iter(units.split(is_separator));
    words = match words.len() {
        1 => vec![&units[..units.ceil_char_boundary(units.len() / 2)]],
        length => words[1..length - 1].to_vec(),
    };
    words.retain(|word| !word.is_empty());
    let counts = words.iter().map(|word| source.text.matches(word).count());
    match counts.max().filter(|&count| count > 0) {
        Some(source_count) => count > source_count,
        None => {
            count
                > source
                    .text
                    .split(is_separator)
                    .count()
                    .max(4 * MIN_REPEAT_COUNT)
        }
    }
}
