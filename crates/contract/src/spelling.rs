//! Near misses of a name.

/// Longer names are not compared, since that takes the product of their lengths.
const MAX_NAME_BYTES: usize = 200;

/// The candidate that `word` most likely misspells, if any is near.
pub(crate) fn find_closest_name<'c>(
    word: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<&'c str> {
    if word.len() > MAX_NAME_BYTES {
        return None;
    }
    let normalize = |text: &str| text.to_lowercase().replace(['_', '-', '$'], "");
    let word = normalize(word);
    let max_distance = (word.chars().count() / 4).clamp(1, 2);
    let scored = candidates
        .into_iter()
        .filter(|other| other.len() <= MAX_NAME_BYTES)
        .map(|other| (strsim::osa_distance(&word, &normalize(other)), other));
    scored
        .filter(|(distance, _)| *distance <= max_distance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, other)| other)
}
