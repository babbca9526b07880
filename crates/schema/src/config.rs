//! The options of the loader.

use std::path::PathBuf;

use crate::Draft;

/// How to load a schema.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The draft of a schema without `$schema`.
    pub draft: Option<Draft>,
    /// Documents that `$ref` may reach: URI and JSON text.
    pub documents: Vec<(String, String)>,
    /// The directory whose files `$ref` may reach. With `None`, [`parse`](crate::Schema::parse)
    /// reads no file and [`from_file`](crate::Schema::from_file) takes the schema's own directory.
    pub directory: Option<PathBuf>,
}
