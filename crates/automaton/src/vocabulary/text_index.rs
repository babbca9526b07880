//! The tokens as plain text, for regexes and grammars.
//!
//! Many tokens are a word after one space or punctuation mark, and in a grammar that byte is often
//! a terminal of its own. Such a frequent byte is a *lead*, and the rest of the token is its *stem*.
//! Tokens are indexed by the characters of their stems, so the same bitsets serve `name`, ` name`
//! and `(name`.

use super::bitset;
use super::content::Content;
use crate::decoder::Encoding;
use crate::token::TokenId;

/// A set of indices into [`TextIndex::leads`], a bit each.
pub(crate) type LeadSet = u32;

/// The tokens without a lead, whose stem is the whole token.
pub(crate) const NO_LEAD: LeadSet = 1;

/// A byte is a lead if it starts more than one in this many tokens.
const LEAD_FREQUENCY: usize = 256;

pub(crate) struct Lead {
    /// `None` at index 0, for [`NO_LEAD`].
    pub byte: Option<u8>,
    /// The bitset of the tokens with this lead.
    pub tokens: Vec<u32>,
}

pub(crate) struct TextIndex {
    pub stems: Content,
    pub leads: Vec<Lead>,
    /// For each byte, its index in `leads`, or 0.
    lead_indices: [u8; 256],
}

impl TextIndex {
    pub fn new(tokens: &[(&[u8], TokenId)], size: usize) -> TextIndex {
        let mut counts = [0; 256];
        for (bytes, _) in tokens {
            counts[usize::from(bytes[0])] += usize::from(bytes.len() > 1);
        }
        let is_lead = |byte: &u8| {
            !byte.is_ascii_alphanumeric() && counts[usize::from(*byte)] > size / LEAD_FREQUENCY
        };
        let lead_bytes = (0..128).filter(is_lead).take(LeadSet::BITS as usize - 1);
        let (mut leads, mut lead_indices) = (Vec::new(), [0; 256]);
        for byte in [None].into_iter().chain(lead_bytes.map(Some)) {
            if let Some(byte) = byte {
                lead_indices[usize::from(byte)] = leads.len() as u8;
            }
            let tokens = vec![0; size.div_ceil(32)];
            leads.push(Lead { byte, tokens });
        }
        let stems = tokens.iter().map(|&(bytes, token)| {
            let (index, stem) = split_token(&lead_indices, bytes);
            bitset::insert_all(&mut leads[index].tokens, &[token]);
            (stem, token)
        });
        TextIndex {
            stems: Content::new(stems, size, Encoding::Plain),
            leads,
            lead_indices,
        }
    }

    pub fn is_lead(&self, byte: u8) -> bool {
        self.lead_indices[usize::from(byte)] != 0
    }

    #[inline]
    pub fn get_stem<'a>(&self, token_bytes: &'a [u8]) -> &'a [u8] {
        split_token(&self.lead_indices, token_bytes).1
    }

    pub fn iter_leads(&self, set: LeadSet) -> impl Iterator<Item = &Lead> {
        bitset::members([set].into_iter()).map(|index| &self.leads[index as usize])
    }
}

/// The index of a token's lead, and its stem.
#[inline]
fn split_token<'a>(lead_indices: &[u8; 256], bytes: &'a [u8]) -> (usize, &'a [u8]) {
    let index = match bytes {
        [first, _, ..] => usize::from(lead_indices[usize::from(*first)]),
        _ => 0,
    };
    (index, &bytes[usize::from(index != 0)..])
}
