//! The state of a review: the queue, the decisions and their history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use maskwright_contract::{Contract, ValidationResult};
use maskwright_extract::Settings;
use maskwright_pipeline::{FieldNode, Notice, check_output_path, open_run_input};
use maskwright_record_io::{Encoding, Format, LineReader, format_cell};
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::example_store::ExampleStore;
use crate::feedback::Feedback;
use crate::form::FormField;
use crate::form_parser::parse_form;
use crate::output_file::OutputFile;
use crate::queue::{Queue, QueueItem};
use crate::result_line::ResultLine;

#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Progress {
    pub result_count: usize,
    /// The records in the queue, including the saved and the skipped ones.
    pub queued_count: usize,
    pub saved_count: usize,
    pub skipped_count: usize,
    /// The results that are not queued because their text is blank or unreadable.
    pub textless_count: usize,
}

/// The state of a queue item before a decision.
struct UndoEntry {
    index: usize,
    expected: Option<Value>,
    was_skipped: bool,
}

/// The results of one run, and a person's decisions on them. An `index` is one of the queue.
pub struct Review {
    name: String,
    contract: Contract,
    settings: Settings,
    queue: Queue,
    examples: ExampleStore,
    output: Option<OutputFile>,
    /// The items that have a valid example, by index.
    saved: BTreeMap<usize, ValidationResult>,
    skipped: BTreeSet<usize>,
    history: Vec<UndoEntry>,
}

impl Review {
    /// Reads the files, and writes `config.output`. `on_notice` receives the input's notices.
    pub fn open(
        contract: Contract,
        mut config: Config,
        on_notice: impl FnMut(Notice),
    ) -> Result<Review> {
        check_format(&config.results, "--results")?;
        check_format(&config.examples_output, "--examples-output")?;
        (config.output.as_deref()).map_or(Ok(()), |path| check_format(path, "--output"))?;
        let options = config.input_options.clone();
        let (mut input, stored) =
            open_run_input(&config.input, options, &config.results, on_notice)?;
        let mut settings = config.settings.clone();
        let today = config.today.or(stored.as_ref().map(|it| it.today));
        settings.today = today.unwrap_or(settings.today);
        settings.time_zone = (settings.time_zone.take()).or(stored.and_then(|it| it.time_zone));

        config.protected_paths.push(config.results.clone());
        check_output_path(
            &config.examples_output,
            &config.input,
            &config.protected_paths,
        )
        .map_err(|error| match error {
            maskwright_pipeline::Error::ProtectedPath { path, .. } => Error::ProtectedPath { path },
            error => error.into(),
        })?;
        let examples = ExampleStore::open(&config.examples_output)?;
        let queue = Queue::read(&config, &mut input, &examples)?;
        config.protected_paths.push(config.examples_output.clone());
        let open_output = |path: &Path| {
            check_output_path(path, &config.input, &config.protected_paths)?;
            OutputFile::open(path)
        };
        let mut review = Review {
            name: (config.results.file_name().unwrap_or_default().display()).to_string(),
            output: config.output.as_deref().map(open_output).transpose()?,
            contract,
            settings,
            queue,
            examples,
            saved: BTreeMap::new(),
            skipped: BTreeSet::new(),
            history: Vec::new(),
        };
        review.restore_decisions();
        if let Some(path) = &config.output {
            review.check_output_content(path)?;
        }
        review.write_output()?;
        Ok(review)
    }

    /// The order of the examples' lines gives the history.
    fn restore_decisions(&mut self) {
        (0..self.queue.items.len()).for_each(|index| self.validate_example(index));
        let mut indexes = Vec::from_iter(self.saved.keys().copied());
        indexes.sort_by_key(|&index| {
            let example = self.examples.get_example(&self.queue.items[index].key);
            example.map(|it| it.line_index)
        });
        self.history = Vec::from_iter(indexes.into_iter().map(|index| UndoEntry {
            index,
            expected: None,
            was_skipped: false,
        }));
    }

    /// An example that no longer satisfies the schema leaves its record undecided.
    fn validate_example(&mut self, index: usize) {
        let key = &self.queue.items[index].key;
        let validation = self.examples.get_example(key).map(|example| {
            let context = self.settings.create_context(&key.text);
            self.contract.check_value(example.expected.clone(), context)
        });
        match validation.filter(ValidationResult::is_accepted) {
            Some(validation) => self.saved.insert(index, validation),
            None => self.saved.remove(&index),
        };
    }

    pub fn get_progress(&self) -> Progress {
        Progress {
            result_count: self.queue.lines.len(),
            queued_count: self.queue.items.len(),
            saved_count: self.saved.len(),
            skipped_count: self.skipped.len(),
            textless_count: self.queue.textless_count,
        }
    }

    /// The first undecided item after the latest decision, wrapping around at the end.
    pub(crate) fn find_next_index(&self) -> Option<usize> {
        let start = self.history.last().map_or(0, |it| it.index + 1);
        let mut indexes = (start..self.queue.items.len()).chain(0..start);
        indexes.find(|index| !self.saved.contains_key(index) && !self.skipped.contains(index))
    }

    fn get_item(&self, index: usize) -> Result<(&QueueItem, ResultLine)> {
        let item = (self.queue.items.get(index)).ok_or(Error::InvalidIndex(index))?;
        Ok((
            item,
            ResultLine::parse(&self.queue.lines[item.line_indexes[0]]),
        ))
    }

    /// The page's content, with the record at `index` if there is one.
    pub(crate) fn create_view(&self, index: Option<usize>) -> Result<Value> {
        Ok(json!({
            "name": self.name,
            "progress": self.get_progress(),
            "can_undo": !self.history.is_empty(),
            "record": index.map(|it| self.create_record_view(it)).transpose()?,
        }))
    }

    fn create_record_view(&self, index: usize) -> Result<Value> {
        let (item, result) = self.get_item(index)?;
        let expected = self.examples.get_example(&item.key).map(|it| &it.expected);
        let root = FieldNode::new(self.contract.schema());
        let form = FormField::new(&root, expected.or(result.value.as_ref()));
        let decision = match expected.filter(|_| self.saved.contains_key(&index)) {
            Some(value) => Some(result.get_decision_name(value)),
            None => self.skipped.contains(&index).then_some("skipped"),
        };
        Ok(json!({
            "index": index,
            "id": format_cell(&item.key.id),
            "text": item.key.text,
            "stage": result.get_member("stage"),
            "confidence": result.get_member("confidence")[""],
            "errors": Vec::from_iter(result.list_errors().iter().map(ToString::to_string)),
            "decision": decision,
            "feedback": self.check_form(index, &form)?,
            "form": form,
        }))
    }

    pub(crate) fn check_form(&self, index: usize, form: &FormField) -> Result<Feedback> {
        let (item, result) = self.get_item(index)?;
        let (root, text) = (FieldNode::new(self.contract.schema()), &item.key.text);
        let parsed = parse_form(&root, form, text, &self.settings);
        let context = self.settings.create_context(text);
        Ok(Feedback::new(parsed, &result, &self.contract, context))
    }

    /// Saves the form's value, or returns the feedback if that is invalid.
    pub(crate) fn save_form(&mut self, index: usize, form: &FormField) -> Result<Option<Feedback>> {
        let mut feedback = self.check_form(index, form)?;
        let Some(validation) = feedback.validation.take() else {
            return Ok(Some(feedback));
        };
        let expected = self.set_expected(index, validation.value)?;
        self.history.push(UndoEntry {
            index,
            expected,
            was_skipped: self.skipped.remove(&index),
        });
        Ok(None)
    }

    /// A saved record stays saved.
    pub(crate) fn skip_record(&mut self, index: usize) -> Result<()> {
        let example = self.examples.get_example(&self.get_item(index)?.0.key);
        self.history.push(UndoEntry {
            index,
            expected: example.map(|it| it.expected.clone()),
            was_skipped: !self.saved.contains_key(&index) && !self.skipped.insert(index),
        });
        Ok(())
    }

    pub(crate) fn clear_skipped(&mut self) {
        self.skipped.clear();
    }

    /// Reverts the latest decision, and returns its index.
    pub(crate) fn undo_decision(&mut self) -> Result<Option<usize>> {
        let Some(entry) = self.history.last() else {
            return Ok(None);
        };
        let (index, was_skipped) = (entry.index, entry.was_skipped);
        self.set_expected(index, entry.expected.clone())?;
        self.history.pop();
        match was_skipped {
            true => self.skipped.insert(index),
            false => self.skipped.remove(&index),
        };
        Ok(Some(index))
    }

    /// Returns the previous value.
    fn set_expected(&mut self, index: usize, expected: Option<Value>) -> Result<Option<Value>> {
        let previous = (self.examples).set_expected(&self.queue.items[index].key, expected)?;
        self.validate_example(index);
        Ok(previous)
    }

    /// The lines of the saved records, by their index in the results.
    fn format_corrected_lines(&self) -> BTreeMap<usize, String> {
        let mut corrected = BTreeMap::new();
        for (&index, validation) in &self.saved {
            for &line_index in &self.queue.items[index].line_indexes {
                let result = ResultLine::parse(&self.queue.lines[line_index]);
                corrected.insert(line_index, result.format_corrected(validation));
            }
        }
        corrected
    }

    /// Fails if `path` has a line that the results and the examples do not reproduce.
    fn check_output_content(&self, path: &Path) -> Result<()> {
        let corrected = self.format_corrected_lines();
        let (mut reader, mut index) = (LineReader::open(path, Encoding::UNICODE)?, 0);
        while let Some(line) = reader.read_line()? {
            let mut versions = self
                .queue
                .lines
                .get(index)
                .into_iter()
                .chain(corrected.get(&index));
            if !versions.any(|it| Some(it.as_bytes()) == line.bytes) {
                let (path, line) = (path.to_owned(), line.number);
                return Err(Error::ForeignOutput { path, line });
            }
            index += 1;
        }
        Ok(())
    }

    /// Writes the corrected copy of the results, if one is configured.
    pub(crate) fn write_output(&mut self) -> Result<()> {
        let corrected = self.output.as_ref().map(|_| self.format_corrected_lines());
        let Some((output, corrected)) = self.output.as_mut().zip(corrected) else {
            return Ok(());
        };
        let lines = self.queue.lines.iter().enumerate();
        output
            .write_lines(lines.map(|(index, line)| corrected.get(&index).unwrap_or(line).as_str()))
    }
}

fn check_format(path: &Path, flag: &'static str) -> Result<()> {
    match Format::from_path(path) {
        Some(Format::Jsonl) => Ok(()),
        _ => Err(Error::UnsupportedFormat {
            path: path.to_owned(),
            flag,
        }),
    }
}
