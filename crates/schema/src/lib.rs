//! Loads a JSON Schema: dialects, references and the x- keywords.
//!
//! A [`Schema`] is a graph. Each node is a subschema that the root can reach, and holds its
//! [`Keyword`]s in one spelling for all drafts, with every reference resolved. Annotations stay in
//! the JSON, which is kept with every digit.
//!
//! ```
//! use maskwright_schema::{Config, Keyword, Schema};
//!
//! let text = r##"{"items": {"$ref": "#/$defs/name"}, "$defs": {"name": {"maxLength": 80}}}"##;
//! let schema = Schema::parse(text, &Config::default())?;
//! let [Keyword::Items { schema: item, .. }] = schema.keywords(schema.root()) else { panic!() };
//! let [Keyword::Ref(name)] = schema.keywords(*item) else { panic!() };
//! assert_eq!(schema.pointer(*name), "/$defs/name");
//! assert!(matches!(schema.keywords(*name), [Keyword::MaxLength(80)]));
//! # Ok::<(), maskwright_schema::SchemaError>(())
//! ```

mod builder;
mod config;
mod dialect;
mod error;
mod field_list;
mod generated;
mod graph;
mod inference;
mod json;
mod keyword;
pub mod limits;
mod node;
mod outline;
pub mod pointer;
mod read;
mod registry;
mod schema;
mod scope;
mod source;
mod traverse;
mod uri;
mod yaml;

pub use config::Config;
pub use dialect::{Dialect, Draft};
pub use error::SchemaError;
pub use field_list::parse_field_list;
pub use inference::infer_schema;
pub use json::{Value, ValueId};
pub use keyword::{Format, Keyword, Types};
pub use node::NodeId;
pub use outline::{Field, Outline};
pub use registry::Document;
pub use schema::Schema;
pub use source::read_text;
