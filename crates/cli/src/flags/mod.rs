//! Groups of flags that several commands share. Each resolves into a library's type.

mod generation;
mod grammar;
mod input;
mod model;
mod schema;
mod settings;

pub use generation::GenerationFlags;
pub use input::{EncodingFlag, InputFlags, TableFlags, create_format_parser};
pub use model::{ModelFlag, load_model};
pub use schema::{DraftFlag, SchemaFlags, get_schema_name};
pub use settings::{DateFlags, MaskFlags, ServerSettingFlags, report_time_zone};
