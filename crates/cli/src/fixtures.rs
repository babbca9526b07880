//! Warns of labels that would skew a comparison.

use maskwright_contract::{Context, Contract, Date, Stage};
use maskwright_record_io::Fixture;
use serde_json::Value;

/// A part of the label that no value is likely to match. A label may leave fields out, and its
/// null also stands for an absent field, so only the values that it states are validated.
fn find_label_error(
    fixture: &Fixture,
    contract: &Contract,
    fields: &[&str],
    today: Date,
) -> Option<String> {
    let expected = fixture.expected.as_ref()?;
    let mut members = expected.as_object().into_iter().flatten();
    let unnamed = members.find(|(key, value)| !value.is_null() && !fields.contains(&&***key));
    if let Some((key, _)) = unnamed.filter(|_| !fields.is_empty()) {
        return Some(format!("the schema names no field {key:?}"));
    }
    let text = Some(&*fixture.text);
    let result = contract.check_value(expected.clone(), Context::new(text, today));
    let is_stated = |path: &str| match expected.pointer(path) {
        None | Some(Value::Object(_)) => false,
        Some(Value::Null) => path.is_empty(),
        Some(_) => true,
    };
    let error = result.errors.iter().find(|error| is_stated(&error.path))?;
    (result.stage == Stage::Schema).then(|| error.to_string())
}

/// Warnings about absent labels and labels that violate the schema, which both skew the scores.
pub fn list_label_warnings(fixtures: &[Fixture], contract: &Contract, today: Date) -> Vec<String> {
    let (mut warnings, count) = (Vec::new(), fixtures.len());
    let mut unlabelled = fixtures.iter().filter(|it| it.expected.is_none());
    if let Some(Fixture { line, .. }) = unlabelled.next() {
        warnings.push(format!(
            "line {line}: no \"expected\", so only validity is scored ({} of {count} fixtures)",
            1 + unlabelled.count()
        ));
    }
    let fields = contract.schema().field_names();
    let find_error = |fixture: &Fixture| {
        Some((
            fixture.line,
            find_label_error(fixture, contract, &fields, today)?,
        ))
    };
    let mut label_errors = fixtures.iter().filter_map(find_error);
    if let Some((line, error)) = label_errors.next() {
        warnings.push(format!(
            "line {line}: \"expected\" does not fit the schema ({} of {count} fixtures): {error}",
            1 + label_errors.count()
        ));
    }
    warnings
}
