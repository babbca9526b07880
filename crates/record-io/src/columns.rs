//! Finds the text column and the id column by name.

use crate::error::ErrorKind;
use crate::options::InputOptions;

/// The columns that the user named.
#[derive(Clone, Default)]
pub struct ColumnSelection {
    pub text: Vec<String>,
    pub id: Option<String>,
}

impl ColumnSelection {
    pub fn new(options: &InputOptions) -> ColumnSelection {
        ColumnSelection {
            text: options.text_columns.clone(),
            id: options.id_column.clone(),
        }
    }

    /// The name of the first text column.
    pub fn get_text_name(&self) -> &str {
        self.text.first().map_or("text", |name| name)
    }

    pub fn get_id_name(&self) -> &str {
        self.id.as_deref().unwrap_or("id")
    }

    pub fn find_text_columns(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>, ErrorKind> {
        let find_text_column = |name: &str| match find_column(names, name)? {
            Some(column) => Ok(column),
            None if self.text.is_empty()
                && names.len() == 1
                && self.find_id_column(names)?.is_none() =>
            {
                Ok(0)
            }
            None => Err(ErrorKind::MissingTextColumn {
                column: name.to_owned(),
            }),
        };
        let other_names = self.text.iter().skip(1).map(String::as_str);
        let text_names = std::iter::once(self.get_text_name()).chain(other_names);
        text_names.map(find_text_column).collect()
    }

    /// The text of a record, from one cell for each of [`Self::find_text_columns`].
    pub fn join_cells(&self, cells: &[impl AsRef<str>]) -> String {
        match cells {
            [cell] => cell.as_ref().to_owned(),
            _ => join_columns(
                self.text
                    .iter()
                    .map(String::as_str)
                    .zip(cells.iter().map(AsRef::as_ref)),
            ),
        }
    }

    pub fn find_id_column(&self, names: &[impl AsRef<str>]) -> Result<Option<usize>, ErrorKind> {
        find_column(names, self.get_id_name())
    }

    /// Fails if the id's column was named and is not among `names`.
    pub fn require_id_column(&self, names: &[impl AsRef<str>]) -> Result<(), ErrorKind> {
        match &self.id {
            Some(id) if !names.iter().any(|name| is_same_name(name.as_ref(), id)) => {
                Err(ErrorKind::MissingIdColumn { column: id.clone() })
            }
            _ => Ok(()),
        }
    }
}

/// One text from several cells, each given with its column's name. Every cell that is not blank
/// gives a line of the form `name: cell`.
pub fn join_columns<'a>(cells: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let cells = cells
        .into_iter()
        .filter(|(_, cell)| !cell.trim().is_empty());
    Vec::from_iter(cells.map(|(name, cell)| format!("{}: {}", name.trim(), cell.trim()))).join("\n")
}

/// Whether two column names differ only in letter case and surrounding whitespace.
pub fn is_same_name(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| name.trim().chars().flat_map(char::to_lowercase));
    a.eq(b)
}

/// The one column with this exact name, or else the one with it in another letter case.
pub fn find_column(names: &[impl AsRef<str>], name: &str) -> Result<Option<usize>, ErrorKind> {
    for matches in [|a: &str, b: &str| a == b, is_same_name] {
        let mut found = (0..names.len()).filter(|&it| matches(names[it].as_ref(), name));
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => {
                return Err(ErrorKind::DuplicateColumn {
                    column: name.to_owned(),
                });
            }
            (Some(column), None) => return Ok(Some(column)),
            (None, _) => {}
        }
    }
    Ok(None)
}
