//! The validator, through its public interface.

mod authoring;
mod bounds;
mod grammars;
mod keywords;
mod lint;
mod mentions;
mod repair;
mod rules;
mod stages;
mod strings;

use std::path::Path;
use std::sync::Arc;

use maskwright_contract::{Context, Contract, ContractError, Stage, ValidationResult};
use maskwright_schema::{Config, Schema};

fn load_schema(text: impl ToString) -> Arc<Schema> {
    Arc::new(Schema::parse(&text.to_string(), &Config::default()).unwrap())
}

fn try_create_contract(text: impl ToString) -> Result<Contract, ContractError> {
    Contract::new(load_schema(text))
}

fn create_contract(text: impl ToString) -> Contract {
    try_create_contract(text).unwrap()
}

fn get_grammars_directory() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../grammars"))
}

fn load_grammar(name: &str) -> Contract {
    create_contract(std::fs::read_to_string(get_grammars_directory().join(name)).unwrap())
}

fn create_context() -> Context<'static> {
    Context::new(None, "2026-10-03".parse().unwrap())
}

fn check(contract: &Contract, completion: impl ToString) -> ValidationResult {
    contract.check(completion.to_string(), create_context())
}

fn get_stage(contract: &Contract, completion: impl ToString) -> Stage {
    check(contract, completion).stage
}

/// Each error as `path: message`.
fn list_errors(contract: &Contract, completion: impl ToString) -> Vec<String> {
    check(contract, completion)
        .errors
        .iter()
        .map(|error| format!("{}: {}", error.path, error.message))
        .collect()
}
