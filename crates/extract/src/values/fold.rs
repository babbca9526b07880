//! The form in which two spellings of a string are compared.

use icu_normalizer::DecomposingNormalizerBorrowed;

/// `character` without its accents and its width.
pub(super) fn decompose(character: char) -> impl Iterator<Item = char> {
    let parts = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter([character].into_iter());
    parts.filter(|it| !('\u{300}'..='\u{36f}').contains(it))
}

pub(super) fn push_folded(character: char, folded: &mut String) {
    if character.is_ascii_alphanumeric() {
        folded.push(character.to_ascii_lowercase());
    } else if character.is_alphanumeric() {
        let letters = decompose(character).filter(|it| it.is_alphanumeric());
        folded.extend(letters.flat_map(char::to_lowercase));
    }
}

/// The letters and digits of `text`, in lower case and without accents.
pub(crate) fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    text.chars().for_each(|it| push_folded(it, &mut folded));
    folded
}
