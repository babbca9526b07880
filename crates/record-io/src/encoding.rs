//! Decodes files into text. A byte-order mark takes precedence, and no encoding is guessed.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::str::FromStr;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{DecodeError, ErrorContext, ErrorKind, Result};
use crate::path::{get_display_name, open_bytes};

/// A file or a stream, transcoded to UTF-8.
pub(crate) type Reader = Box<dyn BufRead + Send>;

/// The encoding of a file without a byte-order mark. The default is UTF-8, and another is parsed
/// from a label such as `gbk`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoding {
    /// `None` is UTF-8.
    encoding: Option<&'static encoding_rs::Encoding>,
    /// Whether the user has no option to select another encoding.
    is_fixed: bool,
}

/// A label that names no encoding.
#[derive(Debug, thiserror::Error)]
#[error("expected an encoding such as utf-8, gbk, big5, utf-16le or windows-1252")]
pub struct UnknownEncoding;

impl FromStr for Encoding {
    type Err = UnknownEncoding;

    fn from_str(label: &str) -> Result<Encoding, UnknownEncoding> {
        let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        Ok(Encoding {
            encoding: Some(encoding.ok_or(UnknownEncoding)?).filter(|&it| it != UTF_8),
            is_fixed: false,
        })
    }
}

impl Encoding {
    /// The default encoding, for a file whose encoding the user cannot select.
    pub const UNICODE: Encoding = Encoding {
        encoding: None,
        is_fixed: true,
    };

    /// Opens a file, or stdin for `-`, as UTF-8. Pass what is read through [`Self::validate_text`].
    pub(crate) fn open_file(self, path: &Path) -> Result<Reader> {
        let text = DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(open_bytes(path)?);
        Ok(Box::new(BufReader::with_capacity(1 << 16, text)))
    }

    /// Fails if the transcoded `bytes` were not text in this encoding.
    pub fn validate_text(self, bytes: &[u8]) -> Result<&str, DecodeError> {
        let create_error = |offset| DecodeError {
            encoding_name: self.encoding.unwrap_or(UTF_8).name(),
            is_fixed: self.is_fixed,
            offset,
            is_nul: bytes[offset] == 0,
        };
        let text = str::from_utf8(bytes).map_err(|error| create_error(error.valid_up_to()))?;
        // A decoder leaves U+FFFD for bytes that it cannot read, and NUL is UTF-16 or binary data.
        let find_replacement = || self.encoding.and_then(|_| text.find('\u{fffd}'));
        match text.find('\0').or_else(find_replacement) {
            Some(offset) => Err(create_error(offset)),
            None => Ok(text),
        }
    }

    /// Reads a file, or stdin for `-`, up to one byte more than `max_bytes`.
    pub fn read_bytes(self, path: &Path, max_bytes: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut file = self
            .open_file(path)?
            .take((max_bytes as u64).saturating_add(1));
        file.read_to_end(&mut bytes)
            .with_name(&get_display_name(path))?;
        Ok(bytes)
    }

    /// A whole file's text, with LF for each line break and none at the end. Fails with
    /// [`ErrorKind::TooLarge`] if it exceeds `max_bytes`.
    pub fn read_text(self, path: &Path, max_bytes: usize) -> Result<String> {
        let (name, bytes) = (get_display_name(path), self.read_bytes(path, max_bytes)?);
        if bytes.len() > max_bytes {
            return Err(ErrorKind::TooLarge { max_bytes }).with_name(&name);
        }
        match self.validate_text(&bytes) {
            Ok(text) => Ok(normalize_line_breaks(text.trim_end_matches(['\r', '\n']))),
            Err(error) => {
                let line_breaks = bytes[..error.offset].iter().filter(|&&byte| byte == b'\n');
                let line = line_breaks.count() as u64 + 1;
                Err(error).with_line(line).with_name(&name)
            }
        }
    }
}

/// `text` with LF for each CRLF or CR, so that the system that saved a file changes no result.
pub(crate) fn normalize_line_breaks(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
