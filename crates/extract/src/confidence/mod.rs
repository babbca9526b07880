//! The probability that each part of a value is correct, from what the policy recorded.
//!
//! A value is a conjunction of [`Claim`]s: that a scalar is correct, that a null hides no value, that
//! a list lacks no item. `features` describes each claim by a few numbers, a [`Scale`] turns these
//! into a probability, and a container's [`Confidence`] is the product over its claims.

mod claims;
mod decisions;
mod features;
mod rating;
mod scale;
#[cfg(test)]
mod tests;

pub use claims::{Claim, list_claims};
pub use decisions::Decisions;
pub use rating::Confidence;
pub use scale::Scale;
