//! Checks that a keyword's value has the shape that the keyword takes.

use super::{Reader, Result};
use crate::error::find_closest_name;
use crate::json::{Value, ValueId};
use crate::registry::Registry;
use crate::{NodeId, SchemaError, Types};

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn read_child(&mut self, value: ValueId) -> Result<NodeId> {
        self.builder
            .get_or_add_node(self.registry, value, self.node.scope)
    }

    pub(super) fn read_children(&mut self, value: ValueId) -> Result<Box<[NodeId]>> {
        let items = self
            .json
            .items(self.read_array(value, "an array of schemas")?);
        let mut children = Vec::with_capacity(items.len());
        for &item in items {
            children.push(self.read_child(item)?);
        }
        Ok(children.into())
    }

    pub(super) fn read_branches(&mut self, value: ValueId) -> Result<Box<[NodeId]>> {
        let branches = self.read_children(value)?;
        if branches.is_empty() {
            return Err(self
                .registry
                .error(value, "expected at least one schema, found an empty array"));
        }
        Ok(branches)
    }

    pub(super) fn read_named_children(
        &mut self,
        value: ValueId,
    ) -> Result<Box<[(ValueId, NodeId)]>> {
        let members = self.read_object(value, "an object of schemas")?;
        let mut children = Vec::with_capacity(members.len());
        for &(key, value) in members {
            children.push((key, self.read_child(value)?));
        }
        Ok(children.into())
    }

    pub(super) fn read_object(
        &self,
        value: ValueId,
        expected: &str,
    ) -> Result<&'a [(ValueId, ValueId)]> {
        match self.json.value(value) {
            Value::Object(members) => Ok(members),
            _ => Err(self.registry.create_mismatch_error(value, expected)),
        }
    }

    pub(super) fn read_array(&self, value: ValueId, expected: &str) -> Result<ValueId> {
        self.expect(
            value,
            matches!(self.json.value(value), Value::Array(_)),
            expected,
        )
    }

    pub(super) fn read_string(&self, value: ValueId) -> Result<ValueId> {
        self.expect(value, self.json.string(value).is_some(), "a string")
    }

    pub(super) fn read_number(&self, value: ValueId) -> Result<ValueId> {
        self.expect(
            value,
            matches!(self.json.value(value), Value::Number(_)),
            "a number",
        )
    }

    pub(super) fn read_positive(&self, value: ValueId) -> Result<ValueId> {
        let digits = self.json.text(self.read_number(value)?);
        self.expect(
            value,
            !digits.starts_with('-') && parse_count(digits) != Some(0),
            "a number above zero",
        )
    }

    pub(super) fn read_flag(&self, value: ValueId) -> Result<bool> {
        match self.json.value(value) {
            Value::Bool(flag) => Ok(flag),
            _ => Err(self.registry.create_mismatch_error(value, "true or false")),
        }
    }

    pub(super) fn read_count(&self, value: ValueId) -> Result<u64> {
        let counted = if let Value::Number(digits) = self.json.value(value) {
            parse_count(digits)
        } else {
            None
        };
        counted.ok_or_else(|| {
            self.registry
                .create_mismatch_error(value, "a whole number, 0 or more")
        })
    }

    pub(super) fn read_names(&self, value: ValueId) -> Result<ValueId> {
        if let Value::Bool(_) = self.json.value(value) {
            let message =
                "expected an array of names; list a required property in its object's `required`";
            return Err(self.registry.error(value, message));
        }
        for &name in self
            .json
            .items(self.read_array(value, "an array of names")?)
        {
            self.read_string(name)?;
        }
        Ok(value)
    }

    pub(super) fn read_rules(&self, value: ValueId) -> Result<ValueId> {
        for &rule in self
            .json
            .items(self.read_array(value, "an array of rules")?)
        {
            let expression = self.json.get(rule, "rule");
            self.read_string(expression.ok_or_else(|| {
                self.registry
                    .error(rule, r#"expected {"rule": "...", "message": "..."}"#)
            })?)?;
            self.json
                .get(rule, "message")
                .map(|message| self.read_string(message))
                .transpose()?;
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn read_types(&self, value: ValueId) -> Result<Types> {
        let read_type = |name| {
            self.json
                .string(name)
                .and_then(Types::from_name)
                .ok_or_else(|| create_type_error(self.registry, name))
        };
        match self.json.value(value) {
            Value::Array([]) => Err(self
                .registry
                .error(value, "expected at least one type, found an empty array")),
            Value::Array(names) => names.iter().try_fold(Types::NONE, |all, &name| {
                Ok(Types(all.0 | read_type(name)?.0))
            }),
            _ => read_type(value),
        }
    }

    #[inline]
    fn expect(&self, value: ValueId, is_valid: bool, expected: &str) -> Result<ValueId> {
        if is_valid {
            Ok(value)
        } else {
            Err(self.registry.create_mismatch_error(value, expected))
        }
    }
}

/// The value of a JSON number that is whole and not negative, however it is written. Saturates.
pub(crate) fn parse_count(number: &str) -> Option<u64> {
    if let Ok(plain) = number.parse() {
        return Some(plain);
    }
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{}{fraction}", whole.trim_start_matches('-'));
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros = exponent.parse::<i64>().ok()? + (digits.len() - significant.len()) as i64
        - fraction.len() as i64;
    let zeros = u32::try_from(zeros)
        .ok()
        .filter(|_| !number.starts_with('-'))?;
    Some(
        significant
            .parse()
            .unwrap_or(u64::MAX)
            .saturating_mul(10u64.saturating_pow(zeros)),
    )
}

#[cold]
fn create_type_error(registry: &Registry, value: ValueId) -> SchemaError {
    let names = || Types::NAMES.into_iter().map(|(name, _)| name);
    let suggestion = match registry.json.value(value) {
        Value::Null => Some("null"),
        Value::String(name) => match name.to_lowercase().as_str() {
            "text" => Some("string"),
            "float" | "double" | "decimal" => Some("number"),
            "long" => Some("integer"),
            "list" | "tuple" => Some("array"),
            "dict" | "map" => Some("object"),
            "none" | "nil" => Some("null"),
            other => find_closest_name(other, names()),
        },
        _ => None,
    };
    let hint = match suggestion {
        Some(suggestion) => format!("did you mean \"{suggestion}\"?"),
        None => format!("the types are {}", names().collect::<Vec<_>>().join(", ")),
    };
    registry.error(
        value,
        format!("{} is not a type; {hint}", registry.json.describe(value)),
    )
}

#[cold]
pub(super) fn create_schema_error(registry: &Registry, value: ValueId) -> SchemaError {
    let mut error = registry.create_mismatch_error(value, "a schema (an object, true or false)");
    if let Some(name) = registry
        .json
        .string(value)
        .filter(|name| Types::from_name(name).is_some())
    {
        error.message += &format!("; did you mean {{\"type\": \"{name}\"}}?");
    }
    error
}
