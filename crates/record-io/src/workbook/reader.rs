//! Opens a workbook, and selects one of its sheets.

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use calamine::{Ods, OdsError, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;

use super::sheet::Sheet;
use super::{ods, xlsx};
use crate::columns::{ColumnSelection, find_column, is_same_name};
use crate::error::{ErrorContext, ErrorKind, Result, convert_workbook_error};
use crate::limits::MAX_WORKBOOK_BYTES;
use crate::options::InputOptions;
use crate::path::{get_display_name, open_bytes};

/// The number of rows that show whether a sheet has data.
const SAMPLE_ROW_COUNT: usize = 32;

type Content = Cursor<Arc<[u8]>>;

enum Parser {
    Xlsx(Box<Xlsx<Content>>),
    Ods(Box<Ods<Content>>, ZipArchive<Content>),
}

/// An `.xlsx` or `.ods` file, in memory.
pub struct Workbook {
    parser: Parser,
    name: String,
}

impl Workbook {
    /// Opens a file, or stdin for `-`. Its content determines the format.
    pub fn open(path: &Path) -> Result<Workbook> {
        let (name, mut bytes) = (get_display_name(path), Vec::new());
        let mut file = open_bytes(path)?.take(MAX_WORKBOOK_BYTES as u64 + 1);
        file.read_to_end(&mut bytes).with_name(&name)?;
        let parser = create_parser(Cursor::new(bytes.into())).with_name(&name)?;
        Ok(Workbook { parser, name })
    }

    fn get_metadata(&self) -> &[calamine::Sheet] {
        match &self.parser {
            Parser::Xlsx(workbook) => workbook.sheets_metadata(),
            Parser::Ods(workbook, _) => workbook.sheets_metadata(),
        }
    }

    pub fn has_sheet(&self, name: &str) -> bool {
        self.get_metadata().iter().any(|it| it.name == name)
    }

    /// Reads the sheet that `options` names, in any letter case, or else the only visible sheet of
    /// data.
    pub fn read_sheet(&mut self, options: &InputOptions) -> Result<Sheet> {
        let flag = options.get_sheet_flag();
        let name = match &options.sheet {
            Some(name) => self.find_named_sheet(name, flag),
            None => self.find_data_sheet(ColumnSelection::new(options).get_text_name(), flag),
        };
        let sheet = name.and_then(|name| self.load_sheet(&name, usize::MAX));
        sheet.with_name(&self.name)
    }

    fn find_named_sheet(&self, name: &str, flag: &'static str) -> Result<String, ErrorKind> {
        let mut names = Vec::from_iter(self.get_metadata().iter().map(|it| it.name.clone()));
        match find_column(&names, name) {
            Ok(Some(index)) => Ok(names.swap_remove(index)),
            _ => Err(ErrorKind::MissingSheet {
                name: name.to_owned(),
                names,
                flag,
            }),
        }
    }

    fn find_data_sheet(
        &mut self,
        text_column: &str,
        flag: &'static str,
    ) -> Result<String, ErrorKind> {
        let sheets = self.get_metadata().iter();
        let sheets = sheets
            .filter(|it| it.visible == SheetVisible::Visible && it.typ == SheetType::WorkSheet);
        let visible_names = Vec::from_iter(sheets.map(|it| it.name.clone()));
        if let [name] = &visible_names[..] {
            return Ok(name.clone());
        }
        let (mut names, mut note_names) = (Vec::new(), Vec::new());
        for name in &visible_names {
            let sample = self.load_sheet(name, SAMPLE_ROW_COUNT)?;
            let rows = Vec::from_iter(sample.iterate_rows().take(SAMPLE_ROW_COUNT));
            let has_text = rows
                .iter()
                .flatten()
                .any(|it| is_same_name(&it.text, text_column));
            // Data has a header and a row. One column with another name is probably a note.
            match (rows.len(), sample.list_used_columns().len()) {
                (..=1, _) => {}
                (_, 1) if !has_text => note_names.push(name.clone()),
                _ => names.push(name.clone()),
            }
        }
        if names.is_empty() {
            names = note_names;
        }
        if names.len() > 1 {
            return Err(ErrorKind::AmbiguousSheet { names, flag });
        }
        let mut names = names.into_iter().chain(visible_names);
        names.next().ok_or(ErrorKind::MissingHeader)
    }

    /// May stop after `max_row_count` rows that are not blank.
    fn load_sheet(&mut self, name: &str, max_row_count: usize) -> Result<Sheet, ErrorKind> {
        let mut sheet = match &mut self.parser {
            Parser::Xlsx(workbook) => xlsx::load_sheet(workbook, name, max_row_count)?,
            Parser::Ods(workbook, archive) => ods::load_sheet(workbook, archive, name)?,
        };
        sheet.sort_cells();
        Ok(sheet)
    }
}

fn create_parser(content: Content) -> Result<Parser, ErrorKind> {
    let max_bytes = MAX_WORKBOOK_BYTES;
    if content.get_ref().len() > max_bytes {
        return Err(ErrorKind::TooLarge { max_bytes });
    }
    // An encrypted `.xlsx` is no ZIP archive, and `calamine` recognises it.
    if let Ok(mut archive) = ZipArchive::new(content.clone()) {
        let indexes = 0..archive.len();
        let sizes = indexes.filter_map(|index| Some(archive.by_index_raw(index).ok()?.size()));
        if sizes.fold(0, u64::saturating_add) > max_bytes as u64 {
            return Err(ErrorKind::WorkbookTooLarge);
        }
        if archive.index_for_name("mimetype").is_some() {
            return match Ods::new(content) {
                Ok(workbook) => Ok(Parser::Ods(Box::new(workbook), archive)),
                Err(OdsError::Password) => Err(ErrorKind::EncryptedWorkbook),
                Err(error) => Err(convert_workbook_error(error)),
            };
        }
    }
    match Xlsx::new(content) {
        Ok(workbook) => Ok(Parser::Xlsx(Box::new(workbook))),
        Err(XlsxError::Password) => Err(ErrorKind::EncryptedWorkbook),
        Err(error) => Err(convert_workbook_error(error)),
    }
}
