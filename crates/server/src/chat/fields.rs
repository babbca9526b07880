//! Reads a request's objects member by member, so that none is silently ignored.

use serde_json::{Map, Value};

use crate::error::ApiError;

/// An object whose members are removed as they are read. A null member counts as absent.
pub(super) struct Fields {
    /// Empty for the request itself.
    path: String,
    members: Map<String, Value>,
}

impl Fields {
    pub(super) fn new(path: String, value: Value) -> Result<Fields, ApiError> {
        let Value::Object(mut members) = value else {
            return Err(ApiError::invalid(
                if path.is_empty() { "body" } else { &path },
                "expected an object",
            ));
        };
        members.retain(|_, value| !value.is_null());
        Ok(Fields { path, members })
    }

    /// A member's name in errors.
    pub(super) fn get_path(&self, name: &str) -> String {
        if self.path.is_empty() {
            name.into()
        } else {
            format!("{}.{name}", self.path)
        }
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Value> {
        self.members.shift_remove(name)
    }

    /// Takes a member, which `convert` parses. `expected` describes the valid values.
    pub(super) fn read<T>(
        &mut self,
        name: &str,
        expected: &str,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>, ApiError> {
        let value = self.take(name).map(convert);
        value
            .map(|value| {
                value.ok_or_else(|| {
                    ApiError::invalid(&self.get_path(name), format!("expected {expected}"))
                })
            })
            .transpose()
    }

    pub(super) fn read_string(&mut self, name: &str) -> Result<Option<String>, ApiError> {
        self.read(name, "a string", into_string)
    }

    pub(super) fn read_boolean(&mut self, name: &str) -> Result<bool, ApiError> {
        Ok(self
            .read(name, "true or false", |value| value.as_bool())?
            .unwrap_or(false))
    }

    pub(super) fn read_object(&mut self, name: &str) -> Result<Option<Fields>, ApiError> {
        self.take(name)
            .map(|value| Fields::new(self.get_path(name), value))
            .transpose()
    }

    /// An array of objects. An absent one is empty.
    pub(super) fn read_objects(&mut self, name: &str) -> Result<Vec<Fields>, ApiError> {
        let items = self.read(name, "an array", |value| {
            if let Value::Array(items) = value {
                Some(items)
            } else {
                None
            }
        })?;
        let (items, param) = (items.into_iter().flatten().enumerate(), self.get_path(name));
        items
            .map(|(index, item)| Fields::new(format!("{param}[{index}]"), item))
            .collect()
    }

    /// Takes a member with `read`, and fails if it is absent.
    pub(super) fn read_required<T>(
        &mut self,
        name: &str,
        read: fn(&mut Fields, &str) -> Result<Option<T>, ApiError>,
    ) -> Result<T, ApiError> {
        read(self, name)?.ok_or_else(|| ApiError::invalid(&self.get_path(name), "is required"))
    }

    /// Takes a member that is supported only with a neutral value, which `is_neutral` detects.
    pub(super) fn require_neutral(
        &mut self,
        name: &str,
        neutral: &str,
        is_neutral: impl FnOnce(&Value) -> bool,
    ) -> Result<(), ApiError> {
        match self.take(name) {
            Some(value) if !is_neutral(&value) => Err(ApiError::unsupported(
                &self.get_path(name),
                &format!("this server supports only {neutral}"),
            )),
            _ => Ok(()),
        }
    }

    /// Refuses any member that was not read.
    pub(super) fn finish(self) -> Result<(), ApiError> {
        match self.members.keys().next() {
            Some(name) => Err(ApiError::unsupported(
                &self.get_path(name),
                "this server does not support it",
            )),
            None => Ok(()),
        }
    }
}

pub(super) fn into_string(value: Value) -> Option<String> {
    if let Value::String(text) = value {
        Some(text)
    } else {
        None
    }
}
