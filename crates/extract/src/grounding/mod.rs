//! Decides which of the model's candidates become values, by their probability and by the text.
//!
//! A small model's first token says little about whether a text has a value: it is about as ready
//! to start one when the text is silent. The probability of the whole value says much more. So the
//! policy writes a [`Candidate`] for each [`Slot`], also where the model prefers null or the end of
//! a list. `score` rates each one alone, and `revision` then lets the slots compete for the text.

mod candidate;
mod evidence;
mod examples;
mod question;
mod revision;
mod score;
mod similarity;

pub use candidate::{Absence, Candidate, Clip, Slot, Support};
pub use evidence::Evidence;
pub(crate) use examples::{Grounding, get_key, list_scalars, measure_mention};
pub(crate) use question::{format_question, get_label};
pub use revision::choose_candidates;
pub(crate) use revision::revise_text;
pub(crate) use score::{MIN_LOG_PROBABILITY, TYPICAL_VERIFICATION, is_branch_likely, is_doubtful};
