//! Turns what a model writes into a value of the schema's form, by code. No model runs here.
//!
//! A [`Spelling`] is a scalar as the model wrote it. [`read_spelling`] reads it as a value of a
//! [`Field`], with the help of the record's text, the [`Source`].

mod field;
mod fold;
mod mentions;
mod reading;
mod source;
mod spelling;

pub(crate) use field::{Field, FieldCache, FieldKind, get_pattern};
pub(crate) use fold::fold;
pub(crate) use mentions::{Mention, list_mentions};
pub(crate) use reading::{Reading, find_value, is_same_value, read_spelling};
pub(crate) use source::Source;
pub(crate) use spelling::Spelling;
