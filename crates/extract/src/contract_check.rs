//! The contract's check of a request's completion.

use maskwright_contract::{Context, ValidationResult};

use crate::{CompiledSchema, Request, Settings};

impl Settings {
    /// The context in which a value that was extracted from `text` is validated.
    pub fn create_context<'a>(&'a self, text: &'a str) -> Context<'a> {
        Context {
            date_order: self.date_order,
            time_zone: self.time_zone.as_ref(),
            ..Context::new(Some(text), self.today)
        }
    }
}

/// Has the date order and the decimal mark that the request's examples show.
pub(crate) fn create_context(request: &Request) -> Context<'_> {
    let conventions = request.get_conventions();
    Context {
        date_order: conventions.date_order,
        decimal_mark: conventions.decimal_mark,
        ..request.settings.create_context(&request.text)
    }
}

/// A schema's rules and patterns can take long, so a policy calls this on its worker thread.
pub(crate) fn check_contract(
    schema: &CompiledSchema,
    request: &Request,
    completion: &str,
) -> ValidationResult {
    let (contract, context) = (schema.contract(), create_context(request));
    match request.get_coerced_fields() {
        Some(fields) => contract.check_repaired(completion, context, fields),
        None => contract.check(completion, context),
    }
}
