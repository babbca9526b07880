//! A back end that returns recorded logits at once, which leaves only the host's work to measure.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use maskwright_core::{TokenId, Vocabulary, VocabularyError};

use super::simulate_gpu;
use crate::backend::{Backend, BackendFactory, Batch};
use crate::model::LoadedModel;
use crate::{GenerateError, Model};

/// A padding token's logit is this far below that of its first half, so it is never chosen.
const PADDING_PENALTY: f32 = 30.0;

/// Rows of logits, by the hash of the tokens that precede them.
type RowTable = RwLock<HashMap<u64, Arc<[f32]>>>;

/// Records a model's logits, and replays them without the model.
///
/// Run some requests on the [recording model](LogitRecording::create_recording_model). The same requests
/// then get the same completions from the [replay model](LogitRecording::create_replay_model),
/// however they are batched. A request that was not recorded fails with `GenerateError::NoLogits`.
pub struct LogitRecording {
    model: LoadedModel,
    /// For each padding token, the real token that it starts with.
    padding: Arc<[TokenId]>,
    rows: Arc<RowTable>,
}

impl LogitRecording {
    /// Pads the vocabulary to `vocabulary_size` with pairs of its own tokens, so that a small model
    /// stands in for one with larger rows and masks.
    pub fn new(model: &Model, vocabulary_size: usize) -> Result<LogitRecording, VocabularyError> {
        let original = model.vocabulary();
        let get_bytes = |token| original.token_bytes(token);
        let tokens = 0..original.size() as TokenId;
        let words: Vec<TokenId> = (tokens.clone())
            .filter(|&token| get_bytes(token).last().is_some_and(u8::is_ascii_alphabetic))
            .collect();
        let mut pieces: Vec<_> = tokens.map(|it| Some(get_bytes(it).to_vec())).collect();
        let mut random = fastrand::Rng::with_seed(0);
        let mut padding = Vec::new();
        while pieces.len() < vocabulary_size {
            let [first, second] = [(); 2].map(|()| words[random.usize(..words.len())]);
            pieces.push(Some([get_bytes(first), get_bytes(second)].concat()));
            padding.push(first);
        }
        let tokenizer = model.0.tokenizer.clone();
        let vocabulary = Vocabulary::new(&pieces, original.end_tokens())?
            .with_encoder(Arc::new(move |text| tokenizer.encode_plain(text)));
        Ok(LogitRecording {
            model: LoadedModel {
                vocabulary,
                ..LoadedModel::clone(&model.0)
            },
            padding: padding.into(),
            rows: Arc::default(),
        })
    }

    pub fn create_recording_model(&self) -> Model {
        self.create_model(Some(self.model.create_backend.clone()))
    }

    /// A scheduler treats this model as one that is wholly on a GPU.
    pub fn create_replay_model(&self) -> Model {
        simulate_gpu(&self.create_model(None))
    }

    fn create_model(&self, source: Option<BackendFactory>) -> Model {
        let (padding, table) = (self.padding.clone(), self.rows.clone());
        let missing_row: Arc<[f32]> = vec![f32::NAN; self.model.vocabulary.size()].into();
        let create_backend: BackendFactory = Arc::new(move |cell_count, options| {
            let source = source.as_ref().map(|create| create(cell_count, options));
            Ok(Box::new(RecordedBackend {
                source: source.transpose()?,
                cell_count,
                padding: padding.clone(),
                table: table.clone(),
                missing_row: missing_row.clone(),
                prefix_hashes: vec![Vec::new(); options.slots],
                rows: Vec::new(),
            }))
        });
        Model(Arc::new(LoadedModel {
            create_backend,
            ..self.model.clone()
        }))
    }
}

struct RecordedBackend {
    /// Computes the rows that `table` lacks. `None` in a replay.
    source: Option<Box<dyn Backend>>,
    cell_count: usize,
    padding: Arc<[TokenId]>,
    table: Arc<RowTable>,
    missing_row: Arc<[f32]>,
    /// By slot and position.
    prefix_hashes: Vec<Vec<u64>>,
    rows: Vec<Arc<[f32]>>,
}

impl RecordedBackend {
    fn find_row(&self, hash: u64, row: usize) -> Arc<[f32]> {
        let Some(source) = &self.source else {
            let table = self.table.read().expect("no thread panics with the table");
            return table.get(&hash).unwrap_or(&self.missing_row).clone();
        };
        let logits = source.get_logits(row);
        let padding = (self.padding.iter()).map(|&token| logits[token as usize] - PADDING_PENALTY);
        let mut table = self.table.write().expect("no thread panics with the table");
        let pad_row = || logits.iter().copied().chain(padding).collect();
        table.entry(hash).or_insert_with(pad_row).clone()
    }
}

impl Backend for RecordedBackend {
    fn get_cell_count(&self) -> usize {
        self.cell_count
    }

    fn grow(&mut self, cell_count: usize) -> Result<(), GenerateError> {
        self.cell_count = cell_count;
        (self.source.as_mut()).map_or(Ok(()), |source| source.grow(cell_count))
    }

    fn decode(&mut self, batch: &mut Batch) -> Result<(), GenerateError> {
        if let Some(source) = &mut self.source {
            source.decode(batch)?;
        }
        self.rows.clear();
        for index in 0..batch.len() {
            let hashes = &mut self.prefix_hashes[batch.slots[index] as usize];
            assert_eq!(hashes.len(), batch.positions[index] as usize);
            let seed = hashes.last().unwrap_or(&1) ^ batch.tokens[index] as u64;
            let hash = fastrand::Rng::with_seed(seed).u64(..);
            hashes.push(hash);
            if batch.needs_logits[index] != 0 {
                self.rows.push(self.find_row(hash, self.rows.len()));
            }
        }
        Ok(())
    }

    fn get_logits(&self, row: usize) -> &[f32] {
        &self.rows[row]
    }

    fn truncate(&mut self, slot: usize, length: usize) -> bool {
        self.prefix_hashes[slot].truncate(length);
        (self.source.as_mut()).is_none_or(|source| source.truncate(slot, length))
    }

    fn copy_prefix(&mut self, source: usize, destination: usize, end: Option<usize>) {
        let hashes = &self.prefix_hashes[source];
        self.prefix_hashes[destination] = hashes[..end.unwrap_or(hashes.len())].to_vec();
        if let Some(backend) = &mut self.source {
            backend.copy_prefix(source, destination, end);
        }
    }

    fn get_first_position(&self, slot: usize) -> usize {
        (self.source.as_ref()).map_or(0, |source| source.get_first_position(slot))
    }
}
