//! Progress reports of downloads and conversions.

/// The progress of one file's download or conversion.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    pub activity: Activity,
    pub file: &'a str,
    /// The number of bytes processed so far.
    pub done: u64,
    /// The number of bytes to process, if it is known.
    pub total: Option<u64>,
}

/// The operation that a [`Progress`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Downloading,
    Converting,
}
