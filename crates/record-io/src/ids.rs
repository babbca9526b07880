//! Detects duplicate ids, and keeps generated ids distinct from the input's own.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use serde_json::Value;

use crate::cell::format_cell;
use crate::error::ErrorKind;
use crate::record::Record;

/// Holds hashes, so that its size does not depend on the length of the ids.
#[derive(Default)]
pub(crate) struct IdRegistry {
    hasher: RandomState,
    own_ids: HashSet<u64>,
    /// Only for a stream. A file's own ids are all known before one is generated.
    generated_ids: HashSet<u64>,
}

impl IdRegistry {
    /// `7` and `"7"` are the same id, as they are in a table.
    fn hash_id(&self, id: &Value) -> u64 {
        self.hasher.hash_one(format_cell(id))
    }

    fn is_own_id(&self, id: &Value) -> bool {
        self.own_ids.contains(&self.hash_id(id))
    }

    /// Registers the record's own id, and returns whether it is a duplicate.
    pub fn register_id(&mut self, record: &Record, number: u64) -> Result<bool, ErrorKind> {
        if !record.has_own_id {
            return Ok(false);
        }
        let (id, hash) = (&record.id, self.hash_id(&record.id));
        if self.generated_ids.contains(&hash) {
            return Err(ErrorKind::IdCollision {
                record_number: number,
                id: id.clone(),
            });
        }
        Ok(!self.own_ids.insert(hash))
    }

    /// Replaces a generated id, the record's `number`, if it could equal an id of the input.
    pub fn disambiguate_id(&mut self, record: &mut Record, number: u64, is_stream: bool) {
        if record.has_own_id {
            return;
        }
        // The rest of a stream that has ids may hold any number.
        if self.is_own_id(&record.id) || (is_stream && !self.own_ids.is_empty()) {
            let mut id = format!("record-{number}");
            while self.is_own_id(&id.as_str().into()) {
                id.insert_str(0, "record-");
            }
            record.replace_id(id.into());
        }
        if is_stream {
            self.generated_ids.insert(self.hash_id(&record.id));
        }
    }
}
