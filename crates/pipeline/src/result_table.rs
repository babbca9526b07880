//! The columns of a results table: those of the input, the stage, the fields and the notes.

use std::collections::HashSet;

use maskwright_contract::{Stage, to_line};
use maskwright_extract::Outcome;
use maskwright_record_io::{
    Cell, CellType, EscapeMarker, MAX_CELL_LENGTH, OutputFormat, Record, TableCodec,
    split_oversized_text,
};
use serde_json::{Map, Number, Value};

use crate::field_layout::{ColumnType, FieldLayout, FieldRow};

/// Prefixed to a field's name while another column has that name.
pub(crate) const FIELD_PREFIX: &str = "value.";
/// Likewise for any other column that a run adds.
pub(crate) const RESULT_PREFIX: &str = "result.";
/// Appended to the exploded array's name, for the column that numbers its items from 1.
pub(crate) const ITEM_NUMBER_SUFFIX: &str = ".item_number";

/// Recognises a results table that is the input of another run, by the stage in each row.
pub(crate) const ESCAPE_MARKER: EscapeMarker = EscapeMarker {
    find_columns: find_stage_columns,
    is_marker: |cell| Stage::ALL.iter().any(|it| it.name().as_bytes() == cell),
};

/// The last column that a run could have added as `name`.
pub(crate) fn find_result_column(columns: &[String], name: &str) -> Option<usize> {
    (columns.iter()).rposition(|column| column.trim_start_matches(RESULT_PREFIX) == name)
}

/// The columns that could be a results table's `stage`: at least one field, then `notes`, follows.
fn find_stage_columns(columns: &[String]) -> Vec<usize> {
    let indexes = 0..find_result_column(columns, "notes")
        .unwrap_or(0)
        .saturating_sub(1);
    let is_stage = |&index: &usize| find_result_column(&columns[index..=index], "stage").is_some();
    indexes.filter(is_stage).collect()
}

/// The parts of a stored row that statistics and retries need.
pub(crate) struct RowSummary {
    pub stage: Stage,
    /// `None` for a row read back from a table, which does not distinguish null from blank.
    pub value: Option<Value>,
    /// Whether the row has a key or a cell that a rejected result is written without.
    pub has_added_values: bool,
}

/// The columns that follow `notes`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExtraColumns {
    /// `confidence`, one such column for each field, and `candidate_value`.
    pub has_confidence: bool,
    pub has_spans: bool,
    pub has_raw: bool,
}

/// The cells of each result, independent of a file format.
pub struct ResultColumns {
    layout: FieldLayout,
    extras: ExtraColumns,
}

impl ResultColumns {
    pub fn new(layout: FieldLayout, extras: ExtraColumns) -> ResultColumns {
        ResultColumns { layout, extras }
    }

    /// The name and the type of each column after the fields.
    fn list_trailing_columns(&self) -> impl Iterator<Item = (String, ColumnType)> {
        let exploded_name = self.layout.get_exploded_name();
        let leading_columns = [
            Some(("notes".to_owned(), ColumnType::String)),
            exploded_name.map(|it| (format!("{it}{ITEM_NUMBER_SUFFIX}"), ColumnType::Integer)),
            exploded_name.map(|it| (format!("{it}.item_count"), ColumnType::Integer)),
        ];
        let mut confidence_columns = Vec::new();
        if self.extras.has_confidence {
            let names =
                (self.layout.get_columns().iter()).map(|it| format!("confidence.{}", it.name));
            let names = ["confidence".to_owned()].into_iter().chain(names);
            confidence_columns.extend(names.map(|name| (name, ColumnType::Number)));
            confidence_columns.push(("candidate_value".to_owned(), ColumnType::Json));
        }
        let last_columns = [
            self.extras
                .has_spans
                .then(|| ("spans".to_owned(), ColumnType::Json)),
            self.extras
                .has_raw
                .then(|| ("raw".to_owned(), ColumnType::String)),
        ];
        (leading_columns.into_iter().flatten())
            .chain(confidence_columns)
            .chain(last_columns.into_iter().flatten())
    }

    /// The type of each of [`Self::list_names`].
    pub fn list_types(&self) -> Vec<ColumnType> {
        let mut types = vec![ColumnType::String];
        types.extend(self.layout.get_columns().iter().map(|it| it.column_type));
        types.extend(
            self.list_trailing_columns()
                .map(|(_, column_type)| column_type),
        );
        types
    }

    /// `stage`, the fields, `notes` and the remaining columns, all distinct from `input_columns`.
    pub fn list_names(&self, input_columns: &[String]) -> Vec<String> {
        let normalize_name = |name: &str| name.trim().to_lowercase();
        let mut used_names: HashSet<String> =
            (input_columns.iter().map(|name| normalize_name(name))).collect();
        let mut make_unique = |prefix: &str, mut name: String| {
            while !used_names.insert(normalize_name(&name)) {
                name.insert_str(0, prefix);
            }
            name
        };
        let mut names = vec![make_unique(RESULT_PREFIX, "stage".to_owned())];
        for column in self.layout.get_columns() {
            let prefix = if column.path.is_empty() {
                RESULT_PREFIX
            } else {
                FIELD_PREFIX
            };
            names.push(make_unique(prefix, column.name.clone()));
        }
        names.extend(
            self.list_trailing_columns()
                .map(|(name, _)| make_unique(RESULT_PREFIX, name)),
        );
        names
    }

    /// The rows of `outcome`, each with one value for each of [`Self::list_names`].
    pub fn list_rows(&self, outcome: &Outcome) -> Vec<Vec<Value>> {
        match outcome.value().map(|value| self.layout.split_value(value)) {
            Some(rows) => {
                let rows = rows.into_iter().zip(1..);
                rows.map(|(row, number)| self.create_row(outcome, row, number))
                    .collect()
            }
            None => {
                let row = FieldRow {
                    values: vec![Value::Null; self.layout.get_columns().len()],
                    remainder: None,
                    item_count: None,
                };
                vec![self.create_row(outcome, row, 1)]
            }
        }
    }

    fn create_row(&self, outcome: &Outcome, row: FieldRow, item_number: usize) -> Vec<Value> {
        let mut values = vec![outcome.stage().name().into()];
        values.extend(row.values);
        values.push(list_notes(outcome, row.remainder).join("; ").into());
        let item_number = (Some(item_number) <= row.item_count).then_some(item_number);
        if self.layout.get_exploded_name().is_some() {
            values.extend([item_number.into(), row.item_count.into()]);
        }
        if self.extras.has_confidence {
            let pointers = self.layout.list_pointers(item_number.map(|it| it - 1));
            for pointer in [String::new()].into_iter().chain(pointers) {
                values.push((outcome.confidence.as_ref().and_then(|it| it.get(&pointer))).into());
            }
            values.push(outcome.candidate_value.clone().into());
        }
        if self.extras.has_spans {
            let spans = outcome.verdict.spans.iter();
            let spans = spans.map(|it| (it.path.clone(), [it.range.start, it.range.end].into()));
            let spans: Map<String, Value> = spans.collect();
            values.push(outcome.value().map(|_| spans).into());
        }
        if self.extras.has_raw {
            values.push(outcome.get_completion().map(|it| it.text.as_str()).into());
        }
        values
    }
}

/// The errors, the clipped and dropped paths, and the part of the value that has no column.
fn list_notes(outcome: &Outcome, remainder: Option<Value>) -> Vec<String> {
    let mut notes = Vec::from_iter(outcome.value().is_none().then(|| outcome.errors()));
    notes.extend(outcome.clipped().iter().map(|it| format!("clipped: {it}")));
    notes.extend((outcome.dropped_paths.iter()).map(|it| format!("dropped: {it}")));
    notes.extend(remainder.map(|value| match value {
        Value::Object(_) => format!("other fields: {}", to_line(&value)),
        _ => format!("value: {}", to_line(&value)),
    }));
    notes
}

/// A table of results in a file. A record has one row, or one for each item of the exploded array.
pub(crate) struct ResultTable {
    pub codec: TableCodec,
    columns: ResultColumns,
    /// The input's columns, then those of `columns`.
    pub header: Vec<String>,
    /// Also the number of the input's columns.
    pub stage_index: usize,
    notes_index: usize,
}

impl ResultTable {
    pub fn new(codec: TableCodec, input_columns: Vec<String>, columns: ResultColumns) -> Self {
        let (stage_index, result_names) = (input_columns.len(), columns.list_names(&input_columns));
        ResultTable {
            codec,
            header: [input_columns, result_names].concat(),
            stage_index,
            notes_index: stage_index + 1 + columns.layout.get_columns().len(),
            columns,
        }
    }

    pub fn encode_header(&self) -> Vec<u8> {
        self.codec.encode_header(self.header.clone())
    }

    pub fn encode_rows(&self, record: &Record, outcome: &Outcome) -> Vec<u8> {
        let mut bytes = Vec::new();
        for values in self.columns.list_rows(outcome) {
            let mut cells = Vec::from_iter(self.list_input_cells(record));
            cells.extend(values.iter().map(Cell::from_value));
            let field_cells = cells[self.stage_index + 1..].iter_mut();
            for (cell, column) in field_cells.zip(self.columns.layout.get_columns()) {
                if column.column_type.is_temporal() {
                    cell.cell_type = CellType::Temporal;
                }
            }
            if !record.extra_cells.is_empty() {
                let note = format!("other input keys: {}", to_line(&record.extra_cells));
                append_note(&mut cells[self.notes_index], &note);
            }
            if self.codec == TableCodec::Journal {
                self.split_oversized_cells(&mut cells);
            }
            bytes.extend(self.codec.encode_row(&cells));
        }
        bytes
    }

    /// Moves what a workbook's cell cannot hold to further cells at the end of the row.
    fn split_oversized_cells(&self, cells: &mut Vec<Cell>) {
        let names = self.header.iter().zip(&*cells);
        let names = names.filter(|(_, cell)| split_oversized_text(&cell.text).is_some());
        let names = Vec::from_iter(names.map(|(name, _)| name));
        if names.is_empty() {
            return;
        }
        let mut note = Cell::from_text(format!(
            "over {MAX_CELL_LENGTH} characters, and continued after the last column: {}",
            to_line(&names)
        ));
        append_note(&mut note, &cells[self.notes_index].text);
        cells[self.notes_index] = note;
        for index in 0..cells.len() {
            let mut last_index = index;
            while let Some((head, tail)) = split_oversized_text(&cells[last_index].text) {
                let (head, tail) = (Cell::from_text(head), Cell::from_text(tail));
                cells[last_index] = head;
                last_index = cells.len();
                cells.push(tail);
            }
        }
    }

    /// Whether `row` is followed by another row of the same record.
    pub fn has_next_item(&self, row: &[u8]) -> bool {
        let parse_numbers = || {
            self.columns.layout.get_exploded_name()?;
            let cells = self.codec.decode_row(row)?;
            let parse_cell =
                |offset: usize| cells.get(self.notes_index + offset)?.text.parse().ok();
            Some::<(u64, u64)>((parse_cell(1)?, parse_cell(2)?))
        };
        parse_numbers().is_some_and(|(item_number, item_count)| item_number < item_count)
    }

    /// The cells of each row of one record.
    pub fn decode_rows(&self, mut rows: &[u8]) -> impl Iterator<Item = Option<Vec<Cell>>> {
        let codec = self.codec;
        std::iter::from_fn(move || {
            let row = OutputFormat::Table(codec).read_row(&mut rows).ok()?;
            (!row.is_empty()).then(|| codec.decode_row(&row))
        })
    }

    /// `None` if `rows` are not a result of `record`.
    pub fn summarize_rows(&self, rows: &[u8], record: &Record) -> Option<RowSummary> {
        let mut summaries = (self.decode_rows(rows)).map(|it| self.summarize_cells(&it?, record));
        let first_summary = summaries.next()?;
        first_summary.filter(|_| summaries.all(|it| it.is_some()))
    }

    fn summarize_cells(&self, cells: &[Cell], record: &Record) -> Option<RowSummary> {
        let stage = &cells.get(self.stage_index)?.text;
        // Release 0.1.0 did not escape a cell that starts with an apostrophe.
        let mut pairs = self.list_input_cells(record).zip(cells).enumerate();
        let is_same = pairs.all(|(index, (expected, cell))| {
            self.codec.get_stored_text(&expected) == cell.text
                || record.cells.get(index) == Some(&cell.text)
        });
        let added_cells = cells
            .iter()
            .take(self.notes_index)
            .skip(self.stage_index + 1);
        let mut added_cells = added_cells.chain(cells.iter().skip(self.header.len()));
        Some(RowSummary {
            stage: (Stage::ALL.into_iter()).find(|it| is_same && it.name() == stage)?,
            value: None,
            has_added_values: added_cells.any(|cell| !cell.text.is_empty()),
        })
    }

    fn list_input_cells(&self, record: &Record) -> impl Iterator<Item = Cell> {
        let is_workbook = self.codec == TableCodec::Journal;
        (0..self.stage_index).map(move |index| {
            let text = record.cells.get(index).map_or("", |it| it);
            // The workbook's writer keeps as text whatever is not exactly of the given type.
            let cell_type = match record.cell_types.get(index) {
                Some(&cell_type) if is_workbook && cell_type != CellType::Text => cell_type,
                None if text.trim().parse::<Number>().is_ok() => CellType::Number,
                Some(_) if !is_workbook && text.trim().parse::<Number>().is_ok() => {
                    CellType::Number
                }
                _ if text.starts_with(|it: char| it.is_ascii_digit()) => CellType::Temporal,
                _ => CellType::Text,
            };
            Cell::new(text, cell_type)
        })
    }
}

fn append_note(notes: &mut Cell, note: &str) {
    if !notes.text.is_empty() && !note.is_empty() {
        notes.text.push_str("; ");
    }
    notes.text.push_str(note);
}
