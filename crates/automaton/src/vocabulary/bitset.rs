//! Sets of tokens in the layout that callers get: token `t` is bit `t % 32` of word `t / 32`.

use crate::token::TokenId;

#[inline]
pub(crate) fn has(bits: &[u32], token: TokenId) -> bool {
    bits.get(token as usize / 32)
        .is_some_and(|word| word >> (token % 32) & 1 != 0)
}

#[inline]
pub(crate) fn insert_all(bits: &mut [u32], tokens: &[TokenId]) {
    for &token in tokens {
        bits[token as usize / 32] |= 1 << (token % 32);
    }
}

pub(crate) fn remove(bits: &mut [u32], token: TokenId) {
    bits[token as usize / 32] &= !(1 << (token % 32));
}

/// Sets each word to `merge` of it and its counterpart.
#[inline]
pub(crate) fn combine(bits: &mut [u32], other: &[u32], merge: impl Fn(u32, u32) -> u32) {
    for (word, &other) in bits.iter_mut().zip(other) {
        *word = merge(*word, other);
    }
}

pub(crate) fn is_empty(bits: &[u32]) -> bool {
    bits.iter().all(|&word| word == 0)
}

/// The tokens of the set with these words, in order.
pub(crate) fn members(words: impl Iterator<Item = u32>) -> impl Iterator<Item = TokenId> {
    words
        .zip((0..).step_by(32))
        .filter(|entry| entry.0 != 0)
        .flat_map(|(mut word, base): (u32, u32)| {
            std::iter::from_fn(move || {
                let bit = (word != 0).then(|| word.trailing_zeros())?;
                word &= word - 1;
                Some(base + bit)
            })
        })
}

/// The tokens of `bits`, in order. It skips empty blocks, so it suits a sparse set.
pub(crate) fn list_members(bits: &[u32]) -> Vec<TokenId> {
    let mut tokens = Vec::new();
    for (block, base) in bits.chunks(32).zip((0..).step_by(32 * 32)) {
        let flags = block
            .iter()
            .zip(0..)
            .map(|(&word, index)| u32::from(word != 0) << index);
        let mut occupied = flags.fold(0, |a, b| a | b);
        while occupied != 0 {
            let index = occupied.trailing_zeros();
            occupied &= occupied - 1;
            let mut word = block[index as usize];
            while word != 0 {
                tokens.push(base + 32 * index + word.trailing_zeros());
                word &= word - 1;
            }
        }
    }
    tokens
}
