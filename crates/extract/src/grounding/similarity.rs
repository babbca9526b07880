//! The cosine similarity of texts, by TF-IDF over character n-grams. It needs no word boundaries,
//! so it serves English and Chinese alike.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use foldhash::fast::{FixedState, RandomState};
use maskwright_contract::split_camel_case;
use std::hash::BuildHasher;

const NGRAM_LENGTHS: RangeInclusive<usize> = 2..=4;
/// Only the start of an indexed text counts, which bounds the memory for each.
const MAX_INDEXED_CHARACTERS: usize = 256;
const MAX_QUERY_CHARACTERS: usize = 1 << 16;

/// The sorted hashes of the distinct n-grams of `text`'s first characters.
fn list_ngrams(text: &str, lengths: RangeInclusive<usize>, max_character_count: usize) -> Vec<u32> {
    let words = text.split(|it: char| !it.is_alphanumeric());
    let words = words.flat_map(|word| split_camel_case(word, |_, _| false));
    let characters = words.flat_map(|word| word.chars().flat_map(char::to_lowercase).chain([' ']));
    let characters = Vec::from_iter(
        [' ']
            .into_iter()
            .chain(characters)
            .take(max_character_count),
    );
    let windows = lengths.flat_map(|length| characters.windows(length));
    let mut ngrams = Vec::from_iter(windows.map(|it| FixedState::default().hash_one(it) as u32));
    ngrams.sort_unstable();
    ngrams.dedup();
    ngrams
}

/// The fraction of `phrase`'s n-grams that `text` has.
pub(super) fn compute_coverage(phrase: &str, text: &str) -> f32 {
    // Two Chinese characters are a word.
    let length = if phrase.is_ascii() { 4 } else { 2 };
    let [phrase, text] =
        [phrase, text].map(|it| list_ngrams(it, length..=length, MAX_QUERY_CHARACTERS));
    let count = phrase
        .iter()
        .filter(|it| text.binary_search(it).is_ok())
        .count();
    count as f32 / phrase.len().max(1) as f32
}

#[derive(Debug, Default)]
pub(super) struct SimilarityIndex {
    /// The indices of the texts that have each n-gram.
    postings: HashMap<u32, Vec<u32>, RandomState>,
    norms: Vec<f32>,
}

impl SimilarityIndex {
    pub fn new<'t>(texts: impl Iterator<Item = &'t str>) -> SimilarityIndex {
        let mut index = SimilarityIndex::default();
        for (text, text_index) in texts.zip(0..) {
            for ngram in list_ngrams(text, NGRAM_LENGTHS, MAX_INDEXED_CHARACTERS) {
                index.postings.entry(ngram).or_default().push(text_index);
            }
            index.norms.push(0.0);
        }
        // Sums in the order of a hash map would differ from run to run in their last bits.
        let mut postings = Vec::from_iter(&index.postings);
        postings.sort_unstable_by_key(|(ngram, _)| **ngram);
        let mut norms = index.norms.clone();
        for (_, indices) in postings {
            let weight = index.compute_squared_weight(indices.len());
            indices.iter().for_each(|&it| norms[it as usize] += weight);
        }
        index.norms = norms.iter().map(|it| it.sqrt().max(1.0)).collect();
        index
    }

    fn compute_squared_weight(&self, text_count: usize) -> f32 {
        (((1 + self.norms.len()) as f32 / (1 + text_count) as f32).ln() + 1.0).powi(2)
    }

    /// The similarity of `query` to each indexed text, from 0 to 1.
    pub fn compute_similarities(&self, query: &str) -> Vec<f32> {
        let (mut products, mut squared_norm) = (vec![0.0; self.norms.len()], 0.0);
        for ngram in list_ngrams(query, NGRAM_LENGTHS, MAX_QUERY_CHARACTERS) {
            let indices = self.postings.get(&ngram).map_or(&[][..], Vec::as_slice);
            let weight = self.compute_squared_weight(indices.len());
            indices
                .iter()
                .for_each(|&it| products[it as usize] += weight);
            squared_norm += weight;
        }
        let norm = f32::sqrt(squared_norm).max(1.0);
        (products
            .iter()
            .zip(&self.norms)
            .map(|(product, it)| product / (it * norm)))
        .collect()
    }
}
