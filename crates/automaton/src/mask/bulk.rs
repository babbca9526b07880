//! Scans of the whole vocabulary by bitset arithmetic, for states that loop on a class of
//! characters.
//!
//! After its first character a token is in some state. If every short run of some class is live
//! from there, all tokens within that class are allowed, and one bitset holds them. Only the tokens
//! that are outside the class but within the pattern's alphabet are evaluated individually.

use std::sync::Arc;

use super::builder::MAX_LIST_LENGTH;
use super::scan::{Scan, Scanner, Scans};
use crate::pattern::{Class, Lengths, Re, Runs};
use crate::support::{Map, Set, Table};
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::classes::{CharacterPosition, ClassTokens};
use crate::vocabulary::tables::Tables;

/// The tokens that start with `first`: those certainly allowed, and the candidates.
#[derive(Clone, PartialEq, Eq, Hash)]
struct TokenPartition {
    first: Class,
    sure: (Class, u32),
    possible: (Class, u32),
}

struct Classification {
    sure: Option<Arc<[u32]>>,
    uncertain: Vec<TokenId>,
}

#[derive(Default)]
pub(super) struct BulkScanCache {
    runs: Runs,
    classes: ClassTokens,
    classifications: Table<Vec<TokenPartition>, Arc<Classification>>,
    /// A classification with its allowed candidates. All states of a counted repeat have the same
    /// one.
    packed: Map<(usize, Vec<TokenId>), Arc<[u32]>>,
}

impl Scanner<'_> {
    pub fn scan_in_bulk(&mut self, re: Re) -> Scan {
        let (content, facts) = (&self.vocabulary.content, *self.patterns.get_facts(re));
        if facts.total && content.longest > 0 {
            return Scan {
                bits: Some(content.open.clone()),
                slack: facts.reach,
                ..Scan::default()
            };
        }
        let (mut scan, mut partitions, mut narrow) = (Scan::default(), Vec::new(), Set::default());
        for (to, first) in self.patterns.find_live_targets(re) {
            let Scans {
                bulk_scans, bytes, ..
            } = self.cache;
            let Some(run) = bulk_scans
                .runs
                .find_run(self.patterns, to, content.longest, bytes)
            else {
                narrow.insert(to);
                continue;
            };
            let facts = self.patterns.get_facts(to);
            let alphabet = Class::from_ascii(facts.ascii, facts.wide);
            let with_first = |length: u32| length.saturating_add(1).min(content.longest);
            partitions.push(TokenPartition {
                first,
                sure: (run.class, with_first(run.length)),
                possible: (alphabet, with_first(facts.max)),
            });
            scan.slack = scan.slack.max(run.slack);
        }
        if !narrow.is_empty() {
            let narrow = if partitions.is_empty() {
                re
            } else {
                self.patterns
                    .filter_successors(re, |to| narrow.contains(&to))
            };
            self.walk_vocabulary(narrow, &mut scan);
        }
        if partitions.is_empty() {
            return self.pack(scan);
        }
        let (index, classification) = self.get_classification(partitions);
        for &token in &classification.uncertain {
            if let Some(distance) = self.evaluate(re, Lengths::ANY, token) {
                scan.tokens.push(token);
                scan.slack = scan.slack.max(distance);
            }
        }
        scan.bits.clone_from(&classification.sure);
        if scan.tokens.len() < MAX_LIST_LENGTH {
            return scan;
        }
        let key = (index, scan.tokens.clone());
        if let Some(known) = self.cache.bulk_scans.packed.get(&key) {
            return Scan {
                bits: Some(known.clone()),
                tokens: Vec::new(),
                ..scan
            };
        }
        let scan = self.pack(scan);
        self.cache.bytes += 4 * key.1.len();
        self.cache
            .bulk_scans
            .packed
            .extend(scan.bits.clone().map(|bits| (key, bits)));
        scan
    }

    fn get_classification(
        &mut self,
        partitions: Vec<TokenPartition>,
    ) -> (usize, Arc<Classification>) {
        if let Some((index, _, known)) = self.cache.bulk_scans.classifications.get_full(&partitions)
        {
            return (index, known.clone());
        }
        let content = &self.vocabulary.content;
        let mut sets = [
            vec![0; self.vocabulary.words()],
            vec![0; self.vocabulary.words()],
        ];
        for partition in &partitions {
            let first = self.find_tokens_in_class(CharacterPosition::First, &partition.first);
            for (set, (class, length)) in
                sets.iter_mut().zip([&partition.sure, &partition.possible])
            {
                let later = self.find_tokens_in_class(CharacterPosition::Later, class);
                for (((word, first), later), short) in set
                    .iter_mut()
                    .zip(&*first)
                    .zip(&*later)
                    .zip(content.get_tokens_up_to_length(*length))
                {
                    *word |= first & later & short;
                }
            }
        }
        let [mut sure, mut uncertain] = sets;
        bitset::combine(&mut uncertain, &sure, |possible, sure| possible & !sure);
        for &token in &content.mid_escape {
            if bitset::has(&sure, token) {
                bitset::remove(&mut sure, token);
                bitset::insert_all(&mut uncertain, &[token]);
            }
        }
        bitset::insert_all(&mut uncertain, &content.bare_escapes);
        let uncertain: Vec<TokenId> = bitset::members(uncertain.into_iter()).collect();
        self.cache.bytes +=
            4 * (sure.len() + uncertain.len()) + partitions.len() * size_of::<TokenPartition>();
        let classification = Arc::new(Classification {
            sure: (!bitset::is_empty(&sure)).then(|| sure.into()),
            uncertain,
        });
        (
            self.cache
                .bulk_scans
                .classifications
                .insert_full(partitions, classification.clone())
                .0,
            classification,
        )
    }

    fn find_tokens_in_class(&mut self, position: CharacterPosition, class: &Class) -> Arc<[u32]> {
        let Tables {
            content,
            token_bytes,
            ..
        } = self.vocabulary;
        let cache = &mut *self.cache;
        let get_text = |token| token_bytes.of(token);
        (cache.bulk_scans.classes).find_tokens(content, get_text, position, class, &mut cache.bytes)
    }
}
