//! URI references, as people write them: spaces and Chinese need no escaping.

use std::borrow::Cow;
use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use referencing::Uri;

use crate::limits::MAX_URI_BYTES;

/// The base URI of a schema that is not a file.
pub(crate) const DEFAULT_BASE: &str = "json-schema:///";

const ILLEGAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const ILLEGAL_IN_NAME: &AsciiSet = &ILLEGAL.add(b'%').add(b'#').add(b'?').add(b'[').add(b']');

/// The part before `#` and the part after it.
pub(crate) fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

/// The normal, absolute form of a reference that has no fragment.
pub(crate) fn resolve(base: &str, reference: &str) -> Result<String, String> {
    if reference.len() > MAX_URI_BYTES || base.len() > MAX_URI_BYTES {
        return Err(format!(
            "this URI is longer than the limit of {MAX_URI_BYTES} bytes"
        ));
    }
    let encoded: Cow<'_, str> = utf8_percent_encode(reference, ILLEGAL).into();
    let resolved = Uri::parse(base)
        .ok()
        .and_then(|base| referencing::uri::resolve_against(&base, &encoded).ok());
    resolved
        .map(Uri::into_string)
        .ok_or_else(|| format!("{reference:?} is not a URI, nor one relative to {base}"))
}

pub(crate) fn decode(text: &str) -> Cow<'_, str> {
    if text.contains('%') {
        percent_decode_str(text).decode_utf8_lossy()
    } else {
        text.into()
    }
}

/// The URI up to and with its last slash.
pub(crate) fn directory(uri: &str) -> &str {
    uri.rfind('/').map_or(uri, |slash| &uri[..=slash])
}

/// The `file:` URI of an absolute path.
pub(crate) fn from_path(path: &Path) -> String {
    let mut uri = String::from("file://");
    for part in path.iter().map(|part| part.to_string_lossy()) {
        if part != std::path::MAIN_SEPARATOR_STR {
            uri.push('/');
            uri.extend(utf8_percent_encode(&part, ILLEGAL_IN_NAME));
        }
    }
    uri
}
