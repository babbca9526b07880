//! Recognises, by name, a GGUF that accompanies a model: a draft, a projector, an adapter or an
//! importance matrix. A keyword that the user's `variant` contains is never counted.

/// The prefixes that llama.cpp's tools give to auxiliary files.
const PREFIXES: [&str; 5] = ["mtp", "eagle3", "dflash", "dspark", "ple"];

/// These also occur in the names of models, such as `Eagle-7B` and `m-IQ2_S-imatrix`.
const AMBIGUOUS_KEYWORDS: [&str; 7] = [
    "eagle",
    "draft",
    "assistant",
    "lora",
    "adapter",
    "imatrix",
    "vocab",
];

/// Whether the file `name` is certainly not a model.
pub(crate) fn is_auxiliary(name: &str, variant: Option<&str>) -> bool {
    let words = split_words(name);
    let variant_words = split_words(variant.unwrap_or_default());
    let has_quantization = words.iter().any(|word| is_quantization(word));
    words.iter().enumerate().any(|(index, word)| {
        let is_keyword = word.contains("mmproj")
            || (index == 0 && PREFIXES.contains(&word.as_str()))
            || (word == "imatrix" && !has_quantization);
        is_keyword && !variant_words.contains(word)
    })
}

/// The words in `path` that suggest an auxiliary file. A repository's models have the lowest count,
/// because a keyword in the model's own name is in the names of all its files.
pub(crate) fn count_keywords(path: &str, variant: Option<&str>) -> usize {
    let variant_words = split_words(variant.unwrap_or_default());
    split_words(path)
        .iter()
        .filter(|word| !variant_words.contains(word))
        .filter(|word| {
            PREFIXES.contains(&word.as_str())
                || AMBIGUOUS_KEYWORDS.contains(&word.trim_end_matches(char::is_numeric))
        })
        .count()
}

fn split_words(text: &str) -> Vec<String> {
    text.split(|character: char| !character.is_alphanumeric())
        .map(str::to_lowercase)
        .collect()
}

/// Whether `word` is the first word of a tensor type, as in `Q8_0`, `IQ2_S` and `BF16`.
fn is_quantization(word: &str) -> bool {
    let letters = word.trim_end_matches(char::is_numeric);
    letters != word && ["q", "iq", "tq", "f", "bf", "fp", "mxfp", "nvfp"].contains(&letters)
}
