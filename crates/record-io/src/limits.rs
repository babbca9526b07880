//! Limits that bound the memory used for any input.

/// The maximum size of one text, record or line.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// The maximum number of bytes searched for the end of an oversized line.
pub const MAX_SKIPPED_BYTES: usize = 256 << 20;
/// The maximum column count of an input, which equals that of a spreadsheet.
pub const MAX_COLUMNS: usize = 16_384;
/// The number of rows that a sheet holds, with its header.
pub const MAX_SHEET_ROWS: usize = 1_048_576;
/// The number of UTF-16 code units that a workbook's cell holds.
pub const MAX_CELL_LENGTH: usize = 32_767;
/// The maximum size of a workbook that is read, both compressed and decompressed.
pub const MAX_WORKBOOK_BYTES: usize = 2 << 30;
/// The maximum memory for the cells of a sheet that is read.
pub const MAX_SHEET_BYTES: usize = 1 << 30;
/// The maximum number of fixtures in one file. They are all held in memory.
pub const MAX_FIXTURES: usize = 100_000;

/// The phrase that messages use for content larger than `max_bytes`.
pub fn describe_size_limit(max_bytes: usize) -> String {
    format!("over the limit of {} MiB", max_bytes >> 20)
}
