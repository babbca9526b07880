//! The mask library through its public interface.

mod caches;
mod field_cases;
mod forced;
mod generate;
mod grammars;
mod histories;
mod invariants;
mod narrowing;
mod numbers;
mod patterns;
mod refusals;
mod support;
mod verbatim;
