//! Reads `.xlsx` and `.ods` workbooks, and writes `.xlsx`.
//!
//! A workbook stores a number or a date as a float with a format code. `number` and `temporal`
//! convert between that and a cell's text, and a text is stored as a float only if it is read back
//! unchanged.

mod number;
mod ods;
mod reader;
mod sheet;
mod temporal;
mod writer;
mod xlsx;

pub use reader::Workbook;
pub(crate) use sheet::Merge;
pub use sheet::Sheet;
pub use writer::{WorkbookWriter, list_sheet_names, split_oversized_text};
