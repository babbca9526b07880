//! Detects the format of a stream, which has no extension, from its first line.

use std::io::{self, BufRead, Cursor, Read};

use super::byte_reader::is_line_break;
use super::table::{HeaderMatch, MAX_HEADER_ROWS, match_header};
use crate::columns::ColumnSelection;
use crate::encoding::Reader;
use crate::error::ErrorKind;
use crate::options::Format;

const MAX_PEEKED_BYTES: usize = 1 << 20;

/// The start of the first line that is not blank, and the stream with nothing consumed.
pub(super) fn peek_line(mut reader: Reader) -> io::Result<(Vec<u8>, Reader)> {
    let mut prefix = Vec::new();
    loop {
        let chunk = reader.fill_buf()?;
        let chunk_length = chunk.len();
        prefix.extend_from_slice(chunk);
        reader.consume(chunk_length);
        let content = prefix.trim_ascii_start();
        let line_end = content.iter().position(is_line_break);
        // A minified array is a single line, so its end is not awaited.
        let is_array = matches!(
            get_first_tokens(content),
            [Some(b'['), Some(b'{' | b'"'), _]
        );
        if line_end.is_some() || is_array || chunk_length == 0 || prefix.len() > MAX_PEEKED_BYTES {
            let line = content[..line_end.unwrap_or(content.len())].to_vec();
            return Ok((line, Box::new(Cursor::new(prefix).chain(reader))));
        }
    }
}

fn get_first_tokens(line: &[u8]) -> [Option<u8>; 3] {
    let mut tokens = line.iter().copied().filter(|it| !it.is_ascii_whitespace());
    [tokens.next(), tokens.next(), tokens.next()]
}

/// `expects_table` is set by an option that does not apply to plain text.
pub(super) fn detect_format(
    first_line: &[u8],
    selection: &ColumnSelection,
    expects_table: bool,
) -> Result<Format, ErrorKind> {
    Ok(match get_first_tokens(first_line) {
        [Some(b'{'), Some(b'"'), _] => Format::Jsonl,
        [Some(b'{' | b'['), None, _]
        | [Some(b'['), Some(b'{' | b'"'), _]
        | [Some(b'['), Some(b']'), None] => Format::Json,
        _ if expects_table => Format::Csv,
        _ => match match_header(first_line, selection) {
            HeaderMatch::None => Format::Txt,
            HeaderMatch::OneColumn | HeaderMatch::SeveralColumns => Format::Csv,
            HeaderMatch::Ambiguous => return Err(ErrorKind::AmbiguousFormat),
        },
    })
}

/// Fails if record `number` of a stream that was detected as plain text starts a table or an array,
/// as it does below a title, a comment or a code fence.
pub(super) fn check_plain_text(text: &str, line: u64, number: u64) -> Result<(), ErrorKind> {
    if number > MAX_HEADER_ROWS as u64 || text.len() > MAX_PEEKED_BYTES {
        return Ok(());
    }
    if matches!(
        get_first_tokens(text.as_bytes()),
        [Some(b'['), None | Some(b'{'), _]
    ) {
        return Err(ErrorKind::ArrayInText { line });
    }
    if match_header(text.as_bytes(), &ColumnSelection::default()) == HeaderMatch::SeveralColumns {
        return Err(ErrorKind::HeaderInText { line });
    }
    Ok(())
}
