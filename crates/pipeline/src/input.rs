//! Opens the input of a run, and compares it with that of the run being continued.

use std::path::Path;

use maskwright_extract::Digest;
use maskwright_record_io::{Input, InputOptions, get_display_name, is_stream};

use crate::error::Result;
use crate::event::{Notice, Reporter};
use crate::result_table::ESCAPE_MARKER;

/// The records that an input had when it was opened.
#[derive(Clone, Default)]
pub(crate) struct InputVersion {
    /// `None` for a stream.
    pub digest: Option<String>,
    /// The number of records after those of the stored run. `None` if the input does not start with
    /// those.
    pub added_count: Option<u64>,
    /// The digest of that run's input.
    stored_digest: Option<String>,
}

impl InputVersion {
    pub fn has_grown(&self) -> bool {
        self.added_count > Some(0)
    }

    /// Whether the input is the one with this digest, followed by more records.
    pub fn extends_input(&self, digest: Option<&str>) -> bool {
        self.has_grown() && self.stored_digest.as_deref() == digest
    }
}

/// `stored_digest` is that of the run being resumed: the legacy dialect is used if only that
/// reproduces it.
pub(crate) fn open_input(
    path: &Path,
    mut options: InputOptions,
    stored_digest: Option<&str>,
    reporter: &mut Reporter<'_>,
) -> Result<(Input, InputVersion)> {
    let matches_stored_run = |opened: &Result<(Input, InputVersion)>| {
        (opened.as_ref()).is_ok_and(|(_, version)| version.added_count.is_some())
    };
    options.escape_marker.get_or_insert(ESCAPE_MARKER);
    let mut opened = open_with_digest(path, &options, stored_digest);
    if stored_digest.is_some() && !is_stream(path) && !matches_stored_run(&opened) {
        options.uses_legacy_dialect = true;
        let legacy = open_with_digest(path, &options, stored_digest);
        if matches_stored_run(&legacy) {
            let name = get_display_name(path);
            reporter.report_notice(Notice::LegacyDialect { name });
            opened = legacy;
        }
    }
    let (mut input, version) = opened?;
    reporter.report_notices(take_notices(&mut input));
    Ok((input, version))
}

fn open_with_digest(
    path: &Path,
    options: &InputOptions,
    stored_digest: Option<&str>,
) -> Result<(Input, InputVersion)> {
    // The stored digest does not say how many records it covers, so each prefix is compared.
    let find_stored_end = |digest: &Digest| {
        let is_stored = stored_digest.is_some_and(|it| it == digest.clone().finish());
        is_stored.then_some(0)
    };
    let mut digest = Digest::default();
    let mut added_count = find_stored_end(&digest);
    let input = Input::open_with_hasher(path, options, |record| {
        digest.update(record);
        added_count = (added_count.map(|count| count + 1)).or_else(|| find_stored_end(&digest));
    })?;
    let version = match input.is_stream() {
        true => InputVersion::default(),
        false => InputVersion {
            digest: Some(digest.finish()),
            added_count,
            stored_digest: stored_digest.map(str::to_owned),
        },
    };
    Ok((input, version))
}

pub(crate) fn take_notices(input: &mut Input) -> Vec<Notice> {
    let notices = input.take_notices().into_iter();
    Vec::from_iter(notices.map(|notice| Notice::Input {
        name: input.get_name().to_owned(),
        notice,
    }))
}
