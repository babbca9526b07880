//! Tracks the tokens in the KV cache, and the sequences that own them.
//!
//! A *slot* is one of llama.cpp's sequences. It holds the tokens of a running sequence, or those of
//! a finished one, retained for prefix reuse. Each evaluated token occupies a *cell* of the
//! context, and slots with a common prefix share its cells. A slot only receives the cells of a
//! prefix that equals its own, so no sequence can attend to another's text.

use std::sync::Arc;

use maskwright_core::TokenId;

use super::scope::CacheScope;
use super::settings::Settings;
use crate::backend::{Backend, Batch, ContextOptions};
use crate::prompt_encoder::count_common_prefix;
use crate::{GenerateError, Model};

#[derive(Default)]
struct Slot {
    tokens: Vec<TokenId>,
    /// A cell is in use as long as some slot holds its handle.
    cells: Vec<Arc<()>>,
    scope: CacheScope,
    is_running: bool,
    last_used: u64,
}

pub(super) struct KvCacheManager {
    model: Model,
    options: ContextOptions,
    /// Created for the first batch, when the required size is known.
    context: Option<Arc<dyn Backend>>,
    slots: Vec<Slot>,
    used_cells: usize,
    min_cells: usize,
    max_cells: usize,
    clock: u64,
}

impl KvCacheManager {
    pub fn new(model: Model, settings: &Settings, max_cells: usize) -> KvCacheManager {
        let options = settings.context;
        let slots = (0..options.slots).map(|_| Slot::default()).collect();
        KvCacheManager {
            model,
            options,
            context: None,
            slots,
            used_cells: 0,
            min_cells: settings.min_kv_cells,
            max_cells,
            clock: 0,
        }
    }

    pub fn get_max_cells(&self) -> usize {
        self.max_cells
    }

    pub fn get_scope(&self, slot: usize) -> CacheScope {
        self.slots[slot].scope
    }

    pub fn get_tokens(&self, slot: usize) -> &[TokenId] {
        &self.slots[slot].tokens
    }

    /// The slot with the longest prefix of `tokens` that `scope` may reuse, and the prefix's
    /// length.
    pub fn find_longest_prefix(
        &self,
        tokens: &[TokenId],
        scope: CacheScope,
    ) -> Option<(usize, usize)> {
        let lengths = self.slots.iter().enumerate().filter_map(|(index, slot)| {
            let length =
                count_common_prefix(&slot.tokens, tokens).min(scope.get_reuse_limit(slot.scope));
            (length > 0 && self.can_roll_back(index, length)).then_some((index, length))
        });
        lengths.max_by_key(|&(index, length)| (length, self.slots[index].last_used))
    }

    fn can_roll_back(&self, slot: usize, length: usize) -> bool {
        match (
            &self.context,
            self.model.0.weights.get_sliding_window_size(),
        ) {
            _ if self.model.0.weights.is_recurrent() => length == self.slots[slot].tokens.len(),
            (Some(context), window @ 1..) => {
                context.get_first_position(slot) <= length.saturating_sub(window)
            }
            _ => true,
        }
    }

    /// Allocates a slot for a sequence, initialized with `prefix` from
    /// [`KvCacheManager::find_longest_prefix`].
    pub fn claim(&mut self, prefix: Option<(usize, usize)>, scope: CacheScope) -> usize {
        let source = prefix.map(|(source, _)| source);
        let free = (0..self.slots.len())
            .filter(|&slot| !self.slots[slot].is_running && Some(slot) != source);
        let slot = free
            .min_by_key(|&slot| {
                (
                    !self.slots[slot].tokens.is_empty(),
                    self.slots[slot].last_used,
                )
            })
            .expect("there are two more slots than sequences that run at once");
        self.truncate(slot, 0);
        if let (Some((source, length)), Some(context)) = (prefix, &mut self.context) {
            // Some caches, such as DeepSeek-V4's, assert that a copy has no end position.
            let end = (length < self.slots[source].tokens.len()).then_some(length);
            get_exclusive(context).copy_prefix(source, slot, end);
            self.slots[slot].tokens = self.slots[source].tokens[..length].to_vec();
            self.slots[slot].cells = self.slots[source].cells[..length].to_vec();
            // A recurrent state cannot be truncated, so the sequence's copy will not replace it.
            if self.model.0.weights.is_recurrent() {
                self.touch(source);
            }
        }
        (self.slots[slot].is_running, self.slots[slot].scope) = (true, scope);
        slot
    }

    /// Keeps the slot's tokens until their cells, or the slot, are needed.
    pub fn release(&mut self, slot: usize) {
        self.slots[slot].is_running = false;
        self.touch(slot);
    }

    fn touch(&mut self, slot: usize) {
        self.clock += 1;
        self.slots[slot].last_used = self.clock;
    }

    /// Keeps the first `length` tokens, or none if the model cannot roll back to there.
    pub fn truncate(&mut self, index: usize, mut length: usize) {
        if length >= self.slots[index].tokens.len() {
            return;
        }
        let can_roll_back = self.can_roll_back(index, length);
        if let Some(context) = self.context.as_mut().map(get_exclusive)
            && !(can_roll_back && context.truncate(index, length))
        {
            length = 0;
            context.truncate(index, 0);
        }
        let slot = &mut self.slots[index];
        slot.tokens.truncate(length);
        self.used_cells -= slot
            .cells
            .drain(length..)
            .filter_map(Arc::into_inner)
            .count();
    }

    /// Frees or allocates `needed` cells, if `max_cells` allows. A new context is sized for
    /// `expected` more.
    pub fn reserve(&mut self, needed: usize, expected: usize) -> Result<bool, GenerateError> {
        let cells = self.context.as_ref().map_or(0, |it| it.get_cell_count());
        // Grow rather than evict the last few finished sequences: retries and new prompts reuse
        // their prefixes.
        let retained_slot_count = if cells < self.max_cells { 4 } else { 0 };
        while self.used_cells + needed > cells {
            let idle = self.list_idle_slots();
            if idle.len() <= retained_slot_count {
                break;
            }
            self.truncate(idle[0], 0);
        }
        if self.used_cells + needed <= cells || cells >= self.max_cells {
            return Ok(self.used_cells + needed <= cells);
        }
        let cells = (self.used_cells + needed.max(expected))
            .max(2 * cells)
            .max(self.min_cells)
            .min(self.max_cells);
        match &mut self.context {
            Some(context) => get_exclusive(context).grow(cells)?,
            None => self.context = Some((self.model.0.create_backend)(cells, self.options)?.into()),
        }
        self.reserve(needed, expected)
    }

    /// Whether the running sequences can use `cells` more cells without preemption.
    pub fn can_hold(&self, cells: usize) -> bool {
        self.count_active_cells() + cells <= self.max_cells
    }

    /// The number of used cells, excluding those that only one idle slot holds.
    fn count_active_cells(&self) -> usize {
        let idle = self.slots.iter().filter(|slot| !slot.is_running);
        let reclaimable = idle.map(|slot| {
            slot.cells
                .iter()
                .rev()
                .take_while(|cell| Arc::strong_count(cell) == 1)
                .count()
        });
        self.used_cells - reclaimable.sum::<usize>()
    }

    /// The slots that hold a finished sequence's tokens, the least recently used first.
    fn list_idle_slots(&self) -> Vec<usize> {
        let is_idle = |slot: &Slot| !slot.is_running && !slot.tokens.is_empty();
        let mut idle = Vec::from_iter((0..self.slots.len()).filter(|&it| is_idle(&self.slots[it])));
        idle.sort_by_key(|&slot| self.slots[slot].last_used);
        idle
    }

    /// Empties `slot` if it is idle and holds only the `length` tokens that were copied from it.
    pub fn clear_if_copied(&mut self, slot: usize, length: usize) {
        if !self.slots[slot].is_running && self.slots[slot].tokens.len() == length {
            self.truncate(slot, 0);
        }
    }

    /// Adds a token to a slot and to the batch that will evaluate it.
    pub fn push(&mut self, batch: &mut Batch, index: usize, token: TokenId, needs_logits: bool) {
        let slot = &mut self.slots[index];
        batch.push(index, slot.tokens.len(), token, needs_logits);
        slot.tokens.push(token);
        slot.cells.push(Arc::new(()));
        self.used_cells += 1;
    }

    /// Returns the back end, for its logits. Every clone of it must be dropped before the next
    /// change to a slot.
    pub fn decode(&mut self, batch: &mut Batch) -> Result<Arc<dyn Backend>, GenerateError> {
        let context = self
            .context
            .as_mut()
            .expect("cells are reserved before a batch");
        get_exclusive(context).decode(batch)?;
        Ok(context.clone())
    }
}

fn get_exclusive(context: &mut Arc<dyn Backend>) -> &mut (dyn Backend + 'static) {
    Arc::get_mut(context).expect("no row of logits is borrowed")
}
